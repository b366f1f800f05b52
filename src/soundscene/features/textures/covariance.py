"""Descriptors of what varies together over a window.

A covariance matrix is compared by its logarithm, in which a linear classifier can work: Tuzel,
Porikli and Meer, "Region covariance" (2006), and Arsigny et al., "Log-Euclidean metrics" (2006).
"""

from functools import cache

import numpy as np

from soundscene.base.arrays import Booleans, Floats, Integers
from soundscene.features.textures.views import Views, across_bands, centred, pooled, triangles
from soundscene.numerics.matrices import inverse, logarithm
from soundscene.numerics.stencils import Patch, stencil

_VARIANCE_FLOOR = 0.01
_COUPLING_DISTANCES = (0, 1, 2, 3, 4, 5, 6, 8, 10, 13)  # In bands.
_ZERO = np.float32(0)
# These bring the measures of spectral shape to like ranges, so that one floor suits them all.
_SHAPE_SCALES = {
    "energy": 0.5,
    "loudness": 2.5,
    "centroid": 12,
    "spread": 30,
    "loudest band": 7.5,
    "entropy": 3,
    "peakiness": 5,
    "rise": 10,
    "tonality": 2,
}


def band_covariance(views: Views) -> Floats:
    """Which of 20 band groups rise and fall together: 210 values."""
    return _log_covariance(pooled(views.level, 20))


def band_coupling(views: Views) -> Floats:
    """How the changes of nearby bands go together, at 10 distances in 12 groups: (10, 12).

    These are diagonals of the inverse correlation matrix, as in partial correlation, so each pair
    is measured with the other bands held fixed.
    """
    changes = views.contrast[:, 2:] - views.contrast[:, :-2]
    products = changes @ changes.T / changes.shape[1]
    size = np.sqrt(products.diagonal() + 1e-3)
    coupling = inverse(products / size / size[:, None], 1.0)
    places, pooling = _diagonals(len(changes))
    return (pooling @ np.take(coupling.reshape(-1), places))[..., 0]


@cache
def _diagonals(bands: int) -> tuple[Integers, Floats]:
    """The flat places of each diagonal, (10, bands, 1), and their pooling, (10, 12, bands)."""
    places = np.zeros((len(_COUPLING_DISTANCES), bands, 1), np.intp)
    pooling = np.zeros((len(_COUPLING_DISTANCES), 12, bands), np.float32)
    for index, distance in enumerate(np.minimum(_COUPLING_DISTANCES, bands - 1)):
        length = bands - distance
        places[index, :length, 0] = distance + (bands + 1) * np.arange(length)
        pooling[index, :, :length] = triangles(length, 12)
    return places, pooling


def shape_covariance(views: Views) -> Floats:
    """How 12 measures of a frame's spectral shape, and their changes, move together: 300 values."""
    measures = _spectral_shape(views)
    return _log_covariance(np.concatenate([measures[:, 2:], measures[:, 2:] - measures[:, :-2]]))


def _spectral_shape(views: Views) -> Floats:
    """(12, frames - 1), after Peeters, "A large set of audio features" (2004)."""
    level, loudness, bands = views.level, views.loudness, len(views.level)
    amplitude, place = loudness**2, np.arange(bands, dtype=np.float32) / (bands - 1)
    peaks = 2 * loudness[1:-1] - loudness[2:] - loudness[:-2]
    mean, total = across_bands(loudness), bands * across_bands(amplitude)
    energy = np.log(across_bands(views.power))
    centroid = place @ amplitude / total
    rise = across_bands(np.maximum(loudness[:, 1:] - loudness[:, :-1], 0)) / mean[1:]
    measures = {
        "energy": energy,
        "loudness": mean,
        "crest": loudness.max(axis=0) / mean,
        "centroid": centroid,
        "spread": np.sqrt(np.maximum(place**2 @ amplitude / total - centroid**2, 0)),
        "loudest band": level.argmax(axis=0).astype(np.float32) / (bands - 1),
        "entropy": np.log(total) - _dot(amplitude, level) / total / 2,
        "flatness": across_bands(level) - energy,
        "peakiness": across_bands(abs(peaks)) / mean,
        "rise": rise,
        "fall": np.log(np.maximum(rise - (mean[1:] - mean[:-1]) / mean[1:], 0) + 0.01),
        "tonality": _dot(peaks[:, 1:], peaks[:, :-1]) / (_dot(peaks, peaks)[1:] + 1e-4),
    }
    scales = np.array([[_SHAPE_SCALES.get(name, 1)] for name in measures], np.float32)
    tracks = np.concatenate([one[-len(rise) :] for one in measures.values()])
    scaled: Floats = scales * tracks.reshape(len(measures), -1)
    return scaled


def texture_covariance(views: Views) -> Floats:
    """How 8 kinds of local texture in 3 band groups come and go together: 300 values."""
    textures = triangles(len(views.level) - 4, 3) @ _local_textures(views.contrast)
    return _log_covariance(textures.transpose(1, 0, 2).reshape(24, -1))


@stencil((5, 3))
def _local_textures(patch: Patch) -> tuple[Floats, ...]:
    """Eight measures of a point from the 5 bands and 3 frames around it."""
    lowest, low, (before, centre, after), high, highest = patch
    narrow_peak = abs(centre + centre - low[1] - high[1])
    wide_peak = abs(centre + centre - lowest[1] - highest[1])
    onset, decay = np.maximum(after - before, _ZERO), np.maximum(before - after, _ZERO)
    click = abs(centre + centre - before - after)
    held = (before + before - low[0] - high[0]) * (after + after - low[2] - high[2])
    slopes = (high[1] - low[1]) * (after - before)
    lasting_peak = np.sign(held) * np.sqrt(abs(held))
    glide = np.sign(slopes) * np.sqrt(abs(slopes))
    return centre, narrow_peak, wide_peak, onset, decay, click, lasting_peak, glide


def _log_covariance(tracks: Floats) -> Floats:
    """The lower triangle of the matrix logarithm of the covariance of (tracks, frames)."""
    deviations = centred(tracks)
    covariance = deviations @ deviations.T / tracks.shape[1]
    triangle: Floats = logarithm(covariance, _VARIANCE_FLOOR)[_lower_triangle(len(tracks))]
    return triangle


@cache
def _lower_triangle(size: int) -> Booleans:
    return np.tri(size, dtype=bool)


def _dot(left: Floats, right: Floats) -> Floats:
    """The dot product of each pair of frames."""
    products: Floats = np.einsum("bt,bt->t", left, right)
    return products
