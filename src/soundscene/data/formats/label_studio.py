"""Label Studio's exports: JSON, JSON-MIN and CSV.

The last two have a row for each annotation, and a column for each control of the labelling form.
Its cell is a choice, or JSON that lists choices or regions. Full JSON is brought to that shape.
"""

import json
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from soundscene.base.errors import InputError, note, some
from soundscene.data.formats.cells import Row, Sheet, is_file_name
from soundscene.data.formats.columns import Named, named_columns, not_understood, note_label
from soundscene.data.formats.csv_tables import read_table
from soundscene.data.formats.entries import NO_LABELS, LabelFile, row_problem

_ANNOTATION = "annotation_id"
_OWN_COLUMNS = {
    "id",
    _ANNOTATION,
    "annotator",
    "created_at",
    "updated_at",
    "lead_time",
    "agreement",
}
_KINDS = ("labels", "choices", "taxonomy")
_ANSWER = re.compile(rf'\[?\s*\{{.*"({"|".join(_KINDS)})"\s*:', re.DOTALL)
_URL = re.compile(r"/data/(upload|local-files)/|\w{2,}://")


def is_header(cells: list[str]) -> bool:
    """Whether a row is the header of an export."""
    return {_ANNOTATION, "annotator", "lead_time"} <= set(cells)


def is_export(sheet: Sheet) -> bool:
    """Whether a table has an export's header, or its JSON in a cell."""
    return is_header(sheet.header) or bool(_answer_columns(sheet))


def flattened(path: Path, tasks: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """A full export as an object for each annotation that stands; other objects as they are."""
    if not any("data" in task and "annotations" in task for task in tasks):
        return tasks
    rows = []
    try:
        for task in tasks:
            done = [one for one in task["annotations"] if not one.get("was_cancelled")]
            rows += [task["data"] | _answers(one) for one in done] or [task["data"]]
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path}: is not a whole Label Studio export: {error!r}") from error
    return rows


def _answers(annotation: dict[str, Any]) -> dict[str, Any]:
    answers: dict[str, Any] = {}
    for result in annotation["result"]:
        if any(kind in result.get("value", ()) for kind in _KINDS):
            answers.setdefault(result["from_name"], []).append(result["value"])
    return answers | {_ANNOTATION: annotation.get("id", 0)}


def read_export(sheet: Sheet, named: Named) -> LabelFile:
    """An entry for each region, or for each file that was labelled as a whole."""
    chosen = named_columns(sheet, {role: named.get(role, "") for role in ("path", "label")})
    path = chosen["path"] if "path" in chosen else _path_column(sheet)
    label = chosen["label"] if "label" in chosen else _label_column(sheet, path)
    annotation = sheet.header.index(_ANNOTATION) if _ANNOTATION in sheet.header else None
    done = [row for row in sheet.rows if row.cell(label) or row.cell(annotation)]
    files = {row.cell(path) for row in done}
    if left := sorted({_file(row.cell(path)) for row in sheet.rows if row.cell(path) not in files}):
        note(f"{sheet.path}: tasks that were skipped or not done are left out: {some(left, 3)}")
    if len(files) < len(done):
        note(f"{sheet.path}: some recordings have several annotations, and all are used")
    # Where regions are marked, an annotation with none says that nothing was heard.
    blank = NO_LABELS if _has_regions(sheet, label) else ""
    taken = {path, label, *_answer_columns(sheet)}
    others = [
        i for i, name in enumerate(sheet.header) if i not in taken and name not in _OWN_COLUMNS
    ]
    rows, problems = [], []
    for row in done:
        try:
            for cells in _regions(row.cell(label)) or [["", "", blank]]:
                rows.append(
                    Row(row.number, [_file(row.cell(path)), *cells, *map(row.cell, others)])
                )
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            cause = f"is not Label Studio's JSON: {error!r}"
            problems.append(row_problem(sheet.path, row.number, cause))
    roles = ["path", "start", "end", "label"]
    header = [
        *roles,
        *(f"task {n}" if (n := sheet.header[i]).lower() in roles else n for i in others),
    ]
    rest = {role: name for role, name in named.items() if role not in chosen}
    table = read_table(Sheet(sheet.path, header, rows), rest)
    return replace(table, problems=problems + table.problems)


def _answer_columns(sheet: Sheet) -> list[int]:
    found = {i for row in sheet.rows for i, cell in enumerate(row.cells) if _ANSWER.match(cell)}
    return sorted(column for column in found if column < len(sheet.header))


def _has_regions(sheet: Sheet, column: int) -> bool:
    return any('"start"' in row.cell(column) for row in sheet.rows)


def _path_column(sheet: Sheet) -> int:
    columns = range(len(sheet.header))
    found = [i for i in columns if any(is_file_name(_file(row.cell(i))) for row in sheet.rows)]
    if not found:
        raise not_understood(sheet, "has no column of recordings", "path=HEADING")
    urls = [i for i in found if any(_URL.match(row.cell(i)) for row in sheet.rows)]
    return (urls or found)[0]


def _label_column(sheet: Sheet, path: int) -> int:
    """The one control that marks regions, or else the one that there is."""
    answers = _answer_columns(sheet)
    free = [i for i, name in enumerate(sheet.header) if i != path and name not in _OWN_COLUMNS]
    found = [column for column in answers if _has_regions(sheet, column)] or answers or free
    if len(found) > 1:
        found = [column for column in found if sheet.header[column] in ("label", "labels")]
    if len(found) != 1:
        raise not_understood(sheet, "has no one column of answers", "label=HEADING")
    if len(answers or free) > 1:
        note_label(sheet, found[0])
    return found[0]


def _regions(cell: str) -> list[list[str]]:
    """The start, end and classes of each answer in a cell. A whole file's has no times."""
    if not re.match(r"\[\s*\{|\{", cell):
        return [["", "", cell]] if cell else []
    parsed, regions = json.loads(cell), []
    for value in parsed if isinstance(parsed, list) else [parsed]:
        answers = value.get("labels") or value.get("choices") or value.get("taxonomy") or []
        # A taxonomy's answer is a path from its root.
        names = [one[-1] if isinstance(one, list) else one for one in answers]
        times = [f"{float(value[key]):.9f}" if "start" in value else "" for key in ("start", "end")]
        regions.append([*times, json.dumps(names, ensure_ascii=False) if names else ""])
    return regions


def _file(cell: str) -> str:
    """The path in the address of an upload, a local file or a file in a cloud."""
    if not _URL.match(cell):
        return cell
    with suppress(ValueError):
        url = urlsplit(cell)
        return unquote(url.query.removeprefix("d=") if "/local-files" in url.path else url.path)
    return cell
