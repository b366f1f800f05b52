import json
import re

import numpy as np
import pytest
import soundfile
from PIL import Image
from support import run

import soundscene
from soundscene.data.dataset import dataset_of
from soundscene.data.synthetic import scene

RATE = 8000
TUT_SCENES = {"cafe/restaurant": "machine_room", "forest_path": "birdsong", "park": "rain"}
ROUEN_SCENES = {"bus": "traffic", "metro-paris": "machine_room", "quietstreet": "birdsong"}
TABLE_2 = [
    *("WA", "WA_dA", "WD", "WD_dD", "W", "W_d", "WA_dA_WD"),
    *("WA+WD", "WA+WD_dD", "WA_dA+WD", "WA_dA+WD_dD"),
]
TABLE_3 = ["logmel", "mfcc", "nobtc", "mfdwc", "mfcc-gmm", "logmel-mlp"]
QUICK_SVM = {"C": 10, "gamma": 0.25}
QUICK_MFDWC = QUICK_SVM | {"epochs": 8, "components": 2, "most_rows": 1000}


def write_clips(folder, scenes, seed=0):
    rng = np.random.default_rng(seed)
    folder.mkdir(parents=True)
    for file, name in scenes.items():
        soundfile.write(folder / file, scene(name, 1, RATE, rng), RATE)


def write_tut(root, files, seed):
    """A set in the TUT layout, and the rows of its `meta.txt`."""
    labels = dict(zip(files, np.resize(list(TUT_SCENES), len(files)), strict=True))
    write_clips(root / "audio", {file: TUT_SCENES[label] for file, label in labels.items()}, seed)
    (root / "evaluation_setup").mkdir()
    return [f"audio/{file}\t{label}\n" for file, label in labels.items()]


@pytest.fixture
def tut(tmp_path):
    development, evaluation = tmp_path / "development", tmp_path / "evaluation"
    rows = write_tut(development, [f"a{n:03d}_0_1.wav" for n in range(24)], seed=0)
    (development / "meta.txt").write_text("".join(rows))
    for fold, tested in enumerate(np.split(np.array(rows), 4), 1):
        sides = {"train": [row for row in rows if row not in tested], "evaluate": tested}
        for side, own in sides.items():
            (development / f"evaluation_setup/fold{fold}_{side}.txt").write_text("".join(own))
    rows = write_tut(evaluation, [f"{n}.wav" for n in range(9)], seed=1)
    (evaluation / "evaluation_setup/evaluate.txt").write_text("".join(rows))
    return development, evaluation


@pytest.fixture
def rouen(tmp_path):
    root = tmp_path / "rouen"
    scenes = {f"{label}{n}.wav": name for n in range(6) for label, name in ROUEN_SCENES.items()}
    write_clips(root / "data_rouen", scenes)
    relation = (f"{file} \t {number}\n" for number, file in enumerate(scenes, 1))
    (root / "relation_wav_examples.txt").write_text("".join(relation))
    splits = np.array([np.roll(np.arange(1, 19), shift) for shift in (0, 3)])
    np.savetxt(root / "fold3026-matrices_Learn.txt", splits[:, :12])
    np.savetxt(root / "fold3026-matrices_Test.txt", splits[:, 12:])
    return root


def spectrograms(labels, count, seed=0):
    """Clips, labels: each class is loud in a band of its own."""
    rng = np.random.default_rng(seed)
    log_power = rng.normal(size=(count, 16, 50))
    for index in range(count):
        log_power[index, 2 + 4 * (index % len(labels))] += 5
    clips = [soundscene.Spectrogram(one, np.geomspace(100, 4000, 16), 50) for one in log_power]
    return clips, [labels[index % len(labels)] for index in range(count)]


def command(paper, data, folder, settings, *options):
    """Run `soundscene reproduce`, and return what it printed and saved."""
    changes = [f"--set={key}={value}" for key, value in settings.items()]
    arguments = ["reproduce", paper, data, "-o", folder, "--jobs", 1, *changes, *options]
    printed = run(*arguments).stdout
    assert (folder / "tables.md").read_text(encoding="utf-8") == printed
    return printed, json.loads((folder / "results.json").read_text())


def by_system(summaries):
    return {summary["system"]: summary for summary in summaries}


def pictures(folder):
    """The names of the figures that are not blank."""
    return sorted(path.stem for path in folder.glob("*.png") if np.ptp(Image.open(path)))


def test_the_wavelet_paper_runs_on_the_tut_layout_with_an_evaluation_set(tut, tmp_path):
    folder = tmp_path / "out"
    tables, results = command("mfdwc", tut[0], folder, QUICK_MFDWC, "--test", tut[1])
    development, evaluation = by_system(results["development"]), by_system(results["evaluation"])
    assert list(development) == [*TABLE_2, *TABLE_3]
    assert list(evaluation) == list(TABLE_3)
    assert {(len(r["fold_accuracies"]), r["clips"]) for r in development.values()} == {(4, 24)}
    assert {(len(r["fold_accuracies"]), r["clips"]) for r in evaluation.values()} == {(1, 9)}
    assert min(development["mfdwc"]["accuracy"], evaluation["mfdwc"]["accuracy"]) > 0.8
    assert all((row["cllr"] is not None) == ("+" in name) for name, row in development.items())
    assert development["logmel-mlp"]["settings"]["epochs"] == "8"
    ours = f"{100 * evaluation['mfdwc']['accuracy']:.1f}"
    assert re.search(rf"`mfdwc` .*\| {ours} +\| 78.62 ± 2.43 +\| 80.84 ± 3.31 +\| 81.79 ", tables)
    assert pictures(folder) == ["figure-1-features", "figure-3-confusions"]


def test_the_filter_bank_paper_runs_on_the_rouen_layout(rouen, tmp_path):
    folder = tmp_path / "out"
    tables, results = command("filter-bank", rouen, folder, QUICK_SVM | {"image_height": 160})
    assert "the official Rouen splits" in tables
    assert by_system(results["development"])["hog-learned"]["accuracy"] > 0.7
    sizes = by_system(results["sizes"])
    assert sizes["hog-uniform filters=10"]["bank_sizes"] == [10, 10]
    assert sizes["hog-learned filters=18 smoothness=0.5"]["settings"]["smoothness"] == "0.5"
    assert max(max(row["bank_sizes"], default=0) for row in sizes.values()) == 20  # All the rows.
    assert pictures(folder) == ["figure-2-splitting", "figure-3-banks", "figure-4-sizes"]


def test_spectrograms_run_from_python_and_labels_stay_text(tmp_path):
    clips, labels = spectrograms(["$\\frac$", "../up", "a|b"], 18)
    labels[0] = "<b>*lone*</b>\n# one"
    tables = soundscene.reproduce("mfdwc", clips, labels, tmp_path / "out", settings=QUICK_MFDWC)
    assert r"\<b\>\*lone\*\</b\>\\n# one" in tables
    assert len(pictures(tmp_path / "out")) == 2
    assert len(list(tmp_path.rglob("*"))) == 5


def test_table_1_is_measured_on_an_evaluation_set_too(tmp_path):
    settings = QUICK_SVM | {"image_height": None, "cell_height": 2, "filters": 3}
    test = spectrograms(["1", "2"], 6, seed=1)
    data, folds = spectrograms([1, 2], 12), [0] * 6 + [1] * 6
    data, test = dataset_of(*data, folds=folds), dataset_of(*test)
    soundscene.reproduce("filter-bank", data, folder=tmp_path, test=test, settings=settings)
    evaluation = by_system(json.loads((tmp_path / "results.json").read_text())["evaluation"])
    assert len(evaluation) == 5
    assert (evaluation["hog"]["accuracy"], evaluation["hog"]["classes"]) == (1, [1, 2])
    assert evaluation["hog-pca"]["bank_sizes"] == [3]


@pytest.fixture
def reproduced(tmp_path):
    """Reruns the wavelet paper, and gives each system's results on the two sets."""

    def rerun(development, test=None, **changes):
        settings = QUICK_MFDWC | changes
        soundscene.reproduce("mfdwc", *development, tmp_path, test=test, settings=settings)
        results = json.loads((tmp_path / "results.json").read_text())
        return by_system(results["development"]), by_system(results["evaluation"])

    return rerun


def test_a_lone_classifier_decides_by_its_votes_and_a_fused_one_is_calibrated(reproduced):
    data = spectrograms(["a", "b"], 10)
    results, _ = reproduced(data)
    lone, fused = (results[name]["settings"] for name in ("WA", "WA+WD"))
    assert (lone["calibrate"], lone["votes"]) == ("False", "True")
    assert (fused["calibrate"], fused["votes"]) == ("True", "False")
    results, _ = reproduced(data, calibrate=True)
    assert results["WA"]["settings"]["calibrate"] == "True"


def test_an_evaluation_set_is_never_trained_on(reproduced):
    development = spectrograms(["a", "b"], 20)
    alone, _ = reproduced(development)
    beside, swapped = reproduced(development, spectrograms(["b", "a"], 60, seed=1))
    assert alone["logmel"] == beside["logmel"]
    assert swapped["logmel"]["accuracy"] == 0


def test_an_evaluation_set_that_repeats_the_development_set_says_so(reproduced):
    _, results = reproduced(spectrograms(["a", "b"], 10), spectrograms(["a", "b"], 4))
    assert "4 recordings on both sides" in results["logmel"]["caveats"][0]


def test_classes_that_only_the_evaluation_set_has_are_left_out(reproduced):
    with pytest.warns(soundscene.Note, match="no such class: c"):
        _, results = reproduced(spectrograms([1, 2], 10), spectrograms(["1", "2", "c"], 6, 1))
    assert results["logmel"]["clips"] == 4


@pytest.mark.parametrize(
    ("classes", "cause"),
    [
        (["c", "d"], "none of the classes to test on (c, d)"),
        (["bus", "quietstreet"], "the evaluation set has no clip that can be read"),
    ],
)
def test_an_evaluation_set_with_nothing_to_test_is_refused(rouen, tmp_path, classes, cause):
    for label in classes:
        (tmp_path / "test" / label).mkdir(parents=True)
        (tmp_path / "test" / label / "a.wav").write_text("not audio")
    options = "-o", tmp_path / "out", "--test", tmp_path / "test"
    assert cause in run("reproduce", "mfdwc", rouen, *options, status=1).stderr


@pytest.mark.parametrize(
    ("paper", "folder", "options", "cause"),
    [
        ("hog", "out", {}, "no paper 'hog'; there are: mfdwc, filter-bank"),
        ("mfdwc", "file/out", {}, "is not a writable folder"),
        ("mfdwc", "out", {"settings": {"epoch": 1}}, "no setting 'epoch'"),
        ("filter-bank", "out", {"settings": {"bank": "pca"}}, "bank cannot be set"),
        ("mfdwc", "out", {"test": ["a.wav", "b.wav"]}, "test must be a tuple"),
    ],
)
def test_mistakes_are_refused_before_any_clip_is_read(tmp_path, paper, folder, options, cause):
    (tmp_path / "file").touch()
    with pytest.raises(soundscene.SoundsceneError, match=cause):
        soundscene.reproduce(paper, ["missing.wav"], ["a"], tmp_path / folder, **options)
