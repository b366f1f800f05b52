"""What surrounds each frame of a window, for telling when a sound starts and ends.

Every function here keeps time on the first axis, and can be traced.
"""

import numpy as np

from soundscene.base.arrays import Floats, Integers
from soundscene.features.textures.views import across_time, triangles

PATCH = 5  # The side of a filter, in bands and frames.
_GROUPS = 12  # Of bands, over which a filter's response is pooled.
_DEPTH, _SHAPE_DEPTH = 14.0, 6.0  # In nats: 60 dB under a band's peak, and 26 under a frame's.
_SOFTENING = 1e-3  # Keeps the root from magnifying the rounding of a running sum.


def frame_values(log_power: Floats, filters: Floats) -> Floats:
    """(frames, values) from (bands, frames), and filters of shape (filters, PATCH * PATCH).

    The values are the bands' excess over their floor, each filter's response to that in both
    signs, and the bands against the frame's loudest, which a steady sound keeps.
    """
    bands, frames = log_power.shape
    floor = across_time(log_power)
    for _ in range(3):  # This nears the lower quartile, with no sorting.
        floor = across_time(np.minimum(log_power, floor))
    floor = np.maximum(floor, log_power.max(axis=1, keepdims=True) - _DEPTH)  # Above any padding.
    excess = np.maximum(log_power - floor, 0)
    padded = _extended(_extended(excess, PATCH // 2).T, PATCH // 2)
    patches = [padded[j : j + frames, i : i + bands] for i in range(PATCH) for j in range(PATCH)]
    responses = (filters @ np.stack(patches).reshape(len(patches), -1)).reshape(-1, bands)
    pooling = triangles(bands, _GROUPS).T
    signed, sizes = (
        (own @ pooling).reshape(len(filters), frames, -1).transpose(1, 0, 2).reshape(frames, -1)
        for own in (responses, abs(responses))
    )
    shape = np.maximum(log_power - log_power.max(axis=0) + _SHAPE_DEPTH, 0)
    return np.concatenate([(sizes + signed) / 2, (sizes - signed) / 2, excess.T, shape.T], axis=1)


def in_context(values: Floats, spans: Integers, chosen: Integers | None = None) -> Floats:
    """The root of the values' mean over each of some `spans` around each frame, side by side."""
    means = span_means(values, spans, chosen)
    roots: Floats = np.sqrt(abs(means) + np.float32(_SOFTENING)).reshape(len(means), -1)
    return roots


def span_means(values: Floats, spans: Integers, chosen: Integers | None = None) -> Floats:
    """(frames, spans, values). A span is the offsets of its first frame and the one after its last.

    A span is cut to the window, but keeps at least one frame.
    """
    frames = np.arange(len(values)) if chosen is None else chosen
    firsts = np.clip(frames[:, None] + spans[:, 0], 0, len(values) - 1)
    stops = np.clip(frames[:, None] + spans[:, 1], firsts + 1, len(values))
    sums = np.cumsum(np.concatenate([values[:1] * 0, values]), axis=0)
    shares = (1 / (stops - firsts))[..., None].astype(np.float32)
    means: Floats = (np.take(sums, stops, axis=0) - np.take(sums, firsts, axis=0)) * shares
    return means


def smoothed(values: Floats, reach: int) -> Floats:
    """The mean of the frames within `reach` of each."""
    return span_means(values, np.array([[-reach, reach + 1]]))[:, 0]


def highest(values: Floats, before: int, after: int) -> Floats:
    """The maximum from `before` frames earlier to `after` frames later, by doubling."""
    for reach, sign in ((before, -1), (after, 1)):
        done = 0
        while done < reach:
            step = min(done + 1, reach - done)
            beside = np.clip(np.arange(len(values)) + sign * step, 0, len(values) - 1)
            values, done = np.maximum(values, np.take(values, beside, axis=0)), done + step
    return values


def closed(values: Floats, reach: int) -> Floats:
    """Morphological closing: troughs of up to 2 * `reach` frames are filled."""
    return -highest(-highest(values, reach, reach), reach, reach)


def _extended(values: Floats, margin: int) -> Floats:
    """The first and last rows repeated."""
    rows = np.clip(np.arange(-margin, len(values) + margin), 0, len(values) - 1)
    return np.take(values, rows, axis=0)
