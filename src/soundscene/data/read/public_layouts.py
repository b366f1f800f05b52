"""The layouts of public data sets, with their official folds and groups.

Only the metadata is read: a missing recording is reported when it is decoded.
"""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from soundscene.audio.clips import Clip
from soundscene.base.arrays import Integers
from soundscene.base.errors import InputError
from soundscene.data.dataset import Dataset, dataset_of
from soundscene.data.folds import Fold
from soundscene.data.formats.cells import read_text
from soundscene.data.formats.columns import Named
from soundscene.data.formats.dcase import recording_in
from soundscene.data.formats.entries import Entry, LabelFile
from soundscene.data.formats.label_files import read_label_file
from soundscene.data.groups import TAU_NAME
from soundscene.data.read.class_names import label_sets
from soundscene.data.read.label_tables import from_entries

URBANSOUND_TABLE = "UrbanSound8K.csv"
_DCASE_NAME = re.compile(r"audio/([a-z]\d{3}_\d+_\d+|[a-z_]+-[a-z]+(-\d+)+-\w+|\d+)\.wav")
_ROUEN_NAME = re.compile(r"([a-z][a-z_-]*?)[_-]?\d+\.wav", re.IGNORECASE)


def read_public_set(root: Path, named: Named) -> Dataset | None:
    """The public set whose root this is, if any. ESC-10 is plain class folders."""
    found = (read(root, named) for read in (_esc, _urbansound, _fsd50k, _dcase))
    return next(filter(None, found), None) or _rouen(root)


def _first_file(root: Path, *names: str) -> Path | None:
    return next((root / name for name in names if os.path.isfile(root / name)), None)


def _official(table: LabelFile, clips: list[Clip], title: str) -> Dataset:
    if not table.entries:
        raise table.problems[0] if table.problems else InputError(f"{table.path}: holds no labels")
    dataset = from_entries(table.path, table.entries, clips, table.group_column)
    folding = f"the official {title} folds" if dataset.folds else ""
    return replace(dataset, folding=folding, problems=table.problems, label_files=[table.path])


def _esc(root: Path, named: Named) -> Dataset | None:
    if not (path := _first_file(root, "meta/esc50.csv", "meta/esc10.csv")):
        return None
    table = read_label_file(path, named)
    clips: list[Clip] = [root / f"audio/{entry.file}" for entry in table.entries]
    return _official(table, clips, f"ESC-{path.stem.removeprefix('esc')}")


def _urbansound(root: Path, named: Named) -> Dataset | None:
    if not (path := _first_file(root, f"metadata/{URBANSOUND_TABLE}", URBANSOUND_TABLE)):
        return None
    # Its start and end say where a clip was cut from its source, not what part of it to use.
    table = read_label_file(path, {"start": "", **named})
    audio = root if (root / "fold1").is_dir() else root / "audio"
    clips: list[Clip] = [audio / f"fold{entry.fold}/{entry.file}" for entry in table.entries]
    return _official(table, clips, "UrbanSound8K")


def _fsd50k(root: Path, named: Named) -> Dataset | None:
    """FSD50K, of which the audio of either part may have been left undownloaded."""
    entries: list[Entry] = []
    clips: list[Clip] = []
    tables = []
    for part in ("dev", "eval"):
        path, audio = root / f"FSD50K.ground_truth/{part}.csv", root / f"FSD50K.{part}_audio"
        if os.path.isfile(path) and os.path.isdir(audio):
            tables.append(table := read_label_file(path, named))
            entries += [entry._replace(fold=entry.fold or part) for entry in table.entries]
            clips += [audio / f"{entry.file}.wav" for entry in table.entries]
    if not tables:
        return None
    problems = [problem for table in tables for problem in table.problems]
    dataset = _official(replace(tables[0], entries=entries, problems=problems), clips, "FSD50K")
    sets = label_sets(root, (entry.label for entry in entries))
    dataset = replace(dataset, label_files=[table.path for table in tables])
    return dataset.with_label_sets([sets[entry.label] for entry in entries])


def _dcase(root: Path, named: Named) -> Dataset | None:
    """TUT and TAU. Without its `meta` file, a set's clips are those in its folds."""
    setup = root / "evaluation_setup"
    splits = [
        (read_label_file(train), read_label_file(setup / train.name.replace("train", "evaluate")))
        for train in sorted(setup.glob("fold[0-9]_train.*"))
    ]
    meta = _first_file(root, "meta.txt", "meta.csv", "evaluation_setup/evaluate.txt")
    if meta and not setup.is_dir() and not _lists_dcase_names(meta):
        return None
    lists = [read_label_file(meta, named)] if meta else [side for split in splits for side in split]
    # The sets of sound events have the same layout, and are read as any other label files.
    if not lists or any(entry.span for entry in lists[0].entries):
        return None
    entries = {entry.file: entry for table in lists for entry in table.entries}
    problems = [problem for table in lists for problem in table.problems]
    table = replace(lists[0], entries=list(entries.values()), problems=problems)
    table = _with_tau_columns(with_tut_recordings(table, setup))
    dataset = _official(table, [root / str(file) for file in entries], "DCASE")
    if not splits:
        return dataset
    index = {file: position for position, file in enumerate(entries)}
    folds = [Fold(*(_indices(side.entries, index) for side in split)) for split in splits]
    folding = "the official TAU split" if table.path.suffix == ".csv" else "the official TUT folds"
    files = [table.path, *(side.path for split in splits for side in split)]
    return replace(dataset, folds=folds, folding=folding, label_files=files).subset(
        range(len(index))
    )


def with_tut_recordings(table: LabelFile, setup: Path) -> LabelFile:
    """A list of a TUT evaluation set, grouped by the paths that its clips had before renaming.

    Those are a column of `evaluate.txt` in 2016, and of `map.txt` in 2017.
    """
    recordings: dict[str, str] = {}
    for path in filter(os.path.isfile, (setup / "evaluate.txt", setup / "map.txt")):
        for cells in map(str.split, read_text(path).splitlines()):
            if recording := next(filter(None, map(recording_in, cells)), None):
                recordings |= dict.fromkeys(cells, recording)
    if table.group_column not in ("", "recording") or not recordings:
        return table
    entries = [
        entry._replace(group=group, others={**entry.others, "recording": group})
        if (group := recordings.get(entry.file or ""))
        else entry
        for entry in table.entries
    ]
    return replace(table, entries=entries, group_column="recording")


def _with_tau_columns(table: LabelFile) -> LabelFile:
    """TAU's names hold the city and the device, by which its results are reported."""
    entries = [
        entry._replace(others={**entry.others, "device": name["device"], "city": name["city"]})
        if (name := TAU_NAME.fullmatch(Path(entry.file or "").stem))
        else entry
        for entry in table.entries
    ]
    return replace(table, entries=entries)


def _lists_dcase_names(meta: Path) -> bool:
    """Whether a `meta` file is a DCASE set's, and not a user's own of that name."""
    try:
        entries = read_label_file(meta).entries
    except InputError:
        return False
    return bool(entries) and all(
        _DCASE_NAME.fullmatch(e.file or "") and not e.span for e in entries
    )


def _indices(entries: Iterable[Entry], index: Mapping[str | None, int]) -> Integers:
    return np.array(sorted({index[e.file] for e in entries if e.file in index}), dtype=np.intp)


def _rouen(root: Path) -> Dataset | None:
    """LITIS Rouen, where a file's name is its class and a number."""
    if not (relation := _first_file(root, "relation_wav_examples.txt")):
        return None
    names = _rouen_names(relation)
    audio = (
        root / "data_rouen" if not os.path.isfile(root / next(iter(names.values()))[0]) else root
    )
    labels = [name[1].replace("_", "-") for name in names.values()]
    dataset = dataset_of([audio / name[0] for name in names.values()], labels)
    index = {number: position for position, number in enumerate(names)}
    sides = [root / f"fold3026-matrices_{side}.txt" for side in ("Learn", "Test")]
    train, test = (_rouen_splits(side, index) for side in sides)
    dataset = replace(dataset, label_files=[relation, *sides])
    if len(train) != len(test):
        raise InputError(f"{root}: has {len(train)} splits to learn but {len(test)} to test")
    return replace(dataset, folds=list(map(Fold, train, test)), folding="the official Rouen splits")


def _rouen_names(relation: Path) -> dict[float, re.Match[str]]:
    names = {}
    for line in filter(str.strip, read_text(relation).splitlines()):
        name = _ROUEN_NAME.search(line)
        number = re.search(r"\d[\d.e+]*", line.replace(name[0], "")) if name else None
        if not name or not number:
            raise InputError(f"{relation}: {line[:80]!r} is not a file's name and its id")
        names[float(number[0])] = name
    if not names:
        raise InputError(f"{relation}: names no files")
    return names


def _rouen_splits(path: Path, index: Mapping[float, int]) -> list[Integers]:
    lines = read_text(path).replace(",", " ").splitlines()
    try:
        return [np.sort([index[float(n)] for n in line.split()]) for line in lines if line.strip()]
    except (KeyError, ValueError) as error:
        raise InputError(f"{path}: holds something that is not a clip's id: {error}") from error
