"""What the commands share to train a detector, or to apply one."""

from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING

from soundscene.base.errors import UsageError, note
from soundscene.base.wording import counted
from soundscene.cli.session import say

if TYPE_CHECKING:
    from soundscene.data.dataset import Dataset
    from soundscene.data.regions import Unlabelled
    from soundscene.model.model import Model


def load_model(path: Path, thresholds: list[str] | None) -> "Model":
    """A model, with the thresholds that `--threshold` gives as P or as CLASS=P."""
    from soundscene.model.model import load

    model = load(path)
    for text in sorted(thresholds or [], key=lambda text: "=" in text):
        label, equals, number = text.rpartition("=")
        try:
            threshold = float(number)
        except ValueError as error:
            raise UsageError(
                f"--threshold takes P or CLASS=P, such as 0.9, got {text!r}"
            ) from error
        model = model.with_thresholds({label: threshold} if equals else threshold)
    return model


def is_for_detector(dataset: "Dataset", *, asked: bool) -> bool:
    """Whether to train a detector. If that was not `asked`, the user is told why."""
    if dataset.needs_detector and not asked:
        is_alone = len(dataset.class_counts()) == 1
        cause = (
            "there is one class, and some clips have no label"
            if is_alone
            else "some clips have several labels"
        )
        say(f"As {cause}, this is a detector: it gives every class that is present.")
    elif not asked and _is_mostly_unlabelled(dataset):
        note(
            "only the labelled regions are learned, so all other sound will be taken for one of "
            "them: --detect learns the rest as background"
        )
    return asked or dataset.needs_detector


def for_detection(dataset: "Dataset", unlabelled: "Unlabelled | None") -> "Dataset":
    """The data as a detector takes it, after saying what in it is background."""
    from soundscene.data.regions import is_region

    taken = dataset.for_detection(unlabelled)
    empty = sum(labels in ((), frozenset()) for labels in taken.labels)
    timed = sum(isinstance(labels, tuple) and bool(labels) for labels in taken.labels)
    sources = [f"the unlabelled rest of {counted(timed, 'recording')}"] if timed else []
    if empty:
        sources.append(f"{counted(empty, 'clip')} with no class")
    say(f"Background: {', and '.join(sources) or 'none'}.")
    if unlabelled is None and any(map(is_region, taken.clips)):
        cause = "say it is unheard" if dataset.is_rest_unheard else "say what is background"
        say(
            f"The rest of the recordings is left out, as the labels {cause}. If nobody heard a "
            "class there, use --unlabelled background."
        )
    return taken


def _is_mostly_unlabelled(dataset: "Dataset") -> bool:
    """Whether labelled events fill under half of the time up to each recording's last one."""
    from soundscene.data.regions import is_region

    ends, labelled = defaultdict[object, float](float), 0.0
    for clip in filter(is_region, dataset.clips):
        ends[clip.path] = max(ends[clip.path], clip.end or 0)
        labelled += (clip.end or 0) - clip.start
    return dataset.labels_every_event and labelled < sum(ends.values()) / 2
