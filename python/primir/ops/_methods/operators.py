"""Python's operators on tensors."""

import operator
from typing import Any

import numpy as np

from primir._tensors.modes import in_graph_mode
from primir._tensors.own_gradient import with_fractions
from primir._tensors.tensor import Tensor
from primir._tensors.views import is_called_by_user
from primir._tracing.size import proves
from primir._tracing.trace import current
from primir.ops import _names as ops

_COMPARABLE = (Tensor, int, float, complex, np.number, np.bool_, np.ndarray)


def _augmented(x: Tensor, result: Tensor, is_users: bool) -> Tensor:
    """Four of `+=` and its kin work in place in graph mode. Otherwise they make a new tensor."""
    if not (is_users and in_graph_mode()) or (current.trace is not None and current.trace.aliases.is_joined(x)):
        return result
    if (
        result._sizes() is None
        or result.ndim != x.ndim
        or not all(map(proves, map(operator.eq, result.shape, x.shape)))
    ):
        return result
    return ops.assign(x, result)


def _beside(x: Tensor, other: object) -> Tensor:
    """For a division. Only beside another tensor does MindSpore convert integers first."""
    return x if isinstance(other, Tensor) else with_fractions(x)


class Operators(Tensor):
    def __iadd__(self, other: Any) -> Tensor:
        return _augmented(self, ops.add(self, other), is_called_by_user())

    def __isub__(self, other: Any) -> Tensor:
        return _augmented(self, ops.sub(self, other), is_called_by_user())

    def __imul__(self, other: Any) -> Tensor:
        return _augmented(self, ops.mul(self, other), is_called_by_user())

    def __itruediv__(self, other: Any) -> Tensor:
        return _augmented(self, self / other, is_called_by_user())

    def __add__(self, other: Any) -> Tensor:
        return ops.add(self, other)

    def __radd__(self, other: Any) -> Tensor:
        return ops.add(other, self)

    def __sub__(self, other: Any) -> Tensor:
        return ops.sub(self, other)

    def __rsub__(self, other: Any) -> Tensor:
        return ops.sub(other, self)

    def __mul__(self, other: Any) -> Tensor:
        return ops.mul(self, other)

    def __rmul__(self, other: Any) -> Tensor:
        return ops.mul(other, self)

    def __truediv__(self, other: Any) -> Tensor:
        return ops.div(_beside(self, other), other)

    def __rtruediv__(self, other: Any) -> Tensor:
        return ops.div(other, _beside(self, other))

    def __floordiv__(self, other: Any) -> Tensor:
        return ops.floor_div(self, other)

    def __rfloordiv__(self, other: Any) -> Tensor:
        return ops.floor_div(other, self)

    def __mod__(self, other: Any) -> Tensor:
        return ops.floor_mod(self, other)

    def __rmod__(self, other: Any) -> Tensor:
        return ops.floor_mod(other, self)

    def __pow__(self, other: Any) -> Tensor:
        return ops.pow(self, other)

    def __rpow__(self, other: Any) -> Tensor:
        return ops.pow(other, self)

    def __matmul__(self, other: Any) -> Tensor:
        return ops.matmul(self, other)

    def __rmatmul__(self, other: Any) -> Tensor:
        return ops.matmul(other, self)

    def __and__(self, other: Any) -> Tensor:
        return ops.bitwise_and(self, other)

    def __rand__(self, other: Any) -> Tensor:
        return ops.bitwise_and(other, self)

    def __or__(self, other: Any) -> Tensor:
        return ops.bitwise_or(self, other)

    def __ror__(self, other: Any) -> Tensor:
        return ops.bitwise_or(other, self)

    def __xor__(self, other: Any) -> Tensor:
        return ops.bitwise_xor(self, other)

    def __rxor__(self, other: Any) -> Tensor:
        return ops.bitwise_xor(other, self)

    def __lshift__(self, other: Any) -> Tensor:
        return ops.bitwise_left_shift(self, other)

    def __rlshift__(self, other: Any) -> Tensor:
        return ops.bitwise_left_shift(other, self)

    def __rshift__(self, other: Any) -> Tensor:
        return ops.bitwise_right_shift(self, other)

    def __rrshift__(self, other: Any) -> Tensor:
        return ops.bitwise_right_shift(other, self)

    def __lt__(self, other: Any) -> Tensor:
        return ops.less(self, other)

    def __le__(self, other: Any) -> Tensor:
        return ops.less_equal(self, other)

    def __gt__(self, other: Any) -> Tensor:
        return ops.greater(self, other)

    def __ge__(self, other: Any) -> Tensor:
        return ops.greater_equal(self, other)

    def __eq__(self, other: Any) -> Any:
        return ops.equal(self, other) if isinstance(other, _COMPARABLE) else False  # type: ignore[arg-type]

    def __ne__(self, other: Any) -> Any:
        return ops.not_equal(self, other) if isinstance(other, _COMPARABLE) else True  # type: ignore[arg-type]

    def __pos__(self) -> Tensor:
        return ops.identity(self)

    def __neg__(self) -> Tensor:
        return ops.neg(self)

    def __abs__(self) -> Tensor:
        return ops.abs(self)

    def __round__(self, ndigits: int = 0) -> Tensor:
        return ops.round(self, decimals=ndigits)

    def __invert__(self) -> Tensor:
        """Logical negation, as in MindSpore: it gives bools for integers too."""
        return ops.logical_not(self.bool())
