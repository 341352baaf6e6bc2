"""Resizing, sampling and signal processing."""

from tests.python.differential.sizes import Value, equal, product, size_of
from tests.python.differential.writer import need
from tests.python.ops.departures import Departure


def resize(g):
    x = g.floats(1, 4)
    listed = g.axes(x.rank) if g.opset >= 18 and g.chance(0.5) else None
    axes, dims = listed or range(x.rank), list(x.dims)
    empty = g.literal("float", []) if g.opset in (11, 12) else None
    if g.opset >= 11 and g.chance(0.4):
        for axis in axes:
            dims[axis] = g.count() if g.chance(0.6) else x[axis]
        policy = g.pick("not_larger", "not_smaller") if listed and g.chance(0.3) else None
        g.departs(Departure.NEGATIVE_AXIS_KEEPING_ASPECT, bool(policy) and min(axes) < 0)
        named = {"sizes": [dims[axis] for axis in axes], "axes": listed, "keep_aspect_ratio_policy": policy}
        return g.node("Resize", [x, empty, empty], None if policy else dims, **named)
    quarters = [g.pick(4, 4, 8, 6, 10, *([2, 3] if g.opset >= 10 else [])) for _ in axes]
    for axis, quarter in zip(axes, quarters, strict=True):
        dims[axis] = x[axis] * quarter // 4
    scales = [quarter / 4 for quarter in quarters]
    scales = g.literal("float", scales) if g.opset >= 9 else scales
    return g.node("Resize" if g.opset >= 10 else "Upsample", [x, empty], dims, scales=scales, axes=listed)


def sample(g):
    x = g.floats(4, 5 if g.opset >= 20 else 4)
    grid = g.tensor([g.tied(x[0]), *(g.dim() for _ in x[2:]), g.tied(x.rank - 2)])
    g.node("GridSample", [x, grid], [*x[:2], *grid[1:-1]])


def affine_grid(g):
    x = g.floats(4, 5)
    rank = x.rank - 2
    g.node("AffineGrid", [g.tensor(g.all_tied([x[0], rank, rank + 1])), x.dims], [x[0], *x[2:], rank])


def regions(g):
    x, count, (height, width) = g.floats(4, 4), g.dim(), g.ints(2, 1, 3)
    g.crashes_if_empty(Value("", x.dtype, x[2:]))
    dims = [count, x[1], height, width]
    if g.chance(0.4):
        return g.node("MaxRoiPool", [x, g.tensor([count, g.tied(5)], fill=0)], dims, pooled_shape=[height, width])
    operands = [x, g.tensor([count, g.tied(4)]), g.tensor([g.tied(count)], "int64", fill=0)]
    return g.node("RoiAlign", operands, dims, output_height=height, output_width=width)


def fourier(g):
    sizes, inverse, one_sided = g.value(2, 3).dims, g.pick(0, 0, 1), g.pick(0, 1)
    x = g.tensor([*sizes, (2 if inverse else 1) if one_sided else g.pick(1, 2)])
    axis = g.between(1, x.rank - 2)
    given = g.maybe(lambda: g.count(1))
    whole = given if given is not None else 2 * (x[axis] - 1) if inverse and one_sided else x[axis]
    others = product(x.but(axis))
    g.require((whole > 0) | equal(others, 0) if one_sided and not inverse else whole >= 0)
    dims = x.but(axis, whole // 2 + 1 if one_sided and not inverse else whole)
    dims[-1] = 1 if one_sided and inverse else 2
    g.node("DFT", [x, given], dims, axis=g.pick(axis, axis - x.rank), inverse=inverse, onesided=one_sided)


def short_fourier(g):
    one_sided, step = g.pick(0, 1), g.between(1, 3)
    # ONNX Runtime reads past the end of a complex signal.
    x = g.tensor([*g.value(2, 2).dims, 1])
    length = size_of(g.pick(1, 2, 3, 4, g.size(1)))
    g.require(length <= x[1])
    need(min(length.values) > 0)
    window, stated = g.pick((True, False), (False, True), (True, True))
    window = g.tensor([g.tied(length) if stated else length]) if window else None
    dims = [x[0], (x[1] - length) // step + 1, length // 2 + 1 if one_sided else length, 2]
    g.node("STFT", [x, step, window, length if stated else None], dims, onesided=one_sided)


def window(g):
    size = g.count()
    if g.chance(0.7):
        return g.node(g.pick("HannWindow", "HammingWindow", "BlackmanWindow"), [size], [size], dtype="float")
    length = g.count()
    return g.node("MelWeightMatrix", [size, length, 8000, 0.0, 2000.0], [length // 2 + 1, size], dtype="float")


ALL = [resize, resize, sample, affine_grid, regions, fourier, short_fourier, window]
