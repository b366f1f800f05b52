"""Fetching and unpacking a public set."""

import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path

from soundscene.base.errors import InputError
from soundscene.base.files import PathLike, write_text
from soundscene.datasets.archives import PUBLIC_SETS, PublicSet
from soundscene.datasets.transfer import fetch

__all__ = ["PUBLIC_SETS", "PublicSet", "download"]


def download(
    public_set: PublicSet, folder: PathLike, progress: Callable[[int], None] | None = None
) -> Path:
    """Put a set in `folder` and return its root. A second call does only what is left to do.

    `progress` is called with each increment of bytes, whether fetched now or by an earlier call.
    The archives stay in `folder/archives`, and may be deleted once this has returned.
    """
    advance = progress or (lambda _: None)
    root = Path(folder, public_set.root)
    for archive in public_set.archives:
        # The marker is written last and inside the root, so it exists only while the set does.
        receipt = root / ".unpacked" / f"{archive.name}.done"
        if receipt.exists():
            advance(archive.size)
            continue
        _unpack(fetch(archive, Path(folder, "archives"), advance), Path(folder), public_set.root)
        write_text(receipt, "")
    return root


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
