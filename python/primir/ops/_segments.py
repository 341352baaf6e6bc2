"""Combining the elements or slices that share an id."""

import numpy as np

from primir._base import dtype as dtypes
from primir._base.errors import ShapeError
from primir._tensors.apply import apply, as_tensor
from primir._tensors.tensor import Tensor
from primir._tracing.value import as_integer
from primir.ops._arithmetic import maximum
from primir.ops._creation import arange, fill, zeros
from primir.ops._gathering import as_indices, gather, where
from primir.ops._operands import operand
from primir.ops._reshaping import expand_dims, ravel, reshape
from primir.ops._scattering import scatter_rows
from primir.ops._slicing import BEYOND_ANY_AXIS
from primir.ops._sorting import sort
from primir.ops.primitive import Primitive

__all__ = [
    "Unique",
    "UnsortedSegmentMax",
    "UnsortedSegmentMin",
    "UnsortedSegmentProd",
    "UnsortedSegmentSum",
    "unique",
    "unsorted_segment_max",
    "unsorted_segment_min",
    "unsorted_segment_prod",
    "unsorted_segment_sum",
]


def unsorted_segment_sum(input_x: Tensor, segment_ids: Tensor, num_segments: int | Tensor) -> Tensor:
    """Row `i` is the sum of the slices whose id is `i`. A negative id drops its slice."""
    return apply("UnsortedSegmentSum", as_tensor(input_x), as_indices(segment_ids), as_integer(num_segments))


def _combined(reduction: str, x: Tensor, segment_ids: Tensor, num_segments: int | Tensor) -> Tensor:
    x, ids = operand(x), as_indices(segment_ids)
    if ids.ndim != 1:
        raise ShapeError(f"the ids must be a vector, but are {ids._type_text()}")
    limits = np.iinfo(x.dtype.numpy_dtype) if x.dtype.is_integer else np.finfo(x.dtype.numpy_dtype)
    start = {"mul": 1, "max": limits.min, "min": limits.max}[reduction]
    # An extra first row takes the slices that are dropped.
    rows = fill(x.dtype, (as_integer(num_segments) + 1, *x.shape[1:]), start)
    rows = scatter_rows(rows, expand_dims(maximum(ids + 1, 0), 1), x, reduction)
    return apply("onnx.Slice", rows, (1,), (BEYOND_ANY_AXIS,))


def unsorted_segment_prod(x: Tensor, segment_ids: Tensor, num_segments: int | Tensor) -> Tensor:
    """Row `i` is the product of the rows whose id is `i`."""
    return _combined("mul", x, segment_ids, num_segments)


def unsorted_segment_max(x: Tensor, segment_ids: Tensor, num_segments: int | Tensor) -> Tensor:
    """Row `i` is the maximum of the rows whose id is `i`, or else the lowest finite number of the dtype."""
    return _combined("max", x, segment_ids, num_segments)


def unsorted_segment_min(x: Tensor, segment_ids: Tensor, num_segments: int | Tensor) -> Tensor:
    """Row `i` is the minimum of the rows whose id is `i`, or else the highest finite number of the dtype."""
    return _combined("min", x, segment_ids, num_segments)


def _ranks(marks: Tensor) -> Tensor:
    """For each position, the number of the last mark up to it, counted from 0."""
    return apply("CumSum", as_tensor(marks, dtypes.int32), 0) - 1


def unique(input: Tensor) -> tuple[Tensor, Tensor]:
    """The distinct elements in the order in which they first come, and for each element its index among them."""
    x = operand(input)
    elements, count = ravel(x), x.size
    positions = arange(count, dtype=dtypes.int32)
    values, order = sort(elements)
    # The sort is stable, so each run of equal values starts with the one that comes first.
    starts_run = (positions == 0) | (values != gather(values, maximum(positions - 1, 0), 0))
    runs = _ranks(starts_run)
    heads = gather(unsorted_segment_sum(where(starts_run, order, 0), runs, count), runs, 0)
    firsts = apply("onnx.ScatterElements", zeros(count, dtypes.int32), order, heads)
    is_first = firsts == positions
    indices = reshape(gather(_ranks(is_first), firsts, 0), x.shape)
    return apply("onnx.Compress", elements, is_first), as_tensor(indices, x.dtype if x.dtype is dtypes.int64 else None)


class Unique(Primitive):
    """`unique` as a primitive."""

    def __call__(self, input_x: Tensor) -> tuple[Tensor, Tensor]:
        return unique(input_x)


class UnsortedSegmentSum(Primitive):
    """`unsorted_segment_sum` as a primitive."""

    def __call__(self, input_x: Tensor, segment_ids: Tensor, num_segments: int | Tensor) -> Tensor:
        return unsorted_segment_sum(input_x, segment_ids, num_segments)


class _Combining(Primitive):
    _reduction: str

    def __call__(self, input_x: Tensor, segment_ids: Tensor, num_segments: int | Tensor) -> Tensor:
        return _combined(self._reduction, input_x, segment_ids, num_segments)


class UnsortedSegmentProd(_Combining):
    """`unsorted_segment_prod` as a primitive."""

    _reduction = "mul"


class UnsortedSegmentMax(_Combining):
    """`unsorted_segment_max` as a primitive."""

    _reduction = "max"


class UnsortedSegmentMin(_Combining):
    """`unsorted_segment_min` as a primitive."""

    _reduction = "min"
