"""Steps, events and trials against slow and obvious versions."""

from itertools import groupby

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.metrics import average_precision_score

from soundscene import Prediction, UsageError, segments
from soundscene.data.annotations import Event
from soundscene.evaluation.metrics import average_precisions
from soundscene.learning.thresholds import best_f1, for_false_alarms
from soundscene.learning.trials import joined, trials_of
from soundscene.model.decisions import Scored, Sigmoid
from soundscene.model.events import sigmoid

# Windows of 2 s, one every half second. None is silence.
logits = st.lists(st.none() | st.integers(-40, 40).map(lambda n: n / 10), min_size=1, max_size=40)
LEVEL = 0.512  # No mean of the logits above can tie with it.
DECISION = Sigmoid(expit(np.array([LEVEL])))


def predictions(values):
    for n, value in enumerate(values):
        label, probability = (None, 0.0) if value is None else ("a", expit(value))
        yield Prediction(n / 2, n / 2 + 2, label, True, {"a": probability}, labels=())


def scored(values):
    rows = (None if value is None else np.array([value, 0.0]) for value in values)
    return [Scored(n / 2, n / 2 + 2, 1.0, row) for n, row in enumerate(rows)]


def slow_events(values):
    hearing = (values[max(0, step - 3) : step + 1] for step in range(len(values) + 3))
    means = [-np.inf if None in own else np.mean(own) for own in hearing]
    runs = (list(run) for on, run in groupby(enumerate(means), lambda s: s[1] > LEVEL - 1) if on)
    peaks = ((run[0][0] / 2, run[-1][0] / 2 + 0.5, max(mean for _, mean in run)) for run in runs)
    return [(start, end, expit(peak)) for start, end, peak in peaks if peak > LEVEL]


@given(logits)
def test_events_are_runs_of_the_mean_logit_that_reach_the_threshold(values):
    found = [(e.start, e.end, e.probability) for e in DECISION.segments(predictions(values), None)]
    np.testing.assert_allclose(found, slow_events(values))


@given(logits)
@example([None, 3.0, None])
def test_a_clip_s_score_and_its_trials_agree_with_its_events(values):
    events, pooled = slow_events(values), DECISION.pooled(scored(values))
    assert bool(events) == (pooled is not None and pooled.logits.item() > LEVEL)
    trials = trials_of(scored(values), (), ["a"], DECISION.release)
    touched = [any(a < end and start < b for a, b, _ in events) for start, end in trials.spans]
    assert (trials.logits[:, 0] > LEVEL).tolist() == touched
    assert (trials.peaks.logits > LEVEL).sum() >= len(events)


def test_smoothing_bridges_a_pause():
    values = [4] * 4 + [-9] * 4 + [4] * 4
    assert len(list(DECISION.segments(predictions(values), 1))) == 2
    [event] = DECISION.segments(predictions(values), 4)
    assert (event.start, event.end) == (0, 7.5)


def test_an_event_comes_before_the_stream_ends():
    windows = predictions([4] * 4 + [-9] * 1000)
    next(DECISION.segments(windows, None))
    assert len(list(windows)) > 990


def test_a_detector_s_windows_are_not_smoothed_as_scenes():
    with pytest.raises(UsageError, match="a detector's windows"):
        list(segments(predictions([1.0])))


@pytest.mark.filterwarnings("error")
def test_the_sigmoid_is_scipy_s_and_never_overflows():
    values = np.array([-1e4, -30, -1, 0, 2, 1e4])
    np.testing.assert_allclose(sigmoid(values), expit(values))


def test_a_peak_beside_a_labelled_event_is_no_false_alarm():
    values = [-5.0] * 37
    values[8], values[30] = 30.0, 20.0
    trials = trials_of(scored(values), (Event(4.5, 5, "a"),), ["a"], 0)
    assert trials.truth[:, 0].nonzero()[0].tolist() == [4]
    assert trials.peaks.times[trials.peaks.logits > 0].tolist() == [15.25]
    assert trials.seconds.tolist() == [17.5, 17.5]


@given(st.lists(st.tuples(st.integers(0, 5), st.booleans(), st.integers(1, 3)), max_size=30))
def test_average_precision_is_scikit_learn_s(items):
    scores, truth, weights = np.transpose([(2, True, 1), (3, False, 1), *items]).astype(float)
    [ours] = average_precisions(scores, truth > 0, [weights])
    assert ours == pytest.approx(average_precision_score(truth, scores, sample_weight=weights))


def test_the_threshold_has_about_the_best_f1_and_halves_a_gap():
    rng = np.random.default_rng(0)
    truth = rng.random((4000, 1)) < 0.1
    values, weights = 2 * rng.normal(size=truth.shape) + 5 * truth - 4, np.ones(truth.shape)

    def f1(level):
        return 2 * (truth & (values >= level)).sum() / (truth.sum() + (values >= level).sum())

    assert f1(best_f1(values, truth, weights)) > max(map(f1, np.linspace(-5, 5, 200))) - 0.01
    assert best_f1(np.where(truth, 7.0, -3.0), truth, weights) == pytest.approx(2, abs=0.3)


def test_a_threshold_gives_its_rate_of_false_alarms_on_new_background():
    rng = np.random.default_rng(0)
    held_out, new = rng.normal(size=(2, 14_400)).tolist()  # Two hours each.
    trials = joined([trials_of(scored(held_out), (), ["a"], 1)])
    decision = Sigmoid(expit(for_false_alarms(trials, 40, np.zeros(1))))
    assert 20 < len(list(decision.segments(predictions(new), None))) / 2 < 55
    [strict] = for_false_alarms(trials, 0.1, np.zeros(1))
    assert strict > trials.peaks.logits.max()
