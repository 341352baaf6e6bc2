"""Builds small models from ONNX's text syntax, with constants written in place."""

import ast
import re

import numpy as np
import onnx
from onnx import helper, numpy_helper

DEFAULT_OPSET = 23
INT64_MAX = 2**63 - 1
INT64_MIN = -(2**63)
UNKNOWN_DOMAIN = "test"

OPERANDS = re.compile(r"(?<=[\w>])\(([^()]*)\)(?!\s*=>)")
LITERAL = re.compile(r"(?:(\w+):)?([-\[\d].*|True|False)")


def split_operands(text):
    """Splits at the commas outside brackets."""
    parts, depth = [""], 0
    for character in text:
        depth += (character == "[") - (character == "]")
        if character == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += character
    return [part.strip() for part in parts]


def constant(text):
    """The array for a literal like `[0, -1]`, `2.5` or `int32:[1]`, and None for a name."""
    match = LITERAL.fullmatch(text)
    if match is None:
        return None
    array = np.array(ast.literal_eval(match[2]))
    default = np.int64 if array.size == 0 else np.float32 if array.dtype == np.float64 else array.dtype
    return array.astype(match[1] or default)


def make_model(inputs, body, opset=DEFAULT_OPSET, outputs=None):
    """A model such as `make_model("float[n,6] x", "y = Reshape(x, [-1, 3])")`.

    Nodes are separated by semicolons or lines. An operand may be a literal: int64, float32 or bool, unless it has a
    prefix like `int32:`. The outputs have no declared type, and by default are the results that no node uses.
    """
    initializers = []

    def name_of(operand):
        array = constant(operand)
        if array is None:
            return operand
        initializers.append(numpy_helper.from_array(array, f"literal{len(initializers)}"))
        return initializers[-1].name

    nodes = OPERANDS.sub(lambda match: f"({', '.join(map(name_of, split_operands(match[1])))})", body)
    graph = onnx.parser.parse_graph(f"model ({inputs}) => () {{ {nodes.replace(';', ' ')} }}")
    graph.initializer.extend(initializers)
    if outputs is None:
        used = set(names_used(graph))
        outputs = [name for node in graph.node for name in node.output if name and name not in used]
    graph.output.extend(map(helper.make_empty_tensor_value_info, outputs))
    return model_of(graph, opset)


def model_of(graph, opset):
    imports = [helper.make_opsetid("", opset)]
    if any(node.domain == UNKNOWN_DOMAIN for node in graph.node):
        imports.append(helper.make_opsetid(UNKNOWN_DOMAIN, 1))
    return helper.make_model(graph, opset_imports=imports, ir_version=10)


def names_used(graph):
    for node in graph.node:
        yield from node.input
        for attribute in node.attribute:
            yield from names_used(attribute.g)


def branches(then_body, else_body, results="r"):
    """The attributes of an If. The bodies define each of `results` with the suffixes 1 and 0."""
    then_results, else_results = (", ".join(name + suffix for name in results.split()) for suffix in "10")
    return (
        f"<then_branch = yes () => ({then_results}) {{ {then_body} }}, "
        f"else_branch = no () => ({else_results}) {{ {else_body} }}>"
    )
