"""What the layers of `mint.nn` compute, as functions."""

from collections.abc import Sequence
from typing import Any

from primir._base.dtype import Type
from primir._base.errors import UnsupportedError, UsageError
from primir._tensors.apply import as_tensor
from primir._tensors.tensor import Tensor
from primir._torchlike import functional
from primir._torchlike.operands import Dims, Ints
from primir.mint._operands import alike, as_classes, used
from primir.mint._shapes import flatten
from primir.mint._unary import sigmoid, tanh

__all__ = [
    "adaptive_avg_pool1d", "adaptive_avg_pool2d", "adaptive_avg_pool3d", "adaptive_max_pool1d", "avg_pool1d",
    "avg_pool2d", "avg_pool3d", "batch_norm", "binary_cross_entropy", "binary_cross_entropy_with_logits", "conv1d",
    "conv2d", "conv3d", "conv_transpose2d", "cross_entropy", "dropout", "dropout2d", "elu", "embedding", "flatten",
    "fold", "gelu", "glu", "grid_sample", "group_norm", "hardshrink", "hardsigmoid", "hardswish", "hardtanh",
    "interpolate", "kl_div", "l1_loss", "layer_norm", "leaky_relu", "linear", "log_softmax", "logsigmoid", "max_pool2d",
    "mish", "mse_loss", "nll_loss", "normalize", "one_hot", "pad", "pixel_shuffle", "prelu", "relu", "relu6", "relu_",
    "selu", "sigmoid", "silu", "smooth_l1_loss", "softmax", "softplus", "softshrink", "tanh", "threshold", "unfold",
]  # fmt: skip


def relu(input: Tensor, inplace: bool = False) -> Tensor:
    """`max(input, 0)`."""
    return functional.relu(input, inplace)


def relu_(input: Tensor) -> Tensor:
    """`relu` in place."""
    return relu(input, True)


def relu6(input: Tensor, inplace: bool = False) -> Tensor:
    """Keeps the elements between 0 and 6."""
    return functional.relu6(input, inplace)


def hardtanh(input: Tensor, min_val: float = -1.0, max_val: float = 1.0, inplace: bool = False) -> Tensor:
    """Keeps the elements between the bounds."""
    return functional.hardtanh(input, min_val, max_val, inplace)


def threshold(input: Tensor, threshold: float, value: float, inplace: bool = False) -> Tensor:
    """Puts `value` where an element is not above `threshold`."""
    return functional.threshold(input, threshold, value, inplace)


def leaky_relu(input: Tensor, negative_slope: float = 0.01) -> Tensor:
    """Scales the negative elements."""
    return functional.leaky_relu(input, negative_slope)


def prelu(input: Tensor, weight: Tensor) -> Tensor:
    """Scales the negative elements by a slope for each channel."""
    return functional.prelu(input, used(weight))


def elu(input: Tensor, alpha: float = 1.0, inplace: bool = False) -> Tensor:
    """`alpha * expm1(input)` for the negative elements."""
    return functional.elu(input, alpha, inplace)


def selu(input: Tensor) -> Tensor:
    """`elu`, scaled so that it keeps a mean of 0 and a variance of 1."""
    return functional.selu(input)


def gelu(input: Tensor, *, approximate: str = "none") -> Tensor:
    """`input` times its normal distribution function, exact or by `"tanh"`."""
    return functional.gelu(input, approximate=approximate)


def silu(input: Tensor, inplace: bool = False) -> Tensor:
    """`input * sigmoid(input)`."""
    return functional.silu(input, inplace)


def mish(input: Tensor) -> Tensor:
    """`input * tanh(softplus(input))`."""
    return functional.mish(input)


def glu(input: Tensor, dim: int = -1) -> Tensor:
    """The first half along `dim`, times the sigmoid of the second."""
    return functional.glu(input, dim)


def hardsigmoid(input: Tensor) -> Tensor:
    """`relu6(input + 3) / 6`."""
    return functional.hardsigmoid(input)


def hardswish(input: Tensor) -> Tensor:
    """`input * hardsigmoid(input)`."""
    return functional.hardswish(input)


def hardshrink(input: Tensor, lambd: float = 0.5) -> Tensor:
    """Zeros for the elements within `lambd` of 0."""
    return functional.hardshrink(input, lambd)


def softshrink(input: Tensor, lambd: float = 0.5) -> Tensor:
    """Moves each element up to `lambd` towards 0."""
    return functional.softshrink(input, lambd)


def softplus(input: Tensor, beta: float = 1, threshold: float = 20) -> Tensor:
    """`log1p(exp(beta * input)) / beta`, and `input` where that product exceeds `threshold`."""
    return functional.softplus(input, beta, threshold)


def logsigmoid(input: Tensor) -> Tensor:
    """The logarithm of the sigmoid."""
    return functional.logsigmoid(input)


def softmax(input: Tensor, dim: int | None = None, dtype: Type | None = None) -> Tensor:
    """Exponentials that sum to 1 along `dim`. By default that is 0 for the ranks 0, 1 and 3, and otherwise 1."""
    return functional.softmax(input, dim, dtype=dtype)


def log_softmax(input: Tensor, dim: int | None = None, *, dtype: Type | None = None) -> Tensor:
    """The logarithm of `softmax`."""
    return functional.log_softmax(input, dim, dtype=dtype)


def dropout(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """Zeroes each element with probability `p`, and scales the others up."""
    return functional.dropout(input, p, training, inplace)


def dropout2d(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """`dropout` of whole channels."""
    return functional.dropout2d(input, p, training, inplace)


def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`input @ weight.T + bias`."""
    return functional.linear(used(input), used(weight), used(bias))


def embedding(
    input: Tensor,
    weight: Tensor,
    padding_idx: int | None = None,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    scale_grad_by_freq: bool = False,
) -> Tensor:
    """The rows of `weight` that `input` names. The row `padding_idx` gets no gradient."""
    if scale_grad_by_freq:
        raise UnsupportedError("scale_grad_by_freq is not supported")
    return functional.embedding(input, weight, padding_idx, max_norm, norm_type)


def one_hot(tensor: Tensor, num_classes: int = -1) -> Tensor:
    """A new last axis with a 1 at each class, in the dtype of the classes."""
    return as_tensor(functional.one_hot(as_classes(tensor), num_classes), tensor.dtype)


def normalize(input: Tensor, p: float = 2.0, dim: Dims = 1, eps: float = 1e-12) -> Tensor:
    """Divides by the `p`-norm along `dim`, or by `eps` if that is larger."""
    return functional.normalize(input, p, dim, eps)


def layer_norm(
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-05,
) -> Tensor:
    """Standardizes over the last axes, then scales and shifts."""
    return functional.layer_norm(input, normalized_shape, used(weight), used(bias), eps)


def group_norm(
    input: Tensor, num_groups: int, weight: Tensor | None = None, bias: Tensor | None = None, eps: float = 1e-05
) -> Tensor:
    """Standardizes each group of channels of each sample, then scales and shifts."""
    return functional.group_norm(input, num_groups, used(weight), used(bias), eps)


def batch_norm(
    input: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-05,
) -> Tensor:
    """Standardizes each channel: by the running statistics, or in training by the batch's, which update those."""
    return functional.batch_norm(input, running_mean, running_var, weight, bias, training, momentum, eps)


def conv1d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Ints = 1,
    padding: Ints | str = 0,
    dilation: Ints = 1,
    groups: int = 1,
) -> Tensor:
    """Convolves sequences. `padding` may be `"same"` or `"valid"`."""
    return functional.conv1d(used(input), used(weight), used(bias), stride, padding, dilation, groups)


def conv2d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Ints = 1,
    padding: Ints | str = 0,
    dilation: Ints = 1,
    groups: int = 1,
) -> Tensor:
    """Convolves images. `padding` may be `"same"` or `"valid"`."""
    return functional.conv2d(used(input), used(weight), used(bias), stride, padding, dilation, groups)


def conv3d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Ints = 1,
    padding: Ints | str = 0,
    dilation: Ints = 1,
    groups: int = 1,
) -> Tensor:
    """Convolves volumes. `padding` may be `"same"` or `"valid"`."""
    return functional.conv3d(used(input), used(weight), used(bias), stride, padding, dilation, groups)


def conv_transpose2d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Ints = 1,
    padding: Ints = 0,
    output_padding: Ints = 0,
    groups: int = 1,
    dilation: Ints = 1,
) -> Tensor:
    """The transpose of `conv2d`."""
    return functional.conv_transpose2d(
        used(input), used(weight), used(bias), stride, padding, output_padding, groups, dilation
    )


def avg_pool1d(
    input: Tensor,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
) -> Any:
    """The mean of each window of a sequence."""
    return functional.avg_pool1d(input, kernel_size, stride, padding, ceil_mode, count_include_pad)


def avg_pool2d(
    input: Tensor,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Any:
    """The mean of each window of an image."""
    return functional.avg_pool2d(input, kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override)


def avg_pool3d(
    input: Tensor,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Any:
    """The mean of each window of a volume."""
    return functional.avg_pool3d(input, kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override)


def max_pool2d(
    input: Tensor,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    dilation: Ints = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """The largest element of each window of an image."""
    return functional.max_pool2d(input, kernel_size, stride, padding, dilation, ceil_mode, return_indices)


def adaptive_avg_pool1d(input: Tensor, output_size: Any) -> Any:
    """The means of as many windows of a sequence as `output_size` says."""
    return functional.adaptive_avg_pool1d(input, output_size)


def adaptive_avg_pool2d(input: Tensor, output_size: Any) -> Any:
    """The means of as many windows of an image as `output_size` says."""
    return functional.adaptive_avg_pool2d(input, output_size)


def adaptive_avg_pool3d(input: Tensor, output_size: Any) -> Any:
    """The means of as many windows of a volume as `output_size` says."""
    return functional.adaptive_avg_pool3d(input, output_size)


def adaptive_max_pool1d(input: Tensor, output_size: Any, return_indices: bool = False) -> Any:
    """The largest elements of as many windows of a sequence as `output_size` says."""
    return functional.adaptive_max_pool1d(input, output_size, return_indices)


def unfold(input: Tensor, kernel_size: Ints, dilation: Ints = 1, padding: Ints = 0, stride: Ints = 1) -> Any:
    """Each window of an image as a column."""
    return functional.unfold(input, kernel_size, dilation, padding, stride)


def fold(
    input: Tensor, output_size: Any, kernel_size: Ints, dilation: Ints = 1, padding: Ints = 0, stride: Ints = 1
) -> Any:
    """Adds the columns that `unfold` gives into an image."""
    return functional.fold(input, output_size, kernel_size, dilation, padding, stride)


def pad(input: Tensor, pad: Sequence[int], mode: str = "constant", value: float | None = None) -> Tensor:
    """Pads before and after each axis, starting with the last. A negative width cuts."""
    return functional.pad(input, pad, mode, value)


def interpolate(
    input: Tensor,
    size: Ints | None = None,
    scale_factor: Any = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
) -> Tensor:
    """Resizes the axes after the channels."""
    if mode in ("area", "nearest-exact"):
        raise UsageError(f"mint has no mode {mode!r}\nops.interpolate has it")
    return functional.interpolate(input, size, scale_factor, mode, align_corners, recompute_scale_factor)


def grid_sample(
    input: Tensor, grid: Tensor, mode: str = "bilinear", padding_mode: str = "zeros", align_corners: bool | None = None
) -> Tensor:
    """Samples at the places of `grid`, which run from -1 to 1."""
    return functional.grid_sample(input, grid, mode, padding_mode, align_corners)


def pixel_shuffle(input: Tensor, upscale_factor: int) -> Tensor:
    """Moves channels into squares of pixels."""
    return functional.pixel_shuffle(input, upscale_factor)


def l1_loss(input: Tensor, target: Tensor, reduction: str = "mean") -> Tensor:
    """The absolute differences."""
    a, b = alike(input, target)
    return functional.l1_loss(a, b, reduction=reduction)


def mse_loss(input: Tensor, target: Tensor, reduction: str = "mean") -> Tensor:
    """The squared differences, in the dtype of `input`."""
    a, b = alike(input, target)
    return as_tensor(functional.mse_loss(a, b, reduction=reduction), input.dtype)


def smooth_l1_loss(input: Tensor, target: Tensor, reduction: str = "mean", beta: float = 1.0) -> Tensor:
    """Quadratic for differences below `beta`, and linear beyond."""
    return functional.smooth_l1_loss(input, target, reduction=reduction, beta=beta)


def kl_div(input: Tensor, target: Tensor, reduction: str = "mean", log_target: bool = False) -> Tensor:
    """The Kullback-Leibler divergence. `input` holds logarithms of probabilities."""
    return functional.kl_div(input, target, reduction=reduction, log_target=log_target)


def binary_cross_entropy(
    input: Tensor, target: Tensor, weight: Tensor | None = None, reduction: str = "mean"
) -> Tensor:
    """The cross entropy of probabilities of yes or no."""
    return functional.binary_cross_entropy(input, target, weight, reduction=reduction)


def binary_cross_entropy_with_logits(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    reduction: str = "mean",
    pos_weight: Tensor | None = None,
) -> Tensor:
    """`binary_cross_entropy` of the sigmoid of `input`, in the dtype of `target`."""
    loss = functional.binary_cross_entropy_with_logits(
        input, target, weight, reduction=reduction, pos_weight=pos_weight
    )
    return as_tensor(loss, target.dtype)


def nll_loss(
    input: Tensor, target: Tensor, weight: Tensor | None = None, ignore_index: int = -100, reduction: str = "mean"
) -> Tensor:
    """Minus the entry of `input` at each target class."""
    return functional.nll_loss(input, as_classes(target), weight, ignore_index=ignore_index, reduction=reduction)


def cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    ignore_index: int = -100,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Tensor:
    """The cross entropy of logits along axis 1, against classes or probabilities."""
    if not 0 <= label_smoothing <= 1:
        raise UsageError(f"label_smoothing must be from 0 to 1, but is {label_smoothing}")
    return functional.cross_entropy(
        input, as_classes(target), weight, None, ignore_index, None, reduction, label_smoothing
    )
