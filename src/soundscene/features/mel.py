"""The log-mel spectrogram."""

from functools import lru_cache
from typing import Literal, TypeAlias

import numpy as np

from soundscene.base.arrays import Floats
from soundscene.numerics.spectra import Filters, fast_size, filtered_spectra

MelScale: TypeAlias = Literal["htk", "slaney"]

POWER_FLOOR = 1e-8  # Under the rounding noise of 16-bit audio in one band.
_RELATIVE_FLOOR = 1e-12  # The same for a full-scale sound, as a share of its loudest point.
_SLANEY_LOG_STEP = np.log(6.4) / 27


def mel_edges(bands: int, highest: float, scale: MelScale = "htk", lowest: float = 0.0) -> Floats:
    """The bands + 2 corners of the mel triangles, in hertz; 1:-1 are the centres."""
    if scale == "htk":
        mels = np.linspace(np.log1p(lowest / 700), np.log1p(highest / 700), bands + 2)
        edges: Floats = 700 * np.expm1(mels)
        return edges
    bottom, top = (
        hertz * 0.015 if hertz < 1000 else 15 + np.log(hertz / 1000) / _SLANEY_LOG_STEP
        for hertz in (lowest, highest)
    )
    mels = np.linspace(bottom, top, bands + 2)
    return np.where(mels < 15, mels / 0.015, 1000 * np.exp((mels - 15) * _SLANEY_LOG_STEP))


def fft_size(frame_length: int, rate: int, edges: Floats) -> int:
    """The first fast, even FFT size that holds a frame and leaves no mel band without a bin."""
    least = max(frame_length, int(1.5 * rate / (edges[2] - edges[0])))  # The narrowest band.
    return 2 * fast_size((least + 1) // 2)


def log_mel(
    samples: Floats,
    rate: int,
    *,
    frame: float = 0.02,
    hop: float = 0.01,
    bands: int = 60,
    lowest: float = 0.0,
    highest: float | None = None,
    scale: MelScale = "htk",
    pre_emphasis: float = 0.0,
    magnitude: bool = False,
    n_fft: int | None = None,
    relative_floor: bool = False,
) -> Floats:
    """Natural log of the mel power (or magnitude) of mono samples, shape (bands, frames).

    Periodic Hamming frames of `frame` seconds are centred on multiples of `hop` seconds, with
    zeros beyond the ends. HTK triangles have peak 1 and Slaney's have unit area. They span
    `lowest` to `highest` Hz, by default the Nyquist rate. A floor is added before the log: a fixed
    one, or with `relative_floor` one 120 dB under the loudest point.
    """
    plan = _plan(rate, round(frame * rate), bands, lowest, highest or rate / 2, scale, n_fft)
    step, (window, size, triangles) = max(1, round(hop * rate)), plan
    energies = filtered_spectra(
        samples, window, step, size, triangles, difference=pre_emphasis, magnitude=magnitude
    )
    floor: Floats = _RELATIVE_FLOOR * energies.max() if relative_floor else np.zeros((), np.float32)
    energies += floor + np.float32(POWER_FLOOR) * (floor == 0)  # Silence has no loudest point.
    logs: Floats = np.log(energies, out=energies)
    return logs


@lru_cache(maxsize=16)
def _plan(
    rate: int,
    frame_length: int,
    bands: int,
    lowest: float,
    highest: float,
    scale: MelScale,
    n_fft: int | None,
) -> tuple[Floats, int, Filters]:
    """The window, the FFT size, and the triangles, of which each bin lies in at most two."""
    edges = mel_edges(bands, highest, scale, lowest)
    size = max(n_fft or 0, fft_size(frame_length, rate, edges))
    bins = np.arange(size // 2 + 1) * rate / size
    places = np.interp(bins[bins < highest], edges, np.arange(-1, bands + 1))
    nearest = np.floor(places).astype(np.intp)[:, None] + [0, 1]
    inside = nearest.clip(0, bands - 1)
    peaks = np.ones(bands) if scale == "htk" else 2 / (edges[2:] - edges[:-2])
    weights = (1 - abs(places[:, None] - nearest)) * peaks[inside] * (nearest == inside)
    window = np.hamming(frame_length + 1)[:-1].astype(np.float32)
    return window, size, Filters(bands, inside, weights.astype(np.float32))
