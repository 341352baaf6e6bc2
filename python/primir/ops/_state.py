"""Updates of parameters, and the order of effects."""

from typing import Any, TypeVar

from primir._base.errors import DTypeError
from primir._tensors.apply import apply, as_tensor
from primir._tensors.assignment import assign_whole
from primir._tensors.parameter import Parameter
from primir._tensors.tensor import Tensor
from primir._tensors.views import gives_views
from primir._tracing.size import require
from primir._tracing.trace import current
from primir.ops._operands import Operand
from primir.ops.primitive import Primitive

__all__ = [
    "Assign",
    "AssignAdd",
    "AssignSub",
    "Depend",
    "StopGradient",
    "assign",
    "assign_add",
    "assign_sub",
    "depend",
    "stop_gradient",
]

_T = TypeVar("_T")


def _like(variable: Tensor, value: Operand) -> Tensor:
    """`value` in the type of `variable`. One element may have rank 0 on one side and rank 1 on the other."""
    if not isinstance(variable, Tensor):
        raise DTypeError(f"the variable must be a Parameter or a Tensor, not {type(variable).__name__}")
    new = as_tensor(value, variable.dtype)
    message = f"the value must have the shape of the variable, {variable._type_text()}, but is {new._type_text()}"
    require(new.ndim == variable.ndim or new.ndim + variable.ndim == 1, message)
    for given, own in zip(new.shape or (1,), variable.shape or (1,), strict=True):
        require(given == own, message)
    return new if new.ndim == variable.ndim else apply("Reshape", new, variable.shape)


def assign(variable: Tensor, value: Operand) -> Tensor:
    """Gives `variable` the elements of `value`, which must have its shape, and returns it."""
    new = _like(variable, value)
    if isinstance(variable, Parameter) and (current.trace is not None or variable._array is None):
        variable._take(new)
    else:
        assign_whole(variable, new)
    return variable


def _update(op: str, variable: Tensor, value: Operand) -> Tensor:
    # As plain tensors, parameters keep their precision under `Cell.to_float`.
    step = Tensor(_like(variable, value))
    return assign(variable, apply(op, Tensor(variable), step))


def assign_add(variable: Tensor, value: Operand) -> Tensor:
    """`variable += value`."""
    return _update("Add", variable, value)


def assign_sub(variable: Tensor, value: Operand) -> Tensor:
    """`variable -= value`."""
    return _update("Sub", variable, value)


def depend(value: _T, expr: object) -> _T:
    """`value`. Effects always happen in the order of the program, so `expr` has had its own."""
    return value


@gives_views
def stop_gradient(value: Any) -> Any:
    """The present value of a tensor, or of each in a tuple or a list, through which no gradient passes."""
    if isinstance(value, tuple | list):
        return type(value)(map(stop_gradient, value))
    return apply("StopGradient", value) if isinstance(value, Tensor) else value


class Assign(Primitive):
    """`assign` as a primitive."""

    def __call__(self, variable: Tensor, value: Operand) -> Tensor:
        return assign(variable, value)


class AssignAdd(Primitive):
    """`assign_add` as a primitive."""

    def __call__(self, variable: Tensor, value: Operand) -> Tensor:
        return assign_add(variable, value)


class AssignSub(Primitive):
    """`assign_sub` as a primitive."""

    def __call__(self, variable: Tensor, value: Operand) -> Tensor:
        return assign_sub(variable, value)


class Depend(Primitive):
    """`depend` as a primitive."""

    def __call__(self, value: _T, expr: object) -> _T:
        return value


class StopGradient(Primitive):
    """`stop_gradient` as a primitive."""

    @gives_views
    def __call__(self, value: Any) -> Any:
        return stop_gradient(value)
