"""What a detector trains on, and its calibration and thresholds, which are judged on trials."""

from collections.abc import Iterator, Sequence

import numpy as np

from soundscene.base.arrays import Booleans, Floats, Integers
from soundscene.base.errors import InputError, some
from soundscene.base.parallel import Workers
from soundscene.evaluation.trials import Trials, end_to_end, trials_of
from soundscene.learning.calibration import fit_binary_fusion
from soundscene.learning.classifiers.branch import FittedBranch
from soundscene.learning.classifiers.examples import Examples
from soundscene.learning.classifiers.ridge import MARGIN
from soundscene.learning.corpus import Corpus
from soundscene.learning.splits import ALWAYS_TRAINED, inner_folds, with_background
from soundscene.learning.tasks import thresholds
from soundscene.learning.tasks.mixtures import make_mixtures, usual_count
from soundscene.learning.tasks.targets import choose_windows, detector_examples
from soundscene.learning.tasks.task import Calibration
from soundscene.model.settings import Detection, Recipe, System
from soundscene.model.stages import Fusion, sigmoid
from soundscene.model.verdicts.decisions import RELEASE, Sigmoid
from soundscene.model.verdicts.predictions import BACKGROUND, Label
from soundscene.model.verdicts.scores import Steps, mean_steps

_FOLDS = 3
_MIXTURES_SHARE = 0.5  # Of the real trials' weight.
_USUAL_SLOPE, _USUAL_THRESHOLD = 2.0, 0.65 * MARGIN  # As fitted to mixtures of ESC-50.
_ENOUGH_RECORDINGS = "each class, and the background, must be in two recordings or more"


class DetectorTraining:
    """Windows with sets of classes, and mixtures of them."""

    def __init__(
        self, corpus: Corpus, indices: list[int], classes: list[Label], workers: Workers, seed: int
    ) -> None:
        if not classes:
            raise InputError("a detector needs sound from one class or more, but there is none")
        self._corpus, self._classes = corpus, classes
        members = corpus.dataset.members()[indices]
        folds = inner_folds(members[:, members.any(axis=0)], corpus.groups[indices], seed, _FOLDS)
        self._folds = dict(zip(indices, folds.tolist(), strict=True))
        self.chosen = chosen = choose_windows(corpus, self._folds, classes, seed)
        self._check(chosen.targets)
        count = (corpus.systems[0].detection or Detection()).mixtures
        self._mixtures = make_mixtures(
            corpus.describer,
            lambda window: corpus.clip_from(chosen.clips[window], chosen.numbers[window]),
            chosen.targets,
            chosen.folds,
            usual_count(chosen.targets) if count is None else count,
            workers,
            seed,
        )

    def examples(self, recipe: Recipe) -> tuple[Examples, Integers]:
        corpus, chosen, (mixed, pairs) = self._corpus, self.chosen, self._mixtures
        own = corpus.describer.recipes.index(recipe)
        rows = [*corpus.rows_at(recipe, chosen.clips, chosen.numbers), *(x[own] for x in mixed)]
        sources = np.r_[np.arange(len(chosen.clips)), pairs[:, 0]]
        targets = np.concatenate([chosen.targets, chosen.targets[pairs].any(axis=1)])
        groups = corpus.groups[chosen.clips[sources]]
        return detector_examples(rows, targets, groups), chosen.folds[sources]

    def calibrated(self, system: System, fitted: Sequence[FittedBranch]) -> Calibration:
        held = [clip for clip, fold in self._folds.items() if fold != ALWAYS_TRAINED]
        each = [self._held_out(branch, held) for branch in fitted]
        mixed, mixed_truth = self._held_out_mixtures(fitted)
        truth = np.r_[each[0].truth, mixed_truth]
        # Single-class clips alone would set the thresholds too high for overlapping sounds.
        share = _MIXTURES_SHARE * each[0].truth.sum() / max(1, mixed_truth.sum())
        weights = np.r_[np.ones(len(each[0].truth)), np.full(len(mixed_truth), share)][:, None]
        logits = np.concatenate([[own.logits for own in each], mixed], axis=1)
        fusion = fit_binary_fusion(logits, truth, weights, len(set(self._corpus.groups[held])))
        # The fusion is linear, so it may come after the mean over each step's windows.
        trials = each[0].with_logits(fusion.apply(np.array([own.steps.logits for own in each])))
        reached = np.r_[thresholds.reached(trials, RELEASE), fusion.apply(mixed)]
        levels, release = thresholds.best_f1(reached, truth, weights), RELEASE
        if rate := _rate_of(system):
            levels, release = thresholds.for_false_alarms(trials, rate, levels, RELEASE)
        doubts = [*self._background_doubts(), *self._threshold_doubts(rate, trials.hours[-1])]
        return Calibration(fusion, Sigmoid(sigmoid(levels), release=release), doubts)

    def uncalibrated(self, system: System) -> Calibration:
        ones, branches, rate = np.ones(len(self._classes)), len(system.branches), _rate_of(system)
        alpha = np.full(branches, _USUAL_SLOPE / branches)
        promise = f"no rate of {rate:g} false alarms per hour can be promised, " if rate else ""
        doubt = (
            f"no recording could be held out, so {promise}the thresholds are a guess and the "
            f"probabilities are uncalibrated: {_ENOUGH_RECORDINGS}"
        )
        fusion = Fusion(alpha, -_USUAL_SLOPE * _USUAL_THRESHOLD * ones)
        return Calibration(fusion, Sigmoid(ones / 2), [*self._background_doubts(), doubt])

    def _held_out(self, fitted: FittedBranch, clips: Sequence[int]) -> Trials:
        """The trials of some clips, each under the chain that was fitted without it."""
        corpus, classes, each = self._corpus, self._classes, []
        for clip in clips:
            chain = fitted.without[self._folds[clip]]
            scores = chain.score(corpus.rows(fitted.branch.recipe, [clip]))
            [windows] = corpus.scored([clip], scores)
            steps = Steps.joined(mean_steps(windows, len(classes)))
            each.append(trials_of(steps, corpus.dataset.annotations[clip], classes))
        return end_to_end(each)

    def _held_out_mixtures(self, fitted: Sequence[FittedBranch]) -> tuple[Floats, Booleans]:
        """Each branch's scores of the mixtures that were held out, and their classes."""
        pairs = self._mixtures.pairs
        pairs = pairs[self.chosen.folds[pairs[:, 0]] != ALWAYS_TRAINED]
        scores = np.array([one.held_out.logits for one in fitted if one.held_out])
        return scores[:, scores.shape[1] - len(pairs) :], self.chosen.targets[pairs].any(axis=1)

    def _check(self, targets: Booleans) -> None:
        if missing := [self._classes[index] for index in np.flatnonzero(~targets.any(axis=0))]:
            raise InputError(
                f"the class {missing[0]!r} is labelled only where there is digital silence"
            )
        if with_background(targets).shape[1] < 2:
            raise InputError(
                f"a detector of {self._classes[0]!r} needs sound without it: add clips labelled "
                "background, or take the rest of labelled recordings with --unlabelled background"
            )

    def _background_doubts(self) -> Iterator[str]:
        if self.chosen.targets.any(axis=1).all():
            yield (
                "there is no background to learn from, so sound of no class may raise false "
                f"alarms: add clips labelled {BACKGROUND}"
            )

    def _threshold_doubts(self, rate: float | None, hours: float) -> Iterator[str]:
        kinds, names = with_background(self.chosen.targets), [*map(str, self._classes), BACKGROUND]
        is_tested = kinds[self.chosen.folds != ALWAYS_TRAINED].any(axis=0)
        if untested := [names[index] for index in np.flatnonzero(~is_tested)]:
            yield (
                f"no recording of {some(untested)} could be held out, so the thresholds are partly "
                f"a guess: {_ENOUGH_RECORDINGS}"
            )
        if rate and rate * hours < thresholds.FEWEST_ALARMS:
            yield (
                f"there is too little background to promise {rate:g} false alarms per hour: that "
                f"takes {round(60 * thresholds.FEWEST_ALARMS / rate, 1):,g} minutes, and "
                f"{60 * hours:.1f} could be held out. Each class has at most one false alarm in "
                "that time, but the real rate may be higher"
            )


def _rate_of(system: System) -> float | None:
    return (system.detection or Detection()).false_alarms
