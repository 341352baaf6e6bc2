"""Sums, extremes, statistics and norms over axes."""

import math
from typing import Any, NamedTuple

from primir._base import dtype as dtypes
from primir._base.dtype import Type
from primir._base.errors import UnsupportedError
from primir._tensors.apply import apply, as_tensor
from primir._tensors.tensor import Tensor
from primir._torchlike import arithmetic, unary
from primir._torchlike.arithmetic import div, pow, sub
from primir._torchlike.comparison import eq, isnan, logical_not, logical_or, logical_xor, ne
from primir._torchlike.joining import cat
from primir._torchlike.operands import Dims, converted, floating, needs_float, position, positions, widened
from primir._torchlike.shapes import atleast_1d
from primir._tracing.size import maximum, require
from primir.ops import _names as ops

__all__ = [
    "all", "amax", "amin", "any", "argmax", "argmin", "count_nonzero", "cummax", "cummin", "cumprod", "cumsum",
    "diff", "logsumexp", "max", "mean", "min", "nanmean", "nansum", "norm", "prod", "std", "std_mean", "sum", "var",
    "var_mean",
]  # fmt: skip


class Chosen(NamedTuple):
    values: Tensor
    indices: Tensor


def _axes(x: Tensor, dim: Dims) -> list[int]:
    """None and an empty list mean all."""
    axes = [] if dim is None else positions(dim, x.ndim)
    return (axes or list(range(x.ndim))) if x.ndim else []


def _reduced(op: str, x: Tensor, dim: Dims, keepdim: bool) -> Tensor:
    axes = _axes(x, dim)
    return converted(apply(op, widened(x), axes, keep_dims=bool(keepdim)) if axes else x, x.dtype)


def _summed_type(x: Tensor, dtype: Type | None) -> Tensor:
    return as_tensor(x, dtype or (x.dtype if x.dtype.is_floating_point else dtypes.int64))


def sum(input: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: Type | None = None) -> Tensor:
    return _reduced("ReduceSum", _summed_type(input, dtype), dim, keepdim)


def prod(input: Tensor, dim: int | None = None, keepdim: bool = False, *, dtype: Type | None = None) -> Tensor:
    return _reduced("ReduceProd", _summed_type(input, dtype), dim, keepdim)


def mean(input: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: Type | None = None) -> Tensor:
    return _reduced("ReduceMean", needs_float(as_tensor(input, dtype)), dim, keepdim)


def nansum(input: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: Type | None = None) -> Tensor:
    return sum(apply("Where", isnan(input), as_tensor(0, input.dtype), input), dim, keepdim, dtype=dtype)


def nanmean(input: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: Type | None = None) -> Tensor:
    total = nansum(needs_float(input), dim, keepdim, dtype=dtype)
    return as_tensor(div(total, sum(logical_not(isnan(input)), dim, keepdim)), total.dtype)


def count_nonzero(input: Tensor, dim: Dims = None) -> Tensor:
    return sum(ne(input, 0), dim)


def any(input: Tensor, dim: Dims = None, keepdim: bool = False) -> Tensor:
    truths = as_tensor(input, dtypes.bool_)
    found = truths if dim in ((), []) else _reduced("ReduceSum", truths, dim, keepdim)
    return converted(found, dtypes.uint8 if input.dtype is dtypes.uint8 else None)


def all(input: Tensor, dim: Dims = None, keepdim: bool = False) -> Tensor:
    holds = logical_not(any(logical_not(input), dim, keepdim))
    return as_tensor(holds, dtypes.uint8) if input.dtype is dtypes.uint8 else holds


def _filled(x: Tensor, dim: Dims) -> Tensor:
    for axis in _axes(x, dim):
        require(x.shape[axis] >= 1, f"dim {axis} of {x._type_text()} must not be empty")
    return x


def amax(input: Tensor, dim: Dims = (), keepdim: bool = False) -> Tensor:
    return _reduced("ReduceMax", _filled(input, dim), dim, keepdim)


def amin(input: Tensor, dim: Dims = (), keepdim: bool = False) -> Tensor:
    return _reduced("ReduceMin", _filled(input, dim), dim, keepdim)


def _place_of(op: str, x: Tensor, dim: int | None, keepdim: bool) -> Tensor:
    _filled(x, dim)
    if dim is None or not x.ndim:
        return apply("Reshape", apply(op, ops.ravel(widened(x))), (1,) * (x.ndim * keepdim))
    return apply(op, widened(x), axis=position(dim, x.ndim), keepdims=bool(keepdim))


def argmax(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor:
    return _place_of("onnx.ArgMax", input, dim, keepdim)


def argmin(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor:
    return _place_of("onnx.ArgMin", input, dim, keepdim)


def max(input: Tensor, dim: Any = None, keepdim: bool = False, *, other: Tensor | None = None) -> Any:
    """Of all the elements; or along `dim`, with the indices; or of two tensors."""
    if other is not None or isinstance(dim, Tensor):
        return arithmetic.maximum(input, dim if other is None else other)
    return amax(input) if dim is None else Chosen(amax(input, dim, keepdim), argmax(input, dim, keepdim))


def min(input: Tensor, dim: Any = None, keepdim: bool = False, *, other: Tensor | None = None) -> Any:
    """As `max`."""
    if other is not None or isinstance(dim, Tensor):
        return arithmetic.minimum(input, dim if other is None else other)
    return amin(input) if dim is None else Chosen(amin(input, dim, keepdim), argmin(input, dim, keepdim))


def logsumexp(input: Tensor, dim: Dims, keepdim: bool = False) -> Tensor:
    return _reduced("ReduceLogSumExp", floating(input), dim, keepdim)


def _running(op: str, x: Tensor, dim: int) -> Tensor:
    axis = position(dim, x.ndim)
    return converted(apply(op, widened(x), axis) if x.ndim else x, x.dtype)


def cumsum(input: Tensor, dim: int, *, dtype: Type | None = None) -> Tensor:
    return _running("CumSum", _summed_type(input, dtype), dim)


def cumprod(input: Tensor, dim: int, *, dtype: Type | None = None) -> Tensor:
    return _running("CumProd", _summed_type(input, dtype), dim)


def _running_extreme(x: Tensor, dim: int, pick: str) -> Chosen:
    """Each element is compared with all before it. Of equal ones, the last counts."""
    if not x.ndim:
        return Chosen(converted(x, None), ops.zeros((), dtypes.int64))
    rows = ops.moveaxis(x, position(dim, x.ndim), -1)
    steps = ops.arange(rows.shape[-1])
    earlier = ops.minimum(ops.expand_dims(steps, 1), steps)
    values = converted(apply(pick, widened(apply("Gather", rows, earlier, x.ndim - 1)), (-1,)), x.dtype)
    holders = apply("Where", logical_or(eq(rows, values), isnan(rows)), steps, Tensor(0))
    indices = apply("ReduceMax", apply("Gather", holders, earlier, x.ndim - 1), (-1,))
    return Chosen(*(ops.moveaxis(part, -1, dim) for part in (values, indices)))


def cummax(input: Tensor, dim: int) -> Chosen:
    return _running_extreme(input, dim, "ReduceMax")


def cummin(input: Tensor, dim: int) -> Chosen:
    return _running_extreme(input, dim, "ReduceMin")


def diff(
    input: Tensor, n: int = 1, dim: int = -1, prepend: Tensor | None = None, append: Tensor | None = None
) -> Tensor:
    x = cat([part for part in (prepend, input, append) if part is not None] if n else [input], dim)
    before = [slice(None)] * position(dim, x.ndim)
    for _ in range(n):
        x = (logical_xor if x.dtype is dtypes.bool_ else sub)(x[*before, 1:], x[*before, :-1])
    return x


def var_mean(
    input: Tensor, dim: Dims = None, unbiased: bool | None = None, keepdim: bool = False, *, correction: Any = None
) -> tuple[Tensor, Tensor]:
    if isinstance(dim, bool):
        dim, unbiased = None, dim
    lost = int(unbiased is not False) if correction is None else correction
    x = widened(needs_float(input))
    count = math.prod(x.shape[axis] for axis in _axes(x, dim))
    squares = sum(unary.square(sub(x, mean(x, dim, True))), dim, keepdim)
    return as_tensor(div(squares, maximum(count - lost, 0)), input.dtype), mean(input, dim, keepdim)


def var(
    input: Tensor, dim: Dims = None, unbiased: bool | None = None, keepdim: bool = False, *, correction: Any = None
) -> Tensor:
    return var_mean(input, dim, unbiased, keepdim, correction=correction)[0]


def std_mean(
    input: Tensor, dim: Dims = None, unbiased: bool | None = None, keepdim: bool = False, *, correction: Any = None
) -> tuple[Tensor, Tensor]:
    variance, average = var_mean(input, dim, unbiased, keepdim, correction=correction)
    return unary.sqrt(variance), average


def std(
    input: Tensor, dim: Dims = None, unbiased: bool | None = None, keepdim: bool = False, *, correction: Any = None
) -> Tensor:
    return std_mean(input, dim, unbiased, keepdim, correction=correction)[0]


def vector_norm(
    x: Tensor, ord: float = 2, dim: Dims = None, keepdim: bool = False, *, dtype: Type | None = None
) -> Tensor:
    """`torch.linalg.vector_norm`."""
    x = needs_float(as_tensor(x, dtype))
    if ord == 2 and x.ndim:
        return _reduced("ReduceL2", x, dim, keepdim)
    if math.isinf(ord):
        return (amax if ord > 0 else amin)(unary.abs(x), dim, keepdim)
    if ord == 0:
        return sum(ne(x, 0), dim, keepdim, dtype=x.dtype)
    return as_tensor(pow(sum(pow(unary.abs(widened(x)), ord), dim, keepdim), 1 / ord), x.dtype)


def norm(
    input: Tensor, p: Any = "fro", dim: Dims = None, keepdim: bool = False, *, dtype: Type | None = None
) -> Tensor:
    if isinstance(p, str) and p != "fro":
        raise UnsupportedError(f"the norm {p!r} is not supported")
    return vector_norm(input, 2 if p in (None, "fro") else p, dim, keepdim, dtype=dtype)


def linalg_norm(
    input: Tensor, ord: Any = None, dim: Dims = None, keepdim: bool = False, *, dtype: Type | None = None
) -> Tensor:
    """`torch.linalg.norm`."""
    if ord not in (None, "fro") and len(_axes(atleast_1d(input), dim)) != 1:
        raise UnsupportedError(f"the matrix norm {ord!r} is not supported")
    return norm(input, ord, dim, keepdim, dtype=dtype)
