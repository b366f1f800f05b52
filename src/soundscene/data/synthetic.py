"""Synthetic scenes for the demo, the tests and the benchmarks.

Each call of `scene` is a new recording, with its own pitch, pace, background and level.
"""

import io
import os
from collections import Counter
from collections.abc import Callable
from itertools import product
from pathlib import Path

import numpy as np
import soundfile
from numpy.random import Generator

from soundscene.base.arrays import Floats
from soundscene.base.errors import UsageError
from soundscene.base.files import PathLike, write_text
from soundscene.base.outputs import OutputFile
from soundscene.data.formats.cells import csv_line
from soundscene.data.formats.vocabulary import REST_COLUMN, UNHEARD
from soundscene.data.read.audio_files import contents

RATE = 16_000
CLIP_SECONDS = 3
RECORDINGS_PER_SCENE = 7
CLIPS_PER_RECORDING = 3
_CARD_SECONDS, _LABELS_PER_SCENE = 5, 4


def _unit(samples: Floats) -> Floats:
    return samples / max(float(np.sqrt(np.mean(samples**2))), 1e-12)


def _noise(n: int, rate: int, rng: Generator, centre: float, octaves: float) -> Floats:
    """Noise of unit power in a bell around `centre` hertz, `octaves` wide on each side."""
    frequencies = np.maximum(np.fft.rfftfreq(n, 1 / rate), 1, dtype=np.float32)
    bell = np.exp(-0.5 * (np.log2(frequencies / centre) / octaves) ** 2)
    white = rng.standard_normal(2 * len(bell), dtype=np.float32).view(np.complex64)
    return _unit(np.fft.irfft(white * bell, n))


def _swell(n: int, rate: int, rng: Generator, period: float) -> Floats:
    """A rise and fall between 0 and 1, about every `period` seconds."""
    knots = np.cumsum(rng.uniform(0.7, 1.3, int(n / rate / period * 1.5) + 4)) * period
    cycles = np.interp(
        np.arange(n) / rate, knots - knots[1] * rng.uniform(0.7, 1), range(len(knots))
    )
    return np.asarray(np.sin(np.pi * cycles) ** 2)


def _tone(pitch: Floats, rate: int, harmonics: int = 1) -> Floats:
    """Harmonics of a pitch in hertz, as far as the rate can hold them."""
    phase = (2 * np.pi * (np.cumsum(pitch / rate) % 1)).astype(np.float32)
    tone = np.zeros(len(pitch))
    for k in range(1, harmonics + 1):
        tone += (k * pitch < rate / 2) * np.sin(k * phase) / k
    return tone


def _scatter(n: int, rng: Generator, count: float, event: Callable[[], Floats]) -> Floats:
    """About `count` events, and at least one, at random times."""
    track = np.zeros(n)
    for start in rng.integers(n, size=int(count) + 1):
        sound = event()[: n - start]
        track[start : start + len(sound)] += rng.uniform(0.2, 1) * sound
    return _unit(track)


def _rain(n: int, rate: int, rng: Generator) -> Floats:
    time = np.arange(int(0.012 * rate)) / rate

    def drop() -> Floats:
        return np.sin(2 * np.pi * rng.uniform(1000, 5000) * time) * np.exp(-time / 0.002)

    drops = _scatter(n, rng, rng.uniform(30, 90) * n / rate, drop)
    return _noise(n, rate, rng, rng.uniform(2000, 4500), 1.2) + rng.uniform(0.5, 1.2) * drops


def _birdsong(n: int, rate: int, rng: Generator) -> Floats:
    voices = rng.uniform(1800, 4200, size=3)

    def chirp() -> Floats:
        progress = np.linspace(0, 1, int(rng.uniform(0.06, 0.25) * rate))
        glide = rng.uniform(-0.3, 0.4) * progress + 0.04 * np.sin(rng.uniform(0, 50) * progress)
        return _tone(rng.choice(voices) * (1 + glide), rate) * np.hanning(len(progress))

    return _scatter(n, rng, rng.uniform(3, 7) * n / rate, chirp)


def _traffic(n: int, rate: int, rng: Generator) -> Floats:
    passing = _swell(n, rate, rng, rng.uniform(2, 4))
    engine = _tone(rng.uniform(45, 80) * (1 + 0.4 * _swell(n, rate, rng, 3)), rate, harmonics=5)
    tyres = _noise(n, rate, rng, rng.uniform(600, 1000), 0.7)
    return _noise(n, rate, rng, rng.uniform(70, 130), 0.9) + (0.3 + passing) * (engine + tyres)


def _machine_room(n: int, rate: int, rng: Generator) -> Floats:
    hum = _tone(np.full(n, rng.uniform(95, 125)), rate, harmonics=6)
    whine = _tone(np.full(n, rng.uniform(900, 2400)), rate)
    strokes = np.exp(-8 * (np.arange(n) / rate * rng.uniform(4, 9) % 1))
    clatter = strokes * _noise(n, rate, rng, rng.uniform(800, 2000), 0.8)
    return np.asarray(hum + rng.uniform(0.1, 0.4) * whine + rng.uniform(0.8, 1.6) * clatter)


def _seashore(n: int, rate: int, rng: Generator) -> Floats:
    waves = _swell(n, rate, rng, rng.uniform(3, 5))
    surf = _noise(n, rate, rng, rng.uniform(300, 600), 1.2)
    foam = _noise(n, rate, rng, rng.uniform(1500, 3000), 1.0)
    return (0.2 + waves) * surf + rng.uniform(0.3, 0.7) * waves**3 * foam


_SOUNDS = {
    "birdsong": _birdsong,
    "machine_room": _machine_room,
    "rain": _rain,
    "seashore": _seashore,
    "traffic": _traffic,
}
SCENES = tuple(_SOUNDS)


def scene(name: str, seconds: float, rate: int, rng: Generator) -> Floats:
    """One mono recording of a scene, between -1 and 1. Its level says nothing of the scene."""
    if name not in _SOUNDS:
        raise UsageError(f"the scene must be one of {', '.join(SCENES)}, got {name!r}")
    n = round(seconds * rate)
    background = rng.uniform(0.1, 0.5) * _noise(n, rate, rng, 2 ** rng.uniform(7, 11), 2.0)
    level = 10 ** (rng.uniform(-38, -22) / 20)
    sound = _unit(_unit(_SOUNDS[name](n, rate, rng)) + background)
    return np.asarray(np.clip(level * sound, -1, 1), dtype=np.float32)


def claim_folder(folder: Path) -> None:
    """Mark a new or empty folder as the demo's. Any other may hold files that it would replace."""
    notice = folder / "SYNTHETIC.md"
    if os.path.isdir(folder) and contents(folder) and not notice.exists():
        raise UsageError(f"{folder}: is not empty: name a new folder for the demo")
    if not notice.exists():
        write_text(notice, "`soundscene demo` generated these sounds. None is a real recording.\n")


def write_scenes(folder: PathLike, *, seed: int = 0, force: bool = False) -> None:
    """Write one folder per scene, of 16-bit WAV clips named `recording_start_end` as in DCASE."""
    rng = np.random.default_rng(seed)
    for number, name in enumerate(SCENES * RECORDINGS_PER_SCENE, start=1):
        recording = scene(name, CLIP_SECONDS * CLIPS_PER_RECORDING, RATE, rng)
        for index, clip in enumerate(np.split(recording, CLIPS_PER_RECORDING)):
            start = index * CLIP_SECONDS
            path = Path(folder, name, f"a{number:03d}_{start}_{start + CLIP_SECONDS}.wav")
            _write(path, clip, force)


def write_new_recordings(
    folder: PathLike, *, seed: int = 0, force: bool = False
) -> tuple[list[Path], Path]:
    """Write recordings for testing: one new clip per scene, and a walk through the scenes."""
    rng = np.random.default_rng([seed, 1])
    clips = [Path(folder, "new", f"{name}.wav") for name in SCENES]
    for path in clips:
        _write(path, scene(path.stem, CLIP_SECONDS, RATE, rng), force)
    walk = Path(folder, "walk.wav")
    stretches = [scene(name, rng.uniform(15, 30), RATE, rng) for name in SCENES]
    _write(walk, np.concatenate(stretches), force)
    return clips, walk


def write_card(folder: PathLike, *, seed: int = 0, force: bool = False) -> tuple[Path, Path]:
    """Write two days of a recorder that wakes each hour, and a table that labels a few hours.

    A table that is already there is kept, as `label` may have added to it.
    """
    rng, card = np.random.default_rng([seed, 2]), Path(folder, "card")
    rows, counts = [["path", "start", "end", "label", REST_COLUMN]], Counter[str]()
    for day, hour in product((1, 2), range(24)):
        name, path = _scene_at(day, hour), card / f"2024050{day}_{hour:02d}0000.wav"
        _write(path, scene(name, _CARD_SECONDS, RATE, rng), force)
        counts[name] += 1
        if counts[name] <= _LABELS_PER_SCENE:
            rows.append([f"{card.name}/{path.name}", "0", str(_CARD_SECONDS), name, UNHEARD])
    if not (table := Path(folder, "heard.csv")).exists():
        write_text(table, "".join(map(csv_line, rows)))
    return card, table


def _scene_at(day: int, hour: int) -> str:
    """A coast road, with a dawn chorus, two rush hours and a wet second afternoon."""
    if day == 2 and 10 <= hour < 17:
        return "rain"
    if hour in (8, 9, 16, 17, 18):
        return "traffic"
    return "birdsong" if hour in (4, 5, 6, 7, 20) else "seashore"


def _write(path: Path, samples: Floats, force: bool) -> None:
    wav = io.BytesIO()
    soundfile.write(wav, samples, RATE, format="WAV", subtype="PCM_16")
    OutputFile(path, "sound", force).write(wav.getvalue())
