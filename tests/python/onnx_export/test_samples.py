"""Every operator's samples go from ONNX to ONNX, and ONNX Runtime gives the same results for both files."""

import re

import ml_dtypes
import numpy as np
import pytest
from onnx import TensorProto, helper

import primir
from tests.python.onnx_export.exporting import checked_export, conditions, signature
from tests.python.ops.formulas import evaluate
from tests.python.ops.oracles import run_reference, runtime_session
from tests.python.ops.samples import SAMPLES
from tests.python.runtime.compare import TOLERANCES, assert_same
from tests.python.runtime.test_samples import RUNNABLE, is_random, variants

NEWEST_OPSET = 29
NEWEST_IN_ONNX_RUNTIME = 26
OPSETS = (17, 18, 21, NEWEST_IN_ONNX_RUNTIME, NEWEST_OPSET)


def exported_or_too_new(sample, model, path, opset):
    """None if the sample uses what came after `opset` or what no opset can hold, and the refusal says so."""
    try:
        return checked_export(model, path, opset=opset)
    except primir.ShapeError as error:
        reason = str(error).partition(f"at opset {opset}: ")[2]
        assert re.search("tf_half_pixel_for_nn|string constant", reason) or ("opset" in reason and opset < sample.opset)
        return None


@pytest.mark.parametrize("opset", OPSETS)
@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.id)
def test_types_requirements_and_results_survive(sample, opset, tmp_path):
    written = exported_or_too_new(sample, sample.model, tmp_path / "model.onnx", opset)
    if written is None:
        return
    before, after = primir.check(sample.model), primir.check(written)
    assert after.diagnostics == before.diagnostics
    assert signature(after.inputs) == signature(before.inputs)
    assert conditions(after) == conditions(before)
    if not sample.open_axes:
        assert signature(after.outputs) == signature(before.outputs)
    if is_random(sample) or sample not in RUNNABLE:
        return

    session = None
    for binding in sample.bindings:
        feed = sample.feed(binding)
        if opset > (21 if sample.node.op_type in ("RoiAlign", "MaxRoiPool") else NEWEST_IN_ONNX_RUNTIME):
            results = primir.compile(written).run(feed)
        elif evaluate(sample.reference, binding):
            results = run_reference(written, feed)
        else:
            session = session or runtime_session(written)
            results = session.run(None, feed)
        assert_same(results, sample.expected(binding))


def through_float32(model):
    """ONNX Runtime's Python interface has no bfloat16, so the inputs and outputs are converted inside the model."""
    graph = model.graph
    for values, is_input in ((graph.input, True), (graph.output, False)):
        for value in (value for value in values if value.type.tensor_type.elem_type == TensorProto.BFLOAT16):
            inner, value.name = value.name, f"{value.name} as float32"
            value.type.tensor_type.elem_type = TensorProto.FLOAT
            if is_input:
                graph.node.insert(0, helper.make_node("Cast", [value.name], [inner], to=TensorProto.BFLOAT16))
            else:
                graph.node.append(helper.make_node("Cast", [inner], [value.name], to=TensorProto.FLOAT))
    return model


@pytest.mark.parametrize(
    ("sample", "model", "dtype"), [*variants(np.float64), *variants(np.float16), *variants(ml_dtypes.bfloat16)]
)
def test_other_floats_run_in_onnx_runtime(sample, model, dtype, tmp_path):
    """It lacks many kernels for them. The oracle is its own result for the same numbers in float32."""
    binding = sample.bindings[0]
    written = exported_or_too_new(sample, model, tmp_path / "model.onnx", 18)
    if written is None or evaluate(sample.reference, binding):
        return
    given = sample.feed(binding)
    rounded = {name: x.astype(dtype).astype(x.dtype) if x.dtype == np.float32 else x for name, x in given.items()}
    expected = runtime_session(sample.model).run(None, rounded)
    session = runtime_session(through_float32(written))
    carrier = np.float32 if dtype == ml_dtypes.bfloat16 else dtype
    arrays = [x.astype(carrier) if x.dtype == np.float32 else x for x in rounded.values()]
    results = session.run(None, {value.name: x for value, x in zip(session.get_inputs(), arrays, strict=True)})
    expected = [y.astype(result.dtype) for y, result in zip(expected, results, strict=True)]
    assert_same(results, expected, max(TOLERANCES[np.dtype(dtype).name], TOLERANCES["float32"]))
