"""Element-wise arithmetic on operands that broadcast and are converted to one dtype."""

import functools
import math
from collections.abc import Sequence
from typing import Any

from primir._base import dtype as dtypes
from primir._base.errors import UsageError
from primir._tensors.apply import apply, as_product, as_tensor, promote
from primir._tensors.own_gradient import is_differentiating
from primir._tensors.tensor import Tensor
from primir.ops._operands import Binary, Operand, apply_widened, choice, floating, floats, operand
from primir.ops._unary import trunc
from primir.ops.primitive import Primitive

__all__ = [
    "Add",
    "AddN",
    "Atan2",
    "Div",
    "DivNoNan",
    "FloorDiv",
    "FloorMod",
    "Maximum",
    "Minimum",
    "Mod",
    "Mul",
    "Pow",
    "RealDiv",
    "SquaredDifference",
    "Sub",
    "TensorAdd",
    "TruncateDiv",
    "Xlogy",
    "add",
    "addcdiv",
    "addcmul",
    "addn",
    "arctan2",
    "atan2",
    "clamp",
    "clip",
    "clip_by_value",
    "div",
    "divide",
    "floor_div",
    "floor_divide",
    "floor_mod",
    "floordiv",
    "floormod",
    "fmod",
    "hypot",
    "lerp",
    "logaddexp",
    "logit",
    "maximum",
    "minimum",
    "mul",
    "multiply",
    "pow",
    "pows",
    "real_div",
    "remainder",
    "squared_difference",
    "sub",
    "subtract",
    "tensor_add",
    "tensor_div",
    "tensor_floordiv",
    "tensor_mod",
    "tensor_mul",
    "tensor_pow",
    "tensor_sub",
    "true_divide",
    "truncate_div",
    "xlogy",
]


def _numeric(op: str, x: Operand, y: Operand, **attrs: object) -> Tensor:
    """Bools count as 0 and 1, and give a bool again."""
    a, b = promote(x, y)
    if a.dtype is dtypes.bool_:
        return apply_widened(op, dtypes.int8, a, as_tensor(b, dtypes.int8), **attrs)
    return apply(op, a, b, **attrs)


def add(input: Operand, other: Operand) -> Tensor:
    """`input + other`."""
    return _numeric("Add", input, other)


def sub(input: Operand, other: Operand) -> Tensor:
    """`input - other`."""
    return _numeric("Sub", input, other)


def subtract(input: Operand, other: Operand, *, alpha: float = 1) -> Tensor:
    """`input - alpha * other`."""
    return sub(input, _scaled(other, alpha))


def mul(input: Operand, other: Operand) -> Tensor:
    """`input * other`."""
    return as_product(_numeric("Mul", input, other), input, other)


def _scaled(x: Operand, factor: Operand) -> Operand:
    return x if type(factor) in (int, float) and factor == 1 else mul(x, factor)


def div(input: Operand, other: Operand, *, rounding_mode: str | None = None) -> Tensor:
    """`input / other`, which for integers is float32 unless it is rounded by 'floor' or 'trunc'."""
    if choice("rounding_mode", rounding_mode, (None, "floor", "trunc")) is None:
        return as_product(apply("onnx.Div", *floats(input, other)), input, other)
    return floor_divide(input, other) if rounding_mode == "floor" else truncate_div(input, other)


def true_divide(dividend: Operand, divisor: Operand) -> Tensor:
    """`dividend / divisor`."""
    return div(dividend, divisor)


def real_div(x: Operand, y: Operand) -> Tensor:
    """`x / y` in the dtype of the operands, so that integers are truncated."""
    return _numeric("onnx.Div", x, y)


def truncate_div(x: Operand, y: Operand) -> Tensor:
    """`x / y`, rounded towards zero."""
    return trunc(real_div(x, y))


def floor_divide(input: Operand, other: Operand) -> Tensor:
    """`input // other`."""
    return _numeric("FloorDiv", input, other)


def floor_div(x: Operand, y: Operand) -> Tensor:
    """`x // y`."""
    return floor_divide(x, y)


def remainder(input: Operand, other: Operand) -> Tensor:
    """`input % other`, with the sign of `other`."""
    return _numeric("onnx.Mod", input, other)


def floor_mod(x: Operand, y: Operand) -> Tensor:
    """`x % y`, with the sign of `y`."""
    return remainder(x, y)


def fmod(input: Operand, other: Operand) -> Tensor:
    """The remainder with the sign of `input`."""
    return _numeric("onnx.Mod", input, other, fmod=True)


def pow(input: Operand, exponent: Operand) -> Tensor:
    """`input ** exponent`."""
    base, power = promote(input, exponent)
    if type(exponent) in (int, float) and exponent == 2:
        return mul(base, base)
    if base.dtype.is_floating_point or base.dtype in (dtypes.int32, dtypes.int64):
        return apply("Pow", base, power)
    return apply_widened("Pow", dtypes.int64, base, as_tensor(power, dtypes.int64))


def maximum(input: Operand, other: Operand) -> Tensor:
    """The larger of each pair."""
    return _numeric("Maximum", input, other)


def minimum(input: Operand, other: Operand) -> Tensor:
    """The smaller of each pair."""
    return _numeric("Minimum", input, other)


def addn(x: Sequence[Tensor]) -> Tensor:
    """The sum of a list of tensors."""
    if not isinstance(x, tuple | list) or not x:
        raise UsageError(f"a list of one tensor or more is needed, not {x!r}")
    return as_tensor(functools.reduce(add, x))


def addcmul(input: Tensor, tensor1: Tensor, tensor2: Tensor, value: Operand = 1) -> Tensor:
    """`input + value * tensor1 * tensor2`."""
    return add(input, _scaled(mul(tensor1, tensor2), value))


def addcdiv(input: Tensor, tensor1: Tensor, tensor2: Tensor, value: Operand = 1) -> Tensor:
    """`input + value * tensor1 / tensor2`."""
    return add(input, _scaled(div(tensor1, tensor2), value))


def lerp(input: Tensor, end: Tensor, weight: Operand) -> Tensor:
    """`input + weight * (end - input)`."""
    return add(input, mul(sub(end, input), weight))


def squared_difference(input: Operand, other: Operand) -> Tensor:
    """`(input - other) ** 2`."""
    return pow(sub(input, other), 2)


def xlogy(input: Operand, other: Operand) -> Tensor:
    """`input * log(other)`, and 0 where `input` is 0."""
    x, y, zero, one, infinity = floats(input, other, 0, 1, math.inf)
    has_logarithm = apply("LogicalAnd", apply("Greater", y, zero), apply("Less", y, infinity))
    is_moot = apply("LogicalAnd", apply("Equal", x, zero), apply("LogicalNot", has_logarithm))
    return mul(x, apply("Log", apply("Where", is_moot, one, y)))


def logaddexp(input: Operand, other: Operand) -> Tensor:
    """`log(exp(input) + exp(other))`, without overflow."""
    x, y, zero = floats(input, other, 0)
    # Equal infinities have no difference.
    gap = apply("Where", apply("Equal", x, y), zero, sub(minimum(x, y), maximum(x, y)))
    return add(maximum(x, y), apply("Softplus", gap))


def hypot(input: Operand, other: Operand) -> Tensor:
    """`sqrt(input ** 2 + other ** 2)`."""
    x, y = floats(input, other)
    wide = [pow(as_tensor(side, dtypes.float64), 2) for side in (x, y)]  # The squares may overflow.
    return as_tensor(apply("Sqrt", add(*wide)), x.dtype)


def logit(input: Tensor, eps: float | None = None) -> Tensor:
    """`log(input / (1 - input))`. With `eps`, the input is first held that far from 0 and 1."""
    x = floating(input if eps is None else clamp(input, eps, 1 - eps))
    return sub(apply("Log", x), apply("Log1p", apply("Neg", x)))


def atan2(input: Operand, other: Operand) -> Tensor:
    """The angle of the point (`other`, `input`), from -pi to pi."""
    return apply("Atan2", *floats(input, other))


def clipped(input: Tensor, min: Operand | None, max: Operand | None, on_bounds: str) -> Tensor:
    """An element on a bound 'keeps' its gradient or 'shares' it with the bound."""
    if min is None and max is None:
        raise UsageError("a lower or an upper bound is needed, but both are None")
    x, *given = promote(input, *(bound for bound in (min, max) if bound is not None))
    low, high = None if min is None else given[0], None if max is None else given[-1]
    if all(bound.ndim == 0 for bound in given):
        return apply("onnx.Clip", x, low, high, on_bounds=on_bounds)
    for bound, limit in ((low, maximum), (high, minimum)):
        if bound is not None:
            keeps = on_bounds == "keeps" and x.dtype.is_floating_point and is_differentiating()
            x = apply("Where", apply("Equal", x, bound), x, limit(x, bound)) if keeps else limit(x, bound)
    return x


def clamp(input: Tensor, min: Operand | None = None, max: Operand | None = None) -> Tensor:
    """`minimum(maximum(input, min), max)`, but with slope 1 on a bound. One bound may be left out."""
    return clipped(input, min, max, "keeps")


def clip_by_value(x: Any, clip_value_min: Operand | None = None, clip_value_max: Operand | None = None) -> Any:
    """`clamp` that keeps the dtype, of a tensor or of each in a list. On a bound its slope is 1/2."""
    if isinstance(x, tuple | list):
        return type(x)(clip_by_value(item, clip_value_min, clip_value_max) for item in x)
    return as_tensor(clipped(x, clip_value_min, clip_value_max, "shares"), operand(x).dtype)


def tensor_div(x: Operand, y: Operand) -> Tensor:
    """`x / y`."""
    return div(x, y)


multiply = tensor_mul = mul
divide = div
tensor_add = add
tensor_sub = sub
tensor_pow = pows = pow
tensor_floordiv = floordiv = floor_divide
tensor_mod = floormod = floor_mod
clip = clamp
arctan2 = atan2


class Add(Binary, function=add):
    """`add` as a primitive."""


class Sub(Binary, function=sub):
    """`sub` as a primitive."""


class Mul(Binary, function=mul):
    """`mul` as a primitive."""


class Div(Binary, function=div):
    """`div` as a primitive."""


class RealDiv(Binary, function=real_div):
    """`real_div` as a primitive."""


class TruncateDiv(Binary, function=truncate_div):
    """`truncate_div` as a primitive."""


class FloorDiv(Binary, function=floor_divide):
    """`floor_divide` as a primitive."""


class FloorMod(Binary, function=remainder):
    """`remainder` as a primitive."""


class Mod(Binary, function=fmod):
    """`fmod` as a primitive."""


class Maximum(Binary, function=maximum):
    """`maximum` as a primitive."""


class Minimum(Binary, function=minimum):
    """`minimum` as a primitive."""


class SquaredDifference(Binary, function=squared_difference):
    """`squared_difference` as a primitive."""


class Xlogy(Binary, function=xlogy):
    """`xlogy` as a primitive."""


class Atan2(Binary, function=atan2):
    """`atan2` as a primitive."""


class Pow(Primitive):
    """`pow` as a primitive."""

    def __call__(self, input: Operand, exponent: Operand) -> Tensor:
        return pow(input, exponent)


class DivNoNan(Primitive):
    """`x1 / x2`, and 0 where `x2` is 0."""

    def __call__(self, x1: Operand, x2: Operand) -> Tensor:
        x, y, zero, one = floats(x1, x2, 0, 1)
        is_zero = apply("Equal", y, zero)
        # The quotient that is left out must be finite too, or its gradient would be NaN.
        return apply("Where", is_zero, zero, div(x, apply("Where", is_zero, one, y)))


class AddN(Primitive):
    """`addn` as a primitive."""

    def __call__(self, x: Sequence[Tensor]) -> Tensor:
        return addn(x)


TensorAdd = Add
