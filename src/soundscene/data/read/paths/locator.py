"""Finding the recordings that label files refer to.

A path that leads to a file is taken as written. Any other is matched by its longest common suffix
with the recordings near the labels. A label file that names no recording stands for a path of its
own folder and name, which is how a parallel tree is matched. Not every neighbouring folder is
searched, as one may be another data set with the same names.
"""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from pathlib import Path

from soundscene.data.folds import side_of
from soundscene.data.read.audio_files import contents, files_under, is_audio
from soundscene.data.read.paths.matching import AS_WRITTEN, Pairing, PathEnds, resolved
from soundscene.data.read.paths.references import (
    Found,
    Parts,
    Reference,
    is_absolute,
    loosely,
    parts_of,
    stems_of,
)

_AUDIO_WORD = "(audio|wavs?|flacs?|mp3s?|oggs?|sounds?|recordings?|clips)"
_AUDIO_FOLDER = re.compile(rf"(.*[ ._-])?{_AUDIO_WORD}|{_AUDIO_WORD}[ ._-].*", re.IGNORECASE)


class Locator:
    """Finds recordings among those given, or else in and around a folder of labels.

    A name may differ in case, in the spelling of its accents, or by having no extension.
    """

    def __init__(self, folder: Path, recordings: Sequence[Path] = ()) -> None:
        self._folder, self._given = folder, recordings
        self._listing = cache(_listing)
        self._parts = cache(parts_of)

    def is_side_file(self, table: Path) -> bool:
        """Whether a file is named after a recording."""
        return any(stem in self._ends for stem in stems_of(table))

    def is_namesake(self, table: Path) -> bool:
        """Whether a file's name starts with a recording's, whatever follows."""
        name = loosely(table.name)
        return any(name[: mark.start()] in self._ends for mark in re.finditer(r"[\W_]", name))

    def locate(self, references: Iterable[Reference]) -> Found:
        """The recording of each reference. Two different paths never lead to one file."""
        by_table = defaultdict(list)
        for reference in dict.fromkeys(references):
            by_table[reference.table].append(reference)
        found: Found = {}
        for table, own in by_table.items():
            found |= self._as_written(table, [name for _, name in own if name])
            found |= self._beside(table, own, found)
        if lost := [one for own in by_table.values() for one in own if one not in found]:
            found |= self._by_their_ends(lost, found)
        return found

    def _as_written(self, table: Path, names: list[str]) -> Found:
        relative = [name for name in names if not is_absolute(name)]
        files = self._from_one_base(table, relative) if relative else {}
        found: Found = {}
        if 2 * len(files) >= len(relative):
            # The base folder is known, so a file of that name elsewhere is another recording.
            absent = (Reference(table, name) for name in relative if name not in files)
            found = {reference: reference.missing() for reference in absent}
        files |= self._existing(Path(), filter(is_absolute, names))
        return found | {Reference(table, name): file for name, file in files.items()}

    def _from_one_base(self, table: Path, names: list[str]) -> dict[str, Path]:
        """The files that exist among `names`, from the one folder in which most of them do."""
        best: dict[str, Path] = {}
        for base in _bases(table):
            best = max(best, self._existing(base, names), key=len)
            if len(best) > len(names) / 2:
                break
        return best

    def _existing(self, base: Path, names: Iterable[str]) -> dict[str, Path]:
        return {name: file for name in names if (file := self._file(base, name))}

    def _file(self, base: Path, name: str) -> Path | None:
        # A backslash may be part of a name, or Windows' separator.
        for spelling in dict.fromkeys((name, name.replace("\\", "/"))):
            if os.path.isfile(path := base / spelling):
                return path
        alike = self._listing(path.parent).get(loosely(path.name), [])
        return alike[0] if len(alike) == 1 else None

    def _beside(self, table: Path, references: list[Reference], known: Found) -> Found:
        """The recording beside a side file, for no path or for a lone stale one of its name."""
        listing = self._listing(table.parent)
        files = next((listing[stem] for stem in stems_of(table) if stem in listing), [])
        found: Found = {}
        for reference in references if files else ():
            if reference.name is None:
                found[reference] = files[0] if len(files) == 1 else reference.ambiguous(files)
            elif len(references) == 1 and reference not in known:
                for file in files:
                    if loosely(file.name) == reference.parts()[-1]:
                        found[reference] = file
        return found

    def _by_their_ends(self, lost: list[Reference], known: Found) -> Found:
        ends = self._ends_for(lost)
        found: Found = {}
        pairings = [self._pairing(*pair, AS_WRITTEN) for pair in _files_in(known)]
        for reference in lost:
            names = reference.names()
            name = next((name for name in names if name in ends), "")
            near = self._parts(reference.table.parent)
            files, length = ends.match(self._folders(reference), name, near)
            if len(files) == 1:
                pairings.append(self._pairing(reference, files[0], length))
            else:
                found[reference] = reference.ambiguous(files) if files else reference.missing()
        return found | resolved(pairings)

    def _pairing(self, reference: Reference, file: Path, length: float) -> Pairing:
        return Pairing(reference, self._folders(reference), file, self._parts(file.parent), length)

    def _folders(self, reference: Reference) -> Parts:
        """The folders of a reference's path, which start at its table unless it is absolute."""
        start = () if is_absolute(reference.name or "") else self._parts(reference.table.parent)
        return start + reference.folders()

    def _ends_for(self, references: list[Reference]) -> PathEnds:
        paths = (name for _, name in references if name)
        if not self._given and (named := recordings_named(self._folder, paths)):
            return PathEnds(distinct([*self._recordings, *named]))
        return self._ends

    @cached_property
    def _ends(self) -> PathEnds:
        return PathEnds(self._recordings)

    @cached_property
    def _recordings(self) -> Sequence[Path]:
        return self._given or recordings_around(self._folder)


def _bases(table: Path) -> Iterator[Path]:
    """The folders from which a table's paths may start, likeliest first."""
    here, parent = table.parent, above(table.parent)
    yield from (here, here / table.stem)
    if side := side_of(table.stem):  # Such as `audio_train` for `train.csv`.
        yield from (p for p in (*contents(here), *contents(parent)) if side_of(p.name) == side)
    # The last is for the tables that `predict` writes, whose paths are as they were typed.
    yield from (here / "audio", parent / "audio", parent, Path())


def _files_in(found: Found) -> list[tuple[Reference, Path]]:
    return [(reference, file) for reference, file in found.items() if isinstance(file, Path)]


def _listing(folder: Path) -> dict[str, list[Path]]:
    listing = defaultdict(list)
    for file in filter(is_audio, contents(folder) if os.path.isdir(folder) else []):
        listing[loosely(file.name)].append(file)
        listing[loosely(file.stem)].append(file)
    return dict(listing)


def above(folder: Path) -> Path:
    """A folder's parent, also for `.` and `..`."""
    return folder.parent if folder.name not in ("", "..") else folder / ".."


def recordings_around(folder: Path) -> list[Path]:
    """Those under a folder, directly above it, and in audio folders beside it or its parent."""
    beside = (path for level in _levels_above(folder) for path in contents(level))
    trees = [folder, *(path for path in beside if _AUDIO_FOLDER.fullmatch(path.name))]
    files = [file for tree in trees if os.path.isdir(tree) for file in files_under(tree)]
    return distinct(filter(is_audio, [*files, *contents(above(folder))]))


def recordings_named(folder: Path, paths: Iterable[str]) -> list[Path]:
    """Those in the folders that some paths end in, if these lie beside a folder or its parent."""
    written = {posixpath.dirname(path.replace("\\", "/")).strip("/") for path in paths}
    split = [[part for part in path.split("/") if part] for path in written]
    tails = sorted({"/".join(parts[start:]) for parts in split for start in range(len(parts))})
    places = (level / tail for level in _levels_above(folder) for tail in tails)
    return [
        file
        for place in filter(os.path.isdir, places)
        for file in contents(place)
        if is_audio(file)
    ]


def distinct(files: Iterable[Path]) -> list[Path]:
    """Each file once, by the first path that reaches its folder."""
    real = cache(Path.resolve)
    first: dict[tuple[Path, str], Path] = {}
    for file in files:
        first.setdefault((real(file.parent), file.name), file)
    return list(first.values())


def _levels_above(folder: Path) -> tuple[Path, Path]:
    return above(folder), above(above(folder))
