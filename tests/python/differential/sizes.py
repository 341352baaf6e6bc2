"""What the generator knows of a size: its value under each binding, and a way to compute it in the graph."""

import functools
import math
import operator

BINDINGS = 6


class Size:
    """An integer, or the truth of a comparison. It is the result of `op` on `operands`, and a constant without `op`."""

    __slots__ = ("op", "operands", "symbol", "values")

    def __init__(self, values, op=None, operands=(), symbol=None):
        self.values, self.op, self.operands, self.symbol = values, op, operands, symbol

    @property
    def fixed(self):
        return self.op is None

    def __bool__(self):
        raise TypeError("a size has a truth for each binding")

    def __neg__(self):
        return 0 - self

    def __invert__(self):
        return Size(tuple(not value for value in self.values), self.op and "Not", (self,))


@functools.lru_cache(maxsize=256)
def constant(value):
    return Size((value,) * BINDINGS)


def size_of(value):
    return value if type(value) is Size else constant(value)


def lifted(op, function):
    def apply(a, b):
        a, b = size_of(a), size_of(b)
        if a.op is None and b.op is None:
            return constant(function(a.values[0], b.values[0]))
        return Size(tuple(map(function, a.values, b.values)), op, (a, b))

    return apply


# A binding that has broken a condition is carried along, so a divisor may be 0 there.
for name, op, function in (
    ("add", "Add", operator.add),
    ("sub", "Sub", operator.sub),
    ("mul", "Mul", operator.mul),
    ("floordiv", "Div", lambda a, b: a // (b or 1)),
    ("mod", "Mod", lambda a, b: a % (b or 1)),
    ("and", "And", operator.and_),
    ("or", "Or", operator.or_),
):
    setattr(Size, f"__{name}__", apply := lifted(op, function))
    setattr(Size, f"__r{name}__", lambda a, b, apply=apply: apply(b, a))
Size.__lt__ = lifted("Less", operator.lt)
Size.__gt__ = lifted("Greater", operator.gt)
Size.__le__ = lifted("LessOrEqual", operator.le)
Size.__ge__ = lifted("GreaterOrEqual", operator.ge)
equal = lifted("Equal", operator.eq)
least = lifted("Min", min)
most = lifted("Max", max)


def where(condition, a, b):
    condition, a, b = size_of(condition), size_of(a), size_of(b)
    if condition.fixed:
        return a if condition.values[0] else b
    values = tuple(x if holds else y for holds, x, y in zip(condition.values, a.values, b.values, strict=True))
    return Size(values, "Where", (condition, a, b))


def each(function, *sizes):
    """`function` of the sizes under each binding. The graph cannot compute this, except by reading it off a result."""
    sizes = [size_of(size) for size in sizes]
    values = tuple(map(function, *(size.values for size in sizes)))
    return Size(values, None if all(size.fixed for size in sizes) else "unknown")


def product(sizes):
    return functools.reduce(operator.mul, sizes) if sizes else constant(1)


def ceil_div(a, b):
    return (a + (b - 1)) // b


def counts(dims):
    """The number of elements under each binding."""
    return tuple(map(math.prod, zip(*(size.values for size in dims), strict=True))) if dims else (1,) * BINDINGS


class Value:
    """A tensor of the graph. Indexing gives its sizes."""

    __slots__ = ("dims", "dtype", "name")

    def __init__(self, name, dtype, dims, keep_symbols=True):
        self.name, self.dtype = name, dtype
        self.dims = [
            size if size.op is None else Size(size.values, "Shape", (name, axis), keep_symbols and size.symbol)
            for axis, size in enumerate(map(size_of, dims))
        ]

    @property
    def rank(self):
        return len(self.dims)

    def __getitem__(self, index):
        return self.dims[index]

    def but(self, axis, *sizes):
        """The sizes, with `sizes` in the place of the one on `axis`."""
        axis %= self.rank
        return [*self.dims[:axis], *sizes, *self.dims[axis + 1 :]]
