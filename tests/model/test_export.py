import json
import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from support import COMMAND, RATE, run, scenes, sound, spectrogram

import soundscene
from soundscene import Audio, InputError, UsageError
from soundscene.data.synthetic import SCENES
from soundscene.model import export

RELEASED = Path(__file__).with_name("released") / "1.scene"


def trained(system, seconds=1, rate=8000, **settings):
    clips, labels = scenes({"rain": 4, "birdsong": 4, "traffic": 4}, seconds, rate)
    return soundscene.SceneClassifier(system, settings=settings).fit(clips, labels).model_


def windows_for(model):
    """Every scene, padded, gated and in faint noise too, and silence with and without dither."""
    rate, rng = model.analysis.rate, np.random.default_rng(0)
    count = round(model.analysis.window * rate)
    place = np.arange(count) / count
    for name in SCENES:
        whole = sound(name, count / rate + 1, rate)[:count]
        padded = whole * (place < 0.4)
        yield from (whole, padded, whole * (place % 0.2 < 0.1), padded + rng.normal(0, 1e-5, count))
    yield from (0 * place, rng.integers(-1, 2, count) / 2**15, rng.uniform(-1, 1, count) / 2**15)


def assert_same_verdicts(model, path):
    session = onnxruntime.InferenceSession(path)
    for samples in (one.astype(np.float32) for one in windows_for(model)):
        names = ["probabilities", "familiar", "silent"]
        [probabilities], [familiar], [silent] = session.run(names, {"waveform": samples[None]})
        [expected] = model.windows(Audio(samples, model.analysis.rate))
        # As logs, so that a confident verdict is no easier to match.
        logs = np.log(np.add([probabilities, list(expected.probabilities.values())], 1e-6))
        np.testing.assert_allclose(*logs, atol=0.05)
        assert (familiar, silent) == (expected.familiar, expected.label is None)


@pytest.fixture(scope="module")
def exported(model_file, tmp_path_factory):
    path = tmp_path_factory.mktemp("export") / "demo.onnx"
    return path, run("export", model_file, "-o", path).stdout


def test_the_command_writes_the_model_and_says_what_it_costs(model, exported):
    path, printed = exported
    assert_same_verdicts(model, path)
    assert f"{path.stat().st_size / 1000:.0f} kB" in printed
    assert f"float32 (1, {round(model.analysis.window * RATE)})" in printed
    assert "million multiply-accumulates" in printed


@pytest.mark.skipif(not Path("/dev/stdout").exists(), reason="there is no /dev/stdout")
def test_a_pipe_gets_the_file_and_nothing_else(model_file, exported):
    command = [*COMMAND, "export", model_file, "-o", "/dev/stdout"]
    piped = subprocess.run(command, capture_output=True, check=True, timeout=240).stdout
    assert piped == exported[0].read_bytes()


def test_the_graph_is_standard_with_fixed_shapes_and_says_what_the_host_must_do(model, exported):
    graph = onnx.load(exported[0])
    onnx.checker.check_model(graph, full_check=True)
    assert {node.domain for node in graph.graph.node} == {""}
    inferred = onnx.shape_inference.infer_shapes(graph, strict_mode=True).graph.value_info
    assert len(inferred) >= len(graph.graph.node) - 3
    assert all(d.HasField("dim_value") for one in inferred for d in one.type.tensor_type.shape.dim)
    facts = {entry.key: json.loads(entry.value) for entry in graph.metadata_props}
    assert facts["classes"] == model.classes
    assert facts["window_samples"] == model.analysis.window * facts["sample_rate"]


@pytest.mark.parametrize(
    ("system", "settings"),
    [
        ("default+mfdwc+mfcc+nobtc+logmel", {}),
        ("W_d", {"wavelet": "db4", "levels": 2, "votes": True}),
        ("logmel", {"bank": "uniform", "filters": 6, "window": 0.3}),
        ("mfcc-gmm+logmel-mlp", {"components": 2, "layers": 8, "epochs": 5}),
        ("default", {"span": 1, "seconds": 3}),
    ],
)
def test_every_log_mel_system_gives_python_s_verdicts(system, settings, tmp_path):
    model = trained(system, **settings)
    soundscene.export(model, tmp_path / "model.onnx")
    assert_same_verdicts(model, tmp_path / "model.onnx")


def test_a_detector_gives_python_s_probabilities_and_carries_its_thresholds(detector, tmp_path):
    detector.save(tmp_path / "a.scene")
    run(
        "export", tmp_path / "a.scene", "-o", path := tmp_path / "a.onnx", "--threshold", "rain=0.9"
    )
    assert_same_verdicts(detector, path)
    facts = {entry.key: json.loads(entry.value) for entry in onnx.load(path).metadata_props}
    thresholds = dict(zip(facts["classes"], facts["thresholds"], strict=True))
    assert thresholds == detector.thresholds | {"rain": 0.9}
    assert facts["hop_samples"] == facts["window_samples"] / 2
    assert facts["release"] == detector.decision.release


def test_what_has_no_onnx_form_is_refused_by_name(tmp_path):
    done = run("export", RELEASED, "-o", path := tmp_path / "model.onnx", status=2)
    assert "its CQT has no ONNX form" in done.stderr
    with pytest.raises(UsageError, match="its HOG has no ONNX form"):
        soundscene.export(trained("default", textures="rhythm,HOG"), path)
    with pytest.raises(UsageError, match="its <lambda> has no ONNX form"):
        soundscene.export(trained(lambda audio: np.sort(audio.samples)[::999]), path)
    rng = np.random.default_rng(0)
    clips = [spectrogram(rng, np.arange(60) % (2 + i % 2)) for i in range(6)]
    with pytest.raises(UsageError, match="a model of spectrograms"):
        soundscene.export(soundscene.SceneClassifier("mfdwc").fit(clips, [0, 1] * 3).model_, path)
    assert not path.exists()


def test_a_graph_that_disagrees_with_the_model_is_not_kept(model, tmp_path, monkeypatch):
    verdict = export._verdict
    monkeypatch.setattr(export, "_verdict", lambda a, b, x: verdict(a, b, x * abs(x)))
    with pytest.raises(InputError, match="gave other verdicts"):
        soundscene.export(model, tmp_path / "model.onnx")
    assert not list(tmp_path.iterdir())


def test_only_an_earlier_export_is_replaced_unasked(model, exported, tmp_path):
    (path := tmp_path / "model.onnx").write_bytes(b"\x08\x08\x12\x07pytorch")
    with pytest.raises(UsageError, match="--force"):
        soundscene.export(model, path)
    soundscene.export(model, path, force=True)
    soundscene.export(model, path)
    assert path.read_bytes() == exported[0].read_bytes()
