"""Values that the caller gives to small inputs."""

import json

import numpy as np
import onnx
import pytest

import primir
from tests.python.formats.models import parse, run

MERGED = """(float[n,2] x, bool[1] use_cache) => (float[?,?] y) {
    y = If(use_cache) <
        then_branch = a () => (float[?,?] out) { out = Concat<axis=0>(x, x) },
        else_branch = b () => (float[?,?] out) { out = Transpose(x) }> }"""
FILLED = "(int64[2] size, float gain) => (y) { zeros = ConstantOfShape(size) y = Add(zeros, gain) }"


@pytest.mark.parametrize(("value", "shape"), [(True, ("2*n", 2)), ([False], (2, "n")), (np.array([True]), ("2*n", 2))])
def test_a_value_decides_a_branch(value, shape):
    model, x = parse(MERGED), np.float32([[1, 2], [3, 4], [5, 6]])
    executable = primir.compile(model, values={"use_cache": value})
    assert [given.name for given in executable.report.inputs] == ["x"]
    assert executable.report.outputs[0].shape == shape
    np.testing.assert_array_equal(executable.run({"x": x})[0], run(model, x=x, use_cache=np.reshape(value, 1))[0])


@pytest.mark.parametrize("ir_version", [3, 8])
def test_a_value_replaces_a_default(ir_version):
    model = parse(FILLED, ir_version=ir_version)
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.int64([1, 1]), "size"))
    executable = primir.compile(model, values={"size": (2, 3), "gain": 2})
    assert executable.report.outputs[0].shape == (2, 3)
    np.testing.assert_array_equal(executable.run({})[0], np.full((2, 3), 2, np.float32), strict=True)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"sizes": 1}, "no input called 'sizes'"),
        ({"size": 1}, r"has the shape \[2\]"),
        ({"size": [1, 2, 3]}, r"has the shape \[2\]"),
        ({"size": [1, 2.5]}, "cannot hold 2.5"),
        ({"gain": 1e300}, "cannot hold"),
        ({"size": [1, [2]]}, "equal lengths"),
        ({"gain": "high"}, "must be a bool"),
    ],
)
def test_a_value_must_fit(values, message):
    with pytest.raises(primir.UsageError, match=message):
        primir.check(parse(FILLED), values=values)


def test_a_python_model_refuses_values():
    with pytest.raises(primir.UsageError, match="ONNX"):
        primir.check(lambda x: x, "f32[n]", values={"x": 1})


@pytest.mark.parametrize("command", ["infer", "export"])
def test_a_file_that_is_written_holds_the_value(cli, save, tmp_path, command):
    model, x = parse(MERGED), np.float32([[1, 2], [3, 4], [5, 6]])
    assert cli(command, save(model), "--value", "use_cache=false", "-o", "out.onnx").returncode == 0
    np.testing.assert_array_equal(run(onnx.load(tmp_path / "out.onnx"), x=x)[0], x.T)


def test_why_and_costs_reach_into_the_branch(cli, save):
    path = save(parse(MERGED))
    assert cli("why", path, "out", "--value", "use_cache=false").stdout.startswith("out  float32[2, n]\n")
    assert "Concat" in cli("why", path, "out", "--value", "use_cache=true").stdout
    assert "left out" in cli("show", path).stdout
    assert "left out" not in cli("show", path, "--value", "use_cache=true").stdout
    printed = cli("check", save(parse(FILLED)), "--value", "size=[4,5]", "--json").stdout
    assert json.loads(printed)["outputs"][0]["shape"] == [4, 5]


def test_external_weights_are_still_found(tmp_path):
    model, weight = parse("(float gain) => (y) { y = Mul(w, gain) }"), np.arange(600, dtype=np.float32)
    model.graph.initializer.append(onnx.numpy_helper.from_array(weight, "w"))
    onnx.save(model, tmp_path / "model.onnx", save_as_external_data=True, location="weights")
    np.testing.assert_array_equal(primir.compile(tmp_path / "model.onnx", values={"gain": 0.5}).run({})[0], weight / 2)
