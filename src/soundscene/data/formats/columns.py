"""Which column of a table plays which role: path, label, group, fold, start, end or duration."""

import re
from collections.abc import Iterable, Mapping
from typing import TypeAlias

from soundscene.base.errors import InputError, UsageError, note, some
from soundscene.data.formats import vocabulary
from soundscene.data.formats.cells import Row, Sheet, heading, is_file_name, is_time
from soundscene.data.formats.entries import value_of
from soundscene.data.formats.vocabulary import DETECTION_COLUMNS, HEADINGS, PREDICTION_COLUMNS

# The user's choice for some roles: a heading, a column's number from 1, or "" for no column.
Named: TypeAlias = Mapping[str, str]
Columns: TypeAlias = dict[str, int]

TIME_ROLES = ("start", "end", "duration")
TIMES_ADVICE = (
    "name its times with --column start=HEADING and end=HEADING (or duration=HEADING), "
    "or use whole files with --column start="
)
_OTHER_UNIT = re.compile(
    r"(start|begin|onset|end|stop|offset|duration)(time)?(min|minute|sample|frame|ind)s?"
)


def checked_names(columns: Mapping[str, str | int] | None) -> Named:
    """The `columns` argument, with every choice as text."""
    if columns is None:
        return {}
    if not isinstance(columns, Mapping):
        raise UsageError(f"columns must map roles to headings, got {type(columns).__name__}")
    for role in columns:
        if role not in HEADINGS:
            raise UsageError(f"--column takes the roles {', '.join(HEADINGS)}, got {role!r}")
    return {role: str(name).strip() for role, name in columns.items()}


def is_header(cells: list[str], named: Named) -> bool:
    """Whether a row has the headings named, or else a label and a file or a start."""
    names = set(map(heading, cells))
    if wanted := {heading(name) for name in named.values() if name and not name.isdecimal()}:
        return wanted <= names
    found = {role for role, headings in HEADINGS.items() if not names.isdisjoint(headings)}
    if "start" in found:
        return "label" in found or vocabulary.EVENT_NAME in names
    return "label" in found and ("path" in found or {"end", "duration"} <= found)


def not_understood(sheet: Sheet, cause: str, example: str) -> InputError:
    """An error that lists a table's columns and says how to name them."""
    shown = sheet.header or sheet.rows[0].cells
    found = some([repr(cell[:40]) for cell in shown], 50)
    what = "columns are" if sheet.header else "first row is"
    return InputError(
        f"{sheet.path}: {cause}; its {what} {found}: name the right ones with --column {example}"
    )


def named_columns(sheet: Sheet, named: Named) -> Columns:
    """The columns that the user chose."""
    return {role: _named_column(sheet, role, name) for role, name in named.items() if name}


def _named_column(sheet: Sheet, role: str, name: str) -> int:
    found = [index for index, cell in enumerate(sheet.header) if cell == name] or [
        index for index, cell in enumerate(sheet.header) if heading(cell) == heading(name)
    ]
    if len(found) == 1:
        return found[0]
    if not found and name.isdecimal() and 1 <= int(name) <= len(sheet.header):
        return int(name) - 1
    if found:
        raise not_understood(sheet, f"two columns are named {name!r}", f"{role}=NUMBER")
    raise not_understood(sheet, f"has no column {name!r}", f"{role}=HEADING")


def filled(sheet: Sheet, columns: Iterable[int]) -> list[int]:
    """Those of some columns that hold a value."""
    return [column for column in columns if any(value_of(row.cell(column)) for row in sheet.rows)]


def find_columns(sheet: Sheet, named: Named) -> Columns:
    """Each role's column: the one named, else one with a known heading, else the only fit."""
    columns = named_columns(sheet, named)
    names = [heading(cell) for cell in sheet.header]
    names = prediction_columns(names) or names
    for role, headings in _headings_for(sheet, names, named).items():
        if role in named:
            continue
        found = [names.index(name) for name in headings if name in names]
        if free := [column for column in found if column not in columns.values()]:
            columns[role] = best_column(sheet, names, role, free)
    _add_only_fits(sheet, columns, named)
    if "label" not in columns or not {"path", "start"} & set(columns):
        cause = "needs a column of labels, and one of paths or of start times"
        raise not_understood(sheet, cause, "label=HEADING (also path, start, end or duration)")
    if "label" not in named and is_guess(sheet, columns):
        note_label(sheet, columns["label"])
    if named.get("start") != "":
        _check_times(sheet, columns)
    return columns


def prediction_columns(names: list[str]) -> list[str]:
    """The headings that stand before the classes in a table from `predict`; none for any other."""
    ours = (PREDICTION_COLUMNS, DETECTION_COLUMNS)
    return next((own for own in ours if names[: len(own)] == own), [])


def _headings_for(sheet: Sheet, names: list[str], named: Named) -> dict[str, tuple[str, ...]]:
    """The known headings, with those whose meaning depends on the other columns."""

    def has(role: str) -> bool:
        return bool(named[role]) if role in named else not set(names).isdisjoint(headings[role])

    headings = dict(HEADINGS)
    if has("duration") and not has("start"):
        headings["start"] = vocabulary.OFFSETS
        if not has("path"):
            headings["start"] += (vocabulary.LAYER_START,)
    if named.get("duration"):
        headings["end"] = ()
    if has("start") and not has("label") and not _names_files(sheet, names):
        headings["label"] = (vocabulary.EVENT_NAME,)
        headings["path"] = tuple(n for n in headings["path"] if n != vocabulary.EVENT_NAME)
    return headings


def _names_files(sheet: Sheet, names: list[str]) -> bool:
    """Whether the column that DAS would use for its labels holds files instead."""
    column = names.index(vocabulary.EVENT_NAME) if vocabulary.EVENT_NAME in names else None
    return any(is_file_name(row.cell(column)) for row in sheet.rows)


def best_column(sheet: Sheet, names: list[str], role: str, found: list[int]) -> int:
    """The first of the columns `found` for a role, with a note if the choice matters."""
    best, *others = (filled(sheet, found) or found) if role == "label" else found
    if names.count(names[best]) > 1:
        cause = f"two columns are named {sheet.header[best]!r}"
        raise not_understood(sheet, cause, f"{role}=NUMBER")
    if role in ("label", "group") and others and names[best] != role:
        pair = {names[best], names[others[0]]}
        if not any(pair <= synonyms for synonyms in vocabulary.SYNONYMS):
            note(
                f"{sheet.path}: the {role} is taken from column {sheet.header[best]!r}, "
                f"not {sheet.header[others[0]]!r}; --column {role}=HEADING chooses"
            )
    return best


def is_guess(sheet: Sheet, columns: Columns) -> bool:
    """Whether the label's heading is unknown, or is vague and another column could be meant."""
    name = heading(sheet.header[columns["label"]])
    if name not in (*vocabulary.VAGUE_LABELS, vocabulary.EVENT_NAME):
        return name not in HEADINGS["label"]
    return any(not all(map(is_time, cells)) for cells in _free_columns(sheet, columns).values())


def note_label(sheet: Sheet, column: int) -> None:
    """Tell of a label column that may be the wrong one."""
    name = sheet.header[column]
    note(f"{sheet.path}: the label is taken from column {name!r}; --column label=HEADING chooses")


def _free_columns(sheet: Sheet, columns: Columns) -> dict[int, list[str]]:
    """The filled cells of each column that has a heading but no role."""
    free = (i for i, cell in enumerate(sheet.header) if cell and i not in columns.values())
    cells = {i: [row.cell(i) for row in sheet.rows if row.cell(i)] for i in free}
    return {column: values for column, values in cells.items() if values}


def _add_only_fits(sheet: Sheet, columns: Columns, named: Named) -> None:
    """Give the path and the label the one column whose cells could be that."""
    if "path" not in columns and "path" not in named:
        free = _free_columns(sheet, columns)
        fits = [column for column, cells in free.items() if all(map(is_file_name, cells))]
        if len(fits) > 1:
            raise not_understood(sheet, "has several columns of file names", "path=HEADING")
        if fits:
            columns["path"] = fits[0]
    if "label" not in columns and "label" not in named and {"path", "start"} & set(columns):
        free = _free_columns(sheet, columns)
        words = [column for column, cells in free.items() if not all(map(is_time, cells))]
        # Numbers could be the times, unless those are known. Captions, unlike classes, all differ.
        is_alone = len(words) == 1 and (len(free) == 1 or "start" in columns)
        if is_alone and ("start" in columns or len(set(free[words[0]])) < len(free[words[0]])):
            columns["label"] = words[0]


def _check_times(sheet: Sheet, columns: Columns) -> None:
    timed = [columns[role] for role in TIME_ROLES if role in columns]
    has_starts = "start" in columns and filled(sheet, [columns["start"]])
    for column in timed if has_starts else filled(sheet, range(len(sheet.header))):
        name = heading(sheet.header[column])
        if _OTHER_UNIT.fullmatch(name) and (has_starts or not name.startswith("duration")):
            raise InputError(
                f"{sheet.path}: give {sheet.header[column]!r} in seconds, "
                "or use whole files with --column start="
            )
    if "start" in columns:
        if len(timed) == 1:
            raise not_understood(sheet, "has start times but no end", "end=HEADING, or start=")
    elif "end" in columns:
        raise not_understood(sheet, "has end times but no start", "start=HEADING, or start=")


def unused_numbers(sheet: Sheet, columns: Columns) -> list[str]:
    """In a table of whole files, the headings of the columns that could be times.

    Rows of one file that differ in numbers are refused, as they are likely to be its regions.
    """
    used = {column for role, column in columns.items() if role not in TIME_ROLES}
    free = (i for i, name in enumerate(sheet.header) if name and i not in used)
    numeric = [column for column in free if _could_be_times(sheet, column)]
    firsts: dict[tuple[str, ...], Row] = {}
    names = list(map(heading, sheet.header))
    place = [columns["path"], *(i for i, name in enumerate(names) if name in vocabulary.FOLDERS)]
    for row in sheet.rows:
        first = firsts.setdefault(tuple(map(row.cell, place)), row)
        if differing := [repr(sheet.header[i]) for i in numeric if row.cell(i) != first.cell(i)]:
            raise InputError(
                f"{sheet.path}: rows {first.number} and {row.number} are of one file, and differ "
                f"in {some(differing)}: {TIMES_ADVICE}"
            )
    return [sheet.header[column] for column in numeric]


def _could_be_times(sheet: Sheet, column: int) -> bool:
    """Whether most values start with a digit, unless a first column only counts the rows."""
    values = [cell for row in sheet.rows if value_of(cell := row.cell(column))]
    if column == 0 and values in ([str(n + first) for n in range(len(values))] for first in (0, 1)):
        return False
    return 2 * sum(value[0].isdigit() for value in values) > len(values)
