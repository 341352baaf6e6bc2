"""Reductions, sorting and counting. Values and their indices come as a plain tuple."""

from typing import Any

from primir._base import dtype as dtypes
from primir._base.dtype import Type
from primir._tensors.apply import as_tensor
from primir._tensors.tensor import Tensor
from primir._torchlike import functions
from primir._torchlike.operands import Dims, Operand
from primir.mint._operands import alike
from primir.ops import _names as ops

__all__ = [
    "all", "amax", "amin", "any", "argmax", "argmin", "argsort", "bincount", "count_nonzero", "cumprod", "cumsum",
    "diff", "logsumexp", "max", "mean", "median", "min", "norm", "prod", "searchsorted", "sort", "std", "std_mean",
    "sum", "topk", "unique", "unique_consecutive", "var", "var_mean",
]  # fmt: skip


def sum(input: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: Type | None = None) -> Tensor:
    """The sum. That of bools or integers is int64."""
    return functions.sum(input, dim, keepdim, dtype=dtype)


def prod(input: Tensor, dim: int | None = None, keepdim: bool = False, *, dtype: Type | None = None) -> Tensor:
    """The product. That of bools or integers is int64."""
    return functions.prod(input, dim, keepdim, dtype=dtype)


def mean(input: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: Type | None = None) -> Tensor:
    """The mean. That of integers is rounded towards 0."""
    x = as_tensor(input, dtype)
    return ops.mean(x, dim, keepdim) if x.dtype.is_integer else functions.mean(x, dim, keepdim)


def all(input: Tensor, dim: Dims = None, keepdim: bool = False) -> Tensor:
    """Whether every element is true. An empty `dim` means all the axes."""
    return functions.all(as_tensor(input, dtypes.bool_), None if dim in ((), []) else dim, keepdim)


def any(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor:
    """Whether some element is true."""
    return functions.any(as_tensor(input, dtypes.bool_), dim, keepdim)


def count_nonzero(input: Tensor, dim: Dims = None) -> Tensor:
    """How many elements are not 0."""
    return functions.count_nonzero(input, dim)


def amax(input: Tensor, dim: Dims = (), keepdim: bool = False) -> Tensor:
    """The largest elements."""
    return functions.amax(input, dim, keepdim)


def amin(input: Tensor, dim: Dims = (), keepdim: bool = False) -> Tensor:
    """The smallest elements."""
    return functions.amin(input, dim, keepdim)


def argmax(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor:
    """The index of the first largest element."""
    return functions.argmax(input, dim, keepdim)


def argmin(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor:
    """The index of the first smallest element."""
    return functions.argmin(input, dim, keepdim)


def max(input: Tensor, dim: Any = None, keepdim: bool = False, *, other: Tensor | None = None) -> Any:
    """The largest of all; or those along `dim`, with their indices; or the larger of two tensors."""
    input, dim, other = alike(input, dim, other)
    return _plain(functions.max(input, dim, keepdim, other=other))


def min(input: Tensor, dim: Any = None, keepdim: bool = False, *, other: Tensor | None = None) -> Any:
    """The smallest of all; or those along `dim`, with their indices; or the smaller of two tensors."""
    input, dim, other = alike(input, dim, other)
    return _plain(functions.min(input, dim, keepdim, other=other))


def median(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Any:
    """The lower of the two in the middle. Along a `dim`, also the indices."""
    return _plain(functions.median(input, dim, keepdim))


def logsumexp(input: Tensor, dim: Dims, keepdim: bool = False) -> Tensor:
    """`log(sum(exp(input)))`, without overflow."""
    return functions.logsumexp(input, dim, keepdim)


def var(input: Tensor, dim: Dims = None, *, correction: int = 1, keepdim: bool = False) -> Tensor:
    """The variance, with the count less `correction` as its divisor."""
    return functions.var(input, dim, correction=correction, keepdim=keepdim)


def std(input: Tensor, dim: Dims = None, *, correction: int = 1, keepdim: bool = False) -> Tensor:
    """The square root of `var`."""
    return functions.std(input, dim, correction=correction, keepdim=keepdim)


def var_mean(input: Tensor, dim: Dims = None, *, correction: int = 1, keepdim: bool = False) -> tuple[Tensor, ...]:
    """`var` and `mean`."""
    return functions.var_mean(input, dim, correction=correction, keepdim=keepdim)


def std_mean(input: Tensor, dim: Dims = None, *, correction: int = 1, keepdim: bool = False) -> tuple[Tensor, ...]:
    """`std` and `mean`."""
    return functions.std_mean(input, dim, correction=correction, keepdim=keepdim)


def norm(
    input: Tensor, p: float | str = "fro", dim: Dims = None, keepdim: bool = False, *, dtype: Type | None = None
) -> Tensor:
    """The `p`-norm of the elements along `dim`."""
    return functions.norm(input, p, dim, keepdim, dtype=dtype)


def cumsum(input: Tensor, dim: int, dtype: Type | None = None) -> Tensor:
    """Running sums. Those of bools are int64, and unlike in PyTorch those of integers keep their dtype."""
    return functions.cumsum(input, dim, dtype=dtype or (input.dtype if input.dtype.is_integer else None))


def cumprod(input: Tensor, dim: int, dtype: Type | None = None) -> Tensor:
    """Running products. Those of bools or integers are int64."""
    return functions.cumprod(input, dim, dtype=dtype)


def diff(
    input: Tensor, n: int = 1, dim: int = -1, prepend: Tensor | None = None, append: Tensor | None = None
) -> Tensor:
    """The differences of neighbours, taken `n` times."""
    return functions.diff(input, n, dim, prepend, append)


def sort(input: Tensor, *, dim: int = -1, descending: bool = False, stable: bool = False) -> tuple[Tensor, ...]:
    """The sorted elements and their indices. It is always stable."""
    return tuple(functions.sort(input, dim=dim, descending=descending, stable=stable))


def argsort(input: Tensor, dim: int = -1, descending: bool = False, stable: bool = False) -> Tensor:
    """The indices that `sort` gives."""
    return functions.argsort(input, dim, descending, stable=stable)


def topk(input: Tensor, k: int, dim: int = -1, largest: bool = True, sorted: bool = True) -> tuple[Tensor, ...]:
    """The `k` largest or smallest elements and their indices."""
    return tuple(functions.topk(input, k, dim, largest, sorted))


def unique(
    input: Tensor,
    sorted: bool = True,
    return_inverse: bool = False,
    return_counts: bool = False,
    dim: int | None = None,
) -> Any:
    """The distinct elements, in order. If asked, also which each one is, and the counts."""
    return functions.unique(input, sorted, return_inverse, return_counts, dim)


def unique_consecutive(
    input: Tensor, return_inverse: bool = False, return_counts: bool = False, dim: int | None = None
) -> Any:
    """As `unique`, but it merges only neighbours."""
    return functions.unique_consecutive(input, return_inverse, return_counts, dim)


def bincount(input: Tensor, weights: Tensor | None = None, minlength: int = 0) -> Tensor:
    """How often each integer occurs, or the sum of its weights."""
    return functions.bincount(input, weights, minlength)


def searchsorted(
    sorted_sequence: Tensor,
    values: Operand,
    *,
    out_int32: bool = False,
    right: bool = False,
    side: str | None = None,
    sorter: Tensor | None = None,
) -> Tensor:
    """Where each value would go in the last axis."""
    edges = sorted_sequence if sorter is None else functions.gather(sorted_sequence, -1, sorter)
    return functions.searchsorted(edges, values, out_int32=out_int32, right=right, side=side)


def _plain(result: Any) -> Any:
    return tuple(result) if isinstance(result, tuple) else result
