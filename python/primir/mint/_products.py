"""Products of matrices and vectors."""

from typing import Any

from primir._tensors.tensor import Tensor
from primir._torchlike import functions
from primir.mint._operands import used

__all__ = [
    "addmm", "baddbmm", "bmm", "cdist", "dot", "einsum", "matmul", "mm", "mv", "outer",
]  # fmt: skip


def matmul(input: Tensor, other: Tensor) -> Tensor:
    """The matrix product, with broadcast batches."""
    return functions.matmul(used(input), used(other))


def mm(input: Tensor, mat2: Tensor) -> Tensor:
    """The product of two matrices."""
    return functions.mm(used(input), used(mat2))


def bmm(input: Tensor, mat2: Tensor) -> Tensor:
    """The products of two equally large batches of matrices."""
    return functions.bmm(used(input), used(mat2))


def mv(input: Tensor, vec: Tensor) -> Tensor:
    """The product of a matrix and a vector."""
    return functions.mv(used(input), used(vec))


def dot(input: Tensor, other: Tensor) -> Tensor:
    """The inner product of two vectors."""
    return functions.dot(used(input), used(other))


def outer(input: Tensor, vec2: Tensor) -> Tensor:
    """The products of all pairs of elements of two vectors."""
    return functions.outer(used(input), used(vec2))


def addmm(input: Tensor, mat1: Tensor, mat2: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    """`beta * input + alpha * mm(mat1, mat2)`."""
    return functions.addmm(used(input), used(mat1), used(mat2), beta=beta, alpha=alpha)


def baddbmm(input: Tensor, batch1: Tensor, batch2: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    """`beta * input + alpha * bmm(batch1, batch2)`."""
    return functions.baddbmm(used(input), used(batch1), used(batch2), beta=beta, alpha=alpha)


def einsum(equation: str, *operands: Any) -> Tensor:
    """Sums of products, in Einstein's notation."""
    return functions.einsum(equation, *operands)


def cdist(x1: Tensor, x2: Tensor, p: float = 2.0, compute_mode: str = "use_mm_for_euclid_dist_if_necessary") -> Tensor:
    """The distance of each row of `x1` from each of `x2`."""
    return functions.cdist(used(x1), used(x2), p)
