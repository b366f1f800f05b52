"""Folds that come with the data."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from soundscene.base.arrays import Booleans, Integers
from soundscene.base.errors import InputError, some

TRAIN, VALIDATION, TEST = "train", "validation", "test"
_SIDES = {
    **dict.fromkeys(("train", "training"), TRAIN),
    **dict.fromkeys(("val", "valid", "validation", "dev"), VALIDATION),
    **dict.fromkeys(("test", "testing", "eval", "evaluation"), TEST),
}


class Fold(NamedTuple):
    """Indices of the clips to train on and of those to test on."""

    train: Integers
    test: Integers


def side_of(name: object) -> str | None:
    """The side of a split that a word such as `Train` or `val` stands for, if any."""
    return _SIDES.get(str(name).casefold())


def folds_of(ids: Sequence[Hashable]) -> list[Fold]:
    """The folds that an id a clip describes; none if all clips have the same.

    Each id is tested on in turn. But `train` and `test` make one fold, in which `validation`
    trains if there is a `test`, and is tested on otherwise.
    """
    names = sorted(set(ids), key=lambda name: (len(str(name)), str(name)))  # 2 before 10
    sides = set(map(side_of, names))
    if sides == {None}:
        codes = {name: code for code, name in enumerate(names)}
        coded = np.array([codes[name] for name in ids])
        return [_testing(coded == code) for code in codes.values()] if len(names) > 1 else []
    if None in sides:
        raise InputError(f"folds must be ids or train and test, got {some(list(map(str, names)))}")
    if len(sides) < 2:
        return []
    tested = TEST if TEST in sides else VALIDATION
    return [_testing(np.array([side_of(name) == tested for name in ids]))]


def _testing(tested: Booleans) -> Fold:
    return Fold(np.flatnonzero(~tested), np.flatnonzero(tested))
