"""The floats of 8 bits or fewer and the integers of 4 and 2, against ml_dtypes and ONNX's reference."""

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import primir
from tests.python.onnx_export.exporting import checked_export
from tests.python.ops.models import make_model
from tests.python.ops.oracles import run_reference

FLOAT8 = ["float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz"]
FLOATS = [*FLOAT8, "float6_e2m3fn", "float6_e3m2fn", "float4_e2m1fn"]
INTEGERS = ["int4", "uint4", "int2", "uint2"]
SMALL = [*FLOATS, *INTEGERS, "float8_e8m0fnu"]


def number(name):
    return helper.np_dtype_to_tensor_dtype(np.dtype(name))


def spelt(name):
    return onnx.TensorProto.DataType.Name(number(name)).lower()


def every_value(name):
    bits = (ml_dtypes.iinfo if name in INTEGERS else ml_dtypes.finfo)(name).bits
    return np.arange(2**bits, dtype=np.uint8).view(name)


def run(model, **feed):
    return primir.compile(model, threads=1).run(feed)


def assert_identical(ours, theirs):
    """Tells the zeros apart, but not the NaNs."""
    assert ours.dtype == theirs.dtype
    ours, theirs = ours.astype(float), theirs.astype(float)
    np.testing.assert_array_equal(ours, theirs)
    np.testing.assert_array_equal(np.signbit(ours[ours == 0]), np.signbit(theirs[ours == 0]))


@pytest.mark.parametrize("name", SMALL)
def test_every_value_is_widened_exactly(name):
    x = np.tile(every_value(name), 9)
    assert_identical(run(make_model(f"{spelt(name)}[n] x", "y = Cast<to=11>(x)", 28), x=x)[0], x.astype(float))


@pytest.mark.parametrize("saturate", [0, 1])
@pytest.mark.parametrize("name", FLOATS)
def test_ties_their_neighbours_and_extremes_are_rounded(name, saturate):
    values = np.unique(every_value(name).astype(np.float32))
    values = values[np.isfinite(values)]
    values = np.concatenate([[2 * values[0] - values[1]], values, [2 * values[-1] - values[-2]]])
    ties = (values[1:] + values[:-1]) / 2
    extremes = [-0.0, 1e-30, -1e-30, 1e30, np.inf, -np.inf, np.nan]
    x = np.concatenate([values, ties, np.nextafter(ties, 1e9), np.nextafter(ties, -1e9), extremes], dtype=np.float32)
    model = make_model("float[n] x", f"y = Cast<to={number(name)}, saturate={saturate}>(x)", 28)
    assert_identical(run(model, x=x)[0], run_reference(model, {"x": x})[0])


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        ('round_mode="up"', [2**-127, 1, 2, 2, 2**127]),
        ('round_mode="down"', [2**-127, 1, 1, 1, 2**127]),
        ('round_mode="nearest", saturate=0', [np.nan, 1, 1, 2, np.nan]),
    ],
)
def test_exponents_follow_the_table_of_the_specification(attributes, expected):
    x = np.array([0, 1, 1.25, 1.5, np.inf], np.float32)
    model = make_model("float[n] x", f"e = Cast<to=24, {attributes}>(x); y = Cast<to=11>(e)", 24)
    np.testing.assert_array_equal(run(model, x=x)[0], np.array(expected, float))


@pytest.mark.parametrize("name", INTEGERS)
def test_integers_wrap_around_and_floats_are_truncated(name):
    for x in (np.array([*range(-20, 20), 2**60 + 1]), np.float32([-0.0, 0.3, 0.7, 1, 1.7, -0.2, 99, np.nan])):
        with np.errstate(invalid="ignore"):
            expected = x.astype(name)
        model = make_model(f"{spelt(x.dtype)}[n] x", f"y = Cast<to={number(name)}>(x)", 25)
        assert_identical(run(model, x=x)[0], expected)
    x = every_value("int4")
    model = make_model("int4[n] x", f"y = Cast<to={number(name)}>(x)", 25)
    assert_identical(run(model, x=x)[0], x.astype(int).astype(name))


@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize("name", SMALL)
def test_initializers_are_unpacked_and_written_back(name, raw, tmp_path):
    values = every_value(name)[1:]
    values = values[np.isfinite(values.astype(float))]
    model = make_model("", "y = Cast<to=1>(w)", 28)
    typed = helper.make_tensor("w", number(name), values.shape, values)
    model.graph.initializer.append(numpy_helper.from_array(values, "w") if raw else typed)
    assert_identical(run(model)[0], values.astype(np.float32))
    assert_identical(
        run_reference(checked_export(model, tmp_path / "model.onnx", opset=28), {})[0], values.astype(np.float32)
    )


@pytest.mark.parametrize("constant", [False, True])
@pytest.mark.parametrize("name", [name for name in SMALL if not name.startswith("float6")])
def test_elements_are_moved(name, constant):
    x = np.resize(every_value(name), (3, 5))
    body = 't = Transpose(x); p = Pad<mode="edge">(t, [1, 0, 1, 0]); y = Reshape(p, [-1])'
    model = make_model("" if constant else f"{spelt(name)}[n,5] x", body, 25)
    if constant:
        model.graph.initializer.append(numpy_helper.from_array(x, "x"))
    assert_identical(run(model, **{} if constant else {"x": x})[0], x.T[[0, 0, 1, 2, 3, 4, 4]].ravel())


@pytest.mark.parametrize("name", FLOAT8)
def test_infinity_and_nan_are_recognised(name):
    x = every_value(name)
    nan, inf = run(make_model(f"{spelt(name)}[n] x", "y = IsNaN(x); z = IsInf<detect_negative=0>(x)"), x=x)
    assert_identical(nan, np.isnan(x))
    assert_identical(inf, x.astype(float) == np.inf)


@pytest.mark.parametrize("name", [*FLOATS, *INTEGERS])
def test_blocks_are_quantised_and_restored(name):
    body = (
        f"q = QuantizeLinear<block_size=4, output_dtype={number(name)}>(x, s); y = DequantizeLinear<block_size=4>(q, s)"
    )
    model = make_model("float[3,10] x, float[3,3] s", body, 28, outputs=["q", "y"])
    random = np.random.default_rng(0)
    feed = {"x": random.normal(0, 4, (3, 10)).astype("f"), "s": random.uniform(0.01, 2, (3, 3)).astype("f")}
    for ours, theirs in zip(run(model, **feed), run_reference(model, feed), strict=True):
        assert_identical(ours, theirs)


@pytest.mark.parametrize("name", FLOAT8)
def test_a_quantised_product_is_that_of_the_real_values(name):
    inputs = f"{spelt(name)}[3,4] a, {spelt(name)}[4,2] b, {spelt(name)} zero"
    model = make_model(inputs, "y = QLinearMatMul(a, [0.5, 1.0, 2.0], rows, b, 0.25, zero, 4.0, zero)", 21)
    model.graph.initializer.append(numpy_helper.from_array(np.zeros(3, name), "rows"))
    a, b = np.arange(-5, 7).reshape(3, 4).astype(name), np.arange(8).reshape(4, 2).astype(name)
    expected = (a.astype(float) * [[0.5], [1], [2]]) @ b.astype(float) * 0.25 / 4
    assert_identical(run(model, a=a, b=b, zero=np.zeros((), name))[0], expected.astype(name))


def test_the_dtype_of_the_scale_is_that_of_the_division():
    model = make_model("float16[n] x, float16 s", "y = QuantizeLinear<output_dtype=5>(x, s)")
    feed = {"x": np.linspace(100, 900, 50).astype(np.float16), "s": np.array(0.07, np.float16)}
    assert_identical(run(model, **feed)[0], run_reference(model, feed)[0])
