"""Writing a file whole or not at all."""

import os
import re
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TypeAlias

from soundscene.base.errors import InputError

if sys.platform != "win32":
    import fcntl

PathLike: TypeAlias = str | os.PathLike[str]

AUDIO_SUFFIXES = frozenset(
    {
        *(".wav", ".wave", ".bwf", ".rf64", ".w64", ".aif", ".aiff", ".aifc", ".au", ".caf"),
        *(".flac", ".wv", ".ape", ".ogg", ".oga", ".opus", ".mp2", ".mp3", ".m4a", ".m4b"),
        *(".aac", ".ac3", ".amr", ".wma", ".mka", ".mp4", ".m4v", ".mov", ".mkv", ".webm"),
        *(".avi", ".3gp", ".mpg", ".mpeg", ".mts", ".m2ts", ".ogv", ".wmv", ".flv"),
    }
)
_DRAFT = re.compile(r"\.[0-9a-f]{12}\.draft")


@contextmanager
def replacing(path: PathLike, *, tidy: bool = True) -> Iterator[BinaryIO]:
    """Open a new file that takes the place of `path` only once the block has finished.

    With `tidy`, the drafts that killed runs left in its folder are cleared first.
    """
    try:
        if is_stream(path):
            with Path(path).open("ab") as file:
                yield file
        else:
            target = Path(path).resolve()
            target.parent.mkdir(parents=True, exist_ok=True)
            if tidy:
                clear_drafts(target.parent)
            yield from _draft_of(target)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror or error}") from error


def is_stream(path: PathLike) -> bool:
    """Whether a path is a pipe, a device or standard output, which cannot be replaced."""
    is_special = Path(path).exists() and not Path(path).is_file()
    return is_special or Path(path).parent in (Path("/dev"), Path("/dev/fd"))


def absolute_parts(path: PathLike) -> tuple[str, ...]:
    """The names on a path from its root. Links keep their own names."""
    return Path(os.path.abspath(path)).parts


def clear_drafts(folder: Path) -> None:
    """Delete a folder's drafts, except those that are still being written."""
    for draft in folder.glob(".*.draft"):
        if not _DRAFT.fullmatch(draft.name):
            continue
        with suppress(OSError):
            if sys.platform == "win32":
                draft.unlink()  # Windows refuses while a file is open.
            else:
                with draft.open("rb") as file:
                    fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                    draft.unlink()


def _draft_of(target: Path) -> Iterator[BinaryIO]:
    draft = target.with_name(f".{secrets.token_hex(6)}.draft")
    try:
        with _open_locked(draft) as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
            if sys.platform == "win32":
                file.close()  # Windows cannot rename an open file.
            draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _open_locked(draft: Path) -> BinaryIO:
    """A new file, under a lock that the system releases when its writer dies."""
    while True:
        file = draft.open("x+b")
        if sys.platform != "win32":
            with suppress(OSError):  # Where there are no locks, no draft is cleared.
                fcntl.flock(file, fcntl.LOCK_EX)
        if draft.exists():  # Another run may have cleared it before it was locked.
            return file
        file.close()


def check_writable(path: PathLike) -> None:
    """Fail now, and not after a long job, if `path` plainly cannot be written."""
    nearest = next(place for place in Path(path).absolute().parents if os.path.lexists(place))
    if Path(path).is_dir():
        raise InputError(f"{path}: cannot be written: it is a folder")
    if not os.access(path, os.W_OK) and not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise InputError(f"{path}: cannot be written: {nearest} is not a writable folder")


def write_text(path: PathLike, text: str) -> None:
    """Write UTF-8 text atomically. File names that are not valid Unicode keep their bytes."""
    with replacing(path) as file:
        file.write(text.encode(errors="surrogateescape"))
