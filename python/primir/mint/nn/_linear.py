"""Linear maps, tables of vectors and learned slopes."""

from primir._base.dtype import Type, float32
from primir._base.errors import UnsupportedError, UsageError
from primir._tensors.initializer import Init, Normal, initializer
from primir._tensors.parameter import Parameter
from primir._tensors.tensor import Tensor
from primir.mint.nn import functional
from primir.nn._checks import bias_or_default, parameter, positive, weight_or_default
from primir.nn.cell import Cell
from primir.nn.layer.embedding import _WithZeroRow

__all__ = ["Embedding", "Linear", "PReLU"]


class Linear(Cell):
    """`x @ weight.T + bias`. By default both start evenly within `in_features ** -0.5` of 0."""

    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = True,
        weight_init: Init | None = None,
        bias_init: Init | None = None,
        dtype: Type | None = None,
    ) -> None:
        super().__init__()
        self.in_features = positive("in_features", in_features)
        self.out_features = positive("out_features", out_features)
        self.has_bias = bias
        shape, dtype = (out_features, in_features), dtype or float32
        self.weight = parameter("weight", weight_or_default(weight_init), shape, dtype)
        self.bias = parameter("bias", bias_or_default(bias_init, shape), shape[:1], dtype) if bias else None

    def construct(self, x: Tensor) -> Tensor:
        return functional.linear(x, self.weight, self.bias)

    def extend_repr(self) -> str:
        return f"in_features={self.in_features}, out_features={self.out_features}, bias={self.has_bias}"


class Embedding(Cell):
    """Looks up a row of `weight` for each id. The rows start standard normal, and that of `padding_idx` as zeros."""

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        padding_idx: int | None = None,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        sparse: bool = False,
        _weight: Tensor | None = None,
        _freeze: bool = False,
        dtype: Type | None = None,
    ) -> None:
        super().__init__()
        if sparse:
            raise UnsupportedError("sparse gradients are not supported")
        if padding_idx is not None and not -num_embeddings <= padding_idx < num_embeddings:
            raise UsageError(
                f"padding_idx must be from {-num_embeddings} to {num_embeddings - 1}, but is {padding_idx}"
            )
        self.num_embeddings, self.embedding_dim, self.padding_idx = num_embeddings, embedding_dim, padding_idx
        self.max_norm, self.norm_type, self.scale_grad_by_freq = max_norm, norm_type, scale_grad_by_freq
        self.sparse, self.dtype = sparse, dtype or float32
        table = initializer(Normal(1.0) if _weight is None else _weight, (num_embeddings, embedding_dim), self.dtype)
        if _weight is None and padding_idx is not None:
            table = initializer(_WithZeroRow(table, padding_idx), table.shape, table.dtype)
        self.weight = Parameter(table, "weight", not _freeze)

    def construct(self, input: Tensor) -> Tensor:
        settings = self.padding_idx, self.max_norm, self.norm_type, self.scale_grad_by_freq
        return functional.embedding(input, self.weight, *settings)

    def extend_repr(self) -> str:
        return f"num_embeddings={self.num_embeddings}, embedding_dim={self.embedding_dim}"


class PReLU(Cell):
    """Scales the negative elements by one learned slope, or by one for each channel."""

    def __init__(self, num_parameters: int = 1, init: float = 0.25, dtype: Type | None = None) -> None:
        super().__init__()
        self.weight = parameter("weight", init, (num_parameters,), dtype or float32)

    def construct(self, input: Tensor) -> Tensor:
        return functional.prelu(input, self.weight)
