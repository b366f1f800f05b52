"""Front ends: a window of mono audio as the view of it that descriptors take."""

import math
from functools import lru_cache
from typing import Annotated, Any, ClassVar, TypeAlias

import numpy as np
import scipy
from msgspec import Meta
from msgspec.structs import asdict

from soundscene.audio.clips import Audio, Spectrogram
from soundscene.base.arrays import Floats
from soundscene.features.cqt import cqt_frequencies, log_cqt
from soundscene.features.mel import MelScale, log_mel, mel_edges
from soundscene.features.parameters import Settings

_mel_edges = lru_cache(maxsize=16)(mel_edges)


class Mel(Settings, frozen=True):
    """The log-mel spectrogram; see `log_mel`. `n_fft` is the least FFT size."""

    title: ClassVar[str] = "log mel"
    frame: Annotated[float, Meta(ge=0.002, le=0.5)] = 0.02
    hop: Annotated[float, Meta(ge=0.001, le=0.1)] = 0.01
    bands: Annotated[int, Meta(ge=8, le=512)] = 60
    mel_scale: MelScale = "htk"
    pre_emphasis: Annotated[float, Meta(ge=0, le=1)] = 0.97
    magnitude: bool = False
    n_fft: Annotated[int, Meta(ge=1, le=2**16)] | None = None
    relative_floor: bool = False

    @property
    def frame_rate(self) -> float:
        """Frames per second."""
        return 1 / self.hop

    def frequencies(self, highest: float, lowest: float = 0.0) -> Floats:
        """The centre in hertz of each band."""
        return _mel_edges(self.bands, highest, self.mel_scale, lowest)[1:-1]

    def view(self, audio: Audio, highest: float, lowest: float = 0.0) -> Spectrogram:
        """The spectrogram from `lowest` to `highest` hertz."""
        options: dict[str, Any] = asdict(self) | {"lowest": lowest}
        scale = options.pop("mel_scale")
        values = log_mel(audio.samples, audio.sample_rate, highest=highest, scale=scale, **options)
        return Spectrogram(values, self.frequencies(highest, lowest), self.frame_rate)


class ConstantQ(Settings, frozen=True):
    """The constant-Q spectrogram; see `log_cqt`. It starts at `lowest` in a band from 0 Hz."""

    title: ClassVar[str] = "CQT"
    bins_per_octave: Annotated[int, Meta(ge=6, le=96)] = 48
    lowest: Annotated[float, Meta(ge=10, le=200)] = 20.0
    frame_rate: Annotated[float, Meta(ge=10, le=1000)] = 50.0

    def frequencies(self, highest: float, lowest: float = 0.0) -> Floats:
        """The centre in hertz of each band."""
        return cqt_frequencies(
            lowest=lowest or self.lowest, highest=highest, bins_per_octave=self.bins_per_octave
        )

    def view(self, audio: Audio, highest: float, lowest: float = 0.0) -> Spectrogram:
        """The spectrogram from `lowest` to `highest` hertz."""
        options: dict[str, Any] = asdict(self) | {"lowest": lowest or self.lowest}
        values = log_cqt(audio.samples, audio.sample_rate, highest=highest, **options)
        return Spectrogram(values, self.frequencies(highest, lowest), self.frame_rate)


class Samples(Settings, frozen=True):
    """No transform, for descriptors that take the samples themselves."""

    title: ClassVar[str] = "samples"
    frame_rate: ClassVar[float] = 0.0

    def frequencies(self, highest: float, lowest: float = 0.0) -> Floats:
        """There are no bands."""
        return np.zeros(0)

    def view(self, audio: Audio, highest: float, lowest: float = 0.0) -> Audio:
        """The samples, without what lies outside a band that is narrower than the rate's own."""
        if not lowest and highest >= passband(audio.sample_rate):
            return audio
        count = len(audio.samples)
        spectrum = scipy.fft.rfft(audio.samples)[: int(highest * count / audio.sample_rate) + 1]
        spectrum[: math.ceil(lowest * count / audio.sample_rate)] = 0
        return audio.holding(scipy.fft.irfft(spectrum, count))


def passband(rate: int) -> float:
    """The top of the band at a sample rate: 20 kHz at 44.1 kHz.

    Higher up, a resampler's roll-off would give away each file's own rate.
    """
    return rate * 200 / 441


FrontEnd: TypeAlias = Mel | ConstantQ | Samples

# The default system's front end. Recordings are also told apart by it, and drawn with it.
WIDE_MEL = Mel(frame=0.04, hop=0.02, pre_emphasis=0.0, relative_floor=True)
