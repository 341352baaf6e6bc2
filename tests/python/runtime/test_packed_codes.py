"""Products with weights of 2, 4 and 8 bits, against ONNX Runtime and NumPy."""

import ml_dtypes
import numpy as np
import pytest

import primir
from tests.python.ops.oracles import runtime_session
from tests.python.runtime.cases import codes, normal, ops_run, with_weights
from tests.python.runtime.compare import assert_same

ROWS = (1, 2, 5, 7, 40)


def assert_packed_and_right(model, depth, expected):
    fused, plain = primir.compile(model, threads=3), primir.compile(model, skip="all")
    for rows in ROWS:
        feed = {"x": normal(rows, depth)}
        assert_same(fused.run(feed), expected(feed))
        assert_same(plain.run(feed), expected(feed))
    assert ops_run(fused, feed) == {"PackedMatMul": 1}


def unpacked(packed, bits):
    parts = packed[..., None] >> np.arange(0, 8, bits, dtype="u1") & (2**bits - 1)
    return parts.reshape(len(packed), -1).astype(float)


@pytest.mark.parametrize("bits", [2, 4, 8])
@pytest.mark.parametrize(("depth", "columns", "block"), [(32, 2, 32), (80, 67, 16), (150, 130, 64)])
@pytest.mark.parametrize("zero_points", ["none", "packed", "floats"])
def test_matmul_nbits(bits, depth, columns, block, zero_points):
    blocks = -(-depth // block)
    weights = {"w": codes("uint8", columns, blocks, block * bits // 8), "bias": normal(columns)}
    weights["scales"] = normal(columns, blocks) / 2**bits
    zeros = np.full((columns, blocks), 2 ** (bits - 1))
    if zero_points == "packed":
        weights["z"] = codes("uint8", columns, -(-blocks * bits // 8), seed=1)
        zeros = unpacked(weights["z"], bits)[:, :blocks]
    elif zero_points == "floats":
        zeros = weights["z"] = normal(columns, blocks, seed=2)
    attributes = f"K={depth}, N={columns}, bits={bits}, block_size={block}"
    body = f"y = com.microsoft.MatMulNBits<{attributes}>(x, w, scales, {'z' * ('z' in weights)}, , bias)"
    model = with_weights(f"float[n,{depth}] x", body, **weights)
    matrix = (unpacked(weights["w"], bits) - zeros.repeat(block, 1)) * weights["scales"].repeat(block, 1)
    assert_packed_and_right(
        model, depth, lambda feed: [(feed["x"] @ matrix[:, :depth].T + weights["bias"]).astype("f")]
    )
    if bits == 4:
        feed = {"x": normal(3, depth)}
        assert_same(primir.compile(model).run(feed), runtime_session(model).run(None, feed))


@pytest.mark.parametrize("kind", [0, 1])
def test_matmul_bnb4(kind):
    body = f"y = com.microsoft.MatMulBnb4<K=96, N=70, block_size=32, quant_type={kind}>(x, w, scales)"
    model = with_weights("float[n,96] x", body, w=codes("uint8", 70 * 48), scales=normal(210))
    session = runtime_session(model)
    assert_packed_and_right(model, 96, lambda feed: session.run(None, feed))


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, ml_dtypes.int4, ml_dtypes.uint4])
@pytest.mark.parametrize("scaled", ["tensor", "column", "block"])
@pytest.mark.parametrize("transposed", [False, True])
def test_a_dequantised_weight_stays_packed(dtype, scaled, transposed):
    depth, columns, limits = 141, 67, ml_dtypes.iinfo(dtype)
    random = np.random.default_rng(0)
    shape = {"tensor": (), "column": (columns,), "block": (9, columns)}[scaled]
    w, zeros = (random.integers(limits.min, limits.max + 1, size) for size in ((depth, columns), shape))
    scales = normal(*shape) / limits.max

    def spread(values):
        return values.repeat(16, 0)[:depth] if scaled == "block" else values

    matrix = (w - spread(zeros)) * spread(scales)
    weights = {"w": w.astype(dtype), "scales": scales, "zeros": np.asarray(zeros).astype(dtype)}
    attributes = f"axis={int((scaled == 'block') == transposed)}, block_size={16 * (scaled == 'block')}"
    body = f"v = DequantizeLinear<{attributes}>(w, scales, zeros); y = Gemm<transB={int(transposed)}>(x, v)"
    model = with_weights(f"float[n,{depth}] x", body, **{k: v.T if transposed else v for k, v in weights.items()})
    assert_packed_and_right(model, depth, lambda feed: [(feed["x"] @ matrix).astype("f")])


def test_an_input_that_meets_the_zero_point_adds_nothing():
    body = "y = com.microsoft.MatMulNBits<K=16, N=1, bits=4, block_size=16>(x, w, scales, z)"
    w = np.uint8([0x43] + [0x44] * 7).reshape(1, 1, 8)
    executable = primir.compile(with_weights("float[n,16] x", body, w=w, scales=np.float32([1]), z=np.uint8([3])))
    for rows in (1, 9):
        assert (executable.run({"x": np.float32([[1e30] + [1] * 15] * rows)})[0] == 15).all()
