"""Assignments in place, which a running gradient must follow."""

from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

from primir._base.errors import UnsupportedError
from primir._tensors.apply import apply
from primir._tensors.modes import changed_modes, modes
from primir._tensors.own_gradient import is_followed, with_own_gradient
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
    owner, array, base = target._memory(), target._values(), target if target._base is None else target._base
    slot = None
    if modes.tape is not None and not modes.stops_gradients and not isinstance(base, Weight):
        for view in modes.tape.watched_views.pop(id(base), ()):
            _note_assignment(base, _scattered(view, view))
        if any(map(passes_gradient, [base, target, *sources])):
            # What no gradient reaches still ends that of the old elements.
            slot = (result()._slot() if target is base else _scattered(target, result())) or Slot()
    owner._will_change()
    write(array)
    if isinstance(owner, Weight):
        owner._update_loan()
    if slot is not None:
        _note_assignment(base, slot)


def _note_assignment(base: Any, slot: Slot | None) -> None:
    modes.tape.assignments[id(base)] = modes.tape.assignments.get(id(base), 0) + 1
    modes.tape.hold(base, slot)


def _scattered(view: Tensor, values: Tensor) -> Slot | None:
    """Records what the base becomes if the view gets these values."""
    array, base = view._values(), view._base
    assert base is not None
    if any(stride == 0 and size > 1 for stride, size in zip(array.strides, array.shape, strict=True)):
        raise UnsupportedError("no gradient passes an assignment to a broadcast view\nassign to a copy of it")
    with changed_modes(makes_views=False):
        flat = [apply("Reshape", x, (-1,)) for x in (base, Tensor._of_array(view._places()), values)]
        return apply("Reshape", apply("onnx.ScatterElements", *flat), base.shape)._slot()


def assign_traced(target: Tensor, result: Callable[[], Tensor]) -> None:
    """As in eager code, a weight keeps its gradient, and so does whatever is assigned to under `no_grad`."""
    trace = current.trace
    assert trace is not None
    owner: Any = target
    while owner._view is not None:
        owner = owner._view.parent
    if trace.gradient_depth and owner is not target and isinstance(owner, Weight) and owner.dtype.is_floating_point:
        _assign_through_view(target, owner, result)
        return
    is_weight = isinstance(target, Weight)
    if not (trace.gradient_depth and (is_weight or modes.stops_gradients)):
        target._become(result())
        return
    if not (target.dtype.is_floating_point or is_followed(target)):
        target._become(apply("StopGradient", value) if is_followed(value := result()) else value)
        return
    with changed_modes(stops_gradients=False, makes_views=False):
        if is_weight and not vars(target)["requires_grad"]:
            target._become(apply("StopGradient", result()))
        else:
            target._become(with_own_gradient(result, [Tensor(target)], lambda _, gradient: [gradient]))


def _assign_through_view(view: Tensor, weight: Any, result: Callable[[], Tensor]) -> None:
    with changed_modes(makes_views=False):
        before = Tensor(weight)
        view._become(result())
        after = Tensor(weight)
        weight._become(before)
    assign_traced(weight, lambda: after)


def assign_whole(target: Tensor, value: Tensor) -> None:
    """Gives `target` the elements of a tensor of its type."""
    if current.trace is not None:
        assign_traced(target, lambda: value)
    elif isinstance(target, Weight) or (target._array is None and modes.tape is None):
        target._become(value)
    else:
        change(target, lambda array: array.__setitem__(..., value._values()), [value], lambda: value)
