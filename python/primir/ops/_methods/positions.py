"""The methods of Tensor that write at chosen positions, or find the positions of values."""

from typing import Self

from primir._base import dtype as dtypes
from primir._base.errors import DTypeError, ShapeError
from primir._tensors.apply import apply, apply_many, as_tensor
from primir._tensors.tensor import Tensor
from primir.ops import _names as ops
from primir.ops._operands import choice


def _scattered(x: Tensor, dim: int, index: Tensor, src: Tensor | float, reduction: str) -> Tensor:
    """`src` may be larger than `index`."""
    if isinstance(src, Tensor) and src.ndim:
        updates = ops.slice(src, (0,) * index.ndim, index.shape)
    else:
        updates = ops.fill(x.dtype, index.shape, src)
    return apply(
        "onnx.ScatterElements", x.copy(), as_tensor(index, dtypes.int64), updates, axis=dim, reduction=reduction
    )


class PositionMethods(Tensor):
    diff = ops.diff
    unfold = ops.unfold
    unique_consecutive = ops.unique_consecutive

    def masked_scatter(self, mask: Tensor, source: Tensor) -> Tensor:
        """Puts the elements of `source`, one after another, where `mask` is true."""
        if source.dtype is not self.dtype:
            raise DTypeError(f"source must have the dtype of {self._type_text()}, but is {source._type_text()}")
        chosen = ops.broadcast_to(mask, self.shape).ravel()
        # The zero at the front is read where the mask is false, even if `source` is empty.
        padded = ops.concat([ops.zeros(1, source.dtype), source.ravel()])
        places = ops.where(chosen, as_tensor(chosen, dtypes.int64).cumsum(0), 0)
        return ops.where(mask, ops.gather(padded, places, 0).reshape(self.shape), self)

    def masked_scatter_(self, mask: Tensor, source: Tensor) -> Self:
        """`masked_scatter` in place."""
        return self.copy_(self.masked_scatter(mask, source))

    def scatter_(self, dim: int, index: Tensor, src: Tensor | float, *, reduce: str | None = None) -> Self:
        """`scatter` in place. With `reduce`, it adds to the elements or multiplies them."""
        how = "none" if reduce is None else choice("reduce", reduce, ("add", "multiply")).removesuffix("tiply")
        return self.copy_(_scattered(self, dim, index, src, how))

    def scatter_add_(self, dim: int, index: Tensor, src: Tensor) -> Self:
        """Adds `src` in place, where `gather_elements` would read."""
        return self.copy_(_scattered(self, dim, index, src, "add"))

    def fill_diagonal(self, fill_value: float, wrap: bool = False) -> Tensor:
        """Sets the elements whose indices are all equal. With `wrap`, a tall matrix's diagonal starts again below."""
        if self.ndim < 2 or (self.ndim > 2 and any(size != self.shape[0] for size in self.shape)):
            raise ShapeError(f"a diagonal needs a matrix, or more axes of one size, not {self._type_text()}")
        first, *others = (ops.arange(n).reshape(n, *[1] * (self.ndim - 1 - i)) for i, n in enumerate(self.shape))
        first = first % (self.shape[1] + 1) if wrap else first
        on_diagonal = first == others[0]
        for index in others[1:]:
            on_diagonal = on_diagonal & (first == index)
        return ops.where(on_diagonal, ops.fill(self.dtype, (), fill_value), self)

    def fill_diagonal_(self, fill_value: float, wrap: bool = False) -> Self:
        """`fill_diagonal` in place."""
        return self.copy_(self.fill_diagonal(fill_value, wrap))

    def unique(
        self, sorted: bool = True, return_inverse: bool = False, return_counts: bool = False, dim: int | None = None
    ) -> Tensor | tuple[Tensor, ...]:
        """The distinct elements, or slices along `dim`, in order. If asked, also which each one is, and the counts."""
        values, _, inverse, counts = apply_many("onnx.Unique", self, axis=dim, result_count=4)
        inverse = inverse.reshape(self.shape) if dim is None else inverse
        extras = [x for x, is_wanted in ((inverse, return_inverse), (counts, return_counts)) if is_wanted]
        return (values, *extras) if extras else values
