"""Gives a fault in an index the class that it has in MindSpore, so that the same handlers catch it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from primir._base import dtype as dtypes
from primir._base.errors import DTypeError, GatheringError, IndexingError, ModelError, ShapeError
from primir._tensors.tensor import Tensor
from primir._tracing.trace import current


def error_class(x: Tensor, index: object, is_read: bool) -> type[ModelError]:
    entries = index if isinstance(index, tuple) else (index,)
    arrays = [np.asarray(e) for e in entries if isinstance(e, np.ndarray | list) and _is_regular(e)]
    tensors = [entry for entry in entries if isinstance(entry, Tensor)]
    bounds = [bound for e in entries if type(e) is slice for bound in (e.start, e.stop, e.step)]
    if x._sizes() == () or any(array.dtype.kind == "f" and array.size for array in arrays):
        return DTypeError
    if any(isinstance(bound, float) for bound in bounds):
        return GatheringError
    if (
        any(type(entry) is slice and type(entry.step) is int and entry.step == 0 for entry in entries)
        or any(array.dtype == bool for array in arrays)
        or any(tensor.dtype is dtypes.bool_ for tensor in tensors)
        or not _may_broadcast([*(array.shape for array in arrays), *(tensor._sizes() or () for tensor in tensors)])
    ):
        return ShapeError
    if not tensors or sum(entry is not None and entry is not ... for entry in entries) > x.ndim:
        return IndexingError
    return GatheringError if is_read else ShapeError


def _is_regular(entry: Any) -> bool:
    return isinstance(entry, np.ndarray) or all(isinstance(item, int | float | np.generic) for item in entry)


def _may_broadcast(shapes: list[Any]) -> bool:
    try:
        np.broadcast_shapes(*(tuple(size if type(size) is int else 1 for size in shape) for shape in shapes))
    except ValueError:
        return False
    return True


@contextmanager
def caught_as(kind: type[ModelError]) -> Iterator[None]:
    """Makes the conditions of the ops inside a branch for just those handlers that would catch `kind`."""
    trace = current.trace
    assert trace is not None

    def translated(caught: Callable[[], Any]) -> Callable[[], Any]:
        return lambda: ShapeError if issubclass(kind, caught()) else ()

    outer, trace.handlers = trace.handlers, [*map(translated, trace.handlers)]
    try:
        yield
    finally:
        trace.handlers = outer
