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
        self._nodes: dict[str, _Node] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._by_name

    def match(self, folders: Parts, name: str, near: Parts) -> Match:
        """The longest matching end of a loose path. Of equal ones, those closest to `near`."""
        if name not in self._by_name:
            return Match([], 0)
        if name not in self._nodes:
            self._nodes[name] = _Node(self._by_name[name], 1)
        node = self._nodes[name]
        for folder in reversed(folders):
            if folder not in node.longer:
                break
            node = node.longer[folder]
        return Match(node.closest(near), node.length)


class _Node:
    """Files whose paths share their last `length` parts.

    Its indices keep the search linear when thousands of folders hold the same names.
    """

    def __init__(self, files: list[_File], length: int) -> None:
        self.files, self.length = files, length

    @cached_property
    def longer(self) -> "dict[str, _Node]":
        by_folder = defaultdict(list)
        for file in self.files:
            if len(file.folders) >= self.length:
                by_folder[file.folders[-self.length]].append(file)
        return {name: _Node(files, self.length + 1) for name, files in by_folder.items()}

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


class Pairing(NamedTuple):
    """A reference with its folders as `written`, and a file that its last `length` parts match."""

    reference: Reference
    written: Parts
    file: Path
    place: Parts
    length: float


def resolved(pairings: list[Pairing]) -> Found:
    """The file of each pairing that is not as written, unless it is only a namesake."""
    # A label file's own folder and a path inside a table may well lead to one place.
    of_paths = [pairing for pairing in pairings if pairing.reference.name]
    of_side_files = [pairing for pairing in pairings if not pairing.reference.name]
    found = _resolved(of_paths) | _resolved(of_side_files)
    _note_guesses([pairing for pairing in of_paths if found.get(pairing.reference) == pairing.file])
    return found


def _resolved(pairings: list[Pairing]) -> Found:
    longest_from: defaultdict[Parts, float] = defaultdict(float)
    longest_to: defaultdict[Parts, float] = defaultdict(float)
    rivals: defaultdict[tuple[Parts, str], dict[float, set[Parts]]] = defaultdict(dict)
    for reference, written, file, place, length in pairings:
        longest_to[place] = max(longest_to[place], length)
        rivals[place, file.name].setdefault(length, set()).add(written)
        # A few paths that are right as written say nothing of where a table's others are.
        if length != AS_WRITTEN or not reference.name:
            longest_from[written] = max(longest_from[written], length)
    found: Found = {}
    for reference, written, file, place, length in pairings:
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


def _note_guesses(pairings: list[Pairing]) -> None:
    """A match by name alone is a guess, unless the file lies below the folder written."""
    if guesses := [p for p in pairings if p.length == 1 and p.place[: len(p.written)] != p.written]:
        table, name = guesses[0].reference
        places = some(list(dict.fromkeys(str(guess.file.parent) for guess in guesses)), 3)
        note(f"{table}: paths such as {name} are matched by name alone, in {places}")
