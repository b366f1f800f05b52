import numpy as np
import pytest
from scipy.special import softmax
from support import RATE, sound, tone

import soundscene
from soundscene import Audio, UsageError
from soundscene.model.systems import BRANCHES


@pytest.mark.parametrize("value", [0, 0.25])
def test_silence_has_no_label_and_no_favourite(model, value):
    clip = Audio(np.full(RATE, float(value)), RATE)
    verdict = model.classify(clip)
    assert (verdict.label, verdict.familiar, verdict.verdict) == (None, False, "silent")
    np.testing.assert_allclose(model.predict_proba([clip]), 0.2)
    assert model.predict([clip])[0] in model.classes


@pytest.mark.parametrize("system", list(BRANCHES)[:8])
def test_silence_and_gaps_give_finite_descriptors(system):
    gap = np.r_[sound(seconds=0.5), np.zeros(RATE, np.float32), sound(seconds=0.5)]
    descriptors = soundscene.extract([Audio(gap, RATE), Audio(0 * gap, RATE)], system)
    assert np.isfinite(descriptors).all()


def test_descriptors_have_the_papers_shapes():
    clips = [Audio(sound(), RATE)] * 2
    assert soundscene.extract(clips, system="mfdwc").shape == (2, 180)
    assert soundscene.extract(clips, system="hog").shape == (2, 84, 31)
    assert soundscene.extract(clips, system="logmel").shape == (2, 60, 2)


def test_50_ms_of_sound_is_repeated_to_a_second(model):
    short = sound(seconds=0.05)
    clips = [Audio(short, RATE), Audio(np.tile(short, 20), RATE)]
    np.testing.assert_array_equal(*model.predict_proba(clips))
    np.testing.assert_array_equal(*soundscene.extract(clips, "mfdwc"))


def test_a_long_clip_gets_the_mean_score_of_its_windows_with_sound(model):
    parts = [sound("rain"), np.zeros(3 * RATE, np.float32), sound("traffic")]
    each = model.predict_proba([Audio(parts[0], RATE), Audio(parts[2], RATE)])
    whole = model.predict_proba([Audio(np.concatenate(parts), RATE)])
    np.testing.assert_allclose(whole[0], softmax(np.log(each).mean(axis=0)), atol=1e-6)


@pytest.mark.parametrize("system", ["default", "mfdwc"])
def test_sound_unlike_the_training_data_is_unfamiliar(scene_folder, system):
    data = soundscene.read_dataset(scene_folder)
    model = soundscene.SceneClassifier(system).fit(data.clips, data.labels).model_
    clicks = (np.arange(3 * RATE) % 5000 == 0).astype(np.float32)
    for odd in (tone(3000, 3), tone(100, 3), np.sign(tone(700, 3)), clicks):
        verdict = model.classify(Audio(odd, RATE))
        assert verdict.label in model.classes
        assert not verdict.familiar
    like = [Audio(sound(name, seed=seed), RATE) for name in model.classes for seed in range(8)]
    assert np.mean([model.classify(clip).familiar for clip in like]) >= 0.8


@pytest.mark.parametrize("pitch", np.geomspace(61, 7000, 12))
def test_a_pure_tone_of_any_pitch_is_unfamiliar(model, pitch):
    assert not model.classify(Audio(tone(pitch, 3), RATE)).familiar


@pytest.mark.parametrize("rate", [RATE, 44_100])
def test_the_hiss_of_a_dead_microphone_is_unfamiliar(model, rate):
    hiss = np.random.default_rng(0).normal(0, 1e-3, 3 * rate)
    assert not model.classify(Audio(hiss, rate)).familiar


@pytest.mark.parametrize(
    "gaps", [[(1, 1.1)], [(0.5, 1.5)], [(0, 0.5), (2.2, 3)], [(1, 1.1), (2, 2.1), (2.5, 2.6)]]
)
def test_dropouts_and_padding_change_no_verdict(model, gaps):
    samples = sound("rain")
    for start, end in gaps:
        samples[round(start * RATE) : round(end * RATE)] = 0
    assert model.classify(Audio(samples, RATE)).verdict == "rain"


def test_a_lone_clip_or_a_bare_array_is_a_wrong_call(model):
    with pytest.raises(UsageError, match="must be a list"):
        model.predict("a.wav")
    with pytest.raises(UsageError, match=r"Audio\(samples, sample_rate\)"):
        model.predict([sound()])
