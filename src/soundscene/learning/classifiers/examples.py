"""The windows that one branch is trained on."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from soundscene.base.arrays import Booleans, Floats, Integers
from soundscene.learning.splits import with_background


class Rows(NamedTuple):
    """A (rows, values) matrix, with each row's class and group."""

    values: Floats
    labels: Integers
    groups: Integers


@dataclass(frozen=True)
class Examples:
    """Each window's rows, classes and group, and the rows of any augmented copies of it.

    The rows stay in the arrays that they were described into, so a subset costs no memory.
    `targets` is an indicator matrix (windows, classes). Without a `weight` for every window, the
    classes are balanced. `score_novelty` is how much low scores count towards being unfamiliar.
    """

    windows: list[Floats]
    copies: list[Floats]
    targets: Booleans
    groups: Integers
    weight: float | None = None
    score_novelty: float = 1.0

    @cached_property
    def labels(self) -> Integers:
        """The number of each window's first class. Background comes after the classes."""
        labels: Integers = with_background(self.targets).argmax(axis=1)
        return labels

    def subset(self, chosen: Booleans | Integers) -> "Examples":
        """The chosen windows."""
        indices = np.arange(len(self.windows))[chosen]
        return replace(
            self,
            windows=[self.windows[index] for index in indices],
            copies=[self.copies[index] for index in indices] if self.copies else [],
            targets=self.targets[indices],
            groups=self.groups[indices],
        )

    def arrays(self) -> list[Floats]:
        """The rows of each window, and then of each window's augmented copies."""
        return [*self.windows, *self.copies]

    def by_row(self, by_window: Integers) -> Integers:
        """A value of each window, repeated for its rows in `arrays`."""
        arrays = self.arrays()
        return np.resize(by_window, len(arrays)).repeat([len(array) for array in arrays])

    def sample(self, most: int, seed: int) -> "Examples":
        """About `most` of the rows, as many of each class."""
        rng, counts = np.random.default_rng(seed), np.bincount(self.by_row(self.labels))
        chances = most / len(counts) / counts[self.labels]
        windows, copies = (
            [
                rows[rng.random(len(rows)) < chance]
                for rows, chance in zip(own, chances, strict=False)
            ]
            for own in (self.windows, self.copies)
        )
        return replace(self, windows=windows, copies=copies)


def in_step(batches: Iterable[Floats], by_row: Floats) -> Iterator[tuple[Floats, Floats]]:
    """Each batch of rows, with the matching slice of an array that has one item per row."""
    done = 0
    for batch in batches:
        yield batch, by_row[done : done + len(batch)]
        done += len(batch)
