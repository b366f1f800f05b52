"""Scores of found events against labelled ones. They share no code with soundscene's own.

An event is (start, end, label) in seconds. Scores pool the classes and the recordings.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from benchmarks.soundscapes import Scene
from soundscene import Model
from soundscene.base.arrays import Booleans

Events = Sequence[tuple[float, float, str]]
LEAST_OVERLAP = 0.3


def events_of(model: Model, clip: object) -> Events:
    """The events that `timeline` prints."""
    return [(one.start, one.end, one.label) for one in model.timeline(clip)]


def event_f1(labelled: Sequence[Events], found: Sequence[Events]) -> float:
    """Events of one class match, one to one, if their intersection is 0.3 of their union."""
    hits = sum(_matches(truth, said) for truth, said in zip(labelled, found, strict=True))
    return 2 * hits / sum(map(len, [*labelled, *found]))


def segment_f1(labelled: Sequence[Events], found: Sequence[Events]) -> float:
    """F1 over each class in each second that an event reaches into."""
    truth, said = _segments(labelled), _segments(found)
    return 2 * len(truth & said) / (len(truth) + len(said))


def recall(model: Model, scenes: Sequence[Scene]) -> float:
    """How often, in %, a class that is in a scene is reported in a second when it sounds."""
    truth = _segments([scene.events for scene in scenes])
    said = _segments([events_of(model, scene.audio) for scene in scenes])
    hit, present = ({(scene, label) for scene, label, _ in own} for own in (truth & said, truth))
    return 100 * len(hit) / len(present)


def activity(events: Events, classes: Sequence[str], steps: int, step: float = 1) -> Booleans:
    """Which classes sound in each step of so many seconds: (steps, classes)."""
    active = np.zeros((steps, len(classes)), bool)
    for start, end, label in events:
        active[int(start / step) : math.ceil(end / step), classes.index(label)] = True
    return active


def overlap(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The intersection over union of arrays (..., 2) of starts and ends; negative if apart."""
    later, earlier = np.maximum(first, second), np.minimum(first, second)
    return (earlier[..., 1] - later[..., 0]) / (later[..., 1] - earlier[..., 0])


def _matches(labelled: Events, found: Events) -> int:
    truth, said = (np.reshape([one[:2] for one in own], (-1, 2)) for own in (labelled, found))
    names = (np.array([one[2] for one in own], str) for own in (labelled, found))
    allowed = np.equal.outer(*names) & (overlap(truth[:, None], said) >= LEAST_OVERLAP)
    return int(allowed[linear_sum_assignment(allowed, maximize=True)].sum())


def _segments(recordings: Sequence[Events]) -> set[tuple[int, str, int]]:
    return {
        (number, label, second)
        for number, events in enumerate(recordings)
        for start, end, label in events
        for second in range(int(start), math.ceil(end))
    }
