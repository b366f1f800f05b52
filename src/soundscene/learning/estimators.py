"""The scikit-learn estimators: a classifier, a detector, and descriptors as a transformer."""

from collections.abc import Iterable, Mapping
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from soundscene.audio.clips import Clip, as_clips
from soundscene.base.arrays import Floats
from soundscene.base.files import PathLike
from soundscene.base.parallel import Workers
from soundscene.data.dataset import Dataset, clips_of, dataset_of
from soundscene.data.regions import Unlabelled
from soundscene.learning.cross_validation import evaluate_model
from soundscene.learning.leakage.shortcuts import choose_analysis
from soundscene.learning.tasks.classification import Classification
from soundscene.learning.tasks.detection import Detection
from soundscene.learning.tasks.task import Task
from soundscene.learning.trainer import train
from soundscene.model.describe.analysis import read_headers
from soundscene.model.describe.describer import Describer, check_widths, descriptor_columns
from soundscene.model.describe.extract import mean_rows
from soundscene.model.systems import SystemLike, find_system
from soundscene.model.verdicts.predictions import Label

Data: TypeAlias = Dataset | Iterable[Clip]


class _ClipEstimator(BaseEstimator):  # type: ignore[misc]
    """An estimator whose `X` is a list of clips, and not a matrix."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.string = True
        return tags


class _SceneModel(_ClipEstimator):
    """What a classifier and a detector share once they are fitted."""

    __metadata_request__fit = {"groups": True}  # noqa: RUF012

    def predict_proba(self, X: Data) -> Floats:
        """Probabilities of shape (clips, classes), in the order of `classes_`."""
        check_is_fitted(self)
        return self.model_.predict_proba(clips_of(X), n_jobs=self.n_jobs)

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write the model file. Only `force` replaces a file that soundscene did not save as is."""
        check_is_fitted(self)
        self.model_.save(path, force=force)

    def _train(self, task: Task, dataset: Dataset) -> Self:
        workers = Workers(self.n_jobs, cache=self.cache)
        [system] = task.systems([self.system], self.settings)
        corpus = task.describe(dataset, [system], workers, self.seed)
        self.model_ = train(corpus, system, workers, self.seed)
        self.classes_ = np.array(self.model_.classes)
        return self


class SceneClassifier(ClassifierMixin, _SceneModel):  # type: ignore[misc]
    """Classifies clips: paths, `Audio`, `Excerpt` or `Spectrogram`.

    `system` is a name, names joined by `+`, a function from a window of `Audio` to a 1-D array, or
    a list of those to fuse. `settings` changes it, as in {"wavelet": "db2"}. `cache` is a folder
    that keeps the files' descriptors from one fit to the next.
    Fitting sets `classes_`, and `model_`, which is what `save` writes and `load` returns.
    """

    def __init__(
        self,
        system: SystemLike = "default",
        *,
        settings: Mapping[str, object] | None = None,
        n_jobs: int | None = 1,
        seed: int = 0,
        cache: PathLike | None = None,
    ) -> None:
        self.system = system
        self.settings = settings
        self.n_jobs = n_jobs
        self.seed = seed
        self.cache = cache

    def fit(
        self, X: Data, y: Iterable[Any] | None = None, groups: Iterable[Any] | None = None
    ) -> Self:
        """Train on a `Dataset`, or on clips `X` with labels `y`.

        `groups` names each clip's recording, so that tuning and calibration keep recordings whole.
        Without it, the groups are found from the paths and the sound.
        """
        return self._train(Classification(), dataset_of(X, y, groups))

    def score(self, X: Data, y: Any = None, sample_weight: Any = None) -> float:
        """The share of a `Dataset`, or of clips `X`, that is named rightly."""
        dataset = dataset_of(X, y)
        return float(super().score(dataset.clips, dataset.labels, sample_weight))

    def predict(self, X: Data) -> NDArray[Any]:
        """The most probable class of each clip."""
        check_is_fitted(self)
        return self.model_.predict(clips_of(X), n_jobs=self.n_jobs)


class SceneDetector(_SceneModel):
    """Finds every class that is present in a clip. Its parameters are `SceneClassifier`'s.

    The thresholds give the best F1, or else `false_alarms` per hour for each class. `unlabelled`
    says whether the rest of a recording with labelled regions is `background`, or to `ignore` it.
    """

    def __init__(
        self,
        system: SystemLike = "default",
        *,
        false_alarms: float | None = None,
        unlabelled: Unlabelled | None = None,
        settings: Mapping[str, object] | None = None,
        n_jobs: int | None = 1,
        seed: int = 0,
        cache: PathLike | None = None,
    ) -> None:
        self.system = system
        self.false_alarms = false_alarms
        self.unlabelled = unlabelled
        self.settings = settings
        self.n_jobs = n_jobs
        self.seed = seed
        self.cache = cache

    def fit(
        self, X: Data, y: Iterable[Any] | None = None, groups: Iterable[Any] | None = None
    ) -> Self:
        """Train on a `Dataset`, or on clips `X`. `groups` names each clip's recording.

        An item of `y` is the set of classes that occur somewhere in its clip, which is empty for
        background, or a list of all the clip's events as (start, end, label) in seconds.
        """
        return self._train(Detection(self.false_alarms, self.unlabelled), dataset_of(X, y, groups))

    def predict(self, X: Data) -> list[set[Label]]:
        """The set of classes in each clip."""
        check_is_fitted(self)
        return list(self.model_.predict(clips_of(X), n_jobs=self.n_jobs))

    def score(self, X: Data, y: Iterable[Any] | None = None) -> float:
        """The mean average precision, as `evaluate` gives it for the fitted model."""
        check_is_fitted(self)
        workers = Workers(self.n_jobs, cache=self.cache)
        return evaluate_model(self.model_, dataset_of(X, y), workers, self.unlabelled).score


class SceneFeatures(TransformerMixin, _ClipEstimator):  # type: ignore[misc]
    """Turns clips into a system's descriptors, as `extract` does.

    Fitting only chooses the window, rate and band, as a classifier would, and keeps them in
    `describer_`. So a clip's output never depends on the others in its batch. Without `flatten`, a
    band-wise system gives (clips, bands, values), which a filter bank takes.
    """

    def __init__(
        self,
        system: SystemLike = "default",
        *,
        settings: Mapping[str, object] | None = None,
        flatten: bool = True,
        n_jobs: int | None = 1,
    ) -> None:
        self.system = system
        self.settings = settings
        self.flatten = flatten
        self.n_jobs = n_jobs

    def fit(self, X: Iterable[Clip], y: Iterable[Any] | None = None) -> Self:
        """Choose the analysis for clips `X`. With labels `y`, it avoids shortcuts to the class."""
        clips, workers = as_clips(X), Workers(self.n_jobs)
        system = find_system(self.system, self.settings)
        dataset = dataset_of(clips, [0] * len(clips) if y is None else y)
        headers = list(read_headers(dataset.clips, workers).values())
        describer = Describer(choose_analysis(dataset, headers, system, workers), system.recipes)
        describer.check()
        audible = (window for clip in clips for window in describer.windows(clip) if window.rows)
        example = next(audible, None) or describer.silence()
        self.describer_, self._widths = describer, [rows.shape[1] for rows in example.rows]
        return self

    def transform(self, X: Iterable[Clip]) -> Floats:
        """The mean of each clip's rows: (clips, values)."""
        check_is_fitted(self)
        rows = mean_rows(as_clips(X), self.describer_, Workers(self.n_jobs))[1]
        check_widths([sum(self._widths), *(row.size for row in rows[:1])], self.describer_.recipes)
        return rows.reshape(len(rows), -1) if self.flatten else rows

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[Any]:
        """Each value's descriptor, and its number among the values of that name: `rhythm_12`."""
        check_is_fitted(self)
        names: list[str] = []
        for recipe, width in zip(self.describer_.recipes, self._widths, strict=True):
            columns = descriptor_columns(recipe, self.describer_.analysis)
            for descriptor, own in zip(recipe.descriptors, columns, strict=True):
                first = sum(name.rpartition("_")[0] == descriptor.name for name in names)
                names += [f"{descriptor.name}_{first + n}" for n in range(len(range(width)[own]))]
        return np.array(names, dtype=object)
