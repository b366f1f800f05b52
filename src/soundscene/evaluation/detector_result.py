"""The result of evaluating a detector. `trials` defines a trial and a false alarm."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from soundscene.audio.clips import Clip
from soundscene.base.arrays import Booleans, Floats, Integers
from soundscene.evaluation import metrics
from soundscene.evaluation.metrics import Interval
from soundscene.evaluation.result import Result
from soundscene.evaluation.trials import Trials, end_to_end
from soundscene.model.stages import sigmoid
from soundscene.model.verdicts.events import Events
from soundscene.model.verdicts.predictions import Label

_CURVE_LOGITS = np.linspace(-9, 9, 91)


@dataclass(frozen=True, eq=False)
class Tested:
    """One clip under one fold's model. `known` says which classes that had; `levels` are logits.

    Its events can be counted only if it `is_timed`, or has no class.
    """

    trials: Trials
    known: Booleans
    levels: Floats
    release: float
    is_timed: bool

    @cached_property
    def events(self) -> Events:
        """The clip's timeline."""
        return self.trials.events(self.levels, self.release)

    @cached_property
    def detected(self) -> Booleans:
        """Which classes have an event in each trial."""
        return self.trials.touched_by(self.events)

    @cached_property
    def misses(self) -> Events:
        """The labels that no event of their class overlaps."""
        labelled, events = self.trials.labelled, self.events
        is_found = [
            ((events.classes == index) & (events.starts < end) & (events.ends > start)).any()
            for index, start, end in zip(*labelled[:3], strict=True)
        ]
        return labelled.where(~np.array(is_found, bool) & self.known[labelled.classes])

    @cached_property
    def false_alarms(self) -> Events:
        """The events that no label accounts for."""
        return self.trials.false_alarms(self.events)


class DetectionScore(NamedTuple):
    """How one class fared at its threshold, which is the mean over the folds.

    `trials` counts those that hold the class. `false_alarms` is per hour without the class,
    measured over `hours`. With timed labels there are the events `found` and `labelled`.
    A score that cannot be measured is None.
    """

    label: Label
    trials: int
    average_precision: float | None
    threshold: float
    precision: float | None
    recall: float | None
    f1: float | None
    false_alarms: float | None
    hours: float
    found: int | None
    labelled: int | None
    event_f1: float | None


class DetectionMistake(NamedTuple):
    """A false alarm or a miss of a class, `time` seconds into a clip."""

    clip: Clip
    time: float
    label: Label
    probability: float


class Curve(NamedTuple):
    """One class's scores at rising `thresholds`."""

    thresholds: Floats
    precision: Floats
    recall: Floats
    false_alarms: Floats


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class DetectionEvaluation(Result):
    """A detector's held-out trials, pooled over the folds, each at its own fold's thresholds.

    A `trial` is a "clip", or a "second" of a recording that has timed labels.
    """

    tests: list[Tested]
    trial: str

    score_name: ClassVar = "mean_average_precision"
    _outcomes: ClassVar = ("tests",)

    @cached_property
    def truth(self) -> Booleans:
        """Which classes each trial holds, of those that its model had: (trials, classes)."""
        return np.concatenate([test.trials.truth & test.known for test in self.tests])

    @cached_property
    def probabilities(self) -> Floats:
        """Each class's highest probability in each trial."""
        return sigmoid(np.concatenate([test.trials.logits for test in self.tests]))

    @cached_property
    def detected(self) -> Booleans:
        """Which classes have an event in each trial."""
        return np.concatenate([test.detected for test in self.tests])

    @property
    def mean_average_precision(self) -> float:
        """The mean over the classes that were both present and absent in some trials."""
        return float(self._resampled[0])

    @property
    def interval(self) -> Interval:
        """A 95 % interval for the mean average precision, from resampling the groups."""
        low, high = metrics.percentile_interval(self._resampled[1:], self.groups, Interval(0, 1))
        # Resampling a perfect ranking gives only perfect ones, however few the recordings are.
        positives = len(np.unique(self._by_trial(self.groups)[self.truth.any(axis=1)]))
        if_all_right = metrics.wilson_interval(1.0, positives).low if positives else 0.0
        return Interval(float(min(low, if_all_right)), float(high))

    @property
    def f1(self) -> float:
        """F1 over the trials of all classes together."""
        truth, detected = self.truth, self.detected
        return float(2 * (truth & detected).sum() / max(1, truth.sum() + detected.sum()))

    @property
    def event_f1(self) -> float | None:
        """F1 over the events of all classes together; None without timed labels."""
        return _event_scores(self._event_counts.sum(axis=1))[2]

    @property
    def event_counts(self) -> tuple[int | None, int | None]:
        """How many events were found, and how many are labelled; None without timed labels."""
        return _event_scores(self._event_counts.sum(axis=1))[:2]

    @cached_property
    def class_scores(self) -> list[DetectionScore]:
        """The scores of each class that some fold's model had."""
        return [self._score(index) for index in np.flatnonzero(self._known.any(axis=0)).tolist()]

    def curve(self, label: Label) -> Curve:
        """What other thresholds would have given for a class."""
        index, counts = self.classes.index(label), np.zeros((len(_CURVE_LOGITS), 3))
        for release, both in self._by_release.items():
            trials = replace(
                both.with_logits(both.steps.logits[:, [index]]),
                is_labelled=both.is_labelled[:, [index]],
                truth=both.truth[:, [index]],
            )
            for row, level in zip(counts, _CURVE_LOGITS[:, None], strict=True):
                said = trials.touched_by(events := trials.events(level, release))
                row += (said & trials.truth).sum(), said.sum(), len(trials.false_alarms(events)[0])
        hits, reported, alarms = counts.T
        return Curve(
            sigmoid(_CURVE_LOGITS),
            np.where(reported, hits / np.maximum(reported, 1), np.nan),
            hits / max(1, self.truth[:, index].sum()),
            # Under some threshold false alarms merge into a few long ones, which is no gain.
            np.maximum.accumulate(alarms[::-1])[::-1] / (self._hours[index] or np.nan),
        )

    def worst_false_alarms(self, count: int = 10) -> list[DetectionMistake]:
        """The most confident false alarms, at most one per class and recording."""
        return self._worst(lambda test: test.false_alarms, -1)[:count]

    def worst_misses(self, count: int = 10) -> list[DetectionMistake]:
        """The labels that scored lowest and got no event, at most one per class and recording."""
        return self._worst(lambda test: test.misses, 1)[:count]

    def _worst(self, events_of: Callable[[Tested], Events], sign: int) -> list[DetectionMistake]:
        """Some events at their peaks, by rising probability times `sign`."""
        found = []
        for clip, group, test in zip(self.clips, self.groups, self.tests, strict=True):
            events, steps = events_of(test), test.trials.steps
            for index, first, stop in zip(
                events.classes, *test.trials.steps_of(events), strict=True
            ):
                peak = first + steps.logits[first : max(stop, first + 1), index].argmax()
                time = float(steps.starts[peak] + steps.ends[peak]) / 2
                probability = float(sigmoid(steps.logits[peak, index]))
                found.append(
                    ((group, index), DetectionMistake(clip, time, self.classes[index], probability))
                )
        worst: dict[tuple[int, int], DetectionMistake] = {}
        for key, mistake in sorted(found, key=lambda pair: sign * pair[1].probability):
            worst.setdefault(key, mistake)
        return list(worst.values())

    def _gain_over(self, paired: Self) -> tuple[float, Interval]:
        gains = self._among(paired.classes)._resampled - paired._among(self.classes)._resampled
        return float(gains[0]), metrics.percentile_interval(gains[1:], self.groups, Interval(-1, 1))

    def _among(self, classes: Sequence[Label]) -> Self:
        """The same tests, scored on only some classes. Labels are compared as text."""
        kept = np.isin(list(map(str, self.classes)), list(map(str, classes)))
        if kept.all():
            return self
        return replace(self, tests=[replace(one, known=one.known & kept) for one in self.tests])

    def _verdicts(self, item: int) -> Iterator[tuple[float, float, dict[str, Any]]]:
        names, test = np.array(list(map(str, self.classes))), self.tests[item]
        arrays = test.trials.truth, test.detected, sigmoid(test.trials.logits).tolist()
        for (start, end), truth, said, shares in zip(
            test.trials.spans.tolist(), *arrays, strict=True
        ):
            cells = {"label": ";".join(names[truth]), "predicted": ";".join(names[said])}
            yield start, end, cells | {f"p({n})": p for n, p in zip(names, shares, strict=True)}

    def _other_scores(self) -> dict[str, Any]:
        found, labelled = self.event_counts
        events = {"event_f1": self.event_f1, "found": found, "labelled": labelled}
        return {"f1": self.f1, **events, "trial": self.trial, "trials": len(self.truth)}

    @cached_property
    def _known(self) -> Booleans:
        return self._by_trial([test.known for test in self.tests])

    @cached_property
    def _event_counts(self) -> Floats:
        timed = [test for test in self.tests if test.is_timed and self.trial == "second"]
        each = [test.trials.event_counts(test.events) * test.known for test in timed]
        return np.sum(each, axis=0) if each else np.full((3, len(self.classes)), np.nan)

    @cached_property
    def _hours(self) -> Floats:
        hours: Floats = np.sum([test.trials.hours[:-1] * test.known for test in self.tests], axis=0)
        return hours

    @cached_property
    def _alarms(self) -> Integers:
        classes = np.concatenate([test.false_alarms.classes for test in self.tests])
        return np.bincount(classes, minlength=len(self.classes))

    @cached_property
    def _by_release(self) -> dict[float, Trials]:
        return {
            release: end_to_end([test.trials for test in self.tests if test.release == release])
            for release in {test.release for test in self.tests}
        }

    @cached_property
    def _resampled(self) -> Floats:
        return metrics.resampled_mean_average_precision(
            self.probabilities, self.truth, self._known, self._by_trial(self.groups)
        )

    def _by_trial(self, by_test: Sequence[Any] | Integers) -> NDArray[Any]:
        return np.repeat(by_test, [len(test.trials.truth) for test in self.tests], axis=0)

    def _score(self, index: int) -> DetectionScore:
        known, hours = self._known[:, index], float(self._hours[index])
        truth, said = self.truth[known, index], self.detected[known, index]
        own, reported, hits = int(truth.sum()), int(said.sum()), int((truth & said).sum())
        [area] = metrics.average_precisions(
            self.probabilities[known, index], truth, [np.ones(len(truth))]
        )
        levels = np.unique([test.levels[index] for test in self.tests if test.known[index]])
        return DetectionScore(
            self.classes[index],
            own,
            None if np.isnan(area) else area,
            float(sigmoid(levels).mean()),
            hits / reported if reported else None,
            hits / own if own else None,
            2 * hits / (own + reported) if own else None,
            int(self._alarms[index]) / hours if hours else None,
            hours,
            *_event_scores(self._event_counts[:, index]),
        )


def _event_scores(counts: Floats) -> tuple[int | None, int | None, float | None]:
    """The events found and labelled, and their F1, from a column of `Trials.event_counts`."""
    if np.isnan(counts).any():
        return None, None, None
    hits, found, labelled = map(int, counts)
    return found, labelled, 2 * hits / (found + labelled) if labelled else None
