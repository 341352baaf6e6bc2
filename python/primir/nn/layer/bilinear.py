"""The dense layer of two inputs."""

from primir import ops
from primir._base.dtype import Type, float32
from primir._tensors.initializer import Init, Uniform
from primir._tensors.tensor import Tensor
from primir.nn._checks import parameter, positive, require_shape, tensor_input
from primir.nn.cell import Cell

__all__ = ["BiDense"]


class BiDense(Cell):
    """`input1 @ weight[k] @ input2 + bias[k]` over the last axes, for each output channel `k`."""

    def __init__(
        self,
        in1_channels: int,
        in2_channels: int,
        out_channels: int,
        weight_init: Init | None = None,
        bias_init: Init | None = None,
        has_bias: bool = True,
        dtype: Type = float32,
    ) -> None:
        super().__init__()
        self.in1_channels = positive("in1_channels", in1_channels)
        self.in2_channels = positive("in2_channels", in2_channels)
        self.out_channels, self.has_bias = positive("out_channels", out_channels), has_bias
        shape, default = (out_channels, in1_channels, in2_channels), Uniform(in1_channels**-0.5)
        self.weight = parameter("weight", default if weight_init is None else weight_init, shape, dtype)
        bias_init = default if bias_init is None else bias_init
        self.bias = parameter("bias", bias_init, shape[:1], dtype) if has_bias else None

    def construct(self, input1: Tensor, input2: Tensor) -> Tensor:
        batch = tensor_input(input1, "input1").shape[:-1]
        require_shape("input1", input1, "..., in1_channels", (*batch, self.in1_channels))
        require_shape("input2", input2, "..., in2_channels", (*batch, self.in2_channels))
        return ops.bidense(input1, input2, self.weight, self.bias)
