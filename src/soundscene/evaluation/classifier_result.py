"""The result of evaluating a classifier."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from soundscene.base.arrays import Booleans, Floats, Integers
from soundscene.data.regions import is_region
from soundscene.evaluation import metrics
from soundscene.evaluation.metrics import CalibrationCurve, Interval
from soundscene.evaluation.result import Result
from soundscene.model.verdicts.predictions import Label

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


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Evaluation(Result):
    """A classifier's held-out predictions. `truth` indexes `classes`.

    `familiar` has each test's mark, or None where its model could not measure that.
    """

    truth: Integers
    probabilities: Floats
    familiar: NDArray[Any]

    score_name: ClassVar = "accuracy"
    _outcomes: ClassVar = ("truth", "probabilities", "familiar")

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

    @property
    def unfamiliar(self) -> float | None:
        """The share of the clips that were unlike the training data; None if not measured."""
        marks = [mark for mark in self.familiar.tolist() if mark is not None]
        return 1 - sum(marks) / len(marks) if marks else None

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
        return metrics.cllr(self._log_probabilities, self.truth)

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

    def _gain_over(self, paired: Self) -> tuple[float, Interval]:
        gains = self.right.astype(float) - paired.right
        interval = metrics.difference_interval(gains, self.folds, self.groups)
        return float(metrics.fold_means(gains, self.folds).mean()), interval

    def _verdicts(self, item: int) -> Iterator[tuple[float | None, float | None, dict[str, Any]]]:
        cells = {
            "label": self.classes[self.truth[item]],
            "predicted": self.classes[self.predicted[item]],
            "probability": float(self.probabilities[item].max()),
            "familiar": self.familiar.item(item),
        }
        clip = self.clips[item]
        yield (clip.start, clip.end, cells) if is_region(clip) else (None, None, cells)

    def _other_scores(self) -> dict[str, Any]:
        return {
            "fold_accuracies": self.fold_accuracies.tolist(),
            "fold_deviation": self.fold_deviation,
            "balanced_accuracy": self.balanced_accuracy,
            "log_loss": self.log_loss,
            "cllr": self.cllr,
            "calibration_error": self.calibration.error,
            "unfamiliar": self.unfamiliar,
            "worst_confusions": [confusion._asdict() for confusion in self.worst_confusions()],
            "confusion": self.confusion.tolist(),
        }

    @property
    def _log_probabilities(self) -> Floats:
        return np.log(np.maximum(self.probabilities, _LEAST_PROBABILITY))
