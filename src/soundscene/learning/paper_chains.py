"""The papers' chains: an optional filter bank, standardisation, and an SVM, GMM or MLP."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from soundscene.base.arrays import Floats
from soundscene.learning.classifiers import fit_gmms, fit_mlp, fit_standardise, fit_svms
from soundscene.learning.examples import Examples, Rows
from soundscene.learning.familiarity import fit_centres
from soundscene.learning.filter_banks import (
    FDAFilterBank,
    LearnedFilterBank,
    PCAFilterBank,
    UniformFilterBank,
)
from soundscene.model.analysis import Analysis
from soundscene.model.chain import Chain, ClassifierStage, Preparation
from soundscene.model.description import row_frequencies
from soundscene.model.stages import FilterBank
from soundscene.systems.settings import Branch, Classifier, Gmm, Mlp, Svm


def fit_paper_chains(
    branch: Branch, grid: Sequence[Classifier], examples: Examples, analysis: Analysis, seed: int
) -> Iterator[Chain]:
    """A chain for each point of the grid; they share all but the classifier."""
    settings = branch.classifier
    rows = examples.rows(
        most=settings.most_rows if isinstance(settings, Gmm | Mlp) else None, seed=seed
    )
    preparation: list[Preparation] = []
    if branch.bank:
        preparation.append(_fit_bank(branch, rows, row_frequencies(branch.recipe, analysis), seed))
        rows = rows._replace(values=preparation[-1].apply(rows.values))
    preparation.append(fit_standardise(rows.values))
    rows = rows._replace(values=preparation[-1].apply(rows.values))
    width = rows.values.shape[1]
    centres = fit_centres([rows.values], rows.labels, np.full(width, width**-0.5))
    classifiers: Iterable[ClassifierStage]
    match settings:
        case Svm():
            classifiers = fit_svms(rows, [point for point in grid if isinstance(point, Svm)])
        case Gmm():
            classifiers = [fit_gmms(rows, settings, seed)]
        case Mlp():
            classifiers = [fit_mlp(rows, settings, seed)]
    yield from (Chain(tuple(preparation), classifier, centres) for classifier in classifiers)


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
