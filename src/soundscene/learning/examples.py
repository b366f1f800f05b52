"""The windows that one branch is trained on."""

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

    def rows(self, *, most: int | None = None, seed: int = 0) -> Rows:
        """The rows to train on, copies included: all, or a sample of `most` with equal classes."""
        arrays = [*self.windows, *self.copies]
        labels, groups = np.resize(self.labels, len(arrays)), np.resize(self.groups, len(arrays))
        if most is not None:
            rng = np.random.default_rng(seed)
            rows_a_class = np.bincount(labels, [len(array) for array in arrays])
            chances = most / len(rows_a_class) / rows_a_class[labels]
            arrays = [_sample(*pair, rng) for pair in zip(arrays, chances, strict=True)]
        sizes = [len(array) for array in arrays]
        return Rows(np.concatenate(arrays), labels.repeat(sizes), groups.repeat(sizes))


def _sample(rows: Floats, chance: float, rng: np.random.Generator) -> Floats:
    return rows[rng.random(len(rows)) < chance]
