"""All that a timeline or a summary needs of one recording, from one pass over it."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from soundscene.audio.clips import Clip, size_of
from soundscene.base.parallel import Workers
from soundscene.model.model import Model
from soundscene.model.store import cached_results
from soundscene.model.verdicts.decisions import Spans
from soundscene.model.verdicts.predictions import Segment
from soundscene.model.verdicts.scores import WindowScores


class Timeline(NamedTuple):
    """A recording's length, its segments in order, and the spans that `Marked` describes.

    `energies` has the mean power times the length of each second, of which the last may be short.
    """

    seconds: float
    segments: list[Segment]
    silences: Spans
    unfamiliar: Spans
    energies: list[float]


def timelines(
    model: Model, clips: Sequence[Clip], workers: Workers, smoothing: float | None = None
) -> Iterator[tuple[int, Timeline]]:
    """(index, timeline) for each usable clip in order, through the workers' cache."""
    job = f"{model.checksum()} {smoothing}" if model.system.is_saveable else None
    follow = partial(timeline_of, model, smoothing=smoothing)
    return cached_results(workers, "Following", follow, clips, size_of, job=job, kind=Timeline)


def timeline_of(model: Model, clip: Clip, *, smoothing: float | None = None) -> Timeline:
    """Analyse a whole recording, keeping each second's energy to divide among intervals."""
    energies: list[float] = []
    reached = 0.0

    def measured() -> Iterator[WindowScores]:
        nonlocal reached
        for window in model.scores(clip):
            _add_energies(energies, window, reached)
            reached = window.end
            yield window

    segments, silences, unfamiliar = model.decision.marked(measured(), model.classes, smoothing)
    segments.sort(key=lambda segment: segment.start)
    return Timeline(reached, segments, silences, unfamiliar, energies)


def _add_energies(energies: list[float], window: WindowScores, start: float) -> None:
    """Add a window's sound from `start` on to the seconds that it falls in."""
    first, last = math.floor(start), math.ceil(window.end)
    energies.extend([0.0] * (last - len(energies)))
    found = window.energies(start, *range(first + 1, last), window.end)
    for second, energy in enumerate(found.tolist(), first):
        energies[second] += energy
