"""Which windows of a labelled clip hold its sound, and so what a detector trains on.

Timed (strong) labels give the windows directly. A weak label only says that the sound is somewhere
in a long clip, which calls for multiple-instance learning: start from the clip's outlying windows,
train on those, and choose again by the scores of a model that was not trained on the clip.
"""

from collections.abc import Sequence

import numpy as np

from soundscene.base.arrays import Booleans, Floats
from soundscene.data.annotations import Event
from soundscene.learning.trials import coverage
from soundscene.model.results import Label

_LEAST_SHARE = 0.1  # Of a window, that an event must cover.
_OUTLIERS_PER_CLIP = 3
# On a scale from the mean score of the negative windows (0) to the clip's best score (1).
_PRESENT, _ABSENT = 0.7, 0.3
_MOST_PER_CLIP = 8


def spaced(starts: Sequence[float], length: float) -> Booleans:
    """Select windows that overlap by about half at most. The others are nearly redundant."""
    turns = np.floor((np.array(starts) - starts[0]) * 2 / length + 0.01)
    firsts: Booleans = np.diff(turns, prepend=-1) > 0
    return firsts


def timed_targets(spans: Floats, events: Sequence[Event], classes: Sequence[Label]) -> Booleans:
    """Which classes each window holds: a tenth of it, or half of a briefer event."""
    least = _LEAST_SHARE * (spans[0, 1] - spans[0, 0])
    targets: Booleans = coverage(spans, tuple(events), classes) >= least - 1e-6
    number = {label: index for index, label in enumerate(classes)}
    for start, end, label in events:
        if end - start < 2 * least and label in number:
            middle = (start + end) / 2
            targets[(spans[:, 0] <= middle) & (middle <= spans[:, 1]), number[label]] = True
    return targets


def standing_out(rows: Floats, labels: Booleans) -> tuple[Booleans, Booleans]:
    """(targets, known) from a clip's (windows, values): the outliers get the clip's `labels`."""
    distances = np.linalg.norm(rows - np.median(rows, axis=0), axis=1)
    known = np.isin(
        np.arange(len(rows)), np.argsort(-distances, kind="stable")[:_OUTLIERS_PER_CLIP]
    )
    return known[:, None] & labels, known


def by_scores(scores: Floats, labels: Booleans, absent: Floats) -> tuple[Booleans, Booleans]:
    """(targets, known) from a clip's held-out (windows, classes), and the mean `absent` scores.

    A window is known if each of the clip's `labels` is clearly in it or clearly not.
    """
    best = scores.max(axis=0)
    places = 1 - (best - scores) / np.maximum(best - absent, 1e-6)
    targets = (places >= _PRESENT) & labels
    ranks = (-scores).argsort(axis=0, kind="stable").argsort(axis=0)
    is_wanted = (targets & (ranks < _MOST_PER_CLIP)).any(axis=1)
    is_clear = (targets | (places <= _ABSENT) | ~labels).all(axis=1)
    is_best = ((ranks == 0) & labels).any(axis=1)
    return targets, is_best | (is_clear & (is_wanted | ~targets.any(axis=1)))
