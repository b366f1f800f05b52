"""Labelled clips, with what is known of their recordings and folds."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias
from unicodedata import normalize

import numpy as np

from soundscene.audio.clips import Clip, as_clips
from soundscene.base.arrays import Integers
from soundscene.base.errors import InputError, UsageError, some
from soundscene.datasets.folds import Fold, folds_of
from soundscene.datasets.groups import Grouping, find_groups
from soundscene.model.results import Label

__all__ = ["Dataset", "Fold", "Labels", "classes_in", "dataset_of", "partial_labels"]

# What a clip is labelled with. It is a set only for two labels or more.
Labels: TypeAlias = Label | frozenset[Label]


@dataclass(frozen=True)
class Dataset:
    """Clips and their labels.

    A clip with two or more labels has a frozenset of them. `unlabelled` are recordings whose
    labels say that nothing was heard. `columns` holds a label table's other columns by heading,
    with a value a clip.

    `groups` names each clip's recording, or is None where that is unknown, and `grouping`
    completes the phrase "grouped by ...". `folds` is empty unless the data comes with its own,
    which `folding` then names, as in "the official ESC-50 folds". `problems` are rows or files
    that had to be left out.
    """

    clips: list[Clip]
    labels: list[Labels]
    groups: list[str | None]
    grouping: str = ""
    folds: list[Fold] = field(default_factory=list)
    folding: str = ""
    problems: list[InputError] = field(default_factory=list)
    unlabelled: list[Clip] = field(default_factory=list)
    columns: dict[str, list[str]] = field(default_factory=dict)

    def class_counts(self) -> dict[Label, int]:
        """How many clips have each label, in the order of the labels."""
        counts = Counter(label for labels in self.labels for label in classes_in(labels))
        return {label: counts[label] for label in sorted(counts)}

    def subset(self, indices: Sequence[int] | Integers) -> "Dataset":
        """The clips at `indices`. A fold left with nothing to train or test on is dropped."""
        folds = (
            Fold(*(np.flatnonzero(np.isin(indices, side)) for side in fold)) for fold in self.folds
        )
        return replace(
            self,
            clips=[self.clips[index] for index in indices],
            labels=[self.labels[index] for index in indices],
            groups=[self.groups[index] for index in indices],
            folds=[fold for fold in folds if len(fold.train) and len(fold.test)],
            columns={name: [cells[i] for i in indices] for name, cells in self.columns.items()},
        )

    def with_label_sets(self, sets: Sequence[Set[Label]]) -> "Dataset":
        """The same clips with a set of labels each. Those with none move to `unlabelled`."""
        labels = [next(iter(one)) if len(one) == 1 else frozenset(one) for one in sets]
        dataset = replace(self, labels=labels)
        if all(sets):
            return dataset
        empty = [clip for clip, one in zip(self.clips, sets, strict=True) if not one]
        kept = dataset.subset([index for index, one in enumerate(sets) if one])
        return replace(kept, unlabelled=self.unlabelled + empty)

    def in_classes(self, classes: Iterable[Labels]) -> "tuple[Dataset, list[str]]":
        """The clips of some classes, under those classes' own labels, and the other classes.

        Labels match as text, since folders name classes so, however an accent is encoded. A clip
        with several labels keeps those that are among the classes.
        """
        by_name = {_as_text(one): one for labels in classes for one in classes_in(labels)}
        names = [set(map(_as_text, classes_in(labels))) for labels in self.labels]
        known = [index for index, own in enumerate(names) if not own.isdisjoint(by_name)]
        others = sorted({name for own in names for name in own} - set(by_name))
        if not known:
            raise InputError(
                f"none of the classes to test on ({some(others)}) is among those trained on "
                f"({some(list(by_name))})"
            )
        sets = [{by_name[name] for name in names[index] if name in by_name} for index in known]
        return self.subset(known).with_label_sets(sets), others


def classes_in(labels: Labels) -> frozenset[Label]:
    """A clip's labels as a set, even if it has only one."""
    return labels if isinstance(labels, frozenset) else frozenset([labels])


def _as_text(label: Label) -> str:
    return normalize("NFC", str(label))


def dataset_of(
    clips: Iterable[Clip],
    labels: Iterable[Any],
    groups: Iterable[Any] | None = None,
    folds: Iterable[Any] | None = None,
    columns: Mapping[str, Iterable[Any]] | None = None,
) -> Dataset:
    """A data set from sequences or arrays with one item a clip.

    A label may be a set; a clip whose set is empty goes to `unlabelled`. Without `groups`, they
    are found from the paths. `folds` is a fold id a clip, or pairs of train and test indices.
    """
    listed = as_clips(clips)
    if not listed:
        raise UsageError("clips is empty")
    names = _labels(_one_each("labels", labels, len(listed)))
    given = None
    if groups is not None:
        values = _one_each("groups", groups, len(listed))
        given = Grouping([None if _is_missing(v) else str(v) for v in values], "the groups given")
    grouping = find_groups(listed, names, given)
    splits = [] if folds is None else _folds(_listed("folds", folds), len(listed))
    dataset = Dataset(listed, names, *grouping, splits, "the folds given" if splits else "")
    for heading, cells in (columns or {}).items():
        dataset.columns[heading] = list(map(str, _one_each(heading, cells, len(listed))))
    return dataset.with_label_sets(list(map(classes_in, names)))


def partial_labels(labels: Iterable[Any], n_clips: int) -> list[frozenset[Label] | None]:
    """Each clip's classes, or None where its label is None, NaN or empty text."""
    listed = _one_each("labels", labels, n_clips)
    checked = _labels([frozenset() if _is_missing(label) else label for label in listed])
    pairs = zip(listed, checked, strict=True)
    return [None if _is_missing(label) else classes_in(own) for label, own in pairs]


def _listed(name: str, items: Iterable[Any]) -> list[Any]:
    """Items in their order, with NumPy's scalars as Python's and sets frozen."""
    if isinstance(items, str | bytes | Set | Mapping) or not np.iterable(items):
        raise UsageError(f"{name} must be a list or an array, got one {type(items).__name__}")
    return list(map(_plain, items))


def _plain(item: Any) -> Any:
    if isinstance(item, Set):
        return frozenset(map(_plain, item))
    return item.item() if isinstance(item, np.generic) else item


def _one_each(name: str, items: Iterable[Any], n_clips: int) -> list[Any]:
    listed = _listed(name, items)
    if len(listed) != n_clips:
        raise UsageError(f"{name} must have one item a clip, got {len(listed)} for {n_clips} clips")
    return listed


def _is_missing(value: object) -> bool:
    is_nan = isinstance(value, float) and math.isnan(value)
    return value is None or is_nan or str(value) in ("", "<NA>", "NaT")  # The last are pandas'.


def _labels(labels: list[Any]) -> list[Labels]:
    are_text = set()
    for index, item in enumerate(labels):
        for label in item if isinstance(item, frozenset) else [item]:
            if _is_missing(label) or not isinstance(label, str | int | float):
                raise UsageError(
                    f"labels[{index}] must be a string or a number, or a set of them, got {label!r}"
                )
            are_text.add(isinstance(label, str))
    if len(are_text) > 1:
        raise UsageError("labels must be all strings or all numbers, got both")
    return labels


def _folds(folds: list[Any], n_clips: int) -> list[Fold]:
    if folds and all(np.iterable(fold) and not isinstance(fold, str) for fold in folds):
        return [_fold(f"folds[{index}]", pair, n_clips) for index, pair in enumerate(folds)]
    ids = _one_each("folds", folds, n_clips)
    for index, name in enumerate(ids):
        if _is_missing(name) or not isinstance(name, str | int | float):
            raise UsageError(f"folds[{index}] must be a fold id, got {name!r}")
    try:
        found = folds_of(ids)
    except InputError as error:
        raise UsageError(str(error)) from error
    if not found:
        raise UsageError(f"folds must name two folds or more, got only {ids[0]!r}")
    return found


def _fold(name: str, pair: Iterable[Any], n_clips: int) -> Fold:
    sides = [np.asarray(side) for side in pair]
    if len(sides) != 2 or any(s.ndim != 1 or s.dtype.kind not in "iu" or not s.size for s in sides):
        raise UsageError(f"{name} must be a pair of train and test indices, neither of them empty")
    if any(side.min() < 0 or side.max() >= n_clips for side in sides):
        raise UsageError(f"{name} must hold indices from 0 to {n_clips - 1}")
    train, test = sides
    if (both := np.intersect1d(train, test)).size:
        raise UsageError(f"{name} both trains and tests on clip {both[0]}")
    return Fold(train, test)
