"""Measure whether the default can cheat: by leaks between folds, or by shortcuts to the class.

python -m benchmarks.honesty [--part NAME]...
"""

import io
import time
import tracemalloc
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import soundfile
import soxr

import soundscene
from benchmarks import data
from benchmarks.running import run_parts, table
from soundscene import Audio
from soundscene.base.arrays import Floats
from soundscene.data.dataset import Dataset
from soundscene.learning.leakage.grouping import find_recordings
from soundscene.learning.leakage.signatures import Signature

RATE = 44_100
STEADY = ("Rain", "Sea", "Helicopter", "Chainsaw", "Fire")
DRAWS = 5

# The clips that one recording gives, if it falls in the first class or in the second.
TRAPS: dict[str, Callable[[Floats, bool], list[Floats]]] = {
    "Four pieces of each recording": lambda x, second: np.array_split(x[:200_000], 4),
    "Each recording twice, once as a quieter MP3": lambda x, second: [x, _through_mp3(0.4 * x)],
    "One class cut to 0.4 s, the other to 2 s": lambda x, second: [
        x[: round(RATE * (0.4 if second else 2))]
    ],
    "One class 1 s of sound, then 4 s of digital silence": lambda x, second: [
        _padded(x, 0, 1) if second else x
    ],
    "One class 1.5 s of sound amid silence, all as MP3": lambda x, second: [
        _through_mp3(_padded(x, 1.75, 3.25) if second else x)
    ],
    "One class upsampled from 16 kHz": lambda x, second: [
        soxr.resample(soxr.resample(x, RATE, 16_000), 16_000, RATE) if second else x
    ],
}
# The same, where each clip is given a group of its own.
NAMED_TRAPS: dict[str, Callable[[Floats, bool], list[Floats]]] = {
    "Each recording twice, once without its first 0.5 s": lambda x, second: [x, x[RATE // 2 :]],
    "The same without 1.23 s, as a quieter MP3": lambda x, second: [
        x,
        _through_mp3(0.4 * x[round(1.23 * RATE) :]),
    ],
}


def chance(folder: Path) -> Iterator[str]:
    """Two arbitrary classes of 30 steady ESC-10 recordings each: chance is 50 %."""
    dataset = data.esc10()
    steady = dataset.subset([i for i, label in enumerate(dataset.labels) if _is_steady(label)])
    sources = [
        0.5 * _read(clip) for clip in dict(zip(steady.groups, steady.clips, strict=True)).values()
    ]
    rows = []
    for title, trap in (TRAPS | NAMED_TRAPS).items():
        scores = []
        for draw in range(DRAWS):
            chosen = np.random.default_rng(draw).permutation(len(sources))[:60]
            made = [(x, n % 2) for n, i in enumerate(chosen) for x in trap(sources[i], n % 2 == 1)]
            clips, labels = [_as_16_bit(x) for x, _ in made], [label for _, label in made]
            groups = range(len(clips)) if title in NAMED_TRAPS else None
            result = soundscene.evaluate(clips, labels, groups=groups, n_jobs=-1)
            scores.append(100 * result.accuracy)
        rows.append([title, f"{np.mean(scores):.1f}", f"{min(scores):.0f} to {max(scores):.0f}"])
    yield table(["Data", f"Accuracy, mean of {DRAWS} draws", "Range"], rows)


def unnamed(folder: Path) -> Iterator[str]:
    """Five folds of our own, with the true groups and with names and groups withheld."""
    rows = []
    for name, dataset in {"TUT 2016": data.tut2016(), "ESC-50": data.esc50()}.items():
        clips = [
            Audio(*soundfile.read(c, dtype="float32")) if isinstance(c, Path) else c
            for c in dataset.clips
        ]
        results = [
            soundscene.evaluate(clips, dataset.labels, groups=groups, n_jobs=-1)
            for groups in (dataset.groups, None)
        ]
        cells = (f"{100 * one.accuracy:.1f} ({len(set(one.groups))})" for one in results)
        rows.append([name, *cells])
    yield table(["Set", "True groups", "Groups from sound"], rows)


def short_class(folder: Path) -> Iterator[str]:
    """ESC-10's folds 1 to 3 with the dogs cut to 0.4 s, tested on the whole clips of 4 and 5."""
    dataset = data.esc10()
    held = np.r_[dataset.folds[3].test, dataset.folds[4].test]
    training = dataset.subset(np.setdiff1d(range(len(dataset.clips)), held))
    testing, dog = dataset.subset(held), dataset.labels[0]
    cuts = {"None": lambda x: x, "The loudest 0.4 s": _loudest, "The first 0.4 s of sound": _first}
    rows = []
    for title, cut in cuts.items():
        clips = [
            Audio(cut(_read(clip)), RATE) if label == dog else clip
            for clip, label in zip(training.clips, training.labels, strict=True)
        ]
        classifier = soundscene.SceneClassifier(n_jobs=-1).fit(
            clips, training.labels, training.groups
        )
        truth = np.array(testing.labels)
        right = classifier.predict(testing.clips) == truth
        dogs = f"{right[truth == dog].sum()} of {np.sum(truth == dog)}"
        window = f"{classifier.model_.analysis.window:.1f} s"
        rows.append([title, window, dogs, f"{100 * right[truth != dog].mean():.1f} %"])
    yield table(["Cut", "Window", "Whole dogs found", "Other classes right"], rows)


def grouping_cost(folder: Path) -> Iterator[str]:
    """Grouping alone, on random signatures of 5 s, of five classes in recordings of ten clips."""
    rows, rng = [], np.random.default_rng(0)
    for count in (14_000, 140_000):
        backgrounds = rng.normal(size=(count // 10, 118)).repeat(10, axis=0)
        backgrounds = (backgrounds + rng.normal(0, 0.3, backgrounds.shape)).astype(np.float32)
        rises = rng.integers(2**32, size=(count, 250), dtype=np.uint64)
        prints = rises | ~rises << 32
        signatures = list(map(Signature, backgrounds, np.full(count, 5, np.float32), prints))
        labels = (np.arange(count) // 10 % 5).tolist()
        dataset = Dataset([f"{n}.wav" for n in range(count)], labels, [None] * count)
        tracemalloc.start()
        start = time.process_time()
        found = find_recordings(dataset, [[n] for n in range(count)], signatures)
        seconds, peak = time.process_time() - start, tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        rows.append([f"{count:,}", f"{found.by_sound:,}", f"{seconds:.1f} s", f"{peak >> 20} MiB"])
    yield table(["Clips", "Groups found", "CPU time", "Peak memory"], rows)


def _is_steady(label: object) -> bool:
    return any(word in str(label) for word in STEADY)


def _read(clip: object) -> Floats:
    return soundfile.read(clip, dtype="float32")[0]


def _as_16_bit(samples: Floats) -> Audio:
    return Audio(np.round(np.clip(samples, -1, 1) * 32767).astype(np.int16), RATE)


def _through_mp3(samples: Floats) -> Floats:
    soundfile.write(encoded := io.BytesIO(), samples, RATE, format="MP3")
    return _read(io.BytesIO(encoded.getvalue()))


def _padded(samples: Floats, start: float, end: float) -> Floats:
    seconds = np.arange(len(samples)) / RATE
    return samples * ((start <= seconds) & (seconds < end))


def _loudest(samples: Floats, length: int = 17_640) -> Floats:
    energy = np.cumsum(samples.astype(float) ** 2)
    return samples[np.argmax(energy[length:] - energy[:-length]) :][:length]


def _first(samples: Floats, length: int = 17_640) -> Floats:
    return samples[np.argmax(abs(samples) > 0.1 * abs(samples).max()) :][:length]


if __name__ == "__main__":
    warnings.simplefilter("ignore", soundscene.Note)
    run_parts([chance, unnamed, short_class, grouping_cost], __doc__)
