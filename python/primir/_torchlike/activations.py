"""Activations and dropout."""

from collections.abc import Callable

from primir._base.dtype import Type
from primir._base.errors import UsageError
from primir._tensors.apply import apply
from primir._tensors.tensor import Tensor
from primir._torchlike import unary
from primir._torchlike.arithmetic import clamp, mul
from primir._torchlike.comparison import ge, le
from primir._torchlike.indexing import masked_fill
from primir._torchlike.joining import split_with_sizes
from primir._torchlike.operands import assign, needs_float, needs_rank, position
from primir._torchlike.unary import sigmoid, tanh
from primir._tracing.size import any_of, require
from primir.ops import _names as ops

__all__ = [
    "celu", "dropout", "dropout1d", "dropout2d", "dropout3d", "elu", "gelu", "glu", "hardshrink", "hardsigmoid",
    "hardswish", "hardtanh", "leaky_relu", "log_softmax", "logsigmoid", "mish", "prelu", "relu", "relu6", "selu",
    "sigmoid", "silu", "softmax", "softplus", "softshrink", "softsign", "tanh", "threshold",
]  # fmt: skip


def _stored(input: Tensor, result: Tensor, inplace: bool) -> Tensor:
    return assign(input, result) if inplace and result is not input else result


def _activation(compute: Callable[[Tensor], Tensor]) -> Callable[..., Tensor]:
    def _function(input: Tensor, inplace: bool = False) -> Tensor:
        return _stored(input, compute(needs_float(input)), inplace)

    return _function


silu, mish, selu, hardswish, hardsigmoid = map(
    _activation, (ops.silu, ops.mish, ops.selu, ops.hardswish, ops.hardsigmoid)
)


def relu(input: Tensor, inplace: bool = False) -> Tensor:
    return _stored(input, unary.relu(input), inplace)


def hardtanh(input: Tensor, min_val: float = -1.0, max_val: float = 1.0, inplace: bool = False) -> Tensor:
    if min_val > max_val:
        raise UsageError(f"min_val must not exceed max_val, but they are {min_val} and {max_val}")
    return _stored(input, clamp(input, Tensor(min_val, input.dtype), Tensor(max_val, input.dtype)), inplace)


def relu6(input: Tensor, inplace: bool = False) -> Tensor:
    return hardtanh(input, 0, 6, inplace)


def leaky_relu(input: Tensor, negative_slope: float = 0.01, inplace: bool = False) -> Tensor:
    return _stored(input, apply("LeakyRelu", input, negative_slope=float(negative_slope)), inplace)


def elu(input: Tensor, alpha: float = 1.0, inplace: bool = False) -> Tensor:
    return _stored(input, apply("Elu", input, alpha=float(alpha)), inplace)


def celu(input: Tensor, alpha: float = 1.0, inplace: bool = False) -> Tensor:
    return _stored(input, apply("CeLU", input, alpha=float(alpha)), inplace)


def threshold(input: Tensor, threshold: float, value: float, inplace: bool = False) -> Tensor:
    return _stored(input, masked_fill(input, le(input, threshold), value), inplace)


def prelu(input: Tensor, weight: Tensor) -> Tensor:
    needs_rank(weight, 0, 1, name="the weight")
    fits = any_of([weight.size == 1, input.ndim > 1 and weight.size == input.shape[1]])
    require(fits, f"{weight.size} slopes do not fit the channels of {input._type_text()}")
    slopes = apply("Reshape", weight, (weight.size, *[1] * (input.ndim - 2)) if input.ndim > 1 else ())
    return apply("Where", ge(input, 0), input, apply("Mul", needs_float(input), slopes))


def gelu(input: Tensor, approximate: str = "none") -> Tensor:
    return apply("onnx.Gelu", input, approximate=approximate)


def glu(input: Tensor, dim: int = -1) -> Tensor:
    require(input.ndim > 0, "a tensor of rank 0 cannot be halved")
    size = needs_float(input).shape[position(dim, input.ndim)]
    require(size % 2 == 0, f"dim {dim} must have an even size, but has {size}")
    values, gates = split_with_sizes(input, [size // 2] * 2, dim)
    return mul(values, sigmoid(gates))


def softplus(input: Tensor, beta: float = 1.0, threshold: float = 20.0) -> Tensor:
    return ops.softplus(needs_float(input), beta, threshold)


def logsigmoid(input: Tensor) -> Tensor:
    return ops.logsigmoid(needs_float(input))


def softsign(input: Tensor) -> Tensor:
    return ops.softsign(input)


def softshrink(input: Tensor, lambd: float = 0.5) -> Tensor:
    return ops.softshrink(needs_float(input), lambd)


def hardshrink(input: Tensor, lambd: float = 0.5) -> Tensor:
    return masked_fill(needs_float(input), le(unary.abs(input), lambd), 0)


def _class_dim(x: Tensor, dim: int | None) -> int:
    return int(x.ndim not in (0, 1, 3)) if dim is None else dim


def softmax(input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: Type | None = None) -> Tensor:
    return unary.softmax(input, _class_dim(input, dim), dtype)


def log_softmax(input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: Type | None = None) -> Tensor:
    return unary.log_softmax(input, _class_dim(input, dim), dtype)


def _dropout(drop: Callable[[Tensor, float, bool], Tensor]) -> Callable[..., Tensor]:
    def _function(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
        if not 0 <= p <= 1:
            raise UsageError(f"p must be from 0 to 1, but is {p}")
        return _stored(input, drop(input, p, True), inplace) if training and p else input

    return _function


def _drop_planes(x: Tensor, p: float, training: bool) -> Tensor:
    """Three axes count as a batch of sequences."""
    return (ops.dropout1d if x.ndim == 3 else ops.dropout2d)(x, p, training)


dropout, dropout1d = _dropout(ops.dropout), _dropout(ops.dropout1d)
dropout2d, dropout3d = _dropout(_drop_planes), _dropout(ops.dropout3d)
