"""Results as plain text for people."""

import os
import shlex
import subprocess
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from rich.cells import cell_len

from soundscene.audio.levels import level_text
from soundscene.audio.zones import Starts, clock_text
from soundscene.base.wording import clock, counted, decimal, duration, percent, printable
from soundscene.model.results import SILENT, UNFAMILIAR, Label, Prediction, Segment

if TYPE_CHECKING:
    from soundscene.evaluation.detection import DetectionEvaluation
    from soundscene.evaluation.result import Evaluation
    from soundscene.model.model import Model


def columns(rows: Iterable[Sequence[object]]) -> Iterator[str]:
    """Rows as lines whose columns line up."""
    cells = [[printable(one) for one in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (one + " " * (n - cell_len(one)) for one, n in zip(row, widths, strict=True))
        yield "  ".join(padded).rstrip() + "\n"


def cell(value: object) -> str:
    """A value as the other CSV outputs have it."""
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else f"{value:.9g}" if isinstance(value, float) else str(value)


def prediction_table(results: Iterable[tuple[str, Prediction]]) -> Iterator[str]:
    """A line per file, marked if its sound is unfamiliar."""

    def row(file: str, one: Prediction) -> tuple[str, str, str, str]:
        share = None if one.label is None else one.probabilities[one.label]
        return file, one.verdict, percent(share), mark(one.verdict, one.familiar)

    return columns([("file", "label", "probability", ""), *(row(*result) for result in results)])


def detection_table(results: Iterable[tuple[str, Prediction]]) -> Iterator[str]:
    """A line per file, with every class that is present and its probability."""

    def row(file: str, one: Prediction) -> tuple[str, str, str]:
        found = (f"{label} ({percent(one.probabilities[label])})" for label in one.labels or ())
        return file, ", ".join(found) or one.verdict, mark(one.verdict, one.familiar)

    return columns([("file", "labels", ""), *(row(*result) for result in results)])


def mark(label: Label, familiar: bool) -> str:
    """The flag shown beside a verdict on sound that is unlike the training data."""
    return "" if familiar or label == SILENT else UNFAMILIAR


def segment_row(segment: Segment) -> tuple[str, ...]:
    """Start, end, label, probability and mark."""
    verdict = printable(segment.label), percent(segment.probability)
    return clock(segment.start), clock(segment.end), *verdict, mark(segment.label, segment.familiar)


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


def model_summary(model: "Model") -> str:
    """What was trained, in a few words."""
    count, size = len(model.classes), f"{model.parameters:,} parameters"
    if not model.is_detector:
        return f"{count} classes, {sum(model.training.counts)} clips, {size}"
    classes = f"{count} class{'' if count == 1 else 'es'}"
    return f"a detector of {classes} in windows of {model.analysis.window:.3g} s, {size}"


def threshold_list(model: "Model") -> str:
    """A detector's classes, each with its threshold."""
    each = (f"{printable(label)} ({one:.3g})" for label, one in model.thresholds.items())
    return f"Thresholds: {', '.join(each)}"


def training_summary(result: Any) -> Iterator[str]:
    """The scores that `train` prints. For a detector they include each class's."""
    from soundscene.evaluation.result import Evaluation

    is_classifier = isinstance(result, Evaluation)
    return evaluation_summary(result) if is_classifier else _detection_details(result, ())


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
        ("Unfamiliar", percent(1 - result.familiar.mean())),
        ("Parameters", f"{result.parameters:,}"),
    ]
    return _overview(rows, result)


def _overview(rows: list[tuple[str, str]], result: Any) -> Iterator[str]:
    rows = [*rows, ("Split", result.split)]
    if result.silent_clips:
        rows.append(("Silent clips", f"{result.silent_clips}, not scored"))
    yield from columns(rows)
    for caveat in result.caveats:
        yield "\n" + textwrap.fill(printable(caveat), 100, break_on_hyphens=False) + "\n"


def evaluation_details(results: Sequence[Any], by: Sequence[str]) -> Iterator[str]:
    """Each system's summary and classes, and then their comparison."""
    from soundscene.evaluation.result import Evaluation, differences

    for index, result in enumerate(results):
        yield "\n" * bool(index)
        details = _classification_details if isinstance(result, Evaluation) else _detection_details
        yield from details(result, by)
    gaps = [
        (
            gap.system,
            gap.reference,
            f"{100 * gap.difference:+.1f}",
            f"{100 * gap.interval.low:+.1f} to {100 * gap.interval.high:+.1f}",
            gap.verdict,
        )
        for gap in differences(results)
    ]
    yield from _section(("system", "against", "points", "95 % interval", "difference"), gaps)


def _classification_details(result: "Evaluation", by: Sequence[str]) -> Iterator[str]:
    yield from evaluation_summary(result)
    for column in by:
        parts = [_part_row(value, part) for value, part in result.by(column).items()]
        header = column, "clips", "accuracy", "95 % interval", "balanced", "log loss"
        yield from _section(header, parts)
    scores = [(s.label, s.clips, *map(percent, s[2:])) for s in result.class_scores]
    yield from _section(("class", "clips", "recall", "precision", "F1"), scores)
    mistakes = [(*one[:3], percent(one.share)) for one in result.worst_confusions()]
    yield from _section(("class", "taken for", "clips", "share"), mistakes)


def _detection_details(result: "DetectionEvaluation", by: Sequence[str]) -> Iterator[str]:
    trial = "second" if result.is_timed else "clip"
    interval = "95 % interval {} to {}".format(*map(decimal, result.interval))
    rows = [
        ("System", f"{result.system}, as a detector"),
        ("Mean average precision", f"{decimal(result.mean_average_precision)} ({interval})"),
        ("F1", f"{decimal(result.f1)} over {counted(len(result.truth), trial)}"),
        ("Parameters", f"{result.parameters:,}"),
    ]
    yield from _overview(rows, result)
    for column in by:
        parts = [
            (value or "(blank)", len(part.truth), decimal(part.score), decimal(part.f1))
            for value, part in result.by(column).items()
        ]
        yield from _section((column, f"{trial}s", "mean average precision", "F1"), parts)
    scores = [
        (
            *(s.label, s.trials, decimal(s.average_precision)),
            *(percent(s.precision), percent(s.recall)),
            f"{decimal(s.false_alarms, 1)} (in {duration(3600 * s.hours)})",
        )
        for s in result.class_scores
    ]
    header = "average precision", "precision", "recall", "false alarms per hour"
    yield from _section(("class", f"{trial}s", *header), scores)


def _part_row(value: str, part: "Evaluation") -> tuple[object, ...]:
    scores = percent(part.accuracy), " to ".join(map(percent, part.interval))
    others = percent(part.balanced_accuracy), f"{part.log_loss:.3f}"
    return value or "(blank)", len(part.clips), *scores, *others


def _section(header: Sequence[str], rows: Sequence[Sequence[object]]) -> Iterator[str]:
    if rows:
        yield "\n"
        yield from columns([header, *rows])


def command_line(*arguments: object) -> str:
    """A call of soundscene, quoted for this system's shell."""
    quoted = subprocess.list2cmdline if os.name == "nt" else shlex.join
    return quoted(["soundscene", *map(str, arguments)])
