"""The one place that chooses between classifying and detecting."""

from collections import defaultdict
from collections.abc import Mapping

from soundscene.base.errors import note
from soundscene.data.dataset import Dataset
from soundscene.data.regions import Unlabelled, is_region
from soundscene.learning.tasks.classification import Classification
from soundscene.learning.tasks.detection import Detection
from soundscene.learning.tasks.task import Task
from soundscene.model.model import Model


def choose_task(
    dataset: Dataset,
    settings: Mapping[str, object] | None = None,
    detect: bool = False,
    false_alarms: float | None = None,
    unlabelled: Unlabelled | None = None,
) -> Task:
    """Detection if any of its options is given, or if the labels suit no classifier."""
    if detect or unlabelled or false_alarms is not None or "false_alarms" in (settings or {}):
        return Detection(false_alarms, unlabelled)
    if dataset.needs_detector:
        if len(dataset.class_counts()) == 1:
            return Detection(reason="there is one class, and some clips have no label")
        return Detection(reason="some clips have several labels")
    if _is_mostly_unlabelled(dataset):
        note(
            "only the labelled regions are learned, so all other sound will be taken for one of "
            "them: --detect learns the rest as background"
        )
    return Classification()


def task_of(model: Model, unlabelled: Unlabelled | None = None) -> Task:
    """The task that a model was trained for."""
    return Detection(unlabelled=unlabelled) if model.is_detector else Classification()


def _is_mostly_unlabelled(dataset: Dataset) -> bool:
    """Whether labelled events fill under half of the time up to each recording's last one."""
    ends, labelled = defaultdict[object, float](float), 0.0
    for clip in filter(is_region, dataset.clips):
        ends[clip.path] = max(ends[clip.path], clip.end or 0)
        labelled += (clip.end or 0) - clip.start
    return labelled < sum(ends.values()) / 2 and dataset.labels_every_event
