"""When each recording began, from its name and its metadata weighed against each other.

A file's modification time is never used, since copying a card changes it.
"""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple, TypeAlias

from soundscene.audio.clock_time.metadata import Metadata, read_metadata
from soundscene.audio.clock_time.time_text import CERTAIN, YEAR_FIRST, Name, parse_name
from soundscene.audio.clock_time.zones import ZONE_STEP, Zones, later
from soundscene.base.errors import note, some

_Say: TypeAlias = Callable[[str], None]

# A clock that has lost its battery starts again from one of these years.
_UNSET_YEARS = (1969, 1970, 1980, 2000)
_TOLERANCE = timedelta(seconds=2)  # A recorder may name a file just before it starts.
_SERIAL_PREFIX = r"(?:S[45][AU]|SM[AMU]|2M[AMU])\d{5}|[0-9A-F]{16}"
_TRIGGERED_NAME = r"\d{8}_\d{6}T$"  # An AudioMoth's T.WAV file.


class Timestamp(NamedTuple):
    """A recording's start, or why it is `lacking`; its recorder; and its name around the time."""

    start: datetime | None
    lacking: str
    serial: str
    prefix: str
    suffix: str


class _Recording(NamedTuple):
    path: Path
    name: Name
    metadata: Metadata


def read_timestamps(
    files: Sequence[Path], zones: Zones, *, untimed: bool = True
) -> list[Timestamp]:
    """Each file's timestamp in the zone to show, with one note for each kind of caveat.

    Without `untimed`, files that have no time are left for the caller to name.
    """
    found = [_Recording(file, parse_name(file.absolute()), read_metadata(file)) for file in files]
    orders, shared = _date_orders(found), _shared_starts(found)
    stamps, files_by_caveat = [], defaultdict(list)
    for file in found:
        caveats: list[str] = []
        named = _named_start(file, orders[file.path.parent], caveats.append)
        start = _start(file, named, _origin(file) in shared, caveats.append)
        lacking = "" if start else _why_no_start(file, named)
        if start:
            start = _in_zone(start, file, zones, caveats.append)
        elif untimed and os.path.isfile(file.path):
            caveats.append(lacking)
        prefix = file.name.prefix
        serial = file.metadata.serial or (prefix if re.fullmatch(_SERIAL_PREFIX, prefix) else "")
        stamps.append(Timestamp(start, lacking, serial, prefix, file.name.suffix))
        for caveat in caveats:
            files_by_caveat[caveat].append(str(file.path))
    for caveat, names in files_by_caveat.items():
        note(f"{some(names, 3)}: {caveat}")
    return stamps


def _readings(file: _Recording) -> dict[str, datetime]:
    """The ways to read a name's date, or only those that its metadata bears out, if any."""
    inside = file.metadata.recorded or file.metadata.broadcast
    readings = dict(file.name.readings)
    agreed = {
        order: time
        for order, time in readings.items()
        if inside and abs(_gap(inside, time)) < timedelta(days=1)
    }
    is_set = {order: time for order, time in readings.items() if time.year not in _UNSET_YEARS}
    return agreed or is_set or readings


def _date_orders(files: Sequence[_Recording]) -> dict[Path, list[str]]:
    """For each folder, the orders that fit all its unclear dates and keep them closest together."""
    unclear = defaultdict(list)
    for file in files:
        if file.name.readings and CERTAIN not in file.name.readings:
            unclear[file.path.parent].append(_readings(file))
    orders = defaultdict(list)
    for folder, readings in unclear.items():
        spans = dict(_spans(readings))
        orders[folder] = [order for order in spans if spans[order] == min(spans.values())]
    return orders


def _spans(readings: list[dict[str, datetime]]) -> Iterator[tuple[str, timedelta]]:
    for order in readings[0]:
        if all(order in one for one in readings):
            days = [one[order].date() for one in readings]
            yield order, max(days) - min(days)


def _named_start(file: _Recording, orders: list[str], say: _Say) -> datetime | None:
    readings = _readings(file)
    if len(set(readings.values())) < 2:
        return next(iter(readings.values()), None)
    order = orders[0] if len(orders) == 1 else YEAR_FIRST
    if order in readings and not file.metadata.recorded:
        say(
            f"the name's date can be read in several orders; taking the {order} to come first. "
            "If it does not, rename the files like 20240131_053000"
        )
    return readings.get(order)


def _origin(file: _Recording) -> tuple[object, datetime | None]:
    return file.metadata.serial or file.path.parent, file.metadata.recorded


def _shared_starts(files: Sequence[_Recording]) -> set[tuple[object, datetime | None]]:
    """Each start that one recorder's metadata gives to files whose names give different ones."""
    named = defaultdict(set)
    for file in files:
        if file.name.readings and not file.name.unsure:
            named[_origin(file)].add(tuple(file.name.readings.values()))
    return {origin for origin, times in named.items() if len(times) > 1}


def _start(file: _Recording, named: datetime | None, is_shared: bool, say: _Say) -> datetime | None:
    """The recorder's time, unless the file is a piece that kept it; the name's; or the header's."""
    recorded, named, broadcast = (
        time if time and time.year not in _UNSET_YEARS else None
        for time in (file.metadata.recorded, named, file.metadata.broadcast)
    )
    if re.search(_TRIGGERED_NAME, file.path.stem):
        say(
            "a triggered AudioMoth recording has its quiet parts cut out, so times in it are early "
            "and shares too high: first expand it with AudioMoth's app"
        )
    if named and file.name.unsure:
        if recorded or broadcast:
            return recorded or broadcast
        say("digits that stand apart from the name's date are taken for its time")
    if not (recorded and named):
        return recorded or named or broadcast
    gap = _gap(recorded, named)
    # A name that is off by a zone's offset more likely tells the same time on another clock.
    is_within = (
        _TOLERANCE < gap < timedelta(days=1) and (gap + _TOLERANCE) % ZONE_STEP > 2 * _TOLERANCE
    )
    if is_shared or is_within:
        if gap:
            say("the metadata's time is that of a longer file that was split; using the name's")
        return named.replace(tzinfo=named.tzinfo or recorded.tzinfo)
    if abs(gap) > _TOLERANCE:
        say("the name and the metadata give different times; using the metadata")
    return recorded.replace(tzinfo=recorded.tzinfo or named.tzinfo)


def _gap(recorded: datetime, named: datetime) -> timedelta:
    if recorded.tzinfo and named.tzinfo:
        return named - recorded
    return named.replace(tzinfo=None) - recorded.replace(tzinfo=None)


def _why_no_start(file: _Recording, named: datetime | None) -> str:
    if file.name.readings and not named:
        return "the name's date may have the day or the month first"
    if named or file.metadata.recorded or file.metadata.broadcast:
        return "dated 1970, 1980 or 2000, so the recorder's clock was not set"
    return "no clock time in the name or the metadata"


def _in_zone(start: datetime, file: _Recording, zones: Zones, say: _Say) -> datetime:
    """A clock that names no zone is taken to have kept the recorder's, or else the one to show."""
    if (kept := zones.recorder or zones.shown) and (zones.override or not start.tzinfo):
        start = start.replace(tzinfo=kept)
        _check_local(start, say)
        if not zones.recorder:
            cause = (
                "AudioMoth's app dropped the zone when it split the file"
                if file.metadata.is_split_by_audiomoth
                else "no zone is recorded"
            )
            say(
                f"{cause}, so the clock is taken to show {kept} time; if it kept UTC or ignored "
                "summer time, say so with --recorder-timezone"
            )
    elif zones.recorder and start.utcoffset() != start.astimezone(zones.recorder).utcoffset():
        say(
            f"the file says {start.tzinfo} and --recorder-timezone says {zones.recorder}; using "
            "the file's. If the file is wrong, add --override-zone"
        )
    return start.astimezone(UTC).astimezone(zones.shown or start.tzinfo) if start.tzinfo else start


def _check_local(time: datetime, say: _Say) -> None:
    """Tell of a local time that a change of summer time skips or repeats."""
    if time.utcoffset() == time.replace(fold=1).utcoffset():
        return
    if later(time, 0).replace(tzinfo=None) == time.replace(tzinfo=None):
        say(f"this time came twice in {time.tzinfo}, as the clocks went back; using the first")
    else:
        say(
            f"there was no such time in {time.tzinfo}, so the recorder ignored summer time: "
            "give its time zone as a fixed offset, such as UTC+1"
        )
