"""Gathers and scatters, tables that limit their indices, and sizes that depend on data."""

import numpy as np

from tests.python.differential.sizes import Size, Value, equal, least, most, product, size_of
from tests.python.differential.writer import need


def counted(g):
    """A vector of consecutive positions, with its lowest and its highest element."""
    length, first = g.pick(*g.value(1).dims), g.pick(0, 0, 2, -3, g.size(0))
    match g.between(0, 3):
        case 0:
            name = g.emit("CumSum", g.tensor([length], "int64", fill=1), 0)
            return Value(name, "int64", [length]), size_of(1), length
        case 1:
            stored = g.between(3, 8)
            name = g.emit("Slice", g.literal("int64", list(range(stored))), starts=[0], ends=[length])
            return Value(name, "int64", [least(length, stored)]), size_of(0), least(length, stored) - 1
        case 2:
            name = g.emit("Range", first + length - 1, first - 1, -1)
        case _:
            name = g.emit("Range", first, first + length, 1)
    return Value(name, "int64", [length]), size_of(first), first + length - 1


def positions(g):
    """Like `counted`, after what models do to positions on their way to a table."""
    x, low, high = counted(g)
    for _ in range(g.between(0, 2)):
        k, dims = g.between(1, 3), x.dims
        match g.between(0, 8):
            case 0:
                shift = g.pick(k, -k, g.size(0))
                name, low, high = g.emit("Add", x, shift), low + shift, high + shift
            case 1:
                name, low, high = g.emit("Mul", x, k), low * k, high * k
            case 2:
                name, low, high = g.emit("Sub", k, x), k - high, k - low
            case 3 if g.opset >= 12:
                name, low, high = g.emit("Min", x, k), least(low, k), least(high, k)
            case 4 if g.opset >= 12:
                name, low, high = g.emit("Clip", x, 0, k), least(most(low, 0), k), least(most(high, 0), k)
            case 5:
                dims = [g.pick(*g.value(1).dims), *dims]
                name = g.emit("Expand", x, dims)
            case 6:
                name, dims = g.emit("Sub", g.emit("Unsqueeze", x, axes=[x.rank]), x), [*dims, dims[-1]]
                need(x.rank == 1)
                low, high = low - high, high - low
            case 7:
                name = g.cast(g.cast(x, "int32"), "int64").name
            case _:
                name, dims = g.emit("Unsqueeze", x, axes=[0]), [1, *dims]
        x = Value(name, "int64", dims)
    return x, low, high


def require_within(g, indices, low, high, size):
    fits = (size > high) & (size >= -low)
    # Indices that fit only if there are none are a mistake, although the graph runs.
    need(fits.values[g.anchor] or g.wanted_fault)
    g.require(equal(product(indices.dims), 0) | fits)


def same_index(g, dims, size):
    index = g.pick(0, 0, 1, 2, -1) if g.opset >= 11 else g.pick(0, 1)
    indices = g.tensor(dims, "int64", fill=index)
    require_within(g, indices, index, index, size)
    return indices


def look_up(g):
    indices, low, high = positions(g)
    table = g.tensor([g.between(4, 9), 2]) if g.chance(0.7) else g.value(1, 3)
    require_within(g, indices, low, high, table[0])
    g.node("Gather", [table, indices], [*indices.dims, *table[1:]])


def thinned_look_up(g):
    """Only some of the positions reach the table, so the highest of them all does not limit the sizes."""
    length, rows = g.pick(*g.value(1).dims), g.between(3, 5)
    every = g.emit("Range", 0, length, 1)
    match g.between(0, 3):
        case 0:
            name, kept = g.emit("Slice", every, starts=[0], ends=[rows]), least(length, rows)
        case 1:
            name, kept = g.emit("Mod", every, rows), length
        case 2:
            name, kept = g.emit("Where", g.emit("Less", every, rows), every, 0), length
        case _:
            name, kept = g.emit("Div", every, 2), length
            g.require(length <= 2 * rows)
    g.node("Gather", [g.tensor([rows, 2]), Value(name, "int64", [kept])], [kept, 2])


def gather(g):
    x = g.value(1)
    axis = g.axis(x.rank)
    indices = same_index(g, [g.dim() for _ in range(g.between(0, 2))], x[axis])
    g.node("Gather", [x, indices], x.but(axis, *indices.dims), axis=axis)


def elements(g):
    x = g.value(1)
    axis = g.axis(x.rank)
    dims = [g.dim() if i == axis % x.rank or g.chance(0.15) else size for i, size in enumerate(x.dims)]
    indices = same_index(g, dims, x[axis])
    for wanted, size in zip(indices.but(axis), x.but(axis), strict=True):
        g.require(wanted <= size)
    if g.chance(0.5):
        return g.node("GatherElements", [x, indices], indices.dims, axis=axis)
    updates = g.tensor(g.all_tied(indices.dims), x.dtype)
    return g.node("ScatterElements" if g.opset >= 11 else "Scatter", [x, indices, updates], x.dims, axis=axis)


def slices(g):
    x, scatters = g.value(1), g.chance(0.5)
    batch = 0 if scatters or g.opset < 12 else g.between(0, x.rank - 1)
    depth = g.between(1, x.rank - batch)
    rows = [*g.all_tied(x[:batch]), *(g.dim() for _ in range(g.between(0, 1)))]
    indices = g.tensor([*rows, depth], "int64", fill=0)
    for size in x[batch : batch + depth]:
        require_within(g, indices, 0, 0, size)
    dims = [*rows, *x[batch + depth :]]
    if scatters:
        return g.node("ScatterND", [x, indices, g.tensor(g.all_tied(dims), x.dtype)], x.dims)
    return g.node("GatherND", [x, indices], dims, batch_dims=batch)


def cache(g):
    x = g.floats(2)
    axis = g.between(1, x.rank - 1)
    update = g.tensor([g.dim() if i == axis else g.tied(size) for i, size in enumerate(x.dims)])
    g.require(update[axis] <= x[axis])
    starts = g.maybe(lambda: g.tensor([g.tied(x[0])], "int64", fill=0))
    g.node("TensorScatter", [x, update, starts], x.dims, axis=g.pick(axis, axis - x.rank))


def one_hot(g):
    x, depth = g.value(1, 3, "int64"), g.count()
    axis, dims = g.axis(x.rank + 1), list(x.dims)
    dims.insert(axis % (x.rank + 1), depth)
    g.node("OneHot", [x, g.pick(depth, [depth]), g.tensor([g.tied(2)])], dims, dtype="float", axis=axis)


def drawn(g, dims, dtype, kinds):
    """An input with up to `kinds` different elements, and its feeds."""
    need(g.hides_sizes)

    def draw(_, shape):
        count = int(np.prod(shape))
        return np.array(g.pick([0] * count, [1] * count, g.ints(count, 0, kinds - 1)), dtype).reshape(shape)

    return g.input(dims, dtype, draw), g.inputs[-1][2]


def measured(function, feeds):
    return Size(tuple(int(function(feed)) for feed in feeds), "unknown")


def probe_bounds(g, size, *others):
    """Makes sizes that are wrong if `size` is taken to stay within bounds that some binding leaves."""
    seen = [size.values[binding] for binding in g.live] or [0]
    if g.opset >= 12:
        dims = [least(size, max(max(seen) - 1, 0)), most(size, min(seen) + 1), *(least(size, each) for each in others)]
        for probe in dims:
            g.emit("ConstantOfShape", [probe])


def non_zero(g):
    x, feeds = drawn(g, [g.dim() for _ in range(g.between(1, 2))], "int64", 2)
    found = g.node("NonZero", [x], [x.rank, measured(np.count_nonzero, feeds)])
    probe_bounds(g, found[1], x[0], most(product(x.dims) - 1, 0))


def compress(g):
    x = g.value(1)
    axis = g.pick(None, g.axis(x.rank), g.axis(x.rank))
    mask, feeds = drawn(g, [g.dim()], "bool", 2)
    lengths = (product(x.dims) if axis is None else x[axis]).values
    kept = measured(np.count_nonzero, [feed[:length] for feed, length in zip(feeds, lengths, strict=True)])
    result = g.node("Compress", [x, mask], [kept] if axis is None else x.but(axis, kept), axis=axis)
    probe_bounds(g, result[axis or 0], most(mask[0] - 1, 0))


def unique(g):
    x, feeds = drawn(g, [g.dim() for _ in range(g.between(1, 2))], "int64", 9)
    axis = g.pick(None, g.axis(x.rank))
    if axis is None:
        kinds, total = measured(lambda feed: len(set(feed.flat)), feeds), product(x.dims)
    else:
        kinds = measured(lambda feed: len({part.tobytes() for part in np.moveaxis(feed, axis, 0)}), feeds)
        total = x[axis]
    g.crashes_if_empty(*[x] * (axis is not None))
    shapes = [[kinds] if axis is None else x.but(axis, kinds), [kinds], [total], [kinds]]
    results = g.node("Unique", [x], *shapes[: g.between(2, 4)], axis=axis)
    probe_bounds(g, results[1][0], x[0], most(total - 1, 0))


def suppress(g):
    scores = g.floats(3, 3)
    boxes = g.tensor(g.all_tied([scores[0], scores[2], 4]))
    g.node("NonMaxSuppression", [boxes, scores, g.maybe(lambda: [g.between(0, 3)])], None, dtype="int64")


ALL = [
    look_up,
    look_up,
    thinned_look_up,
    gather,
    elements,
    slices,
    cache,
    one_hot,
    non_zero,
    compress,
    unique,
    suppress,
]
