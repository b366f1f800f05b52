"""A detector's overlapping windows to events, in constant memory.

The windows' edges cut a recording into steps. A step's logit is the mean over the windows that
hear it. An event is a run of steps over a class's lower level, of which some step reaches its
threshold. This hysteresis keeps a fluctuating sound in one event.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Protocol, TypeVar

import numpy as np

from soundscene.audio.levels import decibels
from soundscene.base.arrays import Floats
from soundscene.model.results import Label, Prediction, Segment
from soundscene.model.timeline import check_smoothing

_SLIVER = 0.005  # Seconds. Edges that are closer differ only by their rounding to samples.
_SUREST_LOGIT = 30.0  # Above this, a probability is too close to 1 to recover its logit.


class _Timed(Protocol):
    @property
    def start(self) -> float: ...

    @property
    def end(self) -> float: ...


Timed = TypeVar("Timed", bound=_Timed)


def sigmoid(logits: Floats) -> Floats:
    """1 / (1 + exp(-logits)), in a form that cannot overflow."""
    probabilities: Floats = np.exp(np.minimum(logits, 0)) / (1 + np.exp(-abs(logits)))
    return probabilities


def steps(windows: Iterable[Timed]) -> Iterator[tuple[float, float, tuple[Timed, ...]]]:
    """Each stretch from one window's edge to the next, with the windows that hear all of it."""
    hearing: deque[Timed] = deque()
    start = 0.0
    for window in chain(windows, [None]):
        until = np.inf if window is None else window.start
        while hearing and start < until - _SLIVER:
            if (end := min(hearing[0].end, until)) > start + _SLIVER:
                yield start, end, tuple(hearing)
                start = end
            if hearing[0].end <= start + _SLIVER:
                hearing.popleft()
        if window is not None:
            start = start if hearing else window.start
            hearing.append(window)


@dataclass
class _Event:
    """A run of steps so far. `energy_before` is the recording's total energy up to its start."""

    start: float
    energy_before: float
    end: float = 0.0
    energy: float = 0.0
    probability: float = 0.0
    familiarity: float = 0.0

    def segment(self, label: Label, has_level: bool) -> Segment:
        level = decibels(self.energy / (self.end - self.start)) if has_level else None
        return Segment(self.start, self.end, label, self.probability, self.familiarity >= 0, level)


def events(
    windows: Iterable[Prediction],
    thresholds: Floats,
    release: float,
    *,
    smoothing: float | None = None,
) -> Iterator[Segment]:
    """The events of every class, in the order in which they end.

    An event has the probability of its best step. The lower level lies `release` under the
    threshold's logit, and an event survives a dip under it of up to `smoothing` seconds.
    """
    check_smoothing(smoothing)
    lower, current = sigmoid(_logits_of(thresholds) - release), dict[int, _Event]()
    energy, has_level, classes = 0.0, False, list[Label]()

    def ended(indices: Iterable[int]) -> Iterator[Segment]:
        for index in list(indices):
            if (event := current.pop(index)).probability >= thresholds[index]:
                yield event.segment(classes[index], has_level)

    for start, end, hearing in steps(windows):
        first = hearing[0]
        before, energy = energy, energy + first.energy(start, end)
        has_level, classes = bool(first.envelope), list(first.probabilities)
        if all(window.label is not None for window in hearing):
            each = np.array([list(window.probabilities.values()) for window in hearing])
            probabilities = sigmoid(_logits_of(each).mean(axis=0))
            for index in np.flatnonzero(probabilities >= lower).tolist():
                event = current.setdefault(index, _Event(start, before))
                event.end, event.energy = end, energy - event.energy_before
                event.probability = max(event.probability, float(probabilities[index]))
                event.familiarity += sum(window.familiarity for window in hearing) / len(hearing)
        yield from ended(i for i, event in current.items() if end - event.end > (smoothing or 0))
    yield from ended(current)


def _logits_of(probabilities: Floats) -> Floats:
    within = probabilities.clip(np.finfo(float).tiny, sigmoid(np.array(_SUREST_LOGIT)))
    logits: Floats = np.log(within / (1 - within))
    return logits
