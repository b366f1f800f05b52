"""A data set described once, for every fold, search and calibration to reuse."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from math import isfinite
from numbers import Integral
from typing import Self, cast

import numpy as np
from numpy.random import default_rng

from soundscene.audio.clips import Clip, Signal, name_of, size_of
from soundscene.base.arrays import Floats, Integers
from soundscene.base.errors import InputError, UsageError, note, some
from soundscene.base.parallel import Workers
from soundscene.data.annotations import classes_in
from soundscene.data.dataset import Dataset
from soundscene.features.augmentation import copies_for
from soundscene.features.signature import background_signature, fingerprint
from soundscene.learning.fingerprints import clip_hashes, window_hash
from soundscene.learning.grouping import Groups, Signature, find_recordings
from soundscene.learning.shortcuts import choose_analysis
from soundscene.learning.stretches import cut_to_fit
from soundscene.model.analysis import Analysis, Header, read_headers
from soundscene.model.cache import cached_map
from soundscene.model.chain import Scores
from soundscene.model.decisions import Scored
from soundscene.model.describer import Describer, Window, augmented_rows, check_widths
from soundscene.model.editing import spectrogram_of
from soundscene.model.model import MOST_CLASSES, Model
from soundscene.model.results import Label
from soundscene.systems.front_ends import WIDE_MEL
from soundscene.systems.settings import Branch, Detection, Recipe, Svm, System

MOST_SVM_WINDOWS = 50_000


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
    """The usable clips of a data set, described for some branches and grouped by recording.

    A detector's corpus has its settings in `detection`, and windows that overlap.
    """

    dataset: Dataset
    describer: Describer
    clips: list[DescribedClip]
    grouping: Groups
    branches: tuple[Branch, ...] = ()
    detection: Detection | None = None

    @classmethod
    def grouped(cls, dataset: Dataset, describer: Describer, clips: list[DescribedClip]) -> Self:
        """Find the recordings among described clips."""
        hashes, signatures = [clip.hashes for clip in clips], [clip.signature for clip in clips]
        return cls(dataset, describer, clips, find_recordings(dataset, hashes, signatures))

    def rows(self, recipe: Recipe, indices: Iterable[int]) -> list[Floats]:
        """The rows of every window of some clips, under one recipe."""
        own = self.describer.recipes.index(recipe)
        return [rows for index in indices for rows in self.clips[index].rows[own]]

    def scored(self, indices: Iterable[int], scores: Scores) -> Iterator[list[Scored]]:
        """Each clip's windows, silent ones too, from the scores of its `rows`."""
        values = iter(np.column_stack(scores))
        for clip in (self.clips[index] for index in indices):
            heard = zip(clip.starts, clip.weights, values, strict=False)
            windows = [Scored(at, at + clip.length, weight, own) for at, weight, own in heard]
            windows += (Scored(start, start + clip.length, 0.0, None) for start in clip.silences)
            yield sorted(windows, key=lambda window: window.start)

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


def describe(dataset: Dataset, systems: Sequence[System], workers: Workers, seed: int) -> Corpus:
    """Describe a data set for training some systems, decoding each clip once."""
    if not isinstance(seed, Integral) or not 0 <= seed < 2**32:
        raise UsageError(f"seed must be a whole number from 0 to 2**32 - 1, got {seed!r}")
    _check_classes(set(dataset.class_counts()))
    detection = systems[0].detection
    if detection is None and dataset.needs_detector:
        raise InputError(
            "a classifier needs one label per clip, and two classes or more: use `SceneDetector`"
        )
    dataset = dataset.without_background() if detection else _labelled(dataset)
    headers = read_headers(dataset.clips, workers)
    dataset = dataset.subset(list(headers))
    analysis = choose_analysis(dataset, list(headers.values()), systems[0], workers)
    windows = sum(
        max(1, round(header.seconds / analysis.window / analysis.pieces))
        for header in headers.values()
    )
    branches = [branch for system in systems for branch in system.branches]
    if windows > MOST_SVM_WINDOWS and any(isinstance(one.classifier, Svm) for one in branches):
        raise InputError(
            f"there are {windows} windows, over an SVM's limit of {MOST_SVM_WINDOWS}: "
            "use the default system, which has no limit"
        )
    describer = Describer(analysis, tuple(dict.fromkeys(branch.recipe for branch in branches)))
    if detection is None:
        classes = len(set(dataset.labels))
        copies = [copies_for(one.copies, windows, classes) for one in describer.recipes]
        return describe_as(dataset, describer, workers, copies, seed)
    corpus = _describe_overlapping(dataset, list(headers.values()), describer, workers)
    return replace(corpus, branches=tuple(branches), detection=detection)


def describe_for(model: Model, dataset: Dataset, workers: Workers) -> Corpus:
    """Describe a data set for testing a model."""
    if not model.is_detector:
        return describe_as(_labelled(dataset), model.describer, workers)
    headers = read_headers(dataset.clips, workers)
    dataset = dataset.subset(list(headers))
    corpus = _describe_overlapping(dataset, list(headers.values()), model.describer, workers)
    return replace(corpus, detection=model.system.detection)


def _describe_overlapping(
    dataset: Dataset, headers: Sequence[Header], describer: Describer, workers: Workers
) -> Corpus:
    seconds = [header.seconds for header in headers]
    dataset, hop = cut_to_fit(dataset, seconds, describer.analysis.window)
    return describe_as(dataset, describer, workers, hop=hop)


def describe_as(
    dataset: Dataset,
    describer: Describer,
    workers: Workers,
    copies: Sequence[int] = (),
    seed: int = 0,
    hop: float | None = None,
) -> Corpus:
    """Describe a data set in a given way, with so many augmented copies for each recipe."""
    describer.check()
    copies = copies or [0] * len(describer.recipes)
    job = (key := describer.key) and f"{key} {copies} {seed} {hop}"
    describe_clip = partial(_describe_clip, describer, copies, seed, hop)
    described = cached_map(
        workers, "Describing", describe_clip, dataset.clips, _work_of, job=job, kind=DescribedClip
    )
    if not described:
        raise InputError("there is no clip that can be read")
    dataset, clips = dataset.subset(list(described)), list(described.values())
    for own, recipe in enumerate(describer.recipes):
        check_widths((rows.shape[1] for clip in clips for rows in clip.rows[own]), [recipe])
    if silent := [name_of(a) for a, b in zip(dataset.clips, clips, strict=True) if not b.windows]:
        note(f"silent, so left out: {some(silent)}")
    return Corpus.grouped(dataset, describer, clips)


def _labelled(dataset: Dataset) -> Dataset:
    """The clips that a classifier can use: those with one label."""
    counts = np.array([len(classes_in(labels)) for labels in dataset.labels])
    if not (counts == 1).any():
        raise InputError("a classifier needs clips with one label each, but there is none")
    for cause, is_unusable in (("no label", counts == 0), ("several labels", counts > 1)):
        if names := [name_of(dataset.clips[index]) for index in np.flatnonzero(is_unusable)]:
            note(f"left out, having {cause}, which only a detector can use: {some(names)}")
    return dataset if (counts == 1).all() else dataset.subset(np.flatnonzero(counts == 1))


def _check_classes(classes: set[Label]) -> None:
    if len(classes) > MOST_CLASSES:
        raise InputError(f"there are {len(classes)} classes, over the limit of {MOST_CLASSES}")
    for label, name in zip(classes, map(str, classes), strict=True):
        if isinstance(label, float) and not isfinite(label):
            raise InputError(f"the class {name} is not a finite number, so it could not be saved")
        if name.encode(errors="replace").decode() != name:
            raise InputError(f"the class {name!a} is not named in UTF-8: rename it")


def _work_of(clip: Clip) -> int:
    """With its augmented copies, a clip costs about three times as much as its verdict does."""
    return 3 * size_of(clip)


def _describe_clip(
    describer: Describer, counts: Sequence[int], seed: int, hop: float | None, clip: Clip
) -> DescribedClip:
    recipes, analysis = describer.recipes, describer.analysis
    rows: list[list[Floats]] = [[] for _ in recipes]
    copies: list[list[Floats]] = [[] for _ in recipes]
    starts, weights, trained, hashes, backgrounds = [], [], [], [], []
    prints: list[Floats] = []
    silences, length = [], 0.0

    def sounding() -> Iterator[tuple[Window, Signal]]:
        nonlocal length
        for window in describer.windows(clip, hop=hop):
            length = window.end - window.start
            if window.signal is None:
                silences.append(window.start)
            else:
                yield window, window.signal

    heard = sounding()
    while stretch := list(islice(heard, analysis.pieces)):
        loudest = max(stretch, key=lambda pair: pair[0].weight)[0]
        for window, signal in stretch:
            starts.append(window.start)
            weights.append(window.weight)
            hashes.append(window_hash(signal))
            mel = spectrogram_of(window.views.get(WIDE_MEL) or analysis.view(signal, WIDE_MEL))
            backgrounds.append(background_signature(mel.log_power))
            prints = prints or [fingerprint(mel.log_power, mel.frequencies)]
            if window is loudest:
                trained.append(len(starts) - 1)
            for own, recipe in enumerate(recipes):
                rows[own].append(window.rows[own])
                if window is loudest and counts[own]:
                    view = spectrogram_of(window.views[recipe.front_end])
                    rng = default_rng([seed, hashes[-1]])
                    copies[own].append(augmented_rows(recipe, view, counts[own], rng))
    means = (np.mean(values, axis=0) for values in zip(*backgrounds, strict=True))
    signature = Signature(*means, *prints) if starts else None
    return DescribedClip(
        rows,
        copies,
        starts,
        silences,
        length,
        weights,
        trained,
        *clip_hashes(clip, hashes),
        signature,
    )
