"""Fitting a detector's frame branch, on the time scale of the labelled events."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from scipy.ndimage import gaussian_filter

from soundscene.base.arrays import Booleans, Floats, Integers
from soundscene.data.annotations import Annotation, usual_event
from soundscene.features.descriptors import FramePatterns
from soundscene.features.frame_patterns import PATCH, frame_values, in_context, smoothed
from soundscene.features.front_ends import WIDE_MEL
from soundscene.learning.classifiers.preparation import fit_squash
from soundscene.learning.classifiers.ridge import fit_margins, quantised
from soundscene.learning.corpus import Corpus
from soundscene.learning.splits import ALWAYS_TRAINED
from soundscene.learning.tasks.task import Chosen
from soundscene.model.frames import FrameChain
from soundscene.model.settings import Branch, Recipe, Ridge
from soundscene.model.verdicts.predictions import Label

_HOPS, _FRAMES_PER_EVENT = (0.005, 0.04), 8  # Seconds.
_FILTERS, _CLIP_FILTERS = 12, 3  # Where labels are not timed, frames only find a sound's edges.
_RIDGE, _TOTAL_WEIGHT = Ridge(penalty=0.06), 1200
_MOST_FRAMES = 14_000  # Inside events, and as many outside.
_LEAST_CONTEXT = 1.0  # Seconds to each side.
_CLIP_EVENT = 0.5  # Seconds. It stands for the usual event, where none is timed.
_MOST_OVERLAPS = 60
_MOST_PASTES, _PASTED_FRAMES = 1500, 4000
# Unless it is steady, a clip's sound lies within 20 dB of its peak, and clear of its quiet.
_AUDIBLE, _STEADY = 4.6, 1.0  # Nats.
_OVER_BACKGROUND = (0.0, 4.5)  # Nats, so up to 20 dB.


class _Labelled(NamedTuple):
    """A window's (frames, bands), each frame's targets, which frames to use, and its inner fold."""

    frames: Floats
    targets: Floats
    usable: Booleans
    fold: int


def frame_branch(annotations: Sequence[Annotation]) -> Branch:
    """A branch whose frames are short enough for the labelled events."""
    event = usual_event(annotations) or _CLIP_EVENT
    hop = round(float(np.clip(event / _FRAMES_PER_EVENT, *_HOPS)), 3)
    return Branch(Recipe(replace(WIDE_MEL, frame=3 * hop, hop=hop), (FramePatterns(),)), _RIDGE)


def fit_frames(
    corpus: Corpus,
    folds: Mapping[int, int],
    chosen: Chosen,
    classes: Sequence[Label],
    seed: int,
) -> dict[int, FrameChain]:
    """The chain of all the clips, keyed by `ALWAYS_TRAINED`, and one without each inner fold.

    Timed labels give each frame's targets. The other `chosen` windows are pasted into others.
    """
    rng = np.random.default_rng(seed)
    event = usual_event([corpus.dataset.annotations[index] for index in folds])
    windows = list(_timed(corpus, folds, classes)) if event else []
    windows += [*_overlapped(windows, rng), *_pasted(corpus, chosen, rng)]
    rate, filters = corpus.frame_rate, _filters(_FILTERS if event else _CLIP_FILTERS)
    spans = _spans(max(2, round((event or _CLIP_EVENT) * rate)), round(_LEAST_CONTEXT * rate))
    picks = [
        (one, own) for one, own in zip(windows, _sample(windows, rng), strict=True) if len(own)
    ]
    rows = [in_context(frame_values(one.frames.T, filters), spans, own) for one, own in picks]
    chains = {}
    for fold in {ALWAYS_TRAINED, *folds.values()}:
        kept = [i for i, (one, _) in enumerate(picks) if fold == ALWAYS_TRAINED or one.fold != fold]
        targets = np.concatenate([picks[i][0].targets[picks[i][1]] for i in kept])
        chains[fold] = _fit(np.concatenate([rows[i] for i in kept]), targets, filters, spans)
    return chains


def _fit(rows: Floats, targets: Floats, filters: Floats, spans: Integers) -> FrameChain:
    batches = np.array_split(rows, -(-len(rows) // 2048))
    squash = fit_squash(batches, [slice(None)])
    for batch in batches:
        batch[:] = squash.apply(batch)
    factors = np.full(rows.shape[1], (rows[::7].var(axis=0).sum() + 1e-3) ** -0.5, np.float32)
    weights = np.full(len(rows), min(1, _TOTAL_WEIGHT / len(rows)))
    slopes, bias = fit_margins(lambda: batches, factors, targets, weights, _RIDGE, exact=1)
    return FrameChain(filters, spans, squash, quantised(slopes, bias))


def _filters(count: int) -> Floats:
    """Smooth random filters of zero mean and unit norm. Learning them is not worth its time."""
    filters = np.random.default_rng(0).normal(size=(count, PATCH, PATCH))
    filters = gaussian_filter(filters, (0, 0.7, 0.7)).reshape(count, -1)
    filters -= filters.mean(axis=1, keepdims=True)
    unit: Floats = (filters / np.linalg.norm(filters, axis=1, keepdims=True)).astype(np.float32)
    return unit


def _spans(event: int, least: int) -> Integers:
    """The centre; half an event before and after; an event beyond each; and all around."""
    half, far = event // 2, max(least, 3 * event)
    beside = [(-half, 0), (1, half + 1), (-half - event, -half), (half + 1, half + event + 1)]
    return np.array([(-1, 2), *beside, (-far, far + 1)])


def _timed(
    corpus: Corpus,
    folds: Mapping[int, int],
    classes: Sequence[Label],
) -> Iterator[_Labelled]:
    """Each window whose labels say when, with the frames that it decides as usable."""
    number = {label: index for index, label in enumerate(classes)}
    for index in folds:
        clip, annotation, reached = corpus.clips[index], corpus.dataset.annotations[index], -np.inf
        if annotation.events and not annotation.is_timed:
            continue
        for start, frames in zip(clip.starts, corpus.frames_of(index), strict=True):
            seconds = max(clip.length, corpus.analysis.filled)
            times = start + (np.arange(len(frames)) + 0.5) * seconds / len(frames)
            targets = np.zeros((len(frames), len(classes) + 1), np.float32)
            for onset, offset, label in annotation.during(start, start + seconds).events:
                inside = (onset <= times) & (times < offset)
                inside[times.searchsorted((onset + offset) / 2) :][:1] = True  # However brief.
                middle = 1 - abs(2 * (times[inside] - onset) / (offset - onset) - 1)
                targets[inside, number[label]] = 1
                targets[inside, -1] = np.maximum(targets[inside, -1], middle)
            until = start + clip.length * (1 if start == clip.starts[-1] else 3 / 4)
            yield _Labelled(frames, targets, (reached <= times) & (times < until), folds[index])
            reached = until


def _overlapped(windows: Sequence[_Labelled], rng: np.random.Generator) -> Iterator[_Labelled]:
    """A few sums of two labelled windows of one fold, which teach sounds that overlap."""
    sounds = [one for one in windows if one.targets.any()]
    for index in rng.permutation(len(sounds))[:_MOST_OVERLAPS]:
        first, beside = sounds[index], [one for one in sounds if one.fold == sounds[index].fold]
        second = beside[rng.integers(len(beside))]
        if len(second.frames) == len(first.frames):
            gain = first.frames.max() - second.frames.max() + rng.uniform(-1, 1)
            frames = np.logaddexp(first.frames, second.frames + gain, dtype=np.float32)
            yield first._replace(frames=frames, targets=np.maximum(first.targets, second.targets))


def _pasted(corpus: Corpus, chosen: Chosen, rng: np.random.Generator) -> Iterator[_Labelled]:
    """Part of an untimed window over another of its fold, which is background if there is any."""
    windows = corpus.rows_at(corpus.describer.recipes[-1], chosen.clips, chosen.numbers)
    is_quiet = ~chosen.targets.any(axis=1)
    is_timed = np.array([corpus.dataset.annotations[clip].is_timed for clip in chosen.clips])
    if not len(sounds := np.flatnonzero(~is_quiet & ~is_timed)):
        return
    count = min(_MOST_PASTES, max(len(sounds), _PASTED_FRAMES // len(windows[0])))
    for over in np.resize(rng.permutation(sounds), max(count, 2 * chosen.targets.shape[1])):
        beside = chosen.folds == chosen.folds[over]
        under = rng.choice(
            np.flatnonzero(beside & is_quiet if (beside & is_quiet).any() else beside)
        )
        (sound, heard), (back, also) = _normalised(windows[over]), _normalised(windows[under])
        places = np.arange(length := len(sound))
        back, also = back[places % len(back)], also[places % len(back)]
        # The sound starts late or ends early, so that the frames meet its edges.
        places += rng.integers(-length * 2 // 3, length * 2 // 3 + 1)
        inside = (places >= 0) & (places < length)
        places = places.clip(0, length - 1)
        back = back - np.float32(rng.uniform(*_OVER_BACKGROUND))
        frames = np.where(inside[:, None], np.logaddexp(sound[places], back), back)
        present = np.outer(inside & heard[places], chosen.targets[over])
        present |= np.outer(also, chosen.targets[under])
        targets = np.column_stack([present, present.any(axis=1)]).astype(np.float32)
        yield _Labelled(frames, targets, np.ones(length, bool), int(chosen.folds[over]))


def _normalised(frames: Floats) -> tuple[Floats, Booleans]:
    """Log power against the loudest moment, and which frames hold the sound."""
    power = smoothed(np.exp(frames - frames.max()).sum(axis=1, keepdims=True), 2)[:, 0]
    level = np.log(np.maximum(power / power.max(), 1e-9))
    quiet = np.quantile(level, 0.1)
    least = max(-_AUDIBLE, 0.7 * quiet) if quiet < -_STEADY else -np.inf
    return frames - np.float32(frames.max() + np.log(power.max())), level > least


def _sample(windows: Sequence[_Labelled], rng: np.random.Generator) -> Iterator[Integers]:
    """The frames of each window to train on. Rare classes keep a greater share of theirs."""
    counts = np.sum([one.targets[one.usable, :-1].sum(axis=0) for one in windows], axis=0)
    outside = sum((one.usable & ~one.targets[:, :-1].any(axis=1)).sum() for one in windows)
    shares = _MOST_FRAMES / np.sqrt(counts.clip(1)) / np.sqrt(counts).sum().clip(1)
    for one in windows:
        chances = (one.targets[:, :-1] * shares).max(axis=1)
        chances[chances == 0] = _MOST_FRAMES / max(1, outside)
        yield np.flatnonzero(one.usable & (rng.random(len(chances)) < chances))
