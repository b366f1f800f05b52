"""Filter banks as scikit-learn transformers: the learned one and the paper's three baselines.

Each pools the bands of `X`, which is (clips, bands, values) or (clips, bands).
"""

import math
from abc import ABC, abstractmethod
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from soundscene.base.arrays import Floats, Integers
from soundscene.base.errors import InputError, UsageError
from soundscene.features.pooling import pool_bands, uniform_filters, unit_columns
from soundscene.learning.filter_banks.discriminant import (
    band_scatters,
    discriminant_subspace,
    fisher_directions,
    principal_directions,
)
from soundscene.learning.filter_banks.nonnegative import learn_filters, single_peaked

_LEAST_DEFAULT_FILTERS = 8
_ARRAY_CHECKS = {"allow_nd": True, "dtype": (np.float64, np.float32)}


class BaseFilterBank(TransformerMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """What the banks share. Fitting sets `filters_`, (bands, filters), with columns of length 1.

    `n_filters` is by default one fewer than the classes, and at least 8; it is capped by the bands.
    With `flatten`, each clip's output is one vector, as a classifier in a pipeline needs.
    """

    filters_: Floats
    _needs_classes = True

    def __init__(self, n_filters: int | None = None, *, flatten: bool = False) -> None:
        self.n_filters = n_filters
        self.flatten = flatten

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Find the filters for clips `X` with labels `y`."""
        if y is None:
            rows = validate_data(self, X, y, **_ARRAY_CHECKS)
            classes = np.zeros(len(rows), np.intp)
        else:
            rows, labels = validate_data(self, X, y, **_ARRAY_CHECKS)
            check_classification_targets(labels)
            classes = np.unique(labels, return_inverse=True)[1]
        _check_shape(rows)
        if self._needs_classes and not classes.any():
            raise InputError(f"{type(self).__name__} needs at least 2 classes, not 1 class")
        size = min(self._size(int(classes.max()) + 1), rows.shape[1])
        self.filters_ = self._find_filters(np.atleast_3d(rows), classes, size)
        self._values = rows.shape[2] if rows.ndim == 3 else None
        return self

    def transform(self, X: ArrayLike) -> Floats:
        """Pool the bands: (clips, filters, values), or (clips, filters) for (clips, bands)."""
        check_is_fitted(self, "filters_")
        rows = validate_data(self, X, reset=False, **_ARRAY_CHECKS)
        _check_shape(rows)
        pooled = pool_bands(rows, self.filters_)
        return pooled.reshape(len(pooled), -1) if self.flatten else pooled

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[Any]:
        """The names of the flattened output: `filter3`, or `filter3_12` for a filter's value 12."""
        check_is_fitted(self, "filters_")
        ends = [""] if self._values is None else [f"_{value}" for value in range(self._values)]
        filters = range(self.filters_.shape[1])
        return np.array([f"filter{number}{end}" for number in filters for end in ends], object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        tags.target_tags.required = self._needs_classes
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _size(self, n_classes: int) -> int:
        if self.n_filters is None:
            return max(n_classes - 1, _LEAST_DEFAULT_FILTERS)
        if not isinstance(self.n_filters, Integral) or self.n_filters < 1:
            raise UsageError(
                f"n_filters must be None or a whole number from 1, not {self.n_filters!r}"
            )
        return int(self.n_filters)

    @abstractmethod
    def _find_filters(self, X: Floats, classes: Integers, size: int) -> Floats: ...


class LearnedFilterBank(BaseFilterBank):
    """Smooth, non-negative, single-peaked filters placed where the classes differ.

    The method of Kobayashi and Ye; `smoothness` is their eta. Filters with several peaks are
    split and near duplicates merged, so the bank may hold more or fewer than `n_filters`.

    Fitting sets `filters_`, (bands, filters), ordered by peak, and `unsplit_filters_`, the
    (bands, n_filters) bank before splitting. See `BaseFilterBank` for `n_filters` and `flatten`.
    """

    unsplit_filters_: Floats

    def __init__(
        self,
        n_filters: int | None = None,
        smoothness: float = 10.0,
        random_state: int | np.random.RandomState | None = 0,
        *,
        flatten: bool = False,
    ) -> None:
        super().__init__(n_filters, flatten=flatten)
        self.smoothness = smoothness
        self.random_state = random_state

    def _find_filters(self, X: Floats, classes: Integers, size: int) -> Floats:
        if not isinstance(self.smoothness, Real) or not 0 <= float(self.smoothness) < math.inf:
            raise UsageError(f"smoothness must be a finite number from 0, not {self.smoothness!r}")
        start = check_random_state(self.random_state).uniform(size=(X.shape[1], size))
        subspace = discriminant_subspace(X, classes)
        self.unsplit_filters_ = learn_filters(subspace, start, self.smoothness)
        return single_peaked(self.unsplit_filters_)


class UniformFilterBank(BaseFilterBank):
    """Half-overlapping triangles, evenly spaced over the bands. Labels set the default size."""

    _needs_classes = False

    def _find_filters(self, X: Floats, classes: Integers, size: int) -> Floats:
        return uniform_filters(X.shape[1], size)


class PCAFilterBank(BaseFilterBank):
    """The directions along the bands that vary the most, in that order. Weights may be negative."""

    _needs_classes = False

    def _find_filters(self, X: Floats, classes: Integers, size: int) -> Floats:
        return _upright(principal_directions(X)[:, :size])


class FDAFilterBank(BaseFilterBank):
    """The directions of 2D-FDA along the bands, the best first. Weights may be negative."""

    def _find_filters(self, X: Floats, classes: Integers, size: int) -> Floats:
        _, directions = fisher_directions(*band_scatters(X, classes))
        return _upright(unit_columns(directions[:, :size]))


def _check_shape(rows: Floats) -> None:
    if rows.ndim > 3 or rows.size == 0:
        raise InputError(f"X must be (clips, bands, values) or (clips, bands), not {rows.shape}")


def _upright(directions: Floats) -> Floats:
    """Make each column's largest weight positive, since an eigenvector's sign is arbitrary."""
    largest = directions[abs(directions).argmax(axis=0), np.arange(directions.shape[1])]
    return np.where(largest < 0, -directions, directions)
