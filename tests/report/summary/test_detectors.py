import numpy as np
import pytest
import soundfile
from support import RATE, run, scenes, sound

import soundscene
from soundscene.model.file.provenance import Measured
from soundscene.report.summary.page import summary_page

# Two birds over rain, and the second runs across six o'clock.
BIRDS = np.r_[(gap := np.zeros(8 * RATE)), sound("birdsong", 4), gap, sound("birdsong", 6), gap]


@pytest.fixture(scope="module")
def detector():
    clips, names = scenes({"birdsong": 12, "rain": 12, "traffic": 12, "machine_room": 12})
    labels = [{name} - {"machine_room"} for name in names]
    for index, bird in enumerate(clips[:12]):
        clips.append(soundscene.Audio(bird.samples + clips[12 + index].samples / 4, RATE))
        labels.append({"birdsong", "rain"})
    groups = [*range(48), *range(12)]
    return soundscene.SceneDetector().fit(clips, labels, groups=groups).model_


@pytest.fixture
def card(tmp_path):
    soundfile.write(tmp_path / "20240501_055937.wav", BIRDS + sound("rain", 34) / 4, RATE)
    soundfile.write(tmp_path / "20240501_080000.wav", sound("machine_room", 5), RATE)
    soundfile.write(tmp_path / "20240501_090000.wav", np.zeros(5 * RATE), RATE)
    return tmp_path


def test_events_count_where_they_begin_and_their_seconds_where_they_fall(detector, card):
    summary = soundscene.summarise(detector, card, smoothing=1)  # Bouts, not single chirps.
    rows = {(int(row["start"][11:13]), row["label"]): row for row in summary.rows()}
    events = detector.timeline(card / "20240501_055937.wav", smoothing=1)
    assert any(one.label == "birdsong" and one.start < 23 < one.end for one in events)
    for label in detector.classes:
        own = [one for one in events if one.label == label]
        for hour, start, end in ((5, 0, 23), (6, 23, 34)):
            seconds = sum(max(0, min(one.end, end) - max(one.start, start)) for one in own)
            row = rows[hour, label]
            assert row["events"] == sum(start <= one.start < end for one in own)
            assert (row["seconds"], row["share"]) == pytest.approx(
                (seconds, seconds / (end - start)), abs=0.0005
            )
        quiet = rows[8, label]
        assert (quiet["seconds"], quiet["events"], quiet["recorded_seconds"]) == (0, 0, 5)
    assert rows[5, "birdsong"]["share"] + rows[5, "rain"]["share"] > 1
    assert (rows[9, "silent"]["share"], rows[9, "silent"]["events"]) == (1, 0)
    assert {hour for hour, _ in rows} == {5, 6, 8, 9}


def test_unfamiliar_sound_counts_even_with_no_event(detector, tmp_path):
    square = np.sign(np.sin(np.arange(5 * RATE) * 0.9)) * (np.arange(5 * RATE) % 4000 < 900) / 2
    soundfile.write(tmp_path / "20240501_080000.wav", square + sound("rain", 5) / 1000, RATE)
    summary = soundscene.summarise(detector.with_thresholds(1), tmp_path)
    assert (summary.whole.seconds, summary.whole.unfamiliar) == ({}, 5)
    assert "Listened for, but not found" in summary_page(summary)


def test_the_command_gives_events_beside_the_false_alarms_to_expect(detector, card):
    measured = Measured(60, None, 0.9, (0.8, 0.95), (1.0,) * 3, (0.5,) * 3, (3600, None, 0))
    detector.measured_as(measured).save(model := card / "a.scene")
    lines = run("summary", model, card, "--report", card / "a.html").stdout.splitlines()
    assert lines[0].split()[-1] == "events"
    assert lines[-2].split()[-5:] == ["-", "0.0", "0.0", "%", "0"]
    page = (card / "a.html").read_text("utf-8")
    assert "<td>about 39\n" in page  # One per second, in the 39 s that are not silent.
    assert "(probably between 0.80 and 0.95)" in page
