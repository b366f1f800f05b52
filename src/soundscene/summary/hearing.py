"""All that a summary needs of one recording, from one pass over it. This is what workers run."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from soundscene.audio.clips import Clip
from soundscene.audio.levels import energy_between
from soundscene.model.model import Model
from soundscene.model.results import SILENT, Prediction, Segment


class Heard(NamedTuple):
    """A recording's length and timeline, and the spans of its unfamiliar sound, in seconds.

    `energies` has the mean power times the length of each second, of which the last may be short.
    """

    seconds: float
    segments: list[Segment]
    unfamiliar: list[tuple[float, float]]
    energies: list[float]


def hear(model: Model, clip: Clip, *, smoothing: float | None = None) -> Heard:
    """Follow a whole recording. A long segment's one level could not be shared among intervals."""
    energies: list[float] = []
    reached = 0.0

    def measured() -> Iterator[Prediction]:
        nonlocal reached
        for window in model.windows(clip):
            _add_energies(energies, window, reached)
            reached = window.end
            yield window

    segments = list(model.segments(measured(), smoothing=smoothing))
    unfamiliar = [(one.start, one.end) for one in segments if is_unfamiliar(one)]
    return Heard(reached, segments, unfamiliar, energies)


def is_unfamiliar(segment: Segment) -> bool:
    """Whether a segment is sound unlike the training data. Silence is not."""
    return not segment.familiar and segment.label != SILENT


def _add_energies(energies: list[float], window: Prediction, start: float) -> None:
    """Add a window's sound from `start` on to the seconds that it falls in."""
    first, last = math.floor(start), math.ceil(window.end)
    times = start, *range(first + 1, last), window.end
    energies.extend([0.0] * (last - len(energies)))
    found = energy_between(window.envelope, (window.start, window.end), *times)
    for second, energy in enumerate(found.tolist(), first):
        energies[second] += energy
