"""Models on which a rule can easily go wrong, against ONNX Runtime for all small sizes."""

import itertools

import numpy as np
import pytest

import primir
from tests.python.ops.departures import departure_in
from tests.python.ops.formulas import admits, agrees, sizes_of
from tests.python.ops.models import INT64_MAX, INT64_MIN, branches, make_model
from tests.python.ops.oracles import RUNTIME_ERRORS, runtime_session

INPUTS = "float[a,b] x, float[c] v"
PRELUDE = "a = Shape<end=1>(x); b = Shape<start=1>(x); c = Shape(v)"
QUOTIENT = branches("q = Div(a, c); r1 = ConstantOfShape(q)", "r0 = Identity(v)")
BROADCAST = branches("r1 = Add(x, v)", "r0 = Identity(x)")
EXTREME = branches(f"r1 = Identity([{INT64_MAX}])", f"r0 = Identity([{INT64_MIN}])")

PITFALLS = {
    "a branch guards a division": f"some = Greater(c, [0]); y = If{QUOTIENT}(some)",
    "a branch guards a broadcast": f"fits = Less(a, c); y = If{BROADCAST}(fits)",
    "branches give extreme bounds": f"less = Less(a, c); end = If{EXTREME}(less); y = Slice(x, [0], end)",
    "sizes choose an extreme bound": (
        f"n = Mul(a, b); l = GreaterOrEqual(n, c); s = Where(l, [{INT64_MAX}], [0]); "
        f"y = Slice(x, s, [-6], [0], [{INT64_MAX}])"
    ),
    "sizes choose a bound far below": f"l = Less(a, c); e = Where(l, [{-INT64_MAX}], [-1]); y = Slice(x, [-5], e)",
    "a bound is clamped to an extreme": f"e = Max(c, [{INT64_MAX - 1}]); y = Slice(x, [-2], e, [0], [3])",
    "a -1 beside a size of unproved sign": (
        "same = Equal(a, c); n = Where(same, [2], b); s = Concat<axis=0>(n, [-1]); y = Reshape(x, s)"
    ),
    "a computed -1 beside a size that may be 0": (
        "n = Sub(c, [1]); s = Concat<axis=0>(a, a, n); y = Reshape<allowzero=1>(x, s)"
    ),
    "a computed 0 copies": "n = Mod(c, [2]); s = Concat<axis=0>(n, [-1]); y = Reshape(x, s)",
    "a fraction turns out to be zero": (
        "n = Sub(c, [1]); f = Cast<to=1>(n); h = Mul(f, 0.5); one = Squeeze(v, [0]); g = Abs(h); y = NonZero(g)"
    ),
    "a range with an extreme step": f"n = Squeeze(c); y = Range(0, n, {INT64_MAX})",
    "a range with a tiny start": "n = Squeeze(c); f = Cast<to=1>(n); g = Mul(f, 8.0); y = Range(3e-12, g, 1.0)",
}


@pytest.mark.parametrize("name", PITFALLS)
def test_inference_agrees_with_every_run(name):
    body = f"{PRELUDE}; {PITFALLS[name]}"
    results = [result for node in make_model(INPUTS, body).graph.node for result in node.output]
    model = make_model(INPUTS, body, outputs=results)
    report = primir.check(model)
    session = runtime_session(model)
    compared = 0
    for a, b, c in itertools.product(range(4), repeat=3):
        feed = {"x": np.ones((a, b), np.float32), "v": np.ones(c, np.float32)}
        try:
            values = feed | dict(zip(results, session.run(None, feed), strict=True))
        except RUNTIME_ERRORS:
            continue
        if departure_in(model, values):
            continue
        binding = {"a": a, "b": b, "c": c}
        assert admits(report, binding)
        assert agrees(report.outputs[-1], values["y"], binding), binding
        compared += 1
    assert compared > 4


def test_branches_keep_a_broadcast_that_holds_outside_them():
    doubled = branches("r1 = Concat<axis=1>(sum, sum)", "r0 = Identity(sum)")
    report = primir.check(make_model(INPUTS, f"{PRELUDE}; sum = Add(x, v); l = Less(a, [2]); y = If{doubled}(l)"))
    assert sizes_of(report.outputs[-1], {"a": 1, "b": 1, "c": 3}) == (1, 6)


@pytest.mark.parametrize(
    "step",
    [
        "d{i} = Sub(n{i}, c); n{j} = Abs(d{i})",
        "d{i} = Sub(n{i}, c); n{j} = Mod<fmod=1>(d{i}, [{j}])",
        "d{i} = Add(n{i}, c); n{j} = Mul(n{i}, d{i})",
        "l{i} = Less(n{i}, c); d{i} = Sub(b, n{i}); n{j} = Where(l{i}, n{i}, d{i})",
        "d{i} = Sub(n{i}, b); s{i} = Slice(v, d{i}, n{i}); n{j} = Shape(s{i})",
    ],
)
def test_formulas_do_not_grow_without_limit(step):
    steps = "; ".join(step.format(i=i, j=i + 1) for i in range(60))
    model = make_model(INPUTS, f"{PRELUDE}; n0 = Identity(a); {steps}; y = ConstantOfShape(n60)", outputs=["y"])
    assert len(str(primir.check(model))) < 20_000
