"""One body serves all calls of a function. ONNX Runtime runs both forms."""

import onnx
import pytest

from primir.onnx import simplify
from tests.python.simplify.test_passes import checked, operators

HEADS = """F(x) => (y) { front = Shape<end = 1>(x)  back = Constant<value_ints = [2, -1]>()
                         target = Concat<axis = 0>(front, back)  y = Reshape(x, target) }"""
WIDTH = "F(x) => (y) { s = Shape<start = 1>(x)  c = Cast<to = 1>(s)  y = Mul(x, c) }"


def with_function(calls, function, opset=18):
    return onnx.parser.parse_model(f"""<ir_version: 10, opset_import: ["": 18, "own": 1]>
        main (float[n, 4] x, float[m, 6] z) => (y, w) {{ {calls} }}
        <domain: "own", opset_import: ["": {opset}]> {function}""")


@pytest.mark.parametrize(
    ("calls", "function", "left"),
    [
        ("y = own.F(x)  w = own.F(z)", HEADS, "Reshape"),
        ("y = own.F(x)  w = own.F(y)", WIDTH, "Mul"),
        ("y = own.F(x)  w = own.F(z)", WIDTH, "Shape Cast Mul"),
        (
            "y = own.F<slope = 0.5>(x)  w = own.F<slope = 0.25>(z)",
            """F<slope>(x) => (y) { a = LeakyRelu<alpha: float = @slope>(x)  b = LeakyRelu<alpha: float = @slope>(x)
                                    c = Exp(x)  d = Add(a, b)  y = Identity(d) }""",
            "LeakyRelu Add",
        ),
        (
            "y = own.F<order = [0, 1]>(x)  w = own.F<order = [1, 0]>(z)",
            "F<order>(x) => (y) { a = Transpose<perm: ints = @order>(x)  y = Transpose<perm = [1, 0]>(a) }",
            "Transpose Transpose",
        ),
        (
            "y = own.F<gain = 1.0>(x)  w = own.F<gain = 3.0>(x)",
            "F<gain>(x) => (y) { k = Constant<value_float: float = @gain>()  a = Mul(x, k)  y = Relu(a) }",
            "Mul Relu",
        ),
        (
            "y = own.F(x)  w = Neg(z)",
            """F(x) => (y) { s = Shape<start = 1>(x)  four = Constant<value_ints = [4]>()  c = Equal(s, four)
                y = If(c) <then_branch = a () => (p) <float k = {2}> { p = Mul(x, k) },
                           else_branch = b () => (q) { q = Neg(x) }> }""",
            "Mul",
        ),
    ],
)
def test_what_holds_for_all_calls_is_used(calls, function, left):
    assert operators(checked(with_function(calls, function)).functions[0]) == left


def test_a_call_that_the_checker_cannot_see_leaves_the_function_general():
    hidden = "w = own.Unknown<body = g () => (r) { r = own.F(z) }>()"
    assert operators(simplify(with_function(f"y = own.F(x)  {hidden}", WIDTH)).functions[0]) == "Shape Cast Mul"


def test_a_function_that_nothing_calls_stays():
    result = simplify(with_function("y = Relu(x)  w = Neg(z)", "F(x) => (y) { a = Conv()  y = Identity(a) }"))
    assert operators(result.functions[0]) == "Conv"


def test_a_function_of_an_early_opset_gets_no_constant_node_of_integers():
    model = with_function("y = own.F(k)  w = Neg(x)", "F(x) => (y) { y = Shape(x) }", opset=8)
    model.opset_import[0].version = 8
    model.graph.initializer.append(onnx.helper.make_tensor("k", onnx.TensorProto.FLOAT, [2], [1, 2]))
    assert operators(checked(model).functions[0]) == "Shape"


def test_a_function_keeps_to_its_own_opset():
    gelu = """F(x) => (y) { r = Constant<value_float = 1.4142135>()  one = Constant<value_float = 1.0>()
        half = Constant<value_float = 0.5>()  d = Div(x, r)  e = Erf(d)  a = Add(e, one)  m = Mul(x, a)
        y = Mul(m, half) }"""
    model = with_function("y = own.F(x)  w = own.F(z)", gelu, opset=19)
    model.opset_import[0].version = 20
    assert operators(checked(model).functions[0]) == "Div Erf Add Mul Mul"
