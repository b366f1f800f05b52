"""The summary's page, for a reader who knows neither this program nor its field.

The sites, classes, days and examples shown are each limited, so that it stays under 10 MB.
"""

import math
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from soundscene.audio.clips import Excerpt
from soundscene.audio.clock_time.zones import later
from soundscene.base.arrays import Floats
from soundscene.base.errors import some
from soundscene.base.wording import counted, duration
from soundscene.model.verdicts.predictions import SILENT, Label
from soundscene.report.excerpts import loudest_excerpt
from soundscene.report.figures import GREY, INK, PALETTE
from soundscene.report.pages import render
from soundscene.report.summary import hourly_charts
from soundscene.report.summary.hourly_charts import Bar, Hours, calendar_png, round_top, stacked
from soundscene.report.summary.summarise import Example, Site, Summary
from soundscene.report.summary.totals import Totals, summed

_MOST_SITES_LISTED, _MOST_SITES_DETAILED = 500, 30
_MOST_CARDS, _MOST_CARDS_PER_SITE = 240, 50
_MOST_EXAMPLES = 48
_SEARCHED_SECONDS = 30
_ALL = 1 - 1e-6
_MUCH_UNFAMILIAR = 0.2  # Several times what a model marks in sound of the kind that it learned.
# Orange means unfamiliar in every chart, so no class has it or a colour like it.
_FAMILIAR, _UNFAMILIAR, _OTHERS, _SILENCE = PALETTE[0], PALETTE[1], GREY, INK
_CLASS_COLOURS = (*PALETTE[2:5], "#332288", "#882255", "#999933")  # Blue and orange are taken.

_Parts: TypeAlias = dict[tuple[Label, str], Floats]  # Shares by hour, under a name and a colour.


class Layer(NamedTuple):
    """One colour of a chart of bars."""

    name: Label
    colour: str
    bars: list[Bar]


class Card(NamedTuple):
    """A class at a site: its daily pattern and its calendar, each with the share at its top."""

    label: Label
    layers: list[Layer]
    top: float
    calendar: bytes
    calendar_top: float


class Playback(NamedTuple):
    """An example as a page plays it."""

    time: datetime
    file: str
    is_unfamiliar: bool
    mp3: bytes


class SiteView:
    """What the page shows of one site."""

    def __init__(self, site: Site, most_cards: int) -> None:
        self.site, self.whole = site, summed(site.hours.values())
        self.hours = Hours(site.hours)
        self.labels = by_duration(self.whole)
        self.shown = self.labels[:most_cards]

    def cards(self) -> Iterator[Card]:
        """A card for each class that is shown."""
        for label in self.shown:
            measures = (
                partial(Totals.share, label=label),
                partial(Totals.unfamiliar_share, label=label),
            )
            (shares, unfamiliar), (grid, unfamiliar_grid) = (
                map(by, measures) for by in (self.hours.pattern, self.hours.grid)
            )
            # Hours with no signal say nothing about a class, so they are treated as not recorded.
            grid[self.hours.grid(partial(Totals.share, label=SILENT)) > _ALL] = np.nan
            top, grid_top = round_top(shares), round_top(grid)
            parts: _Parts = {
                ("familiar", _FAMILIAR): shares - unfamiliar,
                ("unfamiliar", _UNFAMILIAR): unfamiliar,
            }
            calendar = calendar_png(grid / grid_top, unfamiliar_grid > grid / 2)
            yield Card(label, _layers(parts, top), top, calendar, grid_top)

    def day(self, colours: dict[Label, str]) -> tuple[list[Layer], float]:
        """Each hour of the day by what was heard, and the share at the top: events may overlap."""
        pattern = self.hours.pattern
        parts = {
            (label, colour): pattern(partial(_familiar_share, labels=[label]))
            for label, colour in colours.items()
        }
        others = [label for label in self.labels if label not in colours]
        parts["other sounds", _OTHERS] = pattern(partial(_familiar_share, labels=others))
        parts["unfamiliar sound", _UNFAMILIAR] = pattern(lambda one: one.unfamiliar / one.recorded)
        parts["no signal", _SILENCE] = pattern(partial(Totals.share, label=SILENT))
        top = math.ceil(2 * max(1, np.nanmax(np.sum(list(parts.values()), axis=0)) - 1e-6)) / 2
        return _layers(parts, top), top

    def levels(self) -> tuple[list[Layer], int, int]:
        """A mark at each hour's level, and the levels at the foot and the top of the chart."""
        levels = self.hours.pattern(lambda totals: totals.level)
        top = 10 * math.floor(np.nanmax(levels) / 10) + 10
        foot = min(10 * math.ceil(np.nanmin(levels) / 10) - 10, top - 20)
        heights = enumerate((levels - foot) / (top - foot))
        bars = [Bar(hour, at - 0.02, at + 0.02) for hour, at in heights if not np.isnan(at)]
        return [Layer("level", _FAMILIAR, bars)], foot, top

    def coverage(self) -> tuple[bytes, float]:
        """The calendar of the time recorded, and the seconds that its full colour stands for."""
        seconds = self.hours.grid(lambda totals: totals.recorded)
        most = min(float(np.nanmax(seconds)), 3600)
        return calendar_png(seconds / most), most


def summary_page(
    summary: Summary, *, title: str | None = None, audio: bool = True, channel: int | None = None
) -> str:
    """What was heard where and when, and how far to trust it. With `audio`, it can be heard."""
    detailed, whole = summary.sites[:_MOST_SITES_DETAILED], summary.whole
    most_cards = min(_MOST_CARDS // len(detailed), _MOST_CARDS_PER_SITE)
    views = [SiteView(site, most_cards) for site in detailed]
    labels = by_duration(whole)
    return render(
        "summary.html",
        title=title or f"Sound at {some([site.name for site in summary.sites], 3)}",
        summary=summary,
        whole=whole,
        labels=labels,
        listed=[(site, summed(site.hours.values())) for site in summary.sites[:_MOST_SITES_LISTED]],
        views=views,
        colours=dict(zip(labels, _CLASS_COLOURS, strict=False)),
        playbacks=_playbacks(views, channel) if audio else {},
        silent=SILENT,
        much_unfamiliar=_MUCH_UNFAMILIAR,
        most_days=hourly_charts.MOST_DAYS,
        by_duration=by_duration,
        counted=counted,
        duration=time_text,
        share_text=share_text,
    )


def by_duration(totals: Totals) -> list[Label]:
    """The classes that were heard: the longest first, by their familiar sound before the rest."""
    labels = [label for label in totals.seconds if label != SILENT]
    return sorted(labels, key=lambda one: (-_familiar_share(totals, [one]), -totals.share(one)))


def time_text(seconds: float) -> str:
    """A length of time that stays on one line, and is not rounded to none."""
    text = duration(seconds) if seconds >= 1 else "under 1 s" if seconds else "none"
    return text.replace(" ", "\N{NO-BREAK SPACE}")


def share_text(share: float) -> str:
    """A share in whole percent, or more finely where that would round it to none or to all."""
    number = f"{100 * share:z.0f}"
    if 1e-9 < share < 0.0095:
        number = np.format_float_positional(100 * share, 1, fractional=False, trim="-")
    elif 0.995 <= share < 1 - 1e-9:
        number = "over 99"
    return f"{number}\N{NO-BREAK SPACE}%"


def _familiar_share(totals: Totals, labels: Iterable[Label]) -> float:
    return round(sum(totals.share(label) - totals.unfamiliar_share(label) for label in labels), 12)


def _layers(parts: _Parts, top: float) -> list[Layer]:
    stacks = zip(parts, stacked(list(parts.values()), top), strict=True)
    return [Layer(name, colour, bars) for (name, colour), bars in stacks if bars]


def _playbacks(
    views: list[SiteView], channel: int | None
) -> dict[tuple[str, Label], list[Playback]]:
    """Examples by site and class. Each card gets one before any gets a second."""
    offered = [
        (turn, rank, view.site.name, label, example)
        for view in views
        for rank, label in enumerate(view.shown)
        for turn, example in enumerate(view.site.examples.of(label))
    ]
    playbacks: dict[tuple[str, Label], list[Playback]] = {}
    for *_, site, label, example in sorted(offered, key=lambda one: one[:2])[:_MOST_EXAMPLES]:
        if playback := _playback(example, channel):
            playbacks.setdefault((site, label), []).append(playback)
    return playbacks


def _playback(example: Example, channel: int | None) -> Playback | None:
    """The loudest few seconds from the middle of a segment, away from its uncertain ends."""
    segment = example.segment
    margin = max(0, segment.end - segment.start - _SEARCHED_SECONDS) / 2
    middle = Excerpt(example.path, segment.start + margin, segment.end - margin, channel)
    if (sound := loudest_excerpt(middle)) is None:
        return None
    return Playback(
        later(example.began, sound.start), example.path.name, segment.is_unfamiliar, sound.mp3
    )
