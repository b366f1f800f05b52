"""Folds that keep each group whole and spread each class evenly.

Labels are the number of each item's class, or an indicator matrix of shape (items, classes).
"""

import numpy as np
from scipy.sparse import csr_array

from soundscene.base.arrays import Booleans, Floats, Integers

_FOLDS = 5
_ENOUGH_SCORES = 300_000
ALWAYS_TRAINED = -1


def grouped_folds(
    labels: Integers | Booleans, groups: Integers, seed: int, count: int = _FOLDS
) -> Integers:
    """A fold number for each item. There are fewer than `count` folds if groups are few.

    The groups go, largest first, to the fold that has the least of their classes so far.
    """
    group_index = np.unique(groups, return_inverse=True)[1]
    items, members = _memberships(labels)
    shares = csr_array((1 / np.bincount(members)[members], (group_index[items], members)))
    sizes = np.bincount(group_index)
    shuffled = np.random.default_rng(seed).permutation(len(sizes))
    held, filled = np.zeros((count, shares.shape[1])), np.zeros(count)
    fold_of_group = np.empty(len(sizes), np.intp)
    for group in shuffled[np.argsort(-sizes[shuffled], kind="stable")]:
        span = slice(*shares.indptr[group : group + 2])
        classes, share = shares.indices[span], shares.data[span]
        fold = np.lexsort((filled, (held[:, classes] @ share).round(14)))[0]
        held[fold, classes] += share
        filled[fold] += sizes[group]
        fold_of_group[group] = fold
    return fold_of_group[group_index]


def inner_folds(
    labels: Integers | Booleans, groups: Integers, seed: int, count: int = _FOLDS
) -> Integers:
    """Grouped folds whose every training set has every class.

    The groups of a class that falls in one fold are never held out. If that leaves fewer than two
    classes to score, no item is held out.
    """
    folds = grouped_folds(labels, groups, seed, count)
    items, members = _memberships(labels)
    folds_per_class = np.bincount(np.unique(members * count + folds[items]) // count)
    folds[np.isin(groups, groups[items[folds_per_class[members] < 2]])] = ALWAYS_TRAINED
    if len(np.unique(members[folds[items] != ALWAYS_TRAINED])) < 2:
        folds[:] = ALWAYS_TRAINED
    return folds


def first_folds(folds: Integers, labels: Integers, enough: int = 8000) -> Integers:
    """Only as many inner folds as hold out `enough` items, and every class that any does.

    With very many classes fewer items are enough, as each has a score per class to calibrate on.
    """
    enough = min(enough, _ENOUGH_SCORES // (int(labels.max()) + 1))
    held = folds != ALWAYS_TRAINED
    for count in range(1, folds.max() + 1):
        kept = held & (folds < count)
        if kept.sum() >= enough and np.isin(labels[held], labels[kept]).all():
            return np.where(kept, folds, ALWAYS_TRAINED)
    return folds


def balanced_weights(labels: Integers) -> Floats:
    """Weights with a mean of 1, under which every class that occurs weighs the same."""
    counts = np.bincount(labels)
    weights: Floats = len(labels) / (np.count_nonzero(counts) * counts[labels])
    return weights


def with_background(targets: Booleans) -> Booleans:
    """An indicator matrix with one more column, for the items of no class, if there are any."""
    is_background = ~targets.any(axis=1)
    return np.column_stack([targets, is_background]) if is_background.any() else targets


def _memberships(labels: Integers | Booleans) -> tuple[Integers, Integers]:
    """Each pair of an item and one of its classes."""
    if labels.ndim == 1:
        return np.arange(len(labels)), labels.astype(np.intp)
    items, classes = np.nonzero(labels)
    return items, classes
