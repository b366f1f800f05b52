"""One branch's fitted stages: from the rows of windows to their scores and familiarity."""

from collections.abc import Iterator, Sequence
from typing import Annotated, NamedTuple, TypeAlias

import numpy as np
from msgspec import Meta

from soundscene.base.arrays import Floats, Integers
from soundscene.model import stages
from soundscene.model.stages import Frozen, squared_distances

Preparation: TypeAlias = stages.FilterBank | stages.Standardise | stages.Squash
ClassifierStage: TypeAlias = (
    stages.Linear | stages.PairwiseSvm | stages.GaussianMixtures | stages.Perceptron
)

_ROWS_A_BATCH = 2048
_DISTANCE_WEIGHT, _FLOOR_WEIGHT = 0.5, 10.0


class Scores(NamedTuple):
    """Logits (windows, classes), and how like the training data each window is."""

    logits: Floats
    familiarity: Floats


class Centres(Frozen, frozen=True):
    """Each class's mean on every `stride`th value, as 8 bits in units of `step`.

    `factors` give those values a total variance of 1.
    """

    means: Integers
    step: float
    factors: Floats
    stride: Annotated[int, Meta(ge=1)]

    def apply(self, rows: Floats) -> Floats:
        """The distance from each row to the nearest centre."""
        centres = self.means * (self.factors * self.step)
        squares = squared_distances(rows[:, :: self.stride] * self.factors, centres)
        distances: Floats = np.sqrt(squares.min(axis=1))
        return distances


class Floor(Frozen, frozen=True):
    """A value that no familiar sound takes under `least`."""

    column: Annotated[int, Meta(ge=0)]
    least: float

    def apply(self, rows: Floats) -> Floats:
        """How far each row falls short."""
        shortfall: Floats = np.maximum(self.least - rows[:, self.column], 0)
        return shortfall


class Chain(Frozen, frozen=True):
    """Stages that prepare rows, a classifier, and what else speaks against a row's familiarity."""

    preparation: tuple[Preparation, ...]
    classifier: ClassifierStage
    centres: Centres
    floors: tuple[Floor, ...] = ()

    def score(self, windows: Sequence[Floats]) -> Scores:
        """The mean over each window's rows of their uncalibrated scores."""
        means = []
        for batch in batches(windows):
            rows, sizes = np.concatenate(batch), np.array([len(window) for window in batch])
            doubt = _FLOOR_WEIGHT * sum(floor.apply(rows) for floor in self.floors)
            for stage in self.preparation:
                rows = stage.apply(rows)
            scores = self.classifier.apply(rows)
            near = self.classifier.confidence(scores) - doubt
            near -= _DISTANCE_WEIGHT * self.centres.apply(rows)
            both = np.concatenate([scores, near[:, None]], axis=1, dtype=float)
            means.append(np.add.reduceat(both, sizes.cumsum() - sizes) / sizes[:, None])
        joined = np.concatenate(means)
        return Scores(joined[:, :-1], joined[:, -1])


class Familiarity(Frozen, frozen=True):
    """Joins the branches' familiarity into one: 0 at the threshold, and 1 for a usual window."""

    weights: Floats
    offset: float

    def apply(self, familiarities: Floats) -> Floats:
        """(windows,) from (branches, windows)."""
        joined: Floats = self.weights @ familiarities + self.offset
        return joined


def batches(windows: Sequence[Floats]) -> Iterator[Sequence[Floats]]:
    """The windows a few thousand rows at a time."""
    size = max(1, _ROWS_A_BATCH // max(map(len, windows)))
    return (windows[first : first + size] for first in range(0, len(windows), size))


def stacked(scores: Sequence[Scores]) -> Scores:
    """Several branches' scores, with the branch as a new first axis."""
    return Scores(*map(np.array, zip(*scores, strict=True)))
