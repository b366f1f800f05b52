"""Choosing a few points of many: representative ones, and outliers.

The first is greedy facility location. With its weights set by a classifier's uncertainty, it is
known as uncertainty herding.
"""

import heapq

import numpy as np

from soundscene.base.arrays import Floats
from soundscene.model.stages import squared_distances

_COMPONENTS, _SPARE_COMPONENTS, _POWER_STEPS = 64, 32, 2
_WIDTH = 0.4  # Similarity falls to 1 / e when the cosine falls by this much.


def directions(rows: Floats, seed: int) -> Floats:
    """Unit vectors (rows, components), whose cosine says how alike two rows are.

    They are the first principal components, partly whitened, so that the few strongest do not
    dominate. The components come from a randomised SVD (Halko, Martinsson and Tropp).
    """
    centred = rows - rows.mean(axis=0)
    shape = len(rows), min(len(rows), _COMPONENTS + _SPARE_COMPONENTS)
    basis = np.random.default_rng(seed).standard_normal(shape, np.float32)
    for _ in range(_POWER_STEPS + 1):
        basis = np.linalg.qr(centred @ (centred.T @ basis))[0]
    turn, strengths, _ = np.linalg.svd(basis.T @ centred, full_matrices=False)
    points = (basis @ turn * np.sqrt(strengths))[:, :_COMPONENTS]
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
