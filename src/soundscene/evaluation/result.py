"""What the evaluations of classifiers and of detectors share, and how several are compared."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from soundscene.audio.clips import Clip, name_of, path_of
from soundscene.base.arrays import Integers
from soundscene.base.errors import UsageError, some
from soundscene.evaluation.metrics import Interval
from soundscene.model.file.provenance import Measured
from soundscene.model.verdicts.predictions import Label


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


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result(ABC):
    """A system's held-out predictions and their scores, which run from 0 to 1.

    `clips`, `identities`, `folds`, `groups` and each of `columns` have an item for each test of a
    clip. `split` says how the data was split, and `caveats` what to bear in mind. Silent clips are
    not tested, and `silent_clips` counts them. `parameters` is the largest fold's model's size.
    """

    system: str
    classes: list[Label]
    clips: list[Clip]
    identities: list[Hashable]
    folds: Integers
    groups: Integers
    split: str
    caveats: list[str]
    silent_clips: int = 0
    parameters: int = 0
    columns: dict[str, list[str]] = field(default_factory=dict)

    score_name: ClassVar[str]  # The attribute, and the key in JSON, that holds the `score`.
    _outcomes: ClassVar[tuple[str, ...]]  # A subclass's fields that have an item for each test.

    def __repr__(self) -> str:
        name, (low, high) = self.score_name.replace("_", " "), self.interval
        scores = f"{self.score:.1%} ({low:.1%} to {high:.1%})"
        return f"<{type(self).__name__} {self.system}: {name} {scores}>"

    @property
    def score(self) -> float:
        """The one figure that ranks systems: accuracy, or mean average precision."""
        return float(getattr(self, self.score_name))

    @property
    @abstractmethod
    def interval(self) -> Interval:
        """A 95 % interval for the `score`, which respects the groups."""

    @property
    @abstractmethod
    def class_scores(self) -> Sequence[Any]:
        """The scores of each class that was tested."""

    def measured(self, classes: Sequence[Label]) -> Measured:
        """The scores that a model of these classes keeps, for its reports."""
        scores = {score.label: score._asdict() for score in self.class_scores}
        kept: dict[str, Any] = {
            name: tuple(scores.get(label, {}).get(name) for label in classes)
            for name in ("recall", "precision", "false_alarms")
            if any(name in own for own in scores.values())
        }
        kept[self.score_name] = self.score
        return Measured(
            clips=len(set(self.identities)),
            interval=(self.interval.low, self.interval.high),
            caveats=tuple(self.caveats),
            **kept,
        )

    def against(self, reference: Self) -> Difference:
        """The paired difference from another system that was tested on the same clips."""
        if unpaired := set(self._tests) ^ set(reference._tests):
            raise UsageError(
                f"{self.system} and {reference.system} were not tested on the same clips, so they "
                f"cannot be paired: {len(unpaired)} are in only one"
            )
        return _difference(self, reference)

    def by(self, column: str) -> dict[str, Self]:
        """The same predictions, scored apart for each value of a column such as `device`."""
        cells = np.array(self.columns[find_column(column, self.columns)])
        return {
            value: self._subset(np.flatnonzero(cells == value).tolist())
            for value in sorted(set(cells.tolist()))
        }

    def predictions(self) -> Iterator[dict[str, Any]]:
        """A row for each clip or second that was tested, ready for a DataFrame or a CSV file."""
        for item, clip in enumerate(self.clips):
            for start, end, verdict in self._verdicts(item):
                yield {
                    "system": self.system,
                    "file": str(path_of(clip) or name_of(clip)),
                    "start": start,
                    "end": end,
                    "fold": int(self.folds[item]) + 1,
                    "group": int(self.groups[item]),
                    **verdict,
                }

    def summary(self) -> dict[str, Any]:
        """Every score as plain data, as `evaluate --json` prints it."""
        return {
            "system": self.system,
            self.score_name: None if np.isnan(self.score) else self.score,
            "interval": self.interval,
            **self._other_scores(),
            "clips": len(self.clips),
            "parameters": self.parameters,
            "silent_clips": self.silent_clips,
            "split": self.split,
            "caveats": self.caveats,
            "classes": self.classes,
            "per_class": [score._asdict() for score in self.class_scores],
        }

    @abstractmethod
    def _gain_over(self, paired: Self) -> tuple[float, Interval]:
        """The difference in `score` from a result with the same tests, and its interval."""

    @abstractmethod
    def _verdicts(self, item: int) -> Iterator[tuple[float | None, float | None, dict[str, Any]]]:
        """The start, the end and the other cells of each row of one test."""

    @abstractmethod
    def _other_scores(self) -> dict[str, Any]:
        """What the summary holds beside the `score` and each class's scores."""

    def _subset(self, items: list[int]) -> Self:
        """Some tests as one fold, since they may be spread very unevenly over the folds."""

        def chosen(values: Any) -> Any:
            return [values[item] for item in items] if isinstance(values, list) else values[items]

        names = ("clips", "identities", "groups", *self._outcomes)
        return replace(
            self,
            columns={heading: chosen(cells) for heading, cells in self.columns.items()},
            silent_clips=0,
            folds=np.zeros(len(items), np.intp),
            split=f"{len(items)} tests pooled from {self.split}",
            **{name: chosen(getattr(self, name)) for name in names},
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


def find_column(name: str, columns: Iterable[str]) -> str:
    """The heading that a user means, in any case."""
    headings = {heading.casefold(): heading for heading in columns}
    if name.casefold() not in headings:
        found = f"only {some(list(columns), 20)}" if headings else "as it has no table of columns"
        raise UsageError(f"the data has no column {name!r}, {found}")
    return headings[name.casefold()]


def differences(results: Sequence[Result]) -> list[Difference]:
    """Each system against the best, on the clips and classes that both were tested on."""
    best = max(results, key=lambda result: result.score)
    return [_difference(result, best) for result in results if result is not best]


def _difference(result: Result, reference: Result) -> Difference:
    if type(reference) is not type(result):
        raise UsageError("a classifier and a detector cannot be paired")
    theirs = {test: item for item, test in enumerate(reference._tests)}
    shared = {item: theirs[test] for item, test in enumerate(result._tests) if test in theirs}
    if not shared:
        raise UsageError(f"{result.system} and {reference.system} have no clip in common to pair")
    own = result if len(shared) == len(result.clips) else result._subset(list(shared))
    paired = replace(reference._subset(list(shared.values())), folds=own.folds, groups=own.groups)
    return Difference(result.system, reference.system, *own._gain_over(paired))


def summary_of(results: Sequence[Result], by: Sequence[str] = ()) -> dict[str, Any]:
    """Some systems' scores, whole and `by` some columns, and their differences, as plain data."""
    gaps = [{**gap._asdict(), "exceeds_noise": gap.exceeds_noise} for gap in differences(results)]
    summaries = [result.summary() for result in results]
    for summary, result in zip(summaries, results, strict=True):
        for column in by:
            parts = {value: part.summary() for value, part in result.by(column).items()}
            summary.setdefault("by", {})[column] = parts
    return {"results": summaries, "differences": gaps}
