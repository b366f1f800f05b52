"""Class names that a label table gives back just as they were typed."""

from collections.abc import Iterable, Set
from pathlib import Path
from unicodedata import normalize

from soundscene.base.errors import UsageError, held_notes
from soundscene.data.formats.entries import NO_LABELS, value_of
from soundscene.data.formats.vocabulary import NOTHING_HEARD, UNIDENTIFIED
from soundscene.data.read.class_names import label_sets
from soundscene.model.verdicts.predictions import SILENT

MOST_CHARACTERS = 80


def class_name(typed: str) -> str:
    """A name without stray spaces, and with its accents in one spelling."""
    name = normalize("NFC", " ".join(typed.split()))
    if not 0 < len(name) <= MOST_CHARACTERS or not name.replace("\u200c", "").isprintable():
        raise UsageError(f"a class needs a name of 1 to {MOST_CHARACTERS} printable characters")
    if value_of(name) is None or NOTHING_HEARD.fullmatch(name) or UNIDENTIFIED.fullmatch(name):
        raise UsageError(f"a table reads {name!r} as an empty cell: choose another name")
    if name == SILENT:
        raise UsageError(f"results say {name!r} for digital silence: choose another name")
    return name


def label_cell(classes: Set[str]) -> str:
    """Several classes as one cell."""
    return ";".join(sorted(classes)) or NO_LABELS


def check_readable(sets: Iterable[frozenset[str]]) -> None:
    """Refuse names that would be read as lists, as `frog+wren` is beside `frog` and `wren`."""
    meant = {label_cell(classes): classes for classes in sets}
    with held_notes():
        read = label_sets(Path(), meant)
    for cell, classes in meant.items():
        if read[cell] != classes:
            name = min(classes - read[cell])
            raise UsageError(
                f"a table would read {name!r} as a list of classes: "
                "choose a name without brackets or any of , ; | + &"
            )
