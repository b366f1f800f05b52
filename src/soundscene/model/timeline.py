"""Overlapping window predictions to segments, smoothed in constant memory.

Each window is in one state: a class, unknown or silent. The states chosen are those of the most
probable path when every change of state has a cost (Viterbi's algorithm, deciding a fixed number
of windows late).
"""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, groupby, pairwise
from typing import NamedTuple

import numpy as np

from soundscene.base.arrays import Floats, Integers
from soundscene.model.results import SILENT, UNKNOWN, Prediction, Segment

_MOST_EVIDENCE = 4.0  # In nats: what one window can count against a state.
_CHANGE_COST = 6.5  # So a scene inside another needs four windows, and a lone odd one never counts.
_UNKNOWN_SLOPE = 6.0
_MOST_UNKNOWN = 3.0  # So the two windows that straddle a change of scene are never a segment.
_UNKNOWN_BELOW = -0.1  # Familiar sound often dips just under the threshold.
_LAG = 24


class _Slice(NamedTuple):
    """The stretch of time that one window decides."""

    start: float
    end: float
    state: int
    window: Prediction


def segments(windows: Iterable[Prediction]) -> Iterator[Segment]:
    """Segments that cover the windows without gap or overlap, each as soon as it is settled."""
    for state, run in groupby(_slices(_states(windows)), lambda piece: piece.state):
        first = last = next(run)
        classes = list(first.window.probabilities)
        total = count = 0.0
        for last in chain([first], run):
            shares = (*last.window.probabilities.values(), not last.window.familiar, 1.0)
            total, count = total + shares[state], count + 1
        if last.end > first.start:
            yield Segment(first.start, last.end, [*classes, UNKNOWN, SILENT][state], total / count)


def _evidence(window: Prediction) -> Floats:
    """The log-likelihood of each state, up to a constant. Silence is certain either way."""
    if window.label is None:
        return np.array([-np.inf] * (len(window.probabilities) + 1) + [0.0])
    probabilities = np.array(list(window.probabilities.values()))
    classes = np.log(np.maximum(probabilities / probabilities.max(), np.exp(-_MOST_EVIDENCE)))
    unknown = min(_UNKNOWN_SLOPE * (_UNKNOWN_BELOW - window.familiarity), _MOST_UNKNOWN)
    sounding = np.append(classes, unknown)
    return np.append(np.maximum(sounding - sounding.max(), -_MOST_EVIDENCE), -np.inf)


def _states(windows: Iterable[Prediction]) -> Iterator[tuple[int, Prediction]]:
    open_windows: deque[tuple[Prediction, Integers]] = deque()
    scores: Floats = np.zeros(0)

    def best_path() -> list[int]:
        path = [int(scores.argmax())]
        for _, came_from in list(open_windows)[:0:-1]:
            path.append(int(came_from[path[-1]]))
        return path[::-1]

    for window in windows:
        evidence = _evidence(window)
        scores = scores - scores.max() if len(scores) else np.zeros_like(evidence)
        came_from = np.where(scores >= -_CHANGE_COST, np.arange(len(scores)), scores.argmax())
        scores = np.maximum(scores, -_CHANGE_COST) + evidence
        open_windows.append((window, came_from))
        if len(open_windows) > _LAG:
            yield best_path()[0], open_windows.popleft()[0]
    if open_windows:
        yield from zip(best_path(), (window for window, _ in open_windows), strict=True)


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
