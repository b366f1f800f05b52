"""What a detector trains on, and its calibration and thresholds, which are judged on trials."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from msgspec import structs

from soundscene.base.arrays import Booleans, Floats, Integers
from soundscene.base.errors import InputError, some
from soundscene.base.parallel import Workers
from soundscene.base.wording import counted, duration
from soundscene.evaluation.trials import Trials, end_to_end, trials_of
from soundscene.learning.calibration import fit_binary_fusion
from soundscene.learning.classifiers.branch import FittedBranch
from soundscene.learning.classifiers.examples import Examples
from soundscene.learning.classifiers.ridge import MARGIN
from soundscene.learning.corpus import Corpus
from soundscene.learning.splits import ALWAYS_TRAINED, inner_folds, with_background
from soundscene.learning.tasks import thresholds
from soundscene.learning.tasks.frame_training import fit_frames
from soundscene.learning.tasks.mixtures import make_mixtures, usual_count
from soundscene.learning.tasks.targets import choose_windows, detector_examples
from soundscene.learning.tasks.task import Calibration
from soundscene.learning.tasks.timing import fit_timing, unlabelled_calls, usual_timing
from soundscene.model.frames import CallTiming, FrameChain, Timing
from soundscene.model.model import ModelScores
from soundscene.model.settings import DetectorSettings, Recipe, System
from soundscene.model.stages import Fusion, sigmoid
from soundscene.model.verdicts.decisions import RELEASE, Sigmoid
from soundscene.model.verdicts.predictions import BACKGROUND, Label
from soundscene.model.verdicts.scores import Steps, WindowScores, frame_steps, mean_steps

_FOLDS = 3
_MIXTURES_SHARE = 0.5  # Of the real trials' weight.
_USUAL_SLOPE, _USUAL_THRESHOLD = 2.0, 0.65 * MARGIN  # As fitted to mixtures of ESC-50.
_ENOUGH_RECORDINGS = "each class, and the background, must be in two recordings or more"


def decision_at(levels: Floats, release: float = RELEASE) -> Sigmoid:
    """A new detector's decision, at thresholds that are given as logits."""
    return Sigmoid(sigmoid(levels), overlap=2, release=release, by_frames=True)


class DetectorTraining:
    """Windows with sets of classes, mixtures of them, and their frames."""

    def __init__(
        self, corpus: Corpus, indices: list[int], classes: list[Label], workers: Workers, seed: int
    ) -> None:
        if not classes:
            raise InputError("a detector needs sound from one class or more, but there is none")
        self._corpus, self._classes = corpus, classes
        members = corpus.dataset.members()[indices]
        folds = inner_folds(members[:, members.any(axis=0)], corpus.groups[indices], seed, _FOLDS)
        self._folds = dict(zip(indices, folds.tolist(), strict=True))
        self._held = [clip for clip, fold in self._folds.items() if fold != ALWAYS_TRAINED]
        annotations = [corpus.dataset.annotations[index] for index in indices]
        self._timing = usual_timing(annotations, classes, corpus.frame_rate, corpus.analysis.window)
        self._doubts: list[str] = []
        self._fit_frames(seed)
        if self._complete_labels():
            self._fit_frames(seed)
        chosen = self.chosen
        count = (corpus.systems[0].detection or DetectorSettings()).mixtures
        self._mixtures = make_mixtures(
            structs.replace(corpus.describer, recipes=corpus.describer.recipes[:-1]),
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
        each = [self._held_out(branch) for branch in fitted]
        fusion = self._calibrate_windows(each, fitted)
        logits = {clip: fusion.apply(np.array([own[clip] for own in each])) for clip in self._held}
        timing, release, rate = self._timing, RELEASE, _rate_of(system)
        if isinstance(timing, CallTiming) and (timed := self._timed_clips()):
            scorer = partial(self._frame_trials, logits=logits, clips=timed)
            timing, trials, levels, release = fit_timing(timing, scorer)
        else:
            trials = end_to_end(self._frame_trials(timing, logits, self._held))
            mixed, truth, weights = self._with_mixtures(trials, fitted)
            levels = thresholds.best_f1(np.r_[trials.logits, fusion.apply(mixed)], truth, weights)
        if rate:
            levels, release = thresholds.for_false_alarms(trials, rate, levels, release)
        doubts = [*self._label_doubts(), *self._threshold_doubts(rate, trials.hours)]
        return Calibration(fusion, decision_at(levels, release), doubts, timing)

    def uncalibrated(self, system: System) -> Calibration:
        ones, branches, rate = np.ones(len(self._classes)), len(system.branches), _rate_of(system)
        alpha = np.full(branches, _USUAL_SLOPE / branches)
        promise = f"no rate of {rate:g} false alarms per hour can be promised, " if rate else ""
        doubt = (
            f"no recording could be held out, so {promise}the thresholds are a guess and the "
            f"probabilities are uncalibrated: {_ENOUGH_RECORDINGS}"
        )
        fusion = Fusion(alpha, -_USUAL_SLOPE * _USUAL_THRESHOLD * ones)
        doubts = [*self._label_doubts(), doubt]
        return Calibration(fusion, decision_at(0 * ones), doubts, self._timing)

    def _fit_frames(self, seed: int) -> None:
        corpus, folds = self._corpus, self._folds
        self.chosen = choose_windows(corpus, folds, self._classes, seed)
        self._check(self.chosen.targets)
        chains = fit_frames(corpus, folds, self.chosen, self._classes, seed)
        self.frame_chains: Mapping[int, FrameChain] = chains
        self._frame_scores = {
            clip: list(map(chains[folds[clip]].apply, corpus.frames_of(clip)))
            for clip in self._held
        }

    def _complete_labels(self) -> bool:
        """Label the calls that held-out frames find, if the labels plainly leave some out."""
        corpus, clips = self._corpus, self._timed_clips()
        if not (isinstance(self._timing, CallTiming) and clips):
            return False
        level = {clip: np.zeros((corpus.clips[clip].windows, 1)) for clip in clips}
        scorer = partial(self._frame_trials, logits=level, clips=clips)
        calls = list(unlabelled_calls(self._timing, scorer, self._classes))
        if not any(calls):
            return False
        labels = list(corpus.dataset.labels)
        for clip, own in zip(clips, calls, strict=True):
            labels[clip] = (*corpus.dataset.annotations[clip].events, *own)
        self._corpus = replace(corpus, dataset=replace(corpus.dataset, labels=labels))
        events = counted(sum(map(len, calls)), "unlabelled event")
        seconds = duration(sum(end - start for own in calls for start, end, _ in own))
        self._doubts.append(
            f"the labels seem to leave calls out: {events} ({seconds}) sounded like a labelled "
            "class, and were learned as that and not as background. An evaluation on these labels "
            "counts such calls as false alarms"
        )
        return True

    def _timed_clips(self) -> list[int]:
        """The held-out clips in which it is known when each class is present."""
        annotations = self._corpus.dataset.annotations
        clips = [i for i in self._held if annotations[i].is_timed or not annotations[i].events]
        return clips if any(annotations[index].events for index in clips) else []

    def _held_out(self, fitted: FittedBranch) -> dict[int, Floats]:
        """The logits of each clip's windows, under the chain that was fitted without it."""
        corpus, recipe = self._corpus, fitted.branch.recipe
        return {
            clip: fitted.without[self._folds[clip]].score(corpus.rows(recipe, [clip])).logits
            for clip in self._held
        }

    def _calibrate_windows(
        self, each: Sequence[Mapping[int, Floats]], fitted: Sequence[FittedBranch]
    ) -> Fusion:
        """The fusion of the branches that score windows."""
        trials = [
            end_to_end([self._trials(clip, own[clip], (), mean_steps) for clip in self._held])
            for own in each
        ]
        mixed, truth, weights = self._with_mixtures(trials[0], fitted)
        logits = np.concatenate([[own.logits for own in trials], mixed], axis=1)
        return fit_binary_fusion(logits, truth, weights, len(set(self._corpus.groups[self._held])))

    def _frame_trials(
        self, timing: Timing, logits: Mapping[int, Floats], clips: Sequence[int]
    ) -> list[Trials]:
        frames = (list(map(timing.apply, self._frame_scores[clip], logits[clip])) for clip in clips)
        return [
            self._trials(clip, logits[clip], own, frame_steps)
            for clip, own in zip(clips, frames, strict=True)
        ]

    def _trials(
        self,
        clip: int,
        logits: Floats,
        frames: Sequence[Floats],
        steps_of: Callable[[Sequence[WindowScores], int], Iterator[Steps]],
    ) -> Trials:
        corpus, classes = self._corpus, self._classes
        windows = corpus.scored(clip, ModelScores(logits, np.zeros(len(logits)), frames))
        steps = Steps.joined(steps_of(windows, len(classes)))
        return trials_of(steps, corpus.dataset.annotations[clip], classes, corpus.groups[clip])

    def _with_mixtures(
        self, trials: Trials, fitted: Sequence[FittedBranch]
    ) -> tuple[Floats, Booleans, Floats]:
        """The held-out mixtures' scores by branch; the truth and weights of trials and mixtures.

        Single-class clips alone would set the thresholds too high for overlapping sounds.
        """
        pairs = self._mixtures.pairs
        pairs = pairs[self.chosen.folds[pairs[:, 0]] != ALWAYS_TRAINED]
        scores = np.array([one.held_out.logits for one in fitted if one.held_out])
        truth = self.chosen.targets[pairs].any(axis=1)
        share = _MIXTURES_SHARE * trials.truth.sum() / max(1, truth.sum())
        weights = np.r_[np.ones(len(trials.truth)), np.full(len(truth), share)][:, None]
        return scores[:, scores.shape[1] - len(pairs) :], np.r_[trials.truth, truth], weights

    def _check(self, targets: Booleans) -> None:
        if missing := [self._classes[index] for index in np.flatnonzero(~targets.any(axis=0))]:
            raise InputError(
                f"the class {missing[0]!r} is labelled only where there is digital silence"
            )
        if with_background(targets).shape[1] < 2 and not isinstance(self._timing, CallTiming):
            raise InputError(
                f"a detector of {self._classes[0]!r} needs sound without it: add clips labelled "
                "background, or take the rest of labelled recordings with --unlabelled background"
            )

    def _label_doubts(self) -> Iterator[str]:
        yield from self._doubts
        if self.chosen.targets.any(axis=1).all() and not isinstance(self._timing, CallTiming):
            yield (
                "there is no background to learn from, so sound of no class may raise false "
                f"alarms: add clips labelled {BACKGROUND}"
            )

    def _threshold_doubts(self, rate: float | None, absent: Floats) -> Iterator[str]:
        kinds, names = with_background(self.chosen.targets), [*map(str, self._classes), BACKGROUND]
        is_tested = kinds[self.chosen.folds != ALWAYS_TRAINED].any(axis=0)
        if untested := [names[index] for index in np.flatnonzero(~is_tested)]:
            yield (
                f"no recording of {some(untested)} could be held out, so the thresholds are partly "
                f"a guess: {_ENOUGH_RECORDINGS}"
            )
        hours = absent[-1]
        if rate and rate * hours >= thresholds.FEWEST_ALARMS:
            yield (
                f"the rate of {rate:g} false alarms per hour rests on {duration(3600 * hours)} of "
                "held-out background, leaving out each class's hardest recording"
            )
        elif rate:
            yield (
                f"there is too little background to promise {rate:g} false alarms per hour: that "
                f"takes {round(60 * thresholds.FEWEST_ALARMS / rate, 1):,g} minutes, and "
                f"{60 * hours:.1f} could be held out. Each class has hardly any false alarm in "
                "that time, but the real rate may be higher"
            )


def _rate_of(system: System) -> float | None:
    return (system.detection or DetectorSettings()).false_alarms
