"""An index of packets whose time is known, for files in which FFmpeg cannot seek by time.

It grows as excerpts are read and lasts as long as the process, so that all the excerpts of a file
cost one pass. It holds a few numbers for every few seconds, and no audio.
"""

import threading
import zlib
from bisect import bisect_right
from dataclasses import dataclass, field, replace
from functools import lru_cache
from math import inf
from typing import NamedTuple

from soundscene.audio.decoding.demuxer import Media, Packet
from soundscene.audio.decoding.track_time import Clock

_SECONDS_APART = 4.0
_MOST_FILES = 64


class SeekPoint(NamedTuple):
    """A packet, known by its offset in the file and its checksum, and the clock as it came."""

    offset: int
    checksum: int
    clock: Clock

    def is_at(self, packet: Packet) -> bool:
        """Whether this is the packet."""
        return packet.pos == self.offset and zlib.crc32(bytes(packet)) == self.checksum


@dataclass
class SeekIndex:
    """A file's seek points in order, and its `end` once reached. Hold `lock` to use them."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    end: float = inf
    due: float = _SECONDS_APART
    _points: list[SeekPoint] = field(default_factory=list)

    def add(self, packet: Packet, clock: Clock) -> None:
        """Keep a packet that comes after `due` seconds, if it has an offset of its own."""
        if (packet.pos or 0) > (self._points[-1].offset if self._points else 0):
            self._points.append(
                SeekPoint(packet.pos or 0, zlib.crc32(bytes(packet)), replace(clock))
            )
            self.due = clock.position + _SECONDS_APART

    def last_two_before(self, seconds: float) -> list[SeekPoint]:
        """The nearest point and the one before it, from which a demuxer gets into step."""
        count = bisect_right(self._points, seconds, key=lambda point: point.clock.position)
        return self._points[count - 2 : count] if count >= 2 else []


@lru_cache(_MOST_FILES)
def seek_index_of(media: Media) -> SeekIndex:
    """The index that this process's threads share for a file."""
    return SeekIndex()
