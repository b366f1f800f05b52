"""examples/browser in headless Chromium, which may reach nothing but the test's own server."""

import json
import os
import threading
from base64 import b64encode
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
import soundfile
from playwright.sync_api import expect
from support import RATE, sound

import soundscene

EXAMPLE = Path(__file__).parents[1] / "examples" / "browser"


@pytest.fixture(scope="module")
def folder(model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("browser")
    soundscene.export(model, folder / "model.onnx")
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
        page.set_input_files("#model", folder / "model.onnx")
        expect(page.locator("#status")).to_contain_text("Ready", timeout=60_000)
        yield page
        server.shutdown()
    assert not faults


def labelled(page, path):
    page.set_input_files("#recording", path)
    expect(page.locator("#status")).to_have_text(f"Labelled {path.name}.", timeout=60_000)
    return page.locator("#windows tr").all()


def test_a_file_gets_python_s_probabilities(model, page, folder):
    seconds = model.analysis.window
    scenes = [sound(name, seconds) for name in ("rain", "traffic", "birdsong")]
    # The mixture makes a verdict that is far from certain, and the last window overlaps.
    mono = np.concatenate([scenes[0], 0 * scenes[0], scenes[0] + scenes[1], scenes[2][:RATE]])
    soundfile.write(path := folder / "walk.wav", np.c_[mono, 0.8 * mono], RATE, "FLOAT")
    expected, rows = list(model.windows(path, hop=seconds)), labelled(page, path)
    assert len(rows) == len(expected) == 4
    for row, window in zip(rows, expected, strict=True):
        ours = json.loads(row.get_attribute("data-probabilities"))
        np.testing.assert_allclose(ours, list(window.probabilities.values()), rtol=0.02, atol=1e-6)
        assert window.verdict in row.inner_text()
        assert ("unfamiliar" in row.inner_text()) == (bool(window.label) and not window.familiar)


def test_a_short_file_at_another_rate_gets_its_label(page, folder):
    soundfile.write(path := folder / "short.flac", sound("traffic", 2, 44_100), 44_100)
    [row] = labelled(page, path)
    assert "traffic" in row.inner_text()


def test_a_file_that_is_not_audio_is_named(page, folder):
    (path := folder / "notes.wav").write_text("Not a recording.")
    page.set_input_files("#recording", path)
    expect(page.locator("#status")).to_contain_text("notes.wav: Unable to decode")


def test_the_microphone_gets_its_label(page):
    page.click("#microphone")
    expect(page.locator("#windows tr").first).to_contain_text("birdsong", timeout=60_000)
    page.click("#microphone")
    expect(page.locator("#status")).to_have_text("Stopped.")


def test_a_detector_s_rows_are_python_s_events(detector, page, folder):
    soundscene.export(detector, folder / "detector.onnx")
    page.set_input_files("#model", folder / "detector.onnx")
    expect(page.locator("#status")).to_contain_text("Ready", timeout=60_000)
    expect(page.locator("#recording")).to_have_value("")
    samples = np.concatenate([sound(name, 2) for name in ("rain", "seashore", "birdsong")])
    soundfile.write(path := folder / "events.wav", samples, RATE, "FLOAT")
    events, hop = detector.timeline(path), detector.clip_hop
    rows = [row.inner_text() for row in labelled(page, path)]
    assert len(rows) == 6 / hop
    assert {event.label for event in events} == {"rain", "birdsong"}
    for index, row in enumerate(rows):
        expected = {one.label for one in events if one.start < (index + 0.5) * hop < one.end}
        assert {name for name in detector.classes if name in row} == expected


@pytest.mark.parametrize("build", ["webgpu", "jspi"])
def test_the_runtime_s_builds_with_fewer_types_run_an_export(build, detector, page, folder):
    soundscene.export(detector, path := folder / "detector.onnx")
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
