"""Charts over the 24 hours of the day, as a few bytes each, so that a page can hold hundreds.

An hour with no recording is None or NaN throughout, and is left clear for the page to hatch.
"""

import io
import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import date, timedelta
from typing import NamedTuple, TypeAlias

import numpy as np
from PIL import Image

from soundscene.base.arrays import Booleans, Floats
from soundscene.report.summary.totals import ByInterval, Totals, summed

Measure: TypeAlias = Callable[[Totals], float]

MOST_DAYS = 732
_LONGEST_GAP, _ROWS_PER_GAP = 31, 7
_SHADES = 10
_BLUE, _ORANGE = (0, 114, 178), (230, 159, 0)
_PALEST = 0.12  # The least that was heard must still differ from nothing.
_ROW_PIXELS, _CALENDAR_PIXELS, _LABEL_PIXELS = 18, 190, 18


class Bar(NamedTuple):
    """A part of an hour's column, from `low` to `high` on a scale of 0 to 1."""

    hour: int
    low: float
    high: float


class Hours:
    """A site's hours, by day and by time of day. An hour that came twice is added to itself.

    `days` are the calendar's rows. A gap of over a month is shortened to a week of None, and only
    the last `MOST_DAYS` rows are kept.
    """

    def __init__(self, hours: ByInterval) -> None:
        by_cell, by_hour = defaultdict(list), defaultdict(list)
        for start, totals in hours.items():
            by_cell[start.date(), start.hour].append(totals)
            by_hour[start.hour].append(totals)
        self._cells = {cell: summed(own) for cell, own in by_cell.items()}
        self.of_day = [summed(by_hour[hour]) if hour in by_hour else None for hour in range(24)]
        days = _calendar_days(sorted({day for day, _ in self._cells}))
        self.days, self.is_cut = days[-MOST_DAYS:], len(days) > MOST_DAYS
        self.row_pixels = min(max(_CALENDAR_PIXELS // len(self.days), 1), _ROW_PIXELS)

    def pattern(self, measure: Measure) -> Floats:
        """A measure for each hour of the day, over all days."""
        return np.array([measure(totals) if totals else np.nan for totals in self.of_day])

    def grid(self, measure: Measure) -> Floats:
        """A measure for each day and hour."""
        cells = (
            self._cells.get((day, hour)) if day else None for day in self.days for hour in range(24)
        )
        return np.reshape([measure(cell) if cell else np.nan for cell in cells], (-1, 24))

    def dated_rows(self) -> list[tuple[int, date]]:
        """The rows that get a date: as many as fit, and the first after each shortened gap."""
        step = math.ceil(_LABEL_PIXELS / self.row_pixels)
        step = step if step == 1 else 7 * math.ceil(max(step, len(self.days) / 12) / 7)
        dated: list[tuple[int, date]] = []
        for row, day in enumerate(self.days):
            is_near = bool(dated) and row - dated[-1][0] < step
            if day and (not is_near or self.days[row - 1] is None):
                dated[len(dated) - is_near :] = [(row, day)]
        return dated


def stacked(layers: Sequence[Floats], top: float) -> list[list[Bar]]:
    """Each layer's bars, standing on those of the layers before, on a scale that ends at `top`."""
    ends = np.cumsum(layers, axis=0) / top
    return [
        [
            Bar(hour, end[hour] - size / top, end[hour])
            for hour, size in enumerate(layer)
            if size > 0
        ]
        for layer, end in zip(layers, ends, strict=True)
    ]


def round_top(shares: Floats) -> float:
    """The least of 100 %, 50 %, 20 %, 10 % and so on down that no share exceeds."""
    highest = np.nanmax(shares, initial=0) * (1 - 1e-9)
    tops = (digit / 10**power for power in range(6, 0, -1) for digit in (2, 5, 10))
    return next((top for top in tops if 0 < highest <= top), 1.0)


def calendar_png(strengths: Floats, is_orange: Booleans | bool = False) -> bytes:
    """A pixel for each day and hour, from white for 0 to full colour for 1."""
    shades = np.ceil(np.clip(np.nan_to_num(strengths), 0, 1).round(9) * _SHADES)
    codes = np.where(np.isnan(strengths), 0, 1 + shades + (shades > 0) * _SHADES * is_orange)
    tints = np.linspace(_PALEST, 1, _SHADES)[:, None]
    colours = [255 + tints * (np.array(full) - 255) for full in (_BLUE, _ORANGE)]
    image = Image.fromarray(codes.astype(np.uint8))
    image.putpalette(np.vstack([np.full((2, 3), 255), *colours]).astype(np.uint8).tobytes())
    png = io.BytesIO()
    image.save(png, "png", transparency=0)
    return png.getvalue()


def _calendar_days(recorded: list[date]) -> list[date | None]:
    days: list[date | None] = []
    for before, day in zip([recorded[0], *recorded], recorded, strict=False):
        gap = (day - before).days - 1
        between = (before + timedelta(count + 1) for count in range(gap))
        days += [None] * _ROWS_PER_GAP if gap > _LONGEST_GAP else between
        days.append(day)
    return days
