"""What a detector is judged on, both to set its thresholds and to evaluate it.

A trial is a clip, or one second of a clip that has timed labels. A false alarm is an event, as a
timeline gives it, that overlaps no label of its class.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from soundscene.base.arrays import Booleans, Floats, Integers
from soundscene.data.annotations import Annotation
from soundscene.model.verdicts.events import Events, events_in
from soundscene.model.verdicts.predictions import Label
from soundscene.model.verdicts.scores import Steps

SEGMENT = 1.0  # Seconds.
_NEGLIGIBLE = 1e-3  # Spans that share less than this only touch.


@dataclass(frozen=True, eq=False)
class Trials:
    """Scores over time beside what is labelled there.

    A trial has a (start, end) in `spans`, a range of `steps` in `ranges`, and its classes in
    `truth`. `is_labelled` says, for each step and class, whether it is labelled there.
    """

    steps: Steps
    is_labelled: Booleans
    spans: Floats
    ranges: Integers
    truth: Booleans

    @cached_property
    def logits(self) -> Floats:
        """Each class's highest logit in each trial: (trials, classes)."""
        highest: Floats = np.maximum.reduceat(self.steps.logits, self.ranges.ravel())[::2]
        return highest

    @cached_property
    def is_absent(self) -> Booleans:
        """Which steps are sound without each class, and in a last column, without any."""
        is_labelled = np.column_stack([self.is_labelled, self.is_labelled.any(axis=1)])
        return ~is_labelled & self.steps.is_heard[:, None]

    @property
    def hours(self) -> Floats:
        """How long each column of `is_absent` lasts."""
        hours: Floats = (self.steps.ends - self.steps.starts) @ self.is_absent / 3600
        return hours

    def with_logits(self, logits: Floats) -> "Trials":
        """The same trials under other scores of their steps."""
        return replace(self, steps=self.steps._replace(logits=logits))

    def events(self, thresholds: Floats, release: float) -> Events:
        """The timeline at some thresholds, which are logits."""
        return events_in(self.steps, thresholds, release)

    def steps_of(self, events: Events) -> tuple[Integers, Integers]:
        """Each event's first step, and the one after its last."""
        starts, ends = self.steps.starts, self.steps.ends
        return starts.searchsorted(events.starts), ends.searchsorted(events.ends) + 1

    def touched_by(self, events: Events) -> Booleans:
        """Which classes have an event in each trial."""
        firsts, stops = self.steps_of(events)
        changes = np.zeros((len(self.truth) + 1, self.truth.shape[1]), np.int32)
        np.add.at(changes, (self.ranges[:, 1].searchsorted(firsts, "right"), events.classes), 1)
        np.add.at(changes, (self.ranges[:, 0].searchsorted(stops), events.classes), -1)
        touched: Booleans = changes[:-1].cumsum(axis=0) > 0
        return touched

    def false_alarms(self, events: Events) -> Events:
        """The events that no label accounts for."""
        firsts, stops = self.steps_of(events)
        before = self._labelled_before
        return events.where(before[firsts, events.classes] == before[stops, events.classes])

    @cached_property
    def _labelled_before(self) -> Integers:
        return np.pad(self.is_labelled, [(1, 0), (0, 0)]).cumsum(axis=0, dtype=np.int32)


def trials_of(steps: Steps, annotation: Annotation, classes: Sequence[Label]) -> Trials:
    """The trials of one clip, without those in silence."""
    start, end = steps.starts[0], steps.ends[-1]
    spans = np.array([[start, end]])
    if annotation.is_timed:
        first, last = np.floor(start / SEGMENT + _NEGLIGIBLE), np.ceil(end / SEGMENT - _NEGLIGIBLE)
        spans = SEGMENT * np.add.outer(np.arange(first, last), [0, 1])
    firsts = steps.ends.searchsorted(spans[:, 0] + _NEGLIGIBLE)
    stops = steps.starts.searchsorted(spans[:, 1] - _NEGLIGIBLE)
    heard_before = np.append(0, steps.is_heard).cumsum()
    kept = heard_before[stops] > heard_before[firsts]
    # A last step of silence keeps a clip's events apart from the next clip's.
    silence, zero = np.full((1, len(classes)), -np.inf), np.zeros(1)
    steps = Steps.joined([steps, Steps(zero + end, zero + end + 1, silence, zero, zero)])
    return Trials(
        steps,
        annotation.coverage(np.column_stack(steps[:2]), classes) > _NEGLIGIBLE,
        spans[kept],
        np.column_stack([firsts, stops])[kept],
        annotation.coverage(spans[kept], classes) > _NEGLIGIBLE,
    )


def end_to_end(clips: Sequence[Trials]) -> Trials:
    """The trials of several clips, as if they were one recording."""
    blocks, spans, ranges, time, count = [], [], [], 0.0, 0
    for one in clips:
        shift = time - one.steps.starts[0]
        blocks.append(
            one.steps._replace(starts=one.steps.starts + shift, ends=one.steps.ends + shift)
        )
        spans.append(one.spans + shift)
        ranges.append(one.ranges + count)
        time, count = blocks[-1].ends[-1], count + len(one.is_labelled)
    return Trials(
        Steps.joined(blocks),
        np.concatenate([one.is_labelled for one in clips]),
        np.concatenate(spans),
        np.concatenate(ranges),
        np.concatenate([one.truth for one in clips]),
    )
