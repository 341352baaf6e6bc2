"""Fixed sizes, values and cuts, and what the file declares afterwards."""

import numpy as np
import onnx
import pytest

import primir
from primir.onnx import simplify
from tests.python.ops.oracles import runtime_session
from tests.python.simplify.test_passes import operators

CHOICE = """(float[n, 3] x, bool flag) => (float[n, 3] y) {
    y = If(flag) <then_branch = a () => (float[n, 3] p) { p = Relu(x) },
                  else_branch = b () => (float[n, 3] q) { q = Neg(x) }> }"""


def parse(graph, version=10, opset=18, requires=None):
    model = onnx.parser.parse_model(f'<ir_version: {version}, opset_import: ["": {opset}, "own": 1]> g {graph}')
    if requires:
        onnx.helper.set_model_props(model, {"labels": "cat", "primir.requires": "\n".join(requires)})
    return model


def declared(infos):
    return {
        info.name: [dim.dim_param or dim.dim_value or None for dim in info.type.tensor_type.shape.dim] for info in infos
    }


@pytest.mark.parametrize(("version", "opset"), [(3, 8), (10, 18)])
@pytest.mark.parametrize(("flag", "left", "wanted"), [(True, "Relu", [0, 0, 2]), (False, "Neg", [1, 0, -2])])
def test_a_value_takes_the_place_of_its_input(version, opset, flag, left, wanted):
    result = simplify(parse(CHOICE, version, opset), values={"flag": flag})
    onnx.checker.check_model(result, full_check=True)
    assert (operators(result.graph), declared(result.graph.input)) == (left, {"x": ["n", 3]})
    assert runtime_session(result).run(None, {"x": np.float32([[-1, 0, 2]])})[0].tolist() == [wanted]


def test_a_value_replaces_a_default_and_may_be_an_output():
    model = parse("(float[n] x, float k = {2}) => (float[n] y, float k) { y = Mul(x, k) }")
    result = simplify(model, values={"k": 5})
    onnx.checker.check_model(result, full_check=True)
    assert runtime_session(result).run(None, {"x": np.float32([3])}) == [15, 5]


CACHED = """(float[b, seq] x, float[b, past] cache) => (float[b, ?] y, float[b, seq] r) {
    y = Concat<axis = 1>(cache, x)  r = Relu(x) }"""
STATED = ["past + seq <= 1024\tRequire\tnet.py:7", "b <= 8\tRequire\tnet.py:9"]


@pytest.mark.parametrize(
    ("specs", "options", "wanted"),
    [
        ((), {}, ["past + seq <= 1024", "b <= 8"]),
        ((), {"dims": {"seq": 24}}, ["past <= 1000", "b <= 8"]),
        ((), {"dims": {"seq": 1, "past": 5, "b": 2}}, []),
        (("x=f32[b,new]",), {}, ["new + past <= 1024", "b <= 8"]),
        ((), {"outputs": ["r"]}, ["b <= 8"]),
    ],
)
def test_stated_requirements_follow_the_inputs(specs, options, wanted):
    result = simplify(parse(CACHED, requires=STATED), *specs, **options)
    report = primir.check(result)
    assert (sorted(needed.condition for needed in report.requires), report.diagnostics) == (sorted(wanted), ())
    assert {needed.where for needed in report.requires} <= {"net.py:7", "net.py:9"}
    assert result.metadata_props[0].value == "cat"
    assert simplify(result) == result


def test_sizes_that_break_a_stated_requirement_are_refused():
    with pytest.raises(primir.ShapeError, match="b <= 8"):
        simplify(parse(CACHED, requires=STATED), dims={"b": 9}, compare=False)


def test_fixing_a_size_keeps_what_the_file_declares():
    model = parse("""(float[n, m] x) => (float[n, total] y) <float[n, m] a, float[n, 7] b> {
        a = Relu(x)  b = own.Unknown(a)  y = Concat<axis = 1>(a, x) }""")
    model.graph.output[0].type.tensor_type.shape.dim[1].dim_param = "m + m + n - n"
    model.graph.output.append(model.graph.value_info[1])
    result = simplify(model, dims={"n": 2})
    assert declared(result.graph.value_info) == {"a": [2, "m"], "b": ["n", 7]}
    assert declared(result.graph.output) == {"y": [2, "2*m"], "b": ["n", 7]}


def test_other_input_types_leave_no_stale_declaration():
    result = simplify(parse(CHOICE), "x=f64[2,width]")
    onnx.checker.check_model(result, full_check=True)
    assert declared(result.graph.output) == {"y": [2, None]}
    feed = {"x": np.ones((2, 5)), "flag": np.array(False)}
    np.testing.assert_array_equal(runtime_session(result).run(None, feed)[0], -feed["x"], strict=True)


def test_a_size_in_a_sequence_is_fixed_too():
    model = parse("(seq(float[n]) s, float[n] x) => (float[n] y) { y = Relu(x) }")
    item = simplify(model, dims={"n": 4}).graph.input[0].type.sequence_type.elem_type
    assert item.tensor_type.shape.dim[0].dim_value == 4


@pytest.mark.parametrize(("output", "inner"), [("float[?, ?] y", ", float[3, 2] a"), ("float[6] y", "")])
def test_a_false_declaration_is_mended_before_a_constant_shows_it(output, inner):
    model = parse(f"""(float[6] x) => ({output}) <int64[2] t = {{2, 3}}{inner}> {{
        u = Abs(t)  a = Reshape(x, u)  y = Relu(a) }}""")
    onnx.checker.check_model(simplify(model), full_check=True)


def test_what_is_cut_off_does_not_narrow_the_part():
    model = parse("""(float[n, m] x) => (float[n, 1] y) <float[2, 1] w = {1, 2}, float[n, m] a> {
        a = Relu(x)  y = MatMul(a, w) }""")
    part = simplify(model, outputs=["a"])
    assert (declared(part.graph.output), list(part.graph.value_info)) == ({"a": ["n", "m"]}, [])


def test_a_faulty_end_can_be_cut_off():
    model = parse("(float[n, 3] x) => (y) <float[2, 1] w = {1, 2}> { a = Relu(x)  y = MatMul(a, w) }")
    assert declared(simplify(model, outputs=["a"]).graph.output) == {"a": [None, 3]}


def test_a_cut_behind_an_unknown_operator_takes_the_declared_type():
    graph = "(float[n] x) => (float[n, 4] y) {} {{ a = own.Unknown(x)  y = Relu(a) }}"
    part = simplify(parse(graph.format("<float[n, 4] a>")), inputs=["a"])
    assert (operators(part.graph), declared(part.graph.input)) == ("Relu", {"a": ["n", 4]})
    with pytest.raises(primir.UsageError, match="its rank is not known"):
        simplify(parse(graph.format("")), inputs=["a"])


def test_a_value_that_a_node_shards_keeps_its_name():
    model = parse("(float[n] x) => (float[n] y) { a = Identity(x)  y = Relu(a) }", version=11)
    model.configuration.add(name="pair", num_devices=2)
    model.graph.node[1].device_configurations.add(configuration_id="pair").sharding_spec.add(tensor_name="a")
    assert simplify(model).graph.node[-1] == model.graph.node[1]
