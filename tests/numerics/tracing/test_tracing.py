import numpy as np
import pytest
from graphs import graph_of, through_onnx
from hypothesis import given
from hypothesis import strategies as st

from soundscene.numerics.tracing.graph import Port
from soundscene.numerics.tracing.rules import traced_input
from soundscene.numerics.tracing.traced import UntraceableError

X = np.random.default_rng(0).normal(size=(6, 20)).astype(np.float32)
BOUND = st.none() | st.integers(-8, 8)
SLICES = st.builds(slice, BOUND, BOUND, st.sampled_from([None, 1, 2, -1, -3]))


def in_place(x):
    y = x + 1
    y *= x
    return y


FORMULAS = {
    "arithmetic": lambda x: (2 - x) * x / (3 + abs(x)) ** 0.25 + np.tanh(-x) ** 2,
    "in place": in_place,
    "integers": lambda x: (np.arange(20) - x.argmax(axis=0)) % (x > 0).sum(),
    "booleans": lambda x: ((x > 0) | (x <= -1)) & ~(x == x.max()),
    "choices": lambda x: np.where(x < 0, np.clip(x, -0.5, None), np.clip(np.floor(x), 0, 1)),
    "reductions": lambda x: x.mean(axis=1, keepdims=True) + x.min(axis=0) + x.sum(axis=-1)[:, None],
    "products": lambda x: np.einsum("ab,ab->a", x, x) @ (x @ x.T) + x @ np.arange(20),
    "weighted sums": lambda x: np.einsum("k,knc->nc", X[:, 0], x.reshape(6, 4, 5)),
    "joins": lambda x: np.concatenate([np.stack([x, X], axis=2), x[:0], np.ones(3)], axis=None),
    "order": lambda x: np.sort(x[0]) + np.argsort(x[1] > 0, kind="stable"),
    "runs": lambda x: np.add.reduceat(np.diff(x, 2), [0, 1, 4]),
    "convolution": lambda x: np.convolve(x[0], np.array([1.0, 2, 5])),
    "masks": lambda x: x[X > 0],
    "axes": lambda x: x.reshape(2, 3, -1).transpose(2, 0, 1)[..., None, 1],
}


@pytest.mark.parametrize("formula", FORMULAS.values(), ids=FORMULAS)
def test_a_traced_formula_gives_what_numpy_gives(formula):
    expected, ours = formula(X), through_onnx(formula, X)
    assert ours.dtype.kind == expected.dtype.kind
    np.testing.assert_allclose(ours * 1.0, expected * 1.0, rtol=1e-4, atol=1e-5)


@given(SLICES | st.integers(-6, 5), SLICES)
def test_any_slice_is_numpy_s(rows, columns):
    np.testing.assert_array_equal(
        through_onnx(lambda x: x[rows, columns], X), X[rows, columns], strict=True
    )


@pytest.mark.parametrize(
    "formula",
    [
        lambda x: x if x.max() > 0 else -x,
        lambda x: x * float(x[0, 0]),
        lambda x: np.array([x, x]),
        lambda x: x[x > 0],
        lambda x: np.add(x, 1, out=X.copy()),
        lambda x: np.einsum("ab,ab->ba", x, x),
        np.linalg.pinv,
    ],
)
def test_code_that_needs_the_values_is_refused_and_not_frozen(formula):
    with pytest.raises(UntraceableError):
        formula(traced_input("x", X))


@pytest.mark.parametrize(
    ("constant", "most_bytes"),
    [
        (np.eye(20, 500, dtype=np.float32) * 0.3, 1000),
        (np.full((20, 500), 0.3, np.float32), 1000),
        (np.arange(10_000, dtype=np.float32).reshape(20, 500) % 255 - 127, 11_000),
        (np.linspace(0, 1, 10_000, dtype=np.float32).reshape(20, 500), 41_000),
    ],
)
def test_a_constant_is_stored_once_and_in_little_room(constant, most_bytes):
    def formula(x):
        return x @ constant + (x + 1) @ constant.copy()

    assert len(graph_of(formula, X)) < most_bytes
    np.testing.assert_allclose(through_onnx(formula, X), formula(X), rtol=1e-4, atol=1e-3)


def test_only_the_products_that_an_output_needs_are_counted():
    x = traced_input("x", X)
    needed, _ = x @ np.ones((20, 7)), x @ x.T
    assert x.graph.multiply_accumulates({"y": Port(needed.name, needed.example)}) == 6 * 20 * 7
