"""Joining tensors, and cutting one into views."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

from primir._base import dtype as dtypes
from primir._base.errors import ShapeError, TraceError
from primir._tensors.apply import apply, apply_many, as_tensor
from primir._tensors.tensor import Tensor
from primir._tensors.views import with_views
from primir._torchlike.indexing import getitem
from primir._torchlike.operands import Ints, copy_of, position, sizes_of
from primir._torchlike.shapes import atleast_1d, atleast_2d, movedim, select
from primir._tracing.collected import Collected
from primir._tracing.counted import Counted
from primir._tracing.size import Size, Test, any_of, maximum, minimum, proves, require
from primir._tracing.trace import current
from primir._tracing.value import as_integer

__all__ = [
    "cat", "chunk", "column_stack", "concat", "concatenate", "hstack", "split", "split_with_sizes", "stack",
    "tensor_split", "unbind", "vstack",
]  # fmt: skip


def _of_one_dtype(tensors: Sequence[Tensor]) -> list[Tensor]:
    if not tensors:
        raise ShapeError("at least one tensor is needed")
    dtype = dtypes.common_type([x.dtype for x in tensors])
    return [as_tensor(x, dtype) for x in tensors]


def _whole(items: Any) -> Any:
    if items.length is not None:
        require(items.length >= 1, "at least one tensor is needed")
    return items.whole


def _cat_collected(items: Any, dim: int) -> Tensor:
    whole, axis = _whole(items), position(dim, len(items.layout.sizes))
    if items.layout.axis is not None:
        return copy_of(movedim(whole, 0, axis)) if axis == items.layout.axis else items.refuse()
    require(whole.ndim > 1, "tensors of rank 0 cannot be concatenated")
    count, *sizes = whole.shape
    sizes[axis] *= count
    return apply("Reshape", movedim(whole, 0, axis), sizes)


def cat(tensors: Sequence[Tensor], dim: int = 0) -> Tensor:
    """A tensor of shape [0] fits any other."""
    if isinstance(tensors, Collected):
        return _cat_collected(tensors, dim)
    parts = _of_one_dtype(tensors)
    kept = [x for x in parts if x._sizes() != (0,)]
    if not kept:
        return copy_of(parts[0])
    return apply("Concat", *kept, axis=position(dim, kept[0].ndim))


def stack(tensors: Sequence[Tensor], dim: int = 0) -> Tensor:
    if isinstance(tensors, Collected):
        return copy_of(movedim(_whole(tensors), 0, dim)) if tensors.layout.axis is None else tensors.refuse()
    parts = _of_one_dtype(tensors)
    axis = position(dim, parts[0].ndim + 1)
    return apply("Concat", *(apply("onnx.Unsqueeze", x, (axis,)) for x in parts), axis=axis)


def hstack(tensors: Sequence[Tensor]) -> Tensor:
    parts = [atleast_1d(x) for x in tensors]
    return cat(parts, int(bool(parts) and parts[0].ndim > 1))


def column_stack(tensors: Sequence[Tensor]) -> Tensor:
    return hstack([x if x.ndim > 1 else apply("Reshape", x, (x.size, 1)) for x in tensors])


def vstack(tensors: Sequence[Tensor]) -> Tensor:
    return cat([atleast_2d(x) for x in tensors])


def _length(x: Tensor, dim: int) -> int:
    if not x.ndim:
        raise ShapeError("a tensor of rank 0 cannot be cut")
    return x.shape[position(dim, x.ndim)]


def _count(count: int) -> int:
    if isinstance(count, Size):
        raise TraceError(
            f"the number of parts is {count}, which is not known until the model runs\n"
            "reshape the tensor instead, or give the size a number"
        )
    return count


def split_with_sizes(input: Tensor, split_sizes: Sequence[int], dim: int = 0) -> tuple[Tensor, ...]:
    sizes = sizes_of([split_sizes])
    if not sizes:
        require(_length(input, dim) == 0, f"no sizes are given for {input._type_text()}")
        return ()
    return tuple(with_views(apply_many, "onnx.Split", input, sizes, axis=int(dim), result_count=len(sizes)))


def split(tensor: Tensor, split_size_or_sections: Ints, dim: int = 0) -> tuple[Tensor, ...]:
    if isinstance(split_size_or_sections, Sequence):
        return split_with_sizes(tensor, split_size_or_sections, dim)
    length, size = _length(tensor, dim), as_integer(split_size_or_sections)
    if proves(size >= length):
        return split_with_sizes(tensor, [length], dim)
    require(size > 0, f"the size of a part must be positive, but is {size}")
    count = (length + size - 1) // size
    if isinstance(count, Size):
        before = [slice(None)] * position(dim, tensor.ndim)
        return Counted(  # type: ignore[return-value]
            maximum(count, 1),
            lambda i: getitem(tensor, (*before, slice(i * size, (i + 1) * size))),
            tuple,
            (length, size),
        )
    return split_with_sizes(tensor, [*[size] * (count - 1), length - size * (count - 1)], dim)


def chunk(input: Tensor, chunks: int, dim: int = 0) -> tuple[Tensor, ...]:
    """A short axis gives fewer parts. A symbolic one is required to give them all, unless the trace knows its case."""
    length, count = _length(input, dim), _count(chunks)
    require(count > 0, f"chunks must be positive, but is {count}")
    size = (length + count - 1) // count
    if not isinstance(length, Size) and length:
        return split(input, size, dim)
    for parts in range(count, 0, -1):
        last = length - size * (parts - 1)
        if (is_reached := any_of([last > 0, length == 0])) is not False:
            break
    if isinstance(is_reached, Test) and current.trace is not None:
        current.trace.doubts["parts"] = is_reached.relations()
    require(is_reached, f"a size of {length} gives fewer than {parts} chunks")
    return split_with_sizes(input, [*[size] * (parts - 1), last], dim)


def tensor_split(
    input: Tensor, indices: Any = None, dim: int = 0, *, sections: int | None = None
) -> tuple[Tensor, ...]:
    """`indices` may also be the number of sections."""
    length = _length(input, dim)
    cuts: Any = indices.tolist() if isinstance(indices, Tensor) else sections if indices is None else indices
    if not isinstance(cuts, Sequence):
        require(_count(cuts) > 0, f"the number of sections must be positive, but is {cuts}")
        extra = length % cuts
        cuts = list(accumulate(length // cuts + minimum(extra, i + 1) - minimum(extra, i) for i in range(cuts - 1)))
    before = [slice(None)] * position(dim, input.ndim)
    return tuple(input._shared_part((*before, slice(*bounds))) for bounds in pairwise([0, *cuts, None]))


def unbind(input: Tensor, dim: int = 0) -> tuple[Tensor, ...]:
    if isinstance(length := _length(input, dim), Size):
        return Counted(length, lambda i: select(input, dim, i), tuple)
    return tuple(select(input, dim, i) for i in range(length))


concat = concatenate = cat
