"""A formula of a small patch, applied all over an image.

The formula takes the patch as a tuple of rows of values, and returns a tuple of values. It uses
operators and NumPy's ufuncs, with float32 constants, and has no branch. So Numba can inline it in
one loop over the pixels, and the portable form can call it once on shifted slices of the image.
"""

import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from soundscene.base.arrays import FAST_MATH, Floats, compiled
from soundscene.numerics.dispatch import traced_as

Patch: TypeAlias = tuple[tuple[Any, ...], ...]
Formula: TypeAlias = Callable[[Patch], tuple[Any, ...]]


class Stencil(NamedTuple):
    """A formula of patches of `shape`, which begin every `step` rows and columns."""

    formula: Formula
    shape: tuple[int, int]
    step: tuple[int, int]
    averaged: bool

    def __call__(self, image: Floats) -> Floats:
        """(outputs, rows, columns) of the patches that fit; one column if it is `averaged`."""
        (height, width), (down, along) = self.shape, self.step
        rows = max(0, (image.shape[0] - height) // down + 1)
        columns = max(0, (image.shape[1] - width) // along + 1)
        return _in_one_loop(image, self, rows, columns)


def stencil(
    shape: tuple[int, int], *, step: tuple[int, int] = (1, 1), averaged: bool = False
) -> Callable[[Formula], Stencil]:
    """Make a formula a `Stencil`. With `averaged`, each row's outputs are replaced by the mean."""

    def decorate(formula: Formula) -> Stencil:
        formula.__qualname__ += ".formula"  # Where pickle, and so Numba's cache, will find it.
        return Stencil(formula, shape, step, averaged)

    return decorate


def _on_slices(image: Floats, stencil: Stencil, rows: int, columns: int) -> Floats:
    (height, width), (down, along) = stencil.shape, stencil.step
    patch = tuple(
        tuple(
            image[i : i + rows * down : down, j : j + columns * along : along] for j in range(width)
        )
        for i in range(height)
    )
    outputs = stencil.formula(patch)
    return np.stack([x.mean(axis=1, keepdims=True) if stencil.averaged else x for x in outputs])


@traced_as(_on_slices, spares_numba=True)
def _in_one_loop(image: Floats, stencil: Stencil, rows: int, columns: int) -> Floats:
    loop, outputs = _loop_of(stencil)
    out = np.empty((outputs, rows, 1 if stencil.averaged else columns), np.float32)
    loop(np.ascontiguousarray(image, np.float32), columns, out)
    return out


@cache
def _loop_of(stencil: Stencil) -> tuple[Callable[[Floats, int, Floats], None], int]:
    """The compiled loop, and the number of the formula's outputs."""
    from numba.cpython.unsafe import tuple as tuples
    from numba.extending import register_jitable

    formula, (height, width), (down, along), averaged = stencil
    register_jitable(fastmath=FAST_MATH, error_model="numpy", forceinline=True)(formula)
    # Tuples of a fixed length stay in registers, so the loop over the columns vectorises.
    blank = ((np.float32(0),) * width,) * height
    zeros = (np.float32(0),) * len(formula(blank))

    def loop(image: Floats, columns: int, out: Floats) -> None:
        for row in range(out.shape[1]):
            totals = zeros
            for column in range(columns):
                patch, line = blank, blank[0]
                for i in range(height):
                    for j in range(width):
                        line = tuples.tuple_setitem(
                            line, j, image[row * down + i, column * along + j]
                        )
                    patch = tuples.tuple_setitem(patch, i, line)
                values = formula(patch)
                for k in range(len(zeros)):
                    if averaged:
                        totals = tuples.tuple_setitem(totals, k, totals[k] + values[k])
                    else:
                        out[k, row, column] = values[k]
            if averaged:
                for k in range(len(zeros)):
                    out[k, row, 0] = totals[k] / columns

    # Numba's cache notices changes to this file alone, so the formula's file goes into the name.
    source = Path(formula.__code__.co_filename).read_bytes()
    loop.__qualname__ = f"{formula.__name__}_{zlib.crc32(source):08x}"
    return compiled(loop), len(zeros)
