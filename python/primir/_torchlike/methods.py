"""The methods of a tensor that are no function of `torch`, or that take other arguments."""

from collections.abc import Sequence
from typing import Any

from primir._base.dtype import Type
from primir._base.errors import ShapeError, TraceError, UnsupportedError
from primir._tensors.apply import apply, as_tensor
from primir._tensors.tensor import Tensor
from primir._torchlike import creation, indexing, joining, layout, shapes
from primir._torchlike.operands import Ints, Operand, assign, copy_of, needs_rank, position, sizes_of
from primir._tracing.size import proves, require
from primir._tracing.trace import current
from primir._tracing.views import View, dense_strides, is_dense
from primir.ops import _names as ops

__all__ = [
    "as_strided", "bernoulli_", "contiguous", "copy_", "dim", "expand", "expand_as", "fill_", "fill_diagonal_", "flip",
    "is_contiguous", "item", "ndimension", "nelement", "new_empty", "new_full", "new_ones", "new_tensor", "new_zeros",
    "normal_", "permute", "repeat", "reshape", "reshape_as", "split", "stride", "tile", "tolist", "type_as", "unfold",
    "uniform_", "view", "view_as", "where", "zero_",
]  # fmt: skip


def dim(self: Tensor) -> int:
    return self.ndim


def item(self: Tensor) -> Any:
    return self.item()


def tolist(self: Tensor) -> Any:
    """Under a trace, the numbers may be symbolic."""
    if not self._is_traced():
        return self.tolist()
    return [tolist(part) for part in joining.unbind(self)] if self.ndim else self.item()


def view(self: Tensor, *sizes: Any, size: Sequence[int] | None = None, dtype: Type | None = None) -> Tensor:
    if dtype is not None or (sizes and isinstance(sizes[0], Type)):
        raise UnsupportedError("a view as another dtype is not supported")
    result = shapes.view_by("Reshape", self, sizes_of(sizes if size is None else size))
    layout.require_viewable(self, result.shape)
    if result._view is not None and layout.is_unknown(self):
        result._view.restride = lambda _: dense_strides(result.shape)  # It is a view, whatever the strides.
    return result


def view_as(self: Tensor, other: Tensor) -> Tensor:
    return view(self, other.shape)


def reshape(self: Tensor, *sizes: Any, shape: Sequence[int] | None = None) -> Tensor:
    return shapes.reshape(self, sizes_of(sizes) if shape is None else shape)


def reshape_as(self: Tensor, other: Tensor) -> Tensor:
    return shapes.reshape(self, other.shape)


def expand(self: Tensor, *sizes: Any, size: Sequence[int] | None = None) -> Tensor:
    return shapes.broadcast_to(self, sizes_of(sizes) if size is None else size)


def expand_as(self: Tensor, other: Tensor) -> Tensor:
    return shapes.broadcast_to(self, other.shape)


def permute(self: Tensor, *order: Any, dims: Sequence[int] | None = None) -> Tensor:
    return shapes.permute(self, sizes_of(order) if dims is None else dims)


def flip(self: Tensor, *axes: Any, dims: Ints | None = None) -> Tensor:
    return shapes.flip(self, sizes_of(axes) if dims is None else dims)


def tile(self: Tensor, *counts: Any, dims: Sequence[int] | None = None) -> Tensor:
    return shapes.tile(self, sizes_of(counts) if dims is None else dims)


def repeat(self: Tensor, *counts: Any, repeats: Sequence[int] | None = None) -> Tensor:
    given = sizes_of(counts if repeats is None else repeats)
    if len(given) < self.ndim:
        raise ShapeError(f"each axis of {self._type_text()} needs a count, but they are {list(given)}")
    return shapes.tile(self, given)


def split(self: Tensor, split_size: Ints, dim: int = 0) -> tuple[Tensor, ...]:
    return joining.split(self, split_size, dim)


def where(self: Tensor, condition: Tensor, other: Operand) -> Any:
    return indexing.where(condition, self, other)


def type_as(self: Tensor, other: Tensor) -> Tensor:
    return as_tensor(self, other.dtype)


def _is_contiguous(x: Tensor) -> bool | None:
    return None if layout.is_unknown(x) else is_dense(x)


def is_contiguous(self: Tensor) -> bool:
    """False where it is not known, since code asks in order to make a tensor contiguous."""
    return bool(_is_contiguous(self))


def contiguous(self: Tensor) -> Tensor:
    if current.trace is not None and layout.may_be_reordered(self) and not all(type(n) is int for n in self.shape):
        return layout.perhaps_sharing(self, self, is_dense=True)
    if (known := _is_contiguous(self)) is None:
        return layout.perhaps_sharing(self, self, is_dense=True)
    return self if known else copy_of(self)


def stride(self: Tensor, dim: int | None = None) -> Any:
    if (steps := layout.strides(self)) is None:
        raise TraceError("the strides of this tensor are not known\ncall contiguous first")
    return tuple(steps) if dim is None else steps[position(dim, self.ndim)]


def _gathered_view(x: Tensor, take: Any) -> Tensor:
    """For views whose elements may overlap. They follow their parent, but cannot be assigned to."""
    trace, part = current.trace, take(x)
    if trace is None:
        return part  # type: ignore[no-any-return]

    def refuse(*nodes: object) -> Any:
        raise TraceError("this assigns to a view whose elements may share their places\nassign to a clone of it")

    def read(whole: Any) -> Any:
        return take(Tensor._of_node(trace.scope, whole))._node_in(trace)

    part._take_from(View(trace, x, read, refuse, lambda _: [0] * part.ndim))
    layout.note_unknown(part)
    return part  # type: ignore[no-any-return]


def _places(sizes: Sequence[int], steps: Sequence[int], offset: int = 0) -> Tensor:
    places = Tensor(offset)
    for size, step in zip(sizes, steps, strict=True):
        places = ops.add(ops.expand_dims(places, -1), ops.mul(ops.arange(size), step))
    return places


def as_strided(self: Tensor, size: Sequence[int], stride: Sequence[int], storage_offset: int | None = None) -> Tensor:
    if (whole := layout.memory_of(self)) is None:
        raise TraceError("how this tensor lies in memory is not known\ncall as_strided on a clone of it")
    places = _places(sizes_of([size]), sizes_of([stride]), storage_offset or 0)
    return _gathered_view(whole, lambda x: apply("Gather", ops.ravel(x), places, 0))


def unfold(self: Tensor, dimension: int, size: int, step: int) -> Tensor:
    if not self.ndim:
        return shapes.unsqueeze(self, 0)[:size]
    axis = position(dimension, self.ndim)
    length = self.shape[axis]
    require(step > 0, f"the step must be positive, but is {step}")
    require(size <= length, f"a window of {size} does not fit into dim {dimension} of {self._type_text()}")
    places = _places(((length - size) // step + 1, size), (step, 1))
    return _gathered_view(self, lambda x: ops.moveaxis(apply("Gather", x, places, axis), axis + 1, -1))


def new_full(self: Tensor, size: Sequence[int], fill_value: Operand, *, dtype: Type | None = None) -> Tensor:
    return creation.full(size, fill_value, dtype=dtype or self.dtype)


def new_zeros(self: Tensor, *sizes: Any, size: Sequence[int] | None = None, dtype: Type | None = None) -> Tensor:
    return creation.zeros(*sizes, size=size, dtype=dtype or self.dtype)


def new_ones(self: Tensor, *sizes: Any, size: Sequence[int] | None = None, dtype: Type | None = None) -> Tensor:
    return creation.ones(*sizes, size=size, dtype=dtype or self.dtype)


def new_tensor(self: Tensor, data: Any, *, dtype: Type | None = None) -> Tensor:
    return creation.tensor(data, dtype=dtype or self.dtype)


def copy_(self: Tensor, src: Operand, non_blocking: bool = False) -> Tensor:
    return assign(self, ops.broadcast_to(as_tensor(src, self.dtype), self.shape))


def fill_(self: Tensor, value: Operand) -> Tensor:
    return assign(self, creation.full_like(self, value))


def zero_(self: Tensor) -> Tensor:
    return fill_(self, 0)


def fill_diagonal_(self: Tensor, fill_value: float, wrap: bool = False) -> Tensor:
    needs_rank(self, 2)
    if wrap and not proves(self.shape[0] <= self.shape[1]):
        raise UnsupportedError("wrap is not supported")
    on_diagonal = ops.equal(ops.expand_dims(ops.arange(self.shape[0]), 1), ops.arange(self.shape[1]))
    return assign(self, indexing.masked_fill(self, on_diagonal, fill_value))


def normal_(self: Tensor, mean: float = 0.0, std: float = 1.0) -> Tensor:
    return assign(self, creation.normal(mean, std, self.shape, dtype=self.dtype))


def uniform_(self: Tensor, a: float = 0.0, b: float = 1.0) -> Tensor:
    return assign(self, ops.add(ops.mul(creation.rand_like(self), b - a), a))


def bernoulli_(self: Tensor, p: Operand = 0.5) -> Tensor:
    return assign(self, creation.bernoulli(self, p))


ndimension, nelement, new_empty = dim, shapes.numel, new_zeros
