"""Decoding through libsndfile, which is the quickest on plain, whole files."""

import io
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import soundfile
from numpy.typing import NDArray

from soundscene.audio.containers import Patch
from soundscene.base.errors import InputError

_VALUES_A_BLOCK = 2**20


class SndfileDecoder:
    """A file that libsndfile can read. Raises `soundfile.LibsndfileError` for any other."""

    def __init__(self, path: Path, patch: Patch | None) -> None:
        self._path = path
        name = path if os.name == "nt" else os.fsencode(path)
        self._patched = patch and _patched(path, patch)
        self._file = soundfile.SoundFile(self._patched or name)
        self.encoding: str = self._file.subtype
        self.rate: int = self._file.samplerate
        self.channels: int = self._file.channels
        self.seconds: float | None = self._file.frames / self.rate

    def blocks(self, start: int) -> Iterator[NDArray[Any]]:
        """Samples from number `start` on, as arrays of shape (samples, channels)."""
        dtype = "int16" if self.encoding == "PCM_16" else "float32"
        size = _VALUES_A_BLOCK // self.channels
        try:
            if start:
                self._file.seek(min(start, self._file.frames))
            while len(block := self._file.read(size, dtype, always_2d=True)):
                yield block
        except soundfile.LibsndfileError as error:
            raise InputError(f"{self._path}: cannot be decoded ({error.error_string})") from error

    def close(self) -> None:
        """Release the file."""
        self._file.close()
        if self._patched:
            self._patched.close()


def _patched(path: Path, patch: Patch) -> io.FileIO:
    """The file as it would read with its header put right."""

    class Patched(io.FileIO):
        def readinto(self, buffer: Any) -> int:
            start, count = self.tell(), super().readinto(buffer) or 0
            for place, byte in enumerate(patch.content, patch.offset - start):
                if 0 <= place < count:
                    buffer[place : place + 1] = bytes([byte])
            return count

    return Patched(path)
