"""The papers' classifiers: fitted by scikit-learn, then frozen into stages."""

import warnings
from collections.abc import Iterator, Sequence
from itertools import combinations, pairwise

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

from soundscene.base.arrays import Floats
from soundscene.learning.classifiers.examples import Rows
from soundscene.learning.classifiers.ridge import MARGIN
from soundscene.learning.splits import balanced_weights, inner_folds
from soundscene.model.settings import Gmm, Mlp, Svm
from soundscene.model.stages import (
    GaussianMixtures,
    PairwiseSvm,
    Perceptron,
    squared_distances,
)

_MOST_KERNEL_ROWS = 12_000  # Past this, a whole kernel matrix takes too much memory.
_VARIANCE_FLOOR = 1e-3
_PATIENCE = 10
_LOG_ODDS_PER_MARGIN = 3.0


def fit_svms(rows: Rows, grid: Sequence[Svm]) -> Iterator[PairwiseSvm]:
    """An SVM for each point of a grid, all from one matrix of distances."""
    values = rows.values
    distances = squared_distances(values, values) if len(values) <= _MOST_KERNEL_ROWS else None
    for point in grid:
        gamma = point.gamma[0] / values.shape[1]
        svc = SVC(C=point.C[0], gamma=gamma, class_weight="balanced", cache_size=1000)
        if distances is None:
            svc.fit(values, rows.labels)
        else:
            svc.set_params(kernel="precomputed").fit(np.exp(-gamma * distances), rows.labels)
        yield freeze_svm(svc, values, votes=point.votes)


def freeze_svm(svc: SVC, values: Floats, *, votes: bool = False) -> PairwiseSvm:
    """The stage that gives a fitted SVC's decision values; `values` is what it was fitted to."""
    classes = len(svc.classes_)
    sign = -1 if classes == 2 else 1  # For two classes, scikit-learn scores the second.
    coefficients = np.zeros((len(svc.support_), classes), np.float32)
    for own, (first, last) in enumerate(pairwise([0, *svc.n_support_.cumsum()])):
        others = np.delete(np.arange(classes), own)
        coefficients[first:last, others] = abs(svc.dual_coef_[:, first:last].T)
    intercepts = np.zeros((classes, classes), np.float32)
    for (i, j), intercept in zip(combinations(range(classes), 2), svc.intercept_, strict=True):
        intercepts[i, j], intercepts[j, i] = sign * intercept, -sign * intercept
    vectors, counts = values[svc.support_].astype(np.float32), svc.n_support_.astype(np.int64)
    return PairwiseSvm(
        vectors, counts, coefficients, intercepts, float(svc.gamma), votes, _LOG_ODDS_PER_MARGIN
    )


def fit_gmms(rows: Rows, settings: Gmm, seed: int) -> GaussianMixtures:
    """A mixture for each class."""
    mixtures = []
    for label in range(rows.labels.max() + 1):
        own = rows.values[rows.labels == label].astype(float)
        own = own if len(own) > 1 else own.repeat(2, axis=0)  # scikit-learn needs two.
        mixture = GaussianMixture(
            min(settings.components, len(own)),
            covariance_type="diag",
            reg_covar=_VARIANCE_FLOOR,
            max_iter=settings.iterations,
            random_state=seed,
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            mixtures.append(mixture.fit(own))  # The baseline has a fixed iteration limit.
    return freeze_gmms(mixtures)


def freeze_gmms(mixtures: Sequence[GaussianMixture]) -> GaussianMixtures:
    """The stage that gives each fitted mixture's `score_samples`."""
    shape = len(mixtures), max(one.n_components for one in mixtures), mixtures[0].n_features_in_
    weights, means, variances = np.zeros(shape[:2]), np.zeros(shape), np.ones(shape)
    for label, mixture in enumerate(mixtures):
        used = label, slice(mixture.n_components)
        weights[used], means[used] = mixture.weights_, mixture.means_
        variances[used] = mixture.covariances_
    return GaussianMixtures(weights, means, variances)


def fit_mlp(rows: Rows, settings: Mlp, seed: int) -> Perceptron:
    """The network of the epoch that did best on a tenth of the groups, which it never trains on.

    scikit-learn's own early stopping would hold out frames of the recordings that it trains on.
    """
    held_out = inner_folds(rows.labels, rows.groups, seed, count=10) == 0
    judged = held_out if held_out.any() else ~held_out
    values, labels = rows.values[~held_out], rows.labels[~held_out]
    judged_values, judged_labels = rows.values[judged], rows.labels[judged]
    mlp = MLPClassifier(
        settings.layers,
        alpha=settings.weight_decay,
        batch_size=min(256, len(values)),
        random_state=np.random.RandomState(seed),  # An integer would repeat one shuffle.
    )
    best: tuple[float, int, Perceptron] | None = None
    for epoch in range(settings.epochs):
        mlp.partial_fit(values, labels, balanced_weights(labels), classes=np.unique(labels))
        network = freeze_mlp(mlp)
        right = network.logits(judged_values).argmax(axis=1) == judged_labels
        accuracy = float(np.average(right, weights=balanced_weights(judged_labels)))
        if best is None or accuracy > best[0]:
            best = accuracy, epoch, network
        elif epoch - best[1] >= _PATIENCE:
            break
    assert best is not None
    return best[2]


def freeze_mlp(mlp: MLPClassifier) -> Perceptron:
    """The stage whose logits give a fitted network's `predict_proba`."""
    weights = [np.array(layer, np.float32) for layer in mlp.coefs_]
    biases = [np.array(layer, np.float32) for layer in mlp.intercepts_]
    if len(mlp.classes_) == 2:  # One logistic output: the first class's logit is zero.
        weights[-1], biases[-1] = np.pad(weights[-1], ((0, 0), (1, 0))), np.pad(biases[-1], (1, 0))
    return Perceptron(tuple(weights), tuple(biases), MARGIN)
