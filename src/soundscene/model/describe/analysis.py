"""What a model expects of its input, and clips as windows of that kind.

Audio and ready-made spectrograms each have an analysis, so nothing further on tells them apart.
"""

from collections.abc import Iterator, Sequence
from typing import Annotated, ClassVar, NamedTuple, TypeAlias, cast

import numpy as np
import soxr
from msgspec import Meta

from soundscene.audio.channels import mono
from soundscene.audio.clips import MOST_BANDS, Audio, Clip, Signal, Spectrogram, full_scale, name_of
from soundscene.audio.reader import open_audio
from soundscene.audio.windows import Window, Windower
from soundscene.base.arrays import Booleans, Floats
from soundscene.base.errors import InputError, UsageError
from soundscene.base.parallel import Workers
from soundscene.features.front_ends import FrontEnd
from soundscene.features.mel import POWER_FLOOR
from soundscene.features.parameters import Hertz, LowerEdge, Rate, Seconds, Settings
from soundscene.model.settings import Recipe
from soundscene.model.store import cached_results

SHORTEST_CLIP = 0.01
SHORTEST_SIGNAL = 1.0  # A shorter window is repeated up to an analysis's `filled`, at least this.
LONGEST_WINDOW = 30.0
USUAL_RATE = 44_100
_LEAST_EDGE, _NARROWEST_BAND = 10, 200  # Hertz. Under either, a transform would be far too long.
_STEP_16, _STEP_24 = 2.0**-15, 2.0**-23
_DITHER_STEPS = 2.5  # Peak to peak.
_LARGEST_SAMPLE = 1e12  # Its power still fits in float32.
_LOG_POWER_RANGE = (-200.0, 200.0)

# The windows in a usual clip, where they were made short so that length would not tell the class.
# Most may then hold only background, so the loudest of so many is trained on, and a clip's verdict
# weighs its windows by their power.
Pieces: TypeAlias = Annotated[int, Meta(ge=1)]


class Sound(NamedTuple):
    """A window ready for a front end. Its signal is None if it is silent.

    `samples` are as recorded, but mixed down; a spectrogram has none.
    """

    start: float
    end: float
    signal: Signal | None
    samples: Floats | None = None


class Header(NamedTuple):
    """A clip's length, and its sample rate, which is 0 for a spectrogram."""

    seconds: float
    rate: int


class AudioAnalysis(Settings, frozen=True):
    """Windows of `window` seconds, resampled to `rate`, in a band from `lowest` to `highest` Hz."""

    window: Seconds
    rate: Rate
    highest: Hertz
    pieces: Pieces = 1
    lowest: LowerEdge = 0.0
    filled: Seconds = SHORTEST_SIGNAL

    def __post_init__(self) -> None:
        if self.highest > self.rate / 2:
            raise ValueError("Expected bands under the Nyquist rate")
        if self.lowest and not _LEAST_EDGE <= self.lowest <= self.highest - _NARROWEST_BAND:
            raise UsageError(
                f"lowest={self.lowest:g} must be in hertz, from {_LEAST_EDGE} to {_NARROWEST_BAND} "
                f"under the top of the band, which is highest={self.highest:.0f}"
            )

    def sounds(self, clip: Clip, hop: float | None = None) -> Iterator[Sound]:
        """A clip's windows, one every `hop` seconds (by default end to end)."""
        if isinstance(clip, Spectrogram):
            raise InputError("the model was trained on audio, so it cannot take a spectrogram")
        name, window = name_of(clip), None
        with open_audio(clip) as source:
            for window in Windower(source.rate, self.window, hop, source.offset).cut_all(
                source.blocks
            ):
                yield self.sound(name, window, source.rate)
        if window is None:
            _check_length(name, 0)

    def sound(self, name: str, window: Window, rate: int) -> Sound:
        """Mix down, check and resample a window."""
        samples = mono(window.values)
        # Integers hold no NaN, and a few of them usually show that there is sound.
        low, high = _extremes(samples[::499])
        if window.values.dtype.kind != "i" or high - low <= _DITHER_STEPS * _STEP_16:
            low, high = _extremes(samples)
        if not -_LARGEST_SAMPLE < low <= high < _LARGEST_SAMPLE:
            at = window.start + np.argmin(np.abs(samples) < _LARGEST_SAMPLE) / rate
            raise InputError(f"{name}: has a NaN, infinite or absurdly large sample at {at:.3f} s")
        _check_length(name, len(samples) / rate)
        is_faint = high - low <= _DITHER_STEPS * _STEP_16
        if is_faint and is_dither(high - low, window.values / full_scale(window.values)):
            return Sound(window.start, window.end, None, samples)
        return Sound(window.start, window.end, self.signal(samples, rate), samples)

    def signal(self, samples: Floats, rate: int) -> Audio:
        """Mono samples as a front end takes them: long enough, and at the model's rate."""
        samples = _repeated(samples, round(self.filled * rate))
        if rate != self.rate:
            samples = soxr.resample(samples, rate, self.rate)
        return Audio(samples, self.rate)

    def view(self, signal: Signal, front_end: FrontEnd) -> Signal:
        """A window under a front end."""
        return front_end.view(cast("Audio", signal), self.highest, self.lowest)

    def bands(self, front_end: FrontEnd) -> Floats:
        """The centre in hertz of each band of a front end's spectrogram."""
        return front_end.frequencies(self.highest, self.lowest)

    def power(self, signal: Signal) -> float:
        """A window's mean power."""
        return float(signal.values.var(dtype=float))

    def silence(self) -> Signal:
        """A second of silence."""
        return Audio(np.zeros(self.rate, np.float32), self.rate)

    def memory_for(self, recipe: Recipe) -> float:
        """Roughly how many values it takes to describe one window."""
        per_frame = recipe.memory_per_frame(len(self.bands(recipe.front_end)))
        return self.window * (3 * self.rate + recipe.front_end.frame_rate * per_frame)


class SpectrogramAnalysis(Settings, frozen=True):
    """Windows of `window` seconds, of spectrograms with these bands and this frame rate."""

    window: Seconds
    frequencies: Annotated[tuple[float, ...], Meta(max_length=MOST_BANDS)]
    frame_rate: Annotated[float, Meta(ge=1, le=2000)]
    pieces: Pieces = 1
    lowest: ClassVar[float] = 0.0
    filled: Seconds = SHORTEST_SIGNAL

    @property
    def highest(self) -> float:
        """Where the top band ends, in hertz."""
        return 2 * self.frequencies[-1] - self.frequencies[-2]

    def sounds(self, clip: Clip, hop: float | None = None) -> Iterator[Sound]:
        """A clip's windows, one every `hop` seconds (by default end to end)."""
        clip = self._checked(clip)
        _check_length(name_of(clip), clip.log_power.shape[1] / clip.frame_rate)
        for start, end, values in Windower(clip.frame_rate, self.window, hop).cut_all(
            [clip.log_power.T]
        ):
            frames = np.maximum(values, _LOG_POWER_RANGE[0])  # The log of zero is welcome.
            if not frames.max() < _LOG_POWER_RANGE[1]:
                raise InputError(
                    f"{name_of(clip)}: has NaN, or values too large for a log of power"
                )
            signal = clip.holding(
                np.ascontiguousarray(_repeated(frames, round(self.filled * clip.frame_rate)).T)
            )
            yield Sound(start, end, signal if frames.max() > frames.min() else None)

    def view(self, signal: Signal, front_end: FrontEnd) -> Signal:
        """The window itself, which replaces every front end."""
        return signal

    def bands(self, front_end: FrontEnd) -> Floats:
        """The centre in hertz of each band."""
        return np.array(self.frequencies)

    def power(self, signal: Signal) -> float:
        """A window's mean power."""
        return float(np.exp(signal.values, dtype=float).mean())

    def silence(self) -> Signal:
        """A second of silence."""
        floor = np.full((len(self.frequencies), round(self.frame_rate)), np.log(POWER_FLOOR))
        return Spectrogram(floor, np.array(self.frequencies), self.frame_rate)

    def memory_for(self, recipe: Recipe) -> float:
        """Roughly how many values it takes to describe one window."""
        return self.window * self.frame_rate * recipe.memory_per_frame(len(self.frequencies))

    def _checked(self, clip: Clip) -> Spectrogram:
        if not isinstance(clip, Spectrogram):
            raise cannot_take_audio(name_of(clip))
        ours, theirs = self.frequencies, clip.frequencies
        if len(ours) != len(theirs) or not np.allclose(ours, theirs, rtol=1e-3):
            raise InputError(
                f"the spectrogram has other bands ({len(theirs)}, up to {theirs[-1]:.0f} Hz) "
                f"than the model ({len(ours)}, up to {ours[-1]:.0f} Hz)"
            )
        if not np.isclose(clip.frame_rate, self.frame_rate, rtol=1e-3):
            raise InputError(
                f"the spectrogram has another frame rate ({clip.frame_rate:g}) "
                f"than the model ({self.frame_rate:g})"
            )
        return clip


Analysis: TypeAlias = AudioAnalysis | SpectrogramAnalysis


def read_headers(clips: Sequence[Clip], workers: Workers) -> dict[int, Header]:
    """The header of each clip that can be opened, by index."""
    headers = dict(cached_results(workers, "Opening", header_of, clips, job="", kind=Header))
    if not headers:
        raise InputError("there is no clip that can be read")
    return headers


def analysis_of_spectrograms(clips: Sequence[Clip], window: float) -> SpectrogramAnalysis | None:
    """The analysis of ready-made spectrograms, or None if the clips are audio."""
    if len({isinstance(clip, Spectrogram) for clip in clips}) > 1:
        raise InputError("the clips must be all audio or all spectrograms")
    if isinstance(first := clips[0], Spectrogram):
        return SpectrogramAnalysis(window, tuple(first.frequencies.tolist()), first.frame_rate)
    return None


def first_signal(clip: Clip, analysis: Analysis) -> Signal:
    """The first window that is not silent."""
    for sound in analysis.sounds(clip):
        if sound.signal is not None:
            return sound.signal
    raise InputError(f"{name_of(clip)}: is silent")


def cannot_take_audio(name: str) -> InputError:
    """The error for audio that is given to a model of spectrograms."""
    return InputError(f"{name}: the model was trained on spectrograms, so it cannot take audio")


def is_dither(swing: float | Floats, samples: Floats) -> Booleans:
    """Whether a swing is no more than the dither of the samples' own resolution, 16 or 24 bits."""
    steps = samples / _STEP_16
    is_16_bit = (steps - np.floor(steps)).sum() == 0
    return swing <= _DITHER_STEPS * np.where(is_16_bit, _STEP_16, _STEP_24)


def _extremes(samples: Floats) -> tuple[float, float]:
    return float(samples.min()), float(samples.max())


def _repeated(values: Floats, least: int) -> Floats:
    return (
        values
        if len(values) >= least
        else np.concatenate([values] * -(-least // len(values)))[:least]
    )


def _check_length(name: str, seconds: float) -> None:
    if seconds == 0:
        raise InputError(f"{name}: has no samples")
    if round(seconds, 4) < SHORTEST_CLIP:
        raise InputError(
            f"{name}: is too short: {seconds * 1000:.2g} ms, under {SHORTEST_CLIP * 1000:g} ms"
        )


def header_of(clip: Clip) -> Header:
    """A clip's length and rate, without decoding it where its file says them."""
    if isinstance(clip, Spectrogram):
        return Header(clip.log_power.shape[1] / clip.frame_rate, 0)
    with open_audio(clip, header_only=True) as source:
        seconds = source.seconds or sum(map(len, source.blocks)) / source.rate
    _check_length(name_of(clip), seconds)  # Early, so that such a file cannot set the rate.
    return Header(seconds, source.rate)
