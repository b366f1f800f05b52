"""A timeline's segments as audio files, in a folder for each class, for someone to review."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import soundfile

from soundscene.audio.clips import Excerpt
from soundscene.audio.reader import open_audio
from soundscene.base.errors import note
from soundscene.base.files import replacing
from soundscene.base.wording import counted
from soundscene.data.groups import shared_depth
from soundscene.model.results import SILENT, Segment

# What some file system refuses in a name, or reads as something else.
_UNSAFE = re.compile(r'[\x00-\x1f<>:"/\\|?*%]|^\.|[. ]$|(?i:^(?=(con|prn|aux|nul|com\d|lpt\d)$)).')
_LONGEST_NAME = 180  # In bytes.


def cut_segments(
    timelines: Sequence[tuple[Excerpt, Iterable[Segment]]], folder: Path, *, force: bool = False
) -> int:
    """Write `class/probability_recording_start_end.wav` for each segment, and count them.

    Only `force` replaces a file. The names sort by probability, so a review can start at one end.
    """
    paths = [Path(os.path.abspath(clip.path)).parts for clip, _ in timelines]  # noqa: PTH100
    depth, written, kept = shared_depth([parts[:-1] for parts in paths]), 0, 0
    for (clip, segments), parts in zip(timelines, paths, strict=True):
        recording = _safe("_".join(parts[depth:]))
        for segment in (one for one in segments if one.label != SILENT):
            name = f"{segment.probability:.3f}_{recording}_{segment.start:.2f}s_{segment.end:.2f}s"
            path = folder / _safe(str(segment.label)) / f"{name}.wav"
            if path.exists() and not force:
                kept += 1
            else:
                _copy(replace(clip, start=segment.start, end=segment.end), path)
                written += 1
    if kept:
        note(f"{folder}: already had {counted(kept, 'file')}, which only --force replaces")
    return written


def _safe(name: str) -> str:
    escaped = _UNSAFE.sub(lambda match: f"%{ord(match[0]):02X}", name)
    return os.fsencode(escaped)[-_LONGEST_NAME:].decode(errors="ignore")


def _copy(excerpt: Excerpt, path: Path) -> None:
    """The samples as they were recorded, a block at a time."""
    with open_audio(excerpt) as source, replacing(path) as file:
        if (first := next(source.blocks, None)) is None:
            return
        subtype = {"int16": "PCM_16", "int32": "PCM_32"}.get(first.dtype.name, "FLOAT")
        with soundfile.SoundFile(
            file, "w", source.rate, first.shape[1], subtype, format="WAV"
        ) as out:
            out.write(first)
            for block in source.blocks:
                out.write(block)
