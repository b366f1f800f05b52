import librosa
import numpy as np
import pytest
import pywt
import scipy.fft
from hypothesis import given
from hypothesis import strategies as st
from support import sound

import soundscene
from soundscene.features import coefficients
from soundscene.features.mel import POWER_FLOOR, fft_size, log_mel, mel_edges

LOG_POWER = np.random.default_rng(0).normal(-5, 3, (60, 80)).astype(np.float32)


def librosa_log_mel(samples, rate, frame, hop, bands, scale, n_fft, power=2, fmax=None):
    energies = librosa.feature.melspectrogram(
        y=samples.astype(float),
        sr=rate,
        n_fft=n_fft,
        win_length=round(frame * rate),
        hop_length=round(hop * rate),
        window="hamming",
        n_mels=bands,
        power=power,
        fmax=fmax,
        htk=scale == "htk",
        norm=None if scale == "htk" else "slaney",
    )
    return np.log(energies + POWER_FLOOR)


def haar_sums(log_power):
    even, odd = log_power[0::2], log_power[1::2]
    return (even + odd) / np.sqrt(2), (even - odd) / np.sqrt(2)


@pytest.mark.parametrize("rate", [8000, 16_000, 22_050, 44_100, 48_000])
@pytest.mark.parametrize(
    ("frame", "bands", "scale", "power"),
    [(0.02, 60, "htk", 2), (0.04, 60, "htk", 2), (0.04, 40, "slaney", 2), (0.04, 40, "slaney", 1)],
)
def test_log_mel_agrees_with_librosa(rate, frame, bands, scale, power):
    samples = np.random.default_rng(0).normal(0, 0.1, rate * 2 + 17).astype(np.float32)
    size = fft_size(round(frame * rate), rate, mel_edges(bands, rate / 2, scale))
    ours = log_mel(
        samples, rate, frame=frame, hop=frame / 2, bands=bands, scale=scale, magnitude=power == 1
    )
    expected = librosa_log_mel(samples, rate, frame, frame / 2, bands, scale, size, power)
    np.testing.assert_allclose(ours, expected, atol=1e-4)


@given(st.integers(1000, 192_000), st.integers(8, 256), st.sampled_from(["htk", "slaney"]))
def test_no_mel_band_is_empty(rate, bands, scale):
    noise = np.random.default_rng(0).normal(size=rate // 10).astype(np.float32)
    assert log_mel(noise, rate, bands=bands, scale=scale).max(axis=1).min() > np.log(1e-6)


def test_mfdwc_from_audio_agrees_with_librosa_and_a_direct_haar_sum():
    samples = sound(seconds=2, rate=44_100)
    emphasised = samples - 0.97 * np.r_[0, samples[:-1]]
    coarse, fine = haar_sums(
        librosa_log_mel(emphasised, 44_100, 0.02, 0.01, 60, "htk", 900, fmax=20_000)
    )
    frames = np.vstack([coarse, librosa.feature.delta(coarse, width=3, mode="nearest"), fine])
    ours = soundscene.extract([soundscene.Audio(samples, 44_100)], system="mfdwc")
    np.testing.assert_allclose(ours, [np.r_[frames.mean(axis=1), frames.std(axis=1)]], atol=1e-4)


def test_the_wavelet_step_is_a_direct_haar_sum():
    ours = coefficients.wavelet_coefficients(LOG_POWER)
    np.testing.assert_allclose(ours, haar_sums(LOG_POWER), atol=1e-5)


@pytest.mark.parametrize(("wavelet", "levels"), [("haar", 3), ("db4", 1), ("sym3", 2)])
def test_other_wavelets_and_depths_agree_with_a_transform_of_each_frame(wavelet, levels):
    ours = coefficients.wavelet_coefficients(LOG_POWER, wavelet=wavelet, levels=levels)
    expected = pywt.wavedec(LOG_POWER, wavelet, level=levels, axis=0)
    np.testing.assert_allclose(np.vstack(ours), np.vstack(expected), atol=1e-4)
    assert len(ours[0]) == len(expected[0])


@pytest.mark.parametrize("width", [3, 9])
def test_mfccs_and_their_deltas_agree_with_librosa(width):
    expected = [librosa.feature.mfcc(S=LOG_POWER, n_mfcc=20)]
    for _ in range(2):
        expected.append(librosa.feature.delta(expected[-1], width=width, mode="nearest"))
    cepstrum = coefficients.cepstrum(LOG_POWER, count=20)
    ours = coefficients.with_deltas(cepstrum, order=2, width=width)
    np.testing.assert_allclose(ours, expected, atol=1e-4)


def test_nobtc_is_a_dct_of_each_block():
    expected = [scipy.fft.dct(LOG_POWER[b : b + 20].T, norm="ortho").T for b in (0, 20, 40)]
    ours = coefficients.cepstrum(LOG_POWER, blocks=3)
    np.testing.assert_allclose(ours, np.vstack(expected), atol=1e-4)


def test_a_frame_s_row_holds_its_neighbours_with_the_ends_repeated():
    around = np.clip(np.arange(80)[:, None] + np.arange(-2, 3), 0, 79)
    expected = LOG_POWER.T[around].reshape(80, 300)
    np.testing.assert_array_equal(coefficients.frame_rows(LOG_POWER, context=5), expected)
