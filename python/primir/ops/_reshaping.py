"""Changes of shape: merging, adding, reordering and repeating axes."""

import math
from collections.abc import Sequence

from primir._base.errors import ShapeError, UsageError
from primir._tensors.apply import apply, as_tensor
from primir._tensors.tensor import Tensor
from primir._tensors.views import gives_views
from primir._tracing.control import cond
from primir._tracing.size import any_of, proves, require
from primir._tracing.value import as_integer
from primir.ops._casting import identity, sizes_in
from primir.ops._operands import Axes, axis_of, choice
from primir.ops.primitive import Primitive

__all__ = [
    "BroadcastTo",
    "DepthToSpace",
    "ExpandDims",
    "Flatten",
    "Reshape",
    "SpaceToDepth",
    "Squeeze",
    "Tile",
    "Transpose",
    "broadcast_to",
    "expand_dims",
    "flatten",
    "moveaxis",
    "movedim",
    "permute",
    "pixel_shuffle",
    "pixel_unshuffle",
    "ravel",
    "repeat_elements",
    "reshape",
    "squeeze",
    "swapaxes",
    "swapdims",
    "t",
    "tile",
    "transpose",
    "unflatten",
    "unsqueeze",
]


@gives_views
def reshape(input: Tensor, shape: Sequence[int] | Tensor) -> Tensor:
    """The same elements in another shape, where one -1 stands for whatever fits."""
    return apply("Reshape", as_tensor(input), sizes_in(shape))


def flatten(input: Tensor, order: str = "C", *, start_dim: int = 1, end_dim: int = -1) -> Tensor:
    """Merges the axes from `start_dim` to `end_dim`. With order 'F', all axes are reversed first."""
    x = as_tensor(input)
    if choice("order", order, ("C", "F")) == "F":
        x = transpose(x, range(x.ndim)[::-1])
    if x.ndim < 2 and start_dim in (-1, 0, 1) and end_dim in (-1, 0):
        return reshape(x, (x.size,))
    first, last = axis_of(x, start_dim), axis_of(x, end_dim)
    if first > last:
        raise ShapeError(f"start_dim must not come after end_dim, but they are axes {first} and {last}")
    if (first, last) == (1, x.ndim - 1):
        return apply("onnx.Flatten", x)
    shape = x.shape
    return reshape(x, (*shape[:first], math.prod(shape[first : last + 1]), *shape[last + 1 :]))


@gives_views
def ravel(input: Tensor) -> Tensor:
    """All the elements as a vector."""
    return flatten(input, start_dim=0)


@gives_views
def unflatten(input: Tensor, dim: int, sizes: Sequence[int]) -> Tensor:
    """Cuts one axis into several."""
    axis, shape = axis_of(input, dim), input.shape
    return reshape(input, (*shape[:axis], *sizes, *shape[axis + 1 :]))


@gives_views
def expand_dims(input_x: Tensor, axis: int | Sequence[int]) -> Tensor:
    """Inserts an axis of size 1."""
    axes = sizes_in(axis)
    return apply("onnx.Unsqueeze", as_tensor(input_x), axes) if axes else identity(input_x)


@gives_views
def unsqueeze(input: Tensor, dim: int) -> Tensor:
    """Inserts an axis of size 1."""
    return expand_dims(input, dim)


@gives_views
def squeeze(input: Tensor, axis: Axes = None) -> Tensor:
    """Removes the axes of size 1, among `axis` or among all.

    A symbolic size that may or may not be 1 leaves the rank of the result unknown.
    """
    x = as_tensor(input)
    named = () if axis is None else sizes_in(axis)
    shape = x.shape
    axes = [a for a in ([axis_of(x, a) for a in named] or range(x.ndim)) if not proves(shape[a] != 1)]
    doubtful = [a for a in axes if not proves(shape[a] == 1)]
    if not doubtful:
        return apply("onnx.Squeeze", x, axes) if axes else identity(x)
    if not named:
        return apply("onnx.Squeeze", x)
    others = [a for a in axes if a != doubtful[0]]
    return cond(
        shape[doubtful[0]] == 1, lambda: squeeze(x, axes), lambda: squeeze(x, others) if others else identity(x)
    )


@gives_views
def transpose(input: Tensor, dims: Sequence[int] | None = None, *, input_perm: Sequence[int] | None = None) -> Tensor:
    """Axis `i` of the result is axis `dims[i]` of `input`. Older versions of MindSpore call `dims` `input_perm`."""
    if (dims is None) == (input_perm is None):
        raise UsageError(f"one permutation is needed, but dims is {dims} and input_perm is {input_perm}")
    return apply("Transpose", as_tensor(input), sizes_in(input_perm if dims is None else dims))


@gives_views
def permute(input: Tensor, axis: Sequence[int]) -> Tensor:
    """Axis `i` of the result is axis `axis[i]` of `input`."""
    return transpose(input, axis)


@gives_views
def swapaxes(input: Tensor, axis0: int, axis1: int) -> Tensor:
    """Exchanges two axes."""
    x = as_tensor(input)
    a, b = axis_of(x, axis0), axis_of(x, axis1)
    return transpose(x, [b if axis == a else a if axis == b else axis for axis in range(x.ndim)])


@gives_views
def swapdims(input: Tensor, dim0: int, dim1: int) -> Tensor:
    """Exchanges two axes."""
    return swapaxes(input, dim0, dim1)


@gives_views
def moveaxis(x: Tensor, source: int | Sequence[int], destination: int | Sequence[int]) -> Tensor:
    """Moves axes to new positions. The others keep their order."""
    x = as_tensor(x)
    sources, places = ([axis_of(x, axis) for axis in sizes_in(axes)] for axes in (source, destination))
    if not len(sources) == len(places) == len(set(sources)) == len(set(places)):
        raise ShapeError(f"source and destination must name as many distinct axes, but are {source} and {destination}")
    order = [axis for axis in range(x.ndim) if axis not in sources]
    for place, axis in sorted(zip(places, sources, strict=True)):
        order.insert(place, axis)
    return identity(x) if order == sorted(order) else transpose(x, order)


movedim = moveaxis


@gives_views
def t(input: Tensor) -> Tensor:
    """The transpose of a matrix. A vector or a scalar stays as it is."""
    x = as_tensor(input)
    if x.ndim > 2:
        raise ShapeError(f"the rank must be at most 2, but the tensor is {x._type_text()}")
    return apply("Transpose", x)


def require_broadcast(x: Tensor, shape: Sequence[int]) -> None:
    """Requires that `x` broadcasts to `shape`, and leaves that as it is."""
    message = f"{x._type_text()} cannot be broadcast to the shape [{', '.join(map(str, shape))}]"
    require(x.ndim <= len(shape), message)
    for own, wanted in zip(x.shape[::-1], shape[::-1], strict=False):
        require(proves(own == wanted) or any_of([own == 1, own == wanted]), message)


@gives_views
def broadcast_to(input: Tensor, shape: Sequence[int] | Tensor) -> Tensor:
    """Repeats axes of size 1, and adds leading ones, to reach `shape`. A -1 keeps a size."""
    x, sizes = as_tensor(input), list(sizes_in(shape))
    for axis, own in zip(range(len(sizes))[::-1], x.shape[::-1], strict=False):
        if proves(sizes[axis] == -1):
            sizes[axis] = own
    require_broadcast(x, sizes)
    return apply("onnx.Expand", x, sizes)


def tile(input: Tensor, dims: Sequence[int]) -> Tensor:
    """Repeats the whole tensor `dims[i]` times along axis `i`. Whichever is shorter gets leading ones."""
    x, counts = as_tensor(input), sizes_in(dims)
    if len(counts) > x.ndim:
        x = expand_dims(x, range(len(counts) - x.ndim))
    return apply("Tile", x, (1,) * (x.ndim - len(counts)) + counts)


def repeat_elements(x: Tensor, rep: int, axis: int = 0) -> Tensor:
    """Repeats each slice along `axis` `rep` times in a row."""
    x, rep = as_tensor(x), as_integer(rep)
    axis, shape = axis_of(x, axis), x.shape
    copies = tile(expand_dims(x, axis + 1), [rep if a == axis + 1 else 1 for a in range(x.ndim + 1)])
    return reshape(copies, (*shape[:axis], shape[axis] * rep, *shape[axis + 1 :]))


def _as_images(x: Tensor) -> Tensor:
    if x.ndim < 3:
        raise ShapeError(f"channels, height and width are needed, but the tensor is {x._type_text()}")
    return x if x.ndim == 4 else reshape(x, (math.prod(x.shape[:-3]), *x.shape[-3:]))


def _move_pixels(op: str, x: Tensor, factor: int) -> Tensor:
    y = apply(op, _as_images(x), blocksize=factor, mode="CRD")
    return y if x.ndim == 4 else reshape(y, x.shape[:-3] + y.shape[1:])


def pixel_shuffle(input: Tensor, upscale_factor: int) -> Tensor:
    """Spreads each run of `upscale_factor ** 2` channels over a block of the image."""
    return _move_pixels("onnx.DepthToSpace", as_tensor(input), upscale_factor)


def pixel_unshuffle(input: Tensor, downscale_factor: int) -> Tensor:
    """The inverse of `pixel_shuffle`."""
    return _move_pixels("onnx.SpaceToDepth", as_tensor(input), downscale_factor)


class Reshape(Primitive):
    """`reshape` as a primitive."""

    @gives_views
    def __call__(self, input: Tensor, shape: Sequence[int] | Tensor) -> Tensor:
        return reshape(input, shape)


class Flatten(Primitive):
    """Merges all axes but the first."""

    def __call__(self, input_x: Tensor) -> Tensor:
        return apply("onnx.Flatten", as_tensor(input_x))


class ExpandDims(Primitive):
    """`expand_dims` as a primitive."""

    @gives_views
    def __call__(self, input_x: Tensor, axis: int) -> Tensor:
        return expand_dims(input_x, axis)


class Squeeze(Primitive):
    """`squeeze` as a primitive."""

    def __init__(self, axis: Axes = ()) -> None:
        self.axis = axis

    @gives_views
    def __call__(self, input: Tensor) -> Tensor:
        return squeeze(input, self.axis)


class Transpose(Primitive):
    """`transpose` as a primitive."""

    @gives_views
    def __call__(self, input: Tensor, input_perm: Sequence[int]) -> Tensor:
        return transpose(input, input_perm)


class BroadcastTo(Primitive):
    """`broadcast_to` as a primitive."""

    def __init__(self, shape: Sequence[int]) -> None:
        self.shape = shape

    @gives_views
    def __call__(self, input: Tensor) -> Tensor:
        return broadcast_to(input, self.shape)


class Tile(Primitive):
    """`tile` as a primitive."""

    def __call__(self, x: Tensor, multiples: Sequence[int]) -> Tensor:
        return tile(x, multiples)


class DepthToSpace(Primitive):
    """Spreads the channels over blocks of the image. The position in a block varies slowest along the channels."""

    def __init__(self, block_size: int) -> None:
        self.block_size = block_size

    def __call__(self, x: Tensor) -> Tensor:
        return apply("onnx.DepthToSpace", as_tensor(x), blocksize=self.block_size)


class SpaceToDepth(Primitive):
    """The inverse of `DepthToSpace`."""

    def __init__(self, block_size: int) -> None:
        self.block_size = block_size

    def __call__(self, x: Tensor) -> Tensor:
        return apply("onnx.SpaceToDepth", as_tensor(x), blocksize=self.block_size)
