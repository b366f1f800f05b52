"""Matching paths by their ends, and telling a moved recording from another of the same name.

Recorders name files by the time, so every site has the same names. When one site's file is
missing, the longest matching end of its path is another site's file. The other paths show this.
"""

import math
from collections import defaultdict
from collections.abc import Iterable
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from soundscene.base.errors import note, some
from soundscene.data.read.paths.references import (
    Found,
    Parts,
    Reference,
    as_uploaded,
    loosely,
    parts_of,
)

AS_WRITTEN = math.inf


class Match(NamedTuple):
    """The files that match best, and how many parts of their paths do, the name included."""

    files: list[Path]
    length: int


class _File(NamedTuple):
    path: Path
    folders: Parts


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


class Claim(NamedTuple):
    """A reference with its folders as `written`, and a file that its last `length` parts match."""

    reference: Reference
    written: Parts
    file: Path
    place: Parts
    length: float


def settled(claims: list[Claim]) -> Found:
    """The file of each claim that is not as written, unless it is only a namesake."""
    # A label file's own folder and a path inside a table may well lead to one place.
    of_paths = [claim for claim in claims if claim.reference.name]
    of_side_files = [claim for claim in claims if not claim.reference.name]
    found = _settled(of_paths) | _settled(of_side_files)
    _note_guesses([claim for claim in of_paths if found.get(claim.reference) == claim.file])
    return found


def _settled(claims: list[Claim]) -> Found:
    longest_from: defaultdict[Parts, float] = defaultdict(float)
    longest_to: defaultdict[Parts, float] = defaultdict(float)
    rivals: defaultdict[tuple[Parts, str], dict[float, set[Parts]]] = defaultdict(dict)
    for reference, written, file, place, length in claims:
        longest_to[place] = max(longest_to[place], length)
        rivals[place, file.name].setdefault(length, set()).add(written)
        # A few paths that are right as written say nothing of where a table's others are.
        if length != AS_WRITTEN or not reference.name:
            longest_from[written] = max(longest_from[written], length)
    found: Found = {}
    for reference, written, file, place, length in claims:
        if length == AS_WRITTEN:
            continue
        by_length = rivals[place, file.name]
        best = by_length[max(by_length)]
        folder_is_elsewhere = length < longest_from[written]
        place_is_taken = length == 1 and longest_to[place] > 1
        if folder_is_elsewhere or place_is_taken or written not in best:
            found[reference] = reference.only_like(file)
        else:
            found[reference] = file if len(best) == 1 else reference.shared(file)
    return found


def _note_guesses(claims: list[Claim]) -> None:
    """A match by name alone is a guess, unless the file lies below the folder written."""
    if guesses := [c for c in claims if c.length == 1 and c.place[: len(c.written)] != c.written]:
        table, name = guesses[0].reference
        places = some(list(dict.fromkeys(str(guess.file.parent) for guess in guesses)), 3)
        note(f"{table}: paths such as {name} are matched by name alone, in {places}")
