"""What a clip can be labelled with: one class, a set of them, or events in time."""

import math
from collections.abc import Mapping, Set
from numbers import Real
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from soundscene.base.errors import UsageError
from soundscene.model.results import Label


class Event(NamedTuple):
    """A class that is heard from `start` to `end` seconds. An excerpt's times are its file's."""

    start: float
    end: float
    label: Label


# It is a set only for no label, or for two or more.
Labels: TypeAlias = Label | frozenset[Label] | tuple[Event, ...]


def classes_in(labels: Labels) -> frozenset[Label]:
    """A clip's classes as a set, even if it has only one."""
    if isinstance(labels, tuple):
        return frozenset(event.label for event in labels)
    return labels if isinstance(labels, frozenset) else frozenset([labels])


def labels_of(classes: Set[Label]) -> Labels:
    """A set of classes as a clip's labels."""
    return next(iter(classes)) if len(classes) == 1 else frozenset(classes)


def renamed(labels: Labels, names: Mapping[Label, Label]) -> Labels:
    """Labels under new names. Those that get none are dropped."""
    if isinstance(labels, tuple):
        return tuple(one._replace(label=names[one.label]) for one in labels if one.label in names)
    return labels_of({names[label] for label in classes_in(labels) if label in names})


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
