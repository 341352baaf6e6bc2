"""Writes the text of a model: inputs with their feeds, constants, and the arithmetic that computes a size."""

import functools
import json
import math
import random

import numpy as np
from onnx import TensorProto

from tests.python.differential.operators import operator_at
from tests.python.differential.sizes import BINDINGS, Size, Value, counts, size_of

MAX_ELEMENTS = 3000
MAX_RANK = 6
OTHER_DOMAINS = '"local" : 1, "com.microsoft" : 1, "ai.onnx.ml" : 1'
NUMPY_DTYPES = {"float": "float32", "double": "float64", "string": "object"}


class UnfitError(Exception):
    """What was begun does not suit the operands or the opset, and is taken back."""


def need(condition):
    if not condition:
        raise UnfitError


def code_of(dtype):
    return getattr(TensorProto, dtype.upper())


class Raw(str):
    """The text of an attribute that is written as it is, such as a graph."""


def attribute_text(value):
    return value if type(value) is Raw else str(value) if type(value) is int else json.dumps(value)


@functools.lru_cache(maxsize=4096)
def ones(shape, dtype):
    return np.full(shape, "a b" if dtype == "string" else 1, NUMPY_DTYPES.get(dtype, dtype))


class Writer:
    def __init__(self, rng: random.Random, opset):
        self.rng, self.opset = rng, opset
        self.lines, self.inputs, self.initializers, self.functions = [], [], [], []
        self.observed = []
        """The names of the tensors that the nodes of the current graph give."""
        self.live = list(range(BINDINGS))
        """The bindings that reach the current node."""
        self.anchor = 0
        """The binding under which the current graph has to stay valid."""
        self.in_function = False
        self.hides_sizes = False
        """Whether sizes may come from data."""
        self.fill = None
        """The element of a tensor whose elements do not matter. Without one it may be an input."""
        self.names = 0

    def pick(self, *options):
        return options[int(self.rng.random() * len(options))]

    def chance(self, probability):
        return self.rng.random() < probability

    def between(self, low, high):
        return low + int(self.rng.random() * (high - low + 1))

    def ints(self, count, low, high):
        return [self.between(low, high) for _ in range(count)]

    def name(self):
        self.names += 1
        return f"v{self.names}"

    def has(self, op):
        return operator_at(op, self.opset) is not None

    def write(self, op, operands, results, attributes):
        listed = ", ".join(f"{key} = {attribute_text(value)}" for key, value in attributes.items())
        self.lines.append(f"{', '.join(results)} = {op}{f'<{listed}>' if listed else ''}({', '.join(operands)})")

    def arguments(self, op, operands, named):
        """Names of operands, and attributes. Each of `named` is whichever of the two it is at this opset."""
        operator = operator_at(op, self.opset)
        need(operator)
        operands, attributes = list(operands), {}
        for key, value in named.items():
            if value is None:
                continue
            if key in operator.attributes:
                attributes[key] = self.as_attribute(value)
            elif key in operator.inputs:
                operands += [None] * (operator.inputs[key] + 1 - len(operands))
                operands[operator.inputs[key]] = value
            else:
                need(type(value) is int and value == 0)
        while operands and operands[-1] is None:
            operands.pop()
        need(len(operands) <= operator.max_inputs)
        if operands and type(operands[0]) is Value and operator.runnable is not None:
            need(operands[0].dtype in operator.runnable)
        return [self.operand(operand) for operand in operands], attributes

    def as_attribute(self, value):
        if type(value) is list:
            need(value)
            return [self.as_attribute(entry) for entry in value]
        if type(value) is Size:
            need(value.fixed)
            return value.values[0]
        need(type(value) is not Value)
        return value

    def operand(self, operand):
        if operand is None:
            return '""'
        if type(operand) is Value:
            return operand.name
        if type(operand) is list:
            return self.vector(operand)
        if type(operand) is float:
            return self.literal("float", [operand], ())
        return operand if type(operand) is str else self.scalar(operand)

    def emit(self, op, *operands, observed=True, **named):
        """Writes a node that prepares an operand, and gives the name of its result."""
        operands, attributes = self.arguments(op, operands, named)
        self.write(op, operands, [name := self.name()], attributes)
        if observed:
            self.observed.append(name)
        return name

    def literal(self, dtype, elements, shape=None):
        sizes = ",".join(map(str, [len(elements)] if shape is None else shape))
        kind, content = f"{dtype}[{sizes}]" if sizes else dtype, f"{{{json.dumps(elements)[1:-1]}}}"
        name = self.name()
        if self.in_function or (self.opset >= 9 and self.chance(0.1)):
            self.lines.append(f"{name} = Constant<value = {kind} {content}>()")
        else:
            self.initializers.append(f"{kind} {name} = {content}")
        return name

    def input(self, dims, dtype="float", arrays=None):
        """A new input, whose sizes must be numbers or symbols. `arrays` makes the feed from a binding and a shape."""
        dims = [size_of(size) for size in dims]
        need(not self.in_function and all(size.fixed or size.symbol for size in dims))
        self.limit(dims)
        shapes = list(zip(*(size.values for size in dims), strict=True)) if dims else [()] * BINDINGS
        need(min(shapes[0], default=0) >= 0)
        feeds = [arrays(*pair) for pair in enumerate(shapes)] if arrays else [ones(shape, dtype) for shape in shapes]
        sizes = [size.symbol or str(size.values[0]) for size in dims]
        if self.hides_sizes and self.chance(0.15):
            sizes = [self.pick(size, "?") for size in sizes] if self.chance(0.6) else []
        name = self.name()
        self.inputs.append((name, f"{dtype}[{','.join(sizes)}]" if dims else dtype, feeds))
        return Value(name, dtype, dims)

    def fed(self, size, dims=(), dtype="int64"):
        """An input that holds `size`, which only the data tells."""
        return self.input(dims, dtype, lambda binding, shape: np.full(shape, size.values[binding], dtype)).name

    def limit(self, dims):
        need(len(dims) <= MAX_RANK and max(map(abs, counts(dims))) <= MAX_ELEMENTS)
        need(all(max(size.values) <= MAX_ELEMENTS for size in dims))

    def tensor(self, dims, dtype="float", fill=None):
        """A tensor of these sizes, all of whose elements are `fill`."""
        dims = [size_of(size) for size in dims]
        self.limit(dims)
        fill = self.fill if fill is None else fill
        free = fill is None and not self.in_function
        fill = "a b" if dtype == "string" else 1 if fill is None else min(fill, 1) if dtype == "bool" else fill
        written = dtype != "float16"
        if written and all(size.fixed for size in dims) and (not free or self.chance(0.5)):
            shape = [size.values[0] for size in dims]
            need(min(shape, default=0) >= 0)
            return Value(self.literal(dtype, [fill] * math.prod(shape), shape), dtype, dims)
        if free and all(size.fixed or size.symbol for size in dims):
            return self.input(dims, dtype)
        need(written)
        if self.opset >= 9 and dtype != "string" and self.chance(0.6):
            name = self.emit("ConstantOfShape", dims, value=Raw(f"{dtype}[1] {{{fill}}}"))
        elif self.opset >= 8:
            name = self.emit("Expand", self.literal(dtype, [fill], ()), dims)
        else:
            name = self.emit("Tile", self.literal(dtype, [fill], [1] * len(dims)), dims)
        return Value(name, dtype, dims)

    def cast(self, x, dtype):
        if x.dtype == dtype:
            return x
        need("string" not in (x.dtype, dtype))
        return Value(self.emit("Cast", x, to=code_of(dtype)), dtype, x.dims)

    def number(self, size):
        """The name of a vector with one element that holds `size`."""
        size = size_of(size)
        if size.fixed:
            return self.literal("int64", [int(size.values[0])])
        if size.op == "Shape":
            name, axis = size.operands
            if self.opset >= 15 and self.chance(0.7):
                return self.emit("Shape", name, start=axis, end=axis + 1)
            if self.chance(0.3):
                return self.emit("Slice", self.emit("Shape", name), starts=[axis], ends=[axis + 1])
            return self.emit("Gather", self.emit("Shape", name), [axis])
        if size.op == "named":
            return size.operands[0]
        need(size.op != "unknown" and self.opset >= {"Min": 12, "Max": 12, "Less": 9, "Greater": 9}.get(size.op, 7))
        if size.op in ("And", "Or", "Not"):
            need(not any(operand.fixed for operand in size.operands))
        if size.op in ("Div", "Mod"):
            # Div truncates, and a divisor of 0 can end the process.
            need(min(size.operands[1].values) > 0 and (size.op == "Mod" or min(size.operands[0].values) >= 0))
        return self.emit(size.op, *map(self.number, size.operands))

    def scalar(self, size):
        size = size_of(size)
        if self.hides_sizes and not self.in_function and self.chance(0.1):
            return self.fed(size)
        if size.fixed:
            return self.literal("int64", [size.values[0]], ())
        if size.op == "Shape" and self.chance(0.6):
            name, axis = size.operands
            return self.emit("Gather", self.emit("Shape", name), self.literal("int64", [axis], ()))
        return self.emit("Squeeze", self.number(size), axes=[0])

    def vector(self, sizes):
        sizes = [size_of(size) for size in sizes]
        if sizes and self.hides_sizes and not self.in_function and self.chance(0.1):
            rows = list(zip(*(size.values for size in sizes), strict=True))
            return self.input([len(sizes)], "int64", lambda binding, _: np.array(rows[binding], np.int64)).name
        if all(size.fixed for size in sizes):
            return self.literal("int64", [size.values[0] for size in sizes])
        parts = [self.number(size) for size in sizes]
        return parts[0] if len(parts) == 1 else self.emit("Concat", *parts, axis=0)

    def text(self):
        inputs = ", ".join(f"{kind} {name}" for name, kind, _ in self.inputs)
        constants = f"<{', '.join(self.initializers)}>" if self.initializers else ""
        body = "\n  ".join(self.lines)
        header = f'<ir_version: 11, opset_import: ["" : {self.opset}, {OTHER_DOMAINS}]>'
        graph = f"random ({inputs}) => ({', '.join(self.observed)})\n{constants}\n{{\n  {body}\n}}"
        return "\n".join([header, graph, *self.functions])
