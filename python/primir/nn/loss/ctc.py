"""The loss of connectionist temporal classification."""

from primir import ops
from primir._tensors.tensor import Tensor
from primir.nn.loss.loss import LossBase

__all__ = ["CTCLoss"]


class CTCLoss(LossBase):
    """`ops.ctc_loss`, which also takes one sequence without the axis of the batch."""

    def __init__(self, blank: int = 0, reduction: str = "mean", zero_infinity: bool = False) -> None:
        super().__init__(reduction)
        self.blank, self.zero_infinity = blank, zero_infinity

    def construct(self, log_probs: Tensor, targets: Tensor, input_lengths: Tensor, target_lengths: Tensor) -> Tensor:
        is_single = log_probs.ndim == 2
        operands = (log_probs[:, None], targets.reshape(1, -1)) if is_single else (log_probs, targets)
        loss, _ = ops.ctc_loss(*operands, input_lengths, target_lengths, self.blank, self.reduction, self.zero_infinity)
        return loss.reshape(()) if is_single else loss
