"""A timeline's segments as audio files, in a folder for each class, for someone to review.

Each clip's tags hold a hash of its recording, and the class and name that it was given. So a later
run knows which stretches the folder has, and which of them the reviewer has moved or renamed.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from struct import pack
from typing import Any, NamedTuple

import numpy as np

from soundscene.audio.clips import Excerpt
from soundscene.audio.reader import open_audio
from soundscene.base.errors import note
from soundscene.base.files import absolute_parts, clear_drafts, replacing
from soundscene.base.wording import counted
from soundscene.data.cut_names import CUT_NAME, cut_tags, escaped, recording_hash
from soundscene.data.groups import shared_depth
from soundscene.data.read.audio_files import files_under
from soundscene.model.verdicts.predictions import SILENT, Segment

_LONGEST_NAME = 180  # In bytes.


class _Cut(NamedTuple):
    """A clip that the folder has. `label` is its folder's name, or None if it was moved there."""

    start: float
    end: float
    label: str | None


def cut_segments(
    timelines: Sequence[tuple[Excerpt, Iterable[Segment]]], folder: Path, *, force: bool = False
) -> int:
    """Write `class/probability_recording_start_end.wav` for each new segment, and count them.

    The names sort by probability, so a review can start at one end. `force` writes a clip again if
    it is still in its place.
    """
    for place, _, _ in os.walk(folder):
        clear_drafts(Path(place))
    earlier, sources = _earlier_cuts(folder)
    names = {source: name for name, source in sources.items()}
    paths = [absolute_parts(clip.path) for clip, _ in timelines]
    depth, written, kept = shared_depth([parts[:-1] for parts in paths]), 0, 0
    for (clip, timeline), parts in zip(timelines, paths, strict=True):
        if not (segments := [one for one in timeline if one.label != SILENT]):
            continue
        source, own = (
            recording_hash(Path(clip.path), clip.channel),
            _shortened(escaped("_".join(parts[depth:]))),
        )
        name = names.get(source, own)
        if sources.setdefault(name, source) != source:  # Another recording of the same name.
            name = f"{name}~{source[:6]}"
        is_there = _finder(earlier[source] + earlier[own], segments)
        for one in segments:
            stem = f"{one.probability:.3f}_{name}_{one.start:.2f}s_{one.end:.2f}s"
            path = folder / _folder_of(one) / f"{stem}.wav"
            is_wanted = force if path.exists() else not is_there(one)
            if is_wanted:
                written += _copy(replace(clip, start=one.start, end=one.end), path, source)
            else:
                kept += 1
    if kept:
        note(
            f"{folder}: already had {counted(kept, 'file')} for these segments, left as and where "
            "they are: name a new folder to cut them all"
        )
    return written


def _earlier_cuts(folder: Path) -> tuple[defaultdict[str, list[_Cut]], dict[str, str]]:
    """A folder's clips by recording (its hash, or its name if untagged), and each name's hash."""
    cuts, sources = defaultdict(list), {}
    for path in files_under(folder):
        source, label, title = cut_tags(path)
        if not (name := CUT_NAME.search(path.stem) or CUT_NAME.search(title)):
            continue
        place = path.parent.name if label == ascii(path.parent.name) else None
        cuts[source or name["group"]].append(_Cut(float(name["start"]), float(name["end"]), place))
        if source:
            sources[name["group"]] = source
    return cuts, sources


def _finder(cuts: list[_Cut], segments: list[Segment]) -> Callable[[Segment], bool]:
    """Tells whether a segment is among the clips: whether one shares half of the shorter's time.

    A clip that was not moved does not stand for an event of another class that is heard with it.
    """
    spans = np.reshape([(one.start, one.end) for one in cuts], (-1, 2))
    found = np.array([(one.start, one.end) for one in segments])

    def is_there(one: Segment) -> bool:
        def shared(times: Any) -> Any:
            return np.minimum(times[:, 1], one.end) - np.maximum(times[:, 0], one.start)

        shorter = np.minimum(spans[:, 1] - spans[:, 0], one.end - one.start)
        labels = {cuts[index].label for index in np.flatnonzero(shared(spans) >= shorter / 2)}
        overlapping = {_folder_of(segments[index]) for index in np.flatnonzero(shared(found) > 0)}
        return bool(labels - (overlapping - {_folder_of(one)}))

    return is_there


def _folder_of(segment: Segment) -> str:
    return escaped(str(segment.label))


def _shortened(name: str) -> str:
    return os.fsencode(name)[-_LONGEST_NAME:].decode(errors="ignore")


def _copy(excerpt: Excerpt, path: Path, source: str) -> bool:
    """Write the samples as they were recorded, a block at a time, if there are any.

    Not through libsndfile, which loses the cause of a failed write.
    """
    with open_audio(excerpt) as audio:
        if (first := next(audio.blocks, None)) is None:
            return False
        kind, channels, width = first.dtype.kind, first.shape[1], first.itemsize
        code, frame = 3 if kind == "f" else 1, channels * width
        form = pack("<HHIIHH", code, channels, audio.rate, audio.rate * frame, frame, 8 * width)
        tags = _tag(b"IPRD", source) + _tag(b"IGNR", ascii(path.parent.name))
        tags += _tag(b"INAM", path.stem)
        head = b"WAVE" + _chunk(b"fmt ", form) + _chunk(b"LIST", b"INFO" + tags)
        with replacing(path, tidy=False) as file:
            file.seek(len(head) + 16)
            size = sum(file.write(block.tobytes()) for block in chain([first], audio.blocks))
            whole, size = (min(count, 2**32 - 1) for count in (len(head) + 8 + size, size))
            file.seek(0)
            file.write(b"RIFF" + pack("<I", whole) + head + b"data" + pack("<I", size))
    return True


def _chunk(name: bytes, content: bytes) -> bytes:
    return name + pack("<I", len(content)) + content


def _tag(name: bytes, text: str) -> bytes:
    """Text with one or two closing zeros, as a chunk's length must be even."""
    content = text.encode(errors="replace")
    return _chunk(name, content + bytes(2 - len(content) % 2))
