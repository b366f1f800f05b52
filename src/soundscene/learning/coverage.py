"""Choosing a few points of many: representative ones, and outliers.

The first is greedy facility location. With its weights set by a classifier's uncertainty, it is
known as uncertainty herding.
"""

import heapq

import numpy as np
from scipy.sparse.linalg import svds

from soundscene.base.arrays import Floats
from soundscene.model.stages import squared_distances

_COMPONENTS = 64
_WIDTH = 0.4  # Similarity falls to 1 / e when the cosine falls by this much.


def directions(rows: Floats, seed: int) -> Floats:
    """Unit vectors (rows, components), whose cosine says how alike two rows are.

    They are the first principal components, partly whitened, so that the few strongest do not
    dominate. The SVD is SciPy's, as importing scikit-learn would delay the first screen.
    """
    centred = rows - rows.mean(axis=0)
    if not centred.any():
        return np.zeros((len(rows), 1), rows.dtype)
    size = min(rows.shape)
    start = np.random.default_rng(seed).standard_normal(size, np.float32)
    vectors, strengths, _ = svds(centred, min(_COMPONENTS, size - 1), tol=0.03, v0=start)
    points = vectors * np.sqrt(strengths)
    units: Floats = points / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-12)
    return units


def similarities(units: Floats, others: Floats) -> Floats:
    """A Gaussian kernel (units, others) between unit vectors: 1 for the same, falling towards 0."""
    cosines: Floats = units @ others.T
    cosines -= 1
    cosines /= _WIDTH
    return np.exp(cosines, out=cosines)


def cover(similar: Floats, covered: Floats, weights: Floats, count: int) -> list[int]:
    """Up to `count` points, chosen greedily for the greatest gain in coverage.

    Choosing j raises point i's cover from covered[i] to similar[j, i], if that is more. Its gain is
    weights[j] times the weighted sum of the rises. Gains only fall as points are chosen, so an
    old one is a bound, and few need working out again (Minoux's lazy evaluation).
    """

    def gain(point: int) -> float:
        return float(weights[point] * (np.maximum(similar[point] - covered, 0) @ weights))

    bounds = [(-gain(point), point) for point in range(len(similar))]
    heapq.heapify(bounds)
    chosen: list[int] = []
    while bounds and len(chosen) < count:
        point = heapq.heappop(bounds)[1]
        fresh = -gain(point), point
        if bounds and fresh > bounds[0]:
            heapq.heappush(bounds, fresh)
        else:
            chosen.append(point)
            covered = np.maximum(covered, similar[point])
    return chosen


def outliers(points: Floats, known: Floats, count: int) -> list[int]:
    """Up to `count` points, each the farthest from the known ones and from those before it."""
    gaps = squared_distances(points, known).min(axis=1, initial=np.inf)
    chosen: list[int] = []
    for _ in range(min(count, len(points))):
        chosen.append(farthest := int(gaps.argmax()))
        gaps = np.minimum(gaps, squared_distances(points, points[[farthest]])[:, 0])
        gaps[farthest] = -1
    return chosen
