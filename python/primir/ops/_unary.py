"""Functions of each element on its own. Where the result is no integer, integers give float32."""

import math

import numpy as np

from primir._base import dtype as dtypes
from primir._tensors.apply import apply, as_tensor, promote
from primir._tensors.own_gradient import with_fractions
from primir._tensors.tensor import Tensor
from primir.ops._operands import Operand, Unary, floating, floats, operand

__all__ = [
    "ACos",
    "Abs",
    "Asin",
    "Atan",
    "Ceil",
    "Cos",
    "Cosh",
    "Erf",
    "Erfc",
    "Exp",
    "Expm1",
    "Floor",
    "Log",
    "Log1p",
    "Neg",
    "Reciprocal",
    "Round",
    "Rsqrt",
    "Sign",
    "Sin",
    "Sinh",
    "Sqrt",
    "Square",
    "Tan",
    "Tanh",
    "abs",
    "absolute",
    "acos",
    "acosh",
    "arccos",
    "arcsin",
    "arctan",
    "asin",
    "asinh",
    "atan",
    "atanh",
    "ceil",
    "cos",
    "cosh",
    "erf",
    "erfc",
    "exp",
    "exp2",
    "expm1",
    "floor",
    "frac",
    "log",
    "log1p",
    "log2",
    "log10",
    "nan_to_num",
    "neg",
    "neg_tensor",
    "negative",
    "reciprocal",
    "round",
    "rsqrt",
    "sign",
    "sin",
    "sinh",
    "sqrt",
    "square",
    "tan",
    "tanh",
    "tensor_exp",
    "trunc",
]


def _real(op: str, x: Tensor) -> Tensor:
    return apply(op, floating(x))


def _rounded(op: str, x: Tensor) -> Tensor:
    x = operand(x)
    return apply(op if x.dtype.is_floating_point else "StopGradient", x)


def _times(x: Tensor, factor: Operand) -> Tensor:
    return apply("Mul", *floats(x, factor))


def abs(input: Tensor) -> Tensor:
    """The magnitude."""
    x = operand(input)
    return apply("Identity" if x.dtype is dtypes.bool_ else "Abs", x)


def neg(input: Tensor) -> Tensor:
    """`-input`."""
    x = operand(input)
    return apply("Sub", *promote(0, x)) if x.dtype.kind == "uint" else apply("Neg", x)


def sign(input: Tensor) -> Tensor:
    """-1, 0 or 1."""
    return apply("Sign", operand(input))


def square(input: Tensor) -> Tensor:
    """`input * input`."""
    x = operand(input)
    return apply("LogicalAnd" if x.dtype is dtypes.bool_ else "Mul", x, x)


def sqrt(x: Tensor) -> Tensor:
    """The square root."""
    return _real("Sqrt", with_fractions(x))


def rsqrt(input: Tensor) -> Tensor:
    """`1 / sqrt(input)`."""
    return reciprocal(sqrt(input))


def reciprocal(input: Tensor) -> Tensor:
    """`1 / input`."""
    return _real("Reciprocal", with_fractions(input))


def exp(input: Tensor) -> Tensor:
    """`e ** input`."""
    return _real("Exp", input)


def exp2(input: Tensor) -> Tensor:
    """`2 ** input`."""
    return apply("Pow", *floats(2, input))


def expm1(input: Tensor) -> Tensor:
    """`exp(input) - 1`, accurate near zero."""
    return _real("Expm1", input)


def log(input: Tensor) -> Tensor:
    """The natural logarithm."""
    return _real("Log", input)


def _logarithm(x: Tensor, base: int) -> Tensor:
    # In float32, a power of the base might not give an integer.
    x = floating(x)
    return as_tensor(apply("onnx.Div", *promote(log(as_tensor(x, dtypes.float64)), math.log(base))), x.dtype)


def log2(input: Tensor) -> Tensor:
    """The logarithm to base 2."""
    return _logarithm(input, 2)


def log10(input: Tensor) -> Tensor:
    """The logarithm to base 10."""
    return _logarithm(input, 10)


def log1p(input: Tensor) -> Tensor:
    """`log(1 + input)`, accurate near zero."""
    return _real("Log1p", input)


def erf(input: Tensor) -> Tensor:
    """The error function."""
    return _real("Erf", input)


def erfc(input: Tensor) -> Tensor:
    """`1 - erf(input)`, accurate where that is tiny."""
    return _real("Erfc", input)


def sin(input: Tensor) -> Tensor:
    """The sine."""
    return _real("Sin", input)


def cos(input: Tensor) -> Tensor:
    """The cosine."""
    return _real("Cos", input)


def tan(input: Tensor) -> Tensor:
    """The tangent."""
    return _real("Tan", input)


def asin(input: Tensor) -> Tensor:
    """The inverse sine."""
    return _real("Asin", input)


def acos(input: Tensor) -> Tensor:
    """The inverse cosine."""
    return _real("ACos", input)


def atan(input: Tensor) -> Tensor:
    """The inverse tangent."""
    return _real("Atan", input)


def sinh(input: Tensor) -> Tensor:
    """The hyperbolic sine."""
    return _real("Sinh", input)


def cosh(input: Tensor) -> Tensor:
    """The hyperbolic cosine."""
    return _real("Cosh", input)


def tanh(input: Tensor) -> Tensor:
    """The hyperbolic tangent."""
    return _real("Tanh", input)


def arcsin(x: Tensor) -> Tensor:
    """The same as `asin`."""
    return asin(x)


def asinh(input: Tensor) -> Tensor:
    """The inverse hyperbolic sine."""
    return _real("Asinh", input)


def acosh(input: Tensor) -> Tensor:
    """The inverse hyperbolic cosine."""
    return _real("Acosh", input)


def atanh(input: Tensor) -> Tensor:
    """The inverse hyperbolic tangent."""
    return _real("Atanh", input)


def floor(input: Tensor) -> Tensor:
    """Rounds down."""
    return _rounded("Floor", input)


def ceil(input: Tensor) -> Tensor:
    """Rounds up."""
    return _rounded("Ceil", input)


def round(input: Tensor, *, decimals: int = 0) -> Tensor:
    """Rounds to `decimals` places, and ties to even."""
    if decimals == 0:
        return _rounded("Round", input)
    scale = 10.0**decimals
    return as_tensor(apply("onnx.Div", *floats(round(_times(input, scale)), scale)), operand(input).dtype)


def trunc(input: Tensor) -> Tensor:
    """Rounds towards zero."""
    x, zero = promote(input, False)
    return apply("Where", apply("Less", x, zero), ceil(x), floor(x)) if x.dtype.is_floating_point else floor(x)


def frac(x: Tensor) -> Tensor:
    """What `trunc` removes."""
    return apply("Sub", operand(x), trunc(x))


def nan_to_num(
    input: Tensor, nan: float | None = None, posinf: float | None = None, neginf: float | None = None
) -> Tensor:
    """Replaces NaN and the infinities, by default with 0 and the dtype's extremes."""
    x = operand(input)
    if not x.dtype.is_floating_point:
        return apply("Identity", x)
    largest = np.nextafter(*np.array([np.inf, 0], x.dtype.numpy_dtype)).item()
    replacements = (
        (apply("IsNan", x), 0.0 if nan is None else nan),
        (apply("IsInf", x, detect_negative=False), largest if posinf is None else posinf),
        (apply("IsInf", x, detect_positive=False), -largest if neginf is None else neginf),
    )
    for found, value in replacements:
        x = apply("Where", found, as_tensor(value, x.dtype), x)
    return x


absolute = abs
negative = neg_tensor = neg
tensor_exp = exp
arccos = acos
arctan = atan


class Abs(Unary, function=abs):
    """`abs` as a primitive."""


class Neg(Unary, function=neg):
    """`neg` as a primitive."""


class Sign(Unary, function=sign):
    """`sign` as a primitive."""


class Square(Unary, function=square):
    """`square` as a primitive."""


class Sqrt(Unary, function=sqrt):
    """`sqrt` as a primitive."""


class Rsqrt(Unary, function=rsqrt):
    """`rsqrt` as a primitive."""


class Reciprocal(Unary, function=reciprocal):
    """`reciprocal` as a primitive."""


class Exp(Unary, function=exp):
    """`exp` as a primitive."""


class Expm1(Unary, function=expm1):
    """`expm1` as a primitive."""


class Log(Unary, function=log):
    """`log` as a primitive."""


class Log1p(Unary, function=log1p):
    """`log1p` as a primitive."""


class Erf(Unary, function=erf):
    """`erf` as a primitive."""


class Erfc(Unary, function=erfc):
    """`erfc` as a primitive."""


class Sin(Unary, function=sin):
    """`sin` as a primitive."""


class Cos(Unary, function=cos):
    """`cos` as a primitive."""


class Tan(Unary, function=tan):
    """`tan` as a primitive."""


class Asin(Unary, function=asin):
    """`asin` as a primitive."""


class ACos(Unary, function=acos):
    """`acos` as a primitive."""


class Atan(Unary, function=atan):
    """`atan` as a primitive."""


class Sinh(Unary, function=sinh):
    """`sinh` as a primitive."""


class Cosh(Unary, function=cosh):
    """`cosh` as a primitive."""


class Tanh(Unary, function=tanh):
    """`tanh` as a primitive."""


class Floor(Unary, function=floor):
    """`floor` as a primitive."""


class Ceil(Unary, function=ceil):
    """`ceil` as a primitive."""


class Round(Unary, function=round):
    """`round` as a primitive."""
