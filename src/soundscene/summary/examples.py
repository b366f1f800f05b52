"""Stretches to listen to, drawn by lot so that they show mistakes at their true rate."""

import random
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from soundscene.model.results import SILENT, Label, Segment
from soundscene.summary.sites import Recording

_KEPT = 3


class Example(NamedTuple):
    """A segment of a file that `began` then. The lowest `lot` is drawn first."""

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
        """Draw a lot for a segment, and keep it if that is among the lowest."""
        if segment.label == SILENT and not segment.familiar:
            return
        lot = self._random.expovariate(segment.end - segment.start)
        kept = self._kept.setdefault(segment.label, [])
        kept.append(Example(lot, recording.path, recording.began, segment))
        kept.sort(key=lambda example: example.lot)
        del kept[_KEPT:]

    def of(self, label: Label) -> list[Example]:
        """A fair draw from all that was given a label."""
        return self._kept.get(label, [])
