"""Tells by ONNX's schemas which tensors of a model are data, and which are sizes, positions or settings."""

import itertools

import onnx
from onnx import TensorProto

SETTINGS = {
    *("roi", "scales", "rois", "grid", "offset", "ratio", "depth", "indices", "axes", "shape", "boxes", "I"),
    *("iou_threshold", "score_threshold", "a_scale", "b_scale", "w_scale", "repeats", "split", "target"),
}
"""The names that schemas give to operands which must keep their values."""

WITHOUT_DATA = {
    *("ConstantOfShape", "Range", "HannWindow", "HammingWindow", "BlackmanWindow", "MelWeightMatrix"),
    *("Pack", "Unpack", "DequantizePacked", "If"),
}
QUANTIZED = {"MatMulInteger", "ConvInteger", "QLinearMatMul", "QLinearConv", "QuantizeLinear", "DequantizeLinear"}
NUMERIC = {getattr(TensorProto, name) for name in ("FLOAT", "DOUBLE", "FLOAT16", "BFLOAT16")}
NUMERIC |= {getattr(TensorProto, f"{sign}INT{bits}") for sign in ("", "U") for bits in (8, 16, 32, 64)}


def opset_of(model):
    return next(entry.version for entry in model.opset_import if entry.domain == "")


def schema_of(node, opset):
    return onnx.defs.get_schema(node.op_type, opset)


def nodes_of(graph):
    """With those of sub-graphs, each after the nodes that it uses."""
    for node in graph.node:
        for attribute in node.attribute:
            yield from nodes_of(attribute.g)
        yield node


def ports_of(node, opset):
    inputs = schema_of(node, opset).inputs
    ports = itertools.chain(inputs, itertools.cycle(inputs[-1:]))
    return [(name, port) for name, port in zip(node.input, ports, strict=False) if name]


def takes_data(node, port, first):
    if node.op_type in WITHOUT_DATA or port.name in SETTINGS:
        return False
    if node.op_type == "Loop":
        return port.name == "v_initial"
    if node.op_type in QUANTIZED:
        return not (node.op_type.startswith("QLinear") and "scale" in port.name)
    return port.type_str == first.type_str or "tensor(float)" in port.types


def data_names(model):
    """The numeric inputs and initializers on whose elements no setting depends."""
    settings, read = set(), set()
    for node in reversed(list(nodes_of(model.graph))):
        if node.op_type in ("Shape", "Size"):
            continue
        ports = ports_of(node, opset_of(model))
        decides = bool(settings.intersection(node.output))
        settings.update(name for name, port in ports if decides or not takes_data(node, port, ports[0][1]))
        read.update(node.input)
    names = {value.name for value in model.graph.input if value.type.tensor_type.elem_type in NUMERIC}
    names |= {tensor.name for tensor in model.graph.initializer if tensor.data_type in NUMERIC}
    return (names & read) - settings
