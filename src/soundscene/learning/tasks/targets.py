"""Which windows of a labelled clip hold its sound, and so what a detector trains on.

Timed (strong) labels give the windows directly. A weak label only says that the sound is somewhere
in a long clip, which calls for multiple-instance learning: start from the clip's outlying windows,
train on those, and choose again by the scores of a model that was not trained on the clip.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from soundscene.base.arrays import Booleans, Floats, Integers
from soundscene.data.annotations import Annotation
from soundscene.learning.classifiers.branch import fit_branch
from soundscene.learning.classifiers.examples import Examples
from soundscene.learning.corpus import Corpus
from soundscene.learning.tasks.task import Chosen
from soundscene.model.verdicts.predictions import Label

_LEAST_SHARE = 0.1  # Of a window, that an event must cover.
_MOST_WINDOWS, _MOST_WINDOWS_TO_SEARCH = 12_000, 2400
_TOTAL_WEIGHT = 1200  # Of all rows, so that the ridge penalty is independent of their number.
_SEARCHES = 2
_OUTLIERS_PER_CLIP = 3
# On a scale from the mean score of the negative windows (0) to the clip's best score (1).
_PRESENT, _ABSENT = 0.7, 0.3
_MOST_PER_CLIP = 8


class _Targets(NamedTuple):
    """The classes of each window of a clip, and which windows are fit to train on."""

    classes: Booleans
    known: Booleans


def choose_windows(
    corpus: Corpus, folds: Mapping[int, int], classes: Sequence[Label], seed: int
) -> Chosen:
    """The windows to train on, from the clips that have an inner fold in `folds`."""
    found, weak = {}, {}
    for index in folds:
        clip, annotation = corpus.clips[index], corpus.dataset.annotations[index]
        targets = _labelled(np.add.outer(clip.starts, [0, clip.length]), annotation, classes)
        found[index] = _Targets(targets, _spaced(clip.starts, clip.length))
        is_long = clip.starts[-1] - clip.starts[0] > clip.length
        if is_long and targets.any() and not annotation.is_timed:
            weak[index] = targets[0]
    if weak:
        _search(corpus, found, weak, folds, seed)
    return _sample(found, folds, _MOST_WINDOWS)


def detector_examples(rows: list[Floats], targets: Booleans, groups: Integers) -> Examples:
    """Windows of equal weight. Low scores are usual, so they do not make a sound unfamiliar."""
    return Examples(rows, [], targets, groups, min(1, _TOTAL_WEIGHT / len(rows)), score_novelty=0)


def _spaced(starts: Sequence[float], length: float) -> Booleans:
    """Select windows that overlap by about half at most. The others are nearly redundant."""
    turns = np.floor((np.array(starts) - starts[0]) * 2 / length + 0.01)
    firsts: Booleans = np.diff(turns, prepend=-1) > 0
    return firsts


def _labelled(spans: Floats, annotation: Annotation, classes: Sequence[Label]) -> Booleans:
    """Which classes each window holds: a tenth of it, or half of a briefer event."""
    least = _LEAST_SHARE * (spans[0, 1] - spans[0, 0])
    targets: Booleans = annotation.coverage(spans, classes) >= least - 1e-6
    number = {label: index for index, label in enumerate(classes)}
    for start, end, label in annotation.events:
        if end - start < 2 * least and label in number:
            middle = (start + end) / 2
            targets[(spans[:, 0] <= middle) & (middle <= spans[:, 1]), number[label]] = True
    return targets


def _sample(found: Mapping[int, _Targets], folds: Mapping[int, int], most: int) -> Chosen:
    """Up to about `most` windows with known targets, at most half of that from background."""
    targets = np.concatenate([own[known] for own, known in found.values()])
    numbers = [np.flatnonzero(known) for _, known in found.values()]
    clips = np.repeat(list(found), list(map(len, numbers)))
    kept = np.zeros(len(targets), bool)
    for own in (*targets.T, is_background := ~targets.any(axis=1)):
        room = most // 2 if own is is_background else max(8, most // 2 // targets.shape[1])
        places = np.flatnonzero(own)
        kept[places[np.linspace(0, len(places) - 1, min(room, len(places))).astype(int)]] = True
    own_folds = np.array([folds[clip] for clip in clips[kept]])
    return Chosen(clips[kept], np.concatenate(numbers)[kept], targets[kept], own_folds)


def _search(
    corpus: Corpus,
    found: dict[int, _Targets],
    weak: Mapping[int, Booleans],
    folds: Mapping[int, int],
    seed: int,
) -> None:
    """Replace what is `found` for each clip with `weak` labels by the windows that hold them."""
    branch = corpus.systems[0].branches[0]

    def sampled() -> tuple[Examples, Integers]:
        chosen = _sample(found, folds, _MOST_WINDOWS_TO_SEARCH)
        rows = corpus.rows_at(branch.recipe, chosen.clips, chosen.numbers)
        return detector_examples(rows, chosen.targets, corpus.groups[chosen.clips]), chosen.folds

    scale = np.concatenate(sampled()[0].windows).std(axis=0) + 1e-6
    for index, labels in weak.items():
        means = np.array([rows.mean(axis=0) for rows in corpus.rows(branch.recipe, [index])])
        found[index] = _standing_out(means / scale, labels)
    for _ in range(_SEARCHES):
        examples, inner = sampled()
        fitted = fit_branch(branch, examples, inner, corpus.analysis, seed)
        is_absent = ~examples.targets
        absent = (is_absent * fitted.chain.score(examples.windows).logits).sum(axis=0)
        absent /= np.maximum(is_absent.sum(axis=0), 1)
        for index, labels in weak.items():
            chain = fitted.without.get(folds[index], fitted.chain)
            scores = chain.score(corpus.rows(branch.recipe, [index])).logits
            found[index] = _by_scores(scores, labels, absent)


def _standing_out(rows: Floats, labels: Booleans) -> _Targets:
    """The outliers among a clip's (windows, values) get the clip's `labels`."""
    distances = np.linalg.norm(rows - np.median(rows, axis=0), axis=1)
    farthest = np.argsort(-distances, kind="stable")[:_OUTLIERS_PER_CLIP]
    known = np.isin(np.arange(len(rows)), farthest)
    return _Targets(known[:, None] & labels, known)


def _by_scores(scores: Floats, labels: Booleans, absent: Floats) -> _Targets:
    """From a clip's held-out (windows, classes), and each class's mean score where it is `absent`.

    A window is known if each of the clip's `labels` is clearly in it or clearly not.
    """
    best = scores.max(axis=0)
    places = 1 - (best - scores) / np.maximum(best - absent, 1e-6)
    targets = (places >= _PRESENT) & labels
    ranks = (-scores).argsort(axis=0, kind="stable").argsort(axis=0)
    is_wanted = (targets & (ranks < _MOST_PER_CLIP)).any(axis=1)
    is_clear = (targets | (places <= _ABSENT) | ~labels).all(axis=1)
    is_best = ((ranks == 0) & labels).any(axis=1)
    return _Targets(targets, is_best | (is_clear & (is_wanted | ~targets.any(axis=1))))
