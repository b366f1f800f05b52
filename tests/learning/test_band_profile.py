from collections import Counter

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from support import MEL_CENTRES, scenes, spectrogram

from soundscene import Audio, Excerpt, Note, SceneClassifier
from soundscene.audio.clips import rest_of
from soundscene.base.parallel import Workers
from soundscene.data.dataset import dataset_of
from soundscene.learning.band_profile import window_pairs
from soundscene.learning.leakage.hashes import window_hash
from soundscene.learning.splits import ALWAYS_TRAINED
from soundscene.learning.tasks.classification import Classification
from soundscene.learning.trainer import Trainer
from soundscene.model.describe.analysis import AudioAnalysis, SpectrogramAnalysis, first_signal
from soundscene.model.systems import find_system

sizes_by_fold = st.dictionaries(st.integers(ALWAYS_TRAINED, 4), st.integers(1, 4), min_size=1)


def paired(sizes, seed):
    """The pairs, as (fold, (label, fold, window) twice), for so many windows per class and fold."""
    cells = [
        (label, fold) for label, own in enumerate(sizes) for fold in own for _ in range(own[fold])
    ]
    pairs = window_pairs(*np.transpose(cells), np.random.default_rng(seed))
    return [(fold, *((*cells[one], one) for one in both)) for fold, *both in pairs]


@given(st.lists(sizes_by_fold, min_size=2, max_size=12), st.integers(0, 9))
def test_every_class_is_paired_within_a_held_out_fold_wherever_it_can_be(sizes, seed):
    pairs = paired(sizes, seed)
    assert {first[0] for _, first, _ in pairs} == set(range(len(sizes)))
    for fold, first, second in pairs:
        own = first[0]
        assert own != second[0]
        elsewhere = set().union(*sizes[:own], *sizes[own + 1 :])
        if sizes[own].keys() & elsewhere - {ALWAYS_TRAINED}:
            assert first[1] == second[1] == fold != ALWAYS_TRAINED
        else:
            assert fold == ALWAYS_TRAINED


def test_pairs_are_spread_over_classes_folds_and_windows():
    pairs = paired([dict.fromkeys(range(3), 30)] * 4, 0)
    assert list(Counter((first[0], second[0]) for _, first, second in pairs).values()) == [2] * 12
    assert list(Counter(first[:2] for _, first, _ in pairs).values()) == [2] * 12
    assert len({window for _, *both in pairs for window in both}) == 2 * len(pairs)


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
    sounds = list(analysis.sounds(clip))
    assert len(sounds) > 3
    for start, _, signal, *_ in sounds:
        assert window_hash(first_signal(rest_of(clip, start), analysis)) == window_hash(signal)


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
    corpus = Classification().describe(
        dataset_of(clips, labels, np.arange(20) % 5), [system], Workers(), 0
    )
    trainer = Trainer(corpus, range(20), 0)
    models = trainer.inner_models(trainer.model(system))
    for fold in range(5):
        own = trainer.data.chosen.clips[trainer.data.chosen.folds == fold]
        held = {window_hash(clips[index]) for index in own}
        assert len(held) == 4
        for branch, fitted in zip(system.branches, models[fold].chains, strict=True):
            for clip, described in zip(clips, corpus.clips, strict=True):
                row = fitted.preparation[0].apply(
                    described.rows[system.recipes.index(branch.recipe)][0]
                )
                is_kept = np.isclose(fitted.classifier.vectors, row).all(axis=1).any()
                assert is_kept == (window_hash(clip) not in held)
