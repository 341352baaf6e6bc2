"""Traces a layer or a function once, for inputs of given types."""

import inspect
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from primir._base.errors import Error, TraceError, UsageError
from primir._native import Formula, Node, TracedModel, allocate_at_once, parse_type
from primir._tracing import faults, statements, trees
from primir._tracing.calls import prepared
from primir._tracing.conditions import test_for
from primir._tracing.frontend import Frontend
from primir._tracing.size import Symbolic, require
from primir._tracing.symbol import Symbol
from primir._tracing.trace import Trace, current, for_want_of
from primir._tracing.value import Value, value_of
from primir._tracing.weight import Weight


@dataclass(frozen=True)
class Input:
    """An argument that becomes an input of the graph."""

    type: str | Value
    name: str | None = None


@dataclass(frozen=True)
class Output:
    """Stands for an output of the graph in the structure of a result."""

    is_number: bool


class Weights:
    """The parameters that a graph reads, and the storage that it reads them from."""

    def __init__(self, parameters: list[Weight], updated: list[Weight]) -> None:
        self._updated = updated
        self._storages = [(parameter, parameter._storage) for parameter in parameters]

    def replaced(self) -> Weight | None:
        """One that has been given another shape or dtype since."""
        return next((parameter for parameter, storage in self._storages if parameter._storage is not storage), None)

    def before_run(self, on_gpu: bool) -> None:
        for parameter, _ in self._storages:
            if parameter._loan is not None:
                parameter._refresh()
        for parameter in self._updated:
            parameter._will_change_on_gpu() if on_gpu else parameter._will_change()

    def after_run(self, on_gpu: bool) -> None:
        for parameter in self._updated:
            parameter._may_be_on_gpu |= on_gpu
            parameter._update_loan()


@dataclass(frozen=True)
class Program:
    model: TracedModel
    result: object
    """What the function returned, with an `Output` for each output of the graph."""
    trace: Trace
    changed_inputs: list[int]
    """The positions of the inputs whose new values follow the results."""

    def made_weights(self) -> Weights:
        """Gives the parameters their values, which running the graph needs."""
        parameters = [parameter for parameter, _ in self.trace.weights.values()]
        if all(x._has_values for x in parameters):
            allocate_at_once([x._shared() for x in parameters if x._fill is not None])
        for parameter in parameters:
            parameter._stored()
        return Weights(parameters, [x for x in parameters if id(x) in self.trace.root.changes])


def entry_point(function: Callable[..., Any], frontend: Frontend) -> Callable[..., Any]:
    return getattr(function, frontend.entry_name) if frontend.is_layer(function) else function


def title_of(function: Callable[..., Any]) -> str:
    return getattr(function, "__name__", type(function).__name__)


def _positional_names(function: Callable[..., Any]) -> Iterator[str]:
    """Without end: those of `*args` are `args0` and so on."""
    parameters = list(inspect.signature(function).parameters.values())
    yield from (p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD))
    rest = next((p.name for p in parameters if p.kind is p.VAR_POSITIONAL), "input")
    yield from (f"{rest}{i}" for i in range(sys.maxsize))


class Inputs:
    """Declares the inputs of a trace, and the symbols in their sizes."""

    def __init__(self, trace: Trace, dims: Mapping[str, int]) -> None:
        self.trace, self.dims = trace, dims
        self.sizes: dict[str, Formula | int] = {}
        self.unique: dict[Symbol, Formula | int] = {}
        self.declared: list[tuple[str, Node]] = []
        self.tensors: list[Value] = []

    def _named(self, name: str) -> Formula | int:
        return self.sizes.setdefault(name, self.dims[name] if name in self.dims else self.trace.root.draft.symbol(name))

    def _unnamed(self, input_name: str, axis: int) -> Formula | int:
        return self._named(self.trace.root.draft.unused_name(f"{input_name}_dim{axis}"))

    def _size(self, size: int | Symbol | None, input_name: str, axis: int) -> Formula | int:
        if not isinstance(size, Symbol):
            return self._unnamed(input_name, axis) if size is None else size
        if size.unique and size in self.unique:
            return self.unique[size]
        if size.name is None:
            made = self._unnamed(input_name, axis)
        else:
            made = self._named(self.trace.root.draft.unused_name(size.name) if size in self.unique else size.name)
        self.unique[size] = made
        return made

    def declare(self, name: str, declared: str | Value) -> Any:
        if any(name == other for other, _ in self.declared):
            raise UsageError(f"two inputs are called '{name}'")
        sizes: Any = None
        if isinstance(declared, str):
            dtype, shape = parse_type(declared, self._named, lambda axis: self._unnamed(name, axis))
        else:
            dtype, sizes = declared.dtype.name, declared._sizes()
            shape = sizes and tuple(self._size(size, name, axis) for axis, size in enumerate(sizes))
        node = self.trace.root.draft.add_input(name, dtype, shape)
        self.declared.append((name, node))
        self.trace.inputs.append(node)
        tensor = self.trace.frontend.wrap(self.trace.root, node)
        value = value_of(tensor)
        assert value is not None
        self.tensors.append(value)
        for axis, symbol in enumerate(sizes or ()):
            if isinstance(symbol, Symbol):
                _require_symbol(value.shape[axis], symbol)
        return tensor

    def check_all_dims_used(self) -> None:
        for name in self.dims.keys() - self.sizes.keys():
            known = ", ".join(sorted(self.sizes)) or "none"
            raise UsageError(f"no input has a size called '{name}'; the model's sizes are: {known}")


def _require_symbol(size: int, symbol: Symbol) -> None:
    message = f"the size {size} is not one that its Symbol allows"
    require(size >= max(symbol.min, symbol.divisor + symbol.remainder), message)
    require(size % symbol.divisor == symbol.remainder, message)
    require(symbol.max <= symbol.min or size <= symbol.max, message)


@contextmanager
def requiring(conditions: Sequence[str]) -> Iterator[None]:
    """Traces inside it begin by requiring these of their inputs."""
    before, current.required = current.required, conditions
    try:
        yield
    finally:
        current.required = before


class Tracer:
    """One attempt. If it fails, what it has found so far stays for the report."""

    def __init__(
        self,
        function: Callable[..., Any],
        frontend: Frontend,
        dims: Mapping[str, int] | None = None,
        *,
        gives_inputs: bool = False,
    ) -> None:
        """With `gives_inputs`, the inputs that are changed in place become further outputs."""
        self.function, self.gives_inputs = function, gives_inputs
        self.trace = Trace(title_of(function), frontend)
        self.inputs = Inputs(self.trace, dims or {})
        self.has_started = False

    def run(self, args: Sequence[object], kwargs: Mapping[str, object]) -> Program:
        """Each `Input` among the arguments becomes a symbolic tensor, and all else is passed as it is."""
        trace, frontend, outer = self.trace, self.trace.frontend, (current.trace, current.statements)
        current.trace, current.statements, trace.root_frame = trace, statements, sys._getframe()
        try:
            with frontend.tracing(), trace.inside(trace.root):
                named = zip(_positional_names(entry_point(self.function, frontend)), args, strict=False)
                args = [self._symbolic(name, value) for name, value in named]
                kwargs = {name: self._symbolic(name, value) for name, value in kwargs.items()}
                self.inputs.check_all_dims_used()
                self.has_started = True
                for condition in current.required:
                    require(test_for(condition, trace), f"the model's formulas hold only if {condition}")
                return self._finish(prepared(self.function)(*args, **kwargs))
        except Error as error:
            if self.has_started:
                faults.locate(error, frontend, trace)
            raise
        except NameError as error:
            reason = faults.lost_variable(error, trace)
            if reason is None:
                raise
            fault = faults.describe(error, frontend, trace)
            conditions = vars(reason[0]).get("_conditions", [])
            raise for_want_of(conditions, faults.with_fault(type(reason[0])(), fault)) from None
        finally:
            current.trace, current.statements, trace.root_frame = *outer, None

    def _symbolic(self, name: str, argument: object) -> object:
        leaves = list(trees.named_leaves(argument, name))
        if not any(isinstance(leaf, Input) for _, leaf in leaves):
            return argument
        tensors = (self.inputs.declare(x.name or path, x.type) if isinstance(x, Input) else x for path, x in leaves)
        return trees.with_leaves(argument, tensors)

    def _finish(self, result: object) -> Program:
        trace = self.trace
        if trace.failure is not None:
            raise trace.failure
        trace.aliases.check_containers()
        nodes = []

        def output(leaf: object) -> object:
            if (value := value_of(leaf)) is not None:
                nodes.append(value._node_in(trace))
            elif isinstance(leaf, Symbolic):
                nodes.append(leaf._as_scalar())
            else:
                _refuse_hidden_tensors(leaf)
                return leaf
            return Output(value is None)

        structure = trees.mapped(output, result)
        updates = [(x._leaf_in(trace), node) for x, node in trace.root.changes.values() if isinstance(x, Weight)]
        inputs = self.inputs.tensors if self.gives_inputs else []
        for tensor in inputs:
            trace.aliases.check_read(tensor)
        changed = [i for i, x in enumerate(inputs) if id(x) in trace.root.changes]
        nodes += [trace.root.changes[id(inputs[i])][1] for i in changed]
        return Program(trace.root.draft.finish(nodes, updates), structure, trace, changed)


def _refuse_hidden_tensors(value: object) -> None:
    for name, part in getattr(value, "__dict__", {}).items():
        if any(x is not None and x._node is not None for x in map(value_of, trees.leaves(part))):
            raise TraceError(
                f"the result holds a tensor in {type(value).__name__}.{name}, where it would escape from the trace\n"
                "return tensors in a tuple, a named tuple, a list or a dict"
            )
