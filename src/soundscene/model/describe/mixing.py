"""Changing and mixing windows' views, whether each is a spectrogram or samples."""

import numpy as np
import scipy.fft

from soundscene.audio.clips import Audio, Signal, Spectrogram
from soundscene.base.arrays import Floats
from soundscene.features.front_ends import WIDE_MEL


def spectrogram_of(view: Signal) -> Spectrogram:
    """A spectrogram as it is, or that of some samples."""
    return WIDE_MEL.view(view, view.sample_rate / 2) if isinstance(view, Audio) else view


def amplified(view: Signal, gains: Floats) -> Signal:
    """A view whose spectrogram has `gains` added to its log power: one, or (bands, frames)."""
    if isinstance(view, Spectrogram):
        return view.holding(view.log_power + gains)
    if not gains.ndim:
        return Audio(view.samples * np.exp(gains / 2, dtype=np.float32), view.sample_rate)
    from scipy.signal import ShortTimeFFT, windows  # Slow to import.

    hop = round(WIDE_MEL.hop * view.sample_rate)
    transform = ShortTimeFFT(windows.hann(2 * hop, sym=False), hop, view.sample_rate)
    spectra, centres = transform.stft(view.samples), WIDE_MEL.frequencies(view.sample_rate / 2)
    bands = np.interp(transform.f, centres, range(len(centres))).round().astype(int)
    frames = np.minimum(range(spectra.shape[1]), gains.shape[1] - 1)
    samples = transform.istft(spectra * np.exp(gains[np.ix_(bands, frames)] / 2))
    return Audio(samples[: len(view.samples)].astype(np.float32), view.sample_rate)


def levelled(view: Signal, like: Signal) -> Signal:
    """A view repeated or cut to another's length, at the level of that one's typical band."""
    places = np.arange(like.values.shape[-1]) % view.values.shape[-1]
    view = like.holding(view.values.take(places, axis=-1))
    ours, theirs = (spectrogram_of(one).log_power.mean(axis=1) for one in (view, like))
    return amplified(view, np.asarray(np.median(theirs - ours)))


def normalised(view: Signal) -> Signal:
    """A view at one level, which is the mean power of its loudest fifth."""
    powers = np.sort(np.logaddexp.reduce(spectrogram_of(view).log_power, axis=0))
    loudest = powers[-max(1, len(powers) // 5) :]
    return amplified(
        view, np.asarray(np.log(len(loudest)) - np.logaddexp.reduce(loudest), np.float32)
    )


def mixed(over: Signal, under: Signal, decibels: float, turns: Floats) -> Signal:
    """Two views heard at once, the second attenuated by a number of decibels. Their powers add.

    The shorter is repeated, and each is rotated in time by a given fraction of its length.
    """
    length = max(over.values.shape[-1], under.values.shape[-1])
    first, second = (
        view.values.take(np.arange(length) + int(turn * length), axis=-1, mode="wrap")
        for view, turn in zip((over, under), turns, strict=True)
    )
    if isinstance(over, Audio):
        return over.holding(first + second * np.float32(10 ** (-decibels / 20)))
    second -= np.float32(decibels * np.log(10) / 10)
    # This is logaddexp, whose own loop is several times slower.
    return over.holding(np.maximum(first, second) + np.log1p(np.exp(-abs(first - second))))


def spliced(low: Signal, high: Signal, split: float) -> Signal:
    """The bands of one view under `split` hertz, and those of another from there up."""
    if isinstance(low, Spectrogram):
        return low.holding(np.where(low.frequencies[:, None] < split, low.values, high.values))
    is_low = scipy.fft.rfftfreq(len(low.samples), 1 / low.sample_rate) < split
    spectrum = np.where(is_low, scipy.fft.rfft(low.values), scipy.fft.rfft(high.values))
    return low.holding(scipy.fft.irfft(spectrum, len(low.samples)))
