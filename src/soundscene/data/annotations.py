"""One kind of annotation, and the three forms that users write: a class, a set, or events."""

import math
from collections.abc import Mapping, Sequence, Set
from numbers import Real
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from soundscene.base.arrays import Floats
from soundscene.base.errors import UsageError
from soundscene.model.verdicts.predictions import Label


class Event(NamedTuple):
    """A class that is heard from `start` to `end` seconds. An excerpt's times are its file's."""

    start: float
    end: float
    label: Label


Labels: TypeAlias = Label | frozenset[Label] | tuple[Event, ...]


class Annotation(NamedTuple):
    """Where each class is present in a clip. It is absent everywhere else.

    A label on a whole clip is an event that spans it, and is not `is_timed`: the sound is somewhere
    in that span.
    """

    events: tuple[Event, ...]
    is_timed: bool

    @property
    def classes(self) -> frozenset[Label]:
        """The classes that occur."""
        return frozenset(event.label for event in self.events)

    @property
    def labels(self) -> Labels:
        """The annotation as a user would write it."""
        return self.events if self.is_timed else labels_of(self.classes)

    def renamed(self, names: Mapping[Label, Label]) -> "Annotation":
        """The events under new names. Those that get none are dropped."""
        kept = (event for event in self.events if event.label in names)
        return self._replace(events=tuple(one._replace(label=names[one.label]) for one in kept))

    def during(self, start: float, end: float) -> "Annotation":
        """The events that overlap a span."""
        return self._replace(
            events=tuple(e for e in self.events if e.end > start and e.start < end)
        )

    def coverage(self, spans: Floats, classes: Sequence[Label]) -> Floats:
        """The seconds of each class's events within each of some rising spans: (spans, classes)."""
        number = {label: index for index, label in enumerate(classes)}
        starts, ends = np.ascontiguousarray(spans.T)
        seconds = np.zeros((len(spans), len(classes)))
        for start, end, label in self.events:
            if label in number:
                near = slice(ends.searchsorted(start), starts.searchsorted(end))
                shared = np.minimum(ends[near], end) - np.maximum(starts[near], start)
                seconds[near, number[label]] += shared
        return seconds


def annotation_of(labels: Labels) -> Annotation:
    """A clip's labels in whichever form they were written."""
    if isinstance(labels, tuple):
        return Annotation(labels, True)
    classes = labels if isinstance(labels, frozenset) else [labels]
    return Annotation(tuple(Event(0.0, math.inf, label) for label in classes), False)


def usual_event(annotations: Sequence[Annotation], label: Label | None = None) -> float | None:
    """The median length in seconds of the timed events, of one class or all."""
    events = (event for own in annotations if own.is_timed for event in own.events)
    lengths = [end - start for start, end, own in events if label in (None, own) and end < np.inf]
    return float(np.median(lengths)) if lengths else None


def classes_in(labels: Labels) -> frozenset[Label]:
    """A clip's classes as a set, even if it has only one."""
    return annotation_of(labels).classes


def labels_of(classes: Set[Label]) -> Labels:
    """A set of classes as a clip's labels."""
    return next(iter(classes)) if len(classes) == 1 else frozenset(classes)


def plain(item: Any) -> Any:
    """NumPy's scalars as Python's, and sets frozen."""
    if isinstance(item, Set):
        return frozenset(map(plain, item))
    return item.item() if isinstance(item, np.generic) else item


def is_missing(value: object) -> bool:
    """Whether a value stands for an empty cell."""
    is_nan = isinstance(value, float) and math.isnan(value)
    return value is None or is_nan or str(value) in ("", "<NA>", "NaT")  # The last are pandas'.


def checked_labels(items: list[Any]) -> list[Labels]:
    """The labels that a caller gave, one item per clip."""
    labels = [_checked(f"labels[{index}]", item) for index, item in enumerate(items)]
    if len({isinstance(label, str) for own in labels for label in classes_in(own)}) > 1:
        raise UsageError("labels must be all strings or all numbers, got both")
    return labels


def _checked(name: str, item: Any) -> Labels:
    if isinstance(item, list | tuple) and all(isinstance(one, list | tuple) for one in item):
        return tuple(_event(name, one) for one in item)
    is_names = isinstance(item, list | tuple) and all(isinstance(one, str) for one in item)
    classes = item if is_names or isinstance(item, frozenset) else [item]
    return labels_of({_label(name, label) for label in classes})


def _event(name: str, parts: Any) -> Event:
    is_timed = len(parts) == 3 and all(isinstance(time, Real) for time in parts[:2])
    if not is_timed or not 0 <= parts[0] < parts[1]:
        raise UsageError(f"{name} must list events as (start, end, label), got {parts!r}")
    return Event(float(parts[0]), float(parts[1]), _label(name, parts[2]))


def _label(name: str, label: Any) -> Label:
    label = plain(label)
    if is_missing(label) or not isinstance(label, str | int | float):
        raise UsageError(f"{name} must be a string or a number, or a set of them, got {label!r}")
    return label
