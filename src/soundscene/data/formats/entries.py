"""What a label file says, whatever its format."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

from soundscene.base.errors import InputError, note, some
from soundscene.data.formats.cells import Row, Sheet
from soundscene.data.formats.vocabulary import NOTHING_HEARD, UNIDENTIFIED

# An empty cell as R, pandas and databases write it, and a spreadsheet's errors.
_MISSING = re.compile(r"|NA|N/A|n/a|<NA>|NaT|NaN|nan|NULL|null|#N/A|#[A-Z/0]+[!?]")
_SWALLOWED_ROW = re.compile(r"\n.*\.\w{2,4}[,;|]|\n[\d.]+[,;|]")

# The label of a clip in which nothing was heard: a list with no items.
NO_LABELS = "[]"


class Entry(NamedTuple):
    """One labelled clip.

    `file` is as written, or None where the labels are for the recording that they lie beside.
    `span` is a start and an end in seconds, or None for the whole file. `label` may list
    several classes, and `others` holds the row's other cells by heading. `channel` counts from 1.
    """

    row: int
    file: str | None
    label: str
    span: tuple[float, float] | None = None
    group: str | None = None
    fold: str | None = None
    others: Mapping[str, str] = MappingProxyType({})
    channel: int | None = None


@dataclass(frozen=True)
class LabelFile:
    """A file's entries, and the rows that could not be read.

    One that `is_empty` has no rows. In one that `is_guessed`, no heading says "label" plainly.
    The recordings' lengths settle whether the columns of `unused_numbers` are times, and whether
    the times of one that `may_be_sequence` run on from file to file. A `fault` discredits the other
    label files of its folder too. One that `is_from_editor` has times as the recordings play, which
    are slower than life if they are time-expanded.
    """

    path: Path
    entries: list[Entry]
    problems: list[InputError] = field(default_factory=list)
    group_column: str = ""
    is_empty: bool = False
    is_guessed: bool = False
    unused_numbers: Sequence[str] = ()
    may_be_sequence: bool = False
    fault: InputError | None = None
    is_from_editor: bool = False


def read_entries(
    sheet: Sheet, rows: Iterable[Row], parse: Callable[[Row], Entry], group_column: str = ""
) -> LabelFile:
    """Parse some rows of a sheet. A bad row is recorded as a problem, and the rest are read."""
    entries, problems, points, unidentified = [], [], [], []
    for row in rows:
        try:
            entry = parse(row)
            if entry.span and entry.span[0] == entry.span[1]:
                points.append(str(row.number))
            elif UNIDENTIFIED.fullmatch(entry.label):
                unidentified.append(str(row.number))
            else:
                entries.append(_checked(entry))
        except InputError as error:
            problems.append(row_problem(sheet.path, row.number, str(error)))
    if points:
        note(f"{sheet.path}: point labels have no length and are left out: row {some(points)}")
    if unidentified:
        note(
            f"{sheet.path}: sounds that were not identified are left out: row {some(unidentified)}"
        )
    is_empty = not (entries or problems or points or unidentified)
    return LabelFile(sheet.path, entries, problems, group_column, is_empty)


def row_problem(path: Path, row: int, cause: str) -> InputError:
    """An error that names a table, a row and what is wrong with it."""
    return InputError(f"{path}, row {row}: {cause}")


def value_of(cell: str) -> str | None:
    """A cell's text with accents in one spelling, or None if it stands for no value."""
    return None if _MISSING.fullmatch(cell) else unicodedata.normalize("NFC", cell)


def _checked(entry: Entry) -> Entry:
    if entry.file == "":
        raise InputError("names no file")
    label = value_of(entry.label)
    if label is None:
        raise InputError(f"{entry.file} has no label" if entry.file else "has no label")
    if _SWALLOWED_ROW.search(label):
        raise InputError("its label runs on into other rows: check its quotation marks")
    if entry.span and not 0 <= entry.span[0] < entry.span[1] < math.inf:
        raise InputError(f"{entry.span[0]:g} to {entry.span[1]:g} s is not a span of time")
    return entry._replace(label=NO_LABELS if NOTHING_HEARD.fullmatch(label) else label)
