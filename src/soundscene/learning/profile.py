"""Measuring, while the training clips are at hand, which frequencies matter for each class."""

from functools import partial

import numpy as np

from soundscene.audio.clips import Clip
from soundscene.base.arrays import Floats
from soundscene.base.errors import held_notes
from soundscene.base.parallel import Workers
from soundscene.learning.corpus import Corpus
from soundscene.model.analysis import sounds_of
from soundscene.model.description import spectrograms_of
from soundscene.model.explanation import Spectrograms, spectrum_of, zone_edges, zone_evidence
from soundscene.model.model import BandProfile, Model

_PAIRS_IN_ALL, _LEAST_PAIRS = 40, 4


def band_profile(model: Model, corpus: Corpus, workers: Workers, seed: int) -> BandProfile:
    """Pair a few clips of each class with stand-ins from the others, and average the evidence."""
    rng, count = np.random.default_rng(seed), len(model.classes)
    members: dict[object, list[Clip]] = {label: [] for label in model.classes}
    for index in np.argsort([clip.fingerprint for clip in corpus.clips], kind="stable"):
        if corpus.clips[index].windows:
            members[corpus.dataset.labels[index]].append(corpus.dataset.clips[index])
    each = max(_LEAST_PAIRS, _PAIRS_IN_ALL // count)
    chosen = [
        [clips[index] for index in np.resize(rng.permutation(len(clips)), each)]
        for clips in members.values()
    ]
    steps = np.resize(1 + rng.permutation(count - 1), each)
    pairs = [
        (chosen[label][turn], chosen[(label + step) % count][turn])
        for label in range(count)
        for turn, step in enumerate(steps)
    ]
    weigh = partial(_weigh, model)
    results = [result for _, result in workers.strict().map("Weighing bands", weigh, pairs)]
    falls = np.array([fall for fall, _ in results]).reshape(count, each, -1, count).mean(axis=1)
    # A class's evidence is how much further its logit falls than the mean of the others'.
    own = falls[np.arange(count), :, np.arange(count)]
    importance = (own - falls.mean(axis=2)) * count / (count - 1)
    spectra = (
        np.reshape(levels, (count, each, 2, -1)).mean(axis=1).astype(np.float16)
        for levels in zip(*(levels for _, levels in results), strict=True)
    )
    return BandProfile(zone_edges(model.analysis), importance.astype(np.float32), tuple(spectra))


def _weigh(model: Model, pair: tuple[Clip, Clip]) -> tuple[Floats, list[Floats]]:
    """The zones' evidence for the first clip, and its spectrum in each branch."""
    window, stand_in = (_first_window(model, clip) for clip in pair)
    fronts = [branch.recipe.front_end for branch in model.system.branches]
    levels = [spectrum_of(window[front]) for front in fronts]
    return zone_evidence(model, window, stand_in), levels


def _first_window(model: Model, clip: Clip) -> Spectrograms:
    with held_notes():  # They were given when the clip was described.
        signals = (sound.signal for sound in sounds_of(clip, model.analysis))
        signal = next(signal for signal in signals if signal is not None)
    return spectrograms_of(signal, model.analysis, model.system.recipes)
