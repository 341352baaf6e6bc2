"""A decoder block of the fused operators, with a cache and a table of positions."""

import numpy as np
import pytest

import primir
from tests.python.ops.models import make_model
from tests.python.ops.oracles import runtime_session
from tests.python.runtime.compare import assert_same

INPUTS = "float[1,seq,16] x, float[1,2,past,8] keys, float[1,2,past,8] values, float[32,4] cos, float[32,4] sin"
BODY = """
    new = Shape<start=1, end=2>(x); old = Shape<start=2, end=3>(keys); total = Add(old, new)
    first = Squeeze(old); end = Squeeze(total); row = Range(first, end, 1); positions = Unsqueeze(row, [0])
    turned = RotaryEmbedding<num_heads=2>(x, cos, sin, positions)
    y, keys2, values2 = Attention<q_num_heads=2, kv_num_heads=2, is_causal=1>(turned, turned, x, "", keys, values)
"""
MODEL = make_model(INPUTS, BODY)


def test_the_table_limits_the_length():
    assert [output.shape for output in primir.check(MODEL).outputs] == [(1, "seq", 16), *[(1, 2, "past + seq", 8)] * 2]
    assert primir.check(MODEL, dims={"past": 30, "seq": 2}).ok
    with pytest.raises(primir.ShapeError, match="RotaryEmbedding"):
        primir.check(MODEL, dims={"past": 30, "seq": 3})
    (requirement,) = primir.check(MODEL).requires
    assert "past + seq <= 32" in requirement.condition


def test_prefill_and_decoding_run_like_onnx_runtime():
    executable, session = primir.compile(MODEL, threads=1), runtime_session(MODEL)
    random = np.random.default_rng(0)
    feed = {name: random.standard_normal((32, 4), np.float32) for name in ("cos", "sin")}
    feed |= dict.fromkeys(["keys", "values"], np.zeros((1, 2, 0, 8), np.float32))
    for length in (5, 1, 3):
        feed["x"] = random.standard_normal((1, length, 16), np.float32)
        results = executable.run(feed)
        assert_same(results, session.run(None, feed))
        feed["keys"], feed["values"] = results[1:]
