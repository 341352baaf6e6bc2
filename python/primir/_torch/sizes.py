"""Symbolic numbers that PyTorch's parser of arguments lets through, and shapes that hold them."""

import math
from typing import Any

import torch

from primir._tracing.size import Real, Size, Test, negation


def _unanswered(self: object, *others: object) -> Any:
    return NotImplemented


def _passing_for(ours: type, theirs: type) -> type:
    """It inherits only the name of PyTorch's class, whose own methods need a node of PyTorch's."""
    inherited = [name for name, x in vars(theirs).items() if name.startswith("__") and callable(x)]
    members: dict[str, object] = {name: _unanswered for name in inherited if not hasattr(ours, name)}
    return type(ours.__name__, (ours, theirs), members | ({"__sym_not__": negation} if ours is Test else {}))


NUMBER_CLASSES = {
    ours: _passing_for(ours, theirs)
    for ours, theirs in [(Size, torch.SymInt), (Real, torch.SymFloat), (Test, torch.SymBool)]
}


class Shape(tuple[Any, ...]):
    """`torch.Size` cannot be subclassed, and counts only plain ints."""

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        return torch.Size

    def numel(self) -> Any:
        return math.prod(self)

    def __getitem__(self, index: Any) -> Any:
        found = tuple.__getitem__(self, index)
        return Shape(found) if type(index) is slice else found

    def __add__(self, other: Any) -> "Shape":
        return Shape((*self, *other)) if isinstance(other, tuple) else NotImplemented

    def __radd__(self, other: Any) -> "Shape":
        return Shape((*other, *self)) if isinstance(other, tuple) else NotImplemented

    def __reduce__(self) -> tuple[Any, ...]:
        return Shape, (tuple(self),)

    def __repr__(self) -> str:
        return f"torch.Size({list(self)})"
