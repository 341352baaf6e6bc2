"""The part of a cell that the tracer sees: its call, and what a graph may have relied on."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

from primir._base.dtype import Type
from primir._base.errors import TraceError
from primir._tensors.precision import precision
from primir._tensors.tensor import Tensor
from primir._tracing import trees
from primir._tracing.calls import prepared
from primir._tracing.frames import Site
from primir._tracing.trace import LayerCall, Trace

_versions = itertools.count(1)


class Layer:
    """`nn.Cell` is its one subclass."""

    training: bool
    construct: Callable[..., Any]
    cells_and_names: Callable[..., Iterator[tuple[str, Any]]]
    _check_names: Callable[..., None]
    _site: Site | None = None
    _version = 0
    """Changes with anything that a compiled graph may have relied on, other than `training`."""
    _float_type: Type | None = None

    def _state(self, name: str) -> Any:
        try:
            return self.__dict__[name]
        except KeyError:
            raise TraceError(f"{type(self).__name__}.__init__ must first call super().__init__()") from None

    def _touch(self) -> None:
        self.__dict__["_version"] = next(_versions)

    def _run(self, construct: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        before, after = self._state("_hooks")
        for hook in before:
            if (changed := prepared(hook)(self, args)) is not None:
                args = changed if isinstance(changed, tuple) else (changed,)
        outer_type = precision.float_type
        if self._float_type is not None:
            args, kwargs = trees.mapped(self._converted, (args, kwargs))
            precision.float_type = self._float_type
        try:
            result = construct(*args, **kwargs)
        finally:
            precision.float_type = outer_type
        for hook in after:
            if (changed := prepared(hook)(self, args, result)) is not None:
                result = changed
        return result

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
