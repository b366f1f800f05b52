"""What a detector is judged on, both to set its thresholds and to evaluate it.

A trial is a clip, or one second of a clip that has timed labels. Its logit for a class is the
highest threshold at which an event of that class would touch it.

A false alarm is a peak of a class's logit where that class is not labelled. Every false event in a
timeline holds such a peak, and a long one holds several.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from soundscene.base.arrays import Booleans, Floats, Integers
from soundscene.data.annotations import Labels, classes_in
from soundscene.model.decisions import Scored, mean_steps
from soundscene.model.results import Label

SEGMENT = 1.0  # Seconds.
_NEGLIGIBLE = 1e-3  # Spans that share less than this only touch.


class Peaks(NamedTuple):
    """Candidate false alarms. `in_background` says that no class at all is labelled there."""

    classes: Integers
    logits: Floats
    times: Floats
    in_background: Booleans


class Trials(NamedTuple):
    """(start, end) of each trial, its logits and truth by class, and the peaks.

    `seconds` is how long each class is absent, and then how long all of them are.
    """

    spans: Floats
    logits: Floats
    truth: Booleans
    peaks: Peaks
    seconds: Floats


def trials_of(
    windows: Sequence[Scored], labels: Labels, classes: Sequence[Label], release: float
) -> Trials:
    """The trials of one clip, without those in silence. `release` is the decision stage's."""
    rows = [(start, end, *mean[: len(classes)]) for start, end, mean in mean_steps(windows)]
    steps, logits = np.hsplit(np.reshape(rows, (-1, 2 + len(classes))), [2])
    starts, ends = steps.T
    if isinstance(labels, tuple):
        first = np.floor(windows[0].start / SEGMENT + _NEGLIGIBLE)
        edges = SEGMENT * np.arange(first, np.ceil(windows[-1].end / SEGMENT - _NEGLIGIBLE) + 1)
        spans = np.column_stack([edges[:-1], edges[1:]])
        truth = coverage(spans, labels, classes) > _NEGLIGIBLE
        # A window that hears any of an event may rightly report it.
        reach = (windows[0].end - windows[0].start) / 2
        is_near = coverage(steps + np.array([-reach, reach]), labels, classes) > _NEGLIGIBLE
    else:
        spans = np.array([[windows[0].start, windows[-1].end]])
        truth = np.array([[label in classes_in(labels) for label in classes]])
        is_near = truth.repeat(len(steps), axis=0)
    firsts = np.searchsorted(ends, spans[:, 0] + _NEGLIGIBLE)
    lasts = np.searchsorted(starts, spans[:, 1] - _NEGLIGIBLE)
    heard = firsts < lasts
    # Steps on either side of silence are not adjacent.
    follows = steps[1:, :1] <= steps[:-1, 1:] + _NEGLIGIBLE
    held = _held(logits, follows, release)
    each = [held[first:last].max(axis=0) for first, last in np.c_[firsts, lasts][heard]]
    best = np.reshape(each, (-1, len(classes)))
    is_absent = np.column_stack([~is_near, ~is_near.any(axis=1)])
    peaks = _peaks(steps, logits, follows, is_absent)
    return Trials(spans[heard], best, truth[heard], peaks, (ends - starts) @ is_absent)


def joined(parts: Iterable[Trials]) -> Trials:
    """The trials of several clips as one."""
    spans, logits, truth, peaks, seconds = zip(*parts, strict=True)
    together = Peaks(*map(np.concatenate, zip(*peaks, strict=True)))
    arrays = np.concatenate(spans), np.concatenate(logits), np.concatenate(truth)
    return Trials(*arrays, together, np.sum(seconds, axis=0))


def coverage(spans: Floats, labels: Labels, classes: Sequence[Label]) -> Floats:
    """The seconds of each class's events within each of some rising spans: (spans, classes)."""
    number = {label: index for index, label in enumerate(classes)}
    seconds = np.zeros((len(spans), len(classes)))
    for start, end, label in labels if isinstance(labels, tuple) else ():
        if label in number:
            near = slice(np.searchsorted(spans[:, 1], start), np.searchsorted(spans[:, 0], end))
            shared = np.minimum(spans[near, 1], end) - np.maximum(spans[near, 0], start)
            seconds[near, number[label]] += shared
    return seconds


def _held(logits: Floats, follows: Booleans, release: float) -> Floats:
    """Hysteresis: each step's logit, raised by up to `release` towards a connected peak."""
    held = logits.copy()
    joins = np.flatnonzero(follows) if release else np.zeros(0, int)
    for step, beside in (*np.c_[joins + 1, joins], *np.c_[joins, joins + 1][::-1]):
        held[step] = np.maximum(held[step], np.minimum(held[beside], logits[step] + release))
    return held


def _peaks(steps: Floats, logits: Floats, follows: Booleans, is_absent: Booleans) -> Peaks:
    is_peak = is_absent[:, :-1].copy()
    is_peak[1:] &= (logits[1:] > logits[:-1]) | ~follows
    is_peak[:-1] &= (logits[:-1] >= logits[1:]) | ~follows
    at, classes = np.nonzero(is_peak)
    return Peaks(classes, logits[at, classes], steps[at].mean(axis=1), is_absent[at, -1])
