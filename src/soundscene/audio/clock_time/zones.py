"""Clock times in a zone. A time without a zone is a recorder's own clock, which never jumps."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from typing import NamedTuple, TypeAlias

from soundscene.base.errors import UsageError

Starts: TypeAlias = Mapping[str, datetime | None]  # When each file began, by its name.

ZONE_STEP = timedelta(minutes=15)  # Offsets, and changes of the clock, are multiples of this.
_OFFSET = re.compile(r"(?:UTC|GMT)?(?:([+-])(0?\d|1[0-4])(?::?([0-5]\d))?)?", re.IGNORECASE)


class Zones(NamedTuple):
    """The zone to give times in, and the one that recorders kept, which may override a file's."""

    shown: tzinfo | None = None
    recorder: tzinfo | None = None
    override: bool = False


def find_zones(shown: str | tzinfo | None, recorder: str | tzinfo | None, override: bool) -> Zones:
    """Zones from the arguments `timezone`, `recorder_timezone` and `override_zone`."""
    if override and recorder is None:
        raise UsageError("to override the files' zone, give the recorder's time zone too")
    return Zones(find_zone(shown), find_zone(recorder), override)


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
