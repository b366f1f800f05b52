"""Setting up a labelling session: the tables, the first screen and the background work."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median_low

from soundscene.audio.clock_time.zones import Zones
from soundscene.base.parallel import Workers
from soundscene.labelling.accuracy import measure
from soundscene.labelling.background import Background
from soundscene.labelling.desk import Desk
from soundscene.labelling.pool import Pool
from soundscene.labelling.table import LabelTable
from soundscene.labelling.view import View
from soundscene.model.describe.analysis import LONGEST_WINDOW
from soundscene.model.settings import System

_USUAL_WINDOW = 5.0


def open_desk(
    files: Sequence[Path],
    path: Path,
    system: System,
    workers: Workers,
    channel: int | None = None,
    seed: int = 0,
) -> Desk:
    """A desk at its first screen. A table that is resumed keeps the length of its windows."""
    folders = {file.parent for file in files}
    table = LabelTable(path, folders)
    skips = LabelTable(path.with_name(f".{path.name}.skipped"), folders)
    seconds = system.window or _window_of(table)
    pool = Pool(files, system, seconds, channel, workers, seed)
    answered = [*table.labels, *skips.labels]
    pool.grow(answered, workers)
    while pool.sample is None and pool.can_grow:  # All so far was silent.
        pool.grow(answered, workers)
    desk = Desk(table, skips, pool)
    desk.suggest()
    return desk


def _window_of(table: LabelTable) -> float:
    """The usual length of a table's rows. One from a file's start may be all of a short file."""
    spans = [(window.start, window.end) for window in table.labels if window.end]
    inner = [end - start for start, end in spans if start]
    longest = max((end for _, end in spans), default=_USUAL_WINDOW)
    return min(median_low(inner) if inner else longest, LONGEST_WINDOW)


@contextmanager
def sitting(
    files: Sequence[Path],
    path: Path,
    system: System,
    workers: Workers,
    channel: int | None,
    zones: Zones,
    seed: int,
) -> Iterator[tuple[Desk, View]]:
    """A desk and its view, with the background work running."""
    desk = open_desk(files, path, system, workers, channel, seed)
    accuracy = partial(measure, path, system, channel, seed=seed)
    background = Background(desk, accuracy, workers)
    view = View(desk, background, zones)
    with background:
        yield desk, view
