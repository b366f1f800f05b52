"""What a detector is judged on, both to set its thresholds and to evaluate it.

A trial is a clip, or one second of a clip that has timed labels. A false alarm is an event, as a
timeline gives it, that overlaps no label of its class. A found and a labelled event of one class
match, one to one, if their intersection is at least 0.3 of their union.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching

from soundscene.base.arrays import Booleans, Floats, Integers
from soundscene.data.annotations import Annotation
from soundscene.model.verdicts.events import Events, events_in
from soundscene.model.verdicts.predictions import Label
from soundscene.model.verdicts.scores import Steps

SEGMENT = 1.0  # Seconds.
_LEAST_OVERLAP = 0.3
_NEGLIGIBLE = 1e-3  # Spans that share less than this only touch.


@dataclass(frozen=True, eq=False)
class Trials:
    """Scores over time beside what is labelled there.

    A trial has a (start, end) in `spans`, a range of `steps` in `ranges`, and its classes in
    `truth`. `is_labelled` says, for each step and class, whether it is labelled there, and
    `recordings` numbers each step's recording. `labelled` has the labels as events.
    """

    steps: Steps
    is_labelled: Booleans
    spans: Floats
    ranges: Integers
    truth: Booleans
    recordings: Integers
    labelled: Events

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
        return ends.searchsorted(events.starts + 1e-7), starts.searchsorted(events.ends - 1e-7)

    def touched_by(self, events: Events) -> Booleans:
        """Which classes have an event in each trial."""
        firsts, stops = self.steps_of(events)
        changes = np.zeros((len(self.truth) + 1, self.truth.shape[1]), np.int32)
        np.add.at(changes, (self.ranges[:, 1].searchsorted(firsts, "right"), events.classes), 1)
        np.add.at(changes, (self.ranges[:, 0].searchsorted(stops), events.classes), -1)
        touched: Booleans = changes[:-1].cumsum(axis=0) > 0
        return touched

    def recording_of(self, events: Events) -> Integers:
        """The number of each event's recording."""
        return self.recordings[self.steps_of(events)[0]]

    def is_false(self, events: Events) -> Booleans:
        """Which events no label accounts for."""
        (firsts, stops), before = self.steps_of(events), self._labelled_before
        is_false: Booleans = before[firsts, events.classes] == before[stops, events.classes]
        return is_false

    def false_alarms(self, events: Events) -> Events:
        """The events that no label accounts for."""
        return events.where(self.is_false(events))

    def matched(self, events: Events) -> Booleans:
        """Which `labelled` events are matched by one of those found."""
        # With each class on a stretch of its own, the events that overlap a label are consecutive.
        shift = self.steps.ends[-1] + 1
        (starts, ends), (onsets, offsets) = (
            shift * own.classes + np.array([own.starts, own.ends])
            for own in (events.where(np.lexsort((events.starts, events.classes))), self.labelled)
        )
        firsts, counts = ends.searchsorted(onsets), starts.searchsorted(offsets)
        counts = np.maximum(counts - firsts, 0)
        labels = np.arange(len(counts)).repeat(counts)
        found = np.arange(counts.sum()) + (firsts - counts.cumsum() + counts).repeat(counts)
        edges = np.sort([starts[found], ends[found], onsets[labels], offsets[labels]], axis=0)
        fits = edges[2] - edges[1] >= _LEAST_OVERLAP * (edges[3] - edges[0])
        pairs = csr_array((fits[fits], (labels[fits], found[fits])), (len(onsets), len(starts)))
        matched: Booleans = maximum_bipartite_matching(pairs, "column") >= 0
        return matched

    def event_counts(self, events: Events) -> Integers:
        """For each class, the events that match, are found and are labelled: (3, classes)."""
        each = self.labelled.classes[self.matched(events)], events.classes, self.labelled.classes
        return np.array([np.bincount(own, minlength=self.truth.shape[1]) for own in each])

    @cached_property
    def _labelled_before(self) -> Integers:
        return np.pad(self.is_labelled, [(1, 0), (0, 0)]).cumsum(axis=0, dtype=np.int32)


def trials_of(
    steps: Steps, annotation: Annotation, classes: Sequence[Label], recording: int = 0
) -> Trials:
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
        np.full(len(steps.starts), recording, np.int32),
        _as_events(annotation.during(start + _NEGLIGIBLE, end - _NEGLIGIBLE), classes, start, end),
    )


def _as_events(
    annotation: Annotation, classes: Sequence[Label], start: float, end: float
) -> Events:
    events = [event for event in annotation.events if event.label in classes]
    numbers = np.array([classes.index(event.label) for event in events], np.intp)
    starts, ends = np.reshape([event[:2] for event in events], (-1, 2)).clip(start, end).T
    return Events(numbers, starts, ends, *np.zeros((4, len(events))))


def end_to_end(clips: Sequence[Trials]) -> Trials:
    """The trials of several clips, as if they were one recording."""
    blocks, spans, ranges, labelled, time, count = [], [], [], [], 0.0, 0
    for one in clips:
        shift = time - one.steps.starts[0]
        blocks.append(
            one.steps._replace(starts=one.steps.starts + shift, ends=one.steps.ends + shift)
        )
        own = one.labelled
        labelled.append(own._replace(starts=own.starts + shift, ends=own.ends + shift))
        spans.append(one.spans + shift)
        ranges.append(one.ranges + count)
        time, count = blocks[-1].ends[-1], count + len(one.is_labelled)
    return Trials(
        Steps.joined(blocks),
        np.concatenate([one.is_labelled for one in clips]),
        np.concatenate(spans),
        np.concatenate(ranges),
        np.concatenate([one.truth for one in clips]),
        np.concatenate([one.recordings for one in clips]),
        Events.joined(labelled),
    )
