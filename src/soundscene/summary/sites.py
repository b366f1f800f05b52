"""Which site each recording belongs to, and when it began there."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime, tzinfo
from pathlib import Path
from typing import NamedTuple, TypeAlias

from soundscene.audio.stamps import Stamp
from soundscene.audio.zones import read_stamps, with_fixed_offset
from soundscene.base.errors import InputError, UsageError, note, some
from soundscene.base.parallel import Workers
from soundscene.model.analysis import header_of

_Folder: TypeAlias = tuple[str, ...]

_DATE = r"(?:19|20)\d\d(?:[01]\d[0-3]\d|[-_./][01]\d[-_./][0-3]\d|-[01]\d(?=/))"
_DATE_IN_PATH = re.compile(rf"(?:(?<=/){_DATE}[-_ ]|[-_ ]?(?<![^\W_]){_DATE}(?![^\W_]))")
_CARD_FOLDER = "data"  # Song Meters write into it.


class Recording(NamedTuple):
    """A file, its site, and when it began."""

    path: Path
    site: str
    began: datetime


def place(
    files: Sequence[Path],
    workers: Workers,
    site_by: str | None = None,
    zone: tzinfo | None = None,
    recorder_zone: tzinfo | None = None,
) -> list[Recording]:
    """The files that have a time and a site, in the order of both. The others are reported."""
    stamps = {}
    for file, stamp in zip(
        files, read_stamps(files, zone, recorder_zone, untimed=False), strict=True
    ):
        if stamp.start:
            stamps[file] = stamp
        else:
            workers.report(_why_untimed(file, stamp))
    sites = defaultdict(list)
    for file, site in site_names(stamps, site_by).items():
        if site and (start := stamps[file].start):
            sites[site].append(Recording(file, site, start))
        else:
            lack = "recorder's serial number" if site_by == "serial" else f"match for {site_by}"
            workers.report(InputError(f"{file}: has no {lack} to name its site"))
    return [one for site in sorted(sites) for one in _on_one_clock(sites[site])]


def site_names(stamps: dict[Path, Stamp], site_by: str | None = None) -> dict[Path, str]:
    """Each file's site: its `folder`, its recorder's `serial`, or a pattern's match in its path.

    By default it is the folder, which is divided among its recorders if it has several. A file
    with no serial number or no match gets an empty name.
    """
    if site_by == "serial":
        return {file: stamp.serial or stamp.prefix for file, stamp in stamps.items()}
    if site_by not in (None, "folder"):
        return {file: _match(site_by or "", file) for file in stamps}
    folders = {parent: _undated(parent) for parent in {file.parent for file in stamps}}
    names = _shortest_names(set(folders.values()))
    sites = {file: names[folders[file.parent]] for file in stamps}
    return sites if site_by else _by_recorder(sites, stamps)


def _by_recorder(folders: dict[Path, str], stamps: dict[Path, Stamp]) -> dict[Path, str]:
    """Recorders differ in serial number, or in the prefix of files that begin at the same time."""
    serials, prefixes = defaultdict(set), defaultdict(set)
    for file, stamp in stamps.items():
        serials[folders[file]].add(stamp.serial)
        prefixes[folders[file], stamp.start].add(stamp.prefix)
    by_prefix = {folder for (folder, _), own in prefixes.items() if len(own - {""}) > 1}

    def site(folder: str, stamp: Stamp) -> str:
        if len(serials[folder] - {""}) > 1:
            return f"{folder}/{stamp.serial or stamp.prefix}".rstrip("/")
        return f"{folder}/{stamp.prefix}".rstrip("/") if folder in by_prefix else folder

    return {file: site(folders[file], stamp) for file, stamp in stamps.items()}


def _undated(folder: Path) -> _Folder:
    """A folder's path without dates, as recorders and people make one for each day or visit."""
    path = Path(os.path.abspath(folder)).as_posix()  # noqa: PTH100 - Links keep their names.
    parts = [part for part in _DATE_IN_PATH.sub("", f"{path}/").split("/") if part] or ["/"]
    is_card = len(parts) > 1 and parts[-1].lower() == _CARD_FOLDER
    return tuple(parts[:-1] if is_card else parts)


def _shortest_names(folders: set[_Folder]) -> dict[_Folder, str]:
    """For each folder, as much of the end of its path as tells it from the others."""
    ends = Counter(folder[at:] for folder in folders for at in range(len(folder)))

    def name(folder: _Folder) -> str:
        own = (folder[at:] for at in reversed(range(len(folder))))
        return "/".join(next((end for end in own if ends[end] == 1), folder))

    return {folder: name(folder) for folder in folders}


def _match(pattern: str, file: Path) -> str:
    try:
        found = re.search(pattern, file.as_posix())
    except re.error as error:
        raise UsageError(
            f"a site is by `folder`, `serial` or a regular expression, got {pattern!r}: {error}"
        ) from error
    return (found[min(1, found.re.groups)] or "") if found else ""


def _on_one_clock(recordings: list[Recording]) -> Iterable[Recording]:
    """A site's recordings in order, in the zone of the earliest that has one."""
    if zoned := [one.began for one in recordings if one.began.tzinfo]:
        zone = min(zoned).tzinfo
        if names := [str(one.path) for one in recordings if not one.began.tzinfo]:
            note(
                f"{some(names, 3)}: no zone is recorded; using {zone}, as the site's other files do"
            )
        recordings = [
            one._replace(began=one.began.replace(tzinfo=one.began.tzinfo or zone).astimezone(zone))
            for one in recordings
        ]
    return sorted(recordings, key=lambda one: with_fixed_offset(one.began))


def _why_untimed(file: Path, stamp: Stamp) -> InputError:
    try:
        header_of(file)
    except InputError as error:
        return error
    return InputError(f"{file}: {stamp.doubt}; name it like 20240131_053000{file.suffix}")
