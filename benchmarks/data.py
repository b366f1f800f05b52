"""The real data sets that the benchmarks measure on. They are not part of the project.

They are looked for in the folder that `SOUNDSCENE_DATA` names, by default `../shared/data` beside
the checkout. A benchmark that asks for a set which is not there says so and stops, with status 0.
"""

import os
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from soundscene.audio.clips import Spectrogram
from soundscene.data.dataset import Dataset, dataset_of
from soundscene.data.read.sources import read_dataset
from soundscene.features.mel import mel_edges


def tut2016() -> Dataset:
    """The TUT Acoustic Scenes 2016 development set, as 60-band log-mel `Spectrogram` clips."""
    frequencies = mel_edges(60, 22_050)[1:-1]
    with np.load(locate("tut2016-logmel/development.npz")) as arrays:
        clips = [Spectrogram(one / np.float32(8) - 14, frequencies, 50) for one in arrays["codes"]]
        dataset = dataset_of(clips, arrays["labels"], arrays["recordings"], arrays["folds"])
    return replace(dataset, grouping="recording", folding="the official TUT folds")


def esc50() -> Dataset:
    """ESC-50, with its five official folds."""
    return read_dataset(locate("esc50"))


def esc10() -> Dataset:
    """ESC-10, with its five official folds."""
    return read_dataset(locate("esc10"))


def locate(name: str) -> Path:
    """A file or folder of the real data."""
    default = Path(__file__).resolve().parents[2] / "shared" / "data"
    path = Path(os.environ.get("SOUNDSCENE_DATA", default), name)
    if not path.exists():
        print(f"skipped: there is no {path}; set SOUNDSCENE_DATA", file=sys.stderr)
        raise SystemExit(0)
    return path
