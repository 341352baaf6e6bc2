"""Activation functions."""

from primir._base import dtype as dtypes
from primir._base.dtype import Type
from primir._base.errors import ShapeError
from primir._tensors.apply import apply, apply_many, as_tensor, promote
from primir._tensors.assignment import assign_whole
from primir._tensors.tensor import Tensor
from primir.ops._arithmetic import clip_by_value, div, mul, sub
from primir.ops._operands import Binary, Unary, choice, floating, floats, operand
from primir.ops.primitive import Primitive

__all__ = [
    "Elu",
    "FastGeLU",
    "GeLU",
    "Gelu",
    "HSigmoid",
    "HSwish",
    "LogSoftmax",
    "Mish",
    "PReLU",
    "ReLU",
    "ReLU6",
    "SeLU",
    "SiLU",
    "Sigmoid",
    "Softmax",
    "Softplus",
    "Softsign",
    "celu",
    "elu",
    "fast_gelu",
    "gelu",
    "glu",
    "hardshrink",
    "hardsigmoid",
    "hardswish",
    "hardtanh",
    "leaky_relu",
    "log_softmax",
    "logsigmoid",
    "mish",
    "prelu",
    "relu",
    "relu6",
    "selu",
    "sigmoid",
    "silu",
    "softmax",
    "softmin",
    "softplus",
    "softshrink",
    "softsign",
    "tanhshrink",
    "threshold",
]


def relu(input: Tensor, inplace: bool = False) -> Tensor:
    """`max(input, 0)`."""
    x = operand(input)
    y = apply("Identity" if x.dtype.kind in ("uint", "bool") else "ReLU", x)
    if inplace:
        assign_whole(input, as_tensor(y, input.dtype))
    return input if inplace else y


def relu6(x: Tensor) -> Tensor:
    """`min(max(x, 0), 6)`."""
    return apply("onnx.Clip", *promote(x, 0, 6), on_bounds="keeps_upper")


def leaky_relu(input: Tensor, alpha: float = 0.2) -> Tensor:
    """`input` where it is positive, else `alpha * input`."""
    return apply("LeakyRelu", floating(input), negative_slope=float(alpha), mean_slope_at_zero=True)


def prelu(input: Tensor, weight: Tensor) -> Tensor:
    """`leaky_relu` with one slope for all, or one for each channel on axis 1."""
    x, slope = floats(input, weight)
    if slope.ndim > 1:
        raise ShapeError(f"weight must have rank 0 or 1, but is {slope._type_text()}")
    if slope.ndim == 1 and x.ndim > 2:
        slope = apply("onnx.Unsqueeze", slope, tuple(range(1, x.ndim - 1)))
    return apply("onnx.PRelu", x, slope if x.ndim > 1 else apply("Reshape", slope, ()))


def elu(input_x: Tensor, alpha: float = 1.0) -> Tensor:
    """`input_x` where it is positive, else `alpha * (exp(input_x) - 1)`."""
    return apply("Elu", floating(input_x), alpha=float(alpha))


def celu(x: Tensor, alpha: float = 1.0) -> Tensor:
    """`x` where it is positive, else `alpha * (exp(x / alpha) - 1)`."""
    return apply("CeLU", floating(x), alpha=float(alpha))


def selu(input_x: Tensor) -> Tensor:
    """`elu`, with the slope and the scale that preserve mean and variance."""
    return apply("SeLU", floating(input_x))


def gelu(input: Tensor, approximate: str = "none") -> Tensor:
    """`input` times the normal distribution function of it, exactly or by 'tanh'."""
    return apply("onnx.Gelu", floating(input), approximate=choice("approximate", approximate, ("none", "tanh")))


def fast_gelu(x: Tensor) -> Tensor:
    """`x * sigmoid(1.702 * x)`."""
    return apply("onnx.Swish", floating(x), alpha=1.702)


def sigmoid(input: Tensor) -> Tensor:
    """`1 / (1 + exp(-input))`."""
    return apply("Sigmoid", floating(input))


def logsigmoid(x: Tensor) -> Tensor:
    """`log(sigmoid(x))`."""
    return apply("Neg", softplus(apply("Neg", floating(x))))


def silu(input: Tensor) -> Tensor:
    """`input * sigmoid(input)`."""
    return apply("onnx.Swish", floating(input))


def mish(x: Tensor) -> Tensor:
    """`x * tanh(softplus(x))`."""
    return apply("Mish", floating(x))


def hardsigmoid(input: Tensor) -> Tensor:
    """`relu6(input + 3) / 6`."""
    return apply("onnx.HardSigmoid", floating(input), alpha=1 / 6, beta=0.5)


def hardswish(input: Tensor) -> Tensor:
    """`input * hardsigmoid(input)`."""
    return apply("HSwish", floating(input))


def hardtanh(input: Tensor, min_val: float = -1.0, max_val: float = 1.0) -> Tensor:
    """`input`, held between two bounds."""
    return clip_by_value(input, min_val, max_val)  # type: ignore[no-any-return]


def softplus(input: Tensor, beta: float = 1, threshold: float = 20) -> Tensor:
    """`log(1 + exp(beta * input)) / beta`, or `input` where `beta * input` is above `threshold`."""
    x = floating(input)
    if beta == 1 and threshold >= 20 and x.dtype is not dtypes.float64:  # There the two agree to the last bit.
        return apply("Softplus", x)
    scaled = mul(x, beta)
    return apply("Where", apply("Greater", *promote(scaled, threshold)), x, div(apply("Softplus", scaled), beta))


def softsign(x: Tensor) -> Tensor:
    """`x / (1 + abs(x))`."""
    return apply("Softsign", floating(x))


def softshrink(input: Tensor, lambd: float = 0.5) -> Tensor:
    """`input`, moved towards zero by at most `lambd`."""
    return apply("onnx.Shrink", floating(input), lambd=float(lambd), bias=float(lambd))


def hardshrink(input: Tensor, lambd: float = 0.5) -> Tensor:
    """`input` where its magnitude is above `lambd`, else 0."""
    return apply("onnx.Shrink", floating(input), lambd=float(lambd))


def tanhshrink(input: Tensor) -> Tensor:
    """`input - tanh(input)`."""
    return sub(input, apply("Tanh", floating(input)))


def threshold(input: Tensor, thr: float, value: float) -> Tensor:
    """`input` where it is above `thr`, else `value`."""
    x, bound, other = promote(input, thr, value)
    return apply("Where", apply("Greater", x, bound), x, other)


def glu(x: Tensor, axis: int = -1) -> Tensor:
    """The first half along `axis`, times the sigmoid of the second."""
    values, gates = apply_many("onnx.Split", floating(x), axis=axis, result_count=2)
    return mul(values, sigmoid(gates))


def softmax(input: Tensor, axis: int = -1, *, dtype: Type | None = None) -> Tensor:
    """`exp(input)`, scaled to sum to 1 along `axis`."""
    return apply("Softmax", floating(as_tensor(input, dtype)), axis=axis if isinstance(axis, tuple | list) else (axis,))


def softmin(x: Tensor, axis: int = -1, *, dtype: Type | None = None) -> Tensor:
    """`softmax(-x)`."""
    return softmax(apply("Neg", floating(as_tensor(x, dtype))), axis)


def log_softmax(logits: Tensor, axis: int = -1) -> Tensor:
    """The logarithm of `softmax`, without underflow."""
    return apply("onnx.LogSoftmax", floating(logits), axis=axis)


class ReLU(Unary, function=relu):
    """`relu` as a primitive."""


class ReLU6(Unary, function=relu6):
    """`relu6` as a primitive."""


class SeLU(Unary, function=selu):
    """`selu` as a primitive."""


class Sigmoid(Unary, function=sigmoid):
    """`sigmoid` as a primitive."""


class SiLU(Unary, function=silu):
    """`silu` as a primitive."""


class Mish(Unary, function=mish):
    """`mish` as a primitive."""


class FastGeLU(Unary, function=fast_gelu):
    """`fast_gelu` as a primitive."""


class HSigmoid(Unary, function=hardsigmoid):
    """`hardsigmoid` as a primitive."""


class HSwish(Unary, function=hardswish):
    """`hardswish` as a primitive."""


class Softplus(Unary, function=softplus):
    """`softplus` as a primitive."""


class Softsign(Unary, function=softsign):
    """`softsign` as a primitive."""


class PReLU(Binary, function=prelu):
    """`prelu` as a primitive."""


class GeLU(Primitive):
    """`gelu` by the tanh approximation."""

    def __call__(self, input: Tensor) -> Tensor:
        return gelu(input, "tanh")


class Elu(Primitive):
    """`elu` as a primitive."""

    def __init__(self, alpha: float = 1.0) -> None:
        self.alpha = alpha

    def __call__(self, input_x: Tensor) -> Tensor:
        return elu(input_x, self.alpha)


class Softmax(Primitive):
    """`softmax` as a primitive."""

    def __init__(self, axis: int = -1) -> None:
        self.axis = axis

    def __call__(self, input: Tensor) -> Tensor:
        return softmax(input, self.axis)


class LogSoftmax(Primitive):
    """`log_softmax` as a primitive."""

    def __init__(self, axis: int = -1) -> None:
        self.axis = axis

    def __call__(self, logits: Tensor) -> Tensor:
        return log_softmax(logits, self.axis)


Gelu = GeLU
