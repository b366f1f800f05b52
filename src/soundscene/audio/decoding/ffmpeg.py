"""Decoding through FFmpeg: compressed audio, video soundtracks and damaged files."""

from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from functools import lru_cache
from itertools import chain, groupby
from math import inf
from typing import Any, NamedTuple, cast

import av
import numpy as np
from numpy.typing import NDArray

from soundscene.audio.decoding.containers import FileVersion, Length, ogg_links
from soundscene.audio.decoding.demuxer import Media
from soundscene.audio.decoding.track import Piece, Track
from soundscene.base.errors import InputError, held_notes, note

_DAMAGED = "the file is cut or damaged; using the audio that is there"
_SAMPLE_TYPES = {"s16": "int16", "s32": "int32", "flt": "float32"}
_FRAMES_PER_BLOCK = 2**16
# Long packets, and no trial decoding.
_WAV_OPTIONS = (("max_size", str(2**19)), ("probesize", "32"))


class Output(NamedTuple):
    """The one form in which a file's samples are given, though joined files may change midway."""

    format: str
    layout: av.AudioLayout
    rate: int


def wav_media(file: FileVersion, length: Length) -> Media:
    """A WAV file, to be read to its end if the `length` in its header is stale."""
    return Media(file, "wav", (*_WAV_OPTIONS, ("ignore_length", str(int(length is Length.STALE)))))


class FFmpegDecoder:
    """The default sound track of a file, in its own form unless another `output` is given."""

    def __init__(self, media: Media, output: Output | None = None) -> None:
        self._path = media.file.path
        self._track = Track(media)
        codec = self._track.demuxer.codec
        own = codec.format.name if codec.format and codec.format.name in _SAMPLE_TYPES else "flt"
        self.output = output or Output(own, codec.layout, codec.rate)
        self.rate: int = self.output.rate
        self.channels: int = self.output.layout.nb_channels
        self.seconds: float | None = self._track.demuxer.seconds or None

    def blocks(self, start: int, stop: int | None) -> Iterator[NDArray[Any]]:
        """Samples from number `start` to `stop`, as arrays of shape (samples, channels)."""
        end = inf if stop is None else stop
        position = 0
        try:
            for block in self._as_arrays(self._track.pieces(start / self.rate, end / self.rate)):
                count = block if isinstance(block, int) else len(block)
                first = start - position if start > position else 0
                last = count if position + count <= end else int(end) - position
                if isinstance(block, int):
                    yield from self._silence(last - first)
                elif first < last:
                    yield block[first:last]
                if (position := position + count) >= end:
                    break
        except av.FFmpegError as error:
            raise InputError(f"{self._path}: cannot be decoded ({error.strerror})") from error
        if self._track.demuxer.ended_early and (stop is None or position < stop):
            note(
                f"{self._path}: the sound track ends well before the file; "
                "if recordings with different tracks were joined, the later ones are not read"
            )
        elif self._track.demuxer.damaged:
            note(f"{self._path}: {_DAMAGED}")

    def close(self) -> None:
        """Release the file."""
        self._track.demuxer.close()

    def _as_arrays(self, pieces: Iterable[Piece]) -> Iterator[NDArray[Any] | int]:
        """Frames as interleaved blocks, and gaps as numbers of samples."""
        dtype = _SAMPLE_TYPES[self.output.format]
        for form, run in groupby(pieces, _form_of):
            if form is None:
                yield round(sum(cast("Iterator[float]", run)) * self.rate)
                continue
            frames = cast("Iterator[av.AudioFrame]", run)
            if form != (self.output.format, self.rate, self.channels):
                frames = _converted(frames, self.output)
            for frame in frames:
                count = frame.samples * self.channels
                samples = np.frombuffer(cast("bytes", frame.planes[0]), dtype, count)
                yield samples.reshape(-1, self.channels)

    def _silence(self, count: int) -> Iterator[NDArray[Any]]:
        for done in range(0, count, _FRAMES_PER_BLOCK):
            shape = (min(_FRAMES_PER_BLOCK, count - done), self.channels)
            yield np.zeros(shape, _SAMPLE_TYPES[self.output.format])


def _form_of(piece: Piece) -> tuple[str, int, int] | None:
    if isinstance(piece, float):
        return None
    return piece.format.name, piece.rate, piece.layout.nb_channels


def _converted(frames: Iterable[av.AudioFrame], output: Output) -> Iterator[av.AudioFrame]:
    converter = av.AudioResampler(*output)
    for frame in chain(_joined(frames), [None]):
        yield from converter.resample(frame)


def _joined(frames: Iterable[av.AudioFrame]) -> Iterator[av.AudioFrame | None]:
    """A codec's short frames as long ones: converting each would take as long as decoding it."""
    queue = av.AudioFifo()
    for frame in frames:
        frame.pts = None
        queue.write(frame)
        if queue.samples >= _FRAMES_PER_BLOCK:
            yield queue.read()
    if queue.samples:
        yield queue.read()


class ChainDecoder:
    """The links of an Ogg file as one recording, in the first link's rate and channels.

    They are whole files end to end, as when a radio stream is saved. FFmpeg seeks into the wrong
    one, and stops where the codec changes, so each is opened as a file of its own.
    """

    def __init__(self, file: FileVersion) -> None:
        self._file = file
        self._output, self._lengths = _measured(file)
        self.rate: int = self._output.rate
        self.channels: int = self._output.layout.nb_channels
        self.seconds: float | None = sum(self._lengths.values()) / self.rate

    def blocks(self, start: int, stop: int | None) -> Iterator[NDArray[Any]]:
        """Samples from number `start` to `stop`, as arrays of shape (samples, channels)."""
        if not all(self._lengths.values()):
            note(f"{self._file.path}: {_DAMAGED}")
        begins = 0
        for link, length in self._lengths.items():
            first = max(0, start - begins)
            last = length if stop is None else min(length, stop - begins)
            if first < last:
                with closing(FFmpegDecoder(link, self._output)) as decoder:
                    yield from decoder.blocks(first, last)
            begins += length

    def close(self) -> None:
        """Nothing is open between links."""


@lru_cache(64)
def _measured(file: FileVersion) -> tuple[Output, dict[Media, int]]:
    """The form of the first link that can be read, and each link's length in such samples."""
    output, lengths = None, {Media(file, "ogg", part=part): 0 for part in ogg_links(file)}
    for link in lengths:
        with (
            held_notes(),
            suppress(InputError),
            closing(FFmpegDecoder(link, output)) as decoder,
        ):
            output = decoder.output
            near_end = max(0, round(((decoder.seconds or 0) - 1) * decoder.rate))
            lengths[link] = near_end + sum(map(len, decoder.blocks(near_end, None)))
    if output is None:
        raise InputError(f"{file.path}: not audio that can be read (no part of it has any)")
    return output, lengths
