import numpy as np
import pytest
from scipy import stats
from scipy.special import softmax
from sklearn import metrics as reference

from soundscene import Evaluation
from soundscene.evaluation import metrics


def evaluation(seed=0, lead=2.0):
    truth = np.random.default_rng(0).choice(4, 300, p=[0.5, 0.3, 0.15, 0.05])
    logits = lead * np.eye(4)[truth] + np.random.default_rng(seed).normal(size=(300, 4))
    folds, groups = np.repeat([0, 1, 2], [50, 100, 150]), np.arange(300) // 2
    tests = {
        "clips": ["a.wav"] * 300,
        "identities": list(range(300)),
        "folds": folds,
        "groups": groups,
    }
    said = {"truth": truth, "probabilities": softmax(logits, axis=1), "familiar": truth >= 0}
    return Evaluation(system="x", classes=list("abcd"), split="", caveats=[], **tests, **said)


def test_scores_agree_with_scikit_learn():
    result = evaluation()
    truth, predicted = result.truth, result.probabilities.argmax(axis=1)
    by_fold = [(truth == predicted)[result.folds == fold].mean() for fold in range(3)]
    assert result.accuracy == pytest.approx(np.mean(by_fold))
    assert result.fold_deviation == pytest.approx(np.std(by_fold, ddof=1))
    balanced = reference.balanced_accuracy_score(truth, predicted)
    assert result.balanced_accuracy == pytest.approx(balanced)
    assert result.log_loss == pytest.approx(reference.log_loss(truth, result.probabilities))
    confusion = reference.confusion_matrix(truth, predicted)
    np.testing.assert_array_equal(result.confusion, confusion)
    assert result.worst_confusions()[0].clips == confusion[~np.eye(4, dtype=bool)].max()
    expected = reference.precision_recall_fscore_support(truth, predicted, average=None)
    ours = [(one.precision, one.recall, one.f1, one.clips) for one in result.class_scores]
    np.testing.assert_allclose(ours, np.transpose(expected))


def test_the_interval_covers_the_truth_when_a_recording_s_clips_fail_together():
    rng, groups = np.random.default_rng(0), np.arange(600) // 20
    covered = np.zeros(2)
    for _ in range(400):
        right = rng.random(600) < rng.beta(0.8, 0.2, 30)[groups]
        for index, grouping in enumerate([groups, np.arange(600)]):
            low, high = metrics.accuracy_interval(right, groups % 5, grouping)
            covered[index] += (low <= 0.8 <= high) / 400
    assert 0.92 < covered[0] < 0.99
    assert covered[1] < 0.6


def test_a_perfect_score_on_few_recordings_is_still_uncertain():
    groups = np.arange(500) // 100
    low, high = metrics.accuracy_interval(groups >= 0, groups, groups)
    assert low < 0.6
    assert high == pytest.approx(1)


def test_the_difference_of_independent_clips_is_a_paired_t_interval():
    gains = np.random.default_rng(0).choice([-1.0, 0, 1], 200)
    ours = metrics.difference_interval(gains, np.zeros(200, int), np.arange(200))
    np.testing.assert_allclose(ours, stats.ttest_1samp(gains, 0).confidence_interval())


def test_only_a_real_difference_exceeds_the_noise():
    assert (gap := evaluation(1, lead=1).against(evaluation(2))).exceeds_noise
    assert f"{100 * gap.difference:+.1f} points" in str(gap)
    assert str(gap).endswith("exceeds the noise")
    alarms = [evaluation(2 * n).against(evaluation(2 * n + 1)).exceeds_noise for n in range(300)]
    assert np.mean(alarms) == pytest.approx(0.05, abs=0.03)


def test_calibration_error_is_the_gap_between_confidence_and_accuracy():
    rng = np.random.default_rng(0)
    confidence, draws = rng.uniform(0.4, 1, 50_000), rng.random(50_000)
    assert metrics.calibration_curve(confidence, draws < confidence).error < 0.01
    overconfident = metrics.calibration_curve(confidence, draws < confidence - 0.2)
    assert overconfident.error == pytest.approx(0.2, abs=0.01)
