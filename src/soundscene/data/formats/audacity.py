"""Audacity label files: `start<TAB>end<TAB>label` in seconds, for one recording.

pyAudioAnalysis and DCASE write the same rows. A detector such as BirdNET adds a score.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

from soundscene.base.errors import InputError
from soundscene.data.formats.cells import Row, Sheet, is_time, tab_line
from soundscene.data.formats.entries import Entry, LabelFile, read_entries
from soundscene.model.verdicts.predictions import UNFAMILIAR, Segment

_FREQUENCY_LINE = "\\"
_UNFAMILIAR = f" ({UNFAMILIAR})"
_SCORE_IN_LABEL = re.compile(r"[,;] ?(0\.\d+|1\.0+)$")
_FRACTION = re.compile(r"-?\d+[.,]\d{3,}(,.*)?")


def is_label(row: Row) -> bool:
    """Whether a row starts with two times."""
    return is_time(row.cell(0)) and is_time(row.cell(1))


def has_labels(sheet: Sheet) -> bool:
    """Whether most rows that start with two times go on as Audacity's do."""
    rows = list(filter(is_label, sheet.rows))
    # A long fraction in the third column is a measurement or an embedding, not a class.
    fit = [row for row in rows if not (_has_unknown_cells(row) or _FRACTION.fullmatch(row.cell(2)))]
    return bool(rows) and len(fit) >= len(rows) / 2


def read_labels(sheet: Sheet) -> LabelFile:
    """The labelled regions. Their frequencies are not used."""
    sheet = sheet.with_times_in([0, 1])
    rows = [row for row in sheet.rows if row.cell(0) != _FREQUENCY_LINE]
    are_scored = all(_SCORE_IN_LABEL.search(row.cell(2)) for row in rows)
    table = read_entries(sheet, rows, partial(_entry, sheet, are_scored))
    return replace(table, is_from_editor=True)


def _has_unknown_cells(row: Row) -> bool:
    return len(row.cells) > (4 if is_time(row.cell(3)) else 3)


def _entry(sheet: Sheet, is_scored: bool, row: Row) -> Entry:
    if _has_unknown_cells(row):
        raise InputError("has more cells than start, end, label and score")
    span = sheet.seconds(row.cell(0)), sheet.seconds(row.cell(1))
    label = _SCORE_IN_LABEL.sub("", row.cell(2)) if is_scored else row.cell(2)
    return Entry(row.number, None, label.removesuffix(_UNFAMILIAR), span)


def segment_lines(segments: Iterable[Segment], expansion: float = 1.0) -> Iterator[str]:
    """One label per segment. There is no spare column, so the text marks an unfamiliar one."""
    for segment in segments:
        text = f"{segment.label}{_UNFAMILIAR}" if segment.is_unfamiliar else segment.label
        yield tab_line(
            [*(f"{expansion * time:.6f}" for time in (segment.start, segment.end)), text]
        )
