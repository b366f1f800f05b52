"""What a label file says, whatever its format."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from soundscene.base.errors import InputError
from soundscene.formats.cells import Row

# An empty cell as R, pandas and databases write it, and a spreadsheet's errors.
_MISSING = re.compile(r"|NA|N/A|n/a|<NA>|NaN|nan|NULL|null|#N/A|#[A-Z/0]+[!?]")


class Entry(NamedTuple):
    """One labelled clip.

    `file` is as written, or None where the labels are for the recording that they lie beside.
    `span` is a start and an end in seconds, or None for the whole file.
    """

    row: int
    file: str | None
    label: str
    span: tuple[float, float] | None = None
    group: str | None = None
    fold: str | None = None


@dataclass(frozen=True)
class LabelFile:
    """A file's entries, and the rows that could not be read."""

    path: Path
    entries: list[Entry]
    problems: list[InputError] = field(default_factory=list)
    group_column: str = ""


def read_entries(
    path: Path, rows: Iterable[Row], parse: Callable[[Row], Entry], group_column: str = ""
) -> LabelFile:
    """Parse every row. One that is wrong becomes a problem and costs no other."""
    entries, problems = [], []
    for row in rows:
        try:
            entries.append(_checked(parse(row)))
        except InputError as error:
            problems.append(row_problem(path, row.number, str(error)))
    return LabelFile(path, entries, problems, group_column)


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
    if entry.span and not 0 <= entry.span[0] < entry.span[1] < math.inf:
        raise InputError(f"{entry.span[0]:g} to {entry.span[1]:g} s is not a span of time")
    return entry._replace(label=label)
