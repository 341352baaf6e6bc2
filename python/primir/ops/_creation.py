"""Tensors made from sizes and numbers."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from primir._base import dtype as dtypes
from primir._base.dtype import Type, pytype_to_dtype
from primir._base.errors import ShapeError
from primir._tensors.apply import apply, as_tensor, promote
from primir._tensors.assignment import passes_gradient
from primir._tensors.precision import precision
from primir._tensors.tensor import Tensor
from primir._tracing.size import Symbolic, maximum, require
from primir._tracing.trace import current
from primir._tracing.value import as_integer
from primir.ops._casting import deferred, sizes_in
from primir.ops._operands import Operand, choice, operand
from primir.ops._reshaping import broadcast_to, expand_dims, reshape
from primir.ops.primitive import Primitive

__all__ = [
    "Eye",
    "Fill",
    "FillV2",
    "LinSpace",
    "Meshgrid",
    "OneHot",
    "Ones",
    "OnesLike",
    "Range",
    "Tril",
    "Triu",
    "Zeros",
    "ZerosLike",
    "arange",
    "diag",
    "eye",
    "fill",
    "full",
    "full_like",
    "linspace",
    "meshgrid",
    "one_hot",
    "ones",
    "ones_like",
    "range",
    "sequence_mask",
    "tril",
    "triu",
    "zeros",
    "zeros_like",
]

Sizes: TypeAlias = int | Sequence[int] | Tensor


def fill(type: Type, shape: Sizes, value: Operand) -> Tensor:
    """A tensor that holds `value` everywhere."""
    dtype, sizes = pytype_to_dtype(type), sizes_in(shape)
    for size in sizes:
        require(size >= 0, f"the sizes of a tensor must not be negative, but are {sizes}")
    element = as_tensor(value, dtype)
    if element.ndim:
        element = reshape(element, ())
    if element._is_traced() or passes_gradient(element) or dtype.kind == "complex":
        return apply("onnx.Expand", element, sizes)
    number = element._values().copy()
    if current.trace is None:
        # New memory holds zeros already, and takes no room until it is written to.
        return deferred(dtype, sizes, lambda array: array.fill(number) if any(number.tobytes()) else None)
    return apply("onnx.ConstantOfShape", sizes, value=number.reshape(1))


def full(size: Sizes, fill_value: Operand, *, dtype: Type | None = None) -> Tensor:
    """A tensor that holds `fill_value` everywhere. As in MindSpore, it is int64 by default, whatever the value."""
    return fill(dtype or dtypes.int64, size, fill_value)


def zeros(size: Sizes, dtype: Type | None = None) -> Tensor:
    """Zeros, by default of float32."""
    return fill(dtype or dtypes.float32, size, 0)


def ones(shape: Sizes, dtype: Type | None = None) -> Tensor:
    """Ones, by default of float32."""
    return fill(dtype or dtypes.float32, shape, 1)


def full_like(input: Tensor, fill_value: Operand, *, dtype: Type | None = None) -> Tensor:
    """`fill_value` in the shape, and by default the dtype, of `input`."""
    input = as_tensor(input) if precision.float_type is None else operand(input)
    return fill(dtype or input.dtype, input.shape, fill_value)


def zeros_like(input: Tensor, *, dtype: Type | None = None) -> Tensor:
    """Zeros in the shape, and by default the dtype, of `input`."""
    return full_like(input, 0, dtype=dtype)


def ones_like(input: Tensor, *, dtype: Type | None = None) -> Tensor:
    """Ones in the shape, and by default the dtype, of `input`."""
    return full_like(input, 1, dtype=dtype)


def _number(value: Any) -> Any:
    return value.item() if isinstance(value, Tensor | np.generic) else value


def arange(start: Operand = 0, end: Operand | None = None, step: Operand = 1, *, dtype: Type | None = None) -> Tensor:
    """From `start` to before `end`, or from 0 to before `start`. Integers give int64, and floats float32."""
    bounds = [_number(bound) for bound in ((0, start, step) if end is None else (start, end, step))]
    require(bounds[2] != 0, "the step must not be 0")
    if all(isinstance(bound, int) for bound in bounds):
        return as_tensor(apply("onnx.Range", *bounds), pytype_to_dtype(dtype or dtypes.int64))
    dtype = pytype_to_dtype(dtype or dtypes.float32)
    if not any(isinstance(bound, Symbolic) for bound in bounds):
        return Tensor(np.arange(*bounds), dtype)
    return as_tensor(apply("onnx.Range", *(as_tensor(bound, dtypes.float64) for bound in bounds)), dtype)


def range(start: Operand, end: Operand, step: Operand, maxlen: int = 1000000) -> Tensor:
    """`arange`, in the dtype of `start` if that is a tensor. No limit of `maxlen` is needed."""
    return arange(start, end, step, dtype=start.dtype if isinstance(start, Tensor) else None)


def evenly_spaced(start: Operand, end: Operand, count: int, intervals: int, dtype: Type) -> Tensor:
    """The first `count` points of those that cut the way from `start` to `end` into `intervals`."""
    require(count >= 0, f"the number of steps must not be negative, but is {count}")
    first, last = (reshape(as_tensor(bound, dtypes.float64), ()) for bound in (start, end))
    fractions = apply("onnx.Div", *promote(arange(count, dtype=dtypes.float64), maximum(intervals, 1)))
    return as_tensor(apply("Add", first, apply("Mul", apply("Sub", last, first), fractions)), dtype)


def linspace(start: Operand, end: Operand, steps: int) -> Tensor:
    """`steps` evenly spaced numbers from `start` to `end`, both included."""
    dtype = start.dtype if isinstance(start, Tensor) and start.dtype.is_floating_point else dtypes.float32
    steps = as_integer(steps)
    return evenly_spaced(start, end, steps, steps - 1, dtype)


def eye(n: int, m: int | None = None, dtype: Type | None = None) -> Tensor:
    """An `n` by `m` matrix with ones on its diagonal."""
    return apply("onnx.EyeLike", zeros((n, n if m is None else m), dtype))


def one_hot(indices: Tensor, depth: int, on_value: Operand = 1, off_value: Operand = 0, axis: int = -1) -> Tensor:
    """A new axis with `on_value` at each index and `off_value` elsewhere. An index outside 0..depth marks nothing."""
    depth = as_integer(depth)
    indices = as_tensor(indices, dtypes.int64)
    # The op would count a negative index from the end.
    indices = apply("Where", apply("Less", indices, 0), depth, indices)
    values = apply("Concat", *(reshape(value, (1,)) for value in promote(off_value, on_value)))
    return apply("onnx.OneHot", indices, depth, values, axis=axis)


def sequence_mask(lengths: Tensor, maxlen: int | None = None) -> Tensor:
    """A new last axis of `maxlen`, by default the greatest length, which is true at the positions below each length."""
    lengths = as_tensor(lengths, dtypes.int64)
    count = as_integer(apply("ReduceMax", lengths) if maxlen is None else maxlen)
    return apply("Less", arange(count), expand_dims(lengths, -1))


def meshgrid(*inputs: Tensor, indexing: str = "xy") -> tuple[Tensor, ...]:
    """Each vector repeated over the grid that all of them span. With 'xy', the first two axes are swapped."""
    vectors = [as_tensor(vector) for vector in inputs]
    for vector in vectors:
        if vector.ndim != 1:
            raise ShapeError(f"a grid is made of vectors, but one is {vector._type_text()}")
    axes = [axis for axis, _ in enumerate(vectors)]
    if choice("indexing", indexing, ("xy", "ij")) == "xy":
        axes[:2] = axes[1::-1]
    shape = [vectors[axis].shape[0] for axis in axes]
    return tuple(
        broadcast_to(expand_dims(vector, [other for other in axes if other != axis]), shape)
        for vector, axis in zip(vectors, axes, strict=True)
    )


def tril(input: Tensor, diagonal: int = 0) -> Tensor:
    """Zeroes what lies above a diagonal of each matrix."""
    return apply("onnx.Trilu", as_tensor(input), diagonal, upper=False)


def triu(input: Tensor, diagonal: int = 0) -> Tensor:
    """Zeroes what lies below a diagonal of each matrix."""
    return apply("onnx.Trilu", as_tensor(input), diagonal, upper=True)


def diag(input: Tensor) -> Tensor:
    """A tensor of twice the rank, with `input` on its diagonal and zeros elsewhere."""
    input = as_tensor(input)
    on_diagonal = reshape(eye(input.size, dtype=dtypes.bool_), input.shape * 2)
    return apply("Where", on_diagonal, *promote(input, False))


class Fill(Primitive):
    """`fill` as a primitive."""

    def __call__(self, dtype: Type, shape: Sizes, value: Operand) -> Tensor:
        return fill(dtype, shape, value)


class FillV2(Primitive):
    """`fill` in the dtype of the value."""

    def __call__(self, shape: Sizes, value: Tensor) -> Tensor:
        return fill(as_tensor(value).dtype, shape, value)


class Zeros(Primitive):
    """`zeros` as a primitive."""

    def __call__(self, shape: Sizes, dtype: Type | None = None) -> Tensor:
        return zeros(shape, dtype)


class Ones(Primitive):
    """`ones` as a primitive."""

    def __call__(self, shape: Sizes, dtype: Type | None = None) -> Tensor:
        return ones(shape, dtype)


class ZerosLike(Primitive):
    """`zeros_like` as a primitive."""

    def __call__(self, x: Tensor) -> Tensor:
        return zeros_like(x)


class OnesLike(Primitive):
    """`ones_like` as a primitive."""

    def __call__(self, x: Tensor) -> Tensor:
        return ones_like(x)


class Range(Primitive):
    """`range` as a primitive."""

    def __init__(self, maxlen: int = 1000000) -> None:
        self.maxlen = maxlen

    def __call__(self, start: Operand, end: Operand, step: Operand) -> Tensor:
        return range(start, end, step)


class LinSpace(Primitive):
    """`linspace` as a primitive."""

    def __call__(self, start: Operand, stop: Operand, num: int) -> Tensor:
        return linspace(start, stop, num)


class Eye(Primitive):
    """`eye` as a primitive."""

    def __call__(self, n: int, m: int, dtype: Type) -> Tensor:
        return eye(n, m, dtype)


class OneHot(Primitive):
    """`one_hot` as a primitive."""

    def __init__(self, axis: int = -1) -> None:
        self.axis = axis

    def __call__(self, indices: Tensor, depth: int, on_value: Operand, off_value: Operand) -> Tensor:
        return one_hot(indices, depth, on_value, off_value, self.axis)


class Meshgrid(Primitive):
    """`meshgrid` as a primitive."""

    def __init__(self, indexing: str = "xy") -> None:
        self.indexing = indexing

    def __call__(self, inputs: Sequence[Tensor]) -> tuple[Tensor, ...]:
        return meshgrid(*inputs, indexing=self.indexing)


class Tril(Primitive):
    """`tril` as a primitive."""

    def __init__(self, diagonal: int = 0) -> None:
        self.diagonal = diagonal

    def __call__(self, x: Tensor) -> Tensor:
        return tril(x, self.diagonal)


class Triu(Primitive):
    """`triu` as a primitive."""

    def __init__(self, diagonal: int = 0) -> None:
        self.diagonal = diagonal

    def __call__(self, x: Tensor) -> Tensor:
        return triu(x, self.diagonal)
