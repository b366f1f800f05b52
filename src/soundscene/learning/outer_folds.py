"""The folds of an evaluation, and what the user should know about them."""

from typing import NamedTuple

import numpy as np

from soundscene.audio.clips import path_of
from soundscene.base.errors import InputError, some
from soundscene.base.wording import counted
from soundscene.data.folds import Fold
from soundscene.learning.corpus import Corpus
from soundscene.learning.splits import grouped_folds
from soundscene.model.verdicts.predictions import BACKGROUND


class NotMeasurableError(InputError):
    """The data has too few recordings for an honest test."""


class Split(NamedTuple):
    """Folds that test only classes they train on, with their description and caveats."""

    folds: list[Fold]
    description: str
    caveats: list[str]


def split_of(corpus: Corpus, seed: int) -> Split:
    """The data's own folds as they are, or else folds that keep every group whole."""
    dataset, groups = corpus.dataset, corpus.groups
    members = dataset.members()
    classes = [*dataset.class_counts(), BACKGROUND][: members.shape[1]]
    audible = np.array([clip.windows > 0 for clip in corpus.clips])
    caveats = []
    if dataset.folds:
        folds = dataset.folds
        shared = set().union(*(np.intersect1d(groups[a], groups[b]) for a, b in folds))
        if shared:
            caveats.append(f"These folds have {counted(len(shared), 'recording')} on both sides.")
    else:
        numbers = np.zeros(len(members), np.intp)
        numbers[audible] = grouped_folds(members[audible], groups[audible], seed)
        folds = [Fold(*map(np.flatnonzero, (numbers != k, numbers == k))) for k in set(numbers)]
    if uniform := corpus.grouping.uniform:
        caveats.append(
            f"The clips of {some(list(uniform))} sound as alike as pieces of one recording. If "
            "they are, the figure holds for that recording only, and others are needed to test on."
        )
    folds = [Fold(train, test[audible[test]]) for train, test in folds]
    testable, tested = [], np.zeros(len(classes), bool)
    for train, test in folds:
        trained = members[train[audible[train]]].any(axis=0)
        if trained.sum() > 1 and (scored := test[(members[test] & trained).any(axis=1)]).size:
            testable.append(Fold(train, scored))
            tested |= members[scored].any(axis=0) & trained
    untested = some([str(classes[index]) for index in np.flatnonzero(~tested)])
    grouping, count = _grouping(corpus), len(set(groups[audible]))
    if tested.sum() < 2:
        raise NotMeasurableError(
            "accuracy cannot be measured honestly: it takes two classes with sound from two "
            f"recordings or more each, and there are too few of: {untested}. The clips are "
            f"{grouping}, into {count}; `--group-by` can name the recordings otherwise"
        )
    if skipped := sum(len(f.test) for f in folds) - sum(len(f.test) for f in testable):
        caveats.append(f"Not scored, as no other fold has the class: {counted(skipped, 'clip')}.")
    if untested:
        caveats.append(f"Not measured, having no sound on one side of the split: {untested}.")
    how = dataset.folding or f"folds that keep each group whole (seed {seed})"
    sizes = f"{counted(len(testable), 'fold')}, {audible.sum()} clips in {count} groups"
    return Split(testable, f"{how}: {sizes}, {grouping}", caveats)


def _grouping(corpus: Corpus) -> str:
    """Where the groups came from."""
    _, by_sound, copies, _ = corpus.grouping
    sources = [corpus.dataset.grouping] if any(corpus.dataset.groups) else []
    unnamed = zip(corpus.dataset.clips, corpus.dataset.groups, strict=True)
    files = [path for clip, group in unnamed if group is None and (path := path_of(clip))]
    if len(set(files)) < len(files):
        sources.append("their file")
    if by_sound:
        sources.append(f"their sound ({counted(by_sound, 'group')})")
    joined = f", after merging {counted(copies, 'duplicate')} with the original" if copies else ""
    return f"grouped by {' and '.join(sources)}{joined}"
