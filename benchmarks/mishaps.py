"""What another recorder or a later copy does to a clip, done to the audio where there is any."""

import io
import zlib

import av
import numpy as np
import scipy.fft
import soundfile
import soxr
from scipy.interpolate import CubicSpline
from scipy.signal import fftconvolve

from soundscene import Audio, Spectrogram
from soundscene.audio.clips import Clip
from soundscene.base.arrays import Floats

_KNOTS = 8


def amplified(clip: Clip, decibels: float) -> Clip:
    """Louder or softer, without clipping."""
    if isinstance(clip, Spectrogram):
        return clip.holding(clip.log_power + decibels * np.log(10) / 10)
    samples, rate = soundfile.read(clip, dtype="float32")
    return Audio(samples * 10 ** (decibels / 20), rate)


def equalised(clip: Clip, seed: int) -> Clip:
    """Through a curve of the clip's own: a spline through 8 random knots, even in mels.

    The system trains on curves of another family, sums of cosines.
    """
    if isinstance(clip, Spectrogram):
        decibels = _curve(clip.frequencies, seed, clip.log_power)
        return clip.holding(clip.log_power + decibels[:, None] * np.log(10) / 10)
    samples, rate = soundfile.read(clip, dtype="float32")
    size = scipy.fft.next_fast_len(len(samples) + rate // 10, real=True)
    gains = 10 ** (_curve(scipy.fft.rfftfreq(size, 1 / rate), seed, samples) / 20)
    return Audio(scipy.fft.irfft(scipy.fft.rfft(samples, size) * gains, size)[: len(samples)], rate)


def as_mp3(clip: Clip) -> Clip:
    """Encoded by LAME at 64 kb/s, and decoded."""
    samples, rate = soundfile.read(clip, dtype="float32")
    with av.open(encoded := io.BytesIO(), "w", format="mp3") as container:
        track = container.add_stream("libmp3lame", rate=rate, layout="mono", bit_rate=64_000)
        frame = av.AudioFrame.from_ndarray(samples[None], format="flt", layout="mono")
        frame.rate, frame.pts = rate, 0
        container.mux([*track.encode(frame), *track.encode(None)])
    return Audio(*soundfile.read(io.BytesIO(encoded.getvalue()), dtype="float32"))


def resampled(clip: Clip, rate: int) -> Clip:
    """A 16-bit copy at a lower rate."""
    samples, own_rate = soundfile.read(clip, dtype="float32")
    slower = np.clip(soxr.resample(samples, own_rate, rate), -1, 1)
    return Audio(np.round(slower * 32767).astype(np.int16), rate)


def in_pink_noise(clip: Clip, decibels: float) -> Clip:
    """With pink noise, flat under 20 Hz, so many decibels under the clip's own RMS."""
    samples, rate = soundfile.read(clip, dtype="float32")
    white = np.random.default_rng(zlib.crc32(samples)).standard_normal(len(samples))
    slope = np.maximum(scipy.fft.rfftfreq(len(samples), 1 / rate), 20) ** -0.5
    pink = scipy.fft.irfft(scipy.fft.rfft(white) * slope, len(samples))
    return Audio(samples + pink * (samples.std() / pink.std() * 10 ** (-decibels / 20)), rate)


def in_a_room(clip: Clip) -> Clip:
    """Through a tail of noise that falls 60 dB in 0.5 s, with the energy of the direct sound."""
    samples, rate = soundfile.read(clip, dtype="float32")
    tail = np.random.default_rng(zlib.crc32(samples)).standard_normal(rate // 2)
    tail *= np.logspace(0, -3, len(tail))
    return Audio(fftconvolve(samples, np.r_[1, tail / np.linalg.norm(tail)])[: len(samples)], rate)


def is_padded(clip: Clip) -> bool:
    """Whether a file has a fifth of a second of digital silence, or more."""
    samples, rate = soundfile.read(clip, dtype="float32")
    return np.count_nonzero(abs(samples) < 1e-9) >= rate / 5


def spliced(clips: list[Clip], seconds: int) -> Floats:
    """The first so many seconds of some 44.1 kHz files, end to end."""
    parts = [soundfile.read(clip, dtype="float32")[0] for clip in clips]
    return np.concatenate(parts)[: seconds * 44_100]


def _curve(frequencies: Floats, seed: int, content: Floats) -> Floats:
    """Decibels at each frequency, with a mean of 0 and an RMS of 6 over the mel scale."""
    rng, mels = np.random.default_rng([seed, zlib.crc32(content)]), np.log1p(frequencies / 700)
    spline = CubicSpline(
        np.linspace(mels[0], mels[-1], _KNOTS), rng.normal(size=_KNOTS), bc_type="natural"
    )
    even = spline(np.linspace(mels[0], mels[-1], 200))
    return 6 * (spline(mels) - even.mean()) / even.std()
