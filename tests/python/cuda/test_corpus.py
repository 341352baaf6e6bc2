"""The real architectures give the CPU's results: on the stand-in at their smallest sizes, and on a GPU at all."""

import onnx
import pytest

import primir
from benchmarks import corpus
from tests.python.cuda.stand_in import IS_REAL
from tests.python.runtime.test_corpus import assert_close, up_to_first_top_k, weighted  # noqa: F401


@pytest.mark.parametrize("name", corpus.model_names())
def test_one_executable_matches_the_cpu(name, corpus_folder, weighted):  # noqa: F811
    truth = corpus.load_truth(corpus_folder / f"{name}.onnx")
    whole = weighted(name)
    has_top_k = any(node.op_type == "TopK" for node in onnx.load(whole, load_external_data=False).graph.node)
    compared = up_to_first_top_k(whole) if has_top_k else whole
    on_cpu, on_gpu = primir.compile(compared), primir.compile(compared, device="cuda")
    feeds = sorted(
        (corpus.make_inputs(truth, binding) for binding in truth.bindings),
        key=lambda feed: sum(x.size for x in feed.values()),
    )
    for feed in feeds if IS_REAL else feeds[:1]:
        assert_close(on_gpu.run(feed), on_cpu.run(feed))
    if has_top_k:
        found, expected = (primir.compile(whole, device=device).run(feeds[0]) for device in ("cuda", "cpu"))
        assert [(y.dtype, y.shape[1:]) for y in found] == [(y.dtype, y.shape[1:]) for y in expected]
