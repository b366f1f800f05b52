"""Folds that come with the data."""

import re
from collections.abc import Hashable, Sequence, Set
from typing import NamedTuple

import numpy as np

from soundscene.base.arrays import Booleans, Integers
from soundscene.base.errors import InputError, some

TRAIN, VALIDATION, TEST = "train", "validation", "test"
_SIDES = {
    **dict.fromkeys(("train", "training"), TRAIN),
    **dict.fromkeys(("val", "valid", "validation", "dev", "development"), VALIDATION),
    **dict.fromkeys(("test", "testing", "eval", "evaluation"), TEST),
}
_FILLER = r"(?:data|set|dataset|split|audio|wavs?|files|samples|clips|sounds|recordings)"
_SIDE_NAME = re.compile(rf"(?:{_FILLER}[ ._-]?)*({'|'.join(_SIDES)})(?:[ ._-]?{_FILLER})*")
_FOLD_NAME = re.compile(r"fold[ _-]?\d+", re.IGNORECASE)


class Fold(NamedTuple):
    """Indices of the clips to train on and of those to test on."""

    train: Integers
    test: Integers


def side_of(name: object) -> str | None:
    """The side of a split that a name such as `Train`, `val` or `test_data` stands for, if any."""
    match = _SIDE_NAME.fullmatch(str(name).casefold())
    return _SIDES[match[1]] if match else None


def is_split(name: str) -> bool:
    """Whether a folder or a file is named like a side of a split, or like a fold."""
    return bool(side_of(name) or _FOLD_NAME.fullmatch(name))


def are_splits(names: Set[str]) -> bool:
    """Whether some folders are folds, or include the sides of a split."""
    # Alone among other names, `train` is a scene.
    sides = set(map(side_of, names)) - {None}
    are_folds = len(names) > 1 and all(map(_FOLD_NAME.fullmatch, names))
    return are_folds or len(sides) > 1


def splits_in(paths: Sequence[Sequence[str]]) -> list[str]:
    """The first part of each path that names a split; nothing unless all have one."""
    splits = [next(filter(is_split, parts), "") for parts in paths]
    return splits if all(splits) and are_splits(set(splits)) else []


def folds_of(ids: Sequence[Hashable]) -> list[Fold]:
    """The folds that one id per clip describes; none if all clips have the same.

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
