"""Regular parts of a tensor: blocks, strides, diagonals, and reversed or rotated axes."""

from collections.abc import Sequence

import numpy as np

from primir._base.errors import ShapeError
from primir._native import Node
from primir._tensors.apply import apply, as_tensor, view_of
from primir._tensors.assignment import passes_gradient
from primir._tensors.modes import changed_modes, modes
from primir._tensors.tensor import Tensor
from primir._tensors.views import gives_views
from primir._tracing.size import Size, maximum, minimum, require
from primir._tracing.trace import current
from primir._tracing.value import as_integer
from primir._tracing.views import View
from primir.ops._casting import identity, sizes_in
from primir.ops._creation import arange
from primir.ops._gathering import gather, gather_nd
from primir.ops._joining import concat, split, stack
from primir.ops._operands import Axes, axis_of
from primir.ops._reshaping import moveaxis, ravel, reshape
from primir.ops.primitive import Primitive

__all__ = [
    "ReverseV2",
    "Roll",
    "Slice",
    "StridedSlice",
    "diagonal",
    "flip",
    "narrow",
    "reverse",
    "roll",
    "slice",
    "strided_slice",
    "tensor_slice",
]

BEYOND_ANY_AXIS = 1 << 62


@gives_views
def narrow(input: Tensor, axis: int, start: int, length: int) -> Tensor:
    """`length` slices along `axis` from `start` on, all of which must exist."""
    x, start, length = as_tensor(input), as_integer(start), as_integer(length)
    size = x.shape[axis_of(x, axis)]
    message = f"{length} slices from {start} on must lie within axis {axis} of size {size}"
    start += size * (start < 0)
    for inside in (start >= 0, length >= 0, start + length <= size):
        require(inside, message)
    return apply("onnx.Slice", x, (start,), (start + length,), (axis,))


@gives_views
def slice(input_x: Tensor, begin: Sequence[int], size: Sequence[int]) -> Tensor:
    """The block of `size` that starts at `begin`. A size of -1 reaches to the end."""
    x, starts, lengths = as_tensor(input_x), sizes_in(begin), sizes_in(size)
    if not len(starts) == len(lengths) == x.ndim:
        raise ShapeError(f"begin and size need an entry for each axis of {x._type_text()}, but are {begin} and {size}")
    ends = []
    for start, length, total in zip(starts, lengths, x.shape, strict=True):
        ends.append(total if type(length) is int and length == -1 else start + length)
        for inside in (start >= 0, start <= ends[-1], ends[-1] <= total):
            require(inside, f"a block of {lengths} at {starts} must lie within {x._type_text()}")
    return apply("onnx.Slice", x, starts, ends)


@gives_views
def tensor_slice(input: Tensor, begin: Sequence[int], size: Sequence[int]) -> Tensor:
    """The same as `slice`."""
    return slice(input, begin, size)


def strided_slice(
    input_x: Tensor,
    begin: Sequence[int],
    end: Sequence[int],
    strides: Sequence[int],
    begin_mask: int = 0,
    end_mask: int = 0,
    ellipsis_mask: int = 0,
    new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
) -> Tensor:
    """`x[begin:end:stride, ...]`. Bit `i` of a mask makes entry `i` open-ended, `...`, `None` or a single index."""
    return apply(
        "StridedSlice",
        as_tensor(input_x),
        *map(sizes_in, (begin, end, strides)),
        begin_mask=begin_mask,
        end_mask=end_mask,
        ellipsis_mask=ellipsis_mask,
        new_axis_mask=new_axis_mask,
        shrink_axis_mask=shrink_axis_mask,
    )


def flip(input: Tensor, dims: int | Sequence[int]) -> Tensor:
    """Reverses the order along each of `dims`."""
    axes = sizes_in(dims)
    if not axes:
        return identity(input)
    back = (-1,) * len(axes)
    return apply("onnx.Slice", as_tensor(input), back, (-BEYOND_ANY_AXIS,) * len(axes), axes, back)


def reverse(x: Tensor, axis: Sequence[int]) -> Tensor:
    """Reverses the order along each of `axis`."""
    return flip(x, axis)


def roll(input: Tensor, shifts: int | Sequence[int], dims: Axes = None) -> Tensor:
    """Moves elements along `dims`, or in the flattened order. Those that leave at the end come back at the start."""
    x = as_tensor(input)
    if dims is None:
        return reshape(roll(ravel(x), shifts, 0), x.shape)
    amounts, axes = sizes_in(shifts), sizes_in(dims)
    if len(amounts) != len(axes):
        raise ShapeError(f"each axis needs one shift, but the shifts are {amounts} and the axes {axes}")
    for shift, axis in zip(amounts, axes, strict=True):
        size = x.shape[axis_of(x, axis)]
        period = maximum(size, 1)
        if isinstance(size, Size) or isinstance(shift, Size):
            x = gather(x, apply("onnx.Mod", apply("Sub", arange(size), shift), period), axis)
        else:
            x = concat(split(x, (size - shift % period, shift % period), axis)[::-1], axis)
    return x


@gives_views
def diagonal(input: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Tensor:
    """A diagonal of the matrices that two axes span, as a new last axis."""
    with changed_modes(makes_views=False):
        part = _diagonal(moveaxis(input, (dim1, dim2), (0, 1)), offset)
    if not modes.makes_views or part.dtype is not input.dtype:
        return part
    if (trace := current.trace) is None:
        array = np.diagonal(input._values(), offset, dim1, dim2)
        array.flags.writeable = True
        view = view_of(input, array)
        if passes_gradient(part):
            modes.tape.hold(view, part._slot())
        return view

    def read(whole: Node) -> Node:
        with changed_modes(makes_views=False):
            return diagonal(Tensor._of_node(trace.scope, whole), offset, dim1, dim2)._node_in(trace)

    def restride(strides: list[int]) -> list[int]:
        pair = axis_of(input, dim1), axis_of(input, dim2)
        return [*(stride for axis, stride in enumerate(strides) if axis not in pair), sum(strides[a] for a in pair)]

    part._take_from(View(trace, input, read, None, restride))
    return part


def _diagonal(x: Tensor, offset: int) -> Tensor:
    row, column = maximum(-offset, 0), maximum(offset, 0)
    length = maximum(minimum(x.shape[0] - row, x.shape[1] - column), 0)
    return moveaxis(gather_nd(x, stack([arange(row, row + length), arange(column, column + length)], 1)), 0, -1)


class Slice(Primitive):
    """`slice` as a primitive."""

    @gives_views
    def __call__(self, input_x: Tensor, begin: Sequence[int], size: Sequence[int]) -> Tensor:
        return slice(input_x, begin, size)


class StridedSlice(Primitive):
    """`strided_slice` as a primitive."""

    def __init__(
        self,
        begin_mask: int = 0,
        end_mask: int = 0,
        ellipsis_mask: int = 0,
        new_axis_mask: int = 0,
        shrink_axis_mask: int = 0,
    ) -> None:
        self.begin_mask = begin_mask
        self.end_mask = end_mask
        self.ellipsis_mask = ellipsis_mask
        self.new_axis_mask = new_axis_mask
        self.shrink_axis_mask = shrink_axis_mask

    def __call__(self, input_x: Tensor, begin: Sequence[int], end: Sequence[int], strides: Sequence[int]) -> Tensor:
        return strided_slice(
            input_x,
            begin,
            end,
            strides,
            self.begin_mask,
            self.end_mask,
            self.ellipsis_mask,
            self.new_axis_mask,
            self.shrink_axis_mask,
        )


class ReverseV2(Primitive):
    """`reverse` as a primitive."""

    def __init__(self, axis: Sequence[int]) -> None:
        self.axis = axis

    def __call__(self, input: Tensor) -> Tensor:
        return reverse(input, self.axis)


class Roll(Primitive):
    """`roll` as a primitive."""

    def __init__(self, shifts: int | Sequence[int], dims: Axes = None) -> None:
        self.shifts = shifts
        self.dims = dims

    def __call__(self, input: Tensor) -> Tensor:
        return roll(input, self.shifts, self.dims)
