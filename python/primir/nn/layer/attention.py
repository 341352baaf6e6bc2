"""Multi-head attention."""

import math

from primir import ops
from primir._base.dtype import Type, bool_, float32, uint8
from primir._base.errors import DTypeError
from primir._tensors.apply import apply, apply_many, as_tensor, promote
from primir._tensors.initializer import XavierNormal, XavierUniform
from primir._tensors.tensor import Tensor
from primir.nn._checks import parameter, positive, require_divides, require_layout, require_shape
from primir.nn.cell import Cell
from primir.nn.layer.basic import Dense, linear
from primir.ops._operands import fraction

__all__ = ["MultiheadAttention"]


def _thirds(x: Tensor, axis: int) -> list[Tensor]:
    return apply_many("onnx.Split", x, (x.shape[axis] // 3,) * 3, axis=axis, result_count=3)


def _mask(name: str, mask: Tensor) -> Tensor:
    if not (mask.dtype.is_floating_point or mask.dtype in (bool_, uint8)):
        raise DTypeError(f"{name} must be bool (True hides a key) or float (it is added), but is {mask._type_text()}")
    return as_tensor(mask, bool_) if mask.dtype is uint8 else mask


class MultiheadAttention(Cell):
    """Scaled dot-product attention in `num_heads` heads, with projections before and after.

    Args:
        add_bias_kv: Appends a learned key and value to each sequence.
        add_zero_attn: Appends a key and a value of zeros.
        kdim: The width of the keys, and `vdim` that of the values, if it is not `embed_dim`.
        batch_first: The inputs are `[batch, length, width]` instead of `[length, batch, width]`.
    """

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        has_bias: bool = True,
        add_bias_kv: bool = False,
        add_zero_attn: bool = False,
        kdim: int | None = None,
        vdim: int | None = None,
        batch_first: bool = False,
        dtype: Type = float32,
    ) -> None:
        super().__init__()
        self.embed_dim, self.num_heads = positive("embed_dim", embed_dim), positive("num_heads", num_heads)
        require_divides("the number of heads", num_heads, "the model's width", embed_dim)
        self.head_dim = embed_dim // num_heads
        self.kdim = embed_dim if kdim is None else positive("kdim", kdim)
        self.vdim = embed_dim if vdim is None else positive("vdim", vdim)
        self.dropout, self.add_zero_attn = fraction("dropout", dropout), add_zero_attn
        self.batch_first, self.dtype = batch_first, dtype

        def weight(name: str, *shape: int) -> Tensor:
            return parameter(name, XavierUniform(), shape, dtype)

        packed = self.kdim == self.vdim == embed_dim
        self.in_proj_weight = weight("in_proj_weight", 3 * embed_dim, embed_dim) if packed else None
        self.q_proj_weight = None if packed else weight("q_proj_weight", embed_dim, embed_dim)
        self.k_proj_weight = None if packed else weight("k_proj_weight", embed_dim, self.kdim)
        self.v_proj_weight = None if packed else weight("v_proj_weight", embed_dim, self.vdim)
        self.in_proj_bias = parameter("in_proj_bias", "zeros", (3 * embed_dim,), dtype) if has_bias else None
        self.out_proj = Dense(embed_dim, embed_dim, has_bias=has_bias, dtype=dtype)
        self.bias_k = parameter("bias_k", XavierNormal(), (1, 1, embed_dim), dtype) if add_bias_kv else None
        self.bias_v = parameter("bias_v", XavierNormal(), (1, 1, embed_dim), dtype) if add_bias_kv else None

    def construct(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        key_padding_mask: Tensor | None = None,
        need_weights: bool = True,
        attn_mask: Tensor | None = None,
        average_attn_weights: bool = True,
    ) -> tuple[Tensor, ...]:
        """The output, and under `need_weights` also the attention weights. The batch axis may be left out.

        Args:
            key_padding_mask: `[batch, keys]`. In either mask True hides a key, and a float is added to its score.
            attn_mask: `[queries, keys]` or `[batch * num_heads, queries, keys]`.
        """
        self._check_inputs(query, key, value)
        batched = query.ndim == 3
        q, k, v = map(self._heads, self._projected(query, key, value))
        mask = self._merged_mask(attn_mask, key_padding_mask, q.shape[0], q.shape[2], k.shape[2], batched)
        k, v = self._extended(k, self.bias_k), self._extended(v, self.bias_v)

        scaled = apply("Mul", *promote(q, self.head_dim**-0.5))
        scores = apply("onnx.MatMul", scaled, apply("Transpose", k, (0, 1, 3, 2)))
        if mask is not None and mask.dtype is bool_:
            scores = apply("Where", mask, as_tensor(-math.inf, scores.dtype), scores)
        elif mask is not None:
            scores = apply("Add", scores, as_tensor(mask, scores.dtype))
        weights = apply("onnx.Softmax", scores)
        if self.training and self.dropout:
            weights = ops.dropout(weights, self.dropout, training=True)

        order = (0, 2, 1, 3) if self.batch_first and batched else (2, 0, 1, 3)
        mixed = apply("Transpose", apply("onnx.MatMul", weights, v), order)
        output = self.out_proj(apply("Reshape", mixed, (*query.shape[:-1], self.embed_dim)))
        if not need_weights:
            return (output,)
        weights = ops.mean(weights, 1) if average_attn_weights else weights
        return output, weights if batched else apply("onnx.Squeeze", weights, (0,))

    def _check_inputs(self, query: Tensor, key: Tensor, value: Tensor) -> None:
        layouts = {3: "batch, length" if self.batch_first else "length, batch", 2: "length"}
        require_layout(query, {rank: f"{axes}, embed_dim" for rank, axes in layouts.items()}, "query")
        axes = layouts[query.ndim]
        require_shape("query", query, f"{axes}, embed_dim", (*query.shape[:-1], self.embed_dim))
        require_layout(key, {query.ndim: f"{axes}, kdim"}, "key")
        leading = list(query.shape[:-1])
        length_axis = int(self.batch_first and query.ndim == 3)
        leading[length_axis] = key.shape[length_axis]
        require_shape("key", key, f"{axes}, kdim", (*leading, self.kdim))
        require_shape("value", value, f"{axes}, vdim", (*leading, self.vdim))

    def _projected(self, query: Tensor, key: Tensor, value: Tensor) -> list[Tensor]:
        packed = self.in_proj_weight
        if packed is not None and query is key and key is value:
            return _thirds(linear(query, packed, self.in_proj_bias), -1)
        separate = [x for x in (self.q_proj_weight, self.k_proj_weight, self.v_proj_weight) if x is not None]
        weights = separate if packed is None else _thirds(packed, 0)
        biases = (None, None, None) if self.in_proj_bias is None else _thirds(self.in_proj_bias, 0)
        return list(map(linear, (query, key, value), weights, biases))

    def _heads(self, x: Tensor) -> Tensor:
        """As `[batch, heads, length, head_dim]`."""
        leading = x.shape[:-1] if x.ndim == 3 else (x.shape[0], 1)
        order = (0, 2, 1, 3) if self.batch_first and x.ndim == 3 else (1, 2, 0, 3)
        return apply("Transpose", apply("Reshape", x, (*leading, self.num_heads, self.head_dim)), order)

    def _extended(self, x: Tensor, learned: Tensor | None) -> Tensor:
        if learned is not None:
            row = self.num_heads, 1, self.head_dim
            x = apply("Concat", x, apply("onnx.Expand", apply("Reshape", learned, row), (x.shape[0], *row)), axis=2)
        return apply("onnx.Pad", x, (0, 1), None, (2,)) if self.add_zero_attn else x

    def _merged_mask(
        self, mask: Tensor | None, padding: Tensor | None, batch: int, queries: int, keys: int, batched: bool
    ) -> Tensor | None:
        """One that broadcasts to `[batch, heads, queries, keys]`, with the appended keys."""
        if mask is not None:
            layouts = {2: "queries, keys", 3: "batch * num_heads, queries, keys"}
            require_layout(mask, layouts, "attn_mask")
            require_shape("attn_mask", mask, layouts[mask.ndim], (batch * self.num_heads, queries, keys)[-mask.ndim :])
            mask = _mask("attn_mask", mask)
            mask = apply("Reshape", mask, (batch, self.num_heads, queries, keys)) if mask.ndim == 3 else mask
        if padding is not None:
            axes, sizes = ("batch, keys", (batch, keys)) if batched else ("keys", (keys,))
            require_shape("key_padding_mask", padding, axes, sizes)
            padding = apply("onnx.Unsqueeze", _mask("key_padding_mask", padding), (-3, -2))
            # As in MindSpore, `attn_mask` decides the kind: beside a float one, True adds 1 and hides nothing.
            if mask is None:
                mask = padding
            else:
                mask = apply("LogicalOr" if mask.dtype is bool_ else "Add", mask, as_tensor(padding, mask.dtype))
        appended = (self.bias_k is not None) + self.add_zero_attn
        return apply("onnx.Pad", mask, (0, appended), None, (-1,)) if mask is not None and appended else mask
