"""A detector's window, and its data cut to suit that window."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from soundscene.audio.clips import Audio, Clip, Excerpt, Spectrogram, as_excerpt, name_of
from soundscene.base.arrays import Booleans, Floats
from soundscene.base.errors import InputError, note
from soundscene.data.annotations import Annotation, usual_event
from soundscene.data.dataset import Dataset
from soundscene.data.regions import is_region
from soundscene.model.describe.analysis import SHORTEST_SIGNAL, header_of

_LONGEST_WINDOW = 6.0  # A longer label is taken to say that the sound is somewhere in it.
_USUAL_WINDOW = 2.0  # It holds a call with some of what surrounds it.
# Seconds. Long recordings are described in pieces, by several workers, and sampled in shorter ones.
_PIECE, _SAMPLED_PIECE = 300.0, 60.0
MOST_WINDOWS = 40_000  # A window's row and its frames take 30 to 110 kB.


def detection_window(dataset: Dataset, seconds: Sequence[float]) -> float:
    """Whole seconds that hold three usual timed events, or else one of the shorter clips."""
    if event := usual_event(dataset.annotations):
        return float(np.clip(math.ceil(3 * event - 0.05), _USUAL_WINDOW, _LONGEST_WINDOW))
    lengths = [
        length for own, length in zip(dataset.annotations, seconds, strict=True) if own.events
    ]
    usual = math.ceil(np.quantile(lengths or [_USUAL_WINDOW], 0.25) - 0.05)
    if usual > _LONGEST_WINDOW:
        return _USUAL_WINDOW
    return max(SHORTEST_SIGNAL, min(float(usual), max(lengths, default=usual)))


def cut_to_fit(
    dataset: Dataset, seconds: Sequence[float], window: float, hop: float
) -> tuple[Dataset, tuple[str, ...]]:
    """Clips of a workable length, sampled if their windows would not fit in memory, and a caveat.

    The hop is never widened instead, as that would train and test another detector.
    """
    piece = _PIECE if _windows_in(seconds, window, hop).sum() <= MOST_WINDOWS else _SAMPLED_PIECE
    pieces = [
        (index, *one)
        for index, own in enumerate(zip(dataset.clips, dataset.annotations, seconds, strict=True))
        for one in _pieces(*own, window, piece)
    ]
    indices, clips, annotations, lengths = map(list, zip(*pieces, strict=True))
    cut = replace(dataset.subset(indices), clips=clips, labels=[one.labels for one in annotations])
    windows = _windows_in(lengths, window, hop)
    if windows.sum() <= MOST_WINDOWS:
        return cut, ()
    has_class = np.array([bool(one.events) for one in annotations])
    kept = _sample(cut.members()[:, : len(cut.class_counts())], windows)
    labelled, quiet = (kept[own].mean() if own.any() else 1 for own in (has_class, ~has_class))
    shares = f"an even {labelled:.0%} of the labelled sound and {quiet:.0%} of the background"
    note(f"there is more sound than is needed: {shares} is used")
    caveat = f"The figures are from {shares}. Precision depends on that mix; false alarms do not."
    return cut.subset(np.flatnonzero(kept)), (caveat,)


def _windows_in(seconds: Sequence[float], window: float, hop: float) -> Floats:
    windows: Floats = 1 + np.ceil(np.maximum(np.subtract(seconds, window), 0) / hop)
    return windows


def _sample(members: Booleans, windows: Floats) -> Booleans:
    """Evenly spaced pieces of each class, the rarest first, and then of the background.

    The classes share half of the room, or whatever more the background leaves.
    """
    is_quiet, kept = members.sum(axis=1) == 0, np.zeros(len(windows), bool)

    def keep(own: Booleans, room: float) -> None:
        share = np.clip(room / max(1, windows[own].sum()), 1e-9, 1)
        kept[np.diff(np.ceil(share * own.cumsum()), prepend=0) > 0] = True

    for_classes = max(MOST_WINDOWS / 2, MOST_WINDOWS - windows[is_quiet].sum())
    for done, index in enumerate(np.argsort(windows @ members)):
        keep(members[:, index], (for_classes - windows[kept].sum()) / (members.shape[1] - done))
    keep(is_quiet, MOST_WINDOWS - windows[kept].sum())
    return kept


def _pieces(
    clip: Clip, own: Annotation, seconds: float, window: float, piece: float
) -> Iterator[tuple[Clip, Annotation, float]]:
    if is_region(clip) and seconds < window - 1e-3 and own.events:  # Not by rounding alone.
        yield _widened(clip, seconds, window), own, window
        return
    offset = clip.start if isinstance(clip, Excerpt) else 0.0
    if late := [event.start for event in own.events if event.start >= offset + seconds]:
        note(f"{name_of(clip)}: ends before its label at {late[0]:g} s; times are in seconds")
        own = own.during(0, offset + seconds)
    count, is_weak = round(seconds / max(piece, 4 * window)), own.events and not own.is_timed
    if count < 2 or is_weak or isinstance(clip, Audio | Spectrogram):
        yield clip, own, seconds
        return
    whole, length = as_excerpt(clip), round(seconds / count)
    for number in range(count):
        start = offset + number * length
        end = start + length if number < count - 1 else whole.end
        yield replace(whole, start=start, end=end), own.during(start, end or math.inf), length


def _widened(region: Excerpt, seconds: float, window: float) -> Excerpt:
    """A brief region, extended to one window with the sound around it."""
    try:
        length = header_of(replace(region, start=0.0, end=None)).seconds
    except InputError:
        return region  # It is reported when it is described.
    start = max(0.0, min(region.start - (window - seconds) / 2, length - window))
    return replace(region, start=start, end=min(start + window, length))
