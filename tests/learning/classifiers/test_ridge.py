import zipfile

import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.linear_model import Ridge as ReferenceRidge
from support import scenes

from soundscene import SceneClassifier
from soundscene.learning.classifiers import preparation, ridge
from soundscene.learning.classifiers.familiarity import fit_familiarity, slack_of
from soundscene.model.settings import Ridge


@pytest.fixture(params=[(30, 50), (200, 12)], ids=["dual", "primal"])
def problem(request):
    rng, (count, width) = np.random.default_rng(0), request.param
    labels = np.arange(count) % 3
    rows = (rng.normal(size=(count, width)) + rng.normal(size=(3, width))[labels]) / width**0.5
    factors, weights = rng.uniform(0.5, 1.5, width), rng.uniform(0.2, 1, count)
    return rows.astype(np.float32), factors.astype(np.float32), labels, weights


def fitted(problem, relaxations):
    """The design matrix, and our solution in its terms."""
    rows, factors, labels, weights = problem
    settings = Ridge(0.25, relaxations)
    slopes, bias = ridge.fit_margins(
        lambda: np.array_split(rows, 4), factors, np.eye(3, dtype=bool)[labels], weights, settings
    )
    return np.c_[rows * factors, np.ones(len(rows))], np.vstack([slopes / factors[:, None], bias])


def test_without_relaxation_it_is_scikit_learn_s_ridge(problem):
    (design, ours), (*_, labels, weights) = fitted(problem, 0), problem
    expected = ReferenceRidge(0.25, fit_intercept=False).fit(design, np.eye(3)[labels], weights)
    np.testing.assert_allclose(ours, expected.coef_.T, atol=1e-4)


def test_relaxation_leads_to_the_squared_hinge_optimum(problem):
    (design, ours), (*_, labels, weights) = fitted(problem, 100), problem

    def loss(solution):
        scores = design @ solution
        shortfall = np.maximum(np.where(labels == 0, 1 - scores, scores), 0)
        return weights @ shortfall**2 + 0.25 * solution @ solution

    np.testing.assert_allclose(ours[:, 0], minimize(loss, np.zeros(len(ours))).x, atol=2e-3)


def test_rows_that_are_too_many_to_keep_give_the_same_model(monkeypatch):
    clips, labels = scenes({"rain": 5, "traffic": 5})
    kept = SceneClassifier().fit(clips, labels).model_
    monkeypatch.setattr(preparation, "_MOST_KEPT_VALUES", 0)
    assert SceneClassifier().fit(clips, labels).model_.checksum() == kept.checksum()


def test_the_file_grows_with_the_clips_by_no_more_than_their_hashes(tmp_path):
    sizes = []
    for count in (5, 55):
        SceneClassifier().fit(*scenes({"rain": count, "traffic": count})).save(tmp_path / "a.scene")
        with zipfile.ZipFile(tmp_path / "a.scene") as archive:
            sizes.append(sum(one.file_size for one in archive.filelist if "arrays" in one.filename))
    assert 0 < sizes[1] - sizes[0] <= 100 * 16  # A hash of each clip's audio, and of its group.


def test_a_few_alike_recordings_do_not_make_all_others_unfamiliar():
    held_out = np.random.default_rng(0).normal(0.5, 0.02, 24)
    familiarity = fit_familiarity(held_out[None], [slack_of(held_out, Ridge())])
    np.testing.assert_allclose(familiarity.apply(np.array([[-0.1, 0.5]])), [0, 1], atol=0.02)


def test_three_percent_of_new_windows_are_flagged_whatever_the_branches_scales():
    rng, scales = np.random.default_rng(0), np.array([[1], [500]])
    familiarity = fit_familiarity(scales * rng.normal(size=(2, 4000)), [0, 0])
    values = familiarity.apply(scales * rng.normal(size=(2, 40_000)))
    assert np.mean(values < 0) == pytest.approx(0.03, abs=0.007)
    assert np.median(values) == pytest.approx(1, abs=0.05)
    assert familiarity.weights[0] / familiarity.weights[1] == pytest.approx(500, rel=0.1)
