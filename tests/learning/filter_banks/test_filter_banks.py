import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

from soundscene import (
    FDAFilterBank,
    InputError,
    LearnedFilterBank,
    PCAFilterBank,
    UniformFilterBank,
    UsageError,
)
from soundscene.features.pooling import filter_centres, uniform_filters, unit_columns
from soundscene.learning.filter_banks import discriminant, nonnegative

every_bank = pytest.mark.parametrize(
    "bank_type", [LearnedFilterBank, UniformFilterBank, PCAFilterBank, FDAFilterBank]
)


def bumps(centres, bands=48):
    return np.exp(-0.5 * ((np.arange(bands)[:, None] - centres) / 2) ** 2)


def planted(centres, n_classes=4, values=5, clips=400):
    """Noise, plus a pattern for each class in the bands around `centres`."""
    rng = np.random.default_rng(0)
    y = np.arange(clips) % n_classes
    patterns = rng.normal(size=(n_classes, len(centres), values))
    return rng.normal(size=(clips, 48, values)) + (bumps(centres) @ patterns)[y], y


def is_single_peaked(weights):
    peak = weights.argmax()
    return (np.diff(weights[: peak + 1]) >= 0).all() and (np.diff(weights[peak:]) <= 0).all()


@pytest.mark.filterwarnings("ignore:The number of unique classes")
@given(
    n_classes=st.integers(2, 50),
    clips_per_class=st.integers(1, 3),
    bands=st.integers(1, 60),
    values=st.integers(1, 6),
    constant_share=st.sampled_from([0, 0.3, 1]),
    smoothness=st.floats(0, 100),
    n_filters=st.none() | st.integers(1, 70),
)
@example(2, 2, 84, 31, 0, 10, None)
@example(50, 2, 84, 31, 0.3, 100, None)
@example(50, 1, 60, 1, 0, 0, None)
@example(3, 2, 20, 2, 1, 0, None)
def test_filters_are_finite_non_negative_single_peaked_apart_and_repeatable(
    n_classes, clips_per_class, bands, values, constant_share, smoothness, n_filters
):
    rng = np.random.default_rng(0)
    y = np.repeat(np.arange(n_classes), clips_per_class)
    X = rng.normal(size=(len(y), bands, values))
    X[:, rng.random(bands) < constant_share] = 0.1
    bank = LearnedFilterBank(n_filters, smoothness)
    filters = bank.fit(X, y).filters_
    assert np.isfinite(filters).all()
    assert (filters >= 0).all()
    assert all(map(is_single_peaked, filters.T))
    assert np.triu(filters.T @ filters, 1).max() <= 0.4
    assert (np.diff(filters.argmax(axis=0)) >= 0).all()
    np.testing.assert_allclose(np.linalg.norm(filters, axis=0), 1)
    np.testing.assert_array_equal(clone(bank).fit(X, y).filters_, filters)


@pytest.mark.parametrize(("n_classes", "values"), [(2, 5), (4, 5), (8, 1), (50, 5)])
@pytest.mark.parametrize("smoothness", [1, 10])
def test_planted_bands_are_found(n_classes, values, smoothness):
    centres = [9, 22, 39]
    bank = LearnedFilterBank(3, smoothness).fit(*planted(centres, n_classes, values))
    likeness = unit_columns(bumps(centres)).T @ bank.filters_
    assert (likeness.max(axis=1) > 0.85).all()
    np.testing.assert_allclose(
        bank.filters_.argmax(axis=0)[likeness.argmax(axis=1)], centres, atol=1
    )


def test_a_filter_with_two_peaks_is_split():
    rng = np.random.default_rng(0)
    y = np.arange(400) % 2
    X = rng.normal(size=(400, 48)) + np.outer(y, bumps([10, 35]).sum(axis=1))
    bank = LearnedFilterBank(1, smoothness=1).fit(X, y)
    assert bank.unsplit_filters_.shape == (48, 1)
    np.testing.assert_allclose(filter_centres(bank.filters_, np.arange(48)), [10, 35], atol=1)


def test_smoothness_makes_filters_smoother():
    X, y = planted([9, 22, 39])
    banks = [LearnedFilterBank(3, eta).fit(X, y).unsplit_filters_ for eta in (0, 1, 100)]
    roughness = [np.trace(W.T @ nonnegative.smoothness_matrix(48) @ W) for W in banks]
    assert roughness == sorted(roughness, reverse=True)


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_the_unit_and_offset_of_the_data_make_no_difference(scale):
    X, y = planted([9, 22, 39])
    expected = LearnedFilterBank(3).fit(X, y).filters_
    filters = LearnedFilterBank(3).fit((X + 100) * scale, y).filters_
    np.testing.assert_allclose(filters, expected, atol=1e-6)


def test_trivial_modes_go_but_a_filter_keeps_its_highest():
    filters = np.array([[0, 9, 0, 1, 0, 8], [1, 1, 1, 1, 1, 1]], float).T
    expected = np.array([[0, 9, 0, 0, 0, 8], [1, 1, 1, 1, 1, 1]], float).T
    np.testing.assert_allclose(nonnegative.without_trivial_modes(filters), unit_columns(expected))


def test_near_duplicates_merge_into_one_peak():
    filters = unit_columns(np.array([[3, 1, 1, 1, 0], [1, 1, 1, 3, 0], [0, 0, 0, 0, 1]], float).T)
    expected = np.array([[1, 1, 1, 1, 0], [0, 0, 0, 0, 2]]).T / 2
    np.testing.assert_allclose(nonnegative.single_peaked(filters), expected)


def test_batched_scatters_match_the_equations(monkeypatch):
    monkeypatch.setattr(discriminant, "_BATCH_SIZE", 7 * 48 * 5)
    X, y = planted([20], clips=30)
    projection = np.random.default_rng(1).normal(size=(5, 2))
    class_means = np.array([X[y == label].mean(axis=0) for label in y])
    for scatter, clips in zip(
        discriminant.scatters(X, y, projection), (X, class_means), strict=True
    ):
        terms = [D @ projection @ projection.T @ D.T for D in clips - X.mean(axis=0)]
        np.testing.assert_allclose(scatter, np.mean(terms, axis=0), atol=1e-12)


def test_fitting_does_not_copy_the_data():
    X = np.random.default_rng(0).random((4000, 84, 31), np.float32)
    tracemalloc.start()
    FDAFilterBank().fit(X, np.arange(len(X)) % 5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 4


def test_fda_of_vectors_is_linear_discriminant_analysis(monkeypatch):
    monkeypatch.setattr(discriminant, "RIDGE", 1e-9)
    X, y = planted([9, 22, 39], values=1)
    expected = unit_columns(LinearDiscriminantAnalysis().fit(X[..., 0], y).scalings_)
    filters = FDAFilterBank(3).fit(X, y).filters_
    np.testing.assert_allclose(abs((filters * expected).sum(axis=0)), 1, atol=1e-6)


def test_pca_gives_the_leading_singular_vectors():
    X, _ = planted([9, 22, 39])
    expected = np.linalg.svd(np.hstack(X - X.mean(axis=0)), full_matrices=False).U[:, :4]
    filters = PCAFilterBank(4).fit(X).filters_
    np.testing.assert_allclose(abs(filters.T @ expected), np.eye(4), atol=1e-9)


def test_uniform_filters_are_half_overlapping_triangles():
    triangles = np.array([[1, 2, 1, 0, 0], [0, 0, 1, 2, 1]]).T
    np.testing.assert_allclose(uniform_filters(5, 2), triangles / np.sqrt(6))
    np.testing.assert_allclose(uniform_filters(5, 5), np.eye(5))


def test_a_symmetric_filter_lies_at_its_peak_in_hertz():
    centres = filter_centres(uniform_filters(5, 2), np.array([100.0, 200, 400, 800, 1600]))
    np.testing.assert_allclose(centres, [200, 800])


@every_bank
def test_transform_pools_the_bands_of_each_value(bank_type):
    X, y = planted([20], clips=40)
    bank = bank_type(4).fit(X, np.array(["bus", "car", "park", "tram"])[y])
    expected = np.einsum("cbv,bf->cfv", X, bank.filters_)
    np.testing.assert_allclose(bank.transform(X), expected, atol=1e-12)
    np.testing.assert_allclose(bank.transform(X[..., 0]), expected[..., 0], atol=1e-12)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(bank)).transform(X), bank.transform(X))


@pytest.mark.parametrize(("n_classes", "bands", "size"), [(2, 48, 8), (15, 48, 14), (15, 6, 6)])
def test_the_default_size_follows_the_classes_and_bands(n_classes, bands, size):
    X, y = planted([3], n_classes)
    assert FDAFilterBank().fit(X[:, :bands], y).filters_.shape == (bands, size)


@every_bank
def test_a_flattened_bank_feeds_a_classifier(bank_type):
    pipeline = make_pipeline(bank_type(3, flatten=True), SVC())
    assert cross_val_score(pipeline, *planted([9, 22, 39], clips=120), cv=2).mean() > 0.9


@every_bank
def test_banks_pass_the_estimator_checks(bank_type):
    check_estimator(bank_type(2), on_skip=None)


@every_bank
def test_wrong_use_is_refused(bank_type):
    X, y = planted([20], clips=20)
    with pytest.raises(NotFittedError):
        bank_type().transform(X)
    with pytest.raises(UsageError, match="n_filters must be"):
        bank_type(0).fit(X, y)
    with pytest.raises(InputError, match=r"X must be \(clips, bands, values\)"):
        bank_type().fit(X[..., None], y)
    with pytest.raises(ValueError, match="expecting 48 features"):
        bank_type().fit(X, y).transform(X[:, :40])


@pytest.mark.parametrize("smoothness", [-1, np.nan, np.inf, "10"])
def test_an_impossible_smoothness_is_refused(smoothness):
    with pytest.raises(UsageError, match="smoothness must be"):
        LearnedFilterBank(smoothness=smoothness).fit(*planted([20]))


def test_learning_needs_two_classes():
    with pytest.raises(InputError, match="at least 2 classes"):
        LearnedFilterBank().fit(*planted([20], n_classes=1))
