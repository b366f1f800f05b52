import json
from functools import cache

import numpy as np
import pytest
import soundfile
from support import RATE, run, scenes, sound, tone

import soundscene
from soundscene import Audio, Excerpt, InputError
from soundscene.base.parallel import Workers
from soundscene.data.dataset import dataset_of
from soundscene.evaluation.metrics import difference_interval
from soundscene.features import front_ends
from soundscene.learning.tasks.classification import Classification
from soundscene.model.describe import analysis
from soundscene.model.systems import find_systems

RECORDINGS, TAKES, CLASSES = 40, 5, 4


def write_recordings(folder, naming, seed):
    """Noise with its own colour, hum and pulse for each recording. Labels follow nothing else."""
    rng, rows = np.random.default_rng(seed), ["path,label,group"]
    for recording in range(RECORDINGS):
        colour = np.exp(np.interp(np.arange(2001), np.linspace(0, 2000, 30), rng.normal(size=30)))
        hum = sum(tone(pitch, rate=4000, level=0.03) for pitch in rng.uniform(50, 1800, 3))
        pulse = 1 + tone(rng.uniform(2, 20), rate=4000, level=0.9)
        for take in range(TAKES):
            label = f"class{recording % CLASSES}"
            name = {
                "sound": f"{label}/{rng.integers(10**9)}.wav",
                "name": f"{label}/a{recording:03d}_{take}_{take + 1}.wav",
                "subfolder": f"{label}/site{recording}/{take}.wav",
            }[naming]
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            samples = np.fft.irfft(np.fft.rfft(rng.normal(0, 0.01, 4000)) * colour)
            soundfile.write(folder / name, pulse * samples + hum, 4000)
            rows.append(f"{folder.name}/{name},{label},r{recording}")
    folder.with_suffix(".csv").write_text("\n".join(rows))
    return folder


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    """Gives a folder, or for the layout `column` a table of the files of the layout `sound`."""
    root = tmp_path_factory.mktemp("recordings")
    folder = cache(lambda naming, seed: write_recordings(root / f"{naming}{seed}", naming, seed))
    return lambda layout, seed: (
        folder("sound", seed).with_suffix(".csv") if layout == "column" else folder(layout, seed)
    )


@pytest.mark.parametrize(
    ("layout", "system"),
    [("column", "default"), ("sound", "default"), ("name", "mfdwc"), ("subfolder", "default")],
)
def test_labels_that_follow_only_the_recording_score_at_chance(
    recordings, shared_folder, layout, system
):
    honest = []
    for seed in range(5):
        data = soundscene.read_dataset(recordings(layout, seed))
        options = {"seed": seed, "cache": shared_folder / "cache"}
        groups = data.groups if layout == "column" else None
        honest.append(soundscene.evaluate(data.clips, data.labels, system, groups, **options))
    apart = range(len(data.clips))
    shuffled = soundscene.evaluate(data.clips, data.labels, system, apart, **options)
    assert shuffled.accuracy > 0.9
    assert np.mean([result.accuracy for result in honest]) <= 1 / CLASSES + 0.1
    # A leak in the inner split would show as confidence in these guesses.
    assert np.mean([result.probabilities.max(axis=1) for result in honest]) < 0.4
    assert not honest[0].caveats


def test_identical_audio_is_one_group():
    clips, labels = scenes({"rain": 6, "traffic": 6})
    copies = [Audio(clip.samples.copy(), RATE) for clip in clips[:10]]
    result = soundscene.evaluate(clips + copies, labels + labels[:10])
    fold_of = dict(zip(map(id, result.clips), result.folds, strict=True))
    assert all(fold_of[id(a)] == fold_of[id(b)] for a, b in zip(clips, copies, strict=False))
    assert "22 clips in 12 groups" in result.split


def test_long_files_are_cut_into_windows_and_grouped_by_file(tmp_path):
    labels = ["rain", "traffic"] * 3
    paths = [tmp_path / f"{seed}.wav" for seed in range(6)]
    for seed, (path, label) in enumerate(zip(paths, labels, strict=True)):
        soundfile.write(path, np.tile(sound(label, 60, 4000, seed), 10), 4000)
    described = Classification().describe(
        dataset_of(paths, labels), find_systems(["mfdwc"]), Workers(), 0
    )
    assert [clip.windows for clip in described.clips] == [20] * 6
    assert len(set(described.groups)) == 6
    excerpts = [Excerpt(path, start, start + 2) for start in (0, 10, 20) for path in paths]
    assert "18 clips in 6 groups" in soundscene.evaluate(excerpts, labels * 3).split


def test_what_cannot_be_measured_is_said_and_not_scored():
    clips, labels = scenes({"rain": 20, "traffic": 3, "birdsong": 4})
    result = soundscene.evaluate(clips, labels, groups=[*range(23), *["one walk"] * 4])
    assert [score.label for score in result.class_scores] == ["rain", "traffic"]
    assert any("Not measured" in caveat and "birdsong" in caveat for caveat in result.caveats)
    with pytest.raises(InputError, match="cannot be measured honestly"):
        soundscene.evaluate(clips, labels, groups=labels)


def test_given_folds_are_kept_and_their_leaks_counted():
    clips, labels = scenes({"rain": 6, "traffic": 6})
    result = soundscene.evaluate(clips, labels, groups=[0, 0, *range(1, 11)], folds=[1, 2] * 6)
    assert result.clips == clips[0::2] + clips[1::2]
    assert result.caveats == ["These folds have 1 recording on both sides."]


@pytest.mark.parametrize("system", ["default", "mfdwc"])
def test_a_fold_s_score_is_that_of_a_model_trained_on_the_rest(system):
    # Enough clips for the number of augmented copies to be the same in both.
    clips, labels = scenes({"rain": 18, "seashore": 18, "traffic": 18})
    result = soundscene.evaluate(clips, labels, system, folds=np.arange(54) % 3)
    rest = [index for index in range(54) if index % 3]
    trained = soundscene.SceneClassifier(system).fit(
        [clips[index] for index in rest], [labels[index] for index in rest]
    )
    expected = trained.predict_proba(clips[::3])
    np.testing.assert_allclose(result.probabilities[result.folds == 0], expected, atol=1e-4)


def test_several_systems_share_one_decoding_and_one_front_end(monkeypatch, tmp_path):
    calls = []
    for module, name in ((analysis.AudioAnalysis, "sound"), (front_ends, "log_mel")):
        real = getattr(module, name)
        spy = lambda *a, real=real, name=name, **k: calls.append(name) or real(*a, **k)  # noqa: E731
        monkeypatch.setattr(module, name, spy)
    for number, (clip, label) in enumerate(zip(*scenes({"rain": 6, "traffic": 6}), strict=True)):
        (tmp_path / label).mkdir(exist_ok=True)
        soundfile.write(tmp_path / label / f"{number}.wav", clip.samples, RATE)
    systems = [f"--system={name}" for name in ("mfdwc", "mfcc", "logmel+nobtc")]
    settings = [f"--set={pair}" for pair in ("C=10", "highest=7000", "window=1")]
    done = run("evaluate", tmp_path, *systems, *settings, "--json", "--jobs", 1)
    assert len(json.loads(done.stdout)["results"]) == 3
    # One spectrogram serves the systems, and one finds the recordings.
    assert calls == ["sound", "log_mel", "log_mel"] * 12


def test_overlap_with_the_training_data_is_found_under_any_name(model, scene_folder, tmp_path):
    clips, labels = scenes({"rain": 2, "traffic": 2}, seconds=3, seed=5)

    def caveats(clips, groups):
        return soundscene.evaluate(clips, labels, model, groups).caveats

    assert caveats(clips, list("wxyz")) == []
    samples, rate = soundfile.read(next(scene_folder.glob("rain/*.wav")), dtype="int16")
    soundfile.write(tmp_path / "renamed.flac", samples, rate)
    sure, likely = caveats([tmp_path / "renamed.flac", *clips[1:]], ["w", "a001", "a002", "z"])
    assert "1 of 4 clips are from audio that the model was trained on" in sure
    assert "a group of the same name as that of 2 clips" in likely


def test_overlap_is_found_between_long_files_and_their_excerpts(tmp_path):
    labels = ["rain", "traffic"] * 2
    paths = [tmp_path / f"{seed}.wav" for seed in range(4)]
    for seed, path in enumerate(paths):
        soundfile.write(path, sound(labels[seed], 4, seed=seed), RATE)
    excerpts = [Excerpt(path, 0.3, 1.3) for path in paths]
    for trained, tested in ((paths, excerpts), (excerpts, paths)):
        classifier = soundscene.SceneClassifier(settings={"window": 1}).fit(trained, labels)
        result = soundscene.evaluate(tested, labels, classifier.model_)
        assert "4 of 4 clips" in result.caveats[0]


@pytest.mark.filterwarnings("ignore::soundscene.Note")
@pytest.mark.parametrize("label", ["birdsong", "traffic"])
def test_a_silent_clip_is_left_out_of_the_score(model, label):
    clips = [Audio(sound("rain"), RATE), Audio(np.zeros(RATE), RATE)]
    result = soundscene.evaluate(clips, ["rain", label], model)
    assert result.accuracy == result.balanced_accuracy == 1
    assert (result.confusion.sum(), result.silent_clips) == (1, 1)


@pytest.mark.filterwarnings("ignore::soundscene.Note")
def test_silent_clips_of_a_background_class_are_counted_apart():
    clips, labels = scenes({"rain": 6, "traffic": 6})
    result = soundscene.evaluate(clips + [Audio(np.zeros(RATE), RATE)] * 5, labels + ["rain"] * 5)
    assert (result.accuracy, len(result.clips), result.summary()["silent_clips"]) == (1, 12, 5)


def test_evaluations_are_paired_by_clip_whatever_their_order():
    clips, _ = scenes({"rain": 24})
    first, second = (
        soundscene.evaluate(clips, [0, 1] * 12, "logmel", range(24), settings={"rate": rate})
        for rate in (16_000, 8000)
    )
    assert first.clips != second.clips
    right = dict(zip(map(id, second.clips), second.right, strict=True))
    gains = first.right.astype(float) - [right[id(clip)] for clip in first.clips]
    assert first.against(second).interval == difference_interval(gains, first.folds, first.groups)
    fewer = soundscene.evaluate(clips[2:], [0, 1] * 11, "logmel")
    with pytest.raises(soundscene.UsageError, match="not tested on the same clips"):
        first.against(fewer)


def test_long_files_of_mostly_silence_are_not_taken_for_one(tmp_path):
    labels = ["rain", "traffic"] * 3
    for seed, label in enumerate(labels):
        samples = np.zeros(80 * RATE)
        samples[RATE : 3 * RATE] = sound(label, 2, seed=seed)
        soundfile.write(tmp_path / f"{seed}.wav", samples, RATE)
    result = soundscene.evaluate(sorted(tmp_path.iterdir()), labels, settings={"window": 1})
    assert len(set(result.groups)) == 6


def test_clips_with_several_labels_never_become_a_class():
    clips, labels = scenes({"rain": 4, "traffic": 4})
    with pytest.raises(soundscene.InputError, match=r"one label per clip.*SceneDetector"):
        soundscene.SceneClassifier().fit(clips, [{"rain", "traffic"}, *labels[1:]])
