"""A detector's whole job, through the real command line."""

import csv
import io
import json
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile
from detecting import RATE, mixture
from support import COMMAND, json_lines, run

import soundscene
from soundscene import Segment
from soundscene.data.formats.writers import segment_lines
from soundscene.report.pages import explanation_page
from soundscene.report.timeline_plot import timeline_figure

QUICK = "--system", "logmel", "--set", "mixtures=100"


@pytest.fixture(scope="module")
def files(detector, tmp_path_factory):
    """A detector, a recording of both its classes, and one of neither."""
    folder, rng = tmp_path_factory.mktemp("applying"), np.random.default_rng(60)
    detector.save(folder / "d.scene")
    for name, events in (("both", [(2, 4, "beep"), (3, 5, "chirp")]), ("none", [])):
        soundfile.write(folder / f"{name}.wav", mixture(rng, 8, events).samples, RATE)
    return folder / "d.scene", folder / "both.wav", folder / "none.wav"


def test_train_says_what_is_background_and_keeps_its_measure(labelled_folder, tmp_path):
    done = run("train", labelled_folder, "--false-alarms", 5, "-o", tmp_path / "m.scene", *QUICK)
    assert "the unlabelled rest of 9 recordings, and 1 clip with no class" in done.stderr
    assert "too little background to promise 5 false alarms per hour" in done.stderr
    measured = (model := soundscene.load(tmp_path / "m.scene")).measured
    assert f"Thresholds: beep ({model.thresholds['beep']:.3g}), chirp" in done.stderr
    assert measured.interval[0] < 0.75  # Nine recordings cannot show more, even if all are right.
    assert f"Mean average precision  {measured.mean_average_precision:.3f}" in done.stdout
    assert (measured.accuracy, len(measured.false_alarms)) == (None, 2)


def test_several_labels_get_a_detector_unasked(labelled_folder, tmp_path):
    names = ["a;b", "a", "background"]
    rows = (f"{labelled_folder / f'{n}.wav'},0,2,{names[n % 3]}\n" for n in range(9))
    (table := tmp_path / "t.csv").write_text("path,start,end,label\n" + "".join(rows))
    done = run("train", table, "-o", tmp_path / "m.scene", "--no-evaluate", *QUICK)
    for words in (
        "this is a detector",
        "Background: 3 clips",
        "rest of the recordings is left out",
    ):
        assert words in done.stderr
    assert soundscene.load(tmp_path / "m.scene").classes == ["a", "b"]


def test_evaluate_scores_each_class_and_plays_the_false_alarms(files, tmp_path):
    model, both, _ = files
    (table := tmp_path / "t.csv").write_text(f"path,start,end,label\n{both},2,4,beep\n")
    outputs = "--report", tmp_path / "r.html", "--predictions", tmp_path / "p.csv"
    done = run("evaluate", table, "--model", model, "--json", *outputs)
    [result] = json.loads(done.stdout)["results"]
    beep, chirp = result["per_class"]
    assert (result["mean_average_precision"], beep["recall"], chirp["recall"]) == (1, 1, None)
    assert beep["false_alarms"] == 0 < 450 <= chirp["false_alarms"]
    page = (tmp_path / "r.html").read_text()
    assert (page.count("<audio"), page.count("<img")) == (1, 1)
    assert len((tmp_path / "p.csv").read_text().splitlines()) == 9


def test_evaluate_counts_the_events_and_plays_the_misses(files, tmp_path):
    model, both, none = files
    rows = f"{both},2,4,beep\n{both},3,5,chirp\n{none},1,2,chirp\n"
    (table := tmp_path / "t.csv").write_text("path,start,end,label\n" + rows)
    done = run("evaluate", table, "--model", model, "--report", tmp_path / "r.html")
    assert re.search(r"Event F1 +0\.800, with 2 found and 3 labelled", done.stdout)
    assert re.search(r"chirp +1 +2 +0\.667", done.stdout)
    page = (tmp_path / "r.html").read_text()
    assert page.count("<audio") == page.count("<b>chirp</b> labelled, but not reported") == 1


def test_predict_lists_every_class_and_takes_thresholds(files, tmp_path):
    both, none = json_lines(run("predict", *files, "--format", "json").stdout)
    assert list(both) == ["file", "labels", "familiar", "probabilities"]
    assert (sorted(both["labels"]), none["labels"]) == (["beep", "chirp"], [])
    run("predict", *files, "--format", "csv", "--threshold", "beep=1", "-o", tmp_path / "p.csv")
    assert soundscene.read_dataset(tmp_path / "p.csv").labels == ["chirp", "background"]
    assert "takes P or CLASS=P" in run("predict", *files, "--threshold", "x", status=2).stderr


def test_listen_gives_the_events_of_timeline_which_cuts_them_out(detector, files, tmp_path):
    model, both, _ = files
    extras = "--cut", tmp_path / "cuts", "--plot", tmp_path / "t.png"
    read = json_lines(run("timeline", model, both, "--format", "json", *extras).stdout)
    samples = soundfile.read(both, dtype="int16")[0]
    command = [*COMMAND, "listen", model, "-", "--rate", str(RATE)]
    done = subprocess.run(command, input=samples.tobytes(), capture_output=True, check=True)
    assert [event["label"] for event in read] == ["beep", "chirp"]
    for heard, event in zip(json_lines(done.stdout), read, strict=True):
        assert heard == pytest.approx({key: event[key] for key in heard})
        [cut] = (tmp_path / "cuts" / event["label"]).iterdir()
        [exact] = (one for one in detector.timeline(both) if one.label == event["label"])
        expected = samples[round(exact.start * RATE) : round(exact.end * RATE)]
        np.testing.assert_array_equal(soundfile.read(cut, dtype="int16")[0], expected)


def test_a_raven_table_counts_whole_files_that_end_without_an_event(files):
    results = [(str(files[2]), []), (str(files[1]), [Segment(1, 2, "beep", 0.9)])]
    [row] = csv.DictReader(
        io.StringIO("".join(segment_lines("raven", results, 4000))), delimiter="\t"
    )
    assert (float(row["Begin Time (s)"]), float(row["File Offset (s)"])) == (9, 1)


def test_the_plot_has_a_lane_for_each_class_even_without_events(detector, files):
    lanes, _ = timeline_figure(detector, files[2], []).axes
    assert [label.get_text() for label in lanes.get_yticklabels()] == ["beep", "chirp"]
    assert lanes.get_xlim() == (0, 8)


def test_the_explanation_says_when_nothing_is_reported(detector, files):
    assert "reports no class" in explanation_page(detector, title="", clip=files[2])


def test_an_export_gives_the_windows_probabilities(detector, files, tmp_path):
    onnxruntime = pytest.importorskip("onnxruntime")
    soundscene.export(detector, tmp_path / "d.onnx")
    samples = soundfile.read(files[1], dtype="float32", start=3 * RATE, frames=3 * RATE)[0]
    session = onnxruntime.InferenceSession(tmp_path / "d.onnx")
    [probabilities] = session.run(["probabilities"], {"waveform": samples[None]})
    expected = detector.predict_proba([soundscene.Audio(samples, RATE)])
    np.testing.assert_allclose(probabilities, expected, atol=0.01)


@pytest.mark.parametrize("window", [None, 0.7])
def test_the_guide_s_device_loop_gives_the_timeline(
    window, detector, recordings, tmp_path, monkeypatch, capsys
):
    pytest.importorskip("onnxruntime")
    guide = (Path(__file__).parents[2] / "docs" / "guide.md").read_text("utf-8")
    [loop] = (code for code in re.findall(r"```python\n(.*?)```", guide, re.S) if "onnx" in code)
    if window:  # One so short is repeated inside the graph.
        short = soundscene.SceneDetector("logmel", settings={"window": window, "mixtures": 20})
        detector = short.fit(*zip(*recordings, strict=True), groups=range(9)).model_
    events = [(0.2, 1.2, "beep"), (2, 3, "chirp"), (2.5, 3.5, "beep"), (11.2, 12.2, "chirp")]
    samples = np.array(mixture(np.random.default_rng(61), 13, events).samples)
    samples[4 * RATE : 9 * RATE] = 0
    monkeypatch.chdir(tmp_path)
    soundscene.export(detector, "birds.onnx")
    for seconds in (0.65, 3.02, 12, 12.37):
        soundfile.write("walk.wav", samples[: round(seconds * RATE)], RATE)
        exec(loop, {})
        lines = map(str.split, capsys.readouterr().out.splitlines())
        found = sorted((label, float(start), float(end)) for start, end, label in lines)
        expected = sorted((e.label, e.start, e.end) for e in detector.timeline("walk.wav"))
        assert max(end for *_, end in expected) > seconds - 0.5
        assert found == [pytest.approx(event) for event in expected]
