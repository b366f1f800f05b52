"""What several test modules share."""

import json
import subprocess
import sys

import av
import numpy as np

from soundscene import Audio, Spectrogram
from soundscene.audio.mixing import mono
from soundscene.audio.reader import open_audio
from soundscene.datasets.demo import scene
from soundscene.features.mel import mel_edges

RATE = 16_000
COMMAND = [sys.executable, "-m", "soundscene"]
MEL_CENTRES = mel_edges(60, 22_050)[1:-1]


def run(*arguments, status=0, **options):
    """Run the real command line, and check its exit status and that it shows no traceback."""
    command = [*COMMAND, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=240, **options)
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stderr
    return done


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
