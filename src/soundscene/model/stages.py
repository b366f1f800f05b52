"""Stages: frozen arrays with one method, `apply`, from (rows, values) to (rows, outputs).

Learning ends in stages, and every prediction runs them. A classifier's outputs are one score per
class, on a scale where their softmax is a fair guess before calibration.
"""

from itertools import pairwise
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct
from msgspec.structs import astuple

from soundscene.base.arrays import Floats, Integers
from soundscene.features.pooling import filter_centres, pool_bands


class Frozen(Struct, frozen=True, eq=False, forbid_unknown_fields=True, tag_field="kind", tag=True):
    """An immutable record that may hold arrays."""


class FilterBank(Frozen, frozen=True):
    """Pools each row, a flattened (bands, values) matrix, by `filters` of shape (bands, n).

    `frequencies` are the bands' centres in hertz.
    """

    filters: Floats
    frequencies: Floats

    @property
    def centres(self) -> Floats:
        """Each filter's place in hertz."""
        return filter_centres(self.filters, self.frequencies)

    def apply(self, rows: Floats) -> Floats:
        """The pooled rows, flattened again."""
        matrices = rows.reshape(len(rows), len(self.filters), -1)
        return pool_bands(matrices, self.filters).reshape(len(rows), -1)


class Standardise(Frozen, frozen=True):
    """Centres and scales each column."""

    mean: Floats
    scale: Floats

    def apply(self, rows: Floats) -> Floats:
        """(rows - mean) / scale."""
        return (rows - self.mean) / self.scale


class Squash(Standardise, frozen=True):
    """Standardises, then bounds each value, so that no single one can dominate."""

    def apply(self, rows: Floats) -> Floats:
        """tanh((rows - mean) / scale)."""
        return np.tanh((rows - self.mean) / self.scale)


class Magnitudes(Frozen, frozen=True):
    """Adds how far each `run` of neighbouring values lies from its mean, in either direction."""

    run: Annotated[int, Meta(ge=1)]
    mean: Floats

    def apply(self, rows: Floats) -> Floats:
        """The rows, and beside them each run's sum of absolute values, minus its mean."""
        runs = abs(rows[:, : len(self.mean) * self.run]).reshape(len(rows), -1, self.run)
        return np.concatenate([rows, runs.sum(axis=2) - self.mean], axis=1)


class Linear(Frozen, frozen=True):
    """Weights of 8 bits, (values, classes), in units of each class's `steps`."""

    weights: Integers
    steps: Floats
    bias: Floats

    def apply(self, rows: Floats) -> Floats:
        """A high score for the row's class, and about 0 or less for the others."""
        scores: Floats = rows @ self.weights.astype(np.float32) * self.steps + self.bias
        return scores


class PairwiseSvm(Frozen, frozen=True):
    """A one-against-one RBF SVM.

    The support vectors are ordered by class, `counts` of each. `coefficients[v, c]` weighs
    vector v in the contest of its class with class c, and `intercepts` is antisymmetric. `slope`
    turns a margin into log-odds.
    """

    vectors: Floats
    counts: Integers
    coefficients: Floats
    intercepts: Floats
    gamma: float
    votes: bool
    slope: float

    def margins(self, rows: Floats) -> Floats:
        """Decision values (rows, classes, classes): [:, i, j] is positive where i beats j."""
        kernel = np.exp(-self.gamma * squared_distances(rows, self.vectors))
        spans = pairwise([0, *np.cumsum(self.counts)])
        pull = np.stack([kernel[:, a:b] @ self.coefficients[a:b] for a, b in spans], axis=1)
        margins: Floats = pull - pull.transpose(0, 2, 1) + self.intercepts
        return margins

    def apply(self, rows: Floats) -> Floats:
        """Each class's votes, or a soft minimum of its margins over the other classes."""
        margins = self.margins(rows)
        if self.votes:
            votes: Floats = (margins > 0).sum(axis=2, dtype=np.float32)
            return votes
        return -log_sum_exp(-self.slope * margins)  # The log-probability of the class.


class GaussianMixtures(Frozen, frozen=True):
    """A diagonal Gaussian mixture per class; `means` is (classes, components, values)."""

    weights: Floats
    means: Floats
    variances: Floats

    def apply(self, rows: Floats) -> Floats:
        """The log-likelihood of each row under each class."""
        means = self.means.reshape(-1, self.means.shape[2])
        precisions = 1 / self.variances.reshape(means.shape)
        constants = (means**2 * precisions + np.log(2 * np.pi / precisions)).sum(axis=1)
        distances = rows**2 @ precisions.T - 2 * rows @ (means * precisions).T + constants
        with np.errstate(divide="ignore"):  # A class with few rows has unused components.
            log_weights = np.log(self.weights)
        return log_sum_exp(log_weights - distances.reshape(len(rows), *self.weights.shape) / 2)


class Perceptron(Frozen, frozen=True):
    """Layers of ReLUs under a linear one. Each row adds `vote` nats to its top class."""

    weights: tuple[Floats, ...]
    biases: tuple[Floats, ...]
    vote: float

    def logits(self, rows: Floats) -> Floats:
        """The last layer's outputs, one per class."""
        for weights, bias in zip(self.weights[:-1], self.biases[:-1], strict=True):
            rows = np.maximum(rows @ weights + bias, 0)
        logits: Floats = rows @ self.weights[-1] + self.biases[-1]
        return logits

    def apply(self, rows: Floats) -> Floats:
        """Each row's vote, so that the mean over a window's rows is the share of the votes."""
        logits = self.logits(rows)
        is_best = logits.argmax(axis=1)[:, None] == np.arange(logits.shape[1])
        votes: Floats = np.float32(self.vote) * is_best
        return votes


class Fusion(Frozen, frozen=True):
    """FoCal's multi-class fusion: one weight per branch and one offset per class."""

    alpha: Floats
    beta: Floats

    def apply(self, scores: Floats) -> Floats:
        """Logits (windows, classes) from scores (branches, windows, classes)."""
        logits: Floats = np.einsum("k,knc->nc", self.alpha, scores) + self.beta
        return logits


def count_values(stage: object) -> int:
    """How many numbers the arrays of a stage, or of a tuple of stages, hold."""
    parts = astuple(stage) if isinstance(stage, Frozen) else stage
    if isinstance(parts, tuple):
        return sum(map(count_values, parts))
    return parts.size if isinstance(parts, np.ndarray) else 0


def squared_distances(rows: Floats, others: Floats) -> Floats:
    """The squared Euclidean distance from each row to each of the others."""
    distances: Floats = -2 * (rows @ others.T)
    distances += np.einsum("ij,ij->i", rows, rows)[:, None]
    distances += np.einsum("ij,ij->i", others, others)
    return np.maximum(distances, 0, out=distances)


def sigmoid(logits: Floats) -> Floats:
    """1 / (1 + exp(-logits)), in a form that cannot overflow."""
    probabilities: Floats = np.exp(np.minimum(logits, 0)) / (1 + np.exp(-abs(logits)))
    return probabilities


def softmax(logits: Floats) -> Floats:
    """Probabilities over the last axis."""
    return np.exp(logits - log_sum_exp(logits)[..., None])


def log_sum_exp(values: Floats) -> Floats:
    """log(sum(exp(values))) over the last axis; SciPy's takes longer than a small model."""
    peak = values.max(axis=-1)
    total: Floats = peak + np.log(np.exp(values - peak[..., None]).sum(axis=-1))
    return total
