"""The windows that can be suggested: a sample of the archive, which grows while the user works."""

import heapq
import math
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np

from soundscene.audio.clips import Excerpt, size_of
from soundscene.base.arrays import Floats
from soundscene.base.errors import InputError
from soundscene.base.parallel import Workers
from soundscene.labelling.table import canonical
from soundscene.learning.suggest import (
    MOST_CANDIDATES,
    MOST_SURVEYED,
    Candidates,
    audible_rows,
    describer_for,
)
from soundscene.model.describe.analysis import AudioAnalysis, header_of
from soundscene.model.settings import System

# Audio samples to analyse before the first screen: 500 windows of 5 s at 48 kHz.
_FIRST_SAMPLES = 500 * 5 * 48_000
_FEWEST_FIRST, _MOST_FIRST = 48, 500
_MOST_WINDOWS_PER_ROW = 12  # A row added by hand may label a whole night.
# The share of a window that may be missing, since recorders often stop slightly early.
_SHORTFALL = 0.02


class Sample(NamedTuple):
    """Described windows that are not silent. A window keeps its number as the sample grows."""

    windows: list[Excerpt]
    candidates: Candidates


class CandidatePool:
    """Draws and describes windows. One thread adds to it, while any may read `sample`."""

    def __init__(
        self,
        files: Sequence[Path],
        system: System,
        seconds: float,
        channel: int | None,
        workers: Workers,
        seed: int,
    ) -> None:
        self._system, self._channel, self._seed = system, channel, seed
        self._seconds = max(0.1, round(seconds, 2))
        stream = draw_windows(files, self._seconds, seed, workers.report)
        surveyed = list(islice(stream, MOST_SURVEYED))
        self._stream = chain(surveyed, stream)
        clips = list(map(self.clip, surveyed))
        self._describer = describer_for(clips, system, workers, self._seconds)
        self._rows: dict[Excerpt, Floats] = {}
        self._tried: set[Excerpt] = set()
        self._drawn = 0
        self.offered: set[Excerpt] = set()  # Only these come from the recordings that were given.
        self.is_whole = False
        self.sample: Sample | None = None

    @property
    def analysis(self) -> AudioAnalysis:
        """The window, the rate and the band."""
        return cast("AudioAnalysis", self._describer.analysis)

    @property
    def can_grow(self) -> bool:
        """Whether more windows are wanted, and there are more."""
        return not self.is_whole and self._drawn < MOST_CANDIDATES

    def clip(self, window: Excerpt) -> Excerpt:
        """A window as it is analysed: on the chosen channel, and not all of a very long one."""
        limit = window.start + _MOST_WINDOWS_PER_ROW * self._seconds
        return replace(window, end=min(window.end or limit, limit), channel=self._channel)

    def grow(self, answered: Sequence[Excerpt], workers: Workers) -> None:
        """Double the sample with windows that have no answer, and take in those that have."""
        first = int(_FIRST_SAMPLES / self._seconds / self.analysis.rate)
        wanted = self._drawn or min(max(first, _FEWEST_FIRST), _MOST_FIRST)
        wanted, known = min(wanted, MOST_CANDIDATES - self._drawn), set(answered)
        fresh: list[Excerpt] = []
        for window in self._stream:
            self.offered.add(window)
            if window not in known:
                fresh.append(window)
            if len(fresh) == wanted:
                break
        self._drawn += len(fresh)
        self.include([*fresh, *answered], workers)
        self.is_whole = len(fresh) < wanted

    def include(self, windows: Iterable[Excerpt], workers: Workers) -> None:
        """Describe those of some windows that are new."""
        new = [window for window in dict.fromkeys(windows) if window not in self._tried]
        self._tried.update(new)
        new = [window for window in new if os.path.isfile(window.path)]
        rows: dict[int, Floats] = {}
        with suppress(InputError):  # None could be read, and each has been reported.
            rows = audible_rows(list(map(self.clip, new)), self._describer, workers) if new else {}
        if rows:
            self._rows |= {new[index]: row for index, row in rows.items()}
            candidates = Candidates(
                list(self._rows.values()), self._system, self.analysis, self._seed
            )
            self.sample = Sample(list(self._rows), candidates)


def draw_windows(
    files: Sequence[Path], seconds: float, seed: int, on_error: Callable[[InputError], None]
) -> Iterator[Excerpt]:
    """Every window of the files once, ordered so that every prefix is an unbiased sample.

    It is systematic sampling in proportion to size: a file's turn comes every 1 / size, from a
    random phase, and it gives one of its windows at random.
    """
    rng = np.random.default_rng(seed)
    # A missing or empty file comes first, so that it is reported at once.
    periods = [1 / size if size else 0.0 for size in map(size_of, files)]
    turns = list(zip((rng.random(len(files)) * periods).tolist(), range(len(files)), strict=True))
    heapq.heapify(turns)
    opened: dict[int, Iterator[Excerpt]] = {}
    while turns:
        turn, index = heapq.heappop(turns)
        try:
            if index not in opened:
                opened[index] = _shuffled_windows(files[index], seconds, rng)
            window = next(opened[index], None)
        except InputError as error:
            on_error(error)
            continue
        if window:
            heapq.heappush(turns, (turn + periods[index], index))
            yield window


def _shuffled_windows(file: Path, seconds: float, rng: np.random.Generator) -> Iterator[Excerpt]:
    """Whole windows, end to end, at hundredths of a second. A shorter file is one window."""
    length = math.floor(round(100 * header_of(file).seconds, 2)) / 100
    for slot in rng.permutation(max(1, int(length / seconds + _SHORTFALL))).tolist():
        start, end = round(slot * seconds, 2), round((slot + 1) * seconds, 2)
        yield Excerpt(canonical(file), start, min(end, length))
