"""Grows a graph from recipes, and follows by the specification which bindings it admits."""

import contextlib

from tests.python.differential.operators import operator_at
from tests.python.differential.sizes import BINDINGS, Size, Value, constant, counts, equal, least, most, size_of, where
from tests.python.differential.writer import MAX_RANK, UnfitError, Writer, code_of, need
from tests.python.ops.departures import Violation

SYMBOLS = "abcd"
FAULTS = ("size", "size", "size", "size", "axis", "dtype", "mixed dtypes", "missing operand", "missing attribute")
PLAIN_DTYPES = ("float", "double", "int32", "int64", "uint8", "bool")


class PlantedError(Exception):
    """Ends the recipe whose node has become the fault."""


class Builder(Writer):
    def __init__(self, rng, opset, recipes):
        super().__init__(rng, opset)
        self.recipes = recipes
        self.bindings = self.draw_bindings()
        self.symbols = [Size(tuple(each[s] for each in self.bindings), "input", symbol=s) for s in SYMBOLS]
        self.pool = []
        self.outcomes = [None] * BINDINGS
        """For each binding its first `Violation` or `Departure`, if any."""
        self.violating = []
        """The bindings that break a condition of the node that is about to be written."""
        self.spared = set()
        """The bindings that break a condition only in a graph that they do not run."""
        self.fatal = set()
        """The bindings that would crash ONNX Runtime, which are not run."""
        self.depth = 0
        self.wanted_fault, self.is_faulty, self.fault = None, False, None
        self.ops = []

    def draw_bindings(self):
        usual = self.ints(len(SYMBOLS), 2, 6)
        rows = [usual, self.ints(len(usual), 1, 7), [self.pick(0, 1, 1, 2, 3) for _ in usual]]
        for size in (0, 1, self.between(2, 9)):
            rows.append(usual.copy())
            rows[-1][self.rng.randrange(len(usual))] = size
        return [dict(zip(SYMBOLS, row, strict=True)) for row in rows]

    def grow(self, steps):
        for _ in range(12 * steps):
            lists = (self.lines, self.inputs, self.initializers, self.functions, self.observed, self.pool, self.ops)
            lengths = list(map(len, lists))
            state = self.outcomes.copy(), self.live.copy(), self.spared.copy(), self.fatal.copy()
            try:
                self.pick(*self.recipes)(self)
            except UnfitError:
                for items, length in zip(lists, lengths, strict=True):
                    del items[length:]
                self.outcomes, self.live, self.spared, self.fatal = state
                self.violating, self.is_faulty = [], False
                continue
            except PlantedError:
                return
            if self.wanted_fault is None and (steps := steps - 1) == 0:
                return

    @contextlib.contextmanager
    def scope(self, pool, runs=None, function=False):
        """A graph inside the current one, which runs under the bindings for which `runs` holds."""
        need(self.depth < 2)
        outer = self.lines, self.observed, self.pool, self.live, self.anchor, self.in_function
        self.lines, self.observed, self.pool = [], [], list(pool)
        self.live = [binding for binding in self.live if runs is None or size_of(runs).values[binding]]
        if self.live and self.anchor not in self.live:
            self.anchor = self.live[0]
        self.in_function |= function
        self.depth += 1
        try:
            yield
        finally:
            self.depth -= 1
            self.lines, self.observed, self.pool, live, self.anchor, self.in_function = outer
            self.live = [binding for binding in live if self.outcomes[binding] is None]

    def require(self, condition):
        """States a condition that the specification puts on the next node."""
        holds = size_of(condition).values
        if not self.live:
            # In a graph that no binding runs, the condition may contradict the one for getting there.
            self.spared.update(range(BINDINGS))
        if all(holds):
            return
        if self.wanted_fault == "size" and size_of(condition).fixed:
            self.is_faulty = True
            return
        need(holds[self.anchor])
        broken = [binding for binding in self.live if not holds[binding]]
        need(len(broken) < 3 or self.chance(0.3))
        self.spared.update(binding for binding in range(BINDINGS) if not holds[binding] and binding not in broken)
        self.violating += broken
        self.live = [binding for binding in self.live if holds[binding]]

    def departs(self, departure, condition):
        """Under `condition`, ONNX Runtime does with the next node what `departure` describes."""
        holds = size_of(condition).values
        need(not holds[self.anchor])
        for binding in self.live:
            if holds[binding]:
                self.outcomes[binding] = departure
        self.live = [binding for binding in self.live if not holds[binding]]

    def crashes_if_empty(self, *tensors):
        """ONNX Runtime ends the process if the next node meets one of these empty. That is survived, but takes time."""
        fatal = {binding for x in tensors for binding, count in enumerate(counts(x.dims)) if count <= 0}
        need(0 not in fatal)
        self.fatal |= fatal

    def tied(self, size):
        """The size of an operand that must equal `size`. Now and then it does so only for some bindings."""
        size = size_of(size)
        if self.wanted_fault == "size":
            if self.is_faulty or self.chance(0.5):
                return size
            self.is_faulty = True
            return size + self.pick(1, 2)
        if not self.chance(0.08):
            return size
        value = size.values[self.anchor]
        other = self.pick(constant(value), *(s for x in self.pool for s in x.dims if s.values[self.anchor] == value))
        self.require(equal(size, other))
        return other

    def all_tied(self, dims):
        return [self.tied(size) for size in dims]

    def broadcastable(self, dims):
        """Sizes that broadcast to `dims`."""
        dims = [size_of(size) for size in dims[self.pick(0, 0, self.between(0, len(dims))) :]]
        dims = [constant(1) if self.chance(0.25) else size for size in dims]
        if self.wanted_fault == "size" and dims and dims[-1].fixed and dims[-1].values[0] > 1 and not self.is_faulty:
            self.is_faulty = True
            dims[-1] += 1
        return dims

    def broadcast(self, a, b):
        if len(a) < len(b):
            a, b = b, a
        dims = list(a[: len(a) - len(b)])
        for x, y in zip(a[len(dims) :], b, strict=True):
            x, y = size_of(x), size_of(y)
            if x.values != y.values:
                self.require(equal(x, y) | equal(x, 1) | equal(y, 1))
            dims.append(where(equal(x, 1), y, x))
        return dims

    def node(self, op, operands, *shapes, dtype=None, observed=True, **named):
        """Writes the node that a recipe is about. A result whose shape is None is compared, but not built upon."""
        names, attributes = self.arguments(op, operands, named)
        need(len(shapes) <= operator_at(op, self.opset).max_outputs)
        results = [self.name() for _ in shapes]
        if self.wanted_fault and self.depth == 0 and self.spoil(op, operands, names, attributes):
            self.write(op, names, results, attributes)
            self.observed += results[:observed]
            self.fault, self.wanted_fault, self.is_faulty = (results[0], self.wanted_fault), None, False
            self.note_violations(op, [])
            raise PlantedError
        self.write(op, names, results, attributes)
        dtype = dtype or operands[0].dtype
        dtypes = [dtype] * len(shapes) if type(dtype) is str else dtype
        values = [
            name if dims is None else Value(name, dtype, dims)
            for name, dtype, dims in zip(results, dtypes, shapes, strict=False)
        ]
        known = [value for value in values if type(value) is Value]
        for value in known:
            self.limit(value.dims)
        self.note_violations(op, [*operands, *named.values(), *known])
        self.ops.append(op)
        if observed:
            self.observed += results
            self.pool += reversed(known)
        return values if len(values) > 1 else values[0]

    def note_violations(self, op, tensors):
        for binding in self.violating:
            empty = any(counts(x.dims)[binding] == 0 for x in tensors if type(x) is Value)
            self.outcomes[binding] = Violation(op, empty)
        self.violating = []

    def spoil(self, op, operands, names, attributes):
        """Puts the wanted fault into a node, and says whether it could."""
        operator = operator_at(op, self.opset)
        tensors = [i for i, x in enumerate(operands[: len(operator.allowed)]) if type(x) is Value]
        match self.wanted_fault:
            case "size":
                return self.is_faulty
            case "axis" if "axis" in attributes and not op.endswith("Linear"):
                attributes["axis"] = self.pick(MAX_RANK + 2, -MAX_RANK - 3)
            case "missing operand" if operator.min_inputs and len(names) == operator.min_inputs:
                names.pop()
            case "missing attribute" if operator.required_attributes:
                del attributes[self.pick(*operator.required_attributes)]
            case "dtype" if tensors:
                i = self.pick(*tensors)
                return self.retype(names, i, operands[i], [t for t in PLAIN_DTYPES if t not in operator.allowed[i]])
            case "mixed dtypes" if tensors[1:] and operator.variables[tensors[0]] == operator.variables[tensors[-1]]:
                x = operands[tensors[-1]]
                return self.retype(names, tensors[-1], x, [dtype for dtype in PLAIN_DTYPES if dtype != x.dtype])
            case _:
                return False
        return True

    def retype(self, names, position, x, dtypes):
        if dtypes:
            need(x.dtype != "string")
            names[position] = self.emit("Cast", x, to=code_of(self.pick(*dtypes)))
        return bool(dtypes)

    def dim(self):
        """A size for a new tensor."""
        if self.chance(0.45):
            return constant(self.pick(1, 2, 2, 3, 4, 6))
        if not self.in_function and self.chance(0.7):
            return self.pick(*self.symbols)
        return self.pick(constant(2), *self.pick(*self.pool).dims) if self.pool else constant(2)

    def size(self, depth=2):
        """An integer that is computed from sizes, and may be negative."""
        if depth == 0 or self.chance(0.4):
            x = self.pick(*self.pool)
            return self.pick(*x.dims) if x.dims and self.chance(0.75) else constant(self.between(0, 4))
        a, k = self.size(depth - 1), self.between(1, 3)
        match self.between(0, 8 if self.opset >= 12 else 4):
            case 0:
                return a + self.size(0)
            case 1:
                return a - self.pick(k, self.size(0))
            case 2:
                return a * self.pick(2, self.size(0))
            case 3:
                return (a + k) // (k + 1)
            case 4:
                return a + k
            case 5:
                return self.pick(a, -a) % (k + 1)
            case 6:
                return where(self.pick(a > k, equal(a, k), a < self.size(0)), self.size(0), self.size(0))
            case _:
                return self.pick(least, most)(a, self.pick(k, self.size(0)))

    def count(self, low=0):
        """A computed size that the next node needs to be `low` or more."""
        size = self.size()
        self.require(size >= low)
        return size

    def value(self, low=0, high=MAX_RANK, dtype=None):
        """A tensor of a rank from `low` to `high`, mostly a recent result."""
        fitting = [x for x in self.pool if low <= len(x.dims) <= high and (x.dtype != "string" or dtype is None)]
        if not fitting or self.chance(0.05):
            x = self.tensor([self.dim() for _ in range(self.between(low, min(high, max(low, 3))))], dtype or "float")
            self.pool.append(x)
            return x
        x = fitting[-1] if self.chance(0.55) else self.pick(*fitting)
        return self.cast(x, dtype) if dtype else x

    def floats(self, low=0, high=MAX_RANK):
        return self.value(low, high, "float")

    def axis(self, rank):
        """Before opset 11, few operators count axes from the back."""
        return self.between(-rank if self.opset >= 11 else 0, rank - 1)

    def axes(self, rank, count=None):
        axes = self.rng.sample(range(rank), count or self.between(1, min(rank, 2)))
        return [axis - rank if self.opset >= 11 and self.chance(0.3) else axis for axis in axes]

    def maybe(self, make):
        return make() if self.chance(0.5) else None
