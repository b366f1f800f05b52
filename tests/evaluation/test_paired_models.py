"""`evaluate` with two models."""

import json

import pytest
import soundfile
from detecting import RATE, recording
from support import run, scenes

from soundscene import SceneClassifier, SceneDetector


def evaluated(data, old, new, *options):
    printed = run("evaluate", data, "--model", old, "--model", new, "--json", *options).stdout
    return json.loads(printed)


def test_classifiers_differ_on_the_classes_that_both_have(tmp_path):
    clips, labels = scenes({"rain": 4, "traffic": 4, "birdsong": 4}, seconds=2)
    for number, (clip, label) in enumerate(zip(clips, labels, strict=True)):
        (folder := tmp_path / "data" / label).mkdir(exist_ok=True, parents=True)
        soundfile.write(folder / f"{number}.wav", clip.samples, clip.sample_rate)
    old, new, page = (tmp_path / name for name in ("old.scene", "new.scene", "page.html"))
    SceneClassifier("logmel", settings={"window": 1}).fit(clips[:8], labels[7::-1]).save(old)
    SceneClassifier("logmel").fit(clips, labels).save(new)
    found = evaluated(tmp_path / "data", old, new, "--report", page, "--no-audio")
    scores = [(one["system"], one["clips"], one["accuracy"]) for one in found["results"]]
    assert scores == [("old.scene", 8, 0), ("new.scene", 12, 1)]
    [gap] = found["differences"]
    assert (gap["system"], gap["reference"], gap["difference"]) == ("old.scene", "new.scene", -1)
    text = run("evaluate", tmp_path / "data", "--model", old, "--model", new).stdout
    for shown in text, page.read_text(encoding="utf-8"):
        assert all(
            part in shown for part in ("old.scene", "-100.0", "Not every model has birdsong")
        )
    assert "twice" in run("evaluate", ".", "--model", old, "--model", old, status=2).stderr


@pytest.mark.parametrize("unlabelled", ["background", "ignore"])
def test_detectors_of_other_classes_and_windows_are_paired(tmp_path, unlabelled):
    clips, events = zip(*map(recording, range(6)), strict=True)
    for number, (clip, own) in enumerate(zip(clips, events, strict=True)):
        soundfile.write(tmp_path / f"{number}.wav", clip.samples, RATE)
        rows = (f"{start + 0.0123}\t{end - 0.4}\t{label}\n" for start, end, label in own)
        (tmp_path / f"{number}.txt").write_text("".join(rows))
    old, new = tmp_path / "old" / "m.scene", tmp_path / "new" / "m.scene"
    for path, window, labels in (old, 1, [own[:1] for own in events]), (new, 1.7003, events):
        detector = SceneDetector("logmel", settings={"window": window, "mixtures": 0})
        detector.fit(clips, labels, groups=range(6)).save(path)
    found = evaluated(tmp_path, old, new, "--unlabelled", unlabelled)
    chirp = {
        one["system"]: score["average_precision"]
        for one in found["results"]
        for score in one["per_class"]
        if score["label"] == "chirp"
    }
    assert list(chirp) == [str(old), str(new)]
    [gap] = found["differences"]
    assert gap["difference"] == pytest.approx(chirp[gap["system"]] - chirp[gap["reference"]])


def test_a_classifier_is_not_paired_with_a_detector(scene_folder, model_file, detector, tmp_path):
    detector.save(other := tmp_path / "d.scene")
    said = run("evaluate", scene_folder, "--model", model_file, "--model", other, status=2).stderr
    assert "demo.scene and d.scene: a classifier and a detector cannot be paired" in said
