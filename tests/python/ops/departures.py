"""Recognises runs that ONNX Runtime completes although the specification forbids them, or gives other sizes."""

from onnx import helper, numpy_helper


def reshape_departs(attributes, x, shape):
    """A -1 cannot be derived beside a size of 0."""
    copies = not attributes.get("allowzero")
    sizes = [x.shape[axis] if size == 0 and copies else size for axis, size in enumerate(shape)]
    return -1 in sizes and 0 in sizes


def pool_departs(attributes, x):
    """ONNX Runtime truncates a negative quotient where the specification floors it."""
    extent = (attributes["kernel_shape"][0] - 1) * attributes.get("dilations", [1])[0] + 1
    return "auto_pad" not in attributes and x.shape[2] + sum(attributes["pads"]) < extent


def tile_departs(attributes, x, multiples):
    """ONNX Runtime overlooks a negative multiple of an empty axis."""
    return min(multiples) < 0


DEPARTURES = {"Reshape": reshape_departs, "Tile": tile_departs, "MaxPool": pool_departs, "AveragePool": pool_departs}


def departs(model, values):
    """`values` holds the inputs and the results of the main graph's nodes."""
    values = values | {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    for node in model.graph.node:
        if node.op_type in DEPARTURES:
            attributes = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
            if DEPARTURES[node.op_type](attributes, *(values[name] for name in node.input)):
                return True
    return False
