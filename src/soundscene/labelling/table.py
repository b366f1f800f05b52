"""A label table that is changed in place, and that others may change too.

The file is the only record. Each change reads it afresh under a lock, rewrites only the rows that
it concerns, and replaces the file whole, so a kill leaves either the old table or the new one.
"""

import codecs
import csv
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import TypeAlias
from unicodedata import normalize

from filelock import FileLock, Timeout

from soundscene.audio.clips import Excerpt
from soundscene.base.errors import InputError, UsageError, held_notes
from soundscene.base.files import check_writable, replacing
from soundscene.data.formats import columns, csv_tables
from soundscene.data.formats.cells import (
    Row,
    Sheet,
    check_size,
    csv_line,
    heading,
    read_sheet,
    rows_of,
)
from soundscene.data.formats.entries import NO_LABELS, row_problem, value_of
from soundscene.data.formats.vocabulary import NOTHING_HEARD, REST_COLUMN, UNHEARD, UNIDENTIFIED
from soundscene.data.read.class_names import label_sets
from soundscene.data.read.label_tables import references_of
from soundscene.data.read.paths.locator import Locator
from soundscene.data.read.paths.references import Reference
from soundscene.model.verdicts.predictions import SILENT

# Each window's classes. In a change, None takes a window out of the table.
Answers: TypeAlias = Mapping[Excerpt, frozenset[str] | None]

_ROLES = ["path", "start", "end", "label"]
_HEADER = [*_ROLES, REST_COLUMN]
_PATIENCE = 10  # Seconds to wait for another server's change.
_OTHER_TIMES = re.compile("ms|milli")
_MOST_CHARACTERS = 80


class LabelTable:
    """A CSV file's windows and their classes, as of the last `refresh`.

    `problems` are the rows that `train` could not use; they are kept as they are. New rows spell
    the recordings' `folders` as they are given here, links and all.
    """

    def __init__(self, path: Path, folders: Iterable[Path] = ()) -> None:
        check_writable(path)
        self.path = path
        self._folders = {_real_folder(folder.absolute()): folder for folder in folders}
        self.labels: dict[Excerpt, frozenset[str]] = {}
        self.problems: list[str] = []
        self.content = b""
        self._sheet = Sheet(path, _HEADER, [])
        self._columns = {name: index for index, name in enumerate(_ROLES)}
        self._rows: dict[Excerpt, list[Row]] = {}
        # By heading, so that undoing a removal brings back what was typed in other columns.
        self._removed: dict[Excerpt, dict[str, str]] = {}
        self.refresh()

    def refresh(self) -> None:
        """Take in whatever has been changed in the file."""
        if (content := self._read()) == self.content:
            return
        if not content:  # An editor may be half way through saving it.
            raise InputError(f"{self.path}: is gone or empty: put it back, or run `label` again")
        with held_notes():  # `train` will give them.
            self._parse()
        self.content = content

    def change(self, answers: Answers) -> Answers:
        """Save some windows' classes, and return the change that undoes it."""
        if not answers:
            return {}
        with self._locked():
            self.refresh()
            before = {window: self.labels.get(window) for window in answers}
            if before != answers:
                self._write(self._edited(answers))
                self.refresh()
        return before

    def _name_of(self, window: Excerpt) -> str:
        """A window's file as the table spells it: from its own folder, so both can be moved."""
        file, here = Path(window.path), self.path.parent
        given = self._folders.get(file.parent, file.parent) / file.name
        with suppress(ValueError):  # On Windows, no relative path leads to another drive.
            for name in os.path.relpath(given, here), os.path.relpath(file, here.resolve()):
                if canonical(here / name) == file:  # After a link, `..` may lead elsewhere.
                    return Path(name).as_posix()
        return file.as_posix()

    def _read(self) -> bytes:
        check_size(self.path)
        try:
            return self.path.read_bytes()
        except FileNotFoundError:
            return b""
        except OSError as error:
            raise InputError(f"{self.path}: cannot be read: {error.strerror}") from error

    def _parse(self) -> None:
        sheet = read_sheet(self.path, lambda cells: columns.is_header(cells, {}), lambda row: False)
        found = columns.find_columns(sheet, {}) if sheet.header else {}
        if not set(_ROLES) <= set(found) or any(
            _OTHER_TIMES.search(heading(sheet.header[found[role]])) for role in ("start", "end")
        ):
            raise InputError(
                f"{self.path}: is not a table with the columns path, start, end (in seconds) "
                "and label, so it is left alone: add those, or name another file"
            )
        table = csv_tables.read_table(sheet, {})
        files = Locator(self.path.parent).locate(references_of(table) if table.entries else [])
        sets = label_sets(self.path, (entry.label for entry in table.entries))
        by_number, problems = {row.number: row for row in sheet.rows}, list(table.problems)
        rows, labels = defaultdict(list), defaultdict[Excerpt, frozenset[str]](frozenset)
        for entry in table.entries:
            if isinstance(file := files[Reference(self.path, entry.file)], str):
                problems.append(row_problem(self.path, entry.row, file))
                file = self.path.parent / str(entry.file)  # Its class can still be renamed.
            window = Excerpt(canonical(file), *entry.span or ())
            rows[window].append(by_number[entry.row])
            labels[window] |= sets[entry.label]
        self._sheet, self._columns, self._rows = sheet, found, dict(rows)
        self.labels, self.problems = dict(labels), list(map(str, problems))

    def _edited(self, answers: Answers) -> str:
        """The file's text with some answers in it."""
        delimiter, column = self._sheet.delimiter, self._columns["label"]
        text = self.content.decode("utf-8-sig") or csv_line(_HEADER)
        records, ending = _records(text, delimiter), "\r\n" if "\r\n" in text else "\n"
        if not records[-1].endswith(("\n", "\r")):
            records[-1] += ending

        def line(cells: list[str]) -> str:
            padded = cells + [""] * (len(header) - len(cells))
            return csv_line(padded, delimiter).removesuffix("\n") + ending

        if REST_COLUMN not in (header := self._sheet.header):
            rows = rows_of(
                enumerate(csv.reader(records, delimiter=delimiter, skipinitialspace=True))
            )
            places = [row.number for row in rows if row.cells == header]
            header = [*header, REST_COLUMN]
            for place in places:
                records[place] = line(header)
        for window, classes in answers.items():
            for number, cells in self._rows.get(window) or [self._new_row(window, header)]:
                labelled = [*cells[:column], _label_cell(classes or set()), *cells[column + 1 :]]
                record = "" if classes is None else line(labelled)
                if classes is None and number:
                    self._removed[window] = dict(zip(header, cells, strict=False))
                if number:
                    records[number - 1] = record
                else:
                    records.append(record)
        return "".join(records)

    def _new_row(self, window: Excerpt, header: list[str]) -> Row:
        """A row with no number yet. It takes any group and fold from another of its recording."""
        name, former = self._name_of(window), self._removed.get(window, {})
        cells = [former.get(title, "") for title in header]
        is_text = name.encode(errors="replace").decode() == name
        if not is_text or rows_of([(1, [name])])[0].cells != [name]:
            raise InputError(f"{name!a}: a table cannot hold this name: rename the file")
        sibling = next((r[0] for one, r in self._rows.items() if one.path == window.path), None)
        if sibling:
            for role in {"group", "fold"} & set(self._columns):
                cells[self._columns[role]] = sibling.cell(self._columns[role])
        is_comma = any("," in row.cell(self._columns["end"]) for row in self._sheet.rows)
        for role, time in {"start": window.start, "end": window.end}.items():
            cells[self._columns[role]] = f"{time:.10g}".replace(".", "," if is_comma else ".")
        cells[self._columns["path"]] = name
        cells[header.index(REST_COLUMN)] = UNHEARD
        return Row(0, cells)

    def _write(self, text: str) -> None:
        if self.content and not self.path.stat().st_mode & 0o200:
            raise InputError(f"{self.path}: is write-protected")
        mark = codecs.BOM_UTF8 if self.content.startswith(codecs.BOM_UTF8) else b""
        with replacing(self.path) as file:
            file.write(mark + text.encode())
            if self._read() != self.content:
                raise InputError(f"{self.path}: another program has just saved it: answer again")

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """The system releases this lock when its holder dies."""
        real = self.path.resolve()
        try:
            with FileLock(real.with_name(f".{real.name.lstrip('.')}.lock"), timeout=_PATIENCE):
                yield
        except Timeout as error:
            raise InputError(f"{self.path}: another `label` is holding it: answer again") from error
        except OSError as error:
            raise InputError(f"{self.path}: cannot be written: {error.strerror}") from error


def canonical(file: Path) -> Path:
    """One spelling of a file's path, however its folder was reached. It keeps the file's name."""
    return _real_folder(file.absolute().parent) / file.name


@lru_cache(maxsize=1024)
def _real_folder(folder: Path) -> Path:
    """An absolute folder without links."""
    return Path(os.path.realpath(folder))


def _records(text: str, delimiter: str) -> list[str]:
    """The text of each row of a table, which may run over several lines."""
    lines = re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", text)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    ends = [reader.line_num for _ in reader]
    return ["".join(lines[first:last]) for first, last in zip([0, *ends], ends, strict=False)]


def class_name(typed: str) -> str:
    """A name without stray spaces, and with its accents in one spelling."""
    name = normalize("NFC", " ".join(typed.split()))
    if not 0 < len(name) <= _MOST_CHARACTERS or not name.replace("\u200c", "").isprintable():
        raise UsageError(f"a class needs a name of 1 to {_MOST_CHARACTERS} printable characters")
    if value_of(name) is None or NOTHING_HEARD.fullmatch(name) or UNIDENTIFIED.fullmatch(name):
        raise UsageError(f"a table reads {name!r} as an empty cell: choose another name")
    if name == SILENT:
        raise UsageError(f"results say {name!r} for digital silence: choose another name")
    return name


def _label_cell(classes: Set[str]) -> str:
    """Several classes as one cell."""
    return ";".join(sorted(classes)) or NO_LABELS


def check_readable(sets: Iterable[frozenset[str]]) -> None:
    """Refuse names that would be read as lists, as `frog+wren` is beside `frog` and `wren`."""
    meant = {_label_cell(classes): classes for classes in sets}
    with held_notes():
        read = label_sets(Path(), meant)
    for cell, classes in meant.items():
        if read[cell] != classes:
            name = min(classes - read[cell])
            raise UsageError(
                f"a table would read {name!r} as a list of classes: "
                "choose a name without brackets or any of , ; | + &"
            )
