"""Transforms across the bands of each frame, and their summary over time.

These are the features of Waldekar and Saha, "Wavelet transform based mel-scaled features for
acoustic scene classification". Arrays have shape (coefficients, frames).
"""

from functools import lru_cache, reduce

import numpy as np
import pywt
import scipy

from soundscene.base.arrays import Floats
from soundscene.features.textures.views import across_time
from soundscene.numerics.spectra import frames
from soundscene.numerics.stencils import Patch, stencil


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
    return _cosine_matrix(len(log_power), count, blocks) @ log_power


@lru_cache(maxsize=16)
def _cosine_matrix(bands: int, count: int | None, blocks: int) -> Floats:
    parts = np.array_split(np.eye(bands, dtype=np.float32), blocks)
    return np.concatenate([scipy.fft.dct(part, axis=0, norm="ortho")[:count] for part in parts])


def deltas(values: Floats, *, width: int = 3) -> Floats:
    """The least-squares slope over `width` frames, with the first and last frames repeated."""
    reach, count = width // 2, values.shape[1]
    padded, lags = _with_edges(values, reach), range(1, reach + 1)
    norm = sum(2 * lag**2 for lag in lags)
    shifted = {
        lag: padded[:, reach + lag : reach + lag + count] for lag in range(-reach, reach + 1)
    }
    return reduce(np.add, ((shifted[lag] - shifted[-lag]) * (lag / norm) for lag in lags))


def with_deltas(values: Floats, *, order: int, width: int = 3) -> list[Floats]:
    """The values, then their deltas, double deltas and so on up to `order`."""
    parts = [values]
    for _ in range(order):
        parts.append(deltas(parts[-1], width=width))
    return parts


def frame_rows(values: Floats, *, context: int = 1) -> Floats:
    """A row per frame, holding the `context` frames around it. A view: context costs no memory."""
    by_frame = _with_edges(values, context // 2).T.reshape(-1)
    return frames(by_frame, context * len(values), len(values))


def mean_and_deviation(values: Floats) -> Floats:
    """Each coefficient's mean and standard deviation over time, shape (coefficients, 2)."""
    rough_mean = across_time(values)
    error, square = _first_two_moments(values - rough_mean)
    variance = square - error * error  # The corrected two-pass formula gives a constant row 0.
    return np.concatenate([rough_mean + error, np.sqrt(np.maximum(variance, 0))], axis=1)


@stencil((1, 1), averaged=True)
def _first_two_moments(patch: Patch) -> tuple[Floats, Floats]:
    value = patch[0][0]
    return value, value * value


def _with_edges(values: Floats, reach: int) -> Floats:
    return np.concatenate([values[:, :1]] * reach + [values] + [values[:, -1:]] * reach, axis=1)
