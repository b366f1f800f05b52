"""Choosing a window and a band in which no clip's length or bandwidth reveals its class.

One rule serves both. The limit starts at the median clip's value. If one class falls below it much
more or much less often than the others, it is lowered until the classes no longer differ.
"""

from collections.abc import Sequence
from contextlib import suppress
from statistics import median, median_high
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from soundscene.audio.clips import Clip, rest_of
from soundscene.base.arrays import Floats, Integers
from soundscene.base.errors import InputError, note, some
from soundscene.base.parallel import Workers
from soundscene.data.annotations import Labels
from soundscene.data.dataset import Dataset
from soundscene.features.bandwidth import AUDIBLE, Bandwidth, bandwidth_of
from soundscene.model.analysis import (
    LONGEST_WINDOW,
    SHORTEST_SIGNAL,
    USUAL_RATE,
    Analysis,
    AudioAnalysis,
    Header,
    analysis_of_spectrograms,
    first_signal,
    header_of,
)
from soundscene.model.cache import cached_map
from soundscene.systems.front_ends import passband
from soundscene.systems.records import SHORTEST_WINDOW
from soundscene.systems.settings import System

_NEGLIGIBLE = 1.05  # A clip falls short of a limit only by more than this factor.
# Gaps between one class and the rest in the share of clips that fall short: the gap that is
# acceptable, the gap that counts if statistically significant, and the gap that counts even with
# only two clips.
_FAIR_GAP, _SIGNIFICANT_GAP, _OBVIOUS_GAP = 0.1, 0.2, 0.9
_STANDARD_ERRORS = 2.8
_MOST_LIMITS = 200
_SURVEYED_IN_ALL, _SURVEYED_PER_CLASS, _SURVEYED_SECONDS = 240, 16, 5.0
_ULTRASONIC_SHARE = 1 / 3  # Of one class's clips.
_INSIDE_PASSBAND = 0.99  # So that descriptors of samples, too, have the roll-off cut away.
_HEADROOM = 1.25  # Other recordings of an ultrasonic sound may reach higher.


class Limit(NamedTuple):
    """The greatest fair limit, and the classes that a greater one would reveal."""

    value: float
    given_away: list[int]


def fair_limit(values: Floats, labels: Integers, most: float) -> Limit:
    """The greatest limit up to `most` at which min(values, limit) does not reveal `labels`."""
    lower = np.unique(values[values < most])
    limits = np.append(lower[:: max(1, len(lower) // _MOST_LIMITS)], most)
    sizes = np.bincount(labels)
    short = np.array([np.bincount(labels, values * _NEGLIGIBLE < limit) for limit in limits])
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
    window = system.window or _fair_window(usual, seconds, labels, names)
    pieces = max(1, round(min(usual, max(seconds)) / window))
    if analysis := analysis_of_spectrograms(dataset.clips, window):
        return replace(analysis, pieces=pieces)
    rates = [header.rate for header in headers]
    highest = system.highest or _top_of_band(dataset, rates, labels, names, system.rate, workers)
    # Audible sound needs no more than the usual rate. Ultrasound is analysed as it was recorded.
    usable = [min(rate, USUAL_RATE) for rate in rates] if highest <= AUDIBLE else rates
    rate = system.rate or min((r for r in usable if passband(r) >= highest), default=max(rates))
    return AudioAnalysis(window, rate, min(highest, rate / 2), pieces)


def _fair_window(
    usual: float, seconds: Sequence[float], labels: Integers, names: Sequence[str]
) -> float:
    fair, given_away = fair_limit(np.array(seconds), labels, usual)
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
        "clips; give it longer clips or leave it out, or override this with the setting `window`"
    )
    return window


def _top_of_band(
    dataset: Dataset,
    rates: Sequence[int],
    labels: Integers,
    names: Sequence[str],
    rate: int | None,
    workers: Workers,
) -> float:
    """As high as the median clip reaches, and past the audible range only for ultrasound."""
    chosen = _sample(labels)
    clips = [_from_first_event(dataset.clips[index], dataset.labels[index]) for index in chosen]
    found = cached_map(workers, "Surveying", _survey, clips, job="", kind=Bandwidth | None)
    heard = {chosen[index]: one for index, one in found.items() if one is not None}
    if not heard:
        return passband(rate or min(max(rates), USUAL_RATE))
    cutoffs, ultrasound = np.transpose(list(heard.values()))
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


def _from_first_event(clip: Clip, labels: Labels) -> Clip:
    """A long recording may begin with nothing of what is labelled in it."""
    return rest_of(clip, min(labels).start) if isinstance(labels, tuple) and labels else clip


def _sample(labels: Integers) -> list[int]:
    """Some clips of each class, spread over its listing."""
    count = max(_SURVEYED_PER_CLASS, _SURVEYED_IN_ALL // (labels.max() + 1))
    members = (np.flatnonzero(labels == label) for label in range(labels.max() + 1))
    places = np.linspace(0, 1, count, endpoint=False)
    return [int(i) for own in members for i in np.unique(own[(places * len(own)).astype(int)])]


def _survey(clip: Clip) -> Bandwidth | None:
    """The bandwidth of a clip's first sound. A silent or broken clip is reported later."""
    with suppress(InputError):
        rate = header_of(clip).rate
        signal = first_signal(clip, AudioAnalysis(_SURVEYED_SECONDS, rate, rate / 2))
        return bandwidth_of(signal.values, rate)
    return None
