"""Each pass on graphs that it should rewrite and on ones that only look so, on and off, against ONNX Runtime."""

import itertools
import math
from collections import Counter

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import primir
from primir._runtime import pass_names
from tests.python.ops.models import make_model
from tests.python.ops.oracles import runtime_session
from tests.python.runtime.compare import assert_same

BINDINGS = [{"n": 2, "m": 7}, {"n": 1, "m": 1}, {"n": 3, "m": 31}]


def weighted(inputs, body, weights="", outputs=("y",)):
    """`weights` is like `w:3,4 b:4`."""
    model = make_model(inputs, body, outputs=list(outputs))
    random = np.random.default_rng(1)
    for name, _, shape in (weight.partition(":") for weight in weights.split()):
        values = random.uniform(-0.5, 0.5, [int(size) for size in shape.split(",")]).astype(np.float32)
        model.graph.initializer.append(numpy_helper.from_array(np.abs(values) if name == "variance" else values, name))
    return model


def feed_for(model, binding):
    random = np.random.default_rng(2)
    feed = {}
    for value in primir.check(
        model, dims={k: v for k, v in binding.items() if f'"{k}"' in str(model.graph.input)}
    ).inputs:
        numbers = np.asarray(random.standard_normal(value.shape), np.float32)
        feed[value.name] = numbers > -1 if value.dtype == "bool" else numbers
    return feed


def steps_of(model, name, bindings=BINDINGS):
    """The ops that run with all passes on, once the results have been compared with the pass on and off."""
    session = runtime_session(model)
    executables = [primir.compile(model, threads=threads, skip=skip) for threads, skip in ((3, []), (1, [name]))]
    for binding in bindings:
        feed = feed_for(model, binding)
        expected = session.run(None, feed)
        for executable in executables:
            assert_same(executable.run(feed), expected)
    return [Counter(step.op for step in executable.profile(feed).steps) for executable in executables]


ERF = "u = Div(x, 1.4142135); e = Erf(u); s = Add(e, 1.0)"
CUBIC = "c = Pow(x, 3.0); k = Mul(c, 0.044715); a = Add(x, k); u = Mul(a, 0.7978845608); t = Tanh(u); s = Add(1.0, t)"
HALVED = "h = Mul(x, 0.5); y = Mul(h, s)"


@pytest.mark.parametrize(
    ("body", "op"),
    [
        (f"{ERF}; {HALVED}", "onnx.Gelu"),
        (f"{ERF}; p = Mul(s, x); y = Div(p, 2.0)", "onnx.Gelu"),
        ("u = Mul(0.70710678, x); e = Erf(u); s = Add(1.0, e); h = Mul(0.5, s); y = Mul(x, h)", "onnx.Gelu"),
        (f"{CUBIC}; {HALVED}", "onnx.Gelu"),
        (f"{CUBIC.replace('c = Pow(x, 3.0)', 'q = Mul(x, x); c = Mul(q, x)')}; {HALVED}", "onnx.Gelu"),
        ("s = Sigmoid(x); y = Mul(s, x)", "onnx.Swish"),
        ("u = Mul(x, 1.702); s = Sigmoid(u); y = Mul(x, s)", "onnx.Swish"),
        ("s = HardSigmoid<alpha=0.16666667>(x); y = Mul(x, s)", "HSwish"),
        ("a = Add(x, 3.0); c = Clip(a, 0.0, 6.0); p = Mul(x, c); y = Div(p, 6.0)", "HSwish"),
        (f"{ERF.replace('1.4142135', '1.41')}; {HALVED}", None),
        (f"{ERF.replace('Div(x', 'Div(z')}; {HALVED}", None),
        (f"{ERF}; h = Mul(x, 0.4); y = Mul(h, s)", None),
        (f"{ERF}; h = Mul(x, 0.5); y = Div(h, s)".replace("e, 1.0", "e, 2.0"), None),
        (f"{ERF}; h = Mul(x, [[[0.5]]]); y = Mul(h, s)", None),
        (f"{CUBIC.replace('0.044715', '0.04')}; {HALVED}", None),
        (f"{ERF.replace('e, 1.0', 'e, 1.0000005')}; {HALVED}", None),
        ("s = Sigmoid(x); t = Mul(x, 1e-30); p = Mul(s, t); y = Mul(p, 1e30)", None),
        ("s = Sigmoid(z); y = Mul(s, x)", None),
        ("s = Sigmoid(x); p = Mul(s, x); y = Add(p, s)", None),
        ("s = HardSigmoid(x); y = Mul(x, s)", None),
    ],
)
def test_activations(body, op):
    on, off = steps_of(weighted("float[n,m] x, float[n,m] z", body), "activations")
    assert (set(on) - set(off), op in off) == ({op} if op else set(), False)


CENTRED = "mean = ReduceMean(x, [-1]); d = Sub(x, mean)"
ROOT = "q = Pow(d, 2.0); v = ReduceMean(q, [-1]); e = Add(v, 0.001); r = Sqrt(e)"
AFFINE = "o = Div(d, r); p = Mul(o, g); y = Add(b, p)"


@pytest.mark.parametrize(
    ("body", "op"),
    [
        (f"{CENTRED}; {ROOT}; {AFFINE}", "LayerNorm"),
        (f"{CENTRED}; {ROOT}; i = Reciprocal(r); y = Mul(i, d)", "LayerNorm"),
        (f"d = Identity(x); {ROOT}; i = Div(1.0, r); o = Mul(d, i); y = Mul(g, o)", "RMSNorm"),
        ("q = Mul(x, x); v = ReduceMean(q, [2]); e = Add(1e-12, v); i = Pow(e, -0.5); y = Mul(x, i)", "RMSNorm"),
        ("y = RMSNormalization(x, g)", "RMSNorm"),
        (f"t = Transpose<perm=[1,0,2]>(x); d = Relu(t); {ROOT}; {AFFINE}", "RMSNorm"),
        (f"{CENTRED.replace('-1', '1')}; {ROOT}; {AFFINE}", "RMSNorm"),
        (f"{CENTRED}; {ROOT.replace('[-1]', '[1]')}; {AFFINE}", None),
        (f"{CENTRED}; {ROOT.replace('[-1]', '[1, 2]')}; {AFFINE}", None),
        (f"{CENTRED}; {ROOT.replace('2.0', '4.0')}; {AFFINE}", None),
        (f"{CENTRED}; {ROOT}; y = Div(x, r)", None),
        (f"{CENTRED}; {ROOT}; y = Mul(d, r)", None),
        (f"{CENTRED}; {ROOT.replace('0.001', 'variance')}; {AFFINE}", None),
    ],
)
def test_norms(body, op):
    on, off = steps_of(weighted("float[n,m,20] x", body, "g:20 b:20 variance:20"), "norms")
    assert [name for name in (*on, *off) if name.endswith("Norm")] == ([op] if op else [])


HALVES = "a = Slice(x, [0], [10], [-1]); b = Slice(x, [10], [99], [-1])"
TURN = "o = Neg(b); t = Concat<axis=-1>(o, a); p = Mul(x, c); q = Mul(t, s); y = Add(p, q)"


@pytest.mark.parametrize(
    ("body", "fuses"),
    [
        (f"{HALVES}; {TURN}", True),
        (f"a, b = Split<axis=2, num_outputs=2>(x); {TURN.replace('x, c', 'c, x').replace('p, q', 'q, p')}", True),
        (f"b, a = Split<axis=2, num_outputs=2>(x); {TURN}", False),
        (f"{HALVES.replace('[10], [99]', '[9], [19]')}; {TURN}", False),
        (f"a = Slice(x, [0], [99], [-1], [2]); b = Slice(x, [10], [99], [-1]); {TURN}", False),
        (f"{HALVES}; {TURN.replace('o, a', 'a, o')}", False),
        (f"z = Abs(x); {HALVES.replace('(x', '(z')}; {TURN}", False),
    ],
)
def test_rotary(body, fuses):
    on, off = steps_of(weighted("float[n,m,20] x, float[m,20] c, float[n,1,20] s", body), "rotary")
    assert (on["Rotary"], off["Rotary"]) == (fuses, 0)


HEADS = (
    "float[n,4,m,8] q, float[n,4,33,8] k, float[n,4,33,5] v, float[n,2,33,8] g, bool[m,33] keep, float[n,1,1,33] mask"
)
SCORES = "t = Transpose<perm=[0,1,3,2]>(k); s = MatMul(q, t)"
MIX = "p = Softmax(z); y = MatMul(p, v)"
REPEATED = "u = Unsqueeze(g, [2]); e = Expand(u, [1, 2, 2, 33, 8]); r = Reshape(e, [-1, 4, 33, 8])"
SHARED = "t = Transpose<perm=[0,1,3,2]>(r); z = MatMul(q, t); p = Softmax(z); y = MatMul(p, r)"


@pytest.mark.parametrize(
    ("body", "others"),
    [
        (f"{SCORES}; z = Identity(s); {MIX}", 0),
        (f"{SCORES}; d = Div(s, 2.8); w = Where(keep, d, -1e30); z = Add(mask, w); {MIX}", 0),
        (f"a = Mul(q, 0.3); t = Transpose<perm=[0,1,3,2]>(k); b = Div(t, 3.0); z = MatMul(a, b); {MIX}", 0),
        (f"{SCORES}; o = Softmax(s); bad = IsNaN(o); p = Where(bad, 0.0, o); y = MatMul(p, v)", 0),
        (f"{SCORES}; p = Softmax(s); o = MatMul(p, v); h = Transpose<perm=[0,2,1,3]>(o); y = Relu(h)", 1),
        (f"{REPEATED}; t = Transpose<perm=[0,1,3,2]>(r); z = MatMul(q, t); {MIX}", 0),
        (f"{REPEATED.replace('[2]', '[1]')}; t = Transpose<perm=[0,1,3,2]>(r); z = MatMul(q, t); {MIX}", 1),
        (f"{REPEATED}; {SHARED}", 1),
        (
            f"a = Reshape(k, [-1, 33, 8]); b = Transpose<perm=[0,2,1]>(a); t = Reshape(b, [-1, 4, 8, 33]);"
            f"z = MatMul(q, t); {MIX}",
            0,
        ),
        (f"t = Reshape(k, [0, 4, 8, 33]); z = MatMul(q, t); {MIX}", 0),
        (f"{SCORES}; p = Softmax<axis=2>(s); y = MatMul(p, v)", None),
        (f"{SCORES}; p = LogSoftmax(s); y = MatMul(p, v)", None),
        (f"{SCORES}; p = Softmax(s); o = MatMul(p, v); l = ReduceSum(p, [3]); y = Div(o, l)", None),
        (f"{SCORES}; most = ReduceMax(s, [3]); z = Sub(s, most); {MIX}", None),
    ],
)
def test_attention(body, others):
    on, off = steps_of(weighted(HEADS, body), "attention")
    assert (on["Attention"], off["Attention"]) == (others is not None, 0)
    assert others is None or on.total() == 1 + others


@pytest.mark.parametrize(
    ("factors", "sizes"),
    [
        ("1e25 1e25 1.0", (1e-25, 1e-25, 1)),
        ("1e-25 1e-25 1.0", (1e25, 1e25, 1)),
        ("1.0 1e10 1.0", (1e30, 1e-40, 1)),
        ("0.0 1.0 1e30", (1e30, 1e30, 1e-30)),
    ],
)
def test_attention_scales_its_operands_as_written(factors, sizes):
    body = "a = Mul(q, {}); b = Mul(k, {}); c = Mul(v, {}); z = MatMul(a, b); p = Softmax(z); y = MatMul(p, c)"
    model = make_model("float[2,9,9] q, float[2,9,9] k, float[2,9,9] v", body.format(*factors.split()))
    feed = {
        name: np.float32(x.astype(float) * size)
        for (name, x), size in zip(feed_for(model, {}).items(), sizes, strict=True)
    }
    q, k, v = (x.astype(float) * float(factor) for x, factor in zip(feed.values(), factors.split(), strict=True))
    powers = np.exp(q @ k)
    executable = primir.compile(model)
    assert "Attention" in [step.op for step in executable.profile(feed).steps]
    assert_same(executable.run(feed), [np.float32(powers / powers.sum(2, keepdims=True) @ v)])


@pytest.mark.parametrize(
    ("body", "op", "definition"),
    [
        (f"{ERF}; {HALVED}", "onnx.Gelu", lambda x: x * math.erfc(-x / 2**0.5) / 2),
        (f"{CUBIC}; {HALVED}", "onnx.Gelu", lambda x: x / (1 + np.exp(-((8 / np.pi) ** 0.5) * (x + 0.044715 * x**3)))),
        ("s = Sigmoid(x); y = Mul(s, x)", "onnx.Swish", lambda x: x / (1 + np.exp(-x))),
    ],
)
def test_tails_of_activations(body, op, definition):
    feed = {"x": np.float32([*np.linspace(-100, 20, 2001), 1e-30, -1e-30, 3e38, -3e38])}
    executable = primir.compile(make_model("float[n] x", body))
    assert op in [step.op for step in executable.profile(feed).steps]
    with np.errstate(over="ignore"):
        expected = [definition(x) for x in feed["x"].astype(float)]
    np.testing.assert_allclose(executable.run(feed)[0], expected, rtol=3e-5, atol=2e-43)


def test_softmax_keeps_subnormal_probabilities():
    x = np.float32([0, -87.2, -95, -102, -200, -np.inf])
    [y] = primir.compile(make_model("float[n] x", "y = Softmax(x)")).run({"x": x})
    np.testing.assert_allclose(y, np.exp(x.astype(float)), rtol=1e-6, atol=2e-45)


@pytest.mark.parametrize(("depth", "columns"), [(1, 1), (5, 17), (70, 64), (33, 150), (1600, 35)])
@pytest.mark.parametrize(
    ("body", "steps"),
    [
        ("y = MatMul(x, w)", 1),
        ("t = Transpose(u); p = MatMul(x, t); a = Add(b, p); y = Relu(a)", 1),
        ("p = MatMul(x, w); a = Add(p, b); s = Mul(b, a); h = Add(s, b); o = Add(r, h); y = Clip(o, -1.0, 0.5)", 1),
        ("p = MatMul(x, w); s = Sigmoid(p); y = Mul(p, s)", 1),
        ("f = Flatten<axis=2>(x); p = Gemm<transB=1>(f, u, b); s = Shape(r); o = Reshape(p, s); y = Add(o, r)", 1),
        ("p = MatMul(x, w); a = Relu(p); y = Add(a, r)", 2),
        ("p = MatMul(x, w); a = Add(p, b); y = Mul(a, p)", 2),
        ("p = MatMul(x, w); y = Sub(b, p)", 2),
        ("p = MatMul(x, w); a = Add(p, b); d = Sub(a, b); y = Mul(d, b)", 1),
        ("p = MatMul(x, w); c = ReduceSum(r, [2]); y = Add(p, c)", None),
    ],
)
def test_products(depth, columns, body, steps):
    inputs = f"float[n,m,{depth}] x, float[n,m,{columns}] r"
    model = weighted(inputs, body, f"w:{depth},{columns} u:{columns},{depth} b:{columns}")
    on, _ = steps_of(model, "products", [*BINDINGS, {"n": 9, "m": 41}])
    # A vector of one element is a constant, which an activation can take.
    steps = 1 if columns == 1 and steps == 2 and ", r)" not in body else steps
    # A single column hides which axis a reshape keeps, so only the results count there.
    assert steps is None or (columns == 1 and "Reshape" in body) or on.total() == steps


WINDOWS = [
    ("3,3", "pads=[1,1,1,1]"),
    ("1,1", "strides=[1,1]"),
    ("1,1", "strides=[2,1]"),
    ("1,1", "pads=[0,2,1,0]"),
    ("5,2", "strides=[2,3], pads=[4,0,0,3]"),
    ("3,3", 'strides=[2,2], auto_pad="SAME_LOWER"'),
    ("2,3", "dilations=[3,2], pads=[5,5,0,1]"),
    ("4", "dilations=[2], pads=[3,3]"),
    ("3,1,2", "strides=[1,2,1], pads=[1,0,1,1,0,0]"),
]


@pytest.mark.parametrize(("kernel", "attributes"), WINDOWS)
@pytest.mark.parametrize(
    ("channels", "filters", "groups"), [(3, 20, 1), (15, 70, 1), (5, 5, 5), (115, 115, 115), (6, 12, 6)]
)
def test_convolutions(kernel, attributes, channels, filters, groups):
    space = ",".join(["3", "9", "m"][-1 - kernel.count(",") :])
    body = f"""c = Conv<group={groups}, {attributes}>(x, w, b); o = BatchNormalization(c, b, b, b, variance)
        a = HardSwish(o); d = Conv<group={groups}, {attributes}>(x, w); s = Add(d, a); y = Relu(s)"""
    weights = f"w:{filters},{channels // groups},{kernel} b:{filters} variance:{filters}"
    on, off = steps_of(weighted(f"float[n,{channels},{space}] x", body, weights), "products")
    assert (on["DepthwiseConv"], on["Conv"], off["Conv"]) == ((2, 0, 2) if groups == filters else (0, 2, 2))
    # Other groups are left to oneDNN.
    assert (on.total() < off.total()) == (groups in (1, filters))


@pytest.mark.parametrize(("channels", "filters"), [(32, 32), (37, 70), (64, 130)])
@pytest.mark.parametrize(
    ("attributes", "fused"),
    [
        ("pads=[1,1,1,1]", 2),
        ("pads=[0,2,0,7]", 2),
        ('auto_pad="SAME_UPPER"', 2),
        ("pads=[1,1,1,1], strides=[1,2]", 0),
        ("pads=[2,2,2,2], dilations=[2,1]", 0),
    ],
)
def test_winograd(channels, filters, attributes, fused):
    body = f"""h = Mul(x, 0.1); c = Conv<{attributes}>(h, w, b); o = BatchNormalization(c, b, b, b, variance)
        a = HardSwish(o); d = Conv<{attributes}>(h, w); s = Add(d, a); y = Clip(s, 0.0, 2.0)"""
    weights = f"w:{filters},{channels},3,3 b:{filters} variance:{filters}"
    on, off = steps_of(weighted(f"float[n,{channels},13,m] x", body, weights), "winograd")
    assert (on["WinogradConv"], on["Conv"], off["Conv"]) == (fused, 2 - fused, 2)


@pytest.mark.parametrize(("external", "lookups"), [(True, 2), (False, 0)])
def test_tables(external, lookups, tmp_path):
    model = weighted("int64[n] i, int32[n] j", "y = Gather(t, i); z = Gather<axis=1>(t, j)", "t:2000,600", ["y", "z"])
    table = numpy_helper.to_array(model.graph.initializer[0])
    onnx.save(model, tmp_path / "model.onnx", save_as_external_data=external, location="weights")
    feed = {"i": np.array([1999, 0, -2, 0]), "j": np.array([599, -600, 3, 3], np.int32)}
    for skip in ([], ["tables"]):
        executable = primir.compile(tmp_path / "model.onnx", skip=skip)
        assert_same(executable.run(feed), [table[feed["i"]], table[:, feed["j"]]])
        assert [step.op for step in executable.profile(feed).steps].count("Lookup") == (0 if skip else lookups)
        with pytest.raises(primir.ShapeError, match=r"'y'.*index 2000 is out of range"):
            executable.run(feed | {"i": feed["i"] + 1})


@pytest.mark.parametrize(
    ("second", "products"),
    [("k = MatMul(x, u)", 1), ("z = Neg(x); k = MatMul(z, u)", 2), ("p = MatMul(x, u); k = Add(p, r)", 2)],
)
def test_projections(second, products):
    body = f"a = MatMul(x, w); q = Add(a, b); {second}; c = MatMul(x, t); v = Tanh(c); y = Concat<axis=2>(q, k, v)"
    model = weighted("float[n,m,300] x, float[n,m,3] r", body, "w:300,130 b:130 u:300,3 t:300,64", ["y", "v"])
    on, off = steps_of(model, "projections")
    assert (on["MatMul"], off["MatMul"]) == (products, 3)


@pytest.mark.parametrize(
    ("body", "steps"),
    [
        ("a = Mul(x, r); b = Sin(a); c = Less(b, z); d = Where(c, a, 2.0); y = Sub(d, x)", 1),
        (
            "t = Transpose<perm=[1,0,2]>(x); u = Transpose<perm=[1,0,2]>(z);"
            "a = Abs(t); b = Add(a, u); y = Max(b, t, u)",
            1,
        ),
        ("e = Exp(r); a = Mul(x, e); y = Neg(a)", 2),
        ("a = Abs(x); b = Exp(a); s = ReduceMax(a, [2]); y = Div(b, s)", 3),
        ("v0 = Neg(x); " + "; ".join(f"v{i + 1} = Add(v{i}, z)" for i in range(20)) + "; y = Abs(v20)", 2),
    ],
)
def test_chains(body, steps):
    on, off = steps_of(weighted("float[n,m,600] x, float[n,m,600] z, float[m,1] r", body), "chains")
    assert on.total() == steps < off.total()


@pytest.mark.parametrize("perm", list(itertools.permutations(range(4))))
@pytest.mark.parametrize("shape", ["[0, -1]", "[0, 0, -1]", "[-1, 2]", "[0, 1, -1, 1]", "[0, 2, -1, 1]"])
def test_layout(perm, shape):
    body = f"t = Transpose<perm={list(perm)}>(x); r = Reshape(t, {shape}); y = Sin(r)"
    on, off = steps_of(weighted("float[2,4,m,2] x", body), "layout")
    assert "Transpose" not in on and "Transpose" in off


@pytest.mark.parametrize("name", [*pass_names(), "all"])
def test_any_pass_can_be_skipped(name):
    body = f"""w = Transpose(v); f = MatMul(z, w); x = Cast<to=1>(f); {ERF}; h = Mul(x, 0.5); g = Mul(h, s)
        idle = Exp(g)
        t = Transpose<perm=[0,2,1]>(g); a = MatMul(g, t); p = Softmax(a); o = MatMul(p, g); same = MatMul(p, g)
        both = Add(o, same); sizes = Shape(z); rows = Slice(sizes, [0], [1]); rest = Neg([1])
        flat = Concat<axis=0>(rows, rest); y = Reshape(both, flat)"""
    on, off = steps_of(weighted("float[n,m,6] z", body, "v:9,6"), name)
    assert name != "all" or on.total() < off.total()


def test_an_unknown_pass_is_bad_usage():
    with pytest.raises(primir.UsageError, match=r"no pass called 'fast', only .*attention"):
        primir.compile(weighted("float[n] x", "y = Neg(x)"), skip=["fast"])


def test_a_product_of_empty_tensors():
    model = weighted(
        "float[n,3,m] x",
        "c = Conv<pads=[1,1]>(x, w); t = Transpose<perm=[0,2,1]>(c); y = MatMul(t, u)",
        "w:4,3,1 u:4,2",
    )
    executable = primir.compile(model)
    assert executable.run({"x": np.ones((0, 3, 5), np.float32)})[0].shape == (0, 7, 2)
    assert executable.run({"x": np.ones((1, 3, 0), np.float32)})[0].tolist() == [[[0, 0], [0, 0]]]


def test_packed_weights_follow_their_parameters():
    from primir import nn

    net = nn.SequentialCell(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.ReLU(), nn.Flatten(), nn.Dense(100, 2))
    executable = primir.compile(net, "f32[2,3,5,5]")
    [name] = (value.name for value in executable.report.inputs)
    random = np.random.default_rng(0)
    x = random.standard_normal((2, 3, 5, 5), np.float32)
    for parameter in net.get_parameters():
        parameter.set_data(primir.Tensor(random.uniform(0.1, 1, parameter.shape).astype(np.float32)))
        assert_same(executable.run({name: x}), [net(primir.Tensor(x)).asnumpy()])
