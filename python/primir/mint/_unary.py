"""Element-wise functions of one operand."""

from primir._base import dtype as dtypes
from primir._base.dtype import Type
from primir._tensors.tensor import Tensor
from primir._torchlike import functions

__all__ = [
    "abs", "acos", "acosh", "arccos", "arccosh", "arcsin", "arcsinh", "arctan", "arctanh", "asin", "asinh", "atan",
    "atanh", "bitwise_not", "ceil", "clone", "cos", "cosh", "erf", "erfc", "exp", "exp2", "expm1", "fix", "floor",
    "frac", "isfinite", "isinf", "isnan", "isneginf", "log", "log1p", "log2", "log10", "logical_not", "nan_to_num",
    "neg", "negative", "reciprocal", "round", "rsqrt", "sigmoid", "sign", "sin", "sinh", "softmax", "sqrt", "square",
    "tan", "tanh", "trunc",
]  # fmt: skip


def abs(input: Tensor) -> Tensor:
    """The absolute value."""
    return functions.clone(input) if input.dtype is dtypes.bool_ else functions.abs(input)


def neg(input: Tensor) -> Tensor:
    """The opposite."""
    return functions.neg(input)


def negative(input: Tensor) -> Tensor:
    """The same as `neg`."""
    return neg(input)


def sign(input: Tensor) -> Tensor:
    """-1, 0 or 1."""
    return functions.sign(input)


def square(input: Tensor) -> Tensor:
    """The square."""
    return functions.clone(input) if input.dtype is dtypes.bool_ else functions.square(input)


def sqrt(input: Tensor) -> Tensor:
    """The square root."""
    return functions.sqrt(input)


def rsqrt(input: Tensor) -> Tensor:
    """One over the square root."""
    return functions.rsqrt(input)


def reciprocal(input: Tensor) -> Tensor:
    """One over each element."""
    return functions.reciprocal(input)


def exp(input: Tensor) -> Tensor:
    """The power of e."""
    return functions.exp(input)


def exp2(input: Tensor) -> Tensor:
    """The power of 2."""
    return functions.exp2(input)


def expm1(input: Tensor) -> Tensor:
    """`exp(input) - 1`, precise near 0."""
    return functions.expm1(input)


def log(input: Tensor) -> Tensor:
    """The natural logarithm."""
    return functions.log(input)


def log2(input: Tensor) -> Tensor:
    """The logarithm to base 2."""
    return functions.log2(input)


def log10(input: Tensor) -> Tensor:
    """The logarithm to base 10."""
    return functions.log10(input)


def log1p(input: Tensor) -> Tensor:
    """`log(1 + input)`, precise near 0."""
    return functions.log1p(input)


def sin(input: Tensor) -> Tensor:
    """The sine."""
    return functions.sin(input)


def cos(input: Tensor) -> Tensor:
    """The cosine."""
    return functions.cos(input)


def tan(input: Tensor) -> Tensor:
    """The tangent."""
    return functions.tan(input)


def asin(input: Tensor) -> Tensor:
    """The inverse of `sin`."""
    return functions.asin(input)


def arcsin(x: Tensor) -> Tensor:
    """The same as `asin`."""
    return asin(x)


def acos(input: Tensor) -> Tensor:
    """The inverse of `cos`."""
    return functions.acos(input)


def arccos(input: Tensor) -> Tensor:
    """The same as `acos`."""
    return acos(input)


def atan(input: Tensor) -> Tensor:
    """The inverse of `tan`."""
    return functions.atan(input)


def arctan(input: Tensor) -> Tensor:
    """The same as `atan`."""
    return atan(input)


def sinh(input: Tensor) -> Tensor:
    """The hyperbolic sine."""
    return functions.sinh(input)


def cosh(input: Tensor) -> Tensor:
    """The hyperbolic cosine."""
    return functions.cosh(input)


def tanh(input: Tensor) -> Tensor:
    """The hyperbolic tangent."""
    return functions.tanh(input)


def asinh(input: Tensor) -> Tensor:
    """The inverse of `sinh`."""
    return functions.asinh(input)


def arcsinh(input: Tensor) -> Tensor:
    """The same as `asinh`."""
    return asinh(input)


def acosh(input: Tensor) -> Tensor:
    """The inverse of `cosh`."""
    return functions.acosh(input)


def arccosh(input: Tensor) -> Tensor:
    """The same as `acosh`."""
    return acosh(input)


def atanh(input: Tensor) -> Tensor:
    """The inverse of `tanh`."""
    return functions.atanh(input)


def arctanh(input: Tensor) -> Tensor:
    """The same as `atanh`."""
    return atanh(input)


def erf(input: Tensor) -> Tensor:
    """The error function."""
    return functions.erf(input)


def erfc(input: Tensor) -> Tensor:
    """`1 - erf(input)`."""
    return functions.erfc(input)


def sigmoid(input: Tensor) -> Tensor:
    """`1 / (1 + exp(-input))`."""
    return functions.sigmoid(input)


def floor(input: Tensor) -> Tensor:
    """Rounds down."""
    return functions.floor(input)


def ceil(input: Tensor) -> Tensor:
    """Rounds up."""
    return functions.ceil(input)


def trunc(input: Tensor) -> Tensor:
    """Rounds towards 0."""
    return functions.trunc(input)


def fix(input: Tensor) -> Tensor:
    """The same as `trunc`."""
    return trunc(input)


def round(input: Tensor, *, decimals: int = 0) -> Tensor:
    """Rounds halves to even."""
    return functions.round(input, decimals=decimals)


def frac(input: Tensor) -> Tensor:
    """What `trunc` takes away."""
    return functions.frac(input)


def nan_to_num(
    input: Tensor, nan: float | None = None, posinf: float | None = None, neginf: float | None = None
) -> Tensor:
    """Replaces NaN and the infinities, by default with 0 and the extremes of the dtype."""
    return functions.nan_to_num(input, nan, posinf, neginf)


def clone(input: Tensor) -> Tensor:
    """A tensor of its own with the same elements."""
    return functions.clone(input)


def softmax(input: Tensor, dim: int, *, dtype: Type | None = None) -> Tensor:
    """Exponentials that sum to 1 along `dim`."""
    return functions.softmax(input, dim, dtype=dtype)


def isnan(tensor: Tensor) -> Tensor:
    """Where it is NaN."""
    return functions.isnan(tensor)


def isinf(input: Tensor) -> Tensor:
    """Where it is infinite."""
    return functions.isinf(input)


def isneginf(input: Tensor) -> Tensor:
    """Where it is minus infinity."""
    return functions.isneginf(input)


def isfinite(input: Tensor) -> Tensor:
    """Where it is neither infinite nor NaN."""
    return functions.isfinite(input)


def logical_not(input: Tensor) -> Tensor:
    """Where it is 0 or false."""
    return functions.logical_not(input)


def bitwise_not(input: Tensor) -> Tensor:
    """Flips each bit."""
    return functions.bitwise_not(input)
