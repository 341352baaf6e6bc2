"""Views, joins, and reading or writing by indices."""

from collections.abc import Sequence
from typing import Any

from primir._tensors.tensor import Tensor
from primir._torchlike import functions
from primir._torchlike.operands import Dims, Ints, Operand
from primir.mint._operands import used

__all__ = [
    "broadcast_to", "cat", "chunk", "concat", "diag", "flatten", "flip", "gather", "hstack", "index_add",
    "index_select", "masked_select", "meshgrid", "narrow", "nonzero", "permute", "ravel", "repeat_interleave",
    "reshape", "roll", "scatter", "scatter_add", "select", "split", "squeeze", "stack", "swapaxes", "t", "take", "tile",
    "transpose", "tril", "triu", "unbind", "unsqueeze",
]  # fmt: skip


def reshape(input: Tensor, shape: Sequence[int]) -> Tensor:
    """The elements in another shape, as a view if they lie so. One size may be -1."""
    return functions.reshape(input, shape)


def flatten(input: Tensor, start_dim: int = 0, end_dim: int = -1) -> Tensor:
    """Merges the axes from `start_dim` to `end_dim`."""
    return functions.flatten(input, start_dim, end_dim)


def ravel(input: Tensor) -> Tensor:
    """The elements as a vector."""
    return functions.ravel(input)


def squeeze(input: Tensor, dim: Ints) -> Tensor:
    """A view without those of these axes that have size 1. An empty `dim` means all the axes."""
    return functions.squeeze(input, None if dim in ((), []) else dim)


def unsqueeze(input: Tensor, dim: int) -> Tensor:
    """A view with a new axis of size 1."""
    return functions.unsqueeze(input, dim)


def permute(input: Tensor, dims: Sequence[int]) -> Tensor:
    """A view with the axes in this order."""
    return functions.permute(input, dims)


def transpose(input: Tensor, dim0: int, dim1: int) -> Tensor:
    """A view with two axes exchanged."""
    return functions.transpose(input, dim0, dim1)


def swapaxes(input: Tensor, axis0: int, axis1: int) -> Tensor:
    """The same as `transpose`."""
    return functions.swapaxes(input, axis0, axis1)


def t(input: Tensor) -> Tensor:
    """The transpose of a matrix."""
    return functions.t(input)


def broadcast_to(input: Tensor, shape: Sequence[int]) -> Tensor:
    """A view that repeats the axes of size 1. A size of -1 stays."""
    return functions.broadcast_to(input, shape)


def meshgrid(*tensors: Any, indexing: str | None = None) -> tuple[Tensor, ...]:
    """Each vector, repeated along the axes of the others."""
    return functions.meshgrid(*tensors, indexing=indexing)


def narrow(input: Tensor, dim: int, start: int, length: int) -> Tensor:
    """A view of `length` slices along `dim`."""
    return functions.narrow(input, dim, start, length)


def select(input: Tensor, dim: int, index: int) -> Tensor:
    """A view of one slice along `dim`."""
    return functions.select(input, dim, index)


def split(tensor: Tensor, split_size_or_sections: Ints, dim: int = 0) -> tuple[Tensor, ...]:
    """Views of one size, or of the given sizes."""
    return functions.split(tensor, split_size_or_sections, dim)


def chunk(input: Tensor, chunks: int, dim: int = 0) -> tuple[Tensor, ...]:
    """At most `chunks` views of one size, of which the last may be smaller."""
    return functions.chunk(input, chunks, dim)


def unbind(input: Tensor, dim: int = 0) -> tuple[Tensor, ...]:
    """A view of each slice along `dim`."""
    return functions.unbind(input, dim)


def cat(tensors: Sequence[Tensor], dim: int = 0) -> Tensor:
    """Joins tensors along an axis that they have."""
    return functions.cat([used(x) for x in tensors], dim)


def concat(tensors: Sequence[Tensor], dim: int = 0) -> Tensor:
    """The same as `cat`."""
    return cat(tensors, dim)


def stack(tensors: Sequence[Tensor], dim: int = 0) -> Tensor:
    """Joins tensors along a new axis."""
    return functions.stack([used(x) for x in tensors], dim)


def hstack(tensors: Sequence[Tensor]) -> Tensor:
    """Joins vectors end to end, and other tensors along axis 1."""
    return functions.hstack([used(x) for x in tensors])


def tile(input: Tensor, dims: Sequence[int]) -> Tensor:
    """Repeats the whole tensor along each axis."""
    return functions.tile(input, dims)


def repeat_interleave(
    input: Tensor, repeats: int | Tensor, dim: int | None = None, *, output_size: int | None = None
) -> Tensor:
    """Repeats each element, or each slice along `dim`."""
    return functions.repeat_interleave(input, repeats, dim, output_size=output_size)


def flip(input: Tensor, dims: Sequence[int]) -> Tensor:
    """Reverses these axes."""
    return functions.flip(input, dims)


def roll(input: Tensor, shifts: Ints, dims: Dims = None) -> Tensor:
    """Shifts the elements in a circle."""
    return functions.roll(input, shifts, dims)


def tril(input: Tensor, diagonal: int = 0) -> Tensor:
    """Zeros above a diagonal."""
    return functions.tril(input, diagonal)


def triu(input: Tensor, diagonal: int = 0) -> Tensor:
    """Zeros below a diagonal."""
    return functions.triu(input, diagonal)


def diag(input: Tensor, diagonal: int = 0) -> Tensor:
    """A diagonal of a matrix, or the matrix that has this vector as one."""
    return functions.diag(input, diagonal)


def gather(input: Tensor, dim: int, index: Tensor) -> Tensor:
    """The elements whose index along `dim` is in `index`, in its shape."""
    return functions.gather(input, dim, index)


def index_select(input: Tensor, dim: int, index: Tensor) -> Tensor:
    """The slices along `dim` that a vector names."""
    return functions.index_select(input, dim, index)


def take(input: Tensor, index: Tensor) -> Tensor:
    """The elements at these places of the flattened tensor."""
    return functions.take(input, index)


def masked_select(input: Tensor, mask: Tensor) -> Tensor:
    """The elements where the mask is true, as a vector."""
    return functions.masked_select(input, mask)


def nonzero(input: Tensor, *, as_tuple: bool = False) -> Any:
    """The indices of the elements that are not 0, as rows or as a vector for each axis."""
    return functions.nonzero(input, as_tuple=as_tuple)


def scatter(input: Tensor, dim: int, index: Tensor, src: Operand) -> Tensor:
    """A copy with `src` written where `gather` would read."""
    return functions.scatter(input, dim, index, src)


def scatter_add(input: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    """A copy with `src` added where `gather` would read."""
    return functions.scatter_add(input, dim, index, src)


def index_add(input: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: float = 1) -> Tensor:
    """A copy with `alpha * source` added to the slices that `index` names."""
    return functions.index_add(input, dim, index, source, alpha=alpha)
