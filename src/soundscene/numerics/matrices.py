"""Functions of a symmetric matrix plus `ridge` times the identity.

The matrix must have no negative eigenvalue but for rounding. ONNX has neither an inverse nor
eigenvalues, so the portable forms use products alone, after Higham, "Functions of Matrices"
(2008), chapters 6 and 11. They converge while the matrix's norm is under a million times the ridge.
"""

import math
from functools import cache

import numpy as np

from soundscene.base.arrays import Floats
from soundscene.numerics.dispatch import traced_as

_LEAST_EIGENVALUE = 1e-6  # Of a matrix that is scaled to a norm of 1.
_ROOTS = 5  # After so many square roots, every eigenvalue is over 0.6.
_SERIES_TERMS = 12
_PRECISION = 1e-6
_LARGEST_SCALE = 2.7  # Nearer to 3, a step would take the largest eigenvalue almost to 0.


def _inverse_by_iteration(matrix: Floats, ridge: float) -> Floats:
    unit, norm = _of_unit_norm(matrix, ridge)
    _, inverse_root = _square_roots(unit, _LEAST_EIGENVALUE)
    return inverse_root @ inverse_root / norm


@traced_as(_inverse_by_iteration)
def inverse(matrix: Floats, ridge: float) -> Floats:
    """The inverse of matrix + ridge I."""
    return np.linalg.inv(matrix + ridge * _identity(len(matrix)))


def _logarithm_by_roots(matrix: Floats, ridge: float) -> Floats:
    """Inverse scaling and squaring: log A is 2^k times the log of its 2^k-th root, by a series."""
    root, norm = _of_unit_norm(matrix, ridge)
    for taken in range(_ROOTS):
        root, _ = _square_roots(root, _LEAST_EIGENVALUE ** (0.5**taken))
    identity = _identity(len(matrix))
    power = series = rest = identity - root
    for order in range(2, _SERIES_TERMS + 1):
        power = power @ rest
        series = series + power / order
    result: Floats = np.log(norm) * identity - 2**_ROOTS * series
    return result


@traced_as(_logarithm_by_roots)
def logarithm(matrix: Floats, ridge: float) -> Floats:
    """The matrix logarithm of matrix + ridge I."""
    eigenvalues, axes = np.linalg.eigh(matrix)
    result: Floats = (axes * np.log(np.maximum(eigenvalues, 0) + ridge)) @ axes.T
    return result


def _of_unit_norm(matrix: Floats, ridge: float) -> tuple[Floats, Floats]:
    shifted = matrix + ridge * _identity(len(matrix))
    norm = np.sqrt((shifted * shifted).sum())
    return shifted / norm, norm


def _square_roots(matrix: Floats, least: float) -> tuple[Floats, Floats]:
    """The root and its inverse by the coupled Newton-Schulz iteration, for eigenvalues up to 1.

    Each step is scaled as in Chen and Chow, "A Newton-Schulz variant for improving the initial
    convergence in matrix sign computation" (2014). `least` follows the smallest eigenvalue of the
    product of the two, which tends to the identity.
    """
    identity = _identity(len(matrix))
    root, inverse_root = matrix, identity
    while least < 1 - _PRECISION:
        scale = min(3 / (1 + math.sqrt(least) + least), _LARGEST_SCALE)
        correction = 1.5 * scale**0.5 * identity - 0.5 * scale**1.5 * (inverse_root @ root)
        root, inverse_root = root @ correction, correction @ inverse_root
        least = scale * least * (3 - scale * least) ** 2 / 4
    return root, inverse_root


@cache
def _identity(size: int) -> Floats:
    return np.eye(size, dtype=np.float32)
