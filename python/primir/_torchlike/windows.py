"""Convolutions, pools, and the windows of an image as columns."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from primir._base import dtype as dtypes
from primir._base.errors import UnsupportedError, UsageError
from primir._tensors.apply import apply, apply_many, as_tensor
from primir._tensors.tensor import Tensor
from primir._torchlike.arithmetic import clamp, div
from primir._torchlike.comparison import logical_and
from primir._torchlike.indexing import where
from primir._torchlike.operands import Ints, each_axis, needs_float, needs_one_dtype, needs_rank, sizes_of
from primir._torchlike.reductions import amax, mean, sum
from primir._tracing.size import Size, all_of, any_of, minimum, proves, require
from primir.ops import _names as ops
from primir.ops._pooling import batched

__all__ = [
    "adaptive_avg_pool1d", "adaptive_avg_pool2d", "adaptive_avg_pool3d", "adaptive_max_pool1d", "adaptive_max_pool2d",
    "avg_pool1d", "avg_pool2d", "avg_pool3d", "conv1d", "conv2d", "conv3d", "conv_transpose1d", "conv_transpose2d",
    "conv_transpose3d", "fold", "max_pool1d", "max_pool2d", "max_pool3d", "unfold",
]  # fmt: skip


def _in_batch(x: Tensor, count: int, compute: Callable[[Tensor], Any]) -> Any:
    needs_rank(x, count + 1, count + 2)
    return batched(x, count, compute)


def _windowed(x: Tensor, count: int, compute: Callable[[Tensor], Any]) -> Any:
    """At least one window must fit along each axis."""
    result = _in_batch(x, count, compute)
    for size in (result[0] if isinstance(result, tuple) else result).shape[-count:]:
        if (fits := size >= 1) is not True:
            require(fits, f"the window does not fit into {x._type_text()}")
    return result


def _needs_pixels(x: Tensor, *, unless_no_batch: bool = False) -> None:
    batch, _, *image = x.shape
    for size in image:
        if (is_filled := size >= 1) is not True:
            message = f"the spatial axes must not be empty, but the input is {x._type_text()}"
            require(any_of([is_filled, unless_no_batch and batch == 0]), message)


def _fixed(name: str, value: Ints, count: int) -> tuple[int, ...]:
    return tuple(map(int, each_axis(name, value, count)))


def _convolution(count: int) -> Callable[..., Tensor]:
    def _function(
        input: Tensor,
        weight: Tensor,
        bias: Tensor | None = None,
        stride: Ints = 1,
        padding: Ints | str = 0,
        dilation: Ints = 1,
        groups: int = 1,
    ) -> Tensor:
        needs_one_dtype(input, weight, bias)
        needs_rank(weight, count + 2, name="the weight")
        steps, rates = _fixed("stride", stride, count), _fixed("dilation", dilation, count)
        if not isinstance(padding, str):
            pads = _fixed("padding", padding, count) * 2
        elif padding == "valid" or (padding == "same" and set(steps) == {1}):
            reach = [
                rate * (size - 1) * (padding == "same") for rate, size in zip(rates, weight.shape[2:], strict=True)
            ]
            pads = (*(total // 2 for total in reach), *(total - total // 2 for total in reach))
        else:
            raise UsageError(f"padding must be numbers, 'valid', or 'same' with a stride of 1, but is {padding!r}")

        def convolve(x: Tensor) -> Tensor:
            if any(pads):
                _needs_pixels(x, unless_no_batch=True)
            return apply("onnx.Conv", x, weight, bias, strides=steps, dilations=rates, pads=pads, group=int(groups))

        return _windowed(input, count, convolve)  # type: ignore[no-any-return]

    return _function


def _transposed_convolution(count: int) -> Callable[..., Tensor]:
    def _function(
        input: Tensor,
        weight: Tensor,
        bias: Tensor | None = None,
        stride: Ints = 1,
        padding: Ints = 0,
        output_padding: Ints = 0,
        groups: int = 1,
        dilation: Ints = 1,
    ) -> Tensor:
        needs_one_dtype(input, weight, bias)
        settings = {
            "strides": _fixed("stride", stride, count),
            "dilations": _fixed("dilation", dilation, count),
            "pads": _fixed("padding", padding, count) * 2,
            "output_padding": _fixed("output_padding", output_padding, count),
            "group": int(groups),
        }
        return _in_batch(input, count, lambda x: apply("onnx.ConvTranspose", x, weight, bias, **settings))  # type: ignore[no-any-return]

    return _function


def _window(count: int, kernel_size: Ints, stride: Ints | None, padding: Ints, ceil_mode: bool) -> dict[str, Any]:
    kernel, pads = _fixed("kernel_size", kernel_size, count), _fixed("padding", padding, count)
    if any(2 * pad > size for pad, size in zip(pads, kernel, strict=True)):
        raise UsageError(f"the padding must be at most half the kernel, but they are {pads} and {kernel}")
    steps = kernel if stride is None or stride in ((), []) else _fixed("stride", stride, count)
    return {"kernel_shape": kernel, "strides": steps, "pads": pads * 2, "ceil_mode": bool(ceil_mode)}


def _covers_all(x: Tensor, count: int, kernel_size: Ints, padding: Ints) -> bool:
    pairs = zip(each_axis("kernel_size", kernel_size, count), x.shape[-count:], strict=False)
    return (
        x.ndim > count
        and all(proves(pad == 0) for pad in sizes_of([padding]))
        and all(proves(a == b) for a, b in pairs)
    )


def _is_symbolic(*settings: Any) -> bool:
    return any(isinstance(x, Size) for setting in settings if setting is not None for x in sizes_of([setting]))


def _gathered_pool(
    x: Tensor, settings: Sequence[Any], ceil_mode: bool, reduce: Callable[[Tensor, Tensor, Tensor], Tensor]
) -> Tensor:
    """An attribute cannot be symbolic, so the windows are gathered, along one axis after another.

    `reduce` gets them on the last axis, with masks of the places inside the input and inside its padding too.
    """
    kernel, stride, *others = settings
    given = (kernel, kernel if stride is None or (isinstance(stride, Sequence) and not stride) else stride, *others)
    for size, step, pad, rate in zip(*(each_axis("each setting", value, x.ndim - 2) for value in given), strict=True):
        x = ops.moveaxis(x, 2, -1)
        length = x.shape[-1]
        require(all_of([size >= 1, step >= 1]), f"the kernel and the stride must be positive, not {size} and {step}")
        require(all_of([pad >= 0, 2 * pad <= size]), f"the padding {pad} must be at most half the kernel {size}")
        count = (length + 2 * pad - rate * (size - 1) - 1 + (step - 1 if ceil_mode else 0)) // step + 1
        count = minimum(count, (length + pad - 1) // step + 1) if ceil_mode else count
        require(count >= 1, f"a window of {size} does not fit into a size of {length}")
        places = ops.expand_dims(ops.arange(count) * step - pad, 1) + ops.arange(size) * rate
        windows = apply("Gather", x, clamp(places, 0, length - 1), x.ndim - 1)
        x = reduce(windows, logical_and(places >= 0, places < length), places < length + pad)
    return x


def _largest(windows: Tensor, inside: Tensor, padded: Tensor) -> Tensor:
    return amax(where(inside, needs_float(windows), -math.inf), -1)


def _max_pool(count: int) -> Callable[..., Any]:
    def _function(
        input: Tensor,
        kernel_size: Ints,
        stride: Ints | None = None,
        padding: Ints = 0,
        dilation: Ints = 1,
        ceil_mode: bool = False,
        return_indices: bool = False,
    ) -> Any:
        rates = _fixed("dilation", dilation, count)

        def pool(x: Tensor) -> Any:
            _needs_pixels(x)
            if not return_indices and set(rates) == {1} and _covers_all(x, count, kernel_size, padding):
                return amax(x, list(range(2, x.ndim)), True)
            if not return_indices and _is_symbolic(kernel_size, stride, padding):
                return _gathered_pool(x, (kernel_size, stride, padding, rates), ceil_mode, _largest)
            window = _window(count, kernel_size, stride, padding, ceil_mode)
            found = apply_many("onnx.MaxPool", x, **window, dilations=rates, result_count=1 + return_indices)
            return (found[0], ops.remainder(found[1], math.prod(x.shape[2:]))) if return_indices else found[0]

        return _windowed(input, count, pool)

    return _function


def _average_pool(count: int) -> Callable[..., Any]:
    def _function(
        input: Tensor,
        kernel_size: Ints,
        stride: Ints | None = None,
        padding: Ints = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        divisor_override: int | None = None,
    ) -> Any:
        def average(windows: Tensor, inside: Tensor, padded: Tensor) -> Tensor:
            total = sum(where(inside, needs_float(windows), 0), -1)
            return total if divisor_override else div(total, sum(padded if count_include_pad else inside, -1))

        def pool(x: Tensor) -> Tensor:
            _needs_pixels(x)
            if divisor_override is None and _covers_all(x, count, kernel_size, padding):
                return mean(x, list(range(2, x.ndim)), True)
            if _is_symbolic(kernel_size, stride, padding):
                pooled = _gathered_pool(x, (kernel_size, stride, padding, 1), ceil_mode, average)
                return pooled if divisor_override is None else div(pooled, divisor_override)
            window = _window(count, kernel_size, stride, padding, ceil_mode)
            if divisor_override is None:
                return apply("onnx.AveragePool", x, **window, count_include_pad=bool(count_include_pad))
            if ceil_mode or not divisor_override:
                raise UnsupportedError("divisor_override is supported only if it is not 0, and without ceil_mode")
            averages = apply("onnx.AveragePool", x, **window, count_include_pad=True)
            return ops.mul(averages, math.prod(window["kernel_shape"]) / divisor_override)

        return _windowed(input, count, pool)

    return _function


def _adaptive_average(count: int, general: Callable[..., Tensor]) -> Callable[..., Any]:
    def _function(input: Tensor, output_size: Any) -> Any:
        sizes = list(output_size) if isinstance(output_size, Sequence) else [output_size] * count

        def pool(x: Tensor) -> Tensor:
            if len(sizes) == count and all(proves(size == 1) for size in sizes):
                return mean(x, list(range(2, x.ndim)), True)
            _needs_pixels(x)
            return general(x, sizes[0] if len(sizes) == count == 1 else sizes)

        return _in_batch(needs_float(input), count, pool)

    return _function


conv1d, conv2d, conv3d = map(_convolution, (1, 2, 3))
conv_transpose1d, conv_transpose2d, conv_transpose3d = map(_transposed_convolution, (1, 2, 3))
max_pool1d, max_pool2d, max_pool3d = map(_max_pool, (1, 2, 3))
avg_pool1d, avg_pool2d, avg_pool3d = map(_average_pool, (1, 2, 3))
adaptive_avg_pool1d, adaptive_avg_pool2d, adaptive_avg_pool3d = map(
    _adaptive_average, (1, 2, 3), (ops.adaptive_avg_pool1d, ops.adaptive_avg_pool2d, ops.adaptive_avg_pool3d)
)


def adaptive_max_pool1d(input: Tensor, output_size: Ints, return_indices: bool = False) -> Any:
    if return_indices:
        raise UnsupportedError("the indices of an adaptive pool are not supported")
    return ops.adaptive_max_pool1d(input, each_axis("output_size", output_size, 1)[0])


def adaptive_max_pool2d(input: Tensor, output_size: Any, return_indices: bool = False) -> Any:
    found: Any = ops.adaptive_max_pool2d(input, output_size, return_indices)
    return (found[0], as_tensor(found[1], dtypes.int64)) if return_indices else found


def unfold(input: Tensor, kernel_size: Ints, dilation: Ints = 1, padding: Ints = 0, stride: Ints = 1) -> Any:
    settings = [each_axis("each setting", value, 2) for value in (kernel_size, dilation, padding, stride)]
    return _in_batch(input, 2, lambda x: ops.unfold(x, *settings))


def fold(
    input: Tensor, output_size: Ints, kernel_size: Ints, dilation: Ints = 1, padding: Ints = 0, stride: Ints = 1
) -> Any:
    shapes = each_axis("output_size", output_size, 2), each_axis("kernel_size", kernel_size, 2)
    rates, pads, steps = (_fixed("each setting", value, 2) for value in (dilation, padding, stride))
    return _in_batch(
        input, 1, lambda x: apply("onnx.Col2Im", x, *shapes, strides=steps, dilations=rates, pads=pads * 2)
    )
