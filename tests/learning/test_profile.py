from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from soundscene import Audio
from soundscene.base.parallel import Workers
from soundscene.datasets.dataset import dataset_of
from soundscene.datasets.demo import scene
from soundscene.learning.corpus import describe
from soundscene.learning.profile import held_out_pairs
from soundscene.learning.splits import ALWAYS_TRAINED
from soundscene.learning.training import Trainer
from soundscene.systems.table import find_system

sizes_by_fold = st.dictionaries(st.integers(ALWAYS_TRAINED, 4), st.integers(1, 4), min_size=1)


def named_clips(sizes):
    """For each class and fold, clips that say which they are."""
    return [
        {fold: [(label, fold, take) for take in range(size)] for fold, size in own.items()}
        for label, own in enumerate(sizes)
    ]


@given(st.lists(sizes_by_fold, min_size=2, max_size=12), st.integers(0, 9))
def test_every_class_is_paired_within_a_held_out_fold_wherever_it_can_be(sizes, seed):
    pairs = list(held_out_pairs(named_clips(sizes), np.random.default_rng(seed)))
    assert {pair.labels[0] for pair in pairs} == set(range(len(sizes)))
    for fold, (own, other), (first, second) in pairs:
        assert first[:2] == (own, fold)
        assert second[0] == other != own
        assert fold != ALWAYS_TRAINED or set(sizes[own]) == {ALWAYS_TRAINED}
        assert second[1] == fold or sum(fold in folds for folds in sizes) == 1


def test_pairs_are_spread_over_classes_folds_and_clips():
    classes = named_clips([dict.fromkeys(range(3), 30)] * 4)
    pairs = list(held_out_pairs(classes, np.random.default_rng(0)))
    assert list(Counter(pair.labels for pair in pairs).values()) == [2] * 12
    assert list(Counter(pair.clips[0][:2] for pair in pairs).values()) == [2] * 12
    assert len({clip for pair in pairs for clip in pair.clips}) == 2 * len(pairs)


def test_an_inner_model_keeps_exactly_the_clips_outside_its_fold():
    rng, labels = np.random.default_rng(0), ["rain", "traffic"] * 10
    clips = [Audio(scene(label, 1, 8000, rng), 8000) for label in labels]
    # At so low a cost, every training clip is a support vector.
    system = find_system("logmel+mfdwc", {"C": 1e-3})
    corpus = describe(dataset_of(clips, labels, np.arange(20) // 4), [system], Workers(), 0)
    trainer = Trainer(corpus, range(20), 0)
    models = trainer.inner_models(trainer.model(system))
    for fold in range(5):
        held = {id(clip) for own in trainer.clips_by_fold() for clip in own[fold]}
        assert len(held) == 4
        for branch, chain in zip(system.branches, models[fold].chains, strict=True):
            for clip, described in zip(clips, corpus.clips, strict=True):
                row = chain.preparation[0].apply(described.rows[branch.recipe][0])
                is_kept = np.isclose(chain.classifier.vectors, row).all(axis=1).any()
                assert is_kept == (id(clip) not in held)
