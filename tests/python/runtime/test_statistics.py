"""Sums, means and norms in float32 against NumPy in float64: long, flat and far from zero, in either layout."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from onnx import numpy_helper

import primir
from primir import Tensor, nn
from primir._tensors.apply import apply_many
from tests.python.ops.models import make_model

# A pool of single pixels changes nothing but the layout.
LAYOUTS = {"row-major": "x = Identity(given)", "channels-last": "x = MaxPool<kernel_shape=[1,1]>(given)"}


def around(mean, spread, shape, seed=0):
    return np.float32(mean + spread * np.random.default_rng(seed).standard_normal(shape))


def run(body, x, step=None, **weights):
    model = make_model(f"float{list(x.shape)} given", body, outputs=["y"])
    model.graph.initializer.extend(numpy_helper.from_array(np.float32(array), name) for name, array in weights.items())
    executable = primir.compile(model, threads=2)
    assert step is None or step in [each.op for each in executable.profile({"given": x}).steps]
    return executable.run({"given": x})[0]


def standardised(x, axes, epsilon=1e-5):
    x = x.astype(float)
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + epsilon)


def assert_standardised(y, expected, mean, spread):
    """Up to the rounding of the mean to float32, which a flat input does not have."""
    assert_allclose(y, expected, rtol=1e-6, atol=1e-6 + 1e-7 * abs(mean) / spread if spread else 1e-9)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("axes", [(2, 3), (0, 2, 3), (1,), (2,), (3,), (0, 1, 2, 3)])
@pytest.mark.parametrize("shape", [(2, 19, 150, 140), (1, 3, 30000, 2)])
def test_sums_are_rounded_once(layout, axes, shape):
    x = around(0.7, 1e-3, shape)
    total = run(f"{LAYOUTS[layout]}; y = ReduceSum(x, {list(axes)})", x)
    assert_allclose(total, x.sum(axes, float, keepdims=True), rtol=6e-8)
    for level in np.float32([0.7, 3e38]):
        assert_array_equal(run(f"{LAYOUTS[layout]}; y = ReduceMean(x, {list(axes)})", np.full(shape, level)), level)


LEVELS = [(0.7, 0), (-3.3e7, 0), (0, 1), (1000, 1), (5, 1e-2)]
IMAGE_NORMS = {
    "y = InstanceNormalization(x, one, zero)": lambda x: standardised(x, (2, 3)),
    "y = GroupNormalization<num_groups=2>(x, one, zero)": lambda x: standardised(x.reshape(2, 2, -1), 2),
    "y, m, v = BatchNormalization<training_mode=1>(x, one, zero, zero, one)": lambda x: standardised(x, (0, 2, 3)),
    "y = MeanVarianceNormalization(x)": lambda x: standardised(x, (0, 2, 3), 1e-18),
    "y = LayerNormalization<axis=1>(x, [1.0])": lambda x: standardised(x, (1, 2, 3)),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("body", IMAGE_NORMS)
@pytest.mark.parametrize(("mean", "spread"), LEVELS)
def test_norms_of_images(layout, body, mean, spread):
    x = around(mean, spread, (2, 6, 200, 250))
    y = run(f"{LAYOUTS[layout]}; {body}", x, one=np.ones(6), zero=np.zeros(6))
    assert_standardised(y, IMAGE_NORMS[body](x).reshape(x.shape), mean, spread)


SPELT_OUT = """m = ReduceMean(given, [-1]); d = Sub(given, m); q = Mul(d, d); v = ReduceMean(q, [-1])
    e = Add(v, 1e-12); r = Sqrt(e); y = Div(d, r)"""


@pytest.mark.parametrize("length", [1, 5, 768, 1001, 300_000])
@pytest.mark.parametrize(("mean", "spread"), [*LEVELS, (3e38, 0), (0, 1e25)])
def test_norms_of_rows(length, mean, spread):
    x, one = around(mean, spread, (3, length)), np.ones(length)
    for body, step in (
        (SPELT_OUT, "LayerNorm"),
        ("y = LayerNormalization<epsilon=1e-12>(given, one)", "LayerNormalization"),
    ):
        assert_allclose(run(body, x, step, one=one), standardised(x, 1, 1e-12), rtol=4e-7, atol=1e-7 * bool(spread))
    expected = x / np.sqrt((x.astype(float) ** 2).mean(1, keepdims=True) + 1e-5)
    assert_allclose(run("y = RMSNormalization(given, one)", x, "RMSNorm", one=one), expected, rtol=4e-7)


def test_rms_norm_keeps_the_sign_of_zero():
    y = run("y = RMSNormalization(given, one)", np.float32([[-0.0, 0, 1]]), "RMSNorm", one=np.ones(3))
    assert np.signbit(y).tolist() == [[True, False, False]]


@pytest.mark.parametrize(
    "op",
    [
        "RMSNormalization<axis=1, stash_type=11>(given, [1.0])",
        "GroupNormalization<num_groups=1, stash_type=11>(given, [1.0], [0.0])",
    ],
)
def test_statistics_in_the_stated_precision(op):
    assert run(f"y = {op}", np.float32([[[1e30, -1e30]]])).tolist() == [[[1, -1]]]


@pytest.mark.parametrize(("before", "step"), [("x = Identity(given)", "Elementwise"), ("x = Conv(given, w)", "Conv")])
def test_batch_norm_by_a_large_mean(before, step):
    x, mean = around(1e4, 0.01, (2, 20, 5, 5)), np.full(20, 1e4)
    body = f"{before}; y = BatchNormalization<epsilon=0.0>(x, one, one, mean, variance)"
    y = run(body, x, step, w=np.eye(20)[:, :, None, None], one=np.ones(20), mean=mean, variance=np.full(20, 1e-4))
    assert_allclose(y, (x.astype(float) - 1e4) * 100 + 1, atol=1e-6)


@pytest.mark.parametrize(("mean", "spread"), LEVELS)
@pytest.mark.parametrize(
    ("layer", "axes"),
    [
        (lambda: nn.BatchNorm2d(19).set_train(), (0, 2, 3)),
        (lambda: nn.InstanceNorm2d(19), (2, 3)),
        (lambda: nn.GroupNorm(1, 19), (1, 2, 3)),
        (lambda: nn.LayerNorm((160,), epsilon=1e-5), 3),
    ],
)
def test_layers(layer, axes, mean, spread):
    x = around(mean, spread, (3, 19, 150, 160))
    for call in (layer(), primir.jit(layer())):
        assert_standardised(call(Tensor(x)).asnumpy(), standardised(x, axes), mean, spread)


@pytest.mark.parametrize(("mean", "spread"), [(0.7, 0), (0, 1), (8, 1)])
@pytest.mark.parametrize(
    ("op", "shape", "axis"),
    [
        ("TrainingBatchNorm", (200_000, 5), 0),
        ("TrainingBatchNorm", (700, 37), 0),
        ("onnx.LayerNormalization", (200_000, 5), 1),
        ("onnx.LayerNormalization", (3, 300_000), 1),
    ],
)
def test_gradients_of_norms(op, shape, axis, mean, spread):
    x, dy, scale = around(mean, spread, shape), around(0.7, 1e-2, shape, 1), around(1, 0.1, shape[1], 2)

    def total(*operands):
        return (apply_many(op, *operands)[0] * Tensor(dy)).sum()

    dx, dscale, dbias = (each.asnumpy() for each in primir.grad(total, (0, 1, 2))(*map(Tensor, (x, scale, scale))))
    standard, scaled = standardised(x, axis), dy.astype(float) * scale
    across = scaled - scaled.mean(axis, keepdims=True) - standard * (scaled * standard).mean(axis, keepdims=True)
    deviation = np.sqrt(x.var(axis, float, keepdims=True) + 1e-5)
    # Batch norm hands its mean to the gradient in float32, as PyTorch does.
    assert_allclose(dx * deviation, across, atol=5e-7 + 2e-7 * mean * spread * (axis == 0))
    assert_allclose(dscale, (dy * standard).sum(0), rtol=1e-6, atol=1e-6 * len(x) * spread)
    assert_allclose(dbias, dy.sum(0, float), rtol=2e-7)


def test_a_long_softmax_sums_to_one():
    x = np.full((1, 3_000_000), -0.3, np.float32)
    x[0, 0] = 0
    assert run("y = Softmax(given)", x).sum(dtype=float) == pytest.approx(1, rel=1e-6)


@pytest.mark.parametrize("body", ["t = Transpose(given); y = MatMul(given, t)", "y = MatMul(given, w)"])
@pytest.mark.parametrize("rows", [1, 5])
def test_long_products(body, rows):
    x = np.full((rows, 500_000), 0.7, np.float32)
    assert_allclose(run(body, x, "MatMul", w=x.T), float(x[0, 0]) ** 2 * x.shape[1], rtol=2e-5)


def test_a_large_bias_does_not_swallow_the_terms():
    body = "p = MatMul(given, w); y = Add(p, b)"
    assert_array_equal(run(body, np.ones((2, 1000), np.float32), w=np.ones((1000, 3)), b=np.full(3, 1e8)), 1e8 + 1000)
