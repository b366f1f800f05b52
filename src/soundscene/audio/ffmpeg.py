"""Decoding through FFmpeg: compressed audio, video soundtracks and damaged files."""

from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from pathlib import Path
from typing import Any, cast

import av
import numpy as np
from numpy.typing import NDArray

from soundscene.audio.containers import Length
from soundscene.base.errors import InputError, note

_SAMPLE_TYPES = {"s16": "int16", "s32": "int32", "flt": "float32"}
_EXACT_FORMATS = ("au", "caf", "flac", "w64")  # The others may only estimate their length.
_LEAST_HOLE_SECONDS = 0.25
_FRAMES_A_BLOCK = 2**16
_WAV_OPTIONS = {"max_size": str(2**19), "probesize": "32"}  # Long packets, and no trial decoding.
_RUN_UP_SECONDS = 1.0  # A lossy decoder needs the packets before the one that is wanted.
# Until version 19, which drops the option, PyAV refuses a file whose tags are not UTF-8.
_LENIENT_TAGS: dict[str, Any] = (
    {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}
)


class FFmpegDecoder:
    """The first audio track of a file. `wav` is the state of its header, if it is a WAV file."""

    def __init__(self, path: Path, wav: Length | None) -> None:
        self._path = path
        self._damaged = False
        options = _WAV_OPTIONS | {"ignore_length": str(int(wav is Length.STALE))} if wav else {}
        try:
            # With "file:", a name such as "http:..." stays a name.
            self._container = av.open(f"file:{path}", container_options=options, **_LENIENT_TAGS)
        except av.FFmpegError as error:
            raise InputError(f"{path}: not audio that can be read ({error.strerror})") from error
        tracks = [track for track in self._container.streams.audio if track.codec_context]
        codec = tracks[0].codec_context if tracks else None
        if codec is None or not codec.rate or not codec.format:
            self.close()
            raise InputError(f"{path}: not audio that can be read (it has no audio track)")
        self._track = tracks[0]
        self.rate: int = codec.rate
        self.channels: int = codec.channels
        self.seconds: float | None = (self._container.duration or 0) / av.time_base or None

    def blocks(self, start: int) -> Iterator[NDArray[Any]]:
        """Samples from number `start` on, as arrays of shape (samples, channels)."""
        try:
            position, frames = self._frames_from(start)
            for block in self._as_arrays(self._with_holes_filled(frames)):
                if position + len(block) > start:
                    yield block[max(0, start - position) :]
                position += len(block)
        except av.FFmpegError as error:
            raise InputError(f"{self._path}: cannot be decoded ({error.strerror})") from error
        claimed = (self.seconds or 0) if self._container.format.name in _EXACT_FORMATS else 0
        if self._damaged or position < (claimed - _LEAST_HOLE_SECONDS) * self.rate:
            note(f"{self._path}: the file is cut or damaged; using the audio that is there")

    def close(self) -> None:
        """Release the file."""
        self._container.close()

    def _frames_from(self, start: int) -> tuple[int, Iterator[av.AudioFrame]]:
        """Frames that begin at or before sample `start`, and the number of their first sample."""
        target = start / self.rate - _RUN_UP_SECONDS
        tick = self._track.time_base
        if target <= 0 or tick is None:
            return 0, self._frames()
        origin = self._track.start_time or 0
        self._container.seek(origin + int(target / tick), stream=self._track)
        frames = self._frames()
        for first in frames:
            if first.pts is not None:
                return round((first.pts - origin) * tick * self.rate), chain([first], frames)
        return start, frames

    def _frames(self) -> Iterator[av.AudioFrame]:
        try:
            for packet in self._container.demux(self._track):
                try:
                    yield from packet.decode()
                except av.FFmpegError:
                    self._damaged = True
        except (av.InvalidDataError, av.EOFError):
            self._damaged = True

    def _with_holes_filled(self, frames: Iterable[av.AudioFrame]) -> Iterator[av.AudioFrame]:
        """Silence where packets were lost, so that what follows keeps its time."""
        due, room = np.inf, self.seconds or 0  # No more than the file claims to last.
        for frame in frames:
            start = frame.time
            if start is not None and _LEAST_HOLE_SECONDS < (hole := start - due) < room:
                self._damaged, room = True, room - hole
                yield from _silence_like(frame, round(hole * frame.rate))
            due = (due if start is None else start) + frame.samples / frame.rate
            yield frame

    def _as_arrays(self, frames: Iterable[av.AudioFrame]) -> Iterator[NDArray[Any]]:
        """Interleaved blocks in the track's first format, which joined files may leave midway."""
        codec = self._track.codec_context
        layout, own = codec.layout, codec.format.name
        wanted = own if own in _SAMPLE_TYPES else "flt"
        dtype = _SAMPLE_TYPES[wanted]
        for _, run in groupby(frames, lambda frame: (frame.rate, frame.layout.nb_channels)):
            converter = av.AudioResampler(wanted, layout, self.rate)
            for frame in chain(run if wanted == own else _joined(run), [None]):
                for block in converter.resample(frame):
                    count = block.samples * self.channels
                    samples = np.frombuffer(cast("bytes", block.planes[0]), dtype, count)
                    yield samples.reshape(-1, self.channels)


def _joined(frames: Iterable[av.AudioFrame]) -> Iterator[av.AudioFrame | None]:
    """A codec's short frames as long ones: converting each would take as long as decoding it."""
    queue = av.AudioFifo()
    for frame in frames:
        frame.pts = None
        queue.write(frame)
        if queue.samples >= _FRAMES_A_BLOCK:
            yield queue.read()
    if queue.samples:
        yield queue.read()


def _silence_like(frame: av.AudioFrame, samples: int) -> Iterator[av.AudioFrame]:
    for done in range(0, samples, _FRAMES_A_BLOCK):
        silence = av.AudioFrame(
            frame.format.name, frame.layout, min(_FRAMES_A_BLOCK, samples - done)
        )
        silence.rate = frame.rate
        for plane in silence.planes:
            plane.update(bytes(plane.buffer_size))
        yield silence
