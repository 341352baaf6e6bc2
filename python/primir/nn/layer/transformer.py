"""The layers and stacks of a transformer."""

from collections.abc import Callable
from typing import Any, ClassVar, TypeAlias

from primir import ops
from primir._base.dtype import Type, float32
from primir._tensors.apply import apply, promote
from primir._tensors.initializer import XavierUniform, initializer
from primir._tensors.tensor import Tensor
from primir.nn._checks import positive, require_layout, require_shape
from primir.nn.cell import Cell
from primir.nn.layer.attention import MultiheadAttention
from primir.nn.layer.basic import Dense, Dropout
from primir.nn.layer.container import CellList
from primir.nn.layer.normalization import LayerNorm
from primir.ops._operands import choice

__all__ = [
    "Transformer",
    "TransformerDecoder",
    "TransformerDecoderLayer",
    "TransformerEncoder",
    "TransformerEncoderLayer",
]

_Step: TypeAlias = Callable[[Tensor], Tensor]


def _attending(attention: Cell, memory: Tensor | None, mask: Tensor | None, padding: Tensor | None) -> _Step:
    """A step that attends to `memory`, or else to its own input."""

    def step(x: Tensor) -> Tensor:
        source = x if memory is None else memory
        output: Tensor = attention(x, source, source, padding, False, mask)[0]
        return output

    return step


class _Layer(Cell):
    _reads_memory: ClassVar[bool]

    def __init__(
        self,
        d_model: int,
        nhead: int,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: str | _Step = "relu",
        layer_norm_eps: float = 1e-5,
        batch_first: bool = False,
        norm_first: bool = False,
        dtype: Type = float32,
    ) -> None:
        super().__init__()
        self.d_model, self.nhead = positive("d_model", d_model), positive("nhead", nhead)
        self.dim_feedforward = positive("dim_feedforward", dim_feedforward)
        self.batch_first, self.norm_first, self.dtype = batch_first, norm_first, dtype
        self._arguments: tuple[Any, ...] = (d_model, nhead, dim_feedforward, dropout, activation, layer_norm_eps)
        self.self_attn = MultiheadAttention(d_model, nhead, dropout, batch_first=batch_first, dtype=dtype)
        if self._reads_memory:
            self.multihead_attn = MultiheadAttention(d_model, nhead, dropout, batch_first=batch_first, dtype=dtype)
        self.dense1 = Dense(d_model, dim_feedforward, dtype=dtype)
        self.dropout = Dropout(p=dropout)
        self.dense2 = Dense(dim_feedforward, d_model, dtype=dtype)
        for number in range(1, 3 + self._reads_memory):
            setattr(self, f"norm{number}", LayerNorm((d_model,), epsilon=layer_norm_eps, dtype=dtype))
            setattr(self, f"dropout{number}", Dropout(p=dropout))
        if isinstance(activation, str):
            activation = ops.relu if choice("activation", activation, ("relu", "gelu")) == "relu" else ops.gelu
        self.activation = activation

    def _check(self, name: str, x: Tensor) -> None:
        layouts = {3: "batch, length, d_model" if self.batch_first else "length, batch, d_model", 2: "length, d_model"}
        require_layout(x, layouts, name)
        require_shape(name, x, layouts[x.ndim], (*x.shape[:-1], self.d_model))

    def _feed_forward(self, x: Tensor) -> Tensor:
        output: Tensor = self.dense2(self.dropout(self.activation(self.dense1(x))))
        return output

    def _with_residuals(self, x: Tensor, *steps: _Step) -> Tensor:
        for number, step in enumerate(steps, 1):
            norm, dropout = getattr(self, f"norm{number}"), getattr(self, f"dropout{number}")
            x = apply("Add", *promote(x, dropout(step(norm(x) if self.norm_first else x))))
            x = x if self.norm_first else norm(x)
        return x


class TransformerEncoderLayer(_Layer):
    """Self-attention and a feed-forward network, each with a residual connection and a layer norm.

    Args:
        activation: 'relu', 'gelu', or a function.
        batch_first: The input is `[batch, length, d_model]` instead of `[length, batch, d_model]`.
        norm_first: Normalises the input of each step instead of the sum after it.
    """

    _reads_memory = False

    def construct(
        self, src: Tensor, src_mask: Tensor | None = None, src_key_padding_mask: Tensor | None = None
    ) -> Tensor:
        self._check("src", src)
        attend = _attending(self.self_attn, None, src_mask, src_key_padding_mask)
        return self._with_residuals(src, attend, self._feed_forward)


class TransformerDecoderLayer(_Layer):
    """A `TransformerEncoderLayer` with a step in the middle that attends to `memory`, the encoder's output."""

    _reads_memory = True

    def construct(
        self,
        tgt: Tensor,
        memory: Tensor,
        tgt_mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
        tgt_key_padding_mask: Tensor | None = None,
        memory_key_padding_mask: Tensor | None = None,
    ) -> Tensor:
        self._check("tgt", tgt)
        self._check("memory", memory)
        attend = _attending(self.self_attn, None, tgt_mask, tgt_key_padding_mask)
        consult = _attending(self.multihead_attn, memory, memory_mask, memory_key_padding_mask)
        return self._with_residuals(tgt, attend, consult, self._feed_forward)


class _Stack(Cell):
    def __init__(self, kind: Callable[..., Cell], pattern: _Layer, num_layers: int, norm: Cell | None) -> None:
        super().__init__()
        arguments = *pattern._arguments, pattern.batch_first, pattern.norm_first, pattern.dtype
        self.layers = CellList([kind(*arguments) for _ in range(num_layers)])
        self.num_layers, self.norm = num_layers, norm

    def _through_layers(self, x: Tensor, *others: Tensor | None) -> Tensor:
        for layer in self.layers:
            x = layer(x, *others)
        return x if self.norm is None else self.norm(x)


class TransformerEncoder(_Stack):
    """`num_layers` new layers with the settings of `encoder_layer`, and then `norm`."""

    def __init__(self, encoder_layer: TransformerEncoderLayer, num_layers: int, norm: Cell | None = None) -> None:
        super().__init__(TransformerEncoderLayer, encoder_layer, num_layers, norm)

    def construct(
        self, src: Tensor, src_mask: Tensor | None = None, src_key_padding_mask: Tensor | None = None
    ) -> Tensor:
        return self._through_layers(src, src_mask, src_key_padding_mask)


class TransformerDecoder(_Stack):
    """`num_layers` new layers with the settings of `decoder_layer`, and then `norm`."""

    def __init__(self, decoder_layer: TransformerDecoderLayer, num_layers: int, norm: Cell | None = None) -> None:
        super().__init__(TransformerDecoderLayer, decoder_layer, num_layers, norm)

    def construct(
        self,
        tgt: Tensor,
        memory: Tensor,
        tgt_mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
        tgt_key_padding_mask: Tensor | None = None,
        memory_key_padding_mask: Tensor | None = None,
    ) -> Tensor:
        return self._through_layers(tgt, memory, tgt_mask, memory_mask, tgt_key_padding_mask, memory_key_padding_mask)


class Transformer(Cell):
    """An encoder and a decoder. Every matrix, those of custom ones too, starts from `XavierUniform`."""

    def __init__(
        self,
        d_model: int = 512,
        nhead: int = 8,
        num_encoder_layers: int = 6,
        num_decoder_layers: int = 6,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: str | _Step = "relu",
        custom_encoder: Cell | None = None,
        custom_decoder: Cell | None = None,
        layer_norm_eps: float = 1e-5,
        batch_first: bool = False,
        norm_first: bool = False,
        dtype: Type = float32,
    ) -> None:
        super().__init__()
        self.d_model, self.nhead, self.batch_first = d_model, nhead, batch_first
        settings = d_model, nhead, dim_feedforward, dropout, activation, layer_norm_eps, batch_first, norm_first, dtype
        encoder, decoder = custom_encoder, custom_decoder
        if encoder is None:
            norm = LayerNorm((d_model,), epsilon=layer_norm_eps, dtype=dtype)
            encoder = TransformerEncoder(TransformerEncoderLayer(*settings), num_encoder_layers, norm)
        if decoder is None:
            norm = LayerNorm((d_model,), epsilon=layer_norm_eps, dtype=dtype)
            decoder = TransformerDecoder(TransformerDecoderLayer(*settings), num_decoder_layers, norm)
        self.encoder, self.decoder = encoder, decoder
        for weight in self.get_parameters():
            if weight.ndim > 1:
                weight.set_data(initializer(XavierUniform(), weight.shape, weight.dtype))

    def construct(
        self,
        src: Tensor,
        tgt: Tensor,
        src_mask: Tensor | None = None,
        tgt_mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
        src_key_padding_mask: Tensor | None = None,
        tgt_key_padding_mask: Tensor | None = None,
        memory_key_padding_mask: Tensor | None = None,
    ) -> Tensor:
        output: Tensor = self.decoder(
            tgt,
            self.encoder(src, src_mask=src_mask, src_key_padding_mask=src_key_padding_mask),
            tgt_mask=tgt_mask,
            memory_mask=memory_mask,
            tgt_key_padding_mask=tgt_key_padding_mask,
            memory_key_padding_mask=memory_key_padding_mask,
        )
        return output
