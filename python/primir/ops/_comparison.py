"""Comparisons, tests of elements, and logical and bitwise functions."""

import math

from primir._base import dtype as dtypes
from primir._tensors.apply import apply, as_tensor, promote
from primir._tensors.tensor import Tensor
from primir.ops._arithmetic import add, mul, sub
from primir.ops._operands import Binary, Operand, Unary, floating, floats, operand

__all__ = [
    "BitwiseAnd",
    "BitwiseOr",
    "BitwiseXor",
    "Equal",
    "Greater",
    "GreaterEqual",
    "Invert",
    "IsFinite",
    "IsInf",
    "IsNan",
    "Less",
    "LessEqual",
    "LogicalAnd",
    "LogicalNot",
    "LogicalOr",
    "LogicalXor",
    "NotEqual",
    "bitwise_and",
    "bitwise_left_shift",
    "bitwise_not",
    "bitwise_or",
    "bitwise_right_shift",
    "bitwise_xor",
    "eq",
    "equal",
    "ge",
    "greater",
    "greater_equal",
    "gt",
    "invert",
    "isclose",
    "isfinite",
    "isinf",
    "isnan",
    "le",
    "less",
    "less_equal",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "lt",
    "ne",
    "not_equal",
    "tensor_ge",
    "tensor_gt",
    "tensor_le",
    "tensor_lt",
]


def _ordered(op: str, x: Operand, y: Operand) -> Tensor:
    return apply(op, *(as_tensor(a, dtypes.int8) if a.dtype is dtypes.bool_ else a for a in promote(x, y)))


def _logical(op: str, *values: Operand) -> Tensor:
    return apply(op, *(as_tensor(value, dtypes.bool_) for value in values))


def _bitwise(name: str, x: Operand, y: Operand) -> Tensor:
    a, b = promote(x, y)
    return apply(f"Logical{name}" if a.dtype is dtypes.bool_ else f"Bitwise{name}", a, b)


def equal(input: Operand, other: Operand) -> Tensor:
    """`input == other`."""
    return apply("Equal", *promote(input, other))


def not_equal(input: Operand, other: Operand) -> Tensor:
    """`input != other`."""
    return logical_not(equal(input, other))


def less(input: Operand, other: Operand) -> Tensor:
    """`input < other`."""
    return _ordered("Less", input, other)


def less_equal(input: Operand, other: Operand) -> Tensor:
    """`input <= other`."""
    return _ordered("LessEqual", input, other)


def greater(input: Operand, other: Operand) -> Tensor:
    """`input > other`."""
    return _ordered("Greater", input, other)


def greater_equal(input: Operand, other: Operand) -> Tensor:
    """`input >= other`."""
    return _ordered("GreaterEqual", input, other)


def isclose(input: Tensor, other: Tensor, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> Tensor:
    """Whether `abs(input - other) <= atol + rtol * abs(other)`. An infinity is close only to itself."""
    x, y = floats(input, other)
    gap = apply("Abs", sub(x, y))
    near = logical_and(less_equal(gap, add(mul(apply("Abs", y), rtol), atol)), isfinite(gap))
    close = logical_or(near, equal(x, y))
    return logical_or(close, logical_and(isnan(x), isnan(y))) if equal_nan else close


def isnan(input: Tensor) -> Tensor:
    """Whether an element is not a number."""
    return apply("IsNan", floating(input))


def isinf(input: Tensor) -> Tensor:
    """Whether an element is an infinity."""
    return apply("IsInf", floating(input))


def isfinite(input: Tensor) -> Tensor:
    """Whether an element is neither an infinity nor NaN."""
    return less(apply("Abs", floating(input)), math.inf)


def logical_and(input: Operand, other: Operand) -> Tensor:
    """Whether both are other than zero."""
    return _logical("LogicalAnd", input, other)


def logical_or(input: Operand, other: Operand) -> Tensor:
    """Whether either is other than zero."""
    return _logical("LogicalOr", input, other)


def logical_xor(input: Operand, other: Operand) -> Tensor:
    """Whether exactly one is other than zero."""
    return _logical("LogicalXor", input, other)


def logical_not(input: Tensor) -> Tensor:
    """Whether an element is zero."""
    return _logical("LogicalNot", input)


def bitwise_and(input: Operand, other: Operand) -> Tensor:
    """`input & other`."""
    return _bitwise("And", input, other)


def bitwise_or(input: Operand, other: Operand) -> Tensor:
    """`input | other`."""
    return _bitwise("Or", input, other)


def bitwise_xor(input: Operand, other: Operand) -> Tensor:
    """`input ^ other`."""
    return _bitwise("Xor", input, other)


def invert(x: Tensor) -> Tensor:
    """The same as `bitwise_not`."""
    return bitwise_not(x)


def bitwise_not(input: Tensor) -> Tensor:
    """`~input`."""
    x = operand(input)
    return apply("LogicalNot" if x.dtype is dtypes.bool_ else "Invert", x)


def bitwise_left_shift(input: Operand, other: Operand) -> Tensor:
    """`input << other`."""
    return apply("onnx.BitShift", *promote(input, other), direction="LEFT")


def bitwise_right_shift(input: Operand, other: Operand) -> Tensor:
    """`input >> other`."""
    return apply("onnx.BitShift", *promote(input, other), direction="RIGHT")


eq = equal
ne = not_equal
lt = tensor_lt = less
le = tensor_le = less_equal
gt = tensor_gt = greater
ge = tensor_ge = greater_equal


class Equal(Binary, function=equal):
    """`equal` as a primitive."""


class NotEqual(Binary, function=not_equal):
    """`not_equal` as a primitive."""


class Less(Binary, function=less):
    """`less` as a primitive."""


class LessEqual(Binary, function=less_equal):
    """`less_equal` as a primitive."""


class Greater(Binary, function=greater):
    """`greater` as a primitive."""


class GreaterEqual(Binary, function=greater_equal):
    """`greater_equal` as a primitive."""


class LogicalAnd(Binary, function=logical_and):
    """`logical_and` as a primitive."""


class LogicalOr(Binary, function=logical_or):
    """`logical_or` as a primitive."""


class LogicalXor(Binary, function=logical_xor):
    """`logical_xor` as a primitive."""


class BitwiseAnd(Binary, function=bitwise_and):
    """`bitwise_and` as a primitive."""


class BitwiseOr(Binary, function=bitwise_or):
    """`bitwise_or` as a primitive."""


class BitwiseXor(Binary, function=bitwise_xor):
    """`bitwise_xor` as a primitive."""


class LogicalNot(Unary, function=logical_not):
    """`logical_not` as a primitive."""


class Invert(Unary, function=bitwise_not):
    """`bitwise_not` as a primitive."""


class IsNan(Unary, function=isnan):
    """`isnan` as a primitive."""


class IsInf(Unary, function=isinf):
    """`isinf` as a primitive."""


class IsFinite(Unary, function=isfinite):
    """`isfinite` as a primitive."""
