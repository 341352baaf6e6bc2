"""Branches and loops that become sub-graphs where the trace cannot decide them."""

import dis
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import numpy as np

from primir._base import dtype as dtypes
from primir._base.errors import DTypeError, ModelError, TraceError
from primir._native import LoopTypes, Node
from primir._tracing import trees
from primir._tracing.arrays import scalar
from primir._tracing.calls import prepared
from primir._tracing.collected import Collected, common_layout, packed
from primir._tracing.counted import Counted
from primir._tracing.frames import owner_of
from primir._tracing.side_effects import Contents, Watch, contents_of, fill
from primir._tracing.size import Real, Size, Symbolic, Test, demand, negation, size_of, test_of
from primir._tracing.snapshot import Entry
from primir._tracing.trace import Scope, Trace, current, for_want_of
from primir._tracing.trees import Variables
from primir._tracing.value import Value, value_of

T = TypeVar("T")

_MAX_UNROLLED_TRIPS = 16
"""How often a loop is unrolled whose condition is a tensor with a known value."""

_NUMBER_TYPES = {bool: dtypes.bool_, int: dtypes.int64, float: dtypes.float64}


class Lost:
    def __init__(self, reason: ModelError | None = None) -> None:
        self.reason = reason


UNBOUND = Lost()


def truth(value: Any) -> "bool | Test":
    """What `bool` gives, or else a `Test` that the trace cannot decide."""
    if type(value) is bool:
        return value
    if (tensor := value_of(value)) is not None:
        value = tensor._truth()
    elif isinstance(value, Counted):
        value = value.known_length() != 0
    elif isinstance(value, Size | Real):
        value = value != 0
    if not isinstance(value, Test):
        return bool(value)
    decided = value.proved()
    return value if decided is None else decided


def holds(value: object) -> bool:
    """Makes an undecided condition a requirement. False if it cannot hold."""
    test = truth(value)
    return demand(test, f"an assertion is false: {test}", None) if isinstance(test, Test) else test


def require(condition: object, message: str = "the condition is false") -> None:
    """States what the model needs, as an `assert` does, also where the source of the caller is not to be had."""
    if not holds(condition):
        raise AssertionError(message)


class Carrier:
    """How a value enters or leaves a sub-graph: as a tensor of some dtype, or as a Python number of some type."""

    def __init__(self, a: object, b: object) -> None:
        kinds = [_number_type(value) for value in (a, b) if value_of(value) is None]
        tensors = _values_among((a, b))
        if None in kinds:
            raise TraceError(
                f"is {_text(a)} on one path and {_text(b)} on the other\nonly tensors and numbers can differ"
            )
        self.number_type = None if tensors else max(kinds, key=[*_NUMBER_TYPES].index)  # type: ignore[arg-type]
        self.dtype = _NUMBER_TYPES[self.number_type] if self.number_type else tensors[0].dtype
        if any(x.dtype is not self.dtype for x in tensors) or (float in kinds and not self.dtype.is_floating_point):
            method = current.trace.frontend.words.conversion if current.trace else ""
            raise DTypeError(f"is {_text(a)} on one path and {_text(b)} on the other\nconvert one with {method}")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Carrier) and vars(self) == vars(other)

    def node(self, trace: Trace, value: Any) -> Node:
        if self.number_type is None:
            return scalar(trace, value, self.dtype) if (tensor := value_of(value)) is None else tensor._node_in(trace)
        if not isinstance(value, Symbolic):
            return Node.constant(np.array([value], self.dtype.numpy_dtype))
        node = value._as_vector()
        return node if node.dtype == self.dtype.name else trace.apply("Cast", [node, self.dtype.name])

    def value(self, trace: Trace, node: Node, sources: Iterable[object]) -> Any:
        if self.number_type is None:
            tensor = trace.frontend.wrap(trace.scope, node)
            trace.aliases.join(value := value_of(tensor), _values_among(sources))
            numbers = (x if (own := value_of(x)) is None else own._number_instead for x in sources)
            value._number_instead = next((x for x in numbers if x is not None), None)  # type: ignore[union-attr]
            return tensor
        if self.number_type is float:
            return Real(
                trace.scope, node, any(x.may_be_int if isinstance(x, Real) else isinstance(x, int) for x in sources)
            )
        return size_of(node) if self.number_type is int else test_of(node)


class _ListCarrier(Carrier):
    """For lists of tensors that differ in length."""

    def __init__(self, a: Any, b: Any) -> None:
        self.kind, self.layout = a.__class__, common_layout(a, b)

    def node(self, trace: Trace, value: Any) -> Node:
        return packed(self.layout, value)

    def value(self, trace: Trace, node: Node, sources: Iterable[object]) -> Any:
        return Collected(node, self.layout, self.kind, list(sources))


def _can_collect(a: Any, b: Any) -> bool:
    is_known = all(type(x) in (list, tuple, Collected) for x in (a, b)) and a.__class__ is b.__class__
    return is_known and current.trace is not None and current.trace.joins_changes


def _values_among(leaves: Iterable[object]) -> list[Value]:
    return [value for value in map(value_of, leaves) if value is not None]


def _number_type(value: object) -> type | None:
    plain = value.item() if isinstance(value, np.generic) else value
    return next((kind for kind in _NUMBER_TYPES if isinstance(plain, kind)), None)


def _text(value: object) -> str:
    if (tensor := value_of(value)) is not None:
        return tensor._type_text()
    if isinstance(value, dict):
        return f"a dict with the keys {list(value)}"
    if isinstance(value, Counted):
        return "a list of symbolic length"
    if isinstance(value, tuple | list):
        return f"a {type(value).__name__} of {len(value)}"
    return repr(value) if value is None or isinstance(value, str | int | float) else f"a {type(value).__name__}"


def _same(a: object, b: object) -> bool:
    return a is b or (type(a) is type(b) and type(a) in (int, float, str) and a == b)


class _Difference:
    """A leaf on which two paths disagree."""

    def __init__(self, a: object, b: object, collects: bool) -> None:
        self.values = a, b
        is_list = (collects or Collected in (type(a), type(b))) and _can_collect(a, b)
        self.carrier = _ListCarrier(a, b) if is_list else Carrier(a, b)

    def loses_kind(self) -> bool:
        """Whether an int or a float stands for another kind of value, which may decide a dtype."""
        return len({_number_type(x) if value_of(x) is None else None for x in self.values}) > 1


def _merged(a: Any, b: Any, name: str, collects: bool = False) -> Any:
    """The common structure of two values, with a `_Difference` for each leaf that they do not share.

    With `collects`, lists may differ in length.
    """
    if _same(a, b):
        return a
    if isinstance(a, Variables):
        return Variables({key: _merged_variable(a[key], b[key], key, collects) for key in a})
    first, second = trees.children(a), trees.children(b)
    if first is not None and second is not None and type(a) is type(b) and list(first) == list(second):
        parts = [_merged(part, second[key], f"{name}[{key!r}]", collects) for key, part in first.items()]
        return trees.rebuilt(a, parts)
    try:
        return _Difference(a, b, collects)
    except ModelError as error:
        raise type(error)(f"{name} {error}" if str(error).startswith("is ") else str(error)) from None


def _merged_variable(a: object, b: object, name: str, collects: bool) -> Any:
    if isinstance(a, Lost) or isinstance(b, Lost):
        reason = next((x.reason for x in (a, b) if isinstance(x, Lost) and x.reason), None)
        return a if a is b else Lost(reason or TraceError(f"{name} is assigned on only one path\nassign it beforehand"))
    try:
        return _merged(a, b, name, collects)
    except ModelError as error:
        return Lost(error)


def _merged_change(entry: Entry, changes: list[dict[Entry, Contents]], watch: Watch) -> Any:
    first, second = (side.get(entry, contents_of(entry)) for side in changes)
    try:
        return _merged(first, second, entry.name)
    except ModelError:
        watch.refuse(entry, "a branch")


def _blame(test: Test, merged: object) -> None:
    for leaf in trees.leaves(merged):
        if isinstance(leaf, Lost) and leaf.reason is not None:
            for_want_of(test.relations(), leaf.reason)


def _note_doubts(test: Test, difference: _Difference, joined: Any) -> None:
    trace, conditions = test._trace(), test.relations()
    if (value := value_of(joined)) is not None and value._sizes() is None:
        trace.doubts["rank"] = conditions
    if difference.loses_kind() and not test.depends_on_data:
        trace.doubts["kind"] = conditions
    if isinstance(joined, Size) and all(type(x) is int for x in difference.values):
        trace.chosen_by[joined._formula] = conditions


def changed_in(scopes: Iterable[Scope], outer: Scope) -> dict[int, Value]:
    """The tensors from outside that were changed in place, weights among them."""
    return {
        key: tensor
        for scope in scopes
        for key, (tensor, node) in scope.changes.items()
        if outer.changes.get(key, (None, None))[1] is not node and (tensor._node is None or tensor._scope.is_open)
    }


def _is_raised_by_user(error: Exception) -> bool:
    """Whether it comes from a `raise` or an `assert` of the model's, and not from a fault in it."""
    if vars(error).get("_refuses_path"):
        return True
    entry = error.__traceback__
    while entry is not None and entry.tb_next is not None:
        entry = entry.tb_next
    if entry is None or owner_of(entry.tb_frame.f_code.co_filename) != "user":
        return False
    return dis.opname[entry.tb_frame.f_code.co_code[entry.tb_lasti]] == "RAISE_VARARGS"


def cond(condition: object, if_true: Callable[..., T], if_false: Callable[..., T], *operands: object) -> T:
    """`if_true(*operands) if condition else if_false(*operands)`.

    Where a trace cannot decide the condition, both functions become sub-graphs. Their results must then have the same
    structure and dtypes, and a size on which they disagree is a formula if sizes decide the branch, or else unknown.
    """
    test = truth(condition)
    if not isinstance(test, Test):
        return prepared(if_true if test else if_false)(*operands)
    trace = test._trace()
    outer = trace.scope
    place, selector = trace.place("if"), test._as_vector()
    sides = [(test, if_true), (negation(test), if_false)]
    scopes = [Scope(trace, outer, name) for name in ("then", "else")]
    for (case, _), scope, (_, other) in zip(sides, scopes, reversed(sides), strict=True):
        with trace.inside(scope):
            possible = case.assume_in(scope) if isinstance(case, Test) else case
        if not possible:
            return prepared(other)(*operands)

    watch = Watch(trace, if_true, if_false, operands)
    results, calls_before, failure = [], len(trace.calls), trace.failure
    changes: list[dict[Entry, Contents]] = []

    def leave_branch() -> dict[Entry, Contents]:
        if trace.joins_changes:
            try:
                return watch.undo("a branch")
            except TraceError as error:
                raise for_want_of(test.relations(), error) from None
        watch.check("a branch")
        return {}

    paths = zip(sides, scopes, reversed(sides), strict=True)
    for (_, function), scope, (other_case, other) in trace.aliases.side_by_side(paths):
        try:
            with trace.inside(scope):
                results.append(prepared(function)(*operands))
                for leaf in _values_among(trees.leaves(results[-1])):
                    trace.aliases.check_read(leaf)
        except Exception as error:
            leave_branch()
            # The model refuses this path, and so requires the other.
            if not (_is_raised_by_user(error) and trace.failure in (failure, error) and holds(other_case)):
                trace.failure = trace.failure or error
                raise
            trace.failure = failure
            del trace.calls[calls_before:]
            return prepared(other)(*operands)
        changes.append(leave_branch())
    entries = list(changes[0] | changes[1])
    try:
        # Where sizes decide, a trace for each case keeps lists as they are.
        common = _merged(results[0], results[1], "the result", test.depends_on_data)
        merged = common, [_merged_change(entry, changes, watch) for entry in entries]
    except ModelError as error:
        for_want_of(test.relations(), error)
        raise
    _blame(test, merged)
    differences = {path: x for path, x in trees.paths(merged) if isinstance(x, _Difference)}
    changed = changed_in(scopes, outer)
    for side, scope in enumerate(scopes):
        with trace.inside(scope), trace.aliases.unchecked():
            nodes = [difference.carrier.node(trace, difference.values[side]) for difference in differences.values()]
            scope.draft.give([*nodes, *(tensor._node_in(trace) for tensor in changed.values())])

    joined = iter(outer.draft.branch(selector, scopes[0].draft, scopes[1].draft, place))
    values = {path: x.carrier.value(trace, next(joined), x.values) for path, x in differences.items()}
    for path, difference in differences.items():
        _note_doubts(test, difference, values[path])
    trace.aliases.chosen.update(map(id, _values_among(values.values())))
    result: T
    result, contents = trees.replaced(merged, values)
    for entry, content in zip(entries, contents, strict=True):
        fill(entry, content)
    trace.aliases.join_containers(result, results, watch.ids)
    outer.changes.update((key, (tensor, next(joined))) for key, tensor in changed.items())
    return result


def while_loop(condition: Callable[[T], object], body: Callable[[T], T], state: T) -> T:
    """`while condition(state): state = body(state)`, and then the state.

    From the first trip on which a trace cannot decide the condition, the body becomes a sub-graph. The state must then
    keep its structure, dtypes and ranks. A size that changes is unknown.
    """
    condition, body = prepared(condition), prepared(body)
    unrolled = trips = 0
    while True:
        value = condition(state)
        test = truth(value)
        unrolled += current.trace is not None and value_of(value) is not None
        if test is False:
            return state
        if test is not True or unrolled > _MAX_UNROLLED_TRIPS:
            try:
                return _Loop(condition, body, state).run(test)  # type: ignore[no-any-return]
            except ModelError as error:  # The first trip may give the state another form.
                for_want_of(test.relations() if isinstance(test, Test) and trips == 0 else [], error)
                raise
        trips += 1
        state = body(state)


class _Loop:
    """Traces the body until it is known which parts of the state vary, and with what types."""

    def __init__(self, condition: Callable[[Any], object], body: Callable[[Any], Any], initial: Any) -> None:
        assert current.trace is not None
        self.trace, self.outer = current.trace, current.trace.scope
        self.condition, self.body, self.initial = condition, body, initial
        self.states = [initial]
        """What the state may be when a trip starts."""
        self.carriers: dict[trees.Path, Carrier] = {}
        self.changed: dict[int, Value] = {}
        self.lost: dict[str, Lost] = {}
        self.watch = Watch(self.trace, condition, body, initial)

    def run(self, test: "bool | Test") -> Any:
        trace, flag = self.trace, Carrier(True, False)
        place, enters = trace.place("while"), flag.node(trace, test)
        calls_before = len(trace.calls)
        initial: list[Node] = []
        types = LoopTypes(initial)
        while True:
            del trace.calls[calls_before:]
            scope = Scope(trace, self.outer, "body")
            with trace.inside(scope):
                before = self._state_of(types.add_inputs(scope.draft))
                after, again = self._trip(before)
            if self._finds_more(before, after, scope):
                with trace.aliases.unchecked():  # These are read before the assignments of the body.
                    initial = self._nodes_of(self.initial)
                types = LoopTypes(initial)
                continue
            with trace.inside(scope):
                following = self._nodes_of(after)
                scope.draft.give([flag.node(trace, again), *following])
            if not types.widen(scope.draft, following):
                break
        if again is True:
            raise TraceError("this loop never ends: its condition stays true")
        state = self._state_of(self.outer.draft.loop(enters, scope.draft, initial, place))
        trace.aliases.join_containers(state, [self.initial, after], self.watch.ids)
        if isinstance(test, Test):
            _blame(test, self.lost)
        return Variables(state | self.lost) if self.lost else state

    def _trip(self, before: Any) -> tuple[Any, "bool | Test"]:
        try:
            after = self.body(before)
            again = truth(self.condition(after))
        except Exception as error:
            self.trace.failure = self.trace.failure or error
            for_want_of([], error)  # A fault in the body is none of the state's.
            raise
        self.watch.check("a loop")
        self.states.append(after)
        return after, again

    def _finds_more(self, before: Any, after: Any, scope: Scope) -> bool:
        merged = _merged(before, after, "the loop's state", collects=True)
        for name, value in merged.items() if isinstance(merged, Variables) else ():
            if isinstance(value, Lost) and not isinstance(before[name], Lost):
                raise value.reason or TraceError(f"{name} is deleted in the loop")
            if isinstance(value, Lost):
                self.lost[name] = value
        found = {path: x.carrier for path, x in trees.paths(merged) if isinstance(x, _Difference)}
        # A list that turns out to grow is carried as a whole.
        kept = {path: x for path, x in self.carriers.items() if not any(path[:i] in found for i in range(len(path)))}
        carriers, changed = kept | found, self.changed | changed_in([scope], self.outer)
        is_new = carriers != self.carriers or changed.keys() != self.changed.keys()
        self.carriers, self.changed = carriers, changed
        return is_new

    def _nodes_of(self, state: Any) -> list[Node]:
        carried = [carrier.node(self.trace, trees.at(state, path)) for path, carrier in self.carriers.items()]
        with self.trace.aliases.unchecked():
            return [*carried, *(tensor._node_in(self.trace) for tensor in self.changed.values())]

    def _state_of(self, nodes: list[Node]) -> Any:
        remaining = iter(nodes)
        carried = {
            path: carrier.value(self.trace, next(remaining), [trees.at(state, path) for state in self.states])
            for path, carrier in self.carriers.items()
        }
        self.trace.scope.changes.update((key, (tensor, next(remaining))) for key, tensor in self.changed.items())
        return trees.replaced(self.initial, carried)
