import tracemalloc
from itertools import groupby, pairwise

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from support import RATE, sound, tone

from soundscene import Audio, InputError
from soundscene.model.verdicts.scenes import find_scenes
from soundscene.model.verdicts.scores import WindowScores


def windows(script):
    """Windows of 2 s every second: a or b for a class, B for a doubtful b, ? for an unfamiliar
    a, and . for silent."""
    for start, mark in enumerate(script):
        share = {"b": 0.99, "B": 0.8}.get(mark, 0.01)
        logits = None if mark == "." else np.log([1 - share, share])
        yield WindowScores(start, start + 2, logits, 1 if mark in "abB" else -1)


def segments(windows, smoothing=None):
    return find_scenes(windows, "ab", smoothing)


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("", []),
        ("aaaaBaaaa?aaaa", [(0, 15, "a")]),
        ("aaaabaaaa", [(0, 4.5, "a"), (4.5, 5.5, "b"), (5.5, 10, "a")]),
        ("aaaaabbbbbaaaaa", [(0, 5.5, "a"), (5.5, 10.5, "b"), (10.5, 16, "a")]),
        ("aaaaa?????", [(0, 5.5, "a"), (5.5, 11, "a")]),
        ("aaa.bbb", [(0, 3, "a"), (3, 5, "silent"), (5, 8, "b")]),
    ],
)
def test_blips_are_smoothed_and_real_changes_kept(script, expected):
    assert [(one.start, one.end, one.label) for one in segments(windows(script))] == expected


def test_unfamiliar_sound_keeps_its_class_and_gets_a_mark():
    found = segments(windows("aaaaa?????."))
    assert [(one.label, one.familiar) for one in found] == [
        ("a", True),
        ("a", False),
        ("silent", False),
    ]


@given(st.text("abB?", min_size=1, max_size=80))
def test_without_smoothing_each_window_keeps_its_own_verdict(script):
    own = [
        key for key, _ in groupby(("b" if mark in "bB" else "a", mark != "?") for mark in script)
    ]
    assert [(one.label, one.familiar) for one in segments(windows(script), smoothing=0)] == own


@pytest.mark.parametrize("smoothing", [10, 60, 300])
def test_a_scene_shows_if_it_lasts_as_long_as_the_smoothing(smoothing):
    for length, count in ((smoothing, 3), (smoothing // 3, 1)):
        script = "a" * 900 + "b" * length + "a" * 900
        assert len(list(segments(windows(script), smoothing=smoothing))) == count


def test_the_odd_windows_across_a_change_are_no_segment():
    assert [one.label for one in segments(windows("aaaaa??bbbbb"))] == ["a", "b"]


@given(st.text("ab?.", min_size=1, max_size=80))
def test_segments_cover_the_recording_without_gap_or_overlap(script):
    found = list(segments(windows(script)))
    assert (found[0].start, found[-1].end) == (0, len(script) + 1)
    assert all(one.end == other.start for one, other in pairwise(found))
    assert all(one.start < one.end and 0 <= one.probability <= 1 for one in found)


def test_a_recording_becomes_its_scenes(model):
    parts = {
        "rain": sound("rain", 21),
        "silent": np.zeros(12 * RATE, np.float32),
        "birdsong": sound("birdsong", 15),
        "unfamiliar": tone(3000, 15),
        "traffic": sound("traffic", 20),
    }
    found = model.timeline(Audio(np.concatenate(list(parts.values())), RATE))
    names = [one.label if one.familiar or one.label == "silent" else "unfamiliar" for one in found]
    ends = {name: one.end for name, one in zip(names, found, strict=True)}
    assert [name for name, _ in groupby(names)] == list(parts)
    np.testing.assert_allclose(list(ends.values()), [21, 33, 48, 63, 83], atol=1.6)


@given(seed=st.integers(0, 99), rate=st.sampled_from([RATE, 44_100]), channels=st.integers(1, 2))
def test_a_stream_in_any_chunks_gives_the_file_s_numbers(model, model_file, seed, rate, channels):
    quiet_then_loud = np.r_[0.02 * sound("rain", 4, rate), 3 * sound("traffic", 3.3, rate)]
    samples = (np.outer(quiet_then_loud, [1, 0.5][:channels]) * 32768).astype(np.int16)
    soundfile.write(path := model_file.with_name("stream.wav"), samples, rate)
    cuts = np.sort(np.random.default_rng(seed).integers(len(samples), size=seed))
    stream, streamed, buffer = model.stream(rate), [], np.empty_like(samples)
    for chunk in np.split(samples, cuts):
        buffer[: len(chunk)] = chunk  # As a sound card does, reuse one buffer.
        streamed += stream.push(buffer[: len(chunk)])
    for ours, whole in zip(streamed + stream.finish(), model.windows(path), strict=True):
        assert (ours.start, ours.end, ours.label) == (whole.start, whole.end, whole.label)
        assert ours.probabilities == pytest.approx(whole.probabilities, abs=1e-4)


def test_a_stream_keeps_its_channels(model):
    stream = model.stream(RATE)
    stream.push(np.zeros((10, 2)))
    with pytest.raises(InputError, match=r"keep the shape \(samples, 2\)"):
        stream.push(np.zeros((2, 10)))


@pytest.mark.parametrize("suffix", ["wav", "mp3"])
def test_memory_does_not_grow_with_the_recording(model, tmp_path, suffix):
    def peak(minutes):
        soundfile.write(path := tmp_path / f"a.{suffix}", np.tile(sound(seconds=60), minutes), RATE)
        tracemalloc.start()
        assert model.timeline(path)[-1].end == pytest.approx(60 * minutes, abs=0.1)
        assert model.classify(path).label == "rain"
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    model.timeline(Audio(sound(seconds=60), RATE))  # Imports would swell the first peak.
    assert peak(3) * 1.2 > peak(9)
