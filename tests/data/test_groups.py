from itertools import combinations, product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from soundscene import Excerpt, Note
from soundscene.data.dataset import dataset_of


def groups_of(*paths, labels=None, given=None):
    return dataset_of(paths, labels or ["x"] * len(paths), given).groups


@pytest.mark.parametrize(
    ("name", "group"),
    [
        ("a001_0_30", "a001"),
        ("street_traffic-lyon-1001-40001-a", "lyon-1001"),
        ("bus-lyon-1001-40001-7-s3", "lyon-1001"),
        ("1-100032-A", "100032"),
        ("5-137-B-32", "137"),
        ("22883-7-100-0", "22883"),
        ("0.912_pond_2_4.50s_6.00s", "pond_2"),
    ],
)
def test_naming_schemes_are_known_wherever_they_appear(name, group):
    assert groups_of(f"any/{name}.ogg", Excerpt(f"{name}.wav", 0, 1), "z.wav") == [group] * 2 + [
        None
    ]


@pytest.mark.parametrize(
    "names",
    [
        ["bus_0_1", "bus_1_1"],
        [f"bus_{place}_{take}" for place, take in product(range(5), repeat=2)],
        ["bus_1_2", "bus_1_3", "bus_1_4"],
        ["SITE_20240101_120000", "SITE_20240101_130000"],
        ["SITE_240101_120000", "SITE_120000_240101"],
        ["2024-1-15-3", "2024-01-15-3", "1-2-3-4", "bus-stop-1-2", "rain-1", "7"],
    ],
)
def test_ordinary_names_are_not_mistaken_for_a_scheme(names):
    assert set(groups_of(*(f"{name}.wav" for name in names))) == {None}


def test_names_whose_times_follow_on_are_pieces_of_a_recording():
    names = ["old_town_0_10.wav", "old_town_10_20.wav", "old_town_20_27.wav", "quay_3_4.wav"]
    assert groups_of(*names) == ["old_town"] * 3 + [None]


@pytest.mark.parametrize("labels", [["bus", "bus", "train", "train"], [7, 7, 3, 3]])
@pytest.mark.parametrize("layout", ["{}/{}/a.wav", "/train/{}/wav/{}/a.wav", "{}/raw/{}/x/a.wav"])
def test_the_class_level_is_found_whatever_the_labels_are_called(labels, layout):
    paths = [layout.format(*place) for place in product(["bus", "train"], ["s1", "s2"])]
    assert groups_of(*paths, labels=labels) == ["s1", "s2", "s1", "s2"]


def test_class_folders_may_be_numbered_or_lie_at_several_depths():
    assert groups_of("0/1/a.wav", "0/2/a.wav", "1/1/a.wav", labels=[0, 0, 1]) == ["1", "2", "1"]
    paths = "old/bus/s1/a.wav", "old/bus/s2/a.wav", "new/2024/park/s1/a.wav"
    assert groups_of(*paths, labels=["bus", "bus", "park"]) == ["s1", "s2", "s1"]


def test_a_few_corrected_labels_do_not_lose_the_groups():
    places = list(product(["bus", "park"], ["s1", "s2"], range(5)))
    labels = ["park"] + [label for label, _, _ in places[1:]]
    paths = ["{}/{}/{}.wav".format(*place) for place in places]
    assert groups_of(*paths, labels=labels) == [site for _, site, _ in places]


def test_a_folder_above_all_clips_is_no_class_folder():
    paths = "/home/ann/set/a.wav", "/home/ann/set/b.wav"
    assert groups_of(*paths, labels=["home", "bus"]) == [None, None]


def test_given_groups_win_over_guessed_ones():
    assert groups_of("a001_0_30.wav", "a001_30_60.wav", given=[1, 2]) == ["1", "2"]


def test_a_clip_without_a_given_group_stays_with_its_recording():
    with pytest.warns(Note, match=r"no group for a001_30_60\.wav, z\.wav"):
        groups = groups_of("a001_0_30.wav", "a001_30_60.wav", "z.wav", given=["s1", None, None])
    assert groups == ["s1", "s1", None]


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=1, max_size=8))
def test_clips_share_a_group_exactly_if_names_and_folders_link_them(links):
    paths = [f"bus/s{site}/a00{recording}_0_30.wav" for site, recording in links]
    *groups, _ = groups_of(*paths, "park/z.wav", labels=["bus"] * len(paths) + ["park"])
    linked = [{index} for index in range(len(links))]
    for i, j in combinations(range(len(links)), 2):
        if links[i][0] == links[j][0] or links[i][1] == links[j][1]:
            merged = linked[i] | linked[j]
            linked = [merged if index in merged else old for index, old in enumerate(linked)]
    assert [{j for j, other in enumerate(groups) if other == one} for one in groups] == linked
