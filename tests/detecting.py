"""Generated sound for the tests of detectors. It tests the code, and says nothing of accuracy."""

import numpy as np
from scipy.signal import chirp, lfilter

from soundscene import Audio

RATE = 8000


def noise(rng, seconds):
    """A background whose colour is its own."""
    samples = lfilter([1], [1, -rng.uniform(0, 0.9)], rng.standard_normal(round(seconds * RATE)))
    return 0.01 * samples / samples.std()


def call(name, rng, seconds=1.0):
    time, pitch = np.arange(round(seconds * RATE)) / RATE, rng.uniform(0.9, 1.1)
    if name == "chirp":
        return 0.03 * chirp(time % 0.25, 1500 * pitch, 0.25, 3000 * pitch)
    return 0.03 * np.sin(2 * np.pi * 500 * pitch * time) * (np.sin(2 * np.pi * 8 * time) > 0)


def mixture(rng, seconds, events):
    samples = noise(rng, seconds)
    for start, end, name in events:
        sound = call(name, rng, end - start)
        samples[round(start * RATE) :][: len(sound)] += sound
    return Audio(samples.astype(np.float32), RATE)


def recording(seed, sounds=("chirp", "beep"), seconds=8):
    """Audio, and its events as (start, end, label)."""
    rng = np.random.default_rng(seed)
    starts = rng.integers(2, 4 * (seconds - 1) - 2, len(sounds)) / 4
    events = [(float(at), float(at + 1), name) for at, name in zip(starts, sounds, strict=True)]
    return mixture(rng, seconds, events), events
