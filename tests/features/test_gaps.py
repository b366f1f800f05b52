import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import RATE, sound

from soundscene.features.gaps import closed_gaps, sound_frames
from soundscene.features.mel import log_mel


def spectrogram(samples):
    return log_mel(samples, RATE, frame=0.04, hop=0.02, relative_floor=True)


def event_in(noise_decibels):
    """Five seconds, of which 1.5 to 2.5 s hold rain, in white noise so far under the rain."""
    event, samples = sound("rain", 1), np.zeros(5 * RATE, np.float32)
    samples[3 * RATE // 2 : 5 * RATE // 2] = event
    level = event.std() * 10 ** (-noise_decibels / 20)
    return spectrogram(samples + np.random.default_rng(0).normal(0, level, len(samples)))


@given(st.lists(st.booleans(), min_size=1, max_size=12), st.sampled_from([None, 30]))
def test_closing_gaps_repeats_the_frames_that_are_kept(audible, trim):
    loud = np.repeat(audible, 30)
    log_power = np.where(loud, np.random.default_rng(0).random((8, len(loud))) + 1, -18)
    kept = np.flatnonzero(sound_frames(log_power, trim))
    expected = log_power[:, np.resize(kept, len(loud))]
    np.testing.assert_array_equal(closed_gaps(log_power, trim), expected)


def test_gated_beeps_keep_their_silences_and_a_lone_one_does_not():
    log_power = np.where(np.arange(200) // 20 % 2, np.random.default_rng(0).random((60, 200)), -18)
    assert sound_frames(log_power, 30).all()
    assert np.flatnonzero(sound_frames(log_power[:, :60], 30)).tolist() == list(range(22, 38))


@pytest.mark.parametrize("decibels", [np.inf, 60, 35])
def test_an_event_is_trimmed_alike_in_silence_and_in_faint_noise(decibels):
    kept = np.flatnonzero(sound_frames(event_in(decibels), 30)) / 50
    assert kept[[0, -1]] == pytest.approx([1.5, 2.5], abs=0.12)
    assert len(kept) == pytest.approx(50, abs=12)


def test_a_background_that_is_well_heard_stays_as_does_any_without_trim():
    assert sound_frames(event_in(15), 30).all()
    assert sound_frames(event_in(60)).all()
    assert sound_frames(spectrogram(sound("rain", 5)), 30).all()
