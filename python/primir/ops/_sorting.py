"""Ordering elements along an axis. Equal elements keep their order, and indices are int32."""

from primir._base import dtype as dtypes
from primir._tensors.apply import apply_many, as_tensor
from primir._tensors.tensor import Tensor
from primir.ops._operands import axis_of
from primir.ops.primitive import Primitive

__all__ = ["Sort", "TopK", "argsort", "sort", "top_k", "topk"]


def topk(
    input: Tensor, k: int, dim: int | None = None, largest: bool = True, sorted: bool = True
) -> tuple[Tensor, Tensor]:
    """The `k` largest or smallest elements along `dim`, by default the last axis, and their indices."""
    axis = -1 if dim is None else dim
    values, indices = apply_many(
        "onnx.TopK", as_tensor(input), (k,), axis=axis, largest=bool(largest), sorted=bool(sorted)
    )
    return values, as_tensor(indices, dtypes.int32)


def top_k(input_x: Tensor, k: int, sorted: bool = True) -> tuple[Tensor, Tensor]:
    """The `k` largest elements along the last axis, and their indices."""
    return topk(input_x, k, sorted=sorted)


def sort(input_x: Tensor, axis: int = -1, descending: bool = False) -> tuple[Tensor, Tensor]:
    """The elements in order along `axis`, and their indices."""
    x = as_tensor(input_x)
    return topk(x, x.shape[axis_of(x, axis)], axis, descending)


def argsort(input: Tensor, axis: int = -1, descending: bool = False) -> Tensor:
    """The indices that put the elements in order along `axis`."""
    return sort(input, axis, descending)[1]


class TopK(Primitive):
    """`top_k` as a primitive."""

    def __init__(self, sorted: bool = True) -> None:
        self.sorted = sorted

    def __call__(self, x: Tensor, k: int) -> tuple[Tensor, Tensor]:
        return top_k(x, k, self.sorted)


class Sort(Primitive):
    """`sort` as a primitive."""

    def __init__(self, axis: int = -1, descending: bool = False) -> None:
        self.axis = axis
        self.descending = descending

    def __call__(self, x: Tensor) -> tuple[Tensor, Tensor]:
        return sort(x, self.axis, self.descending)
