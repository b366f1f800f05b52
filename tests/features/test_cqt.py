import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.fft import next_fast_len

from soundscene import UsageError
from soundscene.features.cqt import POWER_FLOOR, cqt_frequencies, log_cqt


def direct_power(samples, rate, centre, bins_per_octave, times):
    """Correlate with the bin's atom, the inverse Fourier transform of its Hann window."""
    half_width = centre * (2 ** (1 / bins_per_octave) - 1)
    lags = times[..., None] - np.arange(len(samples)) / rate
    u = 2 * half_width * lags
    envelope = half_width / rate * (np.sinc(u) + (np.sinc(u - 1) + np.sinc(u + 1)) / 2)
    return 2 * abs((envelope * np.exp(2j * np.pi * centre * lags)) @ samples) ** 2


def noise(count):
    return np.random.default_rng(0).normal(size=count).astype(np.float32)


def tones(frequencies, rate, seconds):
    return np.sin(2 * np.pi * np.outer(frequencies, np.arange(seconds * rate) / rate)).sum(axis=0)


@pytest.mark.parametrize(("rate", "bins_per_octave"), [(1000, 12), (2205, 48), (1001, 24)])
def test_the_cqt_matches_a_direct_correlation(rate, bins_per_octave):
    samples, frame_rate = noise(rate // 2), 10
    bins = {"lowest": 100, "highest": rate / 2, "bins_per_octave": bins_per_octave}
    power = np.exp(log_cqt(samples, rate, frame_rate=frame_rate, **bins))
    for row, centre in list(zip(power, cqt_frequencies(**bins), strict=True))[::-3]:
        width = 2 * centre * (2 ** (1 / bins_per_octave) - 1)
        steps = next_fast_len(int(width / frame_rate) + 1, real=True)
        times = (np.arange(len(row))[:, None] + (np.arange(steps) + 0.5) / steps) / frame_rate
        expected = direct_power(samples, rate, centre, bins_per_octave, times).mean(axis=1)
        np.testing.assert_allclose(row, expected, atol=5e-3 * expected.max())


@pytest.mark.parametrize("rate", [8000, 11025, 44100])
def test_a_tone_has_the_right_bin_and_level_in_every_octave(rate):
    centres = cqt_frequencies(highest=rate / 2)
    bins = np.arange(len(centres))[::-48]
    cqt = log_cqt(0.1 * tones(centres[bins], rate, 12), rate, highest=rate / 2)
    middle = cqt[:, cqt.shape[1] // 2]
    np.testing.assert_allclose(middle[bins], np.log(0.1**2 / 2), atol=0.01)
    assert np.delete(middle, bins).max() < middle[bins].min() - 5


@pytest.mark.parametrize("offset", [30, 100, 160, 220, 290])
def test_a_click_keeps_its_power_and_frame_wherever_it_falls(offset):
    def click_at(sample):
        samples = np.zeros(16000, np.float32)
        samples[sample] = 1
        return np.exp(log_cqt(samples, 16000, lowest=4000, highest=8000))

    power = click_at(25 * 320 + offset)
    assert (power.argmax(axis=1) == 25).all()
    np.testing.assert_allclose(power.sum(axis=1), click_at(8000).sum(axis=1), rtol=1e-3)


def test_the_end_does_not_wrap_around_to_the_start():
    samples = np.zeros(20 * 2000, np.float32)
    samples[-1] = 1
    cqt = log_cqt(samples, 2000, highest=1000)
    assert (cqt[:, :25].max(axis=1) < cqt[:, -1] - np.log(1e4)).all()


@given(st.integers(0, 5000), st.integers(1000, 9000), st.sampled_from([10, 43.07, 50, 100]))
def test_any_length_and_rate_give_finite_frames(count, rate, frame_rate):
    cqt = log_cqt(noise(count), rate, lowest=200, highest=rate / 2, frame_rate=frame_rate)
    centres = cqt_frequencies(lowest=200, highest=rate / 2)
    assert cqt.shape == (len(centres), max(1, round(count * frame_rate / rate)))
    assert cqt.dtype == np.float32
    assert np.isfinite(cqt).all()
    assert centres[-1] < rate / 2


def test_silence_lies_at_the_floor():
    cqt = log_cqt(np.zeros(8000, np.float32), 8000, highest=4000)
    np.testing.assert_allclose(cqt, np.log(POWER_FLOOR), rtol=1e-6)


def test_bins_are_evenly_spaced_in_octaves():
    centres = cqt_frequencies(lowest=20, highest=20 * 2**9, bins_per_octave=48)
    np.testing.assert_allclose(np.log2(centres / 20), np.arange(432) / 48, atol=1e-12)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"highest": 4001}, "at most half of 8000 Hz"),
        ({"lowest": 0}, "0 < lowest < highest"),
        ({"lowest": 3999}, "no CQT bin fits"),
        ({"bins_per_octave": 1}, "at least 2 bins"),
        ({"frame_rate": 0}, "frame_rate must be above 0"),
    ],
)
def test_impossible_settings_are_refused(settings, message):
    with pytest.raises(UsageError, match=message):
        log_cqt(noise(100), 8000, **{"highest": 4000, **settings})
