"""A label's times and channel are right, or the message names the cause."""

import numpy as np
import pytest
import soundfile
from support import encode, tone

from soundscene import Excerpt, InputError, Note, read_dataset

RAVEN = "Selection,View,Channel,Begin Time (s),End Time (s),Annotation"


@pytest.fixture
def read(tmp_path, monkeypatch):
    """Read a table that lies beside stereo files: a.wav and b.wav of 10 s, and c.wav of 60 s."""
    monkeypatch.chdir(tmp_path)
    for name, seconds in {"a": 10, "b": 10, "c": 60}.items():
        soundfile.write(f"{name}.wav", np.zeros((8000 * seconds, 2), np.int16), 8000)

    def write_and_read(name, *rows, **columns):
        (tmp_path / name).write_text("\n".join(rows))
        return read_dataset(name, columns=columns)

    return write_and_read


def regions(dataset):
    assert not dataset.problems
    return [(clip.path.stem, clip.start, clip.end) for clip in dataset.clips]


@pytest.mark.parametrize(
    "rows",
    [
        ["a.wav,2,4,frog", "a.wav,7,9,frog"],
        ["a.wav,0,1,frog", "a.wav,1,2,wren"],
        ["a.wav,2000,4000,frog", "a.wav,7000,9000,frog"],
        ["a.wav,2,4,frog", "b.wav,0:07,0:09,wren"],
    ],
)
def test_times_under_unknown_headings_do_not_give_whole_files(read, rows):
    with pytest.raises(InputError, match=r"'debut'.* 'fin'.*--column start=HEADING"):
        read("t.csv", "file,debut,fin,label", *rows)


def test_unknown_headings_can_be_named_or_waived(read):
    rows = "file,debut,fin,label", "a.wav,2,4,frog", "a.wav,7,9,frog"
    assert regions(read("t.csv", *rows, start="debut", end="fin")) == [("a", 2, 4), ("a", 7, 9)]
    assert list(map(str, read("t.csv", *rows, start="").clips)) == ["a.wav"]


@pytest.mark.parametrize("times", ["7,2", "7000,9000"])
def test_numbers_that_could_be_other_times_are_told(read, times):
    with pytest.warns(Note, match="'von' and 'x' could be times"):
        read("t.csv", "file,von,x,label", f"a.wav,{times},frog")


@pytest.mark.filterwarnings("error")
def test_other_numbers_leave_a_table_of_whole_files_alone(read):
    rows = "1,a.wav,0.9,10,52.1,4.3,frog", "2,b.wav,0.7,10,52.2,4.4,wren"
    rows += ("3,a.wav,0.9,10,52.1,4.3,frog",)
    dataset = read("t.csv", "n,file,score,duration,lat,lon,label", *rows)
    assert (list(map(str, dataset.clips)), dataset.labels) == (["a.wav", "b.wav"], ["frog", "wren"])


@pytest.mark.filterwarnings("ignore:.*for want of a label file")
def test_one_file_of_durations_discredits_the_ends_in_its_folder(read, tmp_path):
    (tmp_path / "a.csv").write_text("0.1,0.4,frog")
    (tmp_path / "b.csv").write_text("0.5,1,frog\n2,0.5,wren")
    with pytest.raises(InputError, match=r"row 2: .* --column duration=2 --column label=3"):
        read_dataset(tmp_path)
    dataset = read_dataset(tmp_path, columns={"start": 1, "duration": 2, "label": 3})
    assert regions(dataset) == [("a", 0.1, 0.5), ("b", 0.5, 1.5), ("b", 2, 2.5)]


@pytest.mark.parametrize(
    ("rows", "advice"),
    [
        (["a.wav,0.5,1,frog", "a.wav,2,0.5,wren"], "path=1 --column start=2 --column duration=3"),
        (["2,1,0.9,frog"], "--column label=NUMBER"),
    ],
)
def test_durations_without_a_header_are_not_guessed(read, rows, advice):
    with pytest.raises(InputError, match=advice):
        read("a.csv", *rows)


@pytest.mark.parametrize("rows", [["0,16000,frog"], ["2,9,frog", "900,950,frog", "7000,9000,wren"]])
def test_times_in_another_unit_are_refused(read, rows):
    with pytest.raises(InputError, match=r"past the end of a\.wav \(10 s\).* not in samples"):
        read("a.txt", *rows)


def test_one_row_past_the_end_costs_only_itself_and_a_window_may_overhang(read):
    dataset = read("a.txt", "2,4,frog", "9,12,frog", "70,72,frog")
    assert [clip.start for clip in dataset.clips] == [2, 9]
    assert "row 3: 70 to 72 s is past the end" in str(*dataset.problems)


def test_a_length_that_is_only_an_estimate_costs_no_row(read, tmp_path):
    parts = [tone(seconds=1), tone(seconds=20)]
    joined = b"".join(encode(tmp_path / "d.mp3", x, "libmp3lame").read_bytes() for x in parts)
    (tmp_path / "d.mp3").write_bytes(joined)
    assert regions(read("d.txt", "18,19,frog")) == [("d", 18, 19)]


@pytest.mark.parametrize(
    ("column", "rows"),
    [
        ("Begin File", ["1,S,1,12,14,frog,b.wav"]),
        ("Begin File", ["1,S,1,22,24,frog,c.wav"]),
        ("Begin File", ["1,S,1,2,4,frog,a.wav", "2,S,1,12,14,frog,c.wav"]),
        ("File Offset (s)", ["1,S,1,2,4,frog,2", "2,S,1,12,14,frog,2"]),
        ("Low Freq (Hz)", ["1,S,1,2,4,frog,0", "2,S,1,3,5,frog,0", "3,S,1,12,14,frog,0"]),
    ],
)
def test_a_raven_sequence_needs_its_files_and_offsets(read, column, rows):
    with pytest.raises(InputError, match=r"through several recordings.*'File Offset \(s\)'"):
        read("a.Table.1.selections.txt", f"{RAVEN},{column}", *rows)


@pytest.mark.parametrize(("number", "start"), [(2, 3), (1, 30)])
def test_raven_tables_of_single_files_may_be_pasted_together(read, number, start):
    rows = "1,S,1,2,4,frog,a.wav", f"{number},S,1,{start},40,wren,c.wav"
    assert regions(read("all.txt", f"{RAVEN},Begin File", *rows)) == [("a", 2, 4), ("c", start, 40)]


def test_a_raven_table_named_after_its_one_file_needs_no_offsets(read):
    assert regions(read("c.txt", f"{RAVEN},Begin File", "1,S,1,22,24,x,c.wav")) == [("c", 22, 24)]


@pytest.mark.parametrize(
    ("rows", "channels"),
    [
        (["1,S,1,2,4,frog", "2,S,1,7,9,wren"], [None, None]),
        (["1,W,1,2,4,frog", "1,S,1,2,4,frog", "1,W,2,2,4,frog", "1,S,2,2,4,frog"], [None]),
        (["1,W,2,2,4,frog", "1,S,2,2,4,frog"], [2]),
        (["1,S,1,2,4,frog", "2,S,2,2,4,wren"], [1, 2]),
        (["1,S,1,2,4,frog", "1,S,2,2,4,frog", "2,S,1,7,9,wren"], [1, 2, 1]),
    ],
)
def test_a_raven_selection_is_heard_on_the_channel_that_was_chosen(read, rows, channels):
    assert [clip.channel for clip in read("a.txt", RAVEN, *rows).clips] == channels


def test_a_detector_takes_no_call_on_another_channel_for_background(read):
    dataset = read("a.txt", RAVEN, "1,S,1,2,4,frog", "2,S,2,7,9,wren").for_detection()
    stretches = [(clip.channel, clip.start, clip.end) for clip in dataset.clips]
    assert stretches == [(1, 0, 7), (2, 0, 2), (2, 4, None)]
    assert dataset.labels == [((2, 4, "frog"),), (), ((7, 9, "wren"),)]
    again = dataset.for_detection("background")
    assert (again.clips, again.labels) == (dataset.clips, dataset.labels)


def test_channels_that_are_labelled_at_the_same_time_stay_whole(read):
    dataset = read("a.txt", RAVEN, "1,S,1,2,4,frog", "2,S,2,3,5,wren").for_detection()
    assert [(clip.channel, clip.end) for clip in dataset.clips] == [(1, None), (2, None)]
    assert dataset.labels == [((2, 4, "frog"),), ((3, 5, "wren"),)]


def test_birdnets_nocall_row_stands_for_a_recording_in_which_nothing_was_heard(read):
    rows = "1,S,1,3,6,wren,a.wav,3", "2,S,1,10,13,nocall,b.wav,0"
    dataset = read("all.txt", f"{RAVEN},Begin Path,File Offset (s)", *rows)
    assert dataset.labels == ["wren", set()]
    assert not isinstance(dataset.clips[1], Excerpt)
