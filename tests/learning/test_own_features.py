"""A user's function as a descriptor, and our descriptors as a transformer."""

import numpy as np
import pytest
import soxr
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from support import RATE, scenes, sound, spectrogram

import soundscene
from soundscene import Audio, InputError, SceneClassifier, SceneFeatures, UsageError

CLIPS, LABELS = scenes({"rain": 8, "birdsong": 8, "traffic": 8})


def octaves(audio):
    power = abs(np.fft.rfft(audio.samples, audio.sample_rate)) ** 2
    return np.log(np.add.reduceat(power, 2 ** np.arange(5, 13)) / power.sum())


def coin(audio):
    return np.random.default_rng(abs(int(audio.samples[0] * 1e9))).normal(size=3)


def test_a_function_gets_the_same_folds_and_a_paired_comparison():
    ours, own, guess = (
        soundscene.evaluate(CLIPS, LABELS, one) for one in ("default", octaves, coin)
    )
    assert (own.system, own.clips, own.split) == ("octaves", ours.clips, ours.split)
    assert own.accuracy > 0.9
    assert guess.against(own).exceeds_noise


def test_a_function_is_fused_with_ours_but_not_saved(tmp_path):
    classifier = clone(SceneClassifier(["default", octaves], n_jobs=2)).fit(CLIPS, LABELS)
    assert classifier.model_.system.name == "default+octaves"
    assert classifier.score(*scenes({"rain": 2, "traffic": 2}, seed=1)) == 1
    with pytest.raises(UsageError, match="your function octaves and a model file runs no code"):
        classifier.save(tmp_path / "a.scene")
    assert not list(tmp_path.iterdir())


def test_a_function_hears_each_window_in_mono_and_may_change_it():
    def level(audio):
        audio.samples[:] *= 2
        return [audio.samples.ndim, len(audio.samples), audio.sample_rate, audio.samples.max()]

    samples = sound(seconds=4)
    stereo, settings = Audio(np.c_[samples, samples], RATE), {"window": 2}
    rows = soundscene.extract([stereo], [level, level], settings=settings)
    peak = np.mean([2 * half.max() for half in np.split(samples, 2)])
    np.testing.assert_allclose(rows, [[1, 2 * RATE, RATE, peak] * 2], rtol=1e-6)


@pytest.mark.parametrize(
    ("function", "error", "cause"),
    [
        (lambda audio: np.zeros((2, 3)), UsageError, r"1-D array .* shape \(2, 3\)"),
        (lambda audio: None, UsageError, "1-D array of real numbers"),
        (lambda audio: [np.nan], InputError, "Audio clip, at 0 s: <lambda> gave NaN"),
        (lambda audio: audio.samples[audio.samples > 0], UsageError, "as many values for every"),
    ],
)
def test_a_wrong_result_is_named(function, error, cause):
    with pytest.raises(error, match=cause):
        soundscene.evaluate(CLIPS, LABELS, function)


@pytest.mark.parametrize("scale", [1e-12, 1e20])
def test_the_size_of_a_function_s_values_does_not_matter(scale):
    plain, scaled = (
        soundscene.evaluate(CLIPS, LABELS, f) for f in (octaves, lambda x: scale * octaves(x))
    )
    np.testing.assert_allclose(scaled.probabilities, plain.probabilities, atol=0.01)


def test_a_silent_clip_does_not_make_a_function_divide_by_zero():
    assert np.isfinite(soundscene.extract([Audio(np.zeros(RATE), RATE)], octaves)).all()


def test_a_width_that_follows_the_length_is_named_after_fitting_too():
    def envelope(audio):
        return abs(audio.samples[::2000])

    clips, labels = scenes({"rain": 2, "traffic": 2}, seconds=2)
    for apply in (
        SceneClassifier(envelope).fit(clips, labels).predict,
        SceneFeatures(envelope).fit(clips).transform,
    ):
        with pytest.raises(UsageError, match=r"envelope must give as many .* 8 and 16"):
            apply(CLIPS[:1])


def test_a_function_cannot_take_spectrograms():
    clips = [spectrogram(np.random.default_rng(seed)) for seed in range(4)]
    with pytest.raises(UsageError, match="octaves takes audio"):
        soundscene.evaluate(clips, [0, 1] * 2, octaves)


@pytest.mark.filterwarnings("ignore::soundscene.Note")
def test_a_function_cannot_hear_the_band_that_gives_a_class_away():
    def treble(audio):
        power = abs(np.fft.rfft(audio.samples, audio.sample_rate)) ** 2
        return [power[9000:].sum() / power.sum() > 1e-4, power[:1000].sum() / power.sum()]

    clips, _ = scenes({"rain": 30}, rate=44_100)
    narrow = (
        soxr.resample(soxr.resample(one.samples, 44_100, RATE), RATE, 44_100) for one in clips[::2]
    )
    clips[::2] = [Audio(samples, 44_100) for samples in narrow]
    assert soundscene.evaluate(clips, [0, 1] * 15, treble).accuracy < 0.75
    assert soundscene.evaluate(clips, [0, 1] * 15, treble, settings={"highest": 2e4}).accuracy == 1


def test_the_transformer_s_output_does_not_depend_on_the_batch():
    transformer = SceneFeatures("mfdwc").fit(CLIPS)
    odd = [Audio(sound(seconds=7, rate=8000), 8000), Audio(sound(rate=48_000), 48_000)]
    alone, beside = transformer.transform(CLIPS[:1]), transformer.transform([CLIPS[0], *odd])
    np.testing.assert_array_equal(alone[0], beside[0])
    np.testing.assert_array_equal(alone, soundscene.extract(CLIPS[:1], "mfdwc"))


def test_the_transformer_names_every_value_once():
    transformer = SceneFeatures(["default+WA+WD", octaves]).set_output(transform="pandas")
    frame = transformer.fit_transform(CLIPS[:3])
    assert frame.columns.is_unique
    assert list(frame.columns[[0, 4078, 4198, -1]]) == [
        "mfdwc_0",
        "fluctuation_0",
        "MFDWC_119",
        "octaves_7",
    ]


def test_the_transformer_feeds_a_filter_bank_in_a_pipeline():
    bank = soundscene.LearnedFilterBank(4, flatten=True)
    pipeline = make_pipeline(
        SceneFeatures("logmel", flatten=False), bank, LogisticRegression(max_iter=999)
    )
    assert pipeline.fit(CLIPS, LABELS).score(CLIPS, LABELS) > 0.9
    names = pipeline[:-1].get_feature_names_out()
    assert list(names[:3]) == ["filter0_0", "filter0_1", "filter1_0"]
    assert len(names) == pipeline[:-1].transform(CLIPS[:1]).shape[1]
