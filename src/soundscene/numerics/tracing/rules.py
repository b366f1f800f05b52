"""The ONNX nodes for each NumPy function that a formula may call."""

import operator
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from soundscene.numerics.tracing.graph import Graph
from soundscene.numerics.tracing.traced import RULES, Step, Traced, UntraceableError, examples, held

Rule = TypeVar("Rule", bound=Callable[..., str])

_BOOL, _INT, _FLOAT = map(np.dtype, (np.bool_, np.int64, np.float32))
_POINTWISE = {
    np.add: "Add",
    np.subtract: "Sub",
    np.multiply: "Mul",
    np.divide: "Div",
    np.mod: "Mod",
    np.negative: "Neg",
    np.absolute: "Abs",
    np.sign: "Sign",
    np.floor: "Floor",
    np.sqrt: "Sqrt",
    np.exp: "Exp",
    np.log: "Log",
    np.tanh: "Tanh",
    np.cos: "Cos",
    np.sin: "Sin",
    np.maximum: "Max",
    np.minimum: "Min",
    np.bitwise_and: "And",
    np.bitwise_or: "Or",
    np.invert: "Not",
}
_COMPARISONS = {
    np.less: "Less",
    np.less_equal: "LessOrEqual",
    np.equal: "Equal",
    np.greater: "Greater",
    np.greater_equal: "GreaterOrEqual",
}
_REDUCTIONS = {np.sum: "ReduceSum", np.mean: "ReduceMean", np.max: "ReduceMax", np.min: "ReduceMin"}


def traced_input(name: str, example: NDArray[Any]) -> Traced:
    """The input of a new graph, like `example` in shape and type."""
    return Traced(Graph(), name, held(example))


def _rule_for(function: object) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        RULES[function] = rule
        return rule

    return register


def _pointwise(name: str, step: Step, *inputs: Any, dtype: Any = None, order: str = "K") -> str:
    return step.node(name, *map(step.name, inputs))


def _comparison(name: str, step: Step, left: Any, right: Any) -> str:
    common = held(np.zeros(0, np.result_type(*examples((left, right))))).dtype
    return step.node(name, step.name(left, common), step.name(right, common))


def _reduction(
    name: str, step: Step, x: Traced, axis: int | None = None, dtype: Any = None, keepdims: int = 0
) -> str:
    axes = step.integers(range(x.ndim) if axis is None else [axis])
    return step.node(name, step.name(x), axes, keepdims=int(keepdims))


RULES |= {function: partial(_pointwise, name) for function, name in _POINTWISE.items()}
RULES |= {function: partial(_comparison, name) for function, name in _COMPARISONS.items()}
RULES |= {function: partial(_reduction, name) for function, name in _REDUCTIONS.items()}


@_rule_for(np.power)
def _power(step: Step, x: Any, exponent: Any) -> str:
    if np.isscalar(exponent) and exponent == 2:
        return step.node("Mul", step.name(x), step.name(x))
    return step.node("Pow", step.name(x), step.name(exponent))


@_rule_for(np.clip)
def _clip(step: Step, x: Any, least: Any, most: Any) -> str:
    x = x if least is None else np.maximum(x, least)
    return step.name(x if most is None else np.minimum(x, most))


@_rule_for(np.where)
def _where(step: Step, condition: Any, yes: Any, no: Any) -> str:
    return step.node("Where", step.name(condition, _BOOL), step.name(yes), step.name(no))


@_rule_for(np.astype)
@_rule_for(np.asarray)
def _converted(step: Step, x: Any, dtype: Any = None, copy: bool = True) -> str:
    return step.name(x)


@_rule_for(np.ones_like)
def _ones_like(step: Step, x: Traced) -> str:
    return step.name(step.result)


@_rule_for(np.matmul)
def _matmul(step: Step, left: Any, right: Any) -> str:
    product = step.node("MatMul", step.name(left), step.name(right))
    step.graph.count_products(product, step.result.size * left.shape[-1])
    return product


@_rule_for(np.einsum)
def _einsum(step: Step, equation: str, *inputs: Any) -> str:
    """As a broadcast product and a sum, since many converters lack Einsum."""
    *terms, kept = equation.replace("->", ",").split(",")
    letters = "".join(dict.fromkeys("".join(terms)))
    if any(term != "".join(one for one in letters if one in term) for term in (*terms, kept)):
        raise UntraceableError(f"{equation} reorders or repeats an axis")
    keys = (tuple(slice(None) if one in term else None for one in letters) for term in terms)
    product = reduce(operator.mul, map(operator.getitem, inputs, keys))
    summed = step.integers([axis for axis, letter in enumerate(letters) if letter not in kept])
    result = step.node("ReduceSum", step.name(product), summed, keepdims=0)
    step.graph.count_products(result, product.size)
    return result


@_rule_for(np.add.reduceat)
def _sums_of_runs(step: Step, x: Traced, starts: Any) -> str:
    return step.name(np.add.reduceat(np.eye(len(x)), starts) @ x)


@_rule_for(np.cumsum)
def _cumsum(step: Step, x: Traced, axis: int = 0) -> str:
    return step.node("CumSum", step.name(x), step.integers(axis))


@_rule_for(np.diff)
def _diff(step: Step, x: Any, n: int = 1) -> str:
    for _ in range(n):
        x = x[..., 1:] - x[..., :-1]
    return step.name(x)


@_rule_for(np.argmax)
def _argmax(step: Step, x: Traced, axis: int | None = None) -> str:
    x = x.reshape(-1) if axis is None else x
    return step.node("ArgMax", step.name(x, _FLOAT), axis=axis or 0, keepdims=0)


@_rule_for(np.sort)
def _sort(step: Step, x: Traced) -> str:
    return step.node("TopK", x.name, step.integers(x.shape[-1:]), outputs=2, largest=0)


@_rule_for(np.argsort)
def _argsort(step: Step, x: Traced, kind: str) -> str:
    """TopK keeps equal values in order, as a stable sort does."""
    return _sort(step, x.astype(np.float32)) + ".1"


@_rule_for(np.convolve)
def _convolve(step: Step, x: Traced, kernel: NDArray[Any]) -> str:
    signal, taps = step.name(x[None, None]), step.name(kernel[None, None, ::-1])
    return step.shaped(step.node("Conv", signal, taps, pads=[len(kernel) - 1] * 2))


@_rule_for(np.bincount)
def _bincount(step: Step, places: Traced, weights: Any, *, minlength: int) -> str:
    """The places must lie under `minlength`, which fixes the result's shape."""
    zeros = step.name(np.zeros(minlength))
    return step.node("ScatterElements", zeros, places.name, step.name(weights), reduction="add")


@_rule_for(np.reshape)
def _reshape(step: Step, x: Traced, shape: Any) -> str:
    return step.shaped(x.name)


@_rule_for(np.transpose)
def _transpose(step: Step, x: Traced, axes: Sequence[int] | None = None) -> str:
    return step.node("Transpose", x.name, perm=list(axes or reversed(range(x.ndim))))


@_rule_for(np.concatenate)
def _concatenate(step: Step, parts: Sequence[Any], axis: int | None = 0, dtype: Any = None) -> str:
    parts = [part.reshape(-1) if axis is None else part for part in parts if part.size]
    return step.node("Concat", *map(step.name, parts), axis=axis or 0)


@_rule_for(np.stack)
def _stack(step: Step, parts: Sequence[Any], axis: int = 0) -> str:
    shape = np.expand_dims(examples(parts[0]), axis).shape
    return step.name(np.concatenate([part.reshape(*shape) for part in parts], axis=axis))


@_rule_for(np.take)
def _take(step: Step, x: Any, indices: Any, axis: int = 0) -> str:
    return step.node("Gather", step.name(x), step.name(indices, _INT), axis=axis)


@_rule_for(np.diagonal)
def _diagonal(step: Step, x: Traced, offset: int = 0) -> str:
    return step.name(np.take(x.reshape(-1), _places_in(x).diagonal(offset)))


@_rule_for(operator.getitem)
def _getitem(step: Step, x: Traced, key: Any) -> str:
    parts = [part for part in (key if isinstance(key, tuple) else (key,)) if part is not None]
    if not all(isinstance(part, int | np.integer | slice | type(...)) for part in parts):
        return step.name(np.take(x.reshape(-1), _places_in(x)[key]))
    if ... in parts:
        at = parts.index(...)
        parts[at : at + 1] = [slice(None)] * (x.ndim - len(parts) + 1)
    kept = [range(size)[part] for size, part in zip(x.shape, parts, strict=False)]
    spans = [one if isinstance(one, range) else range(one, one + 1) for one in kept]
    name, bounds = x.name, []
    for axis, (size, span) in enumerate(zip(x.shape, spans, strict=False)):
        if span.step < 0:  # Many converters cannot slice backwards.
            name = step.node("Gather", name, step.name(span, _INT), axis=axis)
        elif span != range(size):
            bounds.append((span.start, span.stop, axis, span.step))
    if bounds:
        name = step.node("Slice", name, *map(step.integers, zip(*bounds, strict=True)))
    sliced = (*map(len, spans), *x.shape[len(spans) :])
    return name if sliced == step.result.shape else step.shaped(name)


def _places_in(x: Traced) -> NDArray[Any]:
    return np.arange(x.size).reshape(x.shape)
