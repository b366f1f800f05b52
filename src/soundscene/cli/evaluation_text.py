"""What was trained and how it scored, as plain text for people."""

import textwrap
from collections.abc import Iterator, Sequence
from functools import singledispatch

from soundscene.base.wording import counted, decimal, duration, percent, printable
from soundscene.cli.text import columns
from soundscene.evaluation.classifier_result import Evaluation
from soundscene.evaluation.detector_result import DetectionEvaluation
from soundscene.evaluation.result import Result, differences
from soundscene.model.model import Model


def model_summary(model: Model) -> str:
    """What was trained, in a few words."""
    count, size = len(model.classes), f"{model.parameters:,} parameters"
    if not model.is_detector:
        return f"{count} classes, {sum(model.training.counts)} clips, {size}"
    classes = f"{count} class{'' if count == 1 else 'es'}"
    return f"a detector of {classes} in windows of {model.analysis.window:.3g} s, {size}"


def threshold_list(model: Model) -> str:
    """A detector's classes, each with its threshold."""
    each = (f"{printable(label)} ({one:.3g})" for label, one in model.thresholds.items())
    return f"Thresholds: {', '.join(each)}"


@singledispatch
def details(result: Result, by: Sequence[str] = ()) -> Iterator[str]:
    """A system's overall scores, those `by` some columns, and each class's."""
    raise NotImplementedError


@singledispatch
def training_summary(result: Result) -> Iterator[str]:
    """The scores that `train` prints."""
    return details(result)


@training_summary.register
def _accuracy(result: Evaluation) -> Iterator[str]:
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
        ("Unfamiliar", "not measured" if result.unfamiliar is None else percent(result.unfamiliar)),
        ("Parameters", f"{result.parameters:,}"),
    ]
    return _overview(rows, result)


def _overview(rows: list[tuple[str, str]], result: Result) -> Iterator[str]:
    rows = [*rows, ("Split", result.split)]
    if result.silent_clips:
        rows.append(("Silent clips", f"{result.silent_clips}, not scored"))
    yield from columns(rows)
    for caveat in result.caveats:
        yield "\n" + textwrap.fill(printable(caveat), 100, break_on_hyphens=False) + "\n"


def evaluation_details(results: Sequence[Result], by: Sequence[str]) -> Iterator[str]:
    """Each system's summary and classes, and then their comparison."""
    for index, result in enumerate(results):
        yield "\n" * bool(index)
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


@details.register
def _classification_details(result: Evaluation, by: Sequence[str]) -> Iterator[str]:
    yield from _accuracy(result)
    for column in by:
        parts = [_part_row(value, part) for value, part in result.by(column).items()]
        header = column, "clips", "accuracy", "95 % interval", "balanced", "log loss"
        yield from _section(header, parts)
    scores = [(s.label, s.clips, *map(percent, s[2:])) for s in result.class_scores]
    yield from _section(("class", "clips", "recall", "precision", "F1"), scores)
    mistakes = [(*one[:3], percent(one.share)) for one in result.worst_confusions()]
    yield from _section(("class", "taken for", "clips", "share"), mistakes)


@details.register
def _detection_details(result: DetectionEvaluation, by: Sequence[str] = ()) -> Iterator[str]:
    trial = result.trial
    interval = "95 % interval {} to {}".format(*map(decimal, result.interval))
    rows = [
        ("System", f"{result.system}, as a detector"),
        ("Mean average precision", f"{decimal(result.mean_average_precision)} ({interval})"),
        ("F1", f"{decimal(result.f1)} over {counted(len(result.truth), trial)}"),
        ("Parameters", f"{result.parameters:,}"),
    ]
    if result.event_f1 is not None:
        found, labelled = result.event_counts
        events = f"{decimal(result.event_f1)}, with {found:,} found and {labelled:,} labelled"
        rows.insert(1, ("Event F1", events))
    yield from _overview(rows, result)
    if result.event_f1 is not None:
        counts = [(s.label, s.found, s.labelled, decimal(s.event_f1)) for s in result.class_scores]
        yield from _section(("class", "events found", "labelled", "event F1"), counts)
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


def _part_row(value: str, part: Evaluation) -> tuple[object, ...]:
    scores = percent(part.accuracy), " to ".join(map(percent, part.interval))
    others = percent(part.balanced_accuracy), f"{part.log_loss:.3f}"
    return value or "(blank)", len(part.clips), *scores, *others


def _section(header: Sequence[str], rows: Sequence[Sequence[object]]) -> Iterator[str]:
    if rows:
        yield "\n"
        yield from columns([header, *rows])
