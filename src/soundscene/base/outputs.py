"""Which files an output may replace: only those of its own kind, as their content shows."""

import csv
import hashlib
import os
import re
import stat
from contextlib import suppress
from enum import Enum
from pathlib import Path

from platformdirs import user_cache_path

from soundscene.base.errors import UsageError
from soundscene.base.files import PathLike, check_writable, is_stream

_HEAD_BYTES = 2**20


class Kind(Enum):
    """What is written, by the pattern that such a file begins with."""

    MODEL = rb"PK\x03\x04.{26}(arrays/0\.npy|model\.json)"
    EXPORT = rb"\x08.\x12\nsoundscene"
    FEATURES = rb"PK\x03\x04.{26}features\.npy"
    PREDICTIONS = (
        rb'file,labels?,familiar,|file +label(s\s| +probability)|\{"file": [^\n]*"probabilities"'
    )
    TIMELINE = rb'file[, ]+start[, ]+end[, ]+label[, ]+probability|\{"file": [^\n]*"probability"'
    SUMMARY = rb'site,start,label,seconds,share|site +start +recorded|\{"site": [^\n]*"share"'
    TESTS = rb"system,file,start,end,fold,group,label,predicted,"
    REPORT = rb"<!doctype html>.{0,400}<title>[^<]*: (summary|evaluation|explanation)</title>"
    FIGURE = rb"(\x89PNG|%PDF|<\?xml).*Matplotlib"
    PAPER = rb'# (Waldekar and Saha|Kobayashi and Ye):|\{"paper": '
    # People correct these by hand, and that leaves no trace, so no file counts as one of ours.
    LABELS = rb"(?!)"


_TABLES = (
    Kind.TIMELINE,
    Kind.SUMMARY,
    Kind.TESTS,
)  # Only a hash shows that one of these was edited.


def check_replaceable(path: PathLike, kind: Kind, *, force: bool = False) -> None:
    """Refuse, before the work, an output that cannot be written or would destroy other work."""
    check_writable(path)
    file = Path(path)
    if force or is_stream(file) or not file.exists():
        return
    if not (os.access(file, os.W_OK) and file.stat().st_mode & stat.S_IWUSR):
        cause = "is write-protected"
    elif _is_of_kind(file, kind) and not (kind in _TABLES and _was_edited(file)):
        return
    elif kind is Kind.LABELS:
        cause = "exists, and may hold labels that were corrected by hand"
    else:
        cause = f"exists, and is not an unchanged {kind.name.lower()} file of soundscene's"
    raise UsageError(f"{path}: {cause}: name another file, or replace it with --force")


def user_folder() -> Path:
    """Where soundscene keeps what it can make again."""
    return user_cache_path("soundscene", appauthor=False)


def remember(output: Path) -> None:
    """Keep a table's hash, to tell later whether it has been corrected."""
    with suppress(OSError):
        if not is_stream(output):
            (receipt := _receipt_of(output)).parent.mkdir(parents=True, exist_ok=True)
            receipt.write_bytes(_hash_of(output))


def _was_edited(file: Path) -> bool:
    with suppress(OSError):
        return file.stat().st_size > 0 and _receipt_of(file).read_bytes() != _hash_of(file)
    return False


def _receipt_of(file: Path) -> Path:
    return user_folder() / "outputs" / hashlib.sha256(bytes(file.resolve())).hexdigest()


def _hash_of(file: Path) -> bytes:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").digest()


def _is_of_kind(file: Path, kind: Kind) -> bool:
    with file.open("rb") as opened:
        head = opened.read(_HEAD_BYTES)
    if head and not re.match(kind.value, head, re.DOTALL):
        return False
    if head.startswith(b"file,labels,"):  # Nothing in a detector's row shows a correction.
        return not _was_edited(file)
    return not (head.startswith(b"file,label,") and _has_corrected_labels(file))


def _has_corrected_labels(file: Path) -> bool:
    """Whether a table of predictions has a label that is not its row's most probable class."""
    with file.open(encoding="utf-8", errors="replace", newline="") as text:
        header, *rows = csv.reader(text)
    for row in rows:
        shares = dict(zip(header[4:], row[4:], strict=False))
        if len(row) != len(header) or shares.get(row[1], "" if not row[1] else None) != row[3]:
            return True
    return False
