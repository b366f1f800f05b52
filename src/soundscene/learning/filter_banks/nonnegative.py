"""Learning smooth, non-negative, nearly disjoint filters that span a given subspace.

This is section 2 of Kobayashi and Ye, whose equation numbers are used here. A bank W is
(bands, filters), and each of its columns has unit length. A mode of a filter is a stretch of bands
between two valleys.
"""

import numpy as np

from soundscene.base.arrays import Floats, Integers
from soundscene.features.pooling import unit_columns

MAX_OVERLAP = 0.4

_STEPS_PER_ROUND = 50
_MAX_ROUNDS = 60
_TOLERANCE = 1e-3
# A multiplicative update cannot move a weight of zero, so none goes below this.
_LEAST_WEIGHT = 1e-8
_WARM_START_LIFT = 0.01


def learn_filters(subspace: Floats, start: Floats, smoothness: float) -> Floats:
    """Maximise trace(W'(A - eta L)W) over W >= 0 with W'W near I (equation 10): (bands, n).

    A is the (bands, bands) `subspace` and eta the `smoothness`. The positive (bands, n) `start`
    is first optimised for eta = 0. A filter may have several modes; `single_peaked` parts them.
    """
    filters = maximise_trace(subspace, start)
    if smoothness > 0:
        gain = subspace - smoothness * smoothness_matrix(len(subspace))
        filters = maximise_trace(gain, filters + _WARM_START_LIFT)
    return ordered_by_peak(filters)


def smoothness_matrix(bands: int) -> Floats:
    """L, for which w'Lw is the sum of w's squared second differences (equation 9)."""
    differences = np.diff(np.eye(bands), 2, axis=0)
    return differences.T @ differences


def maximise_trace(gain: Floats, filters: Floats) -> Floats:
    """Update `filters` and remove trivial modes until trace(W'SW) settles, S being `gain`."""
    positive, negative = shifted_parts(gain)
    objective = -np.inf
    for _ in range(_MAX_ROUNDS):
        for _ in range(_STEPS_PER_ROUND):
            filters = multiplicative_update(filters, positive, negative)
        filters = without_trivial_modes(filters)
        previous, objective = objective, float(np.vdot(filters, gain @ filters))
        if abs(objective - previous) <= _TOLERANCE * abs(objective):
            break
    return filters


def shifted_parts(gain: Floats) -> tuple[Floats, Floats]:
    """Non-negative S+ and S- whose difference is S + cI, with c making it positive definite.

    The paper's update overflows where the objective is negative. Where W'W = I, the shift adds only
    a constant to it.
    """
    shift = max(0.0, -np.linalg.eigvalsh(gain)[0]) + 1e-3
    shifted = gain + shift * np.eye(len(gain))
    return np.maximum(shifted, 0), np.maximum(-shifted, 0)


def multiplicative_update(filters: Floats, positive: Floats, negative: Floats) -> Floats:
    """One step of equation 13: W (S+ W + WW' S- W) / (S- W + WW' S+ W), element by element."""
    filters = unit_columns(np.maximum(filters, _LEAST_WEIGHT))
    up, down = positive @ filters, negative @ filters
    ratio: Floats = (up + filters @ (filters.T @ down)) / (down + filters @ (filters.T @ up))
    return filters * ratio


def without_trivial_modes(filters: Floats) -> Floats:
    """Zero each mode that peaks below 1 / sqrt(bands), unless it is its filter's highest."""
    filters = unit_columns(filters)
    modes = _mode_numbers(filters)
    peaks = np.zeros(modes.max() + 1)
    np.maximum.at(peaks, modes.ravel(), filters.ravel())
    least = np.minimum(len(filters) ** -0.5, filters.max(axis=0))
    return unit_columns(np.where(peaks[modes] >= least, filters, 0))


def single_peaked(filters: Floats) -> Floats:
    """A filter for each mode, with near duplicates merged, ordered by peak."""
    return ordered_by_peak(merge_overlapping(split_modes(filters)))


def split_modes(filters: Floats) -> Floats:
    """Cut the filters at their valleys, as in the paper's Figure 2: (bands, modes)."""
    modes = _mode_numbers(filters)
    pieces = np.zeros((len(filters), modes.max() + 1))
    pieces[np.arange(len(filters))[:, None], modes] = filters
    return unit_columns(pieces[:, pieces.any(axis=0)])


def merge_overlapping(filters: Floats) -> Floats:
    """Add up the two most alike filters until no two have an inner product above `MAX_OVERLAP`."""
    while (overlaps := np.triu(filters.T @ filters, 1)).max() > MAX_OVERLAP:
        pair = list(divmod(int(overlaps.argmax()), len(overlaps)))
        merged = _valleys_filled(filters[:, pair].sum(axis=1, keepdims=True))
        filters = np.hstack([np.delete(filters, pair, axis=1), unit_columns(merged)])
    return filters


def ordered_by_peak(filters: Floats) -> Floats:
    """The same filters, from the lowest peak band to the highest."""
    return filters[:, np.argsort(filters.argmax(axis=0), kind="stable")]


def _mode_numbers(filters: Floats) -> Integers:
    """For each weight, the number of its mode, counted through the whole bank."""
    slopes = np.sign(np.diff(filters, axis=0, prepend=filters[:1]))
    # A flat stretch carries on the slope before it.
    last_sloped = np.maximum.accumulate(np.arange(len(filters))[:, None] * (slopes != 0))
    slopes = np.take_along_axis(slopes, last_sloped, axis=0)
    begins = np.ones(filters.shape, bool)
    begins[1:] = (slopes[:-1] < 0) & (slopes[1:] > 0)
    counts: Integers = np.cumsum(begins.T).reshape(begins.T.shape).T
    return counts - 1


def _valleys_filled(filters: Floats) -> Floats:
    from_below, from_above = np.maximum.accumulate(filters), np.maximum.accumulate(filters[::-1])
    filled: Floats = np.minimum(from_below, from_above[::-1])
    return filled
