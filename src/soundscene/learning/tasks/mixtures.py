"""Synthetic mixtures of training windows, which teach a detector overlapping sounds.

Both windows of a mixture come from one inner fold, so no sound is ever on two sides of a split.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from soundscene.audio.clips import Clip
from soundscene.base.arrays import Booleans, Floats, Integers
from soundscene.base.parallel import Workers
from soundscene.model.describe.analysis import first_signal
from soundscene.model.describe.describer import Describer
from soundscene.model.describe.mixing import mixed, normalised

_PER_WINDOW, _PER_CLASS, _MOST_MIXTURES = 16, 800, 20_000
_MOST_SOURCES = 600  # In one fold. Their spectrograms are in memory together.
_OVER_BACKGROUND, _OVER_ANOTHER = (0.0, 16.0), (-10.0, 10.0)  # Decibels.
_BACKGROUND_SHARE = 0.6


class Mixtures(NamedTuple):
    """Each mixture's rows under each recipe, and the two windows that it was made from."""

    rows: list[list[Floats]]
    pairs: Integers


class _Batch(NamedTuple):
    """The first windows of `clips`, pairs of them, and how much louder each pair's first is."""

    clips: list[Clip]
    pairs: Integers
    decibels: Floats
    seed: int


def usual_count(targets: Booleans) -> int:
    """The default number of mixtures for windows with these targets."""
    with_class = int(targets.any(axis=1).sum())
    most = min(_MOST_MIXTURES, _PER_CLASS * (targets.shape[1] + 1))
    return min(most, max(_PER_WINDOW * with_class, len(targets) - with_class))


def make_mixtures(
    describer: Describer,
    clip_from: Callable[[int], Clip],
    targets: Booleans,
    folds: Integers,
    count: int,
    workers: Workers,
    seed: int,
) -> Mixtures:
    """Mix about `count` pairs of windows, each class as often as any other."""
    rng, batches, pairs = np.random.default_rng(seed), [], [np.zeros((0, 2), np.intp)]
    for fold in np.unique(folds):
        own = np.flatnonzero(folds == fold)
        if drawn := list(draw_pairs(targets[own], round(count * len(own) / len(folds)), rng)):
            firsts, seconds, decibels = map(np.array, zip(*drawn, strict=True))
            pairs.append(own[np.column_stack([firsts, seconds])])
            sources, places = np.unique(pairs[-1], return_inverse=True)
            clips = list(map(clip_from, sources))
            batches.append(_Batch(clips, places.reshape(-1, 2), decibels, int(rng.integers(2**32))))
    made = workers.strict().map("Mixing", partial(_mix, describer), batches)
    return Mixtures([rows for _, batch in made for rows in batch], np.concatenate(pairs))


def draw_pairs(
    targets: Booleans, count: int, rng: np.random.Generator
) -> Iterator[tuple[int, int, float]]:
    """(window, window, decibels): a class over background or another class, or two backgrounds.

    Without the last kind, the detector could learn the mixing itself as a cue for a class.
    """
    classes = [own for own in map(np.flatnonzero, targets.T) if len(own)]
    background = np.flatnonzero(~targets.any(axis=1))
    most = _MOST_SOURCES // (2 if len(background) else 1)
    classes = [rng.permutation(own)[: max(2, most // len(classes))] for own in classes]
    background = rng.permutation(background)[:most]
    kinds = [*classes, background] if len(background) else classes

    def one_of(windows: Integers) -> int:
        return int(windows[rng.integers(len(windows))])

    for turn in range(count):
        first = kinds[turn % len(kinds)]
        is_alone = first is background or len(classes) == 1
        if len(background) and (is_alone or rng.random() < _BACKGROUND_SHARE):
            yield one_of(first), one_of(background), rng.uniform(*_OVER_BACKGROUND)
        else:
            second = classes[rng.integers(len(classes))]
            yield one_of(first), one_of(second), rng.uniform(*_OVER_ANOTHER)


def _mix(describer: Describer, batch: _Batch) -> list[list[Floats]]:
    rng = np.random.default_rng(batch.seed)
    heard = (describer.views(first_signal(clip, describer.analysis)) for clip in batch.clips)
    sources = [{front: normalised(view) for front, view in views.items()} for views in heard]
    rows = []
    for (first, second), decibels in zip(batch.pairs, batch.decibels, strict=True):
        over, under, turns = sources[first], sources[second], rng.random(2)
        views = {front: mixed(over[front], under[front], decibels, turns) for front in over}
        rows.append(describer.rows(views))
    return rows
