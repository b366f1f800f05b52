"""Fetching and unpacking a public set."""

import logging
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import BinaryIO

import pooch

from soundscene.base.errors import InputError
from soundscene.base.files import PathLike, write_text
from soundscene.datasets.archives import PUBLIC_SETS, Archive, PublicSet

__all__ = ["PUBLIC_SETS", "PublicSet", "download"]

_CHUNK_BYTES = 2**18


def download(
    public_set: PublicSet, folder: PathLike, progress: Callable[[int], None] | None = None
) -> Path:
    """Put a set in `folder` and return its root. A second call does only what is left to do.

    `progress` is given each further number of bytes that is at hand, fetched now or before. The
    archives stay in `folder/archives`, and may be deleted once this has returned.
    """
    advance = progress or (lambda _: None)
    root = Path(folder, public_set.root)
    for archive in public_set.archives:
        # Written last, and inside the root, so that it never outlives what it vouches for.
        receipt = root / ".unpacked" / f"{archive.name}.done"
        if receipt.exists():
            advance(archive.size)
            continue
        _unpack(_fetch(archive, Path(folder, "archives"), advance), Path(folder), public_set.root)
        write_text(receipt, "")
    return root


@dataclass
class _CountedFile:
    """A file that reports what is written to it: pooch's own progress counts only whole chunks."""

    file: BinaryIO
    advance: Callable[[int], None]

    def write(self, chunk: bytes) -> None:
        self.advance(self.file.write(chunk))

    def flush(self) -> None:
        self.file.flush()


def _stream(advance: Callable[[int], None], url: str, path: str, _: object) -> None:
    with Path(path).open("wb") as file:
        pooch.HTTPDownloader(chunk_size=_CHUNK_BYTES)(url, _CountedFile(file, advance), None)


def _fetch(archive: Archive, cache: Path, advance: Callable[[int], None]) -> Path:
    def count_if_cached(path: str, action: str, _: object) -> str:
        if action == "fetch":  # pooch's word for a file that was there already.
            advance(archive.size)
        return path

    pooch.get_logger().setLevel(logging.WARNING)
    try:
        pooch.retrieve(
            archive.url,
            known_hash=archive.md5 and f"md5:{archive.md5}",
            fname=archive.name,
            path=cache,
            processor=count_if_cached,
            downloader=partial(_stream, advance),
        )
    except OSError as error:  # The errors of requests are among these.
        cause = " ".join(str(error.strerror or error).split())
        raise InputError(f"{archive.url}: cannot be downloaded to {cache}: {cause}") from error
    except ValueError as error:
        message = f"{archive.url}: the download does not match its checksum: try again"
        raise InputError(message) from error
    return cache / archive.name


def _unpack(archive: Path, folder: Path, root: str) -> None:
    try:
        with zipfile.ZipFile(archive) as zipped:
            has_root = any(name.startswith(f"{root}/") for name in zipped.namelist())
            zipped.extractall(folder if has_root else folder / root)
    except (zipfile.BadZipFile, zlib.error) as error:
        archive.unlink()  # With no checksum, it would pass for finished the next time.
        raise InputError(
            f"{archive}: is not a whole zip file, and is deleted: try again"
        ) from error
    except OSError as error:
        raise InputError(f"{archive}: cannot be unpacked: {error.strerror or error}") from error
