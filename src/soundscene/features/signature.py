"""Short summaries of a spectrogram that tell which recording, and which moment of it, it holds."""

import numpy as np

from soundscene.base.arrays import Floats
from soundscene.features.gaps import sound_frames
from soundscene.features.views import pooled

_RANGE = 23.0  # 100 dB. Anything further under the loudest point is rounding noise.
_FINGERPRINT_TOP = 3_500.0  # In hertz. Every codec and sample rate keeps the bands under it.
_SIDE = 16


def background_signature(log_power: Floats) -> tuple[Floats, float]:
    """The fine structure of the steady background, and its distance between the two halves.

    A place and a microphone leave the same ripples in the quiet and the median spectrum of all
    their clips. The signature is the step from band to band of both, so the gain cancels:
    2 * (bands - 1) values.
    """
    sound = log_power[:, sound_frames(log_power)]
    sound = np.maximum(sound, sound.max() - _RANGE)
    first, second = map(_ripples, np.array_split(sound, 2, axis=1))
    return _ripples(sound), float(np.linalg.norm(first - second))


def _ripples(log_power: Floats) -> Floats:
    ranked, frames = np.sort(log_power, axis=1), log_power.shape[1]
    quiet = ranked[:, frames // 20 : frames // 5 + 1].mean(axis=1)
    median = ranked[:, 2 * frames // 5 : 3 * frames // 5 + 1].mean(axis=1)
    return np.diff([quiet, median]).ravel()


def fingerprint(log_power: Floats, frequencies: Floats) -> Floats:
    """A unit vector that survives a change of gain, codec or rate: 256 values.

    These are the signs of the differences across time and frequency, after Haitsma and Kalker, "A
    highly robust audio fingerprinting system" (2002). The time slots hold equal shares of the
    loudness, so padding does not move them. Copies have an inner product near 0.9, and unrelated
    sounds near 0.
    """
    low = log_power[: max(_SIDE + 1, np.searchsorted(frequencies, _FINGERPRINT_TOP))]
    power = pooled(np.exp(low - low.max()), _SIDE + 1)
    loudness = np.maximum(np.sqrt(np.sqrt(power / power.mean())) - 0.1, 0)
    weights = loudness.mean(axis=0)
    places = (np.cumsum(weights) - weights / 2) * ((_SIDE + 2) / weights.sum())
    slots = np.maximum(0, 1 - abs(places - np.arange(1, _SIDE + 2, dtype=np.float32)[:, None]))
    changes = np.diff(np.diff(np.log(loudness @ (slots * weights).T + 1e-6), axis=0)).ravel()
    signs = np.sign(changes) * (abs(changes) > 1e-4)
    # A sound that fills few cells, such as a pure tone, stays short and so matches nothing.
    unit: Floats = signs / max(int(np.count_nonzero(signs)), _SIDE**2 // 2) ** 0.5
    return unit
