"""The default classifier: ridge regression whose targets yield to scores that are past them.

Time is linear in the rows. They are taken in batches, so that a large set needs little memory
beyond its descriptors.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import TypeAlias

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from soundscene.base.arrays import Floats, Integers
from soundscene.learning.examples import Examples, in_step
from soundscene.learning.familiarity import fit_centres
from soundscene.learning.splits import balanced_weights
from soundscene.model.chain import Chain, batches
from soundscene.model.stages import MARGIN, Linear, Squash
from soundscene.systems.settings import Ridge

# Gives the rows of a matrix in batches, as often as it is called.
Batches: TypeAlias = Callable[[], Iterable[Floats]]

_MOST_KEPT_VALUES = 2**28
_COPIES_SHARE = 0.6  # Of a window's weight, so that the penalty does not depend on their number.
_SIZE_EXPONENT = 0.75


def fit_ridge(examples: Examples, columns: Sequence[slice], settings: Ridge) -> Chain:
    """Fit to windows and their copies. `columns` says where each descriptor stands in a row."""
    arrays = examples.arrays()
    labels = examples.by_row(examples.labels, arrays)
    originals = sum(map(len, examples.windows))
    weights = balanced_weights(labels)
    if copies := len(labels) - originals:
        weights[:originals] *= 1 - _COPIES_SHARE
        weights[originals:] *= _COPIES_SHARE * originals / copies
    squash = _fit_squash(map(np.concatenate, batches(arrays)), columns)

    def squash_all() -> Iterator[Floats]:
        return (squash.apply(np.concatenate(batch)) for batch in batches(arrays))

    fits = len(labels) * len(squash.mean) <= _MOST_KEPT_VALUES
    squashed: Batches = partial(iter, list(squash_all())) if fits else squash_all
    factors = _descriptor_factors(_moments(squashed())[1], columns)
    slopes, bias = fit_margins(squashed, factors, labels, weights, settings)
    steps = np.maximum(abs(slopes).max(axis=0), 1e-12) / 127
    linear = Linear(np.round(slopes / steps).astype(np.int8), MARGIN * steps, MARGIN * bias)
    return Chain((squash,), linear, fit_centres(squashed(), labels, factors))


def fit_margins(
    rows: Batches, factors: Floats, labels: Integers, weights: Floats, settings: Ridge
) -> tuple[Floats, Floats]:
    """Slopes (values, classes) and biases that score 1 or more for a row's class, else 0 or less.

    The first solution minimises sum(weights * (scores - one_hot)^2) + penalty * |slopes /
    factors|^2 + penalty * |biases|^2. Each relaxation then moves the targets to the scores that
    are past them: an accelerated step to the squared-hinge optimum, on the same Cholesky factor.
    """
    own = np.eye(labels.max() + 1, dtype=bool)[labels]
    form = _DualRidge if len(labels) <= len(factors) else _PrimalRidge
    ridge = form(rows, factors, weights.astype(np.float32), settings.penalty)
    targets = previous = own.astype(np.float32)
    for step in range(settings.relaxations):
        scores = ridge.scores(targets)
        ahead, previous = scores + step / (step + 3) * (scores - previous), scores
        targets = np.where(own, np.maximum(ahead, 1), np.minimum(ahead, 0))
    return ridge.solve(targets)


class _DualRidge:
    """For fewer rows than values: one equation a row."""

    def __init__(self, rows: Batches, factors: Floats, weights: Floats, penalty: float) -> None:
        self._factors, self._slack = factors, penalty / weights[:, None]
        self._design = np.concatenate([batch * factors for batch in rows()])
        gram = self._design @ self._design.T
        gram += 1
        gram[np.diag_indices_from(gram)] += self._slack[:, 0]
        self._cholesky = cho_factor(gram.T, lower=True, overwrite_a=True, check_finite=False)

    def solve(self, targets: Floats) -> tuple[Floats, Floats]:
        duals = cho_solve(self._cholesky, targets, check_finite=False)
        return self._factors[:, None] * (self._design.T @ duals), duals.sum(axis=0)

    def scores(self, targets: Floats) -> Floats:
        duals: Floats = cho_solve(self._cholesky, targets, check_finite=False)
        return targets - self._slack * duals


class _PrimalRidge:
    """For more rows than values: one equation a value, and one for the bias."""

    def __init__(self, rows: Batches, factors: Floats, weights: Floats, penalty: float) -> None:
        self._rows, self._weights = rows, weights[:, None]
        gram = np.diag(penalty / np.append(factors, 1).astype(float) ** 2)
        for batch, root in in_step(rows(), np.sqrt(self._weights)):
            design = np.hstack([batch * root, root])
            gram += design.T @ design
        self._cholesky = cho_factor(gram.T, lower=True, overwrite_a=True, check_finite=False)

    def solve(self, targets: Floats) -> tuple[Floats, Floats]:
        weighted = self._weights * targets
        products = sum(batch.T @ own for batch, own in in_step(self._rows(), weighted))
        right = np.vstack([products, weighted.sum(axis=0, dtype=float)])
        solution = cho_solve(self._cholesky, right, check_finite=False).astype(np.float32)
        return solution[:-1], solution[-1]

    def scores(self, targets: Floats) -> Floats:
        slopes, bias = self.solve(targets)
        return np.concatenate([batch @ slopes + bias for batch in self._rows()])


def _fit_squash(rows: Iterable[Floats], columns: Sequence[slice]) -> Squash:
    """Scale by twice the deviation, raised by a tenth of the descriptor's to damp rare values."""
    mean, variance = _moments(rows)
    deviations = [np.sqrt(variance[own]) for own in columns]
    scale = np.concatenate([2 * (own + 0.1 * own.mean()) + 1e-4 for own in deviations])
    return Squash(mean.astype(np.float32), scale.astype(np.float32))


def _descriptor_factors(variance: Floats, columns: Sequence[slice]) -> Floats:
    """A factor a value, by which the descriptors share a total variance of 1 by their sizes."""
    sizes = np.array([own.stop - own.start for own in columns])
    shares = sizes**_SIZE_EXPONENT / (sizes**_SIZE_EXPONENT).sum()
    totals = np.array([variance[own].sum() for own in columns])
    factors: Floats = np.sqrt(shares / (totals + 1e-3)).repeat(sizes).astype(np.float32)
    return factors


def _moments(rows: Iterable[Floats]) -> tuple[Floats, Floats]:
    """Each column's mean and variance."""
    count = 0
    origin = sums = squares = np.zeros(1)
    for batch in rows:
        origin = origin if count else batch.mean(axis=0)
        shifted = batch - origin  # Near zero, so that float32 sums keep their precision.
        sums = sums + shifted.sum(axis=0)
        squares = squares + np.einsum("ij,ij->j", shifted, shifted)
        count += len(batch)
    return origin + sums / count, np.maximum(squares / count - (sums / count) ** 2, 0)
