"""Measure a pretrained network, YAMNet, alone and fused with the default, on ESC-50.

python -m benchmarks.network [--part NAME]...
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks import data
from benchmarks.running import run_parts, table
from soundscene.base.parallel import Workers
from soundscene.data.dataset import Fold
from soundscene.features.augmentation import copies_for
from soundscene.learning.corpus import Corpus, describe
from soundscene.learning.cross_validation import cross_validate
from soundscene.learning.tasks.classification import Classification
from soundscene.model.settings import System
from soundscene.model.systems import find_systems

NAMES, WORKERS, SEED = ("default", "network", "default+network"), Workers(-1), 0


def accuracy(folder: Path) -> Iterator[str]:
    """On the official folds."""
    yield _scores(_corpus())


def few_clips(folder: Path) -> Iterator[str]:
    """Trained on five random clips per class from each fold's training side, drawn three times."""
    dataset, describer, rng = _corpus().dataset, _corpus().describer, np.random.default_rng(SEED)
    copies = [copies_for(recipe.copies, 5 * 50, 50) for recipe in describer.recipes]
    corpus = describe(Classification(), dataset, describer, WORKERS, copies=copies, seed=SEED)
    labels, folds = np.array(corpus.labels), []
    for training, testing in corpus.dataset.folds * 3:
        drawn = [
            rng.choice(training[labels[training] == one], 5, False) for one in np.unique(labels)
        ]
        folds.append(Fold(np.concatenate(drawn), testing))
    yield _scores(replace(corpus, dataset=replace(corpus.dataset, folds=folds)))


def _systems() -> list[System]:
    return find_systems(NAMES, {"network": data.locate("networks/yamnet.onnx")})


@cache
def _corpus() -> Corpus:
    return Classification().describe(data.esc50(), _systems(), WORKERS, SEED)


def _scores(corpus: Corpus) -> str:
    results = cross_validate(corpus, _systems(), WORKERS, SEED)
    cells = (
        "{:.1f} ({:.1f} to {:.1f})".format(*np.multiply(100, [one.accuracy, *one.interval]))
        for one in results
    )
    return table([f"`{name}`" for name in NAMES], [list(cells)])


if __name__ == "__main__":
    run_parts([accuracy, few_clips], __doc__)
