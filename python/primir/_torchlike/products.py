"""Products of matrices and vectors. Their operands are never promoted."""

from collections.abc import Sequence
from typing import Any

from primir._base import dtype as dtypes
from primir._base.dtype import Type
from primir._base.errors import DTypeError, UnsupportedError
from primir._tensors.apply import apply, as_tensor
from primir._tensors.tensor import Tensor
from primir._torchlike import layout
from primir._torchlike.arithmetic import add, mul, sub
from primir._torchlike.comparison import ge
from primir._torchlike.operands import needs_one_dtype, needs_rank, needs_shape, position, widened
from primir._torchlike.reductions import sum, vector_norm
from primir._torchlike.shapes import unsqueeze
from primir._tracing.size import proves, require
from primir._tracing.trace import current
from primir.ops import _names as ops
from primir.ops._reshaping import require_broadcast

__all__ = [
    "addmm", "baddbmm", "bmm", "cdist", "cross", "dot", "einsum", "inner", "matmul", "mm", "mv", "outer", "tensordot",
    "trace", "vdot",
]  # fmt: skip


def matmul(input: Tensor, other: Tensor) -> Tensor:
    needs_one_dtype(input, other)
    if input.dtype is dtypes.bool_:
        raise DTypeError("bools cannot be multiplied as matrices")
    if input.dtype.is_floating_point:
        return apply("onnx.MatMul", input, other)
    return as_tensor(apply("onnx.MatMul", widened(input), widened(other)), input.dtype)


def _of_ranks(a: Tensor, first: int, b: Tensor, second: int) -> Tensor:
    needs_rank(a, first, name="the first operand")
    needs_rank(b, second, name="the second operand")
    return matmul(a, b)


def mm(input: Tensor, mat2: Tensor) -> Tensor:
    return _of_ranks(input, 2, mat2, 2)


def mv(input: Tensor, vec: Tensor) -> Tensor:
    return _of_ranks(input, 2, vec, 1)


def dot(input: Tensor, tensor: Tensor) -> Tensor:
    return _of_ranks(input, 1, tensor, 1)


def vdot(input: Tensor, other: Tensor) -> Tensor:
    return dot(input, other)


def trace(input: Tensor) -> Tensor:
    needs_rank(input, 2)
    return sum(ops.diagonal(input))


def cross(input: Tensor, other: Tensor, dim: int | None = None) -> Tensor:
    """By default along the first axis of size 3."""
    needs_one_dtype(input, other)
    needs_rank(other, input.ndim, name="the second operand")
    axis = next((i for i, size in enumerate(input.shape) if size == 3), 0) if dim is None else position(dim, input.ndim)
    for x in (input, other):
        require(x.ndim > 0 and x.shape[axis] == 3, f"dim {axis} of {x._type_text()} must have size 3")
    (a1, a2), (b1, b2) = ([ops.roll(x, -shift, axis) for shift in (1, 2)] for x in (input, other))
    return sub(mul(a1, b2), mul(a2, b1))


def bmm(input: Tensor, mat2: Tensor) -> Tensor:
    for a, b in zip(input.shape[:-2], mat2.shape[:-2], strict=False):
        require(a == b, f"the batches must be equally large, but are {a} and {b}")
    return _of_ranks(input, 3, mat2, 3)


def outer(input: Tensor, vec2: Tensor) -> Tensor:
    needs_rank(input, 1)
    needs_rank(vec2, 1, name="vec2")
    return mul(unsqueeze(input, 1), vec2)


def inner(input: Tensor, other: Tensor) -> Tensor:
    return tensordot(input, other, ([-1], [-1])) if input.ndim and other.ndim else mul(input, other)


def tensordot(a: Tensor, b: Tensor, dims: Any = 2) -> Tensor:
    needs_one_dtype(a, b)
    return ops.tensor_dot(a, b, dims)


def _plus(input: Tensor, product: Tensor, beta: float, alpha: float) -> Tensor:
    needs_one_dtype(input, product)
    require_broadcast(input, product.shape)
    scaled = product if proves(alpha == 1) else mul(product, as_tensor(alpha, product.dtype))
    if proves(beta == 0):
        return scaled
    return add(scaled, input if proves(beta == 1) else mul(input, as_tensor(beta, input.dtype)))


def addmm(input: Tensor, mat1: Tensor, mat2: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    return _plus(input, mm(mat1, mat2), beta, alpha)


def baddbmm(input: Tensor, batch1: Tensor, batch2: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    return _plus(input, bmm(batch1, batch2), beta, alpha)


def einsum(equation: str, *operands: Any) -> Tensor:
    if not isinstance(equation, str):
        raise UnsupportedError("einsum is supported only with an equation")
    tensors = operands[0] if len(operands) == 1 and isinstance(operands[0], Sequence) else operands
    result = ops.einsum(equation, *tensors)
    if len(tensors) == 1 and current.trace is not None:
        terms, arrow, kept = equation.replace(" ", "").partition("->")
        if set(terms) <= set(kept) if arrow else result.ndim == tensors[0].ndim:  # Without a sum, it is a view.
            result = layout.perhaps_sharing(result, tensors[0], is_dense=False)
    return result


def cdist(x1: Tensor, x2: Tensor, p: float = 2.0, compute_mode: str | None = None) -> Tensor:
    needs_one_dtype(x1, x2)
    require(x1.ndim >= 2 and x2.ndim >= 2, f"matrices are needed, not {x1._type_text()} and {x2._type_text()}")
    require(x1.shape[-1] == x2.shape[-1], f"the rows of {x1._type_text()} and {x2._type_text()} differ in length")
    return vector_norm(sub(unsqueeze(x1, -2), unsqueeze(x2, -3)), p, -1)


def grouped_mm(
    input: Tensor, mat2: Tensor, offs: Tensor | None = None, bias: Tensor | None = None, out_dtype: Type | None = None
) -> Tensor:
    """The rows before `offs[i]` that no earlier matrix has taken are multiplied by `mat2[i]`."""
    if offs is None or bias is not None or out_dtype not in (None, input.dtype) or (input.ndim, mat2.ndim) != (2, 3):
        raise UnsupportedError("a grouped product is supported only for a matrix, a batch of them, and offsets")
    needs_shape(offs, mat2.shape[:1], "the offsets")
    groups = sum(ge(unsqueeze(ops.arange(input.shape[0]), 1), offs[:-1]), 1, True)
    return apply("onnx.Squeeze", apply("onnx.GroupedMatMul", input, mat2, groups), (1,))
