import numpy as np
import pytest

from soundscene import Audio, UsageError
from soundscene.data.dataset import dataset_of

CLIPS = ["a.wav", "b.wav", "c.wav", "d.wav"]


def sides(dataset):
    return [[side.tolist() for side in fold] for fold in dataset.folds]


def test_arrays_become_plain_python():
    dataset = dataset_of(np.array(CLIPS), np.arange(4), np.array([5, 5, 6, 6]))
    assert [type(dataset.clips[0]), type(dataset.labels[0])] == [str, int]
    assert dataset.groups == ["5", "5", "6", "6"]


def test_clips_in_memory_have_no_known_group():
    dataset = dataset_of([Audio(np.zeros(100), 8000)] * 2, [False, True])
    assert (dataset.groups, dataset.grouping) == ([None, None], "")


@pytest.mark.parametrize(
    "folds",
    [
        np.array([0, 1, 0, 1]),
        ["x", "y", "x", "y"],
        [([1, 3], [0, 2]), ([0, 2], [1, 3])],
        np.array([([1, 3], [0, 2]), ([0, 2], [1, 3])]),
    ],
)
def test_folds_are_ids_or_pairs_of_indices(folds):
    dataset = dataset_of(CLIPS, range(4), folds=iter(folds))
    assert sides(dataset) == [[[1, 3], [0, 2]], [[0, 2], [1, 3]]]


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ({"clips": "a.wav"}, "clips must be a list or an array, got one str"),
        ({"clips": set(CLIPS)}, "got one set"),
        ({"clips": []}, "clips is empty"),
        ({"clips": np.zeros((4, 100))}, r"clips\[0\] must be a path, Audio"),
        ({"labels": [1, 2]}, "labels must have one item per clip, got 2 for 4"),
        ({"labels": [1, None, 1, 2]}, r"labels\[1\] must be a string or a number"),
        ({"labels": np.array([1, 1, np.nan, 2])}, r"labels\[2\] .* got nan"),
        ({"labels": np.eye(4)}, r"labels\[0\] must be"),
        ({"labels": [1, "1", 2, 2]}, "all strings or all numbers"),
        ({"groups": [1]}, "groups must have one item per clip"),
        ({"folds": 5}, "folds must be a list"),
        ({"folds": [1, 1, 1, 1]}, "two folds or more"),
        ({"folds": [1, None, 2, 2]}, r"folds\[1\] must be a fold id"),
        ({"folds": [([0], [])]}, "neither of them empty"),
        ({"folds": [([0], [4])]}, "indices from 0 to 3"),
        ({"folds": [([0, 1], [1])]}, "trains and tests on clip 1"),
    ],
)
def test_wrong_arguments_are_named(wrong, cause):
    with pytest.raises(UsageError, match=cause):
        dataset_of(**{"clips": CLIPS, "labels": [1, 1, 2, 2]} | wrong)


def test_a_subset_keeps_each_clip_in_its_folds():
    subset = dataset_of(CLIPS, range(4), list("wxyz"), folds=[1, 2, 3, 1]).subset([3, 2, 0])
    assert (subset.labels, subset.groups) == ([3, 2, 0], ["z", "y", "w"])
    assert sides(subset) == [[[1], [0, 2]], [[0, 2], [1]]]
