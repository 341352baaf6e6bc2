"""What convolutions and pools share: per-axis arguments, pad modes and data formats. Layers call these too."""

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

from primir._base.dtype import float64
from primir._base.errors import ShapeError, UsageError
from primir._tensors.apply import apply, apply_many, as_tensor, promote
from primir._tensors.tensor import Tensor
from primir._tracing.size import require
from primir.ops._operands import choice, in_float_type

Ints: TypeAlias = int | Sequence[int]


def per_axis(name: str, value: Ints, count: int, least: int = 1) -> tuple[int, ...]:
    """One int for each of `count` spatial axes. MindSpore's form with two leading ones is taken too."""
    values = tuple(value) if isinstance(value, tuple | list) else (value,)
    if len(values) == count + 2 and values[:2] == (1, 1):
        values = values[2:]
    if len(values) == 1:
        values *= count
    if len(values) != count or not all(hasattr(x, "__index__") and x >= least for x in values):
        raise UsageError(f"{name} must be one integer or {count}, each {least} or more, but is {value!r}")
    return tuple(map(int, values))


def both_sides(padding: Ints, count: int) -> tuple[int, ...]:
    """(top, bottom, left, right) or its like for `count` axes, from that, one entry for each axis, or one for all."""
    if isinstance(padding, tuple | list) and len(padding) == 2 * count:
        return per_axis("padding", padding, 2 * count, least=0)
    return tuple(pad for pad in per_axis("padding", padding, count, least=0) for _ in range(2))


def pad_mode_of(pad_mode: str, padding: Ints = 0) -> str:
    """'same', 'valid' or 'pad', from any letter case. Only the last goes with padding."""
    mode = choice("pad_mode", pad_mode.lower() if isinstance(pad_mode, str) else pad_mode, ("same", "valid", "pad"))
    if mode != "pad" and (any(padding) if isinstance(padding, tuple | list) else padding):
        raise UsageError(f"padding must be 0 when pad_mode is '{mode}', but is {padding}\npass pad_mode='pad'")
    return mode


def is_channels_last(data_format: str) -> bool:
    return choice("data_format", data_format, ("NCHW", "NHWC", "NCDHW", "NDHWC")).endswith("C")


def channels_first(x: Tensor, data_format: str) -> Tensor:
    """`x`, which is in `data_format`, with its channels on axis 1."""
    return apply("Transpose", x, (0, x.ndim - 1, *range(1, x.ndim - 1))) if is_channels_last(data_format) else x


def in_format(x: Tensor, data_format: str) -> Tensor:
    """Undoes `channels_first`."""
    return apply("Transpose", x, (0, *range(2, x.ndim), 1)) if is_channels_last(data_format) else x


def with_spatial_axes(x: Tensor, count: int) -> Tensor:
    """`x`, which must have a batch, channels and `count` more axes."""
    x = as_tensor(x)
    if x.ndim != count + 2:
        raise ShapeError(f"the input must have rank {count + 2}, but is {x._type_text()}")
    return x


def _placement(count: int, stride: Ints, pad_mode: str, padding: Ints, dilation: Ints) -> dict[str, Any]:
    attrs: dict[str, Any] = {
        "strides": per_axis("stride", stride, count),
        "dilations": per_axis("dilation", dilation, count),
    }
    mode = pad_mode_of(pad_mode, padding)
    if mode == "same":
        attrs["auto_pad"] = "SAME_UPPER"
    elif mode == "pad":
        sides = both_sides(padding, count)
        attrs["pads"] = sides[::2] + sides[1::2]
    return attrs


def convolve(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Ints = 1,
    pad_mode: str = "valid",
    padding: Ints = 0,
    dilation: Ints = 1,
    group: int = 1,
    data_format: str = "NCHW",
) -> Tensor:
    """A convolution over as many axes as the kernel of `weight` has. For NHWC the weight is `[out, *kernel, in]`."""
    x, weight = in_float_type(x), in_float_type(weight)
    count = weight.ndim - 2
    x, weight = channels_first(with_spatial_axes(x, count), data_format), channels_first(weight, data_format)
    y = apply("onnx.Conv", x, weight, bias, group=group, **_placement(count, stride, pad_mode, padding, dilation))
    return in_format(y, data_format)


def convolve_transposed(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Ints = 1,
    pad_mode: str = "valid",
    padding: Ints = 0,
    dilation: Ints = 1,
    group: int = 1,
    output_padding: Ints = 0,
) -> Tensor:
    """A transposed convolution with a weight `[in, out / group, *kernel]`. 'same' multiplies sizes by the stride."""
    x, weight = in_float_type(x), in_float_type(weight)
    count = weight.ndim - 2
    attrs = _placement(count, stride, pad_mode, padding, dilation)
    extra = per_axis("output_padding", output_padding, count, least=0)
    if attrs.pop("auto_pad", None):
        if any(extra):
            raise UsageError(f"output_padding must be 0 when pad_mode is 'same', but is {output_padding}")
        # The padding does not depend on the input. A kernel shorter than the stride leaves zeros at the end.
        windows = zip(weight.shape[2:], attrs["dilations"], attrs["strides"], strict=True)
        totals = [(int(kernel) - 1) * gap + 1 - step for kernel, gap, step in windows]
        extra = tuple(max(-total, 0) for total in totals)
        attrs["pads"] = [max(total + side, 0) // 2 for side in (0, 1) for total in totals]
    x = with_spatial_axes(x, count)
    return apply("onnx.ConvTranspose", x, weight, bias, group=group, output_padding=extra, **attrs)


def _require_a_window(x: Tensor, y: Tensor, kernel: Sequence[int]) -> None:
    """ONNX's pools may give an empty result, where MindSpore's refuse."""
    for size in y.shape[2:]:
        require(size >= 1, f"the window {list(kernel)} must fit into the padded input, which is {x._type_text()}")


def max_pool(
    x: Tensor,
    count: int,
    kernel_size: Ints,
    stride: Ints = 1,
    pad_mode: str = "valid",
    padding: Ints = 0,
    dilation: Ints = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
    data_format: str = "NCHW",
) -> Any:
    """The maxima over the last `count` axes, and with `return_indices` their flat positions within each channel."""
    x, kernel = channels_first(with_spatial_axes(x, count), data_format), per_axis("kernel_size", kernel_size, count)
    attrs = _placement(count, stride, pad_mode, padding, dilation) | {"kernel_shape": kernel, "ceil_mode": ceil_mode}
    wide = x if x.dtype.is_floating_point or x.dtype.itemsize == 1 else as_tensor(x, float64)
    values, *indices = apply_many("onnx.MaxPool", wide, result_count=1 + return_indices, **attrs)
    if "auto_pad" not in attrs:
        _require_a_window(x, values, kernel)
    values = in_format(as_tensor(values, x.dtype), data_format)
    if not return_indices:
        return values
    return values, in_format(apply("onnx.Mod", indices[0], math.prod(x.shape[2:])), data_format)


def avg_pool(
    x: Tensor,
    count: int,
    kernel_size: Ints,
    stride: Ints = 1,
    pad_mode: str = "valid",
    padding: Ints = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
    data_format: str = "NCHW",
) -> Tensor:
    """The means over the last `count` axes. The padding of 'same' never counts."""
    x, kernel = channels_first(with_spatial_axes(x, count), data_format), per_axis("kernel_size", kernel_size, count)
    attrs = _placement(count, stride, pad_mode, padding, 1) | {"kernel_shape": kernel, "ceil_mode": ceil_mode}
    y = apply("onnx.AveragePool", x, count_include_pad=count_include_pad and "pads" in attrs, **attrs)
    if "auto_pad" not in attrs:
        _require_a_window(x, y, kernel)
    if divisor_override:
        y = apply("onnx.Div", *promote(_window_sums(x, attrs), divisor_override))
    return in_format(y, data_format)


def _window_sums(x: Tensor, attrs: dict[str, Any]) -> Tensor:
    """The windows of a pool as a convolution of each channel with ones."""
    kernel, channels, count = attrs["kernel_shape"], int(x.shape[1]), x.ndim - 2
    placement = {key: value for key, value in attrs.items() if key != "ceil_mode"}
    if not attrs["ceil_mode"] or "auto_pad" in attrs:
        ones = apply("onnx.Expand", as_tensor(1, x.dtype), (channels, 1, *kernel))
        return apply("onnx.Conv", x, ones, group=channels, **placement)
    pads = attrs.get("pads", (0,) * 2 * count)
    overhang = tuple(pad + step - 1 for pad, step in zip(pads[count:], attrs["strides"], strict=True))
    sums = _window_sums(x, attrs | {"ceil_mode": False, "pads": pads[:count] + overhang})
    sizes = apply("onnx.AveragePool", x, **attrs).shape[2:]
    return apply("onnx.Slice", sums, (0,) * count, sizes, tuple(range(2, x.ndim)))
