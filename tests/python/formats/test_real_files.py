"""However a tool has saved a model, the result is that of the clean file."""

import random

import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper

import primir
from benchmarks import corpus


def embedded(model, path):
    onnx.save(model, path)


def all_external(model, path):
    onnx.save(model, path, save_as_external_data=True, size_threshold=0, convert_attribute=True, location="data")


def annotated_by_onnx(model, path):
    onnx.save(onnx.shape_inference.infer_shapes(model, data_prop=True), path)


def typed_fields(model, path):
    constants = [attribute.t for node in model.graph.node for attribute in node.attribute if attribute.HasField("t")]
    for tensor in (*model.graph.initializer, *constants):
        values = numpy_helper.to_array(tensor)
        if values.size < 10_000:
            tensor.CopyFrom(helper.make_tensor(tensor.name, tensor.data_type, tensor.dims, values.flatten()))
    onnx.save(model, path)


def shuffled_without_names(model, path):
    nodes = random.Random(0).sample(list(model.graph.node), len(model.graph.node))
    del model.graph.node[:]
    model.graph.node.extend(nodes)
    for node in model.graph.node:
        node.ClearField("name")
    onnx.save(model, path)


def defaults_spelt_out(model, path):
    model.opset_import[0].domain = "ai.onnx"
    model.opset_import.add(domain="ai.onnx.ml", version=3)
    for node in model.graph.node:
        node.domain = "ai.onnx"
        node.doc_string = f"File net.py, in {node.name}"
    onnx.save(model, path)


def initializers_as_inputs(model, path):
    model.ir_version = 3
    model.graph.input.extend(
        helper.make_tensor_value_info(t.name, t.data_type, t.dims) for t in model.graph.initializer
    )
    onnx.save(model, path)


def optimized_by_onnxruntime(model, path):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(path)
    onnxruntime.InferenceSession(model.SerializeToString(), options)


@pytest.fixture(scope="module", params=["bilstm_tagger", "llama_dynamo_kv", "squeezenet1_1"])
def original(request, corpus_folder, tmp_path_factory):
    clean = corpus_folder / f"{request.param}.onnx"
    return primir.check(clean), corpus.materialize(clean, tmp_path_factory.mktemp(request.param))


@pytest.mark.parametrize(
    "write",
    [
        embedded,
        all_external,
        annotated_by_onnx,
        typed_fields,
        shuffled_without_names,
        defaults_spelt_out,
        initializers_as_inputs,
        optimized_by_onnxruntime,
    ],
)
def test_the_result_is_that_of_the_clean_file(original, write, tmp_path):
    expected, with_weights = original
    write(onnx.load(with_weights), tmp_path / "model.onnx")
    report = primir.check(tmp_path / "model.onnx")
    assert (report.inputs, report.outputs, report.diagnostics) == (expected.inputs, expected.outputs, ())
    assert {needed.condition for needed in report.requires} == {needed.condition for needed in expected.requires}
    assert report.summary.endswith("every shape exact")
