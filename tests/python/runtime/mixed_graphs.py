"""Random graphs that mix products, quantisation, slices, selections and control flow.

Every value is `[rows, channels, length]`. Only the channels are fixed, so any layer can follow any other.
"""

import itertools
from dataclasses import dataclass, replace

import numpy as np

from tests.python.runtime.cases import with_weights

CHANNELS = [1, 2, 3, 4, 7, 16, 17, 33, 70]
END = 10**9


@dataclass(frozen=True)
class Value:
    name: str
    channels: int
    frame: str
    """Values of one frame have the same rows and length."""
    is_exact: bool = False
    """Whether all runtimes give the same bits, so that rounding it or comparing it cannot fall either way."""


class MixedGraph:
    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.numbers = itertools.count()
        self.weights, self.lines, self.depth = {}, [], 0
        self.channels = self.pick(CHANNELS)
        self.values = [Value(name, self.channels, "given", True) for name in "xz"]
        last = self.grow(self.pick(range(1, 8)))
        self.outputs = sorted({last.name} | {value.name for value in self.values[2:] if self.chance(0.25)})
        self.inputs = f"float[n,{self.channels},t] x, float[n,{self.channels},t] z, bool flag, int64 count"
        self.body = "\n".join(self.lines)
        self.model = with_weights(self.inputs, self.body, self.outputs, **self.weights)

    def feed(self):
        shape = (self.pick([1, 1, 1, 2, 2, 3, 7, 0]), self.channels, self.pick([1, 2, 3, 5, 8, 13, 20, 41, 41, 0]))
        x, z = self.random.standard_normal((2, *shape), np.float32)
        x = np.asfortranarray(x) if self.chance(0.2) else x
        return {"x": x, "z": z, "flag": np.array(self.chance()), "count": np.array(self.pick([0, 1, 2, 3]))}

    def pick(self, choices):
        return choices[self.random.integers(len(choices))]

    def chance(self, share=0.5):
        return bool(self.random.random() < share)

    def name(self):
        return f"v{next(self.numbers)}"

    def node(self, op, *operands, results=1):
        names = [self.name() for _ in range(results)]
        self.lines.append(f"{', '.join(names)} = {op}({', '.join(map(str, operands))})")
        return names[0] if results == 1 else names

    def stored(self, array):
        self.weights[name := self.name()] = array
        return name

    def floats(self, *shape, scale=0.5, dtype=np.float32):
        alike = [name for name, x in self.weights.items() if (x.shape, x.dtype) == (shape, dtype) and x.min() < 0]
        if alike and self.chance(0.3):
            return self.pick(alike)
        return self.stored(np.asarray(scale * self.random.standard_normal(shape), dtype))

    def scales(self, *shape, size):
        return self.stored(np.asarray(size * (0.5 + self.random.random(shape)), np.float32))

    def codes(self, dtype, *shape):
        # ONNX Runtime's sums of larger signed weights saturate on some processors.
        low, high = (-63, 64) if dtype == np.int8 else (0, 256)
        return self.stored(np.asarray(self.random.integers(low, high, shape), dtype))

    def grow(self, count):
        layers = [self.product, self.convolution, self.slice, self.elementwise] * 2
        layers += [self.integer_product, self.packed_product, self.recurrent, self.selection, self.join, self.resize]
        layers += [self.reduction, self.gather, self.turn]
        layers += [self.branch, self.loop, self.scan] if self.depth < 2 else []
        for _ in range(count):
            self.values.append(self.pick(layers)(self.values[-1] if self.chance(0.7) else self.pick(self.values)))
        return self.values[-1]

    def partner(self, x):
        return self.pick([each for each in self.values if each.frame == x.frame and each.channels in (1, x.channels)])

    def swapped(self, name):
        return self.node("Transpose<perm=[0,2,1]>", name)

    def finish(self, name, channels, frame, channels_last=False):
        """Ops that may join the product before them."""
        vector = (channels,) if channels_last else (channels, 1)
        earlier = [name]
        for _ in range(self.pick([0, 1, 2, 3, 5])):
            alike = [each.name for each in self.values if (each.channels, each.frame) == (channels, frame)]
            kind = self.pick(["vector", "vector", "number", "unary", "unary", "earlier", "residual", "clip"])
            if kind == "unary":
                name = self.node(self.pick(["Relu", "Sigmoid", "Tanh", "HardSwish", "Erf", "LeakyRelu", "Neg"]), name)
            elif kind == "clip":
                name = self.node("Clip", name, self.pick([0.0, -0.5, 1.5]), self.pick([1.0, 6.0]))
            else:
                if kind == "residual" and alike:
                    other = self.swapped(self.pick(alike)) if channels_last else self.pick(alike)
                elif kind == "earlier":
                    other = self.pick(earlier)
                else:
                    other = self.floats(*(vector if kind == "vector" else self.pick([(), (1,), (1, 1, 1)])))
                op = self.pick(["Add", "Add", "Add", "Mul", "Mul", "Sub", "Max", "Min"])
                name = self.node(op, *self.pick([(name, other), (other, name)]))
            earlier.append(name)
        for kept in [each for each in earlier[:-1] if self.chance(0.1)] + [name]:
            self.values.append(Value(self.swapped(kept) if channels_last else kept, channels, frame))
        return self.values.pop()

    def weight(self, *shape, column_axis):
        """A weight of floats, which may be stored in another form."""
        scale = (np.prod(shape) / shape[column_axis]) ** -0.5
        kind = self.pick(["plain", "plain", "half", "codes", "codes", "scaled", "turned"])
        if kind == "half":
            return self.node("Cast<to=1>", self.floats(*shape, scale=scale, dtype=np.float16))
        if kind == "scaled":
            return self.node("Mul", self.floats(*shape, scale=scale), 0.75)
        if kind == "turned":
            return self.node("Transpose", self.weight(*shape[::-1], column_axis=len(shape) - 1 - column_axis))
        if kind == "plain":
            return self.floats(*shape, scale=scale)
        dtype, axis = self.pick([np.int8, np.uint8]), self.pick([column_axis, column_axis, 1 - column_axis % 2])
        each, block = self.pick([(), (shape[axis],)]), self.pick([0, 0, 0, 4, 6, 16])
        if block:
            each = tuple(-(-size // block) if i == axis else size for i, size in enumerate(shape))
        zero_point = [self.codes(dtype, *each)] * self.chance()
        op = f"DequantizeLinear<axis={axis}, block_size={block}>"
        return self.node(op, self.codes(dtype, *shape), self.scales(*each, size=scale / 100), *zero_point)

    def requantized(self, name, x):
        if not x.is_exact or self.chance():
            return name
        scale, zero_point = self.scales(size=0.03), self.codes(self.pick([np.int8, np.uint8]))
        return self.node("DequantizeLinear", self.node("QuantizeLinear", name, scale, zero_point), scale, zero_point)

    def product(self, x):
        columns = self.pick([x.channels, self.pick(CHANNELS)])
        left = self.requantized(self.swapped(x.name), x)
        y = self.node("MatMul", left, self.weight(x.channels, columns, column_axis=1))
        return self.finish(y, columns, x.frame, True)

    def convolution(self, x):
        columns, taps, dilation = self.pick([x.channels, *CHANNELS[:7]]), self.pick([1, 1, 2, 3, 5]), self.pick([1, 2])
        stride, group = self.pick([1, 1, 2, 3]), x.channels if columns == x.channels and self.chance() else 1
        reach = (taps - 1) * dilation
        before = self.pick(range(reach + 1))
        window = f"<strides=[{stride}], dilations=[{dilation}], pads=[{before},{reach - before}], group={group}>"
        if self.chance(0.3):
            op, filters = "ConvTranspose", self.weight(x.channels, columns // group, taps, column_axis=1)
        else:
            op, filters = "Conv", self.weight(columns, x.channels // group, taps, column_axis=0)
        y = self.node(op + window, self.requantized(x.name, x), filters, *[self.floats(columns)] * self.chance())
        return self.finish(y, columns, x.frame if stride == 1 else y)

    def integer_product(self, x):
        x = x if x.is_exact else self.values[0]
        columns, dtype, convolves = self.pick(CHANNELS), self.pick([np.int8, np.uint8]), self.chance(0.4)
        codes, scale, zero = self.node(
            "DynamicQuantizeLinear", x.name if convolves else self.swapped(x.name), results=3
        )
        if convolves:
            filters = self.codes(np.uint8, columns, x.channels, 3)
            sums = self.node("ConvInteger<pads=[1,1]>", codes, filters, zero, self.codes(np.uint8))
        else:
            matrix, zeros = self.codes(dtype, x.channels, columns), self.codes(dtype, *self.pick([(), (columns,)]))
            sums = self.node("MatMulInteger", codes, matrix, zero, zeros)
        both = self.node("Mul", scale, self.scales(*self.pick([(), (columns, 1)[: 1 + convolves]]), size=0.002))
        return self.finish(self.node("Mul", self.node("Cast<to=1>", sums), both), columns, x.frame, not convolves)

    def packed_product(self, x):
        columns, bits, block = self.pick(CHANNELS), self.pick([2, 4, 4, 8]), self.pick([16, 32, 64])
        blocks = -(-x.channels // block)
        operands = [self.codes(np.uint8, columns, blocks, block * bits // 8)]
        operands += [self.scales(columns, blocks, size=2.0**-bits * x.channels**-0.5)]
        operands += [self.codes(np.uint8, columns, -(-blocks * bits // 8))] * self.chance()
        op = f"com.microsoft.MatMulNBits<K={x.channels}, N={columns}, bits={bits}, block_size={block}>"
        return self.finish(self.node(op, self.swapped(x.name), *operands), columns, x.frame, True)

    def recurrent(self, x):
        op, gates = self.pick([("RNN", 1), ("GRU", 3), ("LSTM", 4)])
        hidden, direction = self.pick(CHANNELS[:7]), self.pick(["forward", "reverse", "bidirectional"])
        ways = 2 if direction == "bidirectional" else 1
        weights = [self.floats(ways, gates * hidden, depth, scale=0.5 / depth**0.5) for depth in (x.channels, hidden)]
        weights += [self.floats(ways, 2 * gates * hidden)] * self.chance()
        reset = f", linear_before_reset={self.pick([0, 1])}" if op == "GRU" else ""
        steps = self.node("Transpose<perm=[2,0,1]>", x.name)
        y = self.node(f'{op}<hidden_size={hidden}, direction="{direction}"{reset}>', steps, *weights)
        return Value(self.node("Transpose<perm=[1,2,0]>", self.node("Gather<axis=1>", y, ways - 1)), hidden, x.frame)

    def slice(self, x):
        if self.chance():
            start = self.pick(range(x.channels))
            end = self.pick(range(start + 1, x.channels + 1))
            y = self.node("Slice", x.name, [start - x.channels * self.chance()], [end], [1])
            return replace(x, name=y, channels=end - start)
        axes = self.pick([[0], [2], [-1], [-1], [2, 0]])
        starts, ends = ([self.pick(among) for _ in axes] for among in ([0, 0, 1, 2, -1, -3, -50], [END, END, -1, 4, 9]))
        y = self.node("Slice", x.name, starts, ends, axes, *[[self.pick([1, 2])] * len(axes)] * self.chance(0.3))
        return replace(x, name=y, frame=y)

    def elementwise(self, x):
        other = self.partner(x)
        y = self.node(self.pick(["Add", "Sub", "Mul", "Max"]), x.name, other.name)
        return self.finish(y, x.channels, x.frame) if self.chance() else Value(y, x.channels, x.frame)

    def selection(self, x):
        axis = self.pick([0, 2])
        sums = self.node("ReduceSum<keepdims=0>", x.name, [1, 2 - axis])
        keep = self.node("Greater", sums, self.pick([-0.3217, -3.217]))
        if self.chance():
            y = self.node(f"Compress<axis={axis}>", x.name, keep)
        else:
            y = self.node(f"Gather<axis={axis}>", x.name, self.node("Squeeze", self.node("NonZero", keep), [0]))
        return replace(x, name=y, frame=y)

    def join(self, x):
        if self.chance():
            other = self.pick([each for each in self.values if each.frame == x.frame])
            return Value(self.node("Concat<axis=1>", x.name, other.name), x.channels + other.channels, x.frame)
        other = self.pick([each for each in self.values if (each.channels, each.frame) == (x.channels, x.frame)])
        y = self.node(f"Concat<axis={self.pick([0, 2])}>", x.name, other.name)
        return Value(y, x.channels, y, x.is_exact and other.is_exact)

    def resize(self, x):
        y = self.node(f'Resize<mode="{self.pick(["nearest", "linear"])}">', x.name, "", [1.0, 1.0, 2.0])
        return Value(y, x.channels, y)

    def reduction(self, x):
        kind = self.pick(["Softmax<axis=1>", "Softmax<axis=2>", "mean", "norm", "pool", "attention", "sums"])
        if kind == "mean":
            return Value(self.node("ReduceMean", x.name, [1]), 1, x.frame)
        if kind == "norm":
            y = self.swapped(
                self.node("LayerNormalization<epsilon=0.1>", self.swapped(x.name), self.floats(x.channels))
            )
        elif kind == "attention":
            scores = self.node("Mul", self.node("MatMul", self.swapped(x.name), x.name), 0.125)
            y = self.swapped(self.node("MatMul", self.node("Softmax", scores), self.swapped(x.name)))
        elif kind == "sums":
            y = self.node("CumSum", x.name, 2)
        else:
            y = self.node("MaxPool<kernel_shape=[3], pads=[1,1]>" if kind == "pool" else kind, x.name)
        return Value(y, x.channels, x.frame)

    def gather(self, x):
        channels = self.pick(CHANNELS[:6])
        indices = self.random.integers(-x.channels, x.channels, channels)
        return replace(x, name=self.node("Gather<axis=1>", x.name, self.stored(indices)), channels=channels)

    def turn(self, x):
        if self.chance():
            flat = self.node("Reshape", x.name, [-1])
            return replace(x, name=self.node("Reshape<allowzero=1>", flat, self.node("Shape", x.name)))
        y = self.node("Transpose<perm=[2,1,0]>", x.name)
        return replace(x, name=y, frame=y)

    def subgraph(self, start, channels):
        """The text of some layers that see all outer values, and their result, which has these channels."""
        outer = self.lines, self.values
        self.lines, self.values, self.depth = [], [*self.values, start], self.depth + 1
        y = self.grow(self.pick([0, 1, 2, 3]))
        if y.channels == channels:
            name = self.node("Identity", y.name)
        else:
            indices = self.stored(self.random.integers(0, y.channels, channels))
            name = self.node("Gather<axis=1>", y.name, indices)
        text = "\n".join(self.lines)
        (self.lines, self.values), self.depth = outer, self.depth - 1
        return text, name

    def branch(self, x):
        length = self.node("Gather", self.node("Shape", x.name), 2)
        condition = "flag" if self.chance() else self.node("Greater", length, 4)
        (yes, first), (no, second) = (self.subgraph(x, x.channels) for _ in range(2))
        y = self.name()
        self.lines.append(
            f"{y} = If({condition}) <then_branch = yes () => ({first}) {{ {yes} }},"
            f"else_branch = no () => ({second}) {{ {no} }}>"
        )
        return Value(y, x.channels, y)

    def loop(self, x):
        trip, go, again, state, y, bounded = (self.name() for _ in range(6))
        text, result = self.subgraph(Value(state, x.channels, state), x.channels)
        self.lines.append(
            f"{y} = Loop(count, , {x.name}) <body = trip (int64 {trip}, bool {go}, {state}) => ({again}, {bounded}) {{"
            f"{again} = Identity({go}); {text}; {bounded} = Tanh({result}) }}>"
        )
        return Value(y, x.channels, y)

    def scan(self, x):
        row, whole, y, summary = (self.name() for _ in range(4))
        text, result = self.subgraph(Value(whole, x.channels, whole), x.channels)
        self.lines.append(
            f"{y} = Scan({x.name}) <num_scan_inputs = 1, body = trip ({row}) => (float[{x.channels}] {summary}) {{"
            f"{whole} = Unsqueeze({row}, [0]); {text}; {summary} = ReduceSum<keepdims=0>({result}, [0,2]) }}>"
        )
        return Value(self.node("Tanh", self.node("Unsqueeze", y, [2])), x.channels, y)
