"""What a detector takes as background, and the labels that only it can use."""

import math

import numpy as np
import pytest

from soundscene import Excerpt, InputError, Note, read_dataset
from soundscene.data.dataset import dataset_of
from soundscene.learning.tasks import segmentation

ROWS = "path,start,end,label,rest_of_file\na.wav,1,2,frog,{0}\na.wav,1.5,4,wren,{0}\n"


def test_the_rest_of_a_recording_is_background(tree):
    root = tree("a.wav", "b.wav", texts={"a.txt": "1\t2\tfrog\n1.5\t4\twren\n", "b.txt": ""})
    dataset = read_dataset(root).for_detection()
    assert dataset.clips == [Excerpt(root / "a.wav"), root / "b.wav"]
    assert dataset.labels == [((1, 2, "frog"), (1.5, 4, "wren")), ()]


@pytest.mark.parametrize(
    "table", [ROWS.format("unheard"), ROWS.format("") + "a.wav,5,9,Background"]
)
def test_the_rest_is_left_out_if_the_table_says_so_or_says_what_is_background(tree, table):
    dataset = read_dataset(tree("a.wav", texts={"t.csv": table}) / "t.csv")
    taken = dataset.for_detection()
    assert (taken.clips, list(taken.class_counts())) == (dataset.clips, ["frog", "wren"])
    assert dataset.for_detection("background").labels == [((1, 2, "frog"), (1.5, 4, "wren"))]


def test_the_rest_can_be_ignored_and_a_whole_file_s_label_lasts_throughout(tree):
    dataset = read_dataset(
        tree("a.wav", texts={"t.csv": ROWS.format("") + "a.wav,,,rain"}) / "t.csv"
    )
    assert dataset.for_detection("ignore").clips == dataset.clips
    assert dataset.for_detection().labels[0][0] == (0, math.inf, "rain")


def test_a_recording_in_two_folds_has_no_rest(tree):
    table = "path,start,end,label,fold\na.wav,1,2,frog,1\na.wav,3,4,frog,2\n"
    with pytest.raises(InputError, match="regions in several folds"):
        read_dataset(tree("a.wav", texts={"t.csv": table}) / "t.csv").for_detection()


def test_a_folder_of_what_is_not_a_frog_is_no_class(tree):
    dataset = read_dataset(tree("-frog/a.wav", "frog/b.wav"))
    assert (dataset.labels, dataset.needs_detector) == ([set(), "frog"], True)
    assert read_dataset(tree("-5dB/c.wav")).class_counts() == {"-5dB": 1, "frog": 1}


def test_a_one_hot_table_is_read_as_sets(tree):
    rows = 'file,frog,"wren, winter",fold,gain\na.wav,1,1,0,3\nb.wav,0,0,1,4\nc.wav,0,1.0,1,5\n'
    with pytest.warns(Note, match="a column for each class: frog, wren, winter"):
        dataset = read_dataset(tree("a.wav", "b.wav", "c.wav", texts={"t.csv": rows}) / "t.csv")
    assert dataset.labels == [{"frog", "wren, winter"}, set(), "wren, winter"]
    assert (len(dataset.folds), dataset.columns["gain"]) == (2, ["3", "4", "5"])


def test_a_class_that_a_row_says_is_absent_is_not_learned(tree):
    rows = "file,species,Present\na.wav,frog,1\na.wav,wren,0\nb.wav,frog,no\nb.wav,wren,no\n"
    dataset = read_dataset(tree("a.wav", "b.wav", texts={"t.csv": rows}) / "t.csv")
    assert dataset.labels == ["frog", set()]


def test_a_flag_beside_the_labels_is_no_class(tree):
    rows = "file,species,checked\na.wav,frog,1\nb.wav,wren,0\n"
    assert read_dataset(tree("a.wav", "b.wav", texts={"t.csv": rows}) / "t.csv").labels == [
        "frog",
        "wren",
    ]


@pytest.mark.parametrize(
    ("labels", "seconds", "window"),
    [
        ([(1, 1.1, "a"), (9, 9.2, "a")], 60, 2),
        ([(1, 4, "a"), (9, 12, "a")], 60, 6),
        ([(1, 2, "a"), (9, 10, "a")], 60, 3),
        ([(1, 1.2, "a"), (1.8, 2, "a"), (2.7, 3, "a")], 60, 2),
        ([(0, 50, "a")], 60, 6),
        ("a", 4.5, 4.5),
        ("a", 60, 2),
    ],
)
def test_the_window_follows_the_labelled_events(labels, seconds, window):
    assert segmentation.detection_window(dataset_of(["a"], [labels]), [seconds]) == window


def test_long_recordings_are_cut_and_only_their_background_is_thinned():
    dataset = dataset_of(["a.wav"], [[(299, 302, "frog"), (200_000, 200_001, "frog")]])
    with pytest.warns(Note, match="100% of the labelled sound and 11% of the background"):
        cut, _ = segmentation.cut_to_fit(dataset, [360_000], 1, hop := 1)
    starts = [clip.start for clip, events in zip(cut.clips, cut.labels, strict=True) if events]
    assert starts == [240, 300, 199_980]
    assert 60 * len(cut.clips) / hop < 41_000
    assert np.diff([clip.start for clip in cut.clips]).max() <= 3000
