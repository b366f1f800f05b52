"""Synthetic mixtures of ESC-50's real recordings, each made from the clips of given folds.

A clip's level is the RMS of its loudest ten tenths of a second.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import soundfile

from benchmarks import data
from soundscene import Audio
from soundscene.base.arrays import Floats

RATE, TENTH, CLIP = 16_000, 1600, 80_000
BACKGROUNDS = ("rain", "sea_waves", "wind", "crickets", "engine", "washing_machine", "train")
EVENTS = (
    *("dog", "rooster", "crying_baby", "siren", "glass_breaking", "door_wood_knock"),
    *("church_bells", "car_horn", "cat", "clapping"),
)
_LEVEL = 0.02


class Source(NamedTuple):
    """One of ESC-50's clips, at a common level."""

    samples: Floats
    label: str
    recording: str


class Scene(NamedTuple):
    """A mixture, its events as (start, end, label), and the recording of its background."""

    audio: Audio
    events: list[tuple[float, float, str]]
    recording: str


def sources(folds: Sequence[int], labels: Sequence[str] | None = None) -> list[Source]:
    """The clips of some official folds, counted from 1, and of some classes or all."""
    found = (one for fold in folds for one in _fold(fold))
    return [one for one in found if labels is None or one.label in labels]


def pairs(folds: Sequence[int], count: int, seed: int) -> Iterator[tuple[Audio, set[str]]]:
    """Two clips of different classes at once, within 6 dB of each other."""
    rng, clips = np.random.default_rng(seed), sources(folds)
    for _ in range(count):
        first = _one_of(clips, rng)
        second = _one_of([one for one in clips if one.label != first.label], rng)
        samples = first.samples + second.samples * _gain(rng.uniform(-6, 6))
        yield Audio(samples, RATE), {first.label, second.label}


def event_scenes(
    folds: Sequence[int], count: int, seed: int, labels: Sequence[str] = EVENTS
) -> Iterator[Scene]:
    """30 s of a looped background, with four clips of events at 0 to 12 dB over it.

    An event is active in the tenths of a second that are within 20 dB of its peak.
    """
    rng = np.random.default_rng(seed)
    backgrounds, sounds = sources(folds, BACKGROUNDS), sources(folds, labels)
    for _ in range(count):
        background, events = _one_of(backgrounds, rng), []
        samples = np.tile(background.samples, 6)
        for sound in (_one_of(sounds, rng) for _ in range(4)):
            at = int(rng.integers(251))
            samples[at * TENTH :][:CLIP] += sound.samples * _gain(rng.uniform(0, 12))
            powers = _powers(sound.samples)
            edges = np.flatnonzero(np.diff(powers > powers.max() / 100, prepend=0, append=0))
            events += [(a, b, sound.label) for a, b in ((at + edges) / 10).reshape(-1, 2).tolist()]
        yield Scene(Audio(samples, RATE), sorted(events), background.recording)


def minutes(folds: Sequence[int], label: str, count: int, seed: int) -> Iterator[Scene]:
    """A minute of a looped background. Every second one holds the loudest 2 s of a clip of `label`.

    That lies anywhere in it, at 0 to 12 dB over the background.
    """
    rng = np.random.default_rng(seed)
    backgrounds, sounds = sources(folds, BACKGROUNDS), sources(folds, [label])
    for number in range(count):
        background, events = _one_of(backgrounds, rng), []
        samples = np.tile(background.samples, 12)
        if number % 2:
            sound, at = _one_of(sounds, rng).samples, int(rng.integers(581))
            loudest = np.convolve(_powers(sound), np.ones(20), "valid").argmax()
            part = sound[loudest * TENTH :][: 2 * RATE] * _gain(rng.uniform(0, 12))
            samples[at * TENTH :][: 2 * RATE] += part
            events.append((at / 10, at / 10 + 2, label))
        yield Scene(Audio(samples, RATE), events, background.recording)


def spaced(folds: Sequence[int], label: str, under: str, seed: int) -> Scene:
    """Ten different whole clips of `label`, 3 s apart and 10 dB over a looped clip of `under`."""
    rng, sounds, gap = np.random.default_rng(seed), sources(folds, [label]), 3 * RATE
    background, events = _one_of(sources(folds, [under]), rng), []
    samples = np.resize(background.samples, gap + 10 * (CLIP + gap))
    for number, index in enumerate(rng.choice(len(sounds), 10, replace=False)):
        at = gap + number * (CLIP + gap)
        samples[at:][:CLIP] += sounds[index].samples * _gain(10)
        events.append((at / RATE, (at + CLIP) / RATE, label))
    return Scene(Audio(samples, RATE), events, background.recording)


@cache
def _fold(number: int) -> list[Source]:
    dataset, found = data.esc50(), []
    for index in dataset.folds[number - 1].test:
        samples = np.resize(soundfile.read(dataset.clips[index], dtype="float32")[0], CLIP)
        level = np.sqrt(np.sort(_powers(samples))[-10:].mean())
        samples *= _LEVEL / max(level, 1e-9)
        found.append(Source(samples, dataset.labels[index], dataset.groups[index]))
    return found


def _one_of(clips: Sequence[Source], rng: np.random.Generator) -> Source:
    return clips[rng.integers(len(clips))]


def _powers(samples: Floats) -> Floats:
    return np.square(samples).reshape(-1, TENTH).mean(axis=1)


def _gain(decibels: float) -> np.float32:
    return np.float32(10 ** (decibels / 20))
