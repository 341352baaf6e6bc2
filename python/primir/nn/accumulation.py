"""Splits a batch, and adds up what its parts give."""

from typing import Any

from primir._tensors.tensor import Tensor
from primir._tracing.size import require
from primir.nn._checks import positive
from primir.nn.cell import Cell

__all__ = ["GradAccumulationCell"]


class GradAccumulationCell(Cell):
    """The sum of `network`'s losses for `micro_size` equal parts of the batch, and so the sum of their gradients."""

    def __init__(self, network: Cell, micro_size: int) -> None:
        super().__init__(auto_prefix=False)
        self.network, self.micro_size = network, positive("micro_size", micro_size)

    def construct(self, *inputs: Tensor) -> Any:
        count = self.micro_size
        for x in inputs:
            require(x.shape[0] % count == 0, f"the batch of {x._type_text()} must split into {count} equal parts")
        parts = [x.reshape(count, x.shape[0] // count, *x.shape[1:]) for x in inputs]
        first, *others = (self.network(*(x[i] for x in parts)) for i in range(count))
        return sum(others, first)
