import csv
import io
import math

import numpy as np
import pytest
import soundfile
from support import RATE, json_lines, run, sound

import soundscene

WALK = np.r_[sound("rain", 15), sound("traffic", 15)]


@pytest.fixture
def cards(tmp_path):
    """Rain turns to traffic at midnight in Paris, and another recorder's microphone is dead."""
    for name, samples in {
        "pond/20240330_225945Z.wav": WALK,
        "wood/20240331_005955Z.flac": np.zeros(10 * RATE),
    }.items():
        (path := tmp_path / "cards" / name).parent.mkdir(parents=True)
        soundfile.write(path, samples, RATE)
    return tmp_path / "cards"


def test_the_csv_splits_at_midnight_and_at_summer_time(model, model_file, cards):
    done = run("summary", model_file, cards, "--format", "csv", "--timezone", "Europe/Paris")
    rows = list(csv.DictReader(io.StringIO(done.stdout)))
    assert list(rows[0])[:5] == ["site", "start", "label", "seconds", "share"]
    assert len(rows) == 4 * (len(model.classes) + 1)
    most = {(r["site"], r["start"]): r for r in rows if float(r["share"]) > 0.85}
    assert {key: (row["label"], row["recorded_seconds"]) for key, row in most.items()} == {
        ("pond", "2024-03-30T23:00:00+01:00"): ("rain", "15"),
        ("pond", "2024-03-31T00:00:00+01:00"): ("traffic", "15"),
        ("wood", "2024-03-31T01:00:00+01:00"): ("silent", "5"),
        ("wood", "2024-03-31T03:00:00+02:00"): ("silent", "5"),
    }
    assert sum(float(row["seconds"]) for row in rows) == pytest.approx(40)
    rain = 10 * math.log10(WALK[: 15 * RATE].var())
    assert float(rows[0]["interval_level_dbfs"]) == pytest.approx(rain, abs=0.1)
    assert done.stderr.splitlines() == [
        f"Site pond: 1 file, 2024-03-30, in {cards / 'pond'}",
        f"Site wood: 1 file, 2024-03-31, in {cards / 'wood'}",
    ]


def test_python_gives_the_rows_of_json_and_bad_files_are_named(model, model_file, cards):
    expected = list(soundscene.summarise(model, cards, every="1d").rows())
    for name in ("walk.wav", "19700101_000500.wav"):
        soundfile.write(cards / "pond" / name, WALK, RATE)
    (cards / "pond" / "20240101_000000.wav").write_text("not audio")
    options = "--format", "json", "--every", "1d", "--report", cards / "a.html", "--no-audio"
    done = run("summary", model_file, cards, "gone.wav", *options, status=1)
    assert json_lines(done.stdout) == expected
    for said in ("walk.wav: no clock time", "500.wav: dated 1970", "gone.wav: cannot be opened"):
        assert done.stderr.count(said) == 1
    assert "4 files could not be read" in (page := (cards / "a.html").read_text("utf-8"))
    assert "<audio" not in page
    with pytest.raises(soundscene.InputError, match="clock was not set"):
        soundscene.summarise(model, [cards])


def test_a_batch_that_failed_at_its_end_resumes_even_in_another_zone(
    model_file, cards, tmp_path, monkeypatch
):
    arguments = "summary", model_file, cards, "-o", (output := tmp_path / "hours.txt")
    (report := tmp_path / "a.html").symlink_to(cards / "pond" / "20240330_225945Z.wav" / "a.html")
    run(*arguments, "--report", report, status=1)
    monkeypatch.delattr(soundscene.Model, "scores")  # So no file can be done again.
    run(*arguments, "--timezone", "UTC-3")
    first = output.read_text().splitlines()[1].split()
    assert (first[1], first[5]) == ("2024-03-30T19:00:00-03:00", "rain")
    run(*arguments)
    output.write_text(output.read_text() + "checked by ear\n")
    assert "--force" in run(*arguments, status=2).stderr


def test_a_timeline_ends_with_the_clock_time_and_the_level(model_file, cards):
    soundfile.write(cards / "walk.wav", WALK[:RATE], RATE)
    done = run("timeline", model_file, cards, "--format", "csv", "--timezone", "Europe/Paris")
    rain, _, untimed, silence = csv.DictReader(io.StringIO(done.stdout))
    assert list(rain)[-3:] == ["familiar", "clock_time", "level_dbfs"]
    assert (rain["clock_time"], untimed["clock_time"]) == ("2024-03-30T23:59:45.000+01:00", "")
    assert silence["level_dbfs"] == "-160.0"
    assert "walk.wav: no clock time" in done.stderr


def test_time_expanded_files_give_real_seconds_and_real_frequencies(model, model_file, tmp_path):
    rain = sound("rain", 3)
    for second in (35, 45, 55):
        soundfile.write(path := tmp_path / f"20240601_2159{second}Z.wav", rain, RATE // 10)
        guano = f"GUANO|Version: 1.0\nTE: 10\nSamplerate: {RATE}\n".encode().ljust(64)
        content = path.read_bytes()[8:] + b"guan" + len(guano).to_bytes(4, "little") + guano
        path.write_bytes(b"RIFF" + len(content).to_bytes(4, "little") + content)
    options = "--format", "json", "--recorder-timezone", "UTC+1", "--override-zone"
    rows = json_lines(run("summary", model_file, tmp_path, *options).stdout)
    heard = [(row["start"], row["label"], row["seconds"]) for row in rows if row["seconds"]]
    assert heard == [("2024-06-01T21:00:00+01:00", "rain", 9)]
    run("timeline", model_file, path, "--cut", cut := tmp_path.with_name(f"{tmp_path.name}-cut"))
    [info] = map(soundfile.info, cut.glob("rain/*.wav"))
    assert (info.samplerate, info.duration) == (RATE, 3)
    # Editors show the file as it plays, and a table has real seconds. Each reads back the same.
    for format, end in (("audacity", "30.0"), ("raven", "30.0"), ("csv", ",3.0")):
        labels = path.with_suffix(".txt" if format != "csv" else ".csv")
        labels.write_text(text := run("timeline", model_file, path, "--format", format).stdout)
        [clip] = soundscene.read_dataset(labels).clips
        assert (clip.start, clip.end, end in text) == (0, 3, True)


def test_python_gives_the_command_s_rows_for_one_channel(model, model_file, tmp_path):
    both = np.c_[sound("rain", 6), sound("traffic", 6)]
    soundfile.write(tmp_path / "20240501_060000.wav", both, RATE)
    printed = json_lines(
        run("summary", model_file, tmp_path, "--channel", 2, "--format", "json").stdout
    )
    assert list(soundscene.summarise(model, tmp_path, channel=2).rows()) == printed
    assert [row["label"] for row in printed if row["seconds"]] == ["traffic"]
