"""Lets the gradient of a graph pass integers and bools, although the compiler differentiates only floats.

Where such a value becomes a float, it is computed again in float64 from where its gradient starts. That is its twin.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from primir._base.errors import UnsupportedError
from primir._native import Node
from primir._tensors.discrete import data_count, data_positions, is_discrete
from primir._tensors.modes import modes
from primir._tracing.frames import Site, calling_site
from primir._tracing.trace import Scope, Trace, current
from primir._tracing.value import Value


class _Recipe(NamedTuple):
    """Without an op, the gradient goes to the one operand, which is a float."""

    op: str | None
    operands: Sequence[Any]
    attrs: Mapping[str, object]
    result: int = 0


class _Twin(NamedTuple):
    scope: Scope
    exact: Node
    truncating: Node
    """The same, for the uses whose gradients lose their fractions."""


class Twins:
    """One serves a gradient and all those inside it."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._recipes: dict[Node, _Recipe] = {}
        self._made: dict[Node, _Twin] = {}
        self._fractional: set[Node] = set()
        self._casts: dict[tuple[Node, str], tuple[Scope, Node]] = {}
        self._unrelated: set[Node] = set()
        """Those that are known to have no gradient."""
        self._carried: list[Value] = []
        self._is_track_lost = False
        self._unknown_use: list[Site | None] = []

    def follows(self, node: object) -> bool:
        return isinstance(node, Node) and node in self._recipes

    def gradient_dtype(self, node: Node) -> str | None:
        """None if it has never needed a twin."""
        return None if node not in self._made else "float32" if node in self._fractional else node.dtype

    def tie(self, node: Node, real: Node) -> None:
        """Sends the gradient of `node` to a float of its shape."""
        self._recipes[node] = _Recipe(None, [real], {})

    def first_cast(self, node: Node, real: Node) -> Node:
        """The one that equal casts are merged into."""
        scope, first = self._casts.get((real, node.dtype), (None, node))
        if scope is None or not scope.is_open:
            _, first = self._casts[real, node.dtype] = self._trace.scope, node
        return first

    def note(self, op: str, operands: Sequence[Any], attrs: Mapping[str, object], results: Sequence[Node]) -> None:
        """For an op whose first result is discrete."""
        data = [operands[i] for i in data_positions(op, operands)]
        if any(map(self.follows, data)):
            self._recipes |= {results[i]: _Recipe(op, operands, attrs, i) for i in range(data_count(op, results))}
            self._note_use(data)
        elif not any(map(self._is_unknown, data)):
            self._unrelated.update(results)

    def as_float(self, node: Node, dtype: str, keeps_fractions: bool = False) -> Node | None:
        """None if no gradient is known to pass it."""
        if not self.follows(node):
            self._note_use([node])
            return None
        twin = self._twin(node)
        if keeps_fractions:
            self._fractional.add(node)
            real = twin.exact
        else:  # MindSpore's graphs merge equal casts, and so add their gradients before truncating them.
            real = twin.truncating if current.rebinds else self._truncating(twin.exact, node.dtype)
        return self._trace.apply("Cast", [real, dtype])

    def _twin(self, wanted: Node) -> _Twin:
        trace, pending = self._trace, [wanted]
        while pending:  # An unrolled loop is too deep for recursion.
            node = pending.pop()
            if self._is_made(node):
                continue
            op, operands, attrs, result = self._recipes[node]
            data = data_positions(op, operands) if op else range(1)
            if missing := [operands[i] for i in data if self.follows(operands[i]) and not self._is_made(operands[i])]:
                pending += [node, *missing]
                continue
            reals: list[Any] = [self._real(x) if i in data else x for i, x in enumerate(operands)]
            source = trace.apply_at(trace.place(op), op, reals, attrs)[result] if op and op != "Cast" else reals[0]
            exact = self._with_gradient(trace.apply("Cast", [node, "float64"]), source, lambda seed: seed)
            self._made[node] = _Twin(trace.scope, exact, self._truncating(exact, node.dtype))
        return self._made[wanted]

    def _is_made(self, node: Node) -> bool:
        return node in self._made and self._made[node].scope.is_open

    def _real(self, operand: Any) -> Node | None:
        if self.follows(operand):
            return self._made[operand].truncating
        if isinstance(operand, Node):
            return self._trace.apply("Cast", [operand, "float64"])
        return None if operand is None else Node.constant(np.array(operand, np.float64))

    def _truncating(self, real: Node, dtype: str) -> Node:
        """The same value, whose gradient becomes what `dtype` can hold. So do those of higher orders."""

        def pull(seed: Node, order: int) -> Node:
            held = self._trace.apply("Cast", [self._trace.apply("Cast", [seed, dtype]), "float64"])
            return self._with_gradient(held, seed, lambda x: pull(x, order - 1)) if order > 1 else held

        return self._with_gradient(real, real, lambda seed: pull(seed, self._trace.gradient_depth))

    def _with_gradient(self, value: Node, source: Node, pull: Callable[[Node], Node]) -> Node:
        trace, outer = self._trace, self._trace.scope
        stopped, scope = trace.apply("StopGradient", [value]), Scope(trace, outer, "bprop")
        with trace.inside(scope):
            scope.draft.give([pull(scope.draft.add_input("", "float64", outer.draft.shape(value)))])
        return outer.draft.with_gradient([stopped], [source], scope.draft, trace.place("Cast"))[0]

    # A branch, a loop or an assignment gives nodes of unknown descent. That matters only if a followed value has
    # gone into one of them, and if one of those nodes gets a gradient.

    def _is_unknown(self, node: object) -> bool:
        if not isinstance(node, Node) or not is_discrete(node.dtype) or node.kind in ("constant", "weight"):
            return False
        return node not in self._recipes and node not in self._unrelated and node not in self._trace.inputs

    def _note_use(self, nodes: Sequence[object]) -> None:
        if not self._unknown_use and any(map(self._is_unknown, nodes)):
            self._unknown_use.append(calling_site())

    def note_carried(self, value: Value) -> None:
        """For a value that has come out of a sub-graph, or is the state of a loop."""
        self._carried.append(value)

    def lose_track_of(self, *nodes: Node) -> None:
        self._is_track_lost |= any(map(self.follows, nodes))

    def check(self) -> None:
        origins = (x for value in self._carried for x in self._trace.aliases.origins(value).values())
        weights = self._trace.weights
        if self._unknown_use and (
            self._is_track_lost or any(self.follows(weights.get(id(x), (x, x._node))[1]) for x in origins)
        ):
            error = UnsupportedError(
                "in a graph, the gradient of integers or bools does not pass a branch, a loop or an assignment\n"
                "convert them to floats before that, or end their gradient with ops.stop_gradient"
            )
            vars(error)["_site"] = self._unknown_use[0]
            raise error


def followed_cast(source: Node, result: Node, truncates: bool) -> Node:
    """What stands for the result of a cast while a gradient is traced."""
    twins: Twins = modes.twins
    if modes.stops_gradients:
        return result
    if not is_discrete(result.dtype):
        return (is_discrete(source.dtype) and twins.as_float(source, result.dtype)) or result
    if is_discrete(source.dtype) or not truncates:
        twins.note("Cast", [source, result.dtype], {}, [result])
        return result
    twins.tie(result, source)
    return twins.first_cast(result, source) if current.rebinds else result
