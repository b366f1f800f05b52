"""Fitting one branch's preparation, classifier and novelty, tuned on one inner split."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from soundscene.base.arrays import Floats, Integers
from soundscene.evaluation.metrics import cllr
from soundscene.learning.calibration import fit_fusion
from soundscene.learning.classifiers.examples import Examples
from soundscene.learning.classifiers.familiarity import fit_floors, fit_novelty, slack_of
from soundscene.learning.classifiers.preparation import Prepared, prepare
from soundscene.learning.classifiers.ridge import fit_ridge
from soundscene.learning.splits import ALWAYS_TRAINED
from soundscene.model.chain import Chain, ClassifierStage, Scores
from soundscene.model.describe.analysis import Analysis
from soundscene.model.settings import Branch, Classifier, Gmm, Ridge, Svm


class FittedBranch(NamedTuple):
    """A branch with its tuned settings, its chain, and the scores of the windows held out.

    `without` has the chain that was fitted without each inner fold. A search keeps none, as one
    for every point of its grid would take too much memory. `slack` is how far its threshold of
    familiarity should lie under that of the held-out windows.
    """

    branch: Branch
    chain: Chain
    held_out: Scores | None
    without: dict[int, Chain]
    slack: float


def fit_branch(
    branch: Branch, examples: Examples, folds: Integers, analysis: Analysis, seed: int
) -> FittedBranch:
    """Fit a branch to all the examples, with the settings whose held-out scores have least Cllr.

    Every stage is fitted again for each inner fold. With no folds the settings are the defaults.
    """
    grid, held = grid_of(branch.classifier), folds != ALWAYS_TRAINED
    held_out, without, slack = None, {}, 0.0
    if held.any():
        logits = np.zeros((len(grid), len(folds), examples.targets.shape[1]))
        familiarity = np.zeros(logits.shape[:2])
        for fold in np.unique(folds[held]).tolist():
            training, testing = examples.subset(folds != fold), examples.subset(folds == fold)
            for point, chain in enumerate(_chains(branch, grid, training, analysis, seed)):
                place = point, folds == fold
                logits[place], familiarity[place] = chain.score(testing.windows)
                if len(grid) == 1:
                    without[fold] = chain
        best = _best(logits[:, held], examples.subset(held)) if len(grid) > 1 else 0
        grid, held_out = grid[best:], Scores(logits[best, held], familiarity[best, held])
        slack = slack_of(held_out.familiarity, branch.classifier)
    [chain] = _chains(branch, grid[:1], examples, analysis, seed)
    floors = tuple(fit_floors(examples.windows, branch.recipe, analysis, slack))
    chain = replace(chain, novelty=replace(chain.novelty, floors=floors))
    return FittedBranch(replace(branch, classifier=grid[0]), chain, held_out, without, slack)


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
    """A chain for each point of the grid; they share all but the classifier."""
    prepared = prepare(branch, examples, analysis, seed)
    novelty = fit_novelty(prepared, branch.classifier, examples.score_novelty)
    return (Chain(prepared.stages, one, novelty) for one in _classifiers(prepared, grid, seed))


def _classifiers(
    rows: Prepared, grid: Sequence[Classifier], seed: int
) -> Iterator[ClassifierStage]:
    settings = grid[0]
    if isinstance(settings, Ridge):
        yield fit_ridge(rows, settings)
        return
    from soundscene.learning.classifiers import baselines  # scikit-learn takes a second to import.

    if isinstance(settings, Svm):
        yield from baselines.fit_svms(rows.whole(), [one for one in grid if isinstance(one, Svm)])
    elif isinstance(settings, Gmm):
        yield baselines.fit_gmms(rows.whole(), settings, seed)
    else:
        yield baselines.fit_mlp(rows.whole(), settings, seed)
