"""Normalisation layers."""

import operator
from collections.abc import Sequence
from typing import ClassVar

from primir import ops
from primir._base.dtype import Type, float32
from primir._base.errors import DTypeError, ShapeError, UsageError
from primir._tensors.apply import apply, as_tensor
from primir._tensors.initializer import Init
from primir._tensors.tensor import Tensor
from primir._tracing.size import all_of, require
from primir.nn._checks import parameter, positive, require_divides, require_layout, tensor_input
from primir.nn._wording import explaining
from primir.nn.cell import Cell
from primir.ops._operands import axis_of, choice, fraction
from primir.ops._windows import channels_first, in_format

__all__ = [
    "LRN",
    "BatchNorm1d",
    "BatchNorm2d",
    "BatchNorm3d",
    "GroupNorm",
    "InstanceNorm1d",
    "InstanceNorm2d",
    "InstanceNorm3d",
    "LayerNorm",
    "SyncBatchNorm",
]

_AFFINE = "x", "gamma", "beta"
_VECTORS = {2: "batch, channels"}
_SIGNALS = {3: "batch, channels, length"}
_IMAGES = {4: "batch, channels, height, width"}
_VOLUMES = {5: "batch, channels, depth, height, width"}


def _like(x: Tensor, *parameters: Tensor) -> list[Tensor]:
    """The parameters in the dtype of a float input. Any other input is left for the op to refuse."""
    return [as_tensor(p, x.dtype if x.dtype.is_floating_point else None) for p in parameters]


class _BatchNorm(Cell):
    _layouts: ClassVar[dict[int, str]]

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float = 0.9,
        affine: bool = True,
        gamma_init: Init = "ones",
        beta_init: Init = "zeros",
        moving_mean_init: Init = "zeros",
        moving_var_init: Init = "ones",
        use_batch_statistics: bool | None = None,
        data_format: str = "NCHW",
        dtype: Type = float32,
    ) -> None:
        super().__init__()
        self.num_features = positive("num_features", num_features)
        self.format = choice("data_format", data_format, ("NCHW", "NHWC"))
        self.use_batch_statistics = use_batch_statistics
        self.eps, self.momentum = eps, 1.0 - fraction("momentum", momentum)
        # As in MindSpore, a later change to these two attributes has no effect.
        self._settings = self.momentum, eps
        self.moving_mean = parameter("mean", moving_mean_init, (num_features,), dtype, trainable=False)
        self.moving_variance = parameter("variance", moving_var_init, (num_features,), dtype, trainable=False)
        self.gamma = parameter("gamma", gamma_init, (num_features,), dtype, affine)
        self.beta = parameter("beta", beta_init, (num_features,), dtype, affine)

    def construct(self, x: Tensor) -> Tensor:
        require_layout(x, {4: "batch, height, width, channels"} if self.format == "NHWC" else self._layouts)
        training = self.training if self.use_batch_statistics is None else self.use_batch_statistics
        x = channels_first(x, self.format)
        with explaining(x, 1, "num_features", self.num_features, (*_AFFINE, "moving_mean", "moving_variance")):
            if training:  # The moving statistics are updated before the op sees the channels.
                require(x.shape[1] == self.num_features, f"x must have num_features = {self.num_features} channels")
            y = ops.batch_norm(
                x, self.moving_mean, self.moving_variance, self.gamma, self.beta, training, *self._settings
            )
        return in_format(y, self.format)

    def extend_repr(self) -> str:
        return f"num_features={self.num_features}, eps={self.eps}, momentum={1 - self.momentum:g}"


class BatchNorm1d(_BatchNorm):
    """Batch normalisation of `[batch, channels]` or `[batch, channels, length]`. See `BatchNorm2d`."""

    _layouts = _VECTORS | _SIGNALS


class BatchNorm2d(_BatchNorm):
    """Normalises each channel of an image: in training by the batch's statistics, and otherwise by moving ones.

    Args:
        momentum: The share of the old value in a moving statistic. The attribute `momentum` is the batch's share.
        affine: False freezes `gamma` and `beta`, which still apply.
        use_batch_statistics: Decides in place of `training`.
    """

    _layouts = _IMAGES


class BatchNorm3d(Cell):
    """Batch normalisation of a volume. As in MindSpore, the parameters belong to the inner cell `bn2d`."""

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float = 0.9,
        affine: bool = True,
        gamma_init: Init = "ones",
        beta_init: Init = "zeros",
        moving_mean_init: Init = "zeros",
        moving_var_init: Init = "ones",
        use_batch_statistics: bool | None = None,
        dtype: Type = float32,
    ) -> None:
        super().__init__()
        inits = gamma_init, beta_init, moving_mean_init, moving_var_init
        self.bn2d = BatchNorm2d(num_features, eps, momentum, affine, *inits, use_batch_statistics, dtype=dtype)

    def construct(self, x: Tensor) -> Tensor:
        require_layout(x, _VOLUMES)
        batch, channels, depth, height, width = x.shape
        return apply("Reshape", self.bn2d(apply("Reshape", x, (batch, channels, depth * height, width))), x.shape)


class SyncBatchNorm(_BatchNorm):
    """Batch normalisation across devices. There is one device, so it is the ordinary kind."""

    _layouts = _VECTORS | _IMAGES

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float = 0.9,
        affine: bool = True,
        gamma_init: Init = "ones",
        beta_init: Init = "zeros",
        moving_mean_init: Init = "zeros",
        moving_var_init: Init = "ones",
        use_batch_statistics: bool | None = None,
        process_groups: Sequence[Sequence[int]] | None = None,
        dtype: Type = float32,
    ) -> None:
        inits = gamma_init, beta_init, moving_mean_init, moving_var_init
        super().__init__(num_features, eps, momentum, affine, *inits, use_batch_statistics, dtype=dtype)
        if any(rank != 0 for group in process_groups or () for rank in group):
            raise UsageError(f"there is only the device 0, but process_groups is {process_groups}")
        self.process_groups = process_groups


class _InstanceNorm(Cell):
    _layouts: ClassVar[dict[int, str]]

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float = 0.1,
        affine: bool = True,
        gamma_init: Init = "ones",
        beta_init: Init = "zeros",
        dtype: Type = float32,
    ) -> None:
        super().__init__()
        self.num_features = positive("num_features", num_features)
        self.eps, self.momentum = eps, fraction("momentum", momentum)
        self.moving_mean = parameter("mean", "zeros", (num_features,), dtype, trainable=False)
        self.moving_variance = parameter("variance", "ones", (num_features,), dtype, trainable=False)
        self.gamma = parameter("gamma", gamma_init, (num_features,), dtype, affine)
        self.beta = parameter("beta", beta_init, (num_features,), dtype, affine)

    def construct(self, x: Tensor) -> Tensor:
        require_layout(x, self._layouts)
        with explaining(x, 1, "num_features", self.num_features, _AFFINE):
            return apply("onnx.InstanceNormalization", x, *_like(x, self.gamma, self.beta), epsilon=self.eps)

    def extend_repr(self) -> str:
        return f"num_features={self.num_features}, eps={self.eps}"


class InstanceNorm1d(_InstanceNorm):
    """Instance normalisation of `[batch, channels, length]`. See `InstanceNorm2d`."""

    _layouts = _SIGNALS


class InstanceNorm2d(_InstanceNorm):
    """Normalises each channel of each image by its own statistics.

    The moving statistics are there for checkpoints to load into, and are neither read nor updated.
    """

    _layouts = _IMAGES


class InstanceNorm3d(_InstanceNorm):
    """Instance normalisation of a volume. See `InstanceNorm2d`."""

    _layouts = _VOLUMES


class LayerNorm(Cell):
    """Normalises over the axes from `begin_norm_axis` on, however many entries `normalized_shape` has.

    Args:
        normalized_shape: The shape of `gamma` and `beta`: that of the input from `begin_params_axis` on.
    """

    def __init__(
        self,
        normalized_shape: Sequence[int],
        begin_norm_axis: int = -1,
        begin_params_axis: int = -1,
        gamma_init: Init = "ones",
        beta_init: Init = "zeros",
        epsilon: float = 1e-7,
        dtype: Type = float32,
    ) -> None:
        super().__init__()
        if not isinstance(normalized_shape, tuple | list) or not normalized_shape:
            hint = f"\nwrite ({normalized_shape},)" if isinstance(normalized_shape, int) else ""
            raise DTypeError(f"normalized_shape must be a tuple or list of sizes, but is {normalized_shape!r}{hint}")
        self.normalized_shape, self.epsilon = normalized_shape, epsilon
        self.begin_norm_axis, self.begin_params_axis = begin_norm_axis, begin_params_axis
        self.gamma = parameter("gamma", gamma_init, normalized_shape, dtype)
        self.beta = parameter("beta", beta_init, normalized_shape, dtype)
        self.layer_norm = self._own_op = ops.LayerNorm(begin_norm_axis, begin_params_axis, epsilon)
        self._attributes = {"axis": begin_norm_axis, "epsilon": epsilon}

    def construct(self, input_x: Tensor) -> Tensor:
        gamma, beta = _like(tensor_input(input_x), self.gamma, self.beta)
        if self.layer_norm is not self._own_op:
            return self.layer_norm(input_x, gamma, beta)[0]
        if self.begin_params_axis != -1 or gamma.ndim != 1 or gamma.shape == (1,):
            self._require_exact_fit(input_x)
        with explaining(input_x, -1, "the last entry of normalized_shape", gamma.shape[-1], _AFFINE):
            return apply("onnx.LayerNormalization", input_x, gamma, beta, **self._attributes)

    def _require_exact_fit(self, x: Tensor) -> None:
        """The op would broadcast the parameters."""
        shape, sizes = self.gamma.shape, x.shape[axis_of(x, self.begin_params_axis) :]
        message = (
            f"normalized_shape is {shape}, and must be the shape of {x._type_text()} "
            f"from begin_params_axis = {self.begin_params_axis} on"
        )
        if len(sizes) != len(shape):
            axis = x.ndim - len(shape)
            raise ShapeError(
                message + (f"\npass begin_norm_axis={axis} and begin_params_axis={axis}" if axis >= 0 else "")
            )
        require(all_of(map(operator.eq, sizes, shape)), message)

    def extend_repr(self) -> str:
        return (
            f"normalized_shape={self.normalized_shape}, begin_norm_axis={self.begin_norm_axis}, "
            f"begin_params_axis={self.begin_params_axis}, epsilon={self.epsilon}"
        )


class GroupNorm(Cell):
    """Normalises each of `num_groups` groups of channels of each sample. `affine=False` freezes `gamma` and `beta`."""

    def __init__(
        self,
        num_groups: int,
        num_channels: int,
        eps: float = 1e-5,
        affine: bool = True,
        gamma_init: Init = "ones",
        beta_init: Init = "zeros",
        dtype: Type = float32,
    ) -> None:
        super().__init__()
        self.num_groups = positive("num_groups", num_groups)
        self.num_channels = positive("num_channels", num_channels)
        require_divides("num_groups", num_groups, "num_channels", num_channels)
        self.eps, self.affine = eps, affine
        self.gamma = parameter("gamma", gamma_init, (num_channels,), dtype, affine)
        self.beta = parameter("beta", beta_init, (num_channels,), dtype, affine)

    def construct(self, x: Tensor) -> Tensor:
        scale, bias = _like(tensor_input(x), self.gamma, self.beta)
        with explaining(x, 1, "num_channels", self.num_channels, _AFFINE):
            return apply("onnx.GroupNormalization", x, scale, bias, num_groups=self.num_groups, epsilon=self.eps)

    def extend_repr(self) -> str:
        return f"num_groups={self.num_groups}, num_channels={self.num_channels}"


class LRN(Cell):
    """Local response normalisation across channels, as `ops.LRN` does it."""

    def __init__(
        self,
        depth_radius: int = 5,
        bias: float = 1.0,
        alpha: float = 1.0,
        beta: float = 0.5,
        norm_region: str = "ACROSS_CHANNELS",
    ) -> None:
        super().__init__()
        self.lrn_op = ops.LRN(depth_radius, bias, alpha, beta, norm_region)

    def construct(self, input_x: Tensor) -> Tensor:
        require_layout(input_x, _IMAGES)
        return self.lrn_op(input_x)
