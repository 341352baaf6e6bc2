"""What rewritten code calls in place of `if`, loops, `assert` and the logical operators. See rewrite.py."""

import copy
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from types import CellType
from typing import Any

from primir._base.errors import TraceError
from primir._tracing.calls import prepared
from primir._tracing.collected import Collected, rows_in
from primir._tracing.conditions import test_for
from primir._tracing.control import UNBOUND, Lost, cond, holds, truth, while_loop
from primir._tracing.counted import Counted, combined, counted, symbolic_range
from primir._tracing.faults import lost_variable
from primir._tracing.frames import calling_site
from primir._tracing.side_effects import Watch
from primir._tracing.size import Symbolic, Test, all_of, any_of, maximum, minimum, negation, proves
from primir._tracing.trace import NeedsNode, Undecided, current
from primir._tracing.trees import Variables
from primir._tracing.value import Value
from primir._tracing.weight import Weight

__all__ = ["cond", "holds", "prepared", "truth"]

Block = Callable[[], Any]
_RESULT = "the result"
_TRIP = "the number of the trip"
_MAX_TRIPS_AFTER_BREAK = 1000


class _Locals:
    """The variables that some blocks assign. Each argument is a lambda that mentions them, and so has their cells."""

    def __init__(self, assigned: Block, needed_later: Block) -> None:
        self.cells: dict[str, CellType] = dict(
            zip(assigned.__code__.co_freevars, assigned.__closure__ or (), strict=True)
        )
        self.needed = needed_later.__code__.co_freevars
        self.before = self.read(self.cells)

    def read(self, names: Any) -> Variables:
        values = Variables()
        for name in names:
            try:
                values[name] = self.cells[name].cell_contents
            except ValueError:
                values[name] = UNBOUND
        return values

    def write(self, values: Variables) -> None:
        for name, value in (self.before | values).items():
            self.cells[name].cell_contents = value
            if not isinstance(value, Lost):
                continue
            del self.cells[name].cell_contents
            if value.reason is not None and current.trace is not None:
                current.trace.lost_variables[name] = value.reason, calling_site()


def if_statement(condition: object, body: Block, orelse: Block, assigned: Block, needed_later: Block) -> Any:
    test = truth(condition)
    if not isinstance(test, Test):
        return body() if test else orelse()
    variables = _Locals(assigned, needed_later)

    def traced(block: Block) -> Block:
        def run() -> Variables:
            variables.write(Variables())
            result = block()
            return Variables(variables.read(variables.needed), **{_RESULT: result})

        return run

    values = cond(test, traced(body), traced(orelse))
    result = values.pop(_RESULT)
    if isinstance(result, Lost) and result.reason is not None:
        raise result.reason
    variables.write(values)
    return result


def while_statement(condition: Block, body: Block, assigned: Block, needed_later: Block) -> None:
    """`body` gives false to leave the loop."""
    _repeat(condition, body, _Locals(assigned, needed_later))


def _repeat(condition: Block, body: Block, variables: _Locals) -> None:
    goes_on = condition()

    def trip(state: Variables) -> Variables:
        nonlocal goes_on
        variables.write(state)
        stays = body()
        goes_on = condition() if stays is True else logical_and(stays, lambda: truth(condition()))
        return variables.read(variables.needed)

    variables.write(while_loop(lambda _: goes_on, trip, variables.read(variables.needed)))


def iterable(function: Any, *args: Any) -> Any:
    """`function(*args)` in the head of a `for`."""
    if function is range:
        return symbolic_range(*args)
    return prepared(function)(*args) if (items := combined(function, *args)) is None else items


def extended(items: Any, more: list[Any]) -> Any:
    """For a list that only one variable refers to."""
    if current.trace is not None and current.trace.joins_changes:
        return items + more
    items += more
    return items


def listed(comprehension: Callable[[Any], list[Any]], items: Any) -> Any:
    if current.trace is None or not current.trace.joins_changes or counted(items) is None:
        return comprehension(items)
    found: list[Any] = []

    def add(item: Any) -> bool:
        nonlocal found
        found = found + comprehension([item])
        return True

    for_statement(items, add, lambda: found, lambda: found)
    return found


def for_statement(items: Any, body: Callable[[Any], Any], assigned: Block, needed_later: Block) -> None:
    """`body` gives false to leave the loop."""
    if (symbolic := counted(items)) is not None:
        _count(symbolic, body, _Locals(assigned, needed_later))
        return
    goes_on, undecided = True, 0
    for item in items:
        if goes_on is True:
            goes_on = body(item)
        else:
            goes_on = if_statement(goes_on, partial(body, item), lambda: False, assigned, needed_later)
        if goes_on is False:
            return
        if goes_on is not True:
            undecided += 1
            # Going on would use up an iterator that others may hold, or never end.
            is_shared = isinstance(items, Iterator) and not isinstance(items, enumerate | zip | reversed)
            if is_shared or undecided > _MAX_TRIPS_AFTER_BREAK:
                raise TraceError(
                    "a break that is decided only when the model runs cannot leave an iterator, or a loop of more than "
                    f"{_MAX_TRIPS_AFTER_BREAK} trips\nwrite it as a while loop"
                )


def _count(items: Counted, body: Callable[[Any], Any], variables: _Locals) -> None:
    trace = current.trace
    assert trace is not None
    outer, trip = trace.scope, CellType(0)
    variables.cells[_TRIP] = trip
    variables.needed += (_TRIP,)
    entering = variables.read(variables.needed)
    """The state after the trips that were certain."""
    growths: dict[str, str | int] = {}
    never_breaks = True

    def step() -> Any:
        nonlocal entering, growths, never_breaks
        number, before = trip.cell_contents, variables.read(variables.needed)
        is_in_span = items.span and proves(items.span[1] > 0) and number * items.span[1] <= items.span[0]
        for fact in (number >= 0, number < items.length, is_in_span):
            if isinstance(fact, Test) and trace.scope is not outer:
                fact.assume_in(trace.scope)
        item = items.item(number)
        trip.cell_contents += 1
        stays = body(item)
        after, never_breaks = variables.read(variables.needed), never_breaks and stays is True
        if trace.scope is outer:
            entering = after
        growths = _growths(before, after, items.span)
        return stays

    _repeat(lambda: trip.cell_contents < items.length, step, variables)
    for name, growth in growths.items() if never_breaks else ():
        collected, done = variables.cells[name].cell_contents, entering[_TRIP]
        if type(collected) is not Collected or not isinstance(entering[name], list | tuple):
            continue
        if isinstance(growth, int):
            added = growth * maximum(items.length - done, 0)
        else:
            added = maximum(items.span[0] - done * items.span[1], 0)  # type: ignore[index]
        variables.cells[name].cell_contents = collected.with_rows(rows_in(entering[name], collected.layout) + added)


def _growths(before: Variables, after: Variables, span: tuple[Any, Any] | None) -> dict[str, str | int]:
    """By how many rows any trip lengthens each list: a number, or "part" for the size of its part of the span."""
    found: dict[str, str | int] = {}
    for name, items in after.items():
        if type(items) is Collected and type(before[name]) is Collected:
            growth = rows_in(items, items.layout) - rows_in(before[name], items.layout)
            if type(growth) is int:
                found[name] = growth
            elif span and proves(span[1] > 0) and proves(growth == minimum(span[1], span[0] - before[_TRIP] * span[1])):
                found[name] = "part"
    return found


def try_statement(block: Block, assigned: Block, needed_later: Block) -> Any:
    """If an op in it fails for some sizes only, it is traced once for those and once for the others."""
    if (trace := current.trace) is None:
        return block()
    variables, watch = _Locals(assigned, needed_later), Watch(trace, block)
    scope, changes, calls = trace.scope, dict(trace.scope.changes), len(trace.calls)
    trace.attempts += 1
    try:
        return block()
    except Undecided as undecided:
        condition, trace.undecided = undecided.condition, None
    finally:
        trace.attempts -= 1
    watch.check("a try")
    variables.write(Variables())
    scope.changes = changes
    del trace.calls[calls:]

    def again(holds: bool) -> Any:
        trace.scope.decided[condition] = holds
        return try_statement(block, assigned, needed_later)

    return if_statement(test_for(condition, trace), partial(again, True), partial(again, False), assigned, needed_later)


@contextmanager
def guarded(caught: Block | None = None) -> Iterator[None]:
    """Around the body of a `try`, a handler or a `with`, which must not hide that the trace cannot follow the program.

    `caught` gives the classes of the exceptions after which the program goes on.
    """
    if (trace := current.trace) is None:
        yield
        return
    if trace.undecided is not None:  # A handler for all exceptions has caught it.
        raise trace.undecided
    outer, trace.handlers = trace.handlers, [*trace.handlers, *filter(None, [caught])]
    try:
        yield
    except (TraceError, NameError) as error:
        if isinstance(error, TraceError) or lost_variable(error, trace):
            trace.failure = trace.failure or error
        raise
    finally:
        trace.handlers = outer


class _SharedParts:
    def __init__(self, whole: Any) -> None:
        self._whole = whole

    def __getitem__(self, index: object) -> Any:
        return self._whole._shared_part(index)


def with_shared_parts(whole: object) -> object:
    return _SharedParts(whole) if current.rebinds and isinstance(whole, Value) else whole


def before_item_assignment(target: object) -> object:
    """What a variable holds while an item of it is assigned to."""
    is_rebound = current.rebinds and isinstance(target, Value) and not isinstance(target, Weight)
    return copy.copy(target) if is_rebound else target


def _junction(left: Any, right: Block, decisive: bool) -> Any:
    first = truth(left)
    if not isinstance(first, Test):
        return left if first is decisive else right()
    if isinstance(left, Test):
        # Two comparisons of sizes make one condition. Anything else on the right runs only if the left allows it.
        trace, left = first._trace(), decisive
        forbade, trace.forbids_nodes = trace.forbids_nodes, True
        watch = Watch(trace, right)
        try:
            if isinstance(second := right(), bool):
                return (any_of if decisive else all_of)([first, second])
        except (NeedsNode, Exception):
            pass  # The branch below meets it again, if it can happen there.
        finally:
            trace.forbids_nodes = forbade
            watch.check("a branch")
    return cond(first, lambda: left, right) if decisive else cond(first, right, lambda: left)


def logical_and(left: object, right: Block) -> Any:
    return _junction(left, right, False)


def logical_or(left: object, right: Block) -> Any:
    return _junction(left, right, True)


def logical_not(value: object) -> Any:
    return negation(truth(value))


def _holds_symbolic(value: object) -> bool:
    return any(map(_holds_symbolic, value)) if isinstance(value, tuple | list) else isinstance(value, Symbolic)


def equal(a: Any, b: Any) -> Any:
    sequences = any(isinstance(a, kind) and isinstance(b, kind) for kind in (tuple, list))
    if not sequences or not _holds_symbolic((a, b)):
        return a == b
    return len(a) == len(b) and all_of(truth(equal(x, y)) for x, y in zip(a, b, strict=True))


def not_equal(a: Any, b: Any) -> Any:
    sequences = isinstance(a, tuple | list) and isinstance(b, tuple | list)
    return negation(equal(a, b)) if sequences and _holds_symbolic((a, b)) else a != b


def is_(value: object, constant: bool) -> Any:
    return value == constant if isinstance(value, Test) else value is constant


def is_in(item: Any, items: Any) -> Any:
    if isinstance(items, range) and isinstance(item, Symbolic) and items.step > 0:
        return all_of([item >= items.start, item < items.stop, (item - items.start) % items.step == 0])  # type: ignore[operator]
    if isinstance(items, tuple | list | set | frozenset | dict) and _holds_symbolic((item, items)):
        return any_of(truth(equal(item, other)) for other in items)
    return item in items


def not_in(item: Any, items: Any) -> Any:
    return negation(is_in(item, items))


def fails(condition: object) -> bool:
    """For `if condition: raise`, which requires the opposite."""
    return not holds(negation(truth(condition)))
