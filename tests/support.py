"""What several test modules share."""

import io
import json
import os
import signal
import subprocess
import sys
import threading
import warnings
from contextlib import chdir, contextmanager
from contextvars import Context
from unittest.mock import patch

import av
import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from soundscene import Audio, Spectrogram
from soundscene.audio.channels import mono
from soundscene.audio.reader import open_audio
from soundscene.cli import main
from soundscene.data.synthetic import scene
from soundscene.features.mel import mel_edges

RATE = 16_000
COMMAND = [sys.executable, "-m", "soundscene"]
MEL_CENTRES = mel_edges(60, 22_050)[1:-1]


def run(*arguments, status=0, input="", stdin=None, cwd=".", env=None):
    """Run the real command line in this process. Check its status, and that it shows no traceback.

    `input` is text and `stdin` an open binary file. As for a process, `env` is all that it gets.
    """
    words = ["soundscene", *map(str, arguments)]
    piped = io.TextIOWrapper(stdin or io.BytesIO(input.encode()), "utf-8")
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", "backslashreplace") for _ in range(2))
    with (
        _as_at_start_up(),
        chdir(cwd),
        patch.dict(os.environ, env or {}, clear=env is not None),
        patch.multiple(sys, argv=words, stdin=piped, stdout=out, stderr=err),
        pytest.raises(SystemExit) as ended,
    ):
        Context().run(main)
    piped.detach()  # It would close the caller's file.
    printed = (stream.detach().getvalue().decode().replace("\r\n", "\n") for stream in (out, err))
    return _checked(subprocess.CompletedProcess(words, ended.value.code or 0, *printed), status)


def run_process(*arguments, status=0, **options):
    """`run` in a new interpreter, for tests of the process itself: signals, pipes, limits."""
    command = [*COMMAND, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=240, **options)
    return _checked(done, status)


def _checked(done, status):
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stderr
    return done


@contextmanager
def _as_at_start_up():
    """Python's own handling of warnings and stray errors. What a command changes is put back."""
    hooks = {"excepthook": sys.__excepthook__, "unraisablehook": sys.__unraisablehook__}
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    with (
        warnings.catch_warnings(),
        patch.multiple(sys, **hooks),
        patch.object(threading, "excepthook", threading.__excepthook__),
        threadpool_limits(),
    ):
        warnings.resetwarnings()
        for hidden in DeprecationWarning, PendingDeprecationWarning, ImportWarning, ResourceWarning:
            warnings.simplefilter("ignore", hidden)
        try:
            yield
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def sound(name="rain", seconds=3, rate=RATE, seed=99):
    return scene(name, seconds, rate, np.random.default_rng(seed))


def tone(frequency=440, seconds=1, rate=RATE, level=0.5):
    time = np.arange(round(seconds * rate)) / rate
    return (level * np.sin(2 * np.pi * frequency * time)).astype(np.float32)


def scenes(counts, seconds=1, rate=RATE, seed=0):
    """Clips and labels: so many separate recordings of each scene."""
    rng = np.random.default_rng(seed)
    labels = [name for name, count in counts.items() for _ in range(count)]
    return [Audio(scene(name, seconds, rate, rng), rate) for name in labels], labels


def spectrogram(rng, profile=0.0, frames=50):
    noise = rng.normal(size=(60, frames))
    return Spectrogram(noise + np.reshape(profile, (-1, 1)), MEL_CENTRES, 50)


def read(clip):
    with open_audio(clip) as source:
        return mono(np.concatenate(list(source.blocks)))


def encode(path, samples, codec, rate=RATE, video=False):
    """Write mono samples through FFmpeg, with a picture track if `video`."""
    with av.open(str(path), "w") as container:
        picture = container.add_stream("mpeg4", rate=1, width=16, height=16) if video else None
        track = container.add_stream(codec, rate=rate, layout="mono", bit_rate=64_000)
        if picture:
            black = av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8))
            container.mux([*picture.encode(black), *picture.encode(None)])
        frame = av.AudioFrame.from_ndarray(samples[None], format="flt", layout="mono")
        frame.rate, frame.pts = rate, 0
        container.mux([*track.encode(frame), *track.encode(None)])
    return path
