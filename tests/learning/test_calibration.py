import numpy as np
import pytest
from scipy.special import softmax

from soundscene.evaluation.metrics import cllr
from soundscene.learning.calibration import fit_fusion


def test_known_weights_are_recovered_whatever_the_class_sizes():
    # With unit Gaussian noise and a lead of d, the true log-likelihood is d times the score.
    rng, leads, offsets = np.random.default_rng(0), np.array([1.5, 0.5]), np.array([0.6, 0, -0.6])
    labels = rng.choice(3, 40_000, p=[0.7, 0.2, 0.1])
    scores = leads[:, None, None] * np.eye(3)[labels] + rng.normal(size=(2, len(labels), 3))
    scores[0] = 10 * (scores[0] + offsets)
    fusion = fit_fusion(scores, labels)
    np.testing.assert_allclose(fusion.alpha, [0.15, 0.5], rtol=0.05)
    np.testing.assert_allclose(fusion.beta, -1.5 * offsets, atol=0.05)


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_separable_scores_give_laplace_s_finite_confidence(scale):
    labels = np.arange(18) % 3
    scores = scale * np.eye(3)[labels][None]
    top = softmax(fit_fusion(scores, labels).apply(scores), axis=1).max(axis=1)
    np.testing.assert_allclose(top, 19 / 20, atol=1e-3)


def test_backward_scores_are_not_turned_upside_down():
    labels = np.arange(10) % 2
    assert fit_fusion(-np.eye(2)[labels][None], labels).alpha[0] > 0


def test_cllr_weighs_classes_equally_in_bits():
    logits = np.log([[0.5, 0.5]] * 3 + [[0.75, 0.25]])
    assert cllr(logits, np.array([0, 0, 0, 1])) == pytest.approx((1 + 2) / 2)
