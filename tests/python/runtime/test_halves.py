"""Values of float16 and bfloat16 stay in float32 between nodes, as in ONNX Runtime."""

import ml_dtypes
import numpy as np
import pytest

import primir
from tests.python.ops.oracles import runtime_session
from tests.python.runtime.cases import normal, ops_run, with_weights
from tests.python.runtime.compare import assert_same


def test_a_spelt_out_norm_does_not_overflow():
    body = "s = Mul(x, x); m = ReduceMean(s, [-1]); e = Add(m, tiny); r = Sqrt(e); y = Div(x, r)"
    model = with_weights("float16[n,8] x", body, tiny=np.float16(1e-4))
    feed = {"x": (normal(3, 8) * 1000).astype("f2")}
    x = feed["x"].astype(float)
    assert_same(primir.compile(model).run(feed), [(x / np.sqrt((x * x).mean(-1, keepdims=True))).astype("f2")])
    assert_same(primir.compile(model).run(feed), runtime_session(model).run(None, feed))
    assert not primir.compile(model, skip=["halves"]).run(feed)[0].any()


def test_two_masks_do_not_make_a_softmax_nan():
    model = with_weights("float16[n,4] x, float16[n,4] mask", "a = Add(x, mask); b = Add(a, mask); y = Softmax(b)")
    feed = {"x": np.zeros((1, 4), "f2"), "mask": np.full((1, 4), -65504, "f2")}
    assert (primir.compile(model).run(feed)[0] == 0.25).all()


def test_a_cast_rounds():
    model = with_weights("float[n] x", "h = Cast<to=10>(x); d = Sub(h, h); a = Add(h, d); y = Cast<to=1>(a)")
    y = primir.compile(model).run({"x": np.float32([1 + 2**-12, 1e6])})[0]
    assert y[0] == 1 and np.isnan(y[1])


def test_every_float16_converts_both_ways():
    halves = np.arange(2**16, dtype="u2").view("f2")
    np.testing.assert_array_equal(
        primir.compile(with_weights("float16[n] x", "y = Cast<to=1>(x)")).run({"x": halves})[0], halves.astype("f")
    )
    finite = halves[np.isfinite(halves)].astype("f")
    between = np.concatenate([(finite[1:] + finite[:-1]) / 2, np.float32([65519, 65520, 1e-9])])
    with np.errstate(over="ignore"):
        expected = between.astype("f2")
    np.testing.assert_array_equal(
        primir.compile(with_weights("float[n] x", "y = Cast<to=10>(x)")).run({"x": between})[0], expected
    )


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_layers_take_the_fused_kernels(dtype):
    weights = {"k": normal(6, 3, 1, 1, dtype=dtype), "w": normal(7, 24, dtype=dtype), "b": normal(7, dtype=dtype)}
    body = "c = Conv(x, k); r = Relu(c); f = Flatten(r); g = Gemm<transB=1>(f, w, b); u, v = Split<axis=1>(g, [3, 4])"
    executable = primir.compile(with_weights(f"{np.dtype(dtype).name}[n,3,2,2] x", body, opset=22, **weights))
    feed = {"x": normal(5, 3, 2, 2, dtype=dtype)}
    x, k, w, b = (array.astype(float) for array in (feed["x"], *weights.values()))
    g = np.einsum("nchw,oc->nohw", x, k[:, :, 0, 0]).clip(0).reshape(5, -1) @ w.T + b
    assert_same(executable.run(feed), [g[:, :3].astype(dtype), g[:, 3:].astype(dtype)])
    ops = ops_run(executable, feed)
    assert (ops["Conv"], ops["MatMul"], ops["Cast"]) == (1, 1, 3) and not {"Relu", "Gemm"} & ops.keys()


def test_tests_and_casts_to_integers_see_the_value_as_a_half():
    body = "y = Mul(x, x); overflows = IsInf(y); a = Add(x, tiny); whole = Cast<to=7>(a)"
    executable = primir.compile(with_weights("float16[n] x", body, tiny=np.float16(-1e-4)))
    overflows, whole = executable.run({"x": np.float16([300, 1])})
    assert overflows.tolist() == [True, False] and whole.tolist() == [300, 1]
