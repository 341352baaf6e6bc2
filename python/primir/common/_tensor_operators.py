"""Python's operators on tensors. `+=` and its kin make a new tensor."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

import primir
from primir._tracing.tensor_base import TensorBase

if TYPE_CHECKING:
    from primir.common.tensor import Tensor

_COMPARABLE = (TensorBase, int, float, complex, np.number, np.bool_, np.ndarray)


class Operators(TensorBase):
    __hash__ = object.__hash__

    def __add__(self: Any, other: Any) -> Tensor:
        return primir.ops.add(self, other)

    def __radd__(self: Any, other: Any) -> Tensor:
        return primir.ops.add(other, self)

    def __sub__(self: Any, other: Any) -> Tensor:
        return primir.ops.sub(self, other)

    def __rsub__(self: Any, other: Any) -> Tensor:
        return primir.ops.sub(other, self)

    def __mul__(self: Any, other: Any) -> Tensor:
        return primir.ops.mul(self, other)

    def __rmul__(self: Any, other: Any) -> Tensor:
        return primir.ops.mul(other, self)

    def __truediv__(self: Any, other: Any) -> Tensor:
        return primir.ops.div(self, other)

    def __rtruediv__(self: Any, other: Any) -> Tensor:
        return primir.ops.div(other, self)

    def __floordiv__(self: Any, other: Any) -> Tensor:
        return primir.ops.floor_div(self, other)

    def __rfloordiv__(self: Any, other: Any) -> Tensor:
        return primir.ops.floor_div(other, self)

    def __mod__(self: Any, other: Any) -> Tensor:
        return primir.ops.floor_mod(self, other)

    def __rmod__(self: Any, other: Any) -> Tensor:
        return primir.ops.floor_mod(other, self)

    def __pow__(self: Any, other: Any) -> Tensor:
        return primir.ops.pow(self, other)

    def __rpow__(self: Any, other: Any) -> Tensor:
        return primir.ops.pow(other, self)

    def __matmul__(self: Any, other: Any) -> Tensor:
        return primir.ops.matmul(self, other)

    def __rmatmul__(self: Any, other: Any) -> Tensor:
        return primir.ops.matmul(other, self)

    def __and__(self: Any, other: Any) -> Tensor:
        return primir.ops.bitwise_and(self, other)

    def __rand__(self: Any, other: Any) -> Tensor:
        return primir.ops.bitwise_and(other, self)

    def __or__(self: Any, other: Any) -> Tensor:
        return primir.ops.bitwise_or(self, other)

    def __ror__(self: Any, other: Any) -> Tensor:
        return primir.ops.bitwise_or(other, self)

    def __xor__(self: Any, other: Any) -> Tensor:
        return primir.ops.bitwise_xor(self, other)

    def __rxor__(self: Any, other: Any) -> Tensor:
        return primir.ops.bitwise_xor(other, self)

    def __lshift__(self: Any, other: Any) -> Tensor:
        return primir.ops.bitwise_left_shift(self, other)

    def __rlshift__(self: Any, other: Any) -> Tensor:
        return primir.ops.bitwise_left_shift(other, self)

    def __rshift__(self: Any, other: Any) -> Tensor:
        return primir.ops.bitwise_right_shift(self, other)

    def __rrshift__(self: Any, other: Any) -> Tensor:
        return primir.ops.bitwise_right_shift(other, self)

    def __lt__(self: Any, other: Any) -> Tensor:
        return primir.ops.less(self, other)

    def __le__(self: Any, other: Any) -> Tensor:
        return primir.ops.less_equal(self, other)

    def __gt__(self: Any, other: Any) -> Tensor:
        return primir.ops.greater(self, other)

    def __ge__(self: Any, other: Any) -> Tensor:
        return primir.ops.greater_equal(self, other)

    def __eq__(self: Any, other: Any) -> Any:
        return primir.ops.equal(self, other) if isinstance(other, _COMPARABLE) else False  # type: ignore[arg-type]

    def __ne__(self: Any, other: Any) -> Any:
        return primir.ops.not_equal(self, other) if isinstance(other, _COMPARABLE) else True  # type: ignore[arg-type]

    def __pos__(self: Any) -> Tensor:
        return primir.ops.identity(self)

    def __neg__(self: Any) -> Tensor:
        return primir.ops.neg(self)

    def __abs__(self: Any) -> Tensor:
        return primir.ops.abs(self)

    def __round__(self: Any, ndigits: int = 0) -> Tensor:
        return primir.ops.round(self, decimals=ndigits)

    def __invert__(self: Any) -> Tensor:
        """Logical negation, as in MindSpore: it gives bools for integers too."""
        return primir.ops.logical_not(self.bool())
