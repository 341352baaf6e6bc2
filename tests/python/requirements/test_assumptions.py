"""Sizes that pass through a dtype that could round them or wrap them around."""

import json

import numpy as np
import pytest

import primir
from primir import Tensor, ops
from tests.python.ops.models import make_model
from tests.python.ops.oracles import runtime_session

FRAMES = "s = Shape(x); f = Cast<to=1>(s); d = Div(f, 160.0); w = Floor(d); k = Cast<to=7>(w); y = ConstantOfShape(k)"
HASH = "s = Shape(x); i = Cast<to=6>(s); p = Mul(i, int32:1103515); y = Mod(p, int32:1000)"
COUNTED = (
    "s = Shape(x); m = Squeeze(s); y = Loop<body = b (int64 i, bool go, int32 a) => (bool on, int32 z) "
    "{{ on = Identity(go); {} }}>(m, True, int32:0)"
)


def assumed(body, inputs="uint8[n] x"):
    return [(x.condition, x.where) for x in primir.check(make_model(inputs, body)).assumes]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (FRAMES, [("n <= 16777216", "f")]),
        (HASH, [(f"n <= {(2**31 - 1) // 1103515}", "p")]),
        ("s = Shape(x); f = Cast<to=1>(s); y = Mul(f, 0.75)", [(f"n <= {2**24 // 3}", "y")]),
        ("y = Resize(x, , [2.0])", [("n <= 8388608", "y")]),
        (f"s = Shape(x); p = Mul(s, {2**40}); y = Div(p, {2**40})", [(f"n <= {2**22}", "p")]),
        (COUNTED.format("z = Add(a, int32:1000000)"), [("n <= 2147", "y")]),
        ("s = Shape(x); p = Mul(s, 768); y = ConstantOfShape(p)", []),
        ("s = Shape(x); f = Cast<to=11>(s); y = Div(f, float64:3.0)", []),
        (f"{FRAMES}; t = Slice(uint8:[1, 2, 3], [0], s); z = Add(x, t)", []),
    ],
)
def test_what_is_assumed(body, expected):
    assert assumed(body) == expected


def test_assumptions_stand_apart_from_requirements(cli, save):
    path = save(make_model("uint8[n] x", FRAMES))
    assert primir.check(path).outputs[0].shape == ("n//160",)
    assert cli("check", path).stdout.splitlines()[2:-1] == ["assumes   n <= 16777216"]
    report = json.loads(cli("check", path, "--json").stdout)
    assert (report["requires"], report["assumes"]) == ([], [{"condition": "n <= 16777216", "where": "f"}])
    assert primir.check(path, dims={"n": 28_800_159}).assumes == ()


def test_many_assumptions_take_one_line():
    report = primir.check(make_model("uint8[a,b,c,d,e] x", "s = Shape(x); y = Cast<to=6>(s)"))
    (line,) = [line for line in str(report).splitlines() if line.startswith("assumes")]
    assert len(report.assumes) == 5 and line.count("<= 2147483647") == 3 and line.endswith(", 2 more")


@pytest.mark.parametrize("skip", [(), "all"])
@pytest.mark.parametrize(
    ("body", "sizes"),
    [
        (FRAMES, [1600, 28_800_159, 2**24, 2**24 + 1, 319]),
        (HASH, [5, 3000, 1946, 1947, 7]),
        ("s = Shape(x); i = Cast<to=6>(s); p = Mul(i, int32:1103515); y = Less(p, int32:0)", [1, 3000]),
        (f"s = Shape(x); p = Mul(s, {2**45}); y = Div(p, {2**45})", [3, 2**18 + 5, 2**19]),
        (COUNTED.format("z = Add(a, int32:1000000)"), [3, 3000]),
        (
            COUNTED.format(
                "k = Cast<to=6>(i); h = Mul(k, int32:100000007); l = Less(h, int32:0); c = Cast<to=6>(l); z = Add(a, c)"
            ),
            [3, 100],
        ),
        (
            "e = Equal(x, x); f = NonZero(e); s = Shape(f); "
            "i = Cast<to=6>(s); p = Mul(i, int32:1103515); y = Less(p, int32:0)",
            [1, 3000],
        ),
    ],
)
def test_sizes_that_break_an_assumption_run_as_in_onnx_runtime(body, sizes, skip):
    model = make_model("uint8[n] x", body, opset=21)
    executable, session = primir.compile(model, skip=skip), runtime_session(model)
    for size in sizes:
        feed = {"x": np.zeros(size, np.uint8)}
        np.testing.assert_array_equal(executable.run(feed)[0], session.run(None, feed)[0], strict=True)


def test_a_traced_model_refuses_them_since_its_branches_were_chosen_by_the_formulas():
    def model(x):
        return -x if Tensor(x.shape[0], primir.int32) * 1103515 < 0 else x + 1

    executable = primir.compile(model, "f32[n]")
    assert [x.condition for x in executable.report.assumes] == ["n <= 1946"]
    assert executable.run({"x": np.ones(1946, "f")})[0].max() == 2
    with pytest.raises(primir.ShapeError, match=r"assumes that int32 holds 1103515\*n exactly, but n = 1947"):
        executable.run({"x": np.ones(1947, "f")})


def test_a_division_in_a_branch_that_does_not_run_breaks_nothing():
    def model(x, y):
        return ops.zeros(x.shape[0] * 3 // y.shape[0]) if y.shape[0] > 0 else x

    feed = {"x": np.ones(2, "f"), "y": np.ones(0, "f")}
    assert primir.compile(model, "f32[n]", "f32[m]").run(feed)[0].tolist() == [1, 1]


@pytest.mark.parametrize(
    "zero",
    [
        "z = Neg(0.0)",
        "z = Mul(0.0, -3.0)",
        "z = Ceil(-0.5)",
        "z = Round(-0.25)",
        "z = Sqrt(-0.0)",
        "z = Add(-0.0, -0.0)",
        "z = Concat<axis=0>([-0.0], [-0.0])",
        "d = Cast<to=11>(-0.0); z = Cast<to=1>(d)",
        "s = Shape(e); f = Cast<to=1>(s); z = Mul(f, -2.0)",
    ],
)
def test_folding_keeps_the_sign_of_zero(zero):
    model = make_model("float[1] x, float[n] e", f"{zero}; y = Div(x, z)")
    assert set(primir.compile(model).run({"x": np.ones(1, "f"), "e": np.ones(0, "f")})[0]) == {-np.inf}


def test_tracing_keeps_the_sign_of_zero():
    signs = []
    primir.check(lambda x: signs.append(np.signbit((-Tensor(0.0)).asnumpy())) or x, "f32[1]")
    assert signs == [True]


def test_a_rounded_quotient_stays_rounded_in_a_wider_float():
    model = make_model("uint8[n] x", "s = Shape(x); f = Cast<to=1>(s); d = Div(f, 3.0); y = Cast<to=11>(d)")
    assert primir.compile(model).run({"x": np.zeros(10, np.uint8)})[0] == np.float64(np.float32(10) / np.float32(3))


@pytest.mark.parametrize("suffix", ["onnx", "mindir"])
def test_the_file_of_a_python_model_requires_what_the_model_assumes(suffix, tmp_path):
    def function(x):
        return primir.ops.zeros(int(primir.Tensor(len(x), primir.float32).item()) - len(x) + 5)

    primir.export(function, "u8[n,m]", file_name=(path := tmp_path / f"model.{suffix}"))
    executable = primir.compile(path)
    assert executable.run({"x": np.zeros((2**24, 0), np.uint8)})[0].shape == (5,)
    with pytest.raises(primir.ShapeError, match="16777217"):
        executable.run({"x": np.zeros((2**24 + 1, 0), np.uint8)})
