"""Transforms across the bands of each frame, and their summary over time.

These are the features of Waldekar and Saha, "Wavelet transform based mel-scaled features for
acoustic scene classification". Arrays have shape (coefficients, frames).
"""

from functools import lru_cache

import numpy as np
import pywt
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

from soundscene.base.arrays import Floats, compiled


def wavelet_coefficients(
    log_power: Floats, *, wavelet: str = "haar", levels: int = 1
) -> tuple[Floats, Floats]:
    """The approximation, and the details from coarse to fine, of a DWT across the bands."""
    approximation, detail = _wavelet_matrices(len(log_power), wavelet, levels)
    return approximation @ log_power, detail @ log_power


@lru_cache(maxsize=16)
def _wavelet_matrices(bands: int, wavelet: str, levels: int) -> tuple[Floats, Floats]:
    """The transform is linear, and one matrix product is quicker than a DWT of every frame."""
    approximation, details = np.eye(bands, dtype=np.float32), []
    for _ in range(levels):
        approximation, detail = pywt.dwt(approximation, wavelet, axis=0)
        details.append(detail)
    return approximation, np.concatenate(details[::-1])


def cepstrum(log_power: Floats, *, count: int | None = None, blocks: int = 1) -> Floats:
    """The first `count` orthonormal DCT-II coefficients, c0 included, of each block of bands.

    One block gives MFCCs. Several give non-overlapped block transform coefficients (NOBTC).
    """
    parts = np.array_split(log_power, blocks)
    return np.concatenate([scipy.fft.dct(part, axis=0, norm="ortho")[:count] for part in parts])


def deltas(values: Floats, *, width: int = 3) -> Floats:
    """The least-squares slope over `width` frames, with the first and last frames repeated."""
    reach, frames = width // 2, values.shape[1]
    padded = _with_edges(values, reach)
    norm = sum(2 * lag**2 for lag in range(1, reach + 1))
    slope = np.zeros_like(values)
    for lag in range(1, reach + 1):
        later, earlier = padded[:, reach + lag :], padded[:, reach - lag :]
        slope += (later[:, :frames] - earlier[:, :frames]) * (lag / norm)
    return slope


def with_deltas(values: Floats, *, order: int, width: int = 3) -> list[Floats]:
    """The values, then their deltas, double deltas and so on up to `order`."""
    parts = [values]
    for _ in range(order):
        parts.append(deltas(parts[-1], width=width))
    return parts


def frame_rows(values: Floats, *, context: int = 1) -> Floats:
    """A row a frame, holding the `context` frames around it. A view: context costs no memory."""
    by_frame = np.ascontiguousarray(_with_edges(values, context // 2).T)
    return sliding_window_view(by_frame.reshape(-1), context * len(values))[:: len(values)]


def mean_and_deviation(values: Floats) -> Floats:
    """Each coefficient's mean and standard deviation over time, shape (coefficients, 2)."""
    moments = np.empty((len(values), 2), np.float32)
    _fill_moments(np.ascontiguousarray(values, np.float32), moments)
    return moments


@compiled
def _fill_moments(values: Floats, out: Floats) -> None:
    for index in range(len(values)):
        row = values[index]
        total = squares = 0.0
        for i in range(len(row)):
            total += row[i]
        mean = total / len(row)
        for i in range(len(row)):
            squares += (row[i] - mean) * (row[i] - mean)
        out[index, 0], out[index, 1] = mean, np.sqrt(squares / len(row))


def _with_edges(values: Floats, reach: int) -> Floats:
    return np.concatenate([values[:, :1]] * reach + [values] + [values[:, -1:]] * reach, axis=1)
