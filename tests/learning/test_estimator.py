import pickle

import numpy as np
import pytest
import sklearn
import soundfile
import soxr
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from support import RATE, scenes, sound, spectrogram
from threadpoolctl import threadpool_limits

import soundscene
from soundscene import Audio, Excerpt, InputError, Note, SceneClassifier, Spectrogram, UsageError
from soundscene.model.systems import BRANCHES

CLIPS, LABELS = scenes({"rain": 8, "birdsong": 8, "traffic": 8})
UNSEEN, UNSEEN_LABELS = scenes({"rain": 3, "birdsong": 3, "traffic": 3}, seed=1)


@pytest.mark.parametrize(
    "system", [*sorted(BRANCHES.keys() - {"network"}), "mfdwc+hog-learned", "default+mfcc-gmm"]
)
def test_every_system_learns_and_its_file_gives_the_same_probabilities(tmp_path, system):
    classifier = SceneClassifier(system).fit(CLIPS, LABELS)
    classifier.save(tmp_path / "a.scene")
    model, expected = soundscene.load(tmp_path / "a.scene"), classifier.predict_proba(UNSEEN)
    assert model.classes == list(classifier.classes_) == ["birdsong", "rain", "traffic"]
    np.testing.assert_array_equal(model.predict_proba(UNSEEN), expected)
    np.testing.assert_allclose(expected.sum(axis=1), 1)
    np.testing.assert_array_equal(model.predict(UNSEEN), classifier.classes_[expected.argmax(1)])
    assert classifier.score(UNSEEN, UNSEEN_LABELS) >= 7 / 9


def test_it_keeps_scikit_learn_s_contract():
    classifier = SceneClassifier("mfdwc", settings={"wavelet": "db2"}, seed=3)
    assert clone(classifier).get_params() == classifier.get_params()
    with pytest.raises(NotFittedError, match="not fitted"):
        classifier.predict(UNSEEN)
    assert cross_val_score(classifier, CLIPS, LABELS, cv=2, error_score="raise").min() > 0.8
    grid = {"settings": [{"parts": "WD"}, {"levels": 2}]}
    search = GridSearchCV(classifier, grid, cv=2, scoring="neg_log_loss", error_score="raise")
    restored = pickle.loads(pickle.dumps(search.fit(CLIPS, LABELS).best_estimator_))
    np.testing.assert_array_equal(restored.predict_proba(UNSEEN), search.predict_proba(UNSEEN))


def test_groups_arrive_by_metadata_routing():
    with sklearn.config_context(enable_metadata_routing=True):
        search = GridSearchCV(SceneClassifier(), {"seed": [0]}, cv=GroupKFold(2))
        search.fit(CLIPS, LABELS, groups=np.arange(24) % 4)
    assert len(search.best_estimator_.model_.training.groups) == 4


def test_integer_labels_stay_integers_through_the_file(tmp_path):
    numbers = np.unique(LABELS, return_inverse=True)[1] * 5
    SceneClassifier().fit(CLIPS, numbers).save(tmp_path / "a.scene")
    assert soundscene.load(tmp_path / "a.scene").predict(CLIPS).tolist() == numbers.tolist()


@pytest.mark.parametrize("system", ["default", "mfdwc"])
def test_the_model_depends_on_the_seed_but_not_on_workers_or_order(system):
    clips, labels = scenes({"rain": 4, "traffic": 4}, seconds=10)

    def checksum(step=1, **options):
        classifier = SceneClassifier(system, **options)
        return classifier.fit(clips[::step], labels[::step]).model_.checksum()

    with threadpool_limits(2):  # BLAS rounds differently on several threads.
        assert checksum() == checksum(n_jobs=2) == checksum(step=-1) != checksum(seed=1)


@pytest.mark.parametrize("system", ["default", "mfdwc"])
def test_classes_of_100_3_and_1_clips_are_weighted(system):
    clips, labels = scenes({"rain": 100, "traffic": 3, "birdsong": 1})
    model = SceneClassifier(system).fit(clips, labels).model_
    assert model.calibrated
    assert list(model.predict([clips[-1], *UNSEEN[:3], *UNSEEN[6:]])) == [
        "birdsong",
        *UNSEEN_LABELS[:3],
        *UNSEEN_LABELS[6:],
    ]


@pytest.mark.parametrize("system", ["default", "mfdwc", "hog-learned", "mfcc-gmm", "logmel-mlp"])
def test_one_recording_a_class_trains_uncalibrated(system):
    with pytest.warns(Note, match="uncalibrated"):
        classifier = SceneClassifier(system).fit(CLIPS[::8], LABELS[::8])
    assert not classifier.model_.calibrated
    assert classifier.score(CLIPS[::8], LABELS[::8]) == 1


@pytest.mark.parametrize("system", ["default", "mfdwc"])
def test_one_rate_a_class_is_not_learned(system):
    rng, rates = np.random.default_rng(0), np.repeat([16_000, 44_100, 48_000], 30)
    # The same noise spectrum at every rate, right up to each file's own Nyquist rate.
    clips = [Audio(rng.normal(0, 0.01 * np.sqrt(rate / RATE), rate), rate) for rate in rates]
    with pytest.warns(Note, match="the band ends at 7184 Hz.* of 16000 differs"):
        assert soundscene.evaluate(clips, rates, system).accuracy < 0.5


@pytest.mark.filterwarnings("ignore::soundscene.Note")
def test_a_silent_file_does_not_lower_the_rate():
    classifier = SceneClassifier().fit([*CLIPS, Audio(np.zeros(1000), 1000)], [*LABELS, "rain"])
    assert classifier.model_.analysis.rate == RATE


def test_audio_of_another_rate_is_resampled(model):
    samples = sound("seashore")
    faster = Audio(soxr.resample(samples, RATE, 48_000), 48_000)
    np.testing.assert_allclose(*model.predict_proba([Audio(samples, RATE), faster]), atol=0.05)


def test_silent_windows_are_not_trained_on():
    gaps = [Audio(np.r_[clip.samples, np.zeros(RATE, np.float32)], RATE) for clip in CLIPS[:3]]
    with pytest.warns(Note, match="silent, so left out"):
        padded = SceneClassifier().fit(
            [*gaps, *CLIPS[3:], Audio(np.zeros(RATE), RATE)], [*LABELS, "rain"]
        )
    assert padded.model_.checksum() == SceneClassifier().fit(CLIPS, LABELS).model_.checksum()


def test_a_model_takes_only_the_front_end_that_it_saw(model):
    rng = np.random.default_rng(0)
    clips = [spectrogram(rng, np.linspace(0, slope, 60)) for slope in (3, -3) * 6]
    trained = SceneClassifier().fit(clips, ["up", "down"] * 6)
    assert trained.predict([spectrogram(rng, np.linspace(0, 3, 60), frames=333)]) == ["up"]
    one = clips[0]
    for clip, cause in [
        (CLIPS[0], "trained on spectrograms"),
        (Spectrogram(one.log_power, one.frequencies / 2, 50), "other bands"),
        (Spectrogram(one.log_power, one.frequencies, 100), "another frame rate"),
        (one.holding(one.log_power * np.nan), "NaN"),
    ]:
        with pytest.raises(InputError, match=cause):
            trained.predict([clip])
    with pytest.raises(InputError, match="trained on audio"):
        model.predict([one])


@pytest.mark.parametrize(
    ("system", "settings", "cause"),
    [
        ("mfdwc+wavelets", {}, "no system 'wavelets'; there are: default"),
        ("mfdwc", {"depth": 2}, "no setting 'depth' in mfdwc; there are: .*levels"),
        ("mfdwc", {"levels": 0}, "levels=0 does not suit mfdwc"),
        ("mfdwc", {"wavelet": "square"}, "discrete wavelet"),
        ("mfdwc", {"bank": "learned"}, "no setting 'bank'"),
        ("hog", {"filters": 5}, "no setting 'filters'"),
    ],
)
def test_a_wrong_system_or_setting_is_named(system, settings, cause):
    with pytest.raises(UsageError, match=cause):
        SceneClassifier(system, settings=settings).fit(CLIPS, LABELS)


def test_a_bank_goes_to_the_branches_that_can_take_one_and_knows_its_frequencies():
    settings = {"filters": 5, "bank": "uniform"}
    model = SceneClassifier("mfdwc+logmel", settings=settings).fit(CLIPS, LABELS).model_
    [(_, bank)] = model.filter_banks
    np.testing.assert_allclose(bank.centres, bank.frequencies[bank.filters.argmax(0)], rtol=0.06)


def test_numpy_scalars_survive_the_file(tmp_path):
    paths = [tmp_path / f"{name}.wav" for name in ("rain", "traffic")] * 2
    for path in paths:
        soundfile.write(path, sound(path.stem), RATE)
    clips = [Excerpt(path, np.float64(n / 4), np.float64(2)) for n, path in enumerate(paths)]
    with pytest.warns(Note, match="uncalibrated"):
        SceneClassifier(seed=np.int64(1)).fit(clips, [0, 1] * 2).save(tmp_path / "a")
    assert soundscene.load(tmp_path / "a").analysis.window == 1.625


@pytest.mark.parametrize("level", [-40, 100])
def test_a_spectrogram_s_level_does_not_matter(level):
    rng = np.random.default_rng(0)
    clips = [spectrogram(rng, np.linspace(0, slope, 60)) for slope in (3, -3) * 6]
    moved = [clip.holding(clip.log_power + level) for clip in clips]
    assert SceneClassifier().fit(moved, [0, 1] * 6).score(clips, [0, 1] * 6) == 1


def test_too_few_or_too_many_classes_are_refused():
    with pytest.raises(InputError, match="two classes or more, but there is only 'rain'"):
        SceneClassifier().fit(CLIPS[:3], LABELS[:3])
    with pytest.raises(InputError, match="1001 classes, over the limit"):
        SceneClassifier().fit(["never opened.wav"] * 1001, range(1001))
