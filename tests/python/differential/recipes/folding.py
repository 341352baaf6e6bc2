"""Any movement or arithmetic on integers that come from sizes. The results then serve as sizes, or as indices."""

import math

from tests.python.differential.recipes import elementwise, indexing, movement
from tests.python.differential.sizes import Value
from tests.python.differential.writer import need
from tests.python.ops.departures import Violation


def arithmetic(g):
    x = g.value(dtype="int64")
    op = g.pick("Add", "Sub", "Mul", "Min", "Max", "Div", "Mod", "Neg", "Abs", "Clip", "Where")
    if op in ("Div", "Mod"):
        return g.node(op, [x, g.between(1, 4)], x.dims, fmod=g.pick(0, 1) if op == "Mod" else None)
    if op in ("Neg", "Abs", "Clip"):
        return g.node(op, [x, *([g.size(0) - 2, g.size(0)] if op == "Clip" else [])], x.dims)
    y = g.value(dtype="int64") if g.chance(0.5) else Value(g.scalar(g.size(1)), "int64", [])
    dims = g.broadcast(x.dims, y.dims)
    if op == "Where":
        test = g.emit(g.pick("Less", "Greater", "Equal"), x, g.size(0))
        return g.node(op, [test, *g.rng.sample([x, y], 2)], dims, dtype="int64")
    return g.node(op, g.rng.sample([x, y], 2), dims)


RECIPES = [*movement.ALL, *elementwise.ALL, *[arithmetic] * 16]
RECIPES += [indexing.gather, indexing.elements, indexing.slices, indexing.one_hot, movement.cut, movement.concat]


def transformed(g, sources):
    need(g.opset >= 12)
    outer = g.pool, g.recipes, g.fill
    g.pool, g.recipes, g.fill = sources, RECIPES, g.pick(0, 1, 2, 3)
    try:
        g.grow(g.between(1, 4))
        return g.cast(g.pool[-1], "int64")
    finally:
        g.pool, g.recipes, g.fill = outer


def fold(g):
    dims = g.pick([1], [2], [3], [4], [2, 2], [1, 3], [2, 1, 2])
    sizes = g.vector([g.size(1) for _ in range(math.prod(dims))])
    x = transformed(g, [Value(g.emit("Reshape", sizes, dims), "int64", dims)])
    first = g.between(0, 2)
    some = g.emit("Slice", g.emit("Reshape", x, [-1]), starts=[first * g.pick(0, 1)], ends=[first + 3])
    g.emit("ConstantOfShape", g.emit("Min", g.emit("Abs", g.emit("Max", g.emit("Add", some, 2), -9)), 12))


def look_up_blindly(g):
    """Must come last. The generator does not know these indices, so a run that fails is put down to them."""
    indices = transformed(g, [indexing.positions(g)[0] for _ in range(g.pick(1, 2))])
    rows = g.pick(g.between(2, 9), g.pick(*g.symbols))
    if indices.rank and indices[-1].fixed and 0 < indices[-1].values[0] < 4 and g.chance(0.5):
        op, table = "GatherND", g.tensor([rows, *g.ints(indices[-1].values[0] - 1, 2, 7)])
    else:
        op, table = "Gather", g.tensor([rows])
    g.node(op, [table, indices], None)
    for binding in g.live:
        g.outcomes[binding] = Violation("Gather", empty=False)


ALL = [fold] * 4
