"""Values that share their elements with another, in a graph, where every value is immutable.

An assignment to a view becomes a new value of its parent, and a view whose parent has changed is taken again.
"""

from collections.abc import Callable, Sequence
from typing import Any

from primir._base.errors import TraceError
from primir._native import Node
from primir._tracing.size import list_of, proves
from primir._tracing.trace import Trace

Strides = list[Any]
"""In elements. A stride may be symbolic."""


class View:
    """How a value is taken from `parent`.

    Args:
        read: Gives it from a value of the parent.
        write: Gives the parent's value from its earlier one and a new value of the view.
        restride: Gives its strides from the parent's. A reshape has none: it is a copy if the strides do not allow it.
    """

    __slots__ = ("parent", "read", "restride", "source", "write")

    def __init__(
        self,
        trace: Trace,
        parent: Any,
        read: Callable[[Node], Node],
        write: Callable[[Node, Node], Node] | None = None,
        restride: Callable[[Strides], Strides] | None = None,
    ) -> None:
        self.parent, self.read, self.restride = parent, read, restride
        self.write = write or (lambda whole, part: _scattered(trace, read, whole, part))
        self.source: Node = parent._node_in(trace)
        """The value that the parent had then."""


def _scattered(trace: Trace, read: Callable[[Node], Node], whole: Node, part: Node) -> Node:
    """Taking the view of the elements' numbers tells where each of its elements goes."""
    shape = trace.apply("onnx.Shape", [whole])
    numbers = trace.apply("Reshape", [trace.apply("onnx.Range", [0, trace.apply("onnx.Size", [whole]), 1]), shape])
    flat = [trace.apply("Reshape", [node, (-1,)]) for node in (whole, read(numbers), part)]
    return trace.apply("Reshape", [trace.apply("onnx.ScatterElements", flat), shape])


def reshaped_like(trace: Trace, value: Any, node: Node) -> Node:
    shape = value.shape
    return trace.apply("Reshape", [node, shape if all(type(x) is int for x in shape) else list_of(trace, shape)])


def dense_strides(shape: Sequence[Any]) -> Strides:
    strides = [1] * len(shape)
    for axis in reversed(range(1, len(shape))):
        strides[axis - 1] = strides[axis] * shape[axis]
    return strides


def _reshaped_strides(shape: Sequence[Any], strides: Strides, new_shape: Sequence[Any]) -> Strides | None:
    """None unless each new axis provably lies within a run of axes that are contiguous among themselves."""
    runs: list[tuple[Any, Any]] = []
    for size, stride in zip(shape, strides, strict=True):
        if proves(size == 1):
            continue
        if runs and proves(runs[-1][1] == size * stride):
            size = size * runs.pop()[0]
        runs.append((size, stride))
    if len(runs) < 2:
        return [stride * (runs[0][1] if runs else 1) for stride in dense_strides(new_shape)]
    remaining, result = list(new_shape), []
    for size, stride in reversed(runs):
        covered = 1
        while remaining and not proves(covered == size):
            result.append(stride * covered)
            covered = covered * remaining.pop()
        if not proves(covered == size):
            return None
    return [*[1] * len(remaining), *reversed(result)]


def strides_of(value: Any) -> Strides | None:
    """None if the sizes decide whether one of the reshapes that led to it is a copy."""
    part = value
    while part._view is not None:
        if _shares(part) is None:
            return None
        part = part._view.parent
    return _layout(value)[0]


def _layout(value: Any) -> tuple[Strides, bool | None]:
    """Its strides, and whether it shares its parent's elements. That is None if the sizes decide it."""
    chain = []
    while value._view is not None:
        chain.append(value)
        value = value._view.parent
    strides = dense_strides(value.shape)
    shares: bool | None = True
    is_certain = True
    for part in reversed(chain):
        view: View = part._view
        if view.restride is not None:
            strides, shares = view.restride(strides), True
        elif (kept := _reshaped_strides(view.parent.shape, strides, part.shape)) is not None:
            strides, shares = kept, True
        else:
            is_certain = is_certain and all(type(x) is int for x in (*view.parent.shape, *strides, *part.shape))
            strides, shares = dense_strides(part.shape), False if is_certain else None
    return strides, shares


def is_dense(value: Any) -> bool | None:
    """Whether its elements lie in order and without gaps. None if the sizes decide that."""
    if value._view is None:
        return True if value._array is None else bool(value._array.flags.c_contiguous)
    shape, strides = value.shape, _layout(value)[0]
    gaps = [
        (size, a - b) for size, a, b in zip(shape, strides, dense_strides(shape), strict=True) if not proves(a == b)
    ]
    if all(proves(size == 1) for size, _ in gaps):
        return True
    return False if any(proves(size > 1) and proves(gap != 0) for size, gap in gaps) else None


def _shares(value: Any) -> bool | None:
    return True if value._view.restride is not None or value._view.parent._view is None else _layout(value)[1]


def present(value: Any, trace: Trace) -> Node:
    """The value of a view, after whatever has been assigned to the values that it is taken from."""
    scope, chain = trace.scope, []
    while value._view is not None and id(value) not in scope.changes:
        chain.append(value)
        value = value._view.parent
    node: Node = value._own_node(trace)
    for part in reversed(chain):
        taken = scope.views.get(id(part))
        if node is part._view.source:
            node = part._node
        elif taken is not None and taken[1] is node:
            node = taken[2]
        elif (shares := _shares(part)) is None:
            raise TraceError(
                "whether an assignment has changed this reshaped tensor depends on the sizes, which decide if it is a "
                f"copy\nreshape a copy, made with {trace.frontend.words.copy}"
            )
        else:
            source, node = node, part._view.read(node) if shares else part._node
            scope.views[id(part)] = part, source, node
    return node


def owner_after_write(value: Any, node: Node, trace: Trace) -> tuple[Any, Node]:
    """The value that owns the elements of `value`, and what it becomes if that becomes `node`."""
    while (view := value._view) is not None and id(value) not in trace.scope.changes:
        if not (shares := _shares(value)):
            if shares is None:
                trace.aliases.join(value, [view.parent])
            break
        part, node = node, view.write(view.parent._node_in(trace), node)
        trace.scope.views[id(value)] = value, node, part
        value = view.parent
    return value, node
