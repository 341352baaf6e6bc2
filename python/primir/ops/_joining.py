"""Joining tensors, and cutting them into parts."""

import itertools
from collections.abc import Sequence

from primir._base.errors import DTypeError, TraceError, UsageError
from primir._tensors.apply import apply, apply_many, as_tensor
from primir._tensors.tensor import Tensor
from primir._tensors.views import gives_views
from primir._tracing.size import Size, proves, require
from primir._tracing.value import as_integer
from primir.ops._casting import sizes_in
from primir.ops._operands import axis_of, in_float_type
from primir.ops._reshaping import expand_dims
from primir.ops.primitive import Primitive

__all__ = [
    "Concat",
    "Split",
    "Stack",
    "Unstack",
    "cat",
    "chunk",
    "concat",
    "hstack",
    "split",
    "stack",
    "tensor_split",
    "unbind",
    "unstack",
    "vstack",
]

_MOST_PARTS_TRIED = 64


def _tensors(tensors: Sequence[Tensor]) -> list[Tensor]:
    if not isinstance(tensors, tuple | list):
        raise DTypeError(f"a tuple or a list of tensors is needed, not {type(tensors).__name__}")
    if not tensors:
        raise UsageError("at least one tensor is needed, but the sequence is empty")
    return [as_tensor(x) for x in tensors]


def concat(tensors: Sequence[Tensor], axis: int = 0) -> Tensor:
    """Joins tensors of one dtype along an axis that they have."""
    parts = _tensors(tensors)
    is_mixed = any(x.dtype is not parts[0].dtype for x in parts)
    return apply("Concat", *(map(in_float_type, parts) if is_mixed else parts), axis=axis)


cat = concat


def stack(tensors: Sequence[Tensor], axis: int = 0) -> Tensor:
    """Joins tensors of one shape and dtype along a new axis."""
    return concat([expand_dims(x, axis) for x in _tensors(tensors)], axis)


def hstack(tensors: Sequence[Tensor]) -> Tensor:
    """Joins along the second axis, or vectors and scalars end to end."""
    parts = [x if x.ndim else expand_dims(x, 0) for x in _tensors(tensors)]
    return concat(parts, 0 if parts[0].ndim == 1 else 1)


def vstack(inputs: Sequence[Tensor]) -> Tensor:
    """Joins along the first axis. A vector counts as a row."""
    return concat([expand_dims(x, range(2 - x.ndim)) for x in _tensors(inputs)])


def _parts(x: Tensor, sizes: Sequence[int], axis: int) -> tuple[Tensor, ...]:
    return tuple(apply_many("onnx.Split", x, sizes, axis=axis, result_count=len(sizes)))


def _part_count(total: int, size: int) -> int:
    if not isinstance(total, Size) and not isinstance(size, Size):
        return max(-(-total // size), 1)
    for count in range(1, _MOST_PARTS_TRIED + 1):
        if proves(total <= count * size):
            if count == 1 or proves(total > (count - 1) * size):
                return count
            break
    raise TraceError(
        f"the number of parts must be known, but an axis of size {total} is cut into parts of {size}\n"
        "give a list of sizes, or a number of parts with ops.chunk"
    )


@gives_views
def split(tensor: Tensor, split_size_or_sections: int | Sequence[int], axis: int = 0) -> tuple[Tensor, ...]:
    """Cuts into parts of the listed sizes, or of one size, in which case the last may be short."""
    x = as_tensor(tensor)
    if isinstance(split_size_or_sections, Sequence):
        return _parts(x, sizes_in(split_size_or_sections), axis)
    size, total = as_integer(split_size_or_sections), x.shape[axis_of(x, axis)]
    require(size >= 1, f"the size of a part must be at least 1, but is {size}")
    whole = _part_count(total, size) - 1
    return _parts(x, [size] * whole + [total - size * whole], axis)


def _count(parts: int) -> int:
    count = int(as_integer(parts))
    if count < 1:
        raise UsageError(f"the number of parts must be at least 1, but is {count}")
    return count


def split_evenly(x: Tensor, parts: int, axis: int) -> tuple[Tensor, ...]:
    """Cuts into `parts` of the same size."""
    return tuple(apply_many("onnx.Split", as_tensor(x), axis=axis, result_count=_count(parts)))


@gives_views
def chunk(input: Tensor, chunks: int, axis: int = 0) -> tuple[Tensor, ...]:
    """Cuts into at most `chunks` parts, of which the last may be short. A symbolic size must give all `chunks`."""
    x, chunks = as_tensor(input), _count(chunks)
    total = x.shape[axis_of(x, axis)]
    size = (total + chunks - 1) // chunks
    if not isinstance(total, Size) and total:
        return split(x, size, axis)
    last = total - size * (chunks - 1)
    if chunks > 1 and not proves(last == size):
        require(last >= 1, f"an axis of size {total} must be long enough to give {chunks} chunks")
    return _parts(x, [size] * (chunks - 1) + [last], axis)


@gives_views
def tensor_split(input: Tensor, indices_or_sections: int | Sequence[int], axis: int = 0) -> tuple[Tensor, ...]:
    """Cuts at the listed positions, or into that many parts, of which the first ones may be longer by 1."""
    x = as_tensor(input)
    axis = axis_of(x, axis)
    total = x.shape[axis]
    if isinstance(indices_or_sections, Sequence):
        cuts = (0, *sizes_in(indices_or_sections), total)
        return tuple(apply("onnx.Slice", x, (a,), (b,), (axis,)) for a, b in itertools.pairwise(cuts))
    count = _count(indices_or_sections)
    return _parts(x, [(total + count - 1 - i) // count for i in range(count)], axis)


@gives_views
def unstack(input_x: Tensor, axis: int = 0) -> tuple[Tensor, ...]:
    """The slices along an axis, without that axis."""
    x = as_tensor(input_x)
    count = x.shape[axis_of(x, axis)]
    if isinstance(count, Size):
        raise TraceError(
            f"the number of slices must be known, but axis {axis} has the symbolic size {count}\n"
            "index the tensor in a while loop, or give the size a number"
        )
    return tuple(apply("Gather", x, i, axis) for i in range(count))


@gives_views
def unbind(input: Tensor, dim: int = 0) -> tuple[Tensor, ...]:
    """The slices along an axis, without that axis."""
    return unstack(input, dim)


class Unstack(Primitive):
    """`unstack` as a primitive. `num` states the size of the axis."""

    def __init__(self, axis: int = 0, num: int | None = None) -> None:
        self.axis = axis
        self.num = num

    @gives_views
    def __call__(self, x: Tensor) -> tuple[Tensor, ...]:
        if self.num is not None:
            message = f"axis {self.axis} must have the size {self.num}, but the tensor is {x._type_text()}"
            require(x.shape[axis_of(x, self.axis)] == self.num, message)
        return unstack(x, self.axis)


class Concat(Primitive):
    """`concat` as a primitive."""

    def __init__(self, axis: int = 0) -> None:
        self.axis = axis

    def __call__(self, tensors: Sequence[Tensor]) -> Tensor:
        return concat(tensors, self.axis)


class Stack(Primitive):
    """`stack` as a primitive."""

    def __init__(self, axis: int = 0) -> None:
        self.axis = axis

    def __call__(self, tensors: Sequence[Tensor]) -> Tensor:
        return stack(tensors, self.axis)


class Split(Primitive):
    """Cuts into `output_num` parts of the same size."""

    def __init__(self, axis: int = 0, output_num: int = 1) -> None:
        self.axis = axis
        self.output_num = output_num

    @gives_views
    def __call__(self, input_x: Tensor) -> tuple[Tensor, ...]:
        return split_evenly(input_x, self.output_num, self.axis)
