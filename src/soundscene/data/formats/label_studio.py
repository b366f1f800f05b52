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
_ROLES = ("path", "start", "end", "label")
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
            answers.setdefault(str(result["from_name"]), []).append(result["value"])
    return answers | {_ANNOTATION: annotation.get("id", 0)}


def read_export(sheet: Sheet, named: Named) -> LabelFile:
    """An entry for each region, or for each file that was labelled as a whole."""
    chosen = named_columns(sheet, {role: named.get(role, "") for role in ("path", "label")})
    path = chosen["path"] if "path" in chosen else _path_column(sheet)
    labels = [chosen["label"]] if "label" in chosen else _label_columns(sheet, path)
    is_timed = any(_holds(sheet, column, "start") for column in labels)
    taken = {path, *labels, *_answer_columns(sheet)}
    others = {
        column: f"task {name}" if name.lower() in _ROLES else name
        for column, name in enumerate(sheet.header)
        if column not in taken and name not in _OWN_COLUMNS
    }
    rows, problems = [], []
    for row in _annotated(sheet, path, labels):
        try:
            answers = [one for i in labels for one in _parsed(row.cell(i), is_timed=is_timed)]
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            cause = f"is not Label Studio's JSON ({error})"
            problems.append(row_problem(sheet.path, row.number, cause))
            continue
        # Where regions are marked, an annotation with none says that nothing was heard.
        for cells in answers or [["", "", NO_LABELS if is_timed else ""]]:
            rows.append(Row(row.number, [_file(row.cell(path)), *cells, *map(row.cell, others)]))
    rest = {role: name for role, name in named.items() if role not in chosen}
    table = read_table(Sheet(sheet.path, [*_ROLES, *others.values()], rows), rest)
    return replace(table, problems=problems + table.problems)


def _annotated(sheet: Sheet, path: int, labels: list[int]) -> list[Row]:
    signs = labels + [column for column, name in enumerate(sheet.header) if name == _ANNOTATION]
    done = [row for row in sheet.rows if any(map(row.cell, signs))]
    files = {row.cell(path) for row in done}
    if left := sorted({_file(row.cell(path)) for row in sheet.rows if row.cell(path) not in files}):
        note(f"{sheet.path}: tasks that were skipped or not done are left out: {some(left, 3)}")
    if len(files) < len(done):
        note(f"{sheet.path}: some recordings have several annotations, and all are used")
    return done


def _answer_columns(sheet: Sheet) -> list[int]:
    found = {i for row in sheet.rows for i, cell in enumerate(row.cells) if _ANSWER.match(cell)}
    return sorted(column for column in found if column < len(sheet.header))


def _holds(sheet: Sheet, column: int, key: str) -> bool:
    return any(f'"{key}"' in row.cell(column) for row in sheet.rows)


def _path_column(sheet: Sheet) -> int:
    columns = range(len(sheet.header))
    found = [i for i in columns if any(is_file_name(_file(row.cell(i))) for row in sheet.rows)]
    if not found:
        raise not_understood(sheet, "has no column of recordings", "path=HEADING")
    urls = [i for i in found if any(_URL.match(row.cell(i)) for row in sheet.rows)]
    return (urls or found)[0]


def _label_columns(sheet: Sheet, path: int) -> list[int]:
    """All the controls that label regions, or else the one that there is."""
    answers = _answer_columns(sheet)
    free = [i for i, name in enumerate(sheet.header) if i != path and name not in _OWN_COLUMNS]
    found = [column for column in answers if _holds(sheet, column, "labels")]
    if not found:
        found = answers or free
        if len(found) > 1:
            found = [column for column in found if sheet.header[column] in ("label", "labels")]
        if len(found) != 1:
            raise not_understood(sheet, "has no one column of answers", "label=HEADING")
    if len(found) < len(answers or free):
        note_label(sheet, found[0])
    return found


def _parsed(cell: str, *, is_timed: bool) -> list[list[str]]:
    """The start, end and classes of each answer in a cell. A whole file's has no times."""
    if not cell or not (is_timed or _ANSWER.match(cell)):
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
