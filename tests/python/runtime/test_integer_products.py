"""Products and convolutions of bytes, against sums in int64 and against ONNX's reference evaluator."""

import itertools

import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator

import primir
from tests.python.runtime.cases import codes, normal, ops_run, with_weights
from tests.python.runtime.compare import assert_same

each_sign = pytest.mark.parametrize(("left", "right"), list(itertools.product(["uint8", "int8"], repeat=2)))


@each_sign
@pytest.mark.parametrize(("depth", "columns"), [(1, 1), (7, 19), (64, 64), (130, 83)])
@pytest.mark.parametrize("zero_points", ["none", "one", "each column"])
def test_sums_are_exact(left, right, depth, columns, zero_points):
    weights = {"w": codes(right, depth, columns)}
    if zero_points != "none":
        weights |= {"a": codes(left, seed=1), "b": codes(right, *[columns] * (zero_points != "one"), seed=2)}
    model = with_weights(f"{left}[n,m,{depth}] x", f"y = MatMulInteger(x, {', '.join(weights)})", **weights)
    executable = primir.compile(model, threads=3)
    for shape in [(1, 1), (3, 5), (0, 2), (2, 150)]:
        x = codes(left, *shape, depth)
        right_sums = (x.astype("i8") - weights.get("a", 0)) @ (weights["w"].astype("i8") - weights.get("b", 0))
        np.testing.assert_array_equal(executable.run({"x": x})[0], right_sums.astype("i4"), strict=True)
    assert ops_run(executable, {"x": x}) == {"IntegerMatMul": 1}


def test_a_sum_beyond_what_float32_holds_is_exact():
    w = np.full((20001, 3), -127, "i1")
    executable = primir.compile(with_weights("uint8[n,20001] x", "y = MatMulInteger(x, w)", w=w))
    assert (executable.run({"x": np.full((7, 20001), 255, "u1")})[0] == -127 * 255 * 20001).all()


@each_sign
@pytest.mark.parametrize(
    ("filters", "attributes", "image"),
    [
        ((5, 3, 3, 3), "<pads=[1,2,0,1]>", (9, 8)),
        ((70, 8, 1, 1), "", (5, 7)),
        ((4, 6, 3), "<strides=[2], dilations=[2], pads=[3,3]>", (17,)),
        ((17, 2, 2, 3, 2), "<pads=[1,1,1,0,1,1]>", (3, 4, 5)),
    ],
)
def test_convolutions_pad_with_the_zero_point(left, right, filters, attributes, image):
    inputs = f"{left}[n,{filters[1]},{','.join(map(str, image))}] x"
    w, a, b = codes(right, *filters), codes(left, seed=3), codes(right, filters[0], seed=4)
    executable = primir.compile(with_weights(inputs, f"y = ConvInteger{attributes}(x, w, a, b)", w=w, a=a, b=b))
    x = codes(left, 2, filters[1], *image)
    centred = w.astype(float) - b.reshape(-1, *[1] * (len(filters) - 1))
    in_float64 = with_weights(inputs.replace(left, "double"), f"y = Conv{attributes}(x, w)", w=centred)
    expected = ReferenceEvaluator(in_float64).run(None, {"x": x.astype(float) - a})[0]
    np.testing.assert_array_equal(executable.run({"x": x})[0], expected)
    assert ops_run(executable, {"x": x})["IntegerConv"] == 1


DYNAMIC = """q, s, z = DynamicQuantizeLinear(x); i = MatMulInteger(q, w, z, zeros); f = Cast<to=1>(i)
    both = Mul(s, scales); t = Mul(f, both); a = Add(bias, t); y = Relu(a)"""
STATIC = """q = QuantizeLinear(x, 0.03125, uint8:120); d = DequantizeLinear(q, 0.03125, uint8:120)
    v = DequantizeLinear(w, scales, zeros); p = MatMul(d, v); y = Add(p, bias)"""
TRANSPOSED = """q = QuantizeLinear(x, 0.03125, int8:-3); d = DequantizeLinear(q, 0.03125, int8:-3)
    v = DequantizeLinear<axis=0>(turned, scales, zeros); y = Gemm<transB=1>(d, v, bias)"""
REQUANTISED = """q = QuantizeLinear(x, 0.03125, uint8:120)
    y = QLinearMatMul(q, 0.03125, uint8:120, w, 0.0078125, int8:0, 0.125, uint8:100)"""


@pytest.mark.parametrize("body", [DYNAMIC, STATIC, TRANSPOSED, REQUANTISED])
def test_each_way_to_quantise_a_layer_takes_the_integer_kernel(body):
    w = codes("int8", 40, 70)
    weights = {"w": w, "turned": w.T, "zeros": codes("int8", 70) // 16, "bias": normal(70)}
    model = with_weights("float[n,40] x", body, scales=np.abs(normal(70, seed=1)) / 100, **weights)
    executable = primir.compile(model)
    for rows in (1, 13):
        feed = {"x": normal(rows, 40)}
        assert_same(executable.run(feed), ReferenceEvaluator(model).run(None, feed))
    ops = ops_run(executable, feed)
    assert ops["IntegerMatMul"] == 1 and ops.total() <= 3


def test_convolutions_between_quantisations_stay_in_integers():
    def layer(x, y):
        return f"""{x}q = QuantizeLinear({x}, 0.0625, uint8:128); {x}d = DequantizeLinear({x}q, 0.0625, uint8:128)
            {x}c = Conv<pads=[1,1,1,1]>({x}d, v, bias); {y} = Relu({x}c)"""

    body = f"v = DequantizeLinear<axis=0>(w, scales); {layer('x', 'h')}; {layer('h', 'y')}"
    # Scales that are powers of two leave nothing to rounding.
    scales = np.float32(2) ** -np.arange(8, 14, dtype="f4")
    model = with_weights("float[n,6,5,5] x", body, w=codes("int8", 6, 6, 3, 3), scales=scales, bias=scales * 3)
    executable, feed = primir.compile(model), {"x": normal(2, 6, 5, 5)}
    assert_same(executable.run(feed), ReferenceEvaluator(model).run(None, feed), 1e-7)
    assert ops_run(executable, feed)["IntegerConv"] == 2


@pytest.mark.parametrize("dtype", ["uint8", "int8"])
def test_quantising_rounds_ties_to_even_and_saturates(dtype):
    x = np.float32([*np.arange(-300, 300) / 4, 1e30, -1e30, np.inf, -np.inf])
    body = f"q = QuantizeLinear(x, 0.5, {dtype}:7); y = DequantizeLinear(q, 0.5, {dtype}:7)"
    q, y = primir.compile(with_weights("float[n] x", body, ["q", "y"])).run({"x": x})
    expected = np.clip(np.rint(x * 2) + 7, np.iinfo(dtype).min, np.iinfo(dtype).max)
    np.testing.assert_array_equal(q, expected)
    np.testing.assert_array_equal(y, (expected - 7) / 2)
