"""Score fusion as in Brümmer's FoCal multi-class toolkit. With one branch it is calibration."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize

from soundscene.base.arrays import Booleans, Floats, Integers
from soundscene.base.parallel import one_blas_thread
from soundscene.learning.splits import balanced_weights
from soundscene.model.stages import Fusion, log_sum_exp, sigmoid

_BETA_DEVIATION = 0.5  # The prior on a class's offset, in nats.
_LEAST_WEIGHT = 1e-3  # So that a noisy split cannot turn a branch's ranking upside down.


def fit_fusion(scores: Floats, labels: Integers, independent: int | None = None) -> Fusion:
    """Fit logit[c] = sum over k of alpha[k] * scores[k, :, c] + beta[c], with balanced classes.

    `scores` is (branches, items, classes), out of fold. `independent` is how many recordings the
    items come from, by default one each. Unlike FoCal, the targets are softened as if one more
    recording had been misclassified (Platt), which keeps alpha finite on separable scores, and beta
    has a weak prior. A class with no item keeps an offset of zero.
    """
    independent = independent or len(labels)
    present, targets = np.unique(labels, return_inverse=True)
    centred = scores[:, :, present] - scores[:, :, present].mean(axis=2, keepdims=True)
    spread = np.maximum(centred.std(axis=(1, 2)), 1e-12)
    unit = centred / spread[:, None, None]
    smoothing = 1 / (independent + 2)
    soft = np.full(unit.shape[1:], smoothing / (len(present) - 1))
    soft[np.arange(len(labels)), targets] = 1 - smoothing
    weights = balanced_weights(targets)[:, None] / len(labels)
    penalty, branches = 1 / (independent * _BETA_DEVIATION**2), len(scores)

    def loss_and_gradient(parameters: Floats) -> tuple[float, Floats]:
        alpha, beta = parameters[:branches], parameters[branches:]
        logits = Fusion(alpha, beta).apply(unit)
        log_probabilities = logits - log_sum_exp(logits)[:, None]
        loss = -(weights * soft * log_probabilities).sum() + penalty * (beta @ beta) / 2
        error = weights * (np.exp(log_probabilities) - soft)
        return loss, np.r_[np.einsum("knc,nc->k", unit, error), error.sum(axis=0) + penalty * beta]

    best = _minimised(loss_and_gradient, branches, len(present))
    beta = np.zeros(scores.shape[2])
    beta[present] = best[branches:]
    return Fusion(best[:branches] / spread, beta)


def fit_binary_fusion(scores: Floats, truth: Booleans, weights: Floats, independent: int) -> Fusion:
    """The same fusion under a sigmoid for each class, with the class priors of `truth`.

    `truth` is (items, classes), and `weights` (items, 1). A prior shrinks each class's offset to
    the mean of all. Both kinds of target are softened as if one more recording had been wrong.
    """
    branches, spread = len(scores), np.maximum(scores.std(axis=(1, 2)), 1e-12)
    unit, weights = scores / spread[:, None, None], weights / weights.sum()
    prior = float((weights * truth).sum()) / truth.shape[1]
    smoothing = min(prior, 1 - prior) / (independent * min(prior, 1 - prior) * truth.shape[1] + 2)
    soft = np.where(truth, 1 - smoothing / max(prior, 1e-9), smoothing / max(1 - prior, 1e-9))
    penalty = 1 / (independent * _BETA_DEVIATION**2)

    def loss_and_gradient(parameters: Floats) -> tuple[float, Floats]:
        alpha, beta = parameters[:branches], parameters[branches:]
        logits, apart = Fusion(alpha, beta).apply(unit), beta - beta.mean()
        loss = (weights * (np.logaddexp(0, logits) - soft * logits)).sum()
        error = weights * (sigmoid(logits) - soft)
        gradient = np.r_[np.einsum("knc,nc->k", unit, error), error.sum(axis=0) + penalty * apart]
        return loss + penalty * (apart @ apart) / 2, gradient

    best = _minimised(loss_and_gradient, branches, truth.shape[1])
    return Fusion(best[:branches] / spread, best[branches:])


def _minimised(
    loss: Callable[[Floats], tuple[float, Floats]], branches: int, classes: int
) -> Floats:
    """The alphas and then the betas at which a loss, given with its gradient, is least."""
    start = np.r_[np.full(branches, 1 / branches), np.zeros(classes)]
    bounds = [(_LEAST_WEIGHT, np.inf)] * branches + [(-np.inf, np.inf)] * classes
    with one_blas_thread:  # Else SciPy's idle threads spin on the cores that NumPy needs next.
        best: Floats = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x
    return best


def mean_fusion(branches: int, classes: int) -> Fusion:
    """The plain mean of the branches' scores, for when they cannot be calibrated."""
    return Fusion(np.full(branches, 1 / branches), np.zeros(classes))
