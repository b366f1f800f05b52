"""The one rule for outputs: a file is replaced unasked only if soundscene wrote those very bytes.

The proof is a receipt: an empty file in the user's cache, named by a hash of the output's kind and
content. It holds wherever the output is moved, and to lose it costs only a `--force`.
"""

import hashlib
import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from platformdirs import user_cache_path

from soundscene.base.errors import InputError, UsageError
from soundscene.base.files import AUDIO_SUFFIXES, PathLike, check_writable, is_stream, replacing

_RECEIPTS_PER_FOLDER = 128  # In each of 256 folders, so that none is slow to list.
_own_receipts: set[Path] = set()  # This process's, which hold even if the cache cannot be written.


class OutputFile:
    """A file to be written. Make it before the work, as it refuses a path that it may not write.

    `kind` says what it holds, such as `model`, so that a mistyped name costs no output of another
    kind.
    """

    def __init__(self, path: PathLike, kind: str, force: bool = False) -> None:
        self.path, self._kind, self._force = Path(path), kind, force
        check_writable(path)
        if objection := self._objection():
            raise UsageError(f"{path}: {objection}")

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        """Write it whole or not at all. If it was edited during the work, both are kept."""
        path, was_edited = self.path, self._objection() is not None
        if was_edited:
            path = path.with_stem(f"{path.stem}-{secrets.token_hex(3)}")
        with replacing(path) as file:
            yield file
            if not is_stream(path):
                file.seek(0)
                _keep(self._receipt_for(file))
        if was_edited:
            raise InputError(f"{self.path}: changed during this run, so the output went to {path}")

    def write(self, content: str | bytes) -> None:
        """Write bytes, or text as UTF-8. File names that are not valid Unicode keep their bytes."""
        if isinstance(content, str):
            content = content.encode(errors="surrogateescape")
        with self.open() as file:
            file.write(content)

    def _objection(self) -> str | None:
        path = self.path
        if is_stream(path) or not path.exists():
            return None
        if self._kind != "sound" and path.suffix.lower() in AUDIO_SUFFIXES:
            return "looks like a recording, so it is not replaced"
        if self._force:
            return None
        if not (os.access(path, os.W_OK) and path.stat().st_mode & stat.S_IWUSR):
            return "is write-protected: name another file, or replace it with --force"
        if path.stat().st_size == 0 or self._is_unchanged():
            return None
        return (
            f"exists, and is not on record as an unchanged {self._kind} file of soundscene's: "
            "name another file, or replace it with --force"
        )

    def _is_unchanged(self) -> bool:
        with suppress(OSError), self.path.open("rb") as file:
            receipt = self._receipt_for(file)
            return receipt in _own_receipts or receipt.exists()
        return False

    def _receipt_for(self, file: BinaryIO) -> Path:
        digest = hashlib.sha256(f"{self._kind}\n".encode())
        while block := file.read(2**20):
            digest.update(block)
        name = digest.hexdigest()
        return user_folder() / "soundscene-receipts" / name[:2] / name[2:]


def user_folder() -> Path:
    """Where soundscene keeps what it can do without."""
    chosen = os.environ.get("SOUNDSCENE_CACHE")
    return Path(chosen).expanduser() if chosen else user_cache_path("soundscene", appauthor=False)


def _keep(receipt: Path) -> None:
    """Store a receipt, and drop the oldest that its folder has no room for."""
    _own_receipts.add(receipt)
    with suppress(OSError):
        receipt.parent.mkdir(parents=True, exist_ok=True)
        receipt.touch()
        for old in sorted(receipt.parent.iterdir(), key=os.path.getmtime)[:-_RECEIPTS_PER_FOLDER]:
            old.unlink()
