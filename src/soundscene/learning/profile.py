"""Measuring, while the training clips are at hand, which frequencies matter for each class."""

from functools import partial

import numpy as np

from soundscene.audio.clips import Clip
from soundscene.base.arrays import Floats
from soundscene.base.parallel import Workers
from soundscene.learning.corpus import Corpus
from soundscene.model.analysis import first_signal
from soundscene.model.description import spectrograms_of
from soundscene.model.explanation import spectrum_of, zone_edges, zone_evidence
from soundscene.model.model import BandProfile, Model

_PAIRS_IN_ALL, _LEAST_PAIRS = 24, 3


def band_profile(model: Model, corpus: Corpus, workers: Workers, seed: int) -> BandProfile:
    """Pair a few clips of each class with clips of the others, and average the evidence."""
    rng, count = np.random.default_rng(seed), len(model.classes)
    each = max(_LEAST_PAIRS, _PAIRS_IN_ALL // count)
    steps = np.resize(1 + rng.permutation(count - 1), each)
    labels = np.array([(own, (own + step) % count) for own in range(count) for step in steps])
    draws = [iter(_sample(clips, 2 * each, rng)) for clips in _members(model, corpus)]
    pairs = [(next(draws[first]), next(draws[second])) for first, second in labels]
    weighed = workers.strict().map("Weighing bands", partial(_weigh, model), pairs)
    # An item a clip, in which each class has 2 * each.
    items = [item for _, pair in weighed for item in pair]
    by_class = np.argsort(labels.ravel(), kind="stable").reshape(count, -1)
    falls = np.array([fall for fall, _ in items])[by_class].mean(axis=1)
    # A class's evidence is how much further its logit falls than the mean of the others'.
    own = falls[np.arange(count), :, np.arange(count)]
    importance = (own - falls.mean(axis=2)) * count / (count - 1)
    spectra = (
        np.array(branch)[by_class].mean(axis=1).astype(np.float16)
        for branch in zip(*(spectra for _, spectra in items), strict=True)
    )
    return BandProfile(zone_edges(model.analysis), importance.astype(np.float32), tuple(spectra))


def _members(model: Model, corpus: Corpus) -> list[list[Clip]]:
    """Each class's clips that are not silent, in an order that does not depend on the listing."""
    members: dict[object, list[Clip]] = {label: [] for label in model.classes}
    for index in np.argsort([clip.fingerprint for clip in corpus.clips], kind="stable"):
        if corpus.clips[index].windows:
            members[corpus.dataset.labels[index]].append(corpus.dataset.clips[index])
    return list(members.values())


def _sample(clips: list[Clip], size: int, rng: np.random.Generator) -> list[Clip]:
    return [clips[index] for index in np.resize(rng.permutation(len(clips)), size)]


def _weigh(model: Model, pair: tuple[Clip, Clip]) -> list[tuple[Floats, list[Floats]]]:
    """For each of two clips: its zones' evidence against the other, and its spectrum by branch."""
    signals = (first_signal(clip, model.analysis) for clip in pair)
    first, second = (spectrograms_of(one, model.analysis, model.system.recipes) for one in signals)
    fronts = [branch.recipe.front_end for branch in model.system.branches]
    evidence = zone_evidence(model, first, second)
    return [
        (sign * evidence, [spectrum_of(window[front]) for front in fronts])
        for sign, window in ((1, first), (-1, second))
    ]
