"""A detector's frame branch, once fitted: its windows say what is heard, and its frames say when.

Its classifier scores each frame for each class, about 0 outside an event and 1 inside. One more
score rises from 0 at the edges of any event to 1 in its middle.
"""

from typing import TypeAlias

import numpy as np

from soundscene.base.arrays import Booleans, Floats, Integers
from soundscene.features.frame_patterns import closed, frame_values, highest, in_context, smoothed
from soundscene.model.stages import Frozen, Fusion, Linear, Squash

CUT = -30.0  # The logit of a frame that parts two events.


class CallTiming(Frozen, frozen=True):
    """Times calls as they were labelled. The frames lead, and the window's logit tilts them.

    A class's score gains `tilt` for each nat of the window's logit, within
    `bounds`, and loses `rivalry` times its shortfall from the frame's best class. `lengths` has
    each class's usual event in frames. Events part where the middle score dips by `dip`.
    """

    lengths: Integers
    calibration: Fusion
    tilt: float
    bounds: tuple[float, float]
    dip: float
    rivalry: float

    def apply(self, scores: Floats, window: Floats) -> Floats:
        """Logits (frames, classes) from the frames' scores and the window's logits."""
        own = scores[:, :-1] + self.tilt * np.clip(window, *self.bounds)
        own = own - self.rivalry * (own.max(axis=1, keepdims=True) - own)
        own, parts = self.calibration.apply(own[None]), []
        order = np.argsort(self.lengths, kind="stable")
        for length in np.unique(self.lengths).tolist():
            logits = np.take(own, np.flatnonzero(self.lengths == length), axis=1)
            # Opening drops what is under a quarter of the usual length.
            logits = -closed(-smoothed(logits, round(length / 8)), length // 8)
            parts.append(np.where(self._dips(scores[:, -1:], length), CUT, logits))
        return np.take(np.concatenate(parts, axis=1), order.argsort(), axis=1)

    def _dips(self, middle: Floats, length: int) -> Booleans:
        middle, near, far = (
            smoothed(middle, round(length / 8)),
            max(1, length // 4),
            length * 3 // 2,
        )
        sides = np.minimum(highest(middle, far, 0), highest(middle, 0, far))
        dips: Booleans = (middle <= -highest(-middle, near, near)) & (sides - middle > self.dip)
        return dips


class ClipTiming(Frozen, frozen=True):
    """Times sounds that were labelled only by their clip. The window leads, and frames hold back.

    A frame loses `slope` nats for each unit by which its score is under `enough`, or under the
    window's best frame if that is lower. So the best frame keeps the window's logit. Scores are
    smoothed over `reach` frames, and pauses of twice that are bridged.
    """

    reach: int
    enough: float = 0.4
    slope: float = 40.0

    def apply(self, scores: Floats, window: Floats) -> Floats:
        """Logits (frames, classes) from the frames' scores and the window's logits."""
        own = closed(smoothed(scores[:, :-1], self.reach // 4), self.reach)
        own = np.minimum(own, self.enough)
        logits: Floats = window + self.slope * (own - own.max(axis=0))
        return logits


Timing: TypeAlias = CallTiming | ClipTiming


class FrameChain(Frozen, frozen=True):
    """From a window's spectrogram to its frames' scores. See `features.frame_patterns`."""

    filters: Floats
    spans: Integers
    squash: Squash
    classifier: Linear

    def apply(self, frames: Floats) -> Floats:
        """Scores (frames, classes + 1) from log power (frames, bands)."""
        rows = in_context(frame_values(frames.T, self.filters), self.spans)
        return self.classifier.apply(self.squash.apply(rows))
