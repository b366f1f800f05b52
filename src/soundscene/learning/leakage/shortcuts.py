"""Choosing a window and a band in which no length, padding or bandwidth reveals the class."""

from collections.abc import Mapping, Sequence
from statistics import median, median_high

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
from soundscene.learning.leakage.limits import NEGLIGIBLE, fair_limit, is_decisive
from soundscene.learning.leakage.survey import Survey, survey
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

_CODEC_EDGE = 0.1  # Seconds. A lossy codec smears a sound this far into the silence beside it.
_ULTRASONIC_SHARE = 1 / 3  # Of one class's clips.
_INSIDE_PASSBAND = 0.99  # So that descriptors of samples, too, have the roll-off cut away.
_HEADROOM = 1.25  # Other recordings of an ultrasonic sound may reach higher.


def choose_analysis(
    dataset: Dataset,
    headers: Sequence[Header],
    system: System,
    workers: Workers,
    usual: float | None = None,
    least: float = 0.0,
) -> Analysis:
    """The analysis for a data set with these headers.

    The `usual` window is by default the median clip's. Padding shortens it to no less than `least`.
    """
    classes, labels = np.unique(dataset.main_labels, return_inverse=True)
    names = classes.tolist()
    seconds = [header.seconds for header in headers]
    usual = system.window or usual or min(max(median(seconds), SHORTEST_SIGNAL), LONGEST_WINDOW)
    spectrograms = analysis_of_spectrograms(dataset.clips, usual)
    is_given = system.window and system.highest
    found = {} if spectrograms or is_given else survey(dataset, labels, usual, workers)
    window = system.window or _fair_window(usual, np.array(seconds), labels, names, "clips")
    if not system.window:
        window = _window_inside_sound(window, found, seconds, labels, names, least)
    pieces = max(1, round(min(usual, max(seconds)) / window))
    if spectrograms:
        return replace(spectrograms, window=window, pieces=pieces)
    rates = [header.rate for header in headers]
    highest = system.highest or _top_of_band(found, rates, labels, names, system.rate)
    # Audible sound needs no more than the usual rate. Ultrasound is analysed as it was recorded.
    usable = [min(rate, USUAL_RATE) for rate in rates] if highest <= AUDIBLE else rates
    rate = system.rate or min((r for r in usable if passband(r) >= highest), default=max(rates))
    return AudioAnalysis(window, rate, min(highest, rate / 2), pieces, system.lowest)


def _fair_window(
    usual: float, seconds: Floats, labels: Integers, names: Sequence[str], measured: str
) -> float:
    fair, given_away = fair_limit(seconds, labels, usual)
    if not given_away:
        return usual
    classes = some([names[label] for label in given_away])
    if fair * NEGLIGIBLE < SHORTEST_WINDOW:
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
    least: float,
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
    edge = np.minimum(_CODEC_EDGE, seconds / 4) * (seconds * NEGLIGIBLE < window)
    # Windows begin with the clip. Only one of half the length is sure to fit in a later sound.
    inside = np.where(leads > _CODEC_EDGE, seconds / 2, seconds) - edge
    inside = np.maximum(inside, least)
    return _fair_window(window, inside, own, names, "sound, which digital silence pads")


def most_typical(windows: Sequence[DescribedWindow]) -> DescribedWindow:
    """Of the short windows of one stretch, the one to train on: the loudest without padding."""

    def merit(window: DescribedWindow) -> tuple[bool, float]:
        if (samples := window.samples) is None:
            return True, window.weight
        sound = samples[unpadded(samples, round(len(samples) / (window.end - window.start)))]
        return len(sound) * NEGLIGIBLE > len(samples), window.weight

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
