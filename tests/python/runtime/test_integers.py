"""The samples again, with every integer dtype and bool that the operator's schema allows."""

import itertools

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import primir
from tests.python.ops.models import make_model
from tests.python.ops.oracles import run_reference, runtime_session
from tests.python.runtime.compare import assert_same
from tests.python.runtime.test_samples import RUNNABLE

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
# onnx.reference lacks these for integers, or gets them wrong.
VIA_FLOATS = {"GridSample", "MaxPool", "ReduceLogSum", "ReduceLogSumExp", "Resize", "Scatter", "Upsample"}
# With another dtype these samples are invalid: the widths differ, the body has no such op, or a scale rounds to 0.
TIED_TO_THEIR_DTYPE = {"BitCast", "Unpack", "Scan", "QuantizeLinear"}


def retyped(sample, dtype):
    """The model with the operands of the main type variable in `dtype`, and their names, if the schema allows that."""
    schema = onnx.defs.get_schema(sample.node.op_type, sample.opset)
    if not schema.inputs or schema.name in TIED_TO_THEIR_DTYPE:
        return None
    variable = schema.inputs[sample.node.op_type == "Where"].type_str
    allowed = {each.type_param_str: each.allowed_type_strs for each in schema.type_constraints}
    ports = itertools.chain(schema.inputs, itertools.repeat(schema.inputs[-1]))
    names = {name for name, port in zip(sample.node.input, ports, strict=False) if name and port.type_str == variable}
    computed = {name for node in sample.model.graph.node for name in node.output}
    if f"tensor({dtype})" not in allowed.get(variable, ()) or names & computed:
        return None
    model = onnx.ModelProto()
    model.CopyFrom(sample.model)
    for value in model.graph.input:
        if value.name in names:
            value.type.tensor_type.elem_type = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    for tensor in model.graph.initializer:
        if tensor.name in names:
            tensor.CopyFrom(numpy_helper.from_array(converted(numpy_helper.to_array(tensor), dtype), tensor.name))
    return (model, names) if model != sample.model else None


def converted(array, dtype):
    array = np.round(array) if array.dtype.kind == "f" else array
    return np.asarray(np.abs(array) if dtype.startswith("u") else array).astype(dtype)


def in_floats(sample, feed):
    """The sample's own oracle, on the same numbers in the sample's own dtypes."""
    dtypes = {name: x.dtype for name, x in sample.feed(sample.bindings[0]).items()}
    feed = {name: x.astype(dtypes[name]) for name, x in feed.items()}
    return (
        run_reference(sample.model, feed) if sample.reference is True else runtime_session(sample.model).run(None, feed)
    )


def assert_near_floats(sample, feed, result):
    """The specification does not say how these round, so either neighbour will do."""
    low, high = (0, 1) if result.dtype == bool else (np.iinfo(result.dtype).min, np.iinfo(result.dtype).max)
    expected = in_floats(sample, feed)[0].astype(float)
    assert result.shape == expected.shape
    # A weighted sum that should be whole can fall just short before it is truncated.
    slack = 1e-5 * (sample.node.op_type == "GridSample")
    defined = (expected >= low) & (expected <= high)
    assert (np.abs(result[defined] - expected[defined]) < 1 + slack).all()


@pytest.mark.parametrize("sample", [s for s in RUNNABLE if any(retyped(s, t) for t in INTEGERS)], ids=lambda s: s.id)
def test_samples(sample):
    for dtype in (*INTEGERS, "bool"):
        if not (variant := retyped(sample, dtype)):
            continue
        model, names = variant
        feed = {
            name: converted(x, dtype) if name in names else x for name, x in sample.feed(sample.bindings[0]).items()
        }
        if dtype == "bool" and 'reduction="mean"' in sample.body:
            with pytest.raises(primir.DTypeError, match="mean of bool"):
                primir.compile(model)
            continue
        results = primir.compile(model).run(feed)
        op = sample.node.op_type
        if op == "DequantizeLinear":  # The reference has only the later versions, which add to the earlier ones.
            model.opset_import[0].version = max(sample.opset, 19)
        if op == "OneHot":
            assert_same(results, in_floats(sample, feed))
        elif op in VIA_FLOATS:
            assert_near_floats(sample, feed, results[0])
            assert_same(results[1:], in_floats(sample, feed)[1:])
        else:
            # The reference widens the sum.
            expected = [y.astype(dtype) if op == "ReduceSumSquare" else y for y in run_reference(model, feed)]
            assert_same(results, expected)


def truncated(x, y):
    return abs(x) // abs(y) * (1 if (x < 0) == (y < 0) else -1)


ARITHMETIC = {
    "Add(x, y)": lambda x, y: x + y,
    "Sub(x, y)": lambda x, y: x - y,
    "Mul(x, y)": lambda x, y: x * y,
    "Div(x, y)": truncated,
    "Mod(x, y)": lambda x, y: x % y,
    "Mod<fmod=1>(x, y)": lambda x, y: x - y * truncated(x, y),
    "Max(x, y)": max,
    "Min(x, y)": min,
    "BitwiseXor(x, y)": lambda x, y: x ^ y,
    "Abs(x)": lambda x, y: abs(x),
    "Sign(x)": lambda x, y: (x > 0) - (x < 0),
    "BitwiseNot(x)": lambda x, y: ~x,
}


@pytest.mark.parametrize("dtype", INTEGERS)
@pytest.mark.parametrize("node", ARITHMETIC)
def test_arithmetic_wraps_around_at_the_limits(node, dtype):
    limits = np.iinfo(dtype)
    edges = [n for n in (limits.min, limits.min + 1, -2, -1, 0, 1, 3, limits.max - 1, limits.max) if n >= limits.min]
    pairs = [(x, y) for x in edges for y in edges if y != 0]
    expected = [(ARITHMETIC[node](x, y) - limits.min) % 2**limits.bits + limits.min for x, y in pairs]
    x, y = np.array(pairs, dtype).T
    model = make_model(f"{dtype}[n] x, {dtype}[n] y", f"z = {node}")
    assert primir.compile(model).run({"x": x, "y": y})[0].tolist() == expected
    # Constant operands take another way, through inference and folding.
    for part in range(0, len(pairs), 8):
        model = make_model("", f"z = {node}")
        model.graph.initializer.extend(numpy_helper.from_array(a[part : part + 8], n) for a, n in ((x, "x"), (y, "y")))
        assert primir.compile(model).run({})[0].tolist() == expected[part : part + 8]


def test_a_power_with_an_exponent_beyond_int64():
    executable = primir.compile(make_model("int64[n] x, uint64[n] y", "z = Pow(x, y)"))
    bases, exponent = [3, -1, 2, -5], 2**63 + 3
    [result] = executable.run({"x": np.array(bases), "y": np.full(4, exponent, np.uint64)})
    assert result.astype(np.uint64).tolist() == [pow(base, exponent, 2**64) for base in bases]


@pytest.mark.parametrize("dtype", ["int32", "int64", "uint32", "uint64"])
@pytest.mark.parametrize("axis", [0, 1])
def test_a_mean_is_exact_although_its_sum_does_not_fit(dtype, axis):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    rows = [[high] * 4, [low] * 4, [high, high - 1, high - 6, 1], [low, low + 2, low, high]]
    x = np.array(rows, dtype)
    model = make_model(f"{dtype}[m,n] x", f"y = ReduceMean<keepdims=0>(x, [{axis}])")
    [result] = primir.compile(model).run({"x": x if axis else x.T.copy()})
    assert result.tolist() == [truncated(sum(row), 4) for row in rows]


@pytest.mark.parametrize("dtype", INTEGERS)
def test_a_scattered_mean_is_floored_and_does_not_overflow(dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    model = make_model(f"{dtype}[3] x, {dtype}[4] u", 'y = ScatterND<reduction="mean">(x, [[0], [1], [0], [1]], u)', 29)
    feed = {"x": np.array([high, low, high], dtype), "u": np.array([high, low, high - 1, low + 2], dtype)}
    assert primir.compile(model).run(feed)[0].tolist() == [high - 1, low, high]


def test_a_scaled_product_does_not_wrap_around_before_it_is_scaled():
    executable = primir.compile(make_model("int32[1,2] x", "y = Gemm<transB=1, alpha=0.25>(x, x)"))
    assert executable.run({"x": np.int32([[50_000, 40_000]])})[0].tolist() == [[(50_000**2 + 40_000**2) // 4]]
