"""Blocks that run again in the backward pass, so that their effects happen twice, as in MindSpore."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any, NamedTuple

from primir._base.errors import DTypeError, UnsupportedError, UsageError
from primir._jit.eager_gradients import Run
from primir._tensors.layer import Layer
from primir._tensors.modes import changed_modes, modes
from primir._tensors.own_gradient import is_differentiating, with_changed_gradients, with_own_gradient
from primir._tensors.precision import precision
from primir._tensors.tensor import Tensor
from primir._tracing import trees
from primir._tracing.trace import current


class _Circumstances:
    """Lets the second run have the random numbers and the precision of the first."""

    def __init__(self) -> None:
        self._draws: list[Tensor] = []
        self._float_type = precision.float_type

    @contextmanager
    def first(self) -> Iterator[None]:
        outer = modes.redraw

        def keep(draw: Callable[[], Tensor]) -> Tensor:
            self._draws.append(outer(draw) if outer else draw())
            return Tensor(self._draws[-1])

        with changed_modes(redraw=keep):
            yield

    @contextmanager
    def second(self) -> Iterator[None]:
        kept = iter(self._draws)
        before, precision.float_type = precision.float_type, self._float_type
        try:
            with changed_modes(redraw=lambda draw: draw() if (x := next(kept, None)) is None else Tensor(x)):
                yield
        finally:
            precision.float_type = before


class Recomputation(NamedTuple):
    is_reentrant: bool
    contexts: Callable[[], Any] | None
    """Gives one for each run."""

    def run(self, cell: Any, function: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        if self.is_reentrant and self.contexts is not None:
            raise UsageError("context_fn needs use_reentrant=False")
        if not is_differentiating():
            return function(*args, **kwargs)
        if current.rebinds:
            return _in_graph_mode(function, args, kwargs)
        if self.is_reentrant and not isinstance(cell, Layer):
            raise DTypeError(f"the block must be a Cell unless use_reentrant=False, but is a {type(cell).__name__}")
        if self.is_reentrant and current.trace is None:
            return _without_record(cell.trainable_params(), function, args, kwargs)
        circumstances = _Circumstances()
        first, second = self.contexts() if self.contexts else (nullcontext(), nullcontext())
        with circumstances.first(), first:
            result = function(*args, **kwargs)

        def again() -> None:
            with circumstances.second(), second, changed_modes(stops_gradients=True):
                function(*args, **kwargs)

        return _followed_by(result, again)


def _without_record(weights: list[Any], function: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
    """Only the second run is recorded. As in MindSpore, no gradient reaches what the block gets in other ways."""
    given = [*args, *kwargs.values()]
    positions = [i for i, x in enumerate(given) if isinstance(x, Tensor)]
    if any(isinstance(x, Tensor) and x._slot() for x in trees.leaves([x for x in given if not isinstance(x, Tensor)])):
        raise UnsupportedError(
            "no gradient reaches a tensor in a tuple, a list or a dict that a recomputed block is given\n"
            "pass it as an argument of its own, or recompute with use_reentrant=False"
        )
    circumstances = _Circumstances()

    def call(*values: Any) -> Any:
        return function(*values[: len(args)], **dict(zip(kwargs, values[len(args) :], strict=True)))

    def pull(result: Any, dout: Any) -> list[Any]:
        copies = [Tensor(x) if isinstance(x, Tensor) else x for x in given]
        with circumstances.second():
            run = Run(call, copies, {}, positions, weights, calls_hooks=False)
        _, by_position, by_weight = run.gradients(positions, weights, False, dout)
        return [*by_position, *by_weight]

    with circumstances.first():
        return with_own_gradient(lambda: call(*given), [*(given[i] for i in positions), *weights], pull)


def _in_graph_mode(function: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """A graph repeats neither assignments nor the ops that give the block's results, but all other batch norms."""
    norms: list[tuple[Tensor, Callable[[], None]]] = []
    scope = current.trace and current.trace.scope

    def note(y: Tensor, update: Callable[[], None]) -> None:
        if scope is (current.trace and current.trace.scope):
            norms.append((y, update))
        else:  # It belongs to this branch or trip.
            update()

    with changed_modes(statistics=note):
        result = function(*args, **kwargs)
    updates = [update for y, update in norms if not any(y is leaf for leaf in trees.leaves(result))]

    def again() -> None:
        for update in updates:
            update()

    return _followed_by(result, again) if updates else result


def _followed_by(result: Any, again: Callable[[], None]) -> Any:
    """Has the backward pass call `again`."""
    if current.trace is None:
        return with_changed_gradients(result, lambda _: again())
    scope, repeats = modes.repeats
    if scope is current.trace.scope:
        repeats.append(again)
    else:  # It belongs to this branch or trip.
        again()
    return result
