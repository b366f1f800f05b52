"""Reading labels of any format. A file's ending gives its container, and its content the rest."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import dropwhile
from pathlib import Path

from soundscene.base.errors import InputError
from soundscene.data.formats import (
    audacity,
    columns,
    csv_tables,
    dcase,
    label_studio,
    raven,
    sonic_visualiser,
    typed_tables,
)
from soundscene.data.formats.cells import Row, Sheet, is_file_name, is_time, read_sheet
from soundscene.data.formats.columns import Named
from soundscene.data.formats.entries import LabelFile, row_problem
from soundscene.data.formats.vocabulary import (
    JSON_LINES_SUFFIXES,
    JSON_SUFFIX,
    LAYER_SUFFIX,
    UNREAD_SUFFIXES,
    WORKBOOK_SUFFIXES,
)


class BlankFileError(InputError):
    """A label file holds nothing, as Audacity's does for a recording without labels."""


def read_label_file(path: Path, named: Named | None = None) -> LabelFile:
    """Read a label table or an annotation tool's file. `named` chooses columns for some roles."""
    named = named or {}
    return _read(_sheet(path, named), named)


def read_frame(frame: typed_tables.Frame, named: Named) -> LabelFile:
    """Read a DataFrame as a label table in the working folder."""
    return _read(typed_tables.frame_sheet(frame), named)


def _sheet(path: Path, named: Named) -> Sheet:
    suffix, is_header = path.suffix.lower(), partial(_is_header, named)
    if suffix in UNREAD_SUFFIXES:
        raise InputError(f"{path}: this format is not read: export its labels as CSV")
    if suffix in WORKBOOK_SUFFIXES:
        return typed_tables.workbook_sheet(path, is_header)
    if suffix == JSON_SUFFIX:
        objects = label_studio.flattened(path, typed_tables.json_objects(path))
        return typed_tables.objects_sheet(path, dict(enumerate(objects, start=1)))
    if suffix in JSON_LINES_SUFFIXES:
        return typed_tables.json_lines_sheet(path)
    if suffix in (LAYER_SUFFIX, ".xml"):
        return sonic_visualiser.layer_sheet(path)
    return read_sheet(path, is_header, _is_unquoted_format)


def _is_header(named: Named, cells: list[str]) -> bool:
    return (
        raven.is_header(cells) or label_studio.is_header(cells) or columns.is_header(cells, named)
    )


def _is_unquoted_format(row: Row) -> bool:
    """Whether a file's first row is that of Raven, Audacity or a DCASE list, with no quoting."""
    is_known = raven.is_header(row.cells) or audacity.is_label(row) or dcase.is_listing(row)
    return is_known and not row.cell(0).startswith('"')


def _read(sheet: Sheet, named: Named) -> LabelFile:
    if not sheet.header and not sheet.rows:
        raise BlankFileError(f"{sheet.path}: holds no labels")
    if raven.is_header(sheet.header):
        return raven.read_selections(sheet, named)
    if sheet.header:
        return _read_table(sheet, named)
    if not (rows := list(dropwhile(_is_title, sheet.rows))):
        raise InputError(f"{sheet.path}: holds no labels: it needs columns named path and label")
    sheet = replace(sheet, rows=rows)
    if _starts_with_data(sheet):
        return _read_headerless(sheet, named)
    return _read_table(_with_unknown_header(sheet), named)


def _read_table(sheet: Sheet, named: Named) -> LabelFile:
    if label_studio.is_export(sheet):
        return replace(label_studio.read_export(sheet, named), is_from_editor=True)
    return csv_tables.read_table(sheet, named)


def _is_title(row: Row) -> bool:
    return len(row.cells) == 1 and not dcase.is_listing(row)


def _starts_with_data(sheet: Sheet) -> bool:
    """Whether the first row is no header, as it holds a file's name or a number."""
    first = sheet.rows[0]
    return dcase.is_listing(first) or any(is_time(c) or is_file_name(c) for c in first.cells[:2])


def _with_unknown_header(sheet: Sheet) -> Sheet:
    """The header is the first row that is as wide as most, since titles are narrower."""
    ((width, _),) = Counter(len(row.cells) for row in sheet.rows).most_common(1)
    header, *rows = dropwhile(lambda row: len(row.cells) < width, sheet.rows)
    return replace(sheet, header=header.cells, rows=[r for r in rows if r.cells != header.cells])


def _read_headerless(sheet: Sheet, named: Named) -> LabelFile:
    if any(named.values()):
        if not all(name.isdecimal() for name in named.values() if name):
            raise _needs_numbers(sheet, "has no header")
        width = max(len(row.cells) for row in sheet.rows)
        return csv_tables.read_table(
            replace(sheet, header=[str(n + 1) for n in range(width)]), named
        )
    if header := dcase.event_header(sheet):
        table = csv_tables.read_table(replace(sheet, header=header), named)
        return _with_checked_ends(table, sheet, header.index("onset"))
    if dcase.is_listing(sheet.rows[0]):
        if dcase.has_clips(sheet):
            return dcase.read_list(sheet)
    elif sonic_visualiser.has_regions(sheet):
        return csv_tables.read_table(replace(sheet, header=sonic_visualiser.REGION_HEADER), named)
    elif audacity.has_labels(sheet):
        return _with_checked_ends(audacity.read_labels(sheet), sheet, 0)
    raise _needs_numbers(sheet, "has no header, and its columns fit no one format")


def _with_checked_ends(table: LabelFile, sheet: Sheet, start: int) -> LabelFile:
    """With no header, one end before its start shows that the column may hold durations."""
    for row in sheet.rows:
        with suppress(InputError):  # Reading the row gave the cause.
            if sheet.seconds(row.cell(start + 1)) < sheet.seconds(row.cell(start)):
                roles = {"start": start + 1, "duration": start + 2, "label": start + 3}
                roles = {"path": 1} | roles if start else roles
                options = " ".join(f"--column {role}={number}" for role, number in roles.items())
                cause = f"ends before it starts: mend it or, if these are durations, add {options}"
                return replace(table, fault=row_problem(sheet.path, row.number, cause))
    return table


def _needs_numbers(sheet: Sheet, cause: str) -> InputError:
    example = "label=NUMBER (also path, start, end or duration), counting from 1"
    return columns.not_understood(sheet, cause, example)
