"""The gradient of each sample: its values against finite differences in float64, and its type against its input's."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, numpy_helper

import primir
from primir import _runtime
from primir._check import load
from tests.python.ops.samples import SAMPLES

STEP = 1e-6
# Operands that only steer an op: by operator, the position of the first.
SETTINGS = {"Resize": 1, "Upsample": 1, "Dropout": 1, "Range": 0}
# By operator, part of the reason why some or all of its samples are refused.
REFUSED = {
    **dict.fromkeys(["RNN", "GRU", "LSTM"], "keeps no gates"),
    **dict.fromkeys(["ScatterElements", "ScatterND"], "'none' and 'add' have"),
    "RoiAlign": "which elements it sampled",
    "Resize": "keep_aspect_ratio_policy",
}


def widened(sample):
    """The model in float64, except for the settings and whatever is no float32."""
    model = onnx.ModelProto()
    model.CopyFrom(sample.model)
    settings = set(sample.node.input[SETTINGS.get(sample.node.op_type, len(sample.node.input)) :])
    for value in model.graph.input:
        if value.type.tensor_type.elem_type == TensorProto.FLOAT and value.name not in settings:
            value.type.tensor_type.elem_type = TensorProto.DOUBLE
    for tensor in model.graph.initializer:
        if tensor.data_type == TensorProto.FLOAT and tensor.name not in settings:
            tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor).astype(np.float64), tensor.name))
    varied = [
        i
        for i, value in enumerate(model.graph.input)
        if value.type.tensor_type.elem_type == TensorProto.DOUBLE and value.name not in settings
    ]
    return model, varied


def is_differentiable(sample):
    model, varied = widened(sample)
    report = primir.check(model, raise_on_error=False)
    return varied and report.ok and any(output.dtype == "float64" for output in report.outputs)


def assert_matches_differences(forward, backward, feed, names, random):
    outputs = forward.run(feed)
    seeds = [(random.standard_normal(y.shape) * (y.dtype == np.float64)).astype(y.dtype) for y in outputs]
    results = backward.run(feed | {f"seed{i}": np.asarray(seed) for i, seed in enumerate(seeds)})
    for again, output in zip(results, outputs, strict=False):
        np.testing.assert_allclose(again, output, rtol=1e-6, atol=1e-12)

    def change(name, step):
        moved = forward.run(feed | {name: np.asarray(feed[name] + step)})
        parts = zip(seeds, moved, outputs, strict=True)
        return sum(
            np.sum((seed * (y - start))[np.isfinite(start)]) for seed, y, start in parts if y.dtype == np.float64
        )

    for name, gradient in zip(names, results[len(outputs) :], strict=True):
        assert (gradient.shape, gradient.dtype) == (feed[name].shape, np.float64)
        if not all(np.isfinite(y).all() for y in [*outputs, feed[name]]):
            continue
        step = STEP * random.standard_normal(gradient.shape)
        difference = (change(name, step) - change(name, -step)) / 2
        assert np.sum(gradient * step) == pytest.approx(difference, rel=1e-4, abs=1e-10), name


@pytest.mark.parametrize("sample", list(filter(is_differentiable, SAMPLES)), ids=lambda sample: sample.id)
def test_gradient_of_sample(sample):
    model, varied = widened(sample)
    loaded = load(model, (), None)
    try:
        backward, types = _runtime.runner_of_gradients(loaded.checked, varied)
    except primir.ShapeError as error:
        if REFUSED.get(sample.node.op_type, "must be known") not in str(error):
            raise
        assert str(error).startswith(sample.node.op_type)
        return
    inputs = [primir.check(model).inputs[i] for i in varied]
    for value, found in zip(inputs, types[-len(varied) :], strict=True):
        assert found.partition("{")[0] == f"float64[{', '.join(map(str, value.shape))}]"

    forward = primir.compile(model, threads=1)
    random = np.random.default_rng(0)
    names = [value.name for value in inputs]
    for binding in sample.bindings:
        feed = sample.feed(binding)
        # Samples like ties and kinks, where a difference says nothing.
        feed |= {name: np.asarray(feed[name] * random.uniform(0.99, 1, feed[name].shape)) for name in names}
        feed |= {
            name: np.where(feed[name] == 0, random.uniform(0.01, 0.02, feed[name].shape), feed[name]) for name in names
        }
        with np.errstate(all="ignore"):
            assert_matches_differences(forward, backward, feed, names, random)
