"""Which clips come from one recording, and so must stay on one side of every split.

Clips are linked if they share a named group or a file, if they are duplicates of one sound, or,
where they have no named group, if they have the same steady background.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from soundscene.audio.clips import path_of
from soundscene.base.arrays import Booleans, Floats, Integers
from soundscene.data.dataset import Dataset
from soundscene.learning.leakage.contradictions import note_contradictions
from soundscene.learning.leakage.duplicates import find_duplicates
from soundscene.learning.leakage.signatures import Signature
from soundscene.model.stages import squared_distances
from soundscene.numerics.components import components, shared_keys

# Two clips of a class share a recording if their signatures are closer than these multiples of
# three distances. The multiples were chosen on TUT 2016 and on pieces of ESC-10 clips.
_TO_OTHER_CLASSES = 0.9  # A clip's distance to the nearest clip of another class.
_BETWEEN_HALVES = 1.35  # The distance between a clip's own two halves.
_ACROSS_CLASS = 0.6  # A clip's distance to the far side of its own class.
_FAR_SIDE, _CLASSMATES = 0.8, 256
_NEIGHBOURHOOD, _TREES = 2048, 8


class Groups(NamedTuple):
    """Each clip's group, numbered by its audio so that no split depends on order or names.

    `by_sound` counts the groups in which no clip has a named one, and `copies` the groups that
    were joined for holding the same sound. Each `uniform` class sounds like a single recording.
    """

    numbers: Integers
    by_sound: int = 0
    copies: int = 0
    uniform: tuple[str, ...] = ()


def find_recordings(
    dataset: Dataset, hashes: Sequence[Sequence[int]], signatures: Sequence[Signature | None]
) -> Groups:
    """Group clips, given the hashes of their audio and the signatures of those with sound."""
    count = len(dataset.clips)
    known = zip(dataset.groups, map(path_of, dataset.clips), strict=True)
    links = [shared_keys(filter(None, keys) for keys in known)]
    named = len(set(components(count, links)))
    links.append(shared_keys(hashes))
    heard = np.array(sorted((i for i in range(count) if hashes[i]), key=lambda i: hashes[i][0]))
    if not len(heard):
        return Groups(components(count, links))
    own = [signature for index in heard if (signature := signatures[index])]
    found = find_duplicates([signature.fingerprint for signature in own])
    note_contradictions(dataset.subset(heard), [hashes[i][0] for i in heard], own, found)
    links.append(heard[np.array([copy.clips for copy in found], np.intp).reshape(-1, 2)])
    numbers = components(count, links)
    copies = named - len(set(numbers))
    unnamed = np.array([name is None for name in dataset.groups])
    uniform: tuple[str, ...] = ()
    if unnamed.any():
        names, labels = np.unique(np.array(dataset.main_labels)[heard], return_inverse=True)
        alike, is_uniform = _ties_by_sound(own, labels, numbers[heard], unnamed[heard])
        numbers = components(count, [*links, heard[alike]])
        uniform = tuple(names[is_uniform].tolist())
    by_sound = len(set(numbers[heard]) - set(numbers[~unnamed]))
    first_heard = np.full(numbers.max() + 1, count)
    np.minimum.at(first_heard, numbers[heard], np.arange(len(heard)))
    return Groups(first_heard.argsort(kind="stable").argsort()[numbers], by_sound, copies, uniform)


def _ties_by_sound(
    signatures: Sequence[Signature], labels: Integers, groups: Integers, unnamed: Booleans
) -> tuple[Integers, Booleans]:
    """Pairs of clips with one background, and whether each class sounds like a single recording.

    A class that the pairs would make one group could not be measured at all, so it gets none.
    """
    points = np.array([signature.background for signature in signatures])
    halves = np.array([signature.halves for signature in signatures], np.float32)
    across = _across_class(points, labels)
    pairs = _same_background(points, halves, across, labels, unnamed)
    merged = components(len(labels), [pairs, shared_keys(zip(groups.tolist(), strict=True))])
    is_one = _groups_per_class(merged, labels) == 1
    is_in_doubt = (_groups_per_class(groups, labels) > 1) & (np.bincount(labels, unnamed) > 0)
    # A class is also uniform if its clips differ no more than a clip's two halves do.
    is_close = across < _BETWEEN_HALVES * halves
    is_alike = np.bincount(labels, is_close) > _FAR_SIDE * np.bincount(labels)
    is_uniform = (is_one | is_alike) & is_in_doubt
    return pairs[~is_one[labels[pairs[:, 0]]]], is_uniform


def _same_background(
    points: Floats, halves: Floats, across: Floats, labels: Integers, unnamed: Booleans
) -> Integers:
    """Pairs that tie each `unnamed` clip to those of its class that sound like its recording."""
    neighbourhoods = list(_neighbourhoods(points))
    to_others = np.full(len(points), np.inf, np.float32)
    for near in neighbourhoods:
        squares = squared_distances(points[near], points[near])
        nearest = squares.min(axis=1, where=labels[near, None] != labels[near], initial=np.inf)
        to_others[near] = np.minimum(to_others[near], np.sqrt(nearest))
    reaches = [_TO_OTHER_CLASSES * to_others, _BETWEEN_HALVES * halves, _ACROSS_CLASS * across]
    links = []
    for near in neighbourhoods:
        squares = squared_distances(points[near], points[near])
        is_linked = (labels[near, None] == labels[near]) & (unnamed[near, None] | unnamed[near])
        for reach in reaches:
            with np.errstate(invalid="ignore"):  # Zero times infinity links nothing.
                is_linked &= squares < np.outer(reach[near], reach[near])
        links.append(_spanning(near, is_linked))
    return np.concatenate(links)


def _groups_per_class(groups: Integers, labels: Integers) -> Integers:
    return np.bincount(np.unique(np.column_stack([labels, groups]), axis=0)[:, 0])


def _across_class(points: Floats, labels: Integers) -> Floats:
    """Each point's distance to the far side of its class, judged on a sample of the class."""
    distances = np.zeros(len(points), np.float32)
    for label in np.unique(labels):
        own = np.flatnonzero(labels == label)
        sample = points[own[:: -(-len(own) // _CLASSMATES)]]
        for batch in np.array_split(own, -(-len(own) // _NEIGHBOURHOOD)):
            squares = squared_distances(points[batch], sample)
            distances[batch] = np.quantile(np.sqrt(squares), _FAR_SIDE, axis=1)
    return distances


def _neighbourhoods(points: Floats) -> Iterator[Integers]:
    """Small sets of points, such that close points nearly always share one.

    They are the leaves of random projection trees, which spare comparing all pairs of a large set.
    """
    rng = np.random.default_rng(0)
    pending = [np.arange(len(points))] * (1 if len(points) <= _NEIGHBOURHOOD else _TREES)
    while pending:
        members = pending.pop()
        if len(members) <= _NEIGHBOURHOOD:
            yield members
        else:
            one, other = points[rng.choice(members, 2, replace=False)]
            pending += np.array_split(members[np.argsort(points[members] @ (one - other))], 2)


def _spanning(members: Integers, is_linked: Booleans) -> Integers:
    """One pair per member, giving the same connected components as the full matrix of links."""
    numbers = components(len(members), [np.argwhere(is_linked)])
    firsts = np.unique(numbers, return_index=True)[1]
    return np.column_stack([members, members[firsts[numbers]]])
