"""Arithmetic, reductions and products."""

from collections.abc import Sequence

from primir import ops
from primir._base.dtype import Type
from primir._tensors.tensor import Tensor
from primir.numpy._creation import asarray
from primir.ops._arithmetic import clipped
from primir.ops._operands import Operand

__all__ = [
    "abs",
    "absolute",
    "add",
    "arccos",
    "arcsin",
    "arctan",
    "arctan2",
    "around",
    "ceil",
    "clip",
    "cos",
    "cosh",
    "divide",
    "dot",
    "equal",
    "exp",
    "expm1",
    "floor",
    "floor_divide",
    "greater",
    "greater_equal",
    "isfinite",
    "isinf",
    "isnan",
    "less",
    "less_equal",
    "log",
    "log1p",
    "log2",
    "log10",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "matmul",
    "maximum",
    "minimum",
    "mod",
    "multiply",
    "negative",
    "not_equal",
    "outer",
    "power",
    "reciprocal",
    "remainder",
    "round",
    "sign",
    "sin",
    "sinh",
    "sqrt",
    "square",
    "subtract",
    "tan",
    "tanh",
    "tensordot",
    "true_divide",
    "trunc",
]


def _converted(x: Tensor, dtype: Type | None) -> Tensor:
    return x if dtype is None else asarray(x, dtype)


def absolute(x: Operand, dtype: Type | None = None) -> Tensor:
    """`ops.abs`, converted to `dtype`."""
    return _converted(ops.abs(asarray(x)), dtype)


def negative(a: Operand, dtype: Type | None = None) -> Tensor:
    """`ops.neg`, converted to `dtype`."""
    return _converted(ops.neg(asarray(a)), dtype)


def sign(x: Operand, dtype: Type | None = None) -> Tensor:
    """`ops.sign`, converted to `dtype`."""
    return _converted(ops.sign(asarray(x)), dtype)


def square(x: Operand, dtype: Type | None = None) -> Tensor:
    """`ops.square`, converted to `dtype`."""
    return _converted(ops.square(asarray(x)), dtype)


def sqrt(x: Operand, dtype: Type | None = None) -> Tensor:
    """`ops.sqrt`, converted to `dtype`."""
    return _converted(ops.sqrt(asarray(x)), dtype)


def reciprocal(x: Operand, dtype: Type | None = None) -> Tensor:
    """`ops.reciprocal`, converted to `dtype`."""
    return _converted(ops.reciprocal(asarray(x)), dtype)


def exp(x: Operand, dtype: Type | None = None) -> Tensor:
    """`ops.exp`, converted to `dtype`."""
    return _converted(ops.exp(asarray(x)), dtype)


def expm1(x: Operand, dtype: Type | None = None) -> Tensor:
    """`ops.expm1`, converted to `dtype`."""
    return _converted(ops.expm1(asarray(x)), dtype)


def log(x: Operand, dtype: Type | None = None) -> Tensor:
    """`ops.log`, converted to `dtype`."""
    return _converted(ops.log(asarray(x)), dtype)


def log2(x: Operand, dtype: Type | None = None) -> Tensor:
    """`ops.log2`, converted to `dtype`."""
    return _converted(ops.log2(asarray(x)), dtype)


def log10(x: Operand, dtype: Type | None = None) -> Tensor:
    """`ops.log10`, converted to `dtype`."""
    return _converted(ops.log10(asarray(x)), dtype)


def log1p(x: Operand, dtype: Type | None = None) -> Tensor:
    """`ops.log1p`, converted to `dtype`."""
    return _converted(ops.log1p(asarray(x)), dtype)


def sin(x: Operand, dtype: Type | None = None) -> Tensor:
    """`ops.sin`, converted to `dtype`."""
    return _converted(ops.sin(asarray(x)), dtype)


def cos(x: Operand, dtype: Type | None = None) -> Tensor:
    """`ops.cos`, converted to `dtype`."""
    return _converted(ops.cos(asarray(x)), dtype)


def tan(x: Operand, dtype: Type | None = None) -> Tensor:
    """`ops.tan`, converted to `dtype`."""
    return _converted(ops.tan(asarray(x)), dtype)


def arcsin(x: Operand, dtype: Type | None = None) -> Tensor:
    """`ops.arcsin`, converted to `dtype`."""
    return _converted(ops.arcsin(asarray(x)), dtype)


def arccos(input: Operand, dtype: Type | None = None) -> Tensor:
    """`ops.arccos`, converted to `dtype`."""
    return _converted(ops.arccos(asarray(input)), dtype)


def arctan(x: Operand, dtype: Type | None = None) -> Tensor:
    """`ops.arctan`, converted to `dtype`."""
    return _converted(ops.arctan(asarray(x)), dtype)


def sinh(x: Operand, dtype: Type | None = None) -> Tensor:
    """`ops.sinh`, converted to `dtype`."""
    return _converted(ops.sinh(asarray(x)), dtype)


def cosh(x: Operand, dtype: Type | None = None) -> Tensor:
    """`ops.cosh`, converted to `dtype`."""
    return _converted(ops.cosh(asarray(x)), dtype)


def tanh(x: Operand, dtype: Type | None = None) -> Tensor:
    """`ops.tanh`, converted to `dtype`."""
    return _converted(ops.tanh(asarray(x)), dtype)


def floor(x: Operand, dtype: Type | None = None) -> Tensor:
    """`ops.floor`, converted to `dtype`."""
    return _converted(ops.floor(asarray(x)), dtype)


def ceil(x: Operand, dtype: Type | None = None) -> Tensor:
    """`ops.ceil`, converted to `dtype`."""
    return _converted(ops.ceil(asarray(x)), dtype)


def trunc(x: Operand, dtype: Type | None = None) -> Tensor:
    """`ops.trunc`, converted to `dtype`."""
    return _converted(ops.trunc(asarray(x)), dtype)


def isnan(x: Operand, dtype: Type | None = None) -> Tensor:
    """`ops.isnan`, converted to `dtype`."""
    return _converted(ops.isnan(asarray(x)), dtype)


def isinf(x: Operand, dtype: Type | None = None) -> Tensor:
    """`ops.isinf`, converted to `dtype`."""
    return _converted(ops.isinf(asarray(x)), dtype)


def isfinite(x: Operand, dtype: Type | None = None) -> Tensor:
    """`ops.isfinite`, converted to `dtype`."""
    return _converted(ops.isfinite(asarray(x)), dtype)


def logical_not(a: Operand, dtype: Type | None = None) -> Tensor:
    """`ops.logical_not`, converted to `dtype`."""
    return _converted(ops.logical_not(asarray(a)), dtype)


def add(x1: Operand, x2: Operand, dtype: Type | None = None) -> Tensor:
    """`ops.add`, converted to `dtype`."""
    return _converted(ops.add(x1 if isinstance(x2, Tensor) else asarray(x1), x2), dtype)


def subtract(x1: Operand, x2: Operand, dtype: Type | None = None) -> Tensor:
    """`ops.sub`, converted to `dtype`."""
    return _converted(ops.sub(x1 if isinstance(x2, Tensor) else asarray(x1), x2), dtype)


def multiply(x1: Operand, x2: Operand, dtype: Type | None = None) -> Tensor:
    """`ops.mul`, converted to `dtype`."""
    return _converted(ops.mul(x1 if isinstance(x2, Tensor) else asarray(x1), x2), dtype)


def divide(x1: Operand, x2: Operand, dtype: Type | None = None) -> Tensor:
    """`ops.div`, converted to `dtype`."""
    return _converted(ops.div(x1 if isinstance(x2, Tensor) else asarray(x1), x2), dtype)


def floor_divide(x1: Operand, x2: Operand, dtype: Type | None = None) -> Tensor:
    """`ops.floor_div`, converted to `dtype`."""
    return _converted(ops.floor_div(x1 if isinstance(x2, Tensor) else asarray(x1), x2), dtype)


def remainder(x1: Operand, x2: Operand, dtype: Type | None = None) -> Tensor:
    """`ops.remainder`, converted to `dtype`."""
    return _converted(ops.remainder(x1 if isinstance(x2, Tensor) else asarray(x1), x2), dtype)


def power(x1: Operand, x2: Operand, dtype: Type | None = None) -> Tensor:
    """`ops.pow`, converted to `dtype`."""
    return _converted(ops.pow(x1 if isinstance(x2, Tensor) else asarray(x1), x2), dtype)


def maximum(x1: Operand, x2: Operand, dtype: Type | None = None) -> Tensor:
    """`ops.maximum`, converted to `dtype`."""
    return _converted(ops.maximum(x1 if isinstance(x2, Tensor) else asarray(x1), x2), dtype)


def minimum(x1: Operand, x2: Operand, dtype: Type | None = None) -> Tensor:
    """`ops.minimum`, converted to `dtype`."""
    return _converted(ops.minimum(x1 if isinstance(x2, Tensor) else asarray(x1), x2), dtype)


def arctan2(x1: Operand, x2: Operand, dtype: Type | None = None) -> Tensor:
    """`ops.atan2`, converted to `dtype`."""
    return _converted(ops.atan2(x1 if isinstance(x2, Tensor) else asarray(x1), x2), dtype)


def equal(x1: Operand, x2: Operand, dtype: Type | None = None) -> Tensor:
    """`ops.equal`, converted to `dtype`."""
    return _converted(ops.equal(x1 if isinstance(x2, Tensor) else asarray(x1), x2), dtype)


def not_equal(x1: Operand, x2: Operand, dtype: Type | None = None) -> Tensor:
    """`ops.not_equal`, converted to `dtype`."""
    return _converted(ops.not_equal(x1 if isinstance(x2, Tensor) else asarray(x1), x2), dtype)


def less(x1: Operand, x2: Operand, dtype: Type | None = None) -> Tensor:
    """`ops.less`, converted to `dtype`."""
    return _converted(ops.less(x1 if isinstance(x2, Tensor) else asarray(x1), x2), dtype)


def less_equal(x1: Operand, x2: Operand, dtype: Type | None = None) -> Tensor:
    """`ops.less_equal`, converted to `dtype`."""
    return _converted(ops.less_equal(x1 if isinstance(x2, Tensor) else asarray(x1), x2), dtype)


def greater(x1: Operand, x2: Operand, dtype: Type | None = None) -> Tensor:
    """`ops.greater`, converted to `dtype`."""
    return _converted(ops.greater(x1 if isinstance(x2, Tensor) else asarray(x1), x2), dtype)


def greater_equal(x1: Operand, x2: Operand, dtype: Type | None = None) -> Tensor:
    """`ops.greater_equal`, converted to `dtype`."""
    return _converted(ops.greater_equal(x1 if isinstance(x2, Tensor) else asarray(x1), x2), dtype)


def logical_and(x1: Operand, x2: Operand, dtype: Type | None = None) -> Tensor:
    """`ops.logical_and`, converted to `dtype`."""
    return _converted(ops.logical_and(x1 if isinstance(x2, Tensor) else asarray(x1), x2), dtype)


def logical_or(x1: Operand, x2: Operand, dtype: Type | None = None) -> Tensor:
    """`ops.logical_or`, converted to `dtype`."""
    return _converted(ops.logical_or(x1 if isinstance(x2, Tensor) else asarray(x1), x2), dtype)


def logical_xor(x1: Operand, x2: Operand, dtype: Type | None = None) -> Tensor:
    """`ops.logical_xor`, converted to `dtype`."""
    return _converted(ops.logical_xor(x1 if isinstance(x2, Tensor) else asarray(x1), x2), dtype)


abs = absolute
true_divide = divide
mod = remainder


def clip(x: Tensor, xmin: Operand | None, xmax: Operand | None, dtype: Type | None = None) -> Tensor:
    """Limits the elements to a range."""
    return _converted(clipped(x, xmin, xmax, "shares"), dtype)


def around(a: Tensor, decimals: int = 0) -> Tensor:
    """Rounds, with halves going to the even neighbour."""
    return ops.round(a, decimals=decimals)


round = around


def matmul(x1: Tensor, x2: Tensor, dtype: Type | None = None) -> Tensor:
    """The matrix product, with leading axes broadcast."""
    return _converted(ops.matmul(x1, x2), dtype)


def tensordot(a: Tensor, b: Tensor, axes: int | Sequence[int | Sequence[int]] = 2) -> Tensor:
    """Sums products over paired axes: those listed for each, or the last `axes` of `a` and the first of `b`."""
    return ops.tensor_dot(a, b, axes)


def dot(a: Tensor, b: Tensor) -> Tensor:
    """Sums products over the last axis of `a` and the last but one, or the only one, of `b`."""
    if a.ndim == 0 or b.ndim == 0:
        return a * b
    return ops.matmul(a, b) if b.ndim <= 2 else tensordot(a, b, (a.ndim - 1, b.ndim - 2))


def outer(a: Tensor, b: Tensor) -> Tensor:
    """The product of each element of `a` with each of `b`, as a matrix."""
    return ops.outer(ops.ravel(a), ops.ravel(b))
