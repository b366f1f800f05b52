"""Results as plain text for people."""

import os
import shlex
import subprocess
from collections.abc import Iterable, Iterator, Mapping, Sequence

from rich.cells import cell_len

from soundscene.audio.clock_time.zones import Starts, clock_text
from soundscene.audio.levels import level_text
from soundscene.base.wording import clock, percent, printable
from soundscene.model.verdicts.predictions import UNFAMILIAR, Label, Prediction, Segment


def columns(rows: Iterable[Sequence[object]]) -> Iterator[str]:
    """Rows as lines whose columns line up."""
    cells = [[printable(one) for one in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (one + " " * (n - cell_len(one)) for one, n in zip(row, widths, strict=True))
        yield "  ".join(padded).rstrip() + "\n"


def prediction_table(results: Iterable[tuple[str, Prediction]]) -> Iterator[str]:
    """A line per file, marked if its sound is unfamiliar."""

    def row(file: str, one: Prediction) -> tuple[str, str, str, str]:
        share = None if one.label is None else one.probabilities[one.label]
        return file, one.verdict, percent(share), mark(one)

    return columns([("file", "label", "probability", ""), *(row(*result) for result in results)])


def detection_table(results: Iterable[tuple[str, Prediction]]) -> Iterator[str]:
    """A line per file, with every class that is present and its probability."""

    def row(file: str, one: Prediction) -> tuple[str, str, str]:
        found = (f"{label} ({percent(one.probabilities[label])})" for label in one.labels or ())
        return file, ", ".join(found) or one.verdict, mark(one)

    return columns([("file", "labels", ""), *(row(*result) for result in results)])


def mark(verdict: Prediction | Segment) -> str:
    """The flag shown beside a verdict on sound that is unlike the training data."""
    return UNFAMILIAR if verdict.is_unfamiliar else ""


def segment_row(segment: Segment) -> tuple[str, ...]:
    """Start, end, label, probability and mark."""
    verdict = printable(segment.label), percent(segment.probability)
    return clock(segment.start), clock(segment.end), *verdict, mark(segment)


def segment_table(
    results: Iterable[tuple[str, Sequence[Segment]]], starts: Starts
) -> Iterator[str]:
    """A line per segment."""
    rows: list[Sequence[str]] = [
        ("file", "start", "end", "label", "probability", "", "clock time", "dBFS")
    ]
    for file, segments in results:
        for one in segments:
            time = clock_text(starts.get(file), one.start, "seconds")
            rows.append((file, *segment_row(one), time, level_text(one.level)))
    return columns(rows)


def class_list(counts: Mapping[Label, int]) -> str:
    """The classes that were found, each with its number of clips."""
    listed = ", ".join(f"{printable(label)} ({count})" for label, count in counts.items())
    return f"Classes (clips): {listed}"


def command_line(*arguments: object) -> str:
    """A call of soundscene, quoted for this system's shell."""
    quoted = subprocess.list2cmdline if os.name == "nt" else shlex.join
    return quoted(["soundscene", *map(str, arguments)])
