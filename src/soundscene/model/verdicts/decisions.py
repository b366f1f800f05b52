"""The last stage: from scores over time to probabilities, a clip's verdict and a timeline.

It is all that sets a detector apart from a classifier once they are trained.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated, Any, NamedTuple, TypeAlias

import numpy as np
from msgspec import Meta, structs
from numpy.typing import NDArray

from soundscene.audio.levels import level_of
from soundscene.audio.windows import SHORTEST_HOP
from soundscene.base.arrays import Floats, Integers, weighted_mean
from soundscene.base.errors import UsageError
from soundscene.model.stages import Frozen, log_sum_exp, sigmoid, softmax
from soundscene.model.verdicts.events import find_events
from soundscene.model.verdicts.predictions import Label, Prediction, Segment, familiar_at
from soundscene.model.verdicts.scenes import find_scenes
from soundscene.model.verdicts.scores import Steps, WindowScores, frame_steps, mean_steps

Windows: TypeAlias = Iterable[WindowScores]
Spans: TypeAlias = list[tuple[float, float]]

RELEASE = 1.0  # The usual hysteresis of a new detector's events, in nats.
LEAST_EVIDENCE = 0.05  # In nats; any less is as good as none.
LONGEST_SMOOTHING = 3600.0
_CLEAREST_WINDOWS = 2
_UNREACHED = 1e6  # A logit; a graph has no use for infinity.


class Marked(NamedTuple):
    """Segments, the silences that they leave out, and where the sound is unfamiliar."""

    segments: list[Segment]
    silences: Spans
    unfamiliar: Spans


class Softmax(Frozen, frozen=True):
    """The decision of a classifier, whose classes exclude each other."""

    @property
    def thresholds(self) -> Floats:
        """There are none."""
        return np.zeros(0)

    def with_thresholds(self, thresholds: Floats) -> "Softmax":
        """Refuse."""
        raise UsageError("only a detector has thresholds: train one with --detect")

    def check(self, classes: int) -> None:
        """Refuse a model file that has too few classes."""
        if classes < 2:
            raise ValueError("a classifier needs two classes")

    def apply(self, logits: Floats) -> Floats:
        """Probabilities over the last axis."""
        return softmax(logits)

    def of_silence(self, classes: int) -> Floats:
        """The probabilities where there is no sound."""
        return np.full(classes, 1 / classes)

    def present(self, logits: Floats | None, classes: Sequence[Label]) -> None:
        """A verdict has no `labels` beside its one `label`."""

    def answers(self, verdicts: Sequence[Prediction]) -> NDArray[Any]:
        """The most probable class of each verdict, even a silent one."""
        shares = (verdict.probabilities for verdict in verdicts)
        return np.array([max(own, key=own.__getitem__) for own in shares])

    def hop(self, window: float, *, whole: bool = False) -> float:
        """Seconds between the windows of a timeline, or of the verdict on a `whole` clip."""
        return window if whole else window / 2

    def pooled(self, windows: Windows, classes: int) -> Floats | None:
        """A clip's logits and then its familiarity: the weighted mean over its windows of sound."""
        return weighted_mean(
            (one.weight, np.append(one.logits, one.familiarity))
            for one in windows
            if one.logits is not None
        )

    def segments(
        self, windows: Windows, classes: Sequence[Label], smoothing: float | None
    ) -> Iterator[Segment]:
        """Segments of one scene each."""
        return find_scenes(windows, classes, _checked(smoothing))

    def marked(self, windows: Windows, classes: Sequence[Label], smoothing: float | None) -> Marked:
        """Scenes cover the whole recording, its silences too."""
        scenes = list(self.segments(windows, classes, smoothing))
        return Marked(scenes, [], [(one.start, one.end) for one in scenes if one.is_unfamiliar])

    def leads(self, logits: Floats) -> Floats:
        """How far each logit is ahead of the mean of the others, as only differences count."""
        count = logits.shape[-1]
        leads: Floats = (logits - logits.mean(axis=-1, keepdims=True)) * count / (count - 1)
        return leads

    def lead(self, logits: Floats, winner: int, rival: int) -> Floats:
        """The log odds that an explanation accounts for: of one class against another."""
        return logits[..., winner] - logits[..., rival]

    def likeness(self, logits: Floats, winner: int, rival: int) -> Floats:
        """How well a sound serves as the rival in an explanation."""
        return logits[..., rival] - log_sum_exp(logits)

    def deciding(self, leads: Floats, most: int) -> Integers:
        """The windows that explain a clip: evenly spaced ones that agree with its verdict."""
        agreeing = np.flatnonzero(leads > -LEAST_EVIDENCE)
        return agreeing[:: -(-len(agreeing) // most)]

    def outputs(self, frames: Sequence[Floats]) -> dict[str, Floats]:
        """What an exported model gives for this decision, beside its probabilities."""
        return {}

    def metadata(self) -> dict[str, object]:
        """What the host of an exported model needs for this decision."""
        return {}


class Sigmoid(Frozen, frozen=True):
    """The decision of a detector: a class is present where its probability reaches its threshold.

    `overlap` windows cover each moment. Its logit is that of a frame if the model decides
    `by_frames`, and else their mean. An event reaches from its peak to where the logit falls
    `release` under the threshold's. The methods are `Softmax`'s.
    """

    thresholds: Floats
    overlap: Annotated[int, Meta(ge=1, le=16)] = 4
    release: Annotated[float, Meta(ge=0, le=10)] = RELEASE
    by_frames: bool = False

    @property
    def levels(self) -> Floats:
        """The thresholds as logits. That of 1 is never reached."""
        with np.errstate(divide="ignore"):
            levels: Floats = np.log(self.thresholds) - np.log1p(-self.thresholds)
        return levels

    def steps(self, windows: Windows, classes: int) -> Iterator[Steps]:
        """The scores of consecutive moments, from those of overlapping windows."""
        return (frame_steps if self.by_frames else mean_steps)(windows, classes)

    def with_thresholds(self, thresholds: Floats) -> "Sigmoid":
        """The same decision at other thresholds."""
        return structs.replace(self, thresholds=thresholds)

    def check(self, classes: int) -> None:
        """Refuse a model file whose thresholds are not a probability for each class."""
        if self.thresholds.shape != (classes,) or not all(0 < p <= 1 for p in self.thresholds):
            raise ValueError("its thresholds do not suit its classes")

    def apply(self, logits: Floats) -> Floats:
        """Each class's own probability."""
        return sigmoid(logits)

    def of_silence(self, classes: int) -> Floats:
        """Silence holds no class."""
        return np.zeros(classes)

    def present(self, logits: Floats | None, classes: Sequence[Label]) -> tuple[Label, ...]:
        """The classes that reach their thresholds, the most probable first."""
        if logits is None:
            return ()
        order = np.argsort(-logits, kind="stable")
        return tuple(classes[index] for index in order[(logits >= self.levels)[order]])

    def answers(self, verdicts: Sequence[Prediction]) -> NDArray[Any]:
        """Each verdict's set of classes."""
        return np.array([set(verdict.present) for verdict in verdicts], object)

    def hop(self, window: float, *, whole: bool = False) -> float:
        """Seconds between windows. A clip has a class if and only if its timeline does."""
        return max(window / self.overlap, SHORTEST_HOP)

    def pooled(self, windows: Windows, classes: int) -> Floats | None:
        """Each class's logit at its best moment, and then the mean familiarity."""
        best, familiarity, seconds = np.full(classes, -np.inf), 0.0, 0.0
        for steps in self.steps(windows, classes):
            lengths = (steps.ends - steps.starts) * steps.is_heard
            best = np.maximum(best, steps.logits.max(axis=0))
            familiarity += float(lengths @ steps.familiarity)
            seconds += float(lengths.sum())
        return np.append(best, familiarity / seconds) if seconds else None

    def segments(
        self, windows: Windows, classes: Sequence[Label], smoothing: float | None
    ) -> Iterator[Segment]:
        """Events, which may overlap, each as soon as it is over."""
        return self._events(self.steps(windows, len(classes)), classes, smoothing)

    def marked(self, windows: Windows, classes: Sequence[Label], smoothing: float | None) -> Marked:
        """Events say nothing of the time between them, which may be silent or unfamiliar too."""
        silences: Spans = []
        unfamiliar: Spans = []

        def marking() -> Iterator[Steps]:
            for steps in self.steps(windows, len(classes)):
                _extend(silences, steps, ~steps.is_heard)
                _extend(unfamiliar, steps, steps.familiarity < 0)
                yield steps

        return Marked(list(self._events(marking(), classes, smoothing)), silences, unfamiliar)

    def leads(self, logits: Floats) -> Floats:
        """The logits themselves: each is the log odds of its class against its absence."""
        return logits

    def lead(self, logits: Floats, winner: int, rival: int) -> Floats:
        """The log odds of a class against its absence."""
        return logits[..., winner]

    def likeness(self, logits: Floats, winner: int, rival: int) -> Floats:
        """A rival only has to lack the class that is explained."""
        return -logits[..., winner]

    def deciding(self, leads: Floats, most: int) -> Integers:
        """The windows in which the class is clearest."""
        return np.argsort(-leads, kind="stable")[: min(most, _CLEAREST_WINDOWS)]

    def outputs(self, frames: Sequence[Floats]) -> dict[str, Floats]:
        """For each frame and class: 2 at the threshold, 1 within `release` of it, and else 0."""
        if not frames:
            return {}
        [logits], upper = frames, self.levels.clip(max=_UNREACHED)
        is_near = np.where(logits >= upper - self.release, 1.0, 0.0)
        return {"levels": np.where(logits >= upper, 2.0, is_near)}

    def metadata(self) -> dict[str, object]:
        """The thresholds and the hysteresis."""
        return {"thresholds": self.thresholds.tolist(), "release": self.release}

    def _events(
        self, steps: Iterable[Steps], classes: Sequence[Label], smoothing: float | None
    ) -> Iterator[Segment]:
        for events in find_events(steps, self.levels, self.release, _checked(smoothing) or 0):
            rows = zip(
                *(own.tolist() for own in events.where(events.ends.argsort(kind="stable"))),
                strict=True,
            )
            for index, start, end, peak, familiarity, before, after in rows:
                level, probability = level_of(after - before, end - start), float(sigmoid(peak))
                yield Segment(
                    start, end, classes[index], probability, familiar_at(familiarity), level
                )


Decision: TypeAlias = Softmax | Sigmoid


def _checked(smoothing: float | None) -> float | None:
    if smoothing is not None and not 0 <= smoothing <= LONGEST_SMOOTHING:
        raise UsageError(f"smoothing must be 0 to {LONGEST_SMOOTHING:g} s, got {smoothing}")
    return smoothing


def _extend(spans: Spans, steps: Steps, chosen: NDArray[Any]) -> None:
    """Add the chosen steps to some spans, joining those that touch."""
    for start, end in zip(steps.starts[chosen].tolist(), steps.ends[chosen].tolist(), strict=True):
        spans.append((spans.pop()[0] if spans and spans[-1][1] == start else start, end))
