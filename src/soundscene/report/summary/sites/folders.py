"""Which folders on a recording's path name a place, and which only a date or a take."""

import re
from collections import defaultdict
from collections.abc import Mapping
from datetime import date, timedelta
from functools import lru_cache
from typing import NamedTuple, TypeAlias

Folder: TypeAlias = tuple[str, ...]

_YEAR = r"(?:19|20)\d\d"
# Such a date may be that of a visit, so the recordings need not bear it out.
_WHOLE_DATE = re.compile(
    rf"(?<![^\W_])(?:{_YEAR}[-_.]?[01]\d[-_.]?[0-3]\d|\d\d[-_.]\d\d[-_.]{_YEAR})(?![^\W_])"
)
# Without their marks. After `/` come those that count only as the whole name, under such a folder.
_SPELLINGS = {
    "year": ["%Y"],
    "month": ["%Y%m", "%m%Y", "%Y%B", "%B%Y", "%Y%b", "%b%Y", "year/%m", "/%B", "/%b"],
    "day": [
        *("%Y%m%d", "%d%m%Y", "%m%d%Y", "%y%m%d", "%d%m%y", "%m%d%y"),
        *("%d%B%Y", "%d%b%Y", "%Y%b%d", "year/%m%d", "month/%d", "month/%d%A"),
    ],
}
_RECORDER_FOLDER = re.compile(
    r"data(_ac|\d)?|stereo|multi|.*\.take|(zoom|folder|take|session|day|night|week)[-_ ]?\d+",
    re.IGNORECASE,
)
_FIX = re.compile(r"([-+]?\d{1,2}\.\d{3,})[ _]?([-+]?\d{1,3}\.\d{3,})")
_DRIFT = 0.01  # In degrees, which is about a kilometre.
_MARKS = "-_., "


class SiteFolder(NamedTuple):
    """A folder's path as a `site`; with the tags after its days' dates too; and its GPS fix."""

    site: Folder = ()
    tagged: Folder = ()
    fix: str = ""


class _Date(NamedTuple):
    """The `unit` of the date in a name, if it has one, and the text around it."""

    unit: str
    before: str
    after: str = ""


def site_folders(days: Mapping[Folder, set[date]]) -> dict[Folder, SiteFolder]:
    """What each folder says of its place, given the days on which its recordings began."""
    beneath: dict[Folder, set[date]] = defaultdict(set)
    for folder, own in days.items():
        for depth in range(1, len(folder) + 1):
            beneath[folder[:depth]] |= own
    dates, fixes = _dates(beneath), list[re.Match[str]]()
    found = {Folder(): SiteFolder()}
    for folder in sorted(beneath):
        unit, before, after = dates[folder]
        above = found[folder[:-1]]
        tagged = site = _undated(f"{before}_{after}" if before and after else before + after)
        if unit == "day" and max(beneath[folder]) - min(beneath[folder]) <= timedelta(days=1):
            is_only = all(one[: len(folder)] == folder for one in days)
            if not has_words(after) or not (before or is_only):
                site = _undated(before)
        fix = above.fix
        if own_fix := _FIX.search(tagged):
            fix = _first_near(own_fix, fixes)
            site, tagged = site.replace(own_fix[0], fix), tagged.replace(own_fix[0], fix)
        found[folder] = SiteFolder(_below(above.site, site), _below(above.tagged, tagged), fix)
    return {folder: found[folder] for folder in days}


def has_words(text: str) -> bool:
    """Whether some text is more than numbers and marks."""
    return any(map(str.isalpha, text))


def _dates(days: Mapping[Folder, set[date]]) -> dict[Folder, _Date]:
    """Among numbered folders, such as `nest_2024-01`, a few match their dates by chance."""
    alike = defaultdict(list)
    for folder in sorted(days, key=len):
        alike[folder[:-1], re.sub(r"\d", "0", folder[-1])].append(folder)
    dates = {Folder(): _Date("", "")}
    for (parent, _), folders in alike.items():
        found = {one: _date_in(one[-1], days[one], dates[parent].unit) for one in folders}
        is_chance = 2 * sum(bool(one.unit) for one in found.values()) <= len(found)
        dates |= {one: _Date("", one[-1]) for one in folders} if is_chance else found
    return dates


def _date_in(name: str, days: set[date], above: str) -> _Date:
    """The longest part of a name that spells one of these days, or its month or year."""
    words = list(re.finditer(r"\d+|[^\W\d_]+", name))
    for length in (3, 2, 1):
        for at in range(len(words) - length + 1):
            run = words[at : at + length]
            before, after = name[: run[0].start()], name[run[-1].end() :]
            text = "".join(word[0].lower().zfill(2) for word in run)
            texts = [text] if before or after else [text, f"/{text}", f"{above}/{text}"]
            unit = next((u for day in days for one in texts if (u := _spellings(day).get(one))), "")
            is_part = re.search(r"[^\W_]$", before) or re.match(r"[-_.]\d|[^\W_]", after)
            if unit == "day" or (unit and not is_part and not _WHOLE_DATE.search(name)):
                return _Date(
                    unit, before.strip(_MARKS), re.sub(r"^([_., ]|-(?!\d+\.))+", "", after)
                )
    return _Date("", name)


@lru_cache(4096)
def _spellings(day: date) -> dict[str, str]:
    """A day's folder may be named for a night, or by another clock, so it may be a day off."""
    return {
        (day + timedelta(days=step)).strftime(form).lower(): unit
        for unit, forms in _SPELLINGS.items()
        for step in ((-1, 0, 1) if unit == "day" else (0,))
        for form in forms
    }


def _undated(name: str) -> str:
    if not _WHOLE_DATE.search(name):
        return name
    return "_".join(filter(None, (part.strip(_MARKS) for part in _WHOLE_DATE.split(name))))


def _below(parent: Folder, name: str) -> Folder:
    return (*parent, name) if name and not _RECORDER_FOLDER.fullmatch(name) else parent


def _first_near(fix: re.Match[str], earlier: list[re.Match[str]]) -> str:
    for other in earlier:
        if all(abs(float(fix[axis]) - float(other[axis])) < _DRIFT for axis in (1, 2)):
            return other[0]
    earlier.append(fix)
    return fix[0]
