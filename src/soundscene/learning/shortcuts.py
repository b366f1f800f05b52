"""Choosing a window and a band in which no clip's length, padding or bandwidth reveals its class.

One rule serves all. The limit starts at the median clip's value. If one class falls below it much
more or much less often than the others, it is lowered until the classes no longer differ.
"""

from collections.abc import Mapping, Sequence
from statistics import median, median_high
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from soundscene.base.arrays import Floats, Integers
from soundscene.base.errors import note, some
from soundscene.base.parallel import Workers
from soundscene.data.dataset import Dataset
from soundscene.features.bandwidth import AUDIBLE
from soundscene.features.front_ends import passband
from soundscene.features.gaps import unpadded
from soundscene.features.parameters import SHORTEST_WINDOW
from soundscene.learning.survey import Survey, survey
from soundscene.model.describe.analysis import (
    LONGEST_WINDOW,
    SHORTEST_SIGNAL,
    USUAL_RATE,
    Analysis,
    AudioAnalysis,
    Header,
    analysis_of_spectrograms,
)
from soundscene.model.describe.describer import DescribedWindow
from soundscene.model.settings import System

_NEGLIGIBLE = 1.05  # A clip falls short of a limit only by more than this factor.
# Gaps between one class and the rest in the share of clips that fall short: the gap that is
# acceptable, the gap that counts if statistically significant, and the gap that counts even with
# only two clips.
_FAIR_GAP, _SIGNIFICANT_GAP, _OBVIOUS_GAP = 0.1, 0.2, 0.9
_STANDARD_ERRORS = 2.8
_MOST_LIMITS = 200
# A cue is decisive if it alone scores this much over chance, or the class explains this much of it.
_OVER_CHANCE, _EXPLAINED = 0.1, 0.75
_CODEC_EDGE = 0.1  # Seconds. A lossy codec smears a sound this far into the silence beside it.
_ULTRASONIC_SHARE = 1 / 3  # Of one class's clips.
_INSIDE_PASSBAND = 0.99  # So that descriptors of samples, too, have the roll-off cut away.
_HEADROOM = 1.25  # Other recordings of an ultrasonic sound may reach higher.


class Limit(NamedTuple):
    """The greatest fair limit, and the classes that a greater one would reveal."""

    value: float
    given_away: list[int]


def fair_limit(values: Floats, labels: Integers, most: float) -> Limit:
    """The greatest limit up to `most` at which min(values, limit) does not reveal `labels`."""
    limits, short = _falling_short(values, labels, most)
    sizes = np.bincount(labels)
    others = len(labels) - sizes
    own = short / np.maximum(sizes, 1)
    rest = (short.sum(axis=1, keepdims=True) - short) / np.maximum(others, 1)
    gaps, pooled, count = abs(own - rest), (own + rest) / 2, np.minimum(sizes, others)
    is_sure = count * gaps**2 >= _STANDARD_ERRORS**2 * 2 * pooled * (1 - pooled)
    tells = (count > 1) & ((gaps >= _OBVIOUS_GAP) | (is_sure & (gaps > _SIGNIFICANT_GAP)))
    if not tells.any():
        return Limit(most, [])
    first = int(tells.any(axis=1).argmax())
    fair = np.flatnonzero((gaps[:first, tells[first]] <= _FAIR_GAP).all(axis=1))
    # Of two classes, both are revealed, but only one falls short.
    short_ones = tells[first] & (own[first] > rest[first])
    named = short_ones if short_ones.any() else tells[first]
    return Limit(float(limits[fair[-1]]), np.flatnonzero(named).tolist())


def is_decisive(values: Floats, labels: Integers, most: float) -> bool:
    """Whether falling short of some limit up to `most` sets a class apart by itself."""
    _, labels, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    short = _falling_short(values, labels, most)[1]
    own, overall = short / sizes, short.sum(axis=1) / len(labels)
    over_chance = np.ptp(own, axis=1) / len(sizes)  # In balanced accuracy.
    within = (short * (1 - own)).sum(axis=1) / max(1, len(labels) - len(sizes))
    is_explained = within < (1 - _EXPLAINED) * overall * (1 - overall)
    return bool(((over_chance > _OVER_CHANCE) | is_explained).any())


def _falling_short(values: Floats, labels: Integers, most: float) -> tuple[Floats, Floats]:
    """Limits up to `most`, and how many values of each class are under each: (limits, classes)."""
    lower = np.unique(values[values < most])
    limits = np.append(lower[:: max(1, len(lower) // _MOST_LIMITS)], most)
    return limits, np.array([np.bincount(labels, values * _NEGLIGIBLE < one) for one in limits])


def choose_analysis(
    dataset: Dataset,
    headers: Sequence[Header],
    system: System,
    workers: Workers,
    usual: float | None = None,
) -> Analysis:
    """The analysis for a data set with these headers. The `usual` window is the median clip's."""
    classes, labels = np.unique(dataset.main_labels, return_inverse=True)
    names = classes.tolist()
    seconds = [header.seconds for header in headers]
    usual = system.window or usual or min(max(median(seconds), SHORTEST_SIGNAL), LONGEST_WINDOW)
    spectrograms = analysis_of_spectrograms(dataset.clips, usual)
    is_given = system.window and system.highest
    found = {} if spectrograms or is_given else survey(dataset, labels, usual, workers)
    window = system.window or _fair_window(usual, np.array(seconds), labels, names, "clips")
    if not system.window:
        window = _window_inside_sound(window, found, seconds, labels, names)
    pieces = max(1, round(min(usual, max(seconds)) / window))
    if spectrograms:
        return replace(spectrograms, window=window, pieces=pieces)
    rates = [header.rate for header in headers]
    highest = system.highest or _top_of_band(found, rates, labels, names, system.rate)
    # Audible sound needs no more than the usual rate. Ultrasound is analysed as it was recorded.
    usable = [min(rate, USUAL_RATE) for rate in rates] if highest <= AUDIBLE else rates
    rate = system.rate or min((r for r in usable if passband(r) >= highest), default=max(rates))
    return AudioAnalysis(window, rate, min(highest, rate / 2), pieces)


def _fair_window(
    usual: float, seconds: Floats, labels: Integers, names: Sequence[str], measured: str
) -> float:
    fair, given_away = fair_limit(seconds, labels, usual)
    if not given_away:
        return usual
    classes = some([names[label] for label in given_away])
    if fair * _NEGLIGIBLE < SHORTEST_WINDOW:
        note(
            f"clips of {classes} are shorter than the shortest window, {SHORTEST_WINDOW:g} s, so "
            "the model can tell them by their length: cut them with more sound around them"
        )
    window = max(fair, SHORTEST_WINDOW)
    note(
        f"the window is {window:.3g} s, as a longer one would tell {classes} by the length of its "
        f"{measured}; give it longer clips or leave it out, or override this with the setting "
        "`window`"
    )
    return window


def _window_inside_sound(
    window: float,
    found: Mapping[int, Survey],
    lengths: Sequence[float],
    labels: Integers,
    names: Sequence[str],
) -> float:
    """The length rule for the sound between a clip's padding.

    Many real classes are partly padded, and a short window would cost them more than the cue gives.
    So the rule applies only where the cue is decisive.
    """
    own = labels[list(found)]
    seconds = np.array([one.seconds if one.is_padded else lengths[i] for i, one in found.items()])
    if not any(one.is_padded for one in found.values()) or not is_decisive(seconds, own, window):
        return window
    leads = np.array([one.lead for one in found.values()])
    edge = np.minimum(_CODEC_EDGE, seconds / 4) * (seconds * _NEGLIGIBLE < window)
    # Windows begin with the clip. Only one of half the length is sure to fit in a later sound.
    inside = np.where(leads > _CODEC_EDGE, seconds / 2, seconds) - edge
    return _fair_window(window, inside, own, names, "sound, which digital silence pads")


def most_typical(windows: Sequence[DescribedWindow]) -> DescribedWindow:
    """Of the short windows of one stretch, the one to train on: the loudest without padding."""

    def merit(window: DescribedWindow) -> tuple[bool, float]:
        if (samples := window.samples) is None:
            return True, window.weight
        sound = samples[unpadded(samples, round(len(samples) / (window.end - window.start)))]
        return len(sound) * _NEGLIGIBLE > len(samples), window.weight

    return max(windows, key=merit) if len(windows) > 1 else windows[0]


def _top_of_band(
    heard: Mapping[int, Survey],
    rates: Sequence[int],
    labels: Integers,
    names: Sequence[str],
    rate: int | None,
) -> float:
    """As high as the median clip reaches, and past the audible range only for ultrasound."""
    if not heard:
        return passband(rate or min(max(rates), USUAL_RATE))
    cutoffs, ultrasound = np.transpose([one.bandwidth for one in heard.values()])
    own, declared = labels[list(heard)], [passband(rates[index]) for index in heard]
    counts = np.bincount(own, ultrasound > 0)
    is_ultrasonic = (counts > _ULTRASONIC_SHARE * np.bincount(own)).any()
    wanted = _HEADROOM * ultrasound.max() if is_ultrasonic else AUDIBLE
    most = min(passband(rate) if rate else wanted, median_high(declared))
    fair, given_away = fair_limit(np.minimum(cutoffs, declared), own, most)
    if given_away:
        fair *= _INSIDE_PASSBAND
        note(
            f"the band ends at {fair:.0f} Hz, since the sample rate or codec of "
            f"{some([names[label] for label in given_away])} differs from the other classes' above "
            "that, and a model would learn it in place of the sound; `highest` overrides this"
        )
    return fair
