"""The ops that no ONNX file holds, and the operators that an old opset lacks, in ONNX Runtime against NumPy."""

import math

import numpy as np
import pytest

from primir._tensors.apply import apply_many
from primir.common import dtype as dtypes
from tests.python.onnx_export.exporting import checked_export
from tests.python.ops.oracles import runtime_session

RANDOM = np.random.default_rng(0)
X = RANDOM.uniform(-2, 2, (3, 5, 7)).astype("f")
Y = RANDOM.uniform(-2, 2, (3, 5, 7)).astype("f")
TINY = np.array([0, 1e-20, -1e-9, 1e-5, 0.3, -0.9, 20, np.inf], "f")
IDS = np.array([[2, -1], [0, 5]], "i")
BYTES = np.array([-128, -7, -1, 0, 5, 127], "b")
WIDE = np.array([-(2**63), -(2**53) - 1, -1, 0, 2**60 + 3, 2**63 - 1])


def adaptive(x, counts, pool):
    for axis, count in zip((-2, -1), counts, strict=True):
        size = x.shape[axis]
        windows = [range(i * size // count, -(-(i + 1) * size // count)) for i in range(count)]
        x = np.stack([pool(x.take(window, axis), axis) for window in windows], axis)
    return x


def norm(x):
    return np.sqrt((x * x).sum(-1))


TAILS = np.float32([-np.inf, -7, -1, 0, 1e-8, 0.3, 2, 4, 6.25, 6.5, 9, 1e30, np.inf, np.nan])
DIVIDENDS, DIVISORS = [1, 7, -1, 6, -6, 1, -1e-30, 0], [0.1, 0.1, -0.1, 2, 2, -0.1, 1e30, 3]

CASES = [
    *(("Erfc", [x], {}, np.vectorize(math.erfc, [x.dtype])(x)) for x in (TAILS, np.float64([*TAILS, 13, 26]))),
    *(
        ("FloorDiv", [of(DIVIDENDS), of(DIVISORS)], {}, of(DIVIDENDS) // of(DIVISORS))
        for of in (np.float32, np.float64)
    ),
    ("Expm1", [TINY], {}, np.expm1(TINY)),
    ("Log1p", [TINY], {}, np.log1p(TINY)),
    ("FloorDiv", [BYTES, np.int8([3])], {}, BYTES // 3),
    ("FloorDiv", [WIDE, np.int64([-7])], {}, WIDE // -7),
    ("onnx.Mod", [X, Y], {}, X % Y),
    ("BitwiseAnd", [WIDE, WIDE[::-1]], {}, WIDE & WIDE[::-1]),
    ("BitwiseOr", [BYTES, np.int8([-86])], {}, BYTES | -86),
    ("BitwiseXor", [BYTES, BYTES[::-1]], {}, BYTES ^ BYTES[::-1]),
    ("Invert", [WIDE], {}, ~WIDE),
    ("onnx.BitShift", [BYTES, np.int8([2])], {"direction": "RIGHT"}, BYTES >> 2),
    ("onnx.BitShift", [BYTES, np.int8([2])], {"direction": "LEFT"}, BYTES << 2),
    ("ReLU", [WIDE], {}, np.maximum(WIDE, 0)),
    ("Where", [X > 0, Y > 0, Y < 1], {}, np.where(X > 0, Y > 0, Y < 1)),
    ("CumProd", [X, 1], {"reverse": True}, X[:, ::-1].cumprod(1)[:, ::-1]),
    ("TopK", [X, 2], {}, (-np.sort(-X)[..., :2], np.argsort(-X)[..., :2].astype("i"))),
    ("Pack", [X, Y], {"axis": -1}, np.stack([X, Y], -1)),
    ("Unstack", [X], {"num": 3}, tuple(X)),
    ("Fill", [dtypes.int8, (2, 3), np.float32(4)], {}, np.full((2, 3), 4, "b")),
    ("Range", [], {"start": 7, "limit": 1, "delta": -2}, np.int32([7, 5, 3])),
    ("Softmax", [X], {"axis": (0, 2)}, np.exp(X) / np.exp(X).sum((0, 2), keepdims=True)),
    (
        "StridedSlice",
        [X, (1, 0, -2), (0, 0, 1), (1, 1, -2)],
        {"shrink_axis_mask": 1, "new_axis_mask": 2},
        X[1, None, -2:1:-2],
    ),
    ("StridedSlice", [X, (0, 0), (0, 3), (1, -1)], {"ellipsis_mask": 1, "begin_mask": 2}, X[..., :3:-1]),
    ("StridedSlice", [X, (-9,), (0,), (-1,)], {"end_mask": 1}, X[-9::-1]),
    ("StridedSlice", [X, (2,), (2**63 - 1,), (-1,)], {}, X[:0]),
    ("AdaptiveAvgPool2D", [X], {"output_size": (3, 4)}, adaptive(X, (3, 4), np.mean)),
    ("AdaptiveAvgPool2D", [X[None]], {"output_size": (7, -1)}, adaptive(X[None], (7, 7), np.mean)),
    ("AdaptiveMaxPool2D", [X], {"output_size": (2, 9)}, adaptive(X, (2, 9), np.max)),
    ("EmbeddingLookup", [X, IDS, 1], {}, np.where((IDS == 2)[..., None, None], X[1], 0)),
    ("UnsortedSegmentSum", [X, np.int32([1, -1, 1]), 2], {}, np.stack([0 * X[0], X[0] + X[2]])),
    ("onnx.Pad", [X, (0, 6, 1, 2), None, (1, -1)], {"mode": "wrap"}, np.pad(X, [(0, 0), (0, 1), (6, 2)], "wrap")),
    ("Dot", [X, Y], {}, (X * Y).sum()),
    ("ManhattanDistance", [X, Y[:, 0, 0]], {"axes": (0,)}, abs(X - Y[:, :1, :1]).sum(0)),
    ("EuclideanDistance", [X[0], Y[0]], {"axes": (1,), "all_pairs": True}, norm(X[0, :, None] - Y[0])),
    ("CosineSimilarity", [X, Y], {"axes": (-1,)}, (X * Y).sum(-1) / norm(X) / norm(Y)),
    ("CosineDistance", [X, Y], {"axes": (-1,)}, 1 - (X * Y).sum(-1) / norm(X) / norm(Y)),
    ("JaccardDistance", [X, Y], {}, 1 - np.minimum(X, Y).sum() / np.maximum(X, Y).sum()),
    ("SimpleHammingDistance", [X > 0, Y > 0], {}, ((X > 0) != (Y > 0)).mean()),
    (
        "EqualsWithEps",
        [np.float32([1, 100, np.inf, np.inf]), np.float32([2, 101, np.inf, 1])],
        {"eps": 0.1},
        np.float32(2),
    ),
]


@pytest.mark.parametrize("symbolic", [False, True], ids=["static", "symbolic"])
@pytest.mark.parametrize("opset", [17, 26])
@pytest.mark.parametrize(("op", "operands", "attrs", "expected"), CASES, ids=[case[0] for case in CASES])
def test_results(op, operands, attrs, expected, opset, symbolic, tmp_path):
    is_input = [isinstance(x, np.ndarray | np.generic) for x in operands]
    arrays = [np.array(x) for x, given in zip(operands, is_input, strict=True) if given]
    specs = [f"{x.dtype}[{','.join(f'n{size}' if symbolic else str(size) for size in x.shape)}]" for x in arrays]

    def applied(*inputs):
        tensors = list(inputs)
        return apply_many(
            op, *[tensors.pop(0) if given else x for x, given in zip(operands, is_input, strict=True)], **attrs
        )

    session = runtime_session(checked_export(applied, tmp_path / "model.onnx", *specs, opset=opset))
    results = session.run(None, {value.name: x for value, x in zip(session.get_inputs(), arrays, strict=True)})
    for result, wanted in zip(results, expected if isinstance(expected, tuple) else [expected], strict=True):
        if result.dtype.kind == "f":
            absolute = 0 if op in ("Erfc", "Expm1", "Log1p") else 1e-6
            np.testing.assert_allclose(result, wanted, rtol=1e-5, atol=absolute, strict=True)
        else:
            np.testing.assert_array_equal(result, wanted, strict=True)
