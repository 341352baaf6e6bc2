"""Sub-graphs, and graphs that are long, wide or deep."""

import itertools

import numpy as np
import onnx
import pytest
from onnx import helper

import primir
from benchmarks.corpus import evaluate
from tests.python.formats.models import diagnostics, output_shapes, parse, run, stated_types

NESTED = """(float[n, 6] x, float[n, 2] z, bool c, bool d) => (float[] y, float[] other) {
    y, other = If <
        then_branch = outer () => (float[] a, float[] a2) <int64[3] target = {0, 2, 3}> {
            local = Neg(late)
            a2 = Identity(z)
            a = If <then_branch = inner () => (float[] b) { r = Reshape(local, target)  b = Flatten(r) },
                    else_branch = inner2 () => (float[] b) { b = Concat <axis = 1> (z, z, z) }> (d)
        },
        else_branch = outer2 () => (float[] a, float[] a2) { a2 = Abs(z)  a = Abs(x) }> (c)
    late = Relu(x)
}"""


def branch(node, name):
    return helper.get_node_attr_value(node, f"{name}_branch")


def test_nested_branches_capture_values_of_every_level():
    model = parse(NESTED)
    assert diagnostics(model) == []
    assert output_shapes(model) == [("n", 6), ("n", 2)]
    outer = branch(primir.onnx.infer_shapes(model).graph.node[0], "then")
    assert stated_types(outer)["local"] == ("float32", ["n", 6])
    assert stated_types(branch(outer.node[2], "then"))["r"] == ("float32", ["n", 2, 3])


def test_a_branch_that_sizes_choose_gives_a_formula():
    model = parse("""(float[n] x) => (float[] y) <int64 four = {4}> {
        size = Size(x)
        large = Greater(size, four)
        y = If <then_branch = yes () => (float[] a) { a = Concat <axis = 0> (x, x) },
                else_branch = no () => (float[] b) { b = Relu(x) }> (large)
    }""")
    [(size,)] = output_shapes(model)
    for n in (0, 1, 4, 5, 9):
        assert evaluate(size, {"n": n}) == len(run(model, x=np.zeros(n, np.float32))[0])


def test_what_one_branch_needs_is_no_requirement_of_the_model():
    model = parse("""(float[n] x, float[3] z, bool c) => (y) {
        y = If <then_branch = yes () => (a) { a = MatMul(x, z) }, else_branch = no () => (b) { b = MatMul(z, z) }> (c)
    }""")
    assert primir.check(model).requires == ()


@pytest.mark.parametrize(
    ("then_nodes", "else_nodes", "where"),
    [
        ("a = Not(x)", "b = Relu(x)", "a"),
        ("a = Relu(x)", "b = Relu(a)", "b"),
        ("a = Relu(y)", "b = Relu(x)", "y"),
    ],
    ids=["dtype inside", "name of the other branch", "cycle through the branch"],
)
def test_a_fault_in_a_branch_is_reported_once(then_nodes, else_nodes, where):
    model = parse(f"""(float[2, 3] x, bool c) => (y) {{
        y = If <then_branch = yes () => (a) {{ {then_nodes} }}, else_branch = no () => (b) {{ {else_nodes} }}> (c)
    }}""")
    assert diagnostics(model) == [("error", where)]


def test_data_may_avoid_one_faulty_branch_but_not_two():
    text = """(float[n, 3] x, bool c) => (y) {{
        y = If <then_branch = yes () => (a) {{ a = MatMul(x, x) }}, else_branch = no () => (b) {{ b = {} }}> (c)
    }}"""
    model = parse(text.format("Neg(x)"))
    assert diagnostics(model, n=2) == [("warning", "a")]
    assert diagnostics(parse(text.format("MatMul(x, x)")), n=2) == [("error", "a"), ("error", "b")]
    x = np.ones((2, 3), np.float32)
    executable = primir.compile(model, dims={"n": 2})
    np.testing.assert_array_equal(executable.run({"x": x, "c": np.array(False)}), run(model, x=x, c=np.array(False)))
    with pytest.raises(primir.ShapeError, match="If 'y': the condition chooses a branch that cannot run"):
        executable.run({"x": x, "c": np.array(True)})


def chosen_by_size(test, then_nodes, else_nodes):
    return parse(f"""(float[n] x, float[m] z) => (y) <int64[1] start = {{0}}, int64[1] four = {{4}}> {{
        size = Shape(x)
        c = {test}(size, four)
        y = If <then_branch = yes () => (a) {{ {then_nodes} }}, else_branch = no () => (b) {{ {else_nodes} }}> (c)
    }}""")


@pytest.mark.parametrize(
    ("test", "then_nodes", "formula"),
    [
        ("Greater", "a = Slice(x, start, four)", "min(n, 4)"),
        ("Less", "a = ConstantOfShape(four)", "max(n, 4)"),
        ("Equal", "a = ConstantOfShape(four)", "n"),
    ],
)
def test_the_formula_of_a_branch_is_short(test, then_nodes, formula):
    assert output_shapes(chosen_by_size(test, then_nodes, "b = Neg(x)")) == [(formula,)]


def test_what_a_branch_that_sizes_choose_needs_holds_only_there():
    [needed] = primir.check(chosen_by_size("Greater", "k = MatMul(x, z)  a = Mul(x, k)", "b = Neg(x)")).requires
    assert needed.where == "k"
    for n, m in itertools.product(range(7), repeat=2):
        assert evaluate(needed.condition, {"n": n, "m": m}) == (n <= 4 or n == m)


def nested_ifs(depth):
    model = parse("(float[n] x, bool c) => (v0) {}")
    graph = model.graph
    for level in range(depth):
        node = graph.node.add(op_type="If", input=["c"], output=[f"v{level}"])
        node.attribute.add(name="else_branch", type=onnx.AttributeProto.GRAPH).g.output.add(name="x")
        graph = node.attribute.add(name="then_branch", type=onnx.AttributeProto.GRAPH).g
        graph.output.add(name=f"v{level + 1}")
    graph.node.add(op_type="Relu", input=["x"], output=[f"v{depth}"])
    return model


def test_deep_nesting_is_followed_up_to_a_limit():
    assert output_shapes(nested_ifs(30)) == [("n",)]
    with pytest.raises(ValueError, match="nested"):
        primir.check(nested_ifs(200))


@pytest.mark.parametrize("order", [list, reversed])
def test_a_long_chain(order):
    length = 100_000
    model = parse(f"(float[n, 3] v0) => (v{length}) {{}}")
    for i in order(range(length)):
        model.graph.node.add(op_type="Relu", input=[f"v{i}"], output=[f"v{i + 1}"])
    graph = primir.onnx.infer_shapes(model).graph
    assert len(graph.value_info) == length - 1
    assert graph.output[0].type == graph.input[0].type
