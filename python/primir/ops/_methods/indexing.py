"""The methods of Tensor that read and write its parts."""

import contextlib
from collections.abc import Iterator
from typing import Any, cast

from numpy.typing import NDArray

from primir._base.errors import DTypeError, ModelError, ShapeError, ShapeIndexingError, TraceError
from primir._native import Node
from primir._tensors.apply import as_tensor, view_of
from primir._tensors.assignment import assign_traced, change, passes_gradient
from primir._tensors.modes import changed_modes, modes
from primir._tensors.moves import indexed_strides
from primir._tensors.precision import precision
from primir._tensors.tensor import Tensor
from primir._tensors.views import is_called_by_user, with_views
from primir._tracing.size import Size, require
from primir._tracing.trace import Trace, current
from primir._tracing.views import View
from primir.ops._index_errors import caught_as, error_class
from primir.ops._indexing import Index, parse, read, written


def _as_basic(index: Index) -> Index:
    """A tensor of rank 0 among slices picks as an integer does."""
    tensors = [entry for entry in index.entries if isinstance(entry, Tensor)]
    if not tensors or not all(x._sizes() == () and x.dtype.is_integer and not x._is_traced() for x in tensors):
        return index
    return index._replace(entries=[int(x) if isinstance(x, Tensor) else x for x in index.entries])


def _traced_part(trace: Trace, whole: Tensor, index: Index) -> Tensor:
    def on_nodes(function: Any) -> Any:
        def call(*nodes: Node) -> Node:
            first, *others = (Tensor._of_node(trace.scope, node) for node in nodes)
            with changed_modes(makes_views=False):
                return function(first, index, *others)._node_in(trace)  # type: ignore[no-any-return]

        return call

    before, modes.makes_views = modes.makes_views, False
    try:
        part = read(whole, index)
    finally:
        modes.makes_views = before
    if part.dtype is whole.dtype:  # `Cell.to_float` converts a parameter.
        part = Tensor._of_node(trace.scope, part._node_in(trace))
        part._take_from(
            View(trace, whole, on_nodes(read), on_nodes(written), lambda x: indexed_strides(x, index.entries))
        )
    return part


def part_of(whole: Tensor, index: Index) -> Tensor:
    """A view, for a basic index."""
    if (trace := current.trace) is not None:
        return _traced_part(trace, whole, index)
    part = read(whole, index) if passes_gradient(whole) or precision.float_type else None
    if part is not None and part.dtype is not whole.dtype:
        return part
    try:
        view = view_of(whole, whole._values()[*index.entries, ...])
    except (IndexError, ValueError):
        return read(whole, index)  # It words the error.
    if part is not None and passes_gradient(part):
        modes.tape.hold(view, part._slot())
    return view


def _assign(whole: Tensor, index: Index, value: object) -> None:
    if current.trace is not None:
        assign_traced(whole, lambda: written(whole, index, value))
        return
    values = as_tensor(value, whole.dtype)

    def write(array: NDArray[Any]) -> None:
        entries = (x._values() if isinstance(x, Tensor) else x for x in index.entries)
        if index.is_adjacent or index.is_basic:
            with contextlib.suppress(IndexError, ValueError, TypeError):
                array[*entries, ...] = values._values()
                return
        array[...] = written(whole, index, values)._values()  # It words the error, if there is one.

    change(whole, write, [values], lambda: written(whole, index, values))


def _read(whole: Tensor, index: object, gives_view: bool) -> Tensor:
    parsed = _as_basic(parse(whole, index))
    return part_of(whole, parsed) if parsed.is_basic and gives_view else read(whole, parsed)


def _is_guarded() -> bool:
    return current.trace is not None and bool(current.trace.handlers)


def _read_for_user(whole: Tensor, index: object, gives_view: bool, is_read: bool = True) -> Tensor:
    try:
        if not _is_guarded():
            return _read(whole, index, gives_view)
        with caught_as(error_class(whole, index, is_read)):
            return _read(whole, index, gives_view)
    except ModelError as error:
        # To whoever checks a model, an index of the wrong type stays a fault in its dtypes.
        if isinstance(error, ShapeError if current.trace and not _is_guarded() else ShapeError | DTypeError):
            cast(Any, error).__class__ = error_class(whole, index, is_read)  # It keeps its place and its operands.
        raise


def _first_index(length: Size) -> Iterator[int]:
    """Code may look at the first item alone, as the `ModelOutput` of transformers does to see what it is given."""
    message = (
        f"iterating over a tensor needs its length, but that is the symbolic size {length}\n"
        "index the tensor in a while loop, compute on all of it at once, or give the size a number"
    )
    require(length >= 1, message)
    yield 0
    raise TraceError(message)


class IndexMethods(Tensor):
    def __getitem__(self, index: object) -> Tensor:
        if is_called_by_user():
            return _read_for_user(self, index, modes.makes_views or not current.rebinds)
        try:
            return _read(self, index, modes.makes_views)
        except ShapeError as error:
            error.__class__ = ShapeIndexingError
            raise

    def _shared_part(self, index: object) -> Tensor:
        return with_views(self.__getitem__, index)  # type: ignore[no-any-return]

    def __setitem__(self, index: object, value: object) -> None:
        if _is_guarded():
            _read_for_user(self, index, gives_view=False, is_read=False)
        try:
            _assign(self, parse(self, index), value)
        except (ShapeError, DTypeError) as error:
            try:
                _read_for_user(self, index, gives_view=False, is_read=False)
            except ModelError as of_index:  # Otherwise the value is at fault.
                cast(Any, error).__class__ = type(of_index)
            raise error from None

    def __iter__(self) -> Iterator[Tensor]:
        length = self._length()
        take = self._shared_part if is_called_by_user() and not current.rebinds else self.__getitem__
        return (take(i) for i in (_first_index(length) if isinstance(length, Size) else range(length)))
