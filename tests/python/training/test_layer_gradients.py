"""The backward ops of layers: float64 against finite differences, and the tuned float32 kernels against float64."""

import numpy as np
import pytest

import primir
from primir import Tensor, ops
from primir._tensors.apply import apply_many

IMAGE = (2, 4, 7, 6)
WINDOWS = [
    {"strides": (2, 1)},
    {"strides": (2, 3), "pads": (1, 0, 2, 1)},
    {"dilations": (2, 1), "pads": (1, 1, 1, 1)},
    {"strides": (2, 2), "auto_pad": "SAME_UPPER"},
    {"strides": (3, 2), "auto_pad": "SAME_LOWER"},
]
POOLS = [{"kernel_shape": (3, 2), **window} for window in [*WINDOWS, {"strides": (3, 3), "ceil_mode": True}]]
SAMPLES = [
    *(("onnx.Conv", [IMAGE, (6, 2, 3, 2), (6,)], {"group": 2, **window}) for window in WINDOWS),
    ("onnx.Conv", [(2, 3, 5), (2, 3, 1)], {"strides": (4,), "pads": (3, 0)}),
    ("onnx.Conv", [(1, 2, 3, 4, 3), (3, 2, 2, 2, 2)], {}),
    *(("onnx.ConvTranspose", [(2, 4, 3, 4), (4, 3, 3, 2), (6,)], {"group": 2, **window}) for window in WINDOWS),
    ("onnx.ConvTranspose", [(2, 2, 4), (2, 3, 3)], {"strides": (2,), "output_padding": (1,)}),
    ("onnx.ConvTranspose", [(2, 2, 4), (2, 3, 3)], {"strides": (2,), "output_shape": (8,)}),
    *((op, [IMAGE], pool) for op in ("onnx.MaxPool", "onnx.AveragePool", "onnx.LpPool") for pool in POOLS),
    *(("onnx.AveragePool", [IMAGE], {"count_include_pad": True, **pool}) for pool in POOLS),
    *((op, [IMAGE], {"output_size": (3, 4)}) for op in ("AdaptiveAvgPool2D", "AdaptiveMaxPool2D")),
    ("TrainingBatchNorm", [IMAGE, (4,), (4,)], {}),
    ("TrainingBatchNorm", [(5, 19), (19,), (19,)], {}),
    ("onnx.LayerNormalization", [(40, 19), (19,), (19,)], {}),
    ("onnx.LayerNormalization", [IMAGE, (7, 6)], {"axis": 2}),
    ("onnx.LayerNormalization", [IMAGE, (6,), (4, 1, 1)], {"axis": 2}),
    ("onnx.LRN", [IMAGE], {"size": 2, "alpha": 0.5}),
    ("Softmax", [IMAGE], {"axis": (1, 3)}),
    ("onnx.Softmax", [(3, 19)], {}),
    ("onnx.LogSoftmax", [IMAGE], {"axis": 2, "flatten": True}),
]


def sine_of(op, attrs):
    return lambda *operands: sum(ops.sin(y).sum() for y in apply_many(op, *operands, **attrs))


def gradient_of(function, count):
    gradient = primir.grad(function, tuple(range(count)))
    return gradient if count > 1 else lambda x: (gradient(x),)


def assert_matches_differences(function, arrays, gradients, random):
    for i, gradient in enumerate(gradients):
        step = 1e-6 * random.standard_normal(arrays[i].shape)
        ahead, behind = (
            function(*(Tensor(x + sign * step if k == i else x) for k, x in enumerate(arrays))).item()
            for sign in (1, -1)
        )
        assert np.vdot(gradient.asnumpy(), step) == pytest.approx((ahead - behind) / 2, rel=1e-5, abs=1e-12)


@pytest.mark.parametrize(("op", "shapes", "attrs"), SAMPLES, ids=str)
def test_first_and_second_order(op, shapes, attrs):
    random = np.random.default_rng(0)
    arrays = [random.standard_normal(shape) for shape in shapes]
    function = sine_of(op, attrs)
    first = gradient_of(function, len(arrays))
    exact = first(*map(Tensor, arrays))
    assert_matches_differences(function, arrays, exact, random)
    for tuned, wide in zip(first(*(Tensor(x, primir.float32) for x in arrays)), exact, strict=True):
        np.testing.assert_allclose(tuned.asnumpy(), wide.asnumpy(), rtol=1e-3, atol=2e-4)

    def bend(*operands):
        return sum(ops.sin(gradient).sum() for gradient in first(*operands))

    assert_matches_differences(bend, arrays, gradient_of(bend, len(arrays))(*map(Tensor, arrays)), random)


@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("indices", [1, [0, -1, 0], [[2, 2], [1, -3]]], ids=str)
def test_gather(axis, indices):
    random = np.random.default_rng(0)
    table = random.standard_normal((3, 4, 5))

    def function(x):
        return ops.sin(apply_many("Gather", x, Tensor(indices), axis)[0]).sum()

    assert_matches_differences(function, [table], [primir.grad(function)(Tensor(table))], random)


def test_an_empty_batch_gives_zeros_for_the_weights():
    function = sine_of("onnx.Conv", {})
    x, weight = primir.grad(function, (0, 1))(ops.ones((0, 2, 4, 4)), ops.ones((3, 2, 2, 2)))
    assert x.shape == (0, 2, 4, 4)
    np.testing.assert_array_equal(weight.asnumpy(), np.zeros((3, 2, 2, 2)))
