"""Inference against the node tests that come with ONNX."""

import collections
import warnings

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnx.backend.test.loader import load_model_tests

import primir
from tests.python.ops.formulas import agrees
from tests.python.ops.operators import SUPPORTED, TABLE

DATA_DEPENDENT = {"Compress", "If", "NonMaxSuppression", "NonZero"}
# The elements of half-precision floats are not followed.
NOT_FOLLOWED = ("test_range_float16", "test_range_bfloat16")


def operators_in(graph):
    for node in graph.node:
        yield f"{node.domain}{node.op_type}"
        for attribute in node.attribute:
            yield from operators_in(attribute.g)


def is_supported(model):
    tensors = all(value.type.HasField("tensor_type") for value in (*model.graph.input, *model.graph.output))
    opset = max((opset.version for opset in model.opset_import if not opset.domain), default=0)
    known = {name for name in SUPPORTED if name not in TABLE or TABLE[name]["since"] <= opset}
    return tensors and set(operators_in(model.graph)) <= known


@pytest.fixture(scope="module")
def cases():
    """By operator. Those of several nodes, which expand a function, are under None."""
    with warnings.catch_warnings(action="ignore"):
        loaded = load_model_tests(kind="node")
    grouped = collections.defaultdict(list)
    for case in loaded:
        if is_supported(case.model):
            nodes = case.model.graph.node
            grouped[nodes[0].op_type if len(nodes) == 1 else None].append(case)
    return grouped


def as_array(value):
    return numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else np.asarray(value)


def stripped(case, constant):
    """The model without declared results. If `constant`, the inputs that could be sizes become initializers."""
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    model.graph.ClearField("value_info")
    for output in model.graph.output:
        output.ClearField("type")
    for value, data in zip(list(model.graph.input), case.data_sets[0][0], strict=True):
        array = as_array(data)
        if constant and array.ndim <= 1 and array.dtype.kind in "bfiu":
            model.graph.input.remove(value)
            model.graph.initializer.append(numpy_helper.from_array(array, value.name))
    return model


def compare(case, constant):
    """Asserts that nothing is wrong, and says whether all is exact."""
    report = primir.check(stripped(case, constant), raise_on_error=False)
    assert not report.diagnostics, f"{case.name}: {report}"
    outputs = list(zip(report.outputs, map(as_array, case.data_sets[0][1]), strict=True))
    for value, real in outputs:
        assert agrees(value, real, {}), f"{case.name}: {value} is {real.dtype}{real.shape}"
    return all(value.dtype and value.shape == real.shape for value, real in outputs)


# ONNX has no node tests for GlobalLpPool.
@pytest.mark.parametrize("operator", [*sorted(SUPPORTED - {"GlobalLpPool"}), None])
def test_results_are_right_and_exact_given_the_sizes(cases, operator):
    assert cases[operator]
    inexact = []
    for case in cases[operator]:
        compare(case, constant=False)
        if not compare(case, constant=True) and not case.name.startswith(NOT_FOLLOWED):
            inexact.append(case.name)
    assert operator in DATA_DEPENDENT or not inexact
