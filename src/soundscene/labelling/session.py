"""One labelling session: the screen of windows, and what the user can do with it."""

import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from math import inf
from pathlib import Path
from statistics import median_low
from typing import NamedTuple, Self

import numpy as np

from soundscene.audio.clips import Excerpt
from soundscene.base.arrays import Booleans
from soundscene.base.errors import InputError, UsageError, held_notes
from soundscene.base.parallel import Workers
from soundscene.data.read.sources import read_dataset
from soundscene.labelling.candidates import CandidatePool, Sample
from soundscene.labelling.table import Answers, LabelTable, check_readable, class_name
from soundscene.learning.cross_validation import cross_validate
from soundscene.learning.tasks.choice import choose_task
from soundscene.model.describe.analysis import LONGEST_WINDOW
from soundscene.model.file.provenance import Measured
from soundscene.model.settings import System
from soundscene.model.verdicts.predictions import BACKGROUND

SCREEN = 12
# In a search for similar windows, which would otherwise return mostly the window's neighbours.
_MOST_PER_RECORDING = 3
_USUAL_WINDOW, _SHORTEST_PAUSE = 5.0, 0.5  # In seconds.
_SKIPPED = frozenset({"skipped"})


class Screen(NamedTuple):
    """The numbers of the windows on show, and of the one that they resemble, if they do."""

    numbers: list[int]
    like: int | None = None


class _Step(NamedTuple):
    """What puts things back as they were before a change."""

    labels: Answers
    skips: Answers
    screen: Screen
    classes: list[str]
    number: int | None


class Accuracy(NamedTuple):
    """Held-out scores, whose recall follows `classes`, and how many recordings they rest on."""

    measured: Measured
    classes: list[str]
    recordings: int


class _StoppedError(Exception):
    """Unwinds the slow work when the session ends."""


class Session:
    """The table, the skipped windows and the screen. Callers hold `lock`.

    Skipped windows are kept in a hidden table of their own, so that `train` never meets them. A
    table that is resumed keeps the length of its windows. Within a `with` block, a thread enlarges
    the pool and updates `accuracy` while the user listens.
    """

    def __init__(
        self,
        files: Sequence[Path],
        path: Path,
        system: System,
        workers: Workers,
        channel: int | None = None,
        seed: int = 0,
    ) -> None:
        folders = {file.parent for file in files}
        self.table = LabelTable(path, folders)
        self.skips = LabelTable(path.with_name(f".{path.name}.skipped"), folders)
        seconds = system.window or _window_of(self.table)
        self.pool = CandidatePool(files, system, seconds, channel, workers, seed)
        while self.pool.sample is None and self.pool.can_grow:  # Again, if all was silent.
            self.pool.grow(self._answered, workers)
        self.lock = threading.Lock()
        self.screen = Screen([])
        self.classes: list[str] = []  # In order of appearance, so that their keys stay put.
        self.steps: list[_Step] = []
        self.undone: int | None = None
        self.accuracy: Accuracy | None = None
        self._shown: set[int] = set()
        self._known = b""
        self._changes = self._changes_measured = 0
        self._measure = partial(_accuracy_of, path, system, channel, seed)
        # One core is left for the page.
        self._workers = replace(workers, n_jobs=1, progress=self._stop_if_asked)
        self._stop, self._thread = threading.Event(), threading.Thread(target=self._work)
        self.refresh()
        self.suggest()

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()

    @property
    def is_measuring(self) -> bool:
        """Whether the table has answers that `accuracy` does not reflect."""
        return self._changes_measured < self._changes

    @property
    def sample(self) -> Sample:
        """The windows that have been described so far."""
        if self.pool.sample is None:
            raise InputError("there is nothing to label: no recording has sound that can be read")
        return self.pool.sample

    def refresh(self) -> None:
        """Take in what the user, or another server, has changed in the files."""
        self.table.refresh()
        self.skips.refresh()
        if self.table.content != self._known:
            self._known = self.table.content
            self._changes += 1
            names = (name for own in self.table.labels.values() for name in sorted(own))
            self.classes = list(dict.fromkeys([*self.classes, *names]))

    def clip(self, number: int) -> Excerpt:
        """The sound of a window that has been on show."""
        return self.pool.clip(self._window(number))

    def labels(self, sample: Sample) -> list[frozenset[str] | None]:
        """The classes of each window of a sample, or None."""
        return [self.table.labels.get(window) or None for window in sample.windows]

    def suggest(self) -> None:
        """Show the windows that would teach most. Those passed over come back last."""
        sample = self.sample
        is_open = self._open(sample)
        is_new = is_open.copy()
        is_new[list(self._shown)] = False
        among = is_new if is_new.any() else is_open
        self._show(Screen(sample.candidates.choose(self.labels(sample), SCREEN, among)))

    def like(self, number: int) -> None:
        """Show a window and the unanswered ones that are most like it, from several recordings."""
        self._window(number)
        sample, taken = self.sample, Counter[object]()
        is_open, rounds = self._open(sample), {}
        for other in sample.candidates.nearest(number):
            if is_open[other] and other != number:
                rounds[other] = taken[sample.windows[other].path] // _MOST_PER_RECORDING
                taken[sample.windows[other].path] += 1
        self._show(Screen([number, *sorted(rounds, key=rounds.__getitem__)][:SCREEN], number))

    def answer(self, number: int, classes: list[str]) -> None:
        """Give a window some classes. With none, it is unanswered again."""
        window, names = self._window(number), frozenset[str]()
        for typed in classes:
            names |= {_class_meant(typed, [*self.classes, *names])}
        unskipped = {window: None} if window in self.skips.labels else {}
        self._change({window: names or None}, unskipped, number)

    def skip(self, number: int) -> None:
        """Leave a window out, and do not offer it again."""
        window = self._window(number)
        self._change({window: None}, {window: _SKIPPED}, number)

    def rename(self, old: str, new: str) -> None:
        """Rename a class in every row. If the new name is another class's, the two become one."""
        if old not in self.classes:
            raise UsageError(f"there is no class {old!r}")
        name = _class_meant(new, [one for one in self.classes if one != old])
        renamed = {w: own - {old} | {name} for w, own in self.table.labels.items() if old in own}
        classes = list(dict.fromkeys(name if one == old else one for one in self.classes))
        self._change(renamed, {}, None)
        self.classes = classes

    def undo(self) -> None:
        """Take back the last answer, skip or renaming, and return to its screen."""
        if not self.steps:
            raise UsageError("there is nothing to undo in this session")
        step = self.steps[-1]
        self.table.change(step.labels)
        self.skips.change(step.skips)
        self.steps.pop()
        self.screen, self.classes, self.undone = step.screen, step.classes, step.number
        self.refresh()

    @property
    def _answered(self) -> list[Excerpt]:
        return [*self.table.labels, *self.skips.labels]

    def _change(self, labels: Answers, skips: Answers, number: int | None) -> None:
        if any(labels.values()):
            check_readable(filter(None, {**self.table.labels, **labels}.values()))
        before = self.table.change(labels), self.skips.change(skips)
        self.steps.append(_Step(*before, self.screen, self.classes, number))
        self.refresh()

    def _window(self, number: int) -> Excerpt:
        if number not in self._shown:
            raise UsageError(f"there is no window {number}")
        return self.sample.windows[number]

    def _show(self, screen: Screen) -> None:
        self._shown.update(screen.numbers)
        self.screen = screen

    def _open(self, sample: Sample) -> Booleans:
        """Which windows are from the recordings given, and touch no answer."""
        spans = _spans_by_file(self._answered)
        return np.array(
            [
                one in self.pool.offered
                and not any(a < (one.end or inf) and one.start < b for a, b in spans[one.path])
                for one in sample.windows
            ]
        )

    def _work(self) -> None:
        pause = 0.0
        with suppress(_StoppedError):
            while not self._stop.wait(pause):
                pause = _SHORTEST_PAUSE
                if self.pool.can_grow:
                    self.pool.grow(self._answered, self._workers)
                elif self.is_measuring:
                    began, changes = time.monotonic(), self._changes
                    self.pool.include(self.table.labels, self._workers)
                    self.accuracy, self._changes_measured = self._measure(self._workers), changes
                    pause = max(pause, time.monotonic() - began)  # So that a laptop stays cool.

    def _stop_if_asked(self, *_: object) -> None:
        if self._stop.is_set():
            raise _StoppedError


def _accuracy_of(
    table: Path, system: System, channel: int | None, seed: int, workers: Workers
) -> Accuracy | None:
    """The figure that `train` would print. There is none while the recordings are too few."""
    workers = replace(workers, on_error=lambda error: None)  # The page lists the table's problems.
    with suppress(InputError), held_notes():
        dataset = read_dataset(table)
        if channel:
            clips = [c if isinstance(c, Excerpt) else Excerpt(str(c)) for c in dataset.clips]
            dataset = replace(dataset, clips=[replace(c, channel=channel) for c in clips])
        task = choose_task(dataset := replace(dataset, unlabelled="ignore"))
        systems = [task.form(system)]
        corpus = task.describe(dataset, systems, workers, seed)
        [result] = cross_validate(corpus, systems, workers, seed)
        classes, recordings = list(map(str, result.classes)), len(set(result.groups.tolist()))
        return Accuracy(result.measured(result.classes), classes, recordings)
    return None


def _window_of(table: LabelTable) -> float:
    """The usual length of a table's rows. One from a file's start may be all of a short file."""
    spans = [(window.start, window.end) for window in table.labels if window.end]
    inner = [end - start for start, end in spans if start]
    longest = max((end for _, end in spans), default=_USUAL_WINDOW)
    return min(median_low(inner) if inner else longest, LONGEST_WINDOW)


def _class_meant(typed: str, classes: list[str]) -> str:
    """The class that a typed name means: `Rain` is `rain`, if there is such a class."""
    if typed in classes:
        return typed
    name = class_name(typed)
    return next((one for one in [*classes, BACKGROUND] if one.casefold() == name.casefold()), name)


def _spans_by_file(windows: Iterable[Excerpt]) -> dict[object, list[tuple[float, float]]]:
    spans = defaultdict[object, list[tuple[float, float]]](list)
    for window in windows:
        spans[window.path].append((window.start, window.end or inf))
    return spans
