"""Convolutions."""

import functools
from collections.abc import Callable
from typing import Any, ClassVar

from primir import ops
from primir._base.dtype import Type, float32
from primir._base.errors import UsageError
from primir._tensors.apply import apply
from primir._tensors.initializer import Init
from primir._tensors.tensor import Tensor
from primir.nn._checks import (
    SPATIAL_AXES,
    bias_or_default,
    parameter,
    positive,
    require_divides,
    require_layout,
    weight_or_default,
)
from primir.nn._wording import explaining, explaining_dtypes
from primir.nn.cell import Cell
from primir.ops._operands import choice
from primir.ops._windows import Ints, both_sides, convolve, convolve_transposed, pad_mode_of, per_axis

__all__ = ["Conv1d", "Conv1dTranspose", "Conv2d", "Conv2dTranspose", "Conv3d", "Conv3dTranspose"]


class _Conv(Cell):
    _axes: ClassVar[int]
    _transposed: ClassVar[bool] = False

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Ints,
        stride: Ints,
        pad_mode: str,
        padding: Ints,
        dilation: Ints,
        group: int,
        data_format: str,
    ) -> None:
        super().__init__()
        self.in_channels = positive("in_channels", in_channels)
        self.out_channels = positive("out_channels", out_channels)
        self.group = positive("group", group)
        require_divides("group", group, "in_channels", in_channels)
        require_divides("group", group, "out_channels", out_channels)
        self.data_format = choice("data_format", data_format, ("NCDHW",) if self._axes == 3 else ("NCHW", "NHWC"))
        self.pad_mode = pad_mode_of(pad_mode, padding)
        sides = both_sides(padding, self._axes)

        # MindSpore describes a convolution over one axis as one over an image of one row.
        row = (1,) if self._axes == 1 else ()
        self.kernel_size = row + per_axis("kernel_size", kernel_size, self._axes)
        self.stride = row + per_axis("stride", stride, self._axes)
        self.dilation = row + per_axis("dilation", dilation, self._axes)
        self.padding = (0, 0, *sides) if row else padding
        # There too, a later change to these attributes has no effect.
        self._placement: dict[str, Any] = {
            "stride": self.stride[-self._axes :],
            "pad_mode": self.pad_mode,
            "padding": sides,
            "dilation": self.dilation[-self._axes :],
            "group": self.group,
        }

    def _add_parameters(self, has_bias: bool, weight_init: Init | None, bias_init: Init | None, dtype: Type) -> None:
        if self._transposed:
            shape = self.in_channels, self.out_channels // self.group, *self.kernel_size
        elif self.data_format == "NHWC":
            shape = self.out_channels, *self.kernel_size, self.in_channels // self.group
        else:
            shape = self.out_channels, self.in_channels // self.group, *self.kernel_size
        if self._axes == 1 and isinstance(weight_init, Tensor) and weight_init.ndim == 3:
            weight_init = apply("onnx.Unsqueeze", weight_init, (2,))
        self.has_bias = has_bias
        self.weight_init = weight_or_default(weight_init)
        self.weight = parameter("weight", self.weight_init, shape, dtype)
        self.bias_init = bias_or_default(bias_init, shape)
        self.bias = parameter("bias", self.bias_init, (self.out_channels,), dtype) if has_bias else None

    @functools.cached_property
    def bias_add(self) -> "ops.BiasAdd":
        """For a subclass that writes its own `construct`."""
        return ops.BiasAdd(self.data_format)

    def _convolved(self, convolution: Callable[..., Tensor], x: Tensor, **options: object) -> Tensor:
        spatial, last = SPATIAL_AXES[self._axes], self.data_format == "NHWC"
        require_layout(x, {self._axes + 2: f"batch, {spatial}, channels" if last else f"batch, channels, {spatial}"})
        weight = apply("onnx.Squeeze", self.weight, (2,)) if self._axes == 1 else self.weight
        with explaining(x, -1 if last else 1, "in_channels", self.in_channels), explaining_dtypes(x, weight):
            return convolution(x, weight, self.bias if self.has_bias else None, **self._placement, **options)

    def construct(self, x: Tensor) -> Tensor:
        return self._convolved(convolve, x, data_format=self.data_format)

    def extend_repr(self) -> str:
        names = "kernel_size", "stride", "pad_mode", "padding", "dilation", "group", "has_bias"
        settings = ", ".join(f"{name}={getattr(self, name)}" for name in names)
        return f"input_channels={self.in_channels}, output_channels={self.out_channels}, {settings}"


class Conv1d(_Conv):
    """A convolution of `[batch, channels, length]`. The weight is `[out, in / group, 1, kernel_size]`."""

    _axes = 1

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: int,
        stride: int = 1,
        pad_mode: str = "same",
        padding: int = 0,
        dilation: int = 1,
        group: int = 1,
        has_bias: bool = False,
        weight_init: Init | None = None,
        bias_init: Init | None = None,
        dtype: Type = float32,
    ) -> None:
        super().__init__(in_channels, out_channels, kernel_size, stride, pad_mode, padding, dilation, group, "NCHW")
        self._add_parameters(has_bias, weight_init, bias_init, dtype)


class Conv2d(_Conv):
    """A convolution of `[batch, channels, height, width]`. The weight is `[out, in / group, *kernel_size]`.

    Args:
        pad_mode: 'same' gives `ceil(size / stride)`, 'valid' does not pad, and 'pad' adds `padding`.
        padding: One number, or (top, bottom, left, right).
    """

    _axes = 2

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Ints,
        stride: Ints = 1,
        pad_mode: str = "same",
        padding: Ints = 0,
        dilation: Ints = 1,
        group: int = 1,
        has_bias: bool = False,
        weight_init: Init | None = None,
        bias_init: Init | None = None,
        data_format: str = "NCHW",
        dtype: Type = float32,
    ) -> None:
        super().__init__(
            in_channels, out_channels, kernel_size, stride, pad_mode, padding, dilation, group, data_format
        )
        self._add_parameters(has_bias, weight_init, bias_init, dtype)

    @functools.cached_property
    def conv2d(self) -> "ops.Conv2D":
        """The convolution without its bias, as a function of the input and a weight."""
        settings = dict(self._placement, data_format=self.data_format)
        return ops.Conv2D(self.out_channels, self.kernel_size, pad=settings.pop("padding"), **settings)

    def construct(self, x: Tensor) -> Tensor:
        if "conv2d" not in vars(self):
            return super().construct(x)
        # The model has reached for the primitive, and may have replaced it.
        y = self.conv2d(x, self.weight)
        return self.bias_add(y, self.bias) if self.has_bias and self.bias is not None else y


class Conv3d(_Conv):
    """A convolution of `[batch, channels, depth, height, width]`. See `Conv2d`."""

    _axes = 3

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Ints,
        stride: Ints = 1,
        pad_mode: str = "same",
        padding: Ints = 0,
        dilation: Ints = 1,
        group: int = 1,
        has_bias: bool = False,
        weight_init: Init | None = None,
        bias_init: Init | None = None,
        data_format: str = "NCDHW",
        dtype: Type = float32,
    ) -> None:
        super().__init__(
            in_channels, out_channels, kernel_size, stride, pad_mode, padding, dilation, group, data_format
        )
        self._add_parameters(has_bias, weight_init, bias_init, dtype)


class _ConvTranspose(_Conv):
    _transposed = True

    def construct(self, x: Tensor) -> Tensor:
        extra: Ints = 0
        if self.pad_mode == "valid":  # The result has at least `stride` elements for each of the input.
            windows = zip(self.kernel_size, self.dilation, self.stride, strict=True)
            extra = [max(step - (kernel - 1) * gap - 1, 0) for kernel, gap, step in windows][-self._axes :]
        return self._convolved(convolve_transposed, x, output_padding=extra)

    def _checked_output_padding(self, output_padding: Ints) -> tuple[int, ...]:
        extra = per_axis("output_padding", output_padding, self._axes, least=0)
        if any(extra) and self.pad_mode != "pad":
            raise UsageError(f"output_padding must be 0 when pad_mode is '{self.pad_mode}', but is {output_padding}")
        if any(pad >= max(step, gap) for pad, step, gap in zip(extra, self.stride, self.dilation, strict=True)):
            raise UsageError(
                f"output_padding must be below the stride {self.stride} or the dilation {self.dilation}, "
                f"but is {output_padding}"
            )
        return extra


class Conv1dTranspose(_ConvTranspose):
    """A transposed convolution of `[batch, channels, length]`. The weight is `[in, out / group, 1, kernel_size]`."""

    _axes = 1

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: int,
        stride: int = 1,
        pad_mode: str = "same",
        padding: int = 0,
        dilation: int = 1,
        group: int = 1,
        has_bias: bool = False,
        weight_init: Init | None = None,
        bias_init: Init | None = None,
        dtype: Type = float32,
    ) -> None:
        super().__init__(in_channels, out_channels, kernel_size, stride, pad_mode, padding, dilation, group, "NCHW")
        self._add_parameters(has_bias, weight_init, bias_init, dtype)


class Conv2dTranspose(_ConvTranspose):
    """A transposed convolution of an image. The weight is `[in, out / group, *kernel_size]`.

    Args:
        pad_mode: 'same' gives `size * stride`, 'valid' crops nothing, and 'pad' crops `padding`.
        output_padding: Rows and columns of zeros that are added at the end, after the bias.
    """

    _axes = 2

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Ints,
        stride: Ints = 1,
        pad_mode: str = "same",
        padding: Ints = 0,
        output_padding: Ints = 0,
        dilation: Ints = 1,
        group: int = 1,
        has_bias: bool = False,
        weight_init: Init | None = None,
        bias_init: Init | None = None,
        dtype: Type = float32,
    ) -> None:
        super().__init__(in_channels, out_channels, kernel_size, stride, pad_mode, padding, dilation, group, "NCHW")
        self._add_parameters(has_bias, weight_init, bias_init, dtype)
        self.output_padding = output_padding
        self._zeros = self._checked_output_padding(output_padding)

    def construct(self, x: Tensor) -> Tensor:
        y = super().construct(x)
        return apply("onnx.Pad", y, (0,) * 6 + self._zeros) if any(self._zeros) else y


class Conv3dTranspose(_ConvTranspose):
    """A transposed convolution of a volume. `output_padding` lengthens the result at the end of each axis."""

    _axes = 3

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Ints,
        stride: Ints = 1,
        pad_mode: str = "same",
        padding: Ints = 0,
        dilation: Ints = 1,
        group: int = 1,
        output_padding: Ints = 0,
        has_bias: bool = False,
        weight_init: Init | None = None,
        bias_init: Init | None = None,
        data_format: str = "NCDHW",
        dtype: Type = float32,
    ) -> None:
        super().__init__(
            in_channels, out_channels, kernel_size, stride, pad_mode, padding, dilation, group, data_format
        )
        self._add_parameters(has_bias, weight_init, bias_init, dtype)
        self.output_padding = self._checked_output_padding(output_padding)

    def construct(self, x: Tensor) -> Tensor:
        if self.pad_mode != "pad":
            return super().construct(x)
        return self._convolved(convolve_transposed, x, output_padding=self.output_padding)
