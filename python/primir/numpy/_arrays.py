"""Reshaping, joining, cutting and picking."""

from collections.abc import Sequence
from typing import Any

from primir import ops
from primir._base.errors import ShapeError
from primir._tensors.apply import apply, promote
from primir._tensors.tensor import Tensor
from primir._tensors.views import gives_views
from primir.numpy._creation import asarray, narrowed
from primir.ops._casting import sizes_in
from primir.ops._gathering import take
from primir.ops._joining import split_evenly
from primir.ops._operands import Axes, Operand, axis_of, choice
from primir.ops._padding import pad_axes

__all__ = [
    "append",
    "array_split",
    "broadcast_to",
    "concatenate",
    "diagonal",
    "expand_dims",
    "flip",
    "hstack",
    "moveaxis",
    "pad",
    "ravel",
    "repeat",
    "reshape",
    "roll",
    "split",
    "squeeze",
    "stack",
    "swapaxes",
    "take",
    "take_along_axis",
    "tile",
    "transpose",
    "vstack",
    "where",
]


@gives_views
def reshape(x: Tensor, new_shape: Sequence[int]) -> Tensor:
    """The same elements in another shape."""
    return ops.reshape(x, new_shape)


@gives_views
def ravel(x: Tensor) -> Tensor:
    """All the elements as a vector."""
    return ops.ravel(x)


@gives_views
def expand_dims(a: Tensor, axis: int | Sequence[int]) -> Tensor:
    """Inserts axes of size 1."""
    return ops.expand_dims(a, axis)


@gives_views
def squeeze(a: Tensor, axis: Axes = None) -> Tensor:
    """Removes axes of size 1. See `ops.squeeze`."""
    return ops.squeeze(a, axis)


@gives_views
def transpose(a: Tensor, axes: Sequence[int] | None = None) -> Tensor:
    """Reorders the axes by a permutation, or reverses them."""
    return asarray(a).transpose(axes)


@gives_views
def swapaxes(x: Tensor, axis1: int, axis2: int) -> Tensor:
    """Exchanges two axes."""
    return ops.swapaxes(x, axis1, axis2)


@gives_views
def moveaxis(a: Tensor, source: int | Sequence[int], destination: int | Sequence[int]) -> Tensor:
    """Moves axes to new positions."""
    return ops.moveaxis(a, source, destination)


@gives_views
def broadcast_to(array: Tensor, shape: Sequence[int]) -> Tensor:
    """Broadcasts to a shape."""
    return ops.broadcast_to(array, shape)


def tile(a: Tensor, reps: int | Sequence[int]) -> Tensor:
    """Repeats the whole tensor along each axis."""
    return ops.tile(a, sizes_in(reps))


def repeat(a: Tensor, repeats: int | Sequence[int], axis: int | None = None) -> Tensor:
    """Repeats each slice along `axis`, or each element, in a row."""
    return ops.repeat_interleave(a, repeats, axis)


def concatenate(arrays: Sequence[Tensor], axis: int | None = 0) -> Tensor:
    """Joins along an axis, or end to end if that is None, in a common dtype."""
    parts = promote(*arrays)
    return ops.concat([ops.ravel(x) for x in parts]) if axis is None else ops.concat(parts, axis)


def append(arr: Tensor, values: Tensor, axis: int | None = None) -> Tensor:
    """`concatenate` for two tensors."""
    return concatenate((arr, values), axis)


def stack(arrays: Sequence[Tensor], axis: int = 0) -> Tensor:
    """Joins along a new axis, in a common dtype."""
    return ops.stack(promote(*arrays), axis)


def hstack(tup: Sequence[Tensor]) -> Tensor:
    """Joins along the second axis, or vectors end to end."""
    return ops.hstack(promote(*tup))


def vstack(tup: Sequence[Tensor]) -> Tensor:
    """Joins along the first axis. A vector counts as a row."""
    return ops.vstack(promote(*tup))


def split(x: Tensor, indices_or_sections: int | Sequence[int], axis: int = 0) -> list[Tensor]:
    """Cuts at the listed positions, or into that many parts of the same size."""
    if isinstance(indices_or_sections, Sequence):
        return array_split(x, indices_or_sections, axis)
    return list(split_evenly(x, indices_or_sections, axis))


def array_split(x: Tensor, indices_or_sections: int | Sequence[int], axis: int = 0) -> list[Tensor]:
    """Like `split`, but the first parts may be longer by 1."""
    return list(ops.tensor_split(x, indices_or_sections, axis))


def roll(a: Tensor, shift: int | Sequence[int], axis: Axes = None) -> Tensor:
    """Moves elements round along axes, or in the flattened order. A single shift or axis serves all of the other."""
    shifts = sizes_in(shift)
    if axis is None:
        return ops.roll(a, sum(shifts))
    axes = sizes_in(axis)
    return ops.roll(
        a, shifts * len(axes) if len(shifts) == 1 else shifts, axes * len(shifts) if len(axes) == 1 else axes
    )


def flip(m: Tensor, axis: Axes = None) -> Tensor:
    """Reverses the order along axes, by default all."""
    return ops.flip(m, range(m.ndim) if axis is None else axis)


def pad(arr: Tensor, pad_width: int | Sequence[Any], mode: str = "constant", *, constant_values: float = 0) -> Tensor:
    """Pads by one width, one (before, after), or one of those for each axis."""
    choice("mode", mode, ("constant", "reflect", "symmetric", "edge", "wrap"))
    rows = pad_width if isinstance(pad_width, Sequence) and isinstance(pad_width[0], Sequence) else [pad_width]
    pairs = [pair * 2 if len(pair) == 1 else pair for pair in map(sizes_in, rows)]
    return pad_axes(arr, pairs * arr.ndim if len(pairs) == 1 else pairs, mode, constant_values)


def where(condition: Tensor, x: Operand | None = None, y: Operand | None = None) -> Tensor:
    """`x` where the condition holds, and `y` elsewhere."""
    chosen = apply("Where", asarray(condition, bool), *promote(x, y))
    return chosen if isinstance(x, Tensor) or isinstance(y, Tensor) else narrowed(chosen)


def take_along_axis(arr: Tensor, indices: Tensor, axis: int | None) -> Tensor:
    """`ops.gather_elements`, with the other axes of both broadcast."""
    x, axis = (ops.ravel(arr), 0) if axis is None else (arr, axis_of(arr, axis))
    if indices.ndim != x.ndim:
        raise ShapeError(f"the indices must have the rank of {x._type_text()}, but are {indices._type_text()}")
    x, indices = (
        apply("onnx.Expand", own, [1 if a == axis else size for a, size in enumerate(other.shape)])
        for own, other in ((x, indices), (indices, x))
    )
    return ops.gather_elements(x, axis, indices)


def diagonal(a: Tensor, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Tensor:
    """A diagonal of the matrices that two axes span, as a new last axis."""
    return ops.diagonal(a, offset, axis1, axis2)
