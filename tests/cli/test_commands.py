import csv
import io
import json
import os
import shlex
import shutil
import subprocess
import sys

import numpy as np
import pytest
import soundfile
from support import COMMAND, RATE, json_lines, run, run_process, sound

import soundscene


@pytest.fixture
def files(tmp_path):
    folder = tmp_path / "new"
    folder.mkdir()
    soundfile.write(folder / "a [b].wav", sound("rain"), RATE)
    soundfile.write(folder / "é.WAV", np.c_[sound("birdsong"), sound("traffic")], RATE)
    soundfile.write(folder / "zeros.wav", np.zeros(RATE), RATE)
    return folder


def test_the_demo_runs_and_so_does_each_command_that_it_suggests(finished_demo, demo, tmp_path):
    _, printed = finished_demo
    assert "synthetic" in printed
    assert (tmp_path / printed.split()[-1]).read_text().lower().startswith("<!doctype html")
    suggested = [line for line in printed.splitlines() if line.startswith("  soundscene ")]
    assert len(suggested) == 7
    for _, *arguments in map(shlex.split, suggested):
        if arguments[0] != "label":
            run(*arguments, cwd=tmp_path)
            continue
        command = [*COMMAND, *arguments]
        with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as server:
            address = server.stdout.readline()
            server.kill()
        assert address.startswith("http://127.0.0.1:")


def test_train_saves_the_estimator_s_model_and_prints_the_accuracy(
    scene_folder, model_file, tmp_path
):
    done = run("train", scene_folder, "-o", tmp_path / "a.scene")
    assert "Accuracy" in done.stdout
    assert "birdsong (21), machine_room (21), rain (21)" in done.stderr
    assert "105 clips in 35 groups" in done.stdout
    saved = soundscene.load(tmp_path / "a.scene")
    assert saved.checksum() == soundscene.load(model_file).measured_as(saved.measured).checksum()
    assert f"{100 * saved.measured.accuracy:.1f} % (95 % interval" in done.stdout
    assert (saved.measured.clips, len(saved.measured.recall)) == (105, 5)


def test_train_takes_settings_and_survives_a_bad_file(scene_folder, tmp_path):
    data = shutil.copytree(scene_folder, tmp_path / "data")
    (data / "rain" / "bad.wav").write_text("not audio")
    options = ["--system", "mfdwc", "--set", "wavelet=db2", "--set", "C=1,3", "--no-evaluate"]
    done = run("train", data, "-o", tmp_path / "a.scene", *options, status=1)
    assert done.stderr.count("bad.wav: not audio") == 1
    assert not done.stdout
    [branch] = soundscene.load(tmp_path / "a.scene").system.branches
    assert branch.recipe.descriptors[0].wavelet == "db2"
    assert branch.classifier.C in [(1,), (3,)]


def test_the_class_is_taken_from_names_or_from_named_columns(scene_folder, tmp_path):
    rows = ["take,heard"]
    for number, path in enumerate(sorted(scene_folder.glob("[rt]*/*_0_3.wav"))):
        name = f"{('training', 'testing')[number % 2]}_data/{path.parent.name}_{number}.wav"
        (tmp_path / "set" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, tmp_path / "set" / name)
        rows.append(f"set/{name},{path.parent.name}")
    (tmp_path / "sheet.csv").write_text("\n".join(rows))
    assert "--label-by" in run("evaluate", tmp_path / "set", status=1).stderr
    for arguments, folds in (
        (["set", "--label-by", "([a-z]+)_"], 1),
        (["sheet.csv", "--column", "path=take", "--column", "label=heard"], 5),
    ):
        [result] = json.loads(run("evaluate", *arguments, "--json", cwd=tmp_path).stdout)["results"]
        assert (result["classes"], len(result["fold_accuracies"])) == (["rain", "traffic"], folds)


def test_a_name_in_an_error_cannot_drive_the_terminal(model_file):
    done = run("predict", model_file, "a\x1b[2J\nb.wav", status=1)
    assert done.stderr.startswith(r"error: a\x1b[2J\nb.wav: cannot be opened")


def test_evaluate_compares_systems_as_json(scene_folder):
    systems = ["--system", "mfdwc", "--system", "WD+logmel"]
    done = run("evaluate", scene_folder, *systems, "--group-by", r"a0(\d)", "--json")
    report = json.loads(done.stdout)
    assert [result["system"] for result in report["results"]] == ["mfdwc", "WD+logmel"]
    for result in report["results"]:
        assert result["accuracy"] > 0.9
        # Without errors, the interval is that of 4 trials, one per group. It cannot reach 0.5.
        assert 0.25 < result["interval"][0] <= result["accuracy"] <= result["interval"][1] <= 1
        assert "in 4 groups" in result["split"]
    assert len(report["differences"]) == 1


def test_evaluate_scores_by_a_column_and_writes_each_prediction(scene_folder, tmp_path):
    # The phone's clips have each other's labels, so they can only be wrong.
    rows, swapped = ["path,label,Device"], {"rain": "traffic", "traffic": "rain"}
    for number, path in enumerate(sorted(scene_folder.glob("[rt]*/*.wav"))):
        label, is_phone = path.parent.name, number % 21 == 0
        rows.append(
            f"{path},{swapped[label] if is_phone else label},{'phone' if is_phone else 'a'}"
        )
    (table := tmp_path / "a.csv").write_text("\n".join(rows))
    options = "--by", "device", "--predictions", tmp_path / "b.csv"
    [result] = json.loads(run("evaluate", table, *options, "--json").stdout)["results"]
    parts = {key: (part["clips"], part["accuracy"]) for key, part in result["by"]["Device"].items()}
    assert parts == {"a": (40, pytest.approx(1, abs=0.1)), "phone": (2, 0)}
    assert result["parameters"] == 4079 * (2 + 2) + 2 * 2 + 1 + 2
    written = list(csv.DictReader(io.StringIO((tmp_path / "b.csv").read_text())))
    wrong = sum(row["label"] != row["predicted"] for row in written)
    assert parts["a"][1] == (42 - wrong) / 40
    assert wrong == 42 - np.trace(result["confusion"]) >= 2
    assert {row["file"] for row in written} == {row.split(",")[0] for row in rows[1:]}
    assert "phone   2" in run("evaluate", table, *options).stdout
    assert "only Device" in run("evaluate", table, "--by", "city", status=2).stderr


def test_evaluating_a_model_on_its_training_data_says_so(scene_folder, model_file):
    done = run("evaluate", scene_folder, "--model", model_file)
    assert "overlaps the training data" in done.stdout


def test_predict_prints_each_format(model_file, files):
    lines = json_lines(run("predict", model_file, files, "--format", "json", "--channel", 1).stdout)
    assert [list(line) for line in lines] == [["file", "label", "familiar", "probabilities"]] * 3
    assert {line["label"] for line in lines} == {"rain", "birdsong", None}
    table = run("predict", model_file, files).stdout
    assert "a [b].wav" in table
    assert "silent" in table
    run("predict", model_file, files / "a [b].wav", "--format", "csv", "-o", files / "out.csv")
    [row] = csv.DictReader(io.StringIO((files / "out.csv").read_text()))
    assert row["label"] == "rain"
    dcase = run("predict", model_file, "é.WAV", "--format", "dcase", "--channel", 2, cwd=files)
    assert dcase.stdout == "é.WAV\ttraffic\n"


def test_a_raven_timeline_keeps_its_channel(model_file, files, tmp_path):
    table = tmp_path / "selections.txt"
    run("timeline", model_file, files / "é.WAV", "--format", "raven", "--channel", 2, "-o", table)
    dataset = soundscene.read_dataset(table)
    assert ([clip.channel for clip in dataset.clips], dataset.labels) == ([2], ["traffic"])


def test_four_bad_files_among_a_thousand_are_listed_and_cost_nothing(model_file, tmp_path):
    soundfile.write(tmp_path / "0.wav", sound(seconds=1), RATE)
    for number in range(1, 1000):
        (tmp_path / f"{number}.wav").hardlink_to(tmp_path / "0.wav")
    bad = [tmp_path / f"{number}bad.wav" for number in (1, 3, 5, 7)]
    for path in bad:
        path.write_text("not audio")
    done = run("predict", model_file, tmp_path, "--format", "json", status=1)
    assert [line["label"] for line in json_lines(done.stdout)] == ["rain"] * 1000
    assert [line.split(": ")[1] for line in done.stderr.splitlines()[:-1]] == list(map(str, bad))


def test_predict_imports_no_scikit_learn(model_file, files):
    command = [sys.executable, "-X", "importtime", "-m", "soundscene", "predict", model_file, files]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "soundscene.model.model" in imported
    assert "sklearn" not in imported
    assert "numba" not in imported  # A few short files would not repay it, nor SciPy's FFT.
    assert "scipy.special" not in imported


def test_features_are_those_of_extract(files, tmp_path):
    (files / "bad.wav").touch()
    run("features", files, "--system", "mfdwc", "-o", tmp_path / "a.npz", status=1)
    saved = np.load(tmp_path / "a.npz")
    assert len(saved["files"]) == 3
    np.testing.assert_array_equal(saved["features"], soundscene.extract(saved["files"], "mfdwc"))


def test_an_output_is_never_lost_to_a_failed_run_or_written_over_an_input(model_file, files):
    (old := files / "old.csv").write_text(header := "file,label,familiar,probability\n")
    run("predict", model_file, files / "missing.wav", "-o", old, "--force", status=1)
    assert old.read_text() == header
    done = run("predict", model_file, files, "-o", files / "zeros.wav", status=2)
    assert "is an input" in done.stderr
    done = run("predict", model_file, "-o", *sorted(files.glob("*.wav")), status=2)
    assert "looks like a recording" in done.stderr
    assert "is not empty" in run("demo", files, status=2).stderr


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("predict missing.scene a.wav", 1, "missing.scene: cannot be opened"),
        ("evaluate nowhere", 1, "nowhere"),
        ("evaluate . --system best", 2, "no system 'best'"),
        ("evaluate . --model a --system mfdwc", 2, "takes no --system"),
        ("train . -o a --set levels", 2, "KEY=VALUE"),
        ("explain a . -o b.html", 2, "one file is explained at a time"),
        ("listen a -", 2, "needs --rate"),
        ("download everything", 2, "no public set"),
    ],
)
def test_a_mistake_gets_one_line_and_its_status(tmp_path, arguments, status, cause):
    done = run(*arguments.split(), status=status, cwd=tmp_path)
    [line] = done.stderr.splitlines()
    assert cause in line
    assert not done.stdout


def test_download_shows_licence_and_size_and_waits_for_a_yes(tmp_path):
    done = run("download", "esc50", input="n\n", cwd=tmp_path, status=1)
    assert "Licence: " in done.stderr
    assert "Size: about 0.6 GB" in done.stderr
    assert not list(tmp_path.iterdir())


def test_systems_lists_settings_in_the_form_that_set_takes():
    assert "hog-learned" in run("systems").stdout
    assert "parts=WA,dA,WD\n" in run("systems", "mfdwc").stdout


@pytest.mark.skipif(sys.platform == "win32", reason="closes a stream before the program starts")
@pytest.mark.parametrize("stream", [1, 2])
def test_a_closed_stream_does_not_stop_a_command(stream):
    done = run_process("systems", preexec_fn=lambda: os.close(stream))
    assert ("hog-learned" in done.stdout) == (stream != 1)
