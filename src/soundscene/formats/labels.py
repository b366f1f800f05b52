"""Reading a label file of any format, which its content decides."""

from dataclasses import replace
from pathlib import Path

from soundscene.base.errors import InputError, some
from soundscene.formats import audacity, dcase, raven, tables
from soundscene.formats.cells import MOST_TITLE_ROWS, read_sheet
from soundscene.formats.entries import LabelFile


def read_label_file(path: Path) -> LabelFile:
    """Read a label table, a Raven selection table, Audacity labels or a DCASE list."""
    sheet = read_sheet(path, lambda cells: raven.is_header(cells) or tables.is_header(cells))
    if raven.is_header(sheet.header):
        return raven.read_selections(sheet)
    if sheet.header:
        return tables.read_table(sheet)
    for index, row in enumerate(sheet.rows[:MOST_TITLE_ROWS]):
        if audacity.is_label(row):
            return audacity.read_labels(replace(sheet, rows=sheet.rows[index:]))
        if dcase.is_listing(row):
            return dcase.read_list(replace(sheet, rows=sheet.rows[index:]))
        if len(row.cells) > 1:  # Not a title but a header, whose columns could hold anything.
            raise InputError(
                f"{path}, row {row.number}: needs columns named path and label, "
                f"got {some([repr(cell[:40]) for cell in row.cells], 10)}"
            )
    raise InputError(f"{path}: holds no labels: it needs columns named path and label")
