"""Array types, and compilation of the few loops that NumPy cannot run fast."""

from collections.abc import Callable, Iterable
from functools import wraps
from pickle import UnpicklingError
from typing import Any, ParamSpec, TypeAlias, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Integers: TypeAlias = NDArray[np.integer[Any]]
Booleans: TypeAlias = NDArray[np.bool_]

P = ParamSpec("P")
R = TypeVar("R")

# Sums may be reordered so that they vectorise; NaN and infinity keep their meaning.
FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}

# glibc returns large freed blocks to the system, and faulting them in again for every window
# takes as long as the FFT. Once a block of this size has been freed, it keeps smaller ones.
np.empty(2**24, np.uint8)


class Symbolic:
    """Stands for an array while a formula is traced: it has a shape, but no values to branch on."""


def as_array(values: Any, dtype: type | None = None) -> NDArray[Any]:
    """`np.asarray`, which lets a traced array through."""
    return cast("Any", values) if isinstance(values, Symbolic) else np.asarray(values, dtype)


def weighted_mean(pairs: Iterable[tuple[float, Floats]]) -> Floats | None:
    """The mean of (weight, array) pairs, taken one at a time; None if nothing has weight."""
    total, weights = np.zeros(1), 0.0
    for weight, values in pairs:
        total, weights = total + weight * values, weights + weight
    return total / weights if weights else None


def compiled(function: Callable[P, R]) -> Callable[P, R]:
    """Compile a loop with Numba on first use, cached on disk and free of the interpreter lock.

    Numba is imported only then, so a compiled function cannot call another.
    """
    machine_code: Callable[P, R] | None = None

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        nonlocal machine_code
        machine_code = machine_code or _jit(function)
        try:
            return machine_code(*args, **kwargs)
        except (EOFError, UnpicklingError):  # A crash or a full disk has cut a file in the cache.
            machine_code = _jit(function, afresh=True)
            return machine_code(*args, **kwargs)

    return call


def _jit(function: Callable[P, R], *, afresh: bool = False) -> Callable[P, R]:
    import numba

    jit = numba.njit(nogil=True, fastmath=FAST_MATH, error_model="numpy")
    cached = jit(function)
    try:
        cached.enable_caching()
        if afresh:
            cached.recompile()  # This empties the function's cache.
    except (RuntimeError, OSError):  # Neither the install nor the home folder can be written.
        return cast("Callable[P, R]", jit(function))
    return cast("Callable[P, R]", cached)
