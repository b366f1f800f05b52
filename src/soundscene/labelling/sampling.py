"""Drawing windows from an archive without opening more files than are drawn from."""

import heapq
import math
import os
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from soundscene.audio.clips import Excerpt, size_of
from soundscene.base.errors import InputError
from soundscene.model.describe.analysis import header_of

# The share of a window that may be missing, since recorders often stop slightly early.
_SHORTFALL = 0.02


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


def canonical(file: Path) -> Path:
    """One spelling of a file's path, however its folder was reached. It keeps the file's name."""
    return real_folder(file.absolute().parent) / file.name


@lru_cache(maxsize=1024)
def real_folder(folder: Path) -> Path:
    """An absolute folder without links."""
    return Path(os.path.realpath(folder))


def _shuffled_windows(file: Path, seconds: float, rng: np.random.Generator) -> Iterator[Excerpt]:
    """Whole windows, end to end, at hundredths of a second. A shorter file is one window."""
    length = math.floor(round(100 * header_of(file).seconds, 2)) / 100
    for slot in rng.permutation(max(1, int(length / seconds + _SHORTFALL))).tolist():
        start, end = round(slot * seconds, 2), round((slot + 1) * seconds, 2)
        yield Excerpt(canonical(file), start, min(end, length))
