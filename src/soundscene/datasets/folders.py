"""Data sets from folders: a folder a class, or recordings with their labels beside them."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from soundscene.base.errors import InputError, note, some
from soundscene.datasets.dataset import Dataset, dataset_of
from soundscene.datasets.files import TABLE_SUFFIXES, files_under, is_audio, is_locked
from soundscene.datasets.folds import TRAIN, folds_of, side_of
from soundscene.datasets.groups import ESC_NAME, PLAIN_FOLDERS, Folders, shared_depth
from soundscene.datasets.labelled import from_label_files
from soundscene.datasets.locating import Locator
from soundscene.formats.entries import LabelFile
from soundscene.formats.labels import read_label_file

_FOLD_FOLDER = re.compile(r"fold[ _-]?\d+", re.IGNORECASE)


def read_folder(root: Path) -> Dataset:
    """Read a folder whose labels are in side files or in the names of its folders."""
    files = list(files_under(root))
    recordings = [file for file in files if is_audio(file)]
    if not recordings:
        raise InputError(f"{root}: is a folder with no audio files")
    tables = [file for file in files if file.suffix.lower() in TABLE_SUFFIXES]
    dataset = _from_side_files(root, recordings, tables) or _from_classes(root, recordings, tables)
    locked = (file for file in files if not is_audio(file) and is_locked(file))
    problems = [InputError(f"{folder}: cannot be opened: Permission denied") for folder in locked]
    return replace(dataset, problems=dataset.problems + problems)


def _from_side_files(root: Path, recordings: list[Path], tables: list[Path]) -> Dataset | None:
    locator = Locator()
    side_files = [_side_file(path, locator) for path in tables if locator.recordings_beside(path)]
    timed = [table.path for table in side_files if any(entry.span for entry in table.entries)]
    if not timed:
        return None
    covered = {file for table in side_files for file in locator.recordings_beside(table.path)}
    bare = [file.name for file in recordings if file not in covered]
    if len(bare) > len(covered) and len({file.parent for file in recordings}) > 1:
        note(f"{root}: most recordings have no label file, so {_names(timed)} is not used")
        return None
    if bare:
        note(f"{root}: left out for want of a label file: {some(bare)}")
    return from_label_files(root, side_files, locator)


def _side_file(path: Path, locator: Locator) -> LabelFile:
    try:
        locator.recording_of(path)
        return read_label_file(path)
    except InputError as error:
        return LabelFile(path, [], [error])


def _from_classes(root: Path, recordings: list[Path], tables: list[Path]) -> Dataset:
    depth = len(root.parts)
    places = _unwrapped([file.parts[depth:-1] for file in recordings])
    splits, places = _without_splits(root, places)
    kept = [index for index, place in enumerate(places) if place]
    labels = [places[index][0] for index in kept]
    unused = [table for table in tables if table.parent == root and not _is_prose(table)]
    if all(label.casefold() in PLAIN_FOLDERS for label in labels):
        advice = f"name the label table itself ({_names(unused)}), or " if unused else ""
        raise InputError(f"{root}: has no class folders: {advice}put each class in its own folder")
    if unused:
        note(f"{root}: the labels are the folders' names; to use {_names(unused)}, name it instead")
    clips = [recordings[index] for index in kept]
    loose = (file for file, place in zip(recordings, places, strict=True) if not place)
    problems = [InputError(f"{file}: is not in a class folder") for file in loose]
    dataset = replace(dataset_of(clips, labels), problems=problems)
    if splits and (folds := folds_of([splits[index] for index in kept])):
        names = some(sorted({splits[index] for index in kept}))
        return replace(dataset, folds=folds, folding=f"the folders {names}")
    return _with_esc_folds(dataset, clips)


def _unwrapped(places: list[Folders]) -> list[Folders]:
    """Places without the folders that hold them all, short of a lone class folder."""
    filed = [place for place in places if place]
    shared = shared_depth(filed)
    if all(len(place) == shared for place in filed):
        shared -= 1
    return [place[shared:] for place in places]


def _without_splits(root: Path, places: list[Folders]) -> tuple[list[str], list[Folders]]:
    """Each file's split if there are any, as `train/<class>` or `<class>/train`, and the rest."""
    for level in (0, 1):
        names = {place[level] for place in places if len(place) > level}
        if not _are_splits(names):
            continue
        others = sorted(name for name in names if not (side_of(name) or _FOLD_FOLDER.match(name)))
        if others:
            raise InputError(
                f"{root}: cannot tell if {some(others)} is for training or testing: move it away"
            )
        splits = [place[level] if len(place) > level else "" for place in places]
        rest = [p[:level] + p[level + 1 :] if len(p) > level else () for p in places]
        return splits, _unwrapped(rest)
    return [], places


def _are_splits(names: set[str]) -> bool:
    # Alone among other names, `train` is a scene.
    sides = {side_of(name) for name in names} - {None}
    are_folds = len(names) > 1 and all(map(_FOLD_FOLDER.fullmatch, names))
    return are_folds or (TRAIN in sides and len(sides) > 1)


def _with_esc_folds(dataset: Dataset, files: list[Path]) -> Dataset:
    """ESC-10 comes as class folders, and each file's name starts with its fold."""
    names = [match for file in files if (match := ESC_NAME.fullmatch(file.stem))]
    if len(names) < len(files) or not (folds := folds_of([name["fold"] for name in names])):
        return dataset
    title = "ESC-50" if names[0]["target"] or len(set(dataset.labels)) > 10 else "ESC-10"
    return replace(dataset, folds=folds, folding=f"the official {title} folds")


def _is_prose(table: Path) -> bool:
    return table.suffix.lower() == ".txt" and not re.search("label|meta", table.stem.lower())


def _names(paths: Sequence[Path]) -> str:
    return some([path.name for path in paths], 3)
