"""Normalisation by the statistics of a batch, a sample or a group."""

import math
from collections.abc import Sequence

from primir._base import dtype as dtypes
from primir._base.dtype import Type
from primir._base.errors import ShapeError
from primir._tensors.apply import apply, apply_many, as_tensor
from primir._tensors.modes import modes
from primir._tensors.tensor import Tensor
from primir._tracing import size as sizes
from primir._tracing.size import require
from primir.ops._arithmetic import add, mul, pow
from primir.ops._creation import fill, zeros_like
from primir.ops._operands import axis_of, choice, operand
from primir.ops._reduce import mean as mean_of
from primir.ops._state import assign, stop_gradient
from primir.ops._statistics import var_mean
from primir.ops._windows import Ints, channels_first, in_format
from primir.ops.primitive import Primitive

__all__ = ["LRN", "BatchNorm", "LayerNorm", "RmsNorm", "batch_norm", "group_norm", "layer_norm", "rms_norm"]


def _or_filled(given: Tensor | None, value: float, shape: Sequence[int], dtype: Type) -> Tensor:
    return fill(dtype, shape, value) if given is None else as_tensor(operand(given), dtype)


def _require_trailing(name: str, shape: Sequence[int], x: Tensor, start: int) -> None:
    own = x.shape[start:]
    message = f"{name} must be {list(own)}, the last sizes of {x._type_text()}, but is {list(shape)}"
    require(len(shape) == len(own), message)
    for given, size in zip(shape, own, strict=True):
        require(given == size, message)


def _with_channels(x: Tensor) -> Tensor:
    x = operand(x)
    if x.ndim < 2:
        raise ShapeError(f"the input must have a batch and channels, but is {x._type_text()}")
    return x


def _blend(running: Tensor | None, value: Tensor, momentum: float) -> None:
    if running is not None:
        old = Tensor(running)  # It keeps its precision under `Cell.to_float`.
        assign(running, add(mul(old, 1 - momentum), mul(as_tensor(stop_gradient(value), old.dtype), momentum)))


def _batch_norm(
    x: Tensor,
    mean: Tensor | None,
    variance: Tensor | None,
    weight: Tensor | None,
    bias: Tensor | None,
    training: bool,
    momentum: float,
    eps: float,
) -> tuple[Tensor, Tensor, Tensor]:
    """The result, and the mean and the variance that it has used."""
    x = _with_channels(x)
    wide = dtypes.float64 if x.dtype is dtypes.float64 else dtypes.float32
    channels = x.shape[1:2]
    scale, shift = _or_filled(weight, 1, channels, wide), _or_filled(bias, 0, channels, wide)
    if training:
        y, used_mean, used_variance = apply_many(
            "TrainingBatchNorm", as_tensor(x, wide), scale, shift, epsilon=float(eps)
        )
        count = math.prod(x.shape[:1] + x.shape[2:])

        def update() -> None:
            _blend(mean, used_mean, momentum)
            _blend(variance, mul(used_variance, count / sizes.maximum(count - 1, 1)), momentum)

        update()
        y = as_tensor(y, x.dtype)
        if modes.statistics is not None:
            modes.statistics(y, update)
        return y, used_mean, used_variance
    used_mean, used_variance = _or_filled(mean, 0, channels, wide), _or_filled(variance, 1, channels, wide)
    y = apply("onnx.BatchNormalization", x, scale, shift, used_mean, used_variance, epsilon=float(eps))
    return y, used_mean, used_variance


def batch_norm(
    input_x: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None,
    bias: Tensor | None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    """Normalises each channel by the running statistics, or in training by the batch's.

    Training also updates the running ones, giving the batch's mean and unbiased variance the weight `momentum`.
    """
    return _batch_norm(input_x, running_mean, running_var, weight, bias, training, momentum, eps)[0]


def _layer_norm(
    x: Tensor, axis: int, weight: Tensor | None, bias: Tensor | None, params_axis: int, eps: float
) -> Tensor:
    for name, given in (("gamma", weight), ("beta", bias)):
        if given is not None:
            _require_trailing(f"the shape of {name}", given.shape, x, params_axis)
    scale = _or_filled(weight, 1, x.shape[axis:], x.dtype)
    shift = None if bias is None else as_tensor(bias, x.dtype)
    return apply("onnx.LayerNormalization", x, scale, shift, axis=axis, epsilon=float(eps))


def layer_norm(
    input: Tensor, normalized_shape: Ints, weight: Tensor | None = None, bias: Tensor | None = None, eps: float = 1e-5
) -> Tensor:
    """Normalises over the last axes, which must have the sizes `normalized_shape`."""
    x, shape = operand(input), normalized_shape if isinstance(normalized_shape, Sequence) else (normalized_shape,)
    _require_trailing("normalized_shape", shape, x, -len(shape))
    return _layer_norm(x, -len(shape), weight, bias, -len(shape), eps)


def group_norm(
    input: Tensor, num_groups: int, weight: Tensor | None = None, bias: Tensor | None = None, eps: float = 1e-5
) -> Tensor:
    """Normalises each group of channels of each sample, and then scales and shifts each channel."""
    x = _with_channels(input)
    scale, shift = _or_filled(weight, 1, x.shape[1:2], x.dtype), _or_filled(bias, 0, x.shape[1:2], x.dtype)
    return apply("onnx.GroupNormalization", x, scale, shift, num_groups=num_groups, epsilon=float(eps))


def rms_norm(x: Tensor, gamma: Tensor, epsilon: float = 1e-6) -> tuple[Tensor, Tensor]:
    """`x * r * gamma`, and `r` in float32: one over the root mean square along the last axes, which `gamma` spans."""
    x = operand(x)
    axis = -as_tensor(gamma).ndim
    _require_trailing("the shape of gamma", gamma.shape, x, axis)
    y = apply("onnx.RMSNormalization", x, as_tensor(gamma, x.dtype), axis=axis, epsilon=float(epsilon))
    squares = mean_of(pow(as_tensor(x, dtypes.float32), 2), tuple(range(axis, 0)), True)
    return y, apply("Reciprocal", apply("Sqrt", add(squares, epsilon)))


class BatchNorm(Primitive):
    """`batch_norm` as a primitive, with five results.

    As in MindSpore on the CPU, the last four are zeros, except that in training they end with the batch's statistics.
    """

    def __init__(
        self, is_training: bool = False, epsilon: float = 1e-5, momentum: float = 0.1, data_format: str = "NCHW"
    ) -> None:
        self.is_training, self.epsilon, self.momentum = is_training, epsilon, momentum
        self.data_format = choice("data_format", data_format, ("NCHW", "NHWC"))

    def __call__(
        self, input_x: Tensor, scale: Tensor, bias: Tensor, mean: Tensor | None, variance: Tensor | None
    ) -> tuple[Tensor, ...]:
        x = channels_first(_with_channels(input_x), self.data_format)
        y, *used = _batch_norm(x, mean, variance, scale, bias, self.is_training, self.momentum, self.epsilon)
        zeros = [zeros_like(used[0])] * 2
        return in_format(y, self.data_format), *zeros, *(used if self.is_training else zeros)


class LayerNorm(Primitive):
    """Normalises over the axes from `begin_norm_axis` on. It gives the result, the mean and the variance."""

    def __init__(self, begin_norm_axis: int = 1, begin_params_axis: int = 1, epsilon: float = 1e-7) -> None:
        self.begin_norm_axis, self.begin_params_axis, self.epsilon = begin_norm_axis, begin_params_axis, epsilon

    def __call__(self, input_x: Tensor, gamma: Tensor, beta: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        x = operand(input_x)
        axis = axis_of(x, self.begin_norm_axis)
        y = _layer_norm(x, axis, gamma, beta, axis_of(x, self.begin_params_axis), self.epsilon)
        # Computed apart, they leave the graph if they are not used.
        variance, mean = var_mean(as_tensor(x, dtypes.float32), tuple(range(axis, x.ndim)), keepdims=True)
        return y, mean, variance


class RmsNorm(Primitive):
    """`rms_norm` as a primitive."""

    def __init__(self, epsilon: float = 1e-6) -> None:
        self.epsilon = epsilon

    def __call__(self, x: Tensor, gamma: Tensor) -> tuple[Tensor, Tensor]:
        return rms_norm(x, gamma, self.epsilon)


class LRN(Primitive):
    """`x / (bias + alpha * s) ** beta`, where `s` sums the squares of the channels within `depth_radius`."""

    def __init__(
        self,
        depth_radius: int = 5,
        bias: float = 1.0,
        alpha: float = 1.0,
        beta: float = 0.5,
        norm_region: str = "ACROSS_CHANNELS",
    ) -> None:
        self.depth_radius, self.bias, self.alpha, self.beta = depth_radius, bias, alpha, beta
        self.norm_region = choice("norm_region", norm_region, ("ACROSS_CHANNELS",))

    def __call__(self, x: Tensor) -> Tensor:
        size = 2 * self.depth_radius + 1
        return apply(
            "onnx.LRN", x, size=size, alpha=float(self.alpha * size), beta=float(self.beta), bias=float(self.bias)
        )
