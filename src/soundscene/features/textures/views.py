"""What the texture descriptors share: a window on several scales, and ways to pool it.

Times are given for frames of 20 ms.
"""

from functools import lru_cache, reduce

import numpy as np

from soundscene.base.arrays import Floats

FLOOR = 1e-7  # 70 dB under the window's mean power.
LEAST_FRAMES = 50


class Views:
    """One window's natural-log power, and five scales of it that are free of the gain.

    Each scale is (bands, frames) float32, and too few frames are repeated. They are computed
    together when one is first asked for, so a descriptor that needs none costs nothing.
    """

    power: Floats  # Over the window's mean power, plus `FLOOR`.
    level: Floats  # Its logarithm.
    loudness: Floats  # Its fourth root.
    contrast: Floats  # The level less each band's mean, so a fixed equaliser cancels.
    band_loudness: Floats  # The loudness over each band's own, in which loud events dominate.

    def __init__(self, log_power: Floats) -> None:
        self.log_power = log_power

    def __getattr__(self, name: str) -> Floats:
        image = self.log_power
        if image.shape[1] < LEAST_FRAMES:
            image = np.take(image, np.arange(LEAST_FRAMES) % image.shape[1], axis=1)
        self.power = power = np.exp(image - image.max(), dtype=np.float32, order="C")
        power *= 1 / across_bands(across_time(power))
        power += np.float32(FLOOR)
        self.level, self.loudness = np.log(power), np.sqrt(np.sqrt(power))
        self.contrast = centred(self.level)
        self.band_loudness = self.loudness * (6 * across_time(power) ** -0.25)
        scale: Floats = object.__getattribute__(self, name)
        return scale


def across_bands(values: Floats) -> Floats:
    """Each frame's mean. On so small an array, a product is several times quicker than `mean`."""
    return _equal_shares(len(values)) @ values


def across_time(values: Floats) -> Floats:
    """Each row's mean, as a column."""
    return values @ _equal_shares(values.shape[1])[:, None]


@lru_cache(maxsize=64)
def _equal_shares(count: int) -> Floats:
    return np.full(count, 1 / count, np.float32)


def centred(rows: Floats) -> Floats:
    """Each row less its mean."""
    deviations: Floats = rows - across_time(rows)
    return deviations


def slower(values: Floats, factor: int) -> Floats:
    """The mean of every `factor` frames."""
    end = values.shape[1] // factor * factor
    return reduce(np.add, (values[:, start:end:factor] for start in range(factor))) / factor


@lru_cache(maxsize=128)
def triangles(rows: int, groups: int) -> Floats:
    """Half-overlapping triangles that each sum to 1, shape (groups, rows)."""
    distance = np.abs(np.arange(rows) - np.linspace(0, rows - 1, groups)[:, None])
    weights = np.maximum(0, 1 - distance / max(1, (rows - 1) / (groups - 1)))
    unit: Floats = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
    return unit


def pooled(values: Floats, groups: int) -> Floats:
    """Average neighbouring rows: (rows, n) to (groups, n)."""
    return triangles(len(values), groups) @ values
