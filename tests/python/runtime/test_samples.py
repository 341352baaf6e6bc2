"""Each operator's kernels against an oracle, on the samples that inference is tested with."""

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import primir
from tests.python.ops.operators import output_dtypes
from tests.python.ops.samples import SAMPLES
from tests.python.runtime.compare import TOLERANCES, assert_same
from tests.python.runtime.test_small_dtypes import SMALL

COMPUTED = {*TOLERANCES, "bool", *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))}
COMPUTED |= set(SMALL)


def is_runnable(sample):
    inputs = (helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type) for value in sample.model.graph.input)
    return {dtype.name for dtype in inputs} | output_dtypes(sample.model) <= COMPUTED


def is_random(sample):
    operator = sample.node.op_type
    drawn = operator.startswith(("Random", "Bernoulli", "Multinomial"))
    return drawn or (operator == "Dropout" and len(sample.node.input) == 3)


RUNNABLE = [sample for sample in SAMPLES if is_runnable(sample) and not is_random(sample)]


def with_floats_as(model, dtype):
    """The model with its float32 inputs and initializers in another dtype."""
    changed = onnx.ModelProto()
    changed.CopyFrom(model)
    for value in changed.graph.input:
        if value.type.tensor_type.elem_type == onnx.TensorProto.FLOAT:
            value.type.tensor_type.elem_type = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    for tensor in changed.graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT and model.graph.node[-1].op_type not in ("Resize", "Upsample"):
            tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor).astype(dtype), tensor.name))
    return changed


@pytest.mark.parametrize("debug", [False, True], ids=["folded", "debug"])
@pytest.mark.parametrize("sample", RUNNABLE, ids=lambda sample: sample.id)
def test_one_executable_matches_the_oracle_at_every_binding(sample, debug):
    executable = primir.compile(sample.model, debug=debug)
    for binding in sample.bindings:
        assert_same(executable.run(sample.feed(binding)), sample.expected(binding))


def variants(dtype):
    """The samples that ONNX's schemas allow with their floats in `dtype`."""
    for sample in RUNNABLE:
        model = with_floats_as(sample.model, dtype)
        if model != sample.model and output_dtypes(model) is not None:
            yield pytest.param(sample, model, dtype, id=f"{sample.id}-{np.dtype(dtype).name}")


@pytest.mark.parametrize(
    ("sample", "model", "dtype"), [*variants(np.float64), *variants(np.float16), *variants(ml_dtypes.bfloat16)]
)
def test_other_floats_agree_with_float32(sample, model, dtype):
    """These dtypes take the portable kernels, and float32, which the oracle vouches for, takes the tuned ones."""
    single, other = primir.compile(sample.model), primir.compile(model)
    for binding in sample.bindings:
        feed = {name: x.astype(dtype) if x.dtype == np.float32 else x for name, x in sample.feed(binding).items()}
        rounded = {name: feed[name].astype(x.dtype) for name, x in sample.feed(binding).items()}
        results = other.run(feed)
        with np.errstate(over="ignore"):
            expected = [y.astype(result.dtype) for y, result in zip(single.run(rounded), results, strict=True)]
        assert_same(results, expected, max(TOLERANCES[np.dtype(dtype).name], TOLERANCES["float32"]))


@pytest.mark.parametrize("sample", [s for s in SAMPLES if not is_runnable(s)], ids=lambda sample: sample.id)
def test_other_dtypes_are_moved(sample):
    executable = primir.compile(sample.model)
    binding = sample.bindings[0]
    for ours, theirs in zip(executable.run(sample.feed(binding)), sample.expected(binding), strict=True):
        assert ours.tolist() == theirs.tolist() if ours.dtype == object else ours.tobytes() == theirs.tobytes()
