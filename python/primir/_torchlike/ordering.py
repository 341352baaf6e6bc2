"""Sorting, searching and counting."""

from typing import Any

from primir._base import dtype as dtypes
from primir._base.errors import UnsupportedError
from primir._tensors.apply import apply, apply_many, as_tensor
from primir._tensors.tensor import Tensor
from primir._torchlike.arithmetic import clamp, div, mul, sub
from primir._torchlike.comparison import ge, gt, isnan, le, logical_and, logical_not, ne
from primir._torchlike.creation import full, ones_like, zeros
from primir._torchlike.indexing import masked_fill, masked_select, scatter_add
from primir._torchlike.joining import cat
from primir._torchlike.operands import needs_float, needs_rank, position, widened
from primir._torchlike.reductions import Chosen, amax, cumsum, sum
from primir._torchlike.shapes import atleast_1d, ravel, unsqueeze
from primir._tracing.size import maximum, proves, require

__all__ = [
    "argsort", "bincount", "bucketize", "histc", "median", "searchsorted", "sort", "topk", "unique",
    "unique_consecutive",
]  # fmt: skip


def topk(input: Tensor, k: int, dim: int = -1, largest: bool = True, sorted: bool = True) -> Chosen:
    x, axis = atleast_1d(widened(input)), position(dim, input.ndim)
    values, indices = apply_many("onnx.TopK", x, (k,), axis=axis, largest=bool(largest))
    found = as_tensor(values, input.dtype), indices
    return Chosen(*(found if input.ndim else (apply("Reshape", part, ()) for part in found)))


def sort(input: Tensor, dim: int = -1, descending: bool = False, *, stable: bool | None = False) -> Chosen:
    """It is always stable."""
    return topk(input, atleast_1d(input).shape[position(dim, input.ndim)], dim, descending)


def argsort(input: Tensor, dim: int = -1, descending: bool = False, *, stable: bool = False) -> Tensor:
    return sort(input, dim, descending).indices


def median(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Any:
    """The lower of the two in the middle, or else a NaN that is among them."""
    if dim is None or not input.ndim:
        x = ravel(input)
        if x.dtype.is_floating_point and not proves(x.size >= 1):  # That of no elements is NaN.
            x = cat([x, full([maximum(1 - x.size, 0)], float("nan"), dtype=x.dtype)])
        found = median(x, 0)
        return found.values if dim is None else found
    axis = position(dim, input.ndim)
    size = input.shape[axis]
    require(size >= 1, f"dim {dim} of {input._type_text()} must not be empty")
    gaps = sum(isnan(input), axis, True)
    place = apply("Where", gt(gaps, 0), sub(size, gaps), as_tensor((size - 1) // 2, dtypes.int64))
    parts = (apply("onnx.GatherElements", part, place, axis=axis) for part in sort(input, axis))
    return Chosen(*(part if keepdim else apply("onnx.Squeeze", part, (axis,)) for part in parts))


def searchsorted(
    sorted_sequence: Tensor,
    input: Any,
    *,
    out_int32: bool = False,
    right: bool = False,
    side: str | None = None,
    sorter: Tensor | None = None,
) -> Tensor:
    """It counts the elements that come first, and so has no use for `sorter`."""
    edges = sorted_sequence if sorted_sequence.ndim == 1 else unsqueeze(sorted_sequence, -2)
    values = unsqueeze(input, -1) if isinstance(input, Tensor) else input
    passed = logical_not((gt if right or side == "right" else ge)(edges, values))
    return sum(passed, -1, dtype=dtypes.int32 if out_int32 else dtypes.int64)


def bucketize(input: Any, boundaries: Tensor, *, out_int32: bool = False, right: bool = False) -> Tensor:
    needs_rank(boundaries, 1, name="the boundaries")
    return searchsorted(boundaries, input, out_int32=out_int32, right=right)


def bincount(input: Tensor, weights: Tensor | None = None, minlength: int = 0) -> Tensor:
    needs_rank(input, 1)
    places = as_tensor(input, dtypes.int64) if input.dtype.is_integer else input
    count = maximum(amax(cat([places, Tensor([-1])])).item() + 1, minlength)
    if weights is not None and weights.dtype is not dtypes.float32:
        weights = as_tensor(weights, dtypes.float64)
    amounts = ones_like(places) if weights is None else weights
    return scatter_add(zeros(count, dtype=amounts.dtype), 0, places, amounts)


def histc(input: Tensor, bins: int = 100, min: float = 0, max: float = 0) -> Tensor:
    if min >= max:
        raise UnsupportedError("histc is supported only with a min below its max")
    x = ravel(needs_float(input))
    inside = logical_and(ge(x, min), le(x, max))
    places = masked_fill(div(mul(sub(x, min), bins), max - min), logical_not(inside), 0)
    indices = clamp(as_tensor(places, dtypes.int64), 0, bins - 1)
    return scatter_add(zeros(bins, dtype=x.dtype), 0, indices, as_tensor(inside, x.dtype))


def _asked(values: Tensor, inverse: Tensor, counts: Tensor, return_inverse: bool, return_counts: bool) -> Any:
    extras = [*[inverse] * return_inverse, *[counts] * return_counts]
    return (values, *extras) if extras else values


def unique(
    input: Tensor,
    sorted: bool = True,
    return_inverse: bool = False,
    return_counts: bool = False,
    dim: int | None = None,
) -> Any:
    values, _, inverse, counts = apply_many("onnx.Unique", input, axis=dim, result_count=4)
    inverse = apply("Reshape", inverse, input.shape) if dim is None else inverse
    return _asked(values, inverse, counts, return_inverse, return_counts)


def unique_consecutive(
    input: Tensor, return_inverse: bool = False, return_counts: bool = False, dim: int | None = None
) -> Any:
    if dim is not None and input.ndim > 1:
        raise UnsupportedError("unique_consecutive along a dim is supported only for a vector")
    x = ravel(input)
    starts = cat([ones_like(x[:1], dtype=dtypes.bool_), ne(x[1:], x[:-1])])
    values, runs = masked_select(x, starts), sub(cumsum(starts, 0), 1)
    counts = scatter_add(zeros(values.shape, dtype=dtypes.int64), 0, runs, ones_like(runs))
    return _asked(values, apply("Reshape", runs, input.shape), counts, return_inverse, return_counts)
