"""The elements that inference follows through small tensors, against ONNX Runtime's."""

import numpy as np
import pytest

import primir
from tests.python.ops.formulas import admits, sizes_of
from tests.python.ops.models import INT64_MAX, branches, make_model
from tests.python.ops.oracles import runtime_session

OFFSET = 2**40
# `s` is [n, m], `d` is [n - 3, m - 4] and so has either sign, and `f` is half of `d` as a float.
PRELUDE = "s = Shape(x); d = Sub(s, [3, 4]); whole = Cast<to=1>(d); f = Mul(whole, 0.5); less = Less(d, 0)"
GRID = "column = Unsqueeze(s, [1]); grid = Add(column, [0, 10, 20])"

EXACT = [
    *(f"y = {op}(d)" for op in ("Abs", "Identity", "Neg", "Sign", "Cast<to=6>", "Cast<to=9>")),
    *(f"y = {op}(f)" for op in ("Abs", "Ceil", "Floor", "Neg", "Relu", "Round", "Sign", "Cast<to=9>", "Cast<to=11>")),
    *(f"y = {op}(d, [2, -3])" for op in ("Add", "Sub", "Mul", "Div", "Mod", "Mod<fmod=1>", "Min", "Max")),
    *(f"y = {op}(f, [0.5, -2.0])" for op in ("Add", "Sub", "Mul", "Div", "Mod<fmod=1>", "Min", "Max", "Sum")),
    *(f"y = {op}(d, [1, -1])" for op in ("Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual")),
    *(f"y = {op}(f, [0.5, -1.0])" for op in ("Equal", "Less", "GreaterOrEqual")),
    *(f"odd = Mod(s, 2); b = Cast<to=9>(odd); y = {op}(less, b)" for op in ("And", "Or", "Xor")),
    *(f"y = Reduce{kind}(d)" for kind in ("Sum", "Prod", "Min", "Max")),
    *(f"{GRID}; y = {node}" for node in ("Transpose(grid)", "Flatten(grid)", "Reshape(grid, [3, -1])")),
    *(f"{GRID}; y = {node}" for node in ("Gather<axis=1>(grid, [[2], [-3]])", "Slice(grid, [2], [-9], [1], [-2])")),
    *(f"{GRID}; y = {node}" for node in ("Concat<axis=1>(grid, column)", "Tile(grid, [1, 2])")),
    f"{GRID}; first, y = Split<axis=1>(grid, [1, 2])",
    "y = Expand(d, [3, 1])",
    "y = Not(less)",
    "y = Where(less, s, [7])",
    "y = Where(less, f, 2.5)",
    "y = Clip(d, -1, 2)",
    "y = Pow(d, [2, 3])",
    "y = Pow([256.0, 0.0, 1.0], 0.5)",
    "y = CastLike(f, s)",
    "y = Size(x)",
    "p = Add(s, 1); y = Div(d, p)",
    "p = Add(s, 1); y = Mod(d, p)",
    "p = Sub([-1], s); y = Mod<fmod=1>(d, p)",
    "third = Div(whole, 3.0); y = Ceil(third)",
    "n = Gather(s, 0); end = Add(n, 5); y = Range(n, end, 2)",
    "y = ConstantOfShape<value=int64[1] {5}>([2, 2])",
    "y = Sqrt([16.0, 2.0])",
    "y = Reciprocal([0.25, 3.0])",
    "y = Mul([200.0, 260.0], 1.6)",
    "y = Cast<to=1>([16777217])",
    f"n = Gather(less, 0); y = If{branches('r1 = Neg(d)', 'r0 = Identity(s)')}(n)",
]
# A formula would be wrong here, since the op rounds or wraps around.
OPEN = [
    "y = Mul(whole, 0.1)",
    "y = Pow([255.99998, 2.0], 0.5)",
    "big = Add(whole, 16777216.0); y = Sub(big, 16777216.0)",
    "third = Div(whole, 49.0); y = Mul(third, 49.0)",
    "y = Cast<to=2>(d)",
    "big = Mul(d, 100); y = Cast<to=3>(big)",
    "big = Mul(d, 1000000000); y = Cast<to=6>(big)",
    f"big = Add(s, {INT64_MAX}); y = Less(big, 0)",
    f"big = Mul(s, {2**62}); y = Sign(big)",
    "narrow = Cast<to=13>(s); one = Cast<to=13>(1); below = Sub(narrow, one); y = Less(below, narrow)",
]


def inferred_and_real(body):
    """The elements of `y` in quarters, for many sizes. They are shown to primir as the sizes of a result."""
    quarters = f"{PRELUDE}; {body}; wide = Cast<to=11>(y); scaled = Mul(wide, float64:4); q = Cast<to=7>(scaled)"
    session = runtime_session(make_model("float[n,m] x", quarters, outputs=["q"]))
    count = session.run(None, {"x": np.zeros((1, 1), np.float32)})[0].size
    shown = "; ".join(f"e{i} = Gather(sizes, [{i}]); r{i} = ConstantOfShape(e{i})" for i in range(count))
    probe = f"{quarters}; flat = Reshape(q, [-1]); sizes = Add(flat, {OFFSET}); {shown}"
    model = make_model("float[n,m] x", probe, outputs=[f"r{i}" for i in range(count)])
    symbolic = primir.check(model)
    for n, m in zip(range(9), (0, 7, 1, 4, 8, 2, 5, 3, 6), strict=True):
        binding = {"n": n, "m": m}
        real = (session.run(None, {"x": np.zeros((n, m), np.float32)})[0].ravel() + OFFSET).tolist()
        for report in (symbolic, primir.check(model, dims=binding)):
            assert admits(report, binding)
            yield [sizes_of(output, binding)[0] for output in report.outputs], real


@pytest.mark.parametrize("body", EXACT)
def test_elements_are_followed(body):
    for inferred, real in inferred_and_real(body):
        assert inferred == real


@pytest.mark.parametrize("body", OPEN)
def test_elements_are_dropped_where_a_formula_would_be_wrong(body):
    for inferred, real in inferred_and_real(body):
        assert all(element in (None, truth) for element, truth in zip(inferred, real, strict=True))
