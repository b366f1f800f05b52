"""Generated audio to time things on, written once into a scratch folder."""

from functools import cache
from pathlib import Path

import av
import numpy as np
import soundfile

import soundscene
from soundscene.data.synthetic import SCENES, scene

RATE = 44_100
ENCODINGS = {
    "16-bit WAV": ("wav", "PCM_16"),
    "24-bit WAV": ("wav", "PCM_24"),
    "FLAC": ("flac", "PCM_16"),
    "MP3": ("mp3", "MPEG_LAYER_III"),
    "Vorbis": ("ogg", "VORBIS"),
}


@cache
def recording(folder: Path, seconds: int, channels: int, encoding: str) -> Path:
    """A recording at 44.1 kHz. A long one repeats a minute that goes through the scenes."""
    suffix, subtype = ENCODINGS[encoding]
    path, rng = folder / f"{seconds}s-{channels}-{subtype}.{suffix}", np.random.default_rng(1)
    sides = [[scene(name, 12, RATE, rng) for name in SCENES] for _ in range(channels)]
    minute = np.reshape(sides, (channels, -1)).T
    if seconds > 60 and suffix == "mp3":
        frames = _mp3_frames(recording(folder, 60, channels, encoding))
        with path.open("wb") as file:
            file.writelines([frames] * (seconds // 60))
        return path
    # At a variable rate, libsndfile would guess a joined MP3's length and read only part of it.
    steady = {"bitrate_mode": "CONSTANT", "compression_level": 0.65} if suffix == "mp3" else {}
    with soundfile.SoundFile(path, "w", RATE, channels, subtype, **steady) as file:
        for second in range(seconds):
            file.write(minute[second % 60 * RATE :][:RATE])
    return path


@cache
def class_folders(folder: Path, clips: int, seconds: int, rate: int = RATE) -> Path:
    """So many distinct clips of 16-bit WAV, cut at random from twenty recordings a scene."""
    root, rng = folder / f"{clips}x{seconds}s-{rate}", np.random.default_rng(2)
    for name in SCENES:
        (root / name).mkdir(parents=True, exist_ok=True)
        count = clips // len(SCENES)
        for index in range(count):
            if index % -(-count // 20) == 0:
                source = scene(name, seconds + 5, rate, rng)
            clip = source[rng.integers(5 * rate) :][: seconds * rate] * rng.uniform(0.5, 1)
            soundfile.write(root / name / f"{name}{index}.wav", clip, rate)
    return root


@cache
def model_file(folder: Path, system: str = "default") -> Path:
    """A system trained on fifty clips of 10 s."""
    data, path = soundscene.read_dataset(class_folders(folder, 50, 10)), folder / f"{system}.scene"
    soundscene.SceneClassifier(system).fit(data.clips, data.labels).save(path)
    return path


def _mp3_frames(path: Path) -> bytes:
    """An MP3 file without its header, so that copies can be joined."""
    with av.open(str(path)) as container:
        return b"".join(bytes(packet) for packet in container.demux())
