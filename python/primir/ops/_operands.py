"""Conversions and checks of arguments that the mathematical functions share."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from primir._base import dtype as dtypes
from primir._base.choice import choice as choice
from primir._base.errors import ShapeError, UsageError
from primir._tensors.apply import apply, as_tensor, promote
from primir._tensors.precision import precision
from primir._tensors.tensor import Tensor
from primir.ops.primitive import Primitive

Operand: TypeAlias = Tensor | float
Axes: TypeAlias = int | Sequence[int] | None
_INEXACT = ("float", "complex")


def fraction(name: str, value: float) -> float:
    """`value`, which must be from 0 to 1."""
    if not 0 <= value <= 1:
        raise UsageError(f"{name} must be from 0 to 1, but is {value}")
    return value


def operand(value: object) -> Tensor:
    """A tensor in the dtype that an op will see, which `Cell.to_float` may change."""
    return promote(value)[0]


def in_float_type(x: Tensor) -> Tensor:
    """For an op that does not promote: under `Cell.to_float`, floats that the cell made or keeps are converted too."""
    x = as_tensor(x)
    return as_tensor(x, precision.float_type) if x.dtype.is_floating_point else x


def floats(*values: object) -> list[Tensor]:
    """Tensors of one floating dtype, which is float32 if none has any."""
    tensors = promote(*values)
    return [as_tensor(x, dtypes.float32) for x in tensors] if tensors[0].dtype.kind not in _INEXACT else tensors


def floating(value: object) -> Tensor:
    return floats(value)[0]


def axis_of(x: Tensor, axis: int) -> int:
    """The position of `axis`, counted from the front."""
    rank = x.ndim
    if not -rank <= axis < rank:
        raise ShapeError(f"the axis must be from {-rank} to {rank - 1} for {x._type_text()}, but is {axis}")
    return int(axis) % rank


def apply_widened(op: str, wide: dtypes.Type, x: Tensor, *others: object, **attrs: object) -> Tensor:
    """Computes in `wide`, for a dtype that the op lacks, and converts back."""
    return as_tensor(apply(op, as_tensor(x, wide), *others, **attrs), x.dtype)


class Unary(Primitive):
    """A primitive without attributes that stands for a function of one operand."""

    _function: Callable[[Tensor], Tensor]

    def __init_subclass__(cls, function: Callable[[Tensor], Tensor] | None = None) -> None:
        if function is not None:
            cls._function = staticmethod(function)

    def __call__(self, input: Tensor) -> Tensor:
        return self._function(input)


class Binary(Primitive):
    """The same with two operands."""

    _function: Callable[[Any, Any], Tensor]

    def __init_subclass__(cls, function: Callable[[Any, Any], Tensor] | None = None) -> None:
        if function is not None:
            cls._function = staticmethod(function)

    def __call__(self, input: Operand, other: Operand) -> Tensor:
        return self._function(input, other)
