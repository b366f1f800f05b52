"""From described clips to a model, for any task."""

from collections.abc import Iterable

import numpy as np
from msgspec.structs import replace

from soundscene.base.arrays import Integers
from soundscene.base.errors import note, some
from soundscene.base.parallel import Workers
from soundscene.learning.band_profile import band_profile
from soundscene.learning.classifiers.branch import FittedBranch, fit_branch, grid_of
from soundscene.learning.classifiers.familiarity import fit_familiarity
from soundscene.learning.corpus import Corpus
from soundscene.learning.leakage.hashes import group_hash
from soundscene.learning.splits import ALWAYS_TRAINED, with_background
from soundscene.model.chain import Familiarity, stacked
from soundscene.model.file.provenance import Training
from soundscene.model.model import Model
from soundscene.model.settings import Branch, System
from soundscene.model.verdicts.decisions import LEAST_EVIDENCE
from soundscene.model.verdicts.predictions import SILENT


def train(corpus: Corpus, system: System, workers: Workers, seed: int) -> Model:
    """The model that a user keeps: of the whole corpus, with its band profile and its notes."""
    workers.progress("Training", 0, 1)
    trainer = Trainer(corpus, range(len(corpus.clips)), seed, workers)
    model = trainer.model(system)
    workers.progress("Training", 1, 1)
    if lost := sorted(set(corpus.dataset.class_counts()) - set(model.classes)):
        note(f"left out, as all their clips are silent: {some(list(map(str, lost)))}")
    if SILENT in model.classes:
        note(f"tables and timelines cannot tell the class {SILENT} from digital silence")
    for doubt in trainer.doubts:
        note(doubt)
    # The profile would call a user's function hundreds of times more, and needs two kinds of sound.
    if not system.is_saveable or with_background(trainer.data.chosen.targets).shape[1] < 2:
        return model
    model.try_out()
    profile = band_profile(trainer.inner_models(model), corpus, trainer.data.chosen, workers, seed)
    if model.calibrated and abs(profile.importance).max() < LEAST_EVIDENCE:
        note(
            "the recordings that were held out could hardly be told apart, so the probabilities "
            "will be nearly equal: more recordings may help"
        )
    return replace(model, profile=profile)


class Trainer:
    """Trains systems on some of a corpus's clips. A branch that they share is fitted once."""

    def __init__(
        self, corpus: Corpus, indices: Iterable[int], seed: int, workers: Workers | None = None
    ) -> None:
        self._corpus, self._seed = corpus, seed
        # Sort by the audio's content, so that the model does not depend on the order of the clips.
        heard = [index for index in indices if corpus.clips[index].windows]
        self._indices = sorted(heard, key=lambda index: corpus.clips[index].fingerprint)
        self._counts = corpus.dataset.subset(heard).class_counts()
        self._fitted: dict[tuple[Branch, bool], FittedBranch] = {}
        self.data = corpus.task.training_set(
            corpus, self._indices, list(self._counts), workers or Workers(), seed
        )
        self.doubts: list[str] = []  # What a user should know of the models' calibration.

    def model(self, system: System) -> Model:
        """Fit a system's branches, and on their held-out scores its decision and familiarity."""
        fitted = [self._fit(branch, system.calibrate) for branch in system.branches]
        held_out = [one.held_out for one in fitted if one.held_out is not None]
        if calibrated := system.calibrate and bool(held_out):
            fusion, decision, doubts, timing = self.data.calibrated(system, fitted)
            slacks = [one.slack for one in fitted]
            familiarity = fit_familiarity(stacked(held_out).familiarity, slacks)
        else:
            fusion, decision, doubts, timing = self.data.uncalibrated(system)
            familiarity = Familiarity(np.zeros(len(fitted)), 1.0)
        self.doubts += doubts
        return Model(
            classes=list(self._counts),
            system=replace(
                system,
                branches=tuple(one.branch for one in fitted),
                frames=self._corpus.frame_branch,
            ),
            analysis=self._corpus.analysis,
            chains=tuple(one.chain for one in fitted),
            fusion=fusion,
            decision=decision,
            calibrated=calibrated,
            familiarity=familiarity,
            training=self._record(),
            frame_chain=self.data.frame_chains.get(ALWAYS_TRAINED),
            timing=timing,
        )

    def inner_models(self, model: Model) -> dict[int, Model]:
        """`model`, keyed by `ALWAYS_TRAINED`, and if it is calibrated, one per held-out fold."""
        models = {ALWAYS_TRAINED: model}
        if model.calibrated:
            each = [self._fit(branch, True).without for branch in model.system.branches]
            for fold in each[0]:
                models[fold] = replace(
                    model,
                    chains=tuple(chains[fold] for chains in each),
                    frame_chain=self.data.frame_chains.get(fold),
                )
        return models

    def _fit(self, branch: Branch, calibrate: bool) -> FittedBranch:
        needs_folds = calibrate or len(grid_of(branch.classifier)) > 1
        if (branch, needs_folds) not in self._fitted:
            examples, folds = self.data.examples(branch.recipe)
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
