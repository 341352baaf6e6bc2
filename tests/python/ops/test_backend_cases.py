"""Inference against the node tests that come with ONNX."""

import collections

import onnx
import pytest
from onnx import numpy_helper

import primir
from tests.python.ops.formulas import describes
from tests.python.ops.node_tests import as_array, supported_cases
from tests.python.ops.operators import SUPPORTED

DATA_DEPENDENT = {"Compress", "If", "NonMaxSuppression", "NonZero", "Unique"}
DATA_DEPENDENT |= {"ImageDecoder", "StringNormalizer", "StringSplit"}
ONLY_AMONG_OTHERS = {"ConcatFromSequence", "Optional", "SequenceAt", "SequenceConstruct", "SequenceEmpty"}
ONLY_AMONG_OTHERS |= {"RandomUniformLike", "SequenceErase", "SequenceLength"}
WITHOUT_NODE_TESTS = {"GlobalLpPool", "MaxRoiPool", "Multinomial", "RandomNormal", "RandomNormalLike", "RandomUniform"}
# The elements of half-precision floats are not followed.
NOT_FOLLOWED = ("test_range_float16", "test_range_bfloat16")


@pytest.fixture(scope="module")
def cases():
    """By operator. Those of several nodes, which expand a function, are under None."""
    grouped = collections.defaultdict(list)
    for case in supported_cases():
        nodes = case.model.graph.node
        grouped[nodes[0].op_type if len(nodes) == 1 else None].append(case)
    return grouped


def stripped(case, constant):
    """The model without declared results. If `constant`, the inputs that could be sizes become initializers."""
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    model.graph.ClearField("value_info")
    for output in model.graph.output:
        output.ClearField("type")
    for value, data in zip(list(model.graph.input), case.data_sets[0][0], strict=True):
        array = as_array(data)
        if constant and value.type.HasField("tensor_type") and array.ndim <= 1 and array.dtype.kind in "bfiu":
            model.graph.input.remove(value)
            model.graph.initializer.append(numpy_helper.from_array(array, value.name))
    return model


def is_exact(value, real):
    if value.container is None:
        return value.dtype and value.shape == real.shape
    if value.container.kind == "optional":
        return real is None or is_exact(value.container.element, real)
    items = value.container.items or [value.container.element] * len(real)
    return value.container.length == len(real) and all(map(is_exact, items, real))


def compare(case, constant):
    """Asserts that nothing is wrong, and says whether all is exact."""
    report = primir.check(stripped(case, constant), raise_on_error=False)
    assert not report.diagnostics, f"{case.name}: {report}"
    outputs = list(zip(report.outputs, map(as_array, case.data_sets[0][1]), strict=True))
    for value, real in outputs:
        assert describes(value, real, {}), f"{case.name}: {value} is {real!r}"
    # The sizes of an input's tensors are not among those that its type names.
    if any(value.container for value in report.inputs):
        return True
    return all(is_exact(value, real) for value, real in outputs)


@pytest.mark.parametrize("operator", [*sorted(SUPPORTED - WITHOUT_NODE_TESTS - ONLY_AMONG_OTHERS), None])
def test_results_are_right_and_exact_given_the_sizes(cases, operator):
    assert cases[operator]
    inexact = []
    for case in cases[operator]:
        compare(case, constant=False)
        if not compare(case, constant=True) and not case.name.startswith(NOT_FOLLOWED):
            inexact.append(case.name)
    assert operator in DATA_DEPENDENT or not inexact
