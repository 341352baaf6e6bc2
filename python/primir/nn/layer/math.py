"""Mathematical functions as cells, which models written for MindSpore 1 use."""

from collections.abc import Sequence

from primir import ops
from primir._base.dtype import float32, int32
from primir._tensors.apply import as_tensor
from primir._tensors.tensor import Tensor
from primir.nn.cell import Cell
from primir.ops._operands import Axes

__all__ = ["ClipByNorm", "MatMul", "Moments", "Norm", "Range", "ReduceLogSumExp", "Roll"]


class MatMul(Cell):
    """`x1 @ x2`, after transposing the last two axes of either. A vector is never transposed."""

    def __init__(self, transpose_x1: bool = False, transpose_x2: bool = False) -> None:
        super().__init__()
        self.transpose_x1, self.transpose_x2 = transpose_x1, transpose_x2

    def construct(self, x1: Tensor, x2: Tensor) -> Tensor:
        return ops.matmul(
            x1.mT if self.transpose_x1 and x1.ndim > 1 else x1, x2.mT if self.transpose_x2 and x2.ndim > 1 else x2
        )


class Norm(Cell):
    """The Euclidean norm along `axis`, by default all."""

    def __init__(self, axis: Axes = (), keep_dims: bool = False) -> None:
        super().__init__()
        self.axis, self.keep_dims = axis, keep_dims

    def construct(self, x: Tensor) -> Tensor:
        return ops.sqrt(ops.ReduceSum(self.keep_dims)(ops.square(x), self.axis))


class ClipByNorm(Cell):
    """Scales `x` down wherever its norm along `axis`, by default all, is above `clip_norm`."""

    def __init__(self, axis: Axes = None) -> None:
        super().__init__()
        self.norm = Norm(() if axis is None else axis, keep_dims=True)

    def construct(self, x: Tensor, clip_norm: Tensor) -> Tensor:
        x = as_tensor(x, float32)
        return x * clip_norm / ops.maximum(self.norm(x), clip_norm)


class Moments(Cell):
    """The mean and the biased variance along `axis`, by default all."""

    def __init__(self, axis: Axes = None, keep_dims: bool | None = None) -> None:
        super().__init__()
        self.axis, self.keep_dims = axis, bool(keep_dims)

    def construct(self, x: Tensor) -> tuple[Tensor, Tensor]:
        variance, mean = ops.var_mean(x, self.axis, keepdims=self.keep_dims)
        return mean, variance


class ReduceLogSumExp(Cell):
    """`log(sum(exp(x)))` along `axis`."""

    def __init__(self, axis: int | Sequence[int], keep_dims: bool = False) -> None:
        super().__init__()
        self.axis, self.keep_dims = axis, keep_dims

    def construct(self, x: Tensor) -> Tensor:
        return ops.logsumexp(x, self.axis, self.keep_dims)


class Range(Cell):
    """From `start` to before `limit`, or from 0 to before `start`. Integers give int32, and floats float32."""

    def __init__(self, start: float, limit: float | None = None, delta: float = 1) -> None:
        super().__init__()
        values = ops.arange(start, limit, delta)
        self.ms_tensor = as_tensor(values, int32 if values.dtype.is_integer else None)

    def construct(self) -> Tensor:
        return self.ms_tensor.copy()


class Roll(Cell):
    """`ops.roll` as a cell."""

    def __init__(self, shift: int | Sequence[int], axis: int | Sequence[int]) -> None:
        super().__init__()
        self.shift, self.axis = shift, axis

    def construct(self, input_x: Tensor) -> Tensor:
        return ops.roll(input_x, self.shift, self.axis)
