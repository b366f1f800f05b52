"""The greatest length or bandwidth up to which clips do not reveal their class.

The limit starts at the median clip's value. If one class falls below it much more or much less
often than the others, it is lowered until the classes no longer differ.
"""

from typing import NamedTuple

import numpy as np

from soundscene.base.arrays import Floats, Integers

NEGLIGIBLE = 1.05  # A clip falls short of a limit only by more than this factor.
# Gaps between one class and the rest in the share of clips that fall short: the gap that is
# acceptable, the gap that counts if statistically significant, and the gap that counts even with
# only two clips.
_FAIR_GAP, _SIGNIFICANT_GAP, _OBVIOUS_GAP = 0.1, 0.2, 0.9
_STANDARD_ERRORS = 2.8
_MOST_LIMITS = 200
# A cue is decisive if it alone scores this much over chance, or the class explains this much of it.
_OVER_CHANCE, _EXPLAINED = 0.1, 0.75


class Limit(NamedTuple):
    """The greatest fair limit, and the classes that a greater one would reveal."""

    value: float
    given_away: list[int]


def fair_limit(values: Floats, labels: Integers, most: float) -> Limit:
    """The greatest limit up to `most` at which min(values, limit) does not reveal `labels`."""
    limits, short = _falling_short(values, labels, most)
    sizes = np.bincount(labels)
    others = len(labels) - sizes
    own = short / np.maximum(sizes, 1)
    rest = (short.sum(axis=1, keepdims=True) - short) / np.maximum(others, 1)
    gaps, pooled, count = abs(own - rest), (own + rest) / 2, np.minimum(sizes, others)
    is_sure = count * gaps**2 >= _STANDARD_ERRORS**2 * 2 * pooled * (1 - pooled)
    tells = (count > 1) & ((gaps >= _OBVIOUS_GAP) | (is_sure & (gaps > _SIGNIFICANT_GAP)))
    if not tells.any():
        return Limit(most, [])
    first = int(tells.any(axis=1).argmax())
    fair = np.flatnonzero((gaps[:first, tells[first]] <= _FAIR_GAP).all(axis=1))
    # Of two classes, both are revealed, but only one falls short.
    short_ones = tells[first] & (own[first] > rest[first])
    named = short_ones if short_ones.any() else tells[first]
    return Limit(float(limits[fair[-1]]), np.flatnonzero(named).tolist())


def is_decisive(values: Floats, labels: Integers, most: float) -> bool:
    """Whether falling short of some limit up to `most` sets a class apart by itself."""
    _, labels, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    short = _falling_short(values, labels, most)[1]
    own, overall = short / sizes, short.sum(axis=1) / len(labels)
    over_chance = np.ptp(own, axis=1) / len(sizes)  # In balanced accuracy.
    within = (short * (1 - own)).sum(axis=1) / max(1, len(labels) - len(sizes))
    is_explained = within < (1 - _EXPLAINED) * overall * (1 - overall)
    return bool(((over_chance > _OVER_CHANCE) | is_explained).any())


def _falling_short(values: Floats, labels: Integers, most: float) -> tuple[Floats, Floats]:
    """Limits up to `most`, and how many values of each class are under each: (limits, classes)."""
    lower = np.unique(values[values < most])
    limits = np.append(lower[:: max(1, len(lower) // _MOST_LIMITS)], most)
    return limits, np.array([np.bincount(labels, values * NEGLIGIBLE < one) for one in limits])
