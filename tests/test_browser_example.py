"""examples/browser in headless Chromium, which may reach nothing but the test's own server."""

import os
import re
import threading
from base64 import b64encode
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import onnx
import pytest
import soundfile
from playwright.sync_api import expect
from support import RATE, sound

import soundscene

EXAMPLE = Path(__file__).parents[1] / "examples" / "browser"


@pytest.fixture(scope="module")
def folder(model, detector, tmp_path_factory):
    folder = tmp_path_factory.mktemp("browser")
    soundscene.export(model, folder / "model.onnx")
    soundscene.export(detector, folder / "detector.onnx")
    soundfile.write(folder / "microphone.wav", sound("birdsong", 12, 48_000), 48_000)
    return folder


@pytest.fixture(scope="module")
def page(folder, launch_chromium):
    if not (EXAMPLE / "node_modules").is_dir():
        (pytest.fail if "CI" in os.environ else pytest.skip)("run `npm install` in the example")
    handler = partial(SimpleHTTPRequestHandler, directory=EXAMPLE)
    options = [
        "--use-fake-ui-for-media-stream",
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-audio-capture={folder / 'microphone.wav'}",
    ]
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page, home, faults = (
            launch_chromium(*options).new_page(),
            f"http://127.0.0.1:{server.server_port}/",
            [],
        )
        page.route(
            lambda url: not url.startswith(home),
            lambda route: (faults.append(route.request.url), route.abort()),
        )
        page.on("pageerror", faults.append)
        page.goto(home)
        yield page
        server.shutdown()
    assert not faults


def choose(page, field, path, answer):
    """Give the page a file, and return its status once that has the answer."""
    page.set_input_files(field, [])
    page.locator("#status").evaluate("(status) => status.replaceChildren()")
    page.set_input_files(field, path)
    expect(page.locator("#status")).to_contain_text(answer, timeout=60_000)
    return page.inner_text("#status")


def rows_of(page):
    rows = (text.split("\t") for text in page.locator("#rows tr").all_inner_texts())
    return [(float(start[:-2]), float(end[:-2]), heard) for start, end, heard in rows]


def assert_says(text, verdict):
    assert verdict.verdict in text
    if verdict.label:
        percent = int(re.search(r"(\d+) %", text)[1])
        assert percent == pytest.approx(100 * verdict.probabilities[verdict.label], abs=1)


def test_a_classifier_gives_python_s_verdicts_on_the_windows_and_the_file(model, page, folder):
    seconds = model.analysis.window
    rain, traffic, birds = (sound(name, seconds) for name in ("rain", "traffic", "birdsong"))
    # The mixture makes a verdict that is far from certain, and the last window overlaps.
    mono = np.concatenate([rain, 0 * rain, rain + traffic, traffic, birds[:RATE]])
    soundfile.write(path := folder / "walk.wav", np.c_[mono, 0.8 * mono], RATE, "FLOAT")
    choose(page, "#model", folder / "model.onnx", "Ready")
    assert_says(choose(page, "#recording", path, "Labelled"), model.classify(path))
    for row, window in zip(rows_of(page), model.windows(path, hop=seconds), strict=True):
        assert row[:2] == (window.start, window.end)
        assert_says(row[2], window)
        assert ("unfamiliar" in row[2]) == (bool(window.label) and not window.familiar)


def test_a_short_file_at_another_rate_gets_its_label_again_after_the_microphone(page, folder):
    soundfile.write(path := folder / "short.flac", sound("traffic", 2, 44_100), 44_100)
    choose(page, "#model", folder / "model.onnx", "Ready")
    choose(page, "#recording", path, "short.flac: traffic")
    page.click("#microphone")
    expect(page.locator("#rows tr").first).to_contain_text("birdsong", timeout=60_000)
    expect(page.locator("#recording")).to_have_value("")
    page.set_input_files("#recording", path)
    expect(page.locator("#status")).to_contain_text("short.flac: traffic", timeout=60_000)
    assert [row[:2] for row in rows_of(page)] == [(0, 2)]


def test_a_wrong_file_is_named_with_what_to_do(model_file, page, folder):
    assert "soundscene export" in choose(page, "#model", model_file, "demo.scene: is not an export")
    graph = onnx.load(folder / "detector.onnx")
    del graph.graph.output[3]
    onnx.save(graph, folder / "older.onnx")
    choose(page, "#model", folder / "older.onnx", "train it again")
    (path := folder / "notes.wav").write_text("Not a recording.")
    choose(page, "#model", folder / "model.onnx", "Ready")
    choose(page, "#recording", path, "notes.wav: Unable to decode")


@pytest.mark.parametrize("seconds", [0.6, 1, 5.03, 5.3])
def test_a_detector_lists_the_events_of_timeline(seconds, detector, page, folder):
    samples = np.concatenate([sound("rain", 2), sound("seashore", 2), sound("rain", 2)])
    soundfile.write(path := folder / "events.wav", samples[: round(seconds * RATE)], RATE, "FLOAT")
    events = detector.timeline(path)
    assert events[-1].end > seconds - 0.1
    choose(page, "#model", folder / "detector.onnx", "Ready")
    choose(page, "#recording", path, f"events.wav: {len(events)} event")
    for (start, end, heard), event in zip(rows_of(page), events, strict=True):
        assert (start, end) == pytest.approx((event.start, event.end), abs=0.0051)
        assert heard.startswith(event.label)


def test_stopping_the_microphone_ends_a_detector_s_event(page, folder):
    choose(page, "#model", folder / "detector.onnx", "Ready")
    page.click("#microphone")
    expect(page.locator("#status")).to_contain_text("Now: birdsong", timeout=60_000)
    page.click("#microphone")
    expect(page.locator("#status")).to_have_text("Stopped.")
    assert any(heard.startswith("birdsong") for *_, heard in rows_of(page))


@pytest.mark.parametrize("build", ["webgpu", "jspi"])
def test_the_runtime_s_builds_with_fewer_types_run_an_export(build, detector, page, folder):
    path = folder / "detector.onnx"
    samples = sound("rain", detector.analysis.window)
    script = """async ([build, bytes, samples]) => {
      const ort = await import(`./node_modules/onnxruntime-web/dist/ort.${build}.bundle.min.mjs`);
      const session = await ort.InferenceSession.create(Uint8Array.fromBase64(bytes));
      const waveform = new ort.Tensor("float32", samples, [1, samples.length]);
      return [...(await session.run({ waveform })).probabilities.data];
    }"""
    ours = page.evaluate(script, [build, b64encode(path.read_bytes()).decode(), samples.tolist()])
    expected = detector.predict_proba([soundscene.Audio(samples, RATE)])
    np.testing.assert_allclose([ours], expected, atol=0.01)
