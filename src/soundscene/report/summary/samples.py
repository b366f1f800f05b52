"""Stretches to listen to, drawn at random so that they show mistakes at their true rate."""

import random
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from soundscene.model.verdicts.predictions import SILENT, Label, Segment
from soundscene.report.summary.sites import Recording

_KEPT = 3


class Example(NamedTuple):
    """A segment of a file that `began` then. `lot` is its random key: the lowest are kept."""

    lot: float
    path: Path
    began: datetime
    segment: Segment


class Examples:
    """A few segments of each class, each with a chance in proportion to length."""

    def __init__(self) -> None:
        self._random = random.Random(0)
        self._kept: dict[Label, list[Example]] = {}

    def offer(self, recording: Recording, segment: Segment) -> None:
        """Draw a random key for a segment, and keep it if that is among the lowest."""
        if segment.label == SILENT and not segment.familiar:
            return
        lot = self._random.expovariate(segment.end - segment.start)
        kept = self._kept.setdefault(segment.label, [])
        kept.append(Example(lot, recording.path, recording.began, segment))
        kept.sort(key=lambda example: example.lot)
        del kept[_KEPT:]

    def of(self, label: Label) -> list[Example]:
        """An unbiased sample of the segments that were given a label."""
        return self._kept.get(label, [])
