"""A detector's thresholds, as logits, from held-out trials."""

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from soundscene.base.arrays import Booleans, Floats, Integers
from soundscene.evaluation.trials import Trials

# With no false alarm in t hours, the rate is under 3 / t at 95 % confidence: the rule of three.
FEWEST_ALARMS = 3
_GRID = np.linspace(-15, 15, 601)
_BLUR = 10  # In steps of the grid, so half a nat.
_BORROWED_TRIALS, _BORROWED_CLASSES = 8, 1
_FEWEST_RECORDINGS = 5  # With fewer, none can be told to be unusual.
_F1_TOLERANCE = 0.003
_PULL = 0.003  # The F1 that a threshold must gain, for each squared nat that it lies from 0.
_MARGIN = 0.01  # In nats. A threshold lies just above the peak that sets it.
_QUIET_SHARE = 0.95  # Of the time without a class, that must be too low to prolong an event.
_SPREAD = 0.25  # The seconds to each side of a label that its own sound may still raise.


def best_for_events(trials: Trials, grid: Floats, release: float) -> tuple[float, Floats]:
    """The mean of the F1 of events and of trials, and the thresholds on a `grid` that raise it.

    A class raises a pooled F1 by its hits, less half that F1 for each thing that it reports. Each
    class's gains are shrunk towards those of all, as its events come from few recordings.
    """
    rows = []
    for level in grid:
        events = trials.events(np.full(trials.truth.shape[1], level), release)
        said = trials.touched_by(events)
        by_trial = np.sum([said & trials.truth, said, trials.truth], axis=1)
        rows.append([trials.event_counts(events), by_trial])
    hits, found, true = np.transpose(rows, (2, 1, 0, 3))  # Each is (measures, grid, classes).
    f1 = 2 * hits.sum(axis=2) / (found + true).sum(axis=2).clip(1)
    gains = (hits - f1.max(axis=1)[:, None, None] / 2 * found) / true.sum(axis=2)[..., None].clip(1)
    gains = gaussian_filter1d(gains.sum(axis=0), 1, axis=0)
    gains *= true.any(axis=(0, 1))  # A class that is never timed follows the others.
    gains += _BORROWED_CLASSES * gains.mean(axis=1, keepdims=True)
    # Where many thresholds do well, one near the edge would not hold on new sound.
    pull = _PULL * grid**2
    best = (gains * len(gains.T) / (2 + 2 * _BORROWED_CLASSES) - pull[:, None] / 2).argmax(axis=0)
    return float((f1.mean(axis=0) - pull).max()), grid[best]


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
    reach = round(_SPREAD / np.median(trials.steps.ends - trials.steps.starts))
    is_clear = trials.steps.is_heard[:, None] & ~maximum_filter1d(
        trials.is_labelled, 2 * reach + 1, axis=0
    )
    columns = zip(trials.steps.logits.T, is_clear.T, strict=False)
    quiet = np.array(
        [np.quantile(x[at], _QUIET_SHARE) if at.any() else _GRID[0] for x, at in columns]
    )
    allowed = per_hour * trials.hours
    levels = np.where(allowed[:-1] < FEWEST_ALARMS, np.maximum(quiet, otherwise), quiet)
    alone = _hardest(trials, levels, allowed)
    # A higher threshold can split one false alarm into several, so they are counted again.
    while (raised := _above_alarms(trials, levels, allowed, alone)) is not None:
        levels = raised
    return levels, float(np.clip((levels - quiet).min(), 0, release))


def _hardest(trials: Trials, levels: Floats, allowed: Floats) -> Integers:
    """For each class, the recording with the most of its surest false alarms, or else -1."""
    hardest, alarms = np.full(len(levels), -1), trials.false_alarms(trials.events(levels, 0))
    alarms = alarms.where(np.argsort(-alarms.peaks, kind="stable"))
    for index in np.unique(alarms.classes):
        own = trials.recording_of(alarms)[alarms.classes == index][: max(1, int(allowed[index]))]
        if len(np.unique(trials.recordings[trials.is_absent[:, index]])) >= _FEWEST_RECORDINGS:
            hardest[index] = own[np.bincount(own)[own].argmax()]
    return hardest


def _above_alarms(
    trials: Trials, levels: Floats, allowed: Floats, alone: Integers
) -> Floats | None:
    """Thresholds above the false alarms that are too many at `levels`; None if none are.

    Those of a class's hardest recording are left out, so that it cannot set the threshold `alone`.
    """
    alarms, raised = trials.false_alarms(trials.events(levels, 0)), levels.copy()
    alarms = alarms.where(trials.recording_of(alarms) != alone[alarms.classes])
    in_background = trials.is_absent[np.add(*trials.steps_of(alarms)) // 2, -1]
    for index in range(len(levels)):
        own = alarms.classes == index
        for chosen, count in ((own, allowed[index]), (own & in_background, allowed[-1])):
            # New sound of the same length exceeds the kth highest peak about k times.
            if len(peaks := np.sort(alarms.peaks[chosen])) >= (rank := max(1, int(count) - 1)):
                raised[index] = max(raised[index], peaks[-rank] + _MARGIN)
    return raised if (raised > levels).any() else None


def _reaching(logits: Floats, weights: Floats) -> Floats:
    """The weight of the trials that reach each point of the grid: (points, classes)."""
    points = np.searchsorted(_GRID, logits).clip(max=len(_GRID) - 1)
    counts = [np.bincount(a, b, len(_GRID)) for a, b in zip(points.T, weights.T, strict=True)]
    blurred = gaussian_filter1d(np.transpose(counts), _BLUR, axis=0)
    reaching: Floats = blurred[::-1].cumsum(axis=0)[::-1]
    return reaching
