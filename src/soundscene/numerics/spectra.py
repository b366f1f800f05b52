"""Framing, the FFT, and the two fused with a sparse bank of filters."""

import itertools
import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import scipy  # Its `fft` is slow to import, and is loaded on first use.
from numpy.lib.stride_tricks import sliding_window_view

from soundscene.base.arrays import Floats, Integers, compiled
from soundscene.numerics.dispatch import traced_as

_VALUES_PER_BATCH = 2**17  # Frames go through the FFT in batches that stay in the cache.


class Filters(NamedTuple):
    """`size` filters of the first FFT bins. Bin b adds `weights[b, i]` to filter `rows[b, i]`."""

    size: int
    rows: Integers
    weights: Floats

    def matrix(self) -> Floats:
        """The weights as (filters, bins)."""
        dense = np.zeros((self.size, len(self.rows)), np.float32)
        np.add.at(dense, (self.rows, np.arange(len(self.rows))[:, None]), self.weights)
        return dense


@lru_cache(maxsize=64)
def fast_size(least: int) -> int:
    """The first size from `least` on with no prime factor over 5, as the FFT is fastest there."""
    return next(size for size in itertools.count(least) if 30 ** size.bit_length() % size == 0)


def _joined_blocks(signal: Floats, length: int, step: int) -> Floats:
    count, spanned = (len(signal) - length) // step + 1, -(-length // step)
    padded = np.concatenate([signal, np.zeros(step, np.float32)])
    blocks = padded[: (count + spanned - 1) * step].reshape(-1, step)
    return np.concatenate([blocks[i : i + count] for i in range(spanned)], axis=1)[:, :length]


@traced_as(_joined_blocks)
def frames(signal: Floats, length: int, step: int) -> Floats:
    """The stretches of `length` that begin every `step`, as a view: (frames, length)."""
    return sliding_window_view(signal, length)[::step]


def _two_factor_power(rows: Floats, size: int) -> Floats:
    """One Cooley-Tukey step as two products, many times quicker than ONNX Runtime's own DFT.

    With size = p q, the sample q a + b and the bin j + p k, the transform sums first over a and
    then over b. A real signal needs only the j up to p / 2, since its other bins mirror those.
    """
    q = max(factor for factor in range(1, math.isqrt(size) + 1) if size % factor == 0)
    p = size // q
    # Traced, so that the graph computes its cosines and need not store them.
    a, b, j = (np.asarray(np.arange(count), like=rows) for count in (p, q, p // 2 + 1))
    cos, sin = _unit_circle(j[:, None] * a, p)
    first = np.stack([cos, -sin], axis=1).reshape(-1, p)
    cos, sin = _unit_circle((j[:, None, None] + p * b[:, None]) * b, size)
    second = np.concatenate([np.concatenate(x, axis=2) for x in ([cos, sin], [-sin, cos])], axis=1)
    padding = np.zeros((size - rows.shape[1], len(rows)), np.float32)
    columns = np.concatenate([rows.T, padding]).reshape(p, -1)
    parts = (second @ (first @ columns).reshape(len(j), 2 * q, -1)).reshape(len(j), 2, -1)
    power = (parts * parts).sum(axis=1).reshape(-1, len(rows))
    bins = np.arange(size // 2 + 1)
    bins = np.where(bins % p < len(j), bins, size - bins)
    by_bin: Floats = np.take(power, bins % p * q + bins // p, axis=0)
    return by_bin


def _unit_circle(steps: Integers, period: int) -> tuple[Floats, Floats]:
    angles = (steps % period).astype(np.float32) * (2 * math.pi / period)
    return np.cos(angles), np.sin(angles)


@traced_as(_two_factor_power)
def power_spectra(rows: Floats, size: int) -> Floats:
    """|DFT|^2 of each real row, padded with zeros to `size`: (size // 2 + 1, rows)."""
    spectra = np.fft.rfft(rows, size, norm="forward") * size  # Unscaled, it works in float64.
    power: Floats = (spectra.real**2 + spectra.imag**2).T
    return power


def _step_by_step(
    signal: Floats,
    window: Floats,
    step: int,
    size: int,
    filters: Filters,
    *,
    difference: float,
    magnitude: bool,
) -> Floats:
    if difference:
        signal = np.concatenate([signal[:1], signal[1:] - difference * signal[:-1]])
    before, after = (np.zeros((len(window) + odd) // 2, np.float32) for odd in (1, 0))
    windowed = frames(np.concatenate([before, signal, after]), len(window), step) * window
    power = power_spectra(windowed, size)[: len(filters.rows)]
    return filters.matrix() @ (np.sqrt(power) if magnitude else power)


@traced_as(_step_by_step, spares_numba=True)
def filtered_spectra(
    signal: Floats,
    window: Floats,
    step: int,
    size: int,
    filters: Filters,
    *,
    difference: float,
    magnitude: bool,
) -> Floats:
    """The filtered power (or magnitude) of the short-time Fourier transform: (filters, frames).

    Each sample first loses `difference` times the one before. The frames are centred on multiples
    of `step`, with zeros beyond the signal's ends, and `size` is that of the FFT.
    """
    signal = np.ascontiguousarray(signal, np.float32)
    sums = np.zeros((filters.size, 1 + len(signal) // step), np.float32)
    batch = np.zeros((max(1, _VALUES_PER_BATCH // size), size), np.float32)
    for first in range(0, sums.shape[1], len(batch)):
        windowed = batch[: sums.shape[1] - first]
        start = first * step - (len(window) + 1) // 2
        _fill_frames(signal, start, step, window, np.float32(difference), windowed)
        # As (bins, frames), so that the sums over bins vectorise along the frames.
        spectra = scipy.fft.rfft(windowed.T, axis=0).view(np.float32)
        _add_bands(spectra, magnitude, filters.rows, filters.weights, sums, first)
    return sums


@compiled
def _fill_frames(
    samples: Floats, start: int, step: int, window: Floats, difference: np.float32, frames: Floats
) -> None:
    """Write differenced, windowed frames that begin at start, start + step, ..."""
    length = len(window)
    for row in range(len(frames)):
        begin, frame = start + row * step, frames[row]
        if begin >= 1 and begin + length <= len(samples):
            now, before = samples[begin:], samples[begin - 1 :]
            for i in range(length):
                frame[i] = (now[i] - difference * before[i]) * window[i]
        else:
            for i in range(length):
                at = begin + i
                frame[i] = samples[at] * window[i] if 0 <= at < len(samples) else 0
                if 1 <= at < len(samples):
                    frame[i] -= difference * samples[at - 1] * window[i]


@compiled
def _add_bands(
    spectra: Floats, magnitude: bool, bands: Integers, weights: Floats, out: Floats, first: int
) -> None:
    """Add spectra of interleaved (real, imaginary) frames to the bands, from frame `first` on."""
    power = np.empty(spectra.shape[1] // 2, np.float32)
    for index in range(len(bands)):
        parts = spectra[index]
        for i in range(len(power)):
            power[i] = parts[2 * i] * parts[2 * i] + parts[2 * i + 1] * parts[2 * i + 1]
        if magnitude:
            for i in range(len(power)):
                power[i] = np.sqrt(power[i])
        for side in range(2):
            band, weight = out[bands[index, side], first:], weights[index, side]
            for i in range(len(power)):
                band[i] += weight * power[i]
