import io
import re
from base64 import b64decode
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from msgspec import structs

from soundscene import Audio, Excerpt, Note, SceneClassifier, Spectrogram, explain
from soundscene.report.excerpts import loudest_excerpt
from soundscene.report.pages import evaluation_page, explanation_page

WRONG = np.array([[0.1, 0.9], [0.8, 0.2]])


def excerpts(page):
    return [b64decode(data) for data in re.findall(r'audio/mpeg;base64,([^"]+)', page)]


def mistaken(result):
    """The names under which the page lists its mistakes."""
    page = evaluation_page([result], title="", audio=False)
    return re.findall("sure · (.*)</span>", page)


def test_page_gives_the_scores_the_split_and_the_comparison(evaluation_of):
    clips, right = ["a.wav", "b.wav"] * 20, np.tile(1 - WRONG, (20, 1))
    half = np.concatenate([right[:20], 1 - right[20:]])
    results = [
        evaluation_of(clips, ["bus", "park"], "worse", probabilities=half, caveats=["Beware."]),
        evaluation_of(clips, ["bus", "park"], "better", probabilities=right),
    ]
    page = " ".join(evaluation_page(results, title="City", audio=False).split())
    assert "<strong>100.0 %</strong> accuracy for better" in page
    assert re.search("worse<td>50.0 % <td>-50.0<br>.*>exceeds the noise", page)
    for words in ("two folds", "Beware.", "There were no mistakes.", "<b>bus</b> taken for"):
        assert words in page


def test_audio_is_embedded_only_on_request(evaluation_of, write_scene, tmp_path):
    clips = [write_scene(tmp_path / name, "rain") for name in ("a.wav", "b.wav")]
    results = [evaluation_of(clips, ["bus", "park"], probabilities=WRONG)]
    assert len(excerpts(evaluation_page(results, title="", audio=True))) == 2
    assert "audio/" not in evaluation_page(results, title="", audio=False)


def test_vanished_file_and_spectrogram_have_no_audio(evaluation_of, tmp_path):
    clips = [tmp_path / "gone.wav", Spectrogram(np.ones((8, 9)), np.arange(1, 9), 50)]
    results = [evaluation_of(clips, ["bus", "park"], probabilities=WRONG)]
    with pytest.warns(Note, match="gone.wav"):
        page = evaluation_page(results, title="", audio=True)
    assert "gone.wav" in page
    assert tmp_path.name not in page
    assert not excerpts(page)


@pytest.mark.parametrize(
    ("clips", "names"),
    [
        (["/home/me/bus/a.wav", "/home/me/park/a.wav"], ["bus/a.wav", "park/a.wav"]),
        ([Excerpt("/home/me/a.wav", 1, 2), "/home/me/a.wav"], ["a.wav (1 to 2 s)", "a.wav"]),
        (["/home/me/x/y/a.wav", "/mnt/b.wav"], ["x/y/a.wav", "mnt/b.wav"]),
    ],
)
def test_names_leave_out_the_common_folder(evaluation_of, clips, names):
    result = evaluation_of(clips, ["bus", "park"], probabilities=WRONG)
    assert mistaken(result) == names


def test_one_recordings_repeated_mistake_is_listed_once(evaluation_of):
    probabilities = np.array([[0.3, 0.7], [0.1, 0.9], [0.2, 0.8], [0.6, 0.4]])
    result = evaluation_of(list("abcd"), [0, 1], probabilities=probabilities, groups=np.zeros(4))
    assert mistaken(result) == ["c", "d"]


def test_excerpt_is_the_loudest_part_even_in_opposite_phase():
    times = np.arange(60 * 8000) / 8000
    tone = 0.01 * np.sin(2 * np.pi * 440 * times) * ((times > 30) & (times < 36))
    excerpt = loudest_excerpt(Audio(np.stack([tone, -tone], axis=1), 8000))
    samples, rate = soundfile.read(io.BytesIO(excerpt.mp3))
    assert excerpt.start == 30
    assert len(samples) / rate == pytest.approx(6, abs=0.1)
    assert np.abs(np.fft.rfft(samples)).argmax() * rate / len(samples) == pytest.approx(440, abs=1)
    assert samples.std() == pytest.approx(0.5, abs=0.05)
    assert loudest_excerpt(Audio(np.zeros(8000), 8000)) is None


def test_page_stays_under_ten_megabytes_at_every_limit(evaluation_of):
    rng, long = np.random.default_rng(0), '"' * 5000  # Escaped, a quote takes five bytes.
    classes = [f"{long}{number}" for number in range(1000)]
    # Every class is tested, and the fifty that are shown are mistaken for each other.
    truth = np.concatenate([np.arange(1000), np.arange(50).repeat(50)])
    predicted = np.concatenate([np.arange(1000), np.tile(np.arange(50), 50)])
    fields = {
        "truth": truth,
        "probabilities": np.eye(1000, dtype=np.float32)[predicted],
        "folds": np.arange(len(truth)),
        "split": long,
        "caveats": classes,
    }
    clips = [Audio(rng.uniform(-1, 1, 7 * 32_000), 32_000)] * len(truth)
    results = [evaluation_of(clips, classes, long, **fields) for _ in range(101)]
    page = evaluation_page(results, title=long, audio=True)
    assert len(excerpts(page)) == 30
    assert len(page.encode()) < 10_000_000


def test_explanation_gives_the_model_and_the_verdict(odd_model, write_scene, tmp_path):
    clip = write_scene(tmp_path / "new.wav", "traffic")
    page = explanation_page(odd_model, title="city.scene", clip=clip)
    for words in ("new.wav", "$x^$", "Filters (uniform)", "8,000", "24 clips of 3 classes"):
        assert words in page
    assert tmp_path.name not in page


@pytest.mark.parametrize("seconds", [1, 3, 120])
def test_explanation_warns_of_audio_that_was_trained_on(write_scene, tmp_path, seconds):
    known = write_scene(tmp_path / "known.wav", "rain", seconds=seconds)
    other = write_scene(tmp_path / "other.wav", "traffic")
    new = write_scene(tmp_path / "new.wav", "birdsong", seconds=seconds)
    classifier = SceneClassifier("logmel", settings={"window": 1})
    with pytest.warns(Note, match="too few recordings"):
        model = classifier.fit([known, other], ["rain", "traffic"]).model_
    renamed = known.rename(tmp_path / "renamed.wav")
    assert "was trained on this audio" in explanation_page(model, title="", clip=renamed)
    page = explanation_page(model, title="", clip=new)
    assert "was trained on this audio" not in page
    assert "<bdi>rain</bdi>*" in page
    assert "* Measured on training clips" in page


@pytest.mark.parametrize(("share", "warns"), [(0.4, True), (0.6, False)])
def test_explanation_warns_when_most_of_the_lead_is_unexplained(
    odd_model, write_scene, tmp_path, monkeypatch, share, warns
):
    clip = write_scene(tmp_path / "new.wav", "traffic")
    found = explain(odd_model, clip)
    odds = found.prediction.probabilities
    assert np.exp(found.lead) == pytest.approx(odds["$x^$"] / odds[found.runner_up], rel=1e-4)
    partial = replace(found, zones=np.full(15, share * found.lead / 15))
    monkeypatch.setattr("soundscene.report.pages.explain", lambda *_: partial)
    assert ("The answer leads by" in explanation_page(odd_model, title="", clip=clip)) == warns


def test_no_zone_is_named_on_no_evidence(odd_model):
    profile = structs.replace(odd_model.profile, importance=odd_model.profile.importance / 1000)
    page = explanation_page(structs.replace(odd_model, profile=profile), title="", clip=None)
    assert page.count(">none") == 3
    assert "Measured on training clips" not in page
    assert ">none" not in explanation_page(odd_model, title="", clip=None)


def test_silent_clips_are_counted_apart(evaluation_of):
    fields = {"probabilities": 1 - WRONG, "silent_clips": 3, "caveats": ["`<a>` b"]}
    page = evaluation_page([evaluation_of(["a", "b"], [0, 1], **fields)], title="", audio=False)
    assert "3, not scored" in page
    assert "<code>&lt;a&gt;</code> b" in page


def test_model_of_spectrograms_has_a_page():
    rng, frequencies = np.random.default_rng(0), np.linspace(100, 4000, 20)
    clips = [Spectrogram(rng.normal(size=(20, 50)), frequencies, 50) for _ in range(8)]
    model = SceneClassifier("logmel").fit(clips, [0, 1] * 4, groups=range(8)).model_
    page = explanation_page(model, title="", clip=None)
    assert "spectrograms of 20 bands" in page
    assert "Which frequencies matter" in page
