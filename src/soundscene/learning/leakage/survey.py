"""A quick look at some clips of each class, before a window and a band are chosen for them."""

from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np

from soundscene.audio.clips import Clip, Excerpt, rest_of
from soundscene.base.arrays import Integers
from soundscene.base.errors import InputError
from soundscene.base.parallel import Workers
from soundscene.data.annotations import Annotation
from soundscene.data.dataset import Dataset
from soundscene.features.bandwidth import Bandwidth, bandwidth_of
from soundscene.features.gaps import unpadded
from soundscene.model.describe.analysis import AudioAnalysis, header_of
from soundscene.model.store import cached_results

_IN_ALL, _PER_CLASS, _SECONDS = 240, 16, 5.0
_LEAST_PADDING = 0.02


class Survey(NamedTuple):
    """A clip's sound lasts `seconds`, after a `lead` of digital silence."""

    bandwidth: Bandwidth
    lead: float
    seconds: float = 0.0
    is_padded: bool = False


def survey(
    dataset: Dataset, labels: Integers, window: float, workers: Workers
) -> dict[int, Survey]:
    """By index, for a sample of the clips. A sound is followed for about one `window`."""
    chosen = _sample(labels)
    clips = [
        _from_first_event(dataset.clips[index], dataset.annotations[index]) for index in chosen
    ]
    measure = partial(_survey, window)
    found = dict(
        cached_results(workers, "Surveying", measure, clips, job=str(window), kind=Survey | None)
    )
    heard = {chosen[index]: one for index, one in found.items() if one is not None}
    # Silence between timed events is background, and no padding.
    return {
        index: one._replace(is_padded=False) if dataset.annotations[index].is_timed else one
        for index, one in heard.items()
    }


def _from_first_event(clip: Clip, annotation: Annotation) -> Clip:
    """A long recording may begin with nothing of what is labelled in it."""
    events, is_timed = annotation
    return rest_of(clip, min(events).start) if is_timed and events else clip


def _sample(labels: Integers) -> list[int]:
    """Some clips of each class, spread over its listing."""
    count = max(_PER_CLASS, _IN_ALL // (labels.max() + 1))
    members = (np.flatnonzero(labels == label) for label in range(labels.max() + 1))
    places = np.linspace(0, 1, count, endpoint=False)
    return [int(i) for own in members for i in np.unique(own[(places * len(own)).astype(int)])]


def _survey(window: float, clip: Clip) -> Survey | None:
    """A silent or broken clip is reported later."""
    found, origin = None, clip.start if isinstance(clip, Excerpt) else 0.0
    with suppress(InputError):
        rate = header_of(clip).rate
        for start, end, signal, samples in AudioAnalysis(_SECONDS, rate, rate / 2).sounds(clip):
            if signal is not None and samples is not None:
                rate = round(len(samples) / (end - start))  # Opus is decoded at another rate.
                sound = unpadded(samples, rate)
                first, last = (start - origin + at / rate for at in (sound.start, sound.stop))
                # Not of the signal, whose padding and repeats have clicks that fill any band.
                found = found or Survey(bandwidth_of(samples[sound], rate), first)
                found = found._replace(seconds=last - found.lead)
            if found:
                found = found._replace(is_padded=end - origin - found.seconds > _LEAST_PADDING)
                if end - origin >= found.lead + window:
                    break
    return found
