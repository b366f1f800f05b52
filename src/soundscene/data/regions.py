"""Labelled regions as the timed labels of their whole recordings."""

import math
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import Literal, TypeAlias, TypeGuard

from soundscene.audio.clips import Audio, Clip, Excerpt, Spectrogram, as_excerpt, name_of
from soundscene.audio.reader import file_info
from soundscene.base.errors import InputError
from soundscene.data.annotations import Event, Labels, annotation_of, classes_in
from soundscene.data.folds import Fold

# How a detector treats the rest of a recording that has labelled regions.
Unlabelled: TypeAlias = Literal["background", "ignore"]

_LEAST_REST = 1.0  # Seconds. Less background than this is not worth a clip.


def is_region(clip: Clip) -> TypeGuard[Excerpt]:
    """Whether a clip is a stretch of a file."""
    return isinstance(clip, Excerpt) and clip.end is not None


def recordings_in(
    clips: Sequence[Clip], labels: Sequence[Labels], folds: Sequence[Fold], has_rest: Sequence[bool]
) -> tuple[list[int], list[Clip], list[Labels]]:
    """For each recording: the index of its first clip, the whole of it, and its labels.

    A file stays as its clips unless one of them `has_rest`: a rest that is background.
    A label on the whole of a file that also has regions lasts throughout. A chosen channel is
    cut into stretches where only another channel has a region.
    """
    by_file: defaultdict[object, list[int]] = defaultdict(list)
    parts = (None if isinstance(clip, Audio | Spectrogram) else as_excerpt(clip) for clip in clips)
    files = [part and (os.path.abspath(part.path), part.channel) for part in parts]
    merged = set(compress(files, has_rest))
    for index, file in enumerate(files):
        by_file[file if file and file in merged else index].append(index)
    tested = [set(fold.test.tolist()) for fold in folds]
    wholes: list[Clip] = []
    timed: list[Labels] = []
    for indices in by_file.values():
        first, own = clips[indices[0]], labels[indices[0]]
        if files[indices[0]] not in merged:
            wholes.append(first)
            timed.append(own)
            continue
        wholes.append(replace(first, start=0.0, end=None) if is_region(first) else first)
        if any(0 < len(test.intersection(indices)) < len(indices) for test in tested):
            raise InputError(
                f"{name_of(wholes[-1])}: has regions in several folds, so its unlabelled rest "
                "belongs to none: give it one fold, or use --unlabelled ignore or --classify"
            )
        if any(is_region(clips[index]) for index in indices) or not classes_in(own):
            own = tuple(sorted(one for i in indices for one in _events(clips[i], labels[i])))
        timed.append(own)
    channels: defaultdict[str, dict[int, tuple[Event, ...]]] = defaultdict(dict)
    for whole, own in zip(wholes, timed, strict=True):
        if isinstance(whole, Excerpt) and whole.channel and isinstance(own, tuple):
            channels[os.path.abspath(whole.path)][whole.channel] = own
    stretches = [
        (indices[0], *stretch)
        for indices, whole, own in zip(by_file.values(), wholes, timed, strict=True)
        for stretch in _apart_from_other_channels(whole, own, channels)
    ]
    firsts, wholes, timed = map(list, zip(*stretches, strict=True))
    return firsts, wholes, timed


def _apart_from_other_channels(
    clip: Clip, labels: Labels, channels: Mapping[str, Mapping[int, tuple[Event, ...]]]
) -> Iterator[tuple[Clip, Labels]]:
    """A channel without what is marked only on its file's others, which it may have heard too."""
    if not (isinstance(clip, Excerpt) and clip.channel and isinstance(labels, tuple)):
        yield clip, labels
        return
    own, marked = annotation_of(labels), channels[os.path.abspath(clip.path)]
    others = (one[:2] for channel in marked.keys() - {clip.channel} for one in marked[channel])
    gaps = sorted(span for span in others if not own.during(*span).events)
    if not gaps:
        yield clip, labels
        return
    start, last = clip.start, clip.end or file_info(clip.path).seconds or math.inf
    for end, resumed in [*gaps, (last, last)]:
        inside = own.during(start, end).events
        if min(end, last) - start > (0 if inside else _LEAST_REST):
            yield replace(clip, start=start, end=end if end < last else clip.end), inside
        start = max(start, resumed)


def _events(clip: Clip, labels: Labels) -> list[Event]:
    if isinstance(labels, tuple):
        return list(labels)
    start, end = (clip.start, clip.end or math.inf) if is_region(clip) else (0.0, math.inf)
    return [Event(start, end, label) for label in classes_in(labels)]
