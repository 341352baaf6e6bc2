"""Functions that are a few calls of those in the other modules."""

from typing import Any

from primir._base import dtype as dtypes
from primir._base.dtype import Type
from primir._base.errors import UsageError
from primir._tensors.apply import apply, as_tensor
from primir._tensors.tensor import Tensor
from primir.ops._activation import softmax
from primir.ops._creation import linspace, one_hot
from primir.ops._joining import concat
from primir.ops._operands import Operand, axis_of
from primir.ops._random import rand
from primir.ops._state import stop_gradient
from primir.ops.primitive import Primitive

__all__ = ["AdamWeightDecay", "FloatStatus", "bidense", "diff", "gumbel_softmax", "logspace"]


def diff(x: Tensor, n: int = 1, axis: int = -1, prepend: Tensor | None = None, append: Tensor | None = None) -> Tensor:
    """Each element less the one before it along `axis`, `n` times over, after joining `prepend` and `append`."""
    axis = axis_of(x, axis)
    x = concat([part for part in (prepend, x, append) if part is not None], axis)
    before: Any = (slice(None),) * axis
    for _ in range(n):
        x = x[*before, 1:] - x[*before, :-1]
    return x


def logspace(start: Operand, end: Operand, steps: int, base: int = 10, *, dtype: Type = dtypes.float32) -> Tensor:
    """`base` to the power of `steps` evenly spaced numbers from `start` to `end`."""
    return as_tensor(base ** linspace(as_tensor(start, dtypes.float64), as_tensor(end, dtypes.float64), steps), dtype)


def gumbel_softmax(logits: Tensor, tau: float = 1.0, hard: bool = False, dim: int = -1) -> Tensor:
    """A soft sample of the distribution along `dim`. With `hard` it is one-hot, and has the soft one's gradient."""
    if not tau > 0:
        raise UsageError(f"tau must be positive, but is {tau}")
    noise = -(-rand(logits.shape).clamp(1e-20).log()).log()
    soft = softmax((logits + as_tensor(noise, logits.dtype)) / tau, dim)
    if not hard:
        return soft
    chosen = one_hot(soft.argmax(dim), soft.shape[dim], axis=axis_of(soft, dim))
    fixed: Tensor = stop_gradient(soft)
    return as_tensor(chosen, soft.dtype) + (soft - fixed)


def bidense(input1: Tensor, input2: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`input1 @ weight[k] @ input2 + bias[k]` over the last axes, for each `k`."""
    outputs, first, second = weight.shape
    rows = weight.transpose(0, 2, 1).reshape(outputs * second, first)
    left = apply("onnx.Gemm", input1, rows, None, transpose_b=True, any_rank=True)
    y = (left.reshape(*input1.shape[:-1], outputs, second) @ input2.reshape(*input1.shape[:-1], second, 1))[..., 0]
    return y if bias is None else y + bias


class AdamWeightDecay(Primitive):
    """One step of `nn.AdamWeightDecay`. It updates the weight and its two moments in place, and gives them."""

    def __init__(self, use_locking: bool = False) -> None:
        self.use_locking = use_locking

    def __call__(
        self,
        var: Tensor,
        m: Tensor,
        v: Tensor,
        lr: Operand,
        beta1: Operand,
        beta2: Operand,
        epsilon: Operand,
        decay: Operand,
        gradient: Tensor,
    ) -> tuple[Tensor, Tensor, Tensor]:
        gradient = as_tensor(gradient, m.dtype)
        m.copy_(m + (gradient - m) * (1 - beta1))
        v.copy_(v + (gradient * gradient - v) * (1 - beta2))
        var.copy_(var - (m / (v.sqrt() + epsilon) + var * decay) * lr)
        return var.copy(), m.copy(), v.copy()


class FloatStatus(Primitive):
    """[1] if any element is infinite or NaN, and otherwise [0]."""

    def __call__(self, x: Tensor) -> Tensor:
        return as_tensor((~x.isfinite()).any(), dtypes.float32).reshape(1)
