"""Predictions and timelines as lines of text, made only as they are asked for."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain

from soundscene.audio.clock_time.zones import Starts, clock_text
from soundscene.base.errors import UsageError
from soundscene.data.formats import audacity, csv_tables, dcase, raven
from soundscene.data.formats.cells import cell_text, csv_line
from soundscene.model.verdicts.predictions import Label, Prediction, Segment


def prediction_lines(
    format: str,
    results: Iterable[tuple[str, Prediction]],
    classes: Sequence[Label],
    *,
    detects: bool = False,
) -> Iterator[str]:
    """Each file's prediction as `csv`, `json` or `dcase`."""
    match format:
        case "csv":
            return (csv_tables.detection_lines if detects else csv_tables.prediction_lines)(
                results, classes
            )
        case "json":
            return (_json_line(file=file, **_verdict(prediction)) for file, prediction in results)
        case "dcase":
            return dcase.prediction_lines(results)
    raise UsageError(f"format must be csv, json or dcase, got {format!r}")


def segment_lines(
    format: str,
    results: Iterable[tuple[str, Sequence[Segment]]],
    top_frequency: float,
    starts: Starts | None = None,
    channel: int | None = None,
    lowest: float = 0.0,
) -> Iterator[str]:
    """Each file's segments as `csv`, `json`, `audacity` or `raven`.

    Audacity labels do not name their recording, so they suit only one. A Raven selection reaches
    from `lowest` to `top_frequency` hertz, or its file's Nyquist rate if that is lower.
    """
    starts = starts or {}
    match format:
        case "csv":
            return csv_tables.segment_lines(results, starts)
        case "json":
            return (
                _segment_json(file, one, starts) for file, segments in results for one in segments
            )
        case "audacity":
            from soundscene.audio.reader import file_info  # Slow to import.

            each = (audacity.segment_lines(own, file_info(file).expansion) for file, own in results)
            return chain.from_iterable(each)
        case "raven":
            return raven.segment_lines(results, top_frequency, starts, channel, lowest)
    raise UsageError(f"format must be csv, json, audacity or raven, got {format!r}")


def row_lines(format: str, rows: Iterable[Mapping[str, object]]) -> Iterator[str]:
    """Rows that have the same keys, as `json` or as `csv` under a header."""
    for index, row in enumerate(rows):
        if format == "csv" and index == 0:
            yield csv_line(row)
        yield csv_line(map(cell_text, row.values())) if format == "csv" else _json_line(**row)


def window_lines(windows: Iterable[Prediction]) -> Iterator[str]:
    """A line of JSON for each window of a stream."""
    for window in windows:
        yield _json_line(start=round(window.start, 3), end=round(window.end, 3), **_verdict(window))


def event_lines(events: Iterable[Segment]) -> Iterator[str]:
    """A line of JSON for each event of a stream."""
    return (_json_line(**_segment(event), level_dbfs=_level(event)) for event in events)


def _verdict(prediction: Prediction) -> dict[str, object]:
    said = (
        {"label": prediction.label} if prediction.labels is None else {"labels": prediction.labels}
    )
    return {**said, "familiar": prediction.familiar, "probabilities": prediction.probabilities}


def _segment(segment: Segment) -> dict[str, object]:
    return {
        "start": round(float(segment.start), 3),
        "end": round(float(segment.end), 3),
        "label": segment.label,
        "probability": float(segment.probability),
        "familiar": segment.familiar,
    }


def _level(segment: Segment) -> float | None:
    return None if segment.level is None else round(segment.level, 1)


def _segment_json(file: str, segment: Segment, starts: Starts) -> str:
    time = clock_text(starts.get(file), segment.start) or None
    return _json_line(file=file, **_segment(segment), clock_time=time, level_dbfs=_level(segment))


def _json_line(**fields: object) -> str:
    return json.dumps(fields) + "\n"
