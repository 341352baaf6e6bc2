"""Any movement or arithmetic on a small tensor of sizes, whose elements are then shown as the sizes of another."""

import math

from tests.python.differential.recipes import elementwise, indexing, movement
from tests.python.differential.sizes import Value
from tests.python.differential.writer import need

RECIPES = [*movement.ALL, *elementwise.ALL, indexing.gather, indexing.elements, indexing.slices, indexing.one_hot]


def fold(g):
    need(g.opset >= 12)
    dims = g.pick([1], [2], [3], [4], [2, 2], [1, 3], [2, 1, 2])
    sizes = g.vector([g.size(1) for _ in range(math.prod(dims))])
    outer = g.pool, g.recipes, g.fill
    g.pool, g.recipes, g.fill = [Value(g.emit("Reshape", sizes, dims), "int64", dims)], RECIPES, g.pick(0, 1, 2, 3)
    try:
        g.grow(g.between(1, 3))
        x = g.cast(g.pool[-1], "int64")
    finally:
        g.pool, g.recipes, g.fill = outer
    first = g.between(0, 2)
    some = g.emit("Slice", g.emit("Reshape", x, [-1]), starts=[first * g.pick(0, 1)], ends=[first + 3])
    g.emit("ConstantOfShape", g.emit("Min", g.emit("Abs", g.emit("Max", g.emit("Add", some, 2), -9)), 12))


ALL = [fold] * 4
