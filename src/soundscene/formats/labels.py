"""Reading a label file of any format, which its content decides."""

from dataclasses import replace
from itertools import dropwhile
from pathlib import Path

from soundscene.base.errors import InputError, some
from soundscene.formats import audacity, dcase, raven, tables
from soundscene.formats.cells import Row, Sheet, read_sheet
from soundscene.formats.entries import LabelFile


def read_label_file(path: Path) -> LabelFile:
    """Read a label table, a Raven selection table, Audacity labels or a DCASE list."""
    sheet = read_sheet(path, lambda cells: raven.is_header(cells) or tables.is_header(cells))
    if raven.is_header(sheet.header):
        return raven.read_selections(sheet)
    if sheet.header:
        return tables.read_table(sheet)
    return _read_headerless(replace(sheet, rows=list(dropwhile(_is_title, sheet.rows))))


def _is_title(row: Row) -> bool:
    return len(row.cells) == 1 and not dcase.is_listing(row)


def _read_headerless(sheet: Sheet) -> LabelFile:
    if not sheet.rows:
        raise InputError(f"{sheet.path}: holds no labels: it needs columns named path and label")
    first = sheet.rows[0]
    if dcase.is_listing(first):
        return dcase.read_list(sheet)
    # A first row of words is a header that is not understood: its columns could hold anything.
    has_digits = any(map(str.isdigit, first.cell(0) + first.cell(1)))
    if has_digits and any(map(audacity.is_label, sheet.rows)):
        return audacity.read_labels(sheet)
    raise InputError(
        f"{sheet.path}, row {first.number}: needs columns named path and label, "
        f"got {some([repr(cell[:40]) for cell in first.cells], 10)}"
    )
