"""Clock times as recorders, phones and people write them, in a file's name or its metadata."""

import re
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from pathlib import PurePath
from typing import NamedTuple

CERTAIN, YEAR_FIRST = "", "year"  # A date's order is named for what comes first.
_ORDERS = {
    YEAR_FIRST: ("year", "month", "day"),
    "day": ("day", "month", "year"),
    "month": ("month", "day", "year"),
}

_YEAR = r"(?:19|20)\d\d"
_DATE = rf"(?<!\d)(?P<year>{_YEAR})[-_.]?(?P<month>\d\d)[-_.]?(?P<day>\d\d)"
_UNORDERED_DATE = (
    rf"(?<!\d)(?P<first>\d\d)(?P<dash>[-_.]?)(?P<middle>\d\d)(?P=dash)(?P<last>{_YEAR}|\d\d)"
)
_SECONDS = r"(?P<second>\d\d)(?:\.(?P<fraction>\d{1,6}))?"
_DIGITS = r"(?P<hour>\d\d)(?P<minute>\d\d)(?P<second>\d\d)"
_DIGITS += r"(?:(?:\.|(?=\d{3}(?!\d)))(?P<fraction>\d{1,6}))?"
_PARTS = r"(?P<hour>\d\d?)(?P<colon>[-_.: h\ua789])(?P<minute>\d\d)"
# After words, the first of four numbers more likely belongs to them, as in `plot_12_05_30_00`.
_CLOCK = rf"{_PARTS}(?:(?P=colon)|m){_SECONDS}s?(?(words)(?!(?P=colon)\d\d(?!\d)))"
_HALF_DAY = r"(?i:[ap]\.? ?m\.?|vorm\.|nachm\.|[上下]午|午[前後]|오[전후])(?![A-Za-z\d])"
_AFTERNOON = r"(?i)[pn下]|午後|오후"
# Without seconds, more must show that the digits are no counter.
_MINUTES = rf"{_PARTS}(?=Z?$|[-_ ]?{_HALF_DAY}|(?<=[:.h]\d\d)(?![:.]\d))"
_UTC = r"(?P<utc>[-_ ]?(?:Z|UTC|GMT)(?![A-Za-z\d]|(?<!Z)[-+]\d))?"
# A bare `-01` or `-0001` is more often a counter than an offset, and `-10:00:00` ends a range.
_ZONE = _UTC + (
    r"(?(utc)|(?:(?:[-_ ]?(?:UTC|GMT)|_?\()?"
    r"(?P<sign>[+-])(?P<hours>0\d|1[0-4]|(?<=[CT].)\d)(?:(?P<mark>[:_]?)(?P<minutes>00|30|45)"
    r"(?!(?P=mark)\d)|(?<!-\d\d))(?!\d))?)"
)
_RANGE_END = r"(?: ?- ?(?P<end>\d\d?)(?:[.:_]\d\d){1,2})?"
_ENDING = rf"(?!\d)(?:{_RANGE_END}[-_ ]?(?P<half>{_HALF_DAY}))?"
_GAP, _WORDS = r"[-_T$ ,]{1,3}", r"(?P<words>[\W_]*[^\W\d_][^/]{0,40}?)(?<!\d)"
_NAMES = [
    _DATE + f"(?:{_GAP})?" + _DIGITS + _ENDING + _ZONE,
    _DATE + f"(?:{_GAP}|/|{_WORDS})??" + _CLOCK + _ENDING + _ZONE,
    _DATE + f"(?:{_GAP}|{_WORDS}(?=\\d+[:h]|.{{4,6}}{_HALF_DAY}))" + _MINUTES + _ENDING + _UTC,
    _DATE
    + rf"(?:T|[-_ ](?=\d{{4}}[-_ ]?{_HALF_DAY}))(?P<hour>\d\d)(?P<minute>\d\d)"
    + _ENDING
    + _UTC,
    # SoundTrap's serial number and time.
    r"(?<=\d{3}\.)(?P<year>\d\d)(?P<month>\d\d)(?P<day>\d\d)" + _DIGITS + "$",
    _UNORDERED_DATE + _GAP + _DIGITS + _ENDING + _ZONE,
    _UNORDERED_DATE + f"(?:{_GAP}|{_WORDS})" + _CLOCK + _ENDING + _ZONE,
    _DATE + f"(?P<unsure>){_WORDS}(?<![^\\W_])" + _DIGITS + _ENDING + _ZONE,
]
# Seconds since 1970 in UTC, from 2016 on. Digits alone are more likely a counter.
_HEXADECIMAL_NAME = r"(?=.*[A-F])(?:5[7-9A-F]|6[0-9A-F])[0-9A-F]{6}"
_CHANNEL_ENDING = r"(?:_+(?:0\+1|_[01]))?[-_. ]*(?:(?<![A-Za-z\d])S)?$"
_TRACK_ENDING = r"_(?:Tr[\dA-Z]\w*|LR|MS|XY)$"  # One take on several microphones.
_MARKS = "-_. "

OFFSET = r"(?P<sign>[+-])(?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?"
_ISO_TIME = (
    r"(?P<year>\d{4})\D?(?P<month>\d\d)\D?(?P<day>\d\d)[T ]?"
    rf"(?P<hour>\d\d)\D(?P<minute>\d\d)\D{_SECONDS}\d*(?:(?P<utc>Z)|{OFFSET})?"
)


class Name(NamedTuple):
    """The time in a name, by each order in which its date can be read, and the text around it.

    It is `unsure` if it stands apart from the date and its digits could be another number's.
    """

    readings: Mapping[str, datetime] = {}
    prefix: str = ""
    suffix: str = ""
    unsure: bool = False


def parse_name(path: PurePath) -> Name:
    """The first time in a file's name. A name that begins with a time may lie in a day's folder."""
    stem = unicodedata.normalize("NFKC", path.stem)  # Phones put a narrow space before `PM`.
    if re.fullmatch(_HEXADECIMAL_NAME, stem):
        return Name({CERTAIN: datetime.fromtimestamp(int(stem, 16), UTC)})
    for text in (stem, f"{path.parent.name}/{stem}"):
        for match in (one for pattern in _NAMES for one in re.finditer(pattern, text)):
            parts = match.groupdict()
            if (text == stem or "/" in match[0]) and (readings := _readings(match)):
                before = text[: match.start()].removeprefix("Copy of ")
                prefix = re.sub(_CHANNEL_ENDING, "", before, count=1)
                words = re.sub(rf"(?<![A-Za-z]){_HALF_DAY}", "", parts.get("words") or "")
                prefix = "_".join(filter(None, (prefix, words.strip(_MARKS))))
                suffix = re.sub(_TRACK_ENDING, "", text[match.end() :]).strip(_MARKS)
                is_fourth = re.search(r"\d(.)\1$", f"{words}{parts.get('colon')}")
                return Name(readings, prefix, suffix, "unsure" in parts or bool(is_fourth))
    return Name()


def parse_iso(text: str) -> datetime | None:
    """A time as metadata gives it, which is ISO 8601 with any marks between the numbers."""
    match = re.match(_ISO_TIME, text)
    return time_of(match.groupdict()) if match else None


def time_of(groups: Mapping[str, str | None]) -> datetime | None:
    """The time that a match's groups spell, unless there is no such time."""
    parts = {name: text for name, text in groups.items() if text is not None}
    year, month, day, hour, minute, second, hours, minutes = (
        int(parts.get(name, 0))
        for name in ("year", "month", "day", "hour", "minute", "second", "hours", "minutes")
    )
    before = re.search(rf"(?<![A-Za-z])({_HALF_DAY})[-_ ]?$", parts.get("words", ""))
    if (half := parts.get("half", before and before[1])) and 1 <= hour <= 12:
        ends_in_other_half = hour % 12 > int(parts.get("end", hour)) % 12
        hour = hour % 12 + 12 * (bool(re.match(_AFTERNOON, half)) != ends_in_other_half)
    offset = timedelta(hours=hours, minutes=minutes) * (-1 if parts.get("sign") == "-" else 1)
    with suppress(ValueError, OverflowError):
        zone = timezone(offset) if "sign" in parts or "utc" in parts else None
        year += 2000 if len(parts["year"]) == 2 else 0
        start = datetime(year, month, day, hour, minute, second, tzinfo=zone)
        if 1969 <= year < 2100:
            return start + timedelta(seconds=float(f"0.{parts.get('fraction', 0)}"))
    return None


def _readings(match: re.Match[str]) -> dict[str, datetime]:
    parts = match.groupdict()
    if "year" in parts:
        return {CERTAIN: time} if (time := time_of(parts)) else {}
    numbers = match.group("first", "middle", "last")
    times = {
        order: time_of(parts | dict(zip(names, numbers, strict=True)))
        for order, names in _ORDERS.items()
    }
    this_year = datetime.now(UTC).year  # `310524` is not in 2031 until that year has come.
    return {order: time for order, time in times.items() if time and time.year <= this_year}
