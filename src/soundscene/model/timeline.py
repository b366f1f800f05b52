"""Overlapping window predictions to segments, smoothed in constant memory.

Each window is in one state: silent, or a class with or without the mark `familiar`. The states
chosen are those of the most probable path when every change of state has a cost (Viterbi's
algorithm, with a fixed lag).
"""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, groupby, pairwise
from typing import NamedTuple

import numpy as np

from soundscene.audio.levels import decibels
from soundscene.base.arrays import Floats, Integers
from soundscene.base.errors import UsageError
from soundscene.model.results import SILENT, Prediction, Segment

_ERROR_RATE = 0.01  # No window rules a class out, however sure it is.
# In nats, for windows that overlap by half and a smoothing of one window: a scene of one window
# shows if it is about 40 times as probable there as the scene around it.
_CHANGE_COST = 1.85
# Two unfamiliar windows, such as straddle a change of scene, never outweigh one change.
_EVIDENCE_PER_FAMILIARITY, _MOST_FAMILIARITY_EVIDENCE = 3.0, 0.9
_LAG, _LAG_PER_COST = 24, 6
LONGEST_SMOOTHING = 3600.0


class _Slice(NamedTuple):
    """The stretch of time that one window decides."""

    start: float
    end: float
    state: int
    window: Prediction


def segments(windows: Iterable[Prediction], *, smoothing: float | None = None) -> Iterator[Segment]:
    """Segments that cover the windows without gap or overlap, each as soon as it is settled.

    A clearly heard scene shows if it lasts about `smoothing` seconds, by default one window. With
    0, every window keeps its own verdict.
    """
    check_smoothing(smoothing)
    for state, run in groupby(_slices(_states(windows, smoothing)), lambda piece: piece.state):
        first = last = next(run)
        index, is_unfamiliar = divmod(state, 2)
        total = count = energy = 0.0
        for last in chain([first], run):
            total, count = total + (*last.window.probabilities.values(), 1.0)[index], count + 1
            energy += last.window.energy(last.start, last.end)
        label = [*first.window.probabilities, SILENT][index]
        familiar = first.window.label is not None and not is_unfamiliar
        if last.end > first.start:
            level = decibels(energy / (last.end - first.start)) if last.window.envelope else None
            yield Segment(first.start, last.end, label, total / count, familiar, level)


def check_smoothing(smoothing: float | None) -> None:
    """Refuse a number of seconds that is out of range."""
    if smoothing is not None and not 0 <= smoothing <= LONGEST_SMOOTHING:
        raise UsageError(f"smoothing must be 0 to {LONGEST_SMOOTHING:g} s, got {smoothing}")


def _evidence(window: Prediction) -> Floats:
    """The log-likelihood of each state, up to a constant. Silence is certain either way."""
    if window.labels is not None:
        raise UsageError("these are a detector's windows: give them to its own `Model.segments`")
    if window.label is None:
        return np.array([-np.inf] * 2 * len(window.probabilities) + [0.0])
    probabilities = np.array(list(window.probabilities.values()))
    classes = np.log(probabilities + _ERROR_RATE)
    lead = min(_EVIDENCE_PER_FAMILIARITY * abs(window.familiarity), _MOST_FAMILIARITY_EVIDENCE)
    marks = [0, -lead] if window.familiar else [-lead, 0]
    return np.append(np.add.outer(classes, marks), -np.inf)


def _states(
    windows: Iterable[Prediction], smoothing: float | None
) -> Iterator[tuple[int, Prediction]]:
    open_windows: deque[tuple[Prediction, Integers]] = deque()
    scores: Floats = np.zeros(0)
    cost, lag = 0.0, _LAG

    def settle(count: int) -> Iterator[tuple[int, Prediction]]:
        path = [int(scores.argmax())]
        for _, came_from in list(open_windows)[:0:-1]:
            path.append(int(came_from[path[-1]]))
        for state in path[::-1][:count]:
            yield state, open_windows.popleft()[0]

    for window in windows:
        evidence = _evidence(window)
        if len(open_windows) == 1:
            # The more windows overlap, the more often they count the same evidence.
            length, hop = window.end - window.start, window.start - open_windows[0][0].start
            cost = _change_cost(length if smoothing is None else smoothing, length, hop)
            lag = max(_LAG, round(_LAG_PER_COST * cost))
        scores = scores - scores.max() if len(scores) else np.zeros_like(evidence)
        came_from = np.where(scores > -cost, np.arange(len(scores)), scores.argmax())
        scores = np.maximum(scores, -cost) + evidence
        open_windows.append((window, came_from))
        if len(open_windows) > lag:
            yield from settle(lag // _LAG)
    if open_windows:
        yield from settle(len(open_windows))


def _change_cost(smoothing: float, length: float, hop: float) -> float:
    """Two changes cost a little less than a scene of `smoothing` seconds can earn."""
    return _CHANGE_COST * smoothing / (2 * max(hop, length / 100))


def _slices(decided: Iterable[tuple[int, Prediction]]) -> Iterator[_Slice]:
    """Neighbours meet in the middle of their overlap, but a silent window is silent throughout."""
    start = None
    for current, following in pairwise(chain(decided, [None])):
        assert current is not None
        state, window = current
        start = window.start if start is None else start
        if following is None or window.label is None:
            end = window.end
        elif following[1].label is None:
            end = following[1].start
        else:
            end = (following[1].start + window.end) / 2
        yield _Slice(start, max(start, end), state, window)
        start = max(start, end)
