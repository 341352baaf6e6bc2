"""The real architectures go from ONNX to ONNX."""

import onnx
import onnxruntime
import pytest

import primir
from benchmarks import corpus
from tests.python.onnx_export.exporting import assert_annotated, conditions, export, signature
from tests.python.runtime.test_corpus import assert_close


def run(path, feeds):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    return [session.run(None, feed) for feed in feeds]


def exact(values):
    """A size that depends on data has no lasting name."""
    return [
        (name, dtype, [size for size in shape if "unk" not in str(size)]) for name, dtype, shape in signature(values)
    ]


@pytest.mark.parametrize(("number", "name"), list(enumerate(corpus.model_names())))
def test_types_requirements_and_results_survive(number, name, corpus_folder, tmp_path):
    truth = corpus.load_truth(corpus_folder / f"{name}.onnx")
    source = corpus.materialize(corpus_folder / f"{name}.onnx", tmp_path)
    try:
        written = export(source, tmp_path / "out.onnx", opset=(17, 19, 21)[number % 3], external_weights=True)
        onnx.checker.check_model(written, full_check=True)
        assert_annotated(onnx.load(written, load_external_data=False).graph)
        before, after = primir.check(source), primir.check(written)
        assert not after.diagnostics
        assert signature(after.inputs) == signature(before.inputs)
        assert exact(after.outputs) == exact(before.outputs)
        assert conditions(after) == conditions(before)
        feeds = [corpus.make_inputs(truth, truth.bindings[0])]
        for ours, theirs in zip(run(written, feeds), run(source, feeds), strict=True):
            assert_close(ours, theirs)
    finally:
        for weights in tmp_path.glob("*.weights"):
            weights.unlink()
