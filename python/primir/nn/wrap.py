"""Cells that join a network to its loss. The names of the parameters stay as they are."""

from collections.abc import Callable
from typing import Any

from primir._tracing import trees
from primir._tracing.apply import as_tensor
from primir.common.dtype import float32
from primir.common.tensor import Tensor
from primir.nn.cell import Cell

__all__ = ["WithEvalCell", "WithLossCell"]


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
