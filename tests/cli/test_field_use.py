import csv
import io
import json
import os
import shutil
import signal
import subprocess
import time
from itertools import groupby

import numpy as np
import pytest
import soundfile
from support import COMMAND, RATE, json_lines, run, sound

import soundscene

WALK = np.r_[sound("rain", 15), sound("traffic", 15)]
PCM = (np.c_[WALK, WALK] * 32768).astype("<i2")


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_timeline_s_csv_has_a_row_a_scene(model_file, tmp_path):
    soundfile.write(tmp_path / "walk.wav", WALK, RATE)
    done = run("timeline", model_file, "walk.wav", "--format", "csv", cwd=tmp_path)
    header, first, second = csv.reader(io.StringIO(done.stdout))
    assert header[:6] == ["file", "start", "end", "label", "probability", "familiar"]
    assert (first[0], float(first[1]), first[3]) == ("walk.wav", 0, "rain")
    assert (second[1], float(second[2]), second[3]) == (first[2], 30, "traffic")
    assert float(first[2]) == pytest.approx(15, abs=1.6)


def test_smoothing_sets_how_long_a_scene_must_last(model_file, tmp_path):
    passing = np.insert(sound("rain", 42), 21 * RATE, sound("traffic", 3))
    soundfile.write(path := tmp_path / "road.wav", passing, RATE)

    def labels(*options):
        lines = json_lines(run("timeline", model_file, path, "--format", "json", *options).stdout)
        return [label for label, _ in groupby(line["label"] for line in lines)]

    assert labels() == ["rain", "traffic", "rain"]
    assert labels("--smoothing", 20) == ["rain"]


@pytest.mark.parametrize(
    ("format", "suffix"), [("audacity", ".txt"), ("raven", ".Table.1.selections.txt")]
)
def test_a_timeline_serves_as_labels_to_train_on(model_file, tmp_path, format, suffix):
    soundfile.write(walk := tmp_path / "walk.wav", WALK, RATE)
    run("timeline", model_file, walk, "--format", format, "-o", tmp_path / f"walk{suffix}")
    done = run("train", tmp_path, "-o", tmp_path / "a.scene", "--set", "window=3")
    assert "cannot be measured honestly" in done.stderr
    clips = [soundscene.Audio(sound(name, seed=1), RATE) for name in ("traffic", "rain")]
    assert list(soundscene.load(tmp_path / "a.scene").predict(clips)) == ["traffic", "rain"]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_batch_keeps_the_old_output_and_resumes(
    model_file, tmp_path, monkeypatch, stop
):
    (folder := tmp_path / "card").mkdir()
    soundfile.write(folder / "00.wav", np.tile(WALK, 3), RATE)
    for number in range(1, 12):
        (folder / f"{number:02d}.wav").hardlink_to(folder / "00.wav")
    (folder / "02-broken.wav").write_text("Its error shows that the files before it are done.")
    run("timeline", model_file, folder / "00.wav", "-o", output := tmp_path / "out.csv")
    old = output.read_text()
    arguments = ["timeline", model_file, folder, "--format", "csv", "-o", output, "-j", "1"]
    with subprocess.Popen([*COMMAND, *arguments], stderr=subprocess.PIPE) as process:
        assert any(line.startswith(b"error") for line in process.stderr)
        process.send_signal(stop)
        assert (b"interrupted: " in process.stderr.read()) == (stop == signal.SIGINT)
    assert output.read_text() == old
    (folder / "02-broken.wav").unlink()
    done, scores = [], soundscene.Model.scores
    monkeypatch.setattr(
        soundscene.Model,
        "scores",
        lambda model, clip: done.append(clip.name) or scores(model, clip),
    )
    run(*arguments)
    assert "01.wav" < min(done) <= max(done) == "11.wav"
    rows = [row[1:] for row in csv.reader(output.read_text().splitlines()[1:])]
    assert rows == rows[:6] * 12


def test_listen_answers_through_a_pipe_before_the_sound_ends(model, model_file):
    command = [*COMMAND, "listen", model_file, "-", "--rate", str(RATE), "--channels", "2"]
    pcm, cut = PCM.tobytes(), 4 * 4 * RATE + 1
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(pcm[:cut])
        process.stdin.flush()
        first = json.loads(process.stdout.readline())
        lines = [first, *json_lines(process.communicate(pcm[cut:])[0])]
    assert process.returncode == 0
    for line, window in zip(lines, model.windows(soundscene.Audio(PCM, RATE)), strict=True):
        assert (line["start"], line["label"]) == (window.start, window.label)
        assert line["probabilities"] == pytest.approx(window.probabilities, abs=1e-4)


@pytest.mark.parametrize(("piped", "cause"), [("", "no samples"), ("RIFF....", "not raw PCM")])
def test_listen_refuses_a_pipe_that_holds_no_pcm(model_file, piped, cause):
    assert cause in run("listen", model_file, "-", "--rate", RATE, input=piped, status=1).stderr


def test_the_live_display_ends_with_the_segments(model_file, tmp_path):
    WALK.tofile(tmp_path / "pcm")
    options = ["--rate", RATE, "--encoding", "f32le", "--format", "live"]
    with (tmp_path / "pcm").open("rb") as pcm:
        lines = run("listen", model_file, "-", *options, stdin=pcm).stdout.strip().splitlines()
    assert [line.split()[2] for line in lines] == ["rain", "traffic"]


@pytest.fixture
def virtual_microphone(tmp_path):
    """The environment of a private PulseAudio server whose only input hears what is played."""
    if not shutil.which("pulseaudio") and not os.environ.get("CI"):
        pytest.skip("the virtual microphone needs PulseAudio, PortAudio and ALSA's plugins")
    socket = tmp_path / "pulse"
    (tmp_path / ".asoundrc").write_text("pcm.!default pulse\n")
    environment = os.environ | {"HOME": str(tmp_path), "PULSE_SERVER": f"unix:{socket}"}
    modules = [
        f"module-null-sink rate={RATE} channels=1 norewinds=1",
        f"module-native-protocol-unix auth-anonymous=1 socket={socket}",
    ]
    command = ["pulseaudio", "-n", "--exit-idle-time=-1", "--use-pid-file=no"]
    with subprocess.Popen([*command, *(f"--load={one}" for one in modules)], env=environment) as pa:
        try:
            wait_for(socket.exists)
            yield environment
        finally:
            pa.terminate()


def test_listen_hears_a_microphone(model_file, tmp_path, virtual_microphone):
    soundfile.write(tmp_path / "birds.wav", sound("birdsong", 60), RATE)
    command = [*COMMAND, "listen", model_file, "--rate", str(RATE)]
    with (
        subprocess.Popen(["paplay", tmp_path / "birds.wav"], env=virtual_microphone) as player,
        subprocess.Popen(command, env=virtual_microphone, stdout=subprocess.PIPE) as listener,
    ):
        lines = [listener.stdout.readline() for _ in range(2)]
        listener.terminate()
        player.terminate()
    assert json.loads(lines[1])["label"] == "birdsong"
