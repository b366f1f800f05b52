"""Naming one class for every clip."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from soundscene.audio.clips import name_of
from soundscene.base.arrays import Integers
from soundscene.base.errors import InputError, note, some
from soundscene.base.parallel import Workers
from soundscene.data.dataset import Dataset
from soundscene.evaluation.classifier_result import Evaluation
from soundscene.features.augmentation import copies_for
from soundscene.learning.calibration import fit_fusion, mean_fusion
from soundscene.learning.classifiers.branch import FittedBranch
from soundscene.learning.classifiers.examples import Examples
from soundscene.learning.corpus import Corpus, check_training, describe, readable
from soundscene.learning.leakage.shortcuts import choose_analysis
from soundscene.learning.splits import ALWAYS_TRAINED, first_folds, inner_folds
from soundscene.learning.tasks.task import Calibration, Chosen, Task
from soundscene.model.describe.describer import describer_of
from soundscene.model.frames import FrameChain
from soundscene.model.model import Model
from soundscene.model.settings import Recipe, Svm, System
from soundscene.model.verdicts.decisions import Softmax
from soundscene.model.verdicts.predictions import Label
from soundscene.model.verdicts.scores import WindowScores

MOST_SVM_WINDOWS = 50_000
_UNCALIBRATED = (
    "too few recordings to hold any out: the probabilities are uncalibrated, "
    "and whether a sound is familiar cannot be told"
)


@dataclass(frozen=True)
class Classification(Task):
    """Each clip with one label is an example, in windows end to end and with augmented copies."""

    def describe(
        self, dataset: Dataset, systems: Sequence[System], workers: Workers, seed: int
    ) -> Corpus:
        check_training(dataset, seed)
        if dataset.needs_detector:
            raise InputError(
                "a classifier needs one label per clip, and two classes or more: "
                "use `SceneDetector`, or leave out --classify"
            )
        dataset, headers = readable(_with_one_label(dataset), workers)
        analysis = choose_analysis(dataset, headers, systems[0], workers)
        stretch = analysis.window * analysis.pieces
        windows = sum(max(1, round(header.seconds / stretch)) for header in headers)
        classifiers = (branch.classifier for system in systems for branch in system.branches)
        if windows > MOST_SVM_WINDOWS and any(isinstance(one, Svm) for one in classifiers):
            raise InputError(
                f"there are {windows} windows, over an SVM's limit of {MOST_SVM_WINDOWS}: "
                "use the default system, which has no limit"
            )
        describer, classes = describer_of(analysis, systems), len(dataset.class_counts())
        copies = [copies_for(recipe.copies, windows, classes) for recipe in describer.recipes]
        return describe(self, dataset, describer, workers, copies=copies, seed=seed)

    def describe_for(self, model: Model, dataset: Dataset, workers: Workers) -> Corpus:
        dataset, unknown = dataset.in_classes(model.classes)
        corpus = describe(self, _with_one_label(dataset), model.describer, workers)
        caveat = f"Not scored, as the model has no such class: {some(unknown)}."
        return replace(corpus, caveats=(caveat,) if unknown else ())

    def training_set(
        self, corpus: Corpus, clips: list[int], classes: list[Label], workers: Workers, seed: int
    ) -> "_LabelledWindows":
        return _LabelledWindows(corpus, clips, classes, seed)

    def outcome(
        self,
        model: Model,
        corpus: Corpus,
        clip: int,
        scores: list[WindowScores],
        classes: list[Label],
    ) -> tuple[int, list[float], bool | None]:
        verdict = model.verdict(scores)
        shares = [verdict.probabilities.get(label, 0) for label in classes]
        return classes.index(corpus.labels[clip]), shares, verdict.familiar

    def result(self, corpus: Corpus, outcomes: list[Any], **facts: Any) -> Evaluation:
        truth, probabilities, familiar = map(np.array, zip(*outcomes, strict=True))
        return Evaluation(truth=truth, probabilities=probabilities, familiar=familiar, **facts)


class _LabelledWindows:
    """Each window has its clip's class. Calibration is judged on the held-out windows."""

    def __init__(self, corpus: Corpus, indices: list[int], classes: list[Label], seed: int) -> None:
        if len(classes) < 2:
            found = f"only {classes[0]!r}" if classes else "none"
            raise InputError(
                f"training needs sound from two classes or more, but there is {found}; "
                "with --detect, one class can stand against background"
            )
        clips, numbers = np.transpose([(i, n) for i in indices for n in corpus.clips[i].trained])
        number = {label: index for index, label in enumerate(classes)}
        self._corpus, self._indices, self._groups = corpus, indices, corpus.groups[clips]
        self._labels = labels = np.array([number[corpus.labels[clip]] for clip in clips])
        folds = first_folds(inner_folds(labels, self._groups, seed), labels)
        self.frame_chains: Mapping[int, FrameChain] = {}
        self.chosen = Chosen(clips, numbers, np.eye(len(classes), dtype=bool)[labels], folds)

    def examples(self, recipe: Recipe) -> tuple[Examples, Integers]:
        corpus, own = self._corpus, self._corpus.describer.recipes.index(recipe)
        windows = corpus.rows_at(recipe, self.chosen.clips, self.chosen.numbers)
        copies = [rows for clip in self._indices for rows in corpus.clips[clip].copies[own]]
        return Examples(windows, copies, self.chosen.targets, self._groups), self.chosen.folds

    def calibrated(self, system: System, fitted: Sequence[FittedBranch]) -> Calibration:
        held = self.chosen.folds != ALWAYS_TRAINED
        logits = np.array([one.held_out.logits for one in fitted if one.held_out])
        recordings = len(np.unique(self._groups[held]))
        return Calibration(fit_fusion(logits, self._labels[held], recordings), Softmax())

    def uncalibrated(self, system: System) -> Calibration:
        fusion = mean_fusion(len(system.branches), self.chosen.targets.shape[1])
        return Calibration(fusion, Softmax(), [_UNCALIBRATED] if system.calibrate else [])


def _with_one_label(dataset: Dataset) -> Dataset:
    """The clips that a classifier can use, each with its class as a plain label."""
    counts = np.array([len(one.classes) for one in dataset.annotations])
    if not (counts == 1).any():
        raise InputError("a classifier needs clips with one label each, but there is none")
    for cause, is_unusable in (("no label", counts == 0), ("several labels", counts > 1)):
        if names := [name_of(dataset.clips[index]) for index in np.flatnonzero(is_unusable)]:
            note(f"left out, having {cause}, which only a detector can use: {some(names)}")
    usable = dataset if (counts == 1).all() else dataset.subset(np.flatnonzero(counts == 1))
    return usable.with_label_sets([one.classes for one in usable.annotations])
