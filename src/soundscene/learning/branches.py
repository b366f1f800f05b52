"""Fitting one branch: its settings searched, and its scores held out, on one inner split."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple, TypeAlias

import numpy as np
from msgspec.structs import replace

from soundscene.base.arrays import Floats, Integers
from soundscene.learning.classifiers import fit_gmms, fit_mlp, fit_standardise, fit_svms
from soundscene.learning.examples import Examples, Rows
from soundscene.learning.filter_banks import (
    FDAFilterBank,
    LearnedFilterBank,
    PCAFilterBank,
    UniformFilterBank,
)
from soundscene.learning.fusion import cllr, fit_fusion
from soundscene.learning.splits import ALWAYS_TRAINED
from soundscene.model.analysis import Analysis
from soundscene.model.description import row_frequencies
from soundscene.model.stages import FilterBank, Stage, window_scores
from soundscene.systems.settings import Branch, Classifier, Gmm, Mlp, Svm

Chain: TypeAlias = tuple[Stage, ...]


class FittedBranch(NamedTuple):
    """A branch with its search settled, its stages, and the scores of the windows held out."""

    branch: Branch
    stages: Chain
    held_out: Floats | None


def fit_branch(
    branch: Branch, examples: Examples, folds: Integers, analysis: Analysis, seed: int
) -> FittedBranch:
    """Fit a branch to all the examples, with the settings whose held-out scores have least Cllr.

    Every stage is fitted again for each inner fold. With no folds the settings are the defaults.
    """
    grid, held = grid_of(branch.classifier), folds != ALWAYS_TRAINED
    held_out = None
    if held.any():
        scores = np.zeros((len(grid), len(folds), examples.labels.max() + 1))
        for fold in np.unique(folds[held]):
            training, testing = examples.subset(folds != fold), examples.subset(folds == fold)
            for point, chain in enumerate(_chains(branch, grid, training, analysis, seed)):
                scores[point, folds == fold] = window_scores(chain, testing.windows)
        best = _best(scores[:, held], examples.subset(held))
        grid, held_out = grid[best:], scores[best, held]
    [chain] = _chains(branch, grid[:1], examples, analysis, seed)
    return FittedBranch(replace(branch, classifier=grid[0]), chain, held_out)


def grid_of(classifier: Classifier) -> list[Classifier]:
    """The classifier once for each combination of the values to search, the default first."""
    if isinstance(classifier, Svm):
        points = product(classifier.gamma, classifier.C)
        return [replace(classifier, gamma=(gamma,), C=(cost,)) for gamma, cost in points]
    return [classifier]


def _best(scores: Floats, examples: Examples) -> int:
    """Cllr after calibration ranks settings with less noise than accuracy does."""
    labels, recordings = examples.labels, len(np.unique(examples.groups))
    fused = (fit_fusion(one[None], labels, recordings).apply(one[None]) for one in scores)
    return int(np.argmin([cllr(logits, labels) for logits in fused]))


def _chains(
    branch: Branch, grid: Sequence[Classifier], examples: Examples, analysis: Analysis, seed: int
) -> Iterator[Chain]:
    """A chain of stages for each point of the grid; they share all but the classifier."""
    rows = examples.rows(most=getattr(branch.classifier, "most_rows", None), seed=seed)
    shared: list[Stage] = []
    if branch.bank:
        shared.append(_fit_bank(branch, rows, row_frequencies(branch.recipe, analysis), seed))
        rows = rows._replace(values=shared[-1].apply(rows.values))
    shared.append(fit_standardise(rows.values))
    rows = rows._replace(values=shared[-1].apply(rows.values))
    match branch.classifier:
        case Svm():
            points = [point for point in grid if isinstance(point, Svm)]
            yield from ((*shared, svm) for svm in fit_svms(rows, points))
        case Gmm() as settings:
            yield *shared, fit_gmms(rows, settings, seed)
        case Mlp() as settings:
            yield *shared, fit_mlp(rows, settings, seed)


def _fit_bank(branch: Branch, rows: Rows, frequencies: Floats, seed: int) -> FilterBank:
    banks = {
        "learned": LearnedFilterBank(branch.filters, branch.smoothness, seed),
        "uniform": UniformFilterBank(branch.filters),
        "pca": PCAFilterBank(branch.filters),
        "fda": FDAFilterBank(branch.filters),
    }
    matrices = rows.values.reshape(len(rows.values), len(frequencies), -1)
    bank = banks[str(branch.bank)].fit(matrices, rows.labels)
    return FilterBank(bank.filters_.astype(np.float32), frequencies)
