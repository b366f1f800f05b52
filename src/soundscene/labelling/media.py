"""A window's sound, and its spectrogram as a bare picture whose axes the page draws."""

import io

import numpy as np
from matplotlib.image import imsave

from soundscene.audio.clips import Audio, Excerpt
from soundscene.base.errors import InputError
from soundscene.features.bandwidth import AUDIBLE
from soundscene.features.front_ends import Mel
from soundscene.model.describe.analysis import AudioAnalysis
from soundscene.report.excerpts import loudest_excerpt
from soundscene.report.figures import brightness, hertz_ticks

_BANDS, _COLUMNS = 128, 600
_FRAME_SAMPLES = 512  # Short frames keep a bird's or a bat's quick notes apart.
_OFFSET_BANDS = 3  # The lowest bands hold a recorder's drift, which would dominate the picture.
# This share of each band's usual level is subtracted, so that faint calls show over rumble.
_FLATTENING = 0.4
_TIME_EXPANSION = 10


def picture(window: Excerpt, analysis: AudioAnalysis) -> bytes:
    """A PNG of the spectrogram, over the band that the suggestions are based on."""
    view = analysis.view(_audio(window, analysis), _front_end(analysis))
    log_power = view.values[_OFFSET_BANDS:]
    shades = brightness(log_power - _FLATTENING * np.median(log_power, axis=1, keepdims=True))
    png, quickly = io.BytesIO(), {"compress_level": 1}
    imsave(png, shades, 0, 1, "magma", "png", origin="lower", pil_kwargs=quickly)
    return png.getvalue()


def sound(window: Excerpt, analysis: AudioAnalysis) -> bytes:
    """An MP3 at full level."""
    slowed = Audio(_audio(window, analysis).samples, analysis.rate // slowing(analysis))
    excerpt = loudest_excerpt(slowed, len(slowed.samples) / slowed.sample_rate + 1)
    return excerpt.mp3 if excerpt else b""


def slowing(analysis: AudioAnalysis) -> int:
    """How many times slower the sound is played: ultrasound is heard as on a bat detector."""
    return _TIME_EXPANSION if analysis.highest > AUDIBLE else 1


def frequency_marks(analysis: AudioAnalysis) -> dict[int, float]:
    """Round frequencies, and how far up a picture each lies, from 0 to 1."""
    ticks = hertz_ticks(analysis.bands(_front_end(analysis))[_OFFSET_BANDS:], gap=0.15)
    return {hertz: place for hertz, place in ticks.items() if 0.1 < place < 0.96}


def _audio(window: Excerpt, analysis: AudioAnalysis) -> Audio:
    """A window as a model hears it, but not repeated if it is short."""
    sound = next(analysis.sounds(window))
    if sound.signal is None:
        raise InputError(f"{window}: is silent")
    samples = sound.signal.values[: round((sound.end - sound.start) * analysis.rate)]
    return Audio(samples - samples.mean(), analysis.rate)


def _front_end(analysis: AudioAnalysis) -> Mel:
    hop = analysis.window / _COLUMNS
    frame = max(_FRAME_SAMPLES / analysis.rate, 2 * hop)
    return Mel(frame, hop, _BANDS, pre_emphasis=0.0)
