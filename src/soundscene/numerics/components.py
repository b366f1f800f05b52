"""Joining items that are tied to each other, directly or through others."""

from collections.abc import Hashable, Iterable, Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from soundscene.base.arrays import Integers


def shared_keys(keys: Iterable[Iterable[Hashable]]) -> Integers:
    """Pairs (links, 2) that tie each item to the first one with any of the same keys."""
    first: dict[Hashable, int] = {}
    pairs = [(item, first.setdefault(key, item)) for item, own in enumerate(keys) for key in own]
    return np.array(pairs, np.intp).reshape(-1, 2)


def components(count: int, links: Sequence[Integers]) -> Integers:
    """Number the sets of `count` items that pairs tie together, in order of their first items."""
    pairs = np.concatenate(links)
    graph = coo_array((np.ones(len(pairs), bool), tuple(pairs.T)), shape=(count, count))
    return connected_components(graph, directed=False)[1].astype(np.intp)
