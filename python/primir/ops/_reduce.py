"""Sums, means and products along axes. An axis of None or `()` means all of them."""

from typing import Any

from primir._base import dtype as dtypes
from primir._base.dtype import Type
from primir._tensors.apply import apply, as_tensor
from primir._tensors.own_gradient import is_followed
from primir._tensors.tensor import Tensor
from primir.ops._operands import Axes, apply_widened, floating, operand
from primir.ops.primitive import Primitive

__all__ = [
    "CumProd",
    "CumSum",
    "ReduceAll",
    "ReduceAny",
    "ReduceMax",
    "ReduceMean",
    "ReduceMin",
    "ReduceProd",
    "ReduceSum",
    "all",
    "any",
    "count_nonzero",
    "cumprod",
    "cumsum",
    "logsumexp",
    "mean",
    "prod",
    "reduce_max",
    "reduce_mean",
    "reduce_min",
    "reduce_prod",
    "reduce_sum",
    "sum",
]


def _axes(axis: Axes | Tensor) -> Any:
    if axis is None or isinstance(axis, Tensor):
        return axis
    return tuple(axis) or None if isinstance(axis, tuple | list) else (axis,)


def _computed_in(dtype: Type) -> Type:
    """The ops lack bools and narrow integers."""
    return dtype if dtype.is_floating_point or dtype.itemsize >= 4 else dtypes.int64


def _reduced(op: str, x: Tensor, axis: Axes, keep_dims: bool) -> Tensor:
    x = operand(x)
    if x.ndim == 0 and isinstance(axis, int) and axis in (0, -1):
        axis = None
    takes_bytes = op in ("ReduceMax", "ReduceMin") and x.dtype.itemsize == 1
    wide = x.dtype if takes_bytes else _computed_in(x.dtype)
    return apply_widened(op, wide, x, _axes(axis), keep_dims=bool(keep_dims))


def _counted(x: Tensor, dtype: Type | None) -> Tensor:
    x = operand(x)
    return as_tensor(x, dtype or (x.dtype if x.dtype.is_floating_point else dtypes.int64))


def sum(input: Tensor, dim: Axes = None, keepdim: bool = False, *, dtype: Type | None = None) -> Tensor:
    """The sum, in `dtype`, which for bools and integers is int64 by default."""
    return _reduced("ReduceSum", _counted(input, dtype), dim, keepdim)


def mean(x: Tensor, axis: Axes = None, keep_dims: bool = False) -> Tensor:
    """The mean, in the dtype of `x`."""
    return _reduced("ReduceMean", x, axis, keep_dims)


def prod(input: Tensor, axis: Axes = None, keep_dims: bool = False, dtype: Type | None = None) -> Tensor:
    """The product, in `dtype`, which for bools and integers is int64 by default."""
    return _reduced("ReduceProd", _counted(input, dtype), axis, keep_dims)


def _truths(x: Tensor) -> Tensor:
    truths = as_tensor(x, dtypes.bool_)
    return apply("StopGradient", truths) if is_followed(truths) else truths


def all(input: Tensor, axis: Axes = None, keep_dims: bool = False) -> Tensor:
    """Whether no element is zero."""
    return _reduced("ReduceMin", _truths(input), axis, keep_dims)


def any(input: Tensor, axis: Axes = None, keep_dims: bool = False) -> Tensor:
    """Whether some element is other than zero."""
    return _reduced("ReduceMax", _truths(input), axis, keep_dims)


def count_nonzero(x: Tensor, axis: Axes = (), keep_dims: bool = False, dtype: Type = dtypes.int32) -> Tensor:
    """The number of elements other than zero."""
    return as_tensor(sum(_truths(x), axis, keep_dims), dtype)


def logsumexp(input: Tensor, dim: Axes, keepdim: bool = False) -> Tensor:
    """`log(sum(exp(input)))`, without overflow."""
    return _reduced("ReduceLogSumExp", floating(input), dim, keepdim)


def reduce_sum(x: Tensor, axis: Axes = ()) -> Tensor:
    """The sum, in the dtype of `x`."""
    return _reduced("ReduceSum", x, axis, False)


def reduce_mean(x: Tensor, axis: Axes = ()) -> Tensor:
    """The mean."""
    return mean(x, axis)


def reduce_prod(x: Tensor, axis: Axes = ()) -> Tensor:
    """The product."""
    return _reduced("ReduceProd", x, axis, False)


def reduce_max(x: Tensor, axis: Axes = ()) -> Tensor:
    """The largest element."""
    return _reduced("ReduceMax", x, axis, False)


def reduce_min(x: Tensor, axis: Axes = ()) -> Tensor:
    """The smallest element."""
    return _reduced("ReduceMin", x, axis, False)


def _running(op: str, x: Tensor, axis: int, exclusive: bool = False, reverse: bool = False) -> Tensor:
    x = operand(x)
    return apply_widened(op, _computed_in(x.dtype), x, axis, exclusive=exclusive, reverse=reverse)


def cumsum(x: Tensor, axis: int, dtype: Type | None = None) -> Tensor:
    """Running sums, in `dtype` or else that of `x`."""
    return _running("CumSum", as_tensor(x, dtype), axis)


def cumprod(input: Tensor, dim: int, dtype: Type | None = None) -> Tensor:
    """Running products, in `dtype`, which for bools and integers is int64 by default."""
    return _running("CumProd", _counted(input, dtype), dim)


class _Reduction(Primitive):
    def __init__(self, keep_dims: bool = False) -> None:
        self.keep_dims = keep_dims


class ReduceSum(_Reduction):
    """The sum, in the dtype of `x`. With `skip_mode`, an axis of `()` means none."""

    def __init__(self, keep_dims: bool = False, skip_mode: bool = False) -> None:
        self.keep_dims, self.skip_mode = keep_dims, skip_mode

    def __call__(self, x: Tensor, axis: Axes = ()) -> Tensor:
        if self.skip_mode and _axes(axis) is None:
            return apply("Identity", x)
        return _reduced("ReduceSum", x, axis, self.keep_dims)


class ReduceMean(_Reduction):
    """`mean` as a primitive."""

    def __call__(self, x: Tensor, axis: Axes = ()) -> Tensor:
        return mean(x, axis, self.keep_dims)


class ReduceProd(_Reduction):
    """The product, in the dtype of `x`."""

    def __call__(self, x: Tensor, axis: Axes = ()) -> Tensor:
        return _reduced("ReduceProd", x, axis, self.keep_dims)


class ReduceMax(_Reduction):
    """The largest element."""

    def __call__(self, x: Tensor, axis: Axes = ()) -> Tensor:
        return _reduced("ReduceMax", x, axis, self.keep_dims)


class ReduceMin(_Reduction):
    """The smallest element."""

    def __call__(self, x: Tensor, axis: Axes = ()) -> Tensor:
        return _reduced("ReduceMin", x, axis, self.keep_dims)


class ReduceAll(_Reduction):
    """`all` as a primitive."""

    def __call__(self, x: Tensor, axis: Axes = ()) -> Tensor:
        return all(x, axis, self.keep_dims)


class ReduceAny(_Reduction):
    """`any` as a primitive."""

    def __call__(self, x: Tensor, axis: Axes = ()) -> Tensor:
        return any(x, axis, self.keep_dims)


class _Running(Primitive):
    def __init__(self, exclusive: bool = False, reverse: bool = False) -> None:
        self.exclusive, self.reverse = exclusive, reverse


class CumSum(_Running):
    """Running sums. `exclusive` leaves each element out of its own, and `reverse` starts at the end."""

    def __call__(self, input: Tensor, axis: int) -> Tensor:
        return _running("CumSum", input, axis, self.exclusive, self.reverse)


class CumProd(_Running):
    """Running products, with the options of `CumSum`."""

    def __call__(self, x: Tensor, axis: int) -> Tensor:
        return _running("CumProd", x, axis, self.exclusive, self.reverse)
