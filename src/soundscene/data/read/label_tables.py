"""Data sets from label files: tables, or a file for each recording."""

import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from soundscene.audio.clips import Clip, Excerpt
from soundscene.audio.reader import file_info
from soundscene.base.errors import InputError, note, some
from soundscene.data.dataset import Dataset
from soundscene.data.folds import folds_of, side_of, splits_in
from soundscene.data.formats.entries import NO_LABELS, Entry, LabelFile, row_problem
from soundscene.data.groups import Grouping, find_groups
from soundscene.data.read.class_names import label_sets, one_spelling
from soundscene.data.read.paths.locator import Locator
from soundscene.data.read.paths.references import Found, Reference
from soundscene.data.read.time_checks import rows_past_the_end
from soundscene.model.verdicts.predictions import SILENT

_WHOLE_NUMBER = re.compile(r"^0*(\d+)([.,]0+)?$")


class _Located(NamedTuple):
    table: Path
    entry: Entry
    file: Path
    labels: frozenset[str]


def references_of(table: LabelFile) -> list[Reference]:
    """The recordings that a label file refers to. One without rows refers to its namesake."""
    names = [None] if table.is_empty else dict.fromkeys(entry.file for entry in table.entries)
    return [Reference(table.path, name) for name in names]


def from_label_file(table: LabelFile) -> Dataset:
    """The clips of one label file, whose recordings are in or near its folder."""
    found = Locator(table.path.parent).locate(references_of(table))
    if table.is_empty and not all(isinstance(file, Path) for file in found.values()):
        raise InputError(f"{table.path}: holds no labels")
    return from_label_files(table.path, [table], found)


def from_label_files(
    source: Path, tables: Sequence[LabelFile], found: Found, splits_below: Path | None = None
) -> Dataset:
    """The clips of label files. A row that is wrong, or that another contradicts, is a problem.

    Under `splits_below`, tables and folders named like `train` and `test` give a split.
    """
    if fault := next((table.fault for table in tables if table.fault), None):
        raise fault
    problems = [problem for table in tables for problem in table.problems]
    texts = [entry.label for table in tables for entry in table.entries]
    sets = one_spelling(source, label_sets(source, [NO_LABELS, *texts]), texts)
    located = []
    for table in tables:
        own = list(_locate(table, found, sets, problems))
        own = _in_real_seconds(own) if table.is_from_editor else own
        outside = rows_past_the_end(table, [(item.entry, item.file) for item in own])
        located += [item for index, item in enumerate(own) if index not in outside]
        problems += outside.values()
    located = _on_chosen_channels(located)
    labelled = {item.file for item in located if item.labels}
    # A row that names a recording and no label says nothing if other rows have labels for it.
    informative = [
        item for item in located if item.labels or item.entry.span or item.file not in labelled
    ]
    kept = list(_agreed(informative, problems))
    if not kept or (problems and not any(item.labels for item in kept)):
        cause = f"; the first of {len(problems)}: {problems[0]}" if problems else ""
        raise InputError(f"{source}: has no usable labels{cause}")
    entries = _with_splits(source, kept, splits_below)
    group_column = next((table.group_column for table in tables if table.group_column), "")
    dataset = from_entries(source, entries, list(map(_clip, kept)), group_column)
    dataset = dataset.with_label_sets([item.labels for item in kept])
    # A timeline marks silence with this word, but it may be someone's class too.
    if any(item.entry.span and SILENT in item.labels for item in kept):
        note(f"{source}: {SILENT!r} is read as a class: delete its rows if it is not one")
    return replace(dataset, problems=problems, label_files=[table.path for table in tables])


def from_entries(
    source: Path, entries: Sequence[Entry], clips: list[Clip], group_column: str
) -> Dataset:
    """A data set of one clip per entry, with the entries' groups, folds and other columns."""
    given = Grouping([_id(entry.group) for entry in entries], f"the {group_column} column")
    try:
        folds = folds_of([_id(entry.fold) for entry in entries])
    except InputError as error:
        raise InputError(f"{source}: {error}") from error
    folding = f"the folds in {source.name or source}" if folds else ""
    labels = [entry.label for entry in entries]
    headings = dict.fromkeys(name for entry in entries for name in entry.others)
    columns = {name: [entry.others.get(name, "") for entry in entries] for name in headings}
    grouping = find_groups(clips, labels, given)
    return Dataset(clips, [*labels], *grouping, folds, folding, columns=columns)


def _in_real_seconds(located: list[_Located]) -> list[_Located]:
    factors = {file: file_info(file).expansion for file in {item.file for item in located}}

    def real(item: _Located) -> _Located:
        span, factor = item.entry.span, factors[item.file]
        span = span and (span[0] / factor, span[1] / factor)
        return item._replace(entry=item.entry._replace(span=span))

    return list(map(real, located))


def _clip(item: _Located) -> Clip:
    span = item.entry.span
    return Excerpt(item.file, *span, item.entry.channel) if span else item.file


def _on_chosen_channels(located: list[_Located]) -> list[_Located]:
    """Without channels that nobody chose: 1 throughout, or several with the very same regions."""
    if all(item.entry.channel in (None, 1) for item in located):
        mixed = {item.file for item in located if item.entry.channel}
    else:
        regions: defaultdict[Path, dict[int | None, set[object]]] = defaultdict(dict)
        for _, entry, file, labels in located:
            regions[file].setdefault(entry.channel, set()).add((entry.span, labels))
        mixed = {
            file
            for file, own in regions.items()
            if len(own) > 1 and len(set(map(frozenset, own.values()))) == 1
        }
    return [
        item._replace(entry=item.entry._replace(channel=None)) if item.file in mixed else item
        for item in located
    ]


def _id(cell: str | None) -> str | None:
    """A group or a fold, the same however it was typed: `Site1` and `site1`, `1` and `1.0`."""
    return cell and _WHOLE_NUMBER.sub(r"\1", unicodedata.normalize("NFKC", cell).casefold())


def _locate(
    table: LabelFile, found: Found, sets: dict[str, frozenset[str]], problems: list[InputError]
) -> Iterator[_Located]:
    own = found.get(Reference(table.path, None))
    if isinstance(own, str):
        problems.append(InputError(f"{table.path}: {own}"))
    strays = _stray_folds([entry.fold for entry in table.entries])
    for entry in [Entry(0, None, NO_LABELS)] if table.is_empty else table.entries:
        file = found[Reference(table.path, entry.file)]
        if isinstance(file, str):
            if entry.file:
                problems.append(row_problem(table.path, entry.row, file))
        elif entry.fold in strays:
            cause = f"{entry.fold!r} is not one of the folds" if entry.fold else "has no fold"
            problems.append(row_problem(table.path, entry.row, cause))
        else:
            yield _Located(table.path, entry, file, sets[entry.label])


def _with_splits(source: Path, items: list[_Located], root: Path | None) -> list[Entry]:
    """The entries, with the split that their paths name for those that have no fold."""
    entries = [item.entry for item in items]
    if root is None or all(entry.fold for entry in entries):
        return entries
    depth = len(root.parts)
    places = [
        (item.entry.fold or "", *item.table.with_suffix("").parts[depth:], *item.file.parts[depth:])
        for item in items
    ]
    if splits := splits_in(places):
        return [entry._replace(fold=split) for entry, split in zip(entries, splits, strict=True)]
    if any(entry.fold for entry in entries):
        note(f"{source}: only some of its tables give folds, so none are used")
    return [entry._replace(fold=None) for entry in entries]


def _stray_folds(folds: list[str | None]) -> set[str | None]:
    """Cells that would make a fold of their own by mistake: blanks, and a few odd words."""
    counts = Counter(filter(None, folds))
    words = {fold for fold in counts if not _WHOLE_NUMBER.match(fold) and not side_of(fold)}
    are_few = sum(counts[word] for word in words) < counts.total() / 2
    return {None, *(words if are_few else ())} if counts else set()


def _agreed(located: list[_Located], problems: list[InputError]) -> Iterator[_Located]:
    """Each clip once, unless its rows disagree. Sounds may overlap, so a region's labels add up."""
    by_clip = defaultdict(list)
    for item in located:
        file = os.path.abspath(item.file)
        by_clip[file, item.entry.span, item.entry.channel].append(item)
    for items in by_clip.values():
        if len(items) == 1:
            yield items[0]
        elif conflict := _conflict(items):
            problems.append(conflict)
        else:
            yield items[0]._replace(labels=frozenset(name for one in items for name in one.labels))


def _conflict(items: list[_Located]) -> InputError | None:
    cells = {
        "label": {";".join(sorted(item.labels)) for item in items if not item.entry.span},
        "group": {_id(item.entry.group) or "none" for item in items},
        "fold": {_id(item.entry.fold) or "none" for item in items},
    }
    for kind, values in cells.items():
        if len(values) > 1:
            tables = " and ".join(dict.fromkeys(str(item.table) for item in items))
            rows = some([str(item.entry.row) for item in items])
            advice = "; list several labels in one cell, as a;b" if kind == "label" else ""
            return InputError(
                f"{tables}, rows {rows}: {items[0].file.name} has more than one {kind}: "
                f"{some(sorted(values))}{advice}"
            )
    return None
