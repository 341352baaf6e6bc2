"""Functions that differentiate other functions."""

import copy
import functools
import inspect
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from primir._base.errors import DTypeError, Error, UnsupportedError, UsageError
from primir._jit.backward import Differentiated, differentiate, is_left_out, tensor_positions
from primir._jit.closures import captured_tensors, function_key, with_variables
from primir._jit.compiled import CompiledCalls, key_of
from primir._jit.eager_gradients import Run
from primir._jit.kept_calls import take_call
from primir._jit.recomputation import Recomputation
from primir._tensors.frontend import MINDSPORE, locate
from primir._tensors.modes import compiles_by_default, in_graph_mode, modes
from primir._tensors.own_gradient import with_changed_gradients
from primir._tensors.parameter import Parameter
from primir._tensors.tensor import Tensor
from primir._tracing import trees
from primir._tracing.calls import prepared
from primir._tracing.program import entry_point, title_of
from primir._tracing.trace import Trace, current
from primir.ops.primitive import Primitive

__all__ = ["GradOperation", "HookBackward", "InsertGradientOf", "get_grad", "grad", "value_and_grad", "vjp"]

Weights = Parameter | Iterable[Parameter] | None
Positions = int | Sequence[int] | None


def _run(gradient: "_Gradient", captured: dict[str, Tensor], /, *args: Any, **kwargs: Any) -> Any:
    return gradient._seeing(captured)(*args, **kwargs)


_CALLS = CompiledCalls(_run, False)
"""The latest graphs of the gradients of plain functions. Those of a cell go when it does."""


class _Gradient:
    """A function's gradient. That of a compiled function is compiled, and equal ones share their graphs."""

    def __init__(self, function: Callable[..., Any], weights: Weights, **settings: Any) -> None:
        if not callable(function) or isinstance(function, type):
            raise DTypeError(f"a function or a cell is needed to differentiate, not {function!r}")
        if not isinstance(weights, Parameter | Iterable | None) or type(weights) is Tensor:
            raise DTypeError(f"weights must be a Parameter or several, not {type(weights).__name__}")
        self.function, self.settings = function, settings
        self.is_one_weight = isinstance(weights, Parameter)
        self.weights = None if weights is None else (weights,) if isinstance(weights, Parameter) else tuple(weights)
        for weight in self.weights or ():
            if not isinstance(weight, Parameter):
                raise DTypeError(f"weights must be Parameters, but one is a {type(weight).__name__}")
        self.__name__ = f"grad({title_of(function)})"

    @property
    def __signature__(self) -> inspect.Signature:
        return inspect.signature(
            self.__call__ if self.settings.get("has_seeds") else entry_point(self.function, MINDSPORE)
        )

    def _graph_key(self) -> object:
        weights = self.weights and [(key_of(x), x.name) for x in self.weights]
        return type(self), function_key(self.function), weights, self.is_one_weight, self.settings

    def _innermost(self) -> Any:
        return self.function._innermost() if isinstance(self.function, _Gradient) else self.function

    def _seeing(self, variables: dict[str, Any]) -> "_Gradient":
        other = copy.copy(self)
        inner = self.function
        other.function = inner._seeing(variables) if isinstance(inner, _Gradient) else with_variables(inner, variables)
        return other

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        function = self._innermost()
        is_compiled = getattr(entry_point(function, MINDSPORE), "_is_compiled", False)
        try:
            if current.trace is not None or modes.tape is not None or not (is_compiled or compiles_by_default()):
                return self._computed(args, kwargs)
            owner = getattr(function, "__self__", function)
            calls = owner._compiled_calls(_run) if hasattr(type(owner), "_compiled_calls") else _CALLS
            captured = captured_tensors(function)
            return calls.call((self._seeing(dict.fromkeys(captured)), captured, *args), kwargs, None)
        except Error as error:
            locate(error)
            raise

    def _computed(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        raise NotImplementedError

    def _differentiate(
        self, args: Sequence[Any], kwargs: dict[str, Any], positions: Sequence[int], has_aux: bool, seeds: object
    ) -> Differentiated:
        function, weights = self.function, self.weights or ()
        kept = take_call(function, args, kwargs) if modes.tape is None else None
        if (trace := current.trace) is not None:
            how = {"positions": positions, "weights": weights, "has_aux": has_aux, "seeds": seeds}
            return differentiate(trace, function, args, kwargs, keeps_effects=kept is None, **how)  # type: ignore[arg-type]
        run = None if kept is None else kept.run
        if run is None or not run.covers(positions, weights):
            run = Run(function, args, kwargs, positions, weights)
        return run.gradients(positions, weights, has_aux, seeds)

    def _without_seeds(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[tuple[Any, ...], Any]:
        if not self.settings["has_seeds"]:
            return args, None
        if not args and "sens" not in kwargs:
            raise UsageError("with sens_param, the last argument must be the sensitivity of the results")
        return (args, kwargs.pop("sens")) if "sens" in kwargs else (args[:-1], args[-1])

    def _of_weights(self, gradients: Sequence[Any]) -> Any:
        return gradients[0] if self.is_one_weight else tuple(gradients)


class _ByPosition(_Gradient):
    def _computed(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        asked, has_aux = self.settings["positions"], self.settings["has_aux"]
        args, seeds = self._without_seeds(args, kwargs)
        positions = [i for i in asked if i >= len(args) or not is_left_out(args[i])]
        if self.settings["return_ids"] and len(positions) < len(asked):
            raise UsageError(
                "with return_ids, grad_position must name tensors: a tuple, a list or a dict has no gradient"
            )
        result, of_inputs, of_weights = self._differentiate(args, kwargs, positions, has_aux, seeds)
        by_weight: list[Any] = of_weights
        if self.settings["return_ids"]:
            of_inputs = list(zip(positions, of_inputs, strict=True))
            by_weight = [(x.name, gradient) for x, gradient in zip(self.weights or (), of_weights, strict=True)]
        parts = [of_inputs[0] if len(positions) == 1 else tuple(of_inputs)] if asked else []
        parts += [] if self.weights is None else [self._of_weights(by_weight)]
        gradients = parts[0] if len(parts) == 1 else tuple(parts)
        if self.settings["with_value"]:
            return result, gradients
        return (gradients, tuple(result[1:])) if has_aux else gradients


def _by_position(fn: Callable[..., Any], grad_position: Positions, weights: Weights, **flags: bool) -> _ByPosition:
    given = () if grad_position is None else grad_position
    positions = tuple(given) if isinstance(given, tuple | list) else (given,)
    if not all(type(position) is int for position in positions):
        raise DTypeError(f"grad_position must be an int, a tuple of ints or None, not {grad_position!r}")
    if min(positions, default=0) < 0:
        raise UsageError(f"grad_position must not be negative, but is {grad_position}")
    if not positions and weights is None:
        raise UsageError("there is nothing to differentiate by: give grad_position, weights or both")
    return _ByPosition(fn, weights, positions=positions, **flags)


def grad(
    fn: Callable[..., Any],
    grad_position: Positions = 0,
    weights: Weights = None,
    has_aux: bool = False,
    return_ids: bool = False,
    sens_param: bool = False,
) -> Callable[..., Any]:
    """A function with the arguments of `fn` that gives the gradients of the sum of its results.

    Args:
        grad_position: The arguments to differentiate by. With `weights` too, the result is a pair.
        has_aux: Only the first result counts, and the function gives `(gradients, other results)`.
        return_ids: Each gradient is paired with its position or its parameter's name, for `get_grad`.
        sens_param: The function takes the gradients of the results as a last argument, in place of ones.
    """
    return _by_position(
        fn, grad_position, weights, has_aux=has_aux, return_ids=return_ids, has_seeds=sens_param, with_value=False
    )


def value_and_grad(
    fn: Callable[..., Any],
    grad_position: Positions = 0,
    weights: Weights = None,
    has_aux: bool = False,
    return_ids: bool = False,
    sens_param: bool = False,
) -> Callable[..., Any]:
    """`grad`, giving `(results of fn, gradients)`."""
    return _by_position(
        fn, grad_position, weights, has_aux=has_aux, return_ids=return_ids, has_seeds=sens_param, with_value=True
    )


def get_grad(gradients: Any, identifier: int | Parameter) -> Any:
    """Picks the gradient of an argument or a parameter from a result under `return_ids`."""
    wanted = identifier.name if isinstance(identifier, Parameter) else identifier
    pending = [gradients]
    for entry in pending:
        if isinstance(entry, tuple) and entry and isinstance(entry[0], int | str):
            if entry[0] == wanted:
                return entry[1]
        elif isinstance(entry, tuple):
            pending += entry
    raise UsageError(f"there is no gradient for {wanted!r}")


class _OfOperation(_Gradient):
    def _computed(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        get_all = self.settings["get_all"]
        args, seeds = self._without_seeds(args, kwargs)
        positions = tensor_positions(args[: None if get_all else int(self.weights is None)])
        _, of_inputs, of_weights = self._differentiate(args, kwargs, positions, False, seeds)
        if self.weights is None:
            return tuple(of_inputs) if get_all or not of_inputs else of_inputs[0]
        return (tuple(of_inputs), self._of_weights(of_weights)) if get_all else self._of_weights(of_weights)


class GradOperation:
    """Makes gradient functions. By default they give the gradient of the first argument, or `()` if it has none.

    Args:
        get_all: They give a tuple, for all the tensors among the arguments.
        get_by_list: They give the gradients of `weights`, or with `get_all` a pair.
        sens_param: They take the gradients of the results as a last argument, in place of ones.
    """

    def __init__(self, get_all: bool = False, get_by_list: bool = False, sens_param: bool = False) -> None:
        self.get_all, self.get_by_list, self.sens_param = get_all, get_by_list, sens_param

    def __call__(self, fn: Callable[..., Any], weights: Weights = None) -> Callable[..., Any]:
        chosen = (() if weights is None else weights) if self.get_by_list else None
        return _OfOperation(fn, chosen, get_all=self.get_all, has_seeds=self.sens_param)


def _with_gradients(inputs: Sequence[object]) -> list[int]:
    return [i for i, x in enumerate(inputs) if not is_left_out(x)]


def _traced_pullback(
    trace: Trace, fn: Callable[..., Any], inputs: tuple[Any, ...], weights: Sequence[Parameter], has_aux: bool
) -> Callable[[Any], Differentiated]:
    kept = trees.mapped(lambda x: Tensor(x) if type(x) is Tensor else x, inputs)

    def pull(seeds: Any) -> Differentiated:
        draws, positions = trace.random_draws, _with_gradients(kept)
        found = differentiate(
            trace, fn, kept, {}, positions=positions, weights=weights, has_aux=has_aux, seeds=seeds, keeps_effects=False
        )
        if trace.random_draws != draws:
            raise UnsupportedError(
                "vjp runs the function again, which would draw other random numbers\nuse value_and_grad with sens_param"
            )
        return found

    return pull


def vjp(fn: Callable[..., Any], *inputs: Any, weights: Weights = None, has_aux: bool = False) -> tuple[Any, ...]:
    """The results of `fn`, and a function from their gradients to those of the inputs, and of `weights` if given.

    In a graph that function runs `fn` again, with the parameters as they are then, and without its updates. Under
    `has_aux` only the first result counts, and the others come third.
    """
    chosen = _Gradient(fn, weights)
    pull: Callable[[Any], Differentiated]
    if (trace := current.trace) is None:
        positions = _with_gradients(inputs)
        run = Run(fn, inputs, {}, positions, chosen.weights or ())
        result, pull = (
            run.result,
            functools.partial(run.gradients, positions, chosen.weights or (), has_aux, is_last=False),
        )
    else:
        pull = _traced_pullback(trace, fn, inputs, chosen.weights or (), has_aux)
        result = prepared(fn)(*inputs)

    def gradients(*seeds: Any) -> Any:
        _, of_inputs, of_weights = pull(seeds)
        return tuple(of_inputs) if weights is None else (tuple(of_inputs), chosen._of_weights(of_weights))

    if not has_aux:
        return result, gradients
    if not isinstance(result, tuple | list) or len(result) < 2:
        raise UsageError("with has_aux, the function must return more than one result")
    return result[0], gradients, result[1] if len(result) == 2 else tuple(result[1:])


def recompute(
    block: Callable[..., Any],
    *args: Any,
    use_reentrant: bool = True,
    output_recompute: bool = False,
    early_stop: bool = True,
    context_fn: Callable[[], Any] | None = None,
    **kwargs: Any,
) -> Any:
    """`block(*args, **kwargs)`, which runs again in the backward pass. See `Cell.recompute`."""
    kwargs.pop("save_rng_state", None)
    return Recomputation(use_reentrant and not output_recompute, context_fn).run(block, prepared(block), args, kwargs)


class HookBackward(Primitive):
    """Gives its inputs back. `hook_fn` sees a tuple of their gradients, and may give others, except in graph mode."""

    def __init__(self, hook_fn: Callable[..., Any], cell_id: str = "") -> None:
        if not callable(hook_fn):
            raise DTypeError(f"hook_fn must be a function, not {type(hook_fn).__name__}")
        self._hook, self.cell_id = hook_fn, cell_id

    def __call__(self, *inputs: Tensor) -> Any:
        if wrong := [x for x in inputs if not isinstance(x, Tensor)]:
            raise DTypeError(f"the inputs must be Tensors, but one is a {type(wrong[0]).__name__}")
        results = inputs if in_graph_mode() or self.cell_id else with_changed_gradients(inputs, self._hook)
        return results[0] if len(results) == 1 else results


class InsertGradientOf(Primitive):
    """Gives its input back. `f` sees its gradient, and may give another, in graph mode too."""

    def __init__(self, f: Callable[..., Any]) -> None:
        self._hook = f

    def __call__(self, x: Any) -> Any:
        return with_changed_gradients(x, self._hook)
