"""One-hot label tables, which have a column of 0 and 1 for each class."""

import json
from dataclasses import replace

from soundscene.base.errors import note, some
from soundscene.data.formats.cells import Sheet, heading, is_file_name, is_time
from soundscene.data.formats.columns import Named, named_columns
from soundscene.data.formats.vocabulary import HEADINGS

_TRUE, _FALSE = {"1", "1.0", "true"}, {"0", "0.0", "false", ""}
_KNOWN = {name for headings in HEADINGS.values() for name in headings}


def with_label_column(sheet: Sheet, named: Named) -> Sheet:
    """A one-hot sheet with a column that lists each row's classes; any other as it is."""
    names = list(map(heading, sheet.header))
    if "label" in named or not set(HEADINGS["label"]).isdisjoint(names):
        return sheet
    taken = set(named_columns(sheet, named).values())
    free = (i for i, name in enumerate(names) if name and name not in _KNOWN and i not in taken)
    cells = {column: {row.cell(column).casefold() for row in sheet.rows} for column in free}
    classes = [column for column, own in cells.items() if own <= _TRUE | _FALSE and own != {""}]
    has_words = any(_are_words(own) for column, own in cells.items() if column not in classes)
    # Beside a column that could name the class, one column of 0 and 1 is more likely a flag.
    if len(classes) < 1 + has_words or not any(cells[column] & _TRUE for column in classes):
        return sheet
    note(f"{sheet.path}: a column for each class: {some([sheet.header[i] for i in classes], 10)}")
    width, rows = len(sheet.header), []
    for row in sheet.rows:
        present = [sheet.header[i] for i in classes if row.cell(i).casefold() in _TRUE]
        own = [*map(row.cell, range(width)), json.dumps(present, ensure_ascii=False)]
        rows.append(row._replace(cells=[*own, *row.cells[width:]]))
    header = ["" if column in classes else name for column, name in enumerate(sheet.header)]
    return replace(sheet, header=[*header, "labels"], rows=rows)


def _are_words(cells: set[str]) -> bool:
    return not all(is_time(cell) or is_file_name(cell) or not cell for cell in cells)
