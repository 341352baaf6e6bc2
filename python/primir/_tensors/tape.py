"""The record of an eager run that is being differentiated."""

import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from primir._tracing.frames import Site, calling_site

Hook = Callable[[Any], Any]


class Slot:
    """Stands for the value that a tensor has had for a while, whatever is assigned to the tensor afterwards."""

    __slots__ = ("hooks",)

    def __init__(self, hooks: list[Hook] | None = None) -> None:
        self.hooks = hooks


class Step:
    """An op with its attributes, or else a function from the gradients of the results to those of the operands."""

    __slots__ = ("attrs", "op", "site", "slots", "sources", "values")

    def __init__(
        self, op: Any, attrs: Any, values: list[Any], sources: list[Slot | None], slots: list[Slot | None]
    ) -> None:
        self.op, self.attrs, self.sources, self.slots = op, attrs, sources, slots
        self.values = values
        """The operands and then the results, with arrays for the tensors."""
        self.site: Site | None = calling_site()


_tapes: list["weakref.ref[Tape]"] = []


class Tape:
    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.slots: dict[int, tuple[Any, Slot, int]] = {}
        """By a tensor's id: the tensor, its slot, and how many assignments to its base had been recorded then."""
        self.assignments: dict[int, int] = {}
        """How many have been recorded, by the id of a base."""
        self.watched_views: dict[int, list[Any]] = {}
        """Arguments that are views, by the id of their base, which no gradient follows until it is assigned to."""
        self._readers: dict[int, tuple[Any, list[tuple[list[Any], int]]]] = {}
        _tapes.append(weakref.ref(self, _tapes.remove))

    def hold(self, tensor: Any, slot: Slot) -> Slot:
        self.slots[id(tensor)] = tensor, slot, self.assignments.get(id(tensor._base), 0)
        return slot

    def record(
        self,
        op: Any,
        attrs: Any,
        operands: Sequence[Any],
        values: Sequence[Any],
        sources: list[Slot | None],
        results: Sequence[Any],
    ) -> None:
        """`values` has what the op got for each operand."""
        slots = [self.hold(x, Slot()) if x._dtype.kind in ("float", "complex") else None for x in results]
        if not any(slots):
            return
        step = Step(op, attrs, [*values, *(x._array for x in results)], sources, slots)
        self.steps.append(step)
        for position, tensor in enumerate((*operands, *results)):
            if isinstance(step.values[position], np.ndarray):
                owner = tensor._memory()
                self._readers.setdefault(id(owner), (owner, []))[1].append((step.values, position))

    def close(self) -> None:
        """Lets go of all but the steps, so that each array is freed once the backward pass has passed it."""
        self.slots.clear()
        self._readers.clear()


def keep_old_values(owner: object) -> None:
    """Gives each step that has used this memory a copy, since it is about to change."""
    for reference in tuple(_tapes):
        if (tape := reference()) is not None:
            for values, position in tape._readers.pop(id(owner), (None, ()))[1]:
                values[position] = values[position].copy()
