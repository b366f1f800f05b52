"""Labelled clips, with what is known of their recordings and folds."""

from dataclasses import dataclass, field
from typing import NamedTuple

from soundscene.audio.clips import Clip
from soundscene.base.arrays import Integers
from soundscene.base.errors import InputError
from soundscene.model.results import Label


class Fold(NamedTuple):
    """Indices of the clips to train on and of those to test on."""

    train: Integers
    test: Integers


@dataclass(frozen=True)
class Dataset:
    """Clips and their labels.

    `groups` names each clip's recording, or is None where that is unknown, and `grouping`
    completes the phrase "grouped by ...". `folds` is empty unless the data comes with its own,
    which `folding` then names, as in "the official ESC-50 folds". `problems` are rows or files
    that had to be left out.
    """

    clips: list[Clip]
    labels: list[Label]
    groups: list[str | None]
    grouping: str = ""
    folds: list[Fold] = field(default_factory=list)
    folding: str = ""
    problems: list[InputError] = field(default_factory=list)
