"""Declared types as claims, unknown ops, and how errors are reported."""

import json

import pytest
from google.protobuf import text_format
from onnx import TensorProto, helper

import primir
from tests.python.formats.models import diagnostics, inferred_types, output_shapes, parse


@pytest.mark.parametrize("declared", [["n", 4], [1, 3], ["n + 1", 3], ["n"], ["n", "n"]])
def test_a_contradicted_shape_is_a_warning_and_the_inferred_one_wins(declared):
    model = parse("(float[n, 3] x) => (y) { y = Relu(x) }")
    model.graph.output[0].type.CopyFrom(helper.make_tensor_type_proto(TensorProto.FLOAT, declared))
    assert diagnostics(model) == [("warning", "y")]
    assert inferred_types(model)["y"] == ("float32", ["n", 3])


@pytest.mark.parametrize("declared", ["[n, 3]", "[?, ?]", "[-1, 3]", "[rows, columns]", "[]"])
def test_a_claim_that_may_hold_is_no_warning(declared):
    assert diagnostics(parse(f"(float[n, 3] x) => (float{declared} y) {{ y = Relu(x) }}")) == []


def test_a_claim_that_the_requirements_make_true_is_no_warning():
    assert (
        diagnostics(parse("(float[n, 2] x, float[m, 2] z) => (float[m, 4] y) { y = Concat <axis = 1> (x, z) }")) == []
    )


def test_a_contradicted_dtype_is_an_error_only_for_an_output():
    assert diagnostics(parse("(float[3] x) => (y) <int64[3] a> { a = Relu(x)  y = Neg(a) }")) == [("warning", "a")]
    with pytest.raises(TypeError, match=r"output 'y'.*int64.*float32"):
        primir.check(parse("(float[3] x) => (int64[3] y) { y = Relu(x) }"))


def test_only_a_tensor_contradicts_a_declared_sequence():
    assert diagnostics(parse("(float[3] x) => (seq(float[3]) y) { y = Relu(x) }")) == [("error", "y")]
    model = parse("(seq(float[3]) x) => (seq(float[3]) y) { y = Identity(x) }")
    assert primir.onnx.infer_shapes(model) == model


def test_many_stale_shapes_are_summed_up():
    claims = ", ".join(f"float[1] v{i}" for i in range(1, 100))
    nodes = " ".join(f"v{i + 1} = Relu(v{i})" for i in range(100))
    report = primir.check(parse(f"(float[n] v0) => (v100) <{claims}> {{ {nodes} }}"))
    shown = len(report.diagnostics) - 1
    assert shown < 10 and f"{99 - shown} more" in report.diagnostics[-1].message


@pytest.mark.parametrize("op", ["custom.Mystery", "custom.Relu", "Mystery"])
def test_an_unknown_op_gives_one_warning_and_checking_goes_on(op):
    model = parse(f"(float[n] x) => (y, z) {{ a = {op}(x)  b, c = {op} <k = 1> (a)  y = Add(b, c)  z = Neg(x) }}")
    report = primir.check(model)
    assert diagnostics(model) == [("warning", "a")]
    assert op in report.diagnostics[0].message
    assert output_shapes(model) == [None, ("n",)]
    assert report.summary == "ok: 4 nodes, 4 of 5 values left unchecked"


def test_the_declared_type_of_an_unknown_result_is_not_relied_on():
    model = parse("(float[3] x) => (y) <float[7] a> { a = custom.Op(x)  y = Concat <axis = 0> (a, x) }")
    assert output_shapes(model) != [(10,)]


def test_an_error_after_an_unknown_op_is_found():
    model = parse("(float[2] x, float[3] z) => (a, y) { a = custom.Op(x)  y = Add(x, z) }")
    assert diagnostics(model) == [("warning", "a"), ("error", "y")]


def test_an_opset_from_the_future_is_a_warning():
    report = primir.check(parse("(float[3] x) => (y) { y = Relu(x) }", opset=99))
    [warning] = report.diagnostics
    assert "opset 99" in warning.message and report.outputs[0].shape == (3,)


def test_independent_errors_come_in_one_run_without_a_cascade():
    model = parse("""(float[2, 3] x, float[5, 7] w, int64[3] i) => (y) {
        product = MatMul(x, w)
        mixed = Add(x, i)
        lost = Relu(ghost)
        odd = Softmax <axis = "last"> (x)
        a = Transpose(product)
        y = Sum(a, mixed, lost, odd)
    }""")
    assert sorted(diagnostics(model)) == [("error", name) for name in ("lost", "mixed", "odd", "product")]


def test_an_error_gives_the_op_the_node_and_the_operands():
    model = parse("(float[2, 3] x, float[5, 7] w) => (y) { [head] y = MatMul(x, w) }")
    with pytest.raises(primir.ShapeError) as raised:
        primir.check(model)
    assert all(part in str(raised.value) for part in ("MatMul 'head'", "float32[2, 3]", "float32[5, 7]"))
    assert not raised.value.report.ok


HOSTILE = "a\nok: forged\x1b[2J{}%s'\"\u202e__import__('os')"


def hostile_model():
    """Every name is HOSTILE, or starts with it. The model has an error, a warning and a requirement."""
    model = parse("""(float[NAME] NAMEx, float[2] NAMEz, float[3] NAMEw) => (NAMEa, NAMEb, NAMEc, NAMEd) {
        [NAME] NAMEa = Add(NAMEx, NAMEz)
        NAMEb = Add(NAMEz, NAMEw)
        NAMEc = custom.NAME <NAME = "NAME"> (NAMEx)
        NAMEd = Resize <mode = "NAME"> (NAMEx, "", NAMEw)
    }""")
    escaped = "".join(f"\\{byte:03o}" for byte in HOSTILE.encode())
    text = str(model).replace("NAME", escaped).replace('"main"', f'"{escaped}"')
    return text_format.Parse(text, type(model)())


@pytest.mark.parametrize("command", [["check"], ["show"], ["infer", "-o", "out.onnx"], ["check", "--dim", "k=1"]])
def test_hostile_names_stay_text(cli, save, command):
    result = cli(*command, save(hostile_model()))
    lines = (result.stdout + result.stderr).split("\n")
    assert any("forged" in line for line in lines)
    assert [line for line in lines if not line.isprintable() or line.lstrip().startswith("ok: forged")] == []


def test_json_holds_hostile_names_as_they_are(cli, save):
    report = json.loads(cli("check", "--json", save(hostile_model())).stdout)
    assert report["inputs"][0] == {"name": HOSTILE + "x", "dtype": "float32", "shape": [HOSTILE]}
    assert report["requires"][0]["where"] == HOSTILE


@pytest.mark.parametrize("command", [["check"], ["check", "--json"], ["show"]])
def test_names_need_not_be_utf8(cli, save, command):
    model = parse("(float[QQQ] QQQx) => (QQQy) { [QQQ] QQQy = Relu(QQQx) }")
    result = cli(*command, save(model.SerializeToString().replace(b"QQQ", b"\xff\xfeQ")))
    assert result.returncode == 0 and "Qy" in result.stdout
