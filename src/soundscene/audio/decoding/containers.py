"""Checks for the damage and the joins that make a decoder return part of a file in silence."""

import os
from enum import Enum
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import BinaryIO, Literal, NamedTuple

WAV_MAGIC = (b"RIFF", b"RIFX", b"RF64", b"BW64")
_MOST_CHUNKS = 1000
_MOST_PADDING = 4096
_OGG_PAGE = b"OggS\0"
_FIRST_OGG_PAGE = _OGG_PAGE + b"\2" + bytes(8)  # It begins a stream, at position 0.
_SEARCHED_BYTES = 2**20
_LARGEST_OGG_PAGE = 65_307
_LARGEST_SHORT_OGG = 2**16  # FFmpeg is slower to open Vorbis, but quicker to decode it.


class Length(Enum):
    """How the length that a container claims compares with its file, in words for the user."""

    RIGHT = ""
    CUT = "the file is cut short; using the audio that is there"
    STALE = "the header was never finished; using all the audio that is there"


class FileVersion(NamedTuple):
    """A file as it is now: a key for what is remembered about its content."""

    path: Path
    inode: int
    size: int
    modified: int
    changed: int

    @classmethod
    def of(cls, path: Path, status: os.stat_result) -> "FileVersion":
        """The version that `path.stat()` describes."""
        return cls(path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


class Patch(NamedTuple):
    """Bytes to read in place of those at an offset."""

    offset: int
    content: bytes


def wav_length(file: BinaryIO) -> Length:
    """Compare the size that a WAV file claims for its audio with the bytes that follow."""
    chunks = _Chunks(file, "big" if _read(file, 0, 4) == b"RIFX" else "little")
    if (data := chunks.find(b"data")) is None:
        return Length.RIGHT  # Let the decoder say what is wrong.
    if chunks.at(12)[0] == b"ds64":
        return chunks.length(data, int.from_bytes(_read(file, 28, 8), "little"))
    return chunks.length(data, chunks.at(data)[1])


def wav_chunk(file: BinaryIO, name: bytes) -> bytes:
    """The content of a WAV file's chunk of metadata; empty if there is none."""
    chunks = _Chunks(file, "big" if _read(file, 0, 4) == b"RIFX" else "little")
    if _read(file, 0, 4) not in WAV_MAGIC or (offset := chunks.find(name)) is None:
        return b""
    return _read(file, offset + 8, min(chunks.at(offset)[1], _SEARCHED_BYTES))


def guano_fields(file: BinaryIO) -> dict[str, str]:
    """A WAV file's GUANO metadata, which is lines of `name: value`."""
    lines = wav_chunk(file, b"guan").decode(errors="replace").replace("\0", "").splitlines()
    return {name.strip(): text.strip() for name, _, text in (one.partition(":") for one in lines)}


def aiff_length(file: BinaryIO) -> tuple[Length, Patch | None]:
    """The same for an AIFF file, with the true size if its own is stale."""
    chunks = _Chunks(file, "big")
    if (data := chunks.find(b"SSND")) is None:
        return Length.RIGHT, None
    if (length := chunks.length(data, chunks.at(data)[1])) is not Length.STALE:
        return length, None
    return length, Patch(data + 4, min(chunks.file_size - data - 8, 2**32 - 1).to_bytes(4))


class _Chunks:
    """The named, sized chunks of which WAV and AIFF files are made."""

    def __init__(self, file: BinaryIO, order: Literal["big", "little"]) -> None:
        self._file, self._order = file, order
        self.file_size = file.seek(0, os.SEEK_END)

    def at(self, offset: int) -> tuple[bytes, int]:
        header = _read(self._file, offset, 8)
        return header[:4], int.from_bytes(header[4:], self._order)

    def find(self, wanted: bytes) -> int | None:
        offset = 12
        for _ in range(_MOST_CHUNKS):
            name, size = self.at(offset)
            if name in (wanted, b""):
                return offset if name else None
            offset += 8 + size + size % 2
        return None

    def length(self, offset: int, size: int) -> Length:
        """A size is stale if what follows the chunk is neither another chunk nor padding."""
        end = offset + 8 + size
        if end > self.file_size:
            return Length.CUT
        only_padding = self.file_size - end <= (_MOST_PADDING if size > 8 else 0)
        if only_padding or self._is_metadata(end) or self._is_metadata(end + size % 2):
            return Length.RIGHT
        return Length.STALE

    def _is_metadata(self, offset: int) -> bool:
        name, size = self.at(offset)
        fits = all(32 <= byte < 127 for byte in name) and offset + size <= self.file_size
        return fits or name.startswith((b"ID3", b"TAG", b"LIST"))


def ogg_length(file: BinaryIO) -> Length:
    """Whether an Ogg file's last page closes a stream."""
    size = file.seek(0, os.SEEK_END)
    tail = _read(file, max(0, size - _LARGEST_OGG_PAGE), _LARGEST_OGG_PAGE)
    flags = tail[tail.rfind(_OGG_PAGE) :][5:6]
    return Length.RIGHT if flags and flags[0] & 4 else Length.CUT


def is_short_unbroken_ogg(file: BinaryIO) -> bool:
    """Whether a file is pages of one stream from end to end, and short."""
    if file.seek(0, os.SEEK_END) > _LARGEST_SHORT_OGG:
        return False
    content, at = _read(file, 0, _LARGEST_SHORT_OGG), 0
    while content.startswith(_OGG_PAGE, at) and content[at + 14 : at + 18] == content[14:18]:
        at += _ogg_page_size(content, at)
    return at == len(content)


@lru_cache(64)
def ogg_links(version: FileVersion) -> list[range]:
    """The bytes of each link of an Ogg file. A chained file is several, one after another."""
    starts, page_end = [0], 0
    with version.path.open("rb") as file:
        for offset in range(0, version.size, _SEARCHED_BYTES):
            content, at = _read(file, offset, _SEARCHED_BYTES + len(_FIRST_OGG_PAGE) - 1), -1
            while (at := content.find(_FIRST_OGG_PAGE, at + 1)) >= 0:
                if offset + at != page_end:  # The first pages of a link's tracks come together.
                    starts.append(offset + at)
                page_end = offset + at + _ogg_page_size(_read(file, offset + at, 27 + 255), 0)
    return [range(*ends) for ends in pairwise([*starts, version.size])]


def _ogg_page_size(content: bytes, at: int) -> int:
    segments = sum(content[at + 26 : at + 27])
    return 27 + segments + sum(content[at + 27 : at + 27 + segments])


def _read(file: BinaryIO, offset: int, count: int) -> bytes:
    file.seek(offset)
    return file.read(count)
