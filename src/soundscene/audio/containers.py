"""Checks for the damage that makes a decoder return part of a file without saying so."""

import os
from enum import Enum
from typing import BinaryIO, Literal

WAV_MAGIC = (b"RIFF", b"RIFX", b"RF64", b"BW64")
_MOST_CHUNKS = 1000
_MOST_PADDING = 4096
_LARGEST_OGG_PAGE = 65_307


class Length(Enum):
    """How the length that a container claims compares with its file, in words for the user."""

    RIGHT = ""
    CUT = "the file is cut short; using the audio that is there"
    STALE = "the header was never finished; using all the audio that is there"


def wav_length(file: BinaryIO) -> Length:
    """Compare the size that a WAV file claims for its audio with the bytes that follow."""
    file_size = file.seek(0, os.SEEK_END)
    order: Literal["big", "little"] = "big" if _read(file, 0, 4) == b"RIFX" else "little"

    def chunk_at(offset: int) -> tuple[bytes, int]:
        header = _read(file, offset, 8)
        return header[:4], int.from_bytes(header[4:], order)

    def is_metadata(offset: int) -> bool:
        name, size = chunk_at(offset)
        fits = all(32 <= byte < 127 for byte in name) and offset + size <= file_size
        return fits or name.startswith((b"ID3", b"TAG", b"LIST"))

    offset, long_size = 12, None
    for _ in range(_MOST_CHUNKS):
        name, size = chunk_at(offset)
        if name == b"ds64":
            long_size = int.from_bytes(_read(file, offset + 16, 8), order)
        if name in (b"data", b""):
            break
        offset += 8 + size + size % 2
    if name != b"data":
        return Length.RIGHT  # Let the decoder say what is wrong.
    size = size if long_size is None else long_size
    end = offset + 8 + size
    if end > file_size:
        return Length.CUT
    only_padding = file_size - end <= (_MOST_PADDING if size else 0)
    if only_padding or is_metadata(end) or is_metadata(end + size % 2):
        return Length.RIGHT
    return Length.STALE


def ogg_length(file: BinaryIO) -> Length:
    """Whether an Ogg file's last page closes a stream."""
    last_page = _last_ogg_page(file)
    return Length.RIGHT if len(last_page) > 5 and last_page[5] & 4 else Length.CUT


def is_chained_ogg(file: BinaryIO) -> bool:
    """Whether an Ogg file ends in another stream than the one that it begins with."""
    return _last_ogg_page(file)[14:18] != _read(file, 14, 4)


def _last_ogg_page(file: BinaryIO) -> bytes:
    size = file.seek(0, os.SEEK_END)
    tail = _read(file, max(0, size - _LARGEST_OGG_PAGE), _LARGEST_OGG_PAGE)
    return tail[tail.rfind(b"OggS\0") :]


def _read(file: BinaryIO, offset: int, count: int) -> bytes:
    file.seek(offset)
    return file.read(count)
