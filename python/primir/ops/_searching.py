"""Finding the places of values: among sorted ones, in runs of equal ones, and among overlapping boxes."""

from collections.abc import Sequence

from primir._base import dtype as dtypes
from primir._base.errors import ShapeError
from primir._tensors.apply import apply, as_tensor, promote
from primir._tensors.tensor import Tensor
from primir.ops._creation import arange, ones_like, zeros
from primir.ops._gathering import gather, masked_select
from primir.ops._joining import concat
from primir.ops._operands import axis_of
from primir.ops._scattering import tensor_scatter_elements
from primir.ops._sorting import argsort
from primir.ops.primitive import Primitive

__all__ = ["NMSWithMask", "bucketize", "searchsorted", "unique_consecutive"]


def searchsorted(
    sorted_sequence: Tensor,
    values: Tensor,
    *,
    out_int32: bool = False,
    right: bool = False,
    side: str | None = None,
    sorter: Tensor | None = None,
) -> Tensor:
    """Where each value would go along the last axis: before equal elements, or with `right` after them."""
    ordered, x = promote(sorted_sequence, values)
    ordered, x = ordered if ordered.ndim == 1 else ordered[..., None, :], x[..., None]
    # Only the number of smaller elements counts, so `sorter` is not needed. A NaN is larger than all.
    is_before = ~(ordered > x) if right or side == "right" else ~(ordered >= x)
    is_before &= (ordered == ordered) | (x != x)
    return as_tensor(is_before.sum(-1), dtypes.int32 if out_int32 else dtypes.int64)


def bucketize(input: Tensor, boundaries: Sequence[float], *, right: bool = False) -> Tensor:
    """For each element, how many of the ascending `boundaries` lie below it, or with `right` not above it."""
    dtype = dtypes.float64 if input.dtype is dtypes.float64 else dtypes.float32
    return searchsorted(as_tensor(boundaries, dtype), as_tensor(input, dtype), out_int32=True, right=right)


def unique_consecutive(
    input: Tensor, return_inverse: bool = False, return_counts: bool = False, dim: int | None = None
) -> Tensor | tuple[Tensor, ...]:
    """One of each run of equal elements, or slices along `dim`. If asked, also each one's run and their lengths."""
    x = as_tensor(input)
    items, axis = (x.ravel(), 0) if dim is None else (x, axis_of(x, dim))
    rows, count = items.moveaxis(axis, 0), items.shape[axis]
    positions = arange(count)
    differs = rows != gather(rows, (positions - 1).clamp(0), 0)
    starts_run = (differs.any(tuple(range(1, rows.ndim))) if rows.ndim > 1 else differs) | (positions == 0)
    starts = masked_select(positions, starts_run)
    runs = as_tensor(starts_run, dtypes.int64).cumsum(0) - 1
    results = [gather(items, starts, axis)]
    if return_inverse:
        results.append(runs.reshape(x.shape) if dim is None else runs)
    if return_counts:
        results.append(concat([starts, as_tensor(count, dtypes.int64).reshape(1)])[1:] - starts)
    return tuple(results) if len(results) > 1 else results[0]


class NMSWithMask(Primitive):
    """Orders boxes [n, 5] by their score, the last column. It gives them, their positions, and a mask of those to keep.

    A box is dropped if its overlap with a better one that is kept exceeds `iou_threshold`.
    """

    def __init__(self, iou_threshold: float = 0.5) -> None:
        self.iou_threshold = iou_threshold

    def __call__(self, bboxes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        if bboxes.ndim != 2 or bboxes.shape[1] != 5:
            raise ShapeError(f"the boxes must be [n, 5], but are {bboxes._type_text()}")
        count = bboxes.shape[0]
        boxes = gather(bboxes, argsort(bboxes[:, 4], descending=True), 0)
        corners, positions = as_tensor(boxes[None, :, :4], dtypes.float32), arange(count, dtype=dtypes.int32)
        ranks = -as_tensor(positions, dtypes.float32).reshape(1, 1, count)
        threshold = as_tensor(self.iou_threshold, dtypes.float32)
        kept = apply("NonMaxSuppression", corners, ranks, (count,), threshold)[:, 2]
        mask = tensor_scatter_elements(zeros(count, dtypes.int32), kept, ones_like(kept, dtype=dtypes.int32))
        return boxes, positions, mask > 0
