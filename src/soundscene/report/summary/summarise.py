"""A summary of recordings by site and interval, made one recording at a time."""

import os
import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta, tzinfo
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from soundscene.audio.clips import Clip, Excerpt
from soundscene.audio.clock_time.zones import Zones, find_zones, later, seconds_between
from soundscene.base.errors import InputError, note, some
from soundscene.base.files import PathLike
from soundscene.base.parallel import Workers
from soundscene.base.wording import counted
from soundscene.data.read.audio_files import audio_files
from soundscene.model.model import Model
from soundscene.model.timeline import Timeline, timelines
from soundscene.model.verdicts.predictions import SILENT, Label, Segment
from soundscene.report.summary.intervals import HOUR, interval_length
from soundscene.report.summary.sites import Recording, place, site_lines
from soundscene.report.summary.totals import ROUNDING, ByInterval, Totals, summed, totals_of

_EXAMPLES_KEPT = 3


class Example(NamedTuple):
    """A segment of a file that `began` then. Those with the lowest random `key` are kept."""

    key: float
    path: Path
    began: datetime
    segment: Segment


class Reservoir:
    """A few random segments of each class, drawn by length to show mistakes at their true rate."""

    def __init__(self) -> None:
        self._random = random.Random(0)
        self._kept: dict[Label, list[Example]] = {}

    def offer(self, recording: Recording, segment: Segment) -> None:
        """Draw a random key for a segment, and keep it if that is among the lowest."""
        if segment.label == SILENT and not segment.familiar:
            return
        key = self._random.expovariate(segment.end - segment.start)
        kept = self._kept.setdefault(segment.label, [])
        kept.append(Example(key, recording.path, recording.began, segment))
        kept.sort(key=lambda example: example.key)
        del kept[_EXAMPLES_KEPT:]

    def of(self, label: Label) -> list[Example]:
        """An unbiased sample of the segments that were given a label."""
        return self._kept.get(label, [])


@dataclass
class Site:
    """What was heard at one place from `first` to `last`, by interval and by hour.

    `repeated` is the seconds that were left out because an earlier file had covered that time.
    """

    name: str
    first: datetime
    last: datetime
    files: int = 0
    repeated: float = 0.0
    intervals: ByInterval = field(default_factory=dict)
    hours: ByInterval = field(default_factory=dict)
    examples: Reservoir = field(default_factory=Reservoir)

    @property
    def span(self) -> float:
        """The seconds from the start of the first recording to the end of the last."""
        return seconds_between(self.first, self.last)

    def add(self, recording: Recording, timeline: Timeline, every: timedelta) -> float:
        """Count a recording that began no sooner than those before. Gives the seconds repeated."""
        skip = min(max(0.0, seconds_between(recording.began, self.last)), timeline.seconds)
        self.files += 1
        self.repeated += skip
        if round(timeline.seconds - skip, 3):
            self.last = later(recording.began, timeline.seconds)
            for intervals, length in ((self.intervals, every), (self.hours, HOUR)):
                for start, totals in totals_of(timeline, recording.began, length, skip).items():
                    intervals.setdefault(start, Totals()).add(totals)
            for segment in timeline.segments:
                if segment.end > skip:
                    self.examples.offer(recording, segment)
        return skip


@dataclass(frozen=True, repr=False)
class Summary:
    """What a model heard at some sites. `left_out` counts the files that could not be used."""

    model: Model
    sites: list[Site]
    left_out: int = 0

    def __repr__(self) -> str:
        intervals = counted(sum(len(site.intervals) for site in self.sites), "interval")
        return f"<soundscene.Summary of {intervals} at {counted(len(self.sites), 'site')}>"

    @property
    def whole(self) -> Totals:
        """All sites and times together."""
        return summed(totals for site in self.sites for totals in site.hours.values())

    @property
    def labels(self) -> list[Label]:
        """The model's classes, and `silent` if there was any silence."""
        silence = [SILENT] if SILENT in self.whole.seconds else []
        return list(dict.fromkeys([*self.model.classes, *silence]))

    def rows(self) -> Iterator[dict[str, Any]]:
        """A row for each site, interval and label, ready for a DataFrame.

        A label that was not heard has a row of zeros; an interval with no recording has no rows.
        A detector's rows end with the count of `events`.
        """
        labels, is_detector = self.labels, self.model.is_detector
        for site in self.sites:
            for start, totals in sorted(site.intervals.items()):
                for label in labels:
                    unfamiliar = round(totals.unfamiliar_seconds.get(label, 0.0), 3)
                    row = {
                        "site": site.name,
                        "start": start.isoformat(),
                        "label": label,
                        "seconds": round(totals.seconds.get(label, 0.0), 3),
                        "share": round(totals.share(label), 8),
                        "unfamiliar_seconds": unfamiliar if self.model.calibrated else None,
                        "recorded_seconds": round(totals.recorded, 3),
                        "interval_level_dbfs": round(totals.level, 1),
                    }
                    yield row | {"events": totals.events[label]} if is_detector else row


def summarise(
    model: Model,
    paths: PathLike | Iterable[PathLike],
    *,
    every: str | timedelta = "1h",
    timezone: str | tzinfo | None = None,
    recorder_timezone: str | tzinfo | None = None,
    override_zone: bool = False,
    site_by: str | None = None,
    smoothing: float | None = None,
    channel: int | None = None,
    n_jobs: int | None = 1,
    cache: PathLike | None = None,
) -> Summary:
    """What a model hears in some files or folders, by site and by interval of clock time.

    The arguments are those of `soundscene summary`. A file that cannot be read, or has no time,
    raises `InputError`.
    """
    length = interval_length(every)
    zones = find_zones(timezone, recorder_timezone, override_zone)
    files = audio_files([paths] if isinstance(paths, str | os.PathLike) else paths)
    clip_of, workers = partial(Excerpt, channel=channel), Workers(n_jobs, cache=cache)
    return summary_of(model, files, clip_of, workers, length, zones, site_by, smoothing)


def summary_of(
    model: Model,
    files: Sequence[Path],
    clip_of: Callable[[Path], Clip],
    workers: Workers,
    every: timedelta,
    zones: Zones,
    site_by: str | None,
    smoothing: float | None,
    say: Callable[[str], None] = lambda line: None,
) -> Summary:
    """Place, analyse and add up some files. `clip_of` says how the workers are to read one."""
    recordings = place(files, workers, site_by, zones)
    for line in site_lines(recordings):
        say(line)
    found = timelines(model, [clip_of(one.path) for one in recordings], workers, smoothing)
    sites = by_site(recordings, found, every)
    return Summary(model, sites, len(files) - sum(site.files for site in sites))


def by_site(
    recordings: Sequence[Recording], found: Iterable[tuple[int, Timeline]], every: timedelta
) -> list[Site]:
    """Add up what was heard in each recording, by its index, in the order that `place` gives."""
    sites: dict[str, Site] = {}
    overlapping = []
    for index, timeline in found:
        path, name, began = recordings[index]
        site = sites.setdefault(name, Site(name, began, began))
        if site.add(recordings[index], timeline, every) >= min(ROUNDING, timeline.seconds):
            overlapping.append(str(path))
    if not sites:
        raise InputError("there is no file that can be read and placed at a time and a site")
    if overlapping:
        repeated = sum(site.repeated for site in sites.values())
        note(
            f"{some(overlapping, 3)}: {repeated:,.0f} s were left out, as other files of the site "
            "cover that time; if they are from another recorder, give each a folder"
        )
    return list(sites.values())
