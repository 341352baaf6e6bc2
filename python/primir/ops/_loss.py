"""Loss functions. A reduction is 'none', 'mean' or 'sum'."""

from collections.abc import Sequence

from primir._base import dtype as dtypes
from primir._base.errors import DTypeError, UsageError
from primir._tensors.apply import apply, as_tensor
from primir._tensors.own_gradient import is_differentiating
from primir._tensors.tensor import Tensor
from primir._tracing.size import require
from primir.ops._activation import log_softmax, softmax, softplus
from primir.ops._arithmetic import add, div, mul, sub
from primir.ops._comparison import equal, less, not_equal
from primir.ops._operands import axis_of, choice, floats
from primir.ops._reduce import mean, reduce_sum
from primir.ops._unary import abs, log, neg, square
from primir.ops.primitive import Primitive

__all__ = [
    "BCEWithLogitsLoss",
    "BinaryCrossEntropy",
    "KLDivLoss",
    "L2Loss",
    "NLLLoss",
    "SigmoidCrossEntropyWithLogits",
    "SmoothL1Loss",
    "SoftmaxCrossEntropyWithLogits",
    "SparseSoftmaxCrossEntropyWithLogits",
    "binary_cross_entropy",
    "binary_cross_entropy_with_logits",
    "cross_entropy",
    "huber_loss",
    "kl_div",
    "l1_loss",
    "mse_loss",
    "nll_loss",
    "smooth_l1_loss",
]

_REDUCTIONS = ("none", "mean", "sum")


def _reduce(losses: Tensor, reduction: str) -> Tensor:
    if choice("reduction", reduction, _REDUCTIONS) == "none":
        return losses
    return mean(losses) if reduction == "mean" else reduce_sum(losses)


def _weighted(losses: Tensor, weight: Tensor | None) -> Tensor:
    return losses if weight is None else mul(losses, weight)


def _require_shape(name: str, x: Tensor, shape: Sequence[int], scores: Tensor) -> None:
    message = f"{name} must have the shape {list(shape)} to go with {scores._type_text()}, but is {x._type_text()}"
    require(x.ndim == len(shape), message)
    for given, size in zip(x.shape, shape, strict=True):
        require(given == size, message)


def _alike(input: Tensor, target: Tensor) -> list[Tensor]:
    x, y = floats(input, target)
    _require_shape("the target", y, x.shape, x)
    return [x, y]


def without_gradient(labels: Tensor) -> Tensor:
    """Several of MindSpore's losses pass none to their labels."""
    return apply("StopGradient", labels) if is_differentiating() else labels


def mse_loss(input: Tensor, target: Tensor, reduction: str = "mean") -> Tensor:
    """Squared differences."""
    return _reduce(square(sub(*floats(input, target))), reduction)


def l1_loss(input: Tensor, target: Tensor, reduction: str = "mean") -> Tensor:
    """Absolute differences."""
    return _reduce(abs(sub(*floats(input, target))), reduction)


def _huber(difference: Tensor, delta: float) -> Tensor:
    gap = abs(difference)
    return apply("Where", less(gap, delta), mul(square(gap), 0.5), mul(sub(gap, delta / 2), delta))


def huber_loss(input: Tensor, target: Tensor, reduction: str = "mean", delta: float = 1.0) -> Tensor:
    """Half the squared difference up to `delta`, and a straight line beyond."""
    if not delta > 0:
        raise UsageError(f"delta must be positive, but is {delta}")
    return _reduce(_huber(sub(*floats(input, target)), delta), reduction)


def smooth_l1_loss(input: Tensor, target: Tensor, beta: float = 1.0, reduction: str = "none") -> Tensor:
    """`huber_loss` divided by its `delta`, which is `beta`."""
    if beta < 0:
        raise UsageError(f"beta must not be negative, but is {beta}")
    difference = sub(*_alike(input, target))
    return _reduce(div(_huber(difference, beta), beta) if beta else abs(difference), reduction)


def binary_cross_entropy(
    logits: Tensor, labels: Tensor, weight: Tensor | None = None, reduction: str = "mean"
) -> Tensor:
    """The cross entropy of probabilities, which is what `logits` holds despite its name."""
    x, y = _alike(logits, labels)
    tiny = 1e-12 if x.dtype is not dtypes.float16 else 2.0**-24

    def logarithm(probability: Tensor) -> Tensor:
        # A certainty that is right has no gradient.
        return apply("Where", equal(probability, 1), as_tensor(0, x.dtype), log(add(probability, tiny)))

    likelihood = add(mul(y, logarithm(x)), mul(sub(1, y), logarithm(sub(1, x))))
    return _reduce(_weighted(neg(likelihood), weight), reduction)


def binary_cross_entropy_with_logits(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    pos_weight: Tensor | None = None,
    reduction: str = "mean",
) -> Tensor:
    """The cross entropy of `sigmoid(input)`. `pos_weight` scales the part of the positive class."""
    x, y = _alike(input, target)
    losses = add(mul(_weighted(y, pos_weight), softplus(neg(x))), mul(sub(1, y), softplus(x)))
    return _reduce(_weighted(losses, weight), reduction)


def kl_div(logits: Tensor, labels: Tensor, reduction: str = "mean") -> Tensor:
    """`labels * (log(labels) - logits)`. The reduction 'batchmean' divides the sum by the size of axis 0."""
    x, y = _alike(logits, without_gradient(labels))
    losses = apply("Where", less(0, y), mul(y, sub(log(y), x)), as_tensor(0, x.dtype))
    if choice("reduction", reduction, (*_REDUCTIONS, "batchmean")) == "batchmean":
        return div(reduce_sum(losses), x.shape[0] if x.ndim else 1)
    return _reduce(losses, reduction)


def _class_axis(scores: Tensor) -> int:
    return 0 if as_tensor(scores).ndim == 1 else 1


def _by_class(scores: Tensor, weight: Tensor | None) -> Tensor:
    if weight is None:
        return scores
    axis = _class_axis(scores)
    _require_shape("weight", weight, scores.shape[axis : axis + 1], scores)
    return mul(scores, apply("Reshape", weight, weight.shape + (1,) * (scores.ndim - axis - 1)))


def _nll(
    scores: Tensor, target: Tensor, weight: Tensor | None, ignore_index: int, reduction: str, smoothing: float
) -> tuple[Tensor, Tensor]:
    """The loss, and the total weight of the targets."""
    axis, target = axis_of(scores, _class_axis(scores)), as_tensor(target)
    if not target.dtype.is_integer:
        raise DTypeError(f"the target must hold indices of classes, but is {target._type_text()}")
    _require_shape("the target", target, scores.shape[:axis] + scores.shape[axis + 1 :], scores)
    target = as_tensor(target, dtypes.int64)
    counted = not_equal(target, ignore_index)
    classes = mul(target, counted)
    # A negative class must fail as one that is too large does, and not count from the end.
    classes = apply("Where", less(classes, 0), scores.shape[axis], classes)
    scores = _by_class(scores, weight)
    picked = apply("onnx.GatherElements", scores, apply("onnx.Unsqueeze", classes, (axis,)), axis=axis)
    picked = apply("onnx.Squeeze", picked, (axis,))
    if smoothing:
        picked = add(mul(picked, 1 - smoothing), mul(mean(scores, axis), smoothing))
    losses = apply("Where", counted, neg(picked), as_tensor(0, picked.dtype))
    wide = dtypes.common_type([losses.dtype, dtypes.float32])
    total = reduce_sum(
        _weighted(as_tensor(counted, wide), None if weight is None else apply("Gather", weight, classes, 0))
    )
    loss = div(reduce_sum(as_tensor(losses, wide)), total) if reduction == "mean" else _reduce(losses, reduction)
    return as_tensor(loss, losses.dtype), as_tensor(total, losses.dtype)


def nll_loss(
    inputs: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    ignore_index: int = -100,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Tensor:
    """Minus the log-probability, along axis 1, of each target's class. The mean is weighted by the classes."""
    return _nll(inputs, target, weight, ignore_index, reduction, label_smoothing)[0]


def cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    ignore_index: int = -100,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Tensor:
    """`nll_loss` of `log_softmax(input)`. A floating target holds the probability of each class."""
    axis = _class_axis(input)
    scores = log_softmax(input, axis)
    if not as_tensor(target).dtype.is_floating_point:
        return nll_loss(scores, target, weight, ignore_index, reduction, label_smoothing)
    scores, target = _alike(scores, target)
    if label_smoothing:
        target = add(mul(target, 1 - label_smoothing), label_smoothing / scores.shape[axis])
    return _reduce(neg(reduce_sum(mul(_by_class(scores, weight), target), axis)), reduction)


class SigmoidCrossEntropyWithLogits(Primitive):
    """`binary_cross_entropy_with_logits` of each element."""

    def __call__(self, logits: Tensor, label: Tensor) -> Tensor:
        return binary_cross_entropy_with_logits(logits, without_gradient(label), reduction="none")


class SoftmaxCrossEntropyWithLogits(Primitive):
    """The cross entropy of each row against probabilities, and its gradient by `logits`."""

    def __call__(self, logits: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        x, y = _alike(logits, without_gradient(labels))
        return cross_entropy(x, y, reduction="none"), sub(softmax(x, 1), y)


class SparseSoftmaxCrossEntropyWithLogits(Primitive):
    """The mean cross entropy of rows against indices of classes, or with `is_grad` its gradient by `logits`."""

    def __init__(self, is_grad: bool = False) -> None:
        self.is_grad = is_grad

    def __call__(self, logits: Tensor, labels: Tensor) -> Tensor:
        loss = cross_entropy(logits, labels)
        if not self.is_grad:
            return loss
        rows, classes = logits.shape
        hot = equal(apply("onnx.Unsqueeze", labels, (1,)), apply("onnx.Range", 0, classes, 1))
        return div(sub(softmax(logits), hot), rows)


class _Reduced(Primitive):
    def __init__(self, reduction: str = "mean") -> None:
        self.reduction = choice("reduction", reduction, _REDUCTIONS)


class BinaryCrossEntropy(_Reduced):
    """`binary_cross_entropy` as a primitive."""

    def __call__(self, logits: Tensor, labels: Tensor, weight: Tensor | None = None) -> Tensor:
        return binary_cross_entropy(logits, labels, weight, self.reduction)


class BCEWithLogitsLoss(_Reduced):
    """`binary_cross_entropy_with_logits` as a primitive."""

    def __call__(
        self, input: Tensor, target: Tensor, weight: Tensor | None = None, pos_weight: Tensor | None = None
    ) -> Tensor:
        return binary_cross_entropy_with_logits(input, target, weight, pos_weight, self.reduction)


class NLLLoss(_Reduced):
    """`nll_loss` as a primitive. It gives the loss and the total weight of the targets."""

    def __init__(self, reduction: str = "mean", ignore_index: int = -100) -> None:
        super().__init__(reduction)
        self.ignore_index = ignore_index

    def __call__(self, logits: Tensor, labels: Tensor, weight: Tensor) -> tuple[Tensor, Tensor]:
        return _nll(logits, labels, weight, self.ignore_index, self.reduction, 0.0)


class KLDivLoss(Primitive):
    """`kl_div` as a primitive."""

    def __init__(self, reduction: str = "mean") -> None:
        self.reduction = choice("reduction", reduction, (*_REDUCTIONS, "batchmean"))

    def __call__(self, logits: Tensor, labels: Tensor) -> Tensor:
        return kl_div(logits, labels, self.reduction)


class L2Loss(Primitive):
    """Half the sum of squares."""

    def __call__(self, input_x: Tensor) -> Tensor:
        return div(reduce_sum(square(input_x)), 2)


class SmoothL1Loss(_Reduced):
    """`smooth_l1_loss` as a primitive."""

    def __init__(self, beta: float = 1.0, reduction: str = "none") -> None:
        super().__init__(reduction)
        self.beta = beta

    def __call__(self, input: Tensor, target: Tensor) -> Tensor:
        return smooth_l1_loss(input, target, self.beta, self.reduction)
