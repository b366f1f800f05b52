"""Digital silence inside a window."""

import numpy as np

from soundscene.base.arrays import Floats

_MOST_LONG_GAPS, _MOST_DROPPED_SHARE = 2, 0.25
_EDGE_FRAMES = 2


def without_gaps(log_power: Floats) -> Floats:
    """A (bands, frames) spectrogram without its dropouts and padding, which are not sound.

    The frames beside a gap go too, as they hold the click of its edge. Silence that is both
    frequent and long stays: it is a rhythm, as of gated beeps.
    """
    silent = log_power.max(axis=0) < log_power.min() + 0.5
    if not silent.any():
        return log_power
    gaps = np.count_nonzero(np.diff(silent, prepend=False) & silent)
    if gaps > _MOST_LONG_GAPS and silent.mean() > _MOST_DROPPED_SHARE:
        return log_power
    near = np.convolve(silent, np.ones(2 * _EDGE_FRAMES + 1))[_EDGE_FRAMES:-_EDGE_FRAMES]
    kept = np.flatnonzero(near == 0)
    return log_power.take(kept, axis=1) if len(kept) > 2 else log_power
