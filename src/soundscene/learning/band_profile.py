"""A step after training: measuring which frequencies matter for each class.

A window is weighed by the model of the inner fold that held it out. A model that had trained on it
would credit every zone that it knows by heart.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle

import numpy as np

from soundscene.audio.clips import Clip
from soundscene.base.arrays import Floats, Integers
from soundscene.base.parallel import Workers
from soundscene.learning.corpus import Corpus
from soundscene.learning.splits import ALWAYS_TRAINED, with_background
from soundscene.learning.tasks.task import Chosen
from soundscene.model.describe.analysis import first_signal
from soundscene.model.explain import as_described, spectrum_of, zone_edges, zone_evidence
from soundscene.model.file.provenance import BandProfile
from soundscene.model.model import Model

# Each class gets three pairs; more if the classes are few, and down to one if they are many.
_PAIRS_PER_CLASS, _FEWEST_PAIRS, _MOST_PAIRS = 3, 24, 150


def band_profile(
    models: Mapping[int, Model], corpus: Corpus, chosen: Chosen, workers: Workers, seed: int
) -> BandProfile:
    """The mean evidence over pairs of windows of different classes, under each fold's model."""
    places, kinds = np.nonzero(with_background(chosen.targets))  # A window for each of its classes.
    model, count = models[ALWAYS_TRAINED], int(kinds.max()) + 1
    folds = np.where(np.isin(chosen.folds, list(models)), chosen.folds, ALWAYS_TRAINED)[places]
    pairs = np.array(list(window_pairs(kinds, folds, np.random.default_rng(seed))))
    trials = [
        (models[fold], [corpus.clip_from(chosen.clips[i], chosen.numbers[i]) for i in places[both]])
        for fold, *both in pairs
    ]
    weighed = workers.strict().map("Weighing bands", _weigh, trials)
    falls, spectra = zip(*(window for _, both in weighed for window in both), strict=True)
    labels = kinds[pairs[:, 1:].ravel()]
    is_held = np.repeat(pairs[:, 0] != ALWAYS_TRAINED, 2)
    held_out = np.isin(range(count), labels[is_held])
    is_used = is_held == held_out[labels]  # A class that has held-out windows takes no others.

    def class_means(by_window: Sequence[Floats]) -> Floats:
        values = np.array(by_window)
        return np.array([values[is_used & (labels == own)].mean(axis=0) for own in range(count)])

    classes = np.arange(len(model.classes))  # A detector's background comes after them.
    leads = class_means(list(map(model.decision.leads, falls)))[classes, :, classes]
    return BandProfile(
        zone_edges(model.analysis),
        leads.astype(np.float32),
        tuple(class_means(branch).astype(np.float16) for branch in zip(*spectra, strict=True)),
        tuple(np.flatnonzero(held_out[classes]).tolist()),
    )


def window_pairs(
    labels: Integers, folds: Integers, rng: np.random.Generator
) -> Iterator[tuple[int, int, int]]:
    """(fold, window, window) a few times per class, spread over its windows, folds and rivals.

    Only a class that is never held out beside another is paired as `ALWAYS_TRAINED`.
    """
    count, draws = int(labels.max()) + 1, []
    for label in range(count):
        own = np.flatnonzero(labels == label)
        by_fold = {int(fold): own[folds[own] == fold] for fold in set(folds[own])}
        by_fold[ALWAYS_TRAINED] = own
        draws.append({fold: cycle(rng.permutation(by_fold[fold])) for fold in sorted(by_fold)})
    sizes = Counter(fold for own_draws in draws for fold in own_draws if fold != ALWAYS_TRAINED)
    per_class = max(1, _FEWEST_PAIRS // count, min(_PAIRS_PER_CLASS, _MOST_PAIRS // count))
    steps = np.resize(rng.permutation(count - 1), per_class)
    for label, own_draws in enumerate(draws):
        shared = [fold for fold in own_draws if sizes[fold] > 1] or [ALWAYS_TRAINED]
        for step, fold in zip(steps, cycle(rng.permutation(shared).tolist())):
            others = (np.roll(label + np.arange(1, count), -step) % count).tolist()
            other = next(other for other in others if fold in draws[other])
            yield fold, next(own_draws[fold]), next(draws[other][fold])


def _weigh(trial: tuple[Model, list[Clip]]) -> list[tuple[Floats, list[Floats]]]:
    """For each of two windows: its zones' evidence against the other, and its branches' spectra."""
    model, clips = trial
    windows = (model.describer.views(first_signal(clip, model.analysis)) for clip in clips)
    first, second = (as_described(model, window) for window in windows)
    fronts = [branch.recipe.front_end for branch in model.system.every_branch]
    evidence = zone_evidence(model, first, second)
    return [
        (sign * evidence, [spectrum_of(window[front]) for front in fronts])
        for sign, window in ((1, first), (-1, second))
    ]
