"""The record of an eager run that is being differentiated."""

import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from primir._tensors.discrete import data_count, data_positions
from primir._tracing.frames import Site, calling_site
from primir._tracing.trace import current
from primir._tracing.weight import Weight

Hook = Callable[[Any], Any]

_DISCRETE = ("int", "uint", "bool")


class Slot:
    """Stands for the value that a tensor has had for a while, whatever is assigned to the tensor afterwards."""

    __slots__ = ("hooks",)

    def __init__(self, hooks: list[Hook] | None = None) -> None:
        self.hooks = hooks


class Step:
    """An op with its attributes, or else a function from the gradients of the results to those of the operands."""

    __slots__ = ("assigned", "attrs", "op", "site", "slots", "sources", "values")

    def __init__(
        self, op: Any, attrs: Any, values: list[Any], sources: list[Slot | None], slots: list[Slot | None]
    ) -> None:
        self.op, self.attrs, self.sources, self.slots = op, attrs, sources, slots
        self.values = values
        """The operands and then the results, with arrays for the tensors."""
        self.site: Site | None = calling_site()
        self.assigned: dict[int, Any] = {}
        """The operands that have been assigned to since, and that MindSpore would read afresh, by position."""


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
        self._readers: dict[int, tuple[Any, list[tuple[Step, int, Any]]]] = {}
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
        truncates: bool = False,
    ) -> None:
        """`values` has what the op got for each operand. With `truncates`, integers that it makes pass a gradient."""
        count = len(results) if truncates else 0
        for position, x in enumerate(operands):
            if sources[position] is None or x is None or x._dtype.kind not in _DISCRETE:
                continue
            if position in data_positions(op, operands):
                count = data_count(op, results)
            else:
                sources[position] = None
        if not any(sources):
            return
        slots = [
            self.hold(x, Slot()) if i < count or x._dtype.kind not in _DISCRETE else None for i, x in enumerate(results)
        ]
        if not any(slots):
            return
        step = Step(op, attrs, [*values, *(x._array for x in results)], sources, slots)
        # Outside its graphs, MindSpore keeps an operand itself for the backward pass, unless that is a view.
        kept_count = 0 if current.rebinds else len(operands)
        self.steps.append(step)
        for position, tensor in enumerate((*operands, *results)):
            if not isinstance(step.values[position], np.ndarray):
                continue
            is_kept = position < kept_count and tensor._base is None
            if not (is_kept and isinstance(tensor, Weight)):
                owner = tensor._memory()
                self._readers.setdefault(id(owner), (owner, []))[1].append(
                    (step, position, tensor if is_kept else None)
                )

    def close(self) -> None:
        """Lets go of all but the steps, so that each array is freed once the backward pass has passed it."""
        self.slots.clear()
        self._readers.clear()


def keep_old_values(owner: object) -> None:
    """Gives each step that has used this memory a copy, since it is about to change."""
    for reference in tuple(_tapes):
        if (tape := reference()) is not None:
            for step, position, kept in tape._readers.pop(id(owner), (None, ()))[1]:
                step.values[position] = step.values[position].copy()
                if kept is not None:
                    step.assigned[position] = kept
