"""A data set described once, for every fold, search and calibration to reuse."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from soundscene.audio.clips import Clip, name_of, path_of
from soundscene.base.arrays import Floats, Integers
from soundscene.base.errors import InputError, UsageError, note, some
from soundscene.base.parallel import Workers
from soundscene.datasets.dataset import Dataset
from soundscene.learning.fingerprints import clip_hashes, window_hash
from soundscene.model.analysis import Analysis, choose_analysis, read_headers, sounds_of
from soundscene.model.description import augmented_rows, rows_of, spectrograms_of
from soundscene.model.model import MOST_CLASSES
from soundscene.model.results import Label
from soundscene.systems.settings import Frames, Recipe, Svm, System

MOST_SVM_WINDOWS = 50_000
_MOST_COPIES_IN_ALL = 60_000  # A large data set brings its own variety, and has less room.


@dataclass(frozen=True)
class DescribedClip:
    """Under each recipe, the rows of each window that is not silent, and of its copies.

    The windows begin at `starts`, in seconds. `fingerprint` is a hash of the audio. A long file,
    which may be cut in other ways elsewhere, also has a `file_hash`.
    """

    rows: dict[Recipe, list[Floats]]
    copies: dict[Recipe, list[Floats]]
    starts: list[float]
    fingerprint: int
    file_hash: int | None

    @property
    def hashes(self) -> list[int]:
        """What this clip has in common with any other of the same sound; silence has nothing."""
        known = (self.fingerprint, self.file_hash) if self.windows else ()
        return [value for value in known if value is not None]

    @property
    def windows(self) -> int:
        """How many windows are not silent."""
        return len(self.starts)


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
    if not isinstance(seed, Integral) or not 0 <= seed < 2**32:
        raise UsageError(f"seed must be a whole number from 0 to 2**32 - 1, got {seed!r}")
    _check_classes(set(dataset.labels))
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
    if any(isinstance(recipe.descriptor, Frames) for recipe in copies):
        workers = replace(workers, processes=False)  # Sending views would copy each context.
    described = dict(workers.map("Describing", describe_clip, dataset.clips))
    if not described:
        raise InputError("there is no clip that can be read")
    dataset, clips = dataset.subset(list(described)), list(described.values())
    if silent := [name_of(a) for a, b in zip(dataset.clips, clips, strict=True) if not b.windows]:
        note(f"silent, so not trained on: {some(silent)}")
    return Corpus(dataset, analysis, clips, _join_groups(dataset, clips))


def _check_classes(classes: set[Label]) -> None:
    if len(classes) > MOST_CLASSES:
        raise InputError(f"there are {len(classes)} classes, over the limit of {MOST_CLASSES}")
    for name in map(str, classes):
        if name.encode(errors="replace").decode() != name:
            raise InputError(f"the class {name!a} is not named in UTF-8: rename it")


def _describe_clip(
    analysis: Analysis, copies: dict[Recipe, int], seed: int, clip: Clip
) -> DescribedClip:
    rows: dict[Recipe, list[Floats]] = {recipe: [] for recipe in copies}
    augmented: dict[Recipe, list[Floats]] = {recipe: [] for recipe in copies if copies[recipe]}
    starts, hashes = [], []
    for start, _, signal in sounds_of(clip, analysis):
        if signal is None:
            continue
        starts.append(start)
        hashes.append(window_hash(signal))
        spectrograms = spectrograms_of(signal, analysis, list(copies))
        for recipe, count in copies.items():
            spectrogram = spectrograms[recipe.front_end]
            rows[recipe].append(rows_of(recipe, spectrogram))
            if count:
                rng = np.random.default_rng([seed, hashes[-1]])
                augmented[recipe].append(augmented_rows(recipe, spectrogram, count, rng))
    return DescribedClip(rows, augmented, starts, *clip_hashes(clip, hashes))


def _join_groups(dataset: Dataset, clips: list[DescribedClip]) -> Integers:
    """Number the sets of clips that a group name, a file or identical audio ties together."""

    def ties(index: int) -> Iterator[Hashable]:
        yield dataset.groups[index]
        yield path_of(dataset.clips[index])
        yield from clips[index].hashes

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
