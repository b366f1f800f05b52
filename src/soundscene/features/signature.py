"""Short summaries of a spectrogram that tell which recording, and which moment of it, it holds."""

import numpy as np

from soundscene.base.arrays import Floats, Integers
from soundscene.features.gaps import sound_frames
from soundscene.features.textures.views import pooled

_RANGE = 23.0  # 100 dB. Anything further under the loudest point is rounding noise.
_FINGERPRINT_TOP = 3_500.0  # In hertz. Every codec and sample rate keeps the bands under it.
FINGERPRINT_BANDS = 32
# Over 0.1 s, so that it hardly matters where in a frame a copy begins.
_SMOOTHING, _LAG = (1, 3, 4, 3, 1), 2
_FLOOR, _LEAST_CHANGE = 1e-5, 0.05  # 50 dB under the mean power; in nats.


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


def fingerprint_bands(log_power: Floats, frequencies: Floats) -> Floats:
    """The power that a fingerprint is made of: (33, frames), in double precision."""
    low = log_power[: max(FINGERPRINT_BANDS + 1, np.searchsorted(frequencies, _FINGERPRINT_TOP))]
    scale: Floats = np.exp(low.max(), dtype=float)
    return pooled(np.exp(low - low.max()), FINGERPRINT_BANDS + 1) * scale


def fingerprint(power: Floats) -> Integers:
    """64 bits for each frame of 20 ms, which survive a change of gain, codec or rate.

    These are the signs of the differences across time and frequency, after Haitsma and Kalker, "A
    highly robust audio fingerprinting system" (2002). The low half marks the rises, and the high
    half the falls. Silence and steady tones have neither, and so match nothing.
    """
    scaled = (power / power.mean() + _FLOOR).astype(np.float32)
    padded = np.pad(scaled, [(0, 0), (len(_SMOOTHING) // 2 + _LAG // 2,) * 2], "edge")
    frames = power.shape[1] + _LAG
    smooth = sum(weight * padded[:, at : at + frames] for at, weight in enumerate(_SMOOTHING))
    slopes = np.diff(np.log(smooth), axis=0)
    changes = slopes[:, _LAG:] - slopes[:, :-_LAG]
    signs = np.concatenate([changes > _LEAST_CHANGE, changes < -_LEAST_CHANGE]).T.copy()
    return np.packbits(signs, bitorder="little").view("<u8")
