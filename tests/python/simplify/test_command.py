import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest

import primir
from primir._driver.simplify import compare
from primir.onnx import simplify
from tests.python.ops.models import branches, make_model
from tests.python.ops.oracles import runtime_session
from tests.python.simplify.test_passes import operators

CHAIN = "a = Relu(x); b = Identity(a); s = Shape(b); c = Cast<to=1>(s); y = Mul(b, c)"


def command(*words):
    return subprocess.run(
        [Path(sys.executable).with_name("primir"), "simplify", *words], capture_output=True, text=True
    )


def with_weights(path):
    weights = np.arange(6000, dtype=np.float32).reshape(2000, 3)
    model = make_model("float[n,3] x", "t = Transpose(w); p = MatMul(x, t); i = Identity(p); y = Add(i, b)")
    model.graph.initializer.extend(map(onnx.numpy_helper.from_array, (weights, weights[None, :, 0]), "wb"))
    onnx.save(model, path, save_as_external_data=True, location="weights.bin")
    return weights.sum(1) + weights[:, 0]


@pytest.mark.parametrize("output", ["in/model.onnx", "in/small.onnx", "small.onnx"])
def test_external_weights_stay_external_and_within_reach(tmp_path, output):
    (tmp_path / "in").mkdir()
    wanted = with_weights(tmp_path / "in/model.onnx")
    done = command(tmp_path / "in/model.onnx", "-o", tmp_path / output)
    assert (done.returncode, done.stderr, done.stdout.count("same for")) == (0, "", 3)
    assert (tmp_path / output).stat().st_size < 1000
    assert operators(onnx.load(tmp_path / output).graph) == "MatMul Add"
    got = onnxruntime.InferenceSession(tmp_path / output).run(None, {"x": np.ones((1, 3), np.float32)})
    np.testing.assert_array_equal(got[0][0], wanted)


def test_a_model_without_its_weights_is_simplified_and_not_compared(tmp_path):
    with_weights(tmp_path / "model.onnx")
    (tmp_path / "weights.bin").unlink()
    done = command(tmp_path / "model.onnx", "-o", tmp_path / "small.onnx")
    assert done.returncode == 0
    assert "not compared" in done.stderr
    assert operators(onnx.load(tmp_path / "small.onnx", load_external_data=False).graph) == "Transpose MatMul Add"


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["--skip", "all"], 2, "the passes are: branches"),
        (["--keep", "q"], 2, "no value called 'q'"),
        (["--outputs", "q"], 2, "cannot cut at 'q'"),
        (["--dim", "q=1"], 2, "no input has a size called 'q'"),
        (["--input", "x=i64[n]"], 1, "Mul"),
        (["--value", "q=1"], 2, "no input called 'q'"),
        (["--value", "x=[[1.0]]"], 2, "has the shape"),
    ],
)
def test_nothing_is_written_after_an_error(tmp_path, words, status, message):
    onnx.save(make_model("float[n] x", CHAIN), tmp_path / "model.onnx")
    done = command(tmp_path / "model.onnx", "-o", tmp_path / "small.onnx", *words)
    assert (done.returncode, message in done.stderr, (tmp_path / "small.onnx").exists()) == (status, True, False)


def test_names_and_metadata_stay():
    model = make_model("float[n] x", CHAIN)
    model.doc_string, model.graph.doc_string, model.graph.node[0].name = "model", "graph", "first"
    model.graph.node[0].metadata_props.add(key="line", value="7")
    model.metadata_props.add(key="licence", value="MIT")
    model.graph.value_info.extend(onnx.helper.make_tensor_value_info(name, 1, ["n"]) for name in "ab")
    result = simplify(model)
    assert (result.graph.node[0], result.graph.doc_string) == (model.graph.node[0], "graph")
    assert list(result.graph.value_info) == model.graph.value_info[:1]
    for each in (model, result):
        each.ClearField("graph")
    assert result == model


def test_options():
    model = make_model("float[n] x", CHAIN)
    fixed = simplify(model, dims={"n": 3})
    assert operators(fixed.graph) == "Relu Mul"
    assert fixed.graph.input[0].type.tensor_type.shape.dim[0].dim_value == 3
    assert operators(simplify(model, "x=f32[3]", skip=["constants"]).graph) == "Relu Shape Cast Mul"
    assert simplify(model, keep=["b"]).graph.node[0].output == ["b"]
    assert onnx.load_from_string(simplify(model.SerializeToString())) == simplify(model)
    part = simplify(model, inputs=["a"], outputs=["c"])
    assert operators(part.graph) == "Shape Cast"
    assert runtime_session(part).run(["c"], {"a": np.zeros(4, np.float32)}) == [4]


@pytest.mark.parametrize(
    "wrong", ["y = Add(x, 1.1)", "a = Add(x, 1.0); y = Slice(a, [0], [4])", "a = Add(x, 1.0); y = Reshape(a, [1])"]
)
def test_the_comparison_notices_other_values_other_shapes_and_a_refusal(wrong):
    original, result = (make_model("float[n] x", body).SerializeToString() for body in ("y = Add(x, 1.0)", wrong))
    with pytest.raises(primir.ModelError, match="the simplified model"):
        compare(original, result, (), None)


def test_the_comparison_takes_both_branches_of_a_flag():
    original, result = (
        make_model("float[2] x, bool c", f"y = If{branches('r1 = Relu(x)', other)}(c)").SerializeToString()
        for other in ("r0 = Neg(x)", "r0 = Exp(x)")
    )
    with pytest.raises(primir.ModelError, match="other results"):
        compare(original, result, (), None)


@pytest.mark.parametrize(
    ("words", "shapes"), [(["--inputs", "a", "--outputs", "c"], "a[1]"), (["--value", "x=[1.5,-2]"], "no inputs")]
)
def test_a_part_and_a_model_with_values_are_compared_too(tmp_path, words, shapes):
    onnx.save(make_model("float[n] x", CHAIN), tmp_path / "model.onnx")
    done = command(tmp_path / "model.onnx", "-o", tmp_path / "small.onnx", *words)
    assert (done.returncode, done.stderr) == (0, "")
    assert f"same for  {shapes}\n" in done.stdout


@pytest.mark.parametrize("specs", [(), ("mask=f32[1,total]",)])
def test_the_comparison_finds_sizes_for_each_branch_although_a_label_is_wrong(specs):
    choice = branches("k = Concat<axis=1>(cache, x); r1 = Concat<axis=0>(k, mask)", "r0 = Concat<axis=0>(x, mask)")
    model = make_model("float[1,seq] x, float[1,seq] mask, float[1,past] cache, bool c", f"y = If{choice}(c)")
    samples = compare(model.SerializeToString(), model.SerializeToString(), specs, None).samples
    assert [sample.rpartition("c=")[2] for sample in samples] == ["true"] * 3 + ["false"] * 3


def test_the_comparison_finds_sizes_that_the_model_takes():
    model = make_model("float[n] x", "y = Reshape(x, [-1, 48])").SerializeToString()
    assert compare(model, model, (), None).samples == ("x[48]",)
