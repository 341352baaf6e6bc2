"""Element-wise arithmetic of several operands."""

from primir._base import dtype as dtypes
from primir._base.dtype import Type
from primir._base.errors import DTypeError, UsageError
from primir._tensors.apply import apply, as_tensor
from primir._tensors.tensor import Tensor
from primir._torchlike.operands import Operand, floats, needs_float, promoted, result_type, widened
from primir._tracing.size import proves
from primir.ops import _names as ops

__all__ = [
    "add", "addcdiv", "addcmul", "arctan2", "atan2", "clamp", "clamp_max", "clamp_min", "clip", "div", "divide",
    "floor_divide", "fmod", "hypot", "lerp", "logaddexp", "maximum", "minimum", "mul", "multiply", "pow", "remainder",
    "rsub", "sub", "subtract", "true_divide", "xlogy",
]  # fmt: skip


def _computed(op: str, dtype: Type, a: Operand, b: Operand) -> Tensor:
    """Beside 16-bit floats, a number keeps the precision of float32."""
    is_narrow = dtype in (dtypes.float16, dtypes.bfloat16) and not (isinstance(a, Tensor) and isinstance(b, Tensor))
    wide = dtypes.float32 if is_narrow else dtype
    return as_tensor(apply(op, as_tensor(a, wide), as_tensor(b, wide)), dtype)


def _scaled(other: Operand, alpha: float, dtype: Type) -> Operand:
    if isinstance(alpha, float) and not dtype.is_floating_point:
        raise DTypeError(f"alpha must be an integer for operands of {dtype.name}, but is {alpha}")
    return other if proves(alpha == 1) else mul(as_tensor(other, dtype), as_tensor(alpha, dtype))


def add(input: Operand, other: Operand, *, alpha: float = 1) -> Tensor:
    dtype = result_type(input, other)
    return _computed("LogicalOr" if dtype is dtypes.bool_ else "Add", dtype, input, _scaled(other, alpha, dtype))


def sub(input: Operand, other: Operand, *, alpha: float = 1) -> Tensor:
    if any(result_type(x) is dtypes.bool_ for x in (input, other)):
        raise DTypeError("bools cannot be subtracted\nuse ~ or ^, or convert them")
    dtype = result_type(input, other)
    return _computed("Sub", dtype, input, _scaled(other, alpha, dtype))


def rsub(input: Operand, other: Operand, *, alpha: float = 1) -> Tensor:
    return sub(other, input, alpha=alpha)


def mul(input: Operand, other: Operand) -> Tensor:
    dtype = result_type(input, other)
    return _computed("LogicalAnd" if dtype is dtypes.bool_ else "Mul", dtype, input, other)


def div(input: Operand, other: Operand, *, rounding_mode: str | None = None) -> Tensor:
    if rounding_mode is None:
        return _computed("onnx.Div", result_type(input, other, is_inexact=True), input, other)
    if rounding_mode == "floor":
        return floor_divide(input, other)
    if rounding_mode != "trunc":
        raise UsageError(f"rounding_mode must be None, 'trunc' or 'floor', but is {rounding_mode!r}")
    quotient = apply("onnx.Div", *promoted(input, other))
    return ops.trunc(quotient) if quotient.dtype.is_floating_point else quotient


def true_divide(input: Operand, other: Operand) -> Tensor:
    return div(input, other)


def floor_divide(input: Operand, other: Operand) -> Tensor:
    a, b = promoted(input, other)
    if not a.dtype.is_floating_point:
        return apply("FloorDiv", a, b)
    # As in Python, so that `1 // 0.1` is 9.
    exact = apply("Round", div(sub(a, remainder(a, b)), b))
    return apply("Where", ops.equal(b, 0), div(a, b), exact)


def remainder(input: Operand, other: Operand) -> Tensor:
    return ops.remainder(*promoted(input, other))


def fmod(input: Operand, other: Operand) -> Tensor:
    return apply("onnx.Mod", *promoted(input, other), fmod=True)


def pow(input: Operand, exponent: Operand) -> Tensor:
    dtype = result_type(input, exponent)
    if dtype.is_floating_point:
        return _computed("Pow", dtype, input, exponent)
    if type(exponent) is int and exponent < 0:
        raise DTypeError(f"an integer cannot be raised to the negative power {exponent}")
    return as_tensor(apply("Pow", *map(widened, promoted(input, exponent))), dtype)


def maximum(input: Operand, other: Operand) -> Tensor:
    a, b = promoted(input, other)
    return apply("LogicalOr" if a.dtype is dtypes.bool_ else "Maximum", a, b)


def minimum(input: Operand, other: Operand) -> Tensor:
    a, b = promoted(input, other)
    return apply("LogicalAnd" if a.dtype is dtypes.bool_ else "Minimum", a, b)


def clamp(input: Tensor, min: Operand | None = None, max: Operand | None = None) -> Tensor:
    if min is None and max is None:
        raise UsageError("at least one of min and max is needed")
    x = as_tensor(input, result_type(input, *(bound for bound in (min, max) if bound is not None)))
    x = x if min is None else maximum(x, as_tensor(min, x.dtype))
    return x if max is None else minimum(x, as_tensor(max, x.dtype))


def clamp_min(input: Tensor, min: Operand) -> Tensor:
    return clamp(input, min)


def clamp_max(input: Tensor, max: Operand) -> Tensor:
    return clamp(input, None, max)


def addcmul(input: Tensor, tensor1: Tensor, tensor2: Tensor, *, value: float = 1) -> Tensor:
    x, a, b = promoted(input, tensor1, tensor2)
    return add(x, mul(a, b), alpha=value)


def addcdiv(input: Tensor, tensor1: Tensor, tensor2: Tensor, *, value: float = 1) -> Tensor:
    x, a, b = promoted(input, tensor1, tensor2)
    return add(x, div(needs_float(a), b), alpha=value)


def lerp(input: Tensor, end: Tensor, weight: Operand) -> Tensor:
    return add(needs_float(input), mul(sub(end, input), weight))


def atan2(input: Tensor, other: Tensor) -> Tensor:
    return apply("Atan2", *floats(input, other))


def hypot(input: Tensor, other: Tensor) -> Tensor:
    a, b = map(needs_float, promoted(input, other))
    is_endless = apply("LogicalOr", apply("IsInf", a), apply("IsInf", b))
    return apply("Where", is_endless, as_tensor(float("inf"), a.dtype), ops.hypot(a, b))


def logaddexp(input: Tensor, other: Tensor) -> Tensor:
    return ops.logaddexp(*map(needs_float, promoted(input, other)))


def xlogy(input: Operand, other: Operand) -> Tensor:
    x, y = floats(input, other)
    vanishes = apply("LogicalAnd", ops.equal(x, 0), ops.equal(y, y))
    return apply("Where", vanishes, as_tensor(0, x.dtype), mul(x, apply("Log", y)))


subtract, multiply, divide, clip, arctan2 = sub, mul, div, clamp, atan2
