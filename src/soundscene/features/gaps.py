"""Gaps in a window: dropouts, padding, and the faint background around an event.

They are cut out, and what is left repeats to the window's length, so that no shape depends on the
samples. Times are given for frames of 20 ms.
"""

import numpy as np

from soundscene.base.arrays import Booleans, Floats
from soundscene.features.textures.views import across_bands

_NATS_PER_DECIBEL = np.log(10) / 10
_FLAT = 0.5  # Nats above the lowest value, within which a whole frame is digital silence.
_MOST_LONG_GAPS, _MOST_DROPPED_SHARE = 2, 0.25
_EDGE_FRAMES = 2
_NEAR_THE_FLOOR = 1.2  # Nats above the quietest frame.
_LEAST_BACKGROUND = 50  # Frames. A shorter pause may be part of a rhythm.
_MARGIN_FRAMES = 5  # Kept beside an event, for its onset and the end of its decay.
_LEAST_KEPT = 3
_BLOCK = 0.005  # Seconds.
# Silence swings under both. Dither spans 2 steps of 16 bits, and what Opus leaves of it up to 8.
_FAINT, _UNDER_LOUDEST = 8 * 2**-15, 0.01


def unpadded(samples: Floats, rate: int) -> slice:
    """The mono samples between any digital silence at the two ends, be it dithered or coded."""
    edges = np.arange(0, len(samples), max(2, round(_BLOCK * rate)))
    swings = np.maximum.reduceat(samples, edges) - np.minimum.reduceat(samples, edges)
    audible = np.flatnonzero(swings >= min(_FAINT, _UNDER_LOUDEST * swings.max()))
    return slice(int(edges[audible[0]]), int(np.append(edges, len(samples))[audible[-1] + 1]))


def closed_gaps(log_power: Floats, trim: float | None = None) -> Floats:
    """A (bands, frames) spectrogram with its gaps replaced by repeats of the rest."""
    kept = sound_frames(log_power, trim)
    kept_first = np.argsort(~kept, kind="stable")
    repeats = np.take(kept_first, np.arange(len(kept)) % kept.sum())
    closed: Floats = np.take(log_power, repeats, axis=1)
    return closed


def sound_frames(log_power: Floats, trim: float | None = None) -> Booleans:
    """Which frames are not in a gap; all of them, if hardly any would be left.

    Digital silence is a gap. With `trim`, so is a second or more of steady background at either
    end, if it lies that many decibels under the loudest point.
    """
    peaks = log_power.max(axis=0)
    kept = ~_dropouts(peaks < log_power.min() + _FLAT)
    if trim is not None:
        kept = kept & ~_background(across_bands(log_power), peaks, trim * _NATS_PER_DECIBEL)
    enough: Booleans = kept | (kept.sum() < _LEAST_KEPT)
    return enough


def _dropouts(silent: Booleans) -> Booleans:
    """Digital silence, and the frames beside it, which hold the click of its edge.

    Silence that is both frequent and long is not a dropout but a rhythm, as of gated beeps.
    """
    gaps = silent[0] + (silent[1:] & ~silent[:-1]).sum()
    is_rhythm = (gaps > _MOST_LONG_GAPS) & (silent.sum() > _MOST_DROPPED_SHARE * len(silent))
    near = np.convolve(silent & ~is_rhythm, np.ones(2 * _EDGE_FRAMES + 1))
    return near[_EDGE_FRAMES:-_EDGE_FRAMES] > 0


def _background(levels: Floats, peaks: Floats, depth: float) -> Booleans:
    """The frames before the first sound and after the last, if there are enough of them."""
    floor = levels[1:-1].min()  # The end frames are half empty.
    is_sound = (levels >= floor + _NEAR_THE_FLOOR) | (peaks >= peaks.max() - depth)
    before, after, frames = is_sound.argmax(), is_sound[::-1].argmax(), np.arange(len(levels))
    leading = (frames < before - _MARGIN_FRAMES) & (before >= _LEAST_BACKGROUND)
    trailing = (frames >= len(levels) - after + _MARGIN_FRAMES) & (after >= _LEAST_BACKGROUND)
    background: Booleans = leading | trailing
    return background
