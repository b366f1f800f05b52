"""Adding up what was heard, interval by interval. Seconds, events and energy all simply add."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import TypeAlias

import numpy as np

from soundscene.audio.levels import decibels
from soundscene.model.timeline import Timeline
from soundscene.model.verdicts.predictions import SILENT, Label
from soundscene.report.summary.intervals import pieces

ROUNDING = 1.0  # Names give whole seconds, so consecutive files may seem to overlap by so much.


@dataclass(slots=True)
class Totals:
    """What was heard in `recorded` seconds, of which `unfamiliar` were unlike the training data.

    By label, there are the `seconds`, the `unfamiliar_seconds` among them, and the `events` that
    began. A label that was not heard is left out.
    """

    recorded: float = 0.0
    unfamiliar: float = 0.0
    energy: float = 0.0
    seconds: dict[Label, float] = field(default_factory=dict)
    unfamiliar_seconds: dict[Label, float] = field(default_factory=dict)
    events: Counter[Label] = field(default_factory=Counter)

    @property
    def level(self) -> float:
        """The level of all the time recorded, averaged as energy, in dBFS."""
        return decibels(self.energy / self.recorded)

    def share(self, label: Label) -> float:
        """The share of the time recorded in which a label was heard."""
        return self.seconds.get(label, 0.0) / self.recorded

    def unfamiliar_share(self, label: Label) -> float:
        """The part of that share in which the sound was unfamiliar."""
        return self.unfamiliar_seconds.get(label, 0.0) / self.recorded

    def add(self, other: "Totals") -> None:
        """Take in another stretch of time."""
        self.recorded += other.recorded
        self.unfamiliar += other.unfamiliar
        self.energy += other.energy
        self.events.update(other.events)
        for label, seconds in other.seconds.items():
            _add(self.seconds, label, seconds)
        for label, seconds in other.unfamiliar_seconds.items():
            _add(self.unfamiliar_seconds, label, seconds)


ByInterval: TypeAlias = dict[datetime, Totals]  # By the time at which each interval began.


def totals_of(
    timeline: Timeline, began: datetime, every: timedelta, skip: float = 0.0
) -> ByInterval:
    """A recording that `began` then, by interval, without its first `skip` seconds.

    An event counts in the interval in which it begins, and its seconds where they fall.
    """
    intervals: ByInterval = defaultdict(Totals)
    cut = list(pieces(began, skip, timeline.seconds, every))
    owners, edges = [intervals[one.interval] for one in cut], [skip, *(one.end for one in cut)]

    def overlaps(start: float, end: float) -> Iterator[tuple[Totals, float]]:
        first, last = max(bisect_right(edges, start) - 1, 0), min(bisect_left(edges, end), len(cut))
        for index in range(first, last):
            yield owners[index], min(end, edges[index + 1]) - max(start, edges[index])

    seconds = np.minimum(np.arange(len(timeline.energies) + 1), timeline.seconds)
    energies = np.diff(np.interp(edges, seconds, np.cumsum([0, *timeline.energies])))
    for totals, piece, energy in zip(owners, cut, energies.tolist(), strict=True):
        totals.recorded += piece.end - piece.start
        totals.energy += energy
    for span in timeline.unfamiliar:
        for totals, length in overlaps(*span):
            totals.unfamiliar += length
    for span in timeline.silences:
        for totals, length in overlaps(*span):
            _add(totals.seconds, SILENT, length)
    for segment in timeline.segments:
        is_new = segment.start >= skip or skip < ROUNDING
        for index, (totals, length) in enumerate(overlaps(segment.start, segment.end)):
            _add(totals.seconds, segment.label, length)
            if segment.is_unfamiliar:
                _add(totals.unfamiliar_seconds, segment.label, length)
            if index == 0 and is_new and segment.label != SILENT:
                totals.events[segment.label] += 1
    return dict(intervals)


def summed(intervals: Iterable[Totals]) -> Totals:
    """Several stretches of time as one."""
    whole = Totals()
    for totals in intervals:
        whole.add(totals)
    return whole


def _add(seconds: dict[Label, float], label: Label, more: float) -> None:
    seconds[label] = seconds.get(label, 0.0) + more
