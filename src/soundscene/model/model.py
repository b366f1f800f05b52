"""A trained model: a system's settings and its stages."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, NamedTuple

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
from soundscene.features.front_ends import Samples
from soundscene.features.network import NetworkFile
from soundscene.model.chain import Chain, Familiarity, stacked
from soundscene.model.describe.analysis import Analysis
from soundscene.model.describe.describer import (
    DescribedWindow,
    Describer,
    WindowViews,
    check_widths,
)
from soundscene.model.file.archive import checksum_of, read_archive, unusable, write_archive
from soundscene.model.file.provenance import BandProfile, Measured, Training
from soundscene.model.frames import FrameChain, Timing
from soundscene.model.settings import Branch, Recipe, System
from soundscene.model.stages import FilterBank, Frozen, Fusion, Standardise, count_values
from soundscene.model.stream import Stream
from soundscene.model.verdicts.decisions import Decision
from soundscene.model.verdicts.predictions import Label, Prediction, Segment, familiar_at
from soundscene.model.verdicts.scores import WindowScores
from soundscene.numerics.dispatch import uncompiled

MOST_CLASSES = 1000


class ModelScores(NamedTuple):
    """Logits (windows, classes), each window's familiarity, and any logits of its frames."""

    logits: Floats
    familiarity: Floats
    frames: Sequence[Floats] = ()

    def of_window(
        self, number: int, start: float, end: float, weight: float, filled: float
    ) -> WindowScores:
        """One window's scores. A short window was repeated until it was `filled` seconds long."""
        own = WindowScores(start, end, self.logits[number], float(self.familiarity[number]), weight)
        if not self.frames:
            return own
        frames = self.frames[number]
        return own._replace(frames=frames, frame_length=max(end - start, filled) / len(frames))


class Model(Frozen, frozen=True):
    """A trained classifier or detector, as `soundscene.load` returns it. It needs no scikit-learn.

    `chains` has one for each branch of `system`, and a detector's `frame_chain` and `timing` give
    its frames their logits. Probabilities follow the order of `classes`.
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
    frame_chain: FrameChain | None = None
    timing: Timing | None = None

    def __repr__(self) -> str:
        return f"<soundscene.Model {self.system.name!r} with {len(self.classes)} classes>"

    @property
    def is_detector(self) -> bool:
        """Whether it gives every class that is present, and not just the most probable."""
        return self.system.detection is not None

    @property
    def thresholds(self) -> dict[Label, float]:
        """The probability at which a detector reports each class. A classifier has none."""
        return dict(zip(self.classes, self.decision.thresholds.tolist(), strict=False))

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
        return count_values((*stages, self.fusion, self.frame_chain))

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
        return self.decision.answers(self._verdicts(clips, n_jobs))

    def predict_proba(self, clips: Iterable[Clip], *, n_jobs: int | None = 1) -> Floats:
        """Probabilities of shape (clips, classes). A silent clip's are equal, or a detector's 0."""
        rows = [list(one.probabilities.values()) for one in self._verdicts(clips, n_jobs)]
        return np.array(rows).reshape(-1, len(self.classes))

    def classify(self, clip: Clip) -> Prediction:
        """The verdict on a whole clip: from its windows' mean score, or a detector's best."""
        return self.verdict(map(self._scored, self.describer.windows(clip, hop=self.clip_hop)))

    def scores(self, clip: Clip, *, hop: float | None = None) -> Iterator[WindowScores]:
        """The scores of each window of a clip, one every `hop` seconds.

        By default that is half a window.
        """
        return map(self._scored_with_level, self.describer.windows(clip, hop=self._hop(hop)))

    def windows(self, clip: Clip, *, hop: float | None = None) -> Iterator[Prediction]:
        """A verdict on each window that `scores` gives."""
        return map(self._prediction, self.scores(clip, hop=hop))

    def timeline(self, clip: Clip, *, smoothing: float | None = None) -> list[Segment]:
        """A recording of any length as segments of one scene each, or as events, in order."""
        found = self.decision.segments(self.scores(clip), self.classes, smoothing)
        return sorted(found, key=lambda segment: segment.start)

    def segments(
        self, windows: Iterable[Prediction], *, smoothing: float | None = None
    ) -> Iterator[Segment]:
        """The timeline of the verdicts of `windows` or of a stream, each segment once settled."""
        return self.decision.segments((one.scores for one in windows), self.classes, smoothing)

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
        own = {str(label): self.thresholds.get(label) for label in self.classes}
        new = thresholds if isinstance(thresholds, Mapping) else dict.fromkeys(own, thresholds)
        for label, threshold in new.items():
            if str(label) not in own:
                raise UsageError(f"the model has no class {label!r}, only {some(list(own), 20)}")
            if not 0 < threshold <= 1:
                raise UsageError(f"a threshold must be over 0 and at most 1, got {threshold}")
            own[str(label)] = threshold
        decision = self.decision.with_thresholds(np.array(list(own.values()), float))
        return structs.replace(self, decision=decision, measured=None)

    def try_out(self) -> None:
        """Score a second of silence, which fails unless every array has the shape it should."""
        self.describer.check()
        for network in self.system.networks:
            network.content()
        logits = self.score_rows([self.describer.silence().rows]).logits
        if logits.shape != (1, len(set(self.classes))) or not np.isfinite(logits).all():
            raise ValueError("it does not give one score per class")
        if self.is_detector != bool(self.thresholds):
            raise ValueError("its decision does not suit its system")
        if not bool(self.system.frames) == bool(self.frame_chain) == bool(self.timing):
            raise ValueError("its frame branch is not whole")
        self.decision.check(len(self.classes))

    def checksum(self) -> str:
        """A hash of everything in the model."""
        return checksum_of(self)

    def score(self, windows: Mapping[Recipe, Sequence[Floats]]) -> ModelScores:
        """Score windows from their rows under each recipe. Every prediction comes through here."""
        pairs = list(zip(self.system.branches, self.chains, strict=True))
        for branch, chain in pairs:
            if isinstance(branch.recipe.front_end, Samples) and isinstance(
                first := chain.preparation[0], Standardise
            ):
                check_widths([len(first.mean), windows[branch.recipe][0].shape[1]], [branch.recipe])
        each = stacked([chain.score(windows[branch.recipe]) for branch, chain in pairs])
        logits, familiarity = (
            self.fusion.apply(each.logits),
            self.familiarity.apply(each.familiarity),
        )
        if not self.calibrated:
            familiarity = np.full(familiarity.shape, np.nan)
        if not (self.system.frames and self.frame_chain and self.timing):
            return ModelScores(logits, familiarity)
        scores = map(self.frame_chain.apply, windows[self.system.frames.recipe])
        frames = list(map(self.timing.apply, scores, logits))
        return ModelScores(np.stack([own.max(axis=0) for own in frames]), familiarity, frames)

    def score_rows(self, windows: Sequence[Sequence[Floats]]) -> ModelScores:
        """Score windows that each have their rows in the order of the describer's recipes."""
        return self.score(dict(zip(self.system.recipes, zip(*windows, strict=True), strict=True)))

    def score_views(self, windows: Sequence[WindowViews]) -> ModelScores:
        """Score windows from their view under each front end."""
        return self.score_rows(list(map(self.describer.rows, windows)))

    def verdict(self, windows: Iterable[WindowScores]) -> Prediction:
        """The verdict on a whole clip from the scores of its windows, at the `clip_hop`."""
        start, end = np.inf, 0.0

        def spanned() -> Iterator[WindowScores]:
            nonlocal start, end
            for window in windows:
                start, end = min(start, window.start), window.end
                yield window

        if (pooled := self.decision.pooled(spanned(), len(self.classes))) is None:
            return self._prediction(WindowScores(start, end, None))
        return self._prediction(WindowScores(start, end, pooled[:-1], pooled[-1].item()))

    def _verdicts(self, clips: Iterable[Clip], n_jobs: int | None) -> list[Prediction]:
        workers = Workers(n_jobs, processes=self.system.is_saveable)
        return [
            one for _, one in workers.map("Classifying", self.classify, as_clips(clips), size_of)
        ]

    def _prediction(self, scores: WindowScores) -> Prediction:
        logits, powers = scores.logits, scores.envelope
        if logits is None:
            probabilities, label = self.decision.of_silence(len(self.classes)), None
        else:
            probabilities, label = self.decision.apply(logits), self.classes[logits.argmax()]
        familiar = logits is not None and familiar_at(scores.familiarity)
        return Prediction(
            start=scores.start,
            end=scores.end,
            label=label,
            familiar=familiar,
            probabilities=dict(zip(self.classes, probabilities.tolist(), strict=True)),
            familiarity=None if familiar is None else scores.familiarity,
            level=decibels(sum(powers) / len(powers)) if powers else None,
            labels=self.decision.present(logits, self.classes),
            scores=scores,
        )

    def _hop(self, hop: float | None) -> float:
        return self.decision.hop(self.analysis.window) if hop is None else hop

    def _judge(self, window: DescribedWindow) -> Prediction:
        return self._prediction(self._scored_with_level(window))

    def _scored(self, window: DescribedWindow) -> WindowScores:
        if not window.rows:
            return WindowScores(window.start, window.end, None)
        scores = self.score_rows([window.rows])
        return scores.of_window(0, window.start, window.end, window.weight, self.analysis.filled)

    def _scored_with_level(self, window: DescribedWindow) -> WindowScores:
        powers = () if window.samples is None else envelope(window.samples)
        return self._scored(window)._replace(envelope=powers)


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
