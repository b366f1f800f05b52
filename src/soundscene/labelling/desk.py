"""One labelling session: the screen of windows, and what the user can do with it."""

import threading
from collections import Counter, defaultdict
from collections.abc import Iterable
from math import inf
from typing import NamedTuple

import numpy as np

from soundscene.audio.clips import Excerpt
from soundscene.base.arrays import Booleans
from soundscene.base.errors import InputError, UsageError
from soundscene.labelling.names import check_readable, class_name
from soundscene.labelling.pool import Pool, Sample
from soundscene.labelling.table import Answers, LabelTable
from soundscene.model.verdicts.predictions import BACKGROUND

SCREEN = 12
# In a search for similar windows, which would otherwise return mostly the window's neighbours.
_MOST_PER_RECORDING = 3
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


class Desk:
    """The table, the skipped windows and the screen. Callers hold `lock`.

    Skipped windows are kept in a hidden table of their own, so that `train` never meets them.
    `changed` is set whenever the table is found to have changed.
    """

    def __init__(self, table: LabelTable, skips: LabelTable, pool: Pool) -> None:
        self.table, self.skips, self.pool = table, skips, pool
        self.lock, self.changed = threading.Lock(), threading.Event()
        self.screen = Screen([])
        self.classes: list[str] = []  # In order of appearance, so that their keys stay put.
        self.steps: list[_Step] = []
        self.undone: int | None = None
        self._shown: set[int] = set()
        self._known = b""
        self.refresh()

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
            names = (name for own in self.table.labels.values() for name in sorted(own))
            self.classes = list(dict.fromkeys([*self.classes, *names]))
            self.changed.set()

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
        spans = _spans_by_file([*self.table.labels, *self.skips.labels])
        return np.array(
            [
                one in self.pool.offered
                and not any(a < (one.end or inf) and one.start < b for a, b in spans[one.path])
                for one in sample.windows
            ]
        )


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
