"""The tuned convolutions and pools on huge, tiny and special numbers, against their definitions in float64."""

import itertools

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal
from onnx import helper, numpy_helper

import primir
from primir import Tensor
from primir._tensors.apply import apply
from tests.python.ops.models import make_model

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
CONV = "y = Conv<pads=[1,1,1,1]>(x, w)"
OUTLIERS = [1e4, -1e9, 1e30, 3e38, np.inf, -np.inf, np.nan]


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def run(body, x, step, skip=(), threads=2, **weights):
    """The result, once the profile has shown that `step` computes it."""
    model = make_model(f"float[n,{x.shape[1]},{','.join('dhv'[5 - x.ndim :])}] x", body)
    model.graph.initializer.extend(numpy_helper.from_array(np.float32(array), name) for name, array in weights.items())
    executable = primir.compile(model, threads=threads, skip=skip)
    assert step in [each.op for each in executable.profile({"x": x}).steps]
    return executable.run({"x": x})[0]


def convolved(x, w, pad=1):
    """With 3 x 3 taps, of which those on the padding are left out."""
    height, width = x.shape[2:]
    y = np.zeros((len(x), len(w), height + 2 * pad + 2, width + 2 * pad + 2))
    for i, j in itertools.product(range(3), repeat=2):
        terms = np.einsum("nchw,kc->nkhw", x.astype(float), w[:, :, i, j].astype(float))
        y[:, :, pad + 2 - i :, pad + 2 - j :][:, :, :height, :width] += terms
    return y[:, :, 2:-2, 2:-2]


def assert_rounds_like_the_sum(y, x, w, pad=1):
    """The error is small beside the terms of each result's own sum."""
    expected, size = convolved(x, w, pad), convolved(np.abs(x), np.abs(w), pad)
    finite = np.isfinite(np.float32(expected))
    assert_array_equal(y[~finite], np.float32(expected)[~finite])
    assert (np.abs(y - expected)[finite] <= 2e-6 * size[finite] + 1e-42).all()


@pytest.mark.parametrize(("channels", "filters"), [(16, 16), (19, 23), (70, 130)])
def test_ordinary_numbers_take_winograds_method(channels, filters):
    x, w = normal(2, channels, 11, 9), normal(filters, channels, 3, 3, seed=1)
    y = run(CONV, x, "WinogradConv", w=w)
    assert_rounds_like_the_sum(y, x, w)
    assert (y != run(CONV, x, "Conv", ["winograd"], w=w)).any(1).all()


@pytest.mark.parametrize("outlier", OUTLIERS)
@pytest.mark.parametrize("place", [(0, 0), (4, 5), (5, 4), (10, 8)])
def test_a_pixel_changes_no_bit_outside_its_windows(outlier, place):
    x, w = normal(2, 37, 11, 9), normal(70, 37, 3, 3, seed=1) / 8
    w[::2, 36, 1] = 0
    before = run(CONV, x, "WinogradConv", w=w)
    x[1, 36, *place] = outlier
    after = run(CONV, x, "WinogradConv", w=w)
    reached = convolved(~(np.abs(x[:, 36:]) < 100), np.ones((70, 1, 3, 3))) > 0
    assert_array_equal(after[~reached], before[~reached])
    assert_rounds_like_the_sum(after, x, w)


def impulse(x, w):
    x[...] = 0
    x[0, 3, 4, 4] = 1e9
    w[:, 3, 0] = 0


def huge_region(x, w):
    x[:, 5, 3:, 4:] = -1e20
    w[:, 5, 2] = 0


def one_tap_beside_a_large_channel(x, w):
    w[...] = 0
    w[range(32), range(32), 1, 1] = 0.3
    x[:, 0], x[0, 1, 4, 4] = 1e9, 1e8


def huge_tap_on_zeros(x, w):
    x[:, 7, ::2], w[3, 7, 0, 0] = 0, 1e12


def sparse_filters_on_scattered_outliers(x, w):
    w[np.abs(w) < 1.2] = 0
    x[x == x.max(1, keepdims=True)] = 1e9


def near_overflow(x, w):
    x[...] = np.sign(x) * 3e38
    w *= 1e-3


def subnormal_weights(x, w):
    x *= 1e12
    w *= 1e-44


def infinite_weights(x, w):
    np.abs(x, out=x)
    w[0, 0, 0, 0], w[1, 2, 2, 1], w[31, 5, 1, 2] = np.inf, -np.inf, np.nan


@pytest.mark.parametrize(("skip", "step"), [([], "WinogradConv"), (["winograd"], "Conv")])
@pytest.mark.parametrize("pad", [0, 1, 2])
@pytest.mark.parametrize(
    "spoil",
    [
        impulse,
        huge_region,
        one_tap_beside_a_large_channel,
        huge_tap_on_zeros,
        sparse_filters_on_scattered_outliers,
        near_overflow,
        subnormal_weights,
        infinite_weights,
    ],
)
def test_convolutions_round_like_their_own_terms(spoil, pad, skip, step):
    x, w = normal(2, 32, 10, 13), normal(32, 32, 3, 3, seed=1)
    spoil(x, w)
    assert_rounds_like_the_sum(run(f"y = Conv<pads={[pad] * 4}>(x, w)", x, step, skip, w=w), x, w, pad)


@pytest.mark.parametrize("threads", [1, 3])
def test_windows_that_are_redone_get_the_whole_epilogue(threads):
    x, w, b = normal(3, 70, 9, 12), normal(70, 70, 3, 3, seed=1) / 8, normal(70, seed=2)
    x[:, :, ::5, ::3] = 0
    body = """h = MaxPool<kernel_shape=[1,1]>(x); c = Conv<pads=[1,1,1,1]>(h, w, b)
        o = BatchNormalization<epsilon=0.0>(c, b, b, m, s); r = Add(o, h); p = Relu(r); y = Tanh(p)"""
    y = run(body, x, "WinogradConv", threads=threads, w=w, b=b, m=-b, s=np.full(70, 4))
    b = b[:, None, None]
    assert_allclose(y, np.tanh(np.maximum((convolved(x, w) + 2 * b) / 2 * b + b + x, 0)), atol=2e-5)


@pytest.mark.parametrize(("unit", "largest"), [(1, 1), (0.5, 7), (1, 230)])
def test_sums_of_whole_numbers_are_exact(unit, largest):
    random = np.random.default_rng(0)
    x, w = (np.float32(random.integers(largest - 20, largest + 1, (32, 32, size, size))) for size in (9, 3))
    assert_array_equal(run(CONV, x, "WinogradConv", w=w * unit), convolved(x, w * unit))


@pytest.mark.parametrize("channels", [32, 56, 113])
def test_integer_convolutions_are_exact(channels):
    random = np.random.default_rng(0)
    x, w = (random.integers(250, 256, (32, channels, size, size), np.uint8) for size in (9, 3))
    model = make_model(f"uint8[n,{channels},h,v] x", "y = ConvInteger<pads=[1,1,1,1]>(x, w)")
    model.graph.node.insert(0, helper.make_node("Constant", [], ["w"], value=numpy_helper.from_array(w)))
    assert_array_equal(primir.compile(model).run({"x": x})[0], convolved(x, w))


def test_the_method_follows_new_weights():
    layer = primir.nn.Conv2d(32, 32, 3)
    executable = primir.compile(layer, "f32[1,32,10,13]")
    [name] = (value.name for value in executable.report.inputs)
    for spoil in (impulse, infinite_weights, huge_tap_on_zeros, huge_region):
        x, w = normal(1, 32, 10, 13), normal(32, 32, 3, 3, seed=1)
        spoil(x, w)
        layer.weight.set_data(Tensor(w))
        assert_rounds_like_the_sum(executable.run({name: x})[0], x, w)
    assert "WinogradConv" in [step.op for step in executable.profile({name: x}).steps]


@pytest.mark.parametrize("skip", [[], ["all"]])
@pytest.mark.parametrize(("channels", "groups"), [(3, 1), (19, 19), (12, 2), (20, 5), (40, 2)])
@pytest.mark.parametrize("in_weight", [False, True])
def test_an_infinity_stays_in_its_group(in_weight, channels, groups, skip):
    each = channels // groups
    x, w = np.abs(normal(2, channels, 7, 8)), normal(channels, each, 3, 3, seed=1)
    (w if in_weight else x)[1, -1, 1, 1] = np.inf
    step = "DepthwiseConv" if each == 1 and not skip else "Conv"
    y = run(f"y = Conv<group={groups}, pads=[1,1,1,1]>(x, w)", x, step, skip, w=w)
    for part in (slice(first, first + each) for first in range(0, channels, each)):
        assert_rounds_like_the_sum(y[:, part], x[:, part], w[part])


def windows_of(x, kernel, stride, pad, filler):
    """With the taps along the last axis."""
    space = tuple(range(2, x.ndim))
    padded = np.pad(x.astype(float), [(0, 0)] * 2 + [(pad, pad)] * len(space), constant_values=filler)
    windows = sliding_window_view(padded, [kernel] * len(space), space)[:, :, *[slice(None, None, stride)] * len(space)]
    return windows.reshape(*windows.shape[: x.ndim], -1)


def attributes(rank, kernel, stride, pad):
    return {"kernel_shape": [kernel] * rank, "strides": [stride] * rank, "pads": [pad] * 2 * rank}


def pool(op, x, *window, **more):
    written = ", ".join(f"{name}={value}" for name, value in (attributes(x.ndim - 2, *window) | more).items())
    return run(f"y = {op}<{written}>(x)", x, op)


POOLS = [((2, 1, 30), (3, 1, 2)), ((2, 19, 9, 8), (2, 2, 0)), ((1, 83, 9, 8), (3, 2, 1)), ((2, 5, 4, 5, 6), (2, 1, 1))]
LOWEST = np.finfo(np.float32).min


@pytest.mark.parametrize(("shape", "window"), POOLS)
@pytest.mark.parametrize("numbers", [[-np.inf], [-np.inf] * 6 + [LOWEST, 1], [np.nan] * 6 + [-np.inf, -1, np.inf]])
def test_max_pools(shape, window, numbers):
    x = np.random.default_rng(0).choice(np.float32(numbers), shape)
    windows = windows_of(x, *window, np.nan)
    assert_array_equal(pool("MaxPool", x, *window), np.fmax.reduce(windows, -1))

    def total(image):
        y = apply("onnx.MaxPool", image, **attributes(x.ndim - 2, *window))
        return (y * Tensor(np.arange(y.size).reshape(y.shape), y.dtype)).sum()

    # The gradient in float64 follows the positions that the portable kernel gives.
    assert_array_equal(*(primir.grad(total)(Tensor(x.astype(dtype))).asnumpy() for dtype in "fd"))


@pytest.mark.parametrize(("shape", "window"), [*POOLS, ((1, 19, 300, 300), (299, 1, 0))])
@pytest.mark.parametrize("with_padding", [0, 1])
@pytest.mark.parametrize("level", [0.7, 3e38, 1e-39])
def test_average_pools(shape, window, with_padding, level):
    x = np.float32(level * np.random.default_rng(0).choice([1, 1, 1, 0.9], shape))
    expected = np.nanmean(windows_of(x, *window, 0 if with_padding else np.nan), -1)
    assert_allclose(pool("AveragePool", x, *window, count_include_pad=with_padding), expected, rtol=1e-7, atol=2e-45)
