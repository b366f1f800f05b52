import io

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given
from hypothesis import strategies as st
from support import RATE, scenes, sound, tone

import soundscene
from soundscene import Audio, InputError, Note, SceneClassifier
from soundscene.features.bandwidth import bandwidth_of
from soundscene.learning.leakage.limits import fair_limit, is_decisive

WIDE = 44_100


def upsampled(samples, through):
    return soxr.resample(soxr.resample(samples, WIDE, through), through, WIDE)


def bat_night(pitch, rng, rate=256_000):
    samples, call = rng.normal(0, 0.01, rate), tone(pitch + rng.normal(0, 700), 0.006, rate)
    for start in rng.integers(0, rate - len(call), 10):
        samples[start : start + len(call)] += call * np.hanning(len(call))
    return Audio(samples, rate)


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ([5] * 20, [5] * 20, (5, [])),
        ([1, 2, 5, 5] * 5, [2, 1, 5, 5] * 5, (5, [])),
        ([1] + [5] * 3, [5] * 200, (5, [])),
        ([4.9] * 20, [5] * 20, (5, [])),
        ([1] * 2, [5] * 2, (1, [0])),
        ([5] * 30, [2] * 12 + [5] * 18, (2, [1])),
    ],
)
def test_a_limit_falls_only_where_it_would_tell_the_class(first, second, expected):
    labels = np.repeat([0, 1], [len(first), len(second)])
    assert fair_limit(np.array(first + second, float), labels, 5) == expected


@given(st.lists(st.floats(0.1, 30), min_size=2, max_size=40))
def test_classes_of_the_same_values_lower_no_limit(values):
    labels = np.repeat([0, 1], len(values))
    assert fair_limit(np.array(values * 2), labels, 30) == (30, [])


@pytest.mark.parametrize(
    ("trap", "note"),
    [
        (lambda x: x[: round(0.4 * WIDE)], r"the window is 0\.4 s"),
        (lambda x: upsampled(x, 16_000), "the band ends at [67]"),
    ],
)
def test_a_shortcut_to_arbitrary_labels_scores_at_chance(trap, note):
    scores = []
    for seed in range(3):
        clips, _ = scenes({"rain": 40}, seconds=1.2, rate=WIDE, seed=seed)
        clips[::2] = [Audio(trap(clip.samples), WIDE) for clip in clips[::2]]
        with pytest.warns(Note, match=note):
            scores.append(soundscene.evaluate(clips, [0, 1] * 20).accuracy)
    assert np.mean(scores) == pytest.approx(0.5, abs=0.12)
    forced = {"window": 1.2, "highest": 20_000}
    assert soundscene.evaluate(clips, [0, 1] * 20, settings=forced).accuracy > 0.9


def padded(samples, start, end, kind):
    time = np.arange(len(samples)) / RATE
    soundfile.write(
        file := io.BytesIO(), samples * (start <= time) * (time < end), RATE, format=kind
    )
    return Audio(*soundfile.read(io.BytesIO(file.getvalue()), dtype="float32"))


@pytest.mark.parametrize(
    ("start", "end", "kind", "window"),
    [
        (0, 1, "WAV", "0.9 s"),
        (0, 0.8, "OGG", "0.7"),
        (0.7, 1.9, "MP3", "0.5"),
        (1.2, 2.4, "WAV", "0.5 s"),
    ],
)
def test_padding_of_an_arbitrary_class_scores_at_chance(start, end, kind, window):
    clips, _ = scenes({"rain": 40}, seconds=2.4)
    spans = [(start, end), (0, 3)] * 20
    clips = [padded(clip.samples, *span, kind) for clip, span in zip(clips, spans, strict=True)]
    with pytest.warns(Note, match=f"the window is {window}.* tell 0 by .* digital silence"):
        result = soundscene.evaluate(clips, [0, 1] * 20, groups=range(40))
    assert result.accuracy < 0.7


def test_opus_is_surveyed_at_the_rate_that_it_is_decoded_at(tmp_path):
    paths = [tmp_path / f"take{number}.opus" for number in range(12)]
    for number, clip in enumerate(scenes({"rain": 12}, seconds=2.4)[0]):
        is_heard = np.arange(len(clip.samples)) < (3 if number % 2 else 1) * RATE
        soundfile.write(paths[number], clip.samples * is_heard, RATE, "OPUS", format="OGG")
    with pytest.warns(Note, match="tell 0 by .* digital silence"):
        analysis = soundscene.SceneClassifier("logmel").fit(paths, [0, 1] * 6).model_.analysis
    assert 0.85 < analysis.window < 1
    assert analysis.highest > 7000


@pytest.mark.parametrize(
    ("padded_of_20", "expected"),
    [([12, 0], True), ([10, 10], False), ([20] + [0] * 29, True), ([16, 10, 4, 0, 0] * 6, False)],
)
def test_padding_counts_only_where_it_sets_a_class_apart_by_itself(padded_of_20, expected):
    seconds = np.concatenate([np.where(np.arange(20) < count, 1.0, 5) for count in padded_of_20])
    assert is_decisive(seconds, np.arange(len(seconds)) // 20, 5) == expected


@pytest.mark.parametrize("cut", [lambda x: x[:6400], lambda x: np.r_[x[:6400], 0 * x]])
def test_short_and_long_clips_of_one_source_keep_their_band(recwarn, cut):
    # A loud hum makes a click wherever it is cut, which would hide the cutoff at 4 kHz.
    hisses = np.random.default_rng(0).normal(0, 1e-3, (24, 16_000))
    sources = [soxr.resample(x, 8000, RATE) + tone(61 + n / 20, 2) for n, x in enumerate(hisses)]
    clips = [Audio(cut(x) if number % 2 else x, RATE) for number, x in enumerate(sources)]
    detector = soundscene.SceneDetector("logmel", settings={"mixtures": 0}).fit(clips, [0, 1] * 12)
    assert detector.model_.analysis.highest == pytest.approx(7256, abs=1)
    assert not [one for one in recwarn if "codec" in str(one.message)]


@pytest.mark.filterwarnings("ignore::soundscene.Note")
def test_a_class_of_short_clips_is_found_in_a_long_and_mostly_quiet_one():
    short, labels = scenes({"machine_room": 8}, seconds=0.4)
    long, others = scenes({"rain": 8, "traffic": 8}, seconds=3)
    classifier = SceneClassifier().fit(short + long, labels + others)
    whole = np.r_[0.05 * sound("rain", 2.4), sound("machine_room", 0.8)]
    assert classifier.predict([Audio(whole, RATE)]) == ["machine_room"]


def test_ultrasound_is_kept_where_the_sound_is_up_there():
    rng, pitches = np.random.default_rng(0), [45_000, 55_000] * 8
    assert soundscene.evaluate([bat_night(pitch, rng) for pitch in pitches], pitches).accuracy == 1


def test_audible_sound_at_a_high_rate_is_analysed_at_the_usual_one():
    clips, labels = scenes({"rain": 3, "birdsong": 3}, rate=96_000)
    analysis = SceneClassifier().fit(clips, labels).model_.analysis
    assert (analysis.rate, analysis.highest) == (WIDE, 20_000)


def test_one_narrow_file_costs_the_others_nothing():
    clips, labels = scenes({"rain": 4, "traffic": 4}, rate=WIDE)
    model = SceneClassifier().fit([Audio(sound(rate=8000), 8000), *clips], ["rain", *labels]).model_
    assert (model.analysis.rate, model.analysis.highest) == (WIDE, 20_000)


@pytest.mark.parametrize("through", [8000, 16_000, 22_050, 32_000])
def test_the_cutoff_of_upsampled_sound_is_just_under_its_old_nyquist_rate(through):
    samples = sound("seashore", rate=WIDE)
    assert bandwidth_of(samples, WIDE) == (np.inf, 0)
    assert 0.8 < bandwidth_of(upsampled(samples, through), WIDE).cutoff / (through / 2) < 0.92


def test_a_tone_and_a_converter_s_rising_noise_are_neither_cutoff_nor_ultrasound():
    hiss = np.diff(np.random.default_rng(0).normal(0, 1e-3, 192_002), 2)
    assert bandwidth_of(tone(5000, rate=192_000) + hiss, 192_000) == (np.inf, 0)


@pytest.mark.parametrize("decibels", [-60, -92])
@pytest.mark.parametrize("subtype", ["FLOAT", "PCM_32"])
def test_very_quiet_audio_gets_the_loud_copy_s_result(model, tmp_path, decibels, subtype):
    loud = np.r_[sound("seashore", 2), sound("traffic", 1)]
    quiet = loud / abs(loud).max() * 10 ** (decibels / 20)
    soundfile.write(tmp_path / "quiet.wav", quiet, RATE, subtype)
    ours, expected = model.classify(tmp_path / "quiet.wav"), model.classify(Audio(loud, RATE))
    assert ours.probabilities == pytest.approx(expected.probabilities, abs=0.002)
    assert ours.familiarity == pytest.approx(expected.familiarity, abs=0.01)


def test_quiet_24_bit_audio_is_heard_and_16_bit_dither_is_not(model, tmp_path):
    rain = sound("rain")
    soundfile.write(tmp_path / "a.wav", rain / abs(rain).max() * 10 ** (-92 / 20), RATE, "PCM_24")
    assert model.classify(tmp_path / "a.wav").label == "rain"
    dither = np.random.default_rng(0).integers(-1, 2, RATE) / 32768
    assert model.classify(Audio(dither, RATE)).label is None


def test_a_clip_s_descriptors_do_not_depend_on_its_batch():
    clip, narrow = Audio(sound(seconds=4, rate=WIDE), WIDE), Audio(sound(seconds=1), RATE)
    with pytest.raises(InputError, match="the setting `rate`"):
        soundscene.extract([clip, narrow])
    alone, beside = (
        soundscene.extract(batch, settings={"rate": WIDE})
        for batch in ([clip], [clip, narrow, narrow])
    )
    np.testing.assert_array_equal(alone[0], beside[0])
