"""A detector's thresholds, as logits, from held-out trials."""

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from soundscene.base.arrays import Booleans, Floats
from soundscene.evaluation.trials import Trials

# With no false alarm in t hours, the rate is under 3 / t at 95 % confidence: the rule of three.
FEWEST_ALARMS = 3
_GRID = np.linspace(-15, 15, 601)
_BLUR = 10  # In steps of the grid, so half a nat.
_BORROWED_TRIALS = 8
_F1_TOLERANCE = 0.003
_MARGIN = 0.01  # In nats. A threshold lies just above the peak that sets it.
_QUIET_SHARE = 0.95  # Of the time without a class, that must be too low to prolong an event.
_SPREAD = 2  # The steps to each side of a label that its own sound still raises.
_SEARCH_STEP = 0.25  # In nats.


def reached(trials: Trials, release: float) -> Floats:
    """The highest threshold at which an event of each class touches each trial."""
    levels = trials.logits.copy()
    lowest, highest = np.clip([levels.min(), levels.max()], _GRID[0], _GRID[-1])
    for level in np.arange(lowest, highest, _SEARCH_STEP):
        touched = trials.touched_by(trials.events(np.full(levels.shape[1], level), release))
        levels[touched & (levels < level)] = level + _SEARCH_STEP / 2
    return levels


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


def for_false_alarms(
    trials: Trials, per_hour: float, otherwise: Floats, release: float
) -> tuple[Floats, float]:
    """The lowest thresholds at which each class has `per_hour` false alarms, and their release.

    The rate holds over all the sound without the class, and over the background alone. If there is
    too little sound without a class to measure the rate, its threshold is at least `otherwise`.

    A threshold can lie just above a steady background. A release level inside that would hold an
    event open for as long as it lasts, so `release` is narrowed to stay clear of it.
    """
    is_clear = trials.steps.is_heard[:, None] & ~maximum_filter1d(
        trials.is_labelled, 2 * _SPREAD + 1, axis=0
    )
    columns = zip(trials.steps.logits.T, is_clear.T, strict=False)
    quiet = np.array(
        [np.quantile(x[at], _QUIET_SHARE) if at.any() else _GRID[0] for x, at in columns]
    )
    allowed = per_hour * trials.hours
    levels = np.where(allowed[:-1] < FEWEST_ALARMS, np.maximum(quiet, otherwise), quiet)
    # A higher threshold can split one false alarm into several, so they are counted again.
    while (raised := _above_alarms(trials, levels, allowed)) is not None:
        levels = raised
    return levels, float(np.clip((levels - quiet).min(), 0, release))


def _above_alarms(trials: Trials, levels: Floats, allowed: Floats) -> Floats | None:
    """Thresholds above the false alarms that are too many at `levels`; None if none are."""
    alarms, raised = trials.false_alarms(trials.events(levels, 0)), levels.copy()
    in_background = trials.is_absent[np.add(*trials.steps_of(alarms)) // 2, -1]
    for index in range(len(levels)):
        own = alarms.classes == index
        for chosen, count in ((own, allowed[index]), (own & in_background, allowed[-1])):
            # New sound of the same length exceeds the kth highest peak about k times.
            if len(peaks := np.sort(alarms.peaks[chosen])) >= (rank := max(1, int(count))):
                raised[index] = max(raised[index], peaks[-rank] + _MARGIN)
    return raised if (raised > levels).any() else None


def _reaching(logits: Floats, weights: Floats) -> Floats:
    """The weight of the trials that reach each point of the grid: (points, classes)."""
    points = np.searchsorted(_GRID, logits).clip(max=len(_GRID) - 1)
    counts = [np.bincount(a, b, len(_GRID)) for a, b in zip(points.T, weights.T, strict=True)]
    blurred = gaussian_filter1d(np.transpose(counts), _BLUR, axis=0)
    reaching: Floats = blurred[::-1].cumsum(axis=0)[::-1]
    return reaching
