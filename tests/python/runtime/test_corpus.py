"""The real architectures, with seeded weights, against ONNX Runtime."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper

import primir
from benchmarks import corpus
from benchmarks.run_speed import SIZES


def up_to_first_top_k(path):
    """Near-ties come out of a TopK in either order, so a copy is made whose outputs are what goes into one."""
    model = onnx.load(path, load_external_data=False)
    nodes = model.graph.node
    first = next(i for i, node in enumerate(nodes) if node.op_type == "TopK")
    del nodes[first:]
    used = {name for node in nodes for name in node.input}
    model.graph.ClearField("output")
    model.graph.output.extend(
        helper.make_empty_tensor_value_info(name) for node in nodes for name in node.output if name not in used
    )
    onnx.save(model, cut := path.with_name("cut.onnx"))
    return cut


def assert_close(ours, theirs):
    for result, expected in zip(ours, theirs, strict=True):
        assert (result.dtype, result.shape) == (expected.dtype, expected.shape)
        np.testing.assert_allclose(result, expected, rtol=0, atol=1e-3 * np.abs(expected.astype(float)).max(initial=0))


@pytest.fixture
def weighted(corpus_folder, tmp_path):
    yield lambda name: corpus.materialize(corpus_folder / f"{name}.onnx", tmp_path)
    for weights in tmp_path.glob("*.weights"):
        weights.unlink()


@pytest.mark.parametrize("name", corpus.model_names())
def test_one_executable_matches_onnx_runtime_at_every_binding(name, corpus_folder, weighted):
    truth = corpus.load_truth(corpus_folder / f"{name}.onnx")
    whole = weighted(name)
    has_top_k = any(node.op_type == "TopK" for node in onnx.load(whole, load_external_data=False).graph.node)
    compared = up_to_first_top_k(whole) if has_top_k else whole
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = onnxruntime.InferenceSession(compared, options, providers=["CPUExecutionProvider"])
    executable, debugged = primir.compile(compared), primir.compile(whole, debug=True)
    folded = primir.compile(whole) if has_top_k else None

    for binding in truth.bindings:
        feed = corpus.make_inputs(truth, binding)
        results, node_by_node = executable.run(feed), debugged.run(feed)
        assert_close(results, session.run(None, feed))
        if folded is None:
            assert_close(results, node_by_node)
        else:
            assert [(y.dtype, y.shape[1:]) for y in folded.run(feed)] == [(y.dtype, y.shape[1:]) for y in node_by_node]
    if name in SIZES:
        executable.run(corpus.make_inputs(truth, SIZES[name]))
        assert executable.memory_use.peak_live <= executable.memory_use.arena <= 1.1 * executable.memory_use.peak_live
