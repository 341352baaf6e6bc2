"""Differentiates a run that really happens, from the record of its ops."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from primir._base import dtype as dtypes
from primir._base.dtype import pytype_to_dtype
from primir._base.errors import Error, UnsupportedError, UsageError
from primir._jit.backward import Differentiated, check_seeds, seeded_outputs, tensor_argument
from primir._tensors.apply import apply, apply_many, as_tensor, promote, truncated
from primir._tensors.discrete import data_count, data_positions, is_discrete, name_of
from primir._tensors.modes import changed_modes, modes
from primir._tensors.moves import MOVES
from primir._tensors.own_gradient import zeros_like
from primir._tensors.parameter import Parameter
from primir._tensors.precision import precision
from primir._tensors.tape import Slot, Step, Tape
from primir._tensors.tensor import Tensor
from primir._tensors.views import with_views
from primir._tracing import faults, trees
from primir._tracing.calls import prepared

_HALVES = (dtypes.float16, dtypes.bfloat16)
_ONLY_MOVING = {*MOVES, "Concat", "Where", "onnx.ScatterElements", "onnx.ScatterND"}


class Run:
    """One call of a function, which can give gradients afterwards."""

    def __init__(
        self,
        function: Callable[..., Any],
        args: Sequence[Any],
        kwargs: dict[str, Any],
        positions: Sequence[int],
        weights: Sequence[Parameter],
        calls_hooks: bool = True,
    ) -> None:
        self._calls_hooks = calls_hooks
        for position in positions:
            if position >= len(args):
                raise UsageError(f"grad_position is {position}, but the function is given {len(args)} arguments")
        # Inside another gradient, that must see this run and its backward pass too.
        self._tape: Tape = Tape() if modes.tape is None or modes.stops_gradients else modes.tape
        start = len(self._tape.steps)
        with changed_modes(tape=self._tape, stops_gradients=False, makes_views=False):
            self._inputs = {i: trees.mapped(functools.partial(self._watched_argument, i), args[i]) for i in positions}
            self._weights = {id(x): self._watched(x) if x.requires_grad else _Leaf(x, None) for x in weights}
            self.result = prepared(function)(*args, **kwargs)
            self._outputs = [x._slot() if isinstance(x, Tensor) else None for x in trees.leaves(self.result)]
        self._steps = self._tape.steps[start:]

    def _watched_argument(self, position: int, leaf: object) -> "_Leaf":
        return self._watched(tensor_argument(position, leaf))

    def _watched(self, tensor: Tensor) -> "_Leaf":
        if tensor.dtype.kind == "complex":
            return _Leaf(tensor, None)
        tensor._values()
        if (slot := tensor._slot()) is None:
            slot = self._tape.hold(tensor, Slot(tensor._hooks))
            if tensor._base is not None:
                self._tape.watched_views.setdefault(id(tensor._base), []).append(tensor)
        return _Leaf(tensor, slot)

    def covers(self, positions: Sequence[int], weights: Sequence[Parameter]) -> bool:
        return all(i in self._inputs for i in positions) and all(id(x) in self._weights for x in weights)

    def gradients(
        self, positions: Sequence[int], weights: Sequence[Parameter], has_aux: bool, seeds: Any, *, is_last: bool = True
    ) -> Differentiated:
        """Without `seeds`, those of the sum of the results, or under `has_aux` of the first."""
        outputs = seeded_outputs(self.result, has_aux)
        if seeds is None:
            given = [Tensor(np.ones(x.shape), x.dtype) for x in outputs.values()]
        else:
            given = check_seeds(seeds, self.result, list(outputs.values()), has_aux)
        by_position, by_weight = [self._inputs[i] for i in positions], [self._weights[id(x)] for x in weights]
        steps = self._steps if is_last else list(self._steps)
        if is_last and modes.tape is not self._tape:
            self._tape.close()
            self._tape.steps.clear()
        leaves = [*trees.leaves(by_position), *by_weight]
        float_type, precision.float_type = precision.float_type, None
        try:
            sums = _Sums()
            for (i, output), seed in zip(outputs.items(), given, strict=True):
                sums.add(self._outputs[i], as_tensor(seed, output.dtype))
            _sweep(steps, sums, {leaf.slot for leaf in leaves if leaf.slot}, self._tape)
            finish = sums.finished if self._calls_hooks else sums.get
            finished = {slot: finish(slot) for slot in dict.fromkeys(leaf.slot for leaf in leaves) if slot}
        finally:
            precision.float_type = float_type
        handed_out = {id(x._memory()) for x in given}

        def gradient(leaf: _Leaf) -> Tensor:
            found = finished.get(leaf.slot)
            if found is None:
                return zeros_like(leaf.tensor)
            # A gradient is the caller's to change.
            is_own = found._owner is None and id(found) not in handed_out
            handed_out.add(id(found))
            return found if is_own else Tensor(found)

        return Differentiated(self.result, trees.mapped(gradient, by_position), [*map(gradient, by_weight)])


class _Leaf:
    def __init__(self, tensor: Tensor, slot: Slot | None) -> None:
        self.tensor, self.slot = tensor, slot


class _Sums(dict[Slot, Tensor]):
    def add(self, slot: Slot | None, gradient: Tensor | None) -> None:
        if slot is None or gradient is None:
            return
        if (known := self.get(slot)) is not None:
            known, gradient = (known, gradient) if known.dtype is gradient.dtype else promote(known, gradient)
            gradient = apply("LogicalOr" if gradient.dtype is dtypes.bool_ else "Add", known, gradient)
        self[slot] = gradient

    def finished(self, slot: Slot | None) -> Tensor | None:
        gradient = None if slot is None else self.pop(slot, None)
        for hook in (slot.hooks or ()) if slot is not None and gradient is not None else ():
            gradient = changed if (changed := hook(Tensor(gradient))) is not None else gradient
        return gradient


def _sweep(steps: list[Step], sums: _Sums, wanted: set[Slot], tape: Tape) -> None:
    varying: set[Slot | None] = set(wanted)
    for step in steps:
        if not varying.isdisjoint(step.sources):
            varying.update(filter(None, step.slots))
    while steps:
        step = steps.pop()
        needs = [source in varying for source in step.sources]
        if not any(needs):
            continue
        seeds = [sums.finished(slot) for slot in step.slots]
        if all(seed is None for seed in seeds):
            continue
        slots = [*step.sources, *step.slots]
        values = [_restored(value, slot, tape) for value, slot in zip(step.values, slots, strict=True)]
        operands, results = values[: len(needs)], values[len(needs) :]
        if step.attrs is None:
            given = step.op(
                results,
                [zeros_like(x) if seed is None else Tensor(seed) for x, seed in zip(results, seeds, strict=True)],
            )
        else:
            given = _by_rule(step, operands, results, seeds, needs)
            if step.assigned:
                _refuse_if_it_matters(step, operands, given, (results, seeds, needs))
        for source, is_needed, gradient in zip(step.sources, needs, given, strict=True):
            sums.add(source if is_needed else None, gradient)


def _refuse_if_it_matters(step: Step, operands: list[Any], gradients: list[Any], others: tuple[Any, Any, Any]) -> None:
    """With the new elements, MindSpore would give the gradient of nothing that has been computed."""
    if name_of(step.op) in _ONLY_MOVING and all(operands[i].dtype.is_floating_point for i in step.assigned):
        return
    present = [step.assigned.get(i, x) for i, x in enumerate(operands)]
    if all(present[i]._type_text() == operands[i]._type_text() for i in step.assigned):
        with changed_modes(stops_gradients=True):
            pairs = zip(gradients, _by_rule(step, present, *others), strict=True)
        if all(a is None or a._values().tobytes() == b._values().tobytes() for a, b in pairs):
            return
    where = f"{step.site}: " if step.site else ""
    message = "the gradient needs a tensor that is assigned to after this line\nassign to a copy, made with .copy()"
    raise faults.with_fault(UnsupportedError(), faults.Fault(where + message, ""))


def _restored(value: object, slot: Slot | None = None, tape: Tape | None = None) -> Any:
    if isinstance(value, str):
        return pytype_to_dtype(value)
    if not isinstance(value, np.ndarray):
        return value
    tensor = Tensor._of_array(value)
    if slot is not None and tape is not None and modes.tape is tape:
        tape.hold(tensor, slot)
    return tensor


def _by_rule(step: Step, operands: list[Any], results: list[Any], seeds: list[Any], needs: list[bool]) -> list[Any]:
    from primir._runtime import pull_back

    name = name_of(step.op)
    if name == "onnx.CastLike" and is_discrete(operands[0].dtype.name):  # From `with_fractions`.
        return [seeds[0], None]
    if name in ("Cast", "onnx.CastLike"):
        return [truncated(seeds[0], operands[0].dtype), None]
    # As in a graph, the steps of a rule are not rounded to halves one by one.
    values = [
        as_tensor(x, dtypes.float32) if isinstance(x, Tensor) and x.dtype in _HALVES else x
        for x in (*operands, *results, *seeds)
    ]
    if is_discrete(results[0].dtype.name):  # The rules are written for floats.
        count = data_count(name, results)
        starts = (len(operands), len(operands) + len(results))
        for i in (*data_positions(name, operands), *(start + k for start in starts for k in range(count))):
            values[i] = None if values[i] is None else as_tensor(values[i], dtypes.float64)
    plain = [x._values() if isinstance(x, Tensor) else getattr(x, "name", x) for x in values[: len(operands)]]
    try:
        recipe, places = pull_back(step.op, plain, step.attrs, needs, [seed is not None for seed in seeds])
    except Error as error:
        where = f"{step.site}: " if step.site else ""
        title = "a custom op" if name == "python.Custom" else name.rpartition(".")[2]
        raise faults.with_fault(error, faults.Fault(f"{where}{title}: cannot be differentiated: {error}", "")) from None
    for primitive, details in recipe:
        values.append(_restored(details) if primitive is None else _applied(primitive, [values[i] for i in details]))
    return [None if i is None else truncated(values[i], x.dtype) for i, x in zip(places, operands, strict=True)]


def _applied(primitive: Any, operands: list[Any]) -> Any:
    name = primitive.name
    if name == "TupleGetItem":
        return operands[0][int(operands[1])] if isinstance(operands[0], list) else operands[0]
    if name in ("Reshape", "Transpose", "onnx.Unsqueeze", "onnx.Squeeze", "onnx.Expand"):  # They have no attributes.
        return with_views(apply, name, *operands)
    results = apply_many(primitive, *operands)
    return results if len(results) > 1 else results[0]
