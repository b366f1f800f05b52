"""The classes in a cell or a folder's name: a list or one name, in one spelling."""

import json
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from html.entities import html5
from itertools import pairwise
from pathlib import Path

from soundscene.base.errors import note, some

# A comma in a name is followed by a space, or lies within a number.
_SEPARATOR = re.compile(r"[;|]|(?<!\d),(?!\s)|,(?![\s\d])")
_AMBIGUOUS_SEPARATOR = re.compile(r"[,+&\n]")
# Marks within an HTML entity, or in brackets after a name, belong to that name.
_WITHIN_A_NAME = re.compile(r"&(#\d+|#[xX][\da-fA-F]+|\w+);|(?<=\w) ?(\([^()]*\)|\[[^][]*\])")
_NUMBERS = re.compile(r"\d+(,\d+)+")
_QUOTED = r"""(?:"(?:[^"\\]|\\.)*"|'[^']*')"""
# As JSON, Python and NumPy write a list.
_LITERAL = re.compile(rf"[\[{{(](?:[\s,]*(?:{_QUOTED}|-?\d++))*+[\s,]*[\]}})]")
_NUMPY_SCALAR = re.compile(rf"np\.\w+\(({_QUOTED}|-?\d+)\)")
_LONGEST_CODE = 2
_ITEM = re.compile(rf"{_QUOTED}|-?\d+")


def label_sets(source: Path, texts: Iterable[str]) -> dict[str, frozenset[str]]:
    """The classes that each of a data set's label texts stands for.

    Semicolons, bars and commas without a space always separate. `frog, wren` and `frog+wren` are
    lists where the other labels show their parts to be classes.
    """
    literals, listed = {}, {}
    for text in dict.fromkeys(texts):
        plain = _NUMPY_SCALAR.sub(r"\1", text)
        if _LITERAL.fullmatch(plain) and not re.fullmatch(r"\(\d*\)", plain):
            literals[text] = frozenset(filter(None, map(_unquoted, _ITEM.findall(plain))))
        else:
            listed[text] = _split(_SEPARATOR, text)
    names = {name for names in (*literals.values(), *listed.values()) for name in names}
    lists = _proven_lists(source, names)
    return literals | {
        text: frozenset(part for name in names for part in lists.get(name, [name]))
        for text, names in listed.items()
    }


def one_spelling(
    source: Path | str, sets: dict[str, frozenset[str]], texts: Iterable[str]
) -> dict[str, frozenset[str]]:
    """Classes that differ only in case, spaces or a full stop, in their commonest spelling."""
    spellings = defaultdict(list)
    for name, _ in Counter(name for text in texts for name in sorted(sets[text])).most_common():
        plain = " ".join(unicodedata.normalize("NFKC", name).rstrip(".").split())
        spellings[plain.casefold()].append(name)
    usual: dict[str, str] = {}
    for key, names in spellings.items():
        if len(names) > 1:
            # Case tells short codes apart, such as the syllables `a` and `A` of a bird's song.
            is_code = len(key) <= _LONGEST_CODE
            usual |= {} if is_code else dict.fromkeys(names, names[0])
            outcome = "different classes" if is_code else f"one class, {names[0]!r}"
            note(f"{source}: {' and '.join(map(repr, names))} are read as {outcome}")
    return {text: frozenset(usual.get(name, name) for name in own) for text, own in sets.items()}


def _unquoted(item: str) -> str:
    with suppress(ValueError):
        if item[0] == '"':
            return unicodedata.normalize("NFC", json.loads(item, strict=False)).strip()
    return item[1:-1] if item[0] in "'\"" else item


def _split(separator: re.Pattern[str], text: str) -> list[str]:
    cuts = [mark.start() for mark in separator.finditer(_WITHIN_A_NAME.sub(_masked, text))]
    parts = (text[cut + 1 : end].strip() for cut, end in pairwise([-1, *cuts, len(text)]))
    return (list(filter(None, parts)) or [text]) if cuts else [text]


def _masked(match: re.Match[str]) -> str:
    """Letters in place of a match, unless it only resembles an entity, as in `R&B;jazz`."""
    entity = match[1]
    is_lookalike = entity and entity[0] != "#" and f"{entity};" not in html5
    return match[0] if is_lookalike else "x" * len(match[0])


def _proven_lists(source: Path, names: set[str]) -> dict[str, list[str]]:
    """The parts of those names that are lists after all."""
    split = {name: _split(_AMBIGUOUS_SEPARATOR, name) for name in sorted(names)}
    ambiguous = {
        name: parts
        for name, parts in split.items()
        if len(parts) > 1 and (_NUMBERS.fullmatch(name) or not names.isdisjoint(parts))
    }
    proven = {name: parts for name, parts in ambiguous.items() if names.issuperset(parts)}
    # Once a separator is proven, a list with it may hold a class that never comes alone.
    separators = {mark for name in proven for mark in _AMBIGUOUS_SEPARATOR.findall(name)}
    likely = {
        name: parts
        for name, parts in ambiguous.items()
        if name not in proven and separators.issuperset(_AMBIGUOUS_SEPARATOR.findall(name))
    }
    if likely:
        shown = some(list(map(repr, likely)), 3)
        note(f"{source}: read as several labels: {shown}; if one is a name, drop its separator")
    if kept := [name for name in ambiguous if name not in proven and name not in likely]:
        shown = some(list(map(repr, kept)), 3)
        note(f"{source}: read as one class each: {shown}; put a semicolon between several labels")
    return proven | likely
