"""Layers that resize, crop or rearrange images."""

import math
from collections.abc import Sequence

from primir import ops
from primir._base.errors import UsageError
from primir._tensors.apply import apply
from primir._tensors.tensor import Tensor
from primir._tracing.size import maximum, require
from primir.nn._checks import positive, require_layout, tensor_input
from primir.nn.cell import Cell
from primir.ops._blocks import windows_along
from primir.ops._operands import choice
from primir.ops._windows import Ints, per_axis

__all__ = ["CentralCrop", "ChannelShuffle", "PixelShuffle", "PixelUnshuffle", "ResizeBilinear", "Unfold", "Upsample"]

_IMAGES = {4: "batch, channels, height, width"}


class Upsample(Cell):
    """Resizes the axes after the channels, as `ops.interpolate` does."""

    def __init__(
        self,
        size: Ints | None = None,
        scale_factor: float | Sequence[float] | None = None,
        mode: str = "nearest",
        align_corners: bool | None = None,
        recompute_scale_factor: bool | None = None,
    ) -> None:
        super().__init__()
        self.size, self.scale_factor, self.mode = size, scale_factor, mode
        self.align_corners, self.recompute_scale_factor = align_corners, recompute_scale_factor

    def construct(self, x: Tensor) -> Tensor:
        return ops.interpolate(
            x, self.size, self.scale_factor, self.mode, self.align_corners, self.recompute_scale_factor
        )


class ResizeBilinear(Cell):
    """Resizes an image to `size`, or by an integer `scale_factor`. Models for MindSpore 1.x use it."""

    def __init__(self, half_pixel_centers: bool = False) -> None:
        super().__init__()
        self.half_pixel_centers = half_pixel_centers

    def construct(
        self, x: Tensor, size: Sequence[int] | None = None, scale_factor: int | None = None, align_corners: bool = False
    ) -> Tensor:
        require_layout(x, _IMAGES)
        if (size is None) == (scale_factor is None):
            raise UsageError("exactly one of size and scale_factor must be given")
        if size is None:
            size = [length * positive("scale_factor", scale_factor) for length in x.shape[2:]]
        return ops.ResizeBilinearV2(align_corners, self.half_pixel_centers)(x, size)


class ChannelShuffle(Cell):
    """Interleaves the channels of `groups` equal groups."""

    def __init__(self, groups: int) -> None:
        super().__init__()
        self.groups = positive("groups", groups)

    def construct(self, x: Tensor) -> Tensor:
        require(tensor_input(x).ndim >= 3, f"the input must have rank 3 or more, but is {x._type_text()}")
        batch, channels, *rest = x.shape
        require(channels % self.groups == 0, f"groups = {self.groups} must divide the channels of {x._type_text()}")
        grouped = apply("Reshape", x, (batch, self.groups, channels // self.groups, *rest))
        return apply("Reshape", apply("Transpose", grouped, (0, 2, 1, *range(3, x.ndim + 1))), x.shape)


class PixelShuffle(Cell):
    """Turns `[..., channels * r * r, height, width]` into `[..., channels, height * r, width * r]`."""

    def __init__(self, upscale_factor: int) -> None:
        super().__init__()
        self.upscale_factor = positive("upscale_factor", upscale_factor)

    def construct(self, input: Tensor) -> Tensor:
        return ops.pixel_shuffle(input, self.upscale_factor)


class PixelUnshuffle(Cell):
    """Undoes `PixelShuffle`."""

    def __init__(self, downscale_factor: int) -> None:
        super().__init__()
        self.downscale_factor = positive("downscale_factor", downscale_factor)

    def construct(self, input: Tensor) -> Tensor:
        return ops.pixel_unshuffle(input, self.downscale_factor)


class CentralCrop(Cell):
    """Keeps the middle `central_fraction` of the height and of the width. Each margin is rounded down."""

    def __init__(self, central_fraction: float) -> None:
        super().__init__()
        if not 0 < central_fraction <= 1:
            raise UsageError(f"central_fraction must be above 0 and at most 1, but is {central_fraction}")
        self.central_fraction = central_fraction

    def construct(self, image: Tensor) -> Tensor:
        require_layout(image, _IMAGES | {3: "channels, height, width"})
        sizes = image.shape[-2:]
        margins = [self._margin(size) for size in sizes]
        return apply("onnx.Slice", image, margins, [a - b for a, b in zip(sizes, margins, strict=True)], (-2, -1))

    def _margin(self, size: int) -> int:
        kept, whole = self.central_fraction.as_integer_ratio()
        if whole <= 1024:  # Floats compute this without rounding, so a formula says the same.
            return size * (whole - kept) // (2 * whole)
        return math.trunc((size - size * self.central_fraction) / 2)


class Unfold(Cell):
    """Stacks each window of an image as channels, giving `[batch, rows * columns * channels, height, width]`.

    Args:
        ksizes: `[1, rows, columns, 1]`. `strides` and `rates`, the dilations, have the same form.
        padding: 'valid' or 'same'.
    """

    def __init__(
        self, ksizes: Sequence[int], strides: Sequence[int], rates: Sequence[int], padding: str = "valid"
    ) -> None:
        super().__init__()
        self.ksizes, self.strides, self.rates = ksizes, strides, rates
        self.padding = choice("padding", padding.lower(), ("valid", "same"))
        pairs = []
        for name, sizes in {"ksizes": ksizes, "strides": strides, "rates": rates}.items():
            if not isinstance(sizes, Sequence) or len(sizes) != 4 or sizes[0] != 1 or sizes[3] != 1:
                raise UsageError(f"{name} must be [1, rows, columns, 1], but is {sizes!r}")
            pairs.append(per_axis(name, sizes[1:3], 2))
        self._rows, self._columns = zip(*pairs, strict=True)

    def construct(self, input_x: Tensor) -> Tensor:
        require_layout(input_x, _IMAGES)
        windows = self._windows(self._windows(input_x, 3, *self._columns), 2, *self._rows)
        batch, channels, rows, height, columns, width = windows.shape
        windows = apply("Transpose", windows, (0, 2, 4, 1, 3, 5))
        return apply("Reshape", windows, (batch, rows * columns * channels, height, width))

    def _windows(self, x: Tensor, axis: int, kernel: int, stride: int, rate: int) -> Tensor:
        """Replaces `axis` by the position within a window, and the window."""
        if self.padding == "valid":
            return windows_along(x, axis, kernel, stride, rate)
        size = x.shape[axis]
        count = (size + stride - 1) // stride
        total = maximum((count - 1) * stride + (kernel - 1) * rate + 1 - size, 0)
        x = apply("onnx.Pad", x, (total // 2, total - total // 2), None, (axis,))
        return windows_along(x, axis, kernel, stride, rate, count)
