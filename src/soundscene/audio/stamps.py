"""When a recording began and on which recorder, as its metadata and its name say.

A file's modification time is never used, since copying a card changes it.
"""

import os
import re
import struct
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path
from typing import NamedTuple

from guano import GuanoFile

from soundscene.audio.containers import wav_chunk
from soundscene.base.files import PathLike

# A clock that has lost its battery starts again from one of these years.
_UNSET_YEARS = (1969, 1970, 1980, 2000)
_NAME_TOLERANCE = timedelta(minutes=1)
_HEAD_BYTES = 8192

_OFFSET = r"(?P<sign>[+-])(?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?"
_TIME = r"(?P<hour>\d\d){0}(?P<minute>\d\d){0}(?P<second>\d\d)"
_DATE = r"(?<!\d)(?P<year>(?:19|20)\d\d)[-_.]?(?P<month>\d\d)[-_.]?(?P<day>\d\d)"
# In a name, a bare `-01` or `-0001` is more often a counter than an offset.
_ZONE_IN_NAME = (
    r"(?:(?P<utc>Z|[-_ ]?(?:UTC|GMT)(?![-+]\d))(?![a-z\d])|(?:[-_ ]?(?:UTC|GMT)|_?\()?"
    r"(?P<sign>[+-])(?P<hours>0\d|1[0-4])(?:[:_]?(?P<minutes>00|30|45)|(?<!-\d\d))(?!\d))?"
)
_NAMES = [
    re.compile(pattern)
    for pattern in (
        # AudioMoth, Song Meter (with `$` once set by GPS), Swift, BAR, phones, and ISO 8601.
        _DATE
        + r"(?:[-_T$ ]|[-_ ]at[-_ ])?"
        + _TIME.format("[-_.:hm]?")
        + r"(?P<fraction>\.\d{1,6})?(?!\d)"
        + _ZONE_IN_NAME,
        # Without seconds, four bare digits may be a counter.
        _DATE + r"(?:T|[-_ ](?=\d\d\D))(?P<hour>\d\d)[-_.:h]?(?P<minute>\d\d)(?P<utc>Z)?$",
        # SoundTrap's serial number and time.
        r"(?<=\d{3}\.)(?P<year>\d\d)(?P<month>\d\d)(?P<day>\d\d)" + _TIME.format("") + "$",
        # Zoom and Olympus.
        r"^(?P<year>[12]\d)(?P<month>\d\d)(?P<day>\d\d)[-_]" + _TIME.format("") + r"(?!\d)",
    )
]
# Seconds since 1970 in UTC, from 2016 on. Digits alone are more likely a counter.
_HEXADECIMAL_NAME = re.compile(r"(?=.*[A-F])(?:5[7-9A-F]|6[0-9A-F])[0-9A-F]{6}")
_CHANNEL_ENDING = re.compile(r"(?:_+(?:0\+1|_[01]))?[-_. ]*(?:(?<![A-Za-z\d])S)?$")
_SERIAL_PREFIX = re.compile(r"(?:S4[AU]|SM[AMU]|2M[AMU])\d{5}|[0-9A-F]{16}")
_ISO_TIME = re.compile(
    _DATE + "[T ]?" + _TIME.format(r"\D") + rf"(?P<fraction>\.\d+)?(?:(?P<utc>Z)|{_OFFSET})?"
)
_AUDIOMOTH_COMMENT = re.compile(
    "Recorded at "
    + _TIME.format(":")
    + r" (?P<day>\d\d)/(?P<month>\d\d)/(?P<year>\d{4}) (?P<utc>)"
    + rf"(?:\(UTC(?:{_OFFSET})?\) )?(?:by AudioMoth|during deployment)"
)
_AUDIOMOTH_SERIAL = re.compile(r"AudioMoth ([0-9A-F]{16})")
_TRIGGERED_NAME = re.compile(r"\d{8}_\d{6}T$")  # An AudioMoth's T.WAV file.
_WAMD_SERIAL, _WAMD_TIME = 2, 5
_BEXT_TIME = slice(320, 338)


class Stamp(NamedTuple):
    """A recording's start, which has a zone only if the file gives one, and its recorder.

    `prefix` is what stands before the time in the name. `doubt` is what a user should be told.
    """

    start: datetime | None = None
    serial: str = ""
    prefix: str = ""
    doubt: str = ""


def read_stamp(path: PathLike) -> Stamp:
    """What a file says of itself: by its recorder's metadata, its name, or broadcast WAV's header.

    That header comes last, as editors put the time of their export there.
    """
    named = stamp_in_name(Path(path).stem)
    is_file = os.path.isfile(path)  # noqa: PTH113 - The reader will say what else it is.
    recorded, broadcast = _stamps_inside(Path(path)) if is_file else ([], Stamp())
    stamps = [*recorded, named, broadcast]
    serial = next((one.serial for one in stamps if one.serial), "")
    times = [one.start for one in stamps if one.start]
    start = next((time for time in times if time.year not in _UNSET_YEARS), None)
    doubt = ""
    if not times:
        doubt = "no clock time in the name or the metadata" if is_file else ""
    elif start is None:
        doubt = "dated 1970, 1980 or 2000, so the recorder's clock was not set"
    elif named.start and _disagree(start, named.start):
        doubt = "the name and the metadata give different times; using the metadata"
    elif _TRIGGERED_NAME.search(Path(path).stem):
        doubt = (
            "a triggered AudioMoth recording has its quiet parts cut out, so times in it are early "
            "and shares too high: first expand it with AudioMoth's app"
        )
    elif named.start and not start.tzinfo:
        start = start.replace(tzinfo=named.start.tzinfo)
    return Stamp(start, serial, named.prefix, doubt)


def stamp_in_name(stem: str) -> Stamp:
    """The first time in a file's name. One that puts the day or month first is not guessed at."""
    if _HEXADECIMAL_NAME.fullmatch(stem):
        return Stamp(datetime.fromtimestamp(int(stem, 16), UTC))
    for pattern in _NAMES:
        for match in pattern.finditer(stem):
            if start := _time_of(match):
                prefix = _CHANNEL_ENDING.sub("", stem[: match.start()], count=1).removeprefix(
                    "Copy of "
                )
                return Stamp(start, prefix if _SERIAL_PREFIX.fullmatch(prefix) else "", prefix)
    return Stamp()


def _stamps_inside(path: Path) -> tuple[list[Stamp], Stamp]:
    """The stamps that recorders write, and that of broadcast WAV."""
    with suppress(OSError):  # The reader will report a file that cannot be opened.
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES).decode("latin-1")
            guano, wamd, bext = (wav_chunk(file, name) for name in (b"guan", b"wamd", b"bext"))
        broadcast = Stamp(_iso_time(bext[_BEXT_TIME].decode("latin-1")))
        return [_audiomoth(head), _guano(guano), _wildlife_acoustics(wamd)], broadcast
    return [], Stamp()


def _audiomoth(head: str) -> Stamp:
    """The comment is plain text near the start of a WAV file, and of a FLAC or Ogg copy."""
    serial = _AUDIOMOTH_SERIAL.search(head)
    return Stamp(_time_of(_AUDIOMOTH_COMMENT.search(head)), serial[1] if serial else "")


def _guano(chunk: bytes) -> Stamp:
    lines = chunk.decode(errors="replace").splitlines()
    # One odd field would make the parser give up, so it sees only the two that are needed.
    wanted = "\n".join(line for line in lines if re.match(r"\s*(Timestamp|Serial)\s*:", line))
    with suppress(ValueError):
        fields = GuanoFile.from_string(wanted, strict=True)
        start = fields.get("Timestamp")
        return Stamp(start and _iso_time(start.isoformat()), fields.get("Serial", ""))
    return Stamp()


def _wildlife_acoustics(chunk: bytes) -> Stamp:
    """Song Meters from before GUANO write fields that each have a number and a length."""
    fields, at = {}, 0
    while at + 6 <= len(chunk):
        number, length = struct.unpack_from("<HI", chunk, at)
        fields[number] = chunk[at + 6 : at + 6 + length].decode("latin-1").strip("\0 ")
        at += 6 + length
    return Stamp(_iso_time(fields.get(_WAMD_TIME, "")), fields.get(_WAMD_SERIAL, ""))


def _iso_time(text: str) -> datetime | None:
    return _time_of(_ISO_TIME.match(re.sub(r"^(\d{4})\D(\d\d)\D", r"\1-\2-", text)))


def _time_of(match: re.Match[str] | None) -> datetime | None:
    """The time that a match spells, unless there is no such time."""
    if match is None:
        return None
    parts = {name: text for name, text in match.groupdict().items() if text is not None}
    year, month, day, hour, minute, second, hours, minutes = (
        int(parts.get(name, 0))
        for name in ("year", "month", "day", "hour", "minute", "second", "hours", "minutes")
    )
    offset = timedelta(hours=hours, minutes=minutes) * (-1 if parts.get("sign") == "-" else 1)
    with suppress(ValueError, OverflowError):
        zone = timezone(offset) if "sign" in parts or "utc" in parts else None
        year += 2000 if len(parts["year"]) == 2 else 0
        start = datetime(year, month, day, hour, minute, second, tzinfo=zone)
        if _UNSET_YEARS[0] <= year < 2100:
            return start + timedelta(seconds=float(parts.get("fraction", 0)))
    return None


def _disagree(recorded: datetime, named: datetime) -> bool:
    if not (recorded.tzinfo and named.tzinfo):
        recorded, named = recorded.replace(tzinfo=None), named.replace(tzinfo=None)
    return abs(recorded - named) > _NAME_TOLERANCE
