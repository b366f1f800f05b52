"""Several sources as one data set."""

import os

import pytest
import soundfile
from support import RATE, run, sound

import soundscene
from soundscene import Excerpt, Segment, read_dataset
from soundscene.report.cuts import cut_segments

pytestmark = pytest.mark.filterwarnings("ignore::soundscene.Note")


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Write recordings of 8 s, and text files, in the working folder."""
    monkeypatch.chdir(tmp_path)

    def files(*recordings, **texts):
        for name in recordings:
            (tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
            soundfile.write(name, sound(seconds=8, seed=sum(name.encode())), RATE)
        for name, text in texts.items():
            (tmp_path / name).write_text(text)

    return files


def partition(dataset):
    groups = {group: [] for group in dataset.groups if group}
    for index, group in enumerate(dataset.groups):
        groups.get(group, []).append(index)
    return sorted(groups.values())


def test_only_a_recording_ties_the_groups_of_two_sources(write):
    tables = {
        "x.csv": "path,label,group\na.wav,frog,1\nb.wav,wren,2\nq_0_10.wav,frog,3",
        "y.csv": "path,label,group\nc.wav,frog,1\nb.wav,wren,9\nd.wav,wren,9\nq_10_20.wav,frog,4",
    }
    write("a.wav", "b.wav", "c.wav", "d.wav", "q_0_10.wav", "q_10_20.wav", **tables)
    dataset = read_dataset("x.csv", os.path.abspath("y.csv"))
    assert [clip.stem[0] for clip in dataset.clips] == list("abqcdq")
    assert partition(dataset) == [[0], [1, 4], [2, 5], [3]]
    assert partition(read_dataset("x.csv", "y.csv", group_by="wav")) == [list(range(6))]


def test_cut_clips_stay_with_their_recording_and_not_with_its_namesake(write, tmp_path):
    write("x/a.wav", "y/a.wav", **{"x/a.txt": "5\t6\tfrog\n"})
    for folder, recording, start in ("p", "x", 0), ("q", "y", 0), ("r", "x", 2):
        found = [Segment(start, start + 1, "frog", 0.9)]
        cut_segments([(Excerpt(f"{recording}/a.wav"), found)], tmp_path / folder)
    assert partition(read_dataset("p", "q", "r")) == [[0, 2], [1]]


def test_a_cut_clip_is_a_region_of_its_recording(write, tmp_path):
    write("x/a.wav", **{"x/a.txt": "5\t6\tfrog\n"})
    found = [Segment(1, 2, "frog", 0.9), Segment(4.5, 6, "frog", 0.9)]
    cut_segments([(Excerpt("x/a.wav"), found)], tmp_path / "cut")
    assert read_dataset("cut", "x").for_detection().labels == [((1, 2, "frog"), (5, 6, "frog"))]


def test_columns_add_up_and_folds_go(write):
    tables = {
        "x.csv": "path,label,fold,Device\na.wav,frog,1,p\nb.wav,frog,2,q",
        "y.csv": "path,label,device,wind\nc.wav,Frog,r,low",
    }
    write("a.wav", "b.wav", "c.wav", **tables)
    with pytest.warns(soundscene.Note, match=r"the folds of x\.csv are not used"):
        dataset = read_dataset("x.csv", "y.csv")
    assert (dataset.folds, dataset.labels) == ([], ["frog"] * 3)
    assert [dataset.columns[name] for name in ("Device", "wind", "source")] == [
        ["p", "q", "r"],
        ["", "", "low"],
        ["x.csv", "x.csv", "y.csv"],
    ]


@pytest.mark.parametrize("order", [("x", "t.csv"), ("t.csv", "x"), ("x", "t.csv", "x")])
def test_each_source_keeps_its_rule_for_the_rest_and_a_call_counts_once(write, order):
    rows = "x/a.wav,0,3,frog", "x/a.wav,6,8,wren", "b.wav,0,2,frog", "b.wav,2,4,background"
    table = "path,start,end,label,rest_of_file\n" + "".join(f"{row},unheard\n" for row in rows)
    write("x/a.wav", "b.wav", **{"x/a.txt": "0.5\t1\tfrog\n2\t2.5\tfrog\n", "t.csv": table})
    taken = read_dataset(*order).for_detection()
    assert dict(zip(map(str, taken.clips), taken.labels, strict=True)) == {
        os.path.normpath("x/a.wav"): ((0.5, 1, "frog"), (2, 2.5, "frog"), (6, 8, "wren")),
        "b.wav (0 to 2 s)": "frog",
        "b.wav (2 to 4 s)": frozenset(),
    }


def test_a_file_with_two_labels_is_left_out(write):
    write("x/frog/a.wav", "x/wren/b.wav", **{"t.csv": "path,label\nx/frog/a.wav,wren"})
    dataset = read_dataset("x", "t.csv")
    assert dataset.labels == ["wren"]
    assert "frog in x, wren in t.csv" in str(dataset.problems[0])


def test_the_commands_join_sources_and_replace_none_of_their_label_files(write):
    clips = [f"y/{label}/{number}.wav" for label in ("frog", "wren") for number in range(2)]
    write("x/a.wav", *clips, **{"x/a.txt": "0\t8\tfrog\n"})
    run("train", "y", "x", "-o", "m.scene", "--system", "logmel", "--no-evaluate")
    assert list(soundscene.load("m.scene").training.counts) == [3, 2]
    for command, option in ("train", "-o"), ("evaluate", "--predictions"):
        refused = run(command, "y", "x", option, "x/a.txt", "--force", status=2)
        assert "is an input" in refused.stderr
