"""The methods of Tensor that reshape, cut, pick and create."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import primir
from primir._errors import UsageError
from primir._tracing.tensor_base import TensorBase
from primir.common._borrowed import Borrowed
from primir.common._tensor_math import Axes, either
from primir.common.dtype import Type

if TYPE_CHECKING:
    from primir.common.tensor import Tensor


def _listed(sizes: tuple[Any, ...]) -> Any:
    """Sizes that are given one by one, or as one sequence."""
    is_one_sequence = len(sizes) == 1 and (isinstance(sizes[0], Sequence) or getattr(sizes[0], "ndim", 0) > 0)
    return sizes[0] if is_one_sequence else sizes


class ArrayMethods(TensorBase):
    argwhere = Borrowed(lambda: primir.ops.argwhere)
    broadcast_to = Borrowed(lambda: primir.ops.broadcast_to)
    diag = Borrowed(lambda: primir.ops.diag)
    expand_dims = Borrowed(lambda: primir.ops.expand_dims)
    flip = Borrowed(lambda: primir.ops.flip)
    gather_elements = Borrowed(lambda: primir.ops.gather_elements)
    gather_nd = Borrowed(lambda: primir.ops.gather_nd)
    index_select = Borrowed(lambda: primir.ops.index_select)
    masked_fill = Borrowed(lambda: primir.ops.masked_fill)
    masked_select = Borrowed(lambda: primir.ops.masked_select)
    moveaxis = Borrowed(lambda: primir.ops.moveaxis)
    movedim = Borrowed(lambda: primir.ops.moveaxis)
    narrow = Borrowed(lambda: primir.ops.narrow)
    nelement = Borrowed(lambda: primir.ops.numel)
    nonzero = Borrowed(lambda: primir.ops.nonzero)
    numel = Borrowed(lambda: primir.ops.numel)
    ravel = Borrowed(lambda: primir.ops.ravel)
    roll = Borrowed(lambda: primir.ops.roll)
    scatter = Borrowed(lambda: primir.ops.scatter)
    swapaxes = Borrowed(lambda: primir.ops.swapaxes)
    swapdims = Borrowed(lambda: primir.ops.swapdims)
    t = Borrowed(lambda: primir.ops.t)
    tensor_split = Borrowed(lambda: primir.ops.tensor_split)
    topk = Borrowed(lambda: primir.ops.topk)
    tril = Borrowed(lambda: primir.ops.tril)
    triu = Borrowed(lambda: primir.ops.triu)
    unbind = Borrowed(lambda: primir.ops.unbind)
    unflatten = Borrowed(lambda: primir.ops.unflatten)
    unsqueeze = Borrowed(lambda: primir.ops.unsqueeze)

    def reshape(self: Any, *shape: int | Sequence[int]) -> Tensor:
        """The same elements in another shape, where one -1 stands for whatever fits."""
        return primir.ops.reshape(self, _listed(shape))

    def view(self: Any, *shape: int | Sequence[int]) -> Tensor:
        """The same as `reshape`: the result shares nothing with this tensor."""
        return primir.ops.reshape(self, _listed(shape))

    def reshape_as(self: Any, other: Tensor) -> Tensor:
        """The same elements in the shape of `other`."""
        return primir.ops.reshape(self, other.shape)

    view_as = reshape_as

    def flatten(self: Any, start_dim: int | str = 0, end_dim: int = -1, *, order: str = "C") -> Tensor:
        """Merges a run of axes, by default all. The order, 'C' or 'F', may also be the first argument."""
        if isinstance(start_dim, str):
            order, start_dim = start_dim, 0
        return primir.ops.flatten(self, order, start_dim=start_dim, end_dim=end_dim)

    def squeeze(self: Any, axis: Axes = None, *, dim: Axes = None) -> Tensor:
        """Removes axes of size 1. See `ops.squeeze`."""
        return primir.ops.squeeze(self, either(axis, dim))

    def transpose(
        self: Any, *axes: int | Sequence[int] | None, dim0: int | None = None, dim1: int | None = None
    ) -> Tensor:
        """Reorders the axes by a permutation, or reverses them. Two separate integers name axes to exchange."""
        given: Any = [axis for axis in (*axes, dim0, dim1) if axis is not None]
        if len(given) == 2:
            return primir.ops.swapaxes(self, *given)
        return primir.ops.transpose(self, _listed(given) if given else range(self.ndim)[::-1])

    def permute(self: Any, *axis: int | Sequence[int]) -> Tensor:
        """Reorders the axes by a permutation."""
        return primir.ops.transpose(self, _listed(axis))

    @property
    def T(self) -> Tensor:  # noqa: N802
        """The tensor with its axes reversed."""
        return self.transpose()

    @property
    def mT(self: Any) -> Tensor:  # noqa: N802
        """The tensor with its last two axes exchanged."""
        return primir.ops.swapaxes(self, -1, -2)

    def expand(self: Any, *size: int | Sequence[int] | Tensor) -> Tensor:
        """Broadcasts to a shape, in which -1 keeps a size."""
        return primir.ops.broadcast_to(self, _listed(size))

    def expand_as(self: Any, other: Tensor) -> Tensor:
        """Broadcasts to the shape of `other`."""
        return primir.ops.broadcast_to(self, other.shape)

    def tile(self: Any, *dims: int | Sequence[int]) -> Tensor:
        """Repeats the whole tensor along each axis."""
        return primir.ops.tile(self, _listed(dims))

    def repeat(self: Any, *repeats: int | Sequence[int], axis: int | None = None) -> Tensor:
        """Repeats the whole tensor by a count for each axis. With `axis`, it is `repeat_interleave`."""
        counts = _listed(repeats)
        if axis is not None and len(repeats) == 1:
            return primir.ops.repeat_interleave(self, repeats[0], axis)
        if axis is not None or len(counts) < self.ndim:
            raise UsageError(
                f"{self._type_text()} needs a count for each axis, or one argument and an axis, but got {counts}\n"
                "repeat_interleave repeats each element, as NumPy's repeat does"
            )
        return primir.ops.tile(self, counts)

    def repeat_interleave(
        self: Any, repeats: int | Sequence[int] | Tensor, dim: int | None = None, *, axis: int | None = None
    ) -> Tensor:
        """Repeats each slice along an axis, or each element, in a row."""
        return primir.ops.repeat_interleave(self, repeats, either(axis, dim))

    def split(
        self: Any, split_size_or_sections: int | Sequence[int], axis: int | None = None, *, dim: int | None = None
    ) -> tuple[Tensor, ...]:
        """Cuts into parts of the listed sizes, or of one size, by default along the first axis."""
        return primir.ops.split(self, split_size_or_sections, either(axis, dim, 0))

    def chunk(self: Any, chunks: int, axis: int | None = None, *, dim: int | None = None) -> tuple[Tensor, ...]:
        """Cuts into at most `chunks` parts, by default along the first axis."""
        return primir.ops.chunk(self, chunks, either(axis, dim, 0))

    def gather(
        self: Any,
        input_indices: Any = None,
        axis: Any = None,
        batch_dims: int = 0,
        *,
        dim: int | None = None,
        index: Tensor | None = None,
    ) -> Tensor:
        """`gather(indices, axis)` is `ops.gather`, and `gather(dim, index)` is `ops.gather_elements`."""
        if isinstance(input_indices, int) or dim is not None:
            return primir.ops.gather_elements(self, either(input_indices, dim), axis if index is None else index)
        return primir.ops.gather(self, input_indices, axis, batch_dims)

    def diagonal(self: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Tensor:
        """A diagonal of the matrices that two axes span, as a new last axis."""
        return primir.ops.diagonal(self, offset, axis1, axis2)

    def take(self: Any, indices: Tensor, axis: int | None = None, mode: str = "clip") -> Tensor:
        """Picks along an axis, or from the flattened tensor. `mode` is 'clip', 'wrap' or 'raise'."""
        return primir.numpy.take(self, indices, axis, mode)

    def where(self: Any, condition: Tensor, y: Tensor | float) -> Tensor:
        """This tensor where the condition holds, and `y` elsewhere."""
        return primir.ops.where(condition, self, y)

    def select(self: Any, condition: Tensor | int, y: Any) -> Tensor:
        """`select(condition, y)` is `where`, and `select(dim, index)` gives one slice along an axis."""
        return (
            primir.ops.gather(self, y, condition)
            if isinstance(condition, int)
            else primir.ops.where(condition, self, y)
        )

    def new_zeros(self, size: int | Sequence[int], dtype: Type | None = None) -> Tensor:
        """Zeros, by default of this tensor's dtype."""
        return primir.ops.zeros(size, dtype or self.dtype)

    def new_ones(self, size: int | Sequence[int], dtype: Type | None = None) -> Tensor:
        """Ones, by default of this tensor's dtype."""
        return primir.ops.ones(size, dtype or self.dtype)

    def new_full(self, size: int | Sequence[int], fill_value: float, *, dtype: Type | None = None) -> Tensor:
        """A tensor that holds `fill_value` everywhere, by default of this tensor's dtype."""
        return primir.ops.fill(dtype or self.dtype, size, fill_value)

    def fill(self: Any, value: float) -> Tensor:
        """A new tensor of this type that holds `value` everywhere."""
        return primir.ops.full_like(self, value)
