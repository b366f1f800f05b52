"""Which clips to label next: representative or uncertain ones, and a few outliers."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any, TypeAlias, cast

import numpy as np
from msgspec.structs import replace

from soundscene.audio.clips import Clip, as_clips
from soundscene.base.arrays import Booleans, Floats, Integers
from soundscene.base.errors import UsageError
from soundscene.base.files import PathLike
from soundscene.base.parallel import Workers
from soundscene.data.dataset import Dataset, partial_labels
from soundscene.learning.classifiers.examples import Examples
from soundscene.learning.classifiers.preparation import prepare
from soundscene.learning.classifiers.ridge import fit_margins
from soundscene.learning.coverage import cover, directions, outliers, similarities
from soundscene.learning.leakage.shortcuts import choose_analysis
from soundscene.learning.splits import balanced_weights
from soundscene.model.describe.analysis import Analysis, read_headers
from soundscene.model.describe.describer import Describer
from soundscene.model.describe.extract import mean_rows
from soundscene.model.settings import Ridge, System
from soundscene.model.systems import find_system

# Each clip's classes, or None if it has no answer yet.
Labelling: TypeAlias = Sequence[frozenset[Any] | None]

MOST_CANDIDATES = 4000
MOST_SURVEYED = 48
# A clip's weight falls to 1 / e when this share of the clips is more uncertain.
_UNCERTAINTY_SCALE = 0.3
_OLD_COVER = 0.85  # A labelled clip only partly covers a neighbour that is still uncertain.
_OUTLIER_EVERY = 6  # A rare sound covers few others, so coverage alone would reach it last.
_STRIDE = 4  # A quarter of the values give nearly the same distances.


def suggest(
    clips: Iterable[Clip],
    labels: Iterable[Any] | None = None,
    count: int = 12,
    *,
    settings: Mapping[str, object] | None = None,
    n_jobs: int | None = 1,
    seed: int = 0,
    cache: PathLike | None = None,
) -> list[int]:
    """The indices of up to `count` clips to label next.

    `labels` has a class or a set of classes for each clip, and None where there is none yet.
    Silent clips are never chosen. Of over 4,000 clips without a label, a sample is considered.
    `cache` is a folder that keeps the files' descriptors, so that the next call is quick.
    """
    listed = as_clips(clips)
    known = partial_labels([None] * len(listed) if labels is None else labels, len(listed))
    if not isinstance(count, Integral) or count < 0:
        raise UsageError(f"count must be a whole number of 0 or more, got {count!r}")
    order = np.random.default_rng(seed).permutation(len(listed)).tolist()
    unlabelled = [index for index in order if known[index] is None]
    if not (count and unlabelled):
        return []
    system, workers = find_system("default", settings), Workers(n_jobs, cache=cache)
    surveyed = [listed[index] for index in order[:MOST_SURVEYED]]
    describer = describer_for(surveyed, system, workers, system.window)
    left_out = set(unlabelled[max(MOST_CANDIDATES, count) :])
    sample = [index for index in range(len(listed)) if index not in left_out]
    rows = audible_rows([listed[index] for index in sample], describer, workers)
    if not rows:
        return []
    audible = [sample[place] for place in rows]
    candidates = Candidates(list(rows.values()), system, describer.analysis, seed)
    return [audible[place] for place in candidates.choose([known[i] for i in audible], count)]


def describer_for(
    clips: Sequence[Clip], system: System, workers: Workers, window: float | None
) -> Describer:
    """The describer that training would choose for clips like these, if all were of one class."""
    headers = read_headers(clips, workers)
    dataset = Dataset(
        [clips[index] for index in headers], [0] * len(headers), [None] * len(headers)
    )
    analysis = choose_analysis(
        dataset, list(headers.values()), replace(system, window=window), workers
    )
    return Describer(analysis, system.recipes)


def audible_rows(
    clips: Sequence[Clip], describer: Describer, workers: Workers
) -> dict[int, Floats]:
    """One row of descriptors for each clip that can be read and is not silent, by its index."""
    silence = describer.silence().rows[0].mean(axis=0)
    pairs = zip(*mean_rows(clips, describer, workers), strict=True)
    return {index: row.ravel() for index, row in pairs if not np.allclose(row.ravel(), silence)}


class Candidates:
    """Described clips, ready to be chosen among as often as their labels change."""

    def __init__(self, rows: list[Floats], system: System, analysis: Analysis, seed: int) -> None:
        [branch], alike = system.branches, np.zeros(len(rows), np.intp)
        examples = Examples([row[None] for row in rows], [], np.ones((len(rows), 1), bool), alike)
        prepared = prepare(branch, examples, analysis, seed)
        self._ridge = cast("Ridge", branch.classifier)
        self._rows, self._factors = prepared.whole().values, prepared.factors
        scaled = self._rows * self._factors
        self._units, self._points = directions(scaled, seed), scaled[:, ::_STRIDE].copy()

    def choose(self, labels: Labelling, count: int, among: Booleans | None = None) -> list[int]:
        """The clips to label next, from `among` or else from those without a label."""
        is_open = np.array([label is None for label in labels]) if among is None else among
        places = np.flatnonzero(is_open)
        if not len(places):
            return []
        units, weights = self._units[places], np.ones(len(places), np.float32)
        answers, scores = self._scores(labels, places)
        if len(answers) > 1:
            second, best = np.sort(scores, axis=1)[:, -2:].T
            ranks = (best - second).argsort(kind="stable").argsort() / len(places)
            weights = np.exp(-ranks / _UNCERTAINTY_SCALE, dtype=np.float32)
        covered = _OLD_COVER * similarities(units, self._units[~is_open]).max(axis=1, initial=0)
        done = len(labels) - len(places)
        odd = (done + count) // _OUTLIER_EVERY - done // _OUTLIER_EVERY
        usual = places[cover(similarities(units, units), covered, weights, count - odd)]
        rest = np.setdiff1d(places, usual)
        apart = rest[outliers(self._points[rest], np.delete(self._points, rest, axis=0), odd)]
        return [*usual.tolist(), *apart.tolist()]

    def guesses(self, labels: Labelling, places: list[int]) -> Labelling:
        """The likeliest answer for some clips; None until two different ones have been given."""
        answers, scores = self._scores(labels, np.array(places, np.intp))
        if len(answers) < 2:
            return [None] * len(places)
        return [answers[index] for index in scores.argmax(axis=1)]

    def nearest(self, place: int) -> list[int]:
        """Every clip, from the most like one to the least."""
        return list(map(int, np.argsort(-self._units @ self._units[place], kind="stable")))

    def _scores(self, labels: Labelling, places: Integers) -> tuple[list[frozenset[Any]], Floats]:
        """The different answers given, and their scores (places, answers).

        The default's ridge scores each class. An answer scores by how near its indicator vector is
        to those scores, which for answers of one class is that class's own score.
        """
        given = {place: label for place, label in enumerate(labels) if label is not None}
        number = {label: index for index, label in enumerate(dict.fromkeys(given.values()))}
        if len(number) < 2:
            return list(number), np.zeros((len(places), len(number)))
        classes = sorted({name for answer in number for name in answer})
        indicators = np.array([[name in answer for name in classes] for answer in number])
        rows, own = self._rows[list(given)], np.array([number[one] for one in given.values()])
        slopes, bias = fit_margins(
            lambda: [rows], self._factors, indicators[own], balanced_weights(own), self._ridge
        )
        return list(number), (self._rows[places] @ slopes + bias - 0.5) @ indicators.T
