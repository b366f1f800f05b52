"""Which site each recording belongs to, and when it began there."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from soundscene.audio.clock_time.timestamps import Timestamp, read_timestamps
from soundscene.audio.clock_time.zones import Zones, with_fixed_offset
from soundscene.base.errors import InputError, UsageError, note, some
from soundscene.base.files import absolute_parts
from soundscene.base.parallel import Workers
from soundscene.base.wording import counted
from soundscene.model.describe.analysis import header_of
from soundscene.report.summary.sites.conflicts import Evidence, SiteKey, divided, numbered_pieces
from soundscene.report.summary.sites.folders import Folder, has_words, site_folders


class Recording(NamedTuple):
    """A file, its site, and when it began."""

    path: Path
    site: str
    began: datetime


def place(
    files: Sequence[Path], workers: Workers, site_by: str | None, zones: Zones
) -> list[Recording]:
    """The files that have a time and a site, in the order of both. The others are reported.

    A site is a `folder`, a recorder's `serial`, or a pattern's match in the path. By default it
    is the folder, joined to others or divided as its files show.
    """
    stamps = dict(zip(files, read_timestamps(files, zones, untimed=False), strict=True))
    starts = {file: stamp.start for file, stamp in stamps.items() if stamp.start}
    for file in (one for one in stamps if one not in starts):
        workers.report(_why_untimed(file, stamps[file]))
    if site_by == "serial":
        names = {file: stamps[file].serial or stamps[file].prefix for file in starts}
    elif site_by in (None, "folder"):
        names = _by_folder(_with_folders(starts, stamps), workers, by_files=site_by is None)
    else:
        names = {file: _match(site_by or "", file) for file in starts}
    sites = defaultdict(list)
    for file, site in names.items():
        if site:
            sites[site].append(Recording(file, site, starts[file]))
        else:
            lack = "recorder's serial number" if site_by == "serial" else f"match for {site_by}"
            workers.report(InputError(f"{file}: has no {lack} to name its site"))
    return [one for site in sorted(sites) for one in _on_one_clock(sites[site])]


def site_lines(recordings: Sequence[Recording]) -> Iterator[str]:
    """A line for each site that `place` found, for the user to check."""
    for site, group in groupby(recordings, lambda one: one.site):
        own = list(group)
        folders = list(dict.fromkeys(str(one.path.parent) for one in own))
        days = " to ".join(dict.fromkeys(str(one.began.date()) for one in (own[0], own[-1])))
        yield f"Site {site}: {counted(len(own), 'file')}, {days}, in {some(folders, 2)}"


def _with_folders(starts: dict[Path, datetime], stamps: dict[Path, Timestamp]) -> list[Evidence]:
    parents = {file.parent for file in starts}
    folders = {one: absolute_parts(one) for one in parents}
    days = defaultdict(set)
    for file, start in starts.items():
        days[folders[file.parent]].add(start.date())
    places = site_folders(days)
    zone = next((start.tzinfo for start in starts.values() if start.tzinfo), UTC)
    return [
        Evidence(
            file,
            folders[file.parent],
            places[folders[file.parent]],
            stamps[file],
            start.replace(tzinfo=start.tzinfo or zone).timestamp(),
        )
        for file, start in starts.items()
    ]


def _by_folder(files: list[Evidence], workers: Workers, *, by_files: bool) -> dict[Path, str]:
    joined, sites = defaultdict(list), dict[Path, SiteKey]()
    for file in files:
        joined[SiteKey(file.place.site if by_files else file.place.tagged)].append(file)
    for whole, within in joined.items():
        for site, own in divided(whole, within) if by_files else [(whole, within)]:
            sites |= dict.fromkeys((file.path for file in own), site)
            _note_tags(own)
            for file, first in numbered_pieces(own):
                del sites[file.path]
                workers.report(
                    InputError(
                        f"{file.path}: has the start of {first.path.name} but other sound; "
                        "name a piece by its own start, and give another recorder its own folder"
                    )
                )
    names = _shortest_names({site.folder for site in sites.values()})
    return {
        file: "/".join(filter(None, (names[site.folder], *site.recorder)))
        for file, site in sites.items()
    }


def _note_tags(files: Sequence[Evidence]) -> None:
    """Words after a day's date may be the weather or a place, and only the user knows which."""
    tags = {
        file.place.tagged: str(file.path.parent)
        for file in files
        if has_words("".join(set(file.place.tagged) - set(file.place.site)))
    }
    if len(tags) > 1:
        note(
            f"{some(sorted(tags.values()), 3)}: taken as days at one site; "
            "if the words after the dates name places, add --site-by folder"
        )


def _shortest_names(folders: set[Folder]) -> dict[Folder, str]:
    """For each folder, as much of the end of its path as tells it from the others."""
    ends = Counter(folder[at:] for folder in folders for at in range(len(folder)))

    def name(folder: Folder) -> str:
        own = (folder[at:] for at in reversed(range(len(folder))))
        return Path(*next((end for end in own if ends[end] == 1), folder)).as_posix()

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


def _why_untimed(file: Path, stamp: Timestamp) -> InputError:
    try:
        header_of(file)
    except InputError as error:
        return error
    return InputError(f"{file}: {stamp.lacking}; name it like 20240131_053000{file.suffix}")
