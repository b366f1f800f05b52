"""The slow work, done on one thread while the user listens: a larger sample, and the accuracy."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Self

from soundscene.base.parallel import Workers
from soundscene.labelling.accuracy import Accuracy
from soundscene.labelling.desk import Desk

_SHORTEST_PAUSE = 0.5  # Seconds.


class _StoppedError(Exception):
    """Unwinds the thread's work when the server stops."""


class Background:
    """Works for as long as its `with` block lasts. `accuracy` lags while it `is_measuring`."""

    def __init__(
        self, desk: Desk, measure: Callable[[Workers], Accuracy | None], workers: Workers
    ) -> None:
        self._desk, self._measure = desk, measure
        # One core is left for the page.
        self._workers = replace(workers, n_jobs=1, progress=self._stop_if_asked)
        self._stop, self._thread = threading.Event(), threading.Thread(target=self._run)
        self._is_busy = False
        self.accuracy: Accuracy | None = None

    @property
    def is_measuring(self) -> bool:
        """Whether the table has answers that `accuracy` does not reflect."""
        return self._desk.changed.is_set() or self._is_busy

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()

    def _run(self) -> None:
        desk, rest = self._desk, 0.0
        with suppress(_StoppedError):
            while not self._stop.wait(rest):
                rest = _SHORTEST_PAUSE
                if desk.pool.can_grow:
                    desk.pool.grow([*desk.table.labels, *desk.skips.labels], self._workers)
                elif desk.changed.is_set():
                    began = time.monotonic()
                    self._catch_up()
                    rest = max(rest, time.monotonic() - began)  # So that a laptop stays cool.

    def _catch_up(self) -> None:
        self._is_busy = True
        self._desk.changed.clear()
        self._desk.pool.include(self._desk.table.labels, self._workers)
        self.accuracy = self._measure(self._workers)
        self._is_busy = False

    def _stop_if_asked(self, *_: object) -> None:
        if self._stop.is_set():
            raise _StoppedError
