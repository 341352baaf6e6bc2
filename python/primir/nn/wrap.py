"""Cells that join a network to its loss and its optimizer. The names of the parameters stay as they are."""

from collections.abc import Callable
from typing import Any

from primir import ops
from primir._base.dtype import float32
from primir._tensors.apply import as_tensor
from primir._tensors.tensor import Tensor
from primir._tracing import trees
from primir.nn.cell import Cell
from primir.nn.layer import Identity
from primir.nn.optim import Optimizer

__all__ = ["TrainOneStepCell", "WithEvalCell", "WithLossCell"]


class WithLossCell(Cell):
    """`loss_fn(backbone(data), label)`."""

    def __init__(self, backbone: Cell, loss_fn: Callable[..., Any]) -> None:
        super().__init__(auto_prefix=False)
        self._backbone, self._loss_fn = backbone, loss_fn

    def construct(self, data: Tensor, label: Tensor) -> Any:
        return self._loss_fn(self._backbone(data), label)

    @property
    def backbone_network(self) -> Cell:
        """The network without its loss."""
        return self._backbone


def _widened(value: object) -> object:
    return as_tensor(value, float32) if isinstance(value, Tensor) and value.dtype.is_floating_point else value


class WithEvalCell(Cell):
    """Gives the loss, the network's result and the label. `add_cast_fp32` first converts floats to float32."""

    def __init__(self, network: Cell, loss_fn: Callable[..., Any], add_cast_fp32: bool = False) -> None:
        super().__init__(auto_prefix=False)
        self._network, self._loss_fn, self.add_cast_fp32 = network, loss_fn, add_cast_fp32

    def construct(self, data: Tensor, label: Tensor) -> tuple[Any, Any, Tensor]:
        outputs = self._network(data)
        if self.add_cast_fp32:
            outputs, label = trees.mapped(_widened, (outputs, label))
        return self._loss_fn(outputs, label), outputs, label


class TrainOneStepCell(Cell):
    """Computes a loss and its gradients and updates the optimizer's parameters. It gives the loss.

    Args:
        sens: A factor of the gradients.
        return_grad: Gives the gradients too, by the names of their parameters.
    """

    def __init__(
        self, network: Cell, optimizer: Optimizer, sens: float | None = None, return_grad: bool = False
    ) -> None:
        super().__init__(auto_prefix=False)
        self.network, self.optimizer = network, optimizer
        self.weights = optimizer.parameters
        self.sens, self.return_grad = sens, return_grad
        # Subclasses call the network, and then these.
        network.set_grad()
        self.grad = ops.GradOperation(get_by_list=True, sens_param=True)
        self.grad_no_sens = ops.GradOperation(get_by_list=True)
        self.grad_reducer, self.reducer_flag = Identity(), False

    def _scaled_loss(self, *inputs: Any) -> tuple[Any, Any]:
        loss = self.network(*inputs)
        if self.sens is None:
            return loss, loss
        return trees.mapped(lambda x: x * self.sens if isinstance(x, Tensor) else x, loss), loss

    def construct(self, *inputs: Any) -> Any:
        gradients, (loss,) = ops.grad(self._scaled_loss, None, self.weights, has_aux=True)(*inputs)
        self.optimizer(gradients := self.grad_reducer(gradients))
        if self.return_grad:
            return loss, {x.name: gradient for x, gradient in zip(self.weights, gradients, strict=True)}
        return loss
