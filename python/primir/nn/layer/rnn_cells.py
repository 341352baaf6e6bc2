"""Single steps of the recurrent layers."""

from primir._base.dtype import Type, float32
from primir._tensors.apply import apply, apply_many
from primir._tensors.initializer import Uniform
from primir._tensors.tensor import Tensor
from primir.nn._checks import parameter, positive, require_layout, require_shape
from primir.nn.cell import Cell
from primir.nn.layer.basic import linear
from primir.nn.layer.rnns import state_pair
from primir.ops._operands import choice

__all__ = ["GRUCell", "LSTMCell", "RNNCell"]


class RNNCellBase(Cell):
    """The weights and biases of a step with `num_chunks` gates."""

    def __init__(
        self, input_size: int, hidden_size: int, has_bias: bool, num_chunks: int, dtype: Type = float32
    ) -> None:
        super().__init__()
        self.input_size, self.hidden_size = positive("input_size", input_size), positive("hidden_size", hidden_size)
        self.has_bias, self._gates = has_bias, num_chunks
        rows, init = num_chunks * hidden_size, Uniform(hidden_size**-0.5)
        self.weight_ih = parameter("weight_ih", init, (rows, input_size), dtype)
        self.weight_hh = parameter("weight_hh", init, (rows, hidden_size), dtype)
        self.bias_ih = parameter("bias_ih", init, (rows,), dtype) if has_bias else None
        self.bias_hh = parameter("bias_hh", init, (rows,), dtype) if has_bias else None

    def _projected(self, x: Tensor, *states: Tensor) -> tuple[Tensor, Tensor]:
        require_layout(x, {2: "batch, input_size"})
        require_shape("the input", x, "batch, input_size", (x.shape[0], self.input_size))
        for state in states:
            require_shape("the state", state, "batch, hidden_size", (x.shape[0], self.hidden_size))
        return linear(x, self.weight_ih, self.bias_ih), linear(states[0], self.weight_hh, self.bias_hh)

    def _by_gate(self, x: Tensor) -> list[Tensor]:
        return apply_many("onnx.Split", x, (self.hidden_size,) * self._gates, axis=1, result_count=self._gates)

    def extend_repr(self) -> str:
        return f"input_size={self.input_size}, hidden_size={self.hidden_size}, has_bias={self.has_bias}"


class RNNCell(RNNCellBase):
    """One step of `RNN`: the next state, from `x` and the state `hx`."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        has_bias: bool = True,
        nonlinearity: str = "tanh",
        dtype: Type = float32,
    ) -> None:
        super().__init__(input_size, hidden_size, has_bias, 1, dtype)
        self.nonlinearity = choice("nonlinearity", nonlinearity, ("tanh", "relu"))

    def construct(self, x: Tensor, hx: Tensor) -> Tensor:
        return apply("Tanh" if self.nonlinearity == "tanh" else "ReLU", apply("Add", *self._projected(x, hx)))


class GRUCell(RNNCellBase):
    """One step of `GRU`: the next state, from `x` and the state `hx`."""

    def __init__(self, input_size: int, hidden_size: int, has_bias: bool = True, dtype: Type = float32) -> None:
        super().__init__(input_size, hidden_size, has_bias, 3, dtype)

    def construct(self, x: Tensor, hx: Tensor) -> Tensor:
        (x_reset, x_update, x_new), (h_reset, h_update, h_new) = map(self._by_gate, self._projected(x, hx))
        new = apply("Tanh", x_new + apply("Sigmoid", x_reset + h_reset) * h_new)
        return new + apply("Sigmoid", x_update + h_update) * (hx - new)


class LSTMCell(RNNCellBase):
    """One step of `LSTM`: the next (h, c), from `x` and the pair `hx`."""

    def __init__(self, input_size: int, hidden_size: int, has_bias: bool = True, dtype: Type = float32) -> None:
        super().__init__(input_size, hidden_size, has_bias, 4, dtype)

    def construct(self, x: Tensor, hx: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
        h, c = state_pair(hx)
        write, keep, new, read = self._by_gate(apply("Add", *self._projected(x, h, c)))
        c = apply("Sigmoid", keep) * c + apply("Sigmoid", write) * apply("Tanh", new)
        return apply("Sigmoid", read) * apply("Tanh", c), c
