"""Writing a file whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TypeAlias

from soundscene.base.errors import InputError

PathLike: TypeAlias = str | os.PathLike[str]


@contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """Open a new file that takes the place of `path` only once the block has finished."""
    try:
        if is_stream(path):
            with Path(path).open("ab") as file:
                yield file
        else:
            yield from _draft_of(Path(path).resolve())
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror or error}") from error


def is_stream(path: PathLike) -> bool:
    """Whether a path is a pipe, a device or standard output, which cannot be replaced."""
    is_special = Path(path).exists() and not Path(path).is_file()
    return is_special or Path(path).parent in (Path("/dev"), Path("/dev/fd"))


def _draft_of(target: Path) -> Iterator[BinaryIO]:
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{secrets.token_hex(6)}.draft")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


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
