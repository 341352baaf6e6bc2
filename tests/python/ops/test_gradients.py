"""The gradient of each sample: its values against finite differences in float64, and its type against its input's."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, numpy_helper

import primir
from primir import _runtime
from primir._driver.loading import load
from tests.python.ops.formulas import evaluate
from tests.python.ops.operators import output_dtypes
from tests.python.ops.samples import SAMPLES

STEP = 1e-6
# Operands that only steer an op: by operator, the position of the first.
SETTINGS = {"Resize": 1, "Upsample": 1, "Dropout": 1, "Range": 0, "MaxRoiPool": 1, "MelWeightMatrix": 0}
# The samples that have no gradient, with part of the reason.
REFUSED = {
    **dict.fromkeys(["ScatterElements-23-4", "ScatterND-23-3", "ScatterND-29-1"], "'max' and 'min' have"),
    **dict.fromkeys(["Loop-23-1", "Loop-23-2", "Loop-23-3", "Scan-23-1", "Scan-23-2"], "only While"),
    **dict.fromkeys(["RoiAlign-16-1", "RoiAlign-16-2", "RoiAlign-16-3", "RoiAlign-10-1"], "which elements it sampled"),
    **dict.fromkeys(["Resize-23-17", "Resize-23-18"], "keep_aspect_ratio_policy"),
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
    if sample.node.op_type.startswith(("Random", "Bernoulli")):
        return False
    model, varied = widened(sample)
    return varied and "float64" in (output_dtypes(model) or ())


def assert_matches_differences(forward, backward, feed, names, random):
    """Returns the feed of `backward`, which has the seeds too."""
    outputs = forward.run(feed)
    seeds = [np.asarray(random.standard_normal(y.shape) * (y.dtype == np.float64), y.dtype) for y in outputs]
    seeded = feed | {f"seed{i}{'_' * (f'seed{i}' in feed)}": seed for i, seed in enumerate(seeds)}
    results = backward.run(seeded)
    for again, output in zip(results, outputs, strict=False):
        np.testing.assert_allclose(again, output, rtol=1e-6, atol=1e-12)

    def change(name, step):
        parts = zip(seeds, forward.run(feed | {name: np.asarray(feed[name] + step)}), outputs, strict=True)
        return sum(np.sum(seed * (y - start)) for seed, y, start in parts if y.dtype == np.float64)

    for name, gradient in zip(names, results[len(outputs) :], strict=True):
        assert (gradient.shape, gradient.dtype) == (feed[name].shape, np.float64)
        if all(np.isfinite(y).all() for y in [*outputs, feed[name]]):
            step = STEP * random.standard_normal(gradient.shape)
            difference = (change(name, step) - change(name, -step)) / 2
            assert np.sum(gradient * step) == pytest.approx(difference, rel=1e-4, abs=1e-10), name
    return seeded


def off_kinks(x, random):
    """Samples like ties and zeros, where a difference says nothing."""
    return np.where(x == 0, random.uniform(0.01, 0.02, x.shape), x * random.uniform(0.99, 1, x.shape))


DIFFERENTIABLE = list(filter(is_differentiable, SAMPLES))
# At fixed sizes a recurrent layer is unrolled, and otherwise its gradient has loops.
UNROLLED = [sample for sample in DIFFERENTIABLE if sample.node.op_type in ("RNN", "GRU", "LSTM")]


@pytest.mark.parametrize(
    ("sample", "dims"),
    [pytest.param(sample, None, id=sample.id) for sample in DIFFERENTIABLE]
    + [pytest.param(sample, sample.bindings[0], id=f"unrolled {sample.id}") for sample in UNROLLED],
)
def test_first_and_second_order(sample, dims):
    model, varied = widened(sample)
    loaded = load(model, (), dims)
    if sample.id in REFUSED:
        with pytest.raises(primir.ShapeError, match=f"^{sample.node.op_type}.*{REFUSED[sample.id]}"):
            _runtime.runner_of_gradients(loaded.checked, varied, 1)
        return
    first, types = _runtime.runner_of_gradients(loaded.checked, varied, 1)
    second, _ = _runtime.runner_of_gradients(loaded.checked, varied, 2)

    forward = primir.compile(model, dims=dims, threads=1)
    inputs = [forward.report.inputs[i] for i in varied]
    names = [value.name for value in inputs]
    shapes = [found.removeprefix("float64").partition("{")[0] for found in types[-len(varied) :]]
    # A requirement such as `k == j` lets one size stand for another.
    if not forward.report.requires:
        assert shapes == [f"[{', '.join(map(str, value.shape))}]" for value in inputs]
    random = np.random.default_rng(0)
    for binding in [dims] if dims else sample.bindings:
        feed = sample.feed(binding)
        assert [evaluate(shape, binding) for shape in shapes] == [list(feed[name].shape) for name in names]
        feed |= {name: off_kinks(feed[name], random) for name in names}
        with np.errstate(all="ignore"):
            seeded = assert_matches_differences(forward, first, feed, names, random)
            assert_matches_differences(first, second, seeded, names, random)
