import pytest

from soundscene import Excerpt, InputError, Note, UsageError, read_dataset

RAVEN = "Selection\tView\tBegin Time (s)\tEnd Time (s)\tAnnotation\n1\tSpectrogram 1\t1\t3\tpark\n"


def sides(dataset):
    return [
        ["".join(dataset.clips[index].stem for index in side) for side in fold]
        for fold in dataset.folds
    ]


@pytest.mark.parametrize(
    "layout", ["{}/a.wav", "{}/wav/a.wav", "{}/raw/a.wav", "unzipped/{}/a.wav", "{0}/{0}/a.wav"]
)
def test_a_class_folder_is_its_label_as_written(tree, layout):
    labels = ["01 - Café", "=1+1", "train"]
    root = tree(*map(layout.format, labels), "__MACOSX/x/a.wav", "README.txt", ".DS_Store")
    dataset = read_dataset(root)
    assert (dataset.labels, dataset.groups) == (labels, [None] * 3)
    assert not dataset.folds
    assert not dataset.problems


def test_one_class_is_enough_to_test_a_model_on(tree):
    assert read_dataset(tree("bus/a.wav", "bus/b.wav")).labels == ["bus", "bus"]


@pytest.mark.parametrize("layout", ["{0}/{1}/{2}.wav", "{1}/{0}/{2}.wav", "x/{0}/y/{1}/{2}.wav"])
@pytest.mark.parametrize(("train", "test"), [("train", "test"), ("Training", "VAL")])
def test_train_beside_test_is_one_fold_and_not_two_classes(tree, layout, train, test):
    files = [(train, "bus", "a"), (train, "train", "b"), (test, "bus", "c"), (test, "train", "d")]
    dataset = read_dataset(tree(*(layout.format(*file) for file in files)))
    assert sides(dataset) == [["ab", "cd"]]
    assert (set(dataset.labels), set(dataset.groups)) == ({"bus", "train"}, {None})


def test_validation_trains_where_there_is_a_test(tree):
    dataset = read_dataset(tree("train/bus/a.wav", "val/park/b.wav", "test/bus/c.wav"))
    assert sides(dataset) == [["ab", "c"]]


def test_numbered_fold_folders_are_folds(tree):
    dataset = read_dataset(tree("fold2/bus/a.wav", "fold2/park/b.wav", "fold10/bus/c.wav"))
    assert sides(dataset) == [["c", "ab"], ["ab", "c"]]


def test_a_folder_between_class_and_file_is_a_group_across_classes(tree):
    dataset = read_dataset(tree("bus/s1/a.wav", "bus/s2/day1/b.wav", "park/c.wav", "park/s1/d.wav"))
    assert (dataset.groups, dataset.grouping) == (["s1", "s2", None, "s1"], "subfolder")


def test_a_file_outside_the_class_folders_costs_only_itself(tree):
    dataset = read_dataset(tree("bus/a.wav", "park/b.wav", "stray.wav"))
    assert dataset.labels == ["bus", "park"]
    assert "stray.wav: is not in a class folder" in str(*dataset.problems)


def test_a_table_that_is_not_used_is_mentioned(tree):
    with pytest.warns(Note, match=r"to use labels\.csv, name it"):
        read_dataset(tree("site1/a.wav", "site2/b.wav", "labels.csv"))


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (["notes.txt"], "no audio files"),
        (["a.wav", "b.wav"], "no class folders"),
        (["train/a.wav", "test/b.wav"], "no class folders"),
        (["audio/a.wav", "labels.csv"], r"name the label table itself \(labels\.csv\)"),
        (["train/bus/a.wav", "test/bus/b.wav", "extra/bus/c.wav"], "cannot tell if extra is"),
    ],
)
def test_a_folder_without_clear_classes_is_refused(tree, files, cause):
    with pytest.raises(InputError, match=cause):
        read_dataset(tree(*files))


def test_a_source_that_is_no_data_set_is_refused(tree):
    root = tree("a.wav")
    with pytest.raises(InputError, match="no such file or folder"):
        read_dataset(root / "nowhere")
    with pytest.raises(InputError, match="is one recording"):
        read_dataset(root / "a.wav")


def test_group_by_takes_the_first_capture_or_the_whole_match(tree):
    root = tree("bus/x/a001_0_30-mic1.wav", "park/y/b-mic2.wav")
    assert read_dataset(root, group_by=r"-mic(\d)").groups == ["1", "2"]
    assert read_dataset(root, group_by=r"/[xy]/").groups == ["/x/", "/y/"]


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [("mic(", "not a regular expression"), (r"mic\d", r"no group in .*b\.wav")],
)
def test_group_by_must_be_valid_and_match_every_file(tree, pattern, cause):
    with pytest.raises(UsageError, match=cause):
        read_dataset(tree("bus/mic1.wav", "park/b.wav"), group_by=pattern)


def test_recordings_take_their_labels_from_the_files_beside_them(tree):
    texts = {"a_labels.txt": "0\t2\tbus\n", "b.1.Table.1.selections.txt": RAVEN, "c.txt": "Windy"}
    root = tree("a.wav", "b.1.flac", "b.flac", "c.wav", "README.txt", texts=texts)
    with pytest.warns(Note, match=r"for want of a label file: b\.flac"):
        dataset = read_dataset(root)
    assert dataset.clips == [Excerpt(root / "a.wav", 0, 2), Excerpt(root / "b.1.flac", 1, 3)]
    assert dataset.labels == ["bus", "park"]
    assert "c.txt: holds no labels" in str(*dataset.problems)


def test_a_stray_side_file_does_not_take_over_class_folders(tree):
    root = tree("bus/a.wav", "bus/b.wav", "park/c.wav", texts={"bus/a.txt": "0\t2\thorn\n"})
    with pytest.warns(Note, match=r"a\.txt is not used"):
        assert read_dataset(root).labels == ["bus", "bus", "park"]


@pytest.mark.parametrize("names", [("training_data", "testing_data"), ("audio-train", "TestSet")])
def test_split_folders_of_named_files_need_label_by(tree, names):
    root = tree(*(f"{name}/{label}_{n}.wav" for n, name in enumerate(names) for label in "ab"))
    with pytest.raises(InputError, match="--label-by"):
        read_dataset(root)
    dataset = read_dataset(root, label_by="(a|b)_")
    assert (dataset.class_counts(), sides(dataset)) == ({"a": 2, "b": 2}, [["a_0b_0", "a_1b_1"]])


def test_scenes_that_start_like_a_split_are_classes(tree):
    root = tree("test_tone/a.wav", "train_station/b.wav")
    assert read_dataset(root).labels == ["test_tone", "train_station"]


def test_label_by_looks_only_at_the_name_and_reports_files_that_it_misses(tree):
    root = tree("owl/1-frog.wav", "owl/2.wav")
    dataset = read_dataset(root, label_by="[a-z]{4}$")
    assert dataset.labels == ["frog"]
    assert "2.wav: --label-by '[a-z]{4}$' finds no class" in str(*dataset.problems)
    with pytest.raises(UsageError, match="finds no class in"):
        read_dataset(root, label_by="owl")
