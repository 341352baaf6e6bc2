"""Small models with given weights, and the ops that they run."""

from collections import Counter

import numpy as np
from onnx import helper, numpy_helper

from tests.python.ops.models import make_model


def with_weights(inputs, body, outputs=None, opset=21, **weights):
    model = make_model(inputs, body, opset, outputs)
    model.graph.initializer.extend(numpy_helper.from_array(np.asarray(x), name) for name, x in weights.items())
    if "com.microsoft." in body and "com.microsoft" not in [entry.domain for entry in model.opset_import]:
        model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    return model


def normal(*shape, seed=0, dtype=np.float32):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(dtype)


def codes(dtype, *shape, seed=0):
    """Half of them are the ends of the range, where sums of 16 bits would saturate."""
    random, limits = np.random.default_rng([seed, *shape]), np.iinfo(dtype)
    ends = random.choice([limits.min, limits.max], shape)
    return np.where(random.random(shape) < 0.5, ends, random.integers(limits.min, limits.max + 1, shape)).astype(dtype)


def ops_run(executable, feed):
    return Counter(step.op for step in executable.profile(feed).steps if step.op != "planning")
