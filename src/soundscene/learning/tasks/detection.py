"""Finding every class that is present, and when."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
from msgspec import structs

from soundscene.audio.clips import path_of
from soundscene.base.errors import some
from soundscene.base.parallel import Workers
from soundscene.base.wording import counted
from soundscene.data.dataset import Dataset
from soundscene.data.regions import Unlabelled, is_region
from soundscene.evaluation.detector_result import DetectionEvaluation, Tested
from soundscene.evaluation.trials import trials_of
from soundscene.learning.corpus import Corpus, check_training, describe, readable
from soundscene.learning.leakage.shortcuts import choose_analysis
from soundscene.learning.tasks.detector_training import DetectorTraining, decision_at
from soundscene.learning.tasks.frame_training import frame_branch
from soundscene.learning.tasks.segmentation import cut_to_fit, detection_window
from soundscene.learning.tasks.task import Task
from soundscene.model.describe.analysis import SHORTEST_SIGNAL, Header
from soundscene.model.describe.describer import Describer, describer_of
from soundscene.model.model import Model
from soundscene.model.settings import System
from soundscene.model.systems import SystemLike, as_detector
from soundscene.model.verdicts.decisions import Sigmoid
from soundscene.model.verdicts.predictions import Label
from soundscene.model.verdicts.scores import Steps, WindowScores


@dataclass(frozen=True)
class Detection(Task):
    """Whole recordings are examples, in overlapping windows and with mixtures.

    `false_alarms` and `unlabelled` are as the user gave them, and `reason` says why the task was
    chosen unasked.
    """

    false_alarms: float | None = None
    unlabelled: Unlabelled | None = None
    reason: str = ""

    def form(self, system: System) -> System:
        return as_detector(system)

    def systems(
        self, names: Sequence[SystemLike], settings: Mapping[str, object] | None = None
    ) -> list[System]:
        rate = {} if self.false_alarms is None else {"false_alarms": self.false_alarms}
        return super().systems(names, {**(settings or {}), **rate})

    def remarks(self, dataset: Dataset) -> Iterator[str]:
        if self.reason:
            yield f"As {self.reason}, this is a detector: it gives every class that is present."
        taken = dataset.for_detection(self.unlabelled)
        pairs = list(zip(taken.clips, taken.annotations, strict=True))
        marked = {path_of(clip) or id(clip) for clip, one in pairs if one.is_timed and one.events}
        empty = sum(not one.events and path_of(clip) not in marked for clip, one in pairs)
        timed = len(marked)
        sources = [f"the unlabelled rest of {counted(timed, 'recording')}"] if timed else []
        if empty:
            sources.append(f"{counted(empty, 'clip')} with no class")
        yield f"Background: {', and '.join(sources) or 'none'}."
        if self.unlabelled is None and any(is_region(c) and not one.is_timed for c, one in pairs):
            which = "the other" if timed else "the"
            cause = "say it is unheard" if dataset.is_rest_unheard else "say what is background"
            yield (
                f"The rest of {which} recordings is left out, as the labels {cause}. If nobody "
                "heard a class there, use --unlabelled background."
            )

    def describe(
        self, dataset: Dataset, systems: Sequence[System], workers: Workers, seed: int
    ) -> Corpus:
        check_training(dataset, seed)
        dataset, headers = readable(dataset.for_detection(self.unlabelled), workers)
        window = systems[0].window or detection_window(dataset, [one.seconds for one in headers])
        # A brief region will be widened to the window, so its length tells nothing.
        widened = [
            header._replace(seconds=window) if is_region(clip) else header
            for clip, header in zip(dataset.clips, headers, strict=True)
        ]
        # Mixtures fill most padding with background, and every class would pay for briefer windows.
        analysis = choose_analysis(dataset, widened, systems[0], workers, window, SHORTEST_SIGNAL)
        analysis = structs.replace(analysis, pieces=1, filled=max(analysis.filled, analysis.window))
        frames = frame_branch(dataset.annotations)
        framed = tuple(structs.replace(system, frames=frames) for system in systems)
        hop = decision_at(np.zeros(0)).hop(analysis.window)
        corpus = self._describe(dataset, headers, describer_of(analysis, framed), hop, workers)
        return replace(corpus, systems=framed)

    def describe_for(self, model: Model, dataset: Dataset, workers: Workers) -> Corpus:
        dataset = dataset.for_detection(self.unlabelled)
        dataset, unknown = dataset.in_classes(model.classes, keep=True)
        corpus = self._describe(
            *readable(dataset, workers), model.describer, model.clip_hop, workers
        )
        caveat = f"Taken as background, as the model has no such class: {some(unknown)}."
        return replace(corpus, caveats=(*corpus.caveats, caveat)) if unknown else corpus

    def cut_for(
        self, models: Sequence[Model], dataset: Dataset, workers: Workers
    ) -> tuple[Dataset, tuple[str, ...]]:
        dataset, headers = readable(dataset.for_detection(self.unlabelled), workers)
        window = max(model.analysis.window for model in models)
        hop = min(model.clip_hop for model in models)
        cut, caveats = cut_to_fit(dataset, [header.seconds for header in headers], window, hop)
        return replace(cut, unlabelled="ignore"), caveats

    def training_set(
        self, corpus: Corpus, clips: list[int], classes: list[Label], workers: Workers, seed: int
    ) -> DetectorTraining:
        return DetectorTraining(corpus, clips, classes, workers, seed)

    def outcome(
        self,
        model: Model,
        corpus: Corpus,
        clip: int,
        scores: list[WindowScores],
        classes: list[Label],
    ) -> Tested:
        decision = cast("Sigmoid", model.decision)
        steps = Steps.joined(decision.steps(scores, len(model.classes)))
        known = np.array([label in model.classes for label in classes])
        logits, levels = np.full((len(steps.logits), len(classes)), -np.inf), np.zeros(len(classes))
        logits[:, known], levels[known] = steps.logits, decision.levels
        trials = trials_of(steps._replace(logits=logits), corpus.dataset.annotations[clip], classes)
        own = corpus.dataset.annotations[clip]
        return Tested(trials, known, levels, decision.release, own.is_timed or not own.events)

    def result(self, corpus: Corpus, outcomes: list[Any], **facts: Any) -> DetectionEvaluation:
        is_timed = any(one.is_timed for one in corpus.dataset.annotations)
        return DetectionEvaluation(tests=outcomes, trial="second" if is_timed else "clip", **facts)

    def _describe(
        self,
        dataset: Dataset,
        headers: Sequence[Header],
        describer: Describer,
        hop: float,
        workers: Workers,
    ) -> Corpus:
        seconds = [header.seconds for header in headers]
        dataset, caveats = cut_to_fit(dataset, seconds, describer.analysis.window, hop)
        return replace(describe(self, dataset, describer, workers, hop=hop), caveats=caveats)
