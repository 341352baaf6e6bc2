"""BERT's encoder. The table of positions limits the sequence.

primir check examples/bert.py:Bert --input 'ids=i32[batch,seq]' --input 'mask=bool[batch,seq]'
"""

import math

from primir import Parameter, Tensor, nn, ops
from primir.common.initializer import initializer


class SelfAttention(nn.Cell):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query, self.key, self.value = nn.Dense(width, width), nn.Dense(width, width), nn.Dense(width, width)
        self.output = nn.Dense(width, width)

    def split_heads(self, x: Tensor) -> Tensor:
        batch, seq, width = x.shape
        return x.reshape(batch, seq, self.heads, width // self.heads).transpose(0, 2, 1, 3)

    def construct(self, x: Tensor, bias: Tensor) -> Tensor:
        query, key, value = (self.split_heads(project(x)) for project in (self.query, self.key, self.value))
        scores = query @ key.swapaxes(2, 3) / math.sqrt(query.shape[-1]) + bias
        return self.output((ops.softmax(scores) @ value).transpose(0, 2, 1, 3).reshape(x.shape))


class Layer(nn.Cell):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.attention = SelfAttention(width, heads)
        self.attention_norm = nn.LayerNorm((width,), epsilon=1e-12)
        self.feed_forward = nn.SequentialCell(
            nn.Dense(width, 4 * width), nn.GELU(approximate=False), nn.Dense(4 * width, width)
        )
        self.output_norm = nn.LayerNorm((width,), epsilon=1e-12)

    def construct(self, x: Tensor, bias: Tensor) -> Tensor:
        x = self.attention_norm(x + self.attention(x, bias))
        return self.output_norm(x + self.feed_forward(x))


class Bert(nn.Cell):
    def __init__(
        self, vocabulary: int = 30522, width: int = 768, heads: int = 12, layers: int = 12, positions: int = 512
    ) -> None:
        super().__init__()
        self.words = nn.Embedding(vocabulary, width)
        self.positions = Parameter(initializer("normal", (positions, width)))
        self.norm = nn.LayerNorm((width,), epsilon=1e-12)
        self.layers = nn.CellList([Layer(width, heads) for _ in range(layers)])
        self.pooler = nn.Dense(width, width, activation="tanh")

    def construct(self, ids: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """`mask` is false for padding. Gives a vector for each token, and one for each sequence."""
        x = self.norm(self.words(ids) + self.positions[: ids.shape[1]])
        bias = ops.where(mask, 0.0, -10000.0)[:, None, None, :]
        for layer in self.layers:
            x = layer(x, bias)
        return x, self.pooler(x[:, 0])
