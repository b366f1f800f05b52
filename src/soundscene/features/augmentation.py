"""Augmentation of a spectrogram: the same sound through another recorder, room or background.

An augmentation takes (bands, frames) log power, the bands' centres in hertz, and a generator.
Times are given for frames of 20 ms.
"""

from collections.abc import Iterator

import numpy as np

from soundscene.base.arrays import Floats
from soundscene.features.textures.views import LEAST_FRAMES

_FEW_PER_CLASS, _FEW_IN_ALL, _MOST_COPIES_IN_ALL = 20, 1200, 60_000
_HERTZ_PER_BIN = 33.0  # Bins of a Hamming frame of 40 ms are independent this far apart.


def equalise(log_power: Floats, frequencies: Floats, rng: np.random.Generator) -> Floats:
    """Another microphone: a random smooth equaliser of 7.5 dB RMS across the bands."""
    orders = np.arange(1, 11)
    cosines = np.cos(np.pi * orders[:, None] * np.linspace(0, 1, len(frequencies)))
    curve = (rng.normal(size=len(orders)) / np.hypot(1, orders / 4)) @ cosines
    gains: Floats = (curve / curve.std() * 0.75 * np.log(10)).astype(np.float32)
    return log_power + gains[:, None]


def low_pass(log_power: Floats, frequencies: Floats, rng: np.random.Generator) -> Floats:
    """A lower sample rate or a codec: nothing above 15 to 90 % of the top band's frequency.

    The emptied bands keep what a Hamming window leaks into them, about 49 dB down.
    """
    cutoff = frequencies[-1] * np.exp(rng.uniform(np.log(0.15), np.log(0.9)))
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


def add_noise(log_power: Floats, frequencies: Floats, rng: np.random.Generator) -> Floats:
    """A steady background, of any colour from white to brown, 12 to 45 dB under the sound."""
    peak = log_power.max()
    power = np.exp(log_power - peak)
    spectrum = np.gradient(frequencies) * np.maximum(frequencies, 20) ** -rng.uniform(0, 2)
    spectrum *= power.mean() / spectrum.mean() * 10 ** -rng.uniform(1.2, 4.5)
    noise = spectrum.astype(np.float32)[:, None] * _flicker(power.shape[1], frequencies, rng)
    noisy: Floats = np.log(power + noise) + peak
    return noisy


def reverberate(log_power: Floats, frequencies: Floats, rng: np.random.Generator) -> Floats:
    """A room: a tail that falls by 60 dB in 0.2 to 1 s, with -10 to +3 dB of the direct energy."""
    peak = log_power.max()
    power = np.exp(log_power - peak)
    decay = 10 ** (-6 * 0.02 / rng.uniform(0.2, 1))  # Of the power, from one frame to the next.
    tail = np.zeros_like(power)
    tail[:, 1:] = power[:, :-1] * ((1 - decay) * 10 ** rng.uniform(-1, 0.3))
    for lag in (1, 2, 4, 8, 16, 32):  # Each pass doubles the length of the impulse response.
        tail[:, lag:] += tail[:, :-lag] * decay**lag
    tail *= _flicker(power.shape[1], frequencies, rng)
    reverberant: Floats = np.log(power + tail + 1e-20) + peak
    return reverberant


def _flicker(frames: int, frequencies: Floats, rng: np.random.Generator) -> Floats:
    """The power of Gaussian noise over its mean: a gamma variable, steadier in a wider band."""
    bins = np.maximum(1, np.gradient(frequencies) / _HERTZ_PER_BIN).astype(np.float32)[:, None]
    flicker: Floats = rng.standard_gamma(bins, (len(bins), frames), np.float32) / bins
    return flicker


# Each kind of copy is a chain of augmentations, with the chance that each is applied.
_CHAINS = (
    {reverberate: 0.6, equalise: 1.0},
    {excerpt: 1.0, add_noise: 0.7, equalise: 1.0},
    {add_noise: 0.3, reverberate: 0.2, equalise: 1.0, low_pass: 1.0},
)


def copies_for(usual: int, windows: int, classes: int) -> int:
    """How many augmented copies of each window suit a data set.

    One with few windows per class gains from up to four times the usual number. A large one brings
    its own variety, and has less room.
    """
    factor = min(_FEW_PER_CLASS * classes, _FEW_IN_ALL) // windows
    return min(usual * min(max(1, factor), 4), max(1, _MOST_COPIES_IN_ALL // windows))


def augmented(
    log_power: Floats, frequencies: Floats, count: int, rng: np.random.Generator
) -> Iterator[Floats]:
    """So many augmented copies, of each kind in turn from a random one."""
    for turn in np.arange(count) + rng.integers(len(_CHAINS)):
        copy = log_power
        for augmentation, chance in _CHAINS[turn % len(_CHAINS)].items():
            if rng.random() < chance:
                copy = augmentation(copy, frequencies, rng)
        yield copy
