"""A constant-Q transform (CQT), computed in the frequency domain.

One long FFT, a window for each bin, and short inverse FFTs, after Schörkhuber et al. (2014).
"""

import math
from functools import lru_cache
from typing import NamedTuple, TypeAlias

import numpy as np
import scipy
from numpy.typing import NDArray

from soundscene.base.arrays import Floats, Integers, compiled
from soundscene.base.errors import UsageError

Complexes: TypeAlias = NDArray[np.complex64]

# Below the rounding noise of 16-bit audio in the narrowest bin, so quiet bins keep their texture.
POWER_FLOOR = 1e-16

# SciPy vectorises across transforms; a small block of them also stays in the processor's cache.
_BLOCK_BINS = 8
# A plan for 30 s at 44.1 kHz takes about 25 MB.
_CACHED_PLANS = 3


class _Block(NamedTuple):
    """Neighbouring bins that share a length of inverse FFT."""

    bins: slice
    starts: Integers  # (bins,): where each window begins in the spectrum
    windows: Complexes  # (bins, a multiple of the padded frames)


def cqt_frequencies(*, lowest: float = 20.0, highest: float, bins_per_octave: int = 48) -> Floats:
    """The centres in hertz, lowest * 2^(k / bins_per_octave), of the bins that end by `highest`."""
    if not (0 < lowest < highest < math.inf and bins_per_octave >= 2):
        raise UsageError(
            "a CQT needs 0 < lowest < highest and at least 2 bins per octave, "
            f"not {lowest:g} to {highest:g} Hz at {bins_per_octave}"
        )
    count = math.floor(bins_per_octave * math.log2(highest / lowest) + 1e-9)
    if count < 1:
        raise UsageError(f"no CQT bin fits between lowest={lowest:g} and highest={highest:g} Hz")
    return lowest * np.exp2(np.arange(count) / bins_per_octave)


def log_cqt(
    samples: Floats,
    rate: float,
    *,
    lowest: float = 20.0,
    highest: float,
    bins_per_octave: int = 48,
    frame_rate: float = 50.0,
) -> Floats:
    """The natural log of the CQT's power for mono `samples` at `rate` Hz: (bins, frames), float32.

    A bin's response is a Hann window over frequency that reaches its neighbours' centres. Frame t
    is the bin's mean power from t to t + 1 over `frame_rate` seconds, so a sine of amplitude a at a
    bin's centre gives log(a^2 / 2). There is always at least one frame.
    """
    centres = cqt_frequencies(lowest=lowest, highest=highest, bins_per_octave=bins_per_octave)
    if highest > rate / 2:
        raise UsageError(f"highest must be at most half of {rate:g} Hz, not {highest:g}")
    if not 0 < frame_rate <= rate:
        raise UsageError(f"frame_rate must be above 0 and at most {rate:g}, not {frame_rate:g}")
    frames = max(1, round(len(samples) * frame_rate / rate))
    ringing = 2 / _half_widths(centres, bins_per_octave)[0]
    # Rounding up coarsely lets windows of similar length share a plan.
    padded_frames = 16 * scipy.fft.next_fast_len(int(frames + ringing * frame_rate) // 16 + 1, True)
    size = round(padded_frames * rate / frame_rate)
    blocks = _plan(size, padded_frames, rate, lowest, highest, bins_per_octave)

    spectrum = _long_rfft(samples, size)
    power = np.empty((len(centres), frames), np.float32)
    for bins, starts, windows in blocks:
        bands = np.zeros(windows.shape, np.complex64)
        _cut_bands(spectrum, starts, windows, bands)
        signals = scipy.fft.ifft(bands, norm="forward", overwrite_x=True)
        _sum_squares(signals.view(np.float32), 2 * windows.shape[1] // padded_frames, power[bins])
    power += POWER_FLOOR
    return np.log(power, out=power)


def _long_rfft(samples: Floats, size: int) -> Complexes:
    """`rfft(samples, size)` and a few values beyond, as many short transforms, which vectorise."""
    rows = math.gcd(size, 64)
    padded = np.zeros(size, np.float32)
    padded[: len(samples)] = samples
    grid = scipy.fft.rfft(padded.reshape(rows, -1), axis=0)
    grid *= _twiddles(size, rows)
    # grid[i, j] is now the spectrum at i + rows * j; the missing rows mirror these.
    grid = scipy.fft.fft(grid, overwrite_x=True)
    spectrum = np.empty((grid.shape[1] // 2 + 1, rows), np.complex64)
    spectrum[:, : len(grid)] = grid.T[: len(spectrum)]
    mirrored = grid.T[::-1, (rows - 1) // 2 : 0 : -1]
    np.conjugate(mirrored[: len(spectrum)], out=spectrum[:, len(grid) :])
    return spectrum.ravel()


@lru_cache(maxsize=_CACHED_PLANS)
def _twiddles(size: int, rows: int) -> Complexes:
    turns = np.outer(np.arange(rows // 2 + 1), np.arange(size // rows) / size)
    return np.exp(-2j * np.pi * turns).astype(np.complex64)


def _half_widths(centres: Floats, bins_per_octave: int) -> Floats:
    return centres * (math.exp2(1 / bins_per_octave) - 1)


@lru_cache(maxsize=_CACHED_PLANS)
def _plan(
    size: int, frames: int, rate: float, lowest: float, highest: float, bins_per_octave: int
) -> tuple[_Block, ...]:
    """The windows over the spectrum of `size` samples that span `frames` frames."""
    hertz = cqt_frequencies(lowest=lowest, highest=highest, bins_per_octave=bins_per_octave)
    centres, half_widths = hertz * size / rate, _half_widths(hertz, bins_per_octave) * size / rate
    # A bin wider than the frame rate is sampled several times a frame, or it would miss clicks.
    steps = np.array([scipy.fft.next_fast_len(int(2 * h / frames) + 1, True) for h in half_widths])
    blocks, first = [], 0
    while first < len(centres):
        length = int(steps[first]) * frames
        alike = int(np.count_nonzero(steps[first:] == steps[first]))
        bins = slice(first, first + min(alike, _BLOCK_BINS))
        starts, windows = _hann_windows(centres[bins], half_widths[bins], length)
        windows *= math.sqrt(2 / steps[first]) / size
        blocks.append(_Block(bins, starts, windows))
        first = bins.stop
    return tuple(blocks)


def _hann_windows(centres: Floats, half_widths: Floats, length: int) -> tuple[Integers, Complexes]:
    """Where each window starts in the spectrum, and its `length` weights from there."""
    starts = np.ceil(centres - half_widths).astype(np.intp)
    offsets = (starts - centres)[:, None] + np.arange(length)
    phases = np.minimum(offsets / half_widths[:, None], 1).astype(np.float32) * np.pi
    # Half a sample's advance centres the samples of each frame within it.
    advance = np.exp(1j * np.pi * np.arange(length) / length).astype(np.complex64)
    return starts, (1 + np.cos(phases)) / 2 * advance


@compiled
def _cut_bands(spectrum: Complexes, starts: Integers, windows: Complexes, bands: Complexes) -> None:
    for k in range(len(starts)):
        stretch = spectrum[starts[k] : starts[k] + windows.shape[1]]
        for i in range(len(stretch)):
            bands[k, i] = stretch[i] * windows[k, i]


@compiled
def _sum_squares(parts: Floats, per_frame: int, power: Floats) -> None:
    """Fill (bins, frames) with the sum of squares of each run of `per_frame` values."""
    for k in range(len(power)):
        runs, sums = parts[k].reshape(-1, per_frame), power[k]
        for t in range(len(sums)):
            sums[t] = 0
        # Runs are short, so the long loop goes inside.
        for i in range(0, per_frame, 2):
            for t in range(len(sums)):
                sums[t] += runs[t, i] * runs[t, i] + runs[t, i + 1] * runs[t, i + 1]
