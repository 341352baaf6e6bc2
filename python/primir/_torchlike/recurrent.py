"""What PyTorch's recurrent layers and cells call."""

from collections.abc import Sequence
from typing import Any

from primir._base.errors import UnsupportedError
from primir._tensors.apply import apply, apply_many
from primir._tensors.tensor import Tensor
from primir._torchlike.activations import dropout as dropped
from primir._torchlike.arithmetic import add, lerp, mul
from primir._torchlike.joining import cat, chunk, stack
from primir._torchlike.layers import linear
from primir._torchlike.operands import needs_one_dtype
from primir._torchlike.unary import relu, sigmoid, tanh
from primir._tracing.size import require

__all__ = ["gru", "gru_cell", "lstm", "lstm_cell", "rnn_relu", "rnn_relu_cell", "rnn_tanh", "rnn_tanh_cell"]

_GATE_ORDERS = {"onnx.LSTM": (0, 3, 1, 2), "onnx.GRU": (1, 0, 2), "onnx.RNN": (0,)}
"""For each gate of the op, its place among PyTorch's."""


def _layers(
    op: str,
    x: Tensor,
    states: Sequence[Tensor],
    params: Any,
    has_biases: bool,
    num_layers: int,
    dropout: float,
    train: bool,
    bidirectional: bool,
    batch_first: bool,
    **attrs: object,
) -> tuple[Tensor, ...]:
    directions, each = 1 + bidirectional, 4 if has_biases else 2
    if isinstance(params, Tensor) or isinstance(has_biases, Sequence) or len(params) != num_layers * directions * each:
        raise UnsupportedError("packed sequences and projections are not supported")
    needs_one_dtype(x, *states, *params)
    x = apply("Transpose", x, (1, 0, 2)) if batch_first else x
    require(x.shape[0] >= 1, "the sequence must not be empty")
    order = _GATE_ORDERS[op]
    params = [cat([gates[i] for i in order]) for gates in (chunk(weight, len(order)) for weight in params)]
    attrs["direction"] = "bidirectional" if bidirectional else "forward"
    last = []
    for layer in range(num_layers):
        rows = slice(layer * directions, (layer + 1) * directions)
        own = [params[i * each : (i + 1) * each] for i in range(rows.start, rows.stop)]
        w, r = (stack([parts[i] for parts in own]) for i in (0, 1))
        bias = stack([cat(parts[2:]) for parts in own]) if has_biases else None
        given = dropped(x, dropout, train and layer > 0), w, r, bias, None, *(state[rows] for state in states)
        y, *ends = apply_many(op, *given, hidden_size=r.shape[2], result_count=1 + len(states), **attrs)
        steps, _, batch, hidden = y.shape
        x = apply("Reshape", apply("Transpose", y, (0, 2, 1, 3)), (steps, batch, directions * hidden))
        last.append(ends)
    return apply("Transpose", x, (1, 0, 2)) if batch_first else x, *(cat(ends) for ends in zip(*last, strict=True))


def lstm(input: Tensor, hx: Sequence[Tensor], *settings: Any) -> tuple[Tensor, ...]:
    return _layers("onnx.LSTM", input, hx, *settings)


def gru(input: Tensor, hx: Tensor, *settings: Any) -> tuple[Tensor, ...]:
    return _layers("onnx.GRU", input, [hx], *settings, linear_before_reset=True)


def rnn_tanh(input: Tensor, hx: Tensor, *settings: Any) -> tuple[Tensor, ...]:
    return _layers("onnx.RNN", input, [hx], *settings)


def rnn_relu(input: Tensor, hx: Tensor, *settings: Any) -> tuple[Tensor, ...]:
    return _layers("onnx.RNN", input, [hx], *settings, activations=["Relu"] * (1 + (settings[5] is True)))


def _gates(x: Tensor, h: Tensor, w_ih: Tensor, w_hh: Tensor, b_ih: Any = None, b_hh: Any = None) -> list[Tensor]:
    require(x.shape[0] == h.shape[0], f"the input is {x._type_text()}, but the state {h._type_text()}")
    return [linear(x, w_ih, b_ih), linear(h, w_hh, b_hh)]


def lstm_cell(input: Tensor, hx: Sequence[Tensor], *weights: Any) -> tuple[Tensor, Tensor]:
    admits, keeps, news, shows = chunk(add(*_gates(input, hx[0], *weights)), 4, 1)
    cell = add(mul(sigmoid(keeps), hx[1]), mul(sigmoid(admits), tanh(news)))
    return mul(sigmoid(shows), tanh(cell)), cell


def gru_cell(input: Tensor, hx: Tensor, *weights: Any) -> Tensor:
    (r, z, n), (own_r, own_z, own_n) = (chunk(part, 3, 1) for part in _gates(input, hx, *weights))
    return lerp(tanh(add(n, mul(sigmoid(add(r, own_r)), own_n))), hx, sigmoid(add(z, own_z)))


def rnn_tanh_cell(input: Tensor, hx: Tensor, *weights: Any) -> Tensor:
    return tanh(add(*_gates(input, hx, *weights)))


def rnn_relu_cell(input: Tensor, hx: Tensor, *weights: Any) -> Tensor:
    return relu(add(*_gates(input, hx, *weights)))
