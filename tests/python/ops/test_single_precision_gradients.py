"""The gradients of operators that ONNX does not define for float64, against differences of its reference."""

import numpy as np
import pytest

from primir import _runtime
from primir._driver.loading import load
from tests.python.ops.oracles import run_reference
from tests.python.ops.samples import SAMPLES

OPERATORS = ("RotaryEmbedding", "CausalConvWithState", "LinearAttention", "DequantizeLinear")
STEP = 1e-2


@pytest.mark.parametrize(
    "sample",
    [
        sample
        for sample in SAMPLES
        if sample.node.op_type in OPERATORS and sample.opset >= 19 and "output_dtype" not in sample.body
    ],
    ids=lambda sample: sample.id,
)
def test_first_order(sample):
    binding = sample.bindings[0]
    feed = sample.feed(binding)
    varied = {i: name for i, name in enumerate(feed) if feed[name].dtype == np.float32}
    backward, _ = _runtime.runner_of_gradients(load(sample.model, (), binding).checked, list(varied), 1)
    random = np.random.default_rng(0)
    seeds = [random.standard_normal(y.shape, np.float32) for y in sample.expected(binding)]
    gradients = backward.run(feed | {f"seed{i}": seed for i, seed in enumerate(seeds)})[len(seeds) :]

    def loss(name, step):
        outputs = run_reference(sample.model, feed | {name: feed[name] + step})
        return sum(np.sum(seed * y.astype(float)) for seed, y in zip(seeds, outputs, strict=True))

    for name, gradient in zip(varied.values(), gradients, strict=True):
        step = STEP * random.standard_normal(gradient.shape, np.float32)
        assert np.sum(gradient * step) == pytest.approx((loss(name, step) - loss(name, -step)) / 2, rel=1e-2, abs=1e-3)
