"""What happens around a cell's `construct`: hooks, `to_float`, `bprop`, and the tracer's record of the call."""

from collections.abc import Callable
from typing import Any

from primir._base.errors import ShapeError, TraceError
from primir._tensors.layer import Layer
from primir._tensors.own_gradient import is_differentiating, with_changed_gradients, with_own_gradient
from primir._tensors.precision import precision
from primir._tensors.tensor import Tensor
from primir._tracing import trees
from primir._tracing.calls import prepared
from primir._tracing.trace import LayerCall, Trace, current


class CalledLayer(Layer):
    _recomputation: Any = None

    def _run(self, construct: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        before, after, *of_gradients = self._state("_hooks")
        for hook in before:
            if (changed := prepared(hook)(self, args)) is not None:
                args = changed if isinstance(changed, tuple) else (changed,)
        if any(of_gradients) and is_differentiating():
            return self._run_between_backward_hooks(construct, args, kwargs, after)
        return self._run_before(after, construct, args, kwargs)

    def _run_before(
        self, hooks: Any, construct: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        outer_type = precision.float_type
        if self._float_type is not None:
            args, kwargs = trees.mapped(self._converted, (args, kwargs))
            precision.float_type = self._float_type
        try:
            if (hasattr(type(self), "bprop") or "bprop" in vars(self)) and is_differentiating():
                result = self._run_with_bprop(construct, args, kwargs)
            elif self._recomputation is not None:
                result = self._recomputation.run(self, construct, args, kwargs)
            else:
                result = construct(*args, **kwargs)
        finally:
            precision.float_type = outer_type
        for hook in hooks:
            if (changed := prepared(hook)(self, args, result)) is not None:
                result = changed
        return result

    def _run_between_backward_hooks(
        self, construct: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any], forward_hooks: Any
    ) -> Any:
        """As in MindSpore, they see the gradient of what the forward hooks have made of the result."""
        before, after = self._state("_hooks")[2:]
        if after and current.trace is not None:
            raise TraceError("a backward hook cannot run in a graph\ndifferentiate outside jit, or define bprop")
        of_results: list[Any] = []

        def enter(gradients: Any) -> Any:
            gradients = gradients if isinstance(gradients, tuple) else (gradients,)
            for hook in before:
                gradients = changed if (changed := prepared(hook)(self, gradients)) is not None else gradients
            of_results[:] = [gradients]
            return gradients

        def leave(gradients: Any) -> Any:
            for hook in after:
                gradients = changed if (changed := hook(self, gradients, *of_results)) is not None else gradients
            return gradients

        args = with_changed_gradients(args, leave) if after else args
        result = self._run_before(forward_hooks, construct, args, kwargs)
        return with_changed_gradients(result, enter)

    def _run_with_bprop(self: Any, construct: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        weights = list(getattr(self, "internal_params", ()))
        inputs = (*args, *kwargs.values())

        def pull(out: Any, dout: Any) -> list[Any]:
            given = prepared(self.bprop)(*inputs, out, dout)
            given = given if isinstance(given, tuple | list) else (given,)
            given, of_weights = given if len(given) == 2 and isinstance(given[1], dict) else (given, {})
            given = given if isinstance(given, tuple | list) else (given,)
            if len(given) != len(inputs):
                raise ShapeError(f"bprop must give {len(inputs)} gradients, one for each input, but gives {len(given)}")
            parts = (
                [None] * len(trees.leaves(x)) if part is None else trees.leaves(part)
                for x, part in zip(inputs, given, strict=True)
            )
            return [*(leaf for part in parts for leaf in part), *map(of_weights.get, weights)]

        return with_own_gradient(lambda: construct(*args, **kwargs), [*trees.leaves(inputs), *weights], pull)

    def _converted(self, value: object) -> object:
        if not (isinstance(value, Tensor) and value.dtype.is_floating_point) or self._float_type is None:
            return value
        return value.astype(self._float_type, copy=False)

    def _run_traced(self, trace: Trace, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if not trace.open_calls:
            self._check_names()
        call = LayerCall(self, trace.path_of(self), len(trace.open_calls), [])
        trace.calls.append(call)
        trace.open_calls.append(call)
        try:
            result = self._run(prepared(self.construct), args, kwargs)
        finally:
            trace.open_calls.pop()
        call.results.extend(leaf._node or leaf for leaf in trees.leaves(result) if isinstance(leaf, Tensor))
        return result
