"""The result of an evaluation."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from soundscene.audio.clips import Clip, Excerpt, name_of, path_of
from soundscene.base.arrays import Booleans, Floats, Integers
from soundscene.base.errors import UsageError, some
from soundscene.evaluation import metrics
from soundscene.evaluation.metrics import CalibrationCurve, Interval
from soundscene.learning.fusion import cllr
from soundscene.model.provenance import Measured
from soundscene.model.results import Label

_LEAST_PROBABILITY = 1e-15


class ClassScore(NamedTuple):
    """How one class fared. `precision` is None if the class was never predicted."""

    label: Label
    clips: int
    recall: float
    precision: float | None
    f1: float


class Confusion(NamedTuple):
    """How often one class was taken for another, and what share of its clips that is."""

    label: Label
    predicted: Label
    clips: int
    share: float


class Difference(NamedTuple):
    """A system's score minus a reference system's, on the same clips."""

    system: str
    reference: str
    difference: float
    interval: Interval

    def __str__(self) -> str:
        points, low, high = (f"{100 * one:+.1f}" for one in (self.difference, *self.interval))
        return (
            f"{self.system} against {self.reference}: {points} points "
            f"(95 % interval {low} to {high}), {self.verdict}"
        )

    @property
    def exceeds_noise(self) -> bool:
        """Whether the interval leaves out zero."""
        return not self.interval.low <= 0 <= self.interval.high

    @property
    def verdict(self) -> str:
        """`exceeds_noise` in words."""
        return "exceeds the noise" if self.exceeds_noise else "within the noise"


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Held-out predictions and their scores, which run from 0 to 1.

    The arrays have an item for each test of a clip; `truth` indexes `classes`. `split` says how
    the data was split, and `caveats` what to bear in mind. Silent clips are not tested, and
    `silent_clips` counts them. `parameters` is the size of the largest fold's model, and
    `columns` holds other facts about each item.
    """

    system: str
    classes: list[Label]
    clips: list[Clip]
    truth: Integers
    probabilities: Floats
    familiar: Booleans
    folds: Integers
    groups: Integers
    split: str
    caveats: list[str]
    identities: list[Hashable]
    silent_clips: int
    parameters: int = 0
    columns: dict[str, list[str]] = field(default_factory=dict)

    def __repr__(self) -> str:
        low, high = self.interval
        return f"<Evaluation {self.system}: {self.accuracy:.1%} ({low:.1%} to {high:.1%})>"

    @cached_property
    def predicted(self) -> Integers:
        """The index of each item's most probable class."""
        indices: Integers = self.probabilities.argmax(axis=1)
        return indices

    @property
    def right(self) -> Booleans:
        """Whether each item's most probable class is its own."""
        return np.equal(self.predicted, self.truth)

    @property
    def fold_accuracies(self) -> Floats:
        """The accuracy in each fold."""
        return metrics.fold_means(self.right, self.folds)

    @property
    def accuracy(self) -> float:
        """The mean over folds. Unfamiliar clips count like the rest."""
        return float(self.fold_accuracies.mean())

    score = accuracy

    @property
    def fold_deviation(self) -> float:
        """The sample standard deviation of the folds' accuracies; zero for one fold."""
        return float(self.fold_accuracies.std(ddof=min(1, len(self.fold_accuracies) - 1)))

    @property
    def interval(self) -> Interval:
        """A 95 % interval for the accuracy, which respects the groups."""
        return metrics.accuracy_interval(self.right, self.folds, self.groups)

    @property
    def balanced_accuracy(self) -> float:
        """The mean over classes of their recall."""
        return float(np.mean([score.recall for score in self.class_scores]))

    @property
    def log_loss(self) -> float:
        """The mean of -ln p(true class)."""
        return float(-self._log_probabilities[np.arange(len(self.truth)), self.truth].mean())

    @property
    def cllr(self) -> float:
        """Log loss in bits, with every class weighing the same."""
        return cllr(self._log_probabilities, self.truth)

    @property
    def calibration(self) -> CalibrationCurve:
        """The top probability against how often it was right, in ten bins of equal mass."""
        return metrics.calibration_curve(self.probabilities.max(axis=1), self.right)

    @cached_property
    def confusion(self) -> Integers:
        """Counts of shape (true class, predicted class)."""
        count = len(self.classes)
        cells = np.bincount(self.truth * count + self.predicted, minlength=count**2)
        return cells.reshape(count, count)

    @property
    def class_scores(self) -> list[ClassScore]:
        """The scores of each class that was tested."""
        tested = np.bincount(self.truth, minlength=len(self.classes))
        counts = self.confusion.diagonal(), tested, self.confusion.sum(axis=0)
        rows = zip(self.classes, *(column.tolist() for column in counts), strict=True)
        return [
            ClassScore(label, own, hit / own, hit / said if said else None, 2 * hit / (own + said))
            for label, hit, own, said in rows
            if own
        ]

    def measured(self, classes: Sequence[Label]) -> Measured:
        """The scores that a model of these classes keeps, for its reports."""
        scores = {score.label: score for score in self.class_scores}
        own = [scores.get(label) for label in classes]
        return Measured(
            clips=len(set(self.identities)),
            accuracy=self.accuracy,
            interval=(float(self.interval.low), float(self.interval.high)),
            recall=tuple(score.recall if score else None for score in own),
            precision=tuple(score.precision if score else None for score in own),
            caveats=tuple(self.caveats),
        )

    def worst_confusions(self, count: int = 5) -> list[Confusion]:
        """The most frequent mistakes."""
        wrong = self.confusion * (1 - np.eye(len(self.classes), dtype=int))
        cells = np.unravel_index(np.argsort(-wrong, axis=None, kind="stable")[:count], wrong.shape)
        totals = np.bincount(self.truth).tolist()
        return [
            Confusion(self.classes[own], self.classes[said], clips, clips / totals[own])
            for own, said in zip(*cells, strict=True)
            if (clips := int(wrong[own, said]))
        ]

    def against(self, reference: "Evaluation") -> Difference:
        """The paired difference from another system that was tested on the same clips."""
        theirs = {test: item for item, test in enumerate(reference._tests)}
        if set(self._tests) != set(theirs):
            raise UsageError(
                f"{self.system} and {reference.system} were not tested on the same clips, so they "
                f"cannot be paired: {len(set(self._tests) ^ set(theirs))} are in only one"
            )
        gains = self.right.astype(float) - reference.right[[theirs[test] for test in self._tests]]
        interval = metrics.difference_interval(gains, self.folds, self.groups)
        difference = float(metrics.fold_means(gains, self.folds).mean())
        return Difference(self.system, reference.system, difference, interval)

    def by(self, column: str) -> dict[str, "Evaluation"]:
        """The same predictions, scored apart for each value of a column such as `device`."""
        cells = np.array(self.columns[find_column(column, self.columns)])
        return {
            value: self._subset(np.flatnonzero(cells == value))
            for value in sorted(set(cells.tolist()))
        }

    def predictions(self) -> Iterator[dict[str, Any]]:
        """A row for each test of a clip, ready for a DataFrame or a CSV file."""
        for item, clip in enumerate(self.clips):
            span = (
                (clip.start, clip.end) if isinstance(clip, Excerpt) and clip.end else (None, None)
            )
            yield {
                "system": self.system,
                "file": str(path_of(clip) or name_of(clip)),
                **dict(zip(("start", "end"), span, strict=True)),
                "fold": int(self.folds[item]) + 1,
                "group": int(self.groups[item]),
                "label": self.classes[self.truth[item]],
                "predicted": self.classes[self.predicted[item]],
                "probability": float(self.probabilities[item].max()),
                "familiar": bool(self.familiar[item]),
            }

    def summary(self) -> dict[str, Any]:
        """Every score as plain data, as `evaluate --json` prints it."""
        return {
            "system": self.system,
            "accuracy": self.accuracy,
            "interval": self.interval,
            "fold_accuracies": self.fold_accuracies.tolist(),
            "fold_deviation": self.fold_deviation,
            "balanced_accuracy": self.balanced_accuracy,
            "log_loss": self.log_loss,
            "cllr": self.cllr,
            "calibration_error": self.calibration.error,
            "unfamiliar": float(1 - self.familiar.mean()),
            "clips": len(self.clips),
            "parameters": self.parameters,
            "silent_clips": self.silent_clips,
            "split": self.split,
            "caveats": self.caveats,
            "classes": self.classes,
            "per_class": [score._asdict() for score in self.class_scores],
            "worst_confusions": [confusion._asdict() for confusion in self.worst_confusions()],
            "confusion": self.confusion.tolist(),
        }

    def _subset(self, items: Integers) -> "Evaluation":
        """Some items as one fold, since they may be spread very unevenly over the folds."""
        names = ("truth", "probabilities", "familiar", "groups")
        return replace(
            self,
            clips=[self.clips[item] for item in items],
            identities=[self.identities[item] for item in items],
            columns={key: [own[item] for item in items] for key, own in self.columns.items()},
            silent_clips=0,
            folds=np.zeros(len(items), np.intp),
            split=f"{len(items)} tests pooled from {self.split}",
            **{name: getattr(self, name)[items] for name in names},
        )

    @cached_property
    def _tests(self) -> list[tuple[Hashable, int]]:
        """Each item's clip and which of that clip's tests it is, as folds may overlap."""
        seen: Counter[Hashable] = Counter()
        tests = []
        for identity in self.identities:
            tests.append((identity, seen[identity]))
            seen[identity] += 1
        return tests

    @property
    def _log_probabilities(self) -> Floats:
        return np.log(np.maximum(self.probabilities, _LEAST_PROBABILITY))


def find_column(name: str, columns: Iterable[str]) -> str:
    """The heading that a user means, in any case."""
    headings = {heading.casefold(): heading for heading in columns}
    if name.casefold() not in headings:
        found = f"only {some(list(columns), 20)}" if headings else "as it has no table of columns"
        raise UsageError(f"the data has no column {name!r}, {found}")
    return headings[name.casefold()]


def differences(results: Sequence[Any]) -> list[Difference]:
    """Each system against the best. They are all classifiers, or all detectors."""
    best = max(results, key=lambda result: result.score)
    return [result.against(best) for result in results if result is not best]


def summary_of(results: Sequence[Any], by: Sequence[str] = ()) -> dict[str, Any]:
    """Some systems' scores, whole and `by` some columns, and their differences, as plain data."""
    gaps = [{**gap._asdict(), "exceeds_noise": gap.exceeds_noise} for gap in differences(results)]
    summaries = [result.summary() for result in results]
    for summary, result in zip(summaries, results, strict=True):
        for column in by:
            parts = {value: part.summary() for value, part in result.by(column).items()}
            summary.setdefault("by", {})[column] = parts
    return {"results": summaries, "differences": gaps}
