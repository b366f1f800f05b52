import pytest

from soundscene import InputError, Note, read_dataset
from soundscene.data.dataset import dataset_of

TUT = [f"audio/a00{n}_0_30.wav\t{'cafe/restaurant' if n % 2 else 'home'}\n" for n in range(4)]
TUT_FOLDS = {
    f"evaluation_setup/fold{n + 1}_{side}.txt": "".join(rows)
    for n in range(4)
    for side, rows in {"train": TUT[:n] + TUT[n + 1 :], "evaluate": TUT[n : n + 1]}.items()
}
ROUEN = {
    "relation_wav_examples.txt": "bus1.wav \t 1\nmetro_rouen12.wav \t 3\nmetro-rouen2.wav \t 2\n",
    "fold3026-matrices_Learn.txt": " 1.0000000e+00 2.0000000e+00\n" * 20,
    "fold3026-matrices_Test.txt": " 3.0000000e+00\n" * 20,
}


def held_out(dataset):
    return [[dataset.groups[index] for index in fold.test] for fold in dataset.folds]


@pytest.mark.parametrize("meta", [{}, {"meta.txt": "".join(TUT)}])
def test_tut_has_its_four_folds_with_or_without_meta(tree, meta):
    root = tree(texts={f"TUT/{name}": text for name, text in (TUT_FOLDS | meta).items()})
    dataset = read_dataset(root)
    assert held_out(dataset) == [["a000"], ["a001"], ["a002"], ["a003"]]
    assert set(dataset.labels) == {"cafe/restaurant", "home"}
    assert root / "TUT/audio/a000_0_30.wav" in dataset.clips


@pytest.mark.parametrize("name", ["meta.txt", "evaluation_setup/evaluate.txt"])
def test_a_tut_evaluation_set_has_no_folds(tree, name):
    dataset = read_dataset(tree(texts={name: "audio/1.wav\tbus\naudio/2.wav\thome\n"}))
    assert (dataset.labels, dataset.groups, dataset.folds) == (["bus", "home"], [None] * 2, [])


@pytest.mark.parametrize("source", ["", "evaluation_setup/evaluate.txt"])
@pytest.mark.parametrize("year", [2016, 2017])
def test_a_tut_evaluation_set_is_grouped_by_its_original_paths(tree, year, source):
    originals = ["audio/a042_53_83.wav", "audio/b001_0_30.wav", "audio/a042_83_113.wav"]
    clips = {f"audio/{n}.wav": original for n, original in enumerate(originals)}
    plain = "".join(f"{clip}\tbus\n" for clip in clips)
    lists = {"evaluate.txt": "".join(f"{clip}\tbus\t{old}\n" for clip, old in clips.items())}
    if year == 2017:
        lists = {"evaluate.txt": plain, "map.txt": "".join(f"{o}\t{c}\n" for c, o in clips.items())}
    texts = {f"evaluation_setup/{name}": text for name, text in lists.items()}
    dataset = read_dataset(tree(*clips, texts=texts | {"meta.txt": plain}) / source)
    assert dataset.groups == ["a042", "b001", "a042"]


def test_fsd50k_has_sets_of_labels_and_tests_on_its_evaluation_part(tree):
    texts = {
        "FSD50K.ground_truth/dev.csv": 'fname,labels,split\n1,"Bark,Dog",train\n2,Bell,val',
        "FSD50K.ground_truth/eval.csv": "fname,labels\n3,Bell",
    }
    files = "FSD50K.dev_audio/1.wav", "FSD50K.dev_audio/2.wav", "FSD50K.eval_audio/3.wav"
    root = tree(*files, texts=texts)
    dataset = read_dataset(root)
    assert dataset.clips == [root / file for file in files]
    assert dataset.labels == [{"Bark", "Dog"}, "Bell", "Bell"]
    assert [fold.test.tolist() for fold in dataset.folds] == [[2]]
    with pytest.warns(Note, match="matched by name alone, in .*dev_audio"):
        assert read_dataset(root / "FSD50K.ground_truth/dev.csv").labels == dataset.labels[:2]


def test_a_tau_clip_may_be_on_neither_side(tree):
    rows = [f"audio/bus-lyon-{n}-{n}-a.wav\tbus\tlyon-{n}\n" for n in range(3)]
    lists = {
        "meta.csv": rows,
        "evaluation_setup/fold1_train.csv": rows[:1],
        "evaluation_setup/fold1_evaluate.csv": rows[2:],
    }
    header = "filename\tscene_label\tidentifier\n"
    dataset = read_dataset(tree(texts={n: header + "".join(rows) for n, rows in lists.items()}))
    assert (dataset.folds[0].train.tolist(), held_out(dataset)) == ([0], [["lyon-2"]])
    assert (dataset.columns["device"], dataset.columns["city"]) == (["a"] * 3, ["lyon"] * 3)


@pytest.mark.parametrize("source", ["", "metadata/UrbanSound8K.csv"])
def test_urbansound_clips_are_whole_files_in_their_folds(tree, source):
    text = (
        "slice_file_name,fsID,start,end,salience,fold,classID,class\n"
        "101-3-0-0.wav,101,58.5,62.5,1,10,3,dog_bark\n102-8-0-0.wav,102,0,4,1,2,8,siren\n"
    )
    root = tree(texts={"metadata/UrbanSound8K.csv": text})
    dataset = read_dataset(root / source)
    assert dataset.clips[0] == root / "audio/fold10/101-3-0-0.wav"
    assert (dataset.labels, held_out(dataset)) == (["dog_bark", "siren"], [["102"], ["101"]])


def test_esc50_is_grouped_by_source(tree):
    text = (
        "filename,fold,target,category,esc10,src_file,take\n"
        "1-7-A-0.wav,1,0,dog,True,7,A\n2-8-A-10.wav,2,10,rain,True,8,A\n"
    )
    dataset = read_dataset(tree(texts={"meta/esc50.csv": text}))
    assert (dataset.labels, held_out(dataset)) == (["dog", "rain"], [["7"], ["8"]])


def test_part_of_esc10_keeps_the_folds_that_it_has(tree):
    assert not read_dataset(tree("Dog/2-71-A.ogg", "Rain/2-72-A.ogg")).folds
    dataset = read_dataset(tree("Dog/4-73-A.ogg", "Dog/4-73-B.ogg"))
    assert held_out(dataset) == [["71", "72"], ["73", "73"]]
    assert dataset.folding == "the official ESC-10 folds"


def test_rouen_has_twenty_splits_and_one_spelling_a_class(tree):
    root = tree(texts=ROUEN)
    dataset = read_dataset(root)
    assert dataset.labels == ["bus", "metro-rouen", "metro-rouen"]
    assert dataset.clips[1] == root / "data_rouen/metro_rouen12.wav"
    assert [(f.train.tolist(), f.test.tolist()) for f in dataset.folds] == [([0, 2], [1])] * 20


@pytest.mark.parametrize(
    ("texts", "cause"),
    [
        (ROUEN | {"fold3026-matrices_Test.txt": "9\n" * 20}, "not a clip's id"),
        (ROUEN | {"fold3026-matrices_Test.txt": "3\n"}, "20 splits to learn but 1 to test"),
        (ROUEN | {"relation_wav_examples.txt": "bus1.wav\n"}, "not a file's name and its id"),
        ({"evaluation_setup/fold1_train.txt": TUT[0]}, r"fold1_evaluate\.txt: cannot be read"),
    ],
)
def test_damaged_metadata_is_refused(tree, texts, cause):
    with pytest.raises(InputError, match=cause):
        read_dataset(tree(texts=texts))


@pytest.mark.parametrize(
    ("folder", "clips", "classes", "groups", "test_sizes"),
    [
        ("esc10", 400, 10, 304, [80] * 5),
        ("esc50", 2000, 50, 1524, [400] * 5),
        ("layouts/tut2016", 1170, 15, 177, [290, 290, 298, 292]),
        ("layouts/tut2017", 4680, 15, 248, []),
        ("layouts/tau2019", 14400, 10, 514, [4185]),
        (
            "layouts/urbansound8k",
            8732,
            10,
            1297,
            [873, 888, 925, 990, 936, 823, 838, 806, 816, 837],
        ),
    ],
)
def test_real_metadata_gives_the_real_counts(real_data, folder, clips, classes, groups, test_sizes):
    dataset = read_dataset(real_data / folder)
    counts = len(dataset.clips), len(set(dataset.labels)), len(set(dataset.groups))
    assert counts == (clips, classes, groups)
    assert [len(fold.test) for fold in dataset.folds] == test_sizes
    assert not dataset.problems
    assert dataset_of(dataset.clips, dataset.labels).groups == dataset.groups


def test_no_recording_is_on_both_sides_of_a_real_tut_2016_fold(real_data):
    dataset = read_dataset(real_data / "layouts/tut2016")
    for fold in dataset.folds:
        train, test = ({dataset.groups[index] for index in side} for side in fold)
        assert train.isdisjoint(test)
        assert len(fold.train) + len(fold.test) == 1170
