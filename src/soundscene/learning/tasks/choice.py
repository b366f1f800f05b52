"""The one place that chooses between classifying and detecting."""

import math
from collections.abc import Mapping
from dataclasses import replace

from soundscene.audio.clips import path_of
from soundscene.audio.reader import file_info
from soundscene.base.errors import UsageError, held_notes, note
from soundscene.data.dataset import Dataset
from soundscene.data.regions import Unlabelled
from soundscene.learning.tasks.classification import Classification
from soundscene.learning.tasks.detection import Detection
from soundscene.learning.tasks.task import Task
from soundscene.model.model import Model

_MUCH_UNLABELLED = 0.2  # Scenes that tile a recording leave less than this share between them.


def choose_task(
    dataset: Dataset,
    settings: Mapping[str, object] | None = None,
    detect: bool | None = None,
    false_alarms: float | None = None,
    unlabelled: Unlabelled | None = None,
) -> Task:
    """The task that `detect` or a detector's option asks for, or else that the labels suit."""
    has_options = unlabelled or false_alarms is not None or "false_alarms" in (settings or {})
    if detect is not None and not detect:
        if has_options:
            raise UsageError(
                "--classify (detect=False) asks for a classifier, but --false-alarms and "
                "--unlabelled are a detector's"
            )
        return Classification()
    if detect or has_options:
        return Detection(false_alarms, unlabelled)
    if dataset.needs_detector:
        if len(dataset.class_counts()) == 1:
            return Detection(reason="there is one class, and some clips have no label")
        return Detection(reason="some clips have several labels")
    if (share := _unlabelled_share(dataset)) >= _MUCH_UNLABELLED:
        note("sparse regions give a detector; --classify (detect=False) learns the regions alone")
        return Detection(reason=f"the regions leave {share:.0%} of their recordings unlabelled")
    return Classification()


def task_of(model: Model, unlabelled: Unlabelled | None = None) -> Task:
    """The task that a model was trained for."""
    return Detection(unlabelled=unlabelled) if model.is_detector else Classification()


def _unlabelled_share(dataset: Dataset) -> float:
    """How much of the recordings that have regions a detector would take as background."""
    taken, total, labelled = replace(dataset, folds=[]).for_detection(), 0.0, 0.0
    counted = set()  # A channel may be in several stretches.
    for clip, own in zip(taken.clips, taken.annotations, strict=True):
        if own.is_timed and own.events and (path := path_of(clip)):
            with held_notes():  # A damaged file is reported when it is decoded.
                seconds = file_info(path).seconds or max(event.end for event in own.events)
            if seconds == math.inf:
                continue
            recording = path, getattr(clip, "channel", None)
            total, reached = total + seconds * (recording not in counted), 0.0
            counted.add(recording)
            for start, end, _ in own.events:
                labelled += max(0, min(end, seconds) - max(start, reached))
                reached = max(reached, end)
    return 1 - labelled / total if total else 0.0
