"""Linear maps, embeddings and normalizations."""

import math
from collections.abc import Sequence

from primir._base import dtype as dtypes
from primir._base.errors import DTypeError, UnsupportedError, UsageError
from primir._tensors.apply import apply, as_tensor
from primir._tensors.modes import modes
from primir._tensors.tensor import Tensor
from primir._torchlike.arithmetic import add, clamp, div, lerp, mul, sub
from primir._torchlike.indexing import as_index
from primir._torchlike.operands import (
    Dims,
    assign,
    needs_float,
    needs_one_dtype,
    needs_rank,
    needs_shape,
    promoted,
    sizes_of,
    widened,
)
from primir._torchlike.products import matmul
from primir._torchlike.reductions import amax, mean, sum, var_mean, vector_norm
from primir._torchlike.shapes import broadcast_tensors, detach
from primir._torchlike.unary import rsqrt, square
from primir._tracing.size import Size, any_of, proves, require
from primir._tracing.trace import current
from primir.ops import _names as ops

__all__ = [
    "batch_norm", "bilinear", "cosine_similarity", "embedding", "group_norm", "instance_norm", "layer_norm", "linear",
    "normalize", "one_hot", "pairwise_distance", "rms_norm",
]  # fmt: skip


def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    needs_one_dtype(input, weight, bias)
    needs_rank(weight, 1, 2, name="the weight")
    if weight.ndim == 2 and input.ndim and input.dtype.is_floating_point and (bias is None or bias.ndim == 1):
        return ops.dense(input, weight, bias)
    product = matmul(input, apply("Transpose", weight))
    return product if bias is None else add(product, bias)


def bilinear(input1: Tensor, input2: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    needs_one_dtype(input1, input2, weight, bias)
    needs_rank(weight, 3, name="the weight")
    count, first, second = weight.shape
    needs_shape(input2, (*input1.shape[:-1], second), "the second input")
    halfway = linear(input2, apply("Reshape", weight, (count * first, second)))
    needs_shape(input1, (*input2.shape[:-1], first), "the first input")
    y = sum(mul(apply("Reshape", halfway, (*input1.shape[:-1], count, first)), ops.expand_dims(input1, -2)), -1)
    return as_tensor(y if bias is None else add(y, bias), input1.dtype)


def embedding(
    input: Tensor,
    weight: Tensor,
    padding_idx: int | None = None,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    scale_grad_by_freq: bool = False,
    sparse: bool = False,
) -> Tensor:
    if max_norm is not None:
        raise UnsupportedError("an embedding with max_norm, which changes its weight, is not supported")
    needs_rank(weight, 2, name="the weight")
    rows = apply("Gather", weight, as_index(input), 0)
    if padding_idx is None or not _is_differentiated():
        return rows
    is_padding = ops.expand_dims(ops.equal(input, padding_idx % weight.shape[0]), -1)
    return apply("Where", is_padding, apply("StopGradient", rows), rows)


def _is_differentiated() -> bool:
    return modes.tape is not None or (current.trace is not None and current.trace.gradient_depth > 0)


def one_hot(input: Tensor, num_classes: int = -1) -> Tensor:
    if input.dtype is not dtypes.int64:
        raise DTypeError(f"the classes must be int64, but are {input._type_text()}")
    count = amax(input).item() + 1 if proves(num_classes == -1) else num_classes
    classes = ops.arange(count)
    # Looking the classes up makes one that is too large an error.
    return as_tensor(ops.equal(ops.expand_dims(apply("Gather", classes, input, 0), -1), classes), dtypes.int64)


def _trailing(x: Tensor, normalized_shape: Sequence[int], *parameters: Tensor | None) -> tuple[int, ...]:
    shape, own = sizes_of([normalized_shape]), needs_float(x).shape
    message = f"the input must end in the sizes {list(shape)}, but is {x._type_text()}"
    require(0 < len(shape) <= len(own), message)
    for size, wanted in zip(own[-len(shape) :], shape, strict=True):
        require(size == wanted, message)
    for parameter in parameters:
        if parameter is not None:
            needs_shape(parameter, shape, "a parameter")
    return shape


def _like(x: Tensor, parameter: Tensor | None) -> Tensor | None:
    """A 16-bit input may have parameters of float32."""
    if parameter is not None and parameter.dtype is not _wide_type(x):
        needs_one_dtype(x, parameter)
    return None if parameter is None else as_tensor(parameter, x.dtype)


def _wide_type(x: Tensor) -> dtypes.Type:
    return dtypes.float32 if x.dtype.itemsize < 4 else x.dtype


def layer_norm(
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    shape = _trailing(input, normalized_shape, weight, bias)
    scale = ops.ones(shape, input.dtype) if weight is None else _like(input, weight)
    return apply("onnx.LayerNormalization", input, scale, _like(input, bias), axis=-len(shape), epsilon=float(eps))


def rms_norm(
    input: Tensor, normalized_shape: Sequence[int], weight: Tensor | None = None, eps: float | None = None
) -> Tensor:
    shape, x = _trailing(input, normalized_shape, weight), widened(input)
    tiny = 2.0 ** (-52 if x.dtype is dtypes.float64 else -23) if eps is None else eps
    y = mul(x, rsqrt(add(mean(square(x), list(range(-len(shape), 0)), True), tiny)))
    return as_tensor(y if weight is None else mul(y, weight), input.dtype)


def _per_channel(x: Tensor, parameter: Tensor) -> Tensor:
    needs_shape(parameter, x.shape[1:2], "a parameter")
    return apply("Reshape", as_tensor(parameter, x.dtype), (x.shape[1], *[1] * (x.ndim - 2)))


def _affine(x: Tensor, weight: Tensor | None, bias: Tensor | None) -> Tensor:
    x = x if weight is None else mul(x, _per_channel(x, weight))
    return x if bias is None else add(x, _per_channel(x, bias))


def _standardized(x: Tensor, axes: list[int], eps: float) -> tuple[Tensor, Tensor, Tensor]:
    variance, average = var_mean(x, axes, False, True)
    return mul(sub(x, average), rsqrt(add(variance, eps))), average, variance


def _needs_channels(x: Tensor) -> None:
    require(needs_float(x).ndim >= 2, f"the input needs a batch and channels, but is {x._type_text()}")


def _by_own_statistics(
    x: Tensor, axes: list[int], running: tuple[Tensor | None, Tensor | None], momentum: float, eps: float
) -> Tensor:
    count = math.prod(x.shape[axis] for axis in axes)
    require(count != 1, f"more than one value for each channel is needed, but the input is {x._type_text()}")
    y, average, variance = _standardized(widened(x), axes, eps)
    for kept, seen in zip(running, (average, div(mul(variance, count), count - 1)), strict=True):
        if kept is not None:
            now = as_tensor(mean(detach(seen), [0, *range(2, x.ndim)]), kept.dtype)
            assign(kept, apply("Where", Tensor(x.size == 0), kept, lerp(kept, now, momentum)))
    return y


def batch_norm(
    input: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    _needs_channels(input)
    if training:
        y = _by_own_statistics(input, [0, *range(2, input.ndim)], (running_mean, running_var), momentum, eps)
        return as_tensor(_affine(y, weight, bias), input.dtype)
    if running_mean is None or running_var is None:
        raise UsageError("outside training, the running mean and variance are needed")
    if running_mean.dtype is not _wide_type(input):
        needs_one_dtype(input, running_mean)
    scale = ops.ones_like(running_mean) if weight is None else weight
    shift = ops.zeros_like(running_mean) if bias is None else bias
    return apply("onnx.BatchNormalization", input, scale, shift, running_mean, running_var, epsilon=float(eps))


def instance_norm(
    input: Tensor,
    running_mean: Tensor | None = None,
    running_var: Tensor | None = None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    use_input_stats: bool = True,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    if not use_input_stats:
        return batch_norm(input, running_mean, running_var, weight, bias, eps=eps)
    _needs_channels(input)
    y = _by_own_statistics(input, list(range(2, input.ndim)), (running_mean, running_var), momentum, eps)
    return as_tensor(_affine(y, weight, bias), input.dtype)


def group_norm(
    input: Tensor, num_groups: int, weight: Tensor | None = None, bias: Tensor | None = None, eps: float = 1e-5
) -> Tensor:
    _needs_channels(input)
    batch, channels, *rest = shape = input.shape
    require(channels % num_groups == 0, f"{num_groups} groups do not divide the channels of {input._type_text()}")
    members = channels // num_groups * math.prod(rest)
    message = f"more than one value for each group is needed, but the input is {input._type_text()}"
    require(any_of([channels != num_groups, *(size != 1 for size in (batch, *rest))]), message)
    if weight is not None and bias is not None and not isinstance(num_groups, Size):
        settings = {"num_groups": num_groups, "epsilon": float(eps)}
        return apply("onnx.GroupNormalization", input, _like(input, weight), _like(input, bias), **settings)
    y = _standardized(apply("Reshape", widened(input), (batch, num_groups, members)), [2], eps)[0]
    return as_tensor(_affine(apply("Reshape", y, shape), weight, bias), input.dtype)


def normalize(input: Tensor, p: float = 2.0, dim: Dims = 1, eps: float = 1e-12) -> Tensor:
    return div(input, clamp(vector_norm(input, p, dim, True), eps))


def cosine_similarity(x1: Tensor, x2: Tensor, dim: int = 1, eps: float = 1e-8) -> Tensor:
    a, b = (normalize(x, 2, dim, eps) for x in broadcast_tensors(*promoted(x1, x2)))
    return sum(mul(a, b), dim)


def pairwise_distance(x1: Tensor, x2: Tensor, p: float = 2.0, eps: float = 1e-6, keepdim: bool = False) -> Tensor:
    return vector_norm(add(sub(x1, x2), eps), p, -1, keepdim)


def weight_norm(v: Tensor, g: Tensor, dim: int = 0) -> Tensor:
    """What `torch.nn.utils.weight_norm` computes. With a `dim` of -1, the norm is that of all the elements."""
    others = [axis for axis in range(v.ndim) if dim == -1 or axis != dim % v.ndim]
    return mul(v, div(g, vector_norm(v if others else v[..., None], 2, others or -1, bool(others))))
