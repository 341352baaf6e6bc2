"""Activations and dropout."""

from primir._tensors.tensor import Tensor
from primir.mint.nn import functional
from primir.nn.cell import Cell

__all__ = [
    "ELU",
    "GELU",
    "GLU",
    "SELU",
    "Dropout",
    "Dropout2d",
    "Hardtanh",
    "LogSigmoid",
    "LogSoftmax",
    "Mish",
    "ReLU6",
    "SiLU",
    "Sigmoid",
    "Softmax",
    "Tanh",
    "Threshold",
]  # fmt: skip


class ReLU6(Cell):
    """`functional.relu6` as a layer."""

    def __init__(self, inplace: bool = False) -> None:
        super().__init__()
        self.inplace = inplace

    def construct(self, input: Tensor) -> Tensor:
        return functional.relu6(input, self.inplace)


class Hardtanh(Cell):
    """`functional.hardtanh` as a layer."""

    def __init__(self, min_val: float = -1.0, max_val: float = 1.0, inplace: bool = False) -> None:
        super().__init__()
        self.min_val = min_val
        self.max_val = max_val
        self.inplace = inplace

    def construct(self, input: Tensor) -> Tensor:
        return functional.hardtanh(input, self.min_val, self.max_val, self.inplace)


class Threshold(Cell):
    """`functional.threshold` as a layer."""

    def __init__(self, threshold: float, value: float, inplace: bool = False) -> None:
        super().__init__()
        self.threshold = threshold
        self.value = value
        self.inplace = inplace

    def construct(self, input: Tensor) -> Tensor:
        return functional.threshold(input, self.threshold, self.value, self.inplace)


class ELU(Cell):
    """`functional.elu` as a layer."""

    def __init__(self, alpha: float = 1.0, inplace: bool = False) -> None:
        super().__init__()
        self.alpha = alpha
        self.inplace = inplace

    def construct(self, input: Tensor) -> Tensor:
        return functional.elu(input, self.alpha, self.inplace)


class SELU(Cell):
    """`functional.selu` as a layer."""

    def construct(self, input: Tensor) -> Tensor:
        return functional.selu(input)


class GELU(Cell):
    """`functional.gelu` as a layer."""

    def __init__(self, approximate: str = "none") -> None:
        super().__init__()
        self.approximate = approximate

    def construct(self, input: Tensor) -> Tensor:
        return functional.gelu(input, approximate=self.approximate)


class SiLU(Cell):
    """`functional.silu` as a layer."""

    def __init__(self, inplace: bool = False) -> None:
        super().__init__()
        self.inplace = inplace

    def construct(self, x: Tensor) -> Tensor:
        return functional.silu(x, self.inplace)


class Mish(Cell):
    """`functional.mish` as a layer."""

    def construct(self, input: Tensor) -> Tensor:
        return functional.mish(input)


class GLU(Cell):
    """`functional.glu` as a layer."""

    def __init__(self, dim: int = -1) -> None:
        super().__init__()
        self.dim = dim

    def construct(self, input: Tensor) -> Tensor:
        return functional.glu(input, self.dim)


class Sigmoid(Cell):
    """`functional.sigmoid` as a layer."""

    def construct(self, input: Tensor) -> Tensor:
        return functional.sigmoid(input)


class LogSigmoid(Cell):
    """`functional.logsigmoid` as a layer."""

    def construct(self, input: Tensor) -> Tensor:
        return functional.logsigmoid(input)


class Tanh(Cell):
    """`functional.tanh` as a layer."""

    def construct(self, input: Tensor) -> Tensor:
        return functional.tanh(input)


class Softmax(Cell):
    """`functional.softmax` as a layer."""

    def __init__(self, dim: int | None = None) -> None:
        super().__init__()
        self.dim = dim

    def construct(self, input: Tensor) -> Tensor:
        return functional.softmax(input, self.dim)


class LogSoftmax(Cell):
    """`functional.log_softmax` as a layer."""

    def __init__(self, dim: int | None = None) -> None:
        super().__init__()
        self.dim = dim

    def construct(self, x: Tensor) -> Tensor:
        return functional.log_softmax(x, self.dim)


class Dropout(Cell):
    """`functional.dropout` as a layer."""

    def __init__(self, p: float = 0.5, inplace: bool = False) -> None:
        super().__init__()
        self.p = p
        self.inplace = inplace

    def construct(self, input: Tensor) -> Tensor:
        return functional.dropout(input, self.p, self.training, self.inplace)


class Dropout2d(Cell):
    """`functional.dropout2d` as a layer."""

    def __init__(self, p: float = 0.5, inplace: bool = False) -> None:
        super().__init__()
        self.p = p
        self.inplace = inplace

    def construct(self, input: Tensor) -> Tensor:
        return functional.dropout2d(input, self.p, self.training, self.inplace)
