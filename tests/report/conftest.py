import numpy as np
import pytest
import soundfile

from soundscene import Audio, Evaluation, SceneClassifier
from soundscene.data.synthetic import scene

RATE = 8000


@pytest.fixture
def evaluation_of():
    """Makes an evaluation of clips whose classes take turns, with random probabilities."""

    def make(clips, classes, system="system", seed=0, **fields):
        rng, count = np.random.default_rng(seed), len(clips)
        usual = {
            "identities": list(range(count)),
            "silent_clips": 0,
            "truth": np.arange(count) % len(classes),
            "probabilities": rng.dirichlet(np.ones(len(classes)), count),
            "familiar": np.ones(count, bool),
            "folds": np.arange(count) % 2,
            "groups": np.arange(count),
            "split": "two folds",
            "caveats": [],
        }
        return Evaluation(system=system, classes=classes, clips=clips, **usual | fields)

    return make


@pytest.fixture
def write_scene():
    def write(path, *names, seconds=1):
        rng = np.random.default_rng(1)
        sounds = [scene(n, seconds, RATE, rng) if n else np.zeros(seconds * RATE) for n in names]
        path.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path, np.concatenate(sounds), RATE)
        return path

    return write


@pytest.fixture(scope="session")
def odd_model():
    """A model with a filter bank, whose classes look like markup, mathematics and Japanese."""
    names = {"<script>alert(1)</script>": "rain", "$x^$": "traffic", "_鳥の声": "birdsong"}
    rng, labels = np.random.default_rng(0), list(names) * 8
    clips = [Audio(scene(names[label], 1, RATE, rng), RATE) for label in labels]
    classifier = SceneClassifier("logmel", settings={"bank": "uniform"})
    return classifier.fit(clips, labels, groups=range(len(clips))).model_
