"""Models saved by each release must keep opening, and keep giving the scores that they gave.

When a new format version is released, run this file to add its model. Never make an old one again.
"""

import json
from pathlib import Path

import numpy as np
import pytest

import soundscene
from soundscene.model.file.archive import VERSION

FOLDER, RATE = Path(__file__).with_name("released"), 8000
EVERY_KIND = "default+mfdwc+mfcc+nobtc+logmel+hog-learned+mfcc-gmm+logmel-mlp"


def warble(seed):
    """A second of pulsing tone in noise; NumPy promises that RandomState's numbers never change."""
    rng, time = np.random.RandomState(seed), np.arange(RATE) / RATE
    pitch, pulse = rng.uniform(300, 900) * (1 + seed % 2), rng.uniform(2, 9)
    tone = np.sin(2 * np.pi * pitch * time) * np.sin(np.pi * pulse * time) ** 2
    return (0.1 * tone + rng.normal(0, 0.02, RATE)).astype(np.float32)


def scores_of(model):
    """The verdict on one sound, and each branch's own scores, which fusion could drown."""
    verdict = model.classify(soundscene.Audio(warble(99), RATE))
    scores = [*verdict.probabilities.values(), verdict.familiarity]
    [window] = model.describer.windows(soundscene.Audio(warble(99), RATE))
    for branch, chain in zip(model.system.branches, model.chains, strict=True):
        own = chain.score([window.rows[model.system.recipes.index(branch.recipe)]])
        scores += [*own.logits[0], *own.familiarity]
    return scores


@pytest.mark.parametrize("version", [1, 2])
def test_a_released_model_gives_the_scores_that_it_gave(version):
    model = soundscene.load(FOLDER / f"{version}.scene")
    expected = json.loads((FOLDER / f"{version}.json").read_text())
    np.testing.assert_allclose(scores_of(model), expected, rtol=2e-3, atol=5e-3)
    assert model.classes == ["high", "low"]
    assert model.profile.importance.shape == (2, 15)


def test_a_released_detector_gives_the_events_that_it_gave():
    model = soundscene.load(FOLDER / "2-detector.scene")
    hiss = np.random.RandomState(0).normal(0, 0.02, 2 * RATE).astype(np.float32)
    audio = soundscene.Audio(np.concatenate([hiss, warble(98), hiss, warble(99)]), RATE)
    events = [[e.label, e.start, e.end, e.probability] for e in model.timeline(audio)]
    expected = json.loads((FOLDER / "2-detector.json").read_text())
    assert [event[:3] for event in events] == [event[:3] for event in expected] != []
    assert [e[3] for e in events] == pytest.approx([e[3] for e in expected], abs=2e-3)


if __name__ == "__main__":
    small = {"components": 2, "layers": 4, "filters": 2}
    clips = [soundscene.Audio(warble(seed), RATE) for seed in range(10)]
    classifier = soundscene.SceneClassifier(EVERY_KIND, settings=small)
    classifier.fit(clips, ["low", "high"] * 5).save(FOLDER / f"{VERSION}.scene")
    (FOLDER / f"{VERSION}.json").write_text(json.dumps(scores_of(classifier.model_), indent=0))
