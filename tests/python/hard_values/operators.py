"""Computes one node, by its formula or else by onnx's reference."""

import types

import numpy as np
from onnx import helper
from onnx.reference import ReferenceEvaluator

from tests.python.hard_values.formulas import FORMULAS
from tests.python.hard_values.operands import SETTINGS, ports_of, schema_of
from tests.python.hard_values.values import is_float


def attributes_of(**values):
    return {name: helper.make_attribute(name, value) for name, value in values.items()}


class Operator:
    def __init__(self, node, opset):
        self.node, self.op, self.opset = node, node.op_type, opset
        schema = schema_of(node, opset)
        given = {name: each.default_value for name, each in schema.attributes.items() if each.default_value.type}
        given |= {attribute.name: attribute for attribute in node.attribute}
        values = {name: helper.get_attribute_value(attribute) for name, attribute in given.items()}
        self.attributes = types.SimpleNamespace(**values, opset=opset, results=len(node.output))
        self.variant = values.get("reduction", values.get("mode", b"")).decode()
        ports = dict(ports_of(node, opset))
        self.settings = {i for i, name in enumerate(node.input) if name and ports[name].name in SETTINGS}
        variables = [port.type_str for port in schema.inputs]
        self.typed_like = [variables.index(y.type_str) if y.type_str in variables else None for y in schema.outputs]
        """For each result, an operand that has its dtype."""
        self.evaluator = None

    def compute(self, operands):
        if self.op in FORMULAS:
            results = FORMULAS[self.op](self.attributes, *operands)
            return [np.asarray(y) for y in (results if type(results) is tuple else [results])]
        if self.op in ("Resize", "Upsample") and self.variant == "nearest":
            # The reference multiplies by weights even here, so it only gets to choose the positions.
            x = operands[0]
            [places] = self.evaluate([np.arange(x.size, dtype=float).reshape(x.shape), *operands[1:]])
            return [x.ravel()[places.astype(int)]]
        return self.evaluate(operands)

    def evaluate(self, operands):
        op, opset, attributes = self.op, self.opset, {attribute.name: attribute for attribute in self.node.attribute}
        # The reference lacks these old forms, which are special cases of the new.
        if op == "Upsample" or (op == "Resize" and opset < 11):
            scales = np.float32(self.attributes.scales) if attributes.pop("scales", None) else operands[1]
            op, opset, operands = "Resize", 19, [operands[0], None, scales]
            attributes |= attributes_of(coordinate_transformation_mode="asymmetric", nearest_mode="floor")
        elif op == "RoiAlign" and opset < 16:
            attributes |= attributes_of(coordinate_transformation_mode="output_half_pixel")
        elif op == "Scatter":
            op, opset = "ScatterElements", 11
        if op == "Resize":
            # Scales of float32 would make the reference round its weights to that.
            operands = [operands[0], *(x if x is None or not is_float(x) else x.astype(float) for x in operands[1:])]
        names = ["" if x is None else f"operand{i}" for i, x in enumerate(operands)]
        feed = {name: x for name, x in zip(names, operands, strict=True) if name}
        if self.evaluator is None:
            node = helper.make_node(op, names, [f"result{i}" for i in range(len(self.node.output))])
            node.attribute.extend(attributes.values())
            ports = ([helper.make_empty_tensor_value_info(name) for name in each] for each in (feed, node.output))
            self.evaluator = ReferenceEvaluator(helper.make_graph([node], "g", *ports), opsets={"": opset})
            if op == "Resize":
                self.evaluator.rt_nodes_[0].cubic_coeff_a = getattr(self.attributes, "cubic_coeff_a", -0.75)
        return [np.asarray(y) for y in self.evaluator.run(None, feed)]
