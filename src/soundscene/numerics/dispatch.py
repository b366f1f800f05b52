"""Choosing between the two forms of a primitive.

Loading compiled loops takes as long as describing minutes of sound without them, and compiling
them takes seconds. So a job that is known to be short runs on the portable forms.
"""

from collections.abc import Callable
from contextvars import ContextVar
from functools import partial, wraps
from typing import ParamSpec, TypeVar

from soundscene.base.arrays import Symbolic

P = ParamSpec("P")
R = TypeVar("R")

_may_compile = ContextVar("may_compile", default=True)


def traced_as(
    portable: Callable[P, R], *, spares_numba: bool = False
) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Run `portable` in place of the decorated function when the first argument is traced.

    With `spares_numba`, it is also run on real arrays under `uncompiled`.
    """

    def decorate(fast: Callable[P, R]) -> Callable[P, R]:
        @wraps(fast)
        def call(*args: P.args, **kwargs: P.kwargs) -> R:
            if isinstance(args[0], Symbolic) or (spares_numba and not _may_compile.get()):
                return portable(*args, **kwargs)
            return fast(*args, **kwargs)

        return call

    return decorate


def uncompiled(function: Callable[P, R]) -> Callable[P, R]:
    """The function with NumPy in place of compiled loops. Only the rounding differs."""
    return partial(_call_uncompiled, function)


def _call_uncompiled(function: Callable[..., R], /, *args: object, **kwargs: object) -> R:
    token = _may_compile.set(False)
    try:
        return function(*args, **kwargs)
    finally:
        _may_compile.reset(token)
