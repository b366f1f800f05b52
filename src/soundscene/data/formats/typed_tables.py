"""Tables whose cells are typed values, as sheets of text: workbooks, JSON and DataFrames."""

import datetime
import json
from collections.abc import Iterable, Mapping, Set
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np

from soundscene.base.errors import InputError, some
from soundscene.data.formats.cells import (
    HeaderTest,
    Row,
    Sheet,
    check_size,
    is_file_name,
    read_text,
    rows_of,
    sheet_of,
)
from soundscene.data.formats.entries import row_problem

# Messages call a DataFrame this, and its paths start from the working folder.
FRAME = Path("DataFrame")


@runtime_checkable
class Frame(Protocol):
    """A pandas or Polars DataFrame."""

    @property
    def columns(self) -> Any:
        """The headings."""

    def __getitem__(self, heading: Any, /) -> Any: ...


def frame_sheet(frame: Any) -> Sheet:
    """A DataFrame's rows, numbered from 0. A pandas index is a column if named, or of files."""
    index = getattr(frame, "index", None)
    levels = getattr(index, "names", ())
    if index is not None and levels == [None] and all(is_file_name(str(one)) for one in index):
        frame = frame.rename_axis(levels := ["index"])
    if named := [name for name in levels if name is not None and name not in frame.columns]:
        frame = frame.reset_index(level=named)
    records = frame.itertuples(index=False) if hasattr(frame, "itertuples") else frame.iter_rows()
    return Sheet(FRAME, list(map(str, frame.columns)), _rows(enumerate(records)))


def json_lines_sheet(path: Path) -> Sheet:
    """One row per line."""
    records: dict[int, dict[str, object]] = {}
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except (ValueError, RecursionError) as error:
            raise row_problem(path, number, f"is not a line of JSON ({error})") from error
        if not isinstance(record, dict):
            raise row_problem(path, number, "is not a JSON object")
        records[number] = record
    return objects_sheet(path, records)


def json_objects(path: Path) -> list[dict[str, Any]]:
    """The objects that a JSON file lists."""
    try:
        objects = json.loads(read_text(path))
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{path}: is not one JSON list ({error})") from error
    if not isinstance(objects, list) or not all(isinstance(one, dict) for one in objects):
        raise InputError(f"{path}: is not a JSON list of objects: export its labels as CSV")
    return objects


def objects_sheet(path: Path, objects: Mapping[int, Mapping[str, object]]) -> Sheet:
    """A row for each numbered object, and a column for each key that any has."""
    header = list(dict.fromkeys(key for one in objects.values() for key in one))
    return Sheet(path, header, _rows((n, map(one.get, header)) for n, one in objects.items()))


def workbook_sheet(path: Path, is_header: HeaderTest) -> Sheet:
    """The one visible sheet that has a header of labels, or else the first that holds anything."""
    import python_calamine as calamine  # Only workbooks need it.

    check_size(path)
    try:
        with calamine.CalamineWorkbook.from_path(path) as book:
            names = [
                tab.name
                for tab in book.sheets_metadata
                if tab.visible == calamine.SheetVisibleEnum.Visible
                and tab.typ == calamine.SheetTypeEnum.WorkSheet
            ]
            tabs = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
            grids = {tab.name: tab.to_python(skip_empty_area=False) for tab in tabs}
    except (calamine.CalamineError, OSError) as error:
        raise InputError(f"{path}: cannot be read as a workbook: {error}") from error
    sheets = {name: _grid_sheet(path, grid, is_header) for name, grid in grids.items()}
    filled = {name: sheet for name, sheet in sheets.items() if sheet.rows}
    labelled = [name for name, sheet in filled.items() if sheet.header]
    if len(labelled) > 1:
        raise InputError(
            f"{path}: the sheets {some(list(map(repr, labelled)))} all hold labels: "
            "join them, or hide all but one"
        )
    best = [*labelled, *filled, *sheets]
    return sheets[best[0]] if best else Sheet(path, [], [])


def _grid_sheet(path: Path, grid: list[list[Any]], is_header: HeaderTest) -> Sheet:
    return replace(sheet_of(path, _rows(enumerate(grid, start=1)), is_header), is_workbook=True)


def _rows(records: Iterable[tuple[int, Iterable[object]]]) -> list[Row]:
    return rows_of((number, map(_text, values)) for number, values in records)


def _text(value: object) -> str:
    """A value as a text table would hold it."""
    match value:
        case str():
            return value
        case None:
            return ""
        case float() | np.floating():
            return "" if np.isnan(value) else str(value).removesuffix(".0")
        case datetime.timedelta() if value.days >= 0:
            minutes, seconds = divmod(value.days * 86_400 + value.seconds, 60)
            fraction = f".{value.microseconds:06d}" if value.microseconds else ""
            return f"{minutes // 60}:{minutes % 60:02d}:{seconds:02d}{fraction}"
        case Mapping() if "path" in value:  # An audio column of Hugging Face.
            return _text(value["path"])
        case dict():
            return json.dumps(value, ensure_ascii=False, default=str)
        case list() | tuple() | Set() | np.ndarray():
            items = [item if isinstance(item, dict) else _text(item) for item in value]
            return json.dumps(items, ensure_ascii=False, default=str)
    return str(value)
