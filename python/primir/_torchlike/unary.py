"""Element-wise functions of one operand."""

from collections.abc import Callable
from functools import partial

import numpy as np

from primir._base import dtype as dtypes
from primir._base.dtype import Type
from primir._base.errors import DTypeError
from primir._tensors.apply import apply, as_tensor
from primir._tensors.tensor import Tensor
from primir._torchlike.arithmetic import clamp, div, mul, sub
from primir._torchlike.operands import copy_of, floating, needs_float, position
from primir.ops import _names as ops

__all__ = [
    "abs", "absolute", "acos", "acosh", "arccos", "arcsin", "arctan", "asin", "asinh", "atan", "atanh", "ceil", "clone",
    "cos", "cosh", "erf", "erfc", "exp", "exp2", "expm1", "floor", "frac", "log", "log1p", "log2", "log10",
    "log_softmax", "logit", "nan_to_num", "neg", "negative", "positive", "reciprocal", "relu", "round", "rsqrt", "sgn",
    "sigmoid", "sign", "sin", "sinh", "softmax", "sqrt", "square", "tan", "tanh", "trunc",
]  # fmt: skip


def _of_floats(compute: str | Callable[[Tensor], Tensor]) -> Callable[[Tensor], Tensor]:
    """Integers are converted first."""
    call = partial(apply, compute) if isinstance(compute, str) else compute

    def _function(input: Tensor) -> Tensor:
        return call(floating(input))

    return _function


def _rounding(call: Callable[[Tensor], Tensor]) -> Callable[[Tensor], Tensor]:
    def _function(input: Tensor) -> Tensor:
        return call(input) if _number(input).dtype.is_floating_point else copy_of(input)

    return _function


def _number(x: Tensor) -> Tensor:
    if x.dtype is dtypes.bool_:
        raise DTypeError(f"the input must hold numbers, but is {x._type_text()}")
    return x


exp, expm1, log, log1p, sqrt = map(_of_floats, ("Exp", "Expm1", "Log", "Log1p", "Sqrt"))
sin, cos, tan, asin, acos, atan = map(_of_floats, ("Sin", "Cos", "Tan", "Asin", "ACos", "Atan"))
sinh, cosh, tanh, asinh, acosh, atanh = map(_of_floats, ("Sinh", "Cosh", "Tanh", "Asinh", "Acosh", "Atanh"))
erf, sigmoid, reciprocal = map(_of_floats, ("Erf", "Sigmoid", "Reciprocal"))
rsqrt, exp2, log2, log10, erfc = map(_of_floats, (ops.rsqrt, ops.exp2, ops.log2, ops.log10, ops.erfc))
floor, ceil, trunc = map(_rounding, (ops.floor, ops.ceil, ops.trunc))


def round(input: Tensor, *, decimals: int = 0) -> Tensor:
    return _rounding(partial(ops.round, decimals=decimals))(input)


def frac(input: Tensor) -> Tensor:
    return sub(needs_float(input), trunc(input))


def abs(input: Tensor) -> Tensor:
    return apply("Abs", _number(input))


def neg(input: Tensor) -> Tensor:
    return sub(0, input) if input.dtype.kind == "uint" else apply("Neg", _number(input))


def positive(input: Tensor) -> Tensor:
    return _number(input)


def sign(input: Tensor) -> Tensor:
    if input.dtype is dtypes.bool_:
        return copy_of(input)
    signs = apply("Sign", input)
    return apply("Where", ops.equal(input, input), signs, as_tensor(0, input.dtype))


def square(input: Tensor) -> Tensor:
    return apply("Square", as_tensor(input, dtypes.int64) if input.dtype is dtypes.bool_ else input)


def relu(input: Tensor) -> Tensor:
    return copy_of(input) if input.dtype.kind == "uint" else apply("ReLU", input)


def logit(input: Tensor, eps: float | None = None) -> Tensor:
    x = floating(input)
    if eps is not None and eps >= 0:
        x = apply("Where", ops.less(x, eps), as_tensor(eps, x.dtype), clamp(x, None, 1 - eps))
    return log(div(x, sub(1, x)))


def nan_to_num(
    input: Tensor, nan: float | None = 0.0, posinf: float | None = None, neginf: float | None = None
) -> Tensor:
    if not input.dtype.is_floating_point:
        return copy_of(input)
    kind = input.dtype.numpy_dtype
    largest = float(np.nextafter(np.array(np.inf, kind), np.array(0, kind)))
    cases = [(np.inf, largest if posinf is None else posinf), (-np.inf, -largest if neginf is None else neginf)]
    result = apply("Where", apply("IsNan", input), as_tensor(nan or 0.0, input.dtype), input)
    for special, value in cases:
        result = apply("Where", ops.equal(input, special), as_tensor(value, input.dtype), result)
    return result


def clone(input: Tensor) -> Tensor:
    return copy_of(input)


def softmax(input: Tensor, dim: int, dtype: Type | None = None) -> Tensor:
    x, axis = needs_float(as_tensor(input, dtype)), position(dim, input.ndim)
    return apply("onnx.Softmax", x, axis=axis) if x.ndim else exp(mul(x, 0))


def log_softmax(input: Tensor, dim: int, dtype: Type | None = None) -> Tensor:
    x, axis = needs_float(as_tensor(input, dtype)), position(dim, input.ndim)
    return apply("onnx.LogSoftmax", x, axis=axis) if x.ndim else sub(x, x)


absolute, negative, sgn, arcsin, arccos, arctan = abs, neg, sign, asin, acos, atan
