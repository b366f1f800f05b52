"""A data set described once, for every fold, search and calibration to reuse."""

import hashlib
import os
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from soundscene.audio.clips import Clip, Excerpt, Spectrogram, name_of, path_of
from soundscene.base.arrays import Floats, Integers
from soundscene.base.errors import InputError, note, some
from soundscene.base.parallel import Workers
from soundscene.datasets.dataset import Dataset
from soundscene.model.analysis import Analysis, choose_analysis, read_headers, sounds_of
from soundscene.model.description import augmented_rows, rows_of, spectrograms_of
from soundscene.model.model import MOST_CLASSES
from soundscene.systems.settings import Recipe, Svm, System

MOST_SVM_WINDOWS = 50_000
_MOST_COPIES_IN_ALL = 60_000  # A large data set brings its own variety, and has less room.


@dataclass(frozen=True)
class DescribedClip:
    """Under each recipe, the rows of each window that is not silent, and of its copies."""

    rows: dict[Recipe, list[Floats]]
    copies: dict[Recipe, list[Floats]]
    fingerprint: int

    @property
    def windows(self) -> int:
        """How many windows are not silent."""
        return len(next(iter(self.rows.values())))


@dataclass(frozen=True)
class Corpus:
    """The usable clips of a data set, described.

    Clips that are known to share a recording have the same number in `groups`. The numbers come
    from the audio, so a split does not depend on the clips' order or names.
    """

    dataset: Dataset
    analysis: Analysis
    clips: list[DescribedClip]
    groups: Integers


def describe(dataset: Dataset, systems: Sequence[System], workers: Workers, seed: int) -> Corpus:
    """Describe a data set for training some systems, decoding each clip once."""
    if (classes := len(set(dataset.labels))) > MOST_CLASSES:
        raise InputError(f"there are {classes} classes, over the limit of {MOST_CLASSES}")
    headers = read_headers(dataset.clips, workers)
    dataset = dataset.subset(list(headers))
    analysis = choose_analysis(dataset.clips, list(headers.values()), systems[0])
    windows = sum(max(1, round(header.seconds / analysis.window)) for header in headers.values())
    branches = [branch for system in systems for branch in system.branches]
    if windows > MOST_SVM_WINDOWS and any(isinstance(one.classifier, Svm) for one in branches):
        raise InputError(
            f"there are {windows} windows, over an SVM's limit of {MOST_SVM_WINDOWS}: "
            "use the default system, which has no limit"
        )
    affordable = max(1, _MOST_COPIES_IN_ALL // windows)
    copies = {branch.recipe: min(branch.recipe.copies, affordable) for branch in branches}
    return describe_as(dataset, analysis, copies, workers, seed)


def describe_as(
    dataset: Dataset, analysis: Analysis, copies: dict[Recipe, int], workers: Workers, seed: int = 0
) -> Corpus:
    """Describe a data set by a given analysis, with so many augmented `copies` for each recipe."""
    describe_clip = partial(_describe_clip, analysis, copies, seed)
    described = dict(workers.map("Describing", describe_clip, dataset.clips))
    if not described:
        raise InputError("there is no clip that can be read")
    dataset, clips = dataset.subset(list(described)), list(described.values())
    if silent := [name_of(a) for a, b in zip(dataset.clips, clips, strict=True) if not b.windows]:
        note(f"silent, so not trained on: {some(silent)}")
    return Corpus(dataset, analysis, clips, _join_groups(dataset, clips))


def short_hash(content: bytes | memoryview) -> int:
    """63 bits of a hash, which fit any integer array."""
    return int.from_bytes(hashlib.sha256(content).digest()[:8]) >> 1


def group_hash(name: str) -> int:
    """What a model file keeps of a group's name."""
    return short_hash(name.encode(errors="surrogatepass"))


def _describe_clip(
    analysis: Analysis, copies: dict[Recipe, int], seed: int, clip: Clip
) -> DescribedClip:
    rows: dict[Recipe, list[Floats]] = {recipe: [] for recipe in copies}
    augmented: dict[Recipe, list[Floats]] = {recipe: [] for recipe in copies if copies[recipe]}
    hashes = []
    for _, _, signal in sounds_of(clip, analysis):
        if signal is None:
            continue
        values = signal.log_power if isinstance(signal, Spectrogram) else signal
        hashes.append(short_hash(np.ascontiguousarray(values).data))
        spectrograms = spectrograms_of(signal, analysis, list(copies))
        for recipe, count in copies.items():
            spectrogram = spectrograms[recipe.front_end]
            rows[recipe].append(rows_of(recipe, spectrogram))
            if count:
                rng = np.random.default_rng([seed, hashes[-1]])
                augmented[recipe].append(augmented_rows(recipe, spectrogram, count, rng))
    if isinstance(clip, Excerpt) and (clip.start or clip.end):
        return DescribedClip(rows, augmented, _file_hash(Path(clip.path)))
    return DescribedClip(rows, augmented, short_hash(np.array(hashes, np.int64).data))


def _file_hash(path: Path) -> int:
    """Tells one long recording from another by its size and a few samples of its bytes."""
    with path.open("rb") as file:
        size = file.seek(0, os.SEEK_END)
        pieces = [str(size).encode()]
        for eighth in range(8):
            file.seek(size * eighth // 8)
            pieces.append(file.read(4096))
    return short_hash(b"".join(pieces))


def _join_groups(dataset: Dataset, clips: list[DescribedClip]) -> Integers:
    """Number the sets of clips that a group name, a file or identical audio ties together."""

    def ties(index: int) -> Iterator[Hashable]:
        yield dataset.groups[index]
        yield path_of(dataset.clips[index])
        yield clips[index].fingerprint if clips[index].windows else None

    count = len(clips)
    first_with: dict[Hashable, int] = {}
    links = [(index, index) for index in range(count)]
    for index in range(count):
        links += [(index, first_with.setdefault(t, index)) for t in ties(index) if t is not None]
    graph = coo_array((np.ones(len(links)), tuple(np.transpose(links))), shape=(count, count))
    groups = connected_components(graph, directed=False)[1]
    least = np.full(groups.max() + 1, np.iinfo(np.int64).max)
    np.minimum.at(least, groups, [clip.fingerprint for clip in clips])
    return least.argsort(kind="stable").argsort()[groups]
