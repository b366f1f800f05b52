"""Data sets from folders, whose labels are in label files, in folders' names or in files'."""

import re
from dataclasses import replace
from pathlib import Path

from soundscene.base.errors import InputError, UsageError, note, some
from soundscene.data.cut_names import CUT_NAME, unescaped
from soundscene.data.dataset import Dataset, dataset_of
from soundscene.data.folds import are_splits, folds_of, is_split, splits_in
from soundscene.data.formats.columns import Named
from soundscene.data.groups import ESC_NAME, PLAIN_FOLDERS, Folders, captured, shared_depth
from soundscene.data.read.audio_files import files_under, is_audio, is_locked
from soundscene.data.read.class_names import label_sets, one_spelling
from soundscene.data.read.folder_labels import FolderTables

_NEGATIVE = re.compile(r"-[^\W\d]")  # BirdNET keeps what is not a frog in `-frog`.


def read_folder(root: Path, named: Named, label_by: re.Pattern[str] | None) -> Dataset:
    """Read a folder. With `label_by`, each file's class is that pattern's match in its name."""
    files = list(files_under(root))
    recordings = [file for file in files if is_audio(file)]
    if label_by and recordings:
        dataset = _from_names(root, recordings, label_by)
        FolderTables(root, files, recordings, named).note_unused("the labels are the files' names")
    else:
        dataset = _from_tables_or_classes(root, files, recordings, named)
    locked = (file for file in files if not is_audio(file) and is_locked(file))
    problems = [InputError(f"{folder}: cannot be opened: Permission denied") for folder in locked]
    return replace(dataset, problems=dataset.problems + problems)


def _from_tables_or_classes(
    root: Path, files: list[Path], recordings: list[Path], named: Named
) -> Dataset:
    tables = FolderTables(root, files, recordings, named)
    depth = len(root.parts)
    splits, places = _without_splits(_unwrapped([file.parts[depth:-1] for file in recordings]))
    labels = [place[0] if place else None for place in places]
    classes = {label for label in labels if label}
    if all(label.casefold() in PLAIN_FOLDERS for label in classes):
        classes = set()
    if dataset := tables.dataset(classes):
        return dataset
    if not recordings:
        raise InputError(f"{root}: is a folder with no audio files")
    if not classes:
        raise tables.refusal(
            "put each class in its own folder, or find it in the files' names with --label-by REGEX"
        )
    if others := sorted({name for name in splits if name and not is_split(name)}):
        raise InputError(
            f"{root}: cannot tell if {some(others)} is for training or testing: move it away"
        )
    tables.note_unused("the labels are the folders' names")
    if named:
        note(f"{root}: --column is not used, as the labels are the folders' names")
    return _labelled(root, recordings, labels, splits, "is not in a class folder")


def _from_names(root: Path, recordings: list[Path], pattern: re.Pattern[str]) -> Dataset:
    labels = [captured(pattern, file.stem) or captured(pattern, file.name) for file in recordings]
    option = f"--label-by '{pattern.pattern}'"
    if not any(labels):
        raise UsageError(f"{option} finds no class in {some([f.name for f in recordings], 3)}")
    places = [file.parts[len(root.parts) : -1] for file in recordings]
    named = [place for place, label in zip(places, labels, strict=True) if label]
    found = dict(zip(named, splits_in(named), strict=False))
    if not found and are_splits({name for place in named for name in place}):
        note(
            f"{root}: some files are outside the training and testing folders, so there is no split"
        )
    splits = [found.get(place, "") for place in places] if found else []
    return _labelled(root, recordings, labels, splits, f"{option} finds no class in its name")


def _labelled(
    root: Path, recordings: list[Path], labels: list[str | None], splits: list[str], lack: str
) -> Dataset:
    """The recordings that have a label. `lack` says what is wrong with the others."""
    kept = {index: label for index, label in enumerate(labels) if label}
    clips = [recordings[index] for index in kept]
    problems = [InputError(f"{file}: {lack}") for i, file in enumerate(recordings) if i not in kept]
    dataset = replace(dataset_of(clips, list(kept.values())), problems=problems)
    if splits and (folds := folds_of([splits[index] for index in kept])):
        names = some(sorted({splits[index] for index in kept}))
        dataset = replace(dataset, folds=folds, folding=f"the folders {names}")
    else:
        dataset = _with_esc_folds(dataset, clips)
    sets = one_spelling(root, label_sets(root, kept.values()), kept.values())
    cut = {label for index, label in kept.items() if CUT_NAME.fullmatch(recordings[index].stem)}
    classes = {
        label: {unescaped(one) if label in cut else one for one in ones if not _NEGATIVE.match(one)}
        for label, ones in sets.items()
    }
    return dataset.with_label_sets([classes[label] for label in kept.values()])


def _unwrapped(places: list[Folders]) -> list[Folders]:
    """Places without the folders that hold them all, short of a lone class folder."""
    filed = [place for place in places if place]
    shared = shared_depth(filed)
    if all(len(place) == shared for place in filed):
        shared -= 1
    return [place[shared:] for place in places]


def _without_splits(places: list[Folders]) -> tuple[list[str], list[Folders]]:
    """Each file's split if there are any, as `train/<class>` or `<class>/train`, and the rest."""
    for level in (0, 1):
        if are_splits({place[level] for place in places if len(place) > level}):
            splits = [place[level] if len(place) > level else "" for place in places]
            rest = [p[:level] + p[level + 1 :] if len(p) > level else () for p in places]
            return splits, _unwrapped(rest)
    return [], places


def _with_esc_folds(dataset: Dataset, files: list[Path]) -> Dataset:
    """ESC-10 comes as class folders, and each file's name starts with its fold."""
    names = [match for file in files if (match := ESC_NAME.fullmatch(file.stem))]
    if len(names) < len(files) or not (folds := folds_of([name["fold"] for name in names])):
        return dataset
    title = "ESC-50" if names[0]["target"] or len(set(dataset.labels)) > 10 else "ESC-10"
    return replace(dataset, folds=folds, folding=f"the official {title} folds")
