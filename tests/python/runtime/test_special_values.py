"""The vector kernels against NumPy, on special floats and on rows that end at every lane."""

import math

import numpy as np
import pytest

import primir
from tests.python.ops.models import make_model
from tests.python.runtime.cases import normal, with_weights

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


def result_of(inputs, body, **feed):
    return primir.compile(make_model(inputs, body)).run(feed)[0]


def test_shrink_tests_the_lower_bound_first():
    y = result_of("float[n] x", "y = Shrink<lambd=-5.0, bias=1.0>(x)", x=np.float32([0, 1, 6]))
    assert y.tolist() == [1, 2, 5]


def test_prelu_leaves_zero_alone_whatever_the_slope():
    y = result_of("float[n] x, float[1] s", "y = PRelu(x, s)", x=np.float32([0, 2, -2]), s=np.float32([np.inf]))
    assert y.tolist() == [0, 2, -np.inf]


def test_the_last_bit_of_a_large_exponent_decides_the_sign():
    y = result_of("float[n] x, int64[n] e", "y = Pow(x, e)", x=np.float32([-1, -1]), e=np.array([2**60 + 1, 2**60]))
    assert y.tolist() == [-1, 1]


def test_a_region_outside_the_image_reads_no_pixel():
    body = "y = RoiAlign<sampling_ratio=1>(x, [[10.0, 10.0, 12.0, 12.0]], [0])"
    assert result_of("float[1,1,2,2] x", body, x=np.full((1, 1, 2, 2), np.inf, np.float32)).item() == 0


def test_without_a_threshold_a_score_of_minus_infinity_is_selected():
    body = "y = NonMaxSuppression([[[0.0, 0.0, 1.0, 1.0], [2.0, 2.0, 3.0, 3.0]]], s, [2])"
    assert result_of("float[1,1,2] s", body, s=np.float32([[[-np.inf, 1]]])).tolist() == [[0, 0, 1], [0, 0, 0]]


def test_the_squares_of_a_local_response_do_not_overflow():
    body = "y = LRN<size=1, alpha=1.0, beta=0.5, bias=0.0>(x)"
    assert result_of("float[1,1,1,1] x", body, x=np.full((1, 1, 1, 1), 2.0**100, np.float32)).item() == 1


@pytest.mark.parametrize("node", ["ReduceSum(x, [0])", "CumSum<reverse=1>(x, 0)"])
def test_long_sums_of_float64_do_not_drift(node):
    x = np.full((100_000, 2), 0.1)
    assert result_of("double[m,n] x", f"y = {node}", x=x)[0].tolist() == [math.fsum(x[:, 0])] * 2


def test_a_running_sum_of_float32_does_not_stall():
    assert result_of("float[n] x", "y = CumSum(x, 0)", x=np.float32([2**24, 1, 1, 1, 1]))[-1] == 2**24 + 4


def test_gelu_of_the_largest_number_is_that_number():
    x = np.array([np.finfo(float).max])
    assert result_of("double[n] x", "y = Gelu(x)", x=x) == x


def test_a_real_inverse_transform_ignores_the_imaginary_parts_of_its_ends():
    x = np.float32([[[4, np.inf], [2, 1], [8, 1e30]]])
    y = result_of("float[1,3,2] x", "y = DFT<onesided=1, inverse=1>(x)", x=x)
    np.testing.assert_allclose(y.ravel(), np.fft.irfft([4, 2 + 1j, 8]), atol=1e-6)


@pytest.mark.parametrize("op", ["LayerNormalization", "SimplifiedLayerNormalization"])
def test_onnx_runtimes_norms_compute_in_their_stash_type(op):
    x = np.float32([[1e30, 3e30, -2e30]])
    centred = x.astype(float) - x.mean(dtype=float) * (op == "LayerNormalization")
    inverse = (centred**2).mean() ** -0.5
    results = "y, mean, inverse" if op == "LayerNormalization" else "y, inverse"
    model = make_model("float[1,3] x", f"{results} = {op}<stash_type=11>(x, [1.0, 1.0, 1.0])", 16)
    outputs = primir.compile(model).run({"x": x})
    np.testing.assert_allclose(outputs[0], centred * inverse, rtol=1e-6)
    np.testing.assert_allclose(outputs[-1], inverse, rtol=1e-14)


def test_a_gru_keeps_nan():
    x = primir.Tensor([[[np.nan, 1.0, 1.0]]])
    assert np.isnan(primir.nn.GRU(3, 2)(x)[0].asnumpy()).all()


@pytest.mark.parametrize("rows", [1, 16])
def test_attention_over_values_whose_plain_sum_would_overflow(rows):
    body = "a = MatMul(q, k); p = Softmax(a); y = MatMul(p, v)"
    executable = primir.compile(with_weights("float[s,8] q, float[8,t] k, float[t,8] v", body))
    [y] = executable.run({"q": np.zeros((rows, 8), "f"), "k": normal(8, 512), "v": np.full((512, 8), 2.0**127, "f")})
    np.testing.assert_array_equal(y, np.full((rows, 8), 2.0**127))
