"""Where ONNX Runtime departs from the specification. A run is set aside only for a reason that is listed here."""

import enum
from dataclasses import dataclass

from onnx import helper, numpy_helper


class Departure(enum.Enum):
    """ONNX Runtime gives another shape than the specification. The recipes say exactly when."""

    WINDOW_TOO_LARGE = "pools truncate the negative quotient of a window that does not fit, where the formula floors it"
    NEGATIVE_AXIS_OF_EMPTY = "reductions of an empty tensor ignore an axis that is counted from the back"
    NEGATIVE_AXIS_KEEPING_ASPECT = "Resize that keeps the aspect ratio ignores an axis that is counted from the back"
    NO_ITERATION = "a Loop that never iterates guesses the shape of what it stacks"
    SAME_WITH_GAPS = "ConvTranspose with SAME padding falls short of size * stride if the stride exceeds the kernel"


@dataclass(frozen=True)
class Violation:
    """A binding breaks a condition of `op`. `empty` says whether an operand or a result of that node is empty."""

    op: str
    empty: bool


UNCHECKED_IF_EMPTY = {
    "Concat": "that an empty operand fits the others",
    "DeformConv": "that the window fits the image",
    "MelWeightMatrix": "for a negative size",
    "Reshape": "that the sizes beside a -1 are not 0",
    "Tile": "for a negative multiple",
}
"""The condition that an operator overlooks if one of its tensors is empty."""

UNCHECKED = {
    "Attention": "that the queries, keys and values agree in every size that they share",
    "CenterCropPad": "for a negative size",
    "GatherND": "that the batch sizes of its operands are equal",
}
"""The condition that an operator never checks."""


def reason_for(outcome):
    """Why a run with this `Departure` or `Violation` proves nothing, or None if it does."""
    if outcome is None or isinstance(outcome, Departure):
        return outcome and outcome.value
    if outcome.op in UNCHECKED:
        return f"{outcome.op} does not check {UNCHECKED[outcome.op]}"
    if outcome.empty and outcome.op in UNCHECKED_IF_EMPTY:
        return f"with an empty tensor, {outcome.op} does not check {UNCHECKED_IF_EMPTY[outcome.op]}"
    return None


def reshape_departs(attributes, x, shape):
    copies = not attributes.get("allowzero")
    sizes = [x.shape[axis] if size == 0 and copies else size for axis, size in enumerate(shape)]
    return -1 in sizes and 0 in sizes and Violation("Reshape", empty=True)


def pool_departs(attributes, x):
    extent = (attributes["kernel_shape"][0] - 1) * attributes.get("dilations", [1])[0] + 1
    return "auto_pad" not in attributes and x.shape[2] + sum(attributes["pads"]) < extent and Departure.WINDOW_TOO_LARGE


def tile_departs(attributes, x, multiples):
    return min(multiples) < 0 and Violation("Tile", empty=not x.size)


RECOGNISERS = {"Reshape": reshape_departs, "Tile": tile_departs, "MaxPool": pool_departs, "AveragePool": pool_departs}


def departure_in(model, values):
    """For shape arithmetic that no recipe made. `values` holds the inputs and the results of the main graph's nodes."""
    values = values | {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    for node in model.graph.node:
        if node.op_type in RECOGNISERS:
            attributes = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
            if found := RECOGNISERS[node.op_type](attributes, *(values[name] for name in node.input)):
                return found
    return None
