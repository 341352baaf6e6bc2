"""Dense layers, dropout, and cells that rearrange a tensor."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from primir import ops
from primir._base.dtype import Type, float32
from primir._base.errors import DTypeError, UsageError
from primir._tensors.apply import apply, as_tensor
from primir._tensors.initializer import Init
from primir._tensors.tensor import Tensor
from primir.nn._checks import bias_or_default, parameter, positive, tensor_input, weight_or_default
from primir.nn._wording import explaining, explaining_dtypes
from primir.nn.cell import Cell
from primir.nn.layer.activation import _Elementwise, get_activation
from primir.ops._operands import axis_of, fraction

__all__ = [
    "Dense",
    "Dropout",
    "Dropout1d",
    "Dropout2d",
    "Dropout3d",
    "Flatten",
    "Identity",
    "Linear",
    "OneHot",
    "Tril",
    "Triu",
    "Unflatten",
]

_T = TypeVar("_T")


def linear(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """`x @ weight.T + bias`, for `x` of any rank."""
    return apply("onnx.Gemm", x, weight, bias, transpose_b=True, any_rank=True)


class Dense(Cell):
    """`activation(x @ weight.T + bias)` over the last axis. The weight is `[out_channels, in_channels]`."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        weight_init: Init | None = None,
        bias_init: Init | None = None,
        has_bias: bool = True,
        activation: str | Callable[[Tensor], Tensor] | None = None,
        dtype: Type = float32,
    ) -> None:
        super().__init__()
        self.in_channels = positive("in_channels", in_channels)
        self.out_channels = positive("out_channels", out_channels)
        self.has_bias = has_bias
        shape = self.out_channels, self.in_channels
        self.weight = parameter("weight", weight_or_default(weight_init), shape, dtype)
        self.bias = parameter("bias", bias_or_default(bias_init, shape), shape[:1], dtype) if has_bias else None
        if isinstance(activation, type) or not (
            activation is None or isinstance(activation, str) or callable(activation)
        ):
            raise DTypeError(f"activation must be a name, a cell or a primitive, not {activation!r}")
        self.activation = get_activation(activation) if isinstance(activation, str) else activation
        self.activation_flag = activation is not None
        self.matmul, self.bias_add = self._own_ops = ops.MatMul(transpose_b=True), ops.BiasAdd()

    def _affine(self, x: Tensor) -> Tensor:
        bias = self.bias if self.has_bias else None
        if (self.matmul, self.bias_add) == self._own_ops:
            return linear(x, self.weight, bias)
        y = self.matmul(apply("onnx.Flatten", x, axis=x.ndim - 1), self.weight)
        return ops.reshape(y if bias is None else self.bias_add(y, bias), (*x.shape[:-1], y.shape[-1]))

    def construct(self, x: Tensor) -> Tensor:
        width = self.weight.shape[-1]
        with explaining(tensor_input(x), -1, "in_channels", width), explaining_dtypes(x, self.weight):
            y = self._affine(x)
        if self.activation is None or not self.activation_flag:
            return y
        if isinstance(self.activation, _Elementwise) or y.ndim == 2:
            return self.activation(y)
        # MindSpore shows the activation a matrix, which matters to one that has an axis.
        rows = self.activation(apply("onnx.Flatten", y, axis=y.ndim - 1))
        return apply("Reshape", rows, (*y.shape[:-1], rows.shape[-1]))

    def extend_repr(self) -> str:
        return f"input_channels={self.in_channels}, output_channels={self.out_channels}, has_bias={self.has_bias}"


class Linear(Cell):
    """`Dense` under PyTorch's names, without an activation."""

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
        shape = positive("out_features", out_features), positive("in_features", in_features)
        self.out_features, self.in_features = shape
        dtype = dtype or float32
        self.weight = parameter("weight", weight_or_default(weight_init), shape, dtype)
        self.bias = parameter("bias", bias_or_default(bias_init, shape), shape[:1], dtype) if bias else None

    def construct(self, x: Tensor) -> Tensor:
        with explaining(tensor_input(x), -1, "in_features", self.in_features), explaining_dtypes(x, self.weight):
            return linear(x, self.weight, self.bias)


class Dropout(Cell):
    """In training, zeroes each element with the probability `p` and scales up the rest.

    The first argument is the share to keep, and counts only if `p` is not given.
    """

    def __init__(self, keep_prob: float = 0.5, p: float | None = None, dtype: Type = float32) -> None:
        super().__init__()
        if p is None and not 0 < keep_prob <= 1:
            raise UsageError(
                f"keep_prob must be above 0 and at most 1, but is {keep_prob}\npass the share to drop as p="
            )
        if p is not None and not 0 <= p < 1:
            raise UsageError(f"p must be at least 0 and below 1, but is {p}")
        self.keep_prob, self.p = keep_prob, p
        self.dropout = ops.Dropout(keep_prob if p is None else 1 - p)

    def construct(self, x: Tensor) -> Tensor:
        if not self.training or self.keep_prob == 1 or self.p == 0:
            return x
        return self.dropout(x)[0]

    def extend_repr(self) -> str:
        return f"keep_prob={self.keep_prob}" if self.p is None else f"p={self.p}"


class _ChannelDropout(Cell):
    def __init__(self, p: float = 0.5) -> None:
        super().__init__()
        self.p = fraction("p", p)
        self.keep_prob = 1 - p

    def extend_repr(self) -> str:
        return f"p={self.p}"


class Dropout1d(_ChannelDropout):
    """In training, zeroes whole channels of `[batch, channels, length]` with the probability `p`."""

    def construct(self, x: Tensor) -> Tensor:
        return ops.dropout1d(x, self.p) if self.training and self.p else x


class Dropout2d(_ChannelDropout):
    """In training, zeroes whole channels of an image with the probability `p`."""

    def construct(self, x: Tensor) -> Tensor:
        return ops.dropout2d(x, self.p) if self.training and self.p else x


class Dropout3d(_ChannelDropout):
    """In training, zeroes whole channels of a volume with the probability `p`."""

    def construct(self, x: Tensor) -> Tensor:
        return ops.dropout3d(x, self.p) if self.training and self.p else x


class Identity(Cell):
    """Returns its input. Any arguments are accepted, so that it can stand in for another layer."""

    def __init__(self, *args: object, **kwargs: object) -> None:
        super().__init__()

    def construct(self, input: _T) -> _T:
        return input


class Flatten(Cell):
    """Merges the axes from `start_dim` to `end_dim`, both included."""

    def __init__(self, start_dim: int = 1, end_dim: int = -1) -> None:
        super().__init__()
        self.start_dim, self.end_dim = start_dim, end_dim

    def construct(self, x: Tensor) -> Tensor:
        if tensor_input(x).ndim:
            axis_of(x, self.start_dim)  # The function lets a vector pass with the default axes; the layer does not.
        return ops.flatten(x, start_dim=self.start_dim, end_dim=self.end_dim)


class Unflatten(Cell):
    """Splits `axis` into axes of the given sizes, of which one may be -1."""

    def __init__(self, axis: int, unflattened_size: Sequence[int]) -> None:
        super().__init__()
        self.axis, self.unflattened_size = axis, tuple(unflattened_size)

    def construct(self, input_x: Tensor) -> Tensor:
        return ops.unflatten(input_x, self.axis, self.unflattened_size)


class OneHot(Cell):
    """Adds an axis of `depth` entries, which is `on_value` at each index and `off_value` elsewhere."""

    def __init__(
        self, axis: int = -1, depth: int = 1, on_value: float = 1.0, off_value: float = 0.0, dtype: Type = float32
    ) -> None:
        super().__init__()
        self.axis, self.depth, self.on_value, self.off_value, self.dtype = axis, depth, on_value, off_value, dtype

    def construct(self, indices: Tensor) -> Tensor:
        on, off = as_tensor(self.on_value, self.dtype), as_tensor(self.off_value, self.dtype)
        return ops.one_hot(indices, self.depth, on, off, self.axis)


class Tril(Cell):
    """Zeroes each matrix above the diagonal `k`."""

    def construct(self, x: Tensor, k: int = 0) -> Tensor:
        return ops.tril(x, k)


class Triu(Cell):
    """Zeroes each matrix below the diagonal `k`."""

    def construct(self, x: Tensor, k: int = 0) -> Tensor:
        return ops.triu(x, k)
