"""A data set described once, for every fold, search and calibration to reuse."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from math import isfinite
from numbers import Integral
from typing import TYPE_CHECKING, Self, cast

import numpy as np
from numpy.random import default_rng

from soundscene.audio.clips import Clip, Signal, name_of, rest_of, size_of
from soundscene.base.arrays import Floats, Integers
from soundscene.base.errors import InputError, UsageError, note, some
from soundscene.base.parallel import Workers
from soundscene.data.dataset import Dataset
from soundscene.features.front_ends import WIDE_MEL
from soundscene.learning.leakage.grouping import Groups, find_recordings
from soundscene.learning.leakage.hashes import clip_hashes, window_hash
from soundscene.learning.leakage.shortcuts import most_typical
from soundscene.learning.leakage.signatures import Signature, SignatureBuilder
from soundscene.model.describe.analysis import Analysis, Header, read_headers
from soundscene.model.describe.describer import (
    DescribedWindow,
    Describer,
    augmented_rows,
    check_widths,
)
from soundscene.model.describe.mixing import spectrogram_of
from soundscene.model.model import MOST_CLASSES, Model, ModelScores
from soundscene.model.settings import Branch, Recipe, System
from soundscene.model.store import cached_results
from soundscene.model.verdicts.predictions import Label
from soundscene.model.verdicts.scores import WindowScores

if TYPE_CHECKING:
    from soundscene.learning.tasks.task import Task

_CLIPS_PER_BATCH = 256


@dataclass(frozen=True)
class DescribedClip:
    """For each recipe, the rows of each window that is not silent, and of the augmented copies.

    The windows begin at `starts` and last `length`, in seconds; silent ones begin at `silences`.
    A classifier trains on those numbered in `trained`.
    `fingerprint` is a hash of the audio. A long file, which may be cut in other ways elsewhere,
    also has a `file_hash`. A silent clip has no `signature`.
    """

    rows: list[list[Floats]]
    copies: list[list[Floats]]
    starts: list[float]
    silences: list[float]
    length: float
    weights: list[float]
    trained: list[int]
    fingerprint: int
    file_hash: int | None
    signature: Signature | None

    @property
    def hashes(self) -> list[int]:
        """What this clip has in common with any other of the same sound; silence has nothing."""
        known = (self.fingerprint, self.file_hash) if self.windows else ()
        return [value for value in known if value is not None]

    @property
    def windows(self) -> int:
        """How many windows are not silent."""
        return len(self.starts)


@dataclass(frozen=True)
class Corpus:
    """The usable clips of a data set, described for a task and grouped by recording.

    `systems` are those that it was described for, where the task needs them again, and `caveats`
    say what an evaluation of it leaves out.
    """

    task: "Task"
    dataset: Dataset
    describer: Describer
    clips: list[DescribedClip]
    grouping: Groups
    systems: tuple[System, ...] = ()
    caveats: tuple[str, ...] = ()

    @classmethod
    def grouped(
        cls, task: "Task", dataset: Dataset, describer: Describer, clips: list[DescribedClip]
    ) -> Self:
        """Find the recordings among described clips."""
        hashes, signatures = [clip.hashes for clip in clips], [clip.signature for clip in clips]
        return cls(task, dataset, describer, clips, find_recordings(dataset, hashes, signatures))

    def rows(self, recipe: Recipe, indices: Iterable[int]) -> list[Floats]:
        """The rows of every window of some clips, under one recipe."""
        own = self.describer.recipes.index(recipe)
        return [rows for index in indices for rows in self.clips[index].rows[own]]

    def rows_at(self, recipe: Recipe, clips: Integers, numbers: Integers) -> list[Floats]:
        """The rows of some windows, each given by its clip and its number in that."""
        own = self.describer.recipes.index(recipe)
        return [self.clips[clip].rows[own][n] for clip, n in zip(clips, numbers, strict=True)]

    def clip_from(self, clip: int, number: int) -> Clip:
        """A clip from one of its windows on."""
        return rest_of(self.dataset.clips[clip], self.clips[clip].starts[number])

    @property
    def frame_branch(self) -> Branch | None:
        """The branch that times a detector's events."""
        return self.systems[0].frames if self.systems else None

    def frames_of(self, clip: int) -> list[Floats]:
        """Each window's (frames, bands), in a corpus that a detector trains on."""
        return self.clips[clip].rows[-1]

    @property
    def frame_rate(self) -> float:
        """The frames per second in `frames_of`."""
        return spectrogram_of(
            self.analysis.view(self.analysis.silence(), self.describer.recipes[-1].front_end)
        ).frame_rate

    def scored(self, index: int, scores: ModelScores) -> list[WindowScores]:
        """A clip's windows, silent ones too, from the scores of its `rows`."""
        clip, filled = self.clips[index], self.analysis.filled
        heard = enumerate(zip(clip.starts, clip.weights, strict=True))
        windows = [scores.of_window(n, at, at + clip.length, own, filled) for n, (at, own) in heard]
        windows += (WindowScores(start, start + clip.length, None) for start in clip.silences)
        return sorted(windows, key=lambda window: window.start)

    def scored_by(self, model: Model, indices: Integers) -> Iterator[list[WindowScores]]:
        """What `model.scores` would give for each of some clips, from the rows that are at hand."""
        for batch in np.array_split(indices, -(-len(indices) // _CLIPS_PER_BATCH)):
            rows = {recipe: self.rows(recipe, batch) for recipe in model.system.recipes}
            edges = np.cumsum([0, *(self.clips[index].windows for index in batch)])
            scores = model.score(rows) if edges[-1] else ModelScores(np.zeros(0), np.zeros(0))
            for index, first, stop in zip(batch, edges, edges[1:], strict=False):
                yield self.scored(index, ModelScores._make(own[first:stop] for own in scores))

    @property
    def analysis(self) -> Analysis:
        """How the clips were cut into windows."""
        return self.describer.analysis

    @property
    def labels(self) -> list[Label]:
        """Each clip's one label."""
        return cast("list[Label]", self.dataset.labels)

    @property
    def groups(self) -> Integers:
        """The number of each clip's group."""
        return self.grouping.numbers


def check_training(dataset: Dataset, seed: int) -> None:
    """Refuse, before any audio is opened, a seed or classes that no model can have."""
    if not isinstance(seed, Integral) or not 0 <= seed < 2**32:
        raise UsageError(f"seed must be a whole number from 0 to 2**32 - 1, got {seed!r}")
    if len(classes := dataset.class_counts()) > MOST_CLASSES:
        raise InputError(f"there are {len(classes)} classes, over the limit of {MOST_CLASSES}")
    for label, name in zip(classes, map(str, classes), strict=True):
        if isinstance(label, float) and not isfinite(label):
            raise InputError(f"the class {name} is not a finite number, so it could not be saved")
        if name.encode(errors="replace").decode() != name:
            raise InputError(f"the class {name!a} is not named in UTF-8: rename it")


def readable(dataset: Dataset, workers: Workers) -> tuple[Dataset, list[Header]]:
    """The clips that can be opened, and their headers."""
    headers = read_headers(dataset.clips, workers)
    return dataset.subset(list(headers)), list(headers.values())


def describe(
    task: "Task",
    dataset: Dataset,
    describer: Describer,
    workers: Workers,
    *,
    copies: Sequence[int] = (),
    seed: int = 0,
    hop: float | None = None,
) -> Corpus:
    """Describe a data set in a given way, with so many augmented copies for each recipe."""
    describer.check()
    copies = copies or [0] * len(describer.recipes)
    job = (key := describer.key) and f"{key} {copies} {seed} {hop}"
    describe_clip = partial(_describe_clip, describer, copies, seed, hop)
    results = cached_results(
        workers, "Describing", describe_clip, dataset.clips, _work_of, job=job, kind=DescribedClip
    )
    described = dict(results)
    if not described:
        raise InputError("there is no clip that can be read")
    dataset, clips = dataset.subset(list(described)), list(described.values())
    for own, recipe in enumerate(describer.recipes):
        check_widths((rows.shape[1] for clip in clips for rows in clip.rows[own]), [recipe])
    if silent := [name_of(a) for a, b in zip(dataset.clips, clips, strict=True) if not b.windows]:
        note(f"silent, so left out: {some(silent)}")
    return Corpus.grouped(task, dataset, describer, clips)


def _work_of(clip: Clip) -> int:
    """With its augmented copies, a clip costs about three times as much as its verdict does."""
    return 3 * size_of(clip)


def _describe_clip(
    describer: Describer, counts: Sequence[int], seed: int, hop: float | None, clip: Clip
) -> DescribedClip:
    recipes, analysis = describer.recipes, describer.analysis
    rows: list[list[Floats]] = [[] for _ in recipes]
    copies: list[list[Floats]] = [[] for _ in recipes]
    starts, weights, trained, hashes = [], [], [], []
    signature = SignatureBuilder()
    silences, length = [], 0.0

    def sounding() -> Iterator[tuple[DescribedWindow, Signal]]:
        nonlocal length
        for window in describer.windows(clip, hop=hop):
            length = window.end - window.start
            if window.signal is None:
                silences.append(window.start)
            else:
                yield window, window.signal

    heard = sounding()
    while stretch := list(islice(heard, analysis.pieces)):
        loudest = most_typical([window for window, _ in stretch])
        for window, signal in stretch:
            starts.append(window.start)
            weights.append(window.weight)
            hashes.append(window_hash(signal))
            mel = spectrogram_of(window.views.get(WIDE_MEL) or analysis.view(signal, WIDE_MEL))
            signature.add(mel, window.start, window.end)
            if window is loudest:
                trained.append(len(starts) - 1)
            for own, recipe in enumerate(recipes):
                rows[own].append(window.rows[own])
                if window is loudest and counts[own]:
                    view = spectrogram_of(window.views[recipe.front_end])
                    rng = default_rng([seed, hashes[-1]])
                    copies[own].append(augmented_rows(recipe, view, counts[own], rng))
    return DescribedClip(
        rows,
        copies,
        starts,
        silences,
        length,
        weights,
        trained,
        *clip_hashes(clip, hashes),
        signature.finish(),
    )
