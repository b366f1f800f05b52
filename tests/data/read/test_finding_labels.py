"""Matching label files to their recordings, wherever either lies."""

import os

import pytest

from soundscene import Excerpt, InputError, Note, Prediction, Segment, read_dataset
from soundscene.data.formats.writers import prediction_lines, segment_lines

RAVEN = "Selection\tView\tBegin Time (s)\tEnd Time (s)\tSpecies\n"
SITES = {"pond": "frog", "wood": "wren"}


def selections(label):
    return f"{RAVEN}1\tSpectrogram 1\t0\t2\t{label}\n"


def table(*paths):
    rows = (f"{path},{'frog' if 'pond' in path else 'wren'}" for path in paths)
    return "\n".join(["file,label", *rows])


def labelled(dataset, root):
    """Each label by the path of its file below `root`."""
    files = (clip.path if isinstance(clip, Excerpt) else clip for clip in dataset.clips)
    names = (file.resolve().relative_to(root.resolve()).as_posix() for file in files)
    return dict(zip(names, dataset.labels, strict=True))


@pytest.mark.parametrize("source", ["", "tables"])
def test_side_files_in_a_parallel_tree_label_their_own_sites(tree, source):
    texts = {f"tables/{s}/a.Table.1.selections.txt": selections(x) for s, x in SITES.items()}
    root = tree("audio/pond/a.wav", "audio/wood/a.wav", texts=texts)
    dataset = read_dataset(root / source)
    assert labelled(dataset, root) == {"audio/pond/a.wav": "frog", "audio/wood/a.wav": "wren"}
    assert (dataset.clips[0].start, dataset.clips[0].end, dataset.problems) == (0, 2, [])


def test_side_files_take_the_closest_of_equal_matches(tree):
    texts = {f"{site}/raven/a.txt": selections(label) for site, label in SITES.items()}
    root = tree("pond/card/a.wav", "wood/card/a.wav", texts=texts)
    expected = {"pond/card/a.wav": "frog", "wood/card/a.wav": "wren"}
    assert labelled(read_dataset(root), root) == expected


def test_a_few_side_files_in_their_own_tree_are_still_the_labels(tree):
    texts = {"tables/a.txt": selections("frog")}
    root = tree("audio/may/a.wav", "audio/may/b.wav", "audio/june/c.wav", texts=texts)
    with pytest.warns(Note, match="for want of a label file: c.wav, b.wav"):
        assert read_dataset(root).labels == ["frog"]


def test_a_side_file_does_not_label_another_sites_recording(tree):
    texts = {f"tables/{name}.txt": selections("x") for name in ("pond/a", "pond/b", "wood/c")}
    root = tree("audio/pond/a.wav", "audio/wood/b.wav", "audio/wood/c.wav", texts=texts)
    with pytest.warns(Note, match="for want of a label file: b.wav"):
        dataset = read_dataset(root)
    assert list(labelled(dataset, root)) == ["audio/pond/a.wav", "audio/wood/c.wav"]
    assert "b.txt: names no files, and no recording" in str(*dataset.problems)


@pytest.mark.parametrize("name", ["tables/{}/a.csv", "audio/{}/a_labels.csv"])
def test_side_files_that_are_not_understood_do_not_leave_the_folders_as_classes(tree, name):
    texts = {name.format(site): "von,bis,Art\n0,2,frog" for site in SITES}
    root = tree("audio/pond/a.wav", "audio/wood/a.wav", texts=texts)
    with pytest.raises(InputError, match="columns are 'von', 'bis', 'Art'"):
        read_dataset(root)
    columns = {"start": "von", "end": "bis", "label": "Art"}
    assert read_dataset(root, columns=columns).labels == ["frog", "frog"]


@pytest.mark.parametrize(
    "texts",
    [{"bus/a.TextGrid": "x"}, {"bus/a.txt": "A bus"}, {"meta/t.csv": "file,label\na.wav,x"}],
)
def test_class_folders_never_overrule_label_files_in_silence(tree, texts):
    with pytest.warns(Note, match="the labels are the folders' names"):
        assert read_dataset(tree("bus/a.wav", "park/b.wav", texts=texts)).labels == ["bus", "park"]


@pytest.mark.parametrize("prefix", ["D:\\survey\\{}\\", "/Users/ann/{}/", "old/{}/"])
@pytest.mark.parametrize("source", ["set/t.csv", "set/pond/t.csv"])
def test_another_computers_paths_are_matched_by_their_longest_end(tree, prefix, source):
    text = table(*(prefix.format(site) + "A.WAV" for site in SITES))
    root = tree("set/pond/a.wav", "set/wood/a.wav", texts={source: text})
    expected = {"set/pond/a.wav": "frog", "set/wood/a.wav": "wren"}
    assert labelled(read_dataset(root / source), root) == expected


@pytest.mark.filterwarnings("ignore:.*the labels are read from")
@pytest.mark.parametrize("source", ["", "pond/all.txt"])
def test_a_raven_table_of_two_sites_reads_each_from_its_own(tree, source):
    rows = [f"1\t0\t2\tD:\\survey\\{site}\\a.wav\t0\t{label}" for site, label in SITES.items()]
    header = "Selection\tBegin Time (s)\tEnd Time (s)\tBegin Path\tFile Offset (s)\tAnnotation"
    root = tree("pond/a.wav", "wood/a.wav", texts={"pond/all.txt": "\n".join([header, *rows])})
    expected = {"pond/a.wav": "frog", "wood/a.wav": "wren"}
    assert labelled(read_dataset(root / source), root) == expected


@pytest.mark.parametrize("listed", ["wood/a.wav", "wood/b.wav", "pond/c.wav"])
def test_a_missing_file_is_not_read_from_another_site(tree, listed):
    text = table("D:/pond/a.wav", f"D:/{listed}")
    root = tree("wood/a.wav", listed, texts={"t.csv": text})
    dataset = read_dataset(root / "t.csv")
    assert list(labelled(dataset, root)) == [listed]
    assert "row 2: D:/pond/a.wav: no such file" in str(*dataset.problems)


def test_two_paths_never_become_one_file(tree):
    root = tree("a.wav", texts={"t.csv": table("D:/pond/a.wav", "D:/wood/a.wav")})
    with pytest.raises(InputError, match=r"D:/pond/a\.wav: another path fits .*a\.wav as well"):
        read_dataset(root / "t.csv")


def test_an_ambiguous_name_is_refused_with_its_candidates(tree):
    root = tree("pond/a.wav", "wood/a.wav", "wood/b.wav", texts={"t.csv": table("a.wav", "b")})
    dataset = read_dataset(root / "t.csv")
    assert dataset.clips == [root / "wood/b.wav"]
    assert f"could be {root / 'pond/a.wav'}, {root / 'wood/a.wav'}" in str(*dataset.problems)


def test_a_match_by_name_alone_is_told(tree):
    root = tree("card/a.wav", texts={"t.csv": table("D:/pond/a.wav")})
    with pytest.warns(Note, match="matched by name alone"):
        assert read_dataset(root / "t.csv").clips == [root / "card/a.wav"]


def test_a_neighbouring_data_set_is_not_searched(tree):
    root = tree("other/a.wav", texts={"mine/t.csv": table("a.wav")})
    with pytest.raises(InputError, match=r"a\.wav: no such file"):
        read_dataset(root / "mine/t.csv")


@pytest.mark.parametrize("empty", [RAVEN, "", "Start (s),End (s),Common name,File\n"])
def test_a_table_without_rows_marks_a_recording_in_which_nothing_was_heard(tree, empty):
    texts = {"a.Table.1.selections.txt": selections("frog"), "b.Table.1.selections.txt": empty}
    root = tree("a.wav", "b.wav", texts=texts)
    dataset = read_dataset(root)
    assert (dataset.labels, dataset.clips[1]) == (["frog", set()], root / "b.wav")
    assert not dataset.problems


def test_an_empty_table_alone_needs_its_recording(tree):
    root = tree("a.wav", texts={"a.txt": RAVEN, "t.csv": "file,label"})
    dataset = read_dataset(root / "a.txt")
    assert (dataset.clips, dataset.labels) == ([root / "a.wav"], [set()])
    with pytest.raises(InputError, match=r"t\.csv: holds no labels"):
        read_dataset(root / "t.csv")


@pytest.mark.parametrize("header", ["", "filename\tonset\toffset\tevent_label\n"])
def test_an_event_list_names_the_recordings_without_events(tree, header):
    root = tree("a.wav", "b.wav", texts={"t.tsv": f"{header}b.wav\t\t\t\na.wav\t0\t2\tfrog\n"})
    dataset = read_dataset(root / "t.tsv")
    assert (dataset.labels, dataset.clips[0]) == ([set(), "frog"], root / "b.wav")


@pytest.mark.parametrize(
    "name", ["a.BirdNET.results.txt", "a_annotations.csv", "a.segments", "a.ann", "a.wav.txt"]
)
def test_side_files_are_known_by_their_tools_endings(tree, name):
    root = tree("a.wav", texts={name: "0.0\t2.0\tfrog\t0.81\n"})
    assert read_dataset(root).clips == [Excerpt(root / "a.wav", 0, 2)]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("{}/metadata.csv", "file_name,label\na.wav,frog\nb.wav,wren"),
        ("{}/metadata.jsonl", '{"file_name":"a.wav","label":1}\n{"file_name":"b.wav","label":2}'),
        ("{}.csv", "fname,label\na,frog\nb,wren"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*the labels are read from")
def test_a_table_for_training_and_one_for_testing_are_one_split(tree, name, text):
    files = [f"{side}/{stem}.wav" for side in ("train", "test") for stem in "ab"]
    root = tree(*files, texts={name.format(side): text for side in ("train", "test")})
    dataset = read_dataset(root)
    (fold,) = dataset.folds
    sides = [[dataset.clips[index] for index in side] for side in fold]
    assert sides == [[root / file for file in files[:2]], [root / file for file in files[2:]]]
    assert list(dataset.class_counts().values()) == [2, 2]


def test_hugging_faces_table_overrules_the_folders(tree):
    texts = {"metadata.csv": "file_name,label\nmay/a.wav,frog\njune/b.wav,wren"}
    root = tree("may/a.wav", "june/b.wav", texts=texts)
    with pytest.warns(Note, match=r"the labels are read from metadata\.csv"):
        assert read_dataset(root).labels == ["frog", "wren"]


def test_a_folder_with_one_table_is_read_and_with_two_of_the_same_files_refused(tree):
    with pytest.warns(Note, match=r"the labels are read from t\.csv"):
        assert read_dataset(tree("card/a.wav", texts={"t.csv": table("a.wav")})).labels == ["wren"]
    with pytest.raises(InputError, match=r"both label a\.wav: name the label table"):
        read_dataset(tree(texts={"old.csv": table("a.wav")}))


@pytest.mark.skipif(os.name == "nt", reason="Windows has no backslash in a name")
@pytest.mark.parametrize(
    "format", ["predict csv", "predict dcase", "timeline csv", "timeline raven"]
)
def test_our_outputs_read_back_for_a_name_with_a_backslash(tree, format):
    root = tree("a\\b.wav", "a/b.wav")
    command, format = format.split()
    file = str(root / "a\\b.wav")
    if command == "predict":
        lines = prediction_lines(format, [(file, Prediction(0, 1, "x", True, {"x": 1}))], ["x"])
    else:
        lines = segment_lines(format, [(file, [Segment(0, 1, "x", 1)])], 8000)
    dataset = read_dataset(tree(texts={"out.txt": "".join(lines)}) / "out.txt")
    assert labelled(dataset, root) == {"a\\b.wav": "x"}


@pytest.mark.parametrize(
    "texts",
    [
        {"metadata.csv": "file_name,license\ncat/a.wav,CC0\ndog/b.wav,CC0"},
        {"sources.csv": "file,start,end,url\ncat/a.wav,30,40,x.org\ndog/b.wav,0,10,y.org"},
        dict.fromkeys(["cat/a.tsv", "dog/b.tsv"], "start\tend\ttext\n0\t2000\tHello there"),
    ],
)
def test_a_guessed_label_column_does_not_overrule_class_folders(tree, texts):
    with pytest.warns(Note, match="the labels are the folders' names, and .* is not used"):
        assert read_dataset(tree("cat/a.wav", "dog/b.wav", texts=texts)).labels == ["cat", "dog"]


def test_a_guess_that_many_side_files_share_is_told_once(tree):
    texts = dict.fromkeys(["a.csv", "b.csv"], "start,end,call\n0,1,wren")
    with pytest.warns(Note, match=r"a\.csv, .*b\.csv: the label is taken from") as notes:
        assert read_dataset(tree("a.wav", "b.wav", texts=texts)).labels == ["wren", "wren"]
    assert len(notes) == 1


def test_a_detectors_results_are_not_added_to_hand_labels_in_silence(tree):
    texts = {"a.txt": "0\t1\tfrog", "a.BirdNET.results.txt": "0\t3\twren\t0.2"}
    with pytest.warns(Note, match=r"both label a\.wav, and both are used"):
        assert read_dataset(tree("a.wav", texts=texts)).labels == ["wren", "frog"]


def test_a_sample_submission_gives_no_labels(tree):
    texts = {"train.csv": table("a.wav"), "sample_submission.csv": table("b.wav")}
    root = tree("train/a.wav", "test/b.wav", texts=texts)
    with pytest.warns(Note):
        assert read_dataset(root).clips == [root / "train/a.wav"]


@pytest.mark.parametrize("sides", [("dev", "eval"), ("development", "evaluation")])
def test_development_and_evaluation_folders_are_a_split(tree, sides):
    dataset = read_dataset(tree(*(f"{s}/{x}/{s}{x}.wav" for s in sides for x in ("bus", "car"))))
    assert dataset.labels == ["bus", "car", "bus", "car"]
    assert [fold.test.tolist() for fold in dataset.folds] == [[2, 3]]


@pytest.mark.parametrize("name", ["{}.labels", "{}.Table.1.sel", "{}_raven_table.txt"])
def test_side_files_with_another_ending_are_read(tree, name):
    texts = {name.format(f"{site}/a"): selections(label) for site, label in SITES.items()}
    root = tree("pond/a.wav", "wood/a.wav", texts=texts)
    assert read_dataset(root).labels == ["frog", "wren"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a-ann.txt", "0\t2\tfrog"),
        ("a-ann.txt", "frog at two seconds"),
        ("a.json", '{"frog": [0, 2]}'),
        ("a.xml", "<frog/>"),
        ("labels.dat", "file,label\na.wav,frog"),
    ],
)
@pytest.mark.parametrize("label_by", [None, "[ab]"])
def test_a_label_file_that_is_not_used_is_named(tree, name, text, label_by):
    root = tree("pond/a.wav", "wood/b.wav", texts={f"pond/{name}": text})
    with pytest.warns(Note, match=f"the labels are the .* names.* {name}"):
        assert len(read_dataset(root, label_by=label_by).clips) == 2


def test_a_backup_is_named_and_a_picture_is_not(tree):
    texts = {"a.txt": "0\t2\tfrog", "a.txt.bak": "0\t2\ttoad", "a.png": "PNG\0"}
    with pytest.warns(Note, match=r"a\.txt\.bak is not used") as notes:
        assert read_dataset(tree("a.wav", texts=texts)).labels == ["frog"]
    assert len(notes) == 1
