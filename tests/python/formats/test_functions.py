"""The functions that a model defines for itself."""

import numpy as np
import onnx
import onnx.parser
import pytest

import primir
from tests.python.formats.models import diagnostics, dims_of, output_shapes, run

X = np.arange(12, dtype=np.float32).reshape(2, 6)


def model_of(nodes, *functions, outputs="y"):
    header = '<ir_version: 10, opset_import: ["" : 18, "local" : 1]>'
    return onnx.parser.parse_model(f"{header} main (float[n, 6] x) => ({outputs}) {{ {nodes} }} {' '.join(functions)}")


def function(text, opset=18, more=""):
    return f'<domain: "local", opset_import: ["" : {opset}, "local" : 1] {more}> {text}'


JOIN = function("Join <along: int = 1> (a) => (b) { b = Concat <axis: int = @along> (a, a) }")
CALLS = {
    "attributes and defaults": (
        ["p = local.Join <along = 0> (x)  y = local.Join(p)", JOIN],
        ("2*n", 12),
    ),
    "attribute passed on": (
        [
            "y = local.Twice <k = 0> (x)",
            function("Twice <k> (a) => (b) { c = local.Join <along: int = @k> (a)  b = local.Join(c) }"),
            JOIN,
        ],
        ("2*n", 12),
    ),
    "attribute left out": (
        ["y = local.Flat(x)", function("Flat <k> (a) => (b) { b = Flatten <axis: int = @k> (a) }")],
        ("n", 6),
    ),
    "tensor attribute": (
        [
            "y = local.Scale <by = float[2, 1, 1] {2, 3}> (x)",
            function("Scale <by> (a) => (b) { k = Constant <value: tensor = @by> ()  b = Mul(a, k) }"),
        ],
        (2, "n", 6),
    ),
    "optional inputs": (
        [
            'top = Constant <value_float = 4.0> ()  p = local.Limit(x, "", top)  y = local.Limit(p)',
            function("Limit (a, low, high) => (b) { b = Clip(a, low, high) }"),
        ],
        ("n", 6),
    ),
    "two outputs": (
        ["y, w = local.Both(x)", function("Both (a) => (b, c) { b = Transpose(a)  c = Neg(a) }")],
        (6, "n"),
    ),
    "overloads": (
        [
            "p = local.Turn:twice(x)  y = local.Turn(p)",
            function("Turn (a) => (b) { b = Transpose(a) }"),
            function("Turn (a) => (b) { b = Concat <axis = 0> (a, a) }", more=', overload: "twice"'),
        ],
        (6, "2*n"),
    ),
    "loop inside": (
        [
            "y = local.Repeat <k = 0> (x)",
            function("""Repeat <k> (a) => (b) { trips = Constant <value_int = 2> ()
                b = Loop <body = step (int64 i, bool c, s) => (bool again, next) {
                    again = Identity(c)  next = local.Join <along: int = @k> (s) }> (trips, "", a) }"""),
            JOIN,
        ],
        ("4*n", 6),
    ),
}


@pytest.mark.parametrize(("parts", "shape"), CALLS.values(), ids=CALLS)
def test_a_call(parts, shape, tmp_path):
    model = model_of(*parts)
    assert diagnostics(model) == []
    assert output_shapes(model) == [shape]
    [expected] = run(model, x=X)
    primir.export(model, file_name=str(tmp_path / "again.onnx"), file_format="ONNX", opset=18)
    for [found] in (
        primir.compile(model).run({"x": X}),
        run(onnx.load(tmp_path / "again.onnx"), x=X),
        run(primir.onnx.infer_shapes(model), x=X),
    ):
        np.testing.assert_array_equal(found, expected, strict=True)


def test_a_function_has_its_own_opset():
    model = model_of("y = local.Lift(x)", function("Lift (a) => (b) { b = Unsqueeze <axes = [0]> (a) }", opset=11))
    assert output_shapes(model) == [(1, "n", 6)]


def test_a_function_states_the_types_on_which_its_calls_agree():
    inner = function("F <k> (a) => (b) { same = Neg(a)  b = Concat <axis: int = @k> (same, a) }")
    model = model_of("y = local.F <k = 0> (x)  w = local.F <k = 1> (x)", inner, outputs="y, w")
    annotated = primir.onnx.infer_shapes(model)
    assert {value.name: dims_of(value) for value in annotated.functions[0].value_info} == {"same": ["n", 6]}
    assert primir.onnx.infer_shapes(annotated) == annotated


def test_faults_and_requirements_name_the_call_and_the_inner_node():
    model = model_of(
        "y = local.Outer(x)",
        function("Outer (a) => (b) { b = local.Square(a) }"),
        function("Square (c) => (d) { d = MatMul(c, c) }"),
    )
    [needed] = primir.check(model).requires
    assert (needed.condition, needed.op, needed.where) == ("n == 6", "MatMul", "y/Outer/b/Square/d")
    assert diagnostics(model, n=5) == [("error", "y/Outer/b/Square/d")]


@pytest.mark.parametrize(
    ("parts", "where", "says"),
    [
        (["y = local.Join(x, x)", JOIN], "y", "2 inputs"),
        (["y, w = local.Join(x)", JOIN], "y", "2 outputs"),
        (["y = local.Join <along = 1.5> (x)", JOIN], "y/Join/b", "must be of type INT"),
        (["y = local.F(x)", function("F (a) => (b) { b = Neg(x) }")], "y/F/b", "'x' is not defined"),
        (["y = local.F(x)", function("F (a) => (b) { c = Neg(a) }")], "y/F/b", "nothing defines it"),
        (["y = local.Join(x)", JOIN, function("Join (a) => (b) { b = Neg(a) }")], "y", "twice"),
        (
            [
                "y = local.F(x)",
                function("F (a) => (b) { b = local.G(a) }"),
                function("G (a) => (b) { b = local.F(a) }"),
            ],
            "y",
            "F calls G calls F",
        ),
    ],
)
def test_a_faulty_call(parts, where, says):
    [error] = primir.check(model_of(*parts), raise_on_error=False).diagnostics
    assert (error.severity, error.where) == ("error", where)
    assert says in error.message


def nest(depth, body):
    levels = [function(f"F{i + 1} (a) => (b) {{ {body.format(f'local.F{i}')} }}") for i in range(depth)]
    return model_of(f"y = local.F{depth}(x)", function("F0 (a) => (b) { b = Neg(a) }"), *levels)


def test_expansion_has_limits():
    twice = "c = {0}(a)  b = {0}(c)"
    assert output_shapes(nest(8, twice)) == output_shapes(nest(30, "b = {}(a)")) == [("n", 6)]
    with pytest.raises(primir.ShapeError, match="1,000,000 nodes"):
        primir.check(nest(30, twice))
    with pytest.raises(primir.ShapeError, match="nested more than 32"):
        primir.check(nest(5000, "b = {}(a)"))
