"""Lists of tensors whose length a loop or a branch of the graph decides. One tensor holds all their items."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple, NoReturn

from primir._base.dtype import Type
from primir._base.errors import TraceError
from primir._native import Node
from primir._tracing import arrays
from primir._tracing.conditions import is_of_inputs, size_for
from primir._tracing.counted import Counted
from primir._tracing.size import Size, list_of, maximum
from primir._tracing.trace import Trace, current
from primir._tracing.value import Value, value_of


def _trace() -> Trace:
    assert current.trace is not None
    return current.trace


def _value(node: Node, sources: Sequence[Value] = ()) -> Value:
    """It cannot be read after an assignment to one of the `sources`, which the list would show."""
    value = value_of(_trace().frontend.wrap(_trace().scope, node))
    assert value is not None
    _trace().aliases.join(value, sources)
    return value


class Layout(NamedTuple):
    """The items are stacked. If they differ on one axis, that comes first and they are concatenated along it."""

    dtype: Type
    sizes: tuple[int | str | None, ...]
    """Formulas of the inputs' sizes, or None where the items differ."""

    @property
    def axis(self) -> int | None:
        return self.sizes.index(None) if None in self.sizes else None

    @staticmethod
    def of(item: object) -> "Layout":
        if (value := value_of(item)) is None:
            raise TraceError(
                f"a list whose length is known only when the model runs cannot hold a {item.__class__.__name__}\n"
                "fill one list for each tensor"
            )
        sizes = value.shape if value._node is None else value._scope.draft.shape(value._node)  # Its scope may be over.
        if sizes is None:
            value._refuse_unknown_rank()
        texts = (size if type(size) is int else str(size) for size in sizes or ())
        return Layout(value.dtype, tuple(x if is_of_inputs(str(x), _trace()) else None for x in texts))

    def beside(self, other: "Layout") -> "Layout":
        sizes = tuple(a if a == b else None for a, b in zip(self.sizes, other.sizes, strict=False))
        if self.dtype is not other.dtype or len(self.sizes) != len(other.sizes) or sizes.count(None) > 1:
            held = self if self == other else f"both {self} and {other}"
            raise TraceError(
                f"a list whose length is known only when the model runs cannot hold {held}\n"
                "its tensors must have one dtype and rank, and may differ on one axis"
            )
        return Layout(self.dtype, sizes)

    def __str__(self) -> str:
        return f"{self.dtype.name}[{', '.join('?' if size is None else str(size) for size in self.sizes)}]"


def common_layout(*lists: Any) -> Layout:
    layouts = [y for x in lists for y in ([x.layout] if type(x) is Collected else map(Layout.of, x))]
    return functools.reduce(Layout.beside, layouts, layouts[0])


def _rows(stacked: Value, layout: Layout) -> Node:
    trace, axis = _trace(), layout.axis
    if axis is None:
        return stacked._node_in(trace)
    count, *sizes = stacked.shape
    order = (0, axis + 1, *(i + 1 for i in range(len(sizes)) if i != axis))
    shape = [count * sizes.pop(axis), *sizes]
    return trace.apply("Reshape", [trace.apply("Transpose", [stacked._node_in(trace), order]), list_of(trace, shape)])


def packed(layout: Layout, *lists: Any) -> Node:
    trace, nodes = _trace(), []
    for items in lists:
        if type(items) is Collected:
            nodes.append(items.whole._node_in(trace) if items.layout == layout else _rows(items.whole, layout))
            continue
        for item in tensors_in(items):
            nodes.append(_rows(_value(trace.apply("onnx.Unsqueeze", [item._node_in(trace), (0,)])), layout))
    if nodes:
        return trace.apply("Concat", nodes) if nodes[1:] else nodes[0]
    sizes = [maximum(size_for(size, trace), 0) for size in layout.sizes if size is not None]
    return value_of(arrays.filled([0, *sizes], 0, layout.dtype))._node_in(trace)  # type: ignore[union-attr]


def tensors_in(items: Any) -> list[Value]:
    return [items.whole] if type(items) is Collected else [x for x in map(value_of, items) if x is not None]


class Collected(Counted):
    def __init__(self, node: Node, layout: Layout, kind: type, sources: Sequence[Any]) -> None:
        """Its `length` is None if the items differ."""
        self.layout = layout
        self.whole = _value(node, [x for items in sources for x in tensors_in(items)])
        super().__init__(self.whole.shape[0] if layout.axis is None else None, self._item, kind)

    def _item(self, index: Any) -> Any:
        trace, place = _trace(), index._as_scalar() if isinstance(index, Size) else index
        if self.layout.axis is not None:
            self.refuse()
        item = trace.frontend.wrap(trace.scope, trace.apply("Gather", [self.whole._node_in(trace), place, 0]))
        trace.aliases.join(value_of(item), [self.whole])
        return item

    def known_length(self) -> Any:
        return self.refuse() if self.length is None else self.length

    def _joined(self, *lists: Any) -> Any:
        if not all(isinstance(items, self.kind) for items in lists):
            return NotImplemented
        layout = common_layout(*lists)
        return Collected(packed(layout, *lists), layout, self.kind, lists)

    def __add__(self, other: Any) -> Any:
        return self._joined(self, other) if type(other) is not self.kind or other else self

    def __radd__(self, other: Any) -> Any:
        return self._joined(other, self)

    def with_rows(self, rows: Any) -> "Collected":
        """Tells the graph what the first size of `whole` is."""
        trace = _trace()
        node = trace.apply("Reshape", [self.whole._node_in(trace), list_of(trace, [rows, *self.whole.shape[1:]])])
        return Collected(node, self.layout, self.kind, [self])

    def refuse(self) -> NoReturn:
        if self.layout.axis is None:
            super().refuse()
        raise TraceError(
            f"the tensors in this list may differ on axis {self.layout.axis}, and their number is not known until the "
            "model runs\nthey can only be concatenated along that axis"
        )


def rows_in(items: Any, layout: Layout) -> Any:
    """The first size of what `packed` gives."""
    if type(items) is Collected:
        is_same = items.layout.axis == layout.axis
        return items.whole.shape[0] * (1 if is_same else items.whole.shape[layout.axis + 1])  # type: ignore[operator]
    return sum(1 if layout.axis is None else x.shape[layout.axis] for x in tensors_in(items))
