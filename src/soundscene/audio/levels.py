"""Sound levels in dBFS: mean power without its constant offset, against a full-scale square wave.

A full-scale sine is -3.01 dBFS. Levels are only ever averaged as power.
"""

import math
from collections.abc import Sequence

import numpy as np

from soundscene.base.arrays import Floats

LOWEST_LEVEL = -160.0  # What digital silence reads: under the dither of 24 bits.
_PARTS = 40  # A multiple of four, as windows that overlap by half meet at their quarters.


def envelope(samples: Floats) -> tuple[float, ...]:
    """The mean power in each of some equal parts of a window."""
    edges = np.linspace(0, len(samples), min(_PARTS, len(samples)) + 1).round().astype(int)
    energies = np.add.reduceat(np.square(samples - samples.mean()), edges[:-1])
    return tuple((energies / np.diff(edges)).tolist())


def energy_between(powers: Sequence[float], span: tuple[float, float], *times: float) -> Floats:
    """Power times seconds from each time to the next, where `powers` divide `span` equally."""
    edges, step = np.linspace(*span, len(powers) + 1, retstep=True)
    energies: Floats = np.diff(np.interp(times, edges, np.cumsum([0, *powers]) * step))
    return energies


def level_text(level: float | None) -> str:
    """A level to a tenth of a decibel; empty for none."""
    return "" if level is None else f"{level:z.1f}"


def level_of(energy: float, seconds: float) -> float | None:
    """The level of a stretch of sound; None if its energy is not known."""
    return None if math.isnan(energy) else decibels(energy / seconds)


def decibels(power: float) -> float:
    """A mean power as a level in dBFS."""
    return max(10 * math.log10(power), LOWEST_LEVEL) if power > 0 else LOWEST_LEVEL
