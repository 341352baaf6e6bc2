"""A decoder in the style of Llama: rotary positions, grouped queries and a cache of keys and values.

primir check examples/decoder.py:decoder_70b --input 'ids=i32[batch,seq]' --input 'cache=f32[80,2,batch,8,past,128]'
"""

import math

import numpy as np

import primir
from primir import Parameter, Tensor, nn, ops
from primir.common.initializer import initializer


class RMSNorm(nn.Cell):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight = Parameter(initializer("ones", (width,)))

    def construct(self, x: Tensor) -> Tensor:
        return x * ops.rsqrt(ops.square(x).mean(-1, True) + 1e-5) * self.weight


def rotated(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    first, second = ops.chunk(x, 2, axis=-1)
    return ops.concat((first * cos - second * sin, second * cos + first * sin), axis=-1)


class Attention(nn.Cell):
    """Each head of keys and values serves a group of query heads."""

    def __init__(self, width: int, heads: int, cached_heads: int) -> None:
        super().__init__()
        self.heads, self.cached_heads, self.head_width = heads, cached_heads, width // heads
        self.query = nn.Dense(width, width, has_bias=False)
        self.key = nn.Dense(width, cached_heads * self.head_width, has_bias=False)
        self.value = nn.Dense(width, cached_heads * self.head_width, has_bias=False)
        self.output = nn.Dense(width, width, has_bias=False)

    def split_heads(self, x: Tensor, heads: int) -> Tensor:
        return x.reshape(*x.shape[:2], heads, self.head_width).transpose(0, 2, 1, 3)

    def construct(self, x: Tensor, cache: Tensor, cos: Tensor, sin: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
        batch, seq, width = x.shape
        query = rotated(self.split_heads(self.query(x), self.heads), cos, sin)
        key = rotated(self.split_heads(self.key(x), self.cached_heads), cos, sin)
        value = self.split_heads(self.value(x), self.cached_heads)
        cache = ops.concat((cache, ops.stack((key, value))), axis=3)
        keys, values = ops.unstack(cache.expand_dims(3))
        query = query.reshape(batch, self.cached_heads, self.heads // self.cached_heads, seq, self.head_width)
        weights = ops.softmax(query @ keys.swapaxes(3, 4) / math.sqrt(self.head_width) + bias)
        return self.output((weights @ values).transpose(0, 3, 1, 2, 4).reshape(batch, seq, width)), cache


class Layer(nn.Cell):
    def __init__(self, width: int, heads: int, cached_heads: int, hidden: int) -> None:
        super().__init__()
        self.attention_norm, self.feed_forward_norm = RMSNorm(width), RMSNorm(width)
        self.attention = Attention(width, heads, cached_heads)
        self.gate = nn.Dense(width, hidden, has_bias=False)
        self.up = nn.Dense(width, hidden, has_bias=False)
        self.down = nn.Dense(hidden, width, has_bias=False)

    def construct(self, x: Tensor, cache: Tensor, cos: Tensor, sin: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
        attended, cache = self.attention(self.attention_norm(x), cache, cos, sin, bias)
        x = x + attended
        y = self.feed_forward_norm(x)
        return x + self.down(ops.silu(self.gate(y)) * self.up(y)), cache


class Decoder(nn.Cell):
    def __init__(
        self,
        vocabulary: int = 256,
        width: int = 64,
        heads: int = 4,
        cached_heads: int = 2,
        hidden: int = 160,
        layers: int = 2,
        context: int = 8192,
    ) -> None:
        super().__init__()
        self.context = context
        self.frequencies = Tensor(10000.0 ** -np.arange(0, 1, 2 * heads / width), primir.float32)
        self.words = nn.Embedding(vocabulary, width)
        self.layers = nn.CellList([Layer(width, heads, cached_heads, hidden) for _ in range(layers)])
        self.norm = RMSNorm(width)
        self.head = nn.Dense(width, vocabulary, has_bias=False)

    def construct(self, ids: Tensor, cache: Tensor) -> tuple[Tensor, Tensor]:
        """`cache` is `[layers, 2, batch, cached heads, past, head width]`. Gives the logits and the longer cache."""
        past, seq = cache.shape[4], ids.shape[1]
        assert past + seq <= self.context
        positions = ops.arange(past, past + seq)[:, None]
        angles = positions * self.frequencies
        cos, sin = ops.cos(angles), ops.sin(angles)
        bias = ops.where(ops.arange(past + seq) <= positions, 0.0, -math.inf)
        x, caches = self.words(ids), []
        for layer, layer_cache in zip(self.layers, ops.unstack(cache), strict=True):
            x, longer = layer(x, layer_cache, cos, sin, bias)
            caches.append(longer)
        return self.head(self.norm(x)), ops.stack(caches)


def decoder_70b() -> Decoder:
    return Decoder(vocabulary=128256, width=8192, heads=64, cached_heads=8, hidden=28672, layers=80)
