"""The loop of `timeline --cut`, a review by moving files, and `train`."""

import shutil

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from support import RATE, run, run_process, sound

import soundscene
from soundscene import Excerpt, Segment
from soundscene.data.cut_names import escaped, unescaped
from soundscene.report.cuts import cut_segments

pytestmark = pytest.mark.filterwarnings("ignore::soundscene.Note")


@pytest.fixture
def walk(tmp_path):
    soundfile.write(tmp_path / "walk.wav", sound(seconds=20), RATE)
    return tmp_path / "walk.wav"


@pytest.fixture
def cuts(tmp_path):
    return tmp_path / "cuts"


def cut(recording, folder, *events, probability=0.5, **options):
    segments = [Segment(*event, probability) for event in events]
    return cut_segments([(Excerpt(recording), segments)], folder, **options)


def listing(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*.wav"))


def move(folder, label, to):
    (folder / to).mkdir(parents=True, exist_ok=True)
    for path in list((folder / label).iterdir()):
        path.rename(folder / to / path.name)


@pytest.mark.parametrize(("subtype", "channels"), [("PCM_16", 1), ("PCM_24", 2), ("FLOAT", 3)])
def test_a_clip_has_the_recording_s_own_samples(tmp_path, cuts, subtype, channels):
    noise = np.random.default_rng(0).uniform(-1, 1, (3 * 44_100, channels))
    soundfile.write(recording := tmp_path / "é.wav", noise, 44_100, subtype)
    cut(recording, cuts, (0.5, 2.5, "é"))
    samples, rate = soundfile.read(cuts / "é" / "0.500_é.wav_0.50s_2.50s.wav")
    assert rate == 44_100
    np.testing.assert_array_equal(samples, soundfile.read(recording)[0][22_050:110_250])


def test_rejected_clips_stay_rejected_at_any_threshold(detector, walk, cuts, tmp_path):
    detector.save(tmp_path / "d.scene")
    arguments = "timeline", tmp_path / "d.scene", walk, "--cut", cuts
    run(*arguments)
    move(cuts, "rain", "background")
    reviewed = listing(cuts)
    assert reviewed
    for options in ([], ["--threshold", "rain=0.05"], ["--force"]):
        assert "already had" in run(*arguments, *options).stderr
        assert listing(cuts) == reviewed


@pytest.mark.parametrize("to", ["background", "toad", "checked/wrong"])
@pytest.mark.parametrize(
    "again",
    [
        [(2, 8, "frog")],
        [(1, 9.5, "frog")],
        [(2, 4, "frog"), (6, 8, "frog")],
        [(2, 8, "frog"), (2, 8, "toad"), (2, 8, "wren")],
    ],
)
def test_a_moved_clip_stays_moved_whatever_a_later_model_hears_in_it(walk, cuts, to, again):
    cut(walk, cuts, (2, 8, "frog"))
    move(cuts, "frog", to)
    cut(walk, cuts, *again, (12, 13, "frog"), probability=0.75)
    new, moved = "frog/0.750_walk.wav_12.00s_13.00s.wav", f"{to}/0.500_walk.wav_2.00s_8.00s.wav"
    assert set(listing(cuts)) == {new, moved}


def test_a_clip_in_its_place_is_cut_once_but_hides_no_event_that_is_heard_with_it(walk, cuts):
    cut(walk, cuts, (0, 10, "rain"))
    assert cut(walk, cuts, (0, 10, "wind")) == 0
    assert cut(walk, cuts, (0, 11, "rain"), (3, 4, "frog"), probability=0.75) == 1
    assert listing(cuts)[0] == "frog/0.750_walk.wav_3.00s_4.00s.wav"


def test_a_recording_is_known_by_its_content_and_not_its_name(walk, cuts, tmp_path):
    cut(walk, cuts, (2, 8, "frog"))
    assert cut(shutil.copy(walk, tmp_path / "renamed.wav"), cuts, (2, 8, "frog")) == 0
    soundfile.write(walk, other := sound(seconds=20, seed=1), RATE)
    assert [cut(walk, cuts, (2, 8, "frog")) for _ in range(2)] == [1, 0]
    [second] = cuts.rglob("*~*")
    np.testing.assert_allclose(soundfile.read(second)[0], other[2 * RATE : 8 * RATE], atol=1e-4)


@pytest.mark.parametrize("name", ["walk", "étang", "étangs"])
def test_a_renamed_clip_is_known_by_its_tags(walk, cuts, name):
    walk = walk.rename(walk.with_stem(name))
    cut(walk, cuts, (2, 8, "frog"))
    [path] = cuts.rglob("*.wav")
    path.rename(path.with_stem("a passing car"))
    move(cuts, "frog", "background")
    assert cut(walk, cuts, (2, 8, "frog"), (12, 14, "frog")) == 1
    new = f"frog/0.500_{walk.name}_12.00s_14.00s.wav"
    assert listing(cuts) == ["background/a passing car.wav", new]


def test_a_clip_that_an_editor_saved_without_tags_is_known_by_its_name(walk, cuts):
    cut(walk, cuts, (2, 8, "frog"))
    [path] = cuts.rglob("*.wav")
    soundfile.write(path, sound(seconds=1), RATE)
    assert cut(walk, cuts, (2, 8, "frog")) == cut(walk, cuts, (2, 7, "frog")) == 0
    assert soundfile.info(path).duration == 1
    assert cut(walk, cuts, (2, 8, "frog"), force=True) == 1
    assert soundfile.info(path).duration == 6


def test_classes_come_back_as_they_were_and_own_folders_as_they_are(walk, cuts):
    classes = ["cafe/restaurant", "50% rain", "a%2Fb", "../a", "..", "nul", "a;b", "-frog", "é?"]
    cut(walk, cuts, *((start, start + 1, name) for start, name in enumerate(classes)))
    cut(walk, cuts, (15, 16, "wrong"))
    move(cuts, "wrong", "100%25")
    (cuts / "AC%2FDC").mkdir()
    shutil.copy(walk, cuts / "AC%2FDC")
    assert {path.parents[1] for path in cuts.rglob("*.wav")} == {cuts}
    assert (cuts / "50% rain").is_dir()
    assert set(soundscene.read_dataset(cuts).labels) == {*classes, "100%25", "AC%2FDC"}


@given(st.text("%25Ff/.; -é", min_size=1) | st.text(min_size=1))
def test_any_class_s_name_is_one_visible_folder_that_reads_back(name):
    assert unescaped(folder := escaped(name)) == name
    assert "/" not in folder
    assert not folder.startswith(".")


def test_a_failed_write_gives_its_cause_and_the_next_run_does_the_rest(model_file, walk, cuts):
    resource = pytest.importorskip("resource")

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    arguments = "timeline", model_file, walk, "--cut", cuts
    done = run_process(*arguments, status=1, preexec_fn=limit)
    assert done.stderr.endswith("s.wav: cannot be written: File too large\n")
    assert [path for path in cuts.rglob("*") if path.is_file()] == []
    (cuts / "other").mkdir()
    (cuts / "other" / ".0123456789ab.draft").touch()
    run(*arguments)
    [clip] = (path for path in cuts.rglob("*") if path.is_file())
    assert soundfile.info(clip).duration == 20
