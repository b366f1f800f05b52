"""Tables with a header: label tables in, predictions and timelines out as CSV."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from soundscene.audio.clock_time.zones import Starts, clock_text
from soundscene.audio.levels import level_text
from soundscene.base.errors import InputError, note, some
from soundscene.data.formats import vocabulary
from soundscene.data.formats.cells import (
    Row,
    Sheet,
    cell_text,
    csv_line,
    heading,
    is_file_name,
    is_time,
)
from soundscene.data.formats.columns import (
    TIME_ROLES,
    Columns,
    Named,
    filled,
    find_columns,
    is_guess,
    named_columns,
    prediction_columns,
    unused_numbers,
)
from soundscene.data.formats.entries import NO_LABELS, Entry, LabelFile, read_entries, value_of
from soundscene.model.verdicts.predictions import Label, Prediction, Segment

_IN_MILLISECONDS = re.compile(rf"(?<!h)({'|'.join(vocabulary.MILLISECONDS)})$")  # Not h:m:s.
_TRUE, _FALSE = {"1", "1.0", "true"}, {"0", "0.0", "false", ""}
_KNOWN = {name for headings in vocabulary.HEADINGS.values() for name in headings}


def read_table(sheet: Sheet, named: Named) -> LabelFile:
    """The entries of a label table."""
    sheet = _one_hot_as_labels(sheet, named)
    table = Table(sheet, find_columns(sheet, named))
    labels = table.read(row for row in sheet.rows if not table.only_declares(row))
    is_ours = prediction_columns(list(map(heading, sheet.header)))
    if not ("start" in table.columns or "start" in named or is_ours):
        labels = replace(labels, unused_numbers=unused_numbers(sheet, table.columns))
    return replace(labels, is_guessed="label" not in named and is_guess(sheet, table.columns))


class Table:
    """A sheet whose columns have their roles."""

    def __init__(self, sheet: Sheet, columns: Columns) -> None:
        timed = [columns[role] for role in (*TIME_ROLES, "offset") if role in columns]
        self.sheet, self.columns = sheet.with_times_in(timed), columns
        self._names = [heading(cell) for cell in sheet.header]

    def read(self, rows: Iterable[Row]) -> LabelFile:
        """The entries of some of the sheet's rows."""
        group = self.sheet.header[self.columns["group"]] if "group" in self.columns else ""
        return read_entries(self.sheet, rows, self.entry, group)

    def cell(self, row: Row, role: str) -> str:
        """The text in a role's column, which is empty if there is no such column."""
        return row.cell(self.columns.get(role))

    def file(self, row: Row) -> str | None:
        """A row's path, with the folders that other columns give."""
        if "path" not in self.columns:
            return None
        name = self.cell(row, "path")
        if not name or "/" in name or "\\" in name:
            return name
        return "/".join([*filter(value_of, map(row.cell, self._folders)), name])

    def span(self, row: Row) -> tuple[float, float] | None:
        """A row's start and end in seconds, or None for the whole file."""
        if not self._has_times(row):
            return None
        start = self.seconds(row, "start")
        if "end" in self.columns:
            return start, self.seconds(row, "end")
        return start, round(start + self.seconds(row, "duration"), 9)

    def seconds(self, row: Row, role: str) -> float:
        """The time in a role's column."""
        time = self.sheet.seconds(self.cell(row, role))
        return time / 1000 if role in self._in_milliseconds else time

    def only_declares(self, row: Row) -> bool:
        """Whether a row is DAS's way to list a class that the recording does not hold."""
        is_named = self._names[self.columns["label"]] == vocabulary.EVENT_NAME
        return is_named and "path" not in self.columns and not self._has_times(row)

    def _has_times(self, row: Row) -> bool:
        return any(value_of(self.cell(row, role)) for role in self._span_roles)

    def entry(self, row: Row) -> Entry:
        """What a row says."""
        if len(row.cells) > len(self.sheet.header):
            raise InputError(
                f"has {len(row.cells)} cells under {len(self.sheet.header)} headings: "
                "quote a cell that holds the separator"
            )
        label, span = self.cell(row, "label"), self.span(row)
        is_noise = self._is_kaleidoscope and label.casefold() == vocabulary.KALEIDOSCOPE_NOISE
        is_absent = any(row.cell(at).casefold() in vocabulary.ABSENT for at in self._presence)
        if is_noise or is_absent or (self._lists_events and not span and not value_of(label)):
            label = NO_LABELS
        group, fold = value_of(self.cell(row, "group")), value_of(self.cell(row, "fold"))
        others = {name: row.cell(column) for name, column in self._others.items()}
        return Entry(row.number, self.file(row), label, span, group, fold, others)

    @cached_property
    def _presence(self) -> list[int]:
        named = (at for at, name in enumerate(self._names) if name in vocabulary.PRESENCE)
        return [at for at in named if at not in self.columns.values()]

    @cached_property
    def _span_roles(self) -> tuple[str, ...]:
        """The roles whose cells show that a row is part of a file."""
        if "start" not in self.columns:
            return ()
        # Where no row has a start, a duration is the length of the whole file.
        is_span = "end" not in self.columns and filled(self.sheet, [self.columns["start"]])
        return ("start", "duration") if is_span else ("start", "end")

    @cached_property
    def _lists_events(self) -> bool:
        is_event = self._names[self.columns["label"]] == vocabulary.EVENT_LABEL
        return is_event and "start" in self.columns

    @cached_property
    def _is_kaleidoscope(self) -> bool:
        return self._names[self.columns["label"]] in vocabulary.KALEIDOSCOPE_LABELS

    @cached_property
    def _folders(self) -> list[int]:
        found = (self._names.index(name) for name in vocabulary.FOLDERS if name in self._names)
        is_prediction = prediction_columns(self._names)
        return [] if is_prediction else [i for i in found if i != self.columns["path"]]

    @cached_property
    def _in_milliseconds(self) -> set[str]:
        timed = (role for role in TIME_ROLES if role in self.columns)
        return {r for r in timed if _IN_MILLISECONDS.search(self._names[self.columns[r]])}

    @cached_property
    def _others(self) -> dict[str, int]:
        """The columns that do not say what the clip or its label is, by heading."""
        roles = ("path", "label", *(TIME_ROLES if "start" in self.columns else ()))
        used = {self.columns.get(role) for role in roles}
        used -= {self.columns.get("group"), self.columns.get("fold")}  # One may have two roles.
        others: dict[str, int] = {}
        for column, name in enumerate(self.sheet.header):
            if name and column not in used:
                others.setdefault(name, column)
        return others


def prediction_lines(
    results: Iterable[tuple[str, Prediction]], classes: Sequence[Label]
) -> Iterator[str]:
    """One row per file and one column per class. A silent file has no label and no probability."""
    yield csv_line([*vocabulary.PREDICTION_COLUMNS, *classes])
    for file, prediction in results:
        label = prediction.label
        shares = {name: f"{share:.6g}" for name, share in prediction.probabilities.items()}
        familiar = cell_text(prediction.familiar)
        verdict = ["", familiar, ""] if label is None else [label, familiar, shares[label]]
        yield csv_line([file, *verdict, *(shares.get(name, "") for name in classes)])


def detection_lines(
    results: Iterable[tuple[str, Prediction]], classes: Sequence[Label]
) -> Iterator[str]:
    """One row per file: its classes in one cell, then a column per class. Silence has no label."""
    yield csv_line([*vocabulary.DETECTION_COLUMNS, *classes])
    for file, prediction in results:
        labels = "" if prediction.label is None else prediction.verdict
        shares = (f"{prediction.probabilities[name]:.6g}" for name in classes)
        yield csv_line([file, labels, cell_text(prediction.familiar), *shares])


def segment_lines(
    results: Iterable[tuple[str, Sequence[Segment]]], starts: Starts
) -> Iterator[str]:
    """One row per segment, with times in seconds."""
    yield csv_line(
        ["file", "start", "end", "label", "probability", "familiar", "clock_time", "level_dbfs"]
    )
    for file, segments in results:
        for segment in segments:
            times = f"{segment.start:.3f}", f"{segment.end:.3f}"
            verdict = segment.label, f"{segment.probability:.6g}", cell_text(segment.familiar)
            time = clock_text(starts.get(file), segment.start)
            yield csv_line([file, *times, *verdict, time, level_text(segment.level)])


def _one_hot_as_labels(sheet: Sheet, named: Named) -> Sheet:
    """A sheet with a column of 0 and 1 for each class gets one that lists each row's classes."""
    names = list(map(heading, sheet.header))
    if "label" in named or not set(vocabulary.HEADINGS["label"]).isdisjoint(names):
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
