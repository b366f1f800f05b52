import pandas as pd
import pytest

from soundscene import Excerpt, InputError, Note, UsageError, read_dataset


@pytest.fixture
def read(tree):
    def write_and_read(*rows):
        root = tree("a.wav", "b.wav", "c.wav", "d.wav", texts={"t.csv": "\n".join(rows)})
        return read_dataset(root / "t.csv")

    return write_and_read


@pytest.mark.parametrize(
    ("table", "written", "file"),
    [
        ("t.csv", "bus\\a.wav", "bus/a.wav"),
        ("t.csv", "a.wav", "audio/a.wav"),
        ("meta/t.csv", "a.wav", "audio/a.wav"),
        ("meta/t.csv", "audio/a.wav", "audio/a.wav"),
        ("t.csv", "a", "a.flac"),
        ("t.csv", "caf\u00e9.wav", "cafe\u0301.WAV"),
    ],
)
def test_paths_are_found_from_the_table(tree, monkeypatch, table, written, file):
    root = tree(file, texts={table: f"path,label\n{written},bus"})
    assert read_dataset(root / table).clips[0].samefile(root / file)
    monkeypatch.chdir((root / table).parent)
    assert read_dataset("t.csv").clips[0].samefile(root / file)


def test_a_table_of_one_side_of_a_split_starts_from_that_sides_folder(tree):
    root = tree("audio_train/a.wav", "audio_test/a.wav", texts={"train.csv": "file,label\na,bus"})
    assert read_dataset(root / "train.csv").clips == [root / "audio_train/a.wav"]


def test_a_namesake_elsewhere_does_not_stand_in_for_a_missing_file(tree):
    text = "path,label\na.wav,bus\nb.wav,bus\nc.wav,bus"
    root = tree("set/a.wav", "set/b.wav", "c.wav", texts={"set/t.csv": text})
    dataset = read_dataset(root / "set/t.csv")
    assert len(dataset.clips) == 2
    assert "t.csv, row 4: c.wav: no such file" in str(*dataset.problems)


def test_a_repeated_row_counts_once_and_two_labels_are_named_with_their_rows(read):
    dataset = read("path,label", "a.wav,bus", "b.wav,bus", "./a.wav,bus", "b.wav,park")
    assert [clip.name for clip in dataset.clips] == ["a.wav"]
    assert "rows 3, 5: b.wav has more than one label: bus, park" in str(*dataset.problems)


def test_a_table_with_no_usable_row_is_refused_with_the_first_cause(read):
    with pytest.raises(InputError, match=r"no usable labels.*row 2: x\.wav: no such file"):
        read("path,label", "x.wav,bus")


def test_groups_and_folds_are_the_same_however_they_were_typed(read):
    rows = "a.wav,bus,S1,10", "b.wav,park,s1,10.0", "c.wav,bus,s2,02", "d.wav,park,s3,\uff12"
    dataset = read("file,label,Site,fold", *rows)
    assert (dataset.groups, dataset.grouping) == (["s1", "s1", "s2", "s3"], "the Site column")
    assert [fold.test.tolist() for fold in dataset.folds] == [[2, 3], [0, 1]]


def test_train_and_test_in_a_column_are_one_fold(read):
    (fold,) = read("file,label,split", "a.wav,bus,Test", "b.wav,bus,train").folds
    assert (fold.train.tolist(), fold.test.tolist()) == ([1], [0])
    with pytest.raises(InputError, match=r"t\.csv: folds must be ids or train and test"):
        read("file,label,fold", "a.wav,bus,1", "b.wav,bus,test")


@pytest.mark.parametrize(
    ("fold", "cause"), [("", "has no fold"), ("#REF!", "has no fold"), ("1?", "'1?' is not one of")]
)
def test_a_slip_in_the_fold_column_makes_no_new_fold(read, fold, cause):
    dataset = read("file,label,fold", f"a.wav,bus,{fold}", "b.wav,bus,1", "c.wav,bus,2")
    assert len(dataset.folds) == 2
    assert f"row 2: {cause}" in str(*dataset.problems)


def test_timed_rows_are_excerpts(read, tmp_path):
    dataset = read("file,start,end,label", "a.wav,0,5,bus", "a.wav,5,1:00,park")
    assert dataset.clips == [Excerpt(tmp_path / "a.wav", 0, 5), Excerpt(tmp_path / "a.wav", 5, 60)]


def test_labels_without_files_need_one_recording_beside_them(tree):
    root = tree(texts={"dawn.txt": "0\t5\tbus"})
    with pytest.raises(InputError, match=r"no recording such as dawn\.wav"):
        read_dataset(root / "dawn.txt")
    assert read_dataset(tree("dawn.WAV") / "dawn.txt").clips == [Excerpt(root / "dawn.WAV", 0, 5)]
    with pytest.raises(InputError, match=r"could be the labels of dawn\.WAV, dawn\.mp3"):
        read_dataset(tree("dawn.mp3") / "dawn.txt")


@pytest.mark.parametrize("other", ["Frog", "frog.", "FROG"])
def test_a_class_typed_another_way_takes_its_usual_spelling(read, other):
    with pytest.warns(Note, match="are read as one class, 'frog'"):
        dataset = read("file,label", f"a.wav,{other}", "b.wav,frog", "c.wav,frog;wren")
    assert dataset.labels == ["frog", "frog", {"frog", "wren"}]


def test_case_tells_short_codes_apart(read):
    with pytest.warns(Note, match="are read as different classes"):
        assert read("file,label", "a.wav,a", "b.wav,A").labels == ["a", "A"]


def test_a_placeholder_is_no_class(read):
    with pytest.warns(Note, match="not identified are left out: row 4"):
        dataset = read("IN FILE,AUTO ID", "a.wav,PIPPIP", "b.wav,Noise", "c.wav,NoID")
    assert dataset.labels == ["PIPPIP", set()]
    assert read("file,label", "a.wav,noise", "b.wav,No call").labels == ["noise", set()]


def test_a_timelines_silence_is_kept_and_told(read):
    with pytest.warns(Note, match="'silent' is read as a class"):
        assert read("file,start,end,label", "a.wav,0,5,silent").labels == ["silent"]


def test_other_columns_follow_their_clips(read):
    dataset = read(
        "file,label,Site,fold,Mic", "a.wav,bus,S1,1,x", "z.wav,bus,S2,1,y", "b.wav,bus,S3,2"
    )
    assert dataset.columns == {"Site": ["S1", "S3"], "fold": ["1", "2"], "Mic": ["x", ""]}
    assert dataset.subset([1]).columns == {"Site": ["S3"], "fold": ["2"], "Mic": [""]}


def test_a_data_frame_is_a_table_in_the_working_folder(tree, monkeypatch):
    root = tree("a.wav", "b.wav", "c.wav", "d.wav")
    monkeypatch.chdir(root)
    frame = pd.DataFrame(
        {
            "file": [root / "a.wav", "b.wav", "c.wav", "d.wav"],
            "start": pd.to_timedelta([1.5, None, 0, 0], unit="s"),
            "end": [4, None, 1, 1],
            "kind": [["frog", "wren"], 3.0, None, []],
            "site": pd.array([1, 2, 3, 4], dtype="Int64"),
        }
    )
    dataset = read_dataset(frame.set_index("file"), columns={"label": "kind"})
    names = [f"{root / 'a.wav'} (1.5 to 4 s)", "b.wav", "d.wav (0 to 1 s)"]
    assert [str(clip) for clip in dataset.clips] == names
    assert (dataset.labels, dataset.groups) == ([{"frog", "wren"}, "3", set()], ["1", "2", "4"])
    assert str(*dataset.problems) == "DataFrame, row 2: c.wav has no label"


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ({"source": ["a.wav"]}, "a path or a DataFrame, got list"),
        ({"columns": {"class": "x"}}, "takes the roles path, label, .* got 'class'"),
        ({"columns": ["label"]}, "must map roles to headings"),
        ({"label_by": "x"}, "--label-by needs a folder"),
    ],
)
def test_wrong_arguments_are_named(tree, wrong, cause):
    with pytest.raises(UsageError, match=cause):
        read_dataset(**{"source": tree("t.csv") / "t.csv"} | wrong)
