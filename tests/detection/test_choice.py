"""Which labels get a detector unasked."""

import pytest
import soundfile
from detecting import RATE, recording
from support import run

import soundscene

QUICK = "--system", "logmel", "--no-evaluate"


@pytest.mark.parametrize(
    ("rows", "unlabelled"),
    [
        (["0,1,a,", "1,2,b,"], "75%"),  # They tile the start only.
        (["0,3,a,", "0.5,3,a,", "3,6,b,"], "25%"),
        (["0,3.5,a,", "4,7.5,b,"], None),
        (["0,1,a,unheard", "4,5,b,unheard"], None),
        (["0,1,a,", "4,5,b,", "6,7,background,"], None),
    ],
)
def test_regions_are_judged_against_their_recordings_lengths(tmp_path, rows, unlabelled):
    lines = ["path,start,end,label,rest_of_file"]
    for number in range(2):
        soundfile.write(tmp_path / f"{number}.wav", recording(number)[0].samples, RATE)
        lines += [f"{number}.wav,{row}" for row in rows]
    (table := tmp_path / "t.csv").write_text("\n".join(lines))
    said = run("train", table, "-o", tmp_path / "m.scene", *QUICK).stderr
    assert soundscene.load(tmp_path / "m.scene").is_detector == bool(unlabelled)
    assert (f"leave {unlabelled} of their recordings unlabelled" in said) == bool(unlabelled)


def test_a_classifier_can_be_asked_for(labelled_folder, tmp_path):
    run("train", labelled_folder, "-o", tmp_path / "m.scene", "--classify", *QUICK)
    assert not soundscene.load(tmp_path / "m.scene").is_detector


def test_python_chooses_alike(labelled_folder):
    data = soundscene.read_dataset(labelled_folder).subset(range(12))
    with pytest.warns(soundscene.Note, match="detect=False"):
        chosen = soundscene.evaluate(data, system="logmel", settings={"mixtures": 0})
    assert isinstance(chosen, soundscene.DetectionEvaluation)
    assert len(soundscene.evaluate(data, system="logmel", detect=False).right) == 12


@pytest.mark.parametrize("option", ["--detect", "--false-alarms=1", "--unlabelled=ignore"])
def test_classify_takes_no_option_of_a_detector(labelled_folder, option):
    said = run("evaluate", labelled_folder, "--classify", option, status=2).stderr
    assert "--classify" in said
    assert option.split("=")[0] in said
