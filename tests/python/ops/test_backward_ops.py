"""The backward ops of the ops that ONNX does not reach, and what happens at ties and kinks."""

import numpy as np
import pytest

import primir
from primir._runtime import evaluate
from primir._tensors.apply import apply, apply_many

IMAGE = (2, 4, 5, 6)


def ints(*values):
    return np.array(values, np.int64)


# A tuple stands for a random float64 operand of that shape.
CASES = [
    *((op, [(3, 4), (4,)], {}) for op in ("Multiply", "Subtract", "Div", "RealDiv", "SquaredDifference", "FloorDiv")),
    *(
        (op, [(3, 4)], {})
        for op in ("Square", "GeLU", "Expm1", "Erfc", "Constant", "Flatten", "Softmax", "L2Normalize")
    ),
    ("Atan2", [(3, 4), (4,)], {}),
    ("Log1p", [np.array([0.3, 2.0])], {}),
    ("CeLU", [(3, 4)], {"alpha": 2.0}),
    ("onnx.CastLike", [(3,), (2,)], {}),
    ("onnx.Range", [np.array(0.5), np.array(3.2), np.array(0.6)], {}),
    ("PReLU", [IMAGE, (4,)], {}),
    ("BiasAdd", [IMAGE, (4,)], {}),
    ("MatMul", [(4, 3), (5, 4)], {"transpose_a": True, "transpose_b": True}),
    ("onnx.Gemm", [(3, 4), (4, 5), None], {"alpha": 0.5}),
    ("Conv2D", [IMAGE, (3, 4, 2, 2)], {"out_channel": 3, "kernel_size": (2, 2)}),
    ("LocalResponseNormalization", [IMAGE], {"depth_radius": 1}),
    ("Reshape", [(3, 4), ints(2, -1)], {}),
    ("Unsqueeze", [(3, 4)], {"axis": (1,)}),
    ("ReverseV2", [(3, 4)], {"axis": (1,)}),
    ("DepthToSpace", [IMAGE], {"block_size": 2}),
    ("BatchToSpace", [(4, 1, 2, 3)], {"block_size": (2, 2), "crops": ((0, 1), (1, 0))}),
    ("StridedSlice", [(5, 6), ints(1, 5), ints(2, 0), ints(1, -2)], {"shrink_axis_mask": 1}),
    ("TopK", [(3, 5), np.array(2)], {"sorted": True}),
    ("OneHot", [ints(0, 2, 2), np.array(3), (), ()], {}),
    ("Range", [np.array(0.5), np.array(3.2), np.array(0.6)], {}),
    ("UnsortedSegmentSum", [(4, 3), ints(1, -1, 1, 0), np.array(3)], {}),
    ("EmbeddingLookup", [(4, 3), ints(1, 7, 1), np.array(0)], {}),
    ("SumLike", [(3, 4), (3, 1)], {}),
    ("DropoutGrad", [(3,), np.array([True, False, True])], {}),
    ("FlattenGrad", [(2, 6), ints(2, 3, 2)], {}),
    ("ReduceProd", [np.array([[2.0, 0, 3], [0, 0, 4], [1, 2, 3]]), ints(1)], {}),
    *(
        ("CumProd", [np.array([2.0, 3, 0, 4, 0, 5]), np.array(0)], {"exclusive": exclusive, "reverse": reverse})
        for exclusive in (False, True)
        for reverse in (False, True)
    ),
]


@pytest.mark.parametrize(("op", "operands", "attrs"), CASES, ids=[case[0] for case in CASES])
def test_backward_op_matches_differences(op, operands, attrs):
    random = np.random.default_rng(0)
    operands = [np.asarray(random.standard_normal(x)) if isinstance(x, tuple) else x for x in operands]
    seed = random.standard_normal(evaluate(op, operands, attrs)[0].shape)
    gradients = evaluate(f"{op.lower()}_bp", [*operands, seed], attrs)
    for i, (x, gradient) in enumerate(zip(operands, gradients, strict=True)):
        if x is None or x.dtype != np.float64:
            assert not gradient.any()
            continue
        step = 1e-6 * random.standard_normal(x.shape)
        ahead, behind = (
            evaluate(op, [*operands[:i], np.asarray(x + sign * step), *operands[i + 1 :]], attrs)[0] for sign in (1, -1)
        )
        assert gradient.shape == x.shape
        assert np.sum(gradient * step) == pytest.approx(np.sum(seed * (ahead - behind)) / 2, rel=1e-5, abs=1e-12)


# The expected gradients are PyTorch's, for a seed of ones.
@pytest.mark.parametrize(
    ("op", "operands", "expected"),
    [
        ("ReLU", [[-1, 0, 1]], [[0, 0, 1]]),
        ("Abs", [[-1, 0, 1]], [[-1, 0, 1]]),
        ("LeakyRelu", [[0]], [[0.01]]),
        ("PReLU", [[0], [0.25]], [[0.25], [0]]),
        ("HSwish", [[-3, 3]], [[-0.5, 1.5]]),  # As in MindSpore.
        ("Maximum", [[1, 2, 3], [2, 2, 2]], [[0, 0.5, 1], [1, 0.5, 0]]),
        ("Minimum", [[1, 2, 3], [2, 2, 2]], [[1, 0.5, 0], [0, 0.5, 1]]),
        ("onnx.Clip", [[-1, 0, 1, 2], 0, 1], [[0, 0.5, 0.5, 0], 1.5, 1.5]),
        ("ReduceMax", [[3, 1, 3], None], [[0.5, 0, 0.5], 0]),
        ("ReduceL2", [[0, 0], None], [[0, 0], 0]),
        ("Pow", [[0, 0], [0, 2]], [[0, 0], [0, 0]]),
    ],
)
def test_ties_and_kinks(op, operands, expected):
    operands = [x if x is None else np.array(x, np.float64) for x in operands]
    seed = np.ones_like(evaluate(op, operands, {})[0])
    for gradient, wanted in zip(evaluate(f"{op.lower()}_bp", [*operands, seed], {}), expected, strict=True):
        np.testing.assert_allclose(gradient, wanted, rtol=1e-6)


def test_fixed_bounds_take_the_gradient_of_what_lies_on_them():
    low, high = primir.Tensor(0.0), primir.Tensor(1.0)
    gradient = primir.grad(lambda x: apply("onnx.Clip", x, low, high))(
        primir.Tensor([-1, 0, 0.5, 1, 2], primir.float32)
    )
    assert gradient.asnumpy().tolist() == [0, 0, 1, 0, 0]


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda x: apply("Fill", primir.float64, (2, 3), x[0]), [6, 0]),
        (lambda x: apply("AddN", x, x * x), [5, 7]),
        (lambda x: apply("Pack", x, x * x) ** 2, [36, 114]),
        (lambda x: apply_many("Unpack", x * x)[1], [0, 6]),
    ],
)
def test_ops_that_have_no_backward_op(function, expected):
    np.testing.assert_allclose(primir.grad(function)(primir.Tensor([2, 3], primir.float64)).asnumpy(), expected)


def test_atan2_on_axes_and_diagonals():
    y, x = np.array([1.0, 0, 1, 0, -0.0, np.inf]), np.array([1.0, 2, 0, 0, -1, -np.inf])
    np.testing.assert_allclose(evaluate("Atan2", [y, x], {})[0], np.arctan2(y, x), rtol=1e-15)
    by_y, by_x = evaluate("atan2_bp", [y[:4], x[:4], np.ones(4)], {})
    assert (by_y.tolist(), by_x.tolist()) == ([0.5, 0.5, 0, 0], [-0.5, 0, -1, 0])
