"""Testing systems on clips whose recordings they were not trained on."""

import os
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from soundscene.audio.clips import Audio, Clip, Spectrogram, as_excerpt
from soundscene.base.arrays import Integers
from soundscene.base.errors import InputError, UsageError, some
from soundscene.base.files import PathLike
from soundscene.base.parallel import Workers
from soundscene.base.wording import counted
from soundscene.data.dataset import Dataset, dataset_of
from soundscene.data.folds import Fold
from soundscene.data.regions import Unlabelled
from soundscene.learning.corpus import Corpus
from soundscene.learning.leakage.hashes import group_hash, window_hash
from soundscene.learning.outer_folds import Split, split_of
from soundscene.learning.tasks.choice import choose_task, task_of
from soundscene.learning.tasks.task import AnyEvaluation
from soundscene.learning.trainer import Trainer
from soundscene.model.model import Model
from soundscene.model.settings import System
from soundscene.model.systems import SystemLike
from soundscene.model.verdicts.predictions import Label

_TOO_FEW = "Some folds had too few recordings to tune or calibrate on."


def evaluate(
    clips: Dataset | Iterable[Clip],
    labels: Iterable[Any] | None = None,
    system: SystemLike | Model = "default",
    groups: Iterable[Any] | None = None,
    folds: Iterable[Any] | None = None,
    *,
    settings: Mapping[str, object] | None = None,
    columns: Mapping[str, Iterable[Any]] | None = None,
    detect: bool | None = None,
    false_alarms: float | None = None,
    unlabelled: Unlabelled | None = None,
    n_jobs: int | None = 1,
    seed: int = 0,
    cache: PathLike | None = None,
) -> AnyEvaluation:
    """Cross-validate a system on a `Dataset`, or on clips and their labels, as the command does.

    `system` is a name, a function of a window's `Audio`, or a list of those to fuse. A trained
    `Model` is tested on all the data instead.

    A `Dataset` has its own `groups`, `folds` and `columns`. With clips, `groups` names each one's
    recording; without it the groups are found from the paths and the sound. `folds` is a fold id
    per clip, or pairs of train and test indices; without it there are five folds that keep each
    group whole. `columns` holds other facts about each clip, for `Evaluation.by`. `cache` is a
    folder that keeps the files' descriptors for next time.

    The result is an `Evaluation`. With `detect`, `false_alarms` or `unlabelled`, or with labels
    that only a `SceneDetector` takes, it is that detector's `DetectionEvaluation`. So it is for a
    `Dataset` whose regions leave a fifth of their recordings unlabelled, unless `detect` is False.
    """
    dataset, workers = (
        dataset_of(clips, labels, groups, folds, columns),
        Workers(n_jobs, cache=cache),
    )
    if isinstance(system, Model):
        if settings or false_alarms is not None:
            raise UsageError("a trained model takes no settings and no false_alarms")
        return evaluate_model(system, dataset, workers, unlabelled)
    # Bare excerpts do not say whether anyone listened to the rest of their recordings.
    known = clips if isinstance(clips, Dataset) else replace(dataset, unlabelled="ignore")
    task = choose_task(known, settings, detect, false_alarms, unlabelled)
    systems = task.systems([system], settings)
    [result] = cross_validate(
        task.describe(dataset, systems, workers, seed), systems, workers, seed
    )
    return result


def cross_validate(
    corpus: Corpus,
    systems: Sequence[System],
    workers: Workers,
    seed: int,
    on_model: Callable[[Model], None] = lambda model: None,
) -> list[AnyEvaluation]:
    """Train and test each system on the same folds. `on_model` sees each fold's models."""
    split, classes = split_of(corpus, seed), list(corpus.dataset.class_counts())
    tests = [_Tests(corpus, split, system.name, classes) for system in systems]
    steps = len(split.folds) * len(systems)
    # Progress is counted in folds, so the trainer's own steps are not shown.
    quiet = replace(workers, progress=lambda task, done, total: None)
    workers.progress("Cross-validating", 0, steps)
    for number, fold in enumerate(split.folds):
        trainer = Trainer(corpus, fold.train.tolist(), seed, quiet)
        for index, (system, own) in enumerate(zip(systems, tests, strict=True)):
            on_model(model := trainer.model(system))
            own.add(model, fold.test)
            if system.calibrate and not model.calibrated and _TOO_FEW not in own.caveats:
                own.caveats.append(_TOO_FEW)
            workers.progress("Cross-validating", number * len(systems) + index + 1, steps)
    return [own.result() for own in tests]


def evaluate_model(
    model: Model, dataset: Dataset, workers: Workers, unlabelled: Unlabelled | None = None
) -> AnyEvaluation:
    """Score a trained model on a data set, saying so if it was trained on any of it."""
    corpus = task_of(model, unlabelled).describe_for(model, dataset, workers)
    everything = np.flatnonzero([clip.windows for clip in corpus.clips])
    if not everything.size:
        raise InputError("every clip is silent, so there is nothing to score")
    description = f"no split: the trained model was tested on {counted(len(everything), 'clip')}"
    split = Split([Fold(everything[:0], everything)], description, list(_overlap(model, corpus)))
    tests = _Tests(corpus, split, model.system.name, model.classes)
    tests.add(model, everything)
    return tests.result()


def evaluate_models(
    models: Mapping[str, Model],
    dataset: Dataset,
    workers: Workers,
    unlabelled: Unlabelled | None = None,
) -> list[AnyEvaluation]:
    """Score trained models on the same clips. If there are several, each goes by its name."""
    first, *others = models.values()
    if not others:
        return [evaluate_model(first, dataset, workers, unlabelled)]
    if any(task_of(model) != task_of(first) for model in others):
        raise UsageError(f"{' and '.join(models)}: a classifier and a detector cannot be paired")
    classes = [set(map(str, model.classes)) for model in models.values()]
    if not (shared := set.intersection(*classes)):
        raise UsageError(f"{' and '.join(models)}: have no class in common, so cannot be paired")
    dataset, caveats = task_of(first, unlabelled).cut_for([first, *others], dataset, workers)
    if apart := sorted(set.union(*classes) - shared):
        caveats += (
            f"Not every model has {some(apart)}. Each score is for the model's own classes, but a "
            "difference is only for those that both models have.",
        )
    results = []
    for name, model in models.items():
        result = evaluate_model(model, dataset, workers)
        own = [f"{name}: {caveat}" for caveat in result.caveats]
        results.append(replace(result, system=name, caveats=[*caveats, *own]))
    return results


class _Tests:
    """One system's outcomes, gathered fold by fold so that no fold's model has to be kept."""

    def __init__(self, corpus: Corpus, split: Split, system: str, classes: list[Label]) -> None:
        self._corpus, self._split, self._system, self._classes = corpus, split, system, classes
        self._outcomes, self._parameters = list[Any](), 0
        self.caveats = [*split.caveats, *corpus.caveats]

    def add(self, model: Model, clips: Integers) -> None:
        corpus = self._corpus
        self._parameters = max(self._parameters, model.parameters)
        for clip, scores in zip(clips.tolist(), corpus.scored_by(model, clips), strict=True):
            self._outcomes.append(corpus.task.outcome(model, corpus, clip, scores, self._classes))

    def result(self) -> AnyEvaluation:
        corpus, dataset, folds = self._corpus, self._corpus.dataset, self._split.folds
        tested = np.concatenate([fold.test for fold in folds])
        return corpus.task.result(
            corpus,
            self._outcomes,
            system=self._system,
            classes=self._classes,
            clips=[dataset.clips[index] for index in tested],
            identities=[_identity(dataset.clips[index]) for index in tested],
            folds=np.arange(len(folds)).repeat([len(fold.test) for fold in folds]),
            groups=corpus.groups[tested],
            split=self._split.description,
            caveats=self.caveats,
            silent_clips=sum(not clip.windows for clip in corpus.clips),
            parameters=self._parameters,
            columns={key: [own[i] for i in tested] for key, own in dataset.columns.items()},
        )


def _overlap(model: Model, corpus: Corpus) -> Iterator[str]:
    sounds, groups = set(model.training.fingerprints.tolist()), set(model.training.groups.tolist())
    same = related = 0
    for clip, name in zip(corpus.clips, corpus.dataset.groups, strict=True):
        if sounds.intersection(clip.hashes):
            same += 1
        elif name is not None and group_hash(name) in groups:
            related += 1
    if same:
        yield (
            f"This data overlaps the training data, so the figure is too high: {same} of "
            f"{len(corpus.clips)} clips are from audio that the model was trained on."
        )
    if related:
        yield (
            "The model was trained on a group of the same name as that of "
            f"{counted(related, 'clip')}. If it is the same recording, this data overlaps the "
            "training data, and the figure is too high."
        )


def _identity(clip: Clip) -> Hashable:
    """What a clip is known by, however it was analysed and however its path was typed."""
    if isinstance(clip, Audio | Spectrogram):
        return window_hash(clip)
    excerpt = as_excerpt(clip)
    return replace(excerpt, path=os.path.realpath(excerpt.path))
