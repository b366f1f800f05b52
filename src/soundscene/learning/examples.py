"""The windows that one branch is trained on."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from soundscene.base.arrays import Booleans, Floats, Integers


class Rows(NamedTuple):
    """A (rows, values) matrix, with each row's class and group."""

    values: Floats
    labels: Integers
    groups: Integers


@dataclass(frozen=True)
class Examples:
    """Each window's rows, class and group, and the rows of its copies if there are any.

    The rows stay in the arrays that they were described into, so a subset costs no memory.
    """

    windows: list[Floats]
    copies: list[Floats]
    labels: Integers
    groups: Integers

    def subset(self, chosen: Booleans | Integers) -> "Examples":
        """The chosen windows."""
        indices = np.arange(len(self.windows))[chosen]
        windows = [self.windows[index] for index in indices]
        copies = [self.copies[index] for index in indices] if self.copies else []
        return Examples(windows, copies, self.labels[indices], self.groups[indices])

    def arrays(self) -> list[Floats]:
        """The rows of each window, and then of each window's copies."""
        return [*self.windows, *self.copies]

    def by_row(self, by_window: Integers, arrays: list[Floats]) -> Integers:
        """A value of each window, repeated for its rows in `arrays` or a sample of them."""
        return np.resize(by_window, len(arrays)).repeat([len(array) for array in arrays])

    def rows(self, *, most: int | None = None, seed: int = 0) -> Rows:
        """The rows to train on, copies included: all, or a sample of `most` with equal classes."""
        arrays = self.arrays()
        if most is not None:
            rng, counts = np.random.default_rng(seed), np.bincount(self.by_row(self.labels, arrays))
            chances = np.resize(most / len(counts) / counts[self.labels], len(arrays))
            arrays = [_sample(*pair, rng) for pair in zip(arrays, chances, strict=True)]
        labels, groups = self.by_row(self.labels, arrays), self.by_row(self.groups, arrays)
        return Rows(np.concatenate(arrays), labels, groups)


def in_step(batches: Iterable[Floats], by_row: Floats) -> Iterator[tuple[Floats, Floats]]:
    """Each batch of rows, with its stretch of an array that has an item for every row."""
    done = 0
    for batch in batches:
        yield batch, by_row[done : done + len(batch)]
        done += len(batch)


def _sample(rows: Floats, chance: float, rng: np.random.Generator) -> Floats:
    return rows[rng.random(len(rows)) < chance]
