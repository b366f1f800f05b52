"""Pooling bands with a filter bank: a (bands, filters) matrix with a filter in each column."""

import numpy as np

from soundscene.base.arrays import Floats


def pool_bands(rows: Floats, filters: Floats) -> Floats:
    """W'X for each clip: (clips, bands, values) gives (clips, filters, values).

    (clips, bands) gives (clips, filters). Float32 rows stay float32.
    """
    weights = filters.astype(np.result_type(rows.dtype, np.float32), copy=False)
    pooled: Floats = rows @ weights if rows.ndim == 2 else weights.T @ rows
    return pooled


def uniform_filters(bands: int, n: int) -> Floats:
    """`n` half-overlapping triangles of unit length, evenly spaced: (bands, n), for n <= bands.

    The outer feet lie one band beyond each end, so every band counts; n = bands is the identity.
    """
    spacing = (bands + 1) / (n + 1)
    peaks = spacing * np.arange(1, n + 1) - 1
    triangles = np.maximum(0, 1 - abs(np.arange(bands)[:, None] - peaks) / spacing)
    return unit_columns(triangles)


def unit_columns(filters: Floats) -> Floats:
    """Scale each filter to a Euclidean length of 1."""
    lengths: Floats = np.sqrt(np.einsum("bf,bf->f", filters, filters))
    return filters / lengths


def filter_centres(filters: Floats, frequencies: Floats) -> Floats:
    """Each filter's place in hertz, given the bands' `frequencies`: (filters,).

    It is the centroid of the squared weights, taken along the bands and then turned into hertz, so
    that a symmetric filter lies at its peak on any frequency scale.
    """
    bands = np.arange(len(filters))
    centroids: Floats = bands @ unit_columns(filters) ** 2
    return np.interp(centroids, bands, frequencies)
