"""Comparisons, and logic on bools and bits."""

from collections.abc import Callable
from typing import Any

from primir._base import dtype as dtypes
from primir._base.errors import DTypeError
from primir._tensors.apply import apply, as_tensor
from primir._tensors.tensor import Tensor
from primir._torchlike.operands import Operand, needs_one_dtype, promoted
from primir._tracing.control import cond
from primir._tracing.size import all_of
from primir.ops import _names as ops

__all__ = [
    "allclose", "bitwise_and", "bitwise_left_shift", "bitwise_not", "bitwise_or", "bitwise_right_shift", "bitwise_xor",
    "eq", "equal", "ge", "greater", "greater_equal", "gt", "isclose", "isfinite", "isin", "isinf", "isnan", "isneginf",
    "isposinf", "le", "less", "less_equal", "logical_and", "logical_not", "logical_or", "logical_xor", "lt", "ne",
    "not_equal",
]  # fmt: skip

Binary = Callable[[Operand, Operand], Tensor]


def _ordering(op: str) -> Binary:
    def _function(input: Operand, other: Operand) -> Tensor:
        pair = promoted(input, other)
        return apply(op, *(as_tensor(x, dtypes.int32) if x.dtype is dtypes.bool_ else x for x in pair))

    return _function


def _logical(op: str) -> Binary:
    def _function(input: Operand, other: Operand) -> Tensor:
        return apply(op, as_tensor(input, dtypes.bool_), as_tensor(other, dtypes.bool_))

    return _function


def _bitwise(name: str) -> Binary:
    def _function(input: Operand, other: Operand) -> Tensor:
        a, b = promoted(input, other)
        return apply(("Logical" if a.dtype is dtypes.bool_ else "Bitwise") + name, a, b)

    return _function


lt, le, gt, ge = less, less_equal, greater, greater_equal = tuple(
    map(_ordering, ("Less", "LessEqual", "Greater", "GreaterEqual"))
)
logical_and, logical_or, logical_xor = map(_logical, ("LogicalAnd", "LogicalOr", "LogicalXor"))
bitwise_and, bitwise_or, bitwise_xor = map(_bitwise, ("And", "Or", "Xor"))


def eq(input: Operand, other: Operand) -> Tensor:
    return apply("Equal", *promoted(input, other))


def ne(input: Operand, other: Operand) -> Tensor:
    return apply("LogicalNot", eq(input, other))


def logical_not(input: Tensor) -> Tensor:
    return apply("LogicalNot", as_tensor(input, dtypes.bool_))


def bitwise_not(input: Tensor) -> Tensor:
    return apply("LogicalNot" if input.dtype is dtypes.bool_ else "Invert", input)


def _integers(a: Operand, b: Operand) -> list[Tensor]:
    pair = promoted(a, b)
    if not pair[0].dtype.is_integer:
        raise DTypeError(f"only integers can be shifted, not {pair[0].dtype.name}")
    return pair


def bitwise_left_shift(input: Operand, other: Operand) -> Tensor:
    return ops.bitwise_left_shift(*_integers(input, other))


def bitwise_right_shift(input: Operand, other: Operand) -> Tensor:
    return ops.bitwise_right_shift(*_integers(input, other))


def isnan(input: Tensor) -> Tensor:
    return apply("IsNan", input) if input.dtype.is_floating_point else ne(input, input)


def isinf(input: Tensor) -> Tensor:
    return apply("IsInf", input) if input.dtype.is_floating_point else ne(input, input)


def isposinf(input: Tensor) -> Tensor:
    return eq(input, float("inf"))


def isneginf(input: Tensor) -> Tensor:
    return eq(input, -float("inf"))


def isfinite(input: Tensor) -> Tensor:
    return logical_not(logical_or(isnan(input), isinf(input)))


def isclose(input: Tensor, other: Tensor, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> Tensor:
    needs_one_dtype(input, other)
    return ops.isclose(input, other, rtol, atol, equal_nan)


def allclose(input: Tensor, other: Tensor, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> Any:
    return ops.all(isclose(input, other, rtol, atol, equal_nan))._truth()


def equal(input: Tensor, other: Tensor) -> Any:
    """One bool, for the shapes and all the elements."""
    fits = input.ndim == other.ndim and all_of(a == b for a, b in zip(input.shape, other.shape, strict=True))
    return cond(fits, lambda: ops.all(eq(input, other))._truth(), lambda: False)


def isin(elements: Operand, test_elements: Operand, *, assume_unique: bool = False, invert: bool = False) -> Tensor:
    x, tests = promoted(elements, test_elements)
    found = ops.any(eq(ops.expand_dims(x, -1), ops.ravel(tests)), -1)
    return logical_not(found) if invert else found


not_equal = ne
