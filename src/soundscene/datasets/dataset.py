"""Labelled clips, with what is known of their recordings and folds."""

import math
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from typing import Any
from unicodedata import normalize

import numpy as np

from soundscene.audio.clips import Clip, as_clips
from soundscene.base.arrays import Integers
from soundscene.base.errors import InputError, UsageError, some
from soundscene.datasets.folds import Fold, folds_of
from soundscene.datasets.groups import Grouping, find_groups
from soundscene.model.results import Label

__all__ = ["Dataset", "Fold", "dataset_of"]


@dataclass(frozen=True)
class Dataset:
    """Clips and their labels.

    `groups` names each clip's recording, or is None where that is unknown, and `grouping`
    completes the phrase "grouped by ...". `folds` is empty unless the data comes with its own,
    which `folding` then names, as in "the official ESC-50 folds". `problems` are rows or files
    that had to be left out.
    """

    clips: list[Clip]
    labels: list[Label]
    groups: list[str | None]
    grouping: str = ""
    folds: list[Fold] = field(default_factory=list)
    folding: str = ""
    problems: list[InputError] = field(default_factory=list)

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
        )

    def in_classes(self, classes: Iterable[Label]) -> "tuple[Dataset, list[str]]":
        """The clips of some classes, under those classes' own labels, and the other classes.

        Labels match as text, since folders name classes so, however an accent is encoded.
        """
        by_name = {normalize("NFC", str(label)): label for label in classes}
        names = [normalize("NFC", str(label)) for label in self.labels]
        known = [index for index, name in enumerate(names) if name in by_name]
        others = sorted(set(names) - set(by_name))
        if not known:
            raise InputError(
                f"none of the classes to test on ({some(others)}) is among those trained on "
                f"({some(list(by_name))})"
            )
        return replace(self.subset(known), labels=[by_name[names[i]] for i in known]), others


def dataset_of(
    clips: Iterable[Clip],
    labels: Iterable[Any],
    groups: Iterable[Any] | None = None,
    folds: Iterable[Any] | None = None,
) -> Dataset:
    """A data set from sequences or arrays with one item a clip.

    Without `groups`, they are found from the paths. `folds` is a fold id a clip, or pairs of
    train and test indices.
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
    return Dataset(listed, names, *grouping, splits, "the folds given" if splits else "")


def _listed(name: str, items: Iterable[Any]) -> list[Any]:
    """Items in their order, with NumPy's scalars as Python's."""
    if isinstance(items, str | bytes | Set | Mapping) or not np.iterable(items):
        raise UsageError(f"{name} must be a list or an array, got one {type(items).__name__}")
    return [item.item() if isinstance(item, np.generic) else item for item in items]


def _one_each(name: str, items: Iterable[Any], n_clips: int) -> list[Any]:
    listed = _listed(name, items)
    if len(listed) != n_clips:
        raise UsageError(f"{name} must have one item a clip, got {len(listed)} for {n_clips} clips")
    return listed


def _is_missing(value: object) -> bool:
    is_nan = isinstance(value, float) and math.isnan(value)
    return value is None or is_nan or str(value) in ("", "<NA>", "NaT")  # The last are pandas'.


def _labels(labels: list[Any]) -> list[Label]:
    for index, label in enumerate(labels):
        if _is_missing(label) or not isinstance(label, str | int | float):
            raise UsageError(f"labels[{index}] must be a string or a number, got {label!r}")
    if len({isinstance(label, str) for label in labels}) > 1:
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
