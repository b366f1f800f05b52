"""Histograms of oriented gradients (HOG) of a spectrogram, averaged over time.

The 31 values of a cell are those of Felzenszwalb et al. (2010), as VLFeat's UoCTTI variant has
them. An image is (bands, frames), lowest band first. Direction 0 is a level that rises with time,
and directions turn towards higher bands in steps of 20 degrees.
"""

import math
from functools import lru_cache

import numpy as np

from soundscene.base.arrays import Floats, Integers, compiled
from soundscene.features.textures.views import across_time
from soundscene.numerics.histograms import Cells, cell_histograms
from soundscene.numerics.stencils import Patch, stencil

HOG_VALUES = 31

_UNSIGNED = 9
_SIGNED = 2 * _UNSIGNED
_HALF_TURN, _FULL_TURN = np.float32(_UNSIGNED), np.float32(_SIGNED)
_CEILING = np.float32(0.2)
_ENERGY_FLOOR = np.float32(1e-4)
# Slopes half-way between neighbouring directions of the first quadrant.
_BORDERS = tuple(np.float32(math.tan(math.radians(angle))) for angle in (10, 30, 50, 70))


def mean_hog(image: Floats, cell_height: int = 8, cell_width: int = 8) -> Floats:
    """The HOG of a (bands, frames) image, averaged along each row of cells: (rows, 31), float32.

    A row holds 18 signed directions, 9 unsigned directions and 4 measures of texture. A remainder
    of half a cell or more makes a cell of its own, and there is always at least one.
    """
    bands, frames = image.shape
    directions, magnitudes = _gradient(image)
    rows, columns = _cells(bands, cell_height), _cells(frames, cell_width)
    signed = cell_histograms(directions, magnitudes, _SIGNED, rows, columns)[1:-1, :, 1:-1]
    unsigned = signed[:, :_UNSIGNED] + signed[:, _UNSIGNED:]
    histograms = np.concatenate([signed, unsigned], axis=1)
    factors = _block_factors(np.einsum("rdc,rdc->rc", unsigned, unsigned))
    clipped = np.minimum(histograms * factors[:, :, None], _CEILING)  # (4, rows, 27, columns)
    means = across_time(clipped.reshape(-1, clipped.shape[-1])).reshape(*clipped.shape[:-1])
    texture = means[:, :, _SIGNED:].sum(axis=2).T / math.sqrt(_SIGNED)
    return np.concatenate([means.sum(axis=0) / 2, texture], axis=1)


def smooth_frames(image: Floats, width: int) -> Floats:
    """The moving mean of (bands, frames) over `width` frames, end frames repeated: float32.

    It lets steady ridges stand out from the flicker of noise, which otherwise sets the directions.
    """
    width = max(1, width)
    padded = np.pad(image, ((0, 0), (width // 2 + 1, (width - 1) // 2)), mode="edge")
    sums: Floats = np.cumsum(padded, axis=1, dtype=np.float64)
    return ((sums[:, width:] - sums[:, :-width]) / width).astype(np.float32)


def resize_bands(image: Floats, height: int) -> Floats:
    """Interpolate (bands, frames) linearly to (height, frames), float32, keeping the end bands."""
    position = np.linspace(0, len(image) - 1, height)
    below = position.astype(np.intp)
    above = np.minimum(below + 1, len(image) - 1)
    resized = np.empty((height, image.shape[1]), np.float32)
    shares = (position - below).astype(np.float32)
    _blend_bands(np.ascontiguousarray(image, np.float32), below, above, shares, resized)
    return resized


def cell_frequencies(frequencies: Floats, height: int, cell_height: int) -> Floats:
    """The centre in hertz of each row of cells, once bands at `frequencies` are `height` high."""
    centres = (np.arange(_cell_count(height, cell_height)) + 0.5) * cell_height - 0.5
    bands = np.arange(len(frequencies))
    hertz: Floats = np.interp(centres * bands[-1] / max(height - 1, 1), bands, frequencies)
    return hertz


def _cell_count(pixels: int, cell: int) -> int:
    return max(1, (pixels + cell // 2) // cell)


@lru_cache(maxsize=64)
def _cells(pixels: int, cell: int) -> Cells:
    """The interior pixels' cells, with one more at each end for the shares that fall outside."""
    position = (np.arange(1, pixels - 1) + 0.5) / cell + 0.5
    before = position.astype(np.uint32)
    return Cells(_cell_count(pixels, cell) + 2, before, (position - before).astype(np.float32))


@stencil((3, 3))
def _gradient(patch: Patch) -> tuple[Floats, Floats]:
    """The nearest of the 18 directions, found in the first quadrant and mirrored, and the size."""
    low, (before, _, after), high = patch
    dx, dy = after - before, high[1] - low[1]
    direction = np.float32(0)
    for border in _BORDERS:
        direction = direction + (abs(dy) > border * abs(dx))
    leftward = (dx < 0) | ((dx == 0) & (dy < 0))  # A vertical gradient is a tie, as in VLFeat.
    direction = abs(_HALF_TURN * leftward - direction)
    direction = abs(_FULL_TURN * (dy < 0) - direction)
    return direction * (direction < _FULL_TURN), np.sqrt(dx * dx + dy * dy)


def _block_factors(energy: Floats) -> Floats:
    """1 / sqrt(energy) of each of the four blocks of 2 x 2 around a cell, with edges repeated."""
    energy = np.concatenate([energy[:1], energy, energy[-1:]])
    energy = np.concatenate([energy[:, :1], energy, energy[:, -1:]], axis=1)
    pairs = energy[:-1] + energy[1:]
    factors = 1 / np.sqrt(pairs[:, :-1] + pairs[:, 1:] + _ENERGY_FLOOR)
    return np.stack([factors[:-1, :-1], factors[:-1, 1:], factors[1:, :-1], factors[1:, 1:]])


@compiled
def _blend_bands(
    image: Floats, below: Integers, above: Integers, shares: Floats, resized: Floats
) -> None:
    for y in range(len(resized)):
        low, high, share = image[below[y]], image[above[y]], shares[y]
        for x in range(len(low)):
            resized[y, x] = low[x] + share * (high[x] - low[x])
