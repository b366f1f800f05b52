"""Reading a data set from whatever the user names."""

from dataclasses import replace
from pathlib import Path

from soundscene.base.errors import InputError
from soundscene.base.files import PathLike
from soundscene.datasets.dataset import Dataset
from soundscene.datasets.files import contents, is_audio, is_file, is_folder
from soundscene.datasets.folders import read_folder
from soundscene.datasets.groups import compile_pattern, matched_groups
from soundscene.datasets.labelled import from_label_files
from soundscene.datasets.locating import Locator
from soundscene.datasets.public import URBANSOUND_TABLE, read_public_set
from soundscene.formats.labels import read_label_file


def read_dataset(source: PathLike, *, group_by: str | None = None) -> Dataset:
    """Read a folder of class folders, a label file, recordings with label files, or a public set.

    `group_by` is a regular expression that finds each clip's group in its path, in place of any
    other groups. Rows and files that cannot be used are in the result's `problems`.
    """
    pattern = None if group_by is None else compile_pattern(group_by)
    path = Path(source)
    dataset = _from_folder(path) if is_folder(path) else _from_file(path)
    if pattern is None:
        return dataset
    groups, grouping = matched_groups(dataset.clips, pattern)
    return replace(dataset, groups=groups, grouping=grouping)


def _from_folder(folder: Path) -> Dataset:
    if dataset := read_public_set(folder):
        return dataset
    # An archive unpacks into a folder of its own.
    inner = [path for path in contents(folder) if is_folder(path) or is_audio(path)]
    return (len(inner) == 1 and read_public_set(inner[0])) or read_folder(folder)


def _from_file(path: Path) -> Dataset:
    if not is_file(path):
        raise InputError(f"{path}: no such file or folder")
    if is_audio(path):
        raise InputError(f"{path}: is one recording: name its label file, or a folder of classes")
    if path.name == URBANSOUND_TABLE:
        folder = path.absolute().parent
        return _from_folder(folder.parent if folder.name == "metadata" else folder)
    return from_label_files(path, [read_label_file(path)], Locator())
