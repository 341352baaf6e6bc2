"""Losses."""

from primir._base import dtype as dtypes
from primir._base.errors import DTypeError, UnsupportedError, UsageError
from primir._tensors.apply import apply, as_tensor
from primir._tensors.tensor import Tensor
from primir._torchlike.activations import logsigmoid
from primir._torchlike.arithmetic import add, clamp, div, mul, sub, xlogy
from primir._torchlike.comparison import eq, lt, ne
from primir._torchlike.indexing import masked_fill, where
from primir._torchlike.operands import needs_float, needs_shape
from primir._torchlike.reductions import mean, sum
from primir._torchlike.unary import abs, exp, log, log1p, log_softmax, neg, square

__all__ = [
    "binary_cross_entropy", "binary_cross_entropy_with_logits", "cross_entropy", "huber_loss", "kl_div", "l1_loss",
    "mse_loss", "nll_loss", "smooth_l1_loss",
]  # fmt: skip

Old = bool | None
"""`size_average` and `reduce`, which came before `reduction`."""


def _mode(size_average: Old, reduce: Old, reduction: str) -> str:
    if size_average is not None or reduce is not None:
        return "none" if reduce is False else "sum" if size_average is False else "mean"
    if reduction not in ("none", "mean", "sum"):
        raise UsageError(f"reduction must be 'none', 'mean' or 'sum', but is {reduction!r}")
    return reduction


def _reduced(losses: Tensor, mode: str, weight: Tensor | None = None) -> Tensor:
    losses = losses if weight is None else mul(losses, weight)
    return losses if mode == "none" else mean(losses) if mode == "mean" else sum(losses)


def _unweighted(weight: Tensor | None) -> None:
    if weight is not None:
        raise UnsupportedError("a weight is not supported for this loss")


def mse_loss(
    input: Tensor,
    target: Tensor,
    size_average: Old = None,
    reduce: Old = None,
    reduction: str = "mean",
    weight: Tensor | None = None,
) -> Tensor:
    _unweighted(weight)
    return _reduced(square(needs_float(sub(input, target))), _mode(size_average, reduce, reduction))


def l1_loss(
    input: Tensor,
    target: Tensor,
    size_average: Old = None,
    reduce: Old = None,
    reduction: str = "mean",
    weight: Tensor | None = None,
) -> Tensor:
    _unweighted(weight)
    return _reduced(abs(sub(input, target)), _mode(size_average, reduce, reduction))


def huber_loss(
    input: Tensor, target: Tensor, reduction: str = "mean", delta: float = 1.0, weight: Tensor | None = None
) -> Tensor:
    _unweighted(weight)
    gap = abs(needs_float(sub(input, target)))
    losses = where(lt(gap, delta), mul(square(gap), 0.5), mul(sub(gap, delta / 2), delta))
    return _reduced(losses, _mode(None, None, reduction))


def smooth_l1_loss(
    input: Tensor,
    target: Tensor,
    size_average: Old = None,
    reduce: Old = None,
    reduction: str = "mean",
    beta: float = 1.0,
) -> Tensor:
    mode = _mode(size_average, reduce, reduction)
    return div(huber_loss(input, target, mode, beta), beta) if beta else l1_loss(input, target, reduction=mode)


def binary_cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: Old = None,
    reduce: Old = None,
    reduction: str = "mean",
) -> Tensor:
    needs_shape(needs_float(target), input.shape, "the target")
    losses = sub(mul(sub(target, 1), clamp(log1p(neg(input)), -100)), mul(target, clamp(log(input), -100)))
    return _reduced(losses, _mode(size_average, reduce, reduction), weight)


def binary_cross_entropy_with_logits(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: Old = None,
    reduce: Old = None,
    reduction: str = "mean",
    pos_weight: Tensor | None = None,
) -> Tensor:
    needs_shape(needs_float(target), input.shape, "the target")
    logs = logsigmoid(input) if pos_weight is None else mul(logsigmoid(input), add(mul(sub(pos_weight, 1), target), 1))
    return _reduced(sub(mul(sub(1, target), input), logs), _mode(size_average, reduce, reduction), weight)


def kl_div(
    input: Tensor,
    target: Tensor,
    size_average: Old = None,
    reduce: Old = None,
    reduction: str = "mean",
    log_target: bool = False,
) -> Tensor:
    losses = mul(exp(target), sub(target, input)) if log_target else sub(xlogy(target, target), mul(target, input))
    if reduction == "batchmean":
        return div(sum(losses), input.shape[0] if input.ndim else 1)
    return _reduced(losses, _mode(size_average, reduce, reduction))


def nll_loss(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: Old = None,
    ignore_index: int = -100,
    reduce: Old = None,
    reduction: str = "mean",
) -> Tensor:
    if target.dtype not in (dtypes.int64, dtypes.uint8):
        raise DTypeError(f"the target must be int64, but is {target._type_text()}")
    mode, classes = _mode(size_average, reduce, reduction), as_tensor(target, dtypes.int64)
    if input.ndim == 1:
        one = nll_loss(input[None], apply("Reshape", classes, (1,)), weight, ignore_index=ignore_index, reduction=mode)
        return apply("Reshape", one, ())
    return apply("onnx.NegativeLogLikelihoodLoss", input, classes, weight, reduction=mode, ignore_index=ignore_index)


def cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: Old = None,
    ignore_index: int = -100,
    reduce: Old = None,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Tensor:
    axis, mode = int(input.ndim > 1), _mode(size_average, reduce, reduction)
    logs = weighted = log_softmax(input, axis)
    count = input.shape[axis]
    if weight is not None:
        needs_shape(weight, (count,), "the weight")
        weighted = mul(logs, apply("Reshape", weight, (count, *[1] * (input.ndim - 2))))
    if target.dtype.is_floating_point and target.ndim == input.ndim:
        needs_shape(target, input.shape, "a target of probabilities")
        shares = add(mul(target, 1 - label_smoothing), label_smoothing / count) if label_smoothing else target
        return _reduced(neg(sum(mul(weighted, shares), axis)), mode)
    loss = nll_loss(logs, target, weight, ignore_index=ignore_index, reduction=mode)
    if not label_smoothing:
        return loss
    ignored = eq(target, ignore_index)
    even = _reduced(masked_fill(neg(sum(weighted, axis)), ignored, 0), "none" if mode == "none" else "sum")
    if mode == "mean" and weight is None:
        even = div(even, sum(ne(target, ignore_index)))
    elif mode == "mean":
        even = div(even, sum(masked_fill(apply("Gather", weight, masked_fill(target, ignored, 0), 0), ignored, 0)))
    return add(mul(loss, 1 - label_smoothing), mul(even, label_smoothing / count))
