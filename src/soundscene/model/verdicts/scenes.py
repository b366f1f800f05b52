"""A classifier's overlapping windows to segments of one scene each, in constant memory.

Each window is in one state: silent, or a class with or without the mark `familiar`. The states
chosen are those of the most probable path when every change of state has a cost (Viterbi's
algorithm, with a fixed lag).
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby, pairwise
from typing import NamedTuple

import numpy as np

from soundscene.audio.levels import level_of
from soundscene.base.arrays import Floats, Integers
from soundscene.model.stages import softmax
from soundscene.model.verdicts.predictions import SILENT, Label, Segment, familiar_at
from soundscene.model.verdicts.scores import WindowScores

_ERROR_RATE = 0.01  # No window rules a class out, however sure it is.
# In nats, for windows that overlap by half and a smoothing of one window: a scene of one window
# shows if it is about 40 times as probable there as the scene around it.
_CHANGE_COST = 1.85
# Two unfamiliar windows, such as straddle a change of scene, never outweigh one change.
_EVIDENCE_PER_FAMILIARITY, _MOST_FAMILIARITY_EVIDENCE = 3.0, 0.9
_LAG, _LAG_PER_COST = 24, 6


class _Slice(NamedTuple):
    """The stretch of time that one window decides."""

    start: float
    end: float
    state: int
    window: WindowScores


def find_scenes(
    windows: Iterable[WindowScores], classes: Sequence[Label], smoothing: float | None
) -> Iterator[Segment]:
    """Segments that cover the windows without gap or overlap, each as soon as it is settled.

    A clearly heard scene shows if it lasts about `smoothing` seconds, by default one window. With
    0, every window keeps its own verdict.
    """
    slices = _slices(_states(windows, len(classes), smoothing))
    for state, run in groupby(slices, lambda piece: piece.state):
        first = last = next(run)
        index, is_unfamiliar = divmod(state, 2)
        total = count = energy = 0.0
        for last in chain([first], run):
            logits = last.window.logits
            total, count = total + (1 if logits is None else softmax(logits)[index]), count + 1
            energy += last.window.energies(last.start, last.end)[0]
        familiar: bool | None = index < len(classes) and not is_unfamiliar
        if familiar_at(first.window.familiarity) is None:
            familiar = None
        if last.end > first.start:
            label, level = [*classes, SILENT][index], level_of(energy, last.end - first.start)
            yield Segment(first.start, last.end, label, float(total / count), familiar, level)


def _evidence(window: WindowScores, classes: int) -> Floats:
    """The log-likelihood of each state, up to a constant. Silence is certain either way."""
    if window.logits is None:
        return np.array([-np.inf] * 2 * classes + [0.0])
    # Where familiarity is NaN, `fmin` gives the bound, so only one mark is ever chosen.
    lead = np.fmin(_EVIDENCE_PER_FAMILIARITY * abs(window.familiarity), _MOST_FAMILIARITY_EVIDENCE)
    marks = [0, -lead] if familiar_at(window.familiarity) else [-lead, 0]
    return np.append(np.add.outer(np.log(softmax(window.logits) + _ERROR_RATE), marks), -np.inf)


def _states(
    windows: Iterable[WindowScores], classes: int, smoothing: float | None
) -> Iterator[tuple[int, WindowScores]]:
    open_windows: deque[tuple[WindowScores, Integers]] = deque()
    scores: Floats = np.zeros(0)
    cost, lag = 0.0, _LAG

    def settle(count: int) -> Iterator[tuple[int, WindowScores]]:
        path = [int(scores.argmax())]
        for _, came_from in list(open_windows)[:0:-1]:
            path.append(int(came_from[path[-1]]))
        for state in path[::-1][:count]:
            yield state, open_windows.popleft()[0]

    for window in windows:
        evidence = _evidence(window, classes)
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


def _slices(decided: Iterable[tuple[int, WindowScores]]) -> Iterator[_Slice]:
    """Neighbours meet in the middle of their overlap, but a silent window is silent throughout."""
    start = None
    for current, following in pairwise(chain(decided, [None])):
        assert current is not None
        state, window = current
        start = window.start if start is None else start
        if following is None or window.logits is None:
            end = window.end
        elif following[1].logits is None:
            end = following[1].start
        else:
            end = (following[1].start + window.end) / 2
        yield _Slice(start, max(start, end), state, window)
        start = max(start, end)
