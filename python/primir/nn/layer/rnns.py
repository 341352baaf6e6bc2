"""Recurrent layers. Each layer of a stack is one op, so the length of the sequence may be symbolic."""

from collections.abc import Sequence
from typing import ClassVar, TypeAlias

import numpy as np

from primir._base.dtype import Type, float32, int32
from primir._base.errors import DTypeError
from primir._tensors.apply import apply, apply_many, as_tensor
from primir._tensors.initializer import Uniform
from primir._tensors.parameter import ParameterTuple
from primir._tensors.tensor import Tensor
from primir.nn._checks import parameter, positive, require_layout, require_shape, tensor_input
from primir.nn.cell import Cell
from primir.nn.layer.basic import Dropout
from primir.ops._operands import choice

__all__ = ["GRU", "LSTM", "RNN"]

_State: TypeAlias = Tensor | Sequence[Tensor]


def state_pair(hx: object) -> Sequence[Tensor]:
    if not isinstance(hx, tuple | list) or len(hx) != 2:
        raise DTypeError(f"hx must be a pair (h, c) of Tensors, not {type(hx).__name__}")
    return hx


def _joined(parts: Sequence[Tensor], axis: int = 0) -> Tensor:
    return parts[0] if len(parts) == 1 else apply("Concat", *parts, axis=axis)


class _RNNBase(Cell):
    _op: ClassVar[str]
    _gate_order: ClassVar[tuple[int, ...]]
    """Where MindSpore's weights have each of the op's gates."""
    _state_names: ClassVar[tuple[str, ...]] = ("hx",)

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        has_bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        dtype: Type = float32,
    ) -> None:
        super().__init__()
        self.input_size, self.hidden_size = positive("input_size", input_size), positive("hidden_size", hidden_size)
        self.num_layers = positive("num_layers", num_layers)
        self.has_bias, self.batch_first, self.bidirectional = has_bias, batch_first, bidirectional
        self.dropout, self.dropout_op = dropout, Dropout(p=dropout)
        self._directions = 2 if bidirectional else 1

        suffixes = [f"l{i}{way}" for i in range(num_layers) for way in ("", "_reverse")[: self._directions]]
        rows, init = len(self._gate_order) * hidden_size, Uniform(hidden_size**-0.5)

        def weights(name: str, first: tuple[int, ...], later: tuple[int, ...]) -> ParameterTuple:
            return ParameterTuple(
                parameter(f"{name}_{suffix}", init, (rows, *(first if i < self._directions else later)), dtype)
                for i, suffix in enumerate(suffixes)
            )

        self.w_ih_list = weights("weight_ih", (input_size,), (self._directions * hidden_size,))
        self.w_hh_list = weights("weight_hh", (hidden_size,), (hidden_size,))
        self.b_ih_list = weights("bias_ih", (), ()) if has_bias else ParameterTuple(())
        self.b_hh_list = weights("bias_hh", (), ()) if has_bias else ParameterTuple(())

    def construct(self, x: Tensor, hx: _State | None = None, seq_length: Tensor | None = None) -> tuple[Tensor, _State]:
        """The last layer's output at each step, and the final state of each layer and direction.

        Args:
            hx: The first state, `[num_layers * directions, batch, hidden_size]` even under `batch_first`.
            seq_length: The steps that count in each sequence. The output after them is zero.
        """
        axes = "batch, steps, input_size" if self.batch_first else "steps, batch, input_size"
        require_layout(x, {3: axes})
        require_shape("the input", x, axes, (*x.shape[:2], self.input_size))
        if not x.dtype.is_floating_point:
            raise DTypeError(f"the input must hold floats, but is {x._type_text()}\nlook ids up in an nn.Embedding")
        x = apply("Transpose", x, (1, 0, 2)) if self.batch_first else x
        steps, batch, _ = x.shape
        first, lengths = self._first_states(hx, batch), self._lengths(seq_length, batch)

        last = []
        for layer in range(self.num_layers):
            y, *states = self._run_layer(layer, self.dropout_op(x) if layer else x, first, lengths)
            last.append(states)
            if self.bidirectional:
                x = apply("Reshape", apply("Transpose", y, (0, 2, 1, 3)), (steps, batch, 2 * self.hidden_size))
            else:
                x = apply("onnx.Squeeze", y, (1,))
        final = tuple(map(_joined, zip(*last, strict=True)))
        return apply("Transpose", x, (1, 0, 2)) if self.batch_first else x, final if final[1:] else final[0]

    def _first_states(self, hx: _State | None, batch: int) -> Sequence[Tensor]:
        if hx is None:
            return ()
        states = state_pair(hx) if self._state_names[1:] else (tensor_input(hx, "hx"),)
        sizes = self.num_layers * self._directions, batch, self.hidden_size
        for name, state in zip(self._state_names, states, strict=True):
            require_shape(name, state, "num_layers * directions, batch, hidden_size", sizes)
        return states

    @staticmethod
    def _lengths(seq_length: Tensor | None, batch: int) -> Tensor | None:
        if seq_length is None:
            return None
        require_shape("seq_length", seq_length, "batch", (batch,))
        if not seq_length.dtype.is_integer:
            raise DTypeError(f"seq_length must hold integers, but is {seq_length._type_text()}")
        return as_tensor(seq_length, int32)

    def _run_layer(self, layer: int, x: Tensor, first: Sequence[Tensor], lengths: Tensor | None) -> list[Tensor]:
        start, end = layer * self._directions, (layer + 1) * self._directions
        lists = self.w_ih_list, self.w_hh_list, self.b_ih_list, self.b_hh_list
        w, r, *biases = (self._stacked(weights[start:end], x.dtype) for weights in lists if weights)
        if self.num_layers > 1:
            first = [apply("onnx.Slice", state, (start,), (end,)) for state in first]
        return apply_many(
            self._op,
            *(x, w, r, _joined(biases, axis=1) if biases else None, lengths, *first),
            result_count=1 + len(self._state_names),
            hidden_size=self.hidden_size,
            direction="bidirectional" if self.bidirectional else "forward",
            **self._attributes(),
        )

    def _stacked(self, weights: Sequence[Tensor], dtype: Type) -> Tensor:
        """With a leading axis for the direction, and the gates in the op's order."""
        stack = as_tensor(_joined([apply("onnx.Unsqueeze", weight, (0,)) for weight in weights]), dtype)
        if len(self._gate_order) == 1:
            return stack
        rows = np.arange(stack.shape[1]).reshape(-1, self.hidden_size)[list(self._gate_order)]
        return apply("Gather", stack, Tensor(rows.ravel()), 1)

    def _attributes(self) -> dict[str, object]:
        return {}

    def extend_repr(self) -> str:
        names = "input_size", "hidden_size", "num_layers", "batch_first", "bidirectional"
        return ", ".join(f"{name}={getattr(self, name)}" for name in names)


class RNN(_RNNBase):
    """A stack of simple recurrent layers. `nonlinearity` is 'tanh' or 'relu'."""

    _op = "onnx.RNN"
    _gate_order = (0,)

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        has_bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        dtype: Type = float32,
        *,
        nonlinearity: str = "tanh",
    ) -> None:
        super().__init__(input_size, hidden_size, num_layers, has_bias, batch_first, dropout, bidirectional, dtype)
        self.nonlinearity = choice("nonlinearity", nonlinearity, ("tanh", "relu"))

    def _attributes(self) -> dict[str, object]:
        return {"activations": [self.nonlinearity.title()] * self._directions}


class GRU(_RNNBase):
    """A stack of layers of gated recurrent units. The weights hold the reset, update and new gates."""

    _op = "onnx.GRU"
    _gate_order = (1, 0, 2)

    def _attributes(self) -> dict[str, object]:
        return {"linear_before_reset": True}


class LSTM(_RNNBase):
    """A stack of LSTM layers with the state (h, c). The weights hold the input, forget, cell and output gates."""

    _op = "onnx.LSTM"
    _gate_order = (0, 3, 1, 2)
    _state_names = ("hx[0]", "hx[1]")
