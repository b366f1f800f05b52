"""Training the model that a user keeps, with what they should know about it."""

import numpy as np
from msgspec.structs import replace

from soundscene.base.errors import note, some
from soundscene.base.parallel import Workers
from soundscene.learning.corpus import Corpus
from soundscene.learning.detector import DetectorTrainer, trainer_for
from soundscene.learning.profile import band_profile
from soundscene.learning.splits import ALWAYS_TRAINED
from soundscene.learning.thresholds import FEWEST_ALARMS
from soundscene.model.explanation import LEAST_EVIDENCE
from soundscene.model.model import Model
from soundscene.model.results import BACKGROUND, SILENT
from soundscene.systems.settings import System

_ENOUGH_RECORDINGS = "each class, and the background, must be in two recordings or more"


def train(corpus: Corpus, system: System, workers: Workers, seed: int) -> Model:
    """A model of the whole corpus, with its band profile."""
    workers.progress("Training", 0, 1)
    trainer = trainer_for(corpus, range(len(corpus.clips)), seed, workers)
    model = trainer.model(system)
    workers.progress("Training", 1, 1)
    if lost := sorted(set(corpus.dataset.class_counts()) - set(model.classes)):
        note(f"left out, as all their clips are silent: {some(list(map(str, lost)))}")
    if SILENT in model.classes:
        note(f"tables and timelines cannot tell the class {SILENT} from digital silence")
    if isinstance(trainer, DetectorTrainer):
        _note_doubtful_thresholds(model, trainer)
    elif system.calibrate and not model.calibrated:
        note(
            "too few recordings to hold any out: the probabilities are uncalibrated, "
            "and no sound will be called unfamiliar"
        )
    if not system.is_saveable:
        return model  # The profile would call a user's function hundreds of times more.
    model.try_out()
    profile = band_profile(model, trainer, workers, seed)
    if model.calibrated and abs(profile.importance).max() < LEAST_EVIDENCE:
        note(
            "the recordings that were held out could hardly be told apart, so the probabilities "
            "will be nearly equal: more recordings may help"
        )
    return replace(model, profile=profile)


def _note_doubtful_thresholds(model: Model, trainer: DetectorTrainer) -> None:
    rate = model.system.detection and model.system.detection.false_alarms
    if trainer.labels.max() < len(model.classes):
        note(
            "there is no background to learn from, so sound of no class may raise false alarms: "
            f"add clips labelled {BACKGROUND}"
        )
    if not model.calibrated:
        promise = f"no rate of {rate:g} false alarms per hour can be promised, " if rate else ""
        note(
            f"no recording could be held out, so {promise}the thresholds are a guess and the "
            f"probabilities are uncalibrated: {_ENOUGH_RECORDINGS}"
        )
        return
    held_out = trainer.labels[trainer.folds != ALWAYS_TRAINED]
    names = [*map(str, model.classes), BACKGROUND]
    if untested := [names[index] for index in np.setdiff1d(trainer.labels, held_out)]:
        note(
            f"no recording of {some(untested)} could be held out, so the thresholds are partly a "
            f"guess: {_ENOUGH_RECORDINGS}"
        )
    if rate and rate * trainer.background_hours < FEWEST_ALARMS:
        note(
            f"there is too little background to promise {rate:g} false alarms per hour: that takes "
            f"{round(60 * FEWEST_ALARMS / rate, 1):,g} minutes, and "
            f"{60 * trainer.background_hours:.1f} could be held out. Each class has at most one "
            "false alarm in that time, but the real rate may be higher"
        )
