"""Time training on regions of long recordings.

    python -m benchmarks.excerpts [--part NAME]...

Times are CPU seconds of a fresh process on one thread, without its imports. It needs about 0.5 GB
of scratch.
"""

import os
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import av
import numpy as np
import soundfile

import soundscene
from benchmarks.inputs import RATE, recording
from benchmarks.running import ONE_THREAD, run_parts, table
from soundscene.audio.reader import open_audio
from soundscene.data.synthetic import SCENES

REGIONS = 50
SHORT_MINUTES, LONG_MINUTES = 20, 180


def mp3_regions(folder: Path) -> Iterator[str]:
    """Training on 50 regions of 1 s, spread through one MP3, beside decoding it once."""
    rows = []
    for mode in ("CONSTANT", "VARIABLE"):
        short, long = (_mp3(folder, minutes, mode) for minutes in (SHORT_MINUTES, LONG_MINUTES))
        times = [
            _in_new_process(_train, short, SHORT_MINUTES),
            _in_new_process(_train, long, LONG_MINUTES),
            _in_new_process(_decode, long),
        ]
        ratios = (f"{times[1] / other:.2f}x" for other in times[::2])
        rows.append([mode.capitalize(), *(f"{one:.2f} s" for one in times), *ratios])
    header = ["Bit rate", "20 min", "3 h", "Decoding 3 h", "3 h to 20 min", "3 h to decoding"]
    yield table(header, rows)


def _mp3(folder: Path, minutes: int, mode: str) -> Path:
    """A minute that goes through the scenes, repeated, under a header for the whole length."""
    minute, path = folder / f"{mode}.mp3", folder / f"{mode}-{minutes}.mp3"
    samples = soundfile.read(recording(folder, 60, 1, "16-bit WAV"))[0]
    soundfile.write(minute, samples, RATE, bitrate_mode=mode, compression_level=0.65)
    with av.open(str(minute)) as source, av.open(str(path), "w") as target:
        track = target.add_stream_from_template(source.streams[0])
        frames = [bytes(packet) for packet in source.demux() if packet.size]
        for index, frame in enumerate(frames * minutes):
            packet = av.Packet(frame)
            packet.stream, packet.pts, packet.dts = track, index, index
            target.mux(packet)
    return path


def _in_new_process(job: Callable[..., float], *arguments: object) -> float:
    """A process remembers where it has been in a file, so each job gets its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(job, *arguments).result()


def _train(path: Path, minutes: int) -> float:
    warnings.filterwarnings("ignore", "too few recordings")
    kinds = np.arange(REGIONS) % len(SCENES)
    starts = 60 * np.linspace(0, minutes - 1, REGIONS).round() + 12 * kinds
    starts += np.linspace(0, 10, REGIONS)  # No two regions hold the same sound.
    clips = [soundscene.Excerpt(path, start, start + 1) for start in starts.tolist()]
    warm_up = [soundscene.Excerpt(path, start, start + 1) for start in range(0, 60, 3)]
    soundscene.SceneClassifier(n_jobs=1).fit(warm_up, np.arange(20) // 4)
    begun = time.process_time()
    soundscene.SceneClassifier(n_jobs=1).fit(clips, kinds)
    return time.process_time() - begun


def _decode(path: Path) -> float:
    begun = time.process_time()
    with open_audio(path) as source:
        sum(map(len, source.blocks))
    return time.process_time() - begun


if __name__ == "__main__":
    os.environ.update(ONE_THREAD)
    run_parts([mp3_regions], __doc__)
