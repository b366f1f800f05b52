"""A window's channels as one signal, in which no sound cancels and no dead channel counts."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from soundscene.audio.clips import full_scale
from soundscene.base.arrays import Floats, compiled
from soundscene.numerics.dispatch import traced_as

_DEAD_POWER = 1e-4  # 40 dB under the loudest channel.
_OPPOSITE_CORRELATION = -0.8
# Uneven steps through the window, so that no steady tone can hide between them.
_PROBE = np.sort(np.arange(1024) * (5**0.5 - 1) / 2 % 1)


def mono(frames: NDArray[Any]) -> Floats:
    """Mix (samples, channels) down to float32 samples whose full scale is 1."""
    if frames.shape[1] == 1:
        only: Floats = np.multiply(frames[:, 0], 1 / full_scale(frames), dtype=np.float32)
        return only
    return _mixed(frames, (channel_weights(frames) / full_scale(frames)).astype(np.float32))


def channel_weights(frames: NDArray[Any]) -> Floats:
    """Weights for the mean of the live channels, any that is in opposite phase turned over."""
    probe = frames.take((_PROBE * len(frames)).astype(np.intp), axis=0).T.astype(float, order="C")
    if frames.dtype.kind == "f" and not np.isfinite(probe).all():
        return np.ones(frames.shape[1])  # The mix keeps the fault, for the caller to report.
    probe -= probe.sum(axis=1, keepdims=True) / len(_PROBE)
    covariance = probe @ probe.T
    power = covariance.diagonal()
    loudest = power.argmax()
    live = power >= _DEAD_POWER * power[loudest]
    opposite = covariance[loudest] < _OPPOSITE_CORRELATION * np.sqrt(power * power[loudest])
    weights: Floats = np.where(opposite, -1.0, 1.0) * live / live.sum()
    return weights


def _by_product(frames: NDArray[Any], weights: Floats) -> Floats:
    with np.errstate(all="ignore"):  # The caller reports samples that are not finite.
        return frames.astype(np.float32) @ weights


@traced_as(_by_product, spares_numba=True)
def _mixed(frames: NDArray[Any], weights: Floats) -> Floats:
    mixed = np.empty(len(frames), np.float32)
    _weighted_sum(np.ascontiguousarray(frames).reshape(-1), weights, mixed)
    return mixed


@compiled
def _weighted_sum(interleaved: NDArray[Any], weights: Floats, out: Floats) -> None:
    channels = len(weights)
    if channels == 2:  # A fixed stride vectorises, and stereo is the usual case.
        left, right = weights[0], weights[1]
        for i in range(len(out)):
            out[i] = (
                np.float32(interleaved[2 * i]) * left + np.float32(interleaved[2 * i + 1]) * right
            )
        return
    for i in range(len(out)):
        out[i] = np.float32(interleaved[channels * i]) * weights[0]
    for channel in range(1, channels):
        for i in range(len(out)):
            out[i] += np.float32(interleaved[channels * i + channel]) * weights[channel]
