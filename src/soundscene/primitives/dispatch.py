"""Choosing between the two forms of a primitive."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

from soundscene.base.arrays import Symbolic

P = ParamSpec("P")
R = TypeVar("R")


def traced_as(portable: Callable[P, R]) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Run `portable` in place of the decorated function when the first argument is traced."""

    def decorate(fast: Callable[P, R]) -> Callable[P, R]:
        @wraps(fast)
        def call(*args: P.args, **kwargs: P.kwargs) -> R:
            return (portable if isinstance(args[0], Symbolic) else fast)(*args, **kwargs)

        return call

    return decorate
