"""Cutting a stream into windows that do not depend on how the stream was chunked."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from soundscene.base.errors import UsageError

SHORTEST_HOP = _NEGLIGIBLE_SECONDS = 0.05


class Window(NamedTuple):
    """Samples or frames along the first axis, from `start` to `end` seconds."""

    start: float
    end: float
    values: NDArray[Any]


class Windower:
    """Cuts chunks of `rate` values per second into windows of `seconds`, one every `hop` seconds.

    What is left at the end gets a last window, aligned with the end. A stream shorter than a
    window is one short window.
    """

    def __init__(
        self, rate: float, seconds: float, hop: float | None = None, offset: float = 0.0
    ) -> None:
        hop = seconds if hop is None else hop
        if not SHORTEST_HOP <= hop <= seconds:
            raise UsageError(f"hop must be {SHORTEST_HOP} to {seconds:g} s, got {hop}")
        self._rate, self._offset = rate, offset
        self._length = max(1, round(seconds * rate))
        self._hop = max(1, round(hop * rate))
        self._chunks: deque[NDArray[Any]] = deque()
        self._held_from = self._received = self._covered = self._next = 0

    def push(self, chunk: NDArray[Any]) -> Iterator[Window]:
        """Take a chunk, and yield the windows that it completes."""
        self._chunks.append(chunk)
        self._received += len(chunk)
        while self._next + self._length <= self._received:
            yield self._cut(self._next, self._next + self._length)
            self._next += self._hop
        while self._held_from + len(self._chunks[0]) <= self._received - self._length:
            self._held_from += len(self._chunks.popleft())

    def finish(self) -> Iterator[Window]:
        """Yield the last window, if anything is left for one."""
        negligible = _NEGLIGIBLE_SECONDS * self._rate if self._covered else 0
        if self._received - self._covered > negligible:
            yield self._cut(max(0, self._received - self._length), self._received)

    def cut_all(self, chunks: Iterable[NDArray[Any]]) -> Iterator[Window]:
        """The windows of a whole stream."""
        for chunk in chunks:
            yield from self.push(chunk)
        yield from self.finish()

    def _cut(self, start: int, end: int) -> Window:
        pieces, position = [], self._held_from
        for chunk in self._chunks:
            if position < end and position + len(chunk) > start:
                pieces.append(chunk[max(0, start - position) : end - position])
            position += len(chunk)
        self._covered = end
        values = pieces[0] if len(pieces) == 1 else np.concatenate(pieces)
        return Window(self._offset + start / self._rate, self._offset + end / self._rate, values)
