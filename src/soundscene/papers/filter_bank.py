"""The experiments of Kobayashi and Ye, and the figures that they published.

"Discriminatively learned filter bank for acoustic features". As there, n is the number of filters
asked for and eta their smoothness.
"""

from itertools import chain
from statistics import fmean
from typing import NamedTuple

import numpy as np

from soundscene.base.arrays import Floats
from soundscene.base.parallel import Workers
from soundscene.data.dataset import Dataset
from soundscene.learning.corpus import Corpus
from soundscene.learning.filter_banks import LearnedFilterBank
from soundscene.learning.filter_banks.nonnegative import split_modes
from soundscene.learning.trainer import Trainer
from soundscene.model.describe.describer import row_frequencies
from soundscene.model.settings import Branch, System
from soundscene.model.stages import FilterBank
from soundscene.papers.experiment import (
    Changes,
    Claim,
    Measurement,
    Measurements,
    check_changes,
    claims_on,
    describe_sets,
    measure,
    paper_system,
)

TABLE_1 = ("hog", "hog-uniform", "hog-pca", "hog-fda", "hog-learned")
# Accuracy in % on Rouen, as the paper's running text has it.
PUBLISHED = {
    "all 84 rows": 91.64,
    "learned, n = 18, 47 filters": 91.92,
    "learned, n = 40, eta = 0.1, 60 filters": 92.01,
}
# What the paper says of a system against a reference.
CLAIMS = {
    ("hog-learned", "hog-uniform"): "better",
    ("hog-learned", "hog-pca"): "better",
    ("hog-learned", "hog-fda"): "competitive",
}
FIGURE_2_ETA = 0.1  # The paper's least, at which filters have the most modes.
FIGURE_3 = ("hog-uniform", "hog-learned", "hog-pca", "hog-fda")
FIGURE_4_UNIFORM = (10, 20, 30, 40, 50, 60, 70, 80)
FIGURE_4_ETAS = {
    10: (10, 1, 0.1),
    18: (10, 5, 4, 3, 2, 1, 0.5, 0.1),
    30: (10, 1, 0.1),
    40: (10, 1, 0.1),
}
# With one C and one gamma there is no inner split, so each of Figure 4's points takes one fit.
_NO_SEARCH = {"C": 10, "gamma": 0.25}


class Splitting(NamedTuple):
    """Figure 2: a learned filter, (bands,), and the (bands, modes) filters that it is cut into."""

    whole: Floats
    modes: Floats
    frequencies: Floats


class Sweep(NamedTuple):
    """Figure 4: all `rows`, the uniform banks, and for each n the learned banks by falling eta."""

    rows: int
    full: Measurement
    uniform: list[Measurement]
    learned: dict[int, list[Measurement]]

    @property
    def points(self) -> list[Measurement]:
        """Every measurement."""
        return [self.full, *self.uniform, *chain(*self.learned.values())]

    @property
    def half_size(self) -> Measurement:
        """The learned bank whose mean size is nearest to half the rows."""
        learned = chain(*self.learned.values())
        return min(learned, key=lambda one: abs(fmean(one.bank_sizes) - self.rows / 2))


class FilterBankResults(NamedTuple):
    """Table 1 on the development folds and on any evaluation set, and Figures 2, 3 and 4."""

    development: Measurements
    evaluation: Measurements
    splitting: Splitting
    banks: dict[str, FilterBank]
    sweep: Sweep

    @property
    def claims(self) -> list[Claim]:
        """The paper's claims, on the development folds."""
        gain = self.sweep.half_size.result.against(self.sweep.full.result)
        return [*claims_on(self.development, CLAIMS), Claim("better, at half the size", gain)]


def run(
    development: Dataset, evaluation: Dataset | None, changes: Changes, workers: Workers, seed: int
) -> FilterBankResults:
    """Run every experiment of the paper, with the `changes` in each system that has the setting.

    Each figure keeps the paper's values of the settings that it varies.
    """
    check_changes(TABLE_1, changes, varied="bank")
    systems = [paper_system(name, changes) for name in TABLE_1]
    corpus, held_out = describe_sets(development, evaluation, systems, workers, seed)
    unsearched = {**_NO_SEARCH, **changes}
    return FilterBankResults(
        measure(corpus, systems, workers, seed),
        measure(held_out, systems, workers, seed) if held_out else {},
        _splitting(corpus, systems[0].branches[0], seed),
        _banks(corpus, unsearched, seed),
        _sweep(corpus, unsearched, workers, seed),
    )


def _splitting(corpus: Corpus, branch: Branch, seed: int) -> Splitting:
    """The filter with the most modes, of a bank learned from the whole corpus."""
    frequencies = row_frequencies(branch.recipe, corpus.analysis)
    rows = np.concatenate(corpus.rows(branch.recipe, range(len(corpus.clips))))
    classes = np.unique(corpus.labels, return_inverse=True)[1]
    labels = classes.repeat([clip.windows for clip in corpus.clips])
    bank = LearnedFilterBank(branch.filters, FIGURE_2_ETA, seed)
    bank.fit(rows.reshape(len(rows), len(frequencies), -1), labels)
    whole = max(bank.unsplit_filters_.T, key=lambda one: split_modes(one[:, None]).shape[1])
    return Splitting(whole, split_modes(whole[:, None]), frequencies)


def _banks(corpus: Corpus, changes: Changes, seed: int) -> dict[str, FilterBank]:
    """Each kind of bank, fitted to the whole corpus."""
    trainer = Trainer(corpus, range(len(corpus.clips)), seed)
    models = {name: trainer.model(paper_system(name, changes)) for name in FIGURE_3}
    return {name: bank for name, model in models.items() for _, bank in model.filter_banks}


def _sweep(corpus: Corpus, changes: Changes, workers: Workers, seed: int) -> Sweep:
    """Accuracy against bank size. An n above the number of rows is lowered to it."""
    full = paper_system("hog", changes)
    rows = len(row_frequencies(full.recipes[0], corpus.analysis))

    def measured(systems: list[System]) -> list[Measurement]:
        return list(measure(corpus, systems, workers, seed).values())

    sizes = sorted({min(n, rows) for n in FIGURE_4_UNIFORM})
    curves = {min(n, rows): etas for n, etas in FIGURE_4_ETAS.items()}
    return Sweep(
        rows,
        full=measured([full])[0],
        uniform=measured([paper_system("hog-uniform", changes, filters=n) for n in sizes]),
        learned={
            n: measured(
                [paper_system("hog-learned", changes, filters=n, smoothness=eta) for eta in etas]
            )
            for n, etas in curves.items()
        },
    )
