"""A detector's thresholds, as logits, from held-out trials."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from soundscene.base.arrays import Booleans, Floats
from soundscene.learning.trials import Peaks, Trials

# With no false alarm in t hours, the rate is under 3 / t at 95 % confidence: the rule of three.
FEWEST_ALARMS = 3
_GRID = np.linspace(-15, 15, 601)
_BLUR = 10  # In steps of the grid, so half a nat.
_BORROWED_TRIALS = 8
_F1_TOLERANCE = 0.003
_MARGIN = 0.01  # In nats. A threshold lies just above the peak that sets it.
_UNDER_RELEASE = 0.9  # The share of false peaks that must be too low to prolong an event.


def best_f1(logits: Floats, truth: Booleans, weights: Floats) -> Floats:
    """Each class's threshold of best F1, from (trials, classes) and the trials' weights.

    The logits are smoothed, and each class's counts are shrunk towards those of all classes, so
    that no single trial sets a threshold. Near ties are resolved by their mean.
    """
    present, absent = _reaching(logits, weights * truth), _reaching(logits, weights * ~truth)
    borrowed = _BORROWED_TRIALS / max(present[0].sum(), 1e-9)
    hits, wrong = (own + borrowed * own.sum(axis=1, keepdims=True) for own in (present, absent))
    f1 = 2 * hits / np.maximum(hits + hits[0] + wrong, 1e-9)
    is_best = f1 >= f1.max(axis=0) - _F1_TOLERANCE
    thresholds: Floats = _GRID @ is_best / is_best.sum(axis=0)
    return thresholds


def for_false_alarms(trials: Trials, per_hour: float, otherwise: Floats) -> Floats:
    """The lowest thresholds at which each class has `per_hour` false alarms.

    The rate holds over all the sound without the class, and over the background alone. If there is
    too little sound without a class to measure the rate, its threshold is at least `otherwise`.
    """
    thresholds, peaks = np.full(len(otherwise), _GRID[0]), trials.peaks
    for index in range(len(thresholds)):
        own = peaks.classes == index
        for chosen, seconds in (
            (own, trials.seconds[index]),
            (own & peaks.in_background, trials.seconds[-1]),
        ):
            falling = np.sort(peaks.logits[chosen])[::-1]
            # New sound of the same length exceeds the kth highest peak about k times.
            rank = max(1, int(per_hour * seconds / 3600))
            if len(falling):
                thresholds[index] = max(thresholds[index], falling[:rank][-1] + _MARGIN)
    is_unsure = per_hour * trials.seconds[:-1] / 3600 < FEWEST_ALARMS
    return np.where(is_unsure, np.maximum(thresholds, otherwise), thresholds)


def release_for(peaks: Peaks, thresholds: Floats, most: float) -> float:
    """The widest hysteresis, up to `most`, at which events end when only background is left.

    A rate of false alarms can put a threshold just above a steady background. A release level
    inside that background would hold an event open for as long as it lasts.
    """
    gaps = (
        thresholds[index] - np.quantile(peaks.logits[peaks.classes == index], _UNDER_RELEASE)
        for index in np.unique(peaks.classes)
    )
    return float(np.clip(min(gaps, default=most), 0, most))


def _reaching(logits: Floats, weights: Floats) -> Floats:
    """The weight of the trials that reach each point of the grid: (points, classes)."""
    points = np.searchsorted(_GRID, logits).clip(max=len(_GRID) - 1)
    counts = [np.bincount(a, b, len(_GRID)) for a, b in zip(points.T, weights.T, strict=True)]
    blurred = gaussian_filter1d(np.transpose(counts), _BLUR, axis=0)
    reaching: Floats = blurred[::-1].cumsum(axis=0)[::-1]
    return reaching
