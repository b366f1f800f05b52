"""What a task decides. The trainer and cross-validation ask it, and never which one it is."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeAlias

from soundscene.base.arrays import Booleans, Integers
from soundscene.base.parallel import Workers
from soundscene.data.dataset import Dataset
from soundscene.evaluation.classifier_result import Evaluation
from soundscene.evaluation.detector_result import DetectionEvaluation
from soundscene.learning.classifiers.branch import FittedBranch
from soundscene.learning.classifiers.examples import Examples
from soundscene.learning.corpus import Corpus
from soundscene.model.frames import FrameChain, Timing
from soundscene.model.model import Model
from soundscene.model.settings import Recipe, System
from soundscene.model.stages import Fusion
from soundscene.model.systems import SystemLike, find_systems
from soundscene.model.verdicts.decisions import Decision
from soundscene.model.verdicts.predictions import Label
from soundscene.model.verdicts.scores import WindowScores

AnyEvaluation: TypeAlias = Evaluation | DetectionEvaluation


class Chosen(NamedTuple):
    """The windows to train on: each one's clip, its number in that, its classes and inner fold."""

    clips: Integers
    numbers: Integers
    targets: Booleans
    folds: Integers


class Calibration(NamedTuple):
    """A model's last stages, and what its user should know of them."""

    fusion: Fusion
    decision: Decision
    doubts: Sequence[str] = ()
    timing: Timing | None = None


class TrainingSet(Protocol):
    """Some clips of a corpus, as a task learns from them."""

    chosen: Chosen
    frame_chains: Mapping[int, FrameChain]  # By the inner fold that was held out, if there are any.

    def examples(self, recipe: Recipe) -> tuple[Examples, Integers]:
        """What a branch is fitted to, and the inner fold of each example."""

    def calibrated(self, system: System, fitted: Sequence[FittedBranch]) -> Calibration:
        """The last stages, from the branches' held-out scores."""

    def uncalibrated(self, system: System) -> Calibration:
        """The last stages, where nothing was held out."""


@dataclass(frozen=True)
class Task(ABC):
    """Which stretches are examples, the window and hop, the targets, calibration and metrics."""

    def form(self, system: System) -> System:
        """A system as it serves this task."""
        return system

    def systems(
        self, names: Sequence[SystemLike], settings: Mapping[str, object] | None = None
    ) -> list[System]:
        """Systems by name, in their `form`, with some settings changed."""
        return find_systems(names, settings, form=self.form)

    def remarks(self, dataset: Dataset) -> Iterator[str]:
        """What the task takes a data set to mean, where the user did not say."""
        return iter(())

    @abstractmethod
    def describe(
        self, dataset: Dataset, systems: Sequence[System], workers: Workers, seed: int
    ) -> Corpus:
        """Describe a data set for training some systems, decoding each clip once."""

    @abstractmethod
    def describe_for(self, model: Model, dataset: Dataset, workers: Workers) -> Corpus:
        """Describe a data set for testing a model."""

    def cut_for(
        self, models: Sequence[Model], dataset: Dataset, workers: Workers
    ) -> tuple[Dataset, tuple[str, ...]]:
        """A data set in clips that none of the models would cut further, and any caveats."""
        return dataset, ()

    @abstractmethod
    def training_set(
        self, corpus: Corpus, clips: list[int], classes: list[Label], workers: Workers, seed: int
    ) -> TrainingSet:
        """Choose the windows and the inner folds of some clips, which hold these classes."""

    @abstractmethod
    def outcome(
        self,
        model: Model,
        corpus: Corpus,
        clip: int,
        scores: list[WindowScores],
        classes: list[Label],
    ) -> Any:
        """What is kept of one test of a clip, in the columns of all the `classes`."""

    @abstractmethod
    def result(self, corpus: Corpus, outcomes: list[Any], **facts: Any) -> AnyEvaluation:
        """The scores of some outcomes. The `facts` are the fields of any `Result`."""
