"""The state of one run of a model on symbolic tensors."""

import itertools
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from types import FrameType, ModuleType
from typing import Any, NamedTuple

from primir._base.errors import ModelError, TraceError
from primir._native import Draft, Formula, Node, Place
from primir._tracing.aliases import Aliases
from primir._tracing.frames import Site, shown_path, stack, written_op
from primir._tracing.frontend import Frontend

Held = dict[int, tuple[Any, Node]]
"""A node for each of some `Value`s, by their ids. Holding them keeps the ids from being reused."""

_serials = itertools.count(1)


class NeedsNode(BaseException):
    """Ends an attempt to evaluate user code without adding to the graph."""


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
    def __init__(self, name: str, frontend: Frontend, statements: ModuleType) -> None:
        self.frontend = frontend
        self.statements = statements
        """What rewritten code calls in place of its control flow."""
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
        self.forbids_nodes = False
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
        return self.scope.draft.apply(op, operands, attrs or {}, self.place(op))[0]

    def simplify(self, formula: Formula | int) -> Formula | int:
        return self.scope.draft.simplify(formula)


class _Current(threading.local):
    trace: Trace | None = None


current = _Current()
