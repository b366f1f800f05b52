"""The stages before any classifier: an optional filter bank, and the scaling of each value.

Rows are taken in batches, so that a large set needs little memory beyond its descriptors.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from soundscene.base.arrays import Booleans, Floats, Integers
from soundscene.learning.classifiers.examples import Examples, Rows
from soundscene.learning.splits import balanced_weights
from soundscene.model.chain import Preparation, batches
from soundscene.model.describe.analysis import Analysis
from soundscene.model.describe.describer import descriptor_columns, row_frequencies
from soundscene.model.settings import Branch, Gmm, Mlp, Ridge
from soundscene.model.stages import FilterBank, Magnitudes, Squash, Standardise

# Gives the rows of a matrix in batches, as often as it is called.
Batches: TypeAlias = Callable[[], Iterable[Floats]]

_MOST_KEPT_VALUES = 2**28
_COPIES_SHARE = 0.6  # Of a window's weight, so that a penalty does not depend on their number.
_SIZE_EXPONENT = 0.75
_MAGNITUDES_WEIGHT = 1.5  # Against the values themselves. It was chosen on mixtures of ESC-50.


class Prepared(NamedTuple):
    """Rows after the `stages`, with each row's class, indicator of classes, group and weight.

    `factors` give the values a total variance of 1, which the descriptors share by their sizes.
    """

    stages: tuple[Preparation, ...]
    batches: Batches
    labels: Integers
    targets: Booleans
    groups: Integers
    weights: Floats
    factors: Floats

    def whole(self) -> Rows:
        """All the rows in one matrix."""
        return Rows(np.concatenate(list(self.batches())), self.labels, self.groups)


def prepare(branch: Branch, examples: Examples, analysis: Analysis, seed: int) -> Prepared:
    """Fit a branch's preparation to windows and their augmented copies."""
    settings, columns = branch.classifier, descriptor_columns(branch.recipe, analysis)
    if isinstance(settings, Gmm | Mlp):
        examples = examples.sample(settings.most_rows, seed)
    arrays, labels = examples.arrays(), examples.by_row(examples.labels)
    stages: list[Preparation] = []

    def through_stages() -> Iterator[Floats]:
        for rows in map(np.concatenate, batches(arrays)):
            for stage in stages:
                rows = stage.apply(rows)
            if len(rows):
                yield rows

    if branch.bank:
        frequencies = row_frequencies(branch.recipe, analysis)
        stages.append(_fit_bank(branch, np.concatenate(arrays), labels, frequencies, seed))
    if isinstance(settings, Ridge):
        stages.append(fit_squash(through_stages(), columns))
    else:
        # Our own values are logs, whose rounding is about 1e-6. A user's may be of any size.
        unit = 1.0 if branch.recipe.is_saveable else 0.0
        stages.append(_standardise(*_moments(x.astype(float) for x in through_stages()), unit))
    fits = len(labels) * arrays[0].shape[1] <= _MOST_KEPT_VALUES
    rows: Batches = partial(iter, list(through_stages())) if fits else through_stages
    factors = _descriptor_factors(_moments(rows())[1], columns)
    if isinstance(settings, Ridge) and 0 < (run := settings.magnitudes) <= len(factors):
        stages.append(last := _magnitudes(rows(), len(factors), run))
        rows = partial(iter, list(map(last.apply, rows()))) if fits else through_stages
        factors = np.r_[factors, factors[::run][: len(last.mean)] * (_MAGNITUDES_WEIGHT / run**0.5)]
    weights = np.full(len(labels), examples.weight) if examples.weight else balanced_weights(labels)
    originals = sum(map(len, examples.windows))
    if copies := len(labels) - originals:
        weights[:originals] *= 1 - _COPIES_SHARE
        weights[originals:] *= _COPIES_SHARE * originals / copies
    targets = examples.targets[examples.by_row(np.arange(len(examples.windows)))]
    groups = examples.by_row(examples.groups)
    return Prepared(tuple(stages), rows, labels, targets, groups, weights, factors)


def _fit_bank(
    branch: Branch, rows: Floats, labels: Integers, frequencies: Floats, seed: int
) -> FilterBank:
    from soundscene.learning import filter_banks  # scikit-learn takes a second to import.

    banks = {
        "learned": filter_banks.LearnedFilterBank(branch.filters, branch.smoothness, seed),
        "uniform": filter_banks.UniformFilterBank(branch.filters),
        "pca": filter_banks.PCAFilterBank(branch.filters),
        "fda": filter_banks.FDAFilterBank(branch.filters),
    }
    bank = banks[str(branch.bank)].fit(rows.reshape(len(rows), len(frequencies), -1), labels)
    return FilterBank(bank.filters_.astype(np.float32), frequencies)


def _standardise(mean: Floats, variance: Floats, unit: float) -> Standardise:
    """Zero mean and unit variance. A column that is constant but for rounding is only centred."""
    deviation = np.sqrt(variance)
    scale = np.where(deviation > 1e-5 * np.maximum(unit, abs(mean)), deviation, 1)
    return Standardise(mean.astype(np.float32), scale.astype(np.float32))


def fit_squash(rows: Iterable[Floats], columns: Sequence[slice]) -> Squash:
    """Scale by twice the deviation, raised by a tenth of the descriptor's to damp rare values."""
    mean, variance = _moments(rows)
    deviations = [np.sqrt(variance[own]) for own in columns]
    scale = np.concatenate([2 * (own + 0.1 * own.mean()) + 1e-4 for own in deviations])
    return Squash(mean.astype(np.float32), scale.astype(np.float32))


def _magnitudes(rows: Iterable[Floats], width: int, run: int) -> Magnitudes:
    means = _moments(abs(batch[:, : width // run * run]) for batch in rows)[0]
    return Magnitudes(run, means.reshape(-1, run).sum(axis=1).astype(np.float32))


def _descriptor_factors(variance: Floats, columns: Sequence[slice]) -> Floats:
    sizes = np.array([len(variance[own]) for own in columns])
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
