"""Results as plain text for people."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from rich.cells import cell_len

from soundscene.base.wording import clock, percent, printable
from soundscene.model.results import Prediction, Segment

if TYPE_CHECKING:
    from soundscene.evaluation.result import Evaluation


def columns(rows: Iterable[Sequence[object]]) -> Iterator[str]:
    """Rows as lines whose columns line up."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (cell + " " * (n - cell_len(cell)) for cell, n in zip(row, widths, strict=True))
        yield "  ".join(padded).rstrip() + "\n"


def prediction_table(results: Iterable[tuple[str, Prediction]]) -> Iterator[str]:
    """A line a file. An unfamiliar sound is `unknown`, with the nearest class beside it."""

    def row(file: str, prediction: Prediction) -> tuple[str, str, str]:
        if prediction.label is None:
            return file, prediction.verdict, "-"
        share = percent(prediction.probabilities[prediction.label])
        nearest = f"(nearest: {prediction.label}, {share})"
        return file, prediction.verdict, share if prediction.familiar else nearest

    return columns([("file", "label", "probability"), *(row(*result) for result in results)])


def segment_row(segment: Segment) -> tuple[str, str, str, str]:
    """Start, end, label and probability."""
    start, end = clock(segment.start), clock(segment.end)
    return start, end, printable(segment.label), percent(segment.probability)


def segment_table(results: Iterable[tuple[str, Sequence[Segment]]]) -> Iterator[str]:
    """A line a segment."""
    rows = ((file, *segment_row(one)) for file, segments in results for one in segments)
    return columns([("file", "start", "end", "label", "probability"), *rows])


def evaluation_summary(result: "Evaluation") -> Iterator[str]:
    """The accuracy with its interval, the other overall scores, and how the data was split."""
    low, high = result.interval
    interval = f"95 % interval {percent(low)} to {percent(high)}"
    folds = ", ".join(f"{100 * accuracy:.1f}" for accuracy in result.fold_accuracies)
    rows = [
        ("System", result.system),
        ("Accuracy", f"{percent(result.accuracy)} ({interval})"),
        ("By fold", f"{folds} (deviation {100 * result.fold_deviation:.1f})"),
        ("Balanced accuracy", percent(result.balanced_accuracy)),
        ("Log loss", f"{result.log_loss:.3f} (Cllr {result.cllr:.3f} bits)"),
        ("Calibration error", f"{result.calibration.error:.3f}"),
        ("Unfamiliar or silent", percent(1 - result.familiar.mean())),
        ("Split", result.split),
    ]
    yield from columns(rows)
    for caveat in result.caveats:
        yield "\n" + textwrap.fill(printable(caveat), 100, break_on_hyphens=False) + "\n"


def evaluation_details(results: Sequence["Evaluation"]) -> Iterator[str]:
    """Each system's summary, classes and worst confusions, and then their comparison."""
    from soundscene.evaluation.result import differences

    for index, result in enumerate(results):
        yield "\n" * bool(index)
        yield from evaluation_summary(result)
        scores = [(s.label, s.clips, *map(percent, s[2:])) for s in result.class_scores]
        yield from _section(("class", "clips", "recall", "precision", "F1"), scores)
        mistakes = [(*one[:3], percent(one.share)) for one in result.worst_confusions()]
        yield from _section(("class", "taken for", "clips", "share"), mistakes)
    gaps = [
        (
            gap.system,
            gap.reference,
            f"{100 * gap.difference:+.1f}",
            f"{100 * gap.interval.low:+.1f} to {100 * gap.interval.high:+.1f}",
            "exceeds the noise" if gap.exceeds_noise else "within the noise",
        )
        for gap in differences(results)
    ]
    yield from _section(("system", "against", "points", "95 % interval", "difference"), gaps)


def _section(header: Sequence[str], rows: Sequence[Sequence[object]]) -> Iterator[str]:
    if rows:
        yield "\n"
        yield from columns([header, *rows])
