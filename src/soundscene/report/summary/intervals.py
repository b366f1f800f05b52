"""Intervals of clock time, which follow the clock through a change of summer time.

A day is from midnight to midnight, so it may have 23 or 25 hours. An hour that comes twice is two
intervals, told apart by their offsets. Weeks begin on Monday.
"""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from soundscene.audio.clock_time.zones import ZONE_STEP, later, with_fixed_offset
from soundscene.base.errors import UsageError

HOUR, DAY = timedelta(hours=1), timedelta(days=1)
_LONGEST = 366 * DAY
_UNITS = {
    "seconds": ("s", "sec", "second"),
    "minutes": ("m", "min", "minute"),
    "hours": ("h", "hr", "hour"),
    "days": ("d", "day"),
    "weeks": ("w", "week"),
}


class Piece(NamedTuple):
    """The part of a recording, from `start` to `end` seconds, that lies in one interval."""

    interval: datetime
    start: float
    end: float


def interval_length(every: str | timedelta) -> timedelta:
    """A length such as `15min`, `1h` or `1d`, which must divide a day or be whole days."""
    length = _parsed(every) if isinstance(every, str) else every
    if not timedelta(seconds=1) <= length <= _LONGEST or (DAY % length and length % DAY):
        raise UsageError(
            "every must divide a day or be up to 366 whole days, as 30s, 15min, 1h, 1d and 1w do, "
            f"got '{every}'"
        )
    return length


def pieces(began: datetime, start: float, end: float, every: timedelta) -> Iterator[Piece]:
    """Cut `start` to `end` seconds of a recording that `began` then, where intervals meet.

    One interval may get several pieces.
    """
    while start < end:
        now = later(began, start)
        step = min(length - _since_multiple(now, length) for length in (every, ZONE_STEP))
        stop = min(end, round(start + step.total_seconds(), 6))
        yield Piece(interval_of(now, every), start, stop)
        start = stop


def interval_of(time: datetime, every: timedelta) -> datetime:
    """When the interval that holds a time began."""
    if every <= HOUR:
        return with_fixed_offset(time) - _since_multiple(time, every)
    on_the_clock = (time - _since_multiple(time, every)).replace(fold=0)
    return with_fixed_offset(later(on_the_clock, 0))  # The clock may have skipped that time.


def _since_multiple(time: datetime, length: timedelta) -> timedelta:
    return (time.replace(tzinfo=None) - datetime.min) % length  # That was a Monday's midnight.


def _parsed(text: str) -> timedelta:
    # A capital M would be a month to many.
    if match := re.fullmatch(r"(\d{1,6}(?:\.\d+)?)? ?((?!M$)[A-Za-z]+?)(?:(?<=\w{3})s)?", text):
        for unit, spellings in _UNITS.items():
            if match[2].lower() in spellings:
                return timedelta(**{unit: float(match[1] or 1)})
    return timedelta(0)
