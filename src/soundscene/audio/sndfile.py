"""Decoding through libsndfile, which is the quickest on plain, whole files."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import soundfile
from numpy.typing import NDArray

from soundscene.base.errors import InputError

_VALUES_A_BLOCK = 2**20


class SndfileDecoder:
    """A file that libsndfile can read. Raises `soundfile.LibsndfileError` for any other."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._file = soundfile.SoundFile(path if os.name == "nt" else os.fsencode(path))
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
