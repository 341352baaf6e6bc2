"""Exports a model of any kind, and holds the file to ONNX's checker."""

import onnx

from primir import _native
from primir._driver.loading import load


def export(model, path, *specs, opset=18, external_weights=False, progress=None):
    loaded = load(model, specs)
    if loaded.program:
        loaded.program.made_weights()
    _native.save_onnx(loaded.checked, path, opset, external_weights, progress)
    return path


def checked_export(model, path, *specs, **options):
    """The exported model, with a type for every value."""
    written = onnx.load(export(model, path, *specs, **options))
    if all(value.type.tensor_type.HasField("shape") for value in [*written.graph.input, *written.graph.output]):
        onnx.checker.check_model(written, full_check=True)
    else:  # The checker refuses a rank that depends on data.
        onnx.shape_inference.infer_shapes(written, check_type=True, strict_mode=True)
    assert_annotated(written.graph)
    return written


def assert_annotated(graph):
    typed = {value.name for value in [*graph.value_info, *graph.output] if value.type.tensor_type.elem_type}
    for node in graph.node:
        assert typed >= set(node.output)
        for attribute in node.attribute:
            assert_annotated(attribute.g)


def conditions(report):
    return sorted(requirement.condition for requirement in report.requires)


def signature(values):
    return [(value.name, value.dtype, value.shape) for value in values]
