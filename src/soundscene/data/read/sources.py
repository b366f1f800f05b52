"""Reading a data set from whatever the user names."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from soundscene.base.errors import InputError, UsageError
from soundscene.base.files import PathLike
from soundscene.data.dataset import Dataset
from soundscene.data.formats.columns import Named, checked_names
from soundscene.data.formats.label_files import read_frame, read_label_file
from soundscene.data.formats.typed_tables import Frame
from soundscene.data.groups import compile_pattern, matched_groups
from soundscene.data.joining import joined
from soundscene.data.read.audio_files import contents, is_audio
from soundscene.data.read.folders import read_folder
from soundscene.data.read.label_tables import from_label_file
from soundscene.data.read.public_layouts import (
    URBANSOUND_TABLE,
    read_public_set,
    with_tut_recordings,
)


def read_dataset(
    source: PathLike | Frame,
    *others: PathLike | Frame,
    group_by: str | None = None,
    label_by: str | None = None,
    columns: Mapping[str, str | int] | None = None,
) -> Dataset:
    """Read class folders, a label file, recordings with label files, a public set or a DataFrame.

    Several sources are joined: they are split anew, and a label that they repeat counts once.
    `group_by` is a regular expression that finds each clip's group in its path, in place of any
    other groups. `label_by` is one that finds each class in the names of a folder's files.
    `columns` maps roles (path, label, group, fold, start, end, duration) to a table's headings.
    Rows and files that cannot be used are in the result's `problems`.
    """
    group_pattern = compile_pattern("--group-by", group_by)
    label_pattern = compile_pattern("--label-by", label_by)
    parts = [_read(one, checked_names(columns), label_pattern) for one in (source, *others)]
    names = [
        os.fspath(one) if isinstance(one, str | os.PathLike) else f"DataFrame {number}"
        for number, one in enumerate((source, *others), 1)
    ]
    dataset = joined(parts, names) if others else parts[0]
    if group_pattern is None:
        return dataset
    groups, grouping = matched_groups(dataset.clips, group_pattern)
    return replace(dataset, groups=groups, grouping=grouping)


def _read(source: PathLike | Frame, named: Named, label_by: re.Pattern[str] | None) -> Dataset:
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    if path and not os.path.isdir(path) and not os.path.isfile(path):
        raise InputError(f"{path}: no such file or folder")
    if label_by:
        if named or not path or not os.path.isdir(path):
            raise UsageError("--label-by needs a folder of recordings, and no table or --column")
        return read_folder(path, named, label_by)
    if path:
        return _from_folder(path, named) if os.path.isdir(path) else _from_file(path, named)
    if not isinstance(source, Frame):
        raise UsageError(f"source must be a path or a DataFrame, got {type(source).__name__}")
    return from_label_file(read_frame(source, named))


def _from_folder(folder: Path, named: Named) -> Dataset:
    if dataset := read_public_set(folder, named):
        return dataset
    # An archive unpacks into a folder of its own.
    inner = [path for path in contents(folder) if os.path.isdir(path) or is_audio(path)]
    dataset = read_public_set(inner[0], named) if len(inner) == 1 else None
    return dataset or read_folder(folder, named, None)


def _from_file(path: Path, named: Named) -> Dataset:
    if is_audio(path):
        raise InputError(f"{path}: is one recording: name its label file, or a folder of classes")
    if path.name == URBANSOUND_TABLE:
        folder = path.absolute().parent
        return _from_folder(folder.parent if folder.name == "metadata" else folder, named)
    table = read_label_file(path, named)
    if path.name == "evaluate.txt":
        table = with_tut_recordings(table, path.parent)
    return from_label_file(table)
