"""Element-wise functions of several operands."""

from typing import Any

from primir._tensors.tensor import Tensor
from primir._torchlike import functions
from primir._torchlike.operands import Operand
from primir.mint._operands import alike, used

__all__ = [
    "add", "addcmul", "allclose", "arctan2", "atan2", "bitwise_and", "bitwise_or", "bitwise_xor", "clamp", "clip",
    "div", "divide", "eq", "equal", "floor_divide", "fmod", "ge", "greater", "greater_equal", "gt", "isclose", "le",
    "lerp", "less", "less_equal", "logaddexp", "logical_and", "logical_or", "logical_xor", "lt", "maximum", "minimum",
    "mul", "ne", "not_equal", "pow", "remainder", "sub", "where", "xlogy",
]  # fmt: skip


def add(input: Operand, other: Operand, *, alpha: float = 1) -> Tensor:
    """`input + alpha * other`."""
    return functions.add(*alike(input, other), alpha=alpha)


def sub(input: Operand, other: Operand, *, alpha: float = 1) -> Tensor:
    """`input - alpha * other`."""
    return functions.sub(*alike(input, other), alpha=alpha)


def mul(input: Operand, other: Operand) -> Tensor:
    """The product. A tensor of rank 0 does not widen a larger one of its kind."""
    return functions.mul(used(input), used(other))


def div(input: Operand, other: Operand, *, rounding_mode: str | None = None) -> Tensor:
    """The quotient, as a float or rounded by `"floor"` or `"trunc"`."""
    return functions.div(used(input), used(other), rounding_mode=rounding_mode)


def divide(input: Operand, other: Operand, *, rounding_mode: str | None = None) -> Tensor:
    """The same as `div`."""
    return div(input, other, rounding_mode=rounding_mode)


def floor_divide(input: Operand, other: Operand) -> Tensor:
    """The quotient, rounded down."""
    return functions.floor_divide(*alike(input, other))


def remainder(input: Operand, other: Operand) -> Tensor:
    """The remainder with the sign of `other`."""
    return functions.remainder(*alike(input, other))


def fmod(input: Tensor, other: Operand) -> Tensor:
    """The remainder with the sign of `input`."""
    return functions.fmod(*alike(input, other))


def pow(input: Operand, exponent: Operand) -> Tensor:
    """The power."""
    return functions.pow(*alike(input, exponent))


def maximum(input: Operand, other: Operand) -> Tensor:
    """The larger of each pair."""
    return functions.maximum(*alike(input, other))


def minimum(input: Operand, other: Operand) -> Tensor:
    """The smaller of each pair."""
    return functions.minimum(*alike(input, other))


def clamp(input: Tensor, min: Operand | None = None, max: Operand | None = None) -> Tensor:
    """Keeps the elements between the bounds."""
    return functions.clamp(*alike(input, min, max))


def clip(input: Tensor, min: Operand | None = None, max: Operand | None = None) -> Tensor:
    """The same as `clamp`."""
    return clamp(input, min, max)


def lerp(input: Tensor, end: Tensor, weight: Operand) -> Tensor:
    """`input + weight * (end - input)`."""
    return functions.lerp(*alike(input, end, weight))


def addcmul(input: Tensor, tensor1: Tensor, tensor2: Tensor, *, value: float = 1) -> Tensor:
    """`input + value * tensor1 * tensor2`."""
    return functions.addcmul(*alike(input, tensor1, tensor2), value=value)


def atan2(input: Tensor, other: Tensor) -> Tensor:
    """The angle of the point (`other`, `input`)."""
    return functions.atan2(*alike(input, other))


def arctan2(input: Tensor, other: Tensor) -> Tensor:
    """The same as `atan2`."""
    return atan2(input, other)


def logaddexp(input: Tensor, other: Tensor) -> Tensor:
    """`log(exp(input) + exp(other))`, without overflow."""
    return functions.logaddexp(*alike(input, other))


def xlogy(input: Operand, other: Operand) -> Tensor:
    """`input * log(other)`, and 0 where `input` is 0."""
    return functions.xlogy(*alike(input, other))


def eq(input: Operand, other: Operand) -> Tensor:
    """Where they are equal."""
    return functions.eq(*alike(input, other))


def ne(input: Operand, other: Operand) -> Tensor:
    """Where they differ."""
    return functions.ne(*alike(input, other))


def not_equal(input: Operand, other: Operand) -> Tensor:
    """The same as `ne`."""
    return ne(input, other)


def less(input: Operand, other: Operand) -> Tensor:
    """Where `input < other`."""
    return functions.less(*alike(input, other))


def lt(input: Operand, other: Operand) -> Tensor:
    """The same as `less`."""
    return less(input, other)


def less_equal(input: Operand, other: Operand) -> Tensor:
    """Where `input <= other`."""
    return functions.less_equal(*alike(input, other))


def le(input: Operand, other: Operand) -> Tensor:
    """The same as `less_equal`."""
    return less_equal(input, other)


def greater(input: Operand, other: Operand) -> Tensor:
    """Where `input > other`."""
    return functions.greater(*alike(input, other))


def gt(input: Operand, other: Operand) -> Tensor:
    """The same as `greater`."""
    return greater(input, other)


def greater_equal(input: Operand, other: Operand) -> Tensor:
    """Where `input >= other`."""
    return functions.greater_equal(*alike(input, other))


def ge(input: Operand, other: Operand) -> Tensor:
    """The same as `greater_equal`."""
    return greater_equal(input, other)


def isclose(input: Tensor, other: Tensor, rtol: float = 1e-05, atol: float = 1e-08, equal_nan: bool = False) -> Tensor:
    """Where they differ by at most `atol + rtol * abs(other)`."""
    return functions.isclose(input, other, rtol, atol, equal_nan)


def allclose(input: Tensor, other: Tensor, rtol: float = 1e-05, atol: float = 1e-08, equal_nan: bool = False) -> Any:
    """Whether `isclose` holds everywhere."""
    return functions.allclose(input, other, rtol, atol, equal_nan)


def equal(input: Tensor, other: Tensor) -> Any:
    """Whether the shapes and all the elements are equal."""
    return functions.equal(*alike(input, other))


def logical_and(input: Operand, other: Operand) -> Tensor:
    """Where both are true."""
    return functions.logical_and(input, other)


def logical_or(input: Operand, other: Operand) -> Tensor:
    """Where either is true."""
    return functions.logical_or(input, other)


def logical_xor(input: Operand, other: Operand) -> Tensor:
    """Where exactly one is true."""
    return functions.logical_xor(input, other)


def bitwise_and(input: Tensor, other: Operand) -> Tensor:
    """The bits that both have."""
    return functions.bitwise_and(*alike(input, other))


def bitwise_or(input: Tensor, other: Operand) -> Tensor:
    """The bits that either has."""
    return functions.bitwise_or(*alike(input, other))


def bitwise_xor(input: Tensor, other: Operand) -> Tensor:
    """The bits that exactly one has."""
    return functions.bitwise_xor(*alike(input, other))


def where(condition: Tensor, input: Operand | None = None, other: Operand | None = None) -> Any:
    """`input` where the condition holds and `other` elsewhere. Without those, the indices where it holds."""
    return functions.where(condition, *alike(input, other))
