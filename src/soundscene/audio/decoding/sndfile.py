"""Decoding through libsndfile, which is the quickest on plain, whole files."""

import io
import os
import sys
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import soundfile
from numpy.typing import NDArray

from soundscene.audio.decoding.containers import Patch
from soundscene.base.errors import InputError

_VALUES_PER_BLOCK = 2**20


class SndfileDecoder:
    """A file that libsndfile can read. Raises `soundfile.LibsndfileError` for any other."""

    def __init__(self, path: Path, patch: Patch | None) -> None:
        self._path = path
        # Given a name, soundfile would take ".raw" to mean that there is no header.
        descriptor = os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0))
        self._patched = patch and _patched(descriptor, patch)
        self._file = soundfile.SoundFile(self._patched or descriptor)
        self.encoding: str = self._file.subtype
        self.rate: int = self._file.samplerate
        self.channels: int = self._file.channels
        self.seconds: float | None = self._file.frames / self.rate

    def blocks(self, start: int, stop: int | None) -> Iterator[NDArray[Any]]:
        """Samples from number `start` to `stop`, as arrays of shape (samples, channels)."""
        try:
            if self._file.seekable():
                if start:
                    self._file.seek(min(start, self._file.frames))
            else:  # In some telephone codecs, each sample depends on all that came before.
                deque(self._next_blocks(start), maxlen=0)
            yield from self._next_blocks(sys.maxsize if stop is None else stop - start)
        except soundfile.LibsndfileError as error:
            raise InputError(f"{self._path}: cannot be decoded ({error.error_string})") from error

    def close(self) -> None:
        """Release the file."""
        self._file.close()
        if self._patched:
            self._patched.close()

    def _next_blocks(self, count: int) -> Iterator[NDArray[Any]]:
        dtype = "int16" if self.encoding == "PCM_16" else "float32"
        size = _VALUES_PER_BLOCK // self.channels
        while count and len(block := self._file.read(min(size, count), dtype, always_2d=True)):
            count -= len(block)
            yield block


def _patched(descriptor: int, patch: Patch) -> io.FileIO:
    """The file as it would read with its header put right.

    Neither libsndfile nor FFmpeg has an option to read past the size that an AIFF file claims.
    """

    class Patched(io.FileIO):
        def readinto(self, buffer: Any) -> int:
            start, count = self.tell(), super().readinto(buffer) or 0
            for place, byte in enumerate(patch.content, patch.offset - start):
                if 0 <= place < count:
                    buffer[place : place + 1] = bytes([byte])
            return count

    return Patched(descriptor)
