"""Raven selection tables.

Raven opens several recordings as one sequence: `Begin Time` and `End Time` run through all of
them, and `File Offset` is where a selection starts in its own file.
"""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

from soundscene.audio.clock_time.zones import Starts, clock_text
from soundscene.audio.levels import level_text
from soundscene.base.errors import InputError
from soundscene.data.formats.cells import Row, Sheet, cell_text, heading, tab_line
from soundscene.data.formats.columns import (
    Named,
    best_column,
    filled,
    named_columns,
    not_understood,
    note_label,
)
from soundscene.data.formats.csv_tables import Table
from soundscene.data.formats.entries import Entry, LabelFile, value_of
from soundscene.data.formats.vocabulary import HEADINGS, NOTHING_HEARD, VAGUE_LABELS
from soundscene.model.verdicts.predictions import Segment

_HEADER = (
    *("Selection", "View", "Channel", "Begin Time (s)", "End Time (s)"),
    *("Low Freq (Hz)", "High Freq (Hz)", "Begin Path", "Begin File", "File Offset (s)"),
    *("Annotation", "Probability", "Familiar", "Clock Time", "Level (dBFS)"),
)
_BEGIN, _END, _OFFSET = "begintimes", "endtimes", "fileoffsets"
_FILES = ("beginpath", "beginfile")
# Raven's own columns; those that are measurements end in a unit.
_OWN_COLUMN = re.compile(r"selection|view|channel|(begin|end) .*|.*\(.*\)|", re.IGNORECASE)
_NO_CALL_SPAN = (0, 3)  # BirdNET's one row for a recording in which it heard nothing.
_ROUNDING_SECONDS = 0.01
SEQUENCE_ADVICE = "add Raven's measurements 'Begin File' and 'File Offset (s)', and save it again"
_MEASUREMENT = re.compile(r"-?\d+[.,]\d{2,}|")


def is_header(cells: list[str]) -> bool:
    """Whether a row is the header of a selection table."""
    names = set(map(heading, cells))
    return {_BEGIN, _END} <= names and not names.isdisjoint({"selection", "view", *_FILES})


def read_selections(sheet: Sheet, named: Named) -> LabelFile:
    """The selections, each once for a channel however many views list it."""
    if not sheet.rows:
        return LabelFile(sheet.path, [], is_empty=True)
    own = {heading(cell): index for index, cell in enumerate(sheet.header)}
    columns = {"start": own[_BEGIN], "end": own[_END]}
    if files := filled(sheet, (own[name] for name in _FILES if name in own)):
        columns["path"] = files[0]
    if _OFFSET in own and not named.get("start"):
        columns["offset"] = own[_OFFSET]
    columns |= named_columns(sheet, named)
    if "label" not in columns:
        columns["label"] = _label_column(sheet, own)
    if "channel" in own:
        columns["channel"] = own["channel"]
    table = _Selections(sheet, columns)
    if any(map(table.is_in_unnamed_file, sheet.rows)):
        raise InputError(
            f"{sheet.path}: its times run through several recordings, which it does not name: "
            f"{SEQUENCE_ADVICE}"
        )
    identity = [
        own.get("selection"),
        *map(columns.get, ("label", "start", "end", "path", "channel")),
    ]
    selections: dict[tuple[str, ...], Row] = {}
    for row in sheet.rows:
        selections.setdefault(tuple(map(row.cell, identity)), row)
    # Tables of single files that were pasted together each count their selections from 1.
    firsts = {table.file(row) for row in sheet.rows if row.cell(own.get("selection")) == "1"}
    is_placed = "offset" in columns or bool(named.get("start")) or len(firsts) > 1
    read = table.read(selections.values())
    return replace(read, may_be_sequence=not is_placed, is_from_editor=True)


def _label_column(sheet: Sheet, own: dict[str, int]) -> int:
    """The best known label column that is filled in, or else the only one that the user added."""
    known = filled(sheet, (own[name] for name in HEADINGS["label"] if name in own))
    added = [
        column
        for column, name in enumerate(sheet.header)
        if not _OWN_COLUMN.fullmatch(name)
        and not all(_MEASUREMENT.fullmatch(value_of(row.cell(column)) or "") for row in sheet.rows)
    ]
    names = list(map(heading, sheet.header))
    if known and (names[known[0]] not in VAGUE_LABELS or added == known):
        return best_column(sheet, names, "label", known)
    if not known and len(added) != 1:
        cause = "needs its labels in a column named Annotation"
        raise not_understood(sheet, cause, "label=HEADING")
    note_label(sheet, column := (known or added)[0])
    return column


class _Selections(Table):
    """A table whose rows may leave the file out, and whose times may run through a sequence."""

    def file(self, row: Row) -> str | None:
        return self.cell(row, "path") or None

    def span(self, row: Row) -> tuple[float, float] | None:
        begin, end = self.seconds(row, "start"), self.seconds(row, "end")
        start = self.seconds(row, "offset") if "offset" in self.columns else begin
        return start, round(start + end - begin, 9)

    def entry(self, row: Row) -> Entry:
        entry, channel = super().entry(row), self.cell(row, "channel").removesuffix(".0")
        if NOTHING_HEARD.fullmatch(entry.label) and entry.span == _NO_CALL_SPAN:
            return entry._replace(span=None)
        return entry._replace(channel=int(channel) or None) if channel.isdecimal() else entry

    def is_in_unnamed_file(self, row: Row) -> bool:
        """Whether a row without a file lies past the first one of a sequence."""
        if self.file(row) or "offset" not in self.columns:
            return False
        try:
            return self.seconds(row, "start") > self.seconds(row, "offset") + _ROUNDING_SECONDS
        except InputError:
            return False  # Reading the row gives the cause.


def segment_lines(
    results: Iterable[tuple[str, Sequence[Segment]]],
    top_frequency: float,
    starts: Starts,
    channel: int | None,
    lowest: float,
) -> Iterator[str]:
    """A selection per segment, from `lowest` to `top_frequency` Hz or its file's Nyquist rate."""
    from soundscene.audio.reader import file_info  # The other formats need no decoder.

    yield tab_line(_HEADER)
    numbers, view = count(1), ("Spectrogram 1", channel or 1)
    elapsed = 0.0
    for file, segments in results:
        path = Path(file).absolute()
        info = file_info(path)  # A file that has gone since it was analysed keeps its results.
        seconds, expansion = info.seconds or 0.0, info.expansion
        top = min(top_frequency, info.rate / 2 or math.inf) / expansion
        for segment in segments:
            start, end = expansion * segment.start, expansion * segment.end
            times = f"{elapsed + start:.6f}", f"{elapsed + end:.6f}"
            box = *times, f"{min(lowest / expansion, top):.1f}", f"{top:.1f}"
            place = path, path.name, f"{start:.6f}"
            verdict = segment.label, f"{segment.probability:.6g}", cell_text(segment.familiar)
            measured = clock_text(starts.get(file), segment.start), level_text(segment.level)
            yield tab_line([next(numbers), *view, *box, *place, *verdict, *measured])
        # Scenes reach the end of their file, but events need not.
        elapsed += expansion * max([seconds, *(segment.end for segment in segments)])
