"""Pools over windows."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

from primir._base.dtype import int32
from primir._base.errors import UsageError
from primir._tensors.apply import apply, as_tensor
from primir._tensors.tensor import Tensor
from primir._tracing.size import Size, proves, require
from primir.ops._arithmetic import div, mul, sub
from primir.ops._operands import choice
from primir.ops._windows import (
    Ints,
    avg_pool,
    max_pool,
    pad_mode_of,
    per_axis,
    with_spatial_axes,
)
from primir.ops.primitive import Primitive

__all__ = [
    "AdaptiveAvgPool2D",
    "AdaptiveAvgPool3D",
    "AdaptiveMaxPool2D",
    "AvgPool",
    "AvgPool3D",
    "MaxPool",
    "MaxPool3D",
    "adaptive_avg_pool1d",
    "adaptive_avg_pool2d",
    "adaptive_avg_pool3d",
    "adaptive_max_pool1d",
    "adaptive_max_pool2d",
    "avg_pool1d",
    "avg_pool2d",
    "avg_pool3d",
    "max_pool1d",
    "max_pool2d",
    "max_pool3d",
]


def batched(x: Tensor, count: int, pool: Callable[[Tensor], Any]) -> Any:
    """Lets `pool` take an input without a batch axis."""
    if as_tensor(x).ndim != count + 1:
        return pool(with_spatial_axes(x, count))
    result = pool(apply("onnx.Unsqueeze", x, (0,)))
    if isinstance(result, tuple):
        return tuple(apply("onnx.Squeeze", y, (0,)) for y in result)
    return apply("onnx.Squeeze", result, (0,))


def _max(
    x: Tensor,
    count: int,
    kernel: Ints,
    stride: Ints | None,
    padding: Ints,
    dilation: Ints,
    ceil_mode: bool,
    indices: bool,
) -> Any:
    step = kernel if stride is None else stride
    return batched(x, count, lambda x: max_pool(x, count, kernel, step, "pad", padding, dilation, ceil_mode, indices))


def max_pool1d(
    x: Tensor,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    dilation: Ints = 1,
    return_indices: bool = False,
    ceil_mode: bool = False,
) -> Any:
    """`max_pool2d` with one spatial axis."""
    return _max(x, 1, kernel_size, stride, padding, dilation, ceil_mode, return_indices)


def max_pool2d(
    x: Tensor,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    dilation: Ints = 1,
    return_indices: bool = False,
    ceil_mode: bool = False,
) -> Any:
    """The largest element of each window, and perhaps its flat index. The stride defaults to the kernel."""
    return _max(x, 2, kernel_size, stride, padding, dilation, ceil_mode, return_indices)


def max_pool3d(
    x: Tensor,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    dilation: Ints = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """`max_pool2d` with three spatial axes."""
    return _max(x, 3, kernel_size, stride, padding, dilation, ceil_mode, return_indices)


def avg_pool1d(
    input_x: Tensor,
    kernel_size: Ints = 1,
    stride: Ints = 1,
    padding: Ints = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
) -> Tensor:
    """`avg_pool2d` with one spatial axis."""
    return avg_pool(input_x, 1, kernel_size, stride, "pad", padding, ceil_mode, count_include_pad)


def avg_pool2d(
    input_x: Tensor,
    kernel_size: Ints = 1,
    stride: Ints = 1,
    padding: Ints = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int = 0,
) -> Tensor:
    """The mean of each window, or its sum divided by `divisor_override`. The stride defaults to 1."""
    return avg_pool(input_x, 2, kernel_size, stride, "pad", padding, ceil_mode, count_include_pad, divisor_override)


def avg_pool3d(
    input_x: Tensor,
    kernel_size: Ints = 1,
    stride: Ints = 1,
    padding: Ints = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int = 0,
) -> Tensor:
    """`avg_pool2d` with three spatial axes."""
    return avg_pool(input_x, 3, kernel_size, stride, "pad", padding, ceil_mode, count_include_pad, divisor_override)


_OutputSize = int | Sequence[int | None] | None


def _output_sizes(output_size: _OutputSize, count: int) -> list[int]:
    """With -1 for an axis that stays as it is."""
    given = list(output_size) if isinstance(output_size, Sequence) else [output_size] * count
    if len(given) != count:
        raise UsageError(f"output_size must be one size or {count}, but is {output_size}")
    return [-1 if size is None else size for size in given]


def _adaptive(op: str, x: Tensor, count: int, output_size: _OutputSize) -> Any:
    sizes = _output_sizes(output_size, count)

    def pool(x: Tensor) -> Tensor:
        if op == "AdaptiveAvgPool2D" and any(isinstance(size, Size) for size in sizes):
            return functools.reduce(_average_first_axis, sizes, x)
        if count == 1:
            return apply(op, x, output_size=(-1, int(sizes[0])))
        if count == 2:
            return apply(op, x, output_size=tuple(map(int, sizes)))
        batch, channels, depth, *image = x.shape
        y = _adaptive(op, apply("Reshape", x, (batch, channels * depth, *image)), 2, sizes[1:])
        height, width = y.shape[2:]
        y = _adaptive(op, apply("Reshape", y, (batch, channels, depth, height * width)), 2, (sizes[0], -1))
        return apply("Reshape", y, (*y.shape[:3], height, width))

    return batched(x, count, pool)


def _in_windows(length: int, size: int) -> Tensor:
    """Whether each of `length` elements lies in each of `size` windows."""
    elements = apply("onnx.Unsqueeze", mul(apply("onnx.Range", 0, length, 1), size), (1,))
    offsets = sub(elements, mul(apply("onnx.Range", 0, size, 1), length))
    return apply("LogicalAnd", apply("Greater", offsets, -size), apply("Less", offsets, length))


def _average_first_axis(x: Tensor, size: int) -> Tensor:
    """Pools axis 2 and makes it the last. A symbolic size can be no attribute, so the windows become a matrix."""
    x = apply("Transpose", x, (0, 1, *range(3, x.ndim), 2))
    if proves(size == -1):
        return x
    length = x.shape[-1]
    require(size >= 1, f"an output size must be 1 or more, but is {size}")
    require(length >= 1, f"the pooled axes must not be empty, but one has size {length}")
    weights = as_tensor(_in_windows(length, size), x.dtype)
    return apply("onnx.MatMul", x, div(weights, apply("ReduceSum", weights, (0,))))


def adaptive_avg_pool1d(input: Tensor, output_size: int) -> Tensor:
    """`adaptive_avg_pool2d` with one spatial axis."""
    return as_tensor(_adaptive("AdaptiveAvgPool2D", input, 1, output_size))


def adaptive_avg_pool2d(input: Tensor, output_size: _OutputSize) -> Tensor:
    """The means of windows that divide the image into `output_size`, in which None keeps an axis."""
    return as_tensor(_adaptive("AdaptiveAvgPool2D", input, 2, output_size))


def adaptive_avg_pool3d(input: Tensor, output_size: _OutputSize) -> Tensor:
    """`adaptive_avg_pool2d` with three spatial axes."""
    return as_tensor(_adaptive("AdaptiveAvgPool2D", input, 3, output_size))


def adaptive_max_pool1d(input: Tensor, output_size: int) -> Tensor:
    """`adaptive_max_pool2d` with one spatial axis."""
    return as_tensor(_adaptive("AdaptiveMaxPool2D", input, 1, output_size))


def _first_in_windows(x: Tensor, maxima: Tensor) -> Tensor:
    """Where along the last axis of `x` each of the maxima of its windows first stands."""
    holds = apply("Equal", apply("onnx.Unsqueeze", x, (-1,)), apply("onnx.Unsqueeze", maxima, (-2,)))
    found = apply("LogicalAnd", holds, _in_windows(x.shape[-1], maxima.shape[-1]))
    return apply("onnx.ArgMax", as_tensor(found, int32), axis=-2, keepdims=False)


def adaptive_max_pool2d(input: Tensor, output_size: _OutputSize, return_indices: bool = False) -> Any:
    """The maxima of the windows of `adaptive_avg_pool2d`, and perhaps their flat positions within each channel."""
    values = _adaptive("AdaptiveMaxPool2D", input, 2, output_size)
    if not return_indices:
        return values
    by_row = _adaptive("AdaptiveMaxPool2D", input, 2, (None, _output_sizes(output_size, 2)[1]))
    rows = _first_in_windows(by_row.mT, values.mT).mT
    columns = apply("onnx.GatherElements", _first_in_windows(input, by_row), rows, axis=-2)
    return values, rows * input.shape[-1] + columns


class _Pool(Primitive):
    def __init__(
        self, kernel_size: Ints = 1, strides: Ints = 1, pad_mode: str = "valid", data_format: str = "NCHW"
    ) -> None:
        self.kernel_size, self.strides = per_axis("kernel_size", kernel_size, 2), per_axis("strides", strides, 2)
        self.pad_mode = choice("pad_mode", pad_mode_of(pad_mode), ("valid", "same"))
        self.data_format = choice("data_format", data_format, ("NCHW", "NHWC"))


class MaxPool(_Pool):
    """The largest element of each window of an image."""

    def __call__(self, x: Tensor) -> Tensor:
        return as_tensor(max_pool(x, 2, self.kernel_size, self.strides, self.pad_mode, data_format=self.data_format))


class AvgPool(_Pool):
    """The mean of each window of an image, in which padding does not count."""

    def __call__(self, x: Tensor) -> Tensor:
        return avg_pool(x, 2, self.kernel_size, self.strides, self.pad_mode, data_format=self.data_format)


class AdaptiveAvgPool2D(Primitive):
    """`adaptive_avg_pool2d` as a primitive."""

    def __init__(self, output_size: _OutputSize) -> None:
        self.output_size = output_size

    def __call__(self, input_x: Tensor) -> Tensor:
        return adaptive_avg_pool2d(input_x, self.output_size)


class AdaptiveAvgPool3D(AdaptiveAvgPool2D):
    """`adaptive_avg_pool3d` as a primitive."""

    def __call__(self, input_x: Tensor) -> Tensor:
        return adaptive_avg_pool3d(input_x, self.output_size)


class AdaptiveMaxPool2D(Primitive):
    """`adaptive_max_pool2d` as a primitive. It gives the indices too."""

    def __init__(self, output_size: _OutputSize) -> None:
        self.output_size = output_size

    def __call__(self, input_x: Tensor) -> Any:
        return adaptive_max_pool2d(input_x, self.output_size, return_indices=True)


class _VolumePool(Primitive):
    def _configure(self, kernel_size: Ints, strides: Ints, pad_mode: str, pad: Ints, data_format: str) -> None:
        self.kernel_size, self.strides = per_axis("kernel_size", kernel_size, 3), per_axis("strides", strides, 3)
        self.pad_mode, self.pad_list = pad_mode_of(pad_mode, pad), pad
        self.data_format = choice("data_format", data_format, ("NCDHW",))


class MaxPool3D(_VolumePool):
    """The largest element of each window of a volume."""

    def __init__(
        self,
        kernel_size: Ints = 1,
        strides: Ints = 1,
        pad_mode: str = "VALID",
        pad_list: Ints = 0,
        ceil_mode: bool | None = None,
        data_format: str = "NCDHW",
    ) -> None:
        self._configure(kernel_size, strides, pad_mode, pad_list, data_format)
        if ceil_mode is not None and self.pad_mode != "pad":
            raise UsageError(f"ceil_mode needs pad_mode='pad', but pad_mode is '{pad_mode}'")
        self.ceil_mode = bool(ceil_mode)

    def __call__(self, x: Tensor) -> Tensor:
        window = self.kernel_size, self.strides, self.pad_mode, self.pad_list
        return as_tensor(max_pool(x, 3, *window, ceil_mode=self.ceil_mode))


class AvgPool3D(_VolumePool):
    """The mean of each window of a volume. Unlike in `AvgPool`, the padding of 'same' can count too."""

    def __init__(
        self,
        kernel_size: Ints = 1,
        strides: Ints = 1,
        pad_mode: str = "valid",
        pad: Ints = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        divisor_override: int = 0,
        data_format: str = "NCDHW",
    ) -> None:
        self._configure(kernel_size, strides, pad_mode, pad, data_format)
        self.ceil_mode, self.count_include_pad, self.divisor_override = ceil_mode, count_include_pad, divisor_override

    def __call__(self, x: Tensor) -> Tensor:
        counts_all = self.pad_mode == "same" and self.count_include_pad
        divisor = self.divisor_override or (math.prod(self.kernel_size) if counts_all else None)
        window = self.kernel_size, self.strides, self.pad_mode, self.pad_list
        return avg_pool(x, 3, *window, self.ceil_mode, self.count_include_pad, divisor)
