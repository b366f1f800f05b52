"""DCASE lists and result files: `path<TAB>label` with no header."""

import re
from collections.abc import Iterable, Iterator

from soundscene.base.errors import InputError
from soundscene.formats.cells import Row, Sheet, tab_line
from soundscene.formats.entries import Entry, LabelFile, read_entries
from soundscene.model.results import SILENT, Prediction

_FILE_NAME = re.compile(r".+\.[A-Za-z3][A-Za-z0-9]{1,3}")
_TUT_RECORDING = re.compile(r"[a-z]\d{3}")


def is_listing(row: Row) -> bool:
    """Whether a row starts with a file's name."""
    return bool(_FILE_NAME.fullmatch(row.cell(0)))


def read_list(sheet: Sheet) -> LabelFile:
    """The entries of a list. A third column, as in TUT 2017, is the file's recording."""
    if sum(map(_has_unknown_cells, sheet.rows)) > len(sheet.rows) / 2:
        raise InputError(
            f"{sheet.path}: has more columns than path and label: "
            "name them in a header, such as path,label,group,fold,start,end"
        )
    return read_entries(sheet.path, sheet.rows, _entry, group_column="recording")


def _has_unknown_cells(row: Row) -> bool:
    third = row.cell(2)
    is_recording = f"{third}_" in row.cell(0) or _TUT_RECORDING.fullmatch(third)
    return len(row.cells) > (3 if is_recording else 2)


def _entry(row: Row) -> Entry:
    if _has_unknown_cells(row):
        raise InputError("has more cells than path and label")
    return Entry(row.number, row.cell(0), row.cell(1), group=row.cell(2) or None)


def prediction_lines(results: Iterable[tuple[str, Prediction]]) -> Iterator[str]:
    """A line a file. An unfamiliar one gets its most probable class, as a challenge requires."""
    for file, prediction in results:
        yield tab_line([file, SILENT if prediction.label is None else prediction.label])
