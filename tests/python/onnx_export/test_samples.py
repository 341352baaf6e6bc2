"""Every operator's samples go from ONNX to ONNX, and ONNX Runtime gives the same results for both files."""

import math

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


# The samples that use what older opsets have no form for, by the first of OPSETS that can hold them.
NEEDS_OPSET = {
    18: "Resize-23-10 Resize-23-17 Resize-23-18 Resize-23-19 LpPool-23-2 LpPool-23-3 LpPool-23-7 "
    "ScatterElements-23-5 ScatterElements-23-6 ScatterND-23-4 ScatterND-23-5",
    21: "Resize-23-6 AveragePool-23-3 Cast-23-10 Cast-23-11 CastLike-23-2",
    26: "CumProd-26-3 BitCast-26-1 BitCast-26-2 Cast-24-1",
    29: "LinearAttention-27-1 LinearAttention-27-2 LinearAttention-27-3 LinearAttention-29-1 ScatterND-29-1 "
    "LogCumSumExp-29-1 LogCumSumExp-29-2 Pack-29-1 Pack-29-2 Unpack-29-1 Unpack-29-2 DequantizePacked-29-1",
    # Its mode is gone since opset 13.
    math.inf: "Resize-11-3",
}
# The operators that ONNX Runtime lacks in float64, and that have no exact form in others.
ONLY_IN_FLOAT32 = {"AveragePool", "Conv", "ConvTranspose", "Det", "Erf", "GRU", "LRN", "LSTM", "LpPool", "MaxRoiPool"}
ONLY_IN_FLOAT32 |= {"MelWeightMatrix", "RNN", "Resize"}


def exported_or_too_new(sample, model, path, opset):
    """None for a sample that is listed as too new, which must be refused for that reason."""
    if not any(opset < first and sample.id in ids.split() for first, ids in NEEDS_OPSET.items()):
        return checked_export(model, path, opset=opset)
    with pytest.raises(primir.ShapeError, match=f"at opset {opset}: .*opset"):
        checked_export(model, path, opset=opset)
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
    is_lacking = dtype == np.float64 and any(node.op_type in ONLY_IN_FLOAT32 for node in written.graph.node)
    carrier = np.float32 if dtype == ml_dtypes.bfloat16 else dtype
    arrays = [x.astype(carrier) if x.dtype == np.float32 else x for x in rounded.values()]
    feed = {value.name: x for value, x in zip(through_float32(written).graph.input, arrays, strict=True)}
    results = primir.compile(written).run(feed) if is_lacking else runtime_session(written).run(None, feed)
    expected = [y.astype(result.dtype) for y, result in zip(expected, results, strict=True)]
    assert_same(results, expected, max(TOLERANCES[np.dtype(dtype).name], TOLERANCES["float32"]))
