"""Holding a label file's times against the lengths of its recordings."""

import math
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import TypeAlias

from soundscene.audio.clips import Excerpt
from soundscene.audio.reader import file_info, open_audio
from soundscene.base.errors import InputError, held_notes, note
from soundscene.data.formats.cells import Sheet
from soundscene.data.formats.columns import TIMES_ADVICE
from soundscene.data.formats.entries import Entry, LabelFile, row_problem
from soundscene.data.formats.raven import SEQUENCE_ADVICE
from soundscene.data.read.audio_files import contents, is_audio
from soundscene.data.read.paths.references import loosely, stems_of

Located: TypeAlias = Sequence[tuple[Entry, Path]]

_SLACK_SECONDS = 1
_LONGEST_WINDOW_SECONDS = 10  # A tool's last window may overhang its file.
_ROWS_TRIED = 20


def rows_past_the_end(table: LabelFile, located: Located) -> dict[int, InputError]:
    """The rows, by index, that lie outside their recordings. Doubt of all rows is an error."""
    _check_unused_numbers(table, located[:_ROWS_TRIED])
    info, goes_on, outside = cache(file_info), cache(_goes_on), {}
    timed = {i: (entry.span, file) for i, (entry, file) in enumerate(located) if entry.span}
    for index, ((start, end), file) in timed.items():
        seconds = info(file).seconds or math.inf
        is_past = start > seconds + _SLACK_SECONDS or end > 2 * seconds + _LONGEST_WINDOW_SECONDS
        if is_past and not goes_on(file, seconds):
            cause = f"{start:.10g} to {end:.10g} s is past the end of {file.name} ({seconds:.5g} s)"
            outside[index] = row_problem(table.path, located[index][0].row, cause)
    first = next(iter(outside.values()), table.path)
    if table.may_be_sequence and (outside or _fits_a_sequence(table, list(timed.values()))):
        raise InputError(
            f"{first}: its times may run through several recordings: {SEQUENCE_ADVICE}"
        )
    if 2 * len(outside) > len(timed):
        raise InputError(
            f"{first}, as are most rows: give times in seconds from the start of each file, not in "
            "samples, milliseconds or clock time, or use whole files with --column start="
        )
    return outside


def _goes_on(file: Path, seconds: float) -> bool:
    """Whether there is sound after the length in a file's header, which may be an estimate."""
    rest = Excerpt(file, seconds + _SLACK_SECONDS)
    with suppress(InputError), held_notes(), open_audio(rest) as source:
        return any(map(len, source.blocks))
    return False


def _check_unused_numbers(table: LabelFile, located: Located) -> None:
    """Refuse two columns that make good regions. Tell of two that could, as a duration or in ms."""
    seconds = Sheet(table.path, [], []).seconds
    for pair in pairwise(table.unused_numbers):
        rows = []
        for entry, file in located:
            with suppress(InputError):
                start, end = (seconds(entry.others[name]) for name in pair)
                rows.append((start, end, file_info(file).seconds or 0))
        if any(all(math.isclose(row[i], row[2], abs_tol=0.1) for row in rows) for i in (0, 1)):
            continue  # One of them is the length of each file.
        message = f"{table.path}: {pair[0]!r} and {pair[1]!r} could be times: {TIMES_ADVICE}"
        if all(0 <= start < end <= length + _SLACK_SECONDS for start, end, length in rows):
            raise InputError(message)
        if all(0 <= start < max(end, length - end + _SLACK_SECONDS) for start, end, length in rows):
            note(message)


def _fits_a_sequence(table: LabelFile, regions: list[tuple[tuple[float, float], Path]]) -> bool:
    """Whether each recording's times start only after the recordings before it have ended."""
    spans = defaultdict(list)
    for span, file in sorted(regions):
        spans[file].append(span)
    files = list(spans)
    if len(files) == 1 and loosely(files[0].stem) not in stems_of(table.path):
        # Raven names a table after the first file of its sequence, which may have no selections.
        earlier = [one for one in contents(files[0].parent) if is_audio(one) and one < files[0]]
        files = earlier[-1:] + files
    elapsed = 0.0
    for file, following in pairwise(files):
        elapsed += file_info(file).seconds or max((end for _, end in spans[file]), default=0)
        if spans[following][0][0] < elapsed - 0.01:
            return False
    return len(files) > 1
