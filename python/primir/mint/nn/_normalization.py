"""Normalizations."""

from collections.abc import Sequence
from typing import Any, ClassVar

from primir._base.dtype import Type, float32, int64
from primir._tensors.tensor import Tensor
from primir._torchlike.operands import Ints, assign
from primir.mint.nn import functional
from primir.nn._checks import parameter, positive, require_divides, require_layout
from primir.nn.cell import Cell

__all__ = ["BatchNorm1d", "BatchNorm2d", "BatchNorm3d", "GroupNorm", "LayerNorm"]


class LayerNorm(Cell):
    """Standardizes over the last axes, which have `normalized_shape`."""

    def __init__(
        self,
        normalized_shape: Ints,
        eps: float = 1e-5,
        elementwise_affine: bool = True,
        bias: bool = True,
        dtype: Type | None = None,
    ) -> None:
        super().__init__()
        shape = tuple(normalized_shape) if isinstance(normalized_shape, Sequence) else (normalized_shape,)
        self.normalized_shape, self.eps, self.elementwise_affine = shape, eps, elementwise_affine
        self.weight = parameter("weight", "ones", shape, dtype or float32) if elementwise_affine else None
        self.bias = parameter("bias", "zeros", shape, dtype or float32) if elementwise_affine and bias else None

    def construct(self, input: Tensor) -> Tensor:
        return functional.layer_norm(input, self.normalized_shape, self.weight, self.bias, self.eps)


class GroupNorm(Cell):
    """Standardizes each group of channels. Without `affine` it still has its parameters, but they are not trained."""

    def __init__(
        self, num_groups: int, num_channels: int, eps: float = 1e-5, affine: bool = True, dtype: Type | None = None
    ) -> None:
        super().__init__()
        self.num_groups = positive("num_groups", num_groups)
        self.num_channels = positive("num_channels", num_channels)
        require_divides("num_groups", num_groups, "num_channels", num_channels)
        self.eps, self.affine = eps, affine
        self.weight = parameter("weight", "ones", (num_channels,), dtype or float32, affine)
        self.bias = parameter("bias", "zeros", (num_channels,), dtype or float32, affine)

    def construct(self, input: Tensor) -> Tensor:
        return functional.group_norm(input, self.num_groups, self.weight, self.bias, self.eps)


class _BatchNorm(Cell):
    _layouts: ClassVar[dict[int, str]]

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        dtype: Type | None = None,
    ) -> None:
        super().__init__()
        self.num_features, self.eps, self.momentum = positive("num_features", num_features), eps, momentum
        self.affine, self.track_running_stats, self.dtype = affine, track_running_stats, dtype or float32
        shape, tracks = (num_features,), track_running_stats
        self.weight = parameter("weight", "ones", shape, self.dtype) if affine else None
        self.bias = parameter("bias", "zeros", shape, self.dtype) if affine else None
        self.running_mean = parameter("running_mean", "zeros", shape, self.dtype, False) if tracks else None
        self.running_var = parameter("running_var", "ones", shape, self.dtype, False) if tracks else None
        self.num_batches_tracked = parameter("num_batches_tracked", "zeros", (), int64, False) if tracks else None

    def reset_running_stats(self) -> None:
        """Forgets the batches that it has seen."""
        for statistic, value in ((self.running_mean, 0), (self.running_var, 1), (self.num_batches_tracked, 0)):
            if statistic is not None:
                statistic.fill_(value)

    def reset_parameters(self) -> None:
        """Makes it as it was when new."""
        self.reset_running_stats()
        if self.weight is not None and self.bias is not None:
            self.weight.fill_(1)
            self.bias.fill_(0)

    def construct(self, input: Tensor) -> Tensor:
        require_layout(input, self._layouts)
        share: Any = self.momentum or 0.0
        running = self.running_mean, self.running_var
        if self.training and not self.track_running_stats:
            running = None, None
        elif self.training and (count := self.num_batches_tracked) is not None:
            assign(count, count + 1)
            share = 1 / count.astype(float32) if self.momentum is None else share
        by_batch = self.training or running[0] is None
        return functional.batch_norm(input, *running, self.weight, self.bias, by_batch, share, self.eps)


class BatchNorm1d(_BatchNorm):
    """Standardizes each channel of vectors or sequences. `momentum` is the share of a new batch in the statistics."""

    _layouts: ClassVar = {2: "batch, channels", 3: "batch, channels, length"}


class BatchNorm2d(_BatchNorm):
    """Standardizes each channel of images. `momentum` is the share of a new batch in the statistics."""

    _layouts: ClassVar = {4: "batch, channels, height, width"}


class BatchNorm3d(_BatchNorm):
    """Standardizes each channel of volumes. `momentum` is the share of a new batch in the statistics."""

    _layouts: ClassVar = {5: "batch, channels, depth, height, width"}
