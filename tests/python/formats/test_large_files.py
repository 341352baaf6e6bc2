"""Embedded weights are passed over, wherever in the file they are."""

import sys

import pytest
from onnx import TensorProto, helper

from benchmarks.large_file import measure
from tests.python.formats.models import parse

LAYERS = 48
LAYER_BYTES = 2 << 20


@pytest.mark.parametrize("as_constants", [False, True])
def test_weights_take_no_memory(save, as_constants):
    size = LAYER_BYTES // 4
    layers = " ".join(f"v{i + 1} = Add(v{i}, w{i})" for i in range(LAYERS))
    model = parse(f"(float[n, {size}] v0) => (v{LAYERS}) {{ {layers} }}")
    for i in range(LAYERS):
        weight = TensorProto(name=f"w{i}", data_type=TensorProto.FLOAT, dims=[size], raw_data=bytes(LAYER_BYTES))
        if as_constants:
            model.graph.node.insert(i, helper.make_node("Constant", [], [weight.name], value=weight))
        else:
            model.graph.initializer.append(weight)
    path = save(model)
    _, without_model = measure(sys.executable, "-m", "primir", "--help")
    _, with_model = measure(sys.executable, "-m", "primir", "check", path)
    path.unlink()
    assert with_model - without_model < LAYERS * LAYER_BYTES / 1e6 / 4
