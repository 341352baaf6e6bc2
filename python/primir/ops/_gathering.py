"""Picking elements by indices or by a mask."""

from collections.abc import Sequence

import numpy as np

from primir._base import dtype as dtypes
from primir._base.errors import DTypeError, ShapeError
from primir._tensors.apply import apply, as_tensor, promote
from primir._tensors.tensor import Tensor
from primir._tracing.size import require
from primir.ops._arithmetic import clamp
from primir.ops._creation import arange, zeros
from primir.ops._joining import concat, unstack
from primir.ops._operands import Operand, axis_of, choice, operand
from primir.ops._reshaping import expand_dims, moveaxis, ravel, repeat_elements, t
from primir.ops.primitive import Primitive

__all__ = [
    "EmbeddingLookup",
    "Gather",
    "GatherD",
    "GatherNd",
    "MaskedFill",
    "MaskedSelect",
    "NonZero",
    "Select",
    "argwhere",
    "gather",
    "gather_d",
    "gather_elements",
    "gather_nd",
    "index_select",
    "masked_fill",
    "masked_select",
    "nonzero",
    "repeat_interleave",
    "select",
    "where",
]


def as_indices(value: object) -> Tensor:
    """A tensor of int32 or int64."""
    indices = as_tensor(value)
    if not indices.dtype.is_integer:
        raise DTypeError(f"indices must be integers, but are {indices._type_text()}")
    return indices if indices.dtype is dtypes.int32 else as_tensor(indices, dtypes.int64)


def gather(input_params: Tensor, input_indices: Tensor, axis: int, batch_dims: int = 0) -> Tensor:
    """Replaces `axis` by the axes of the indices, as NumPy's `take`. The first `batch_dims` axes of both are paired."""
    x, indices = as_tensor(input_params), as_indices(input_indices)
    if not batch_dims:
        return apply("Gather", x, indices, axis)
    axis, batch = axis_of(x, axis), batch_dims + indices.ndim * (batch_dims < 0)
    if not 0 <= batch <= min(axis, indices.ndim):
        raise ShapeError(f"batch_dims must be at most the axis {axis} and the indices' rank, but is {batch_dims}")
    y = apply("onnx.GatherND", moveaxis(x, axis, batch), expand_dims(indices, -1), batch_dims=batch)
    return moveaxis(y, range(batch, indices.ndim), range(axis, axis + indices.ndim - batch))


def index_select(input: Tensor, axis: int, index: Tensor) -> Tensor:
    """The slices along `axis` that a vector of indices names."""
    indices = as_indices(index)
    if indices.ndim != 1:
        raise ShapeError(f"the index must be a vector, but is {indices._type_text()}")
    return gather(input, indices, axis)


def take(a: Tensor, indices: Tensor, axis: int | None = None, mode: str = "clip") -> Tensor:
    """Picks along an axis, or from the flattened tensor. An index out of range is clipped, wrapped or an error."""
    x, axis = (ravel(a), 0) if axis is None else (a, axis)
    indices, size = as_indices(indices), x.shape[axis_of(x, axis)]
    if choice("mode", mode, ("clip", "wrap", "raise")) == "clip":
        indices = clamp(indices, -size, size - 1)
    return gather(x, indices % size if mode == "wrap" else indices, axis)


def gather_elements(input: Tensor, dim: int, index: Tensor) -> Tensor:
    """For each entry of `index`, the element at its own position, but with that entry on axis `dim`."""
    return apply("onnx.GatherElements", as_tensor(input), as_indices(index), axis=dim)


def gather_d(x: Tensor, dim: int, index: Tensor) -> Tensor:
    """The same as `gather_elements`."""
    return gather_elements(x, dim, index)


def gather_nd(input_x: Tensor, indices: Tensor) -> Tensor:
    """The element or slice at each row of `indices`."""
    return apply("onnx.GatherND", as_tensor(input_x), as_indices(indices))


def _as_mask(value: object) -> Tensor:
    mask = as_tensor(value)
    if mask.dtype is not dtypes.bool_:
        raise DTypeError(f"a mask must be of bool, but is {mask._type_text()}")
    return mask


def where(condition: Tensor, input: Operand, other: Operand) -> Tensor:
    """`input` where the condition holds, and `other` elsewhere. All three broadcast."""
    return apply("Where", _as_mask(condition), *promote(input, other))


def select(condition: Tensor, input: Operand, other: Operand) -> Tensor:
    """The same as `where`."""
    return where(condition, input, other)


def masked_fill(input_x: Tensor, mask: Tensor, value: Operand) -> Tensor:
    """`value` where the mask holds, and `input_x` elsewhere."""
    x = operand(input_x)
    return apply("Where", _as_mask(mask), as_tensor(value, x.dtype), x)


def masked_select(input: Tensor, mask: Tensor) -> Tensor:
    """The elements where the mask holds, as a vector."""
    mask = _as_mask(mask)
    x = apply("onnx.Expand", as_tensor(input), mask.shape)
    return apply("onnx.Compress", x, ravel(apply("onnx.Expand", mask, x.shape)))


def nonzero(input: Tensor, *, as_tuple: bool = False) -> Tensor | tuple[Tensor, ...]:
    """The coordinates of the elements that are not zero: a row for each element, or a vector for each axis."""
    x = as_tensor(input)
    if x.ndim == 0:
        raise ShapeError(f"the tensor must have an axis, but is {x._type_text()}")
    coordinates = apply("onnx.NonZero", x)
    return unstack(coordinates) if as_tuple else t(coordinates)


def argwhere(input: Tensor) -> Tensor:
    """A row of coordinates for each element that is not zero."""
    return as_tensor(nonzero(input))


def repeat_interleave(input: Tensor, repeats: int | Sequence[int] | Tensor, axis: int | None = None) -> Tensor:
    """Repeats each slice along `axis`, or each element, in a row: all as often, or each by its own count."""
    x, axis = (ravel(input), 0) if axis is None else (as_tensor(input), axis)
    if isinstance(repeats, int):
        return repeat_elements(x, repeats, axis)
    counts, size = ravel(as_tensor(as_indices(repeats), dtypes.int64)), x.shape[axis_of(x, axis)]
    if type(counts.size) is int and counts.size == 1:
        return repeat_elements(x, counts.item(), axis)
    require(counts.size == size, f"axis {axis} of size {size} needs as many repeats, but there are {counts.size}")
    least = apply("ReduceMin", concat([counts, zeros(1, dtypes.int64)])).item()
    require(least >= 0, "a number of repeats must not be negative")
    if not counts._is_traced():
        return gather(x, Tensor(np.repeat(np.arange(counts.size), counts._values())), axis)
    # A position comes from the slice whose number is how many runs have ended by then.
    positions = expand_dims(arange(apply("ReduceSum", counts)), 1)
    ended = as_tensor(apply("GreaterEqual", positions, apply("CumSum", counts, 0)), dtypes.int64)
    return gather(x, apply("ReduceSum", ended, (1,)), axis)


class Gather(Primitive):
    """`gather` as a primitive."""

    def __init__(self, batch_dims: int = 0) -> None:
        self.batch_dims = batch_dims

    def __call__(self, input_params: Tensor, input_indices: Tensor, axis: int) -> Tensor:
        return gather(input_params, input_indices, axis, self.batch_dims)


class GatherD(Primitive):
    """`gather_elements` as a primitive."""

    def __call__(self, x: Tensor, dim: int, index: Tensor) -> Tensor:
        return gather_elements(x, dim, index)


class GatherNd(Primitive):
    """`gather_nd` as a primitive."""

    def __call__(self, input_x: Tensor, indices: Tensor) -> Tensor:
        return gather_nd(input_x, indices)


class MaskedFill(Primitive):
    """`masked_fill` as a primitive."""

    def __call__(self, input_x: Tensor, mask: Tensor, value: Operand) -> Tensor:
        return masked_fill(input_x, mask, value)


class MaskedSelect(Primitive):
    """`masked_select` as a primitive."""

    def __call__(self, input: Tensor, mask: Tensor) -> Tensor:
        return masked_select(input, mask)


class NonZero(Primitive):
    """`nonzero` as a primitive."""

    def __call__(self, input: Tensor) -> Tensor | tuple[Tensor, ...]:
        return nonzero(input)


class Select(Primitive):
    """`select` as a primitive."""

    def __call__(self, condition: Tensor, input: Operand, other: Operand) -> Tensor:
        return select(condition, input, other)


class EmbeddingLookup(Primitive):
    """The row at each index minus `offset`, or zeros where the table has no such row."""

    def __call__(self, input_params: Tensor, input_indices: Tensor, offset: int) -> Tensor:
        table, rows = operand(input_params), as_indices(input_indices) - offset
        inside = (rows >= 0) & (rows < table.shape[0])
        found = gather(table, where(inside, rows, 0), 0)
        return where(expand_dims(inside, range(rows.ndim, found.ndim)), found, 0)
