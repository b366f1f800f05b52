"""Delimited text as rows of cells, and cells as lines of text.

Rows are numbered from 1 as a spreadsheet shows them, blank ones included.
"""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, TypeAlias

from soundscene.base.errors import InputError
from soundscene.base.files import AUDIO_SUFFIXES

MOST_BYTES = 100_000_000
MOST_TITLE_ROWS = 100

HeaderTest: TypeAlias = Callable[[list[str]], bool]

_DELIMITERS = "\t;,|"
_FORMULA = re.compile(r"'*\s*[=+\-@]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_CLOCK = re.compile(r"\d+(:[0-5]\d){1,2}(\.\d+)?")
_THOUSANDS_OR_DECIMAL = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_THOUSANDS_MARK = re.compile(r"(?<=\d)(,(?=\d{3}\.)|\.(?=\d{3},)|[\s'](?=\d{3}\b))")
_TIME = re.compile(r"-?\d[\d.,: ]*([eE][+-]?\d+)?")
_SPACED_REGION = re.compile(r" *\d+\.\d+ +\d+\.\d+ +[^\t\d][^\t]*| *")
_QUOTED_OF_NEED = re.compile(r'"(?=.*(,|"".))(([^"]|"")*)"')
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b")) | {ord("\xa0"): " "}


class Row(NamedTuple):
    """A row's number and its cells, without the spaces around them or empty cells at the end."""

    number: int
    cells: list[str]

    def cell(self, column: int | None) -> str:
        """The text in a column, which is empty where the table or the row has no such column."""
        return self.cells[column] if column is not None and column < len(self.cells) else ""


@dataclass(frozen=True)
class Sheet:
    """The rows of a file that hold something: its header, if it has one, and those below it."""

    path: Path
    header: list[str]
    rows: list[Row]
    delimiter: str = ","
    is_workbook: bool = False
    has_ambiguous_clocks: bool = False

    def with_times_in(self, columns: list[int]) -> "Sheet":
        """A spreadsheet stores a typed 1:30 as an hour and a half: only seconds prove h:mm:ss."""
        cells = (row.cell(column) for row in self.rows for column in columns)
        is_ambiguous = self.is_workbook and all(c.endswith(":00") for c in cells if ":" in c)
        return replace(self, has_ambiguous_clocks=is_ambiguous)

    def seconds(self, text: str) -> float:
        """A time written in seconds, as m:ss or as h:mm:ss."""
        plain = unicodedata.normalize("NFKC", text).removesuffix("s").rstrip()
        if _THOUSANDS_OR_DECIMAL.fullmatch(plain) and ("," in plain) != self._has_decimal_commas:
            raise InputError(f"the time {text!r} may be decimal or thousands: write it as 1234.5")
        plain = _THOUSANDS_MARK.sub("", plain).replace(",", ".")
        if not (_NUMBER.fullmatch(plain) or _CLOCK.fullmatch(plain)):
            raise InputError(f"{text!r} is not a time in seconds, m:ss or h:mm:ss")
        if self.has_ambiguous_clocks and plain.count(":") == 2:
            raise InputError(f"the time {text!r} may have been typed as m:ss: write it in seconds")
        return sum(float(part) * 60.0**i for i, part in enumerate(reversed(plain.split(":"))))

    @cached_property
    def _has_decimal_commas(self) -> bool:
        return any(
            re.fullmatch(r"[\d.]+,\d+", cell) and not _THOUSANDS_OR_DECIMAL.fullmatch(cell)
            for row in self.rows
            for cell in row.cells
        )


def check_size(path: Path) -> None:
    """Refuse a table of more than `MOST_BYTES`."""
    with suppress(OSError):  # Reading it gives the cause.
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"{path}: a table may have at most {MOST_BYTES // 10**6} MB")


def read_text(path: Path) -> str:
    """The text of a UTF-8 table."""
    check_size(path)
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror or error}") from error
    except UnicodeDecodeError:
        text = None
    if text is None or "\0" in text:
        raise InputError(f"{path}: is not UTF-8 text: save it as UTF-8 ('CSV UTF-8' in Excel)")
    return text


def read_sheet(path: Path, is_header: HeaderTest, is_unquoted: Callable[[Row], bool]) -> Sheet:
    """Read a table. Its delimiter is the one that reveals a header, or else the most common.

    `is_unquoted` tells from the first row with a tab that a quotation mark is only text.
    """
    text = read_text(path)
    top = text.split("\n", MOST_TITLE_ROWS)[:MOST_TITLE_ROWS]

    def evidence(delimiter: str) -> tuple[bool, int, int]:
        split = [line.split(delimiter) for line in top if delimiter in line]
        return any(map(is_header, split)), len(split), sum(is_file_name(c[0]) for c in split)

    delimiter = max(_DELIMITERS, key=evidence)
    first = next((line for line in top if "\t" in line.strip()), "")
    if all(map(_SPACED_REGION.fullmatch, top)):  # As in a `.lab` file.
        records = [line.split(maxsplit=2) for line in text.split("\n")]
    elif delimiter == "\t" and is_unquoted(Row(1, _trimmed(first.split("\t")))):
        records = _unquoted_records(text)
    else:
        records = _records(path, text, delimiter)
    sheet = sheet_of(path, rows_of(enumerate(records, start=1)), is_header)
    return replace(sheet, delimiter=delimiter)


def sheet_of(path: Path, rows: list[Row], is_header: HeaderTest) -> Sheet:
    """The rows below the first header, or all of them if there is none."""
    for index, row in enumerate(rows[:MOST_TITLE_ROWS]):
        if is_header(row.cells):
            # Tables that were joined end to end repeat their header.
            return Sheet(path, row.cells, [r for r in rows[index:] if r.cells != row.cells])
    return Sheet(path, [], rows)


def rows_of(records: Iterable[tuple[int, Iterable[str]]]) -> list[Row]:
    """Those of some numbered records that hold something."""
    rows = (Row(number, _trimmed(cells)) for number, cells in records)
    return [row for row in rows if row.cells]


def _records(path: Path, text: str, delimiter: str) -> list[list[str]]:
    records: list[list[str]] = []
    padding = re.compile(rf'(?<=") +(?={re.escape(delimiter)}|$)', re.MULTILINE)
    lines = io.StringIO(padding.sub("", text))
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))  # A cell may list many regions.
    try:
        records.extend(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error as error:
        if delimiter == "\t":
            return _unquoted_records(text)
        message = f"{path}, row {len(records) + 1}: check its quotation marks ({error})"
        raise InputError(message) from error
    # Two stray quotation marks would swallow the rows between them.
    if delimiter == "\t" and any("\n" in c and "\t" in c for cells in records for c in cells):
        return _unquoted_records(text)
    return records


def _unquoted_records(text: str) -> list[list[str]]:
    return [list(map(_as_typed, line.split("\t"))) for line in text.split("\n")]


def _as_typed(cell: str) -> str:
    """A cell without the quoting that a spreadsheet adds around a comma or a quotation mark."""
    quoted = _QUOTED_OF_NEED.fullmatch(cell)
    return quoted[2].replace('""', '"') if quoted else cell


def _trimmed(record: Iterable[str]) -> list[str]:
    cells = [_unguarded(cell.translate(_INVISIBLE).strip()) for cell in record]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def is_time(cell: str) -> bool:
    """Whether a cell looks like a number or a clock's time."""
    return bool(_TIME.fullmatch(cell))


def is_file_name(cell: str) -> bool:
    """Whether a cell ends like the name of an audio or video file."""
    return cell[cell.rfind(".") :].lower() in AUDIO_SUFFIXES


def heading(cell: str) -> str:
    """A column's name without case, spaces or punctuation: `Start (s)` is `starts`."""
    return re.sub(r"[\W_]+", "", cell.casefold())


def csv_line(cells: Iterable[object], delimiter: str = ",") -> str:
    """A line of CSV in which no cell is a formula to a spreadsheet."""
    return delimiter.join(_quoted(_guarded(str(cell))) for cell in cells) + "\n"


def tab_line(cells: Iterable[object]) -> str:
    """A line of a format that has no quoting, so tabs and line breaks in a cell become spaces."""
    return "\t".join(" ".join(str(c).replace("\t", " ").splitlines()) for c in cells) + "\n"


def cell_text(value: object) -> str:
    """A result as a cell. Truth is spelled as in JSON, and what was not measured is empty."""
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else f"{value:.9g}" if isinstance(value, float) else str(value)


def _quoted(cell: str) -> str:
    # Semicolons and tabs too: some spreadsheets split on them, which could expose a formula.
    return '"' + cell.replace('"', '""') + '"' if re.search(r'[",;\t\r\n]', cell) else cell


def _guarded(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def _unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
