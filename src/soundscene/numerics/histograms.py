"""Weighted histograms of an image whose values are whole numbers of bins."""

from typing import NamedTuple

import numpy as np

from soundscene.base.arrays import Floats, Integers, compiled
from soundscene.numerics.dispatch import traced_as

_SPARE_BINS = 8


class Cells(NamedTuple):
    """How the pixels along one axis are shared among `size` cells.

    Each pixel gives `share` of its weight to the cell after `before`, and the rest to that one.
    """

    size: int
    before: Integers
    share: Floats

    def matrix(self) -> Floats:
        """The shares as (cells, pixels)."""
        cells = np.arange(self.size)[:, None]
        shares: Floats = (cells == self.before) * (1 - self.share)
        shares += (cells == self.before + 1) * self.share
        return shares


def _scattered(bins: Floats, weights: Floats, count: int) -> Floats:
    places = (bins + count * np.arange(len(bins))[:, None]).astype(np.int64)
    sums = np.bincount(places.reshape(-1), weights.reshape(-1), minlength=count * len(bins))
    return sums.astype(np.float32).reshape(len(bins), count)


@traced_as(_scattered, spares_numba=True)
def row_histograms(bins: Floats, weights: Floats, count: int) -> Floats:
    """The sum of the weights in each of `count` bins, row by row: (rows, count)."""
    sums = np.zeros((len(bins), count + _SPARE_BINS), np.float32)
    _add_by_row(bins, np.ascontiguousarray(weights, np.float32), sums)
    return sums[:, :count]


def _scattered_and_pooled(
    bins: Floats, weights: Floats, count: int, rows: Cells, columns: Cells
) -> Floats:
    places, after = bins * columns.size + columns.before.astype(np.float32), weights * columns.share
    by_column = _scattered(places, weights - after, count * columns.size)
    by_column = by_column + _scattered(places + 1, after, count * columns.size)
    return (rows.matrix() @ by_column).reshape(rows.size, count, -1)


@traced_as(_scattered_and_pooled, spares_numba=True)
def cell_histograms(
    bins: Floats, weights: Floats, count: int, rows: Cells, columns: Cells
) -> Floats:
    """The sum of the weights in each bin, shared bilinearly among cells: (rows, count, columns)."""
    sums = np.zeros((rows.size, count, columns.size), np.float32)
    _add_by_cell(bins, weights, rows.before, rows.share, columns.before, columns.share, sums)
    return sums


@compiled
def _add_by_row(bins: Floats, weights: Floats, sums: Floats) -> None:
    # Flat stretches fall in bin 0. Spread over spare bins, their sums do not wait for each other.
    count, places = sums.shape[1] - _SPARE_BINS, np.empty(bins.shape[1], np.uint32)
    for row in range(len(bins)):
        own_bins, own_weights, own_sums = bins[row], weights[row], sums[row]
        for i in range(len(places)):
            places[i] = np.int32(own_bins[i]) if own_bins[i] else count + i % _SPARE_BINS
        for i in range(len(places)):
            own_sums[places[i]] += own_weights[i]
        for spare in range(count, count + _SPARE_BINS):
            own_sums[0] += own_sums[spare]


@compiled
def _add_by_cell(
    bins: Floats,
    weights: Floats,
    row_before: Integers,
    row_share: Floats,
    column_before: Integers,
    column_share: Floats,
    sums: Floats,
) -> None:
    columns = np.uint32(sums.shape[2])  # Unsigned indices spare the test for negative ones.
    line = np.empty(sums[0].size, np.float32)
    for y in range(len(bins)):
        for i in range(len(line)):
            line[i] = 0
        for x in range(bins.shape[1]):
            place = np.uint32(bins[y, x]) * columns + column_before[x]
            after = weights[y, x] * column_share[x]
            line[place] += weights[y, x] - after
            line[place + np.uint32(1)] += after
        for side in range(2):
            cells = sums[row_before[y] + side].ravel()
            share = row_share[y] if side else np.float32(1) - row_share[y]
            for i in range(len(line)):
                cells[i] += share * line[i]
