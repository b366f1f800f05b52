"""From described clips to a model."""

from collections.abc import Iterable, Sequence

import numpy as np
from msgspec.structs import replace

from soundscene.audio.clips import Clip, rest_of
from soundscene.base.arrays import Integers
from soundscene.base.errors import InputError
from soundscene.learning.branches import FittedBranch, fit_branch, grid_of
from soundscene.learning.corpus import Corpus
from soundscene.learning.examples import Examples
from soundscene.learning.familiarity import fit_familiarity
from soundscene.learning.fingerprints import group_hash
from soundscene.learning.fusion import fit_fusion, mean_fusion
from soundscene.learning.splits import ALWAYS_TRAINED, first_folds, inner_folds
from soundscene.model.chain import Familiarity, stacked
from soundscene.model.decisions import Decision, Softmax
from soundscene.model.model import Model
from soundscene.model.provenance import Training
from soundscene.model.stages import Fusion
from soundscene.systems.settings import Branch, Recipe, System


class Trainer:
    """Trains systems on some of a corpus's clips. A branch that they share is fitted once.

    `labels` and `folds` are the class and the inner fold of each window that is trained on.
    """

    def __init__(self, corpus: Corpus, indices: Iterable[int], seed: int) -> None:
        self._corpus, self._seed = corpus, seed
        # Sort by the audio's content, so that the model does not depend on the order of the clips.
        heard = [index for index in indices if corpus.clips[index].windows]
        self._indices = sorted(heard, key=lambda index: corpus.clips[index].fingerprint)
        self._counts = corpus.dataset.subset(heard).class_counts()
        self._classes = list(self._counts)
        if len(self._classes) < (1 if corpus.detection else 2):
            found = f"only {self._classes[0]!r}" if self._classes else "none"
            raise InputError(
                f"training needs sound from two classes or more, but there is {found}; "
                "with --detect, one class can stand against background"
            )
        self._fitted: dict[tuple[Branch, bool], FittedBranch] = {}
        self._choose_windows()

    def model(self, system: System) -> Model:
        """Fit a system's branches, and on their held-out scores its decision and familiarity."""
        fitted = [self._fit(branch, system.calibrate) for branch in system.branches]
        held_out = [one.held_out for one in fitted if one.held_out is not None]
        if calibrated := system.calibrate and bool(held_out):
            fusion, decision = self._decide(system, fitted)
            slacks = [one.slack for one in fitted]
            familiarity = fit_familiarity(stacked(held_out).familiarity, slacks)
        else:
            fusion, decision = self._guess(len(fitted))
            familiarity = Familiarity(np.zeros(len(fitted)), 1.0)  # All sound counts as usual.
        return Model(
            classes=self._classes,
            system=replace(system, branches=tuple(one.branch for one in fitted)),
            analysis=self._corpus.analysis,
            chains=tuple(one.chain for one in fitted),
            fusion=fusion,
            decision=decision,
            calibrated=calibrated,
            familiarity=familiarity,
            training=self._record(),
        )

    def inner_models(self, model: Model) -> dict[int, Model]:
        """`model`, keyed by `ALWAYS_TRAINED`, and if it is calibrated, one per held-out fold."""
        models = {ALWAYS_TRAINED: model}
        if model.calibrated:
            each = [self._fit(branch, True).without for branch in model.system.branches]
            for fold in each[0]:
                models[fold] = replace(model, chains=tuple(chains[fold] for chains in each))
        return models

    def clip_from(self, window: int) -> Clip:
        """The clip that holds a training window, from that window on."""
        clip, number = self._windows[window]
        return rest_of(self._corpus.dataset.clips[clip], self._corpus.clips[clip].starts[number])

    def _choose_windows(self) -> None:
        clips, labels = self._corpus.clips, self._corpus.labels
        number = {label: index for index, label in enumerate(self._classes)}
        self._windows = [(i, n) for i in self._indices for n in clips[i].trained]
        self.labels = np.array([number[labels[clip]] for clip, _ in self._windows])
        self._groups = self._corpus.groups[[clip for clip, _ in self._windows]]
        self.folds = first_folds(inner_folds(self.labels, self._groups, self._seed), self.labels)

    def _examples(self, recipe: Recipe) -> tuple[Examples, Integers]:
        """What a branch is fitted to, and the inner fold of each window."""
        clips, own = self._corpus.clips, self._corpus.describer.recipes.index(recipe)
        windows = [clips[clip].rows[own][number] for clip, number in self._windows]
        copies = [rows for clip in self._indices for rows in clips[clip].copies[own]]
        return Examples(windows, copies, self.labels, self._groups), self.folds

    def _decide(self, system: System, fitted: Sequence[FittedBranch]) -> tuple[Fusion, Decision]:
        """The last two stages, from the branches' held-out scores."""
        held = self.folds != ALWAYS_TRAINED
        logits = np.array([one.held_out.logits for one in fitted if one.held_out])
        return fit_fusion(logits, self.labels[held], len(np.unique(self._groups[held]))), Softmax()

    def _guess(self, branches: int) -> tuple[Fusion, Decision]:
        """The last two stages, where nothing could be held out."""
        return mean_fusion(branches, len(self._classes)), Softmax()

    def _fit(self, branch: Branch, calibrate: bool) -> FittedBranch:
        needs_folds = calibrate or len(grid_of(branch.classifier)) > 1
        if (branch, needs_folds) not in self._fitted:
            examples, folds = self._examples(branch.recipe)
            folds = folds if needs_folds else np.full_like(folds, ALWAYS_TRAINED)
            fitted = fit_branch(branch, examples, folds, self._corpus.analysis, self._seed)
            self._fitted[branch, needs_folds] = fitted
        return self._fitted[branch, needs_folds]

    def _record(self) -> Training:
        names = {self._corpus.dataset.groups[index] for index in self._indices}
        return Training(
            counts=tuple(self._counts.values()),
            fingerprints=_distinct(h for i in self._indices for h in self._corpus.clips[i].hashes),
            groups=_distinct(group_hash(name) for name in names if name is not None),
            seed=self._seed,
        )


def _distinct(hashes: Iterable[int]) -> Integers:
    return np.unique(np.fromiter(hashes, np.int64))
