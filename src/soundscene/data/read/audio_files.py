"""Finding audio files."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from soundscene.base.files import AUDIO_SUFFIXES, PathLike

# What macOS, Windows and Synology leave on a card, a disk or in an archive.
_SYSTEM_FOLDERS = frozenset({"__MACOSX", "$RECYCLE.BIN", "System Volume Information", "@eaDir"})


def audio_files(paths: Iterable[PathLike]) -> list[Path]:
    """The files named, and the audio and video files under the folders named, each once.

    A missing file, and a folder that is locked or has no audio, stay for the reader to report.
    """
    found: dict[str, Path] = {}
    for path in map(Path, paths):
        inside = files_under(path) if os.path.isdir(path) else ()
        for file in [one for one in inside if is_audio(one) or is_locked(one)] or [path]:
            found.setdefault(os.path.realpath(file), file)
    return list(found.values())


def is_audio(path: Path) -> bool:
    """Whether a file is named like audio or video."""
    return path.suffix.lower() in AUDIO_SUFFIXES


def contents(folder: Path) -> list[Path]:
    """What a folder holds, sorted, without hidden and system entries; nothing if it is locked."""
    try:
        names = sorted(path.name for path in folder.iterdir())
    except OSError:
        return []
    return [folder / name for name in names if name[0] != "." and name not in _SYSTEM_FOLDERS]


def is_locked(path: Path) -> bool:
    """Whether a path is a folder that may not be read."""
    return os.path.isdir(path) and not os.access(path, os.R_OK | os.X_OK)


def files_under(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Every visible file and locked folder below a folder. A link back to one `above` is a loop."""
    real = folder.resolve()
    if any(walked.is_relative_to(real) for walked in above):
        return
    for path in contents(folder):
        if os.path.isdir(path) and not is_locked(path):
            yield from files_under(path, above | {real})
        else:
            yield path
