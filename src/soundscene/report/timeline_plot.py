"""A recording's timeline, drawn over its spectrogram."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from soundscene.audio.clips import Clip, Excerpt, path_of
from soundscene.base.arrays import Floats
from soundscene.features.front_ends import WIDE_MEL
from soundscene.model.describe.analysis import header_of
from soundscene.model.describe.mixing import spectrogram_of
from soundscene.model.model import Model
from soundscene.model.verdicts.predictions import SILENT, UNFAMILIAR, Label, Segment
from soundscene.report import figures
from soundscene.report.figures import GREY, PALETTE, plain

_MOST_COLUMNS = 480
_MOST_LANES = 16
_OTHERS = "(other classes)"
_HATCHING: dict[str, Any] = {"edgecolor": "white", "hatch": "////", "lw": 0}


def timeline_figure(model: Model, clip: Clip, segments: Sequence[Segment]) -> Figure:
    """A lane for each label, above the spectrogram."""
    start, end = _extent(clip, segments)
    unit, seconds = ("h", 3600) if end > 3 * 3600 else ("min", 60) if end > 600 else ("s", 1)
    lanes = _lanes(segments, list(model.thresholds))
    heights = [0.1 + 0.26 * len(lanes), 2.5]
    figure = figures.new_figure(9, sum(heights) + 0.85)
    above, below = figure.subplots(2, sharex=True, height_ratios=heights)
    log_power, frequencies = pooled_spectrogram(model, clip, start, end)
    times = np.linspace(start, end, log_power.shape[1] + 1) / seconds
    figures.draw_log_power(below, log_power, times, frequencies)
    below.set(xlabel=f"Time ({unit})", xlim=times[[0, -1]])
    _draw_lanes(above, lanes, seconds, end - start)
    if any(segment.is_unfamiliar for segment in segments):
        key = Patch(**_HATCHING, facecolor=GREY, label=UNFAMILIAR)
        above.legend(handles=[key], loc="lower right", bbox_to_anchor=(1, 0.95), frameon=False)
    if path := path_of(clip):
        above.set_title(plain(path.name, 60), loc="left", size=11)
    return figure


def pooled_spectrogram(model: Model, clip: Clip, start: float, end: float) -> tuple[Floats, Floats]:
    """Log power (bands, columns), averaged into columns as it is read, and the bands in hertz."""
    analysis = model.analysis
    blank = spectrogram_of(analysis.view(analysis.silence(), WIDE_MEL))
    # Two frames per column, so that none is left empty by rounding.
    columns = int(np.clip((end - start) * blank.frame_rate / 2, 1, _MOST_COLUMNS))
    sums, counts = np.zeros((columns, len(blank.frequencies))), np.zeros((columns, 1))
    for sound in analysis.sounds(clip):
        if sound.signal is not None:
            frames = analysis.view(sound.signal, WIDE_MEL).values.T
            times = sound.start + np.arange(len(frames)) / blank.frame_rate
            places = ((times - start) / (end - start) * columns).astype(int)
            for place in np.unique(places[places < columns]):
                sums[place] += frames[places == place].sum(axis=0)
                counts[place] += np.sum(places == place)
    means = sums / np.maximum(counts, 1)
    # Silence at its true level would use up most of the colour scale.
    return np.where(counts, means, means.min() - 1).T, blank.frequencies


def _extent(clip: Clip, segments: Sequence[Segment]) -> tuple[float, float]:
    """Where a clip starts and ends. A header's length may be an estimate."""
    start = clip.start if isinstance(clip, Excerpt) else 0.0
    return start, max([start + header_of(clip).seconds, *(segment.end for segment in segments)])


def _lanes(segments: Sequence[Segment], classes: Sequence[Label]) -> dict[str, list[Segment]]:
    """Segments by label: the `classes`, even if absent, and then others in order of appearance.

    If there are too many, all but the longest-lasting share one lane.
    """
    totals = defaultdict(float, dict.fromkeys(map(str, classes), 0.0))
    for segment in segments:
        totals[str(segment.label)] += segment.end - segment.start
    longest = {*sorted(totals, key=totals.__getitem__)[-_MOST_LANES:], SILENT}
    lanes = defaultdict[str, list[Segment]](list, {name: [] for name in totals if name in longest})
    for segment in segments:
        lanes[str(segment.label) if str(segment.label) in longest else _OTHERS].append(segment)
    return dict(sorted(lanes.items(), key=lambda lane: lane[0] in (SILENT, _OTHERS)))


def _draw_lanes(ax: Axes, lanes: dict[str, list[Segment]], unit: float, length: float) -> None:
    for row, (name, segments) in enumerate(lanes.items()):
        colour = GREY if name in (SILENT, _OTHERS) else PALETTE[row % len(PALETTE)]
        spans = [(one.start / unit, (one.end - one.start) / unit) for one in segments]
        bar = row - 0.38, 0.76
        ax.broken_barh(spans, bar, color=colour, linewidth=0.4, zorder=2)
        odd = [span for span, one in zip(spans, segments, strict=True) if one.is_unfamiliar]
        ax.broken_barh(odd, bar, **_HATCHING, facecolor="none", zorder=2)
        ink = "white" if colour in (PALETTE[0], PALETTE[2], PALETTE[5]) else "black"
        for segment, (left, width) in zip(segments, spans, strict=True):
            if width * unit > length / 16:
                share = f"{100 * segment.probability:.0f} %"
                box = {"color": colour, "pad": 1}
                middle = left + width / 2
                ax.text(middle, row, share, color=ink, size=8, ha="center", va="center", bbox=box)
    ax.set_yticks(range(len(lanes)), list(map(plain, lanes)))
    ax.set_ylim(len(lanes) - 0.5, -0.5)
    ax.tick_params(length=0)
    ax.grid(axis="y", alpha=0.3)
    ax.spines[:].set_visible(False)
