"""The kinds of clip: a file, part of a file, samples in memory, or a ready spectrogram."""

import os
from collections.abc import Iterable, Mapping, Set
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from soundscene.audio.decoding.containers import FileVersion
from soundscene.base.arrays import Floats, as_array
from soundscene.base.errors import InputError, UsageError
from soundscene.base.files import PathLike

MOST_CHANNELS = 64
LOWEST_RATE, HIGHEST_RATE = 1_000, 768_000
MOST_BANDS = 4096


@dataclass(frozen=True, eq=False)
class Audio:
    """Samples of shape (samples,) or (samples, channels), and their rate in hertz.

    Integers are scaled by their type, so that its whole range spans -1 to 1.
    """

    samples: NDArray[Any]
    sample_rate: int

    def __post_init__(self) -> None:
        samples = as_array(self.samples)
        if samples.ndim == 2 and 0 < len(samples) < samples.shape[1]:
            raise InputError(
                f"samples must have shape (samples, channels), got {samples.shape}: "
                "transpose an array that has its channels first"
            )
        check_format("samples", self.sample_rate, as_frames(samples).shape[1])
        object.__setattr__(self, "samples", samples)
        object.__setattr__(self, "sample_rate", round(self.sample_rate))

    @property
    def values(self) -> NDArray[Any]:
        """The samples."""
        return self.samples

    def holding(self, samples: NDArray[Any]) -> "Audio":
        """Other samples at the same rate."""
        return Audio(samples, self.sample_rate)


@dataclass(frozen=True, eq=False)
class Spectrogram:
    """Natural-log power of shape (bands, frames), band centres in hertz, and frames per second."""

    log_power: Floats
    frequencies: Floats
    frame_rate: float

    def __post_init__(self) -> None:
        log_power = as_array(self.log_power, np.float32)
        frequencies = np.asarray(self.frequencies, dtype=np.float64)
        if log_power.ndim != 2 or frequencies.shape != log_power.shape[:1]:
            raise InputError(
                "log_power must have shape (bands, frames) with one frequency per band, "
                f"got shapes {log_power.shape} and {frequencies.shape}"
            )
        if not 8 <= len(frequencies) <= MOST_BANDS:
            raise InputError(f"a spectrogram needs 8 to {MOST_BANDS} bands, got {len(frequencies)}")
        if not (frequencies[1:] > frequencies[:-1]).all():
            raise InputError("a spectrogram's frequencies must rise from band to band")
        if not 1 <= self.frame_rate <= 2000:
            raise InputError(f"frame_rate must be 1 to 2000 per second, got {self.frame_rate}")
        object.__setattr__(self, "log_power", log_power)
        object.__setattr__(self, "frequencies", frequencies)
        object.__setattr__(self, "frame_rate", float(self.frame_rate))

    @property
    def values(self) -> Floats:
        """The log power."""
        return self.log_power

    def holding(self, log_power: Floats) -> "Spectrogram":
        """Other values on the same bands and frame rate."""
        return Spectrogram(log_power, self.frequencies, self.frame_rate)


@dataclass(frozen=True)
class Excerpt:
    """Part of a file: from `start` to `end` in seconds, and one channel (from 1) or all."""

    path: PathLike
    start: float = 0.0
    end: float | None = None
    channel: int | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.start < (np.inf if self.end is None else self.end):
            raise InputError(f"{self.path}: {self.start} to {self.end} s is not a span of time")

    def __str__(self) -> str:
        if self.end is None:
            return os.fspath(self.path)
        return f"{self.path} ({self.start:g} to {self.end:g} s)"


Signal: TypeAlias = Audio | Spectrogram
Clip: TypeAlias = PathLike | Excerpt | Signal


def as_clips(clips: Iterable[Clip]) -> list[Clip]:
    """Any collection of clips as a list. A lone clip or a bare array is a mistake."""
    kinds = (str, os.PathLike, Excerpt, Audio, Spectrogram)
    if isinstance(clips, (*kinds, Set, Mapping)) or not np.iterable(clips):
        raise UsageError(f"clips must be a list or an array, got one {type(clips).__name__}")
    if hasattr(clips, "columns"):
        raise UsageError("clips must be a list or an array: of a table, pass the column of paths")
    listed = [str(clip) if isinstance(clip, np.str_) else clip for clip in clips]
    for index, clip in enumerate(listed):
        if not isinstance(clip, kinds):
            raise UsageError(
                f"clips[{index}] must be a path, Audio(samples, sample_rate) or a Spectrogram, "
                f"got {type(clip).__name__}"
            )
    return listed


def path_of(clip: Clip) -> Path | None:
    """The file that a clip comes from, if any."""
    if isinstance(clip, Excerpt):
        return Path(clip.path)
    return Path(clip) if isinstance(clip, str | os.PathLike) else None


def size_of(item: object) -> int:
    """The bytes of the file or the array that a whole clip is; 0 for anything else."""
    if isinstance(item, Audio | Spectrogram):
        return item.values.nbytes
    path = item.path if isinstance(item, Excerpt) and item.end is None else item
    with suppress(OSError):
        return Path(path).stat().st_size if isinstance(path, str | os.PathLike) else 0
    return 0


def version_of(clip: Clip) -> str | None:
    """Text that changes whenever a clip or its file does; None if there is no such file."""
    with suppress(OSError):
        if path := path_of(clip):
            return ascii((clip, FileVersion.of(path.resolve(), path.stat())))
    return None


def as_excerpt(clip: PathLike | Excerpt) -> Excerpt:
    """An excerpt as it is, or the whole of a file."""
    return clip if isinstance(clip, Excerpt) else Excerpt(clip)


def rest_of(clip: Clip, start: float) -> Clip:
    """A clip from `start` seconds on. An excerpt's times are those of its file."""
    if isinstance(clip, Audio):
        return Audio(clip.samples[round(start * clip.sample_rate) :], clip.sample_rate)
    if isinstance(clip, Spectrogram):
        return clip.holding(clip.log_power[:, round(start * clip.frame_rate) :])
    return replace(as_excerpt(clip), start=start)


def name_of(clip: Clip) -> str:
    """What to call a clip in a message."""
    return f"{type(clip).__name__} clip" if isinstance(clip, Audio | Spectrogram) else str(clip)


def as_frames(samples: NDArray[Any]) -> NDArray[Any]:
    """Samples as (samples, channels) of int16, int32 or float32, at the level they had."""
    if samples.ndim not in (1, 2) or samples.dtype.kind not in "fiu":
        raise InputError(
            "samples must be real numbers of shape (samples,) or (samples, channels), "
            f"got {samples.dtype} of shape {samples.shape}"
        )
    frames = samples[:, None] if samples.ndim == 1 else samples
    if frames.dtype in (np.int16, np.int32):
        return frames
    if frames.dtype.kind == "f":
        return frames.astype(np.float32, copy=False)
    if frames.itemsize == 8:
        raise InputError(f"{frames.dtype} samples have no usual full scale: use int16 or floats")
    centre = 1 if frames.dtype.kind == "u" else 0
    return np.asarray(frames / full_scale(frames) - centre, np.float32)


def full_scale(samples: NDArray[Any]) -> float:
    """The value that stands for an amplitude of 1 in this array's type."""
    return 1.0 if samples.dtype.kind == "f" else float(2 ** (8 * samples.itemsize - 1))


def check_format(name: str, rate: float, channels: int) -> None:
    """Refuse a sample rate or a channel count past the limits."""
    if not LOWEST_RATE <= rate <= HIGHEST_RATE:
        raise InputError(
            f"{name}: the sample rate must be {LOWEST_RATE} to {HIGHEST_RATE} Hz, got {rate}"
        )
    if not 1 <= channels <= MOST_CHANNELS:
        raise InputError(f"{name}: there must be 1 to {MOST_CHANNELS} channels, got {channels}")
