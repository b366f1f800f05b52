"""A trained model: a system's settings and its stages."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, structs
from numpy.typing import NDArray

from soundscene.audio.clips import Clip, as_clips, size_of
from soundscene.audio.levels import decibels, envelope
from soundscene.base.arrays import Floats
from soundscene.base.errors import InputError, SoundsceneError, UsageError, note, some
from soundscene.base.files import PathLike
from soundscene.base.outputs import OutputFile
from soundscene.base.parallel import Workers
from soundscene.features.network import NetworkFile
from soundscene.model.analysis import Analysis
from soundscene.model.archive import checksum_of, read_archive, unusable, write_archive
from soundscene.model.chain import Chain, Familiarity, Scores, stacked
from soundscene.model.decisions import Decision, Scored, Sigmoid
from soundscene.model.describer import Describer, Window, WindowViews, check_widths
from soundscene.model.provenance import BandProfile, Measured, Training
from soundscene.model.results import Label, Prediction, Segment
from soundscene.model.stages import FilterBank, Frozen, Fusion, Standardise, count_values
from soundscene.model.stream import Stream
from soundscene.primitives.dispatch import uncompiled
from soundscene.systems.front_ends import Samples
from soundscene.systems.settings import Branch, Recipe, System

MOST_CLASSES = 1000


class Model(Frozen, frozen=True):
    """A trained classifier or detector, as `soundscene.load` returns it. It needs no scikit-learn.

    `chains` has one for each branch of `system`. Probabilities follow the order of `classes`.
    """

    classes: Annotated[list[Label], Meta(min_length=1, max_length=MOST_CLASSES)]
    system: System
    analysis: Analysis
    chains: tuple[Chain, ...]
    fusion: Fusion
    decision: Decision
    calibrated: bool
    familiarity: Familiarity
    training: Training
    profile: BandProfile | None = None
    measured: Measured | None = None

    def __repr__(self) -> str:
        return f"<soundscene.Model {self.system.name!r} with {len(self.classes)} classes>"

    @property
    def is_detector(self) -> bool:
        """Whether it gives every class that is present, and not just the most probable."""
        return isinstance(self.decision, Sigmoid)

    @property
    def thresholds(self) -> dict[Label, float]:
        """The probability at which a detector reports each class. A classifier has none."""
        if not isinstance(self.decision, Sigmoid):
            return {}
        return dict(zip(self.classes, self.decision.thresholds.tolist(), strict=True))

    @property
    def clip_hop(self) -> float:
        """Seconds between the windows that give a whole clip's verdict."""
        return self.decision.hop(self.analysis.window, whole=True)

    @property
    def describer(self) -> Describer:
        """What turns a clip into the rows that the model scores."""
        return Describer(self.analysis, self.system.recipes)

    @property
    def parameters(self) -> int:
        """How many learned numbers give the probabilities, not counting a network's."""
        stages = [(chain.preparation, chain.classifier) for chain in self.chains]
        return count_values((*stages, self.fusion))

    @property
    def filter_banks(self) -> list[tuple[Branch, FilterBank]]:
        """Each branch that has a filter bank, with that stage."""
        return [
            (branch, stage)
            for branch, chain in zip(self.system.branches, self.chains, strict=True)
            for stage in chain.preparation
            if isinstance(stage, FilterBank)
        ]

    def predict(self, clips: Iterable[Clip], *, n_jobs: int | None = 1) -> NDArray[Any]:
        """The most probable class of each clip, even a silent or unfamiliar one.

        A detector gives each clip's set of classes.
        """
        probabilities = self.predict_proba(clips, n_jobs=n_jobs)
        if self.is_detector:
            return np.array([set(self._present(row)) for row in probabilities], object)
        return np.array([self.classes[index] for index in probabilities.argmax(axis=1)])

    def predict_proba(self, clips: Iterable[Clip], *, n_jobs: int | None = 1) -> Floats:
        """Probabilities of shape (clips, classes). A silent clip's are equal, or a detector's 0."""
        workers = Workers(n_jobs, processes=self.system.is_saveable)
        results = workers.map("Classifying", self.classify, as_clips(clips), size_of)
        rows = [list(prediction.probabilities.values()) for _, prediction in results]
        return np.array(rows).reshape(-1, len(self.classes))

    def classify(self, clip: Clip) -> Prediction:
        """The verdict on a whole clip: from its windows' mean score, or a detector's best."""
        start, end = np.inf, 0.0

        def scored() -> Iterator[Scored]:
            nonlocal start, end
            for window in self.describer.windows(clip, hop=self.clip_hop):
                start, end = min(start, window.start), window.end
                scores = self._score_window(window)
                values = None if scores is None else np.append(*scores)
                yield Scored(window.start, window.end, window.weight, values)

        pooled = self.decision.pooled(scored())
        return self.prediction(pooled, start, end)

    def windows(self, clip: Clip, *, hop: float | None = None) -> Iterator[Prediction]:
        """A verdict on each window of a clip, one every `hop` seconds.

        By default that is half a window, or a quarter for a detector.
        """
        return map(self._judge, self.describer.windows(clip, hop=self._hop(hop)))

    def timeline(self, clip: Clip, *, smoothing: float | None = None) -> list[Segment]:
        """A recording of any length as segments of one scene each, or as events, in order."""
        found = self.segments(self.windows(clip), smoothing=smoothing)
        return sorted(found, key=lambda segment: segment.start)

    def segments(
        self, windows: Iterable[Prediction], *, smoothing: float | None = None
    ) -> Iterator[Segment]:
        """The timeline of some windows. Timelines and summaries both come through here."""
        return self.decision.segments(windows, smoothing)

    def stream(self, rate: int, *, hop: float | None = None) -> Stream:
        """A stream to push samples of this rate into. It gives the verdicts of `windows`."""
        return Stream(rate, self.describer, self._hop(hop), self._judge)

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write the model file, whole or not at all. Only `force` replaces other work."""
        write_archive(OutputFile(path, "model", force), self)
        for network in self.system.networks:
            beside = Path(path).with_name(str(network))
            if not beside.is_file() or NetworkFile(beside) != network:
                note(f"{path}: will look for {network} beside itself: put that network there")

    def measured_as(self, measured: Measured) -> "Model":
        """The same model, with a record of how it scored."""
        return structs.replace(self, measured=measured)

    def with_thresholds(self, thresholds: float | Mapping[Any, float]) -> "Model":
        """The same detector with one threshold for every class, or new ones for some."""
        if not isinstance(self.decision, Sigmoid):
            raise UsageError("only a detector has thresholds: train one with --detect")
        own = {str(label): threshold for label, threshold in self.thresholds.items()}
        new = thresholds if isinstance(thresholds, Mapping) else dict.fromkeys(own, thresholds)
        for label, threshold in new.items():
            if str(label) not in own:
                raise UsageError(f"the model has no class {label!r}, only {some(list(own), 20)}")
            if not 0 < threshold <= 1:
                raise UsageError(f"a threshold must be over 0 and at most 1, got {threshold}")
            own[str(label)] = threshold
        decision = structs.replace(self.decision, thresholds=np.array(list(own.values()), float))
        return structs.replace(self, decision=decision, measured=None)

    def try_out(self) -> None:
        """Score a second of silence, which fails unless every array has the shape it should."""
        self.describer.check()
        for network in self.system.networks:
            network.content()
        logits = self.score_rows([self.describer.silence().rows]).logits
        if logits.shape != (1, len(set(self.classes))) or not np.isfinite(logits).all():
            raise ValueError("it does not give one score per class")
        if self.is_detector != (self.system.detection is not None) or not all(
            0 < threshold <= 1 for threshold in self.thresholds.values()
        ):
            raise ValueError("its decision does not suit its system")
        if len(self.classes) < 2 and not self.is_detector:
            raise ValueError("a classifier needs two classes")

    def checksum(self) -> str:
        """A hash of everything in the model."""
        return checksum_of(self)

    def score(self, windows: Mapping[Recipe, Sequence[Floats]]) -> Scores:
        """Score windows from their rows under each recipe. Every prediction comes through here."""
        pairs = list(zip(self.system.branches, self.chains, strict=True))
        for branch, chain in pairs:
            if isinstance(branch.recipe.front_end, Samples) and isinstance(
                first := chain.preparation[0], Standardise
            ):
                check_widths([len(first.mean), windows[branch.recipe][0].shape[1]], [branch.recipe])
        each = stacked([chain.score(windows[branch.recipe]) for branch, chain in pairs])
        return Scores(self.fusion.apply(each.logits), self.familiarity.apply(each.familiarity))

    def score_rows(self, windows: Sequence[Sequence[Floats]]) -> Scores:
        """Score windows that each have their rows in the order of the describer's recipes."""
        return self.score(dict(zip(self.system.recipes, zip(*windows, strict=True), strict=True)))

    def score_views(self, windows: Sequence[WindowViews]) -> Scores:
        """Score windows from their view under each front end."""
        return self.score_rows(list(map(self.describer.rows, windows)))

    def prediction(self, scores: Scores | None, start: float = 0, end: float = 0) -> Prediction:
        """The verdict from the scores of one window or one clip; None stands for silence."""
        if scores is None:
            equal = dict.fromkeys(self.classes, 0.0 if self.is_detector else 1 / len(self.classes))
            return Prediction(
                start, end, None, False, equal, labels=() if self.is_detector else None
            )
        probabilities, familiarity = (
            self.decision.apply(scores.logits[0]),
            scores.familiarity.item(),
        )
        by_class = dict(zip(self.classes, probabilities.tolist(), strict=True))
        label = self.classes[probabilities.argmax()]
        labels = self._present(probabilities) if self.is_detector else None
        return Prediction(start, end, label, familiarity >= 0, by_class, familiarity, labels=labels)

    def _present(self, probabilities: Floats) -> tuple[Label, ...]:
        reached = np.flatnonzero(probabilities >= list(self.thresholds.values()))
        return tuple(self.classes[i] for i in sorted(reached, key=lambda i: -probabilities[i]))

    def _hop(self, hop: float | None) -> float:
        return self.decision.hop(self.analysis.window) if hop is None else hop

    def _judge(self, window: Window) -> Prediction:
        verdict = self.prediction(self._score_window(window), window.start, window.end)
        if window.samples is None:
            return verdict
        powers = envelope(window.samples)
        return replace(verdict, level=decibels(sum(powers) / len(powers)), envelope=powers)

    def _score_window(self, window: Window) -> Scores | None:
        return self.score_rows([window.rows]) if window.rows else None


def load(path: PathLike) -> Model:
    """Read a model file. Nothing in the file is run, and a damaged one is refused."""
    model = read_archive(path, Model)
    try:
        uncompiled(model.try_out)()
    except SoundsceneError as error:
        raise InputError(f"{path}: {error}") from error
    except (ValueError, IndexError) as error:
        raise unusable(path, f"its parts do not fit together: {error}") from error
    return model
