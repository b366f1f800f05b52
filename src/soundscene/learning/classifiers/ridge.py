"""The default classifier: ridge regression whose relaxed targets approximate a squared hinge.

Time is linear in the rows, which are taken in batches.
"""

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from soundscene.base.arrays import Booleans, Floats
from soundscene.base.parallel import one_blas_thread
from soundscene.learning.classifiers.examples import in_step
from soundscene.learning.classifiers.preparation import Batches, Prepared
from soundscene.model.settings import Ridge
from soundscene.model.stages import Linear

MARGIN = 5.0  # The lead in nats of a class that an uncalibrated classifier is sure of.


def fit_ridge(rows: Prepared, settings: Ridge) -> Linear:
    """Fit a linear classifier, and round its weights to 8 bits."""
    slopes, bias = fit_margins(rows.batches, rows.factors, rows.targets, rows.weights, settings)
    return quantised(slopes, bias, MARGIN)


def quantised(slopes: Floats, bias: Floats, scale: float = 1.0) -> Linear:
    """A linear stage with weights of 8 bits, whose scores are multiplied by `scale`."""
    steps = np.maximum(abs(slopes).max(axis=0), 1e-12) / 127
    return Linear(np.round(slopes / steps).astype(np.int8), scale * steps, scale * bias)


def fit_margins(
    rows: Batches,
    factors: Floats,
    own: Booleans | Floats,
    weights: Floats,
    settings: Ridge,
    exact: int = 0,
) -> tuple[Floats, Floats]:
    """Slopes (values, classes) and biases: 1 or more for a row's `own` classes, else 0 or less.

    The first solution minimises sum(weights * (scores - own)^2) + penalty * |slopes /
    factors|^2 + penalty * |biases|^2. Each relaxation then moves the targets to the scores that
    are past them: an accelerated step to the squared-hinge optimum, on the same Cholesky factor.
    The last `exact` columns are plain regression, and keep their targets.
    """
    form = _DualRidge if len(own) <= len(factors) else _PrimalRidge
    ridge = form(rows, factors, weights.astype(np.float32), settings.penalty)
    targets = previous = own.astype(np.float32)
    for step in range(settings.relaxations):
        scores = ridge.scores(targets)
        ahead, previous = scores + step / (step + 3) * (scores - previous), scores
        relaxed = np.where(own, np.maximum(ahead, 1), np.minimum(ahead, 0))
        targets = np.where(np.arange(own.shape[1]) < own.shape[1] - exact, relaxed, targets)
    return ridge.solve(targets)


class _Cholesky:
    """Solves a positive definite system, whose matrix it overwrites.

    It keeps to one thread, or SciPy's BLAS and NumPy's would each spin on the other's cores.
    """

    def __init__(self, matrix: Floats) -> None:
        with one_blas_thread:
            self._factor = cho_factor(matrix.T, lower=True, overwrite_a=True, check_finite=False)

    def solve(self, right: Floats) -> Floats:
        with one_blas_thread:
            solution: Floats = cho_solve(self._factor, right, check_finite=False)
        return solution


class _DualRidge:
    """For fewer rows than values: one equation per row."""

    def __init__(self, rows: Batches, factors: Floats, weights: Floats, penalty: float) -> None:
        self._factors, self._slack = factors, penalty / weights[:, None]
        self._design = np.concatenate([batch * factors for batch in rows()])
        gram = self._design @ self._design.T
        gram += 1
        gram[np.diag_indices_from(gram)] += self._slack[:, 0]
        self._cholesky = _Cholesky(gram)

    def solve(self, targets: Floats) -> tuple[Floats, Floats]:
        duals = self._cholesky.solve(targets)
        return self._factors[:, None] * (self._design.T @ duals), duals.sum(axis=0)

    def scores(self, targets: Floats) -> Floats:
        return targets - self._slack * self._cholesky.solve(targets)


class _PrimalRidge:
    """For more rows than values: one equation per value, and one for the bias."""

    def __init__(self, rows: Batches, factors: Floats, weights: Floats, penalty: float) -> None:
        self._rows, self._weights = rows, weights[:, None]
        gram = np.diag(penalty / np.append(factors, 1).astype(float) ** 2)
        for batch, root in in_step(rows(), np.sqrt(self._weights)):
            design = np.hstack([batch * root, root])
            gram += design.T @ design
        self._cholesky = _Cholesky(gram)

    def solve(self, targets: Floats) -> tuple[Floats, Floats]:
        weighted = self._weights * targets
        products = sum(batch.T @ own for batch, own in in_step(self._rows(), weighted))
        right = np.vstack([products, weighted.sum(axis=0, dtype=float)])
        solution = self._cholesky.solve(right).astype(np.float32)
        return solution[:-1], solution[-1]

    def scores(self, targets: Floats) -> Floats:
        slopes, bias = self.solve(targets)
        return np.concatenate([batch @ slopes + bias for batch in self._rows()])
