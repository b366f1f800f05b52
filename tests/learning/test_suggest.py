"""Choosing what to label."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA
from sklearn.preprocessing import normalize
from support import RATE, scenes, spectrogram

from soundscene import Audio, UsageError, suggest
from soundscene.learning import suggest as suggestion
from soundscene.learning.coverage import cover, directions, outliers, similarities


@pytest.fixture(scope="module")
def archive():
    """Mostly rain and traffic, with two rare sounds."""
    return scenes({"rain": 30, "traffic": 24, "birdsong": 3, "machine_room": 3})


def plain_cover(similar, covered, weights, count):
    chosen = []
    for _ in range(min(count, len(similar))):
        now = np.max([covered, *similar[chosen]], axis=0)
        gains = weights * (np.maximum(similar, now) @ weights - now @ weights)
        gains[chosen] = -1
        chosen.append(int(gains.argmax()))
    return chosen


@given(st.integers(1, 40), st.integers(0, 45), st.integers(0, 2**32 - 1))
def test_the_lazy_search_chooses_as_the_plain_one_does(size, count, seed):
    rng = np.random.default_rng(seed)
    units = normalize(rng.normal(size=(size, 5)))
    arguments = similarities(units, units), 0.8 * rng.random(size), 0.1 + rng.random(size), count
    assert cover(*arguments) == plain_cover(*arguments)


@given(st.integers(0, 30), st.integers(0, 35), st.integers(0, 2**32 - 1))
def test_each_outlier_is_the_farthest_from_all_before_it(size, count, seed):
    points, known = np.split(np.random.default_rng(seed).normal(size=(size + 2, 3)), [size])
    chosen = outliers(points, known, count)
    assert len(set(chosen)) == min(size, count)
    for number, point in enumerate(chosen):
        assert point == cdist(points, [*known, *points[chosen[:number]]]).min(axis=1).argmax()


def test_a_lone_sound_is_on_the_first_screen():
    clips, _ = scenes({"rain": 50, "seashore": 50, "birdsong": 1})
    assert 100 in suggest(clips, count=6)


def test_directions_are_those_of_an_exact_pca():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(300, 200)) * 0.95 ** np.arange(200) + 5
    pca = PCA(64, svd_solver="full").fit(rows)
    exact = normalize(pca.transform(rows) / np.sqrt(pca.singular_values_))
    ours = directions(rows.astype(np.float32), seed=0)
    np.testing.assert_allclose(ours @ ours.T, exact @ exact.T, atol=2e-3)


def test_without_labels_the_first_few_hold_every_sound(archive):
    clips, truth = archive
    chosen = suggest(clips, [None] * len(clips), 8)
    assert len(set(chosen)) == 8
    assert {truth[index] for index in chosen} == set(truth)


def test_with_labels_it_turns_to_the_sounds_that_have_none(archive):
    clips, truth = archive
    labels = [name if index in (0, 1, 2, 30, 31, 32) else None for index, name in enumerate(truth)]
    chosen = suggest(clips, labels, 4)
    assert all(labels[index] is None for index in chosen)
    assert {"birdsong", "machine_room"} <= {truth[index] for index in chosen}


def test_it_prefers_the_clips_between_two_classes():
    rng, places = np.random.default_rng(0), np.linspace(-1, 1, 61)
    clips = [spectrogram(rng, place * np.linspace(-2, 2, 60)) for place in places]
    labels = [bool(place > 0) if abs(place) > 0.85 else None for place in places]
    assert abs(places[suggest(clips, labels, 5)]).mean() < 0.25  # By chance it would be 0.43.


def test_sets_numbers_and_nan_are_labels_like_any_other(archive):
    clips = archive[0][25:35]
    expected = suggest(clips, ["a", *[None] * 8, "b"], 3)
    assert suggest(clips, np.array([0, *[np.nan] * 8, 1]), 3) == expected
    assert suggest(clips, [{"a", "b"}, *[""] * 8, {"c", "d"}], 3) == expected
    assert sorted(suggest(clips, [{"a"}, *[None] * 8, set()], 10)) == list(range(1, 9))


def test_silence_and_labelled_clips_are_never_chosen(archive):
    clips = [Audio(np.zeros(RATE), RATE), *archive[0][:3]]
    assert sorted(suggest(clips, [None, "rain", None, None], 10)) == [2, 3]
    assert (
        suggest(clips, ["a"] * 4, 10) == suggest(clips[:1], [None], 1) == suggest([], [], 1) == []
    )


def test_a_large_archive_is_sampled(archive, monkeypatch):
    monkeypatch.setattr(suggestion, "MOST_CANDIDATES", 10)
    described, audible_rows = [], suggestion.audible_rows
    monkeypatch.setattr(
        suggestion,
        "audible_rows",
        lambda *given: described.extend(given[0]) or audible_rows(*given),
    )
    clips, truth = archive
    chosen = suggest(clips, [*truth[:2], *[None] * 58], 3)
    assert len(described) == 12
    assert all(clips[index] in described for index in [0, 1, *chosen])


@pytest.mark.parametrize(
    ("labels", "count", "cause"),
    [
        ([None], 1, "one item per clip"),
        ([None, None], -1, "count must"),
        ([[1], None], 1, "labels"),
    ],
)
def test_a_wrong_call_is_named(archive, labels, count, cause):
    with pytest.raises(UsageError, match=cause):
        suggest(archive[0][:2], labels, count)
