"""The placeholder array. NumPy hands it every call, by the protocols of NEP 13 and NEP 18.

Each call is also run on example values, so NumPy itself settles every shape and type. Floats are
held as float32 and integers as int64. A call without a rule, or any use of the values in Python,
raises `UntraceableError`, so that no example can end up in the graph as a constant.
"""

import operator
from collections.abc import Callable, Iterator
from functools import partialmethod
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import NDArray

from soundscene.base.arrays import Symbolic
from soundscene.numerics.tracing.graph import Graph

_HELD_AS = {"b": np.bool_, "i": np.int64, "u": np.int64, "f": np.float32}

# For each NumPy function, what takes a `Step` and its arguments and gives the result's name.
RULES: dict[object, Callable[..., str]] = {}


class UntraceableError(TypeError):
    """Code has asked of a traced array what a graph cannot give."""


class Step:
    """One call that is being traced, with an example of its `result`."""

    def __init__(self, graph: Graph, result: NDArray[Any]) -> None:
        self.graph, self.result = graph, result
        self.node, self.integers = graph.node, graph.integers

    def name(self, array: Any, dtype: np.dtype[Any] | None = None) -> str:
        """The name in the graph of a traced or constant array, by default as the result's type."""
        dtype = dtype or self.result.dtype
        if not isinstance(array, Traced):
            return self.graph.constant(np.asarray(array).astype(dtype))
        return array.name if array.dtype == dtype else self.graph.cast(array.name, dtype)

    def shaped(self, name: str) -> str:
        """A value in the result's shape."""
        return self.node("Reshape", name, self.integers(self.result.shape))


class Traced(Symbolic, NDArrayOperatorsMixin):
    """The value called `name` in a graph, with an `example` of it."""

    def __init__(self, graph: Graph, name: str, example: NDArray[Any]) -> None:
        self.graph, self.name, self.example = graph, name, example
        self.shape, self.dtype = example.shape, example.dtype
        self.ndim, self.size = example.ndim, example.size

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        [target] = options.pop("out", [None])
        result = self._call(
            ufunc if method == "__call__" else getattr(ufunc, method), inputs, options
        )
        if target is None:
            return result
        if not isinstance(target, Traced):
            raise UntraceableError("a traced value is written into a plain array")
        target.name, target.example = result.name, result.example
        return target

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> "Traced":
        return self._call(function, args, options)

    def __array__(self, *_: object, **__: object) -> NoReturn:
        raise UntraceableError("the values of a traced array are needed outside the graph")

    __bool__ = __float__ = __int__ = __array__

    def __len__(self) -> int:
        return len(self.example)

    def __iter__(self) -> Iterator["Traced"]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, key: Any) -> "Traced":
        return self._call(operator.getitem, (self, key), {})

    def reshape(self, *shape: int) -> "Traced":
        """As `ndarray.reshape`."""
        return self._method(np.reshape, shape)

    def transpose(self, *axes: int) -> "Traced":
        """As `ndarray.transpose`."""
        return self._method(np.transpose, axes or None)

    T = property(transpose)

    def _method(self, function: Any, *args: Any, **options: Any) -> "Traced":
        return self._call(function, (self, *args), options)

    argmax = partialmethod(_method, np.argmax)
    astype = partialmethod(_method, np.astype)
    diagonal = partialmethod(_method, np.diagonal)
    max = partialmethod(_method, np.max)
    mean = partialmethod(_method, np.mean)
    min = partialmethod(_method, np.min)
    sum = partialmethod(_method, np.sum)

    def _call(self, function: Any, args: Any, options: dict[str, Any]) -> "Traced":
        if function not in RULES:
            raise UntraceableError(f"{function.__name__} has no rule in ONNX")
        with np.errstate(all="ignore"):
            result = held(function(*examples(args), **options))
        if not result.size:
            return Traced(self.graph, self.graph.constant(result), result)
        return Traced(
            self.graph, RULES[function](Step(self.graph, result), *args, **options), result
        )


def held(values: Any) -> NDArray[Any]:
    """An array in the type that the graph holds it in."""
    array = np.asarray(values)
    if array.dtype.kind not in _HELD_AS:
        raise UntraceableError(f"a graph cannot hold {array.dtype}")
    return array.astype(_HELD_AS[array.dtype.kind], copy=False)


def examples(values: Any) -> Any:
    """Arguments with each traced array replaced by its example."""
    if isinstance(values, list | tuple):
        return type(values)(map(examples, values))
    return values.example if isinstance(values, Traced) else values
