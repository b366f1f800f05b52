"""DCASE lists, which have no header: `path<TAB>label` for clips, and times too for events."""

import re
from collections.abc import Iterable, Iterator

from soundscene.base.errors import InputError
from soundscene.data.formats.cells import Row, Sheet, is_time, tab_line
from soundscene.data.formats.entries import Entry, LabelFile, read_entries
from soundscene.model.verdicts.predictions import Prediction

_FILE_NAME = re.compile(r".+\.[A-Za-z3][A-Za-z0-9]{1,3}")
_TUT_RECORDING = re.compile(r"[a-z]\d{3}")
_ORIGINAL_PATH = re.compile(r"(.*/)?(?P<recording>[^/]+)_\d+_\d+\.\w+")
_EVENT_HEADERS = (
    ["filename", "onset", "offset", "event_label"],
    ["filename", "scene_label", "onset", "offset"],
    ["filename", "context", "onset", "offset", "event_label", "source_label", "identifier"],
)


def is_listing(row: Row) -> bool:
    """Whether a row starts with a file's name."""
    return bool(_FILE_NAME.fullmatch(row.cell(0))) and not is_time(row.cell(0))


def event_header(sheet: Sheet) -> list[str]:
    """The headings of a list of events, or none if no one kind of list fits most rows."""
    rows = [row for row in sheet.rows if len(row.cells) > 2]  # The others have no events.
    for header in _EVENT_HEADERS:
        if sum(_fits(row, header) for row in rows) > len(rows) / 2:
            return header[: max(len(row.cells) for row in rows)]
    return []


def _fits(row: Row, header: list[str]) -> bool:
    """Whether a row has numbers in the columns of times, and in no other."""
    are_times = [name in ("onset", "offset") for name in header]
    return len(row.cells) >= 4 and list(map(is_time, row.cells)) == are_times[: len(row.cells)]


def has_clips(sheet: Sheet) -> bool:
    """Whether most rows are a path, a label and at most the clip's recording."""
    return sum(map(_has_unknown_cells, sheet.rows)) <= len(sheet.rows) / 2


def read_list(sheet: Sheet) -> LabelFile:
    """The entries of a list of clips."""
    return read_entries(sheet, sheet.rows, _entry, group_column="recording")


def recording_in(original_path: str) -> str | None:
    """The recording that a clip was cut from: `a042` for `audio/a042_53_83.wav`."""
    match = _ORIGINAL_PATH.fullmatch(original_path)
    return match["recording"] if match else None


def _recording(row: Row) -> str | None:
    """The third column is a recording in TUT 2017, and an original path in TUT 2016."""
    third = row.cell(2)
    if third and (f"{third}_" in row.cell(0) or _TUT_RECORDING.fullmatch(third)):
        return third
    return recording_in(third)


def _has_unknown_cells(row: Row) -> bool:
    return len(row.cells) > (3 if _recording(row) else 2)


def _entry(row: Row) -> Entry:
    if _has_unknown_cells(row):
        raise InputError("has more cells than path and label")
    recording = _recording(row)
    others = {"recording": recording} if recording else {}
    return Entry(row.number, row.cell(0), row.cell(1), group=recording, others=others)


def prediction_lines(results: Iterable[tuple[str, Prediction]]) -> Iterator[str]:
    """One line per file.

    An unfamiliar one gets its most probable class, as a challenge requires.
    """
    for file, prediction in results:
        yield tab_line([file, prediction.verdict])
