"""Losses as cells."""

from primir import ops
from primir._base.dtype import float32
from primir._base.errors import DTypeError
from primir._tensors.apply import apply, as_tensor
from primir._tensors.tensor import Tensor
from primir.nn._checks import require_layout, require_shape
from primir.nn.cell import Cell
from primir.ops._loss import without_gradient
from primir.ops._operands import choice, fraction

__all__ = [
    "BCELoss",
    "BCEWithLogitsLoss",
    "CrossEntropyLoss",
    "HuberLoss",
    "KLDivLoss",
    "L1Loss",
    "LossBase",
    "MAELoss",
    "MSELoss",
    "NLLLoss",
    "RMSELoss",
    "SmoothL1Loss",
    "SoftmaxCrossEntropyWithLogits",
]


class LossBase(Cell):
    """The base of losses. `reduction` is 'mean', 'sum' or 'none', and a subclass applies it with `get_loss`."""

    def __init__(self, reduction: str = "mean") -> None:
        super().__init__()
        self.reduction = choice("reduction", reduction, ("mean", "sum", "none"))
        self.average, self.reduce = reduction != "sum", reduction != "none"
        # Subclasses written for MindSpore count on these.
        self.reduce_mean, self.reduce_sum = ops.ReduceMean(), ops.ReduceSum()
        self.mul, self.cast = ops.Mul(), ops.Cast()

    def get_axis(self, x: Tensor) -> tuple[int, ...]:
        """All the axes of `x`."""
        return tuple(range(x.ndim))

    def get_loss(self, x: Tensor, weights: Tensor | float = 1.0) -> Tensor:
        """Weighs and reduces the losses `x` in float32, and gives the result in their dtype."""
        loss = as_tensor(x, float32)
        if type(weights) is not float or weights != 1:
            loss = loss * as_tensor(weights, float32)
        if self.reduce:
            loss = (self.reduce_mean if self.average else self.reduce_sum)(loss, self.get_axis(loss))
        return as_tensor(loss, x.dtype)


class L1Loss(LossBase):
    """The absolute difference."""

    def construct(self, logits: Tensor, labels: Tensor) -> Tensor:
        return ops.l1_loss(logits, labels, self.reduction)


class MAELoss(LossBase):
    """The absolute difference, reduced in float32."""

    def construct(self, logits: Tensor, label: Tensor) -> Tensor:
        return self.get_loss(ops.abs(logits - label))


class MSELoss(LossBase):
    """The squared difference."""

    def construct(self, logits: Tensor, labels: Tensor) -> Tensor:
        return self.get_loss(ops.square(logits - labels))


class RMSELoss(LossBase):
    """The root of the mean squared difference."""

    def __init__(self) -> None:
        super().__init__()

    def construct(self, logits: Tensor, label: Tensor) -> Tensor:
        return ops.sqrt(self.get_loss(ops.square(logits - label)))


class SmoothL1Loss(LossBase):
    """Quadratic in a difference below `beta`, and of slope 1 beyond. By default it is not reduced."""

    def __init__(self, beta: float = 1.0, reduction: str = "none") -> None:
        super().__init__(reduction)
        self.beta = beta

    def construct(self, logits: Tensor, labels: Tensor) -> Tensor:
        return ops.smooth_l1_loss(logits, labels, self.beta, self.reduction)


class HuberLoss(LossBase):
    """Half the square of a difference below `delta`, and of slope `delta` beyond."""

    def __init__(self, reduction: str = "mean", delta: float = 1.0) -> None:
        super().__init__(reduction)
        self.delta = delta

    def construct(self, logits: Tensor, labels: Tensor) -> Tensor:
        return ops.huber_loss(logits, labels, self.reduction, self.delta)


class BCELoss(LossBase):
    """Binary cross entropy. Despite its name, `logits` holds probabilities."""

    def __init__(self, weight: Tensor | None = None, reduction: str = "mean") -> None:
        super().__init__(reduction)
        self.weight = weight

    def construct(self, logits: Tensor, labels: Tensor) -> Tensor:
        return ops.binary_cross_entropy(logits, labels, self.weight, self.reduction)


class BCEWithLogitsLoss(LossBase):
    """Binary cross entropy of the sigmoid of `input`. `pos_weight` scales the term of the positive class."""

    def __init__(self, reduction: str = "mean", weight: Tensor | None = None, pos_weight: Tensor | None = None) -> None:
        super().__init__(reduction)
        self.weight, self.pos_weight = weight, pos_weight

    def construct(self, input: Tensor, target: Tensor) -> Tensor:
        return ops.binary_cross_entropy_with_logits(input, target, self.weight, self.pos_weight, self.reduction)


class KLDivLoss(LossBase):
    """The Kullback-Leibler divergence, for log-probabilities `logits`. `reduction` may also be 'batchmean'."""

    def __init__(self, reduction: str = "mean") -> None:
        super().__init__()
        self.reduction = choice("reduction", reduction, ("mean", "batchmean", "sum", "none"))

    def construct(self, logits: Tensor, labels: Tensor) -> Tensor:
        return ops.kl_div(logits, labels, self.reduction)


class NLLLoss(LossBase):
    """The negative of the log-probability, on axis 1 of `logits`, of each label."""

    def __init__(self, weight: Tensor | None = None, ignore_index: int = -100, reduction: str = "mean") -> None:
        super().__init__(reduction)
        self.weight, self.ignore_index = weight, ignore_index

    def construct(self, logits: Tensor, labels: Tensor) -> Tensor:
        return ops.nll_loss(logits, labels, self.weight, self.ignore_index, self.reduction)


class CrossEntropyLoss(LossBase):
    """Cross entropy of the softmax over axis 1. The labels are class indices, or probabilities shaped like `logits`."""

    def __init__(
        self,
        weight: Tensor | None = None,
        ignore_index: int = -100,
        reduction: str = "mean",
        label_smoothing: float = 0.0,
    ) -> None:
        super().__init__(reduction)
        self.weight, self.ignore_index = weight, ignore_index
        self.label_smoothing = fraction("label_smoothing", label_smoothing)

    def construct(self, logits: Tensor, labels: Tensor) -> Tensor:
        return ops.cross_entropy(logits, labels, self.weight, self.ignore_index, self.reduction, self.label_smoothing)


class SoftmaxCrossEntropyWithLogits(LossBase):
    """Cross entropy of each row of `logits`. The labels are rows of probabilities, or under `sparse` class indices."""

    def __init__(self, sparse: bool = False, reduction: str = "none") -> None:
        super().__init__(reduction)
        self.sparse = sparse

    def construct(self, logits: Tensor, labels: Tensor) -> Tensor:
        require_layout(logits, {2: "batch, classes"}, "logits")
        if self.sparse:
            require_shape("with sparse=True, labels", labels, "batch", logits.shape[:1])
            if not labels.dtype.is_integer:
                raise DTypeError(f"with sparse=True, labels must be integers, but are {labels._type_text()}")
            is_label = ops.one_hot(labels, logits.shape[1], as_tensor(1, logits.dtype), as_tensor(0, logits.dtype)) > 0
            # A product with 0 would be NaN for a class that is masked by -inf.
            terms = ops.where(is_label, apply("onnx.LogSoftmax", logits), 0)
        else:
            require_shape("unless sparse=True, labels", labels, "batch, classes", logits.shape)
            terms = without_gradient(labels) * apply("onnx.LogSoftmax", logits)
        return self.get_loss(-self.reduce_sum(terms, 1))
