"""A system's descriptors as a scikit-learn transformer."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from soundscene.audio.clips import Clip, as_clips
from soundscene.base.arrays import Floats
from soundscene.base.parallel import Workers
from soundscene.data.dataset import dataset_of
from soundscene.learning.estimators import ClipEstimator
from soundscene.learning.leakage.shortcuts import choose_analysis
from soundscene.model.describe.analysis import read_headers
from soundscene.model.describe.describer import Describer, check_widths, descriptor_columns
from soundscene.model.describe.extract import mean_rows
from soundscene.model.systems import SystemLike, find_system


class SceneFeatures(TransformerMixin, ClipEstimator):  # type: ignore[misc]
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
        heard = (window for clip in clips for window in describer.windows(clip) if window.rows)
        example = next(heard, None) or describer.silence()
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
