from collections import Counter
from itertools import chain

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from support import MEL_CENTRES, RATE, scenes, sound, spectrogram

from soundscene import Audio, Excerpt, Note, SceneClassifier
from soundscene.base.parallel import Workers
from soundscene.datasets.dataset import dataset_of
from soundscene.learning.corpus import describe
from soundscene.learning.fingerprints import window_hash
from soundscene.learning.profile import window_pairs
from soundscene.learning.splits import ALWAYS_TRAINED
from soundscene.learning.training import Trainer
from soundscene.model.analysis import AudioAnalysis, SpectrogramAnalysis, signal_at, sounds_of
from soundscene.systems.table import find_system

sizes_by_fold = st.dictionaries(st.integers(ALWAYS_TRAINED, 4), st.integers(1, 4), min_size=1)


def named_places(sizes):
    """For each class and fold, windows that say which they are."""
    classes = [
        {fold: [(label, fold, take) for take in range(size)] for fold, size in own.items()}
        for label, own in enumerate(sizes)
    ]
    return [own | {ALWAYS_TRAINED: list(chain(*own.values()))} for own in classes]


@given(st.lists(sizes_by_fold, min_size=2, max_size=12), st.integers(0, 9))
def test_every_class_is_paired_within_a_held_out_fold_wherever_it_can_be(sizes, seed):
    pairs = list(window_pairs(named_places(sizes), np.random.default_rng(seed)))
    assert {pair.labels[0] for pair in pairs} == set(range(len(sizes)))
    for fold, (own, other), (first, second) in pairs:
        assert first[0] == own != other == second[0]
        elsewhere = set().union(*sizes[:own], *sizes[own + 1 :])
        if sizes[own].keys() & elsewhere - {ALWAYS_TRAINED}:
            assert first[1] == second[1] == fold != ALWAYS_TRAINED
        else:
            assert fold == ALWAYS_TRAINED


def test_pairs_are_spread_over_classes_folds_and_windows():
    classes = named_places([dict.fromkeys(range(3), 30)] * 4)
    pairs = list(window_pairs(classes, np.random.default_rng(0)))
    assert list(Counter(pair.labels for pair in pairs).values()) == [2] * 12
    assert list(Counter(pair.places[0][:2] for pair in pairs).values()) == [2] * 12
    assert len({place for pair in pairs for place in pair.places}) == 2 * len(pairs)


@pytest.mark.parametrize("kind", ["audio", "file", "excerpt", "spectrogram"])
def test_a_window_is_found_again_by_its_start(kind, tmp_path):
    rng, path = np.random.default_rng(0), tmp_path / "long.wav"
    soundfile.write(path, rng.uniform(-0.5, 0.5, (35_000, 2)), 8000)
    clip, analysis = {
        "audio": (Audio(*soundfile.read(path)), AudioAnalysis(1.0, 16_000, 7000)),
        "file": (path, AudioAnalysis(1.0, 8000, 3500)),
        "excerpt": (Excerpt(path, 0.7, 4.1, channel=2), AudioAnalysis(1.0, 8000, 3500)),
        "spectrogram": (spectrogram(rng, frames=170), SpectrogramAnalysis(1, MEL_CENTRES, 50)),
    }[kind]
    sounds = list(sounds_of(clip, analysis))
    assert len(sounds) > 3
    for start, _, signal in sounds:
        assert window_hash(signal_at(clip, start, analysis)) == window_hash(signal)


def test_the_first_window_stands_in_where_a_seek_finds_nothing():
    clip, analysis = (
        Audio(np.r_[sound(seconds=1), np.zeros(RATE)], RATE),
        AudioAnalysis(1, RATE, 7e3),
    )
    for start in (1, 5):
        np.testing.assert_allclose(signal_at(clip, start, analysis), sound(seconds=1), atol=1e-6)


def test_a_class_of_one_recording_is_not_called_held_out():
    clips, labels = scenes({"rain": 5, "birdsong": 1, "traffic": 5})
    model = SceneClassifier("logmel").fit(clips, labels, groups=range(11)).model_
    assert [model.classes[index] for index in model.profile.held_out] == ["rain", "traffic"]


def test_training_says_when_held_out_recordings_give_no_evidence():
    # Each class has one recording of each scene, so a held-out one is always taken for the other.
    clips, _ = scenes({"rain": 2, "traffic": 2})
    with pytest.warns(Note, match="could hardly be told apart"):
        SceneClassifier().fit(clips, [0, 1, 0, 1], groups=range(4))


def test_an_inner_model_keeps_exactly_the_clips_outside_its_fold():
    clips, labels = scenes({"rain": 10, "traffic": 10})
    # At so low a cost, every training clip is a support vector.
    system = find_system("logmel+mfdwc", {"C": 1e-3})
    corpus = describe(dataset_of(clips, labels, np.arange(20) % 5), [system], Workers(), 0)
    trainer = Trainer(corpus, range(20), 0)
    models = trainer.inner_models(trainer.model(system))
    for fold in range(5):
        held = {id(clip) for own in trainer.places(models.keys()) for clip, _ in own[fold]}
        assert len(held) == 4
        for branch, fitted in zip(system.branches, models[fold].chains, strict=True):
            for clip, described in zip(clips, corpus.clips, strict=True):
                row = fitted.preparation[0].apply(described.rows[branch.recipe][0])
                is_kept = np.isclose(fitted.classifier.vectors, row).all(axis=1).any()
                assert is_kept == (id(clip) not in held)
