"""Small graphs for what the differential test has found."""

import numpy as np
import pytest

import primir
from tests.python.ops.formulas import admits, sizes_of
from tests.python.ops.models import make_model
from tests.python.ops.oracles import runtime_session


@pytest.mark.parametrize(
    ("attributes", "shape"),
    [
        ("inverse=0", (2, 0, 2)),
        ("inverse=1", (2, 0, 2)),
        ("onesided=1", (0, 0, 1)),
        ("onesided=1, inverse=1", (0, 1, 2)),
    ],
)
def test_a_transform_with_an_empty_result_needs_no_samples(attributes, shape):
    model = make_model(f"float[b,n,{shape[2]}] x", f"y = DFT<{attributes}>(x)")
    feed, binding = {"x": np.ones(shape, np.float32)}, {"b": shape[0], "n": shape[1]}
    (expected,) = runtime_session(model).run(None, feed)
    report = primir.check(model)
    assert admits(report, binding)
    assert sizes_of(report.outputs[0], binding) == primir.compile(model).run(feed)[0].shape == expected.shape


def test_a_fused_embedding_of_an_empty_batch_has_any_length():
    inputs = "int32[b,s] ids, float[9,4] words, float[3,4] positions, float[4] gamma"
    body = 'y, count = com.microsoft.EmbedLayerNormalization(ids, "", words, positions, "", gamma, gamma)'
    model = make_model(inputs, body)
    model.opset_import.add(domain="com.microsoft", version=1)
    assert [admits(primir.check(model), {"b": b, "s": 4}) for b in (0, 1)] == [True, False]
    assert not primir.check(model, dims={"s": 4}, raise_on_error=False).ok
