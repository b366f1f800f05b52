"""Copies of a spectrogram, as another recorder might have heard it.

An augmentation takes (bands, frames) log power, the bands' centres in hertz, and a generator.
"""

from collections.abc import Iterator

import numpy as np

from soundscene.base.arrays import Floats
from soundscene.features.views import LEAST_FRAMES


def equalise(log_power: Floats, frequencies: Floats, rng: np.random.Generator) -> Floats:
    """Another microphone: a random smooth equaliser of 7.5 dB RMS across the bands."""
    orders = np.arange(1, 11)
    cosines = np.cos(np.pi * orders[:, None] * np.linspace(0, 1, len(frequencies)))
    curve = (rng.normal(size=len(orders)) / np.hypot(1, orders / 4)) @ cosines
    gains: Floats = (curve / curve.std() * 0.75 * np.log(10)).astype(np.float32)
    return log_power + gains[:, None]


def low_pass(log_power: Floats, frequencies: Floats, rng: np.random.Generator) -> Floats:
    """A lower sample rate or a codec: nothing above 25 to 90 % of the top band's frequency.

    The emptied bands keep what a Hamming window leaks into them, about 49 dB down.
    """
    cutoff = frequencies[-1] * np.exp(rng.uniform(np.log(0.25), np.log(0.9)))
    passed = (1 / (1 + np.clip(frequencies / cutoff, 0.5, 2) ** 60)).astype(np.float32)[:, None]
    peak = log_power.max()
    power = np.exp(log_power - peak) * passed
    leak = power.mean(axis=0) * 1.4e-5 * rng.standard_exponential(power.shape[1], np.float32)
    filtered: Floats = np.log(power + (1 - passed) * leak + 1e-20) + peak
    return filtered


def excerpt(log_power: Floats, frequencies: Floats, rng: np.random.Generator) -> Floats:
    """A shorter clip: 25 to 60 % of the window, at least 1 s, more likely where it is loud."""
    frames = log_power.shape[1]
    count = min(frames, max(LEAST_FRAMES, int(frames * rng.uniform(0.25, 0.6))))
    chances = np.exp(log_power - log_power.max()).sum(axis=0, dtype=float) ** 0.25
    start = np.clip(rng.choice(frames, p=chances / chances.sum()) - count // 2, 0, frames - count)
    return log_power[:, start : start + count]


KINDS_OF_COPY = ((equalise,), (equalise, excerpt), (equalise, low_pass))


def augmented(
    log_power: Floats, frequencies: Floats, count: int, rng: np.random.Generator
) -> Iterator[Floats]:
    """So many copies, of each kind in turn from a random one."""
    for turn in np.arange(count) + rng.integers(len(KINDS_OF_COPY)):
        copy = log_power
        for augmentation in KINDS_OF_COPY[turn % len(KINDS_OF_COPY)]:
            copy = augmentation(copy, frequencies, rng)
        yield copy
