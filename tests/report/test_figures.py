import subprocess
import sys
import tracemalloc

import matplotlib
import numpy as np
import pytest
import soundfile

from soundscene import Excerpt, Segment, UsageError
from soundscene.base.outputs import OutputFile
from soundscene.report import figures
from soundscene.report.timeline_plot import pooled_spectrogram, timeline_figure

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.mark.parametrize(
    ("name", "magic"), [("a.PNG", b"\x89PNG"), ("a.svg", b"<?xml"), ("a.pdf", b"%PDF")]
)
def test_extension_names_the_format(odd_model, write_scene, tmp_path, name, magic):
    clip = write_scene(tmp_path / "$^$.wav", "rain")
    segments = [Segment(n / 3, (n + 1) / 3, label, 1) for n, label in enumerate(odd_model.classes)]
    settings = dict(matplotlib.rcParams.copy())
    figure = timeline_figure(odd_model, clip, segments)
    figures.save_figure(figure, OutputFile(tmp_path / name, "plot"))
    assert (tmp_path / name).read_bytes().startswith(magic)
    assert dict(matplotlib.rcParams.copy()) == settings


@pytest.mark.parametrize("name", ["a.txt", "png"])
def test_unknown_extension_is_refused(name):
    with pytest.raises(UsageError, match=r"must end in one of \.png"):
        figures.check_figure_path(name)


def test_pyplot_is_not_imported():
    code = (
        "import sys, soundscene.report.timeline_plot; sys.exit('matplotlib.pyplot' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_labels_stay_text(evaluation_of):
    figure = figures.new_figure(4, 4)
    classes = ["$x^$", "<script>", "_a", "雨", "a\nb"]
    figures.draw_confusion(figure.subplots(), evaluation_of(["a.wav"] * 10, classes))
    svg = figures.render(figure, "svg").decode()
    for text in ("$x^$", "&lt;script&gt;", "_a", "雨", r"a\nb"):
        assert f">{text}</text>" in svg


def test_hertz_axis_gives_bands_equal_room_and_round_ticks():
    ax, octaves = figures.new_figure(4, 3).subplots(), 20.0 * 2 ** np.arange(11)
    figures.hertz_axis(ax, octaves)
    places = ax.transData.transform(np.stack([octaves, 0 * octaves], axis=1))[:, 0]
    assert np.diff(places) == pytest.approx(np.diff(places)[0])
    assert {"100", "1k", "10k"} <= {label.get_text() for label in ax.get_xticklabels()}


def test_pooled_spectrogram_puts_sound_at_its_time(odd_model, write_scene, tmp_path):
    clip = Excerpt(write_scene(tmp_path / "a.wav", "rain", None, "rain", None, seconds=4), 4, 16)
    log_power, _ = pooled_spectrogram(odd_model, clip, 4, 16)
    sounding = log_power.max(axis=0) > log_power.min()
    assert np.array_equal(np.flatnonzero(sounding)[[0, -1]] // 2, [50, 100])
    assert sounding[100:200].all()


def test_pooling_takes_no_more_memory_for_a_longer_recording(odd_model, tmp_path):
    def peak(minutes):
        clip = tmp_path / "a.wav"
        soundfile.write(clip, np.random.default_rng(0).random(minutes * 60 * 48_000), 48_000)
        tracemalloc.start()
        pooled_spectrogram(odd_model, clip, 0, 60 * minutes)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert 1.1 * peak(1) > peak(4)


def test_many_labels_share_a_lane(odd_model, write_scene, tmp_path):
    clip = write_scene(tmp_path / "a.wav", None)
    labels = ["silent", *range(99)]
    segments = [Segment(n / 100, (n + 1) / 100, label, 1) for n, label in enumerate(labels)]
    lanes = timeline_figure(odd_model, clip, segments).axes[0].get_yticklabels()
    assert len(lanes) <= 18
    assert {lane.get_text() for lane in lanes[-2:]} == {"silent", "(other classes)"}
