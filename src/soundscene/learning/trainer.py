"""From described clips to a model."""

from collections.abc import Iterable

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
from soundscene.model.decisions import Softmax
from soundscene.model.model import Model, Training
from soundscene.systems.settings import Branch, System


class Trainer:
    """Trains systems on some of a corpus's clips. A branch that they share is fitted once.

    `labels` and `folds` are the class and the inner fold of each window that is trained on.
    """

    def __init__(self, corpus: Corpus, indices: Iterable[int], seed: int) -> None:
        self._corpus, self._seed = corpus, seed
        clips, labels = corpus.clips, corpus.labels
        # In an order of the audio's own, so that the model does not depend on the listing.
        heard = [index for index in indices if clips[index].windows]
        self._indices = sorted(heard, key=lambda index: clips[index].fingerprint)
        self._classes = sorted({labels[index] for index in heard})
        if len(self._classes) < 2:
            found = f"only {self._classes[0]!r}" if self._classes else "none"
            raise InputError(f"training needs sound from two classes or more, but there is {found}")
        number = {label: index for index, label in enumerate(self._classes)}
        self._clip_labels = np.array([number[labels[index]] for index in self._indices])
        windows = [len(clips[index].trained) for index in self._indices]
        self._windows = [(i, n) for i in self._indices for n in clips[i].trained]
        self.labels = self._clip_labels.repeat(windows)
        self._groups = corpus.groups[self._indices].repeat(windows)
        self.folds = first_folds(inner_folds(self.labels, self._groups, seed), self.labels)
        self._fitted: dict[tuple[Branch, bool], FittedBranch] = {}

    def model(self, system: System) -> Model:
        """Fit a system's branches, and on their held-out scores its fusion and familiarity."""
        fitted = [self._fit(branch, system.calibrate) for branch in system.branches]
        held_out = [one.held_out for one in fitted if one.held_out is not None]
        calibrated = system.calibrate and bool(held_out)
        if calibrated:
            held, scores = self.folds != ALWAYS_TRAINED, stacked(held_out)
            recordings = len(np.unique(self._groups[held]))
            fusion = fit_fusion(scores.logits, self.labels[held], recordings)
            familiarity = fit_familiarity(scores.familiarity, [one.slack for one in fitted])
        else:
            fusion = mean_fusion(len(fitted), len(self._classes))
            familiarity = Familiarity(np.zeros(len(fitted)), 1.0)  # All sound counts as usual.
        return Model(
            classes=self._classes,
            system=replace(system, branches=tuple(one.branch for one in fitted)),
            analysis=self._corpus.analysis,
            chains=tuple(one.chain for one in fitted),
            fusion=fusion,
            decision=Softmax(),
            calibrated=calibrated,
            familiarity=familiarity,
            training=self._record(),
        )

    def inner_models(self, model: Model) -> dict[int, Model]:
        """`model` as `ALWAYS_TRAINED`, and if calibrated, as fitted without each inner fold."""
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

    def _fit(self, branch: Branch, calibrate: bool) -> FittedBranch:
        needs_folds = calibrate or len(grid_of(branch.classifier)) > 1
        if (branch, needs_folds) not in self._fitted:
            clips, own = self._corpus.clips, self._corpus.describer.recipes.index(branch.recipe)
            windows = [clips[clip].rows[own][number] for clip, number in self._windows]
            copies = [rows for clip in self._indices for rows in clips[clip].copies[own]]
            examples = Examples(windows, copies, self.labels, self._groups)
            folds = self.folds if needs_folds else np.full_like(self.folds, ALWAYS_TRAINED)
            fitted = fit_branch(branch, examples, folds, self._corpus.analysis, self._seed)
            self._fitted[branch, needs_folds] = fitted
        return self._fitted[branch, needs_folds]

    def _record(self) -> Training:
        names = {self._corpus.dataset.groups[index] for index in self._indices}
        return Training(
            counts=tuple(np.bincount(self._clip_labels).tolist()),
            fingerprints=_distinct(h for i in self._indices for h in self._corpus.clips[i].hashes),
            groups=_distinct(group_hash(name) for name in names if name is not None),
            seed=self._seed,
        )


def _distinct(hashes: Iterable[int]) -> Integers:
    return np.unique(np.fromiter(hashes, np.int64))
