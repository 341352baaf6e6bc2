"""Changes of dtype, and questions about a tensor's type."""

import copy
from collections.abc import Sequence
from typing import Any

from primir._base import dtype as dtypes
from primir._base.dtype import Type, pytype_to_dtype
from primir._tensors.apply import apply, as_tensor, truncated
from primir._tensors.tensor import Tensor
from primir._tensors.views import gives_views, is_called_by_user
from primir._tracing.trace import current
from primir._tracing.value import Fill, as_integer
from primir.ops.primitive import Primitive

__all__ = [
    "Cast",
    "DType",
    "Identity",
    "Rank",
    "ScalarToTensor",
    "Shape",
    "Size",
    "TensorShape",
    "TupleToArray",
    "cast",
    "deepcopy",
    "dtype",
    "dyn_shape",
    "identity",
    "is_floating_point",
    "is_tensor",
    "numel",
    "rank",
    "scalar_to_tensor",
    "shape",
    "size",
    "tuple_to_array",
]


def sizes_in(value: Any) -> tuple[int, ...]:
    """The integers in a sequence or a vector, or the one that `value` is."""
    several = isinstance(value, Sequence) or getattr(value, "ndim", 0) > 0
    return tuple(map(as_integer, value if several else (value,)))


def deferred(dtype: Type, shape: Sequence[int], fill: Fill) -> Tensor:
    """A tensor whose elements `fill` makes when they are first needed."""
    tensor = Tensor(dtype=dtype, shape=shape)
    tensor._fill = fill
    return tensor


def cast(input: Tensor | float, dtype: Type) -> Tensor:
    """`input` in another dtype. Floats become integers by dropping the fraction."""
    dtype = pytype_to_dtype(dtype)
    if not isinstance(input, Tensor):
        return as_tensor(input, dtype)
    if input.dtype is dtype:
        return input if is_called_by_user() and not current.rebinds else Tensor(input)
    if current.trace is None and input._fill is not None:
        source = copy.copy(input)
        return deferred(dtype, source.shape, lambda array: array.__setitem__(..., copy.copy(source)._values()))
    return truncated(input, dtype)


@gives_views
def identity(x: Tensor) -> Tensor:
    """A view of all of `x`."""
    return Tensor(as_tensor(x))


def deepcopy(input_x: Tensor) -> Tensor:
    """A copy of `input_x`."""
    return identity(input_x)


def shape(input_x: Tensor) -> tuple[int, ...]:
    """The sizes of the axes."""
    return as_tensor(input_x).shape


def dyn_shape(input_x: Tensor) -> Tensor:
    """The sizes of the axes, as an int64 tensor."""
    return apply("onnx.Shape", as_tensor(input_x))


def rank(input_x: Tensor) -> int:
    """The number of axes."""
    return as_tensor(input_x).ndim


def size(input_x: Tensor) -> int:
    """The number of elements."""
    return as_tensor(input_x).size


def numel(input: Tensor) -> int:
    """The number of elements."""
    return size(input)


def dtype(x: Tensor) -> Type:
    """The type of the elements."""
    return as_tensor(x).dtype


def is_tensor(obj: object) -> bool:
    """Whether `obj` is a Tensor."""
    return isinstance(obj, Tensor)


def is_floating_point(input: Tensor) -> bool:
    """Whether the elements are real floats."""
    return as_tensor(input).dtype.is_floating_point


def scalar_to_tensor(input_x: float, dtype: Type = dtypes.float32) -> Tensor:
    """A number as a tensor of rank 0."""
    return cast(input_x, dtype)


def tuple_to_array(input_x: Sequence[float]) -> Tensor:
    """Numbers as a vector: of int32 if the first is an integer, and otherwise of float32."""
    return Tensor(input_x, dtypes.int32 if input_x and isinstance(input_x[0], int) else dtypes.float32)


class Cast(Primitive):
    """`cast` as a primitive."""

    def __call__(self, x: Tensor | float, dtype: Type) -> Tensor:
        return cast(x, dtype)


class Identity(Primitive):
    """`identity` as a primitive."""

    def __call__(self, input_x: Tensor) -> Tensor:
        return identity(input_x)


class Shape(Primitive):
    """`shape` as a primitive."""

    def __call__(self, x: Tensor) -> tuple[int, ...]:
        return shape(x)


class TensorShape(Primitive):
    """`dyn_shape` as a primitive."""

    def __call__(self, input_x: Tensor) -> Tensor:
        return dyn_shape(input_x)


class Rank(Primitive):
    """`rank` as a primitive."""

    def __call__(self, x: Tensor) -> int:
        return rank(x)


class Size(Primitive):
    """`size` as a primitive."""

    def __call__(self, input_x: Tensor) -> int:
        return size(input_x)


class DType(Primitive):
    """`dtype` as a primitive."""

    def __call__(self, x: Tensor) -> Type:
        return dtype(x)


class ScalarToTensor(Primitive):
    """`scalar_to_tensor` as a primitive."""

    def __call__(self, input_x: float, dtype: Type = dtypes.float32) -> Tensor:
        return scalar_to_tensor(input_x, dtype)


class TupleToArray(Primitive):
    """`tuple_to_array` as a primitive."""

    def __call__(self, input_x: Sequence[float]) -> Tensor:
        return tuple_to_array(input_x)
