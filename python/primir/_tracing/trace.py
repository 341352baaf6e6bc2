"""The state of one run of a model on symbolic tensors."""

import itertools
import sys
import threading
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from types import FrameType, ModuleType
from typing import Any, NamedTuple, TypeVar

from primir._base.errors import ModelError, ShapeError, TraceError
from primir._native import Draft, Formula, Node, Place
from primir._tracing.aliases import Aliases
from primir._tracing.frames import Site, shown_path, stack, written_op
from primir._tracing.frontend import Frontend

Held = dict[int, tuple[Any, Node]]
"""A node for each of some `Value`s, by their ids. Holding them keeps the ids from being reused."""

E = TypeVar("E", bound=BaseException)

_serials = itertools.count(1)


class NeedsNode(BaseException):
    """Ends an attempt to evaluate user code without adding to the graph."""


class Undecided(BaseException):
    """Ends an attempt at a `try` whose handler would run for some sizes, so that it can be traced for each case."""

    def __init__(self, condition: str) -> None:
        self.condition = condition


def for_want_of(conditions: Sequence[str], error: E) -> E:
    """Notes that the error would not arise in a trace that knows whether these hold."""
    vars(error).setdefault("_conditions", list(conditions))
    return error


class Scope:
    """The graph, or the sub-graph of a branch or a loop, that nodes are added to."""

    def __init__(self, trace: "Trace", outer: "Scope | None", name: str) -> None:
        self.trace = trace
        self.draft: Draft = Draft(outer.draft, name) if outer else Draft(name)
        self.is_open = False
        self.changes: Held = dict(outer.changes) if outer else {}
        """The values that tensors have been given in place, by the tensors' ids."""
        self.size_nodes: dict[object, Node] = dict(outer.size_nodes) if outer else {}
        """The nodes that compute sizes or lists of them, by formula."""
        self.views: dict[int, tuple[Any, Node, Node]] = dict(outer.views) if outer else {}
        """Views that were taken again: each with the value of its parent, and its own."""
        self.roots: dict[Formula | int, Any] = dict(outer.roots) if outer else {}
        """The sizes that have been squared, by their squares."""
        self.decided: dict[str, bool] = dict(outer.decided) if outer else {}
        """The conditions that a `try` has branched on, and whether they hold here."""

    def check_usable(self, what: str, node: Node | None = None) -> None:
        """Raises for a value of this scope that is used outside it."""
        if self.is_open and self.trace is current.trace:
            return
        made = f", made at {node.where}," if node is not None and node.where else ""
        if self.trace is current.trace:
            raise TraceError(
                f"{what}{made} is used outside the branch or loop that computes it\n"
                "assign it to a variable on every path, or return it from the functions given to cond or while_loop"
            )
        entry, words = self.trace.frontend.entry_name, self.trace.frontend.words
        raise TraceError(
            f"{what}{made} has escaped from a trace that is over, and has no value\n"
            f"return it from {entry}, or keep it in {words.state} with {words.assignment}"
        )


class LayerPaths:
    """Names layers as `layer2.0.conv1`, from the outermost one that is called."""

    def __init__(self, frontend: Frontend) -> None:
        self._frontend = frontend
        self.layers: dict[int, tuple[Any, str]] = {}

    def path_of(self, layer: object, caller: str | None) -> str:
        if id(layer) not in self.layers:
            # It is the outermost, or was built on the spot.
            prefix = "" if caller is None else f"{caller}.{type(layer).__name__}".lstrip(".")
            for path, inner in self._frontend.layers_in(layer, prefix):
                self.layers.setdefault(id(inner), (inner, path))
        return self.layers[id(layer)][1]


class LayerCall(NamedTuple):
    layer: Any
    path: str
    depth: int
    results: list[object]
    """Nodes in place of tensors. It is filled when the call returns."""


class Trace:
    def __init__(self, name: str, frontend: Frontend) -> None:
        self.frontend = frontend
        self.inputs: list[Node] = []
        self.root = self.scope = Scope(self, None, name)
        self.root_frame: FrameType | None = None
        self.paths = LayerPaths(frontend)
        self.calls: list[LayerCall] = []
        self.open_calls: list[LayerCall] = []
        self.weights: Held = {}
        self.built: dict[int, Any] = {}
        """The weights of layers that the model builds as it runs. Initialising those is no update."""
        self.constants: Held = {}
        self.lost_variables: dict[str, tuple[ModelError, Site | None]] = {}
        """Why control flow has left a variable without a value, and where."""
        self.kernels: list[object] = []
        """Keeps those of custom ops alive until the graph is compiled."""
        self.serial = next(_serials)
        self.aliases = Aliases(frontend)
        self.failure: BaseException | None = None
        """An exception that eager code might not raise, so that catching it must not hide it."""
        self.refused_operands: list[Node] = []
        """Those of the last op that broke its rule."""
        self.random_draws = 0
        self.gradient_depth = 0
        """How many of the running functions are being differentiated."""
        self.handlers: list[Callable[[], Any]] = []
        """Each gives the classes that one of the running `try` statements catches."""
        self.attempts = 0
        """How many of the running statements can be traced again."""
        self.undecided: Undecided | None = None
        self.forbids_nodes = False
        self.number_classes: Mapping[type, type] = {}
        """The front end's subclasses of the symbolic numbers."""
        self.substitute: Callable[[Any], Callable[..., Any] | None] | None = None
        """Gives what the front end calls in place of a function, or None."""
        self.watches: weakref.WeakSet[Any] | None = None
        """If set, a `Watch` takes in a function's globals when it is called, and does not search classes for them."""
        self.doubts: dict[str, list[str]] = {}
        """The conditions on sizes that were last followed only roughly, by how: a trace for each case does better."""
        self.chosen_by: dict[Formula, list[str]] = {}
        """The conditions of the branches that have chosen between plain numbers, by their results."""
        self.joins_changes = False
        """Whether a branch may change lists, dicts and attributes, which the front end puts back after the trace.

        Its functions also take a list of symbolic length.
        """
        self._shown_paths: dict[str, str] = {}

    @contextmanager
    def inside(self, scope: Scope) -> Iterator[None]:
        outer, self.scope, scope.is_open = self.scope, scope, True
        try:
            yield
        finally:
            self.scope, scope.is_open = outer, False

    def path_of(self, layer: object) -> str:
        """It also notes that the graph depends on the layer."""
        return self.paths.path_of(layer, self.open_calls[-1].path if self.open_calls else None)

    def place_at(self, op: str, scope: str, site: tuple[str, int] | None) -> Place:
        file, line = site or ("", 0)
        if file not in self._shown_paths:
            self._shown_paths[file] = shown_path(file)
        return Place(op, scope, self._shown_paths[file], line)

    def place(self, fallback_op: str) -> Place:
        """Where the user's program is now."""
        if self.forbids_nodes:
            raise NeedsNode
        op, frame = written_op(stack(sys._getframe(1), self.root_frame), self.frontend.entry_name)
        call = self.open_calls[-1] if self.open_calls else None
        site = (frame.f_code.co_filename, frame.f_lineno) if frame else call and self.frontend.site_of(call.layer)
        return self.place_at(op or fallback_op, call.path if call else "", site)

    def apply(self, op: str, operands: list[Any], attrs: Mapping[str, object] | None = None) -> Node:
        """Adds an op with one result."""
        return self.apply_at(self.place(op), op, operands, attrs or {})[0]

    def apply_at(
        self, place: Place, op: str, operands: list[Any], attrs: Mapping[str, object], raises: type | None = ShapeError
    ) -> list[Node]:
        """`raises` is what the program would meet if the op's conditions failed, or None if that is not known."""
        if self.handlers and any(raises is None or issubclass(raises, caught()) for caught in self.handlers):
            self._foresee(place, op, operands, attrs)
        return self.scope.draft.apply(op, operands, attrs, place)

    def _foresee(self, place: Place, op: str, operands: list[Any], attrs: Mapping[str, object]) -> None:
        """A condition whose failure the program catches is no requirement."""
        trial = Draft(self.scope.draft, "trial")
        try:
            trial.apply(op, operands, attrs, place)
            if failed := [text for text in trial.conditions() if self.scope.decided.get(text) is False]:
                raise ShapeError(f"the sizes must satisfy {failed[0]}")
        except ShapeError as error:
            vars(error)["_refuses_path"] = False in self.scope.decided.values()
            raise
        for text in trial.conditions():
            if text not in self.scope.decided and not self.attempts:
                raise TraceError(
                    f"a handler would run unless {text}, and cannot become a branch of the graph\n"
                    "test the sizes with an if"
                )
            if text not in self.scope.decided:
                self.undecided = Undecided(text)
                raise self.undecided

    def simplify(self, formula: Formula | int) -> Formula | int:
        return self.scope.draft.simplify(formula)


class _Current(threading.local):
    trace: Trace | None = None
    statements: ModuleType | None = None
    """What rewritten code calls in place of its control flow. While it is set, the user's functions are rewritten."""
    required: Sequence[str] = ()
    rebinds = False
    """Whether `x[i] = v` gives the variable `x` another tensor, and leaves the one that it had alone."""


current = _Current()
