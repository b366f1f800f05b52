"""Finding clips that hold the same sound, at any offset, from their fingerprints.

Sorting all frames by their bits puts alike frames side by side, and each such pair suggests an
offset between two clips. Only those offsets are tried, so the work grows with the frames, and not
with the pairs of clips.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from soundscene.base.arrays import Integers, compiled
from soundscene.features.signature import FINGERPRINT_BANDS

# Of n signs, duplicates agree in more than 0.38 n + 6 sqrt(n). Copies in a poor codec pass that,
# and a finch's renditions of one song do not.
_SIMILARITY, _SIGNIFICANCE = 0.38, 6.0
_LEAST_SHARED = 0.5  # Of the sound of the clip that has less.
_LEAST_SIGNS = 8  # In a frame that is sorted.
# Ever more frames to either side of a pair are compared, while they agree by this much.
_SCREENS = ((4, 0.3), (40, 0.3))
_MOST_SORTED, _MOST_ORDERS = 2**26, 8
_BATCH = 2**20


class Duplicate(NamedTuple):
    """Two clips with the same sound for so many `frames`, after the `skipped` frames of each."""

    clips: Sequence[int]
    skipped: Sequence[int]
    frames: int


def find_duplicates(fingerprints: Sequence[Integers]) -> list[Duplicate]:
    """Enough pairs to link all the copies of each sound."""
    frames = np.concatenate(fingerprints)
    edges = np.cumsum([0, *map(len, fingerprints)])
    found = [np.zeros((0, 3), np.intp)]
    for pairs in _alike_frames(frames):
        for reach, least in _SCREENS:
            agreed, signs = _agreement(frames, pairs, np.full(len(pairs), 2 * reach), reach).T
            pairs = pairs[agreed > least * signs]
        clips = np.searchsorted(edges, pairs := np.sort(pairs), "right") - 1
        first, second = (pairs - edges[clips]).T
        found.append(np.unique(np.c_[clips, first - second][clips[:, 0] < clips[:, 1]], axis=0))
    tried = np.unique(np.concatenate(found), axis=0)
    clips, skipped = tried[:, :2], np.maximum(0, tried[:, 2:] * [1, -1])
    lengths = (np.diff(edges)[clips] - skipped).min(axis=1)
    agreed, signs = _agreement(frames, edges[clips] + skipped, lengths, 0).T
    totals = np.array([np.bitwise_count(one).sum() for one in fingerprints])
    is_copy = agreed > _SIMILARITY * signs + _SIGNIFICANCE * np.sqrt(signs)
    is_copy &= signs >= _LEAST_SHARED * totals[clips].min(axis=1)
    return list(map(Duplicate, *(own[is_copy].tolist() for own in (clips, skipped, lengths))))


def _alike_frames(frames: Integers) -> Iterator[Integers]:
    """Batches of pairs of frames that are neighbours when sorted, each time from another band."""
    orders = int(np.clip(_MOST_SORTED // max(1, len(frames)), 1, _MOST_ORDERS))
    entries = np.empty(len(frames), np.uint64)  # A frame's rises, and then its place.
    for turn in range(0, FINGERPRINT_BANDS, -(-FINGERPRINT_BANDS // orders)):
        count = 0
        for start in range(0, len(frames), _BATCH):
            batch = frames[start : start + _BATCH]
            places = np.flatnonzero(np.bitwise_count(batch) >= _LEAST_SIGNS)
            rises = batch[places].astype(np.uint32)
            keys = (rises << turn | rises >> (FINGERPRINT_BANDS - turn)).astype(np.uint64)
            entries[count : count + len(keys)] = keys << 32 | (start + places).astype(np.uint64)
            count += len(keys)
        (ranked := entries[:count]).sort()
        for start in range(0, count, _BATCH):
            places = ranked[start : start + _BATCH + 1].astype(np.uint32).astype(np.intp)
            yield np.column_stack([places[:-1], places[1:]])


@compiled
def _agreement(frames: Integers, pairs: Integers, lengths: Integers, back: int) -> Integers:
    """For runs from `back` before each pair: agreeing less opposed signs, and the signs of each."""

    def ones(bits: np.uint64) -> int:
        count = 0
        while bits:  # The compiler makes this one instruction.
            bits &= bits - np.uint64(1)
            count += 1
        return count

    half, counts = np.uint64(32), np.zeros((len(pairs), 2), np.int64)
    for row in range(len(pairs)):
        a, b = pairs[row, 0] - back, pairs[row, 1] - back
        agreed = signs = 0
        for step in range(max(0, -min(a, b)), min(lengths[row], len(frames) - max(a, b))):
            one, other = frames[a + step], frames[b + step]
            agreed += ones(one & other) - ones(one & (other << half | other >> half))
            signs += ones(one) + ones(other)
        counts[row, 0], counts[row, 1] = agreed, signs // 2
    return counts
