"""How label files refer to recordings, and what to say when one is not found."""

import os
import posixpath
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, TypeAlias

from soundscene.base.errors import some
from soundscene.data.formats.vocabulary import SIDE_FILE_ENDING

Parts: TypeAlias = tuple[str, ...]

_ABSOLUTE = re.compile(r"[/\\]|[A-Za-z]:")
_UPLOAD = re.compile(r"(^|/)upload/(\d+/)?(?P<hash>[0-9a-f]{8})-(?P<name>[^/]+)$")  # Label Studio.
_MOST_SHOWN = 3


class Reference(NamedTuple):
    """A path in a label file, or None for the recording that the label file is named after."""

    table: Path
    name: str | None

    def parts(self) -> Parts:
        """The loose parts of the path, with either kind of separator."""
        if self.name is None:
            return ()
        return tuple(posixpath.normpath(loosely(self.name).replace("\\", "/")).split("/"))

    def folders(self) -> Parts:
        """The loose folders of the path. An upload's hash is one, as it tells namesakes apart."""
        upload = _UPLOAD.search(self.name or "")
        return self.parts()[:-1] + ((upload["hash"],) if upload else ())

    def names(self) -> list[str]:
        """The loose names that the recording may have, likeliest first."""
        if upload := _UPLOAD.search(self.name or ""):
            return [self.parts()[-1], as_uploaded(loosely(upload["name"]))]
        return list(self.parts()[-1:] or stems_of(self.table))

    def missing(self) -> str:
        """The message for when no recording fits."""
        if self.name:
            return f"{self.name}: no such file"
        stem = SIDE_FILE_ENDING.sub("", self.table.name.partition(".")[0])
        return (
            f"names no files, and no recording such as {stem}.wav is beside it or in a parallel "
            "tree: name a folder that holds both"
        )

    def only_like(self, file: Path) -> str:
        """The message for when the only recording of this name is in another path's folder."""
        return f"{self.missing()} (other paths show that {file} is a different recording)"

    def ambiguous(self, files: list[Path]) -> str:
        """The message for when several recordings fit."""
        is_one_folder = len({file.parent for file in files[:_MOST_SHOWN]}) == 1
        shown = some([file.name if is_one_folder else str(file) for file in files], _MOST_SHOWN)
        if self.name:
            return f"{self.name}: could be {shown}: write more of its path"
        return f"could be the labels of {shown}: put it beside the right one, with its full name"

    def shared(self, file: Path) -> str:
        """The message for when another reference fits the same recording just as well."""
        if self.name:
            return f"{self.name}: another path fits {file} as well: restore their folders"
        return f"a label file in another folder fits {file} as well: keep them in one folder"


# Each reference's recording, or the reason that it has none.
Found: TypeAlias = dict[Reference, Path | str]


def loosely(name: str) -> str:
    """A name without the differences that copying between systems makes: case and accents."""
    return unicodedata.normalize("NFC", name).replace("\xa0", " ").casefold()


def as_uploaded(name: str) -> str:
    """A name with only the characters that Label Studio keeps, behind a mark that no name has."""
    return "/" + re.sub(r"[^-\w.]", "", name.replace(" ", "_"))


def parts_of(folder: Path) -> Parts:
    """The loose names of a folder and those above it, from the top. Links are not resolved."""
    return tuple(loosely(os.path.abspath(folder)).split(os.sep))  # noqa: PTH206


def is_absolute(name: str) -> bool:
    """Whether a path is absolute on any system."""
    return bool(_ABSOLUTE.match(name))


def stems_of(table: Path) -> Iterator[str]:
    """`x` for `x.txt`, `x.wav.txt`, `x_labels.txt` or `x.Table.1.selections.txt`, longest first."""
    name = loosely(table.name)
    while "." in name:
        name = name.rpartition(".")[0]
        yield from (name, SIDE_FILE_ENDING.sub("", name))
