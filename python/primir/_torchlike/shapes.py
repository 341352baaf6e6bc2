"""Views, and other functions that only rearrange one tensor."""

import math
from collections.abc import Sequence
from typing import Any

from primir._base.errors import ShapeError
from primir._tensors.apply import apply
from primir._tensors.tensor import Tensor
from primir._tensors.views import with_views
from primir._torchlike import layout
from primir._torchlike.operands import Dims, Ints, copy_of, needs_rank, position, positions, sizes_of
from primir._tracing.control import cond
from primir._tracing.size import Size, any_of, proves, require
from primir._tracing.trace import current
from primir.ops import _names as ops

__all__ = [
    "atleast_1d", "atleast_2d", "broadcast_shapes", "broadcast_tensors", "broadcast_to", "detach", "diag", "diag_embed",
    "diagonal", "flatten", "flip", "fliplr", "flipud", "is_floating_point", "meshgrid", "moveaxis", "movedim", "narrow",
    "numel", "permute", "ravel", "reshape", "roll", "rot90", "select", "squeeze", "swapaxes", "swapdims", "t", "tile",
    "transpose", "tril", "triu", "unflatten", "unsqueeze",
]  # fmt: skip


def view_by(op: str, *operands: object) -> Tensor:
    return with_views(apply, op, *operands)  # type: ignore[no-any-return]


def numel(input: Tensor) -> int:
    return input.size


def is_floating_point(input: Tensor) -> bool:
    return input.dtype.is_floating_point


def detach(input: Tensor) -> Tensor:
    return view_by("StopGradient", input)


def reshape(input: Tensor, shape: Sequence[int]) -> Tensor:
    if current.trace is not None and layout.is_unknown(input):
        return layout.perhaps_sharing(apply("Reshape", input, sizes_of([shape])), input, is_dense=False)
    return view_by("Reshape", input, sizes_of([shape]))


def flatten(input: Tensor, start_dim: int = 0, end_dim: int = -1) -> Tensor:
    shape = input.shape
    first, last = position(start_dim, len(shape)), position(end_dim, len(shape))
    if first > last:
        raise ShapeError(f"start_dim must not come after end_dim, but they are {start_dim} and {end_dim}")
    if shape and first == last:
        return input
    return reshape(input, (*shape[:first], math.prod(shape[first : last + 1]), *shape[last + 1 :]))


def ravel(input: Tensor) -> Tensor:
    return reshape(input, (input.size,))


def unflatten(input: Tensor, dim: int, sizes: Sequence[int]) -> Tensor:
    shape, parts = input.shape, list(sizes_of([sizes]))
    if not (shape and parts):
        raise ShapeError(f"{input._type_text()} cannot be unflattened into {parts}")
    axis = position(dim, len(shape))
    message = f"dim {dim} of {input._type_text()} cannot be unflattened into {parts}"
    if free := [i for i, size in enumerate(parts) if proves(size == -1)]:
        rest = math.prod(parts[: free[0]] + parts[free[0] + 1 :])
        require(rest > 0, message)
        parts[free[0]] = shape[axis] // rest
    require(math.prod(parts) == shape[axis], message)
    return view_by("Reshape", input, (*shape[:axis], *parts, *shape[axis + 1 :]))


def unsqueeze(input: Tensor, dim: int) -> Tensor:
    return view_by("onnx.Unsqueeze", input, (position(dim, input.ndim + 1),))


def squeeze(input: Tensor, dim: Dims = None) -> Tensor:
    """An axis that may or may not have size 1 makes a branch, after which the rank is not known."""
    shape = input.shape
    axes = [axis for axis in (range(len(shape)) if dim is None else positions(dim, len(shape))) if shape]

    def without(chosen: list[int], undecided: list[int]) -> Tensor:
        if not undecided:
            return view_by("onnx.Squeeze", input, chosen) if chosen else input._shared_part(...)
        axis, *rest = undecided
        return cond(shape[axis] == 1, lambda: without([*chosen, axis], rest), lambda: without(chosen, rest))

    return without([], axes)


def permute(input: Tensor, dims: Sequence[int]) -> Tensor:
    order = positions(dims, input.ndim)
    if len(order) != input.ndim:
        raise ShapeError(f"dims must name each axis of {input._type_text()}, but is {list(dims)}")
    return layout.note_reordered(view_by("Transpose", input, order))


def transpose(input: Tensor, dim0: int, dim1: int) -> Tensor:
    rank = input.ndim
    a, b = position(dim0, rank), position(dim1, rank)
    return permute(input, [b if axis == a else a if axis == b else axis for axis in range(rank)])


def swapaxes(input: Tensor, axis0: int, axis1: int) -> Tensor:
    return transpose(input, axis0, axis1)


def t(input: Tensor) -> Tensor:
    needs_rank(input, 0, 1, 2)
    return transpose(input, 0, -1)


def movedim(input: Tensor, source: Ints, destination: Ints) -> Tensor:
    sources, places = positions(source, input.ndim), positions(destination, input.ndim)
    if len(sources) != len(places):
        raise ShapeError(f"each source needs one destination, but they are {source} and {destination}")
    order = [axis for axis in range(input.ndim) if axis not in sources]
    for place, axis in sorted(zip(places, sources, strict=True)):
        order.insert(place, axis)
    return permute(input, order[: input.ndim])


def broadcast_to(input: Tensor, size: Sequence[int]) -> Tensor:
    return with_views(ops.broadcast_to, input, sizes_of([size]))  # type: ignore[no-any-return]


def broadcast_shapes(*shapes: Ints) -> tuple[int, ...]:
    result: list[Any] = []
    for shape in shapes:
        sizes = sizes_of([shape])
        result[:0] = [1] * (len(sizes) - len(result))
        for axis, size in enumerate(sizes, len(result) - len(sizes)):
            known = result[axis]
            require(any_of([known == size, known == 1, size == 1]), f"the shapes {shapes} do not broadcast")
            if not (isinstance(known, Size) and isinstance(size, Size)) or proves(known == size):
                result[axis] = (
                    known if proves(size == 1) or (isinstance(size, Size) and not proves(known == 1)) else size
                )
            else:
                result[axis] = apply("onnx.Expand", ops.zeros((known,)), (size,)).shape[0]
    return tuple(result)


def broadcast_tensors(*tensors: Tensor) -> tuple[Tensor, ...]:
    shape = broadcast_shapes(*(x.shape for x in tensors))
    return tuple(view_by("onnx.Expand", x, shape) for x in tensors)


def meshgrid(*tensors: Any, indexing: str | None = None) -> tuple[Tensor, ...]:
    vectors = list(tensors[0] if len(tensors) == 1 and isinstance(tensors[0], Sequence) else tensors)
    if indexing not in (None, "ij", "xy"):
        raise ShapeError(f"indexing must be 'ij' or 'xy', but is {indexing!r}")
    if indexing == "xy" and len(vectors) > 1:
        second, first, *rest = meshgrid(vectors[1], vectors[0], *vectors[2:])
        return first, second, *rest
    for x in vectors:
        needs_rank(x, 0, 1, name="each tensor")
    shape = [x.size for x in vectors]
    lines = (reshape(x, [x.size if k == i else 1 for k in range(len(shape))]) for i, x in enumerate(vectors))
    return tuple(view_by("onnx.Expand", line, shape) for line in lines)


def atleast_1d(input: Tensor) -> Tensor:
    return input if input.ndim else unsqueeze(input, 0)


def atleast_2d(input: Tensor) -> Tensor:
    return input if input.ndim > 1 else unsqueeze(atleast_1d(input), 0)


def narrow(input: Tensor, dim: int, start: int, length: int) -> Tensor:
    return with_views(ops.narrow, input, dim, start, length)  # type: ignore[no-any-return]


def select(input: Tensor, dim: int, index: int) -> Tensor:
    return input._shared_part((*[slice(None)] * position(dim, input.ndim), index))


def diagonal(input: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Tensor:
    return layout.note_reordered(with_views(ops.diagonal, input, offset, dim1, dim2))


def diag_embed(input: Tensor, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Tensor:
    x = ops.pad(input, (max(offset, 0), max(-offset, 0)))
    steps = ops.arange(x.shape[-1])
    on_diagonal = ops.equal(ops.expand_dims(steps, 1) + offset, steps)
    matrices = apply("Where", on_diagonal, ops.expand_dims(x, -2), Tensor(0, x.dtype))
    return ops.moveaxis(matrices, (-2, -1), (dim1, dim2))


def diag(input: Tensor, diagonal: int = 0) -> Tensor:
    needs_rank(input, 1, 2)
    return diag_embed(input, diagonal) if input.ndim == 1 else ops.diagonal(input, diagonal)


def tril(input: Tensor, diagonal: int = 0) -> Tensor:
    return apply("onnx.Trilu", input, diagonal, upper=False)


def triu(input: Tensor, diagonal: int = 0) -> Tensor:
    return apply("onnx.Trilu", input, diagonal, upper=True)


def tile(input: Tensor, dims: Sequence[int]) -> Tensor:
    return ops.tile(input, sizes_of([dims]))


def flip(input: Tensor, dims: Ints) -> Tensor:
    axes = positions(dims, input.ndim)
    return ops.flip(input, axes if input.ndim else ())


def fliplr(input: Tensor) -> Tensor:
    return flip(input, 1)


def flipud(input: Tensor) -> Tensor:
    return ops.flip(input, 0)


def rot90(input: Tensor, k: int = 1, dims: Sequence[int] = (0, 1)) -> Tensor:
    a, b = positions(dims, input.ndim)
    for _ in range(k % 4):
        input = ops.swapaxes(flip(input, b), a, b)
    return copy_of(input)


def roll(input: Tensor, shifts: Ints, dims: Dims = None) -> Tensor:
    return ops.roll(input, shifts, None if dims in ((), []) else dims)


swapdims, moveaxis = transpose, movedim
