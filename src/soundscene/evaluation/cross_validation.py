"""Testing systems on clips whose recordings they were not trained on."""

import os
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from soundscene.audio.clips import Audio, Clip, Spectrogram, as_excerpt
from soundscene.base.arrays import Integers
from soundscene.base.errors import InputError, some
from soundscene.base.files import PathLike
from soundscene.base.parallel import Workers
from soundscene.base.wording import counted
from soundscene.data.dataset import Dataset, Fold, dataset_of
from soundscene.evaluation.detection import DetectionEvaluation, Tested
from soundscene.evaluation.result import Evaluation
from soundscene.evaluation.splitting import Split, split_of
from soundscene.learning.corpus import Corpus, describe, describe_for
from soundscene.learning.detector import trainer_for
from soundscene.learning.fingerprints import group_hash, window_hash
from soundscene.learning.trials import trials_of
from soundscene.model.chain import Scores
from soundscene.model.decisions import Scored, Sigmoid
from soundscene.model.model import Model
from soundscene.model.results import Label, Prediction
from soundscene.systems.settings import System
from soundscene.systems.table import SystemLike, find_system, with_false_alarms

_TOO_FEW = "Some folds had too few recordings to tune or calibrate on."


class _Judged(NamedTuple):
    """What is kept of one fold's model: a classifier's `verdicts`, or a detector's `tests`."""

    verdicts: list[Prediction]
    tests: list[Tested]
    parameters: int
    lacked_folds: bool


def evaluate(
    clips: Iterable[Clip],
    labels: Iterable[Any],
    system: SystemLike = "default",
    groups: Iterable[Any] | None = None,
    folds: Iterable[Any] | None = None,
    *,
    settings: Mapping[str, object] | None = None,
    columns: Mapping[str, Iterable[Any]] | None = None,
    detect: bool = False,
    false_alarms: float | None = None,
    n_jobs: int | None = 1,
    seed: int = 0,
    cache: PathLike | None = None,
) -> Any:
    """Cross-validate a system: a name, a function of a window's `Audio`, or a list to fuse.

    `groups` names each clip's recording; without it the groups are found from the paths and the
    sound. `folds` is a fold id per clip, or pairs of train and test indices; without it there are
    five folds that keep each group whole. `columns` holds other facts about each clip, for
    `Evaluation.by`. `cache` is a folder that keeps the files' descriptors for next time.

    The result is an `Evaluation`. With `detect` or `false_alarms`, or with labels that only a
    `SceneDetector` takes, it is that detector's `DetectionEvaluation`.
    """
    dataset = dataset_of(clips, labels, groups, folds, columns)
    detect = detect or false_alarms is not None or dataset.needs_detector
    systems = [find_system(system, with_false_alarms(settings, false_alarms), detect=detect)]
    workers = Workers(n_jobs, cache=cache)
    return cross_validate(describe(dataset, systems, workers, seed), systems, workers, seed)[0]


def cross_validate(
    corpus: Corpus,
    systems: Sequence[System],
    workers: Workers,
    seed: int,
    on_model: Callable[[Model], None] = lambda model: None,
) -> list[Any]:
    """Train and test each system on the same folds. `on_model` sees each fold's models.

    Each gets an `Evaluation`, or for a detector's corpus a `DetectionEvaluation`.
    """
    split, classes = split_of(corpus, seed), list(corpus.dataset.class_counts())
    judged: list[list[_Judged]] = [[] for _ in systems]
    steps = len(split.folds) * len(systems)
    # Progress is counted in folds, so the trainer's own steps are not shown.
    quiet = replace(workers, progress=lambda task, done, total: None)
    workers.progress("Cross-validating", 0, steps)
    for number, fold in enumerate(split.folds):
        trainer = trainer_for(corpus, fold.train.tolist(), seed, quiet)
        for index, system in enumerate(systems):
            on_model(model := trainer.model(system))
            judged[index].append(_judge(model, classes, corpus, number, fold.test))
            workers.progress("Cross-validating", number * len(systems) + index + 1, steps)
    pairs = zip(systems, judged, strict=True)
    return [_result(system.name, own, classes, corpus, split) for system, own in pairs]


def evaluate_model(model: Model, dataset: Dataset, workers: Workers) -> Any:
    """Score a trained model on a data set, saying so if it was trained on any of it."""
    dataset = dataset.without_background() if model.is_detector else dataset
    dataset, unknown = dataset.in_classes(model.classes, keep=model.is_detector)
    corpus = describe_for(model, dataset, workers)
    everything = np.flatnonzero([clip.windows for clip in corpus.clips])
    if not everything.size:
        raise InputError("every clip is silent, so there is nothing to score")
    caveats = _overlap(model, corpus)
    if unknown:
        fate = "Taken as background" if model.is_detector else "Not scored"
        caveats.append(f"{fate}, as the model has no such class: {some(unknown)}.")
    description = f"no split: the trained model was tested on {counted(len(everything), 'clip')}"
    split = Split([Fold(everything[:0], everything)], description, caveats)
    judged = _judge(model, model.classes, corpus, 0, everything)._replace(lacked_folds=False)
    return _result(model.system.name, [judged], model.classes, corpus, split)


def _overlap(model: Model, corpus: Corpus) -> list[str]:
    sounds, groups = set(model.training.fingerprints.tolist()), set(model.training.groups.tolist())
    same = related = 0
    for clip, name in zip(corpus.clips, corpus.dataset.groups, strict=True):
        if sounds.intersection(clip.hashes):
            same += 1
        elif name is not None and group_hash(name) in groups:
            related += 1
    certain = (
        f"This data overlaps the training data, so the figure is too high: {same} of "
        f"{len(corpus.clips)} clips are from audio that the model was trained on."
    )
    likely = (
        f"The model was trained on a group of the same name as that of {counted(related, 'clip')}. "
        "If it is the same recording, this data overlaps the training data, and the figure is "
        "too high."
    )
    return [caveat for caveat, count in ((certain, same), (likely, related)) if count]


def predict_described(model: Model, corpus: Corpus, indices: Integers) -> list[Prediction]:
    """A model's verdict on some of a corpus's clips, from the rows that are at hand."""
    return [model.prediction(model.decision.pooled(own)) for own in _scored(model, corpus, indices)]


def _scored(model: Model, corpus: Corpus, indices: Integers) -> Iterator[list[Scored]]:
    rows = {recipe: corpus.rows(recipe, indices) for recipe in model.system.recipes}
    is_heard = any(corpus.clips[index].windows for index in indices)
    return corpus.scored(indices, model.score(rows) if is_heard else Scores(*np.zeros((2, 0))))


def _judge(
    model: Model, classes: list[Label], corpus: Corpus, fold: int, test: Integers
) -> _Judged:
    facts = model.parameters, model.system.calibrate and not model.calibrated
    if not model.is_detector:
        return _Judged(predict_described(model, corpus, test), [], *facts)
    clips = zip(test.tolist(), _scored(model, corpus, test), strict=True)
    return _Judged([], [_tested(model, classes, corpus, fold, *clip) for clip in clips], *facts)


def _result(
    name: str, folds: Sequence[_Judged], classes: list[Label], corpus: Corpus, split: Split
) -> Evaluation | DetectionEvaluation:
    parameters = max(fold.parameters for fold in folds)
    if any(fold.lacked_folds for fold in folds):
        split = split._replace(caveats=[*split.caveats, _TOO_FEW])
    if corpus.detection is None:
        verdicts = [verdict for fold in folds for verdict in fold.verdicts]
        return _evaluation(name, classes, corpus, split, verdicts, parameters)
    tests = [test for fold in folds for test in fold.tests]
    silent = sum(not clip.windows for clip in corpus.clips)
    is_timed = any(isinstance(labels, tuple) for labels in corpus.dataset.labels)
    return DetectionEvaluation(
        name, classes, tests, split.description, split.caveats, silent, parameters, is_timed
    )


def _tested(
    model: Model, classes: list[Label], corpus: Corpus, fold: int, index: int, windows: list[Scored]
) -> Tested:
    """One clip's trials under a detector, in the columns of all the `classes`."""
    dataset, known = corpus.dataset, np.array([label in model.thresholds for label in classes])
    assert isinstance(model.decision, Sigmoid)
    trials = trials_of(windows, dataset.labels[index], model.classes, model.decision.release)

    def widened(values: Any) -> Any:
        wide = np.zeros((*values.shape[:-1], len(classes)), values.dtype)
        wide[..., known] = values
        return wide

    return Tested(
        clip=dataset.clips[index],
        identity=_identity(dataset.clips[index]),
        fold=fold,
        group=int(corpus.groups[index]),
        columns={heading: cells[index] for heading, cells in dataset.columns.items()},
        spans=trials.spans,
        truth=widened(trials.truth),
        probabilities=widened(model.decision.apply(trials.logits)),
        thresholds=np.array([model.thresholds.get(label, np.inf) for label in classes]),
        known=known,
        seconds=widened(trials.seconds[:-1]),
        peak_classes=np.flatnonzero(known)[trials.peaks.classes],
        peak_probabilities=model.decision.apply(trials.peaks.logits),
        peak_times=trials.peaks.times,
    )


def _evaluation(
    name: str,
    classes: list[Label],
    corpus: Corpus,
    split: Split,
    predictions: list[Prediction],
    parameters: int,
) -> Evaluation:
    tested = np.concatenate([fold.test for fold in split.folds])
    number = {label: index for index, label in enumerate(classes)}
    return Evaluation(
        system=name,
        classes=classes,
        clips=[corpus.dataset.clips[index] for index in tested],
        truth=np.array([number[corpus.labels[index]] for index in tested]),
        probabilities=np.array([[p.probabilities.get(c, 0) for c in classes] for p in predictions]),
        familiar=np.array([prediction.familiar for prediction in predictions]),
        folds=np.arange(len(split.folds)).repeat([len(fold.test) for fold in split.folds]),
        groups=corpus.groups[tested],
        split=split.description,
        caveats=split.caveats,
        parameters=parameters,
        columns={key: [own[i] for i in tested] for key, own in corpus.dataset.columns.items()},
        identities=[_identity(corpus.dataset.clips[index]) for index in tested],
        silent_clips=sum(not clip.windows for clip in corpus.clips),
    )


def _identity(clip: Clip) -> Hashable:
    """What a clip is known by, however it was analysed and however its path was typed."""
    if isinstance(clip, Audio | Spectrogram):
        return window_hash(clip)
    excerpt = as_excerpt(clip)
    return replace(excerpt, path=os.path.realpath(excerpt.path))
