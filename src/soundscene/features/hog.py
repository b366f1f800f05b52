"""Histograms of oriented gradients (HOG) of a spectrogram, averaged over time.

The 31 values of a cell are those of Felzenszwalb et al. (2010), as VLFeat's UoCTTI variant has
them. An image is (bands, frames), lowest band first. Direction 0 is a level that rises with time,
and directions turn towards higher bands in steps of 20 degrees.
"""

import math

import numpy as np

from soundscene.base.arrays import Floats, Integers, compiled

HOG_VALUES = 31

_UNSIGNED = 9
_SIGNED = 2 * _UNSIGNED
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
    rows, columns = _cell_count(bands, cell_height), _cell_count(frames, cell_width)
    # A margin of one cell takes the shares that fall outside the image.
    histograms = np.zeros((rows + 2, _SIGNED, columns + 2), np.float32)
    _add_gradients(
        np.ascontiguousarray(image, np.float32),
        *_bilinear_shares(bands, cell_height),
        *_bilinear_shares(frames, cell_width),
        histograms,
    )
    sums = np.zeros((rows, HOG_VALUES), np.float32)
    _add_normalised(histograms, _block_factors(histograms), sums)
    sums[:, :-4] *= 0.5 / columns
    sums[:, -4:] *= 1 / (math.sqrt(_SIGNED) * columns)
    return sums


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


def _bilinear_shares(pixels: int, cell: int) -> tuple[Integers, Floats]:
    """For each pixel, the cell before it (counting the margin) and the share of the cell after."""
    position = (np.arange(pixels) + 0.5) / cell + 0.5
    before = position.astype(np.uint32)
    return before, (position - before).astype(np.float32)


def _block_factors(histograms: Floats) -> Floats:
    """1 / sqrt(energy) of each 2 x 2 block of cells, edges repeated: (rows + 1, columns + 1)."""
    unsigned = histograms[:, :_UNSIGNED] + histograms[:, _UNSIGNED:]
    energy: Floats = np.einsum("rdc,rdc->rc", unsigned, unsigned)
    energy[0], energy[-1] = energy[1], energy[-2]
    energy[:, 0], energy[:, -1] = energy[:, 1], energy[:, -2]
    pairs = energy[:-1] + energy[1:]
    factors: Floats = 1 / np.sqrt(pairs[:, :-1] + pairs[:, 1:] + _ENERGY_FLOOR)
    return factors


@compiled
def _add_gradients(
    image: Floats,
    row_before: Integers,
    row_share: Floats,
    column_before: Integers,
    column_share: Floats,
    histograms: Floats,
) -> None:
    """Share each interior pixel's gradient among four cells, under its nearest direction."""
    inner, columns = max(image.shape[1] - 2, 0), histograms.shape[2]
    # Unsigned indices spare the test for negative ones.
    places, magnitudes = np.empty(inner, np.uint32), np.empty(inner, np.float32)
    line = np.empty(_SIGNED * columns, np.float32)
    for y in range(1, image.shape[0] - 1):
        # The arithmetic has a loop of its own: it vectorises, and the scattering cannot.
        for x in range(inner):
            dx, dy = image[y, x + 2] - image[y, x], image[y + 1, x + 1] - image[y - 1, x + 1]
            run, rise = abs(dx), abs(dy)
            steps = (rise > _BORDERS[0] * run) + (rise > _BORDERS[1] * run)
            steps += (rise > _BORDERS[2] * run) + (rise > _BORDERS[3] * run)
            upward = _UNSIGNED - steps if dx < 0 else steps
            downward = _SIGNED - steps if dx > 0 else _UNSIGNED + steps
            direction = downward if dy < 0 else upward
            places[x] = (direction if direction < _SIGNED else 0) * columns + column_before[x + 1]
            magnitudes[x] = math.sqrt(dx * dx + dy * dy)
        for i in range(len(line)):
            line[i] = 0
        for x in range(inner):
            place, after = places[x], magnitudes[x] * column_share[x + 1]
            line[place] += magnitudes[x] - after
            line[place + np.uint32(1)] += after
        for side in range(2):
            cells = histograms[row_before[y] + side].ravel()
            share = row_share[y] if side else np.float32(1) - row_share[y]
            for i in range(len(line)):
                cells[i] += share * line[i]


@compiled
def _add_normalised(histograms: Floats, factors: Floats, sums: Floats) -> None:
    """Sum min(0.2, value * factor) along each row of cells, for each of a cell's four blocks."""
    for row in range(len(sums)):
        for block in range(4):
            factor = factors[row + block // 2, block % 2 :]
            for direction in range(_UNSIGNED):
                forward = backward = either = np.float32(0)
                for column in range(factors.shape[1] - 1):
                    a = factor[column] * histograms[row + 1, direction, column + 1]
                    b = factor[column] * histograms[row + 1, direction + _UNSIGNED, column + 1]
                    forward += min(a, _CEILING)
                    backward += min(b, _CEILING)
                    either += min(a + b, _CEILING)
                sums[row, direction] += forward
                sums[row, _UNSIGNED + direction] += backward
                sums[row, _SIGNED + direction] += either
                sums[row, _SIGNED + _UNSIGNED + block] += either


@compiled
def _blend_bands(
    image: Floats, below: Integers, above: Integers, shares: Floats, resized: Floats
) -> None:
    for y in range(len(resized)):
        low, high, share = image[below[y]], image[above[y]], shares[y]
        for x in range(len(low)):
            resized[y, x] = low[x] + share * (high[x] - low[x])
