"""Every descriptor: its name, its settings, and its function from a window to rows.

To add one, write a subclass of `Descriptor` here. Its tag is its name in model files, in reports
and in the setting `textures`.
"""

import math
from functools import reduce
from operator import or_
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, TypeAlias

import numpy as np
import pywt
import soxr
from msgspec import Meta

from soundscene.audio.clips import Audio
from soundscene.base.arrays import Floats
from soundscene.base.errors import UsageError
from soundscene.features import coefficients, hog
from soundscene.features.network import NetworkFile, embedding
from soundscene.features.parameters import Count, Rate, Settings
from soundscene.features.textures import covariance, modulation, patterns
from soundscene.features.textures.views import Views, pooled, slower

OddWidth: TypeAlias = Literal[3, 5, 7, 9, 11, 13, 15]


class Descriptor(Settings, frozen=True):
    """What is measured of a window. `meaning` tells that to a reader of reports."""

    meaning: ClassVar[str]
    # Whether it takes the window's `Audio`, and not the `Views` of its spectrogram.
    takes_samples: ClassVar[bool] = False
    is_saveable: ClassVar[bool] = True
    # Whether its rows are worth storing although there is one for each frame.
    is_stored: ClassVar[bool] = False
    # Whether its values are a (bands, values) matrix, which a filter bank can pool.
    is_band_wise: ClassVar[bool] = False
    # The descriptor's first value on steady hiss, if real sound scores higher. It is used to flag
    # hiss as unfamiliar.
    hiss_level: ClassVar[float | None] = None

    @property
    def name(self) -> str:
        """Its tag."""
        return str(self.__struct_config__.tag)

    @property
    def is_frame_wise(self) -> bool:
        """Whether it gives a row per frame, and not one for the window."""
        return False

    def values(self, window: Any, /) -> Floats:
        """The window's values in any shape, or (frames, values) if it is frame-wise."""
        raise NotImplementedError

    def frequencies(self, bands: Floats) -> Floats:
        """The centre in hertz of each row of a band-wise matrix, given the spectrogram's."""
        return bands

    def memory_per_frame(self, bands: int) -> float:
        """Roughly how many values it holds at once for each frame of a window."""
        return 8 * bands


class BandStatistics(Descriptor, frozen=True, tag="band statistics"):
    """The mean and deviation of each band."""

    meaning = "each band's level, and how it varies"
    is_band_wise = True

    def values(self, views: Views) -> Floats:
        return coefficients.mean_and_deviation(views.log_power)


class Wavelet(Descriptor, frozen=True, tag="MFDWC"):
    """The mean and deviation of the approximation (WA), the detail (WD) or their deltas."""

    meaning = "the wavelet paper's view of the spectrum's shape"
    parts: Annotated[
        tuple[Literal["WA", "dA", "WD", "dD"], ...], Meta(min_length=1, max_length=4)
    ] = ("WA", "dA", "WD")
    wavelet: str = "haar"
    levels: Annotated[int, Meta(ge=1, le=8)] = 1

    def __post_init__(self) -> None:
        if self.wavelet not in pywt.wavelist(kind="discrete"):
            raise ValueError("Expected a discrete wavelet of PyWavelets, such as haar, db4 or sym8")

    def values(self, views: Views) -> Floats:
        return self.moments(views.log_power).T

    def moments(self, image: Floats) -> Floats:
        """(coefficients, 2) from (bands, frames)."""
        coarse, fine = coefficients.wavelet_coefficients(
            image, wavelet=self.wavelet, levels=self.levels
        )
        halves = ((name, coarse if name.endswith("A") else fine) for name in self.parts)
        return _moments([coefficients.deltas(x) if name[0] == "d" else x for name, x in halves])


class Cepstrum(Descriptor, frozen=True, tag="cepstrum"):
    """DCT coefficients of blocks of bands with their deltas: their statistics, or every frame."""

    meaning = "the broad shape of the spectrum, and how it changes"
    coefficients: Count | None = 20
    blocks: Annotated[int, Meta(ge=1, le=8)] = 1
    deltas: Annotated[int, Meta(ge=0, le=2)] = 2
    delta_frames: OddWidth = 3
    per_frame: bool = False

    @property
    def is_frame_wise(self) -> bool:
        return self.per_frame

    def values(self, views: Views) -> Floats:
        static = coefficients.cepstrum(views.log_power, count=self.coefficients, blocks=self.blocks)
        stack = coefficients.with_deltas(static, order=self.deltas, width=self.delta_frames)
        return (
            coefficients.frame_rows(np.concatenate(stack)) if self.per_frame else _moments(stack).T
        )


class Frames(Descriptor, frozen=True, tag="frames"):
    """Every frame, beside its neighbours."""

    meaning = "the spectrum at each moment"
    context: Literal[1, OddWidth] = 5

    @property
    def is_frame_wise(self) -> bool:
        return True

    def values(self, views: Views) -> Floats:
        return coefficients.frame_rows(views.log_power, context=self.context)

    def memory_per_frame(self, bands: int) -> float:
        return 3 * self.context * bands


class FramePatterns(Descriptor, frozen=True, tag="frame-patterns"):
    """The frames themselves, which a detector's frame chain sets in their context."""

    meaning = "the shape of each moment, and what comes just before and after it"
    is_stored = True

    @property
    def is_frame_wise(self) -> bool:
        return True

    def values(self, views: Views) -> Floats:
        # In the order that the cache gives back, so that sums over them round alike.
        return views.log_power.T.reshape(-1).reshape(-1, len(views.log_power))

    def memory_per_frame(self, bands: int) -> float:
        return 160 * bands


class Hog(Descriptor, frozen=True, tag="HOG"):
    """HOG averaged over time, on the spectrogram resized to `image_height` rows if that is set.

    The spectrogram is first smoothed along time, over a share `blur` of the window.
    """

    meaning = "the filter-bank paper's view of edges, band by band"
    is_band_wise = True
    image_height: Annotated[int, Meta(ge=8, le=2048)] | None = 672
    cell_height: Annotated[int, Meta(ge=1, le=64)] = 8
    cell_width: Annotated[int, Meta(ge=1, le=64)] = 8
    blur: Annotated[float, Meta(ge=0, le=0.5)] = 1 / 60

    def values(self, views: Views) -> Floats:
        image = hog.smooth_frames(views.log_power, round(self.blur * views.log_power.shape[1]))
        image = hog.resize_bands(image, self.image_height) if self.image_height else image
        return hog.mean_hog(image, self.cell_height, self.cell_width)

    def frequencies(self, bands: Floats) -> Floats:
        return hog.cell_frequencies(bands, self.image_height or len(bands), self.cell_height)

    def memory_per_frame(self, bands: int) -> float:
        per_pixel = 3 + 8 * hog.HOG_VALUES / (self.cell_height * self.cell_width)
        return 8 * bands + (self.image_height or bands) * per_pixel


class LevelWavelet(Descriptor, frozen=True, tag="mfdwc"):
    """The wavelet paper's feature, computed on the gain-normalised level."""

    meaning = "the shape of the spectrum, and how it varies"

    def values(self, views: Views) -> Floats:
        return _HAAR.moments(views.level)


class LoudnessHog(Descriptor, frozen=True, tag="hog"):
    """HOG of the band loudness at 40 ms per pixel, in cells of 4 bands by 0.64 s: (8, 31)."""

    meaning = "the directions of edges in the spectrogram"

    def values(self, views: Views) -> Floats:
        return pooled(hog.mean_hog(slower(views.band_loudness, 2), 4, 16), 8)


class BinaryPatterns(Descriptor, frozen=True, tag="binary-patterns"):
    meaning = "the fine grain of the spectrogram"
    values = staticmethod(patterns.binary_patterns)


class LoudnessPatterns(Descriptor, frozen=True, tag="loudness-patterns"):
    meaning = "the edges of the loudest events"
    values = staticmethod(patterns.loudness_patterns)


class Ripples(Descriptor, frozen=True, tag="ripples"):
    meaning = "harmonics and sweeps that move up or down"
    values = staticmethod(modulation.ripples)


class Rhythm(Descriptor, frozen=True, tag="rhythm"):
    meaning = "how fast the loudness pulses"
    values = staticmethod(modulation.rhythm)


class BandCovariance(Descriptor, frozen=True, tag="band-covariance"):
    meaning = "which bands rise and fall together"
    values = staticmethod(covariance.band_covariance)


class BandCoupling(Descriptor, frozen=True, tag="band-coupling"):
    meaning = "which nearby bands change at once"
    values = staticmethod(covariance.band_coupling)


class ShapeCovariance(Descriptor, frozen=True, tag="shape-covariance"):
    meaning = "how brightness, spread and noisiness move together"
    values = staticmethod(covariance.shape_covariance)


class TextureCovariance(Descriptor, frozen=True, tag="texture-covariance"):
    meaning = "how tones, onsets, clicks and glides come together"
    values = staticmethod(covariance.texture_covariance)


class BackgroundRoughness(Descriptor, frozen=True, tag="background-roughness"):
    meaning = "hums and whines in the quieter moments"
    values = staticmethod(patterns.background_roughness)


class Fluctuation(Descriptor, frozen=True, tag="fluctuation"):
    meaning = "how much the level varies"
    hiss_level = math.log(0.07)
    values = staticmethod(modulation.fluctuation)


class Network(Descriptor, frozen=True, tag="network"):
    """An ONNX network's output for a waveform at `network_rate`, pooled over time.

    By default that is the output with "embed" in its name, or else the first.
    """

    meaning = "what a pretrained network hears"
    takes_samples = True
    network: NetworkFile | None = None
    network_rate: Rate = 16_000
    network_output: str | None = None

    def values(self, audio: Audio) -> Floats:
        if self.network is None:
            raise UsageError("the system `network` needs its file: --set network=FILE.onnx")
        samples = audio.samples
        if audio.sample_rate != self.network_rate:
            samples = soxr.resample(samples, audio.sample_rate, self.network_rate)
        return embedding(samples, self.network, self.network_output)


def _moments(parts: list[Floats]) -> Floats:
    return coefficients.mean_and_deviation(np.concatenate(parts))


_HAAR = Wavelet()
DESCRIPTORS = {str(kind.__struct_config__.tag): kind for kind in Descriptor.__subclasses__()}
if TYPE_CHECKING:
    AnyDescriptor: TypeAlias = Descriptor
else:
    AnyDescriptor = reduce(or_, DESCRIPTORS.values())  # msgspec decodes a union by its tags.
