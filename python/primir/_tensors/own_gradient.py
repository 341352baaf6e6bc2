"""Gradients that the program computes itself: `bprop`, hooks, and those of custom ops."""

from collections.abc import Callable, Sequence
from contextlib import ContextDecorator
from typing import Any

from primir._base import dtype as dtypes
from primir._base.errors import DTypeError, ShapeError
from primir._tensors.apply import apply, as_tensor, tied, truncated
from primir._tensors.discrete import is_discrete
from primir._tensors.modes import changed_modes, modes
from primir._tensors.tensor import Tensor
from primir._tracing import trees
from primir._tracing.calls import prepared
from primir._tracing.size import require
from primir._tracing.trace import Scope, Trace, current

Pull = Callable[[Any, Any], Sequence[Any]]
"""From a result and its gradient, which has the same structure, to a gradient or None for each source."""


def is_differentiating() -> bool:
    trace = current.trace
    return not modes.stops_gradients and (modes.tape is not None if trace is None else trace.gradient_depth > 0)


class NoGradients(ContextDecorator):
    """No gradient passes the ops inside it. It also decorates a function."""

    def __enter__(self) -> None:
        self._before, modes.stops_gradients = modes.stops_gradients, True

    def __exit__(self, *details: object) -> None:
        modes.stops_gradients = self._before

    def _recreate_cm(self) -> "NoGradients":
        return NoGradients()


def _is_float(value: object) -> bool:
    return isinstance(value, Tensor) and value.dtype.is_floating_point


def zeros_like(x: Tensor) -> Tensor:
    with changed_modes(makes_views=False):
        return apply("onnx.Expand", Tensor(0, x.dtype), x.shape)


def _fitted(gradient: object, source: Tensor) -> Tensor:
    if gradient is None:
        return zeros_like(source)
    if not isinstance(gradient, Tensor):
        raise DTypeError(f"a gradient must be a Tensor or None, not {type(gradient).__name__}")
    message = f"the gradient of {source._type_text()} must have its shape, but is {gradient._type_text()}"
    require(gradient.ndim == source.ndim, message)
    for given, own in zip(gradient.shape, source.shape, strict=True):
        require(given == own, message)
    return truncated(gradient, source.dtype)


def with_own_gradient(compute: Callable[[], Any], sources: Sequence[Any], pull: Pull) -> Any:
    """What `compute` gives. Gradients reach only `sources` from there, and `pull` computes them."""
    if not is_differentiating():
        return compute()
    with changed_modes(stops_gradients=current.trace is None):
        result = compute()
    leaves = trees.leaves(result)
    places = [i for i, leaf in enumerate(leaves) if isinstance(leaf, Tensor) and leaf.dtype.kind != "complex"]
    varying = [i for i, source in enumerate(sources) if _is_float(source) or is_followed(source)]

    def with_results(floats: Sequence[Tensor]) -> Any:
        new = dict(zip(places, floats, strict=True))
        return trees.with_leaves(result, [_in_place_of(x, new[i]) if i in new else x for i, x in enumerate(leaves)])

    def gradients(results: Sequence[Tensor], seeds: Sequence[Tensor]) -> list[Tensor]:
        douts = [zeros_like(x) if isinstance(x, Tensor) and i not in places else None for i, x in enumerate(leaves)]
        for i, seed in zip(places, seeds, strict=True):
            douts[i] = truncated(seed, leaves[i].dtype)
        given = pull(with_results(results), trees.with_leaves(result, douts))
        if len(given) != len(sources):
            raise ShapeError(f"there must be {len(sources)} gradients, one for each input, but there are {len(given)}")
        return [_as_float(_fitted(given[i], sources[i])) for i in varying]

    join = _recorded if current.trace is None else _traced
    with changed_modes(stops_gradients=True):
        floats = [_as_float(leaves[i]) for i in places]
    return with_results(join(floats, [_as_float(sources[i]) for i in varying], gradients))


def is_followed(value: object) -> bool:
    """Whether it is a tensor of integers or bools that the running gradient is known to reach."""
    if not (isinstance(value, Tensor) and is_discrete(value.dtype.name)):
        return False
    if (trace := current.trace) is None:
        return modes.tape is not None and value._slot() is not None
    return modes.twins is not None and bool(modes.twins.follows(value._node_in(trace)))


def with_fractions(x: Tensor) -> Tensor:
    """For the few ops of MindSpore that take integers as they are, and so give them a gradient of floats."""
    if not (is_differentiating() and is_followed(x)):
        return x
    if (trace := current.trace) is None:
        return apply("onnx.CastLike", x, Tensor(0.0))
    return Tensor._of_node(trace.scope, modes.twins.as_float(x._node_in(trace), "float32", keeps_fractions=True))


def _as_float(x: Tensor) -> Tensor:
    return x if _is_float(x) else as_tensor(x, dtypes.float64)


def _in_place_of(original: Tensor, real: Tensor) -> Tensor:
    """Integers keep their own elements, which a float may have rounded."""
    return real if _is_float(original) else tied(apply("StopGradient", original), real)


def _recorded(results: list[Tensor], sources: list[Tensor], gradients: Callable[..., list[Tensor]]) -> list[Tensor]:
    copies = [Tensor._of_array(x._values().copy()) for x in results]
    if any(slots := [x._slot() for x in sources]):
        modes.tape.record(gradients, None, [None] * len(sources), [None] * len(sources), slots, copies)
    return copies


def _traced(results: list[Tensor], sources: list[Tensor], gradients: Callable[..., list[Tensor]]) -> list[Tensor]:
    trace: Trace = current.trace  # type: ignore[assignment]
    outer, place = trace.scope, trace.place("bprop")
    nodes = [x._node_in(trace) for x in results]
    stopped = [trace.apply("StopGradient", [node]) for node in nodes]
    scope = Scope(trace, outer, "bprop")
    with trace.inside(scope):
        seeds = [Tensor._of_node(scope, scope.draft.add_input("", x.dtype, outer.draft.shape(x))) for x in nodes]
        scope.draft.give([x._node_in(trace) for x in gradients(results, seeds)])
    given = outer.draft.with_gradient(stopped, [x._node_in(trace) for x in sources], scope.draft, place)
    return [Tensor._of_node(outer, node) for node in given]


def with_changed_gradients(values: Any, change: Callable[[Any], Any]) -> Any:
    """The same values. `change` sees their gradients, and may give others."""

    def pull(results: Any, douts: Any) -> list[Any]:
        changed = prepared(change)(douts)
        return trees.leaves(douts if changed is None else changed)

    return with_own_gradient(lambda: values, trees.leaves(values), pull)


class FunctionContext:
    """What `Function.forward` keeps for `backward`."""

    saved_tensors: tuple[Any, ...] = ()
    needs_input_grad: tuple[bool, ...] = ()

    def save_for_backward(self, *tensors: Any) -> None:
        self.saved_tensors = tensors


class Function:
    """A function with a gradient of its own: define the static methods `forward(ctx, ...)` and `backward(ctx, ...)`."""

    forward: Callable[..., Any]
    backward: Callable[..., Any]

    @classmethod
    def apply(cls, *args: Any) -> Any:
        context = FunctionContext()
        context.needs_input_grad = tuple(map(_is_float, args))

        def pull(result: Any, dout: Any) -> Sequence[Any]:
            given = prepared(cls.backward)(context, *(dout if isinstance(dout, tuple) else (dout,)))
            return given if isinstance(given, tuple | list) else (given,)

        return with_own_gradient(lambda: prepared(cls.forward)(context, *args), args, pull)
