"""The methods of Tensor that reshape, cut, pick and create."""

from collections.abc import Sequence
from typing import Any

from primir._base.dtype import Type
from primir._base.errors import UsageError
from primir._tensors.modes import in_graph_mode
from primir._tensors.tensor import Tensor
from primir._tensors.views import gives_views
from primir._tracing.size import require
from primir.ops import _names as ops
from primir.ops._gathering import take
from primir.ops._methods.math import either
from primir.ops._operands import Axes


def _listed(sizes: tuple[Any, ...]) -> Any:
    """Sizes that are given one by one, or as one sequence."""
    is_one_sequence = len(sizes) == 1 and (isinstance(sizes[0], Sequence) or getattr(sizes[0], "ndim", 0) > 0)
    return sizes[0] if is_one_sequence else sizes


class ArrayMethods(Tensor):
    argwhere = ops.argwhere
    broadcast_to = ops.broadcast_to
    diag = ops.diag
    expand_dims = ops.expand_dims
    flip = ops.flip
    gather_elements = ops.gather_elements
    gather_nd = ops.gather_nd
    index_select = ops.index_select
    masked_fill = ops.masked_fill
    masked_select = ops.masked_select
    moveaxis = ops.moveaxis
    movedim = ops.moveaxis
    narrow = ops.narrow
    nelement = ops.numel
    nonzero = ops.nonzero
    numel = ops.numel
    ravel = ops.ravel
    roll = ops.roll
    scatter = ops.scatter
    swapaxes = ops.swapaxes
    swapdims = ops.swapdims
    t = ops.t
    tensor_split = ops.tensor_split
    topk = ops.topk
    tril = ops.tril
    triu = ops.triu
    unbind = ops.unbind
    unflatten = ops.unflatten
    unsqueeze = ops.unsqueeze

    @gives_views
    def reshape(self, *shape: int | Sequence[int]) -> Tensor:
        """The same elements in another shape, where one -1 stands for whatever fits."""
        return ops.reshape(self, _listed(shape))

    @gives_views
    def view(self, *shape: int | Sequence[int]) -> Tensor:
        """The same as `reshape`: the result shares nothing with this tensor."""
        return ops.reshape(self, _listed(shape))

    @gives_views
    def reshape_as(self, other: Tensor) -> Tensor:
        """The same elements in the shape of `other`."""
        return ops.reshape(self, other.shape)

    view_as = reshape_as

    @gives_views
    def flatten(self, start_dim: int | str = 0, end_dim: int = -1, *, order: str = "C") -> Tensor:
        """Merges a run of axes, by default all. The order, 'C' or 'F', may also be the first argument."""
        if isinstance(start_dim, str):
            order, start_dim = start_dim, 0
        return ops.flatten(self, order, start_dim=start_dim, end_dim=end_dim)

    @gives_views
    def squeeze(self, axis: Axes = None, *, dim: Axes = None) -> Tensor:
        """Removes axes of size 1. See `ops.squeeze`."""
        return ops.squeeze(self, either(axis, dim))

    @gives_views
    def transpose(self, *axes: int | Sequence[int] | None, dim0: int | None = None, dim1: int | None = None) -> Tensor:
        """Reorders the axes by a permutation, or reverses them. Two separate integers name axes to exchange."""
        given: Any = [axis for axis in (*axes, dim0, dim1) if axis is not None]
        # In graph mode they are a permutation, if they can be one.
        if len(given) == 2 and not (in_graph_mode() and self.ndim == len(axes) == 2):
            return ops.swapaxes(self, *given)
        return ops.transpose(self, _listed(given) if given else range(self.ndim)[::-1])

    @gives_views
    def permute(self, *axis: int | Sequence[int]) -> Tensor:
        """Reorders the axes by a permutation."""
        return ops.transpose(self, _listed(axis))

    @property
    @gives_views
    def T(self) -> Tensor:  # noqa: N802
        """The tensor with its axes reversed."""
        return self.transpose()

    @property
    @gives_views
    def mT(self) -> Tensor:  # noqa: N802
        """The tensor with its last two axes exchanged."""
        return ops.swapaxes(self, -1, -2)

    @gives_views
    def expand(self, *size: int | Sequence[int] | Tensor) -> Tensor:
        """Broadcasts to a shape, in which -1 keeps a size."""
        return ops.broadcast_to(self, _listed(size))

    @gives_views
    def expand_as(self, other: Tensor) -> Tensor:
        """Broadcasts to the shape of `other`."""
        return ops.broadcast_to(self, other.shape)

    def tile(self, *dims: int | Sequence[int]) -> Tensor:
        """Repeats the whole tensor along each axis."""
        return ops.tile(self, _listed(dims))

    def repeat(self, *repeats: int | Sequence[int], axis: int | None = None) -> Tensor:
        """Repeats the whole tensor by a count for each axis. With `axis`, it is `repeat_interleave`."""
        counts = _listed(repeats)
        if axis is not None and len(repeats) == 1:
            return ops.repeat_interleave(self, repeats[0], axis)
        if axis is not None or len(counts) < self.ndim:
            raise UsageError(
                f"{self._type_text()} needs a count for each axis, or one argument and an axis, but got {counts}\n"
                "repeat_interleave repeats each element, as NumPy's repeat does"
            )
        return ops.tile(self, counts)

    def repeat_interleave(
        self,
        repeats: int | Sequence[int] | Tensor,
        dim: int | None = None,
        *,
        axis: int | None = None,
        output_size: int | None = None,
    ) -> Tensor:
        """Repeats each slice along an axis, or each element, in a row. `output_size` states that axis's new size."""
        result = ops.repeat_interleave(self, repeats, along := either(axis, dim))
        if output_size is not None:
            size = result.shape[along or 0]
            require(size == output_size, f"output_size is {output_size}, but the repeats give {size}")
        return result

    @gives_views
    def split(
        self, split_size_or_sections: int | Sequence[int], axis: int | None = None, *, dim: int | None = None
    ) -> tuple[Tensor, ...]:
        """Cuts into parts of the listed sizes, or of one size, by default along the first axis."""
        return ops.split(self, split_size_or_sections, either(axis, dim, 0))

    @gives_views
    def chunk(self, chunks: int, axis: int | None = None, *, dim: int | None = None) -> tuple[Tensor, ...]:
        """Cuts into at most `chunks` parts, by default along the first axis."""
        return ops.chunk(self, chunks, either(axis, dim, 0))

    def gather(
        self,
        input_indices: Any = None,
        axis: Any = None,
        batch_dims: int = 0,
        *,
        dim: int | None = None,
        index: Tensor | None = None,
    ) -> Tensor:
        """`gather(indices, axis)` is `ops.gather`, and `gather(dim, index)` is `ops.gather_elements`."""
        if isinstance(input_indices, int) or dim is not None:
            return ops.gather_elements(self, either(input_indices, dim), axis if index is None else index)
        return ops.gather(self, input_indices, axis, batch_dims)

    @gives_views
    def diagonal(self, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Tensor:
        """A diagonal of the matrices that two axes span, as a new last axis."""
        return ops.diagonal(self, offset, axis1, axis2)

    def take(self, indices: Tensor, axis: int | None = None, mode: str = "clip") -> Tensor:
        """Picks along an axis, or from the flattened tensor. `mode` is 'clip', 'wrap' or 'raise'."""
        return take(self, indices, axis, mode)

    def where(self, condition: Tensor, y: Tensor | float) -> Tensor:
        """This tensor where the condition holds, and `y` elsewhere."""
        return ops.where(condition, self, y)

    @gives_views
    def select(self, condition: Tensor | int, y: Any) -> Tensor:
        """`select(condition, y)` is `where`, and `select(dim, index)` gives one slice along an axis."""
        return ops.gather(self, y, condition) if isinstance(condition, int) else ops.where(condition, self, y)

    def new_zeros(self, size: int | Sequence[int], dtype: Type | None = None) -> Tensor:
        """Zeros, by default of this tensor's dtype."""
        return ops.zeros(size, dtype or self.dtype)

    def new_ones(self, size: int | Sequence[int], dtype: Type | None = None) -> Tensor:
        """Ones, by default of this tensor's dtype."""
        return ops.ones(size, dtype or self.dtype)

    def new_full(self, size: int | Sequence[int], fill_value: float, *, dtype: Type | None = None) -> Tensor:
        """A tensor that holds `fill_value` everywhere, by default of this tensor's dtype."""
        return ops.fill(dtype or self.dtype, size, fill_value)

    def fill(self, value: float) -> Tensor:
        """A new tensor of this type that holds `value` everywhere."""
        return ops.full_like(self, value)
