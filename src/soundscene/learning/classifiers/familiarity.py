"""Fitting the out-of-distribution score, which tells familiar sound from unfamiliar."""

from collections.abc import Iterator, Sequence

import numpy as np

from soundscene.base.arrays import Floats
from soundscene.learning.classifiers.examples import in_step
from soundscene.learning.classifiers.preparation import Prepared
from soundscene.learning.classifiers.ridge import MARGIN
from soundscene.learning.splits import with_background
from soundscene.model.chain import Centres, Familiarity, Floor, Novelty
from soundscene.model.describe.analysis import Analysis
from soundscene.model.describe.describer import descriptor_columns
from soundscene.model.settings import Classifier, Recipe, Ridge

_FLAGGED_SHARE = 0.03
_DISTANCE_WEIGHT, _FLOOR_WEIGHT, _NEGATIVE_WEIGHT = 0.5, 10.0, 0.3
# Held-out windows of a few similar recordings all score high, but a known class from another
# recorder scores down to about this under a ridge classifier, whose scores have a fixed scale.
_HIGHEST_RIDGE_THRESHOLD = -0.1
_MOST_CENTRE_VALUES = 1024  # A subset of the values serves as well, and keeps the model small.


def fit_novelty(rows: Prepared, classifier: Classifier, score_weight: float) -> Novelty:
    """The class means of prepared rows, and the weights of the novelty score's terms."""
    stride = -(-len(rows.factors) // _MOST_CENTRE_VALUES)
    members = with_background(rows.targets[:, rows.targets.any(axis=0)])
    shares = members / members.sum(axis=0)
    means = np.sum([own.T @ x[:, ::stride] for x, own in in_step(rows.batches(), shares)], axis=0)
    step = max(float(abs(means).max()), 1e-9) / 127
    factors = (rows.factors[::stride] * stride**0.5).astype(np.float32)
    centres = Centres(np.round(means / step).astype(np.int8), step, factors, stride)
    top, negative = (1 / MARGIN, _NEGATIVE_WEIGHT) if isinstance(classifier, Ridge) else (1.0, 0.0)
    return Novelty(centres, score_weight * top, score_weight * top * negative, _DISTANCE_WEIGHT)


def slack_of(held_out: Floats, classifier: Classifier) -> float:
    """How far to lower the threshold found on held-out windows, to allow for other recorders."""
    highest = _HIGHEST_RIDGE_THRESHOLD if isinstance(classifier, Ridge) else np.inf
    return max(0.0, float(_low_and_median(held_out)[0]) - highest)


def fit_floors(
    windows: Sequence[Floats], recipe: Recipe, analysis: Analysis, slack: float
) -> Iterator[Floor]:
    """Penalties for sound that is as steady as hiss.

    A dead microphone's hiss resembles rain or a quiet room, but is steadier than both. If some
    training sound is as steady, the floor is lowered, and such sound loses at most `slack`.
    """
    columns = descriptor_columns(recipe, analysis)
    for descriptor, own in zip(recipe.descriptors, columns, strict=True):
        if (hiss := descriptor.hiss_level) is not None:
            steadiest = np.quantile(np.concatenate([rows[:, own.start] for rows in windows]), 0.01)
            yield Floor(own.start, float(min(hiss, steadiest + np.log(0.8))), _FLOOR_WEIGHT)
            yield Floor(own.start, hiss, _FLOOR_WEIGHT, most=slack)


def fit_familiarity(held_out: Floats, slacks: Sequence[float]) -> Familiarity:
    """Scale (branches, windows) held-out scores so that 3 % fall under 0 and half under 1.

    The branches' `slacks` lower the threshold further.
    """
    low, median = _low_and_median(held_out)
    weights = 1 / np.maximum(median - low + slacks, 1e-6)
    joint_low, joint_median = _low_and_median(weights @ held_out)
    threshold = joint_low - weights @ np.array(slacks)
    spread = max(joint_median - threshold, 1e-6)
    return Familiarity(weights / spread, float(-threshold / spread))


def _low_and_median(values: Floats) -> Floats:
    # Weibull's rank k / (n + 1) is the chance that a new window falls under the kth.
    quantiles: Floats = np.quantile(values, [_FLAGGED_SHARE, 0.5], axis=-1, method="weibull")
    return quantiles
