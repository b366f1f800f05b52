"""Steps, events and trials against slow and obvious versions."""

from itertools import groupby

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment
from scipy.special import expit
from sklearn.metrics import average_precision_score

from soundscene.audio.windows import Windower
from soundscene.data.annotations import Event, annotation_of
from soundscene.evaluation import trials as scoring
from soundscene.evaluation.metrics import average_precisions
from soundscene.learning.tasks.thresholds import best_f1, for_false_alarms
from soundscene.model.stages import sigmoid
from soundscene.model.verdicts.decisions import Sigmoid
from soundscene.model.verdicts.events import Events, events_in, find_events
from soundscene.model.verdicts.scores import Steps, WindowScores, frame_steps, mean_steps

# Windows of 2 s, one every half second. None is silence.
logits = st.lists(st.none() | st.integers(-40, 40).map(lambda n: n / 10), min_size=1, max_size=40)
LEVEL = 0.512  # No mean of the logits above can tie with it.
DECISION = Sigmoid(expit(np.array([LEVEL])))


def scored(values):
    for n, value in enumerate(values):
        yield WindowScores(n / 2, n / 2 + 2, None if value is None else np.array([float(value)]))


def trials_of(values, *events):
    steps = Steps.joined(mean_steps(scored(values), 1))
    return scoring.trials_of(steps, annotation_of(events), ["a"])


def slow_events(values):
    hearing = (values[max(0, step - 3) : step + 1] for step in range(len(values) + 3))
    means = [-np.inf if None in own else np.mean(own) for own in hearing]
    runs = (list(run) for on, run in groupby(enumerate(means), lambda s: s[1] > LEVEL - 1) if on)
    peaks = ((run[0][0] / 2, run[-1][0] / 2 + 0.5, max(mean for _, mean in run)) for run in runs)
    return [(start, end, expit(peak)) for start, end, peak in peaks if peak > LEVEL]


@given(logits)
def test_events_are_runs_of_the_mean_logit_that_reach_the_threshold(values):
    found = [(e.start, e.end, e.probability) for e in DECISION.segments(scored(values), "a", None)]
    np.testing.assert_allclose(found, slow_events(values))


@given(logits)
@example([None, 3.0, None])
def test_a_clip_s_score_and_its_trials_agree_with_its_events(values):
    events, pooled = slow_events(values), DECISION.pooled(scored(values), 1)
    assert bool(events) == (pooled is not None and pooled[0] > LEVEL)
    trials = trials_of(values)
    found = trials.events(DECISION.levels, DECISION.release)
    touched = [any(a < end and start < b for a, b, _ in events) for start, end in trials.spans]
    assert trials.touched_by(found)[:, 0].tolist() == touched
    assert len(trials.false_alarms(found).classes) == len(events)


@given(logits, logits)
def test_clips_laid_end_to_end_keep_their_own_events_and_trials(first, second):
    parts = [trials_of(first), trials_of(second)]
    both, levels = scoring.end_to_end(parts), DECISION.levels
    assert len(both.events(levels, 1).classes) == len(slow_events(first) + slow_events(second))
    touched = [part.touched_by(part.events(levels, 1)) for part in parts]
    np.testing.assert_array_equal(both.touched_by(both.events(levels, 1)), np.concatenate(touched))


@given(st.integers(0, 999), st.integers(1, 30))
def test_events_do_not_depend_on_the_size_of_the_blocks(seed, size):
    rng, times = np.random.default_rng(seed), np.arange(61) / 4
    steps = Steps(times[:-1], times[1:], rng.normal(size=(60, 3)), *rng.random((2, 60)))
    blocks = (Steps(*(own[at : at + size] for own in steps)) for at in range(0, 60, size))
    found = (
        Events.joined(find_events(blocks, np.full(3, 0.5), 1)),
        events_in(steps, np.full(3, 0.5), 1),
    )
    np.testing.assert_allclose(*(sorted(zip(*own, strict=True)) for own in found))


spans = st.lists(st.tuples(st.integers(0, 30), st.integers(1, 8)), max_size=8)


@given(logits, spans)
def test_events_are_matched_one_to_one_as_an_assignment_does(values, labels):
    seconds = len(values) / 2 + 1.5
    labelled = [
        Event(a / 2, min(seconds, (a + b) / 2 + 0.01), "a") for a, b in labels if a / 2 < seconds
    ]
    trials, found = trials_of(values, *labelled), slow_events(values)
    fits = np.reshape(
        [
            min(b, d) - max(a, c) >= 0.3 * (max(b, d) - min(a, c))
            for a, b, _ in labelled
            for c, d, _ in found
        ],
        (len(labelled), len(found)),
    )
    hits = fits[linear_sum_assignment(fits, maximize=True)].sum()
    counts = trials.event_counts(trials.events(DECISION.levels, 1))
    assert counts.ravel().tolist() == [hits, len(found), len(labelled)]


@given(st.floats(0.2, 9), st.sampled_from([0.5, 1, 2]))
def test_frames_cover_a_recording_once_each_from_a_window_that_holds_it(seconds, hop):
    cuts = list(Windower(100, 2, hop).cut_all([np.zeros(round(100 * seconds))]))
    windows = [
        WindowScores(
            a,
            b,
            np.zeros(1),
            frames=a + (np.arange(21.0)[:, None] + 0.5) * 2 / 21,
            frame_length=2 / 21,
        )
        for a, b, _ in cuts
    ]
    steps = Steps.joined(frame_steps(windows, 1))
    assert (steps.starts[0], steps.ends[-1]) == (0, cuts[-1].end)
    np.testing.assert_array_equal(steps.starts[1:], steps.ends[:-1])
    # Each logit is the time of its frame's middle.
    np.testing.assert_allclose(steps.logits[:, 0], (steps.starts + steps.ends) / 2, atol=1 / 21)


def test_one_hard_recording_does_not_set_the_threshold():
    rng = np.random.default_rng(0)
    noises = [*rng.normal(size=(8, 900)).tolist(), (4 + rng.normal(size=40)).tolist()]
    steps = (Steps.joined(mean_steps(scored(noise), 1)) for noise in noises)
    clips = [scoring.trials_of(own, annotation_of(()), ["a"], n) for n, own in enumerate(steps)]
    usual, with_hard = (
        for_false_alarms(scoring.end_to_end(own), 3, np.zeros(1), 1)[0]
        for own in (clips[:8], clips)
    )
    assert with_hard == pytest.approx(usual, abs=0.3)


def test_smoothing_bridges_a_pause():
    values = [4] * 4 + [-9] * 4 + [4] * 4
    assert len(list(DECISION.segments(scored(values), "a", 1))) == 2
    [event] = DECISION.segments(scored(values), "a", 4)
    assert (event.start, event.end) == (0, 7.5)


def test_an_event_comes_before_the_stream_ends():
    windows = scored([4] * 4 + [-9] * 1000)
    next(DECISION.segments(windows, "a", None))
    assert len(list(windows)) > 990


@pytest.mark.filterwarnings("error")
def test_the_sigmoid_is_scipy_s_and_never_overflows():
    values = np.array([-1e4, -30, -1, 0, 2, 1e4])
    np.testing.assert_allclose(sigmoid(values), expit(values))


def test_only_an_event_that_overlaps_no_label_is_a_false_alarm():
    values = [-5.0] * 37
    values[8], values[30] = 30.0, 20.0
    trials = trials_of(values, Event(4.5, 5, "a"))
    assert trials.truth[:, 0].nonzero()[0].tolist() == [4]
    assert trials.false_alarms(trials.events(np.zeros(1), 0)).starts.tolist() == [15]
    assert (3600 * trials.hours).tolist() == pytest.approx([19.5, 19.5])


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
    trials = trials_of(held_out)
    levels, release = for_false_alarms(trials, 40, np.zeros(1), 1)
    decision = Sigmoid(expit(levels), release=release)
    assert 20 < len(list(decision.segments(scored(new), "a", None))) / 2 < 55
    [strict], _ = for_false_alarms(trials, 0.1, np.zeros(1), 1)
    assert strict > trials.logits.max()
