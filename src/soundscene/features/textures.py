"""The descriptors of the default system. None depends on the gain."""

from collections.abc import Callable, Sequence

import numpy as np

from soundscene.base.arrays import Floats
from soundscene.features import covariance, modulation, patterns
from soundscene.features.coefficients import deltas, mean_and_deviation, wavelet_coefficients
from soundscene.features.hog import mean_hog
from soundscene.features.views import Views, across_bands, pooled, slower, views_of

FLUCTUATION = "fluctuation"


def mfdwc(views: Views) -> Floats:
    """Mean and deviation of the Haar approximation, its deltas and the detail: 3 * bands."""
    approximation, detail = wavelet_coefficients(views.level)
    return mean_and_deviation(np.concatenate([approximation, deltas(approximation), detail]))


def gradients(views: Views) -> Floats:
    """HOG of the band loudness at 40 ms a pixel, in cells of 4 bands by 0.64 s: (8, 31)."""
    return pooled(mean_hog(slower(views.band_loudness, 2), 4, 16), 8)


def background_roughness(views: Views) -> Floats:
    """How jagged the spectrum of the quieter half of the frames is, as a hum makes it: (2, 15)."""
    frame_level = across_bands(views.contrast)
    quiet = (frame_level <= np.sort(frame_level)[(len(frame_level) - 1) // 2]).astype(np.float32)
    spectrum = views.level @ quiet / quiet.sum()
    return np.array([pooled(np.sqrt(np.abs(np.diff(spectrum, n))), 15) for n in (2, 4)])


TEXTURES: dict[str, Callable[[Views], Floats]] = {
    "mfdwc": mfdwc,
    "hog": gradients,
    "binary-patterns": patterns.binary_patterns,
    "ripples": modulation.ripples,
    "rhythm": modulation.rhythm,
    "band-covariance": covariance.band_covariance,
    "band-coupling": covariance.band_coupling,
    "shape-covariance": covariance.shape_covariance,
    "texture-covariance": covariance.texture_covariance,
    "background-roughness": background_roughness,
    FLUCTUATION: modulation.fluctuation,
}


def describe_textures(log_power: Floats, names: Sequence[str]) -> dict[str, Floats]:
    """The named descriptors of a (bands, frames) spectrogram, each as one float32 row."""
    views = views_of(log_power)
    return {name: np.asarray(TEXTURES[name](views), np.float32).reshape(1, -1) for name in names}
