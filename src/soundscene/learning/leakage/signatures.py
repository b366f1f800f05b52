"""What is kept of a clip's sound, to find its copies and the other clips of its recording."""

from typing import NamedTuple

import numpy as np

from soundscene.audio.clips import Spectrogram
from soundscene.base.arrays import Floats, Integers
from soundscene.features.gaps import sound_frames
from soundscene.features.signature import background_signature, fingerprint, fingerprint_bands
from soundscene.features.textures.views import slower

_FRAME_RATE = 50.0


class Signature(NamedTuple):
    """What `features.signature` measures of a clip. The fingerprint begins at `start` seconds."""

    background: Floats
    halves: float
    fingerprint: Integers
    start: float = 0.0
    frame_rate: float = _FRAME_RATE


class SignatureBuilder:
    """Takes a clip's windows in order. They may overlap, and silent ones may be left out."""

    def __init__(self) -> None:
        self._backgrounds: list[tuple[Floats, float]] = []
        self._weights: list[int] = []
        self._power: list[Floats] = []
        self._start, self._frame_rate, self._frames = 0.0, _FRAME_RATE, 0

    def add(self, window: Spectrogram, start: float, end: float) -> None:
        """Take the window from `start` to `end` seconds, which may be repeated past its end."""
        self._backgrounds.append(background_signature(window.log_power))
        self._weights.append(int(sound_frames(window.log_power).sum()))
        factor = max(1, round(window.frame_rate / _FRAME_RATE))
        power = slower(fingerprint_bands(window.log_power, window.frequencies), factor)
        if not self._power:
            self._start, self._frame_rate = start, window.frame_rate / factor
        first, last = (round((time - self._start) * self._frame_rate) for time in (start, end))
        silence = np.zeros((len(power), max(0, first - self._frames)))
        new = power[:, max(0, self._frames - first) : max(1, last - first)]
        self._power.append(np.hstack([silence, new]))
        self._frames += self._power[-1].shape[1]

    def finish(self) -> Signature | None:
        """The clip's signature, or None if it had no window."""
        if not self._power:
            return None
        background, halves = (
            np.average(own, 0, self._weights).astype(np.float32)
            for own in zip(*self._backgrounds, strict=True)
        )
        frames = fingerprint(np.hstack(self._power))
        return Signature(background, float(halves), frames, self._start, self._frame_rate)
