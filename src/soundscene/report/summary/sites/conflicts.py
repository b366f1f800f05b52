"""Dividing recordings that their folders put at one site, where the files show several."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, TypeAlias

from soundscene.audio.clock_time.timestamps import Timestamp
from soundscene.audio.reader import open_audio
from soundscene.base.errors import InputError, held_notes
from soundscene.model.describe.analysis import header_of
from soundscene.report.summary.sites.folders import Folder, SiteFolder, has_words


@dataclass(frozen=True)
class Evidence:
    """What a file shows of its site. It `began` so many seconds after 1970."""

    path: Path
    folder: Folder
    place: SiteFolder
    stamp: Timestamp
    began: float

    @cached_property
    def suffix_words(self) -> str:
        """What follows the time in its name, without the numbers that may count pieces."""
        return "_".join(re.findall(r"[^\W\d_]+", self.stamp.suffix))

    @cached_property
    def seconds(self) -> float:
        """Its length, or 0 if it cannot be read, which is reported when it is analysed."""
        with suppress(InputError), held_notes():
            return header_of(self.path).seconds
        return 0.0

    @cached_property
    def samples_hash(self) -> bytes | None:
        """The same for a copy, even one with other metadata or in another lossless format."""
        with suppress(InputError), held_notes(), open_audio(self.path) as source:
            digest = hashlib.sha256()
            for block in source.blocks:
                digest.update(block.tobytes())
            return digest.digest()
        return None


class SiteKey(NamedTuple):
    """A folder, and what tells its recorders apart if it has several."""

    folder: Folder
    recorder: tuple[str, ...] = ()


_Trait: TypeAlias = Callable[[Evidence], Folder | str]

# What can tell recordings apart. A later group is used only if no earlier one does.
_TRAITS: list[list[_Trait]] = [
    [
        lambda file: file.place.tagged,
        lambda file: file.stamp.serial or file.stamp.prefix,
        lambda file: file.stamp.prefix,
    ],
    [lambda file: file.folder],
    [lambda file: file.suffix_words],
]


def divided(
    site: SiteKey, files: Sequence[Evidence]
) -> Iterator[tuple[SiteKey, Sequence[Evidence]]]:
    """The fewest sites that leave no conflict that a name, a folder or a serial number resolves."""
    if not (traits := _resolving_traits(files)):
        yield site, files
        return
    ways = [_grouped(files, trait) for trait in traits]
    best = min(ways, key=lambda way: (any(map(_resolving_traits, way.values())), len(way)))
    for trait, own in best.items():
        if isinstance(trait, str):
            yield from divided(site._replace(recorder=(*site.recorder, trait)), own)
        else:
            yield from divided(site._replace(folder=trait), own)


def numbered_pieces(files: Sequence[Evidence]) -> Iterator[tuple[Evidence, Evidence]]:
    """Each file that has another's start and not its sound, with only a number to tell them by."""
    firsts: dict[tuple[float, str], Evidence] = {}
    for file in sorted(files, key=lambda file: file.path):
        first = firsts.setdefault((file.began, file.suffix_words), file)
        if first.stamp.suffix != file.stamp.suffix and not _is_copy(first, file):
            yield file, first


def _resolving_traits(files: Sequence[Evidence]) -> list[_Trait]:
    """The traits that differ between the first two files that cannot be of one site."""
    for one, other, may_be_copy in _conflicts(files):
        for group in _TRAITS:
            traits = [
                trait for trait in group if trait(one) and trait(other) not in ("", trait(one))
            ]
            if traits and not (may_be_copy and _is_copy(one, other)):
                return traits
    return []


def _conflicts(files: Sequence[Evidence]) -> Iterator[tuple[Evidence, Evidence, bool]]:
    """Pairs from two recorders or two places, and then pairs that overlap for half of one."""
    for trait in (lambda file: file.stamp.serial, lambda file: file.place.fix):
        if len(firsts := [own[0] for key, own in _grouped(files, trait).items() if key]) > 1:
            yield firsts[0], firsts[1], False
    named = [file for file in files if has_words(file.stamp.prefix)]
    tagged = [own[0] for own in _grouped(named, lambda file: file.place.tagged).values()]
    yield from (
        (tagged[0], one, False) for one in tagged if one.stamp.prefix != tagged[0].stamp.prefix
    )
    if len(set(map(_source, files))) < 2:
        return  # Nothing could divide them, so no file need be opened.
    running: dict[object, Evidence] = {}
    for file in sorted(files, key=lambda file: file.began):
        running = {
            key: one for key, one in running.items() if one.began + one.seconds >= file.began
        }
        for one in running.values():
            if one.began + one.seconds - file.began >= min(one.seconds, file.seconds) / 2:
                shorter, longer = sorted((one.stamp.prefix, file.stamp.prefix), key=len)
                yield one, file, shorter in longer
        running[_source(file)] = file


def _source(file: Evidence) -> tuple[Folder, str, str]:
    return file.folder, file.stamp.prefix, file.suffix_words


def _is_copy(one: Evidence, other: Evidence) -> bool:
    return one.seconds == other.seconds > 0 and one.samples_hash == other.samples_hash


def _grouped(files: Sequence[Evidence], trait: _Trait) -> dict[Folder | str, list[Evidence]]:
    groups = defaultdict(list)
    for file in files:
        groups[trait(file)].append(file)
    return groups
