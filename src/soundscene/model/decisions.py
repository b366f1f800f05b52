"""The last stage: from the logits of windows to probabilities, a clip's verdict and a timeline.

It is all that sets a detector apart from a classifier once they are trained.
"""

from collections.abc import Iterable, Iterator
from typing import Annotated, NamedTuple, TypeAlias

import numpy as np
from msgspec import Meta

from soundscene.audio.windows import SHORTEST_HOP
from soundscene.base.arrays import Floats, weighted_mean
from soundscene.model import events, timeline
from soundscene.model.chain import Scores
from soundscene.model.results import Prediction, Segment
from soundscene.model.stages import Frozen, log_sum_exp

OVERLAP = 4  # How many of a new detector's windows hear each moment.
RELEASE = 1.0  # The usual hysteresis of a new detector's events, in nats.


class Scored(NamedTuple):
    """A window's logits, followed by its familiarity. A silent one has no `values`."""

    start: float
    end: float
    weight: float
    values: Floats | None


class Softmax(Frozen, frozen=True):
    """The decision of a classifier, whose classes exclude each other."""

    def apply(self, logits: Floats) -> Floats:
        """Probabilities over the last axis."""
        return np.exp(logits - log_sum_exp(logits)[..., None])

    def leads(self, logits: Floats) -> Floats:
        """How far each logit is ahead of the mean of the others, as only differences count."""
        count = logits.shape[-1]
        leads: Floats = (logits - logits.mean(axis=-1, keepdims=True)) * count / (count - 1)
        return leads

    def hop(self, window: float, *, whole: bool = False) -> float:
        """Seconds between the windows of a timeline, or of the verdict on a `whole` clip."""
        return window if whole else window / 2

    def pooled(self, windows: Iterable[Scored]) -> Scores | None:
        """A clip's scores: the weighted mean of its windows that are not silent."""
        heard = ((one.weight, one.values) for one in windows if one.values is not None)
        mean = weighted_mean(heard)
        return None if mean is None else Scores(mean[None, :-1], mean[-1:])

    def segments(self, windows: Iterable[Prediction], smoothing: float | None) -> Iterator[Segment]:
        """Segments of one scene each."""
        return timeline.segments(windows, smoothing=smoothing)


class Sigmoid(Frozen, frozen=True):
    """The decision of a detector: a class is present where its probability reaches its threshold.

    A moment's logit is the mean over the `overlap` windows that hear it. An event reaches from its
    peak to where the logit falls `release` under the threshold's.
    """

    thresholds: Floats
    overlap: Annotated[int, Meta(ge=1, le=16)] = OVERLAP
    release: Annotated[float, Meta(ge=0, le=10)] = RELEASE

    def apply(self, logits: Floats) -> Floats:
        """Each class's own probability."""
        return events.sigmoid(logits)

    def leads(self, logits: Floats) -> Floats:
        """The logits themselves: each is the log odds of its class against its absence."""
        return logits

    def hop(self, window: float, *, whole: bool = False) -> float:
        """Seconds between windows. A clip has a class if and only if its timeline does."""
        return overlapping_hop(window, self.overlap)

    def pooled(self, windows: Iterable[Scored]) -> Scores | None:
        """A clip's scores: each class's at its best moment, and the mean familiarity."""
        best: Floats | float = -np.inf
        familiarity = seconds = 0.0
        for start, end, mean in mean_steps(windows):
            best = np.maximum(best, mean[:-1])
            familiarity, seconds = familiarity + (end - start) * mean[-1], seconds + end - start
        return Scores(np.array([best]), np.array([familiarity / seconds])) if seconds else None

    def segments(self, windows: Iterable[Prediction], smoothing: float | None) -> Iterator[Segment]:
        """Events, which may overlap, each as soon as it is over."""
        return events.events(windows, self.thresholds, self.release, smoothing=smoothing)


Decision: TypeAlias = Softmax | Sigmoid


def overlapping_hop(window: float, overlap: int) -> float:
    """The hop at which `overlap` windows cover each moment."""
    return max(window / overlap, SHORTEST_HOP)


def mean_steps(windows: Iterable[Scored]) -> Iterator[tuple[float, float, Floats]]:
    """The start, end and mean scores of each step that is not silent."""
    for start, end, hearing in events.steps(windows):
        heard = [one.values for one in hearing if one.values is not None]
        if len(heard) == len(hearing):
            yield start, end, np.add.reduce(heard) / len(heard)
