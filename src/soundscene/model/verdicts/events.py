"""The one way from scores over time to events, for timelines, thresholds and evaluation alike.

An event is a run of steps whose logit stays within `release` of a class's threshold, and reaches
that threshold somewhere. This hysteresis keeps a fluctuating sound in one event.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, Self

import numpy as np

from soundscene.base.arrays import Booleans, Floats, Integers
from soundscene.model.verdicts.scores import Steps

_ROUNDING = 1e-6  # Seconds.


class Events(NamedTuple):
    """Each event's class number, times, highest logit, and the sum of its steps' familiarity.

    The last two arrays hold the recording's total energy up to each start and end.
    """

    classes: Integers
    starts: Floats
    ends: Floats
    peaks: Floats
    familiarity: Floats
    energy_before: Floats
    energy_after: Floats

    @classmethod
    def joined(cls, blocks: Iterable[Self]) -> Self:
        """Several blocks of events as one."""
        return cls(*map(np.concatenate, zip(*blocks, strict=True)))

    def where(self, chosen: Booleans | Integers) -> "Events":
        """The chosen events."""
        return Events._make(values[chosen] for values in self)


_NO_EVENTS = Events(np.zeros(0, np.intp), *np.zeros((6, 0)))


def find_events(
    blocks: Iterable[Steps], thresholds: Floats, release: float, pause: float = 0.0
) -> Iterator[Events]:
    """The events that are over after each block of steps, whatever the blocks' sizes.

    `thresholds` are logits. An event survives a dip of up to `pause` seconds. Only the events that
    are still going are kept in memory.
    """
    going, energy, lower = _NO_EVENTS, 0.0, thresholds - release
    for steps in blocks:
        if len(going.classes) or (steps.logits >= lower).any():
            runs = _merged(Events.joined([going, _runs(steps, lower, energy)]), pause)
            is_over = steps.ends[-1] - runs.ends > pause
            going = runs.where(~is_over)
            if is_over.any():
                yield runs.where(is_over & (runs.peaks >= thresholds[runs.classes]))
        energy += steps.energies.sum()
    yield going.where(going.peaks >= thresholds[going.classes])


def events_in(steps: Steps, thresholds: Floats, release: float) -> Events:
    """All the events of some steps that are in memory."""
    return Events.joined(find_events([steps], thresholds, release))


def _runs(steps: Steps, lower: Floats, energy: float) -> Events:
    """The runs of steps over each class's `lower` level. `energy` came before these steps."""
    logits = np.full((len(lower), len(steps.starts) + 2), -np.inf)
    logits[:, 1:-1] = steps.logits.T
    is_on = logits >= lower[:, None]
    classes, edges = np.nonzero(is_on[:, 1:] != is_on[:, :-1])
    peaks = np.maximum.reduceat(logits.ravel(), classes * logits.shape[1] + edges + 1)[::2]
    firsts, stops = edges[::2], edges[1::2]
    familiarity = np.append(0, steps.familiarity).cumsum()
    energies = np.append(energy, steps.energies).cumsum()
    return Events(
        classes[::2],
        steps.starts[firsts],
        steps.ends[stops - 1],
        peaks,
        familiarity[stops] - familiarity[firsts],
        energies[firsts],
        energies[stops],
    )


def _merged(runs: Events, pause: float) -> Events:
    """Join the runs of a class that are at most `pause` seconds apart."""
    runs = runs.where(runs.classes.argsort(kind="stable"))
    is_apart = runs.starts[1:] - runs.ends[:-1] > pause + _ROUNDING
    breaks = np.flatnonzero(is_apart | (runs.classes[1:] != runs.classes[:-1]))
    firsts, lasts = np.append(0, breaks + 1), np.append(breaks, -1)
    return runs.where(firsts)._replace(
        ends=runs.ends[lasts],
        peaks=np.maximum.reduceat(runs.peaks, firsts),
        familiarity=np.add.reduceat(runs.familiarity, firsts),
        energy_after=runs.energy_after[lasts],
    )
