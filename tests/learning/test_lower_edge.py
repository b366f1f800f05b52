"""The setting `lowest`: sound under it is not heard."""

import csv

import numpy as np
import pytest
import soundfile
from support import run

import soundscene
from soundscene.features.mel import mel_edges

RATE = 8000


def clip(*pitches, seed=0):
    time = np.arange(RATE) / RATE
    tones = sum(0.02 * np.sin(2 * np.pi * pitch * time) * np.hanning(RATE) for pitch in pitches)
    noise = np.random.default_rng(seed).normal(0, 0.02, RATE)
    return soundscene.Audio((tones + noise).astype(np.float32), RATE)


def power(audio):
    return np.log([audio.samples.var()])


@pytest.mark.parametrize("scale", ["htk", "slaney"])
def test_the_mel_bands_span_the_band(scale):
    whole = mel_edges(20, 8000, scale)
    assert mel_edges(15, 8000, scale, whole[5]) == pytest.approx(whole[5:])


@pytest.mark.parametrize("system", ["logmel", "mfcc-gmm", "hog", power])
def test_a_tone_under_the_band_changes_no_descriptor(system):
    def change(pitch, **settings):
        plain, toned = soundscene.extract([clip(), clip(pitch)], system, settings=settings)
        return abs(plain - toned).max()

    assert change(300, lowest=1000) < 0.05 * min(change(300), change(2000, lowest=1000))


@pytest.mark.parametrize("lowest", [2, 3500, 5000])
def test_an_edge_in_kilohertz_or_past_the_top_is_refused(lowest):
    with pytest.raises(soundscene.UsageError, match=f"lowest={lowest} .* highest=3628"):
        soundscene.extract([clip()], "hog", settings={"lowest": lowest})


def test_a_saved_model_keeps_its_band_in_explanations_exports_and_raven_tables(tmp_path):
    clips = [clip(2000 + 1000 * (seed % 2), seed=seed) for seed in range(12)]
    fitted = soundscene.SceneClassifier("logmel", settings={"lowest": 1000}).fit(clips, [0, 1] * 6)
    fitted.save(saved := tmp_path / "high.scene")
    soundfile.write(file := tmp_path / "a.wav", clips[0].samples, RATE)
    [row] = csv.DictReader(
        run("timeline", saved, file, "--format", "raven").stdout.splitlines(), delimiter="\t"
    )
    assert (row["Low Freq (Hz)"], row["Annotation"]) == ("1000.0", "0")
    run("explain", saved, file, "-o", page := tmp_path / "a.html")
    assert "bands from 1,000 to 3,630" in page.read_text(encoding="utf-8")
    assert soundscene.explain(soundscene.load(saved), file).edges[0] == 1000
    # An export is written only if it gives the model's verdicts.
    run("export", saved, "-o", tmp_path / "a.onnx")
