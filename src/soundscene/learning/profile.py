"""Measuring, while the training clips are at hand, which frequencies matter for each class.

A window is weighed by the model of the inner fold that held it out. A model that had trained on it
would credit every zone that it knows by heart.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle
from typing import NamedTuple, TypeAlias

import numpy as np

from soundscene.audio.clips import Clip
from soundscene.base.arrays import Floats
from soundscene.base.parallel import Workers
from soundscene.learning.splits import ALWAYS_TRAINED
from soundscene.model.analysis import signal_at
from soundscene.model.description import spectrograms_of
from soundscene.model.explanation import as_described, spectrum_of, zone_edges, zone_evidence
from soundscene.model.model import BandProfile, Model

# A window, as its clip and its start in seconds.
Place: TypeAlias = tuple[Clip, float]
# For each class, the windows that each inner fold holds out, and all of them as `ALWAYS_TRAINED`.
PlacesByFold: TypeAlias = Sequence[Mapping[int, Sequence[Place]]]

_PAIRS_IN_ALL, _LEAST_PAIRS = 24, 3


class Pair(NamedTuple):
    """Two windows of one fold, and their different classes."""

    fold: int
    labels: tuple[int, int]
    places: tuple[Place, Place]


def band_profile(
    models: Mapping[int, Model], classes: PlacesByFold, workers: Workers, seed: int
) -> BandProfile:
    """The mean evidence over pairs of windows. `models` has one for each fold."""
    pairs, count = list(window_pairs(classes, np.random.default_rng(seed))), len(classes)
    trials = [(models[pair.fold], pair.places) for pair in pairs]
    weighed = workers.strict().map("Weighing bands", _weigh, trials)
    falls, spectra = zip(*(window for _, both in weighed for window in both), strict=True)
    labels = np.ravel([pair.labels for pair in pairs])
    is_held = np.repeat([pair.fold != ALWAYS_TRAINED for pair in pairs], 2)
    held_out = np.isin(range(count), labels[is_held])
    is_used = is_held == held_out[labels]  # A class that has held-out windows takes no others.

    def class_means(by_window: Sequence[Floats]) -> Floats:
        values = np.array(by_window)
        return np.array([values[is_used & (labels == own)].mean(axis=0) for own in range(count)])

    # A class's evidence is how much further its logit falls than the mean of the others'.
    leads = [fall[:, own] - fall.mean(axis=1) for fall, own in zip(falls, labels, strict=True)]
    return BandProfile(
        zone_edges(models[ALWAYS_TRAINED].analysis),
        (class_means(leads) * count / (count - 1)).astype(np.float32),
        tuple(class_means(branch).astype(np.float16) for branch in zip(*spectra, strict=True)),
        tuple(np.flatnonzero(held_out).tolist()),
    )


def window_pairs(classes: PlacesByFold, rng: np.random.Generator) -> Iterator[Pair]:
    """A few pairs for each class, spread over its windows, its folds and the other classes.

    Only a class that is never held out beside another is paired as `ALWAYS_TRAINED`.
    """
    count = len(classes)
    sizes = Counter(fold for own in classes for fold in own if fold != ALWAYS_TRAINED)
    draws = [{fold: _shuffled(places, rng) for fold, places in own.items()} for own in classes]
    steps = np.resize(rng.permutation(count - 1), max(_LEAST_PAIRS, _PAIRS_IN_ALL // count))
    for own, by_fold in enumerate(classes):
        folds = sorted(fold for fold in by_fold if sizes[fold] > 1) or [ALWAYS_TRAINED]
        for step, fold in zip(steps, cycle(rng.permutation(folds).tolist())):
            others = (np.roll(own + np.arange(1, count), -step) % count).tolist()
            other = next(other for other in others if fold in classes[other])
            yield Pair(fold, (own, other), (next(draws[own][fold]), next(draws[other][fold])))


def _shuffled(places: Sequence[Place], rng: np.random.Generator) -> Iterator[Place]:
    return cycle([places[index] for index in rng.permutation(len(places))])


def _weigh(trial: tuple[Model, tuple[Place, Place]]) -> list[tuple[Floats, list[Floats]]]:
    """For each of two windows: its zones' evidence against the other, and its branches' spectra."""
    model, places = trial
    signals = (signal_at(clip, start, model.analysis) for clip, start in places)
    windows = (spectrograms_of(one, model.analysis, model.system.recipes) for one in signals)
    first, second = (as_described(model, window) for window in windows)
    fronts = [branch.recipe.front_end for branch in model.system.branches]
    evidence = zone_evidence(model, first, second)
    return [
        (sign * evidence, [spectrum_of(window[front]) for front in fronts])
        for sign, window in ((1, first), (-1, second))
    ]
