"""Real architectures after ONNX Runtime's optimisers and quantisers: every type is exact, and the results agree."""

import numpy as np
import onnx
import pytest

import primir
from benchmarks import corpus
from tests.python.domains import tools
from tests.python.ops.oracles import runtime_session


@pytest.mark.parametrize(
    ("name", "steps", "expected"),
    [
        ("bert_opset11", "optimize_transformer", "Attention EmbedLayerNormalization SkipLayerNormalization"),
        (
            "bert_opset11",
            "optimize_transformer quantize_dynamically optimize_graph",
            "QAttention DynamicQuantizeMatMul",
        ),
        ("llama_dynamo_kv", "optimize_graph", "FusedMatMul QuickGelu"),
        ("unet", "optimize_graph", "FusedConv"),
        ("unet", "optimize_layout", ""),
        ("unet", "quantize_statically optimize_layout", "QLinearConcat"),
        ("bilstm_tagger", "quantize_dynamically", "DynamicQuantizeLSTM"),
    ],
)
def test_every_value_is_exact(name, steps, expected, tmp_path):
    if "transformer" in steps:
        pytest.importorskip("sympy")
    for suffix in (".onnx", ".truth.json"):
        (tmp_path / name).with_suffix(suffix).write_bytes(corpus.files()[name + suffix])
    truth = corpus.load_truth(tmp_path / name)
    feeds = [(binding, corpus.make_inputs(truth, binding)) for binding in truth.bindings[:2]]
    path = corpus.materialize(tmp_path / f"{name}.onnx", tmp_path / "weighted")
    for step in steps.split():
        getattr(tools, step)(path, path := tmp_path / f"{step}.onnx", feeds[0][1])
    assert {node.op_type for node in onnx.load(path).graph.node} >= set(expected.split())
    assert tools.compare(path, feeds) == set()
    # The blocked layout only checks.
    if steps == "optimize_layout":
        return
    feed = feeds[0][1]
    theirs = runtime_session(onnx.load(path)).run(None, feed)
    for ours, expected in zip(primir.compile(path, threads=1).run(feed), theirs, strict=True):
        # A code that is rounded the other way spreads through the later layers.
        assert np.abs(ours - expected).max() <= (1e-2 if "quantize" in steps else 1e-5) * np.abs(expected).max()
