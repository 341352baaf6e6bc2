"""An ONNX file that is exported as ONNX keeps what it says beside its computation."""

import os

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper

import primir
from primir import Tensor
from tests.python.ops.models import branches, make_model

each_opset = pytest.mark.parametrize("opset", [None, 13, 21], ids=["unstated", "same", "converted"])
FEED = {"x": np.float32([[0.3, -1, 2]])}


def described():
    body = "[lift] h = Mul(x, w); [test] g = Greater(h, t); [find] found = NonZero(g); [twice] y = Concat<axis=0>(h, h)"
    model = make_model("float[n,3] x, float[1] t", body, opset=13, outputs=[])
    graph = model.graph
    for node in graph.node:
        node.ClearField("domain")
    graph.input[0].type.tensor_type.shape.dim[0].dim_param = "batch size"
    graph.input[0].type.tensor_type.shape.dim[0].denotation = "DATA_BATCH"
    graph.input[0].doc_string = "scores"
    graph.output.append(helper.make_tensor_value_info("found", TensorProto.INT64, [2, "count"], "where they pass"))
    graph.output.append(helper.make_tensor_value_info("y", TensorProto.FLOAT, ["rows", 3]))
    graph.initializer.extend(
        [numpy_helper.from_array(np.float32([1, 2, 3]), "w"), numpy_helper.from_array(np.float32([0.5]), "t")]
    )
    graph.initializer[0].doc_string, graph.node[0].doc_string, graph.doc_string = "gains", "scales", "a filter"
    helper.set_metadata_props(graph.node[1], {"layer": "head"})
    helper.set_metadata_props(graph, {"stage": "2"})
    helper.set_model_props(model, {"names": "cat,dog", "license": "MIT"})
    model.doc_string, model.domain, model.model_version = "detects", "org.example", 7
    model.producer_name, model.producer_version = "maker", "3.1"
    onnx.checker.check_model(model, full_check=True)
    return model


def exported(model, tmp_path, *specs, **options):
    path = tmp_path / "net.onnx"
    onnx.save(model, path)
    primir.export(path, *specs, file_name=path, **options)
    onnx.checker.check_model(path, full_check=True)
    assert primir.check(path).diagnostics == primir.check(model).diagnostics
    return onnx.load(path)


def results(model, feed):
    return [y.tolist() for y in onnxruntime.InferenceSession(model.SerializeToString()).run(None, feed)]


@each_opset
def test_descriptions_and_names_stay(opset, tmp_path):
    before = described()
    after = exported(before, tmp_path, opset=opset)
    for field in ("doc_string", "domain", "model_version", "producer_name", "producer_version", "metadata_props"):
        assert getattr(after, field) == getattr(before, field)
    for field in ("name", "doc_string", "metadata_props", "input", "output", "node"):
        assert getattr(after.graph, field) == getattr(before.graph, field)
    assert {x.name: x.doc_string for x in after.graph.initializer} == {"w": "gains", "t": ""}
    assert (after.opset_import[0].version, after.ir_version) == (opset or 13, 10)
    assert {value.name for value in after.graph.value_info} == {"h", "g"}


@each_opset
def test_an_input_keeps_its_default(opset, tmp_path):
    before = described()
    after = exported(before, tmp_path, opset=opset)
    for feed in (FEED, FEED | {"t": np.float32([0.1])}):
        assert results(after, feed) == results(before, feed)


@each_opset
def test_nothing_is_derived_from_a_default(opset, tmp_path):
    model = make_model("float[6] x, int64[2] shape, float unused", "r = Reshape(x, shape); y = Shape(r)", opset=13)
    model.graph.initializer.append(numpy_helper.from_array(np.int64([2, 3]), "shape"))
    model.graph.initializer.append(numpy_helper.from_array(np.float32(1), "unused"))
    after, feed = exported(model, tmp_path, opset=opset), {"x": np.ones(6, "f")}
    assert [value.name for value in after.graph.input] == ["x", "shape", "unused"]
    assert (results(after, feed), results(after, feed | {"shape": np.int64([6, 1])})) == ([[2, 3]], [[6, 1]])


def test_what_has_no_other_form_stays_as_it_is(tmp_path):
    model = make_model("float[n] x", "s = SequenceConstruct(x, x); y = test.Own<gain=2.0>(x)", outputs=["s"])
    primir.export(model, file_name=tmp_path / "net.onnx")
    after = onnx.load(tmp_path / "net.onnx")
    assert (after.graph.node, after.opset_import) == (model.graph.node, model.opset_import)


def test_training_info_is_kept_or_refused(tmp_path):
    model = described()
    model.training_info.add().algorithm.name = "step"
    with pytest.raises(primir.ShapeError, match="training_info"):
        primir.export(model, file_name=tmp_path / "net.onnx", opset=21)
    assert not list(tmp_path.iterdir())
    assert exported(model, tmp_path).training_info == model.training_info


@pytest.mark.parametrize("opset", [None, 21])
def test_weights_move_in_and_out_from_every_place(opset, tmp_path):
    model = make_model(
        "bool c, float[256] x",
        f"k = Constant(); a = Add(x, k); y = If{branches('r1 = Add(a, u)', 'r0 = Add(a, v)')}(c)",
        13,
    )
    values = [np.full(256, number, "f") for number in (1, 10, 100)]
    model.graph.node[0].attribute.append(helper.make_attribute("value", numpy_helper.from_array(values[0])))
    model.graph.node[2].attribute[0].g.initializer.append(numpy_helper.from_array(values[1], "u"))
    model.graph.initializer.append(helper.make_tensor("v", TensorProto.FLOAT, [256], values[2]))
    (tmp_path / "a").mkdir()
    onnx.save(model, tmp_path / "a/net.onnx", save_as_external_data=True, location="data", convert_attribute=True)
    for name, external in (("inside", False), ("outside", True)):
        primir.export(
            tmp_path / "a/net.onnx", file_name=tmp_path / name / "net.onnx", opset=opset, external_weights=external
        )
        assert (os.path.getsize(tmp_path / name / "net.onnx") < 1024) == external
        session = onnxruntime.InferenceSession(tmp_path / name / "net.onnx")
        sums = [session.run(None, {"c": np.array(c), "x": np.zeros(256, "f")})[0].mean() for c in (True, False)]
        assert sums == [11, 101]


@each_opset
def test_a_checkpoint_replaces_the_weights(opset, cli, save, tmp_path):
    model = make_model("float[300] x", "y = Mul(x, w)", opset=13)
    model.graph.initializer.append(numpy_helper.from_array(np.ones(300, "f"), "w"))
    primir.save_checkpoint({"w": Tensor(np.full(300, 5, "f"))}, tmp_path / "new.ckpt")
    options = ["--opset", str(opset)] if opset else []
    assert cli("export", save(model), "--checkpoint", "new.ckpt", "-o", "out.onnx", *options).returncode == 0
    assert results(onnx.load(tmp_path / "out.onnx"), {"x": np.ones(300, "f")}) == [[5] * 300]


def test_the_command_makes_the_folder_of_its_output(cli, save, tmp_path):
    assert cli("export", save(make_model("float[n] x", "y = Neg(x)")), "-o", "new/out.onnx").returncode == 0
    assert [node.op_type for node in onnx.load(tmp_path / "new/out.onnx").graph.node] == ["Neg"]


@pytest.mark.parametrize("command", ["export", "infer"])
def test_stated_requirements_follow_a_renamed_size(command, cli, tmp_path):
    def limited(x):
        assert len(x) <= 8
        return -x

    primir.export(limited, "f32[n]", file_name=tmp_path / "a.onnx")
    cli(command, "a.onnx", "--input", "x=f32[length]", "-o", "b.onnx")
    report = primir.check(tmp_path / "b.onnx")
    assert ([x.condition for x in report.requires], report.diagnostics) == (["length <= 8"], ())
