"""Joining a detector's frames to its windows, from scores that were held out."""

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from msgspec.structs import replace

from soundscene.base.arrays import Floats
from soundscene.data.annotations import Annotation, Event, usual_event
from soundscene.evaluation.metrics import wilson_interval
from soundscene.evaluation.trials import Trials, end_to_end
from soundscene.learning.calibration import fit_binary_fusion
from soundscene.learning.tasks.thresholds import best_for_events
from soundscene.model.frames import CUT, CallTiming, ClipTiming, Timing
from soundscene.model.stages import Fusion
from soundscene.model.verdicts.decisions import RELEASE
from soundscene.model.verdicts.predictions import Label

# Gives the trials of each held-out clip under a timing.
Scorer: TypeAlias = Callable[[Timing], list[Trials]]

_SLOPE, _MIDPOINT = 10.0, 0.45  # From a frame's score to its logit, until that is calibrated.
_LEVELS = _SLOPE * (np.arange(0.1, 1, 0.03) - _MIDPOINT)
# The usual settings hardly ever part a sound, and let classes overlap. Each alternative in
# turn is taken if it raises the held-out F1 by the least gain.
_USUAL: dict[str, Any] = {"tilt": 0.1, "bounds": (-5.0, 0.0), "dip": 1.0, "rivalry": 0.0}
_CLOSE_CALLS = {"dip": 0.05}
_WINDOWS_LEAD = {"tilt": 0.17, "bounds": (-8.0, 2.0)}
_ALTERNATIVES = ({"dip": 0.15}, _CLOSE_CALLS, _WINDOWS_LEAD, {"rivalry": 0.5})
_WIDE_RELEASE, _LEAST_GAIN = 2.5, 0.003
_MOST_CALIBRATED = 40_000  # Frames.
# Labels are taken to be incomplete if, where a class is labelled at all, surely under this share
# of the clearest events are. Those are the events that hold a quarter of the labels.
_COMPLETE, _CLEAREST = 0.7, 0.25
# Of the best merit. A call that is left in the background costs more than a false one.
_NEARLY = 0.9


class _Tried(NamedTuple):
    f1: float
    levels: Floats
    timing: CallTiming
    trials: Trials
    release: float


def usual_timing(
    annotations: Sequence[Annotation], classes: Sequence[Label], rate: float, window: float
) -> Timing:
    """The timing that suits the labels, before anything is held out. `rate` is the frames'."""
    if (usual := usual_event(annotations)) is None:
        return ClipTiming(reach=int(rate * window / 8))
    seconds = np.array([min(usual_event(annotations, label) or usual, window) for label in classes])
    # In octaves from the usual length, so that classes share their filtering.
    lengths = np.maximum(rate * usual * 2 ** np.log2(seconds / usual).round(), 2).round()
    calibration = Fusion(np.array([_SLOPE]), np.full(len(classes), -_SLOPE * _MIDPOINT))
    return CallTiming(lengths.astype(np.int32), calibration, **_USUAL)


def fit_timing(usual: CallTiming, scorer: Scorer) -> tuple[CallTiming, Trials, Floats, float]:
    """The calibrated timing that finds events best, its trials, thresholds and release."""

    def tried(timing: CallTiming) -> Iterator[_Tried]:
        trials = end_to_end(scorer(timing))
        for release in (_WIDE_RELEASE, RELEASE):
            yield _Tried(*best_for_events(trials, _LEVELS, release), timing, trials, release)

    def better(old: _Tried, new: _Tried) -> _Tried:
        return new if new.f1 >= old.f1 + _LEAST_GAIN else old

    best = reduce(better, tried(usual))
    for change in _ALTERNATIVES:
        best = reduce(better, tried(replace(best.timing, **change)), best)
    _, levels, timing, trials, release = best
    logits = trials.steps.logits
    whole = np.flatnonzero(logits.min(axis=1) > CUT)
    whole = whole[:: -(-len(whole) // _MOST_CALIBRATED)]
    recordings, weights = len(np.unique(trials.recordings)), np.ones((len(whole), 1))
    scale = fit_binary_fusion(logits[None, whole], trials.is_labelled[whole], weights, recordings)
    calibration = Fusion(scale.alpha * _SLOPE, scale.apply(usual.calibration.beta[None, None])[0])
    return (
        replace(timing, calibration=calibration),
        trials.with_logits(np.where(logits > CUT, scale.apply(logits[None]), logits)),
        scale.apply(levels[None, None])[0],
        min(float(scale.alpha[0]) * release, 10),
    )


def unlabelled_calls(
    usual: CallTiming, scorer: Scorer, classes: Sequence[Label]
) -> Iterator[list[Event]]:
    """Each clip's events that lack a label, if the labels are plainly incomplete; else nothing.

    This is learning from positive and unlabelled data. The threshold maximises hits squared over
    events found, which follows F1 whatever share is labelled (Lee and Liu).
    """
    clips = scorer(replace(usual, **_CLOSE_CALLS))
    trials, ones = end_to_end(clips), np.ones(len(classes))
    has_class = np.zeros((trials.recordings.max() + 1, len(classes)), bool)
    has_class[trials.recording_of(trials.labelled), trials.labelled.classes] = True
    counts = []
    for level in _LEVELS:
        events = trials.events(level * ones, RELEASE / 2)
        is_hit = ~trials.is_false(events)
        beside = has_class[trials.recording_of(events), events.classes]
        counts.append((is_hit.sum(), beside.sum(), len(is_hit)))
    hits, nearby, found = np.transpose(counts)
    clear = np.flatnonzero(hits >= max(1, _CLEAREST * len(trials.labelled.classes)))
    if not len(clear):
        return
    if wilson_interval(hits[clear[-1]] / nearby[clear[-1]], nearby[clear[-1]]).high >= _COMPLETE:
        return
    merits = hits**2 / found.clip(1)
    level = _LEVELS[np.argmax(merits >= _NEARLY * merits.max())]
    for clip in clips:
        missing = clip.false_alarms(clip.events(level * ones, RELEASE / 2))
        rows = zip(missing.starts.tolist(), missing.ends.tolist(), missing.classes, strict=True)
        yield [Event(start, end, classes[index]) for start, end, index in rows]
