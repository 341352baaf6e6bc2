"""Training steps that scale the loss, so that small gradients survive half precision."""

from collections.abc import Sequence
from typing import Any

from primir import ops
from primir._base.dtype import float32, int32
from primir._base.errors import DTypeError, ShapeError
from primir._tensors.apply import as_tensor
from primir._tensors.parameter import Parameter
from primir._tensors.tensor import Tensor
from primir._tracing import trees
from primir._tracing.control import cond
from primir.nn.cell import Cell
from primir.nn.optim import Optimizer
from primir.nn.wrap import TrainOneStepCell

__all__ = ["DynamicLossScaleUpdateCell", "FixedLossScaleUpdateCell", "TrainOneStepWithLossScaleCell"]


def all_finite(inputs: Sequence[Tensor]) -> Tensor:
    """Whether no element of any of the tensors is infinite or NaN."""
    return ops.stack([ops.isfinite(x).all() for x in trees.leaves(inputs)]).all()


def scaled(inputs: Any, factor: Tensor) -> Any:
    """Each tensor times `factor`, in its own dtype."""
    return trees.mapped(lambda x: x * as_tensor(factor, x.dtype), inputs)


def unscaled(inputs: Any, factor: Tensor) -> Any:
    # The reciprocal of a large scale is 0 in half precision.
    return trees.mapped(lambda x: as_tensor(x * (1 / factor), x.dtype), inputs)


class FixedLossScaleUpdateCell(Cell):
    """Leaves the scale as it is."""

    def __init__(self, loss_scale_value: float) -> None:
        super().__init__()
        self.loss_scale_value = loss_scale_value

    def get_loss_scale(self) -> float:
        """The scale at the start."""
        return self.loss_scale_value

    def construct(self, _: Parameter, overflow: Tensor) -> Tensor:
        return overflow


class DynamicLossScaleUpdateCell(Cell):
    """Divides the scale by `scale_factor` after an overflow, and multiplies it after `scale_window` steps without."""

    def __init__(self, loss_scale_value: float, scale_factor: float, scale_window: int) -> None:
        super().__init__()
        self.loss_scale_value, self.scale_factor, self.scale_window = loss_scale_value, scale_factor, scale_window
        self.cur_iter = Parameter(Tensor(1, int32), "current_iterator_step")
        self.last_overflow_iter = Parameter(Tensor(0, int32), "last_overflow_iterator_step")

    def get_loss_scale(self) -> float:
        """The scale at the start."""
        return self.loss_scale_value

    def construct(self, loss_scale: Parameter, overflow: Tensor) -> Tensor:
        is_due = self.cur_iter - self.last_overflow_iter >= self.scale_window
        raised = ops.where(is_due, loss_scale * self.scale_factor, loss_scale)
        ops.assign(loss_scale, ops.where(overflow, ops.maximum(loss_scale / self.scale_factor, 1.0), raised))
        restarts = ops.logical_or(overflow, is_due)
        ops.assign(self.last_overflow_iter, ops.where(restarts, self.cur_iter, self.last_overflow_iter))
        ops.assign_add(self.cur_iter, 1)
        return overflow


class TrainOneStepWithLossScaleCell(TrainOneStepCell):
    """A step that leaves out the update if a gradient is not finite. It gives the loss, that overflow and the scale.

    Args:
        scale_sense: The scale, or a cell that updates it after each step.
    """

    def __init__(self, network: Cell, optimizer: Optimizer, scale_sense: Tensor | Cell) -> None:
        super().__init__(network, optimizer)
        self.loss_scaling_manager = scale_sense if isinstance(scale_sense, Cell) else None
        scale = Tensor(scale_sense.get_loss_scale(), float32) if isinstance(scale_sense, Cell) else scale_sense
        if not isinstance(scale, Tensor):
            raise DTypeError(f"scale_sense must be a Tensor or a Cell, not {type(scale).__name__}")
        if scale.shape not in ((), (1,)):
            raise ShapeError(f"scale_sense must be one number, but is {scale._type_text()}")
        self.scale_sense = Parameter(scale, "scale_sense")
        self.hyper_map = ops.HyperMap()

    def set_sense_scale(self, sens: Tensor) -> None:
        """Sets the scale."""
        self.scale_sense.set_data(sens)

    def start_overflow_check(self, pre_cond: object, compute_input: Any) -> tuple[Tensor, Any]:
        """For subclasses. The status is a dummy, since an overflow shows in the values themselves."""
        return ops.zeros(8, int32), compute_input

    def get_overflow_status(self, status: object, compute_output: Sequence[Tensor]) -> Tensor:
        """Whether any element is infinite or NaN."""
        return ops.logical_not(all_finite(compute_output))

    def process_loss_scale(self, overflow: Tensor) -> Any:
        """Updates the scale, and says whether to leave out the step."""
        return overflow if self.loss_scaling_manager is None else self.loss_scaling_manager(self.scale_sense, overflow)

    def construct(self, *inputs: Any) -> Any:
        scale = self.scale_sense.value().reshape(())

        def scaled_loss(*given: Any) -> tuple[Any, Any]:
            loss = self.network(*given)
            return scaled(loss, scale), loss

        def update() -> None:
            self.optimizer(gradients)

        gradients, (loss,) = ops.grad(scaled_loss, None, self.weights, has_aux=True)(*inputs)
        gradients = unscaled(gradients, scale)
        overflow = self.get_overflow_status(None, gradients)
        cond(self.process_loss_scale(overflow), lambda: None, update)
        return loss, overflow, self.scale_sense.value()
