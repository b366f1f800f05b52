"""Scores over time, which is all that applying a model gives. Verdicts are read from them."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple, Self

import numpy as np

from soundscene.audio.levels import energy_between
from soundscene.base.arrays import Booleans, Floats

_ROUNDING = 1e-6
_SLIVER = 0.005  # Seconds. Edges that are closer differ only by their rounding to samples.


class WindowScores(NamedTuple):
    """A window's logit for each class, or None if it is silent.

    `familiarity` is NaN if the model cannot measure it. `weight` is how much the window counts in
    its clip's verdict, and `envelope` has the mean power in each of some equal parts of it. A frame
    branch adds the logits of its `frames`, which last `frame_length` seconds each.
    """

    start: float
    end: float
    logits: Floats | None
    familiarity: float = 0.0
    weight: float = 1.0
    envelope: tuple[float, ...] = ()
    frames: Floats | None = None
    frame_length: float = 0.0

    def energies(self, *times: float) -> Floats:
        """Mean power times seconds, from each time to the next; NaN without an envelope."""
        if not self.envelope:
            return np.full(len(times) - 1, np.nan)
        return energy_between(self.envelope, (self.start, self.end), *times)


class Steps(NamedTuple):
    """Consecutive stretches of time, with `logits` (steps, classes) that are -inf in silence."""

    starts: Floats
    ends: Floats
    logits: Floats
    familiarity: Floats
    energies: Floats

    @classmethod
    def joined(cls, blocks: Iterable[Self]) -> Self:
        """Several blocks of steps as one."""
        return cls(*map(np.concatenate, zip(*blocks, strict=True)))

    @property
    def is_heard(self) -> Booleans:
        """Which steps are not silent."""
        heard: Booleans = self.logits.max(axis=1) > -np.inf
        return heard


def frame_steps(windows: Iterable[WindowScores], classes: int) -> Iterator[Steps]:
    """Each window's frames, from where the one before stopped to a quarter before its own end.

    So windows that overlap by half each give their middle, and the first and last their ends too.
    """
    last, reached = None, -np.inf
    for window in chain(windows, [None]):
        if last and reached < (gap := min(last.end, window.start if window else np.inf)) - _SLIVER:
            yield _frames_between(last, reached, gap, classes)
            reached = gap
        if window and reached < (until := window.end - (window.end - window.start) / 4) - _SLIVER:
            yield _frames_between(window, reached, until, classes)
            reached = until
        last = window


def _frames_between(window: WindowScores, start: float, end: float, classes: int) -> Steps:
    logits, edges = np.full((1, classes), -np.inf), np.array([window.start, window.end])
    if window.frames is not None:
        logits = window.frames
        edges = window.start + window.frame_length * np.arange(len(logits) + 1)
    kept = np.flatnonzero(np.diff(edges.clip(start, end)) > _ROUNDING)
    edges = np.r_[max(start, window.start), edges[kept[1:]], end]
    familiarity = np.full(len(kept), window.familiarity)
    return Steps(edges[:-1], edges[1:], logits[kept], familiarity, window.energies(*edges))


def mean_steps(windows: Iterable[WindowScores], classes: int) -> Iterator[Steps]:
    """Each stretch between two edges of overlapping windows, as soon as it is settled.

    Its scores are the mean over the windows that cover it. It is silent if any of them is.
    """
    covering: deque[WindowScores] = deque()
    start = 0.0
    for window in chain(windows, [None]):
        until = np.inf if window is None else window.start
        while covering and start < until - _SLIVER:
            if (end := min(covering[0].end, until)) > start + _SLIVER:
                yield _mean_step(start, end, covering, classes)
                start = end
            if covering[0].end <= start + _SLIVER:
                covering.popleft()
        if window is not None:
            start = start if covering else window.start
            covering.append(window)


def _mean_step(start: float, end: float, covering: deque[WindowScores], classes: int) -> Steps:
    heard = [one.logits for one in covering if one.logits is not None]
    logits, familiarity = np.full(classes, -np.inf), 0.0
    if len(heard) == len(covering):
        logits = np.add.reduce(heard) / len(heard)
        familiarity = sum(one.familiarity for one in covering) / len(heard)
    energies = covering[0].energies(start, end)
    return Steps(
        np.array([start]), np.array([end]), logits[None], np.array([familiarity]), energies
    )
