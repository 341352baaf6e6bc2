"""Random models that compute with shapes, the way exported models do."""

import random
from dataclasses import dataclass

import numpy as np

from tests.python.ops.departures import departure_in
from tests.python.ops.models import INT64_MAX, INT64_MIN, branches
from tests.python.ops.oracles import RUNTIME_ERRORS, runtime_session

INPUTS = "float[a,b] x, float[c] v, float[a,c,2] t"
MAX_SIZE = 7
BINDINGS = 12
MAX_ELEMENTS = 200_000
FACTORS = (0.5, 0.25, 0.75, 1.5, 2.0, 2.5, 3.0, 0.1, 0.7, 1 / 3, 6.0)


@dataclass(frozen=True)
class Number:
    """A tensor with one element. `limit` bounds its magnitude, which keeps the tensors that are made of it small."""

    name: str
    limit: float


@dataclass(frozen=True)
class Data:
    """A float tensor, none of whose sizes is above `limit`."""

    name: str
    rank: int
    limit: int


class Chain:
    """`body` is the text of the nodes, and `results` names the value of each."""

    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.lines = []
        self.results = []
        self.integers = []
        self.tensors = [Data("x", 2, MAX_SIZE), Data("v", 1, MAX_SIZE), Data("t", 3, MAX_SIZE)]
        for _ in range(self.rng.randint(1, 3)):
            self.use_sizes()
        self.body = "\n".join(self.lines)

    def emit(self, op, *operands, results=1):
        names = [f"n{len(self.results) + i}" for i in range(results)]
        self.results += names
        self.lines.append(f"{', '.join(names)} = {op}({', '.join(str(getattr(o, 'name', o)) for o in operands)})")
        return self.rng.choice(names)

    def pick(self, *options):
        return self.rng.choice(options)

    def size(self, data=None):
        data = data or self.rng.choice(self.tensors)
        axis = self.rng.randrange(data.rank)
        match self.rng.randrange(8):
            case 0:
                name = self.emit("Slice", self.emit("Shape", data), [axis], [axis + 1])
            case 1:
                name = self.emit("Gather", self.emit("Shape", data), [axis - data.rank])
            case 2 if data.limit**data.rank < 100:
                return Number(self.emit("ReduceProd", self.emit("Shape", data)), data.limit**data.rank)
            case 3 if self.rng.random() < 0.4:
                return Number(self.emit("Shape<start=1>", self.emit("NonZero", "v")), MAX_SIZE)
            case _:
                name = self.emit(f"Shape<start={axis}, end={axis + 1}>", data)
        return Number(name, data.limit)

    def integer(self, depth=2):
        chance = self.rng.random()
        if self.integers and chance < 0.15:
            return self.rng.choice(self.integers)
        if chance < 0.3:
            value = self.pick(-3, -2, -1, -1, 0, 0, 1, 1, 2, 2, 3, 4)
            return Number(f"[{value}]", abs(value))
        if depth == 0 or chance < 0.5:
            return self.size()
        number = self.computed(depth - 1)
        if number.limit > 60:
            number = Number(self.emit("Mod<fmod=1>", number, [7]), 6)
        self.integers.append(number)
        return number

    def computed(self, depth):
        op = self.pick("Add", "Sub", "Sub", "Mul", "Div", "Mod", "Mod<fmod=1>", "Min", "Max", "Where", "unary", "float")
        if op == "float":
            real = self.real(depth + 1)
            rounding = self.pick("Floor", "Ceil", "Round", "Identity")
            return Number(self.emit("Cast<to=7>", self.emit(rounding, real)), int(real.limit) + 1)
        a = self.integer(depth)
        if op == "unary":
            if self.rng.random() < 0.5:
                return Number(self.emit(self.pick("Neg", "Abs", "Sign"), a), a.limit)
            narrow = self.emit(f"Cast<to={self.pick(2, 3, 6, 9)}>", a)
            return Number(self.emit("Cast<to=7>", narrow), 255)
        b = self.integer(depth)
        if op == "Where":
            return Number(self.emit(op, self.condition(depth), a, b), max(a.limit, b.limit))
        limit = a.limit * b.limit if op == "Mul" else a.limit + b.limit
        return Number(self.emit(op, a, b), limit)

    def real(self, depth):
        if depth == 0:
            whole = self.integer(0)
            return Number(self.emit("Cast<to=1>", whole), whole.limit)
        a = self.real(depth - 1)
        op = self.pick("Mul", "Mul", "Div", "Div", "Add", "Sub", "Max", "Mod<fmod=1>", "other")
        if op == "other":
            b = self.real(0)
            return Number(self.emit(self.pick("Add", "Sub", "Min"), a, b), a.limit + b.limit)
        factor = self.rng.choice(FACTORS)
        limit = max(a.limit * factor, a.limit / factor, a.limit + factor)
        return Number(self.emit(op, a, [factor * self.pick(1, 1, 1, -1)]), limit)

    def condition(self, depth):
        if depth > 0 and self.rng.random() < 0.25:
            return self.emit(self.pick("And", "Or", "Xor"), self.condition(depth - 1), self.condition(0))
        op = self.pick("Equal", "Equal", "Less", "Greater", "LessOrEqual", "GreaterOrEqual")
        return self.emit(op, self.integer(depth), self.integer(0))

    def listed(self, numbers):
        return self.emit("Concat<axis=0>", *numbers)

    def use_sizes(self):
        data = self.pick(self.tensors[-1], self.rng.choice(self.tensors))
        uses = (self.reshape, self.slice, self.expand, self.pad, self.tile, self.split, self.resize, self.pool)
        result = self.pick(*uses, *uses[:2], self.add, self.fill, self.range, self.choose, self.probe)(data)
        if result.limit**result.rank * 60 < MAX_ELEMENTS:
            self.tensors.append(result)

    def reshape(self, data):
        def entry():
            return self.pick(lambda: "[-1]", lambda: self.size(data), lambda: self.size(data), self.integer)()

        entries = [entry() for _ in range(self.rng.randint(1, 3))]
        op = self.pick("Reshape", "Reshape", "Reshape<allowzero=1>")
        return Data(self.emit(op, data, self.listed(entries)), len(entries), max(data.limit**data.rank, 60))

    def slice(self, data):
        def bound(*largest):
            if self.rng.random() < 0.75:
                return self.integer()
            far = [self.pick(*largest, INT64_MIN, -INT64_MAX, INT64_MAX - 1, 10**9)]
            return far if self.rng.random() < 0.7 else self.emit("Where", self.condition(0), far, self.integer(0))

        step = self.integer(1) if self.rng.random() < 0.2 else [self.pick(1, 1, 1, 2, 3, -1, -1, -2, INT64_MAX)]
        # Against the specification, ONNX Runtime takes these ends for "all the way" when going backwards too.
        end = bound(INT64_MAX, 2**31 - 1) if isinstance(step, list) and step[0] > 0 else bound()
        name = self.emit("Slice", data, bound(INT64_MAX), end, [self.rng.randrange(data.rank)], step)
        return Data(name, data.rank, data.limit)

    def expand(self, data):
        entries = [self.integer(1) for _ in range(self.rng.randint(1, 2))]
        limit = max(data.limit, *(entry.limit for entry in entries))
        return Data(self.emit("Expand", data, self.listed(entries)), max(data.rank, len(entries)), limit)

    def add(self, data):
        other = self.rng.choice(self.tensors)
        return Data(self.emit("Add", data, other), max(data.rank, other.rank), max(data.limit, other.limit))

    def pad(self, data):
        pads = [self.integer(), self.integer(1)]
        name = self.emit("Pad", data, self.listed(pads), '""', [self.rng.randrange(data.rank)])
        return Data(name, data.rank, data.limit + pads[0].limit + pads[1].limit)

    def tile(self, data):
        times = self.integer()
        entries = ["[1]"] * data.rank
        entries[self.rng.randrange(data.rank)] = times
        return Data(self.emit("Tile", data, self.listed(entries)), data.rank, data.limit * max(times.limit, 1))

    def split(self, data):
        if self.rng.random() < 0.4:
            count = self.pick(2, 3)
            return Data(self.emit(f"Split<num_outputs={count}>", data, results=count), data.rank, data.limit)
        first = self.integer()
        rest = self.emit("Sub", self.emit("Shape<end=1>", data), first) if self.rng.random() < 0.7 else self.integer()
        return Data(self.emit("Split", data, self.listed([first, rest]), results=2), data.rank, data.limit)

    def fill(self, _):
        entries = [self.integer(), self.integer()]
        return Data(self.emit("ConstantOfShape", self.listed(entries)), 2, max(entry.limit for entry in entries))

    def probe(self, _):
        """Shows an integer of either sign as a size."""
        number = self.integer(3)
        return Data(self.emit("ConstantOfShape", self.emit("Add", number, [number.limit])), 1, 2 * number.limit)

    def range(self, _):
        if self.rng.random() < 0.3:
            ends, step = [self.real(0), self.real(1)], [self.rng.choice(FACTORS) * self.pick(1, 1, -1)]
        else:
            ends, step = [self.integer(1), self.integer()], self.integer(0)
        steps = self.emit("Range", *(self.emit("Squeeze", operand, [0]) for operand in (*ends, step)))
        return Data(self.emit("Cast<to=1>", steps), 1, int(10 * (ends[0].limit + ends[1].limit)) + 1)

    def resize(self, data):
        op = f"Resize<axes=[{self.rng.randrange(data.rank)}]>"
        if self.rng.random() < 0.3:
            size = self.integer()
            return Data(self.emit(op, data, '""', '""', size), data.rank, max(data.limit, size.limit))
        scale = self.rng.choice(FACTORS)
        scale = Number(f"[{scale}]", scale) if self.rng.random() < 0.6 else self.real(1)
        return Data(self.emit(op, data, '""', scale), data.rank, int(data.limit * max(scale.limit, 1)) + 1)

    def pool(self, data):
        line = self.emit("Unsqueeze", self.emit("Flatten<axis=0>", data) if data.rank > 1 else data, [0])
        if data.rank == 1:
            line = self.emit("Unsqueeze", line, [0])
        kernel = self.rng.randint(1, 4)
        padding = self.pick(
            f"pads={[self.rng.randrange(kernel), self.rng.randrange(kernel)]}, dilations=[{self.pick(1, 1, 2)}]",
            f"pads={[kernel // 2] * 2}",
            f'auto_pad="{self.pick("SAME_UPPER", "SAME_LOWER")}"',
        )
        attributes = f"kernel_shape=[{kernel}], strides=[{self.pick(1, 2, 3)}], ceil_mode={self.pick(0, 1)}, {padding}"
        pooled = self.emit(f"{self.pick('MaxPool', 'AveragePool')}<{attributes}>", line)
        return Data(self.emit("Squeeze", pooled, [0, 1]), 1, data.limit**data.rank + 4)

    def choose(self, data):
        condition = self.condition(1)
        prefix = f"r{len(self.results)}_"
        outer = self.lines, self.integers
        bodies, limit = [], 0
        for suffix in "10":
            self.lines, self.integers = [], list(outer[1])
            first = len(self.results)
            result = self.pick(self.slice, self.pad, self.tile, self.split, self.resize)(data)
            bodies.append(f"{'; '.join(self.lines)}; {prefix}{suffix} = Identity({result.name})")
            self.results[first:] = [None] * (len(self.results) - first)
            limit = max(limit, result.limit)
        self.lines, self.integers = outer
        return Data(self.emit(f"If{branches(*bodies, prefix)}", condition), data.rank, limit)


def random_feed(rng):
    """A binding, and arrays for `INPUTS` under it."""
    a, b, c = rng.choices([0, 1, 1, 2, *range(MAX_SIZE + 1)], k=3)
    feed = {name: np.ones(shape, np.float32) for name, shape in {"x": (a, b), "v": c, "t": (a, c, 2)}.items()}
    feed["v"][: rng.randrange(c + 1)] = 0
    return {"a": a, "b": b, "c": c}, feed


def runs(model, seed):
    """The bindings under which the model runs, each with the value of every node."""
    rng = random.Random(seed)
    try:
        session = runtime_session(model)
    except RUNTIME_ERRORS:
        return
    for _ in range(BINDINGS):
        binding, feed = random_feed(rng)
        try:
            values = feed | dict(zip((out.name for out in model.graph.output), session.run(None, feed), strict=True))
        except RUNTIME_ERRORS:
            continue
        if not departure_in(model, values):
            yield binding, values
