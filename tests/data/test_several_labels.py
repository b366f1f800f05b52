import numpy as np
import pytest

from soundscene import Note, UsageError, read_dataset
from soundscene.data.dataset import dataset_of

BOTH = frozenset({"frog", "wren"})


@pytest.fixture(params=["cells", "folders"])
def labels_of(tree, request):
    def read(*texts):
        if request.param == "folders":
            dataset = read_dataset(tree(*(f"{text}/{n}.wav" for n, text in enumerate(texts))))
        else:
            rows = [f'{n}.wav,"{text}"' for n, text in enumerate(texts)]
            files = (f"{n}.wav" for n in range(len(texts)))
            root = tree(*files, texts={"t.csv": "\n".join(["file,label", *rows])})
            dataset = read_dataset(root / "t.csv")
        by_number = dict(zip((int(c.stem) for c in dataset.clips), dataset.labels, strict=True))
        return [by_number[n] for n in range(len(texts))]

    return read


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "text", ["frog,wren", "wren; frog;", "frog, wren", "frog+wren", "['frog', 'wren']"]
)
def test_a_list_is_both_labels_and_no_third_class(labels_of, text):
    assert labels_of("frog", "wren", text) == ["frog", "wren", BOTH]


def test_a_list_may_hold_classes_that_never_come_alone(labels_of):
    assert labels_of("frog,wren", "owl;owl") == [BOTH, "owl"]


@pytest.mark.filterwarnings("error")
def test_a_name_that_merely_holds_a_comma_stays_one_label(labels_of):
    names = ["Hawk, Red-tailed", "Hawk, Cooper's", "1,000 Hz", "R&B", "[noise]", "frog", "wren"]
    *same, both, mixed = labels_of(*names, "frog, wren", "frog; Hawk, Red-tailed")
    assert (same, both, mixed) == (names, BOTH, {"frog", "Hawk, Red-tailed"})


def test_a_comma_after_a_class_is_kept_and_told(labels_of):
    with pytest.warns(Note, match="one class each: 'Hawk, Red-tailed'; put a semicolon"):
        assert labels_of("Hawk", "Hawk, Red-tailed") == ["Hawk", "Hawk, Red-tailed"]


def test_a_proven_separator_splits_off_a_new_class_and_tells(labels_of):
    with pytest.warns(Note, match="several labels: 'frog, owl'"):
        assert labels_of("frog", "wren", "frog, wren", "frog, owl")[-1] == {"frog", "owl"}


def test_labels_of_one_region_add_up(tree):
    root = tree("a.wav", texts={"a.txt": "0\t3\tfrog\t0.8\n0\t3\twren\t0.6\n3\t6\tfrog\t0.9\n"})
    dataset = read_dataset(root)
    assert (dataset.labels, dataset.class_counts()) == ([BOTH, "frog"], {"frog": 2, "wren": 1})


def test_a_set_is_kept_only_for_no_label_or_several():
    labels = [{np.int64(2), 10}, set(), {2}, 3]
    dataset = dataset_of(list("abcd"), labels, folds=[1, 1, 2, 2])
    assert dataset.labels == [frozenset({2, 10}), frozenset(), 2, 3]
    assert list(dataset.class_counts().items()) == [(2, 2), (3, 1), (10, 1)]
    assert [fold.test.tolist() for fold in dataset.folds] == [[0, 1], [2, 3]]
    with pytest.raises(UsageError, match="all strings or all numbers"):
        dataset_of(["a"], [{1, "frog"}])


def test_a_clip_keeps_those_of_its_labels_that_were_trained_on():
    dataset, others = dataset_of(list("abc"), [BOTH, "wren", "frog"]).in_classes(["frog", "owl"])
    assert (dataset.clips, dataset.labels, others) == (["a", "c"], ["frog", "frog"], ["wren"])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["R&amp;B", "caf&#233;", "Engine (idle,rev)", "dog [a;b]", "R&B"])
def test_a_mark_in_an_entity_or_in_brackets_separates_nothing(labels_of, name):
    assert labels_of(name, f"{name};rock", f"rock,{name}") == [name, *[{name, "rock"}] * 2]


def test_a_list_of_numpy_strings_is_its_items(labels_of):
    assert labels_of("[np.str_('frog'), np.str_('wren')]") == [BOTH]


def test_a_json_list_is_read_with_its_escapes(tree):
    root = tree("a.wav", texts={"t.tsv": 'file\tlabel\na.wav\t["caf\\u00e9", "\\"x\\""]'})
    assert read_dataset(root / "t.tsv").labels == [{"café", '"x"'}]


def test_numbers_that_may_be_a_list_are_told(labels_of):
    with pytest.warns(Note, match="one class each: '1,2', '2,3'"):
        assert labels_of("1,2", "2,3") == ["1,2", "2,3"]
