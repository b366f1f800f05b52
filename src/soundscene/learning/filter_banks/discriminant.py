"""Directions along the bands that tell classes apart (2D-FDA), or that vary the most (PCA).

`X` is (clips, bands, values) and `classes` numbers each clip's class from 0 without gaps. Clips are
read in batches, so `X` may be a memory map. Equation numbers are Kobayashi and Ye's.
"""

from collections.abc import Iterator

import numpy as np
import scipy.linalg

from soundscene.base.arrays import Floats, Integers

# The ridge on a total scatter matrix, as a share of its mean diagonal.
RIDGE = 0.1

# With few classes, extra directions are kept, up to this many in all, if their Fisher ratio is over
# this share of the best one's.
_EXTRA_UP_TO = 8
_EXTRA_STRENGTH = 0.1
_BATCH_SIZE = 2**18


def band_scatters(X: Floats, classes: Integers) -> tuple[Floats, Floats]:
    """The total and between-class scatter of the bands, each (bands, bands).

    Equations 5 and 6 give the projection of the values onto their most discriminant
    directions; equations 7 and 8 give the scatter of the bands after it.
    """
    transposed = X.transpose(0, 2, 1)
    total, between = scatters(transposed, classes, np.eye(X.shape[1]))
    ratios, directions = fisher_directions(total, between)
    return scatters(X, classes, directions[:, : _direction_count(ratios, classes)])


def scatters(X: Floats, classes: Integers, projection: Floats) -> tuple[Floats, Floats]:
    """The mean of D P P' D' over clips, and the same with each clip replaced by its class's mean.

    D is a clip minus the mean of all clips, and P is the (values, k) `projection`.
    """
    counts = np.bincount(classes)
    total = np.zeros((X.shape[1], X.shape[1]))
    class_sums = np.zeros((len(counts), X.shape[1], projection.shape[1]))
    for clips, deviations in _centred_batches(X):
        projected = deviations @ projection
        total += _gram(projected)
        members = classes[clips] == np.arange(len(counts))[:, None]
        class_sums += np.tensordot(members, projected, 1)
    return total / len(X), _gram(class_sums / np.sqrt(counts)[:, None, None]) / len(X)


def fisher_directions(total: Floats, between: Floats) -> tuple[Floats, Floats]:
    """The ratios and P that solve between P = total P diag(ratios) (equation 2), best first."""
    ridge = RIDGE * total.diagonal().mean() or 1.0
    ratios, directions = scipy.linalg.eigh(between, total + ridge * np.eye(len(total)))
    return ratios[::-1], directions[:, ::-1]


def discriminant_subspace(X: Floats, classes: Integers) -> Floats:
    """A = QQ', the (bands, bands) projector onto the leading discriminant directions.

    They are kept to half of the bands, since a projector onto all of them would favour none, and to
    those along which the classes differ at all.
    """
    ratios, directions = fisher_directions(*band_scatters(X, classes))
    most = min(max(1, len(ratios) // 2), int(np.count_nonzero(ratios > 1e-10)))
    count = min(_direction_count(ratios, classes), most)
    basis: Floats = np.linalg.qr(directions[:, :count]).Q
    return basis @ basis.T


def principal_directions(X: Floats) -> Floats:
    """The eigenvectors of the bands' scatter, by falling variance: (bands, bands)."""
    total = sum(_gram(deviations) for _, deviations in _centred_batches(X))
    return np.linalg.eigh(total).eigenvectors[:, ::-1]


def _direction_count(ratios: Floats, classes: Integers) -> int:
    """The paper's C - 1, or more: even two classes can differ in other values in each band."""
    strong = np.count_nonzero(ratios[:_EXTRA_UP_TO] > _EXTRA_STRENGTH * ratios[0])
    return int(max(classes.max(), strong))


def _centred_batches(X: Floats) -> Iterator[tuple[slice, Floats]]:
    mean = X.mean(axis=0, dtype=np.float64)
    step = max(1, _BATCH_SIZE // mean.size)
    for first in range(0, len(X), step):
        clips = slice(first, first + step)
        yield clips, X[clips] - mean


def _gram(matrices: Floats) -> Floats:
    """The sum of M M' over a stack of matrices."""
    side_by_side = matrices.transpose(1, 0, 2).reshape(matrices.shape[1], -1)
    return side_by_side @ side_by_side.T
