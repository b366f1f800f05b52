"""Descriptors of how fast the spectrogram changes, along time and across the bands."""

from functools import lru_cache

import numpy as np

from soundscene.base.arrays import Floats
from soundscene.features.textures.views import (
    Views,
    across_bands,
    across_time,
    centred,
    pooled,
    slower,
    triangles,
)
from soundscene.numerics.spectra import fast_size, power_spectra
from soundscene.numerics.stencils import Patch, stencil

_RHYTHM_EDGES = np.unique(np.geomspace(1, 125, 20).round()).astype(int)  # In fifths of a hertz.
_TOTAL_POWER_WEIGHT = 10.0
_OCTAVES = 6
_RIPPLE_PERIODS = (2.5, 5, 10, 20, np.inf)  # In bands; the last is the envelope itself.
_HALF = np.float32(0.5)


def ripples(views: Views) -> Floats:
    """Log strength of moving spectral ripples: (3, 25, 14).

    After Chi, Ru and Shamma, "Multiresolution spectrotemporal analysis of complex sounds" (2005).
    The rows are 5 densities in 5 band groups. The columns are both directions at 6 rates, from
    12.5 Hz down by octaves, and then ripples of any speed at octaves 0 and 2. The three planes are
    the level's mean magnitude, its burstiness, and the band loudness's mean magnitude.
    """
    filters, pooling = _ripple_filters(len(views.level))
    rows = (filters @ np.stack([views.level, views.band_loudness])).reshape(2 * len(filters), -1)
    octaves = [_ripple_moments(rows)]
    for _ in range(_OCTAVES - 1):
        rows = _half_speed(rows)[0] if rows.shape[1] >= 7 else rows  # Or the slowest repeats.
        octaves.append(_ripple_moments(rows))
    moments = [one.reshape(2, 3, 2, -1) for one in octaves]  # (moment, direction, view, row)
    columns = [one[:, :2] for one in moments] + [moments[0][:, 2:], moments[2][:, 2:]]
    magnitude, power = np.concatenate(columns, axis=1).transpose(0, 2, 3, 1)
    mean, rms, loud_mean = np.log(
        pooling @ np.stack([magnitude[0], np.sqrt(power[0]), magnitude[1]]) + 0.01
    )
    return np.stack([mean, rms - mean, loud_mean])


def rhythm(views: Views) -> Floats:
    """Log modulation spectrum of the loudness in 8 band groups, from 0.2 to 25 Hz: (8, 17).

    After the modulation power of McDermott and Simoncelli, "Sound texture perception via
    statistics of the auditory periphery" (2011).
    """
    envelopes = centred(np.sqrt(np.sqrt(pooled(views.power, 8))))
    frames = envelopes.shape[1]
    size = fast_size(max(frames, 250))
    spectrum: Floats = np.log(_rhythm_bands(size) @ power_spectra(envelopes, size) / frames + 1e-6)
    return spectrum.T


def fluctuation(views: Views) -> Floats:
    """The log of how much the level varies from one 0.2 s to the next: about -3 for mere hiss.

    What a pure tone leaks into the other bands beats against the frames, so a tone is known by its
    total power, which is far steadier than that of any noise.
    """
    levels = np.concatenate([pooled(views.contrast, 4), np.log(across_bands(views.power))[None]])
    # The end frames hold the click of the window's edges.
    deviations = np.sqrt(across_time(centred(slower(levels[:, 2:-2], 10)) ** 2))
    steadiest = np.minimum(across_bands(deviations[:-1]), _TOTAL_POWER_WEIGHT * deviations[-1])
    variation: Floats = np.log(steadiest + 1e-3)
    return variation


@lru_cache(maxsize=64)
def _rhythm_bands(size: int) -> Floats:
    """The mean over each band of an FFT's bins, as a matrix of shape (17, bins)."""
    edges, bins = _RHYTHM_EDGES[:, None] * size // 250, np.arange(size // 2 + 1)
    inside = (edges[:-1] <= bins) & (bins < edges[1:])
    means: Floats = (inside / np.diff(edges, axis=0)).astype(np.float32)
    return means


@lru_cache(maxsize=8)
def _ripple_filters(bands: int) -> tuple[Floats, Floats]:
    """Gabor filters across the bands, each a real and an imaginary row, and their pooling."""
    filters, pooling = [], []
    for period, own_rows in zip(_RIPPLE_PERIODS, np.eye(len(_RIPPLE_PERIODS)), strict=True):
        width = 0.45 * period if period < np.inf else 3
        centres = np.linspace(0, bands - 1, int(bands / max(width, 1.5) / 1.9) + 2)
        offsets = np.arange(bands) - centres[:, None]
        bell = np.exp(-0.5 * (offsets / width) ** 2)
        bell = np.where(bell > 1e-6, bell, 0)  # Subnormal numbers are slow.
        bell /= bell.sum(axis=1, keepdims=True)
        gabor = bell * np.exp(2j * np.pi * offsets / period)
        filters.append(gabor - bell * gabor.sum(axis=1, keepdims=True) * (period < np.inf))
        pooling.append(np.kron(own_rows[:, None], triangles(len(centres), 5)))
    stacked = np.vstack(filters)
    parts = np.stack([stacked.real, stacked.imag], axis=1).reshape(-1, bands).astype(np.float32)
    return parts, np.hstack(pooling, dtype=np.float32)


@stencil((2, 3), step=(2, 1), averaged=True)
def _ripple_moments(patch: Patch) -> tuple[Floats, ...]:
    """Magnitudes, then powers, of a complex row's rising ripple, its falling one, and itself.

    The two three-tap filters peak at plus and minus a quarter of the frame rate.
    """
    re, im = patch
    even_re, even_im = re[1] - _HALF * (re[0] + re[2]), im[1] - _HALF * (im[0] + im[2])
    odd_re, odd_im = _HALF * (im[0] - im[2]), _HALF * (re[2] - re[0])
    rising = (even_re + odd_re) ** 2 + (even_im + odd_im) ** 2
    falling = (even_re - odd_re) ** 2 + (even_im - odd_im) ** 2
    whole = re[1] ** 2 + im[1] ** 2
    return np.sqrt(rising), np.sqrt(falling), np.sqrt(whole), rising, falling, whole


@stencil((1, 3), step=(1, 2))
def _half_speed(patch: Patch) -> tuple[Floats]:
    """Every second frame, after a binomial low-pass filter."""
    before, now, after = patch[0]
    return (_HALF * (now + _HALF * (before + after)),)
