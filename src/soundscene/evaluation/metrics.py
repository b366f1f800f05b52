"""Scores of held-out predictions.

An item is one test of one clip. Accuracy is the mean over folds, so that an item weighs less in a
large fold. Clips of one recording are not independent: uncertainty is estimated between groups.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from soundscene.base.arrays import Booleans, Floats, Integers
from soundscene.model.stages import log_sum_exp

_DRAWS, _FEWEST_GROUPS = 200, 5


class Interval(NamedTuple):
    """A 95 % confidence interval."""

    low: float
    high: float


class CalibrationCurve(NamedTuple):
    """For bins of equal mass: the mean top probability, the share that was right, and the size."""

    confidence: Floats
    accuracy: Floats
    counts: Integers

    @property
    def error(self) -> float:
        """The expected calibration error."""
        return float(np.average(abs(self.confidence - self.accuracy), weights=self.counts))


def fold_means(values: Floats | Booleans, folds: Integers) -> Floats:
    """The mean of the values in each fold that has any."""
    index = np.unique(folds, return_inverse=True)[1]
    means: Floats = np.bincount(index, values) / np.bincount(index)
    return means


def accuracy_interval(right: Booleans, folds: Integers, groups: Integers) -> Interval:
    """Wilson's interval at the effective sample size that the groups leave (Korn and Graubard)."""
    weights, group_index = _weights(folds), np.unique(groups, return_inverse=True)[1]
    accuracy, variance, count = _grouped_mean(right.astype(float), folds, groups)
    if count < 2:
        return Interval(0.0, 1.0)
    # With no variance to estimate from, take each recording to be all right or all wrong.
    size = 1 / (np.bincount(group_index, weights) ** 2).sum()
    if variance > 1e-12:
        size = min(accuracy * (1 - accuracy) / variance, 1 / (weights**2).sum())
    return wilson_interval(accuracy, size, float(stdtrit(count - 1, 0.975)))


def wilson_interval(share: float, size: float, quantile: float = 1.96) -> Interval:
    """Wilson's interval for a share of `size` trials; at 95 % with the normal `quantile`."""
    pull = quantile**2 / size
    centre = (share + pull / 2) / (1 + pull)
    reach = np.sqrt(pull * max(0, share * (1 - share)) + pull**2 / 4) / (1 + pull)
    return Interval(max(0.0, float(centre - reach)), min(1.0, float(centre + reach)))


def cllr(logits: Floats, labels: Integers) -> float:
    """The mean over classes of the mean -log2 p(true class), in bits."""
    nats = log_sum_exp(logits) - logits[np.arange(len(labels)), labels]
    return float(fold_means(nats, labels).mean() / np.log(2))


def difference_interval(gains: Floats, folds: Integers, groups: Integers) -> Interval:
    """Student's interval for the mean over folds of paired differences, by group."""
    mean, variance, count = _grouped_mean(gains, folds, groups)
    reach = float(stdtrit(count - 1, 0.975) * np.sqrt(variance)) if count > 1 else np.inf
    return Interval(max(-1.0, mean - reach), min(1.0, mean + reach))


def calibration_curve(confidence: Floats, right: Booleans, bins: int = 10) -> CalibrationCurve:
    """Compare the top probability with how often it was right."""
    parts = np.array_split(np.argsort(confidence, kind="stable"), min(bins, len(right)))
    return CalibrationCurve(
        np.array([confidence[part].mean() for part in parts]),
        np.array([right[part].mean() for part in parts]),
        np.array([len(part) for part in parts]),
    )


def _weights(folds: Integers) -> Floats:
    _, index, sizes = np.unique(folds, return_inverse=True, return_counts=True)
    weights: Floats = 1 / (len(sizes) * sizes[index])
    return weights


def _grouped_mean(values: Floats, folds: Integers, groups: Integers) -> tuple[float, float, int]:
    """The mean over folds, its cluster-robust variance, and the number of groups."""
    weights = _weights(folds)
    mean = float(weights @ values)
    totals = np.bincount(np.unique(groups, return_inverse=True)[1], weights * (values - mean))
    return mean, float(totals @ totals) * len(totals) / max(1, len(totals) - 1), len(totals)


def average_precisions(
    scores: Floats, truth: Booleans, weightings: Iterable[Floats]
) -> list[float]:
    """Average precision (the mean precision at each true item), for each weighting of items.

    It is NaN unless there are both true and false items.
    """
    order = np.argsort(-scores, kind="stable")
    lasts = np.flatnonzero(np.diff(scores[order], append=-np.inf))  # Tied items count together.
    areas = []
    for weights in (own[order] for own in weightings):
        hits, said = (weights * truth[order]).cumsum()[lasts], weights.cumsum()[lasts]
        if len(hits) and 0 < hits[-1] < said[-1]:
            areas.append(float(np.diff(hits, prepend=0) @ (hits / said.clip(1)) / hits[-1]))
        else:
            areas.append(np.nan)
    return areas


def resampled_mean_average_precision(
    scores: Floats, truth: Booleans, known: Booleans, groups: Integers
) -> Floats:
    """Mean average precision on the `known` items: as given, then per bootstrap of the groups."""
    names, index = np.unique(groups, return_inverse=True)
    draws = np.random.default_rng(0).multinomial(len(names), [1 / len(names)] * len(names), _DRAWS)
    counts = np.vstack([np.ones(len(names)), draws])
    areas = [
        average_precisions(own[kept], true[kept], (row[index[kept]] for row in counts))
        for own, true, kept in zip(scores.T, truth.T, known.T, strict=True)
    ]
    means: Floats = np.ma.masked_invalid(areas).mean(axis=0).filled(np.nan)
    return means


def percentile_interval(draws: Floats, groups: Integers, widest: Interval) -> Interval:
    """The middle 95 % of bootstrap draws. Too few groups to resample give the `widest`."""
    if len(np.unique(groups)) < _FEWEST_GROUPS or np.isnan(draws).all():
        return widest
    return Interval(*np.nanquantile(draws, [0.025, 0.975]).tolist())
