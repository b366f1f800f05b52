"""The scikit-learn estimator."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import average_precision_score
from sklearn.utils.validation import check_is_fitted

from soundscene.audio.clips import Clip
from soundscene.base.arrays import Floats
from soundscene.base.files import PathLike
from soundscene.base.parallel import Workers
from soundscene.data.annotations import classes_in
from soundscene.data.dataset import Dataset, dataset_of
from soundscene.learning.corpus import describe
from soundscene.learning.training import train
from soundscene.model.results import Label
from soundscene.systems.settings import System
from soundscene.systems.table import SystemLike, find_system, with_false_alarms


class ClipEstimator(BaseEstimator):  # type: ignore[misc]
    """An estimator whose `X` is a list of clips, and not a matrix."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.string = True
        return tags


class _SceneModel(ClipEstimator):
    """What a classifier and a detector share once they are fitted."""

    __metadata_request__fit = {"groups": True}  # noqa: RUF012

    def predict_proba(self, X: Iterable[Clip]) -> Floats:
        """Probabilities of shape (clips, classes), in the order of `classes_`."""
        check_is_fitted(self)
        return self.model_.predict_proba(X, n_jobs=self.n_jobs)

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write the model file. Only `force` replaces another kind of file."""
        check_is_fitted(self)
        self.model_.save(path, force=force)

    def _train(self, dataset: Dataset, system: System) -> Self:
        workers = Workers(self.n_jobs, cache=self.cache)
        corpus = describe(dataset, [system], workers, self.seed)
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

    def fit(self, X: Iterable[Clip], y: Iterable[Any], groups: Iterable[Any] | None = None) -> Self:
        """Train on clips `X` with labels `y`.

        `groups` names each clip's recording, so that tuning and calibration keep recordings whole.
        Without it, the groups are found from the paths and the sound.
        """
        system = find_system(self.system, self.settings)
        return self._train(dataset_of(X, y, groups), system)

    def predict(self, X: Iterable[Clip]) -> NDArray[Any]:
        """The most probable class of each clip."""
        check_is_fitted(self)
        return self.model_.predict(X, n_jobs=self.n_jobs)


class SceneDetector(_SceneModel):
    """Finds every class that is present in a clip. Its parameters are `SceneClassifier`'s.

    The thresholds give the best F1, or else `false_alarms` per hour for each class.
    """

    def __init__(
        self,
        system: SystemLike = "default",
        *,
        false_alarms: float | None = None,
        settings: Mapping[str, object] | None = None,
        n_jobs: int | None = 1,
        seed: int = 0,
        cache: PathLike | None = None,
    ) -> None:
        self.system = system
        self.false_alarms = false_alarms
        self.settings = settings
        self.n_jobs = n_jobs
        self.seed = seed
        self.cache = cache

    def fit(self, X: Iterable[Clip], y: Iterable[Any], groups: Iterable[Any] | None = None) -> Self:
        """Train on clips `X`. `groups` names each clip's recording.

        An item of `y` is the set of classes that occur somewhere in its clip, which is empty for
        background, or a list of all the clip's events as (start, end, label) in seconds.
        """
        settings = with_false_alarms(self.settings, self.false_alarms)
        system = find_system(self.system, settings, detect=True)
        return self._train(dataset_of(X, y, groups), system)

    def predict(self, X: Iterable[Clip]) -> list[set[Label]]:
        """The set of classes in each clip."""
        check_is_fitted(self)
        return list(self.model_.predict(X, n_jobs=self.n_jobs))

    def score(self, X: Iterable[Clip], y: Iterable[Any]) -> float:
        """The mean average precision over whole clips, of the classes that `y` holds."""
        dataset = dataset_of(X, y)
        probabilities = self.predict_proba(dataset.clips)
        truth = np.array(
            [[c in classes_in(own) for c in self.model_.classes] for own in dataset.labels]
        )
        held = np.flatnonzero(truth.any(axis=0))
        return float(
            np.mean([average_precision_score(truth[:, c], probabilities[:, c]) for c in held])
        )
