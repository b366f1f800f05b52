"""A model that could hold nothing out says nothing of what is familiar."""

import csv
import io

import pytest
import soundfile
from support import RATE, json_lines, run, scenes, sound

import soundscene
from soundscene import Note


@pytest.fixture(scope="module", params=[soundscene.SceneClassifier, soundscene.SceneDetector])
def files(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unmeasured")
    with pytest.warns(Note):
        estimator = request.param("logmel").fit(*scenes({"rain": 1, "traffic": 1}))
    estimator.save(folder / "m.scene")
    soundfile.write(folder / "20240501_060000.wav", sound("rain"), RATE)
    return folder / "m.scene", folder / "20240501_060000.wav"


def test_verdicts_and_timelines_leave_the_mark_empty(files):
    verdict = soundscene.load(files[0]).classify(files[1])
    assert (verdict.label, verdict.familiar, verdict.familiarity) == ("rain", None, None)
    for command in ("predict", "timeline"):
        [row] = csv.DictReader(io.StringIO(run(command, *files, "--format", "csv").stdout))
        [line] = json_lines(run(command, *files, "--format", "json").stdout)
        assert (row["familiar"], line["familiar"]) == ("", None)
        assert "unfamiliar" not in run(command, *files).stdout


def test_a_summary_says_not_measured(files, tmp_path):
    lines = run("summary", *files, "--format", "json", "--report", tmp_path / "r.html").stdout
    assert {line["unfamiliar_seconds"] for line in json_lines(lines)} == {None}
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "Unfamiliar sound was not measured" in page
    assert "Nearest guess" not in page


def test_an_evaluation_gives_no_share_of_unfamiliar_clips():
    clips, labels = scenes({"rain": 2, "traffic": 2})
    result = soundscene.evaluate(clips, labels, "logmel", groups=range(4), folds=[0, 1, 0, 1])
    assert result.summary()["unfamiliar"] is None
    assert {row["familiar"] for row in result.predictions()} == {None}
