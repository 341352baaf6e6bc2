"""Pools."""

import math
from collections.abc import Callable, Sequence
from typing import ClassVar, TypeAlias

from primir import ops
from primir._base.errors import UsageError
from primir._tensors.apply import apply
from primir._tensors.tensor import Tensor
from primir._tracing.size import all_of, require
from primir.nn._checks import SPATIAL_AXES, positive, require_layout
from primir.nn.cell import Cell
from primir.ops._operands import choice
from primir.ops._pooling import batched
from primir.ops._windows import Ints, avg_pool, both_sides, max_pool, pad_mode_of, per_axis

__all__ = [
    "AdaptiveAvgPool1d",
    "AdaptiveAvgPool2d",
    "AdaptiveAvgPool3d",
    "AdaptiveMaxPool1d",
    "AdaptiveMaxPool2d",
    "AvgPool1d",
    "AvgPool2d",
    "AvgPool3d",
    "MaxPool1d",
    "MaxPool2d",
    "MaxPool3d",
]

_Pooled: TypeAlias = Tensor | tuple[Tensor, ...]
"""The values, or the values and their indices."""


def _require_spatial(x: Tensor, axes: int) -> None:
    spatial = SPATIAL_AXES[axes]
    require_layout(x, {axes + 2: f"batch, channels, {spatial}", axes + 1: f"channels, {spatial}"})


class _Pool(Cell):
    _axes: ClassVar[int]

    def __init__(
        self, kernel_size: Ints, stride: Ints, pad_mode: str, padding: Ints, data_format: str, **options: object
    ) -> None:
        super().__init__()
        self.kernel_size, self.stride, self.padding = kernel_size, stride, padding
        self.pad_mode = pad_mode_of(pad_mode, padding).upper()
        self.format = choice("data_format", data_format, ("NCHW", "NHWC"))
        self._settings = {
            "kernel_size": per_axis("kernel_size", kernel_size, self._axes),
            "stride": per_axis("stride", stride, self._axes),
            "pad_mode": self.pad_mode,
            "padding": both_sides(padding, self._axes),
            "data_format": data_format,
            **options,
        }

    def _pooled(self, pool: Callable[..., _Pooled], x: Tensor) -> _Pooled:
        _require_spatial(x, self._axes)
        pooled: _Pooled = batched(x, self._axes, lambda x: pool(x, self._axes, **self._settings))
        return pooled

    def extend_repr(self) -> str:
        return f"kernel_size={self.kernel_size}, stride={self.stride}, pad_mode={self.pad_mode}"


class _MaxPool(_Pool):
    def __init__(
        self,
        kernel_size: Ints = 1,
        stride: Ints = 1,
        pad_mode: str = "valid",
        padding: Ints = 0,
        dilation: Ints = 1,
        return_indices: bool = False,
        ceil_mode: bool = False,
        data_format: str = "NCHW",
    ) -> None:
        options = {"dilation": dilation, "return_indices": return_indices, "ceil_mode": ceil_mode}
        super().__init__(kernel_size, stride, pad_mode, padding, data_format, **options)
        self.return_indices = return_indices
        used = options | {"dilation": max(per_axis("dilation", dilation, self._axes)) > 1}
        if self.pad_mode != "PAD" and (option := next(filter(used.get, used), None)):
            raise UsageError(f"{option} needs pad_mode='pad', but pad_mode is '{pad_mode}'")

    def construct(self, x: Tensor) -> _Pooled:
        return self._pooled(max_pool, x)


class MaxPool1d(_MaxPool):
    """The largest element of each window along the last axis. See `MaxPool2d`."""

    _axes = 1


class MaxPool2d(_MaxPool):
    """The largest element of each window of an image, which need not have a batch axis.

    Args:
        stride: It does not follow `kernel_size`.
        pad_mode: 'valid', 'same' or 'pad'. The four arguments after it need 'pad'.
        return_indices: Also gives the flat position of each maximum within its channel.
    """

    _axes = 2


class MaxPool3d(_MaxPool):
    """The largest element of each window of a volume. See `MaxPool2d`."""

    _axes = 3


class _AvgPool(_Pool):
    def __init__(
        self,
        kernel_size: Ints = 1,
        stride: Ints = 1,
        pad_mode: str = "valid",
        padding: Ints = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        divisor_override: int | None = None,
        data_format: str = "NCHW",
    ) -> None:
        divisor = None if divisor_override is None else positive("divisor_override", divisor_override)
        if pad_mode.lower() == "same" and count_include_pad and (self._axes == 3 or ceil_mode):
            # MindSpore then runs its pool for volumes, which does count this padding.
            divisor = divisor or math.prod(per_axis("kernel_size", kernel_size, self._axes))
        options = {"ceil_mode": ceil_mode, "count_include_pad": count_include_pad, "divisor_override": divisor}
        super().__init__(kernel_size, stride, pad_mode, padding, data_format, **options)

    def construct(self, x: Tensor) -> _Pooled:
        return self._pooled(avg_pool, x)


class AvgPool1d(_AvgPool):
    """The mean of each window along the last axis. See `AvgPool2d`."""

    _axes = 1


class AvgPool2d(_AvgPool):
    """The mean of each window of an image, which need not have a batch axis.

    Args:
        stride: It does not follow `kernel_size`.
        pad_mode: 'valid', 'same' or 'pad'. Only the padding of 'pad' can count towards a mean.
    """

    _axes = 2


class AvgPool3d(_AvgPool):
    """The mean of each window of a volume. Unlike in `AvgPool2d`, the padding of 'same' can count too."""

    _axes = 3


class _AdaptivePool1d(Cell):
    _op: ClassVar[str]

    def __init__(self, output_size: int) -> None:
        super().__init__()
        self.output_size = positive("output_size", output_size)

    def construct(self, input: Tensor) -> Tensor:
        require_layout(input, {3: "batch, channels, length"})
        length, count = input.shape[2], self.output_size
        require(
            all_of([length >= count, length % count == 0]),
            f"the length must be a positive multiple of output_size = {count}, but the input is {input._type_text()}",
        )
        rows = apply(self._op, apply("onnx.Unsqueeze", input, (2,)), output_size=(1, count))
        return apply("onnx.Squeeze", rows, (2,))


class AdaptiveAvgPool1d(_AdaptivePool1d):
    """The means of `output_size` equal parts of the last axis."""

    _op = "AdaptiveAvgPool2D"


class AdaptiveMaxPool1d(_AdaptivePool1d):
    """The maxima of `output_size` equal parts of the last axis."""

    _op = "AdaptiveMaxPool2D"

    def construct(self, x: Tensor) -> Tensor:
        return super().construct(x)


class AdaptiveAvgPool2d(Cell):
    """Averages an image down to `output_size`. None keeps an axis as it is."""

    def __init__(self, output_size: int | Sequence[int | None]) -> None:
        super().__init__()
        self.output_size = output_size

    def construct(self, input: Tensor) -> Tensor:
        _require_spatial(input, 2)
        return ops.adaptive_avg_pool2d(input, self.output_size)


class AdaptiveAvgPool3d(Cell):
    """Averages a volume down to `output_size`. None keeps an axis as it is."""

    def __init__(self, output_size: int | Sequence[int | None]) -> None:
        super().__init__()
        self.output_size = output_size

    def construct(self, input: Tensor) -> Tensor:
        _require_spatial(input, 3)
        return ops.adaptive_avg_pool3d(input, self.output_size)


class AdaptiveMaxPool2d(Cell):
    """Takes maxima of an image down to `output_size`. None keeps an axis as it is."""

    def __init__(self, output_size: int | Sequence[int | None], return_indices: bool = False) -> None:
        super().__init__()
        self.output_size, self.return_indices = output_size, return_indices

    def construct(self, input: Tensor) -> _Pooled:
        _require_spatial(input, 2)
        pooled: _Pooled = ops.adaptive_max_pool2d(input, self.output_size, self.return_indices)
        return pooled
