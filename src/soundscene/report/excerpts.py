"""Short, compressed excerpts of clips, for a page to play."""

import io
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import soundfile
import soxr

from soundscene.audio.channels import mono
from soundscene.audio.clips import Audio, Clip, Excerpt, Spectrogram, rest_of
from soundscene.audio.reader import open_audio
from soundscene.audio.windows import Windower
from soundscene.base.errors import InputError, held_notes, note

EXCERPT_SECONDS = 6
_RATE = 32_000
_PEAK = 0.7  # Field recordings are often too quiet to hear as they are.


class Playable(NamedTuple):
    """An MP3 of the sound from `start` to `end` seconds in its file."""

    start: float
    end: float
    mp3: bytes


def loudest_excerpt(clip: Clip, seconds: float = EXCERPT_SECONDS) -> Playable | None:
    """The loudest few seconds of a clip in mono, or None if there is no sound to be had."""
    if isinstance(clip, Spectrogram):
        return None
    try:
        with open_audio(clip) as source:
            windower = Windower(source.rate, seconds, seconds / 2, source.offset)
            mixed = (w._replace(values=mono(w.values)) for w in windower.cut_all(source.blocks))
            loudest = max(mixed, key=lambda window: window.values.var(), default=None)
    except InputError as error:
        note(f"no excerpt in the report: {error}")
        return None
    if loudest is None or not 0 < np.ptp(loudest.values) < np.inf:
        return None
    samples = loudest.values - loudest.values.mean()
    samples = soxr.resample(samples * (_PEAK / np.abs(samples).max()), source.rate, _RATE)
    mp3 = io.BytesIO()
    soundfile.write(mp3, samples, _RATE, format="MP3")
    return Playable(loudest.start, loudest.end, mp3.getvalue())


def excerpt_around(clip: Clip, time: float) -> Playable | None:
    """The few seconds of a clip that have `time` in their middle."""
    start = max(clip.start if isinstance(clip, Excerpt) else 0.0, time - EXCERPT_SECONDS / 2)
    rest = rest_of(clip, start)
    if isinstance(rest, Excerpt):
        end = min(start + EXCERPT_SECONDS, rest.end or np.inf)
        with held_notes():  # The file may end sooner, which is no fault.
            return loudest_excerpt(replace(rest, end=end))
    if isinstance(rest, Audio):
        return loudest_excerpt(rest.holding(rest.samples[: EXCERPT_SECONDS * rest.sample_rate]))
    return None
