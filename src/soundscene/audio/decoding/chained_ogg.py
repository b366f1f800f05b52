"""Chained Ogg: whole files end to end, as when a radio stream is saved.

Each link has its own headers and counts time from its own start. FFmpeg seeks into the wrong one,
and stops where the codec changes, so each is opened as a file of its own.
"""

from collections.abc import Iterator
from contextlib import closing, suppress
from functools import lru_cache
from typing import Any

from numpy.typing import NDArray

from soundscene.audio.decoding.containers import FileVersion, ogg_links
from soundscene.audio.decoding.demuxer import Media
from soundscene.audio.decoding.ffmpeg import DAMAGED, FFmpegDecoder, Output
from soundscene.base.errors import InputError, held_notes, note


class ChainDecoder:
    """The links of an Ogg file as one recording, in the first link's rate and channels."""

    def __init__(self, file: FileVersion) -> None:
        self._file = file
        self._output, self._lengths = _measured(file)
        self.rate: int = self._output.rate
        self.channels: int = self._output.layout.nb_channels
        self.seconds: float | None = sum(self._lengths.values()) / self.rate

    def blocks(self, start: int, stop: int | None) -> Iterator[NDArray[Any]]:
        """Samples from number `start` to `stop`, as arrays of shape (samples, channels)."""
        if not all(self._lengths.values()):
            note(f"{self._file.path}: {DAMAGED}")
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
