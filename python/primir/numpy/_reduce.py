"""Reductions along axes, by default all."""

from primir import ops
from primir._base.dtype import Type
from primir._tensors.tensor import Tensor
from primir.numpy._creation import asarray
from primir.ops._operands import Axes

__all__ = ["amax", "amin", "argmax", "argmin", "cumsum", "max", "mean", "min", "norm", "std", "sum", "var"]


def sum(
    a: Tensor, axis: Axes = None, dtype: Type | None = None, keepdims: bool = False, initial: float | None = None
) -> Tensor:
    """The sum."""
    return asarray(a).sum(axis, dtype, keepdims, initial)


def mean(a: Tensor, axis: Axes = None, keepdims: bool = False, dtype: Type | None = None) -> Tensor:
    """The mean."""
    return asarray(a).mean(axis, keepdims, dtype=dtype)


def var(x: Tensor, axis: Axes = None, ddof: int = 0, keepdims: bool = False) -> Tensor:
    """The variance, by default the biased one."""
    return ops.var(asarray(x), axis, ddof, keepdims)


def std(x: Tensor, axis: Axes = None, ddof: int = 0, keepdims: bool = False) -> Tensor:
    """The standard deviation, by default the biased one."""
    return ops.std(asarray(x), axis, ddof, keepdims)


def amax(
    a: Tensor, axis: Axes = None, keepdims: bool = False, initial: float | None = None, where: Tensor | bool = True
) -> Tensor:
    """The largest element."""
    return ops.amax(asarray(a), axis, keepdims, initial=initial, where=None if where is True else asarray(where))


def argmax(a: Tensor, axis: int | None = None) -> Tensor:
    """The index of the largest element along an axis, or in the flattened tensor."""
    return ops.argmax(asarray(a), axis)


def amin(
    a: Tensor, axis: Axes = None, keepdims: bool = False, initial: float | None = None, where: Tensor | bool = True
) -> Tensor:
    """The smallest element."""
    return ops.amin(asarray(a), axis, keepdims, initial=initial, where=None if where is True else asarray(where))


def argmin(a: Tensor, axis: int | None = None) -> Tensor:
    """The index of the smallest element along an axis, or in the flattened tensor."""
    return ops.argmin(asarray(a), axis)


max = amax
min = amin


def cumsum(a: Tensor, axis: int | None = None, dtype: Type | None = None) -> Tensor:
    """Running sums along an axis, or of the flattened tensor."""
    return asarray(a).cumsum(axis, dtype)


def norm(x: Tensor, ord: float | str | None = None, axis: Axes = None, keepdims: bool = False) -> Tensor:
    """`ops.norm`: by default the Euclidean one."""
    return ops.norm(asarray(x), ord, axis, keepdims)
