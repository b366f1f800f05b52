"""The frame branch times and counts calls that a window holds several of."""

import numpy as np
import pytest
from detecting import RATE, noise
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import grey_closing

import soundscene
from soundscene import Audio, Note, SceneDetector
from soundscene.features.frame_patterns import closed, highest, span_means

QUICK = {"system": "logmel", "settings": {"mixtures": 20}}
PITCHES = {"low": 700, "high": 2200}


def song(seed, names=("low", "high"), seconds=5, gaps=(0.05, 0.4), length=0.16):
    """Swelling notes in noise, and each as (start, end, label)."""
    rng, events, at = np.random.default_rng(seed), [], 0.1
    samples, time = noise(rng, seconds), np.arange(round(length * RATE)) / RATE
    while at + length <= seconds:
        name = str(rng.choice(names))
        note = np.sin(2 * np.pi * PITCHES[name] * rng.uniform(0.95, 1.05) * time)
        samples[round(at * RATE) :][: len(time)] += 0.05 * note * np.sin(np.pi * time / length)
        events.append((at, at + length, name))
        at += length + rng.uniform(*gaps)
    return Audio(samples.astype(np.float32), RATE), events


def trained(songs):
    return SceneDetector(**QUICK).fit(*zip(*songs, strict=True), groups=range(len(songs))).model_


@pytest.fixture(scope="module")
def counter():
    return trained([song(seed) for seed in range(4)])


@pytest.mark.parametrize("seconds", [0.7, 2, 6.3])
def test_each_call_is_one_event_at_its_own_time(counter, seconds):
    audio, truth = song(20, seconds=seconds)
    events = counter.timeline(audio)
    assert [event.label for event in events] == [label for *_, label in truth]
    spans = [(event.start, event.end) for event in events]
    np.testing.assert_allclose(spans, [own[:2] for own in truth], atol=0.06)
    chunks = np.array_split(audio.samples, 17)
    assert list(counter.segments(counter.stream(RATE).follow(chunks))) == events


def test_the_evaluation_counts_events_and_names_the_misses(counter):
    audio, truth = song(21)
    labels = [*truth[1:], (4.9, 5.0, "low")] if truth[-1][1] < 4.9 else None
    result = soundscene.evaluate([audio], [labels], counter)
    summary, count = result.summary(), len(truth)
    assert (summary["found"], summary["labelled"]) == (count, count)
    assert result.event_f1 == summary["event_f1"] == (count - 1) / count
    [miss], [alarm] = result.worst_misses(), result.worst_false_alarms()
    assert (miss.label, alarm.label) == ("low", truth[0][2])
    assert (miss.time, alarm.time) == pytest.approx((4.95, 0.18), abs=0.08)


def test_calls_that_touch_and_leave_no_background_are_learned_and_parted():
    model = trained([song(seed, ["low"], gaps=(0, 0), length=0.3) for seed in range(4)])
    audio, truth = song(22, ["low"], gaps=(0, 0), length=0.3)
    assert len(model.timeline(audio)) == pytest.approx(len(truth), abs=1)


def test_calls_that_were_left_unlabelled_are_not_learned_as_background():
    songs = [song(seed, seconds=8) for seed in range(6)]
    with pytest.warns(Note, match=r"leave calls out: \d+ unlabelled events"):
        model = trained([(audio, events[::4]) for audio, events in songs])
    assert soundscene.evaluate(*zip(song(23), strict=True), model).event_f1 > 0.75


def test_a_class_that_only_clips_hold_is_learned_beside_timed_ones():
    songs = [song(seed, ["low"]) for seed in range(3)]
    clips = [(song(seed, ["high"], seconds=2)[0], {"high"}) for seed in range(3, 9)]
    model = trained(songs + clips)
    found = [model.classify(song(24, [name])[0]).labels for name in PITCHES]
    assert found == [("low",), ("high",)]


def test_a_model_of_long_clips_parts_sounds_that_its_window_spans():
    def hum(rng, seconds):
        return 0.03 * np.sin(2 * np.pi * rng.uniform(650, 750) * np.arange(seconds * RATE) / RATE)

    rng, labels = np.random.default_rng(0), [{"hum"}, set()] * 6
    clips = [Audio(noise(rng, 5) + hum(rng, 5) * len(own), RATE) for own in labels]
    model = SceneDetector(settings={"mixtures": 50}).fit(clips, labels, groups=range(12)).model_
    sounds = np.concatenate([np.r_[np.zeros(3 * RATE), hum(rng, 5)] for _ in range(4)])
    events = model.timeline(Audio(noise(rng, 32) + sounds, RATE))
    assert model.analysis.window == 5
    spans = [(event.start, event.end) for event in events]
    np.testing.assert_allclose(spans, [(at, at + 5) for at in (3, 11, 19, 27)], atol=0.7)


@given(st.integers(1, 30), st.integers(0, 12), st.integers(0, 12))
def test_filters_along_time_are_the_obvious_ones(frames, before, after):
    values = np.random.default_rng(frames).normal(size=(frames, 2))
    around = [values[max(0, at - before) : at + after + 1] for at in range(frames)]
    np.testing.assert_array_equal(highest(values, before, after), [x.max(axis=0) for x in around])
    means = span_means(values, np.array([[-before, after + 1]]))[:, 0]
    np.testing.assert_allclose(means, [x.mean(axis=0) for x in around], atol=1e-6)
    expected = grey_closing(values, (2 * before + 1, 1), mode="nearest")
    np.testing.assert_array_equal(closed(values, before), expected)
