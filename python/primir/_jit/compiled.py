"""Calls a function through graphs that are compiled for the types of its arguments."""

import functools
import inspect
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeGuard, TypeVar, overload

import numpy as np

from primir import context
from primir._base.errors import Error, ModelError, UsageError
from primir._base.locks import ProcessLock
from primir._checking.reports import raise_if_faulty
from primir._tensors.frontend import MINDSPORE, locate
from primir._tensors.modes import changed_modes, compiles_by_default, graph_mode, in_graph_mode, modes
from primir._tensors.parameter import Parameter
from primir._tensors.tensor import Tensor
from primir._tracing import trees
from primir._tracing.calls import prepared
from primir._tracing.program import Input, Output, Program, Tracer, entry_point
from primir._tracing.snapshot import Entry, snapshot
from primir._tracing.trace import current
from primir._tracing.weight import Weight, checksum

F = TypeVar("F", bound=Callable[..., Any])
Declared = tuple[Sequence[object], Mapping[str, object]] | None

_MAX_GRAPHS = 16
"""For one function. Each keeps its arena and its packed weights."""


def _state_of(program: Program, roots: object) -> list[Entry]:
    return snapshot(MINDSPORE, roots, *(cell for cell, _ in program.trace.paths.layers.values()), all_variables=True)


def _leaves_tensors_behind(program: Program, roots: object) -> bool:
    """Whether the trace has stored a value that depends on its inputs in an attribute, a container or a variable."""
    stored = (part for entry in _state_of(program, roots) for _, part in entry.parts)
    tensors = (x for part in stored for x in (part if type(part) is tuple else (part,)) if is_input(x))
    changes = program.trace.root.changes
    return any(id(x) in changes or (x._node is not None and x._unchanged_constant() is None) for x in tensors)


def _stamp(constant: Tensor) -> object:
    """Changes when its elements do."""
    owner = constant._memory()
    if constant._array is not None and (owner._is_exposed or isinstance(owner, Weight)):
        return checksum(constant._values())
    return owner._version


class _Graph:
    def __init__(self, key: object, program: Program, roots: object) -> None:
        from primir._runtime import Runner

        raise_if_faulty(program.model)
        self.key, self.result = key, program.result
        self.weights = program.made_weights()
        self.cells = [(cell, cell._version, cell.training) for cell, _ in program.trace.paths.layers.values()]
        self.state = _state_of(program, roots)
        self.constants = [(tensor, _stamp(tensor)) for tensor, _ in program.trace.constants.values()]
        self.trained = [(x, (x.requires_grad, [*(x._hooks or ())])) for x, _ in program.trace.weights.values()]
        self.changed_inputs = program.changed_inputs
        self.names = [name for name, *_ in program.model.inputs()]
        # A call gives what the eager one does: halves are rounded after each op, and results can be written to.
        self.device = context.compiling_device()
        self.runner = Runner(program.model, 0, False, ["halves", "caches"], self.device)

    def is_current(self) -> bool:
        unchanged = all(cell._version == version and cell.training == mode for cell, version, mode in self.cells)
        return (
            unchanged
            and self.weights.replaced() is None
            and all((x.requires_grad, x._hooks or []) == was for x, was in self.trained)
            and all(_stamp(tensor) == stamp for tensor, stamp in self.constants)
            and not any(entry.has_changed() for entry in self.state)
        )

    def run(self, tensors: list[Tensor]) -> Any:
        inputs = {name: x._values() for name, x in zip(self.names, tensors, strict=True)}
        for position in self.changed_inputs:
            if sum(np.shares_memory(inputs[self.names[position]], x) for x in inputs.values()) > 1:
                raise UsageError(
                    f"the function changes its argument {self.names[position]}, which shares memory with another\n"
                    "pass a copy, made with .copy()"
                )
        self.weights.before_run(bool(self.device))
        try:
            arrays = iter(self.runner.run(inputs))
        finally:
            self.weights.after_run(bool(self.device))

        def filled(leaf: object) -> object:
            if not isinstance(leaf, Output):
                return leaf
            return next(arrays).item() if leaf.is_number else Tensor._of_array(next(arrays))

        result = trees.mapped(filled, self.result)
        for position, array in zip(self.changed_inputs, arrays, strict=False):
            tensors[position][...] = Tensor._of_array(array)
        return result


class _Identity:
    def __init__(self, value: object) -> None:
        self.value = value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identity) and other.value is self.value


def key_of(leaf: object) -> object:
    """Equal for arguments that give the same graph."""
    if isinstance(leaf, Input):
        declared = leaf.type
        return Input, declared if isinstance(declared, str) else (declared.dtype, declared._sizes())
    if isinstance(leaf, np.ndarray | np.generic):
        return type(leaf), leaf.dtype, leaf.shape, leaf.tobytes()
    if isinstance(leaf, int | float | complex | str | bytes | slice | range):
        return type(leaf), repr(leaf)
    if hasattr(type(leaf), "_graph_key"):
        return leaf._graph_key()  # type: ignore[attr-defined]
    return leaf if inspect.ismethod(leaf) else _Identity(leaf)


def is_input(value: object) -> TypeGuard[Tensor]:
    return isinstance(value, Tensor) and not isinstance(value, Parameter)


def mutable(input_data: Any, dynamic_len: bool = False) -> Any:
    """Lets a tuple, a list or a dict of tensors that is passed to a graph have a gradient in there."""
    for leaf in filter(is_input, trees.leaves(input_data)):
        leaf._is_mutable = True
    return input_data


def _constant_inputs(leaves: Sequence[tuple[str, Any]]) -> tuple[int, ...]:
    """The tensors that come in a container. `leaves` are named by their paths in `(args, kwargs)`."""
    tensors = [(path, leaf) for path, leaf in leaves if is_input(leaf)]
    return tuple(i for i, (path, leaf) in enumerate(tensors) if path.count(".") > 2 and not leaf._is_mutable)


class CompiledCalls:
    """The latest graphs of one function or cell."""

    def __init__(self, function: Callable[..., Any], dynamic: bool) -> None:
        self.function, self.dynamic = function, dynamic
        self.signature = inspect.signature(entry_point(function, MINDSPORE))
        self.graphs: deque[_Graph] = deque(maxlen=_MAX_GRAPHS)
        self._compiling = ProcessLock()

    def call(self, args: Sequence[Any], kwargs: Mapping[str, Any], declared: Declared) -> Any:
        graph, tensors = self.graph_for(args, kwargs, declared)
        return graph.run(tensors)

    def graph_for(
        self, args: Sequence[Any], kwargs: Mapping[str, Any], declared: Declared
    ) -> tuple[_Graph, list[Tensor]]:
        """With the tensors for its inputs."""
        bound = self.signature.bind(*args, **kwargs)
        args, kwargs = bound.args, bound.kwargs
        types = self._declared_types(bound, declared) if declared else {}
        tensors: list[Tensor] = []

        def typed(open_sizes: bool) -> Any:
            tensors.clear()
            return trees.with_leaves((args, kwargs), [typed_leaf(*entry, open_sizes) for entry in leaves])

        def typed_leaf(path: str, leaf: Any, open_sizes: bool) -> object:
            if not (is_input(leaf) or (isinstance(leaf, Tensor) and path in types)):
                return leaf
            tensors.append(leaf)
            if path in types or leaf._is_placeholder():
                return Input(types.get(path, leaf))
            return Input(Tensor(dtype=leaf.dtype, shape=[None] * leaf.ndim if open_sizes else leaf.shape))

        leaves = list(trees.named_leaves((args, kwargs), ""))
        with changed_modes(compiles_call=True, constant_inputs=_constant_inputs(leaves)):
            return self._widest_graph(typed), tensors

    def _widest_graph(self, typed: Callable[[bool], Any]) -> _Graph:
        if self.dynamic:
            try:
                return self._graph(*typed(True))
            except ModelError:
                self.dynamic = False  # The function needs numbers for its sizes, or is at fault for these too.
        return self._graph(*typed(False))

    def _declared_types(self, bound: inspect.BoundArguments, declared: Any) -> dict[str, Any]:
        """By the paths of the leaves in `(args, kwargs)`."""
        positions = {name: i for i, name in enumerate(self.signature.parameters) if i < len(bound.args)}
        if unknown := declared[1].keys() - self.signature.parameters.keys():
            raise UsageError(f"set_inputs names '{min(unknown)}', which is no argument of construct")
        roots = {f".0.{i}": value for i, value in enumerate(declared[0])}
        roots |= {f".0.{positions[k]}" if k in positions else f".1.{k}": value for k, value in declared[1].items()}
        leaves = (entry for path, value in roots.items() for entry in trees.named_leaves(value, path))
        return {path: leaf for path, leaf in leaves if isinstance(leaf, Tensor | str)}

    def _graph(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> _Graph:
        key = (
            in_graph_mode() or compiles_by_default(),
            modes.constant_inputs,
            context.compiling_device(),
            trees.structure((args, kwargs)),
            [key_of(leaf) for leaf in trees.leaves((args, kwargs))],
        )
        if graph := self._found(key):
            return graph
        with self._compiling():
            return self._found(key) or self._compiled(key, args, kwargs)

    def _found(self, key: object) -> _Graph | None:
        return next((graph for graph in tuple(self.graphs) if graph.key == key and graph.is_current()), None)

    def _compiled(self, key: object, args: Sequence[Any], kwargs: Mapping[str, Any]) -> _Graph:
        # What tracing itself changes, such as a log, must not make the graphs push each other out.
        unchanged = [entry for graph in self.graphs for entry in graph.state if not entry.has_changed()]
        roots = (self.function, *trees.leaves((args, kwargs)))
        program = Tracer(self.function, MINDSPORE, gives_inputs=True).run(args, kwargs)
        if _leaves_tensors_behind(program, roots):
            # If the next call would read them, this raises. One graph could not serve both calls.
            program = Tracer(self.function, MINDSPORE, gives_inputs=True).run(args, kwargs)
        for entry in unchanged:
            entry.refresh()
        graph = _Graph(key, program, roots)
        self.graphs.appendleft(graph)
        return graph


@overload
def jit(function: F, /) -> F: ...
@overload
def jit(*, input_signature: object = None, dynamic: int = 0, **options: object) -> Callable[[F], F]: ...
@overload
def jit(function: F, *, input_signature: object = None, dynamic: int = 0, **options: object) -> F: ...


def jit(function: Any = None, *, input_signature: object = None, dynamic: int = 0, **options: object) -> Any:
    """Makes a function, a method or a cell run as a compiled graph.

    Tensors among the arguments are the graph's inputs, and other arguments are fixed in it. It is compiled again for
    other arguments or shapes, and when a cell, an object or a variable that it uses is changed. It reads parameters
    afresh on each run.

    Args:
        input_signature: Placeholders, or types like `"f32[batch,3]"`, for the arguments. One graph then serves all the
            sizes that they allow. For `construct`, `Cell.set_inputs` does the same.
        dynamic: If 1, every size is symbolic, unless the function needs numbers for them.
        options: With `capture_mode="bytecode"` the code means what it does eagerly. The others change nothing here.
    """
    if function is None:
        return functools.partial(jit, input_signature=input_signature, dynamic=dynamic, **options)
    if not callable(function) or isinstance(function, type):
        raise UsageError(f"jit takes a function or a cell, not {function!r}")
    types = input_signature if isinstance(input_signature, tuple | list | None) else (input_signature,)
    calls = CompiledCalls(function, bool(dynamic))
    is_method = next(iter(calls.signature.parameters), None) == "self"

    def call(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        declared: Declared = None if types is None else (types, {})
        owner = args[0] if is_method and args else function
        if hasattr(owner, "_compiled_calls") and (owner is function or function.__name__ == "construct"):
            declared = declared or owner._declared_inputs
        if not is_method:
            return calls.call(args, kwargs, declared)
        if hasattr(owner, "_compiled_calls"):
            return owner._compiled_calls(function.__get__(owner), bool(dynamic)).call(args[1:], kwargs, declared)
        return calls.call(args, kwargs, declared and ((None, *declared[0]), {}))

    def compiled(*args: Any, **kwargs: Any) -> Any:
        try:
            with graph_mode(options.get("capture_mode", "ast") == "ast"):
                # An eager gradient must see each op.
                if current.trace is not None or modes.tape is not None:
                    return prepared(function)(*args, **kwargs)
                return call(args, kwargs)
        except Error as error:
            locate(error)
            raise

    wrapper: Any = functools.update_wrapper(compiled, entry_point(function, MINDSPORE))
    wrapper._declared_inputs = None if types is None else (types, {})  # For check and export, as on a cell.
    wrapper._is_compiled = True
    return wrapper
