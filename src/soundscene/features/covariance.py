"""Descriptors of what varies together over a window.

A covariance matrix is compared by its logarithm, in which a linear classifier can work.
"""

from functools import cache

import numpy as np

from soundscene.base.arrays import Booleans, Floats, compiled
from soundscene.features.views import Views, across_bands, centred, pooled, triangles


def band_covariance(views: Views) -> Floats:
    """Which of 20 band groups rise and fall together: 210 values."""
    return _log_covariance(pooled(views.level, 20))


def band_coupling(views: Views) -> Floats:
    """How the changes of nearby bands go together, at 10 distances in 12 groups: (10, 12)."""
    changes = views.contrast[:, 2:] - views.contrast[:, :-2]
    products = changes @ changes.T / changes.shape[1]
    size = np.sqrt(products.diagonal() + 1e-3)
    coupling = np.linalg.inv(products / size / size[:, None] + np.eye(len(size), dtype=np.float32))
    distances = np.minimum([0, 1, 2, 3, 4, 5, 6, 8, 10, 13], len(changes) - 1)
    return np.array([pooled(coupling.diagonal(distance), 12) for distance in distances])


def shape_covariance(views: Views) -> Floats:
    """How 12 measures of a frame's spectral shape, and their changes, move together: 300 values."""
    measures = _spectral_shape(views)
    return _log_covariance(np.concatenate([measures[:, 2:], measures[:, 2:] - measures[:, :-2]]))


def _spectral_shape(views: Views) -> Floats:
    """(12, frames - 1). The factors bring the measures to like ranges."""
    level, loudness, bands = views.level, views.loudness, len(views.level)
    amplitude, place = loudness**2, np.arange(bands, dtype=np.float32) / (bands - 1)
    peaks = 2 * loudness[1:-1] - loudness[2:] - loudness[:-2]
    mean, total = across_bands(loudness), bands * across_bands(amplitude)
    energy = np.log(across_bands(views.power))
    centroid = place @ amplitude / total
    spread = np.sqrt(np.maximum(place**2 @ amplitude / total - centroid**2, 0))
    entropy = np.log(total) - _dot(amplitude, level) / total / 2
    flatness = across_bands(level) - energy
    peakiness = across_bands(abs(peaks)) / mean
    loudest, crest = place[level.argmax(axis=0)], loudness.max(axis=0) / mean
    rise = across_bands(np.maximum(loudness[:, 1:] - loudness[:, :-1], 0)) / mean[1:]
    fall = np.maximum(rise - np.diff(mean) / mean[1:], 0)
    tonality = _dot(peaks[:, 1:], peaks[:, :-1]) / (_dot(peaks, peaks)[1:] + 1e-4)
    levels = [energy / 2, 2.5 * mean, crest]
    shapes = [12 * centroid, 30 * spread, 7.5 * loudest, 3 * entropy, flatness, 5 * peakiness]
    changes = [10 * rise, np.log(fall + 0.01), 2 * tonality]
    return np.vstack([np.array(levels + shapes)[:, 1:], *changes])


def texture_covariance(views: Views) -> Floats:
    """How 8 kinds of local texture in 3 band groups come and go together: 300 values."""
    textures = _textures(views.contrast, triangles(len(views.level) - 4, 3))
    return _log_covariance(textures.reshape(24, -1))


def _log_covariance(tracks: Floats) -> Floats:
    """The lower triangle of the matrix logarithm of the covariance of (tracks, frames)."""
    deviations = centred(tracks)
    logarithm = _matrix_log(deviations @ deviations.T / tracks.shape[1], 0.01)
    triangle: Floats = logarithm[_lower_triangle(len(tracks))]
    return triangle


@cache
def _lower_triangle(size: int) -> Booleans:
    return np.tri(size, dtype=bool)


def _matrix_log(covariance: Floats, floor: float) -> Floats:
    variances, axes = np.linalg.eigh(covariance)
    logarithm: Floats = (axes * np.log(np.maximum(variances, 0) + floor)) @ axes.T
    return logarithm


def _dot(left: Floats, right: Floats) -> Floats:
    """The dot product of each pair of frames."""
    products: Floats = np.einsum("bt,bt->t", left, right)
    return products


@compiled
def _textures(image: Floats, pooling: Floats) -> Floats:
    """Per-pixel measures, sums by (groups, bands - 4): shape (groups, 8, frames - 2)."""
    inner, zero = image.shape[1] - 2, np.float32(0)
    sums = np.zeros((len(pooling), 8, inner), np.float32)
    line = np.empty((8, inner), np.float32)
    for band in range(image.shape[0] - 4):
        low, mid, high = image[band + 1], image[band + 2], image[band + 3]
        for t in range(inner):
            twice = mid[t + 1] + mid[t + 1]
            line[0, t] = mid[t + 1]
            line[1, t] = abs(twice - low[t + 1] - high[t + 1])  # Narrow peaks.
            line[2, t] = abs(twice - image[band, t + 1] - image[band + 4, t + 1])  # Wide peaks.
        for t in range(inner):
            line[3, t] = max(mid[t + 2] - mid[t], zero)  # Onsets.
            line[4, t] = max(mid[t] - mid[t + 2], zero)  # Decays.
            line[5, t] = abs(mid[t + 1] + mid[t + 1] - mid[t] - mid[t + 2])  # Clicks.
        for t in range(inner):
            before = mid[t] + mid[t] - low[t] - high[t]
            held = before * (mid[t + 2] + mid[t + 2] - low[t + 2] - high[t + 2])
            line[6, t] = np.copysign(np.sqrt(abs(held)), held)  # Peaks that last.
        for t in range(inner):
            glide = (high[t + 1] - low[t + 1]) * (mid[t + 2] - mid[t])
            line[7, t] = np.copysign(np.sqrt(abs(glide)), glide)
        for group in range(len(pooling)):
            share = pooling[group, band]
            if share > 0:
                for kind in range(8):
                    for t in range(inner):
                        sums[group, kind, t] += share * line[kind, t]
    return sums
