"""The node tests that come with ONNX, for the operators that primir supports."""

import functools
import warnings

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.backend.test.loader import load_model_tests

from tests.python.ops.operators import SCHEMAS


def operators_in(graph):
    for node in graph.node:
        yield f"{node.domain}{node.op_type}"
        for attribute in node.attribute:
            yield from operators_in(attribute.g)


def is_supported(model):
    opset = max((opset.version for opset in model.opset_import if not opset.domain), default=0)
    known = {schema.name for schema in SCHEMAS if schema.since_version <= opset}
    return set(operators_in(model.graph)) <= known


@functools.cache
def all_cases():
    with warnings.catch_warnings(action="ignore"):
        return load_model_tests(kind="node")


def supported_cases():
    return [case for case in all_cases() if is_supported(case.model)]


def as_array(value):
    """A sequence becomes a list of arrays, and an empty optional stays None."""
    if value is None or isinstance(value, list):
        return value and [*map(as_array, value)]
    return numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else np.asarray(value)


def tensors_in(values):
    """The arrays among `values`, where a container's follow an array that tells how many there are."""
    for value in map(as_array, values):
        if value is None or isinstance(value, list):
            yield np.array(-1 if value is None else len(value))
            yield from value or ()
        else:
            yield value
