import re

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components
from support import RATE, run, scenes, sound, tone

import soundscene
from soundscene import Audio, Dataset, SceneDetector
from soundscene.features.mel import log_mel, mel_edges
from soundscene.features.signature import background_signature
from soundscene.learning.leakage import grouping
from soundscene.learning.leakage.grouping import find_recordings
from soundscene.learning.leakage.signatures import Signature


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


@pytest.mark.parametrize("window", [0.4, 1.3, 4])
def test_trimmed_copies_are_joined_across_named_groups_and_nothing_else_is(tmp_path, window):
    clips, labels = scenes({"birdsong": 3, "seashore": 3, "machine_room": 3}, seconds=4)
    cuts = [
        (0.01, 4, "wav"),
        (0.5, 4, "mp3"),
        (1.237, 4, "ogg"),
        (2.71, 4, "wav"),
        (1.11, 3, "mp3"),
    ]
    for number, (start, end, kind) in enumerate(cuts):
        part = clips[2 * number].samples[round(start * RATE) : end * RATE]
        soundfile.write(path := tmp_path / f"{number}.{kind}", 0.4 * part, RATE)
        clips, labels = [*clips, path], [*labels, labels[2 * number]]
    result = soundscene.evaluate(clips, labels, "logmel", range(14), settings={"window": window})
    found = groups_by_clip(result, clips)
    assert (found[9:], len(set(found))) == (found[:9:2], 9)


def write_classes(folder):
    for number, (clip, label) in enumerate(zip(*scenes({"birdsong": 3, "rain": 3}), strict=True)):
        (own := folder / {"birdsong": "frog", "rain": "background"}[label]).mkdir(exist_ok=True)
        soundfile.write(own / f"take{number}.wav", clip.samples, RATE)


@pytest.mark.parametrize(("command", "task"), [("train", ["--detect"]), ("evaluate", [])])
def test_one_sound_under_opposite_labels_is_named(tmp_path, command, task):
    (data := tmp_path / "data").mkdir()
    write_classes(data)
    samples = soundfile.read(data / "frog/take0.wav", dtype="int16")[0]
    soundfile.write(data / "background/same.wav", samples, RATE)
    soundfile.write(
        data / "frog/cut.mp3", soundfile.read(data / "background/take3.wav")[0][999:], RATE
    )
    soundfile.write(data / "frog/again.wav", soundfile.read(data / "frog/take1.wav")[0][999:], RATE)
    output = ["-o", tmp_path / "m.scene"] * (command == "train")
    said = run(command, data, *task, "--system", "logmel", *output).stderr
    [line] = [one for one in said.splitlines() if "opposite labels" in one]
    assert re.findall(r"(\w+)\.\w+ \((\w+)\)", line) == [
        ("same", "background"),
        ("take0", "frog"),
        ("take3", "background"),
        ("cut", "frog"),
    ]


@pytest.mark.parametrize(
    ("whole", "start", "part", "is_opposite"),
    [
        ([(1, 2, "frog")], 1, "background", True),
        ([(1, 2, "frog")], 3, "frog", True),
        ([(1, 2, "frog")], 1, "frog", False),
        ([(1, 2, "frog")], 3, "background", False),
        ("frog", 3, "background", False),
        ("background", 3, "frog", True),
    ],
)
def test_a_piece_is_held_against_its_own_place_in_a_recording(
    recwarn, whole, start, part, is_opposite
):
    long = sound("seashore", 5)
    clips = [Audio(long, RATE), Audio(long[start * RATE :][:RATE], RATE)]
    clips += scenes({"birdsong": 1, "rain": 1})[0]
    detector = SceneDetector("logmel", settings={"mixtures": 0})
    detector.fit(clips, [whole, part, "frog", "background"])
    assert any("opposite labels" in str(one.message) for one in recwarn) == is_opposite


@pytest.mark.parametrize(("second_call", "is_opposite"), [(1, True), (3, False)])
def test_mixtures_over_one_background_are_not_one_sound(recwarn, second_call, is_opposite):
    clips = []
    for start in 1, second_call:
        samples = sound("seashore", 5)
        samples[start * RATE :][:RATE] += tone(400)
        clips.append(Audio(samples, RATE))
    clips += scenes({"birdsong": 1, "rain": 1})[0]
    detector = SceneDetector("logmel", settings={"mixtures": 0})
    detector.fit(clips, [[(1, 2, "frog")], [(3, 4, "toad")], {"frog", "toad"}, "background"])
    assert any("opposite labels" in str(one.message) for one in recwarn) == is_opposite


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
    prints = np.zeros((count, 1), np.uint64)
    signatures = list(map(Signature, points, rng.uniform(1, 3, count), prints))
    clips = [f"{number}.wav" for number in range(count)]
    dataset = Dataset(clips, (recordings % 3).tolist(), named or [None] * count)
    return dataset, [[number] for number in range(count)], signatures


def test_the_groups_are_those_of_the_rule_applied_to_every_pair():
    dataset, hashes, signatures = random_recordings(120)
    points, halves, *_ = map(np.array, zip(*signatures, strict=True))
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
