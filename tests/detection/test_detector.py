import pickle

import numpy as np
import pytest
from detecting import RATE, mixture, recording
from sklearn.base import clone
from sklearn.metrics import average_precision_score, f1_score

import soundscene
from soundscene import Audio, InputError, Note, SceneDetector, UsageError
from soundscene.base.parallel import Workers
from soundscene.data.dataset import dataset_of
from soundscene.features.front_ends import WIDE_MEL
from soundscene.learning.tasks import detector_training
from soundscene.learning.tasks.detection import Detection
from soundscene.learning.tasks.mixtures import make_mixtures
from soundscene.learning.trainer import Trainer
from soundscene.model.describe.mixing import mixed

OVERLAPPING = [(2.0, 4.0, "beep"), (3.0, 5.0, "chirp")]


def short_clips(sets, seed=0):
    rng = np.random.default_rng(seed)
    return [mixture(rng, 1, [(0, 1, name) for name in own]) for own in sets]


def test_overlapping_events_are_each_found_in_their_place(detector):
    events = detector.timeline(mixture(np.random.default_rng(50), 8, OVERLAPPING))
    assert [event.label for event in events] == ["beep", "chirp"]
    spans = [(event.start, event.end) for event in events]
    np.testing.assert_allclose(spans, [own[:2] for own in OVERLAPPING], atol=0.8)
    assert events[0].level == pytest.approx(-33, abs=3)
    assert detector.analysis.window == 3


def test_background_and_silence_have_no_class(detector):
    clips = [recording(51, sounds=())[0], Audio(np.zeros(RATE * 3), RATE)]
    assert list(detector.predict(clips)) == [set(), set()]
    assert [detector.classify(clip).verdict for clip in clips] == ["background", "silent"]
    assert detector.timeline(clips[1]) == []
    assert not detector.predict_proba(clips)[1].any()


@pytest.mark.parametrize("size", [313, 50_000])
def test_a_stream_gives_the_file_s_events(detector, size):
    audio = mixture(np.random.default_rng(52), 8.3, OVERLAPPING)
    chunks = np.array_split(audio.samples, len(audio.samples) // size + 1)
    events = list(detector.segments(detector.stream(RATE).follow(chunks)))
    assert len(events) == 2
    assert events == detector.timeline(audio)


def test_thresholds_are_saved_and_can_be_overridden(detector, tmp_path):
    audio = mixture(np.random.default_rng(53), 8, OVERLAPPING)
    detector.save(tmp_path / "d.scene")
    loaded = soundscene.load(tmp_path / "d.scene")
    assert loaded.classify(audio) == detector.classify(audio)
    assert loaded.with_thresholds({"beep": 1}).classify(audio).labels == ("chirp",)
    assert loaded.with_thresholds(1).timeline(audio) == []
    with pytest.raises(UsageError, match="no class 'owl'"):
        loaded.with_thresholds({"owl": 0.5})
    with pytest.raises(UsageError, match="over 0 and at most 1, got nan"):
        loaded.with_thresholds(np.nan)


def test_the_evaluation_scores_the_timeline_as_scikit_learn_does(detector):
    rng, truth = np.random.default_rng(54), [(1.0, 3.0, "beep"), (5.5, 6.0, "chirp")]
    clips = [mixture(rng, 8, OVERLAPPING), mixture(rng, 8, truth)]  # The first's labels are wrong.
    result = soundscene.evaluate(clips, [truth, truth], detector)

    def grid(events):
        return [
            [any(a < at + 1 and at < b and own == name for a, b, own in events) for name in names]
            for at in range(8)
        ]

    names = detector.classes
    said = [grid([(e.start, e.end, e.label) for e in detector.timeline(clip)]) for clip in clips]
    expected = f1_score(grid(truth) * 2, np.concatenate(said), average="micro")
    assert 0.3 < result.f1 == pytest.approx(expected)
    area = average_precision_score(grid(truth) * 2, result.probabilities)
    assert result.mean_average_precision == pytest.approx(area)
    wrong = [e for e in detector.timeline(clips[0]) if e.label == "chirp" and e.end <= 5.5]
    chirp = result.class_scores[1]
    assert chirp.false_alarms * chirp.hours == pytest.approx(len(wrong))
    [worst] = [alarm for alarm in result.worst_false_alarms() if alarm.label == "chirp"]
    assert (worst.clip, worst.time) == (clips[0], pytest.approx(4, abs=0.9))


def test_classes_that_were_only_heard_apart_are_found_together():
    sets = [{"beep"}, {"chirp"}, set()] * 6
    estimator = clone(SceneDetector(seed=1)).fit(short_clips(sets), sets, groups=range(18))
    wanted = [{"beep", "chirp"}, {"chirp"}, set()]
    assert pickle.loads(pickle.dumps(estimator)).predict(short_clips(wanted, 1)) == wanted
    assert estimator.score(short_clips(wanted, 1), wanted) == 1


def test_a_label_on_a_long_file_is_learned_from_the_place_of_its_sound():
    recordings = [recording(seed, ["chirp"][: seed % 2], seconds=12) for seed in range(10)]
    labels = [{name for *_, name in events} for _, events in recordings]
    estimator = SceneDetector(settings={"mixtures": 100})
    model = estimator.fit([audio for audio, _ in recordings], labels, groups=range(10)).model_
    audio, [(start, end, _)] = recording(55, ["chirp"], seconds=30)
    [event] = model.timeline(audio)
    assert start - 2 < event.start < event.end < end + 2
    assert model.classify(audio).probabilities == {"chirp": pytest.approx(event.probability)}
    assert model.classify(recording(56, (), seconds=30)[0]).labels == ()


def test_no_mixture_joins_two_folds_or_takes_a_test_clip(monkeypatch):
    sets = [{"beep"}, {"chirp"}, set()] * 6
    dataset, task = dataset_of(short_clips(sets), sets, range(18)), Detection()
    corpus = task.describe(dataset, task.systems(["logmel"]), Workers(), 0)
    taken = []

    def spy(describer, clip_from, targets, folds, *rest):
        made = make_mixtures(describer, clip_from, targets, folds, *rest)
        assert (folds[made.pairs[:, 0]] == folds[made.pairs[:, 1]]).all()
        taken.extend(clip_from(window).samples.tobytes() for window in made.pairs.ravel())
        return made

    monkeypatch.setattr(detector_training, "make_mixtures", spy)
    Trainer(corpus, range(12), 0)
    assert set(taken) == {clip.samples.tobytes() for clip in corpus.dataset.clips[:12]}


def test_a_mixture_of_spectrograms_is_about_the_spectrogram_of_the_mixture():
    clips = short_clips([{"beep"}, {"chirp"}])
    turns = np.zeros(2)
    ours = mixed(*(WIDE_MEL.view(clip, 3600) for clip in clips), 6, turns).log_power
    real = WIDE_MEL.view(mixed(*clips, 6, turns), 3600).log_power
    powers = [np.exp(one).mean(axis=1) for one in (ours, real)]
    assert np.median(abs(np.log(powers[0] / powers[1]))) < 0.1


def test_arbitrary_labels_score_at_chance():
    sets = [{"a"}, set()] * 20
    result = soundscene.evaluate(short_clips([()] * 40), sets, "logmel", groups=range(40))
    assert result.mean_average_precision < 0.75
    assert result.interval.low < 0.55


def test_the_user_is_told_what_cannot_be_promised():
    sets = [{"beep"}, set()] * 4
    clips, estimator = short_clips(sets), SceneDetector("logmel", false_alarms=10)
    with pytest.warns(Note, match=r"too little background to promise 10 .* takes 18 minutes"):
        estimator.fit(clips, sets, groups=range(8))
    with pytest.warns(Note, match="no rate of 10 false alarms per hour can be promised"):
        estimator.fit(clips, sets, groups=[0] * 8)
    assert estimator.predict(short_clips(sets[:2], 1)) == sets[:2]
    with pytest.warns(Note, match="no background to learn from"):
        SceneDetector("logmel").fit(clips, ["beep", "hiss"] * 4, groups=range(8))


def test_at_a_rate_of_false_alarms_an_event_ends_with_its_sound():
    sets = [{"beep"}] * 10 + [set()] * 60
    estimator = SceneDetector(false_alarms=300, settings={"mixtures": 100})
    model = estimator.fit(short_clips(sets), sets, groups=range(70)).model_
    events = model.timeline(mixture(np.random.default_rng(58), 20, [(2, 4, "beep")]))
    assert any(event.start < 3 < event.end for event in events)
    assert sum(event.end - event.start for event in events) < 8


def test_other_classes_do_not_count_as_background_for_a_promised_rate():
    sets = [{"beep"}, {"chirp"}] * 8 + [set()] * 2  # Each class is absent for 10 s.
    with pytest.warns(Note, match="too little background to promise 1800"):
        SceneDetector("logmel", false_alarms=1800).fit(short_clips(sets), sets, groups=range(18))


@pytest.mark.parametrize(("rare", "name"), [({"hiss"}, "hiss"), (set(), "background")])
def test_the_user_is_told_of_a_class_that_could_not_be_held_out(rare, name):
    sets = [{"beep"}, {"chirp"}] * 4 + [rare]
    with pytest.warns(Note) as notes:
        SceneDetector("logmel").fit(short_clips(sets), sets, groups=range(9))
    assert any(f"no recording of {name} could be held out" in str(one.message) for one in notes)


@pytest.mark.parametrize(
    ("options", "labels", "cause"),
    [
        ({}, ["beep", "beep"], "needs sound without it"),
        ({}, ["background", set()], "there is none"),
        ({}, [[(2, 1, "beep")], []], r"labels\[0\] must list events"),
        ({}, [[1, 0], [0, 1]], "or a set of them"),
        ({"false_alarms": 0}, ["beep", set()], "false_alarms=0"),
        ({"system": "mfcc-gmm"}, ["beep", set()], "cannot be a detector"),
    ],
)
def test_what_cannot_be_learned_is_refused(options, labels, cause):
    with pytest.raises((InputError, UsageError), match=cause):
        SceneDetector(**options).fit(short_clips([{"beep"}, ()]), labels)


def test_a_function_of_samples_makes_a_detector_too():
    def spectrum(audio):
        return np.log(abs(np.fft.rfft(audio.samples)[1:4001]).reshape(40, -1).mean(axis=1))

    sets = [{"beep"}, {"chirp"}, set()] * 5
    estimator = SceneDetector(spectrum).fit(short_clips(sets), sets, groups=range(15))
    assert estimator.predict(short_clips(sets[:3], 1)) == sets[:3]


def test_the_explanation_finds_the_band_and_the_moment_of_the_sound(detector):
    found = soundscene.explain(detector, mixture(np.random.default_rng(57), 8, [(5, 6, "beep")]))
    assert (found.prediction.label, found.runner_up) == ("beep", "background")
    assert 2 < found.start < 6
    assert 300 < found.edges[found.zones.argmax() + 1] < 900
    beep, chirp = detector.profile.edges[detector.profile.importance.argmax(axis=1)]
    assert beep < 900 < 1200 < chirp
