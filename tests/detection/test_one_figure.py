"""Python and the command line measure one detector: the one that ships."""

import json

import numpy as np
import pytest
import soundfile
from detecting import RATE, mixture
from support import run

import soundscene
from soundscene import Note, SceneDetector, UsageError
from soundscene.learning.tasks import segmentation

QUICK = {"system": "logmel", "settings": {"mixtures": 50}}


def test_python_and_the_command_line_give_one_figure(labelled_folder):
    options = "--detect", "--system", "logmel", "--set", "mixtures=50", "--json"
    [printed] = json.loads(run("evaluate", labelled_folder, *options).stdout)["results"]
    data = soundscene.read_dataset(labelled_folder)
    whole = soundscene.evaluate(data, detect=True, **QUICK)
    assert json.loads(json.dumps(whole.summary())) == printed
    assert (printed["trial"], printed["trials"]) == ("second", 80)
    apart = soundscene.evaluate(data.clips, data.labels, groups=data.groups, detect=True, **QUICK)
    assert apart.class_scores == whole.class_scores


def test_regions_that_were_kept_as_clips_stay_clips(labelled_folder, detector):
    data = soundscene.read_dataset(labelled_folder).for_detection("ignore")
    for given in ((data, None), (data.clips, data.labels)):
        assert soundscene.evaluate(*given, detector).trial == "clip"


def test_an_estimator_takes_a_data_set_and_scores_it_as_evaluate_does(labelled_folder, tmp_path):
    data = soundscene.read_dataset(labelled_folder)
    estimator = SceneDetector(**QUICK).fit(data)
    run("train", labelled_folder, "--detect", "--system", "logmel", "--set", "mixtures=50",
        "--no-evaluate", "-o", tmp_path / "m.scene")  # fmt: skip
    assert soundscene.load(tmp_path / "m.scene").checksum() == estimator.model_.checksum()
    result = soundscene.evaluate(data, system=estimator.model_)
    assert (estimator.score(data), result.trial) == (result.mean_average_precision, "second")
    with pytest.raises(UsageError, match=r"has its own labels.*system="):
        soundscene.evaluate(data, "mfdwc")
    with pytest.raises(UsageError, match="clips need labels"):
        estimator.fit(data.clips)


def test_a_day_of_sound_is_sampled_and_scored_at_the_model_s_own_hop(
    detector, tmp_path, monkeypatch
):
    monkeypatch.setattr(segmentation, "MOST_WINDOWS", 200)  # The rule is the same, and quick.
    minute = mixture(np.random.default_rng(70), 60, [(20, 20.5, "beep"), (41, 42, "chirp")])
    with soundfile.SoundFile(tmp_path / "0.wav", "w", RATE, 1) as hour:
        for _ in range(60):
            hour.write(minute.samples)
    for number in range(1, 24):
        (tmp_path / f"{number}.wav").hardlink_to(tmp_path / "0.wav")
    events = [(60 * n + a, 60 * n + b, name) for n in range(60) for a, b, name in
              [(20, 20.5, "beep"), (41, 42, "chirp")]]  # fmt: skip
    with pytest.warns(Note, match="more sound than is needed"):
        result = soundscene.evaluate(sorted(tmp_path.glob("*.wav")), [events] * 24, detector)
    assert 2 <= len(result.clips) <= 6
    assert any("The figures are from an even" in caveat for caveat in result.caveats)
    for clip, test in zip(result.clips, result.tests, strict=True):
        timeline = [(one.start, one.end) for one in detector.timeline(clip)]
        assert sorted(zip(test.events.starts, test.events.ends, strict=True)) == timeline != []
