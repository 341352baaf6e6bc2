"""Cutting images into windows or blocks, and putting blocks together again."""

import math
from collections.abc import Sequence

from primir._base.errors import ShapeError
from primir._tensors.apply import apply, as_tensor
from primir._tensors.tensor import Tensor
from primir._tracing.size import require
from primir.ops._padding import pad_axes
from primir.ops._reshaping import reshape, transpose
from primir.ops._windows import Ints, per_axis, with_spatial_axes
from primir.ops.primitive import Primitive

__all__ = ["BatchToSpaceND", "SpaceToBatchND", "batch_to_space_nd", "space_to_batch_nd", "unfold"]

_Pairs = Sequence[Sequence[int]]


def windows_along(x: Tensor, axis: int, kernel: int, stride: int, rate: int, count: int | None = None) -> Tensor:
    """Replaces an image's `axis` by the position within a window, and the window. By default, all that fit."""
    if count is None:
        size, span = x.shape[axis], (kernel - 1) * rate + 1
        name = "height" if axis == 2 else "width"
        require(size >= span, f"a window spans {span}, which must fit into the {name} of {size}")
        count = (size - span) // stride + 1
    starts = apply("Mul", apply("onnx.Range", 0, count, 1), stride)
    return apply("Gather", x, apply("Add", as_tensor([[i * rate] for i in range(kernel)]), starts), axis)


def unfold(input: Tensor, kernel_size: Ints, dilation: Ints = 1, padding: Ints = 0, stride: Ints = 1) -> Tensor:
    """Each window of an image as a column: `[batch, channels * rows * columns, windows]`."""
    widths = per_axis("padding", padding, 2, least=0)
    x = pad_axes(with_spatial_axes(input, 2), [(width, width) for width in (0, 0, *widths)])
    settings = {"kernel_size": kernel_size, "stride": stride, "dilation": dilation}
    vertical, horizontal = zip(*(per_axis(name, value, 2) for name, value in settings.items()), strict=True)
    x = windows_along(windows_along(x, 3, *horizontal), 2, *vertical)
    batch, channels, rows, height, columns, width = x.shape
    return reshape(transpose(x, (0, 1, 2, 4, 3, 5)), (batch, channels * rows * columns, height * width))


def _blocks(x: Tensor, block_shape: Ints, pairs: _Pairs) -> tuple[tuple[int, ...], int]:
    """The block's size on each of the last axes, and the first of those axes."""
    if x.ndim <= len(pairs):
        raise ShapeError(f"the input needs a batch and {len(pairs)} more axes, but is {x._type_text()}")
    return per_axis("the block's shape", block_shape, len(pairs)), x.ndim - len(pairs)


def _interleaving(first: int, count: int) -> list[int]:
    """The order that takes `[*leading, size, block, size, block, ...]` to `[*blocks, *leading, *sizes]`."""
    end = first + 2 * count
    return [*range(first + 1, end, 2), *range(first), *range(first, end, 2)]


def space_to_batch_nd(input_x: Tensor, block_size: Ints, paddings: _Pairs) -> Tensor:
    """Pads the last axes, cuts them into blocks, and makes a batch of each position within a block."""
    blocks, first = _blocks(as_tensor(input_x), block_size, paddings)
    x = pad_axes(input_x, [*[(0, 0)] * first, *paddings])
    batch, *middle = x.shape[:first]
    pairs = []
    for size, block in zip(x.shape[first:], blocks, strict=True):
        require(size % block == 0, f"the blocks {list(blocks)} must divide the padded input {x._type_text()}")
        pairs += [size // block, block]
    y = transpose(reshape(x, (batch, *middle, *pairs)), _interleaving(first, len(blocks)))
    return reshape(y, (math.prod(blocks) * batch, *middle, *pairs[::2]))


def batch_to_space_nd(input_x: Tensor, block_shape: Ints, crops: _Pairs) -> Tensor:
    """The inverse of `space_to_batch_nd`."""
    x = as_tensor(input_x)
    blocks, first = _blocks(x, block_shape, crops)
    count, order = math.prod(blocks), _interleaving(first, len(blocks))
    require(x.shape[0] % count == 0, f"the batch must be a multiple of {count}, but the input is {x._type_text()}")
    leading, lengths = (x.shape[0] // count, *x.shape[1:first]), x.shape[first:]
    y = transpose(reshape(x, (*blocks, *leading, *lengths)), sorted(range(len(order)), key=order.__getitem__))
    y = reshape(y, (*leading, *(size * block for size, block in zip(lengths, blocks, strict=True))))
    return pad_axes(y, [*[(0, 0)] * first, *((-before, -after) for before, after in crops)])


class SpaceToBatchND(Primitive):
    """`space_to_batch_nd` as a primitive."""

    def __init__(self, block_shape: Ints, paddings: _Pairs) -> None:
        self.block_shape, self.paddings = block_shape, paddings

    def __call__(self, input_x: Tensor) -> Tensor:
        return space_to_batch_nd(input_x, self.block_shape, self.paddings)


class BatchToSpaceND(Primitive):
    """`batch_to_space_nd` as a primitive."""

    def __init__(self, block_shape: Ints, crops: _Pairs) -> None:
        self.block_shape, self.crops = block_shape, crops

    def __call__(self, input_x: Tensor) -> Tensor:
        return batch_to_space_nd(input_x, self.block_shape, self.crops)
