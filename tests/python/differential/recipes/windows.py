"""Convolutions and pools."""

from tests.python.differential.sizes import ceil_div, equal, product, where
from tests.python.differential.writer import need
from tests.python.ops.departures import Departure


class Windows:
    """How a kernel moves over `rank` axes. `attributes` says so to an operator."""

    def __init__(self, g, rank, dilates=True, automatic=True):
        self.kernel, self.strides = g.ints(rank, 1, 3), g.ints(rank, 1, g.pick(1, 2, 3))
        self.mode = g.pick("SAME_UPPER", "SAME_LOWER", "VALID") if automatic and g.chance(0.3) else None
        self.same = self.mode in ("SAME_UPPER", "SAME_LOWER")
        dilations = g.ints(rank, 1, 2) if dilates and not self.same and g.chance(0.4) else None
        pads = None if self.mode or g.chance(0.3) else [g.between(0, size - 1) for size in self.kernel * 2]
        self.attributes = {"strides": self.strides, "dilations": dilations, "pads": pads}
        if self.mode:
            self.attributes["auto_pad"] = self.mode
        self.extents = [(size - 1) * step + 1 for size, step in zip(self.kernel, dilations or [1] * rank, strict=True)]
        pads = pads or [0] * 2 * rank
        self.axes = list(zip(self.extents, self.strides, pads[:rank], pads[rank:], strict=True))

    def convolved(self, g, sizes):
        if self.same:
            return [ceil_div(size, stride) for size, stride in zip(sizes, self.strides, strict=True)]
        dims = []
        for size, (extent, stride, before, after) in zip(sizes, self.axes, strict=True):
            room = size + (before + after - extent)
            g.require(room >= 0)
            dims.append(room // stride + 1)
        return dims

    def pooled(self, g, sizes, rounds_up):
        if self.same:
            return self.convolved(g, sizes)
        dims = []
        for size, (extent, stride, before, after) in zip(sizes, self.axes, strict=True):
            room = size + (before + after - extent)
            g.departs(Departure.WINDOW_TOO_LARGE, room < 0)
            last = ceil_div(room, stride) if rounds_up else room // stride
            dims.append(where(last * stride >= size + before, last, last + 1) if rounds_up else last + 1)
        return dims

    def spread(self, sizes):
        return [
            (size - 1) * stride + (extent - before - after)
            for size, (extent, stride, before, after) in zip(sizes, self.axes, strict=True)
        ]


def groups_of(g, x):
    group = g.pick(1, 1, 2, 3)
    g.require(equal(x[1] % group, 0))
    return group


def convolve(g):
    op = g.pick("Conv", "Conv", "Conv", "ConvInteger", "QLinearConv")
    x = g.value(3, 5, "float" if op == "Conv" else "uint8")
    windows, group = Windows(g, x.rank - 2), groups_of(g, x)
    filters = g.pick(1, 2, g.dim()) * group
    weight = g.tensor([filters, g.tied(x[1] // group), *windows.kernel], x.dtype)
    bias = op != "ConvInteger" and g.maybe(lambda: g.tensor([g.tied(filters)], "float" if op == "Conv" else "int32"))
    if op == "QLinearConv":
        plain = [g.tensor([]), g.tensor([], "uint8")]
        channels = g.pick([], [filters])
        operands = [x, *plain, weight, g.tensor(channels), g.tensor(channels, "uint8"), *plain, bias]
    else:
        operands = [x, weight, bias if op == "Conv" else None]
    dims = [x[0], filters, *windows.convolved(g, x[2:])]
    named = windows.attributes | {"group": group, "kernel_shape": g.pick(None, windows.kernel)}
    g.node(op, operands, dims, dtype="int32" if op == "ConvInteger" else None, **named)


def deconvolve(g):
    x = g.floats(3, 5)
    windows, group, filters = Windows(g, x.rank - 2), groups_of(g, x), g.pick(1, 2)
    weight = g.tensor([g.tied(x[1]), filters, *windows.kernel])
    bias = g.maybe(lambda: g.tensor([g.tied(filters * group)]))
    extra = [g.between(0, stride - 1) for stride in windows.strides] if not windows.same and g.chance(0.4) else None
    if windows.same:
        g.departs(Departure.SAME_WITH_GAPS, any(extent < stride for extent, stride, *_ in windows.axes))
        dims = [size * stride for size, stride in zip(x[2:], windows.strides, strict=True)]
    else:
        dims = [size + more for size, more in zip(windows.spread(x[2:]), extra or [0] * x.rank, strict=False)]
    for size in dims:
        g.require(size >= 0)
    named = windows.attributes | {"group": group, "output_padding": extra}
    g.node("ConvTranspose", [x, weight, bias], [x[0], filters * group, *dims], **named)


def deform(g):
    x, windows, group = g.floats(4, 4), Windows(g, 2, automatic=False), g.pick(1, 2)
    g.require(equal(x[1] % group, 0))
    sizes, taps = windows.convolved(g, x[2:]), group * windows.kernel[0] * windows.kernel[1]
    need(all(min(size.values) >= 0 for size in sizes))
    weight, offsets = g.tensor([2, g.tied(x[1]), *windows.kernel]), g.tensor(g.all_tied([x[0], 2 * taps, *sizes]))
    mask = g.maybe(lambda: g.tensor(g.all_tied([x[0], taps, *sizes])))
    operands = [x, weight, offsets, g.maybe(lambda: g.tensor([g.tied(2)])), mask]
    g.node("DeformConv", operands, [x[0], 2, *sizes], offset_group=group, **windows.attributes)


def pool(g):
    x, op = g.floats(3, 5), g.pick("MaxPool", "AveragePool", "LpPool")
    windows = Windows(g, x.rank - 2)
    rounds_up = 0 if windows.mode else g.pick(0, 1)
    dims = [*x[:2], *windows.pooled(g, x[2:], rounds_up)]
    shapes = [dims] * (g.pick(1, 2) if op == "MaxPool" else 1)
    named = windows.attributes | {"kernel_shape": windows.kernel, "ceil_mode": rounds_up}
    g.node(op, [x], *shapes, dtype=("float", "int64"), **named)


def global_pool(g):
    x = g.floats(3, 5)
    g.node(g.pick("GlobalAveragePool", "GlobalMaxPool", "GlobalLpPool"), [x], [*x[:2], *[1] * (x.rank - 2)])


def unpool(g):
    x = g.floats(3, 5)
    windows = Windows(g, x.rank - 2, dilates=False, automatic=False)
    dims = [*x[:2], *windows.spread(x[2:])]
    for size in dims[2:]:
        g.require(size >= 0)
    indices = g.tensor(g.all_tied(x.dims), "int64", fill=0)
    stated = g.chance(0.3)
    if stated:
        dims[-1] += 1
    g.node("MaxUnpool", [x, indices, dims if stated else None], dims, kernel_shape=windows.kernel, **windows.attributes)


def columns(g):
    image, windows = g.floats(4, 4), Windows(g, 2, automatic=False)
    blocks = product(windows.convolved(g, image[2:]))
    need(min(blocks.values) >= 0)
    x = g.tensor([image[0], image[1] * (windows.kernel[0] * windows.kernel[1]), g.tied(blocks)])
    g.node("Col2Im", [x, image[2:], windows.kernel], image.dims, **windows.attributes)


ALL = [convolve, convolve, deconvolve, deform, pool, pool, global_pool, unpool, columns]
