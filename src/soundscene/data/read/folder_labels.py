"""The label files in a folder, and whether they or its subfolders give its labels."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence, Set
from contextlib import suppress
from pathlib import Path

from soundscene.base.errors import InputError, held_notes, note, some
from soundscene.data.dataset import Dataset
from soundscene.data.formats.columns import Named
from soundscene.data.formats.entries import LabelFile
from soundscene.data.formats.label_files import BlankFileError, read_label_file
from soundscene.data.formats.vocabulary import JSON_SUFFIX, LABEL_SUFFIXES, UNREAD_SUFFIXES
from soundscene.data.read.audio_files import is_audio
from soundscene.data.read.label_tables import from_label_files, references_of
from soundscene.data.read.paths.locator import Locator
from soundscene.data.read.paths.references import Found

# Hugging Face's table, which overrules the names of the folders.
_METADATA = "metadata"
# A competition's example of an entry, whose labels are placeholders.
_SUBMISSION = re.compile("submission", re.IGNORECASE)
_LABEL_WORD = re.compile(r"(?<![a-z])(label|annotation|selection|table|birdnet)", re.IGNORECASE)


class FolderTables:
    """Every file below a folder that could hold labels, read once.

    Side files are named after a recording and mark parts of it. Tables are the other label files.
    """

    def __init__(self, root: Path, files: Iterable[Path], recordings: list[Path], named: Named):
        self._root, self._recordings, self._named = root, recordings, named
        self._locator = Locator(root, recordings)
        self._side_files: list[LabelFile] = []
        self._tables: list[LabelFile] = []
        self._unread: dict[Path, InputError] = {}
        self._notes: dict[Path, list[str]] = {}
        # Excel keeps a `~$` file beside a workbook that is open.
        candidates = [one for one in files if not is_audio(one) and not one.name.startswith("~$")]
        for path in filter(self._could_be_labels, candidates):
            with held_notes() as self._notes[path]:
                self._add(path)

    def dataset(self, classes: Set[str]) -> Dataset | None:
        """What the label files say, unless the folders that could be `classes` are likelier."""
        side_files = self._credible(self._side_files, classes)
        tables = [] if any(map(_is_timed, side_files)) else self._usable_tables(classes)
        if not (used := tables or self._usable_side_files(side_files, classes)):
            return None
        with held_notes() as notes:
            found = self._locator.locate(ref for table in used for ref in references_of(table))
        covered = {file for file in found.values() if isinstance(file, Path)}
        bare = [file.name for file in self._recordings if file not in covered]
        if classes and not self._named and self._are_strays(used, len(covered)):
            return None
        if overlap := _overlap(found):
            if tables:
                raise InputError(f"{self._root}: {overlap}: name the label table itself")
            note(f"{self._root}: {overlap}, and both are used: move one away if that is wrong")
        if chosen := [t.path for t in tables if t.path.stem != _METADATA or len(classes) > 1]:
            note(f"{self._root}: the labels are read from {_names(chosen)}")
        for message in (*self._notes_of(used), *notes):
            note(message)
        if bare and covered:
            want = "a label" if tables else "a label file"
            note(f"{self._root}: left out for want of {want}: {some(bare)}")
        self.note_unused("the labels are taken from other files", used)
        return from_label_files(self._root, used, found, splits_below=self._root)

    def note_unused(self, instead: str, used: Sequence[LabelFile] = ()) -> None:
        """Name the label files that are overruled, or that could not be read."""
        paths = {table.path for table in used}
        tables = (*self._side_files, *self._tables)
        if unused := [one.path for one in tables if one.entries and one.path not in paths]:
            note(
                f"{self._root}: {instead}, and {_names(unused)} is not used: "
                "name a label file, or a folder of them, to use it"
            )
        if unread := [path for path in self._unread if path not in paths]:
            note(
                f"{self._root}: {instead}; to use {_names(unread)}, name it instead "
                f"({self._unread[unread[0]]})"
            )

    def refusal(self, advice: str) -> InputError:
        """The error for a folder with no labels: why a table failed, if one did, and `advice`."""
        if not self._unread:
            return InputError(f"{self._root}: has no class folders: {advice}")
        cause, names = next(iter(self._unread.values())), _names(list(self._unread))
        return InputError(
            f"{cause}. {self._root} has no class folders either: "
            f"mend and name the label table itself ({names}), {advice}"
        )

    def _could_be_labels(self, path: Path) -> bool:
        if _has_known_ending(path) or path.suffix.lower() == JSON_SUFFIX:
            return True
        return self._is_named_like_labels(path) and _is_text(path)

    def _is_named_like_labels(self, path: Path) -> bool:
        is_meta = "meta" in path.stem.lower()
        return is_meta or bool(_LABEL_WORD.search(path.name)) or self._locator.is_namesake(path)

    def _add(self, path: Path) -> None:
        is_side_file = self._locator.is_side_file(path)
        try:
            table = read_label_file(path, self._named)
        except BlankFileError as error:
            table = LabelFile(path, [], [] if is_side_file else [error], is_empty=True)
        except InputError as error:
            table = LabelFile(path, [], [error])
        if is_side_file and (_is_timed(table) or (not table.entries and _has_known_ending(path))):
            self._side_files.append(table)
        elif table.entries:
            self._tables.append(table)
        is_prose = path.suffix.lower() in (".txt", JSON_SUFFIX)
        if (
            not table.entries
            and table.problems
            and (not is_prose or self._is_named_like_labels(path))
        ):
            self._unread[path] = table.problems[0]

    def _credible(self, tables: list[LabelFile], classes: Set[str]) -> list[LabelFile]:
        """Those that may be used. A guessed column may be a licence, so it overrules no classes."""
        has_rivals = len(classes) > 1 and not self._named
        credible = [table for table in tables if not (table.is_guessed and has_rivals)]
        # Beside files with a usual ending, the others may be their backups.
        usual = [table for table in credible if _has_known_ending(table.path)]
        return usual if any(table.entries for table in usual) else credible

    def _usable_side_files(self, side_files: list[LabelFile], classes: Set[str]) -> list[LabelFile]:
        """Side files without a region count only if nothing else can, or if named like labels."""
        depth = len(self._root.parts)
        places = ("/".join(table.path.parts[depth:]) for table in side_files)
        are_labels = any(map(_is_timed, side_files)) or any(map(_LABEL_WORD.search, places))
        return side_files if are_labels or not classes else []

    def _usable_tables(self, classes: Set[str]) -> list[LabelFile]:
        tables = [
            t for t in self._credible(self._tables, classes) if not _SUBMISSION.search(t.path.stem)
        ]
        if metadata := [table for table in tables if table.path.stem == _METADATA]:
            return metadata
        if self._named or not classes:
            return tables
        # Regions with other labels show that the folders are sites or dates. A lone folder is not a
        # class either.
        rivals = (table for table in tables if _is_timed(table) or len(classes) == 1)
        return [table for table in rivals if classes.isdisjoint(e.label for e in table.entries)]

    def _are_strays(self, used: list[LabelFile], covered: int) -> bool:
        """Whether label files cover few recordings, and have no tree of their own beside them."""
        # A side file that cannot be read still shows how its recording was labelled.
        unread = [table.path.name for table in used if not table.entries and table.problems]
        covered += len(list(filter(_LABEL_WORD.search, unread)))
        depth = len(self._root.parts)
        tops = {file.parts[depth] for file in self._recordings}
        are_apart = len(tops) == 1 and all(table.path.parts[depth] not in tops for table in used)
        return 2 * covered < len(self._recordings) and not are_apart

    def _notes_of(self, tables: list[LabelFile]) -> Iterator[str]:
        """The notes from reading some files. One that many files share is given once."""
        paths = defaultdict(list)
        for path in (table.path for table in tables):
            for message in self._notes[path]:
                paths[message.removeprefix(f"{path}: ")].append(str(path))
        return (f"{some(own, 3)}: {message}" for message, own in paths.items())


def _overlap(found: Found) -> str | None:
    """Two label files of one recording, which may be a draft or a model's output and the truth."""
    owners: dict[Path, Path] = {}
    for (table, _), file in found.items():
        if isinstance(file, Path) and owners.setdefault(file, table) != table:
            return f"{owners[file]} and {table} both label {file.name}"
    return None


def _is_timed(table: LabelFile) -> bool:
    return any(entry.span for entry in table.entries)


def _has_known_ending(path: Path) -> bool:
    return path.suffix.lower() in LABEL_SUFFIXES | UNREAD_SUFFIXES


def _is_text(path: Path) -> bool:
    """Whether a file starts unlike the pictures and arrays that are kept beside recordings."""
    if not os.path.isfile(path):
        return False
    with suppress(OSError), path.open("rb") as file:
        return b"\0" not in file.read(1024)
    return True  # Reading it gives the cause.


def _names(paths: Sequence[Path]) -> str:
    return some([path.name for path in paths], 3)
