import numpy as np
import pytest
from scipy.special import softmax
from sklearn.datasets import make_blobs
from sklearn.mixture import GaussianMixture
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

from soundscene.learning.classifiers import baselines
from soundscene.learning.classifiers.examples import Examples, Rows
from soundscene.model.settings import Svm

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture(params=[2, 3, 7])
def blobs(request):
    values, labels = make_blobs(280, 6, centers=request.param, cluster_std=6, random_state=0)
    values = (values / 8).astype(np.float32)
    return values[:200], labels[:200], values[200:]


@pytest.mark.parametrize("most_kernel_rows", [10, 10_000])
def test_the_frozen_svm_gives_scikit_learn_s_decisions(blobs, monkeypatch, most_kernel_rows):
    values, labels, unseen = blobs
    monkeypatch.setattr(baselines, "_MOST_KERNEL_ROWS", most_kernel_rows)
    svc = SVC(C=10, gamma=0.5, class_weight="balanced", decision_function_shape="ovo")
    expected = svc.fit(values, labels).decision_function(unseen)
    expected = -expected[:, None] if expected.ndim == 1 else expected
    upper = np.triu_indices(labels.max() + 1, 1)
    frozen = baselines.freeze_svm(svc, values, votes=True)
    np.testing.assert_allclose(frozen.margins(unseen)[:, *upper], expected, atol=1e-4)
    np.testing.assert_array_equal(frozen.apply(unseen).argmax(axis=1), svc.predict(unseen))
    [fitted] = baselines.fit_svms(Rows(values, labels, labels), [Svm((10,), (3,))])
    np.testing.assert_allclose(fitted.margins(unseen)[:, *upper], expected, atol=0.01)


def test_the_frozen_mixtures_give_scikit_learn_s_likelihoods(blobs):
    values, labels, unseen = blobs
    mixtures = [
        GaussianMixture(2 + label % 3, covariance_type="diag", random_state=0).fit(
            values[labels == label]
        )
        for label in np.unique(labels)
    ]
    expected = np.transpose([mixture.score_samples(unseen) for mixture in mixtures])
    ours = baselines.freeze_gmms(mixtures).apply(unseen)
    np.testing.assert_allclose(ours, expected, rtol=1e-4, atol=1e-4)


def test_the_frozen_network_gives_scikit_learn_s_probabilities(blobs):
    values, labels, unseen = blobs
    mlp = MLPClassifier((9, 9), max_iter=30, random_state=0).fit(values, labels)
    frozen = baselines.freeze_mlp(mlp)
    ours = softmax(frozen.logits(unseen), axis=1)
    np.testing.assert_allclose(ours, mlp.predict_proba(unseen), atol=1e-5)
    np.testing.assert_array_equal(frozen.apply(unseen).argmax(axis=1), mlp.predict(unseen))


def test_a_sample_of_frames_is_capped_and_even_over_classes():
    labels = np.repeat([0, 1], [90, 10])
    examples = Examples(
        [np.zeros((500, 2))] * 100, [], np.eye(2, dtype=bool)[labels], np.arange(100)
    )
    counts = np.bincount(examples.sample(4000, 0).by_row(labels))
    np.testing.assert_allclose(counts, [2000, 2000], rtol=0.1)
