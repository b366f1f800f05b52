"""Finding the files whose paths end most like a given one."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple, TypeAlias

Parts: TypeAlias = tuple[str, ...]


class Match(NamedTuple):
    """The files that match best, and how many parts of their paths do, the name included."""

    files: list[Path]
    length: int


class _File(NamedTuple):
    path: Path
    folders: Parts


def loosely(name: str) -> str:
    """A name without the differences that copying between systems makes: case and accents."""
    return unicodedata.normalize("NFC", name).replace("\xa0", " ").casefold()


def as_uploaded(name: str) -> str:
    """A name with only the characters that Label Studio keeps, behind a mark that no name has."""
    return "/" + re.sub(r"[^-\w.]", "", name.replace(" ", "_"))


def parts_of(folder: Path) -> Parts:
    """The loose names of a folder and those above it, from the top. Links are not resolved."""
    return tuple(loosely(os.path.abspath(folder)).split(os.sep))  # noqa: PTH100, PTH206


class PathEnds:
    """Files by name, with or without the extension, and then by their folders from the last."""

    def __init__(self, files: Iterable[Path]) -> None:
        folders = cache(parts_of)
        by_name = defaultdict(list)
        for file in (_File(path, folders(path.parent)) for path in files):
            name = loosely(file.path.name)
            for key in (name, loosely(file.path.stem), as_uploaded(name)):
                by_name[key].append(file)
        self._by_name = dict(by_name)
        self._branches: dict[str, _Branch] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._by_name

    def match(self, folders: Parts, name: str, near: Parts) -> Match:
        """The longest matching end of a loose path. Of equal ones, those closest to `near`."""
        if name not in self._by_name:
            return Match([], 0)
        if name not in self._branches:
            self._branches[name] = _Branch(self._by_name[name], 1)
        branch = self._branches[name]
        for folder in reversed(folders):
            if folder not in branch.longer:
                break
            branch = branch.longer[folder]
        return Match(branch.closest(near), branch.length)


class _Branch:
    """Files whose paths share their last `length` parts.

    Its indices keep the search linear when thousands of folders hold the same names.
    """

    def __init__(self, files: list[_File], length: int) -> None:
        self.files, self.length = files, length

    @cached_property
    def longer(self) -> "dict[str, _Branch]":
        by_folder = defaultdict(list)
        for file in self.files:
            if len(file.folders) >= self.length:
                by_folder[file.folders[-self.length]].append(file)
        return {name: _Branch(files, self.length + 1) for name, files in by_folder.items()}

    def closest(self, near: Parts) -> list[Path]:
        if len(self.files) == 1:
            return [self.files[0].path]
        above = (near[:depth] for depth in range(len(near), -1, -1))
        return next(self._under[folder] for folder in above if folder in self._under)

    @cached_property
    def _under(self) -> dict[Parts, list[Path]]:
        under = defaultdict(list)
        for file in self.files:
            for depth in range(len(file.folders) + 1):
                under[file.folders[:depth]].append(file.path)
        return dict(under)
