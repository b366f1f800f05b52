"""A sound track as FFmpeg's frames, from any time on.

Reading from the start defines the times. A seek is used only if it lands where that reading would
be: by timestamp in containers whose timestamps can be trusted, and by an index in the others.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import lru_cache
from itertools import chain, islice
from math import inf
from typing import TypeAlias

import av

from soundscene.audio.decoding.demuxer import Demuxer, Media, Packet
from soundscene.audio.decoding.seek_index import SeekIndex, SeekPoint, seek_index_of
from soundscene.audio.decoding.track_time import (
    LEAST_HOLE_SECONDS,
    Clock,
    mpeg_frame_seconds,
    on_grid,
    timestamp_of,
)

Frames: TypeAlias = list[av.AudioFrame]
Piece: TypeAlias = av.AudioFrame | float  # A number is so many seconds without sound.

# Bare frames have no timestamps. FFmpeg makes some up, and seeks by reading from the start.
_BARE_FORMATS = ("aac", "ac3", "amr", "dts", "eac3", "loas", "mp3", "shn", "truehd")
# These are made to be joined end to end, so one timestamp can occur in several places.
_JOINABLE_FORMATS = ("mpeg", "mpegts")
_LONGEST_DROPOUT_SECONDS = 60.0  # In those, a longer leap ahead is taken for a join.
# In these, reading can go on from the offset of any packet.
_RESUMABLE_FORMATS = (*_BARE_FORMATS, *_JOINABLE_FORMATS, "flac")
_EXACT_FORMATS = ("au", "caf", "flac", "w64")  # The others may only estimate their length.
_RUN_UP_SECONDS = 1.0  # A lossy decoder needs the packets before the one that is wanted.
_SECOND_TRY_SECONDS = 20.0  # A seek in a video may land on the next key frame.
_VOTING_SECONDS = 0.15
# Uneven steps through a file, so that joined parts of one size cannot hide between them.
_PROBES = (0.03, 0.11, 0.31, 0.47, 0.68, 0.85, 0.96)


class Track:
    """The default sound track of a file. It can be read once."""

    def __init__(self, media: Media) -> None:
        self._media = media
        self.demuxer = Demuxer(media)
        self._format = self.demuxer.format
        self._is_timed = self._format not in _BARE_FORMATS

    def pieces(self, start: float, stop: float) -> Iterator[Piece]:
        """Frames and gaps from time 0 on. What is skipped on the way to `start` is a gap too."""
        frames = self._next_frames()
        clock, target = self._first_clock(frames), start - _RUN_UP_SECONDS
        if frames and target > clock.position + _VOTING_SECONDS:
            landed = self._by_timestamp(target, frames, clock)
            frames, clock = landed or ([], self._by_seek_point(target, stop, frames, clock))
            self.demuxer.damaged = False  # What was passed on the way is no part of the excerpt.
        yield clock.position
        yield from self._placed(chain(frames, self._decoded(self.demuxer.packets)), clock)
        if self._format in _EXACT_FORMATS:
            self.demuxer.damaged |= clock.position < self.demuxer.seconds - LEAST_HOLE_SECONDS

    def _next_frames(self) -> Frames:
        """Enough frames to tell the time by."""
        frames: Frames = []
        for packet in self.demuxer.packets:
            frames += self.demuxer.decode(packet)
            if frames and sum(frame.samples for frame in frames) > _VOTING_SECONDS * frames[0].rate:
                break
        return frames

    def _first_clock(self, frames: Frames) -> Clock:
        """Time 0 is where the first of the tracks begins, so a video's sound may start later."""
        begins, room = timestamp_of(frames) if self._is_timed else None, self.demuxer.seconds
        if begins is None:
            return Clock(0.0, 0.0, room)
        delay = begins - min([begins, *self.demuxer.others_begin()])
        longest_gap = _LONGEST_DROPOUT_SECONDS if self._format in _JOINABLE_FORMATS else room
        is_credible = delay < max(room, longest_gap)
        delay = round(delay * frames[0].rate) / frames[0].rate if is_credible else 0.0
        return Clock(delay, begins - delay, room - delay, longest_gap)

    def _decoded(self, packets: Iterable[Packet]) -> Iterator[Piece]:
        """The packets' frames. An MP3 frame that fails still takes its time, as in `_walk`."""
        for packet in packets:
            if frames := self.demuxer.decode(packet):
                yield from frames
            elif seconds := self._stated_seconds(packet):
                yield seconds

    def _stated_seconds(self, packet: Packet) -> float:
        return mpeg_frame_seconds(bytes(packet)[:3]) if self._format == "mp3" else 0.0

    def _placed(self, pieces: Iterable[Piece], clock: Clock) -> Iterator[Piece]:
        """The same pieces, with a gap wherever the timestamps show one, and none at the end."""
        gap = 0.0
        for piece in pieces:
            if isinstance(piece, float):
                clock.position += piece
                gap += piece
                continue
            gap += clock.advance(piece.time if self._is_timed else None, piece.samples / piece.rate)
            if gap:
                self.demuxer.damaged |= gap > LEAST_HOLE_SECONDS
                yield gap
                gap = 0.0
            yield piece

    def _by_timestamp(
        self, target: float, first: Frames, clock: Clock
    ) -> tuple[Frames, Clock] | None:
        """Seek from the `first` frames to `target`, and give the frames there and their clock.

        After a miss, which leaves too little before the sound that is wanted, nothing has moved.
        """
        if self._format in _BARE_FORMATS + _JOINABLE_FORMATS:
            return None
        if self._format == "flac" and _is_joined(self._media):
            return None
        # Past the claimed end, a seek that stops short may have met the end of a joined part.
        claimed = self.demuxer.seconds
        earliest = claimed if 0 < claimed <= target + _RUN_UP_SECONDS else -inf
        for aim in (target, max(0.0, target - _SECOND_TRY_SECONDS)):
            self.demuxer.seek_time(clock.lead + aim)
            frames = self._next_frames()
            begins = timestamp_of(frames)
            if begins is not None and earliest < begins - clock.lead < target + _RUN_UP_SECONDS / 2:
                boundary = clock.position + first[0].samples / first[0].rate
                position = on_grid(begins - clock.lead, frames, boundary, self.demuxer.tick)
                return frames, replace(clock, position=position)
        self._rewind()
        return None

    def _by_seek_point(self, target: float, stop: float, first: Frames, clock: Clock) -> Clock:
        """Go from the `first` frames to `target` by the nearest seek point, and give the clock."""
        deque(self._placed(first, clock), maxlen=0)
        index = seek_index_of(self._media)
        # FFmpeg drops the padding at an MP3's end only if it has counted the packets up to there.
        has_padding = self._format == "mp3" and target < self.demuxer.seconds < stop + 0.1
        may_jump = self._format in _RESUMABLE_FORMATS and not has_padding
        with index.lock:
            if target >= index.end:
                self.demuxer.packets = iter(())
                return replace(clock, position=index.end)
            if may_jump and (points := index.last_two_before(target)):
                if self._jump(*points):
                    clock = replace(points[1].clock)
                else:
                    self._rewind()
            self._walk(target, clock, index)
        return clock

    def _jump(self, before: SeekPoint, point: SeekPoint) -> bool:
        """Seek by offset, and tell whether the point's packet is now the next."""
        recent: deque[Packet] = deque(maxlen=2)
        self.demuxer.seek_offset(before.offset)
        for packet in self.demuxer.packets:
            if point.is_at(packet):
                deque(self._decoded(recent), maxlen=0)  # Some codecs give nothing at first.
                self.demuxer.packets = chain([packet], self.demuxer.packets)
                return True
            if (packet.pos or 0) > point.offset:
                break
            recent.append(packet)
        return False

    def _walk(self, target: float, clock: Clock, index: SeekIndex) -> None:
        """Read on to `target`, indexing packets, and decoding only to learn a packet's length."""
        seconds = 0.0
        for packet in self.demuxer.packets:
            if clock.position >= index.due:
                index.add(packet, clock)
            before, seconds = seconds, self._stated_seconds(packet)
            if seconds and seconds == before:  # The decoder must see each change of rate.
                clock.position += seconds
            else:
                deque(self._placed(self._decoded([packet]), clock), maxlen=0)
            if clock.position >= target:
                return
        index.end = clock.position

    def _rewind(self) -> None:
        """Go back to just after the first frames."""
        self.demuxer.close()
        self.demuxer = Demuxer(self._media)
        self._next_frames()


@lru_cache(64)
def _is_joined(flac: Media) -> bool:
    """Whether a FLAC file's timestamps fall back or pass its length, so that a seek may stray."""
    with closing(Demuxer(flac)) as demuxer:
        times: list[float] = []
        for share in _PROBES:
            demuxer.seek_offset(int(share * flac.file.size))
            stamped = (packet.pts for packet in demuxer.packets if packet.pts is not None)
            times += [timestamp * demuxer.tick for timestamp in islice(stamped, 1)]
        times.append(demuxer.seconds or inf)
    return times != sorted(times)
