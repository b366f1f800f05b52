"""Which clips come from one recording, and so must stay on one side of every split."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple, TypeAlias

from soundscene.audio.clips import Clip, name_of, path_of
from soundscene.base.errors import UsageError, note, some
from soundscene.data.cut_names import CUT_NAME
from soundscene.data.folds import side_of
from soundscene.numerics.components import components, shared_keys

Groups: TypeAlias = list[str | None]
Folders: TypeAlias = tuple[str, ...]

ESC_NAME = re.compile(r"(?P<fold>[1-5])-(?P<group>\d+)-[A-Z](?P<target>-\d{1,2})?")
_TUT_NAME = re.compile(r"(?P<group>[a-z]\d{3})_\d{1,5}_\d{1,5}")
TAU_NAME = re.compile(
    r"[a-z_]+-(?P<group>(?P<city>[a-z]+)-\d+)-\d+(-\d+)?-(?P<device>[a-d]|s\d{1,2})"
)
_URBANSOUND_NAME = re.compile(r"(?!(19|20)\d\d-[1-9]-[1-9])(?P<group>\d{3,6})-\d-\d{1,3}-\d{1,3}")
_SCHEMES = (_TUT_NAME, TAU_NAME, ESC_NAME, _URBANSOUND_NAME, CUT_NAME)
_PIECE_NAME = re.compile(r"(.+)_(\d{1,5})_(\d{1,5})")

# Folders that say what kind of file they hold, not where it was recorded.
PLAIN_FOLDERS = frozenset({"audio", "wav", "wavs", "flac", "ogg", "mp3", "clips", "recordings"})
# A table may correct some of the labels that class folders give.
_LEAST_AGREEMENT = 0.8


class Grouping(NamedTuple):
    """Each clip's group or None, and the end of the phrase "grouped by ..."."""

    groups: Groups
    source: str


def find_groups(
    clips: Sequence[Clip], labels: Sequence[Hashable], given: Grouping | None = None
) -> Grouping:
    """The `given` groups, with what the paths tell for the clips that have none."""
    if given is None or not any(given.groups):
        return _from_paths(clips, labels)
    if all(given.groups):
        return given
    guessed = _from_paths(clips, labels).groups
    blank = [index for index, group in enumerate(given.groups) if not group]
    note(
        f"{given.source} gives no group for {some([name_of(clips[i]) for i in blank], 3)}: "
        "each counts as a separate recording unless its path tells otherwise"
    )
    needed = {guessed[index] for index in blank}
    links = [group if group in needed else None for group in guessed]
    return Grouping(_joined(given.groups, links), given.source)


def compile_pattern(option: str, pattern: str | None) -> re.Pattern[str] | None:
    """The regular expression of an option such as `--group-by`, if it was given."""
    try:
        return None if pattern is None else re.compile(pattern)
    except re.error as error:
        raise UsageError(f"{option} '{pattern}' is not a regular expression: {error}") from error


def captured(pattern: re.Pattern[str], text: str) -> str | None:
    """The first capture group of a pattern in a text, or else the whole match."""
    match = pattern.search(text)
    return next(filter(None, match.groups()), match[0]) if match else None


def matched_groups(clips: Sequence[Clip], pattern: re.Pattern[str]) -> Grouping:
    """The first capture group, or the whole match, of a pattern that every path must hold."""
    paths = [(path_of(clip) or Path()).as_posix() for clip in clips]
    groups = [captured(pattern, path) for path in paths]
    if missed := [path for path, group in zip(paths, groups, strict=True) if not group]:
        raise UsageError(
            f"--group-by '{pattern.pattern}' finds no group in {some(missed, 3)}: "
            "it must match every file"
        )
    return Grouping(groups, f"the pattern '{pattern.pattern}'")


def shared_depth(folders: Sequence[Folders]) -> int:
    """How many leading folders all paths have in common."""
    levels = zip(*folders, strict=False)
    return len(list(takewhile(lambda names: len(set(names)) == 1, levels)))


def _from_paths(clips: Sequence[Clip], labels: Sequence[Hashable]) -> Grouping:
    paths = [path_of(clip) for clip in clips]
    by_name = recordings_by_name([path.stem if path else "" for path in paths])
    by_folder = _by_folder([_folders_of(path) if path else () for path in paths], labels)
    sources = {"the recording in each file's name": by_name, "subfolder": by_folder}
    source = " and ".join(name for name, groups in sources.items() if any(groups))
    return Grouping(_joined(by_folder, by_name), source)


def _folders_of(path: Path) -> Folders:
    # Links are not resolved: it is where a file was filed that tells its group.
    return tuple(os.path.abspath(path).split(os.sep)[:-1])  # noqa: PTH206


def recordings_by_name(stems: list[str]) -> Groups:
    """The recording that each file's name tells, if any."""
    pieces = _by_tiling(stems)
    return [_in_known_scheme(stem) or piece for stem, piece in zip(stems, pieces, strict=True)]


def _in_known_scheme(stem: str) -> str | None:
    return next((match["group"] for name in _SCHEMES if (match := name.fullmatch(stem))), None)


def _by_tiling(stems: list[str]) -> Groups:
    """The recording in `recording_start_end`, where the numbers prove to be times."""
    matches = [_PIECE_NAME.fullmatch(stem) for stem in stems]
    spans = defaultdict(set)
    for match in filter(None, matches):
        spans[match[1]].add((int(match[2]), int(match[3])))
    recordings = {name for name in spans if _are_pieces(spans[name])}
    return [match[1] if match and match[1] in recordings else None for match in matches]


def _are_pieces(spans: set[tuple[int, int]]) -> bool:
    """Whether all spans run forwards, and one is followed by another of its length."""
    forwards = all(start < end for start, end in spans)
    return forwards and any((end, 2 * end - start) in spans for start, end in spans)


def _by_folder(folders: list[Folders], labels: Sequence[Hashable]) -> Groups:
    """The first folder between class and file that tells clips apart."""
    top = shared_depth([path for path in folders if path])
    below = list(map(_places, _from_class_down([path[top:] for path in folders], labels)))
    shared = shared_depth(below)
    return [path[shared] if len(path) > shared else None for path in below]


def _from_class_down(folders: list[Folders], labels: Sequence[Hashable]) -> list[Folders]:
    named = [(path, str(label)) for path, label in zip(folders, labels, strict=True)]
    if all(name in path and not name.isdigit() for path, name in named):
        # Search from the end, because a class may be named like a split, as in `train/train`.
        return [path[-1 - path[::-1].index(name) :] for path, name in named]
    level = _class_level(folders, labels)
    return [() if level is None else path[level:] for path in folders]


def _class_level(folders: list[Folders], labels: Sequence[Hashable]) -> int | None:
    """The first depth at which a folder's name tells the label, whatever the labels are called."""
    sizes = Counter(labels)
    counts = Counter(zip(folders, labels, strict=True))
    for level in range(max(map(len, folders)) if len(sizes) > 1 else 0):
        held: defaultdict[str, Counter[Hashable]] = defaultdict(Counter)
        for (path, label), count in counts.items():
            if level < len(path):
                held[path[level]][label] += count
        told: Counter[Hashable] = Counter()
        for contents in held.values():
            told.update(dict(contents.most_common(1)))
        if all(told[label] >= _LEAST_AGREEMENT * size for label, size in sizes.items()):
            return level
    return None


def _places(path: Folders) -> Folders:
    """The folders below a class folder that could name a place, unlike `bus/wav` or `bus/bus`."""
    return tuple(
        name
        for name in path[1:]
        if name.isdigit()
        or not (name == path[0] or name.casefold() in PLAIN_FOLDERS or side_of(name))
    )


def _joined(first: Groups, second: Groups) -> Groups:
    """Merge two groupings: clips that share a name in either list get one group."""
    names = [list(filter(None, pair)) for pair in zip(first, second, strict=True)]
    numbers = components(len(names), [shared_keys(names)]).tolist()
    titles = {number: own[0] for number, own in zip(numbers[::-1], names[::-1], strict=True) if own}
    return list(map(titles.get, numbers))
