"""A detector's window, and its data cut to suit that window."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from soundscene.audio.clips import Audio, Clip, Excerpt, Spectrogram, as_excerpt, name_of
from soundscene.base.errors import InputError, note
from soundscene.data.annotations import Event, Labels, classes_in
from soundscene.data.dataset import Dataset
from soundscene.data.regions import is_region
from soundscene.model.analysis import SHORTEST_SIGNAL, header_of
from soundscene.model.decisions import OVERLAP, overlapping_hop

_LONGEST_WINDOW = 6.0  # A longer label is taken to say that the sound is somewhere in it.
_SEARCHING_WINDOW = 2.0
_BOUT_GAP = 1.0  # Calls of one class that are this close in seconds count as one event.
_PIECE = 300.0  # Seconds. Long recordings are described in pieces, by several workers.
_MOST_QUIET_WINDOWS, _MOST_WINDOWS = 40_000, 120_000  # A row of the default system takes 16 kB.


def detection_window(dataset: Dataset, seconds: Sequence[float]) -> float:
    """The length of the shorter labelled sounds: their lower quartile, rounded up to a second."""
    timed, untimed = list[float](), list[float]()
    for labels, length in zip(dataset.labels, seconds, strict=True):
        if isinstance(labels, tuple):
            timed += (min(bout, length) for bout in _bouts(labels))
        elif classes_in(labels):
            untimed.append(length)
    lengths = timed or untimed or [_SEARCHING_WINDOW]
    usual = float(np.quantile(lengths, 0.25))
    if usual > _LONGEST_WINDOW:
        return _LONGEST_WINDOW if timed else _SEARCHING_WINDOW
    return max(SHORTEST_SIGNAL, min(float(math.ceil(usual - 0.05)), max(lengths)))


def cut_to_fit(dataset: Dataset, seconds: Sequence[float], window: float) -> tuple[Dataset, float]:
    """Clips of a workable length, and the hop at which their windows fit in memory."""
    pieces = [
        (index, *piece)
        for index, own in enumerate(zip(dataset.clips, dataset.labels, seconds, strict=True))
        for piece in _pieces(*own, window)
    ]
    indices, clips, labels, lengths = map(list, zip(*pieces, strict=True))
    cut = replace(dataset.subset(indices), clips=clips, labels=labels)
    tiles, is_quiet = np.array(lengths) / window, np.array([not classes_in(one) for one in labels])
    kept = np.arange(len(clips))
    if (share := _MOST_QUIET_WINDOWS / max(1, tiles[is_quiet].sum())) < 1:
        note(f"there is more background than is needed: an even {share:.0%} of it is used")
        turns = np.diff(np.ceil(share * is_quiet.cumsum()), prepend=0) > 0
        kept = np.flatnonzero(turns | ~is_quiet)
    overlap = int(np.clip(_MOST_WINDOWS // tiles[kept].sum(), 1, OVERLAP))
    return cut.subset(kept), overlapping_hop(window, overlap)


def _bouts(events: Sequence[Event]) -> Iterator[float]:
    """The length of each bout: a run of one class's events with only short gaps."""
    spans: defaultdict[object, list[list[float]]] = defaultdict(list)
    for start, end, label in sorted(events):
        if (own := spans[label]) and start < own[-1][1] + _BOUT_GAP:
            own[-1][1] = max(own[-1][1], end)
        else:
            own.append([start, end])
    return (end - start for own in spans.values() for start, end in own)


def _pieces(
    clip: Clip, labels: Labels, seconds: float, window: float
) -> Iterator[tuple[Clip, Labels, float]]:
    if is_region(clip) and seconds < window and classes_in(labels):
        yield _widened(clip, seconds, window), labels, window
        return
    offset = clip.start if isinstance(clip, Excerpt) else 0.0
    if isinstance(labels, tuple) and (late := [e for e in labels if e.start >= offset + seconds]):
        note(f"{name_of(clip)}: ends before its label at {late[0].start:g} s; times are in seconds")
        labels = tuple(event for event in labels if event not in late)
    count = round(seconds / max(_PIECE, 4 * window))
    is_weak = not isinstance(labels, tuple) and classes_in(labels)
    if count < 2 or is_weak or isinstance(clip, Audio | Spectrogram):
        yield clip, labels, seconds
        return
    whole, length = as_excerpt(clip), round(seconds / count)
    for number in range(count):
        start = offset + number * length
        end = start + length if number < count - 1 else whole.end
        own = labels
        if isinstance(labels, tuple):
            own = tuple(one for one in labels if one.end > start and one.start < (end or math.inf))
        yield replace(whole, start=start, end=end), own, length


def _widened(region: Excerpt, seconds: float, window: float) -> Excerpt:
    """A brief region, extended to one window with the sound around it."""
    try:
        length = header_of(replace(region, start=0.0, end=None)).seconds
    except InputError:
        return region  # It is reported when it is described.
    start = max(0.0, min(region.start - (window - seconds) / 2, length - window))
    return replace(region, start=start, end=min(start + window, length))
