"""Measure exported models: their agreement with Python on real recordings, and their speed.

python -m benchmarks.export [--part NAME]...
"""

import shutil
import threading
from collections.abc import Iterator
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import onnxruntime
import soundfile
import soxr
from playwright.sync_api import sync_playwright

import soundscene
from benchmarks import data
from benchmarks.running import SOUNDSCENE, process, race, run_parts, table
from soundscene import Audio, Model
from soundscene.base.arrays import Floats
from soundscene.data.dataset import Dataset

EXAMPLE = Path(__file__).parents[1] / "examples" / "browser"
YAMNET_FRAME, YAMNET_HOP, YAMNET_RATE = 15_600, 7_680, 16_000

_TIME_IN_BROWSER = """async (bytes) => {
  const model = await (await import("./model.js")).load(new Uint8Array(bytes));
  const window = Float32Array.from({ length: model.window_samples }, () => Math.random() - 0.5);
  const times = [];
  for (let run = 0; run < 101; run++) {
    const began = performance.now();
    await model.run(window);
    times.push(performance.now() - began);
  }
  return times.sort((a, b) => a - b)[50];
}"""


def agreement(folder: Path) -> Iterator[str]:
    """Each clip of the last fold as one window, through Python and through the export."""
    rows = []
    for name, dataset in {"ESC-10": data.esc10(), "ESC-50": data.esc50()}.items():
        testing = dataset.subset(dataset.folds[-1].test)
        for system in ("default", "mfdwc", "default+mfdwc"):
            model = _trained(dataset, system)
            soundscene.export(model, path := folder / "model.onnx")
            session = _session(path)
            trials = [
                _compare(model, session, clip, label)
                for clip, label in zip(testing.clips, testing.labels, strict=True)
            ]
            shares = (f"{100 * share:.1f}" for share in np.mean(trials, axis=0)[1:])
            rows.append([name, f"`{system}`", f"{max(one[0] for one in trials):.4f}", *shares])
    header = ["Set", "System", "Largest gap", "Within 0.01", "Same label", "Same marks"]
    yield table([*header, "Accuracy, Python", "Accuracy, export"], rows)


def speed(folder: Path) -> Iterator[str]:
    """A ten-class default on one thread, against YAMNet on the same length of audio."""
    yamnet, rows = _session(data.locate("networks/yamnet.onnx")), []
    rng = np.random.default_rng(0)
    for rate in (16_000, 44_100):
        model = _trained(data.esc10(), "default", rate=rate, highest=rate * 200 / 441)
        model.save(saved := folder / "model.scene")
        command = process(*SOUNDSCENE, "export", saved, "-o", path := folder / "model.onnx")
        made, ours = soundscene.export(model, path), _session(path)
        patches = 1 + int((model.analysis.window * YAMNET_RATE - YAMNET_FRAME) // YAMNET_HOP)
        window = rng.standard_normal((1, made.window_samples), np.float32)
        batch = rng.standard_normal((patches, YAMNET_FRAME), np.float32)
        jobs = {
            "ours": partial(ours.run, None, {"waveform": window}),
            "YAMNet": partial(yamnet.run, None, {"waveform": batch}),
        }
        times = race(jobs, seconds=3)
        rows.append(
            [
                f"{rate / 1000:g} kHz",
                f"{made.bytes / 1000:.0f} kB",
                f"{command.seconds:.1f} s",
                f"{made.multiply_accumulates / 1e6:.0f} million",
                f"{1000 * times['ours']:.1f} ms",
                f"{times['YAMNet'] / times['ours']:.1f}x",
                f"{_milliseconds_in_browser(path):.1f} ms",
            ]
        )
    header = ["Rate", "File", "Exporting", "Multiply-accumulates", "ONNX Runtime", "YAMNet"]
    yield table([*header, "Chromium"], rows)


def _trained(dataset: Dataset, system: str, **settings: float) -> Model:
    training = dataset.subset(dataset.folds[-1].train)
    classifier = soundscene.SceneClassifier(system, settings=settings, n_jobs=-1)
    return classifier.fit(training.clips, training.labels, groups=training.groups).model_


def _session(path: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options)


def _compare(
    model: Model, session: onnxruntime.InferenceSession, path: Path, truth: object
) -> list[float]:
    window = _window(path, model.analysis.rate, session.get_inputs()[0].shape[1])
    [probabilities], [familiar], [silent] = session.run(None, {"waveform": window[None]})
    python = model.classify(Audio(window, model.analysis.rate))
    gap = abs(probabilities - list(python.probabilities.values())).max()
    label = None if silent else model.classes[probabilities.argmax()]
    marks_agree = familiar == python.familiar and silent == (python.label is None)
    return [
        gap,
        gap <= 0.01,
        label == python.label,
        marks_agree,
        python.label == truth,
        label == truth,
    ]


def _window(path: Path, rate: int, length: int) -> Floats:
    samples, own_rate = soundfile.read(path, dtype="float32", always_2d=True)
    return np.resize(soxr.resample(samples.mean(axis=1), own_rate, rate), length)


def _milliseconds_in_browser(path: Path) -> float:
    handler = partial(SimpleHTTPRequestHandler, directory=EXAMPLE)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server, sync_playwright() as playwright:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        quiet = ["--disable-background-networking", "--disable-component-update"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
        (page := browser.new_page()).goto(f"http://127.0.0.1:{server.server_port}/")
        milliseconds = page.evaluate(_TIME_IN_BROWSER, list(path.read_bytes()))
        server.shutdown()
    return milliseconds


if __name__ == "__main__":
    run_parts([agreement, speed], __doc__)
