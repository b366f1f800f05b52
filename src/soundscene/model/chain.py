"""One branch's fitted stages: from the rows of windows to their scores and familiarity."""

from collections.abc import Iterator, Sequence
from typing import Annotated, NamedTuple, TypeAlias

import numpy as np
from msgspec import Meta

from soundscene.base.arrays import Floats, Integers
from soundscene.model import stages
from soundscene.model.stages import Frozen, squared_distances

Preparation: TypeAlias = stages.FilterBank | stages.Standardise | stages.Squash | stages.Magnitudes
ClassifierStage: TypeAlias = (
    stages.Linear | stages.PairwiseSvm | stages.GaussianMixtures | stages.Perceptron
)

_ROWS_PER_BATCH = 2048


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
    """Penalises a row, by up to `most`, if one of its values falls below `least`."""

    column: Annotated[int, Meta(ge=0)]
    least: float
    weight: float
    most: float | None = None

    def apply(self, rows: Floats) -> Floats:
        """The cost to each row."""
        return np.clip(self.weight * (self.least - rows[:, self.column]), 0, self.most)


class Novelty(Frozen, frozen=True):
    """How like the training data a row is: its top score minus some penalties.

    The penalties are the norm of its negative scores, which is large for out-of-distribution input,
    its distance from the nearest class, and any shortfall under a floor.
    """

    centres: Centres
    top_weight: float
    negative_weight: float
    distance_weight: float
    floors: tuple[Floor, ...] = ()

    def apply(self, rows: Floats, prepared: Floats, scores: Floats) -> Floats:
        """(rows,) from the rows before and after their preparation, and their scores."""
        negative = np.sqrt((np.minimum(scores, 0) ** 2).sum(axis=1))
        against = self.negative_weight * negative + sum(one.apply(rows) for one in self.floors)
        against += self.distance_weight * self.centres.apply(prepared)
        familiarity: Floats = self.top_weight * scores.max(axis=1) - against
        return familiarity


class Chain(Frozen, frozen=True):
    """Stages that prepare rows, classify them and measure their novelty."""

    preparation: tuple[Preparation, ...]
    classifier: ClassifierStage
    novelty: Novelty

    def score(self, windows: Sequence[Floats]) -> Scores:
        """The mean over each window's rows of their uncalibrated scores."""
        means = []
        for batch in batches(windows):
            sizes = np.array([len(window) for window in batch])
            rows = prepared = np.concatenate(batch)
            for stage in self.preparation:
                prepared = stage.apply(prepared)
            scores = self.classifier.apply(prepared)
            near = self.novelty.apply(rows, prepared, scores)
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
    size = max(1, _ROWS_PER_BATCH // max(1, *map(len, windows)))
    return (windows[first : first + size] for first in range(0, len(windows), size))


def stacked(scores: Sequence[Scores]) -> Scores:
    """Several branches' scores, with the branch as a new first axis."""
    return Scores(*map(np.stack, zip(*scores, strict=True)))
