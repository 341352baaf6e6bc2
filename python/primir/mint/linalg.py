"""Norms."""

from typing import Any

from primir._base.dtype import Type
from primir._tensors.tensor import Tensor
from primir._torchlike import reductions
from primir._torchlike.operands import Dims

__all__ = [
    "norm", "vector_norm",
]  # fmt: skip


def norm(A: Tensor, ord: Any = None, dim: Dims = None, keepdim: bool = False, *, dtype: Type | None = None) -> Tensor:  # noqa: N803
    """A norm of vectors, or the Frobenius norm of matrices."""
    return reductions.linalg_norm(A, ord, dim, keepdim, dtype=dtype)


def vector_norm(
    x: Tensor, ord: float = 2, dim: Dims = None, keepdim: bool = False, *, dtype: Type | None = None
) -> Tensor:
    """The `ord`-norm of the elements along `dim`."""
    return reductions.vector_norm(x, ord, dim, keepdim, dtype=dtype)
