"""Labelled clips, with what is known of their recordings and folds."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np

from soundscene.audio.clips import Clip, as_clips
from soundscene.base.arrays import Booleans, Integers
from soundscene.base.errors import InputError, UsageError, some
from soundscene.data.annotations import (
    Annotation,
    Labels,
    annotation_of,
    checked_labels,
    classes_in,
    is_missing,
    labels_of,
    plain,
)
from soundscene.data.folds import Fold, folds_of
from soundscene.data.formats.vocabulary import REST_COLUMN, UNHEARD
from soundscene.data.groups import Grouping, find_groups
from soundscene.data.regions import Unlabelled, is_region, recordings_in
from soundscene.model.verdicts.predictions import BACKGROUND, Label


@dataclass(frozen=True)
class Dataset:
    """Clips and their labels.

    A clip with no label, or with several, has a frozenset. One with timed labels has a tuple of
    events, and nothing else was heard in it. `columns` holds a label table's other columns by
    heading, with one value per clip.

    `groups` names each clip's recording, or is None where that is unknown, and `grouping`
    completes the phrase "grouped by ...". `folds` is empty unless the data comes with its own,
    which `folding` then names, as in "the official ESC-50 folds". `problems` are rows or files
    that had to be left out. `unlabelled` is set once it is settled what a detector does with the
    rest of a recording that has regions. `label_files` are those that were read. If several sources
    were joined, `sources` numbers each clip's.
    """

    clips: list[Clip]
    labels: list[Labels]
    groups: list[str | None]
    grouping: str = ""
    folds: list[Fold] = field(default_factory=list)
    folding: str = ""
    problems: list[InputError] = field(default_factory=list)
    columns: dict[str, list[str]] = field(default_factory=dict)
    unlabelled: Unlabelled | None = None
    label_files: list[Path] = field(default_factory=list)
    sources: list[int] = field(default_factory=list)

    def __repr__(self) -> str:
        clips, classes = len(self.clips), len(self.class_counts())
        return f"<Dataset of {clips} clips and {classes} classes, with {len(self.folds)} folds>"

    @cached_property
    def annotations(self) -> list[Annotation]:
        """Each clip's labels in one form."""
        return list(map(annotation_of, self.labels))

    @property
    def needs_detector(self) -> bool:
        """Whether a clip has several or timed labels, or there is one class and background."""
        sizes = {len(one.classes) for one in self.annotations}
        is_timed = any(one.is_timed for one in self.annotations)
        return (
            is_timed or max(sizes, default=0) > 1 or (0 in sizes and len(self.class_counts()) == 1)
        )

    @property
    def is_rest_unheard(self) -> bool:
        """Whether a table says, as `label` writes it, that nobody listened between its rows."""
        return UNHEARD in self.columns.get(REST_COLUMN, ())

    @property
    def labels_every_event(self) -> list[bool]:
        """For each clip, whether its source has regions, and none is background or `unheard`."""
        sources = self.sources or [0] * len(self.clips)
        rests = self.columns.get(REST_COLUMN, [""] * len(self.clips))
        timed, partial = set(), set()
        labels = self.without_background().labels
        for clip, own, source, rest in zip(self.clips, labels, sources, rests, strict=True):
            if is_region(clip):
                timed.add(source)
            if rest == UNHEARD or (is_region(clip) and not classes_in(own)):
                partial.add(source)
        return [source in timed and source not in partial for source in sources]

    @property
    def main_labels(self) -> list[str]:
        """The name of each clip's rarest class, or `background` if it has none."""
        counts = self.class_counts()
        sets = (sorted(one.classes) for one in self.annotations)
        return [str(min(own, key=counts.__getitem__, default=BACKGROUND)) for own in sets]

    def members(self) -> Booleans:
        """Which clips hold which classes, in order, and then background if any clip holds that."""
        number = {label: index for index, label in enumerate(self.class_counts())}
        members = np.zeros((len(self.clips), len(number) + 1), bool)
        for row, own in zip(members, self.annotations, strict=True):
            row[[number[label] for label in own.classes]] = True
            row[-1] = own.is_timed or not own.events
        return members[:, members.any(axis=0)]

    def class_counts(self) -> dict[Label, int]:
        """How many clips or events have each label, in the order of the labels."""
        counts = Counter(event.label for own in self.annotations for event in own.events)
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
            sources=[self.sources[index] for index in indices if self.sources],
            folds=[fold for fold in folds if len(fold.train) and len(fold.test)],
            columns={name: [cells[i] for i in indices] for name, cells in self.columns.items()},
        )

    def with_label_sets(self, sets: Sequence[Set[Label]]) -> "Dataset":
        """The same clips with a set of labels each."""
        return replace(self, labels=list(map(labels_of, sets)))

    def for_detection(self, unlabelled: Unlabelled | None = None) -> "Dataset":
        """The data as a detector learns it: each recording with its regions as timed labels.

        The `unlabelled` rest of such a recording is `background`, unless some region is labelled as
        background, or the table marks the rest as unheard. With `ignore` the regions stay clips.
        Each source keeps its own rule.
        """
        dataset = self.without_background()
        if unlabelled not in (None, "background", "ignore"):
            raise UsageError(f"unlabelled must be 'background' or 'ignore', got {unlabelled!r}")
        if not any(map(is_region, self.clips)):
            return dataset
        # As sets, the labels say the same to `dataset_of` if they are passed on without this.
        sets: list[Labels] = [
            one.labels if one.is_timed else one.classes for one in dataset.annotations
        ]
        given = unlabelled or self.unlabelled
        has_rest = [given == "background"] * len(sets) if given else self.labels_every_event
        if not any(has_rest):
            return replace(dataset, labels=sets, unlabelled="ignore")
        firsts, clips, labels = recordings_in(self.clips, dataset.labels, self.folds, has_rest)
        return replace(dataset.subset(firsts), clips=clips, labels=labels, unlabelled="ignore")

    def without_background(self) -> "Dataset":
        """The same clips, where the label `background` says that there is no class."""
        names = {one: one for one in self.class_counts() if str(one).casefold() != BACKGROUND}
        return replace(self, labels=[one.renamed(names).labels for one in self.annotations])

    def in_classes(
        self, classes: Iterable[Label], *, keep: bool = False
    ) -> "tuple[Dataset, list[str]]":
        """The clips of some classes, under those classes' own labels, and the other classes.

        Labels are compared as text, with accents normalised, since folder names are text. A clip
        keeps those of its labels that are among the classes; one with none is dropped unless
        `keep`.
        """
        by_name, found = {_as_text(label): label for label in classes}, self.class_counts()
        names = {one: by_name[_as_text(one)] for one in found if _as_text(one) in by_name}
        others = sorted({_as_text(label) for label in found} - set(by_name))
        if not names and not keep:
            raise InputError(
                f"none of the classes to test on ({some(others)}) is among those trained on "
                f"({some(list(by_name))})"
            )
        dataset = replace(self, labels=[one.renamed(names).labels for one in self.annotations])
        kept = [index for index, own in enumerate(dataset.annotations) if keep or own.events]
        return dataset.subset(kept), others


def _as_text(label: Label) -> str:
    return normalize("NFC", str(label))


def clips_of(data: Dataset | Iterable[Clip]) -> Iterable[Clip]:
    """The clips of a data set, or clips as they are."""
    return data.clips if isinstance(data, Dataset) else data


def dataset_of(
    clips: Dataset | Iterable[Clip],
    labels: Iterable[Any] | None,
    groups: Iterable[Any] | None = None,
    folds: Iterable[Any] | None = None,
    columns: Mapping[str, Iterable[Any]] | None = None,
) -> Dataset:
    """A data set as it is, or one made from sequences or arrays with one item per clip.

    A clip's label may be a set, or a list of (start, end, label) in seconds. Without `groups`,
    they are found from the paths. `folds` is one fold id per clip, or pairs of train and test
    indices. Excerpts with plain labels are regions of their recordings; with sets or events, they
    are clips in their own right.
    """
    if isinstance(clips, Dataset):
        if any(given is not None for given in (labels, groups, folds, columns)):
            raise UsageError(
                "a Dataset has its own labels, groups, folds and columns; "
                "name a system as system=..."
            )
        return clips
    if labels is None:
        raise UsageError("clips need labels: pass them, or a Dataset from `read_dataset`")
    listed = as_clips(clips)
    if not listed:
        raise UsageError("clips is empty")
    names = checked_labels(written := _one_each("labels", labels, len(listed)))
    given = None
    if groups is not None:
        values = _one_each("groups", groups, len(listed))
        given = Grouping([None if is_missing(v) else str(v) for v in values], "the groups given")
    grouping = find_groups(listed, names, given)
    splits = [] if folds is None else _folds(_listed("folds", folds), len(listed))
    dataset = Dataset(listed, names, *grouping, splits, "the folds given" if splits else "")
    for heading, cells in (columns or {}).items():
        dataset.columns[heading] = list(map(str, _one_each(heading, cells, len(listed))))
    is_plain = any(isinstance(one, str | int | float) for one in written)
    return dataset if is_plain else replace(dataset, unlabelled="ignore")


def partial_labels(labels: Iterable[Any], n_clips: int) -> list[frozenset[Label] | None]:
    """Each clip's classes, or None where its label is None, NaN or empty text."""
    listed = _one_each("labels", labels, n_clips)
    checked = checked_labels([frozenset() if is_missing(label) else label for label in listed])
    pairs = zip(listed, checked, strict=True)
    return [None if is_missing(label) else classes_in(own) for label, own in pairs]


def _listed(name: str, items: Iterable[Any]) -> list[Any]:
    """Items in their order, with NumPy's scalars as Python's and sets frozen."""
    if isinstance(items, str | bytes | Set | Mapping) or not np.iterable(items):
        raise UsageError(f"{name} must be a list or an array, got one {type(items).__name__}")
    return list(map(plain, items))


def _one_each(name: str, items: Iterable[Any], n_clips: int) -> list[Any]:
    listed = _listed(name, items)
    if len(listed) != n_clips:
        raise UsageError(
            f"{name} must have one item per clip, got {len(listed)} for {n_clips} clips"
        )
    return listed


def _folds(folds: list[Any], n_clips: int) -> list[Fold]:
    if all(np.iterable(fold) and not isinstance(fold, str) for fold in folds):
        return [_fold(f"folds[{index}]", pair, n_clips) for index, pair in enumerate(folds)]
    ids = _one_each("folds", folds, n_clips)
    for index, name in enumerate(ids):
        if is_missing(name) or not isinstance(name, str | int | float):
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
