"""Measuring, while the training clips are at hand, which frequencies matter for each class.

A clip is weighed by the model of the inner fold that held it out. A model that had trained on it
would credit every zone that it knows by heart.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle
from typing import NamedTuple

import numpy as np

from soundscene.audio.clips import Clip
from soundscene.base.arrays import Floats
from soundscene.base.parallel import Workers
from soundscene.learning.splits import ALWAYS_TRAINED
from soundscene.model.analysis import first_signal
from soundscene.model.description import spectrograms_of
from soundscene.model.explanation import spectrum_of, zone_edges, zone_evidence
from soundscene.model.model import BandProfile, Model

_PAIRS_IN_ALL, _LEAST_PAIRS = 24, 3


class Pair(NamedTuple):
    """Two clips of different classes, and the inner fold of the first."""

    fold: int
    labels: tuple[int, int]
    clips: tuple[Clip, Clip]


def band_profile(
    models: Mapping[int, Model],
    classes: Sequence[Mapping[int, Sequence[Clip]]],
    workers: Workers,
    seed: int,
) -> BandProfile:
    """The mean evidence over pairs of clips. `models`, and each class's clips, are by fold."""
    pairs = list(held_out_pairs(classes, np.random.default_rng(seed)))
    trials = [(models[pair.fold], pair.clips) for pair in pairs]
    weighed = workers.strict().map("Weighing bands", _weigh, trials)
    falls, spectra = zip(*(clip for _, both in weighed for clip in both), strict=True)
    labels, count = np.ravel([pair.labels for pair in pairs]), len(classes)

    def class_means(by_clip: Sequence[Floats]) -> Floats:
        values = np.array(by_clip)
        return np.array([values[labels == label].mean(axis=0) for label in range(count)])

    # A class's evidence is how much further its logit falls than the mean of the others'.
    leads = [fall[:, own] - fall.mean(axis=1) for fall, own in zip(falls, labels, strict=True)]
    return BandProfile(
        zone_edges(models[ALWAYS_TRAINED].analysis),
        (class_means(leads) * count / (count - 1)).astype(np.float32),
        tuple(class_means(branch).astype(np.float16) for branch in zip(*spectra, strict=True)),
    )


def held_out_pairs(
    classes: Sequence[Mapping[int, Sequence[Clip]]], rng: np.random.Generator
) -> Iterator[Pair]:
    """A few pairs for each class, spread over its clips and over the other classes.

    Both clips are of one held-out fold, unless the class is in none, or is alone in its fold.
    """
    count = len(classes)
    draws = [{fold: _shuffled(clips, rng) for fold, clips in own.items()} for own in classes]
    steps = np.resize(rng.permutation(count - 1), max(_LEAST_PAIRS, _PAIRS_IN_ALL // count))
    for own, by_fold in enumerate(classes):
        folds = rng.permutation(sorted(by_fold.keys() - {ALWAYS_TRAINED}) or [ALWAYS_TRAINED])
        for step, fold in zip(steps, cycle(folds.tolist())):
            others = (np.roll(own + np.arange(1, count), -step) % count).tolist()
            other = next((other for other in others if fold in classes[other]), others[0])
            rivals = draws[other].get(fold) or draws[other][max(classes[other])]
            yield Pair(fold, (own, other), (next(draws[own][fold]), next(rivals)))


def _shuffled(clips: Sequence[Clip], rng: np.random.Generator) -> Iterator[Clip]:
    return cycle([clips[index] for index in rng.permutation(len(clips))])


def _weigh(trial: tuple[Model, tuple[Clip, Clip]]) -> list[tuple[Floats, list[Floats]]]:
    """For each of two clips: its zones' evidence against the other, and its spectrum by branch."""
    model, clips = trial
    signals = (first_signal(clip, model.analysis) for clip in clips)
    first, second = (spectrograms_of(one, model.analysis, model.system.recipes) for one in signals)
    fronts = [branch.recipe.front_end for branch in model.system.branches]
    evidence = zone_evidence(model, first, second)
    return [
        (sign * evidence, [spectrum_of(window[front]) for front in fronts])
        for sign, window in ((1, first), (-1, second))
    ]
