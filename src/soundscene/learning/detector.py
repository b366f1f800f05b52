"""From described clips to a detector: what it trains on, its calibration and its thresholds."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from soundscene.base.arrays import Booleans, Floats, Integers
from soundscene.base.errors import InputError
from soundscene.base.parallel import Workers
from soundscene.data.annotations import classes_in
from soundscene.learning import instances, thresholds
from soundscene.learning.branches import FittedBranch, fit_branch
from soundscene.learning.corpus import Corpus
from soundscene.learning.examples import Examples
from soundscene.learning.fusion import fit_binary_fusion
from soundscene.learning.mixtures import make_mixtures, usual_count
from soundscene.learning.ridge import MARGIN
from soundscene.learning.splits import ALWAYS_TRAINED, inner_folds, with_background
from soundscene.learning.trainer import Trainer
from soundscene.learning.trials import Trials, joined, trials_of
from soundscene.model.chain import Chain, Scores
from soundscene.model.decisions import RELEASE, Sigmoid
from soundscene.model.events import sigmoid
from soundscene.model.stages import Fusion
from soundscene.systems.settings import Recipe, System

_MOST_WINDOWS, _MOST_WINDOWS_TO_SEARCH = 12_000, 2400
_SEARCHES, _FOLDS = 2, 3
_TOTAL_WEIGHT = 1200  # Of all rows, so that the ridge penalty is independent of their number.
_MIXTURES_SHARE = 0.5  # Of the real trials' weight.
_USUAL_SLOPE, _USUAL_THRESHOLD = 2.0, 0.65 * MARGIN  # As fitted to mixtures of ESC-50.


class _Windows(NamedTuple):
    """Each window's clip, its number in that clip, and its classes."""

    clips: Integers
    numbers: Integers
    targets: Booleans


class DetectorTrainer(Trainer):
    """Trains on sets of labels, with mixtures. Calibration and thresholds are judged on trials."""

    def __init__(self, corpus: Corpus, indices: Iterable[int], seed: int, workers: Workers) -> None:
        self._workers = workers
        self.background_hours = 0.0  # How much was held out to set the thresholds.
        super().__init__(corpus, indices, seed)

    def _choose_windows(self) -> None:
        corpus, wanted = self._corpus, self._corpus.detection
        members = corpus.dataset.members()[self._indices]
        folds = inner_folds(
            members[:, members.any(axis=0)], corpus.groups[self._indices], self._seed, _FOLDS
        )
        self._clip_folds = np.full(len(corpus.clips), ALWAYS_TRAINED)
        self._clip_folds[self._indices] = folds
        self._real = real = self._find_sounds()
        kinds = with_background(real.targets)
        if kinds.shape[1] < 2 or not real.targets.any(axis=0).all():
            raise InputError(self._too_little(real.targets))
        self._windows = list(zip(real.clips.tolist(), real.numbers.tolist(), strict=True))
        count = (
            usual_count(real.targets)
            if wanted is None or wanted.mixtures is None
            else wanted.mixtures
        )
        self._mixtures = make_mixtures(
            corpus.describer,
            self.clip_from,
            real.targets,
            self._clip_folds[real.clips],
            count,
            self._workers,
            self._seed,
        )
        # The band profile takes a window once for each of its classes.
        places, self.labels = np.nonzero(kinds)
        self._windows = [self._windows[place] for place in places]
        self.folds = self._clip_folds[real.clips[places]]

    def _examples(self, recipe: Recipe) -> tuple[Examples, Integers]:
        real, (rows, pairs) = self._real, self._mixtures
        own = self._corpus.describer.recipes.index(recipe)
        windows = [*self._rows(real, own), *(one[own] for one in rows)]
        clips = np.concatenate([real.clips, real.clips[pairs[:, 0]]])
        targets = np.concatenate([real.targets, real.targets[pairs].any(axis=1)])
        return self._weighted(windows, clips, targets), self._clip_folds[clips]

    def _decide(self, system: System, fitted: Sequence[FittedBranch]) -> tuple[Fusion, Sigmoid]:
        held = [index for index in self._indices if self._clip_folds[index] != ALWAYS_TRAINED]
        scores = [self._held_out(one, held) for one in fitted]
        mixed, mixed_truth = self._held_out_mixtures(fitted)
        each = [self._trials(held, own, release=0) for own in scores]
        truth = np.r_[each[0].truth, mixed_truth]
        # Single-class clips alone would set the thresholds too high for overlapping sounds.
        share = _MIXTURES_SHARE * each[0].truth.sum() / max(1, mixed_truth.sum())
        weights = np.r_[np.ones(len(each[0].truth)), np.full(len(mixed_truth), share)][:, None]
        logits = np.concatenate([[own.logits for own in each], mixed], axis=1)
        fusion = fit_binary_fusion(logits, truth, weights, len(set(self._corpus.groups[held])))
        trials = self._trials(held, fusion.apply(np.array(scores)), RELEASE)
        levels = thresholds.best_f1(np.r_[trials.logits, fusion.apply(mixed)], truth, weights)
        self.background_hours = float(trials.seconds[-1]) / 3600
        release = RELEASE
        if system.detection and (rate := system.detection.false_alarms):
            levels = thresholds.for_false_alarms(trials, rate, levels)
            release = thresholds.release_for(trials.peaks, levels, RELEASE)
        return fusion, Sigmoid(sigmoid(levels), release=release)

    def _guess(self, branches: int) -> tuple[Fusion, Sigmoid]:
        ones = np.ones(len(self._classes))
        alpha = np.full(branches, _USUAL_SLOPE / branches)
        return Fusion(alpha, -_USUAL_SLOPE * _USUAL_THRESHOLD * ones), Sigmoid(ones / 2)

    def _find_sounds(self) -> _Windows:
        """The windows to train on, with a multiple-instance search in weakly labelled clips."""
        corpus, found, bags = self._corpus, {}, {}
        for index in self._indices:
            clip, labels = corpus.clips[index], corpus.dataset.labels[index]
            own = np.array([label in classes_in(labels) for label in self._classes])
            targets, known = (
                np.tile(own, (clip.windows, 1)),
                instances.spaced(clip.starts, clip.length),
            )
            if isinstance(labels, tuple):
                spans = np.add.outer(clip.starts, [0, clip.length])
                targets = instances.timed_targets(spans, labels, self._classes)
            elif own.any() and clip.starts[-1] - clip.starts[0] > clip.length:
                bags[index] = own
            found[index] = targets, known
        if not bags:
            return self._sample(found, _MOST_WINDOWS)
        branch = corpus.branches[0]
        scale = np.concatenate(self._rows(self._sample(found, _MOST_WINDOWS_TO_SEARCH), 0)).std(
            axis=0
        )
        for index, own in bags.items():
            rows = np.array([one.mean(axis=0) for one in corpus.clips[index].rows[0]])
            found[index] = instances.standing_out(rows / (scale + 1e-6), own)
        for _ in range(_SEARCHES):
            chosen = self._sample(found, _MOST_WINDOWS_TO_SEARCH)
            examples = self._weighted(self._rows(chosen, 0), chosen.clips, chosen.targets)
            folds = self._clip_folds[chosen.clips]
            fitted = fit_branch(branch, examples, folds, corpus.analysis, self._seed)
            is_absent = ~chosen.targets
            absent = (is_absent * fitted.chain.score(examples.windows).logits).sum(axis=0)
            absent /= np.maximum(is_absent.sum(axis=0), 1)
            for index, own in bags.items():
                scores = self._chain(fitted, index).score(corpus.clips[index].rows[0]).logits
                found[index] = instances.by_scores(scores, own, absent)
        return self._sample(found, _MOST_WINDOWS)

    def _sample(self, found: dict[int, tuple[Booleans, Booleans]], most: int) -> _Windows:
        """Up to about `most` windows with known targets, at most half of that from background."""
        targets = np.concatenate([own[known] for own, known in found.values()])
        numbers = [np.flatnonzero(known) for _, known in found.values()]
        clips = np.repeat(list(found), list(map(len, numbers)))
        kept = np.zeros(len(targets), bool)
        for own in (*targets.T, is_background := ~targets.any(axis=1)):
            room = most // 2 if own is is_background else max(8, most // 2 // targets.shape[1])
            places = np.flatnonzero(own)
            kept[places[np.linspace(0, len(places) - 1, min(room, len(places))).astype(int)]] = True
        return _Windows(clips[kept], np.concatenate(numbers)[kept], targets[kept])

    def _rows(self, windows: _Windows, recipe: int) -> list[Floats]:
        pairs = zip(windows.clips, windows.numbers, strict=True)
        return [self._corpus.clips[clip].rows[recipe][number] for clip, number in pairs]

    def _weighted(self, windows: list[Floats], clips: Integers, targets: Booleans) -> Examples:
        labels, weight = with_background(targets).argmax(axis=1), min(1, _TOTAL_WEIGHT / len(clips))
        return Examples(windows, [], labels, self._corpus.groups[clips], targets, weight)

    def _chain(self, fitted: FittedBranch, clip: int) -> Chain:
        """The chain that was fitted without a clip's fold, if there is one."""
        return fitted.without.get(int(self._clip_folds[clip]), fitted.chain)

    def _held_out(self, fitted: FittedBranch, clips: Sequence[int]) -> Floats:
        """The out-of-fold scores of every window of some clips."""
        recipe = fitted.branch.recipe
        each = (self._chain(fitted, i).score(self._corpus.rows(recipe, [i])) for i in clips)
        return np.concatenate([scores.logits for scores in each])

    def _trials(self, clips: Sequence[int], logits: Floats, release: float) -> Trials:
        windows = self._corpus.scored(clips, Scores(logits, np.zeros(len(logits))))
        labels = (self._corpus.dataset.labels[index] for index in clips)
        clip_pairs = zip(windows, labels, strict=True)
        return joined(trials_of(*own, self._classes, release) for own in clip_pairs)

    def _held_out_mixtures(self, fitted: Sequence[FittedBranch]) -> tuple[Floats, Booleans]:
        """Each branch's scores of the mixtures that were held out, and their classes."""
        real, pairs = self._real, self._mixtures.pairs
        pairs = pairs[self._clip_folds[real.clips[pairs[:, 0]]] != ALWAYS_TRAINED]
        scores = np.array([one.held_out.logits for one in fitted if one.held_out])
        return scores[:, scores.shape[1] - len(pairs) :], real.targets[pairs].any(axis=1)

    def _too_little(self, targets: Booleans) -> str:
        if missing := [self._classes[index] for index in np.flatnonzero(~targets.any(axis=0))]:
            return f"the class {missing[0]!r} is labelled only where there is digital silence"
        return (
            f"a detector of {self._classes[0]!r} needs sound without it: add clips labelled "
            "background, or take the rest of labelled recordings with --unlabelled background"
        )


def trainer_for(corpus: Corpus, indices: Iterable[int], seed: int, workers: Workers) -> Trainer:
    """The trainer of the kind of model that a corpus was described for."""
    if corpus.detection is None:
        return Trainer(corpus, indices, seed)
    return DetectorTrainer(corpus, indices, seed, workers)
