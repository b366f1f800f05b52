"""What a recorder wrote inside a file: when it began, and the recorder's serial number."""

import re
import struct
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from soundscene.audio.clock_time.time_text import OFFSET, parse_iso, time_of
from soundscene.audio.decoding.containers import guano_fields, wav_chunk

_HEAD_BYTES = 8192
# The comment is plain text near the start of a WAV file, and of a FLAC or Ogg copy.
_AUDIOMOTH_COMMENT = (
    r"Recorded at (?P<hour>\d\d):(?P<minute>\d\d):(?P<second>\d\d) "
    r"(?P<day>\d\d)/(?P<month>\d\d)/(?P<year>\d{4}) (?P<utc>)"
    rf"(?:\(UTC(?:{OFFSET})?\) )?(?:by AudioMoth|during deployment)"
)
_AUDIOMOTH_SERIAL = r"AudioMoth ([0-9A-F]{16})"
_AUDIOMOTH_PIECE = r"(?:Split|Expanded) from .+ as file \d+ of \d+"
_WAMD_SERIAL, _WAMD_TIME = 2, 5
_BEXT_TIME = slice(320, 338)


class Metadata(NamedTuple):
    """A file's start by its recorder, and by broadcast WAV's header, which editors overwrite."""

    recorded: datetime | None = None
    broadcast: datetime | None = None
    serial: str = ""
    is_split_by_audiomoth: bool = False


def read_metadata(path: Path) -> Metadata:
    """From AudioMoth's comment, GUANO, a Song Meter's `wamd` and broadcast WAV's `bext`."""
    with suppress(OSError):  # The reader will report a file that cannot be opened.
        if not path.is_file():
            return Metadata()
        with path.open("rb") as file:
            head, guano = file.read(_HEAD_BYTES).decode("latin-1"), guano_fields(file)
            wamd, bext = _wamd_fields(wav_chunk(file, b"wamd")), wav_chunk(file, b"bext")
        comment, serial = re.search(_AUDIOMOTH_COMMENT, head), re.search(_AUDIOMOTH_SERIAL, head)
        return Metadata(
            (time_of(comment.groupdict()) if comment else None)
            or parse_iso(guano.get("Timestamp", ""))
            or parse_iso(wamd.get(_WAMD_TIME, "")),
            parse_iso(bext[_BEXT_TIME].decode("latin-1")),
            serial[1] if serial else guano.get("Serial") or wamd.get(_WAMD_SERIAL, ""),
            bool(re.search(_AUDIOMOTH_PIECE, head)),
        )
    return Metadata()


def _wamd_fields(chunk: bytes) -> dict[int, str]:
    """Song Meters from before GUANO write fields that each have a number and a length."""
    fields, at = {}, 0
    while at + 6 <= len(chunk):
        number, length = struct.unpack_from("<HI", chunk, at)
        fields[number] = chunk[at + 6 : at + 6 + length].decode("latin-1").strip("\0 ")
        at += 6 + length
    return fields
