"""Which frequencies speak for a class, by one method for every system.

A zone of the spectrogram is swapped for the same zone of a stand-in that is not of the class. How
far the class's score then falls is that zone's evidence. The stand-in is first brought to the
window's level, so that loudness alone does not pass for a band.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from soundscene.audio.clips import Clip, Spectrogram, name_of
from soundscene.base.arrays import Floats
from soundscene.base.errors import InputError
from soundscene.features.mel import mel_edges
from soundscene.model.analysis import Analysis, AudioAnalysis, Sound, sounds_of
from soundscene.model.description import descriptor_blocks, spectrograms_of
from soundscene.model.model import Model
from soundscene.model.results import Label, Prediction
from soundscene.systems.settings import FrontEnd

Spectrograms: TypeAlias = Mapping[FrontEnd, Spectrogram]

_ZONES = 15
_MOST_WINDOWS = 8


@dataclass(frozen=True)
class Explanation:
    """Why a clip got its label and not the runner-up's.

    `zones` and `descriptors` are evidence in nats: positive speaks for the label. Zone z lies
    between `edges[z]` and `edges[z + 1]` hertz. `spectrogram` is of the first window explained,
    which begins at `start` seconds.
    """

    prediction: Prediction
    runner_up: Label
    edges: Floats
    zones: Floats
    descriptors: dict[str, float]
    spectrogram: Spectrogram
    start: float


def zone_edges(analysis: Analysis) -> Floats:
    """The limits in hertz of the zones: even in mels, or in a given spectrogram's bands."""
    if isinstance(analysis, AudioAnalysis):
        centres = mel_edges(60, analysis.highest)[1:-1]
    else:
        centres = np.array(analysis.frequencies)
    zones = np.array_split(centres, min(_ZONES, len(centres)))
    return np.array([0, *((a[-1] + b[0]) / 2 for a, b in pairwise(zones)), analysis.highest])


def zone_evidence(model: Model, window: Spectrograms, stand_in: Spectrograms) -> Floats:
    """How far each class's logit falls when each zone is swapped: (zones, classes)."""
    levelled = {front: _levelled(stand_in[front], own) for front, own in window.items()}
    swapped = [
        {front: _swapped(own, levelled[front], low, high) for front, own in window.items()}
        for low, high in pairwise(zone_edges(model.analysis))
    ]
    logits = model.score_spectrograms([window, *swapped]).logits
    return logits[:1] - logits[1:]


def explain(model: Model, clip: Clip) -> Explanation:
    """Weigh a clip's zones and descriptors against noise with the runner-up's mean spectrum.

    A long clip is explained by a few windows, spread over its length.
    """
    prediction = model.classify(clip)
    if prediction.label is None:
        raise InputError(f"{name_of(clip)}: is silent, so there is nothing to explain")
    order = np.argsort(-np.array(list(prediction.probabilities.values())), kind="stable")
    winner, rival = order[:2]
    sounds = _spread(sounds_of(clip, model.analysis))
    windows = [
        spectrograms_of(signal, model.analysis, model.system.recipes) for _, signal in sounds
    ]
    stand_in = _noise_like(model, rival)
    zones = np.mean([zone_evidence(model, window, stand_in) for window in windows], axis=0)
    parts = [_descriptor_evidence(model, window, stand_in) for window in windows]
    descriptors = {name: np.mean([part[name] for part in parts], axis=0) for name in parts[0]}
    return Explanation(
        prediction,
        model.classes[rival],
        zone_edges(model.analysis),
        zones[:, winner] - zones[:, rival],
        {name: float(fall[winner] - fall[rival]) for name, fall in descriptors.items()},
        next(iter(windows[0].values())),
        sounds[0][0],
    )


def _spread(sounds: Iterable[Sound]) -> list[tuple[float, Floats | Spectrogram]]:
    """The starts and signals of a few evenly spaced windows that are not silent."""
    heard = ((sound.start, sound.signal) for sound in sounds if sound.signal is not None)
    kept, step = [], 1
    for index, sound in enumerate(heard):
        if index % step == 0:
            kept.append(sound)
        if len(kept) > _MOST_WINDOWS:
            kept, step = kept[::2], step * 2
    return kept


def _noise_like(model: Model, class_index: int) -> Spectrograms:
    """Steady noise with a class's mean spectrum."""
    analysis = model.analysis
    if not isinstance(analysis, AudioAnalysis) or model.profile is None:
        raise InputError("only a model trained on audio can explain a clip")
    length = round(analysis.window * analysis.rate)
    noise = np.random.default_rng(0).standard_normal(length, np.float32)
    white, shaped = spectrograms_of(noise, analysis, model.system.recipes), {}
    for branch, spectra in zip(model.system.branches, model.profile.spectra, strict=True):
        flat = white[branch.recipe.front_end]
        shift = spectra[class_index] - flat.log_power.mean(axis=1)
        shaped[branch.recipe.front_end] = flat.holding(flat.log_power + shift[:, None])
    return shaped


def _descriptor_evidence(
    model: Model, window: Spectrograms, stand_in: Spectrograms
) -> dict[str, Floats]:
    """How far each class's logit falls when one descriptor is the stand-in's."""
    recipes = model.system.recipes
    own = {recipe: descriptor_blocks(recipe, window[recipe.front_end]) for recipe in recipes}
    rows = {recipe: [np.hstack(blocks)] for recipe, blocks in own.items()}
    logits = model.score(rows).logits[0]
    evidence: dict[str, Floats] = {}
    for recipe in recipes:
        other = _levelled(stand_in[recipe.front_end], window[recipe.front_end])
        for index, block in enumerate(descriptor_blocks(recipe, other)):
            mixed = np.hstack([*own[recipe][:index], block, *own[recipe][index + 1 :]])
            fall = logits - model.score({**rows, recipe: [mixed]}).logits[0]
            name = recipe.descriptors[index].title
            evidence[name] = evidence.get(name, 0) + fall
    return evidence


def _levelled(stand_in: Spectrogram, window: Spectrogram) -> Spectrogram:
    """The stand-in, repeated or cut to the window's length, at the level of its typical band."""
    frames = np.arange(window.log_power.shape[1]) % stand_in.log_power.shape[1]
    log_power = np.ascontiguousarray(stand_in.log_power[:, frames])
    gain = np.median(window.log_power.mean(axis=1) - log_power.mean(axis=1))
    return window.holding(log_power + gain)


def _swapped(window: Spectrogram, stand_in: Spectrogram, low: float, high: float) -> Spectrogram:
    inside = (low <= window.frequencies) & (window.frequencies < high)
    return window.holding(np.where(inside[:, None], stand_in.log_power, window.log_power))
