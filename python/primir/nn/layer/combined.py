"""A layer with an optional batch norm and activation after it."""

from collections.abc import Callable
from typing import TypeAlias

from primir._tensors.initializer import Init
from primir._tensors.tensor import Tensor
from primir.nn.cell import Cell
from primir.nn.layer.activation import LeakyReLU, get_activation
from primir.nn.layer.basic import Dense
from primir.nn.layer.conv import Conv2d
from primir.nn.layer.normalization import BatchNorm1d, BatchNorm2d
from primir.ops._windows import Ints

__all__ = ["Conv2dBnAct", "DenseBnAct"]

_Activation: TypeAlias = Callable[[Tensor], Tensor]


class _Combined(Cell):
    def _follow_with(self, batchnorm: Cell | None, activation: str | _Activation | None, alpha: float) -> None:
        self.has_bn, self.has_act = batchnorm is not None, activation is not None
        self.batchnorm = batchnorm
        if isinstance(activation, str):
            activation = LeakyReLU(alpha) if activation == "leakyrelu" else get_activation(activation)
        self.activation = activation

    def _finished(self, x: Tensor) -> Tensor:
        x = x if self.batchnorm is None else self.batchnorm(x)
        return x if self.activation is None else self.activation(x)


class Conv2dBnAct(_Combined):
    """`Conv2d`, `BatchNorm2d` and an activation. `alpha` is for 'leakyrelu'; `after_fake` is a hint to quantisers."""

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
        weight_init: Init = "normal",
        bias_init: Init = "zeros",
        has_bn: bool = False,
        momentum: float = 0.997,
        eps: float = 1e-5,
        activation: str | _Activation | None = None,
        alpha: float = 0.2,
        after_fake: bool = True,
    ) -> None:
        super().__init__()
        window = kernel_size, stride, pad_mode, padding, dilation
        self.conv = Conv2d(in_channels, out_channels, *window, group, has_bias, weight_init, bias_init)
        self.after_fake = after_fake
        self._follow_with(BatchNorm2d(out_channels, eps, momentum) if has_bn else None, activation, alpha)

    def construct(self, x: Tensor) -> Tensor:
        return self._finished(self.conv(x))


class DenseBnAct(_Combined):
    """`Dense`, `BatchNorm1d` and an activation. See `Conv2dBnAct`."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        weight_init: Init = "normal",
        bias_init: Init = "zeros",
        has_bias: bool = True,
        has_bn: bool = False,
        momentum: float = 0.9,
        eps: float = 1e-5,
        activation: str | _Activation | None = None,
        alpha: float = 0.2,
        after_fake: bool = True,
    ) -> None:
        super().__init__()
        self.dense = Dense(in_channels, out_channels, weight_init, bias_init, has_bias)
        self.after_fake = after_fake
        self._follow_with(BatchNorm1d(out_channels, eps, momentum) if has_bn else None, activation, alpha)

    def construct(self, x: Tensor) -> Tensor:
        return self._finished(self.dense(x))
