"""All that a summary needs of one recording, from one pass over it. This is what workers run."""

import math
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from soundscene.audio.clips import Clip
from soundscene.audio.levels import energy_between
from soundscene.model.events import steps
from soundscene.model.model import Model
from soundscene.model.results import SILENT, UNFAMILIAR, Prediction, Segment


class Heard(NamedTuple):
    """A recording's length and timeline, and the spans of its unfamiliar sound, in seconds.

    Silent stretches are added to a detector's timeline.
    `energies` has the mean power times the length of each second, of which the last may be short.
    """

    seconds: float
    segments: list[Segment]
    unfamiliar: list[tuple[float, float]]
    energies: list[float]


class _Mark(NamedTuple):
    """What is kept of a detector's window. A silent one has no familiarity."""

    start: float
    end: float
    familiarity: float | None


def hear(model: Model, clip: Clip, *, smoothing: float | None = None) -> Heard:
    """Analyse a whole recording, keeping each second's energy to divide among intervals."""
    energies: list[float] = []
    marks: list[_Mark] = []
    reached = 0.0

    def measured() -> Iterator[Prediction]:
        nonlocal reached
        for window in model.windows(clip):
            _add_energies(energies, window, reached)
            reached = window.end
            if model.is_detector:
                familiarity = None if window.label is None else window.familiarity
                marks.append(_Mark(window.start, window.end, familiarity))
            yield window

    segments = list(model.segments(measured(), smoothing=smoothing))
    if not model.is_detector:
        unfamiliar = [(one.start, one.end) for one in segments if is_unfamiliar(one)]
        return Heard(reached, segments, unfamiliar, energies)
    # Events say nothing of the time between them, which may be silent or unfamiliar too.
    silences = [Segment(*span, SILENT, 1.0, False) for span in _spans(marks, SILENT)]
    return Heard(reached, segments + silences, list(_spans(marks, UNFAMILIAR)), energies)


def is_unfamiliar(segment: Segment) -> bool:
    """Whether a segment is sound unlike the training data. Silence is not."""
    return not segment.familiar and segment.label != SILENT


def _spans(marks: Iterable[_Mark], wanted: str) -> Iterator[tuple[float, float]]:
    """The stretches that are silent, or unfamiliar, by the rules of a detector's events."""
    for state, run in groupby(steps(marks), lambda step: _state(step[2])):
        if state == wanted:
            own = list(run)
            yield own[0][0], own[-1][1]


def _state(hearing: tuple[_Mark, ...]) -> str:
    heard = [mark.familiarity for mark in hearing if mark.familiarity is not None]
    if len(heard) < len(hearing):
        return SILENT
    return UNFAMILIAR if sum(heard) < 0 else ""


def _add_energies(energies: list[float], window: Prediction, start: float) -> None:
    """Add a window's sound from `start` on to the seconds that it falls in."""
    first, last = math.floor(start), math.ceil(window.end)
    times = start, *range(first + 1, last), window.end
    energies.extend([0.0] * (last - len(energies)))
    found = energy_between(window.envelope, (window.start, window.end), *times)
    for second, energy in enumerate(found.tolist(), first):
        energies[second] += energy
