"""A track's time, counted in decoded sound and kept in step with its timestamps."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, takewhile
from math import gcd, inf
from statistics import median_low

import av

LEAST_HOLE_SECONDS = 0.25
_JITTER_SECONDS = 0.05
_VORBIS_GRID = 64  # Its frames vary in length, by multiples of this many samples.
_MPEG_RATES = (44_100, 48_000, 32_000)
_MPEG_RATE_DIVISORS = {3: 1, 2: 2, 0: 4}  # By the codes for MPEG-1, MPEG-2 and MPEG-2.5.


@dataclass(slots=True)
class Clock:
    """Where the next frame belongs, in seconds from the start of the recording.

    Frames follow one another, unless timestamps show that sound is missing. Timestamps that go
    back, or leap too far ahead, mark a join of two files and are followed from there on.
    """

    position: float
    lead: float  # A frame that is on time has a timestamp this far ahead of its position.
    room: float  # The seconds of silence that may still be put in.
    longest_gap: float = inf

    def advance(self, timestamp: float | None, seconds: float) -> float:
        """Pass a frame that lasts `seconds`, and give the length of the gap before it."""
        gap = 0.0
        if timestamp is not None:
            late = timestamp - self.lead - self.position
            if _JITTER_SECONDS < late < min(self.room, self.longest_gap):
                gap, self.room = late, self.room - late
            elif not -LEAST_HOLE_SECONDS < late <= _JITTER_SECONDS:
                self.lead += late
        self.position += gap + seconds
        return gap


def timestamp_of(frames: Sequence[av.AudioFrame]) -> float | None:
    """When consecutive frames begin, by most of their timestamps: a codec's first are often off."""
    before = accumulate((frame.samples / frame.rate for frame in frames), initial=0.0)
    votes = [
        frame.time - at for frame, at in zip(frames, before, strict=False) if frame.time is not None
    ]
    unbroken = list(takewhile(lambda vote: abs(vote - votes[0]) < _JITTER_SECONDS, votes))
    return median_low(unbroken) if unbroken else None


def on_grid(
    position: float, frames: Sequence[av.AudioFrame], boundary: float, tick: float
) -> float:
    """The exact position of frames whose timestamps were rounded to a `tick`, as Matroska's are.

    It is a whole number of frames from another frame's `boundary`.
    """
    if tick * frames[0].rate < 1.5:
        return position
    size = gcd(*(frame.samples for frame in frames[:-1] or frames))
    for samples in (size, gcd(size, _VORBIS_GRID)):
        step = samples / frames[0].rate
        nearest = boundary + round((position - boundary) / step) * step
        if abs(nearest - position) <= tick:
            return nearest
    return position


@lru_cache(256)
def mpeg_frame_seconds(header: bytes) -> float:
    """How long a frame of MPEG audio lasts, by its first three bytes; 0 if they begin no frame."""
    if len(header) < 3 or header[0] != 0xFF or header[1] < 0xE0:
        return 0.0
    version, layer, rate = header[1] >> 3 & 3, 4 - (header[1] >> 1 & 3), header[2] >> 2 & 3
    if version not in _MPEG_RATE_DIVISORS or layer == 4 or rate == 3:
        return 0.0
    divisor = _MPEG_RATE_DIVISORS[version]
    samples = 384 if layer == 1 else 576 if layer == 3 and divisor > 1 else 1152
    return samples * divisor / _MPEG_RATES[rate]
