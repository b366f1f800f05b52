"""The result of evaluating a detector. `learning.trials` defines a trial and a false alarm."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from soundscene.audio.clips import Clip, name_of, path_of
from soundscene.base.arrays import Booleans, Floats, Integers
from soundscene.base.errors import UsageError
from soundscene.evaluation import metrics
from soundscene.evaluation.metrics import Interval
from soundscene.evaluation.result import Difference, find_column
from soundscene.model.provenance import Measured
from soundscene.model.results import Label


class Tested(NamedTuple):
    """One test of one clip. Arrays are (trials, classes), or follow the clip's peaks.

    `known` says which classes the fold's model had, and `seconds` how long each was absent.
    """

    clip: Clip
    identity: Hashable
    fold: int
    group: int
    columns: dict[str, str]
    spans: Floats
    truth: Booleans
    probabilities: Floats
    thresholds: Floats
    known: Booleans
    seconds: Floats
    peak_classes: Integers
    peak_probabilities: Floats
    peak_times: Floats


class DetectionScore(NamedTuple):
    """How one class fared at its threshold, which is the mean over the folds.

    `trials` counts those that hold the class. `false_alarms` is per hour without the class,
    measured over `hours`. A score that cannot be measured is None.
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


class FalseAlarm(NamedTuple):
    """A class that was reported `time` seconds into a clip, where it is not labelled."""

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


@dataclass(frozen=True, eq=False)
class DetectionEvaluation:
    """A detector's held-out trials, pooled over the folds, each at its own fold's thresholds.

    A trial is a clip, or one second of a recording that has timed labels.
    """

    system: str
    classes: list[Label]
    tests: list[Tested] = field(repr=False)
    split: str
    caveats: list[str]
    silent_clips: int
    parameters: int
    is_timed: bool

    def __repr__(self) -> str:
        return f"<DetectionEvaluation {self.system}: {self.score:.3f} mean average precision>"

    @property
    def clips(self) -> list[Clip]:
        """The clip of each test."""
        return [test.clip for test in self.tests]

    @cached_property
    def truth(self) -> Booleans:
        """Which classes each trial holds: (trials, classes)."""
        return np.concatenate([test.truth for test in self.tests])

    @cached_property
    def probabilities(self) -> Floats:
        """Each trial's probability of each class."""
        return np.concatenate([test.probabilities for test in self.tests])

    @cached_property
    def detected(self) -> Booleans:
        """Which classes reach their thresholds in each trial."""
        return np.concatenate([test.probabilities >= test.thresholds for test in self.tests])

    @cached_property
    def groups(self) -> Integers:
        """Each trial's group."""
        return self._by_trial([test.group for test in self.tests])

    @property
    def mean_average_precision(self) -> float:
        """The mean over the classes that were both present and absent in some trials."""
        return float(self._resampled[0])

    score = mean_average_precision

    @property
    def interval(self) -> Interval:
        """A 95 % interval for the mean average precision, from resampling the groups."""
        low, high = metrics.percentile_interval(
            self._resampled[1:], self.groups, Interval(0.0, 1.0)
        )
        # Resampling a perfect ranking gives only perfect ones, however few the recordings are.
        positives = len(np.unique(self.groups[self.truth.any(axis=1)]))
        if_all_right = metrics.wilson_interval(1.0, positives).low if positives else 0.0
        return Interval(min(low, if_all_right), high)

    @property
    def f1(self) -> float:
        """F1 over the trials of all classes together."""
        truth = self.truth & self._known
        return float(2 * (truth & self.detected).sum() / max(1, truth.sum() + self.detected.sum()))

    @cached_property
    def class_scores(self) -> list[DetectionScore]:
        """The scores of each class that some fold's model had."""
        return [self._score(index) for index in np.flatnonzero(self._known.any(axis=0)).tolist()]

    def curve(self, label: Label) -> Curve:
        """What other thresholds would have given for a class."""
        index, thresholds = self.classes.index(label), 1 / (1 + np.exp(-np.linspace(-9, 9, 181)))
        truth, probabilities = self._column(index)
        peaks = np.concatenate([t.peak_probabilities[t.peak_classes == index] for t in self.tests])
        hits, said, alarms = (
            len(own) - np.searchsorted(np.sort(own), thresholds)
            for own in (probabilities[truth], probabilities, peaks)
        )
        precision = np.where(said, hits / np.maximum(said, 1), np.nan)
        hours = self._hours(index) or np.nan
        return Curve(thresholds, precision, hits / max(1, truth.sum()), alarms / hours)

    def worst_false_alarms(self, count: int = 10) -> list[FalseAlarm]:
        """The most confident false alarms, at most one per class and recording."""
        worst: dict[tuple[int, int], FalseAlarm] = {}
        for test in self.tests:
            for peak in np.flatnonzero(_are_alarms(test)):
                index, time = int(test.peak_classes[peak]), float(test.peak_times[peak])
                probability = float(test.peak_probabilities[peak])
                alarm = FalseAlarm(test.clip, time, self.classes[index], probability)
                if probability > worst.setdefault((test.group, index), alarm).probability:
                    worst[test.group, index] = alarm
        return sorted(worst.values(), key=lambda alarm: -alarm.probability)[:count]

    def measured(self, classes: Sequence[Label]) -> Measured:
        """The scores that a model of these classes keeps, for its reports."""
        scores = {score.label: score for score in self.class_scores}
        own = [scores.get(label) for label in classes]
        return Measured(
            clips=len({test.identity for test in self.tests}),
            mean_average_precision=self.mean_average_precision,
            interval=(self.interval.low, self.interval.high),
            recall=tuple(score.recall if score else None for score in own),
            precision=tuple(score.precision if score else None for score in own),
            false_alarms=tuple(score.false_alarms if score else None for score in own),
            caveats=tuple(self.caveats),
        )

    def against(self, reference: "DetectionEvaluation") -> Difference:
        """The paired difference from another detector that had the same trials."""
        ours, theirs = ([(t.identity, t.group) for t in one.tests] for one in (self, reference))
        if ours != theirs:
            raise UsageError(
                f"{self.system} and {reference.system} were not tested on the same clips, so they "
                "cannot be paired"
            )
        gains = self._resampled - reference._resampled
        interval = metrics.percentile_interval(gains[1:], self.groups, Interval(-1.0, 1.0))
        return Difference(self.system, reference.system, float(gains[0]), interval)

    def by(self, column: str) -> dict[str, "DetectionEvaluation"]:
        """The same trials, scored apart for each value of a column such as `device`."""
        heading = find_column(column, self.tests[0].columns)
        return {
            value: replace(
                self, tests=[t for t in self.tests if t.columns[heading] == value], silent_clips=0
            )
            for value in sorted({test.columns[heading] for test in self.tests})
        }

    def predictions(self) -> Iterator[dict[str, Any]]:
        """A row for each trial, ready for a DataFrame or a CSV file."""
        names = np.array(list(map(str, self.classes)))
        for test in self.tests:
            for span, truth, own in zip(test.spans, test.truth, test.probabilities, strict=True):
                yield {
                    "system": self.system,
                    "file": str(path_of(test.clip) or name_of(test.clip)),
                    **dict(zip(("start", "end"), span.tolist(), strict=True)),
                    "fold": test.fold + 1,
                    "group": test.group,
                    "label": ";".join(names[truth]),
                    "predicted": ";".join(names[own >= test.thresholds]),
                    **{f"p({name})": p for name, p in zip(names, own.tolist(), strict=True)},
                }

    def summary(self) -> dict[str, Any]:
        """Every score as plain data, as `evaluate --json` prints it."""
        return {
            "system": self.system,
            "mean_average_precision": None if np.isnan(self.score) else self.score,
            "interval": self.interval,
            "f1": self.f1,
            "trial": "second" if self.is_timed else "clip",
            "trials": len(self.truth),
            "clips": len(self.tests),
            "parameters": self.parameters,
            "silent_clips": self.silent_clips,
            "split": self.split,
            "caveats": self.caveats,
            "classes": self.classes,
            "per_class": [score._asdict() for score in self.class_scores],
        }

    @cached_property
    def _known(self) -> Booleans:
        return self._by_trial([test.known for test in self.tests])

    @cached_property
    def _resampled(self) -> Floats:
        return metrics.resampled_mean_average_precision(
            self.probabilities, self.truth, self._known, self.groups
        )

    def _by_trial(self, by_test: Sequence[Any]) -> NDArray[Any]:
        return np.repeat(by_test, [len(test.truth) for test in self.tests], axis=0)

    def _column(self, index: int) -> tuple[Booleans, Floats]:
        known = self._known[:, index]
        return self.truth[known, index], self.probabilities[known, index]

    def _hours(self, index: int) -> float:
        return float(sum(test.seconds[index] for test in self.tests)) / 3600

    def _score(self, index: int) -> DetectionScore:
        (truth, probabilities), hours = self._column(index), self._hours(index)
        own, said = int(truth.sum()), int(self.detected[:, index].sum())
        hits = int((self.truth & self.detected)[:, index].sum())
        alarms = sum(int((t.peak_classes[_are_alarms(t)] == index).sum()) for t in self.tests)
        [area] = metrics.average_precisions(probabilities, truth, [np.ones(len(truth))])
        thresholds = {t.fold: t.thresholds[index] for t in self.tests if t.known[index]}
        return DetectionScore(
            self.classes[index],
            own,
            None if np.isnan(area) else area,
            float(np.mean(list(thresholds.values()))),
            hits / said if said else None,
            hits / own if own else None,
            2 * hits / (own + said) if own else None,
            alarms / hours if hours else None,
            hours,
        )


def _are_alarms(test: Tested) -> Booleans:
    return test.peak_probabilities >= test.thresholds[test.peak_classes]
