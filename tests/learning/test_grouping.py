import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components
from support import RATE, scenes, sound, tone

import soundscene
from soundscene import Audio
from soundscene.data.dataset import Dataset
from soundscene.features.mel import log_mel, mel_edges
from soundscene.features.signature import background_signature
from soundscene.learning import grouping
from soundscene.learning.grouping import Signature, find_recordings


def groups_by_clip(result, clips):
    numbers = dict(zip(map(id, result.clips), result.groups, strict=True))
    return [numbers[id(clip)] for clip in clips]


def test_copies_are_joined_whatever_their_gain_codec_rate_group_or_label(tmp_path):
    clips, labels = scenes({"birdsong": 6, "seashore": 6}, seconds=2)
    soundfile.write(mp3 := tmp_path / "copy.mp3", 0.4 * clips[0].samples, RATE)
    faster = Audio(soxr.resample(clips[1].samples, RATE, 44_100), 44_100)
    padded = Audio(np.r_[2 * clips[6].samples[:-1], 0], RATE)
    clips += [mp3, faster, padded]
    result = soundscene.evaluate(clips, labels + ["birdsong"] * 3, "logmel", groups=range(15))
    found = groups_by_clip(result, clips)
    assert found[12:] == [found[0], found[1], found[6]]
    assert "15 clips in 12 groups" in result.split
    assert "after merging 3 duplicates" in result.split


def test_tones_of_one_shape_are_not_copies():
    clips = [Audio(tone(pitch), RATE) for pitch in (*range(401, 460, 11), *range(2003, 2070, 13))]
    result = soundscene.evaluate(clips, [0] * 6 + [1] * 6, "logmel", groups=range(12))
    assert (len(set(result.groups)), result.accuracy) == (12, 1)


def test_easy_classes_of_separate_recordings_are_still_measured():
    result = soundscene.evaluate(*scenes({"rain": 15, "machine_room": 15, "birdsong": 15}))
    assert result.accuracy > 0.95
    assert len(set(result.groups)) >= 40
    assert f"grouped by their sound ({len(set(result.groups))} groups)" in result.split


def test_a_class_that_sounds_like_one_recording_is_named():
    pieces = [Audio(x, RATE) for n in ("rain", "machine_room") for x in np.split(sound(n, 20), 10)]
    [caveat] = soundscene.evaluate(pieces, ["a"] * 10 + ["b"] * 10).caveats
    assert "The clips of a, b sound as alike as pieces of one recording" in caveat


@given(st.floats(-10, 10))
def test_the_signature_is_blind_to_the_gain(gain):
    log_power = log_mel(sound(), RATE, highest=mel_edges(60, 7000)[-1])
    plain, louder = background_signature(log_power), background_signature(log_power + gain)
    np.testing.assert_allclose(plain[0], louder[0], atol=1e-4)


def random_recordings(count, named=None):
    rng, recordings = np.random.default_rng(0), np.arange(count) // 4
    points = rng.normal(size=(count, 30))[recordings] + rng.normal(0, 0.3, (count, 30))
    prints = rng.choice([-1 / 16, 1 / 16], (count, 256))
    signatures = list(map(Signature, points, rng.uniform(1, 3, count), prints))
    clips = [f"{number}.wav" for number in range(count)]
    dataset = Dataset(clips, (recordings % 3).tolist(), named or [None] * count)
    return dataset, [[number] for number in range(count)], signatures


def test_the_groups_are_those_of_the_rule_applied_to_every_pair():
    dataset, hashes, signatures = random_recordings(120)
    points, halves, _ = map(np.array, zip(*signatures, strict=True))
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    same = np.equal.outer(dataset.labels, dataset.labels)
    nearest = np.where(same, np.inf, distances).min(axis=1)
    across = np.nanquantile(np.where(same, distances, np.nan), 0.8, axis=1)
    for reach in (0.9 * nearest, 1.35 * halves, 0.6 * across):
        same &= distances < np.sqrt(np.outer(reach, reach))
    expected = connected_components(same)[1]
    assert 30 <= expected.max() < 60
    np.testing.assert_array_equal(find_recordings(dataset, hashes, signatures).numbers, expected)


def test_a_large_set_gets_nearly_the_groups_of_all_pairs(monkeypatch):
    exact = find_recordings(*random_recordings(1200)).by_sound
    monkeypatch.setattr(grouping, "_NEIGHBOURHOOD", 100)
    assert find_recordings(*random_recordings(1200)).by_sound == pytest.approx(exact, rel=0.02)


def test_named_groups_are_not_joined_by_their_background():
    found = find_recordings(*random_recordings(40, named=list(map(str, range(40)))))
    assert (len(set(found.numbers)), found.by_sound) == (40, 0)
