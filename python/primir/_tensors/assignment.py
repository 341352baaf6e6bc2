"""Eager assignments in place, which a running gradient must follow."""

from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

from primir._base.errors import UnsupportedError
from primir._tensors.apply import apply
from primir._tensors.modes import changed_modes, modes
from primir._tensors.tape import Slot
from primir._tensors.tensor import Tensor
from primir._tracing.trace import current
from primir._tracing.weight import Weight


def passes_gradient(value: object) -> bool:
    """Whether it is a tensor that the running eager gradient follows."""
    return isinstance(value, Tensor) and modes.tape is not None and not modes.stops_gradients and bool(value._slot())


def change(
    target: Tensor, write: Callable[[NDArray[Any]], object], sources: list[object], result: Callable[[], Tensor]
) -> None:
    """Lets `write` change the array of `target`. `result` computes the same with ops, in case that must be recorded.

    A weight stays the variable that it was, whatever is assigned to it.
    """
    owner: Any = target._memory()
    array = target._values()
    is_followed = not (isinstance(owner, Weight) or target._is_detached)
    slot = _slot_after(target, result) if is_followed and any(map(passes_gradient, [owner, target, *sources])) else None
    version = owner._version
    owner._will_change()
    write(array)
    if isinstance(owner, Weight):
        owner._update_loan()
    if slot is not None:
        modes.tape.first_versions.setdefault(id(owner), version)
        modes.tape.hold(owner, slot)


def _slot_after(target: Tensor, result: Callable[[], Tensor]) -> Slot | None:
    if target._owner is None:
        return result()._slot()
    array, owner = target._values(), target._owner
    if any(stride == 0 and size > 1 for stride, size in zip(array.strides, array.shape, strict=True)):
        raise UnsupportedError("no gradient passes an assignment to a broadcast view\nassign to a copy of it")
    with changed_modes(makes_views=False):
        flat = [apply("Reshape", x, (-1,)) for x in (owner, Tensor._of_array(target._places()), result())]
        return apply("Reshape", apply("onnx.ScatterElements", *flat), owner.shape)._slot()


def assign_whole(target: Tensor, value: Tensor) -> None:
    """Gives `target` the elements of a tensor of its type."""
    if current.trace is not None or isinstance(target, Weight) or (target._array is None and modes.tape is None):
        target._become(value)
    else:
        change(target, lambda array: array.__setitem__(..., value._values()), [value], lambda: value)
