import numpy as np
import pytest
import scipy.linalg
from hypothesis import given
from hypothesis import strategies as st
from support import MEL_CENTRES

from soundscene.features import augmentation
from soundscene.features.textures import covariance, modulation, patterns
from soundscene.features.textures.views import Views, triangles
from soundscene.model.systems import BRANCHES
from soundscene.numerics.histograms import row_histograms

NOISE = np.random.default_rng(0).normal(-4, 1, (60, 250)).astype(np.float32)
BANDS, SECONDS = np.arange(60)[:, None], np.arange(250) / 50


def row(log_power):
    views, descriptors = Views(log_power.astype(np.float32)), BRANCHES["default"].recipe.descriptors
    return np.concatenate([one.values(views) for one in descriptors], axis=None)[None]


@given(st.integers(8, 130), st.integers(1, 400), st.sampled_from([0, 0.01, 1, 30]))
def test_any_spectrogram_gives_finite_values_whose_number_does_not_depend_on_time(
    bands, frames, spread
):
    log_power = np.random.default_rng(0).normal(0, spread, (bands, frames))
    values = row(log_power)
    assert np.isfinite(values).all()
    assert values.shape == row(np.zeros((bands, 77))).shape


@pytest.mark.parametrize("gain", [-10, 3])
def test_no_descriptor_hears_the_gain(gain):
    np.testing.assert_allclose(row(NOISE + gain), row(NOISE), atol=0.01)


def test_pattern_counts_are_those_of_a_walk_round_each_pixel():
    image, weights = NOISE[:9, :40].copy(), np.exp(NOISE[9:18, :40])
    ring = [(-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1)]
    expected = np.zeros((2, 7, 256))
    for band, frame in np.ndindex(7, 38):
        centre = band + 1, frame + 1
        above = [image[*np.add(centre, step)] > image[centre] + 0.05 for step in ring]
        expected[:, band, np.dot(above, 2 ** np.arange(8))] += 1, weights[centre]
    [codes] = patterns._ring_code(image)
    ours = [row_histograms(codes, x, 256) for x in (np.ones_like(codes), weights[1:-1, 1:-1])]
    np.testing.assert_allclose(ours, expected, rtol=1e-5)


def test_pattern_shares_have_58_uniform_codes_and_sum_to_one():
    assert patterns._uniform_patterns().sum(axis=0).tolist() == [1] * 58 + [198]
    np.testing.assert_allclose((patterns.binary_patterns(Views(NOISE)) ** 2).sum(1), 1, 1e-5)


@pytest.mark.parametrize(("octave", "rate"), [(1, 6.25), (3, 1.5625)])
def test_a_ripple_shows_at_its_density_rate_and_direction(octave, rate):
    places = []
    for direction in (1, -1):
        ripple = np.cos(2 * np.pi * (BANDS / 10 + direction * rate * SECONDS))
        strength = modulation.ripples(Views(ripple.astype(np.float32)))[0, :, :12]
        band_group, column = np.unravel_index(strength.argmax(), strength.shape)
        places.append((band_group // 5, column))
    assert sorted(places) == [(2, 2 * octave), (2, 2 * octave + 1)]


def test_rhythm_peaks_later_for_a_faster_pulse():
    pulses = (NOISE + 2 * np.sin(2 * np.pi * rate * SECONDS) for rate in (0.4, 2, 9))
    peaks = [modulation.rhythm(Views(pulse)).mean(axis=0).argmax() for pulse in pulses]
    assert peaks[0] < peaks[1] < peaks[2]


def test_band_covariance_is_scipy_s_matrix_logarithm():
    views = Views(NOISE)
    matrix = np.cov(triangles(60, 20) @ views.level, bias=True) + 0.01 * np.eye(20)
    expected = scipy.linalg.logm(matrix)[np.tril_indices(20)]
    np.testing.assert_allclose(covariance.band_covariance(views), expected, atol=1e-4)


def test_local_textures_are_their_array_formulas():
    x = NOISE[:12, :30]
    low, mid, high = x[1:-3], x[2:-2], x[3:-1]
    peaks, change = 2 * mid - low - high, mid[:, 2:] - mid[:, :-2]
    signed = peaks[:, 2:] * peaks[:, :-2], (high - low)[:, 1:-1] * change
    expected = [
        mid[:, 1:-1],
        abs(peaks[:, 1:-1]),
        abs(2 * mid - x[:-4] - x[4:])[:, 1:-1],
        np.maximum(change, 0),
        np.maximum(-change, 0),
        abs(np.diff(mid, 2)),
        *(np.sign(one) * np.sqrt(abs(one)) for one in signed),
    ]
    np.testing.assert_allclose(covariance._local_textures(x), expected, atol=1e-2)


@given(st.integers(0, 999))
def test_the_equaliser_is_steady_smooth_and_of_a_fixed_depth(seed):
    change = augmentation.equalise(NOISE, MEL_CENTRES, np.random.default_rng(seed)) - NOISE
    decibels = change * 10 / np.log(10)
    assert np.ptp(decibels, axis=1).max() < 1e-3
    assert decibels[:, 0].std() == pytest.approx(7.5, abs=1e-3)
    assert np.corrcoef(decibels[1:, 0], decibels[:-1, 0])[0, 1] > 0.85


@given(st.integers(0, 999))
def test_a_low_pass_empties_the_top_and_keeps_the_bottom(seed):
    copy = augmentation.low_pass(NOISE, MEL_CENTRES, np.random.default_rng(seed))
    np.testing.assert_allclose(copy[:20], NOISE[:20], atol=1e-3)
    assert copy[-1].mean() < NOISE[-1].mean() - 5


@given(st.integers(0, 999))
def test_added_noise_is_steady_and_12_to_45_decibels_down(seed):
    copy = augmentation.add_noise(NOISE, MEL_CENTRES, np.random.default_rng(seed))
    noise = np.exp(copy.astype(float)) - np.exp(NOISE.astype(float))
    assert 11.5 < 10 * np.log10(np.exp(NOISE).mean() / noise.mean()) < 45.5
    assert noise[:, :125].mean() == pytest.approx(noise[:, 125:].mean(), rel=0.3)


@given(st.integers(0, 999))
def test_a_click_reverberates_only_afterwards_and_decays_as_in_a_room(seed):
    click = np.where(np.arange(250) == 100, 0, -60) + np.zeros((60, 1), np.float32)
    copy = augmentation.reverberate(click, MEL_CENTRES, np.random.default_rng(seed))
    decibels = 10 * np.log10(np.exp(copy).mean(axis=0))
    assert decibels[:100].max() < -150
    assert 0.18 < -60 / np.polyfit(SECONDS[101:111], decibels[101:111], 1)[0] < 1.15


def test_loudness_patterns_mark_the_edges_of_an_event_and_not_a_faint_background():
    event = NOISE / 10 + 10 * (abs(SECONDS - 2) < 0.1)
    shares = patterns.loudness_patterns(Views(event.astype(np.float32))) ** 2
    steady = patterns.loudness_patterns(Views(NOISE / 10)) ** 2
    np.testing.assert_allclose(steady[:, 0], 1, atol=1e-3)  # No neighbour differs by much.
    assert (1 - shares[3:, 0] > 0.1).all()


@pytest.mark.parametrize(
    ("windows", "classes", "copies"),
    [(4, 2, 12), (250, 50, 12), (500, 50, 6), (400, 10, 3), (3000, 300, 3), (10**6, 5, 1)],
)
def test_few_clips_get_more_augmentation_and_very_many_less(windows, classes, copies):
    assert augmentation.copies_for(3, windows, classes) == copies
    assert augmentation.copies_for(0, windows, classes) == 0


def test_an_excerpt_is_likely_to_hold_the_one_event():
    event, rng = NOISE + 30 * (abs(SECONDS - 4) < 0.2), np.random.default_rng(0)
    copies = [augmentation.excerpt(event, MEL_CENTRES, rng) for _ in range(50)]
    assert all(50 <= copy.shape[1] <= 150 for copy in copies)
    assert np.mean([copy.max() > 20 for copy in copies]) > 0.9
