"""Convolutions."""

from collections.abc import Sequence

from primir._base.errors import ShapeError
from primir._tensors.apply import apply, as_tensor
from primir._tensors.tensor import Tensor
from primir._tracing import size as sizes
from primir._tracing.size import Size, require
from primir.ops._operands import choice
from primir.ops._windows import (
    Ints,
    both_sides,
    channels_first,
    convolve,
    convolve_transposed,
    in_format,
    is_channels_last,
    pad_mode_of,
    per_axis,
    with_spatial_axes,
)
from primir.ops.primitive import Primitive

__all__ = [
    "Conv2D",
    "Conv2DBackpropInput",
    "Conv2DTranspose",
    "Conv3D",
    "conv1d",
    "conv2d",
    "conv3d",
    "conv_transpose2d",
]


def _kernel(weight: Tensor, count: int) -> Tensor:
    if as_tensor(weight).ndim != count + 2:
        raise ShapeError(f"weight must have rank {count + 2}, but is {as_tensor(weight)._type_text()}")
    return weight


def conv1d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Ints = 1,
    pad_mode: str = "valid",
    padding: Ints = 0,
    dilation: Ints = 1,
    groups: int = 1,
) -> Tensor:
    """A convolution of `[batch, in, length]` with a weight `[out, in / groups, kernel]`."""
    return convolve(input, _kernel(weight, 1), bias, stride, pad_mode, padding, dilation, groups)


def conv2d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Ints = 1,
    pad_mode: str = "valid",
    padding: Ints = 0,
    dilation: Ints = 1,
    groups: int = 1,
) -> Tensor:
    """A convolution of `[batch, in, height, width]` with a weight `[out, in / groups, *kernel]`."""
    return convolve(input, _kernel(weight, 2), bias, stride, pad_mode, padding, dilation, groups)


def conv3d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Ints = 1,
    pad_mode: str = "valid",
    padding: Ints = 0,
    dilation: Ints = 1,
    groups: int = 1,
) -> Tensor:
    """`conv2d` with a third spatial axis."""
    return convolve(input, _kernel(weight, 3), bias, stride, pad_mode, padding, dilation, groups)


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
    """A transposed convolution with a weight `[in, out / groups, *kernel]`."""
    return convolve_transposed(
        input, _kernel(weight, 2), bias, stride, "pad", padding, dilation, groups, output_padding
    )


class _Convolution(Primitive):
    def _configure(
        self,
        count: int,
        out_channel: int,
        kernel_size: Ints,
        mode: int,
        pad_mode: str,
        pad: Ints,
        stride: Ints,
        dilation: Ints,
        group: int,
        data_format: str,
    ) -> None:
        self.out_channel, self.group, self.mode = out_channel, group, choice("mode", mode, (1,))
        self.kernel_size = per_axis("kernel_size", kernel_size, count)
        self.stride, self.dilation = per_axis("stride", stride, count), per_axis("dilation", dilation, count)
        self.pad_mode, self.pad = pad_mode_of(pad_mode, pad), both_sides(pad, count)
        self.data_format = choice("data_format", data_format, ("NCHW", "NHWC") if count == 2 else ("NCDHW",))

    def _require_kernel(self, weight: Tensor) -> None:
        first, *rest = _kernel(weight, len(self.kernel_size)).shape
        kernel = rest[:-1] if is_channels_last(self.data_format) else rest[1:]
        message = (
            f"weight must have {self.out_channel} filters of size {list(self.kernel_size)}, "
            f"from out_channel and kernel_size, but is {weight._type_text()}"
        )
        for found, stated in zip((first, *kernel), (self.out_channel, *self.kernel_size), strict=True):
            require(found == stated, message)

    def _convolve(self, x: Tensor, weight: Tensor) -> Tensor:
        self._require_kernel(weight)
        return convolve(
            x, weight, None, self.stride, self.pad_mode, self.pad, self.dilation, self.group, self.data_format
        )


class Conv2D(_Convolution):
    """`conv2d` without a bias. `pad` is one number or (top, bottom, left, right)."""

    def __init__(
        self,
        out_channel: int,
        kernel_size: Ints,
        mode: int = 1,
        pad_mode: str = "valid",
        pad: Ints = 0,
        stride: Ints = 1,
        dilation: Ints = 1,
        group: int = 1,
        data_format: str = "NCHW",
    ) -> None:
        self._configure(2, out_channel, kernel_size, mode, pad_mode, pad, stride, dilation, group, data_format)

    def __call__(self, x: Tensor, weight: Tensor) -> Tensor:
        return self._convolve(x, weight)


class Conv3D(_Convolution):
    """`conv3d` without a bias."""

    def __init__(
        self,
        out_channel: int,
        kernel_size: Ints,
        mode: int = 1,
        pad_mode: str = "valid",
        pad: Ints = 0,
        stride: Ints = 1,
        dilation: Ints = 1,
        group: int = 1,
        data_format: str = "NCDHW",
    ) -> None:
        self._configure(3, out_channel, kernel_size, mode, pad_mode, pad, stride, dilation, group, data_format)

    def __call__(self, x: Tensor, weight: Tensor) -> Tensor:
        return self._convolve(x, weight)


class Conv2DTranspose(_Convolution):
    """The transpose of the `Conv2D` with these arguments that would take `output_shape` to the shape of `x`."""

    def __init__(
        self,
        out_channel: int,
        kernel_size: Ints,
        pad_mode: str = "valid",
        pad: Ints = 0,
        pad_list: Sequence[int] | None = None,
        mode: int = 1,
        stride: Ints = 1,
        dilation: Ints = 1,
        group: int = 1,
        data_format: str = "NCHW",
    ) -> None:
        if pad_list is not None and any(pad_list):
            pad_mode, pad = "pad", pad_list
        self._configure(2, out_channel, kernel_size, mode, pad_mode, pad, stride, dilation, group, data_format)

    def __call__(self, x: Tensor, weight: Tensor, output_shape: Sequence[int]) -> Tensor:
        self._require_kernel(weight)
        x, weight = (channels_first(a, self.data_format) for a in (with_spatial_axes(x, 2), weight))
        if len(output_shape) != 4:
            raise ShapeError(f"output_shape must have 4 sizes, but is {output_shape}")
        order = (0, 3, 1, 2) if is_channels_last(self.data_format) else range(4)
        batch, channels, *wanted = (output_shape[axis] for axis in order)
        message = f"the convolution must take output_shape {list(output_shape)} to the input's {x._type_text()}"
        require(batch == x.shape[0], message)
        require(channels == weight.shape[1] * self.group, message)
        (top, bottom), (left, right) = (self._margins(i, x.shape[i + 2], wanted[i], message) for i in (0, 1))
        margins = (top, left, bottom, right)
        if any(isinstance(margin, Size) for margin in margins):
            y = convolve_transposed(x, weight, None, self.stride, "valid", 0, self.dilation, self.group)
            y = apply("onnx.Pad", y, [-margin for margin in margins], None, (2, 3))
        else:
            pads, extra = (top, max(bottom, 0), left, max(right, 0)), (max(-bottom, 0), max(-right, 0))
            y = convolve_transposed(x, weight, None, self.stride, "pad", pads, self.dilation, self.group, extra)
        return in_format(y, self.data_format)

    def _margins(self, axis: int, given: int, wanted: int, message: str) -> tuple[int, int]:
        """What to cut from both ends of the full result. A negative margin adds zeros."""
        stride, extent = self.stride[axis], (self.kernel_size[axis] - 1) * self.dilation[axis] + 1
        before, after = self.pad[2 * axis : 2 * axis + 2]
        excess = (given - 1) * stride + extent - wanted
        if self.pad_mode == "same":
            require(given == (wanted + stride - 1) // stride, message)
            before = sizes.maximum(excess, 0) // 2
        else:
            require(given == (wanted + before + after - extent) // stride + 1, message)
        return before, excess - before


Conv2DBackpropInput = Conv2DTranspose
