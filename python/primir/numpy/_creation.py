"""Tensors made from data, sizes and numbers."""

from typing import Any, TypeAlias

from primir import ops
from primir._base import dtype as dtypes
from primir._base.dtype import Type, pytype_to_dtype
from primir._tensors.apply import apply, as_tensor
from primir._tensors.tensor import Tensor
from primir._tracing.value import as_integer
from primir.ops._creation import Sizes, evenly_spaced
from primir.ops._operands import choice

__all__ = [
    "arange",
    "array",
    "asarray",
    "copy",
    "empty",
    "eye",
    "full",
    "full_like",
    "identity",
    "linspace",
    "meshgrid",
    "ones",
    "ones_like",
    "tri",
    "tril",
    "triu",
    "zeros",
    "zeros_like",
]

DTypeLike: TypeAlias = Type | str | type | None
_NARROWED = {dtypes.int64: dtypes.int32, dtypes.float64: dtypes.float32}
_PYTHON_TYPES: dict[object, Type] = {
    int: dtypes.int32,
    float: dtypes.float32,
    "int": dtypes.int32,
    "float": dtypes.float32,
}


def _dtype(dtype: DTypeLike, default: Type = dtypes.float32) -> Type:
    return default if dtype is None else _PYTHON_TYPES.get(dtype) or pytype_to_dtype(dtype)


def asarray(a: object, dtype: DTypeLike = None) -> Tensor:
    """`a` as a tensor. Unless it is one already, it gets 32 bits by default."""
    if dtype is not None:
        return as_tensor(a, _dtype(dtype))
    x = as_tensor(a)
    return x if x is a else as_tensor(x, _NARROWED.get(x.dtype))


def array(obj: object, dtype: DTypeLike = None, copy: bool = True, ndmin: int = 0) -> Tensor:
    """`obj` as a new tensor, with leading axes of size 1 up to the rank `ndmin`."""
    x = asarray(obj, dtype)
    return ops.expand_dims(x, range(ndmin - x.ndim)) if copy or ndmin > x.ndim else x


def copy(a: object) -> Tensor:
    """`a` as a new tensor."""
    return array(a)


def full(shape: Sizes, fill_value: object, dtype: DTypeLike = None) -> Tensor:
    """`fill_value`, which may be a tensor, broadcast to `shape`."""
    value = asarray(fill_value, dtype)
    return ops.broadcast_to(value, shape) if value.ndim else ops.fill(value.dtype, shape, value)  # type: ignore[arg-type]


def zeros(shape: Sizes, dtype: DTypeLike = dtypes.float32) -> Tensor:
    """Zeros."""
    return ops.zeros(shape, _dtype(dtype))


def ones(shape: Sizes, dtype: DTypeLike = dtypes.float32) -> Tensor:
    """Ones."""
    return ops.ones(shape, _dtype(dtype))


empty = zeros


def full_like(a: object, fill_value: object, dtype: DTypeLike = None, shape: Sizes | None = None) -> Tensor:
    """`fill_value`, by default in the dtype and the shape of `a`."""
    x = asarray(a)
    return full(x.shape if shape is None else shape, fill_value, dtype or x.dtype)


def zeros_like(a: object, dtype: DTypeLike = None, shape: Sizes | None = None) -> Tensor:
    """Zeros, by default in the dtype and the shape of `a`."""
    return full_like(a, 0, dtype, shape)


def ones_like(a: object, dtype: DTypeLike = None, shape: Sizes | None = None) -> Tensor:
    """Ones, by default in the dtype and the shape of `a`."""
    return full_like(a, 1, dtype, shape)


def arange(start: float, stop: float | None = None, step: float | None = None, dtype: DTypeLike = None) -> Tensor:
    """From `start` to before `stop`, or from 0 to before `start`."""
    if dtype is None:
        return narrowed(ops.arange(start, stop, 1 if step is None else step))
    return ops.arange(start, stop, 1 if step is None else step, dtype=_dtype(dtype))


def narrowed(x: Tensor) -> Tensor:
    """`x` with 32 bits, if it has 64."""
    return as_tensor(x, _NARROWED.get(x.dtype))


def linspace(
    start: float,
    stop: float,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: DTypeLike = None,
    axis: int = 0,
) -> Any:
    """`num` evenly spaced numbers between two scalars. With `retstep`, a pair of them and their distance."""
    choice("axis", axis, (0, -1))
    num = as_integer(num)
    intervals = num - bool(endpoint)
    points = evenly_spaced(start, stop, num, intervals, _dtype(dtype))
    return (points, as_tensor(stop - start, dtypes.float32) / intervals) if retstep else points


def eye(N: int, M: int | None = None, k: int = 0, dtype: DTypeLike = dtypes.float32) -> Tensor:  # noqa: N803
    """An `N` by `M` matrix with ones on diagonal `k`."""
    return apply("onnx.EyeLike", zeros((N, N if M is None else M), dtype), k=k)


def identity(n: int, dtype: DTypeLike = dtypes.float32) -> Tensor:
    """The `n` by `n` identity matrix."""
    return eye(n, dtype=dtype)


def tri(N: int, M: int | None = None, k: int = 0, dtype: DTypeLike = dtypes.float32) -> Tensor:  # noqa: N803
    """An `N` by `M` matrix with ones on and below diagonal `k`."""
    return ops.tril(ones((N, N if M is None else M), dtype), k)


def tril(m: object, k: int = 0) -> Tensor:
    """Zeroes what lies above diagonal `k`."""
    return ops.tril(asarray(m), k)


def triu(m: object, k: int = 0) -> Tensor:
    """Zeroes what lies below diagonal `k`."""
    return ops.triu(asarray(m), k)


def meshgrid(*xi: Tensor, sparse: bool = False, indexing: str = "xy") -> list[Tensor]:
    """Each vector repeated over the grid that all of them span, or with `sparse` shaped to broadcast over it."""
    grids = ops.meshgrid(*map(ops.ravel, xi), indexing=indexing)
    if not sparse:
        return list(grids)
    axes = list(range(len(xi)))
    if indexing == "xy":
        axes[:2] = axes[1::-1]
    return [ops.expand_dims(ops.ravel(x), [a for a in axes if a != axis]) for x, axis in zip(xi, axes, strict=True)]
