"""Operators that rearrange elements."""

from tests.python.differential.sizes import ceil_div, each, equal, product, size_of, where
from tests.python.differential.writer import need
from tests.python.ops.models import INT64_MAX, INT64_MIN


def reshape(g):
    x = g.value()
    cut = g.between(0, x.rank)
    end = g.between(cut, x.rank)
    merged = product(x[cut:end])
    factor = g.pick(2, 3, g.size(0))
    target = [*x[:cut], *g.pick([merged], [merged, 1], [factor, merged // factor], [g.size(1)]), *x[end:]]
    if g.chance(0.2):
        g.rng.shuffle(target)
    if g.chance(0.3):
        target[:cut] = [0] * cut
    derived = g.between(0, len(target) - 1) if g.chance(0.5) else None
    literal = g.pick(0, 0, 1) if g.opset >= 14 else 0
    dims = [size_of(size) for size in target]
    for axis, size in enumerate(dims):
        if axis == derived:
            continue
        need(min(size.values) >= 0)
        if not literal and 0 in size.values:
            if axis >= x.rank:
                g.require(size > 0)
            else:
                dims[axis] = where(equal(size, 0), x[axis], size)
    total = product(x.dims)
    # Counts that agree only because both are 0 are a mistake, although the graph runs.
    need(total.values[g.anchor] or derived is not None)
    if derived is None:
        g.require(equal(product(dims), total))
    else:
        others = product(dims[:derived] + dims[derived + 1 :])
        g.require(others > 0)
        g.require(equal(total % others, 0))
        target[derived], dims[derived] = -1, total // others
    g.node("Reshape", [x, target], dims, allowzero=literal)


def flatten(g):
    x = g.value(1)
    axis = g.pick(g.axis(x.rank), g.axis(x.rank), x.rank)
    g.node("Flatten", [x], [product(x[:axis]), product(x[axis:])], axis=axis)


def squeeze(g):
    x = g.value(1)
    if g.chance(0.2):
        return g.node("Squeeze", [x], None)
    axis = g.axis(x.rank)
    g.require(equal(x[axis], 1))
    return g.node("Squeeze", [x], x.but(axis), axes=[axis])


def unsqueeze(g):
    x, added = g.value(0, 4), g.pick(1, 1, 2)
    axes, dims = g.axes(x.rank + added, added), list(x.dims)
    for axis in sorted(axis % (x.rank + added) for axis in axes):
        dims.insert(axis, 1)
    g.node("Unsqueeze", [x], dims, axes=axes)


def transpose(g):
    x = g.value(1)
    perm = g.rng.sample(range(x.rank), x.rank) if g.chance(0.8) else None
    g.node("Transpose", [x], [x[axis] for axis in perm] if perm else x[::-1], perm=perm)


def concat(g):
    x = g.value(1)
    axis = g.axis(x.rank)
    parts = [x]
    for _ in range(g.between(0, 2)):
        dims = [g.dim() if i == axis % x.rank else g.tied(size) for i, size in enumerate(x.dims)]
        parts.append(g.tensor(dims, x.dtype))
    parts += [x] * g.pick(0, 0, 1)
    g.rng.shuffle(parts)
    g.node("Concat", parts, x.but(axis, sum(part[axis] for part in parts)), axis=axis)


def split(g):
    x, count = g.value(1), g.between(1, 3)
    axis = g.axis(x.rank)
    if g.chance(0.5):
        sizes = [g.count() for _ in range(count - 1)]
        sizes.append(g.tied(x[axis]) - sum(sizes))
        named = {"split": sizes}
    elif g.opset >= 18:
        part = ceil_div(x[axis], count)
        sizes, named = [*[part] * (count - 1), x[axis] - part * (count - 1)], {"num_outputs": count}
    else:
        g.require(equal(x[axis] % count, 0))
        sizes, named = [x[axis] // count] * count, {}
    g.require(sizes[-1] >= 0)
    g.node("Split", [x], *(x.but(axis, size) for size in sizes), axis=axis, **named)


def sliced(size, start, end, step):
    start, end = (bound + size if bound < 0 else bound for bound in (start, end))
    if step > 0:
        return len(range(min(max(start, 0), size), min(max(end, 0), size), step))
    return len(range(min(max(start, 0), size - 1), min(max(end, -1), size - 1), step))


def cut(g):
    x = g.value(1)
    axes, dims = g.axes(x.rank), list(x.dims)
    steps = [g.pick(1, 1, 1, 2, 3, -1, -2) if g.opset >= 10 else 1 for _ in axes]
    starts = [g.pick(0, 1, -1, -2, g.size(1), -g.size(0)) for _ in axes]
    ends = [g.pick(INT64_MAX if step > 0 else INT64_MIN, -1, 3, g.size(), g.size(1)) for step in steps]
    for axis, *bounds in zip(axes, starts, ends, steps, strict=True):
        dims[axis] = each(sliced, x[axis], *bounds)
    g.node("Slice", [x], dims, starts=starts, ends=ends, axes=axes, steps=steps if set(steps) != {1} else None)


def expand(g):
    x = g.value()
    target = [g.pick(1, size, size, g.size(1)) for size in x[g.between(0, x.rank) :]]
    if len(target) == x.rank and g.chance(0.5):
        target.insert(0, g.size(1))
    need(all(min(size_of(size).values) >= 0 for size in target))
    g.node("Expand", [x, target], g.broadcast(x.dims, target))


def tile(g):
    x = g.value(1)
    times = [g.count() if g.chance(0.3) else g.pick(1, 1, 2) for _ in x.dims]
    g.node("Tile", [x, times], [size * each for size, each in zip(x.dims, times, strict=True)])


def pad(g):
    x, mode = g.floats(1), g.pick("constant", "constant", "edge", "reflect", "wrap" if g.opset >= 19 else "edge")
    listed = g.axes(x.rank) if g.opset >= 18 and g.chance(0.5) else None
    axes, dims = listed or range(x.rank), list(x.dims)
    amounts = (0, 0, 1, 2, -1, g.size(1)) if mode == "constant" else (0, 0, 1)
    pads = [g.pick(*amounts) for _ in range(2 * len(axes))]
    for axis, before, after in zip(axes, pads, pads[len(axes) :], strict=False):
        if mode != "constant" and before + after:
            g.require(dims[axis] >= 1)
        dims[axis] += before + after
        g.require(dims[axis] >= 0)
    g.node("Pad", [x], dims, pads=pads, axes=listed, mode=mode)


def crop_or_pad(g):
    x = g.floats(1)
    axes, dims = g.axes(x.rank), list(x.dims)
    for axis in axes:
        dims[axis] = g.count()
    g.node("CenterCropPad", [x, [dims[axis] for axis in axes]], dims, axes=axes)


def blocks(g):
    x, block = g.floats(4, 4), g.pick(1, 2, 2, 3)
    n, c, h, w = x.dims
    if g.chance(0.5):
        g.require(equal(c % block**2, 0))
        g.node("DepthToSpace", [x], [n, c // block**2, h * block, w * block], blocksize=block)
    else:
        g.require(equal(h % block, 0) & equal(w % block, 0))
        g.node("SpaceToDepth", [x], [n, c * block**2, h // block, w // block], blocksize=block)


def triangle(g):
    x = g.floats(2)
    g.node("Trilu", [x, g.maybe(g.size)], x.dims, upper=g.pick(0, 1))


def reverse(g):
    x, batch = g.value(2), g.pick(0, 1)
    lengths = g.tensor([g.tied(x[batch])], "int64", fill=0)
    g.node("ReverseSequence", [x, lengths], x.dims, batch_axis=batch, time_axis=1 - batch)


def measure(g):
    x = g.value()
    if g.chance(0.3):
        return g.node("Size", [x], [], dtype="int64")
    start, end = (g.pick(None, g.between(-5, 5)) if g.opset >= 15 else None for _ in range(2))
    return g.node("Shape", [x], [len(x[start:end])], dtype="int64", start=start, end=end)


ALL = [reshape, reshape, reshape, flatten, squeeze, unsqueeze, transpose, concat, concat, split, cut, cut, expand, tile]
ALL += [pad, crop_or_pad, blocks, triangle, reverse, measure]
