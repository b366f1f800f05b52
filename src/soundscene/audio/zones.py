"""Clock times in a zone. A time without a zone is a recorder's own clock, which never jumps."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from soundscene.base.errors import UsageError, note, some

if TYPE_CHECKING:
    from soundscene.audio.stamps import Stamp

Starts: TypeAlias = Mapping[str, datetime | None]  # When each file began, by its name.

_OFFSET = re.compile(r"(?:UTC|GMT)?(?:([+-])(0?\d|1[0-4])(?::?([0-5]\d))?)?", re.IGNORECASE)


def find_zone(name: str | tzinfo | None) -> tzinfo | None:
    """A zone from a name such as `Europe/Paris`, `UTC` or `UTC-3:30`."""
    if not isinstance(name, str):
        return name
    if name and (match := _OFFSET.fullmatch(name)):
        offset = timedelta(hours=int(match[2] or 0), minutes=int(match[3] or 0))
        return timezone(-offset if match[1] == "-" else offset)
    from zoneinfo import ZoneInfo

    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError) as error:
        raise UsageError(
            f"a time zone must be a name such as Europe/Paris, or UTC, or UTC-3:30, got {name!r}"
        ) from error


def later(start: datetime, seconds: float) -> datetime:
    """The clock time so many seconds on, across any change of summer time."""
    if start.tzinfo is None:
        return start + timedelta(seconds=seconds)
    return (start.astimezone(UTC) + timedelta(seconds=seconds)).astimezone(start.tzinfo)


def seconds_between(start: datetime, end: datetime) -> float:
    """The seconds that pass from one clock time to another."""
    return (with_fixed_offset(end) - with_fixed_offset(start)).total_seconds()


def with_fixed_offset(time: datetime) -> datetime:
    """The same time, but safe to compare: in one zone, Python compares what the clock shows."""
    offset = time.utcoffset()
    return time if offset is None else time.replace(tzinfo=timezone(offset), fold=0)


def clock_text(start: datetime | None, seconds: float, precision: str = "milliseconds") -> str:
    """ISO 8601 for a time in a recording, with its offset if known; empty without a start."""
    return later(start, round(seconds, 3)).isoformat(timespec=precision) if start else ""


def read_stamps(
    files: Sequence[Path],
    zone: tzinfo | None = None,
    recorder_zone: tzinfo | None = None,
    *,
    untimed: bool = True,
) -> list["Stamp"]:
    """Each file's stamp, with its start in `zone`, and one note for each kind of doubt.

    A clock that names no zone is taken to have kept `recorder_zone`, or else `zone`.
    Without `untimed`, files that have no time are left for the caller to name.
    """
    from soundscene.audio.stamps import read_stamp  # Slow to import.

    stamps, doubted = [], defaultdict(list)
    for file in files:
        stamp = read_stamp(file)
        start, doubts = stamp.start, [stamp.doubt]
        if start and not start.tzinfo and (kept := recorder_zone or zone):
            start = start.replace(tzinfo=kept)
            doubts.append(_doubt_of_local(start))
            if not recorder_zone:
                doubts.append(
                    f"no zone is recorded, so the clock is taken to show {zone} time; "
                    "if it kept UTC or ignored summer time, give the recorder's time zone"
                )
        if start and start.tzinfo:
            start = start.astimezone(UTC).astimezone(zone or start.tzinfo)
        stamps.append(stamp._replace(start=start))
        for doubt in filter(None, doubts if start or untimed else []):
            doubted[doubt].append(str(file))
    for doubt, names in doubted.items():
        note(f"{some(names, 3)}: {doubt}")
    return stamps


def _doubt_of_local(time: datetime) -> str:
    """What is wrong with a local time that a change of summer time skips or repeats."""
    if time.utcoffset() == time.replace(fold=1).utcoffset():
        return ""
    if later(time, 0).replace(tzinfo=None) == time.replace(tzinfo=None):
        return f"this time came twice in {time.tzinfo}, as the clocks went back; using the first"
    return (
        f"there was no such time in {time.tzinfo}, so the recorder ignored summer time: "
        "give its time zone as a fixed offset, such as UTC+1"
    )
