"""Attributing a class's score to frequency zones, by one method for every system.

A window is replaced by a baseline, a sound that is not of the class, one zone of its spectrogram at
a time. How far the class's score falls at a step is that zone's evidence, so the zones add up to
the whole difference. This is done from the lowest zone up and from the highest down, and averaged:
the seam between the two sounds then counts once for each zone and once against it. The baseline is
first brought to the window's level, so that loudness alone is not attributed to a band.
"""

from dataclasses import dataclass
from itertools import pairwise, takewhile

import numpy as np

from soundscene.audio.clips import Audio, Clip, Signal, Spectrogram, name_of
from soundscene.base.arrays import Floats
from soundscene.base.errors import InputError
from soundscene.features.front_ends import WIDE_MEL
from soundscene.features.gaps import closed_gaps
from soundscene.model.describe.analysis import SHORTEST_SIGNAL, Analysis, AudioAnalysis
from soundscene.model.describe.describer import WindowViews, descriptor_columns
from soundscene.model.describe.mixing import amplified, levelled, spectrogram_of, spliced
from soundscene.model.model import Model
from soundscene.model.verdicts.predictions import BACKGROUND, Label, Prediction

_ZONES = 15
_TRIALS = 8  # Pairs of a window and a baseline that explain a clip.
_PACES = (0.05, 0.2, 1.0, np.inf)  # In seconds, from a flutter to steady noise.
# By chance, the log-power variance in a band of steady noise can exceed its usual value by this
# much.
_CHANCE_VARIANCE = 0.5


@dataclass(frozen=True)
class Explanation:
    """Why a clip got its label and not the runner-up's.

    `zones` and `descriptors` are evidence in nats: positive values favour the label. Zone z lies
    between `edges[z]` and `edges[z + 1]` hertz. `spectrogram` is of the first window explained,
    which begins at `start` seconds. In the windows explained, the label is `lead` nats ahead.

    A detector explains its most probable class against its own absence, and `lead` is that class's
    log-odds. Its runner-up is `background`, if it was trained on any.
    """

    prediction: Prediction
    runner_up: Label
    edges: Floats
    zones: Floats
    descriptors: dict[str, float]
    spectrogram: Spectrogram
    start: float
    lead: float


def zone_edges(analysis: Analysis) -> Floats:
    """The limits in hertz of the zones: even in mels, or in a given spectrogram's bands."""
    centres = analysis.bands(WIDE_MEL)
    zones = np.array_split(centres, min(_ZONES, len(centres)))
    splits = ((a[-1] + b[0]) / 2 for a, b in pairwise(zones))
    return np.array([analysis.lowest, *splits, analysis.highest])


def as_described(model: Model, window: WindowViews) -> WindowViews:
    """A window without the gaps that the model would cut out of it.

    The first zone of another sound would fill them, and the effect would be attributed to that
    zone.
    """
    closed = dict(window)
    whole = {recipe.front_end for recipe in model.system.recipes if not recipe.close_gaps}
    for recipe in model.system.recipes:
        if (front_end := recipe.front_end) not in whole:
            own = window[front_end]
            closed[front_end] = own.holding(closed_gaps(own.values, recipe.trim))
    return closed


def spectrum_of(view: Signal) -> Floats:
    """Each band's mean log power and its deviation over time: (2, bands)."""
    log_power = spectrogram_of(view).log_power
    return np.stack([log_power.mean(axis=1), log_power.std(axis=1)])


def zone_evidence(model: Model, window: WindowViews, baseline: WindowViews) -> Floats:
    """How far each class's logit falls as each zone becomes the baseline's: (zones, classes)."""
    other = _levelled(baseline, window)
    splits = zone_edges(model.analysis)[1:-1]
    upwards = [_joined(other, window, split) for split in splits]
    downwards = [_joined(window, other, split) for split in splits]
    # A round trip: the zones turn into the baseline's from the lowest up, and back again.
    logits = model.score_views([window, *upwards, other, *downwards]).logits
    falls, rises = np.split(np.roll(logits, -1, axis=0) - logits, 2)
    evidence: Floats = (rises - falls) / 2
    return evidence


def explain(model: Model, clip: Clip) -> Explanation:
    """Weigh a clip's zones and descriptors against noise shaped like the runner-up.

    A long clip is explained by a few windows that agree with its label, spread over its length. A
    detector's is explained by those in which its most probable class is clearest.
    """
    decision = model.decision
    scores = [one._replace(envelope=()) for one in model.scores(clip, hop=model.clip_hop)]
    prediction = model.verdict(scores)
    if prediction.label is None:
        raise InputError(f"{name_of(clip)}: is silent, so there is nothing to explain")
    order = np.argsort(-np.array(list(prediction.probabilities.values())), kind="stable")
    names = _names_of_spectra(model)
    winner, rival = order[0], len(order) if len(names) > len(order) else order[1]
    baselines = _baselines(model, winner, rival)
    audible = [window for window in scores if window.logits is not None]
    leads = decision.lead(np.array([window.logits for window in audible]), winner, rival)
    chosen = np.resize(decision.deciding(leads, _TRIALS), _TRIALS)
    windows = _views_at(model, clip, [audible[index].start for index in chosen])
    trials = list(zip((as_described(model, one) for one in windows), baselines, strict=True))
    zones = np.mean([zone_evidence(model, *trial) for trial in trials], axis=0)
    parts = [_descriptor_evidence(model, *trial) for trial in trials]
    descriptors = {name: np.mean([part[name] for part in parts], axis=0) for name in parts[0]}
    return Explanation(
        prediction,
        names[rival],
        zone_edges(model.analysis),
        decision.lead(zones, winner, rival),
        {name: float(decision.lead(fall, winner, rival)) for name, fall in descriptors.items()},
        spectrogram_of(next(iter(windows[0].values()))),
        audible[chosen[0]].start,
        float(leads[chosen].mean()),
    )


def _names_of_spectra(model: Model) -> list[Label]:
    """The classes that a baseline can be shaped like. A model keeps no real clip."""
    if not isinstance(model.analysis, AudioAnalysis) or model.profile is None:
        raise InputError(
            "only a model of our own descriptors, trained on audio, can explain a clip"
        )
    return [*model.classes, BACKGROUND][: len(model.profile.spectra[0])]


def _views_at(model: Model, clip: Clip, starts: list[float]) -> list[WindowViews]:
    """The views of the windows that begin at some times."""
    sounds = model.analysis.sounds(clip, model.clip_hop)
    found = {
        sound.start: model.describer.views(sound.signal)
        for sound in takewhile(lambda sound: sound.start <= max(starts), sounds)
        if sound.start in starts and sound.signal is not None
    }
    return [found[start] for start in starts]


def _baselines(model: Model, winner: int, rival: int) -> list[WindowViews]:
    """Noise baselines with the rival's spectrum, at the modulation period that matches it best."""
    analysis, profile = model.analysis, model.profile
    assert isinstance(analysis, AudioAnalysis)
    assert profile is not None
    rng, length = (
        np.random.default_rng(0),
        round(max(analysis.window, SHORTEST_SIGNAL) * analysis.rate),
    )
    noises = (rng.standard_normal(length, np.float32) for _ in range(_TRIALS))
    whites = [model.describer.views(Audio(noise, analysis.rate)) for noise in noises]
    fronts = (branch.recipe.front_end for branch in model.system.every_branch)
    spectra = {front: own[rival] for front, own in zip(fronts, profile.spectra, strict=True)}

    def at_pace(pace: float) -> list[WindowViews]:
        shaped = (_shaped([white[f] for white in whites], spectra[f], pace) for f in spectra)
        return [dict(zip(spectra, trial, strict=True)) for trial in zip(*shaped, strict=True)]

    def likeness(noises: list[WindowViews]) -> float:
        return float(
            model.decision.likeness(model.score_views(noises).logits, winner, rival).mean()
        )

    return max(map(at_pace, _PACES), key=likeness)


def _shaped(whites: list[Signal], spectrum: Floats, pace: float) -> list[Signal]:
    """White noises shaped to a `spectrum_of`, with a new random gain every `pace` seconds."""
    level, deviation = spectrum.astype(np.float32)
    own_level, own_deviation = np.mean(list(map(spectrum_of, whites)), axis=0)
    depth = np.sqrt(np.maximum(deviation**2 - own_deviation**2 - _CHANCE_VARIANCE, 0))
    first = spectrogram_of(whites[0])
    knots = np.arange(first.log_power.shape[1]) / first.frame_rate / pace
    rng, shaped = np.random.default_rng(0), []
    for white in whites:
        heights = rng.standard_normal(int(knots[-1]) + 2)
        swell = np.interp(knots, np.arange(len(heights)), heights)
        swell = (swell - swell.mean()) / max(swell.std(), 1e-9)
        change = (level - own_level)[:, None] + depth[:, None] * swell
        shaped.append(amplified(white, change))
    return shaped


def _descriptor_evidence(
    model: Model, window: WindowViews, baseline: WindowViews
) -> dict[str, Floats]:
    """How far each class's logit falls when one descriptor is the baseline's."""
    own = model.describer.rows(window)
    others = model.describer.rows(_levelled(baseline, window))
    [logits] = model.score_rows([own]).logits
    evidence: dict[str, Floats] = {}
    for index, recipe in enumerate(model.system.recipes):
        columns, other = descriptor_columns(recipe, model.analysis), others[index]
        for descriptor, place in zip(recipe.descriptors, columns, strict=True):
            mixed = [rows.copy() for rows in own]
            mixed[index][:, place] = other[np.arange(len(own[index])) % len(other), place]
            fall = logits - model.score_rows([mixed]).logits[0]
            evidence[descriptor.name] = evidence.get(descriptor.name, 0) + fall
    return evidence


def _levelled(baseline: WindowViews, window: WindowViews) -> WindowViews:
    return {front: levelled(baseline[front], own) for front, own in window.items()}


def _joined(low: WindowViews, high: WindowViews, split: float) -> WindowViews:
    return {front: spliced(own, high[front], split) for front, own in low.items()}
