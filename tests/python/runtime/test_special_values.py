"""The vector kernels against NumPy, on special floats and on rows that end at every lane."""

import math

import numpy as np
import pytest

import primir
from tests.python.ops.models import make_model

LENGTHS = range(1, 71)
TINY = float(np.finfo(np.float32).tiny)
SIZES = [0, 1e-45, 1e-39, TINY, 1e-20, 1e-4, 0.49, 0.5, 1, 2, 3, 9.5, 20, 80, 88.5, 89, 100, 105, 1e10, 3e38, np.inf]
SPECIAL = np.array([*SIZES, *(-float(size) for size in SIZES), np.nan], np.float32)
erf = np.vectorize(math.erf)

ELEMENTWISE = {
    "Exp(x)": lambda x, y: np.exp(x),
    "Erf(x)": lambda x, y: erf(x),
    "Tanh(x)": lambda x, y: np.tanh(x),
    "Sqrt(x)": lambda x, y: np.sqrt(x),
    "Neg(x)": lambda x, y: -x,
    "Reciprocal(x)": lambda x, y: 1 / x,
    "Relu(x)": lambda x, y: np.maximum(x, 0),
    "LeakyRelu<alpha=0.5>(x)": lambda x, y: np.where(x < 0, x / 2, x),
    "Sigmoid(x)": lambda x, y: 1 / (1 + np.exp(-x)),
    "HardSwish(x)": lambda x, y: x * np.clip(x / 6 + 0.5, 0, 1),
    "HardSigmoid(x)": lambda x, y: np.clip(x / 5 + 0.5, 0, 1),
    "Gelu(x)": lambda x, y: x / 2 * (1 + erf(x / 2**0.5)),
    "Add(x, y)": np.add,
    "Sub(x, y)": np.subtract,
    "Mul(x, y)": np.multiply,
    "Div(x, y)": np.divide,
    "Max(x, y)": np.maximum,
    "Min(x, y)": np.minimum,
    "Pow(x, y)": np.power,
    "Pow(x, 2.0)": lambda x, y: x**2,
    "Pow(x, 3.0)": lambda x, y: x**3,
}
KEEP_THE_SIGN_OF_ZERO = ("Erf", "Tanh", "Sqrt", "Neg", "Reciprocal", "Add", "Sub", "Mul", "Div", "Pow")


def log_softmax(x):
    shifted = x - x.max(-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(-1, keepdims=True))


ROWS = {
    "Softmax(x)": lambda x: np.exp(log_softmax(x)),
    "LogSoftmax(x)": log_softmax,
    "ReduceSum(x, [1])": lambda x: x.sum(1, keepdims=True),
    "ReduceMean(x, [0])": lambda x: x.mean(0, keepdims=True),
    "ReduceMax(x, [1])": lambda x: x.max(1, keepdims=True),
    "LayerNormalization<epsilon=0.5>(x, one)": lambda x: (
        (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 0.5)
    ),
}


def in_float64(function, *arrays):
    with np.errstate(all="ignore"):
        return function(*(array.astype(float) for array in arrays)).astype(np.float32)


@pytest.mark.parametrize("node", ELEMENTWISE)
def test_elementwise(node):
    executable = primir.compile(make_model("float[n] x, float[m] y", f"z = {node}"))
    rng = np.random.default_rng(0)
    pairs = [(rng.choice(SPECIAL, n), rng.choice(SPECIAL, m)) for n in LENGTHS for m in (n, 1)]
    for x, y in [*pairs, [grid.ravel() for grid in np.meshgrid(SPECIAL, SPECIAL)]]:
        [result] = executable.run({"x": x, "y": y})
        expected = in_float64(ELEMENTWISE[node], x, y)
        np.testing.assert_allclose(result, expected, rtol=2e-6, atol=1e-6 if "Gelu" in node else TINY)
        if node.startswith(KEEP_THE_SIGN_OF_ZERO):
            np.testing.assert_array_equal(np.signbit(result[expected == 0]), np.signbit(expected[expected == 0]))


@pytest.mark.parametrize("node", ROWS)
def test_rows(node):
    executable = primir.compile(make_model("float[m,n] x, float[n] one", f"y = {node}"))
    rng = np.random.default_rng(0)
    for length in LENGTHS:
        x = rng.normal(size=(10, length)).astype(np.float32)
        x[np.arange(7), rng.integers(length, size=7)] = [np.nan, np.inf, -np.inf, -0.0, 1e-40, 200, -200]
        x[7, -1] = np.nan
        x[8] = -np.inf
        for rows in (x, x[3:7]):
            [result] = executable.run({"x": rows, "one": np.ones(length, np.float32)})
            np.testing.assert_allclose(result, in_float64(ROWS[node], rows), rtol=1e-5, atol=1e-5)
