"""Random float32 graphs that stress layouts, views and the reuse of memory.

A graph grows by proposing nodes. ONNX Runtime runs each one alone under every binding, and it stays if all succeed.
"""

import random
import warnings
from dataclasses import dataclass

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from tests.python.ops.models import INT64_MAX, INT64_MIN, model_of
from tests.python.ops.oracles import RUNTIME_ERRORS, run_reference, runtime_session

OPSET = 21
MAX_ELEMENTS = 300_000
MAX_MAGNITUDE = 200
MAX_RANK = 5
EXACT = {"Transpose", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Identity", "Concat", "Split", "Slice", "Pad"}
EXACT |= {"Gather", "Expand", "Tile", "Relu", "Neg", "Abs", "MaxPool", "Max", "Min"}


class UnfitError(Exception):
    """The proposed node does not suit its operands."""


@dataclass
class Value:
    """`arrays` has the value under each binding. An `exact` one has no rounding error, so sizes may depend on it."""

    name: str
    arrays: list
    exact: bool = True

    @property
    def rank(self):
        return self.arrays[0].ndim

    def sizes(self, axis):
        return [array.shape[axis] for array in self.arrays]

    def fixed(self, axis):
        """The size of an axis that is the same under all bindings."""
        need(len(set(self.sizes(axis))) == 1 and self.sizes(axis)[0] > 0)
        return self.sizes(axis)[0]

    def declared(self, shape=None):
        return helper.make_tensor_value_info(self.name, helper.np_dtype_to_tensor_dtype(self.arrays[0].dtype), shape)


def need(condition):
    if not condition:
        raise UnfitError


def graph_of(nodes, inputs, outputs, weights=()):
    return helper.make_graph(nodes, "g", inputs, list(map(helper.make_empty_tensor_value_info, outputs)), weights)


def oracle(node, operands, bindings):
    model = model_of(graph_of([node], [value.declared() for value in operands.values()], node.output), OPSET)
    feeds = [{name: value.arrays[i] for name, value in operands.items()} for i in range(bindings)]
    try:
        session = runtime_session(model)
        results = [session.run(None, feed) for feed in feeds]
    except RUNTIME_ERRORS as error:
        raise UnfitError from error
    for feed, arrays in zip(feeds, results, strict=True):
        need(all(a.size <= MAX_ELEMENTS and a.ndim <= MAX_RANK for a in arrays))
        need(all(a.dtype != np.float32 or (np.abs(a) < MAX_MAGNITUDE).all() for a in arrays))
        # ONNX Runtime often departs from the specification for empty tensors, so those need a second opinion.
        if any(a.size == 0 for a in (*feed.values(), *arrays)):
            try:
                with warnings.catch_warnings(action="ignore"):
                    second = run_reference(model, feed)
            except Exception as error:
                raise UnfitError from error
            need(all(a.shape == b.shape and np.allclose(a, b) for a, b in zip(arrays, second, strict=True)))
    return list(zip(*results, strict=True))


class Graph:
    """`model` takes each of `feeds`, and must then give the arrays of `outputs`."""

    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.numbers = np.random.default_rng(seed)
        self.nodes, self.weights, self.inputs, self.count = [], [], [], 0
        spatial = self.pick(0, 1, 1, 2, 2, 2, 3)
        large = self.rng.random() < 0.15
        low = self.pick(0, 1, 1, 3, 3)
        shape = ["n", self.pick(1, 2, 3, 4, 6, 8, 16, 18), *(self.pick(s, s, 1, 4, 5) for s in "hwd"[:spatial])]
        self.bindings = [{s: self.rng.randint(max(low, 1), 7) for s in "nhwd"} for _ in range(4)]
        self.bindings[1]["n"] = min(low, 1)
        self.bindings[2][self.pick(*"nhw")] = low
        if large:
            symbols = [size for size in shape if isinstance(size, str)]
            fixed = np.prod([size for size in shape if size not in symbols])
            self.bindings[3] = dict.fromkeys("nhwd", round((70_000 / fixed) ** (1 / len(symbols))))
        self.pool = [self.input(shape) for _ in range(self.pick(1, 2))]
        given = len(self.pool)
        self.grow(self.rng.randint(4, 16))
        used = {name for node in self.nodes for name in node.input}
        self.outputs = [v for v in self.pool[given:] if v.name not in used or self.rng.random() < 0.1]
        self.outputs += self.rng.choices(self.pool, k=self.pick(0, 0, 1) if self.outputs else 1)
        declared = [value.declared(shape) for value, shape in self.inputs]
        self.model = model_of(graph_of(self.nodes, declared, [v.name for v in self.outputs], self.weights), OPSET)
        self.feeds = [{value.name: value.arrays[i] for value, _ in self.inputs} for i in range(len(self.bindings))]

    def grow(self, steps, branches=True):
        kinds = [self.transpose, self.unary, self.binary] * 3 + [self.reshape, self.conv, self.mat_mul] * 2
        kinds += [self.squeeze, self.deconv, self.window, self.concat, self.split, self.slice, self.pad, self.gather]
        kinds += [self.expand, self.gemm, self.softmax, self.layer_norm, self.reduce, self.data_dependent]
        kinds += [self.choose] * branches
        goal = len(self.pool) + steps
        for _ in range(10 * steps):
            marks = [(items, len(items)) for items in (self.nodes, self.weights, self.inputs)]
            try:
                self.pool.append(self.pick(*kinds)(self.pick(self.pool[-1], self.pool[-1], self.any())))
            except UnfitError:
                for items, length in marks:
                    del items[length:]
            if len(self.pool) == goal:
                return

    def pick(self, *options):
        return self.rng.choice(options)

    def any(self):
        return self.rng.choice(self.pool)

    def axis(self, x):
        need(x.rank)
        return self.rng.randrange(-x.rank, x.rank)

    def ints(self, count, low, high):
        return [self.rng.randint(low, high) for _ in range(count)]

    def name(self):
        self.count += 1
        return f"v{self.count}"

    def draw(self, shape):
        need(np.prod(shape) <= MAX_ELEMENTS)
        return np.asarray(self.numbers.integers(-8, 9, shape) / 8, np.float32)

    def input(self, shape, arrays=None):
        arrays = arrays or [self.draw([binding.get(size, size) for size in shape]) for binding in self.bindings]
        self.inputs.append((Value(self.name(), arrays), shape))
        return self.inputs[-1][0]

    def constant(self, array):
        array = array if isinstance(array, np.ndarray) else np.array(array, np.int64)
        self.weights.append(numpy_helper.from_array(array, self.name()))
        return Value(self.weights[-1].name, [array] * len(self.bindings))

    def weight(self, *shape):
        """Mostly a constant, but also an input or a transposed view of either."""
        order = self.rng.sample(range(len(shape)), len(shape)) if len(shape) > 1 and self.rng.random() < 0.3 else None
        stored = [shape[axis] for axis in order] if order else list(shape)
        value = self.input(stored) if self.rng.random() < 0.25 else self.constant(self.draw(stored))
        return self.emit("Transpose", value, perm=np.argsort(order).tolist()) if order else value

    def emit(self, op, *operands, results=1, **attributes):
        values = [x if isinstance(x, Value) else self.constant(x) for x in operands]
        node = helper.make_node(op, [v.name for v in values], [self.name() for _ in range(results)], **attributes)
        arrays = oracle(node, {value.name: value for value in values}, len(self.bindings))
        self.nodes.append(node)
        exact = op in EXACT and all(value.exact for value in values)
        made = [Value(name, list(each), exact) for name, each in zip(node.output, arrays, strict=True)]
        return made if results > 1 else made[0]

    def transpose(self, x):
        need(x.rank > 1)
        return self.emit("Transpose", x, perm=self.rng.sample(range(x.rank), x.rank))

    def unary(self, x):
        return self.emit(self.pick("Relu", "Neg", "Abs", "Tanh", "Sigmoid", "Erf", "HardSwish", "Identity"), x)

    def binary(self, x):
        other = self.pick(
            self.any,
            self.any,
            lambda: self.transpose(x),
            lambda: self.unary(x),
            lambda: self.reduce(x),
            lambda: self.weight(*(self.pick(1, size) for size in x.arrays[0].shape[self.axis(x) :])),
        )()
        for a, b in zip(x.arrays, other.arrays, strict=True):
            need(np.prod([max(p) for p in zip(a.shape[::-1], b.shape[::-1], strict=False)]) <= MAX_ELEMENTS)
            need(a.size * b.size <= 100 * MAX_ELEMENTS or a.shape[a.ndim - b.ndim :] == b.shape)
        operands = self.rng.sample([x, other], 2)
        if x.exact and self.rng.random() < 0.2:
            return self.emit("Where", self.emit("Greater", x, self.weight()), *operands)
        return self.emit(self.pick("Add", "Add", "Sub", "Mul", "Max", "Min"), *operands)

    def reshape(self, x):
        need(x.rank and all(array.size or array.shape[0] == 0 for array in x.arrays))
        kept = self.rng.randrange(x.rank)
        return self.pick(
            lambda: self.emit("Flatten", x, axis=self.axis(x)),
            lambda: self.emit("Reshape", x, [0] * kept + self.pick([-1], [-1, 2], [1, -1], [2, -1])),
            lambda: self.emit("Reshape", x, self.emit("Shape", self.transpose(x)), allowzero=1),
        )()

    def squeeze(self, x):
        axis = self.axis(x)
        return self.emit("Squeeze" if set(x.sizes(axis)) == {1} else "Unsqueeze", x, [axis])

    def geometry(self, x):
        need(x.rank > 2 and all(0 not in array.shape[1:] for array in x.arrays))
        rank = x.rank - 2
        kernel = self.ints(rank, 1, 3)
        attributes = {"kernel_shape": kernel, "strides": self.ints(rank, 1, self.pick(1, 2, 3))}
        if self.rng.random() < 0.25:
            # With a stride above the kernel, ONNX Runtime pads by a negative amount.
            attributes["strides"] = list(map(min, kernel, attributes["strides"]))
            return kernel, attributes | {"auto_pad": self.pick("SAME_UPPER", "SAME_LOWER")}
        dilations = self.ints(rank, 1, self.pick(1, 2))
        return kernel, attributes | {"dilations": dilations, "pads": self.ints(2 * rank, 0, self.pick(0, 1, 1, 3))}

    def require_fit(self, x, attributes):
        """ONNX Runtime accepts some windows that are larger than the padded image."""
        for i, pad in enumerate(attributes.get("pads", [])[: x.rank - 2]):
            span = (attributes["kernel_shape"][i] - 1) * attributes["dilations"][i] + 1
            need(min(x.sizes(i + 2)) + pad + attributes["pads"][i + x.rank - 2] >= span)

    def groups(self, x):
        return self.pick(1, x.fixed(1), *(g for g in (1, 2, 3) if x.fixed(1) % g == 0))

    def conv(self, x):
        kernel, attributes = self.geometry(x)
        self.require_fit(x, attributes)
        group = self.groups(x)
        filters = group * self.pick(1, 1, 2, 3, 16 if group < 3 else 1)
        bias = [self.weight(filters)] * self.pick(0, 1)
        return self.emit(
            "Conv", x, self.weight(filters, x.fixed(1) // group, *kernel), *bias, group=group, **attributes
        )

    def deconv(self, x):
        kernel, attributes = self.geometry(x)
        group, filters = self.groups(x), self.pick(1, 2, 3)
        if "pads" in attributes and self.rng.random() < 0.3:
            del attributes["pads"]
            attributes["output_shape"] = [
                max(
                    (x.fixed(i + 2) - 1) * stride + (kernel[i] - 1) * attributes["dilations"][i] + self.pick(1, 0, -2),
                    1,
                )
                for i, stride in enumerate(attributes["strides"])
            ]
        elif "pads" in attributes:
            attributes["output_padding"] = [self.rng.randrange(stride) for stride in attributes["strides"]]
        bias = [self.weight(filters * group)] * self.pick(0, 1)
        return self.emit(
            "ConvTranspose", x, self.weight(x.fixed(1), filters, *kernel), *bias, group=group, **attributes
        )

    def window(self, x):
        _, attributes = self.geometry(x)
        self.require_fit(x, attributes)
        attributes["ceil_mode"] = self.pick(0, 1) if "pads" in attributes else 0
        return self.pick(
            lambda: self.emit("MaxPool", x, **attributes),
            lambda: self.emit("AveragePool", x, count_include_pad=self.pick(0, 1), **attributes),
            lambda: self.emit(self.pick("GlobalAveragePool", "GlobalMaxPool"), x),
        )()

    def concat(self, x):
        parts = [x, self.pick(self.unary, self.unary, lambda _: self.any())(x), x][: self.pick(2, 3)]
        axis = self.axis(x)
        for arrays in zip(*(part.arrays for part in parts), strict=True):
            need(all(a.ndim == x.rank for a in arrays) and len({tuple(np.delete(a.shape, axis)) for a in arrays}) == 1)
        return self.emit("Concat", *parts, axis=axis)

    def split(self, x):
        first, second = self.emit("Split", x, results=2, axis=self.axis(x), num_outputs=2)
        return self.pick(lambda: first, lambda: second, lambda: self.emit("Sub", second, first))()

    def slice(self, x):
        start, end, step = self.pick((1, INT64_MAX, 1), (0, -1, 1), (0, INT64_MAX, 2), (-1, INT64_MIN, -1), (0, 1, 1))
        return self.emit("Slice", x, [start], [end], [self.axis(x)], [step])

    def pad(self, x):
        mode = self.pick("constant", "constant", "edge", "reflect", "wrap")
        need(x.rank and all(array.size for array in x.arrays))
        pads = self.ints(2 * x.rank, -1 if mode == "constant" and self.rng.random() < 0.3 else 0, 1)
        need(all(min(x.sizes(i)) > 2 for i in range(x.rank) if min(pads[i :: x.rank]) < 0))
        return self.emit("Pad", x, pads, self.weight(), mode=mode)

    def gather(self, x):
        axis = self.axis(x)
        size = min(x.sizes(axis))
        need(size)
        return self.emit("Gather", x, np.array(self.numbers.integers(-size, size, self.pick((), 3, (2, 2)))), axis=axis)

    def expand(self, x):
        need(x.rank)
        if self.rng.random() < 0.3:
            return self.emit("Tile", x, self.ints(x.rank, 1, 2))
        sizes = [self.pick(1, 3) if set(x.sizes(axis)) == {1} else 1 for axis in range(x.rank)]
        return self.emit("Expand", x, self.pick([], [2]) + sizes)

    def mat_mul(self, x):
        need(x.rank)
        width = self.pick(1, 3, 8, 17)
        if x.rank > 1 and self.rng.random() < 0.4:
            need(all(array.size * max(array.shape[-2:]) < 30 * MAX_ELEMENTS for array in x.arrays))
            swapped = self.emit("Transpose", x, perm=[*range(x.rank - 2), x.rank - 1, x.rank - 2])
            return self.emit("MatMul", *self.rng.sample([x, swapped], 2))
        batch = self.pick([], [], [], [1], [2, 1])
        if self.rng.random() < 0.3:
            inner = x.fixed(max(x.rank - 2, 0))
            return self.emit("MatMul", self.weight(*self.pick([inner], [*batch, width, inner])), x)
        return self.emit("MatMul", x, self.weight(*self.pick([x.fixed(-1)], *[[*batch, x.fixed(-1), width]] * 3)))

    def gemm(self, x):
        x = x if x.rank == 2 else self.emit("Flatten", x, axis=self.axis(x))
        flip_a, flip_b, width = self.pick(0, 1), self.pick(0, 1), self.pick(1, 5, 16)
        weight = self.weight(*[x.fixed(1 - flip_a), width][:: -1 if flip_b else 1])
        bias = [self.weight(*self.pick([], [width], [1, width]))] * self.pick(0, 1)
        factors = {"alpha": self.pick(1.0, 0.5), "beta": self.pick(1.0, 2.0)}
        return self.emit("Gemm", x, weight, *bias, transA=flip_a, transB=flip_b, **factors)

    def softmax(self, x):
        return self.emit(self.pick("Softmax", "LogSoftmax"), x, axis=self.axis(x))

    def layer_norm(self, x):
        axis = self.axis(x)
        shape = [x.fixed(i) for i in range(axis % x.rank, x.rank)]
        weights = [self.weight(*shape) for _ in range(self.pick(1, 2))]
        return self.emit("LayerNormalization", x, *weights, axis=axis, epsilon=0.1)

    def reduce(self, x):
        op = self.pick("ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin", "ReduceL2")
        return self.emit(op, x, list({self.axis(x) % x.rank for _ in range(2)}), keepdims=self.pick(0, 1, 1))

    def data_dependent(self, x):
        axis, kind = self.axis(x), self.pick("NonZero", "TopK", "Reshape")
        if kind == "NonZero":
            need(x.exact)
            positions = self.emit("Transpose", self.emit("NonZero", self.emit("Relu", x)))
            return self.emit("GatherND", self.unary(x), positions)
        if kind == "TopK":
            need(all(array.size for array in x.arrays))
            k = self.input([1], [np.array([self.rng.randint(1, size)]) for size in x.sizes(axis)])
            return self.emit("TopK", x, k, results=2, axis=axis)[0]
        shape = self.input([x.rank], [np.roll(array.shape, 1) for array in x.arrays])
        return self.emit("Reshape", x, shape, allowzero=1)

    def choose(self, x):
        outer, branches, results = (self.nodes, self.pool), {}, []
        try:
            for side in ("else_branch", "then_branch"):
                self.nodes, self.pool = [], [*outer[1], x]
                self.grow(self.pick(1, 2, 3), branches=self.rng.random() < 0.3)
                results.append(self.emit("Identity", self.pool[-1]))
                declared = helper.make_tensor_value_info(results[-1].name, TensorProto.FLOAT, None)
                branches[side] = helper.make_graph(self.nodes, side, [], [declared])
        finally:
            self.nodes, self.pool = outer
        need(results[0].rank == results[1].rank)
        taken = self.ints(len(self.bindings), 0, 1)
        condition = self.input([], [np.array(bool(side)) for side in taken])
        self.nodes.append(helper.make_node("If", [condition.name], [self.name()], **branches))
        return Value(self.nodes[-1].output[0], [results[side].arrays[i] for i, side in enumerate(taken)], exact=False)
