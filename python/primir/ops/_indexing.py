"""`x[index]` and `x[index] = value`, by NumPy's rules."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from primir._base import dtype as dtypes
from primir._base.errors import DTypeError, ShapeError
from primir._tensors.apply import apply, as_tensor
from primir._tensors.tensor import Tensor
from primir._tracing.size import Size, proves, require
from primir._tracing.value import as_integer
from primir.ops._casting import identity
from primir.ops._creation import arange
from primir.ops._gathering import as_indices, gather_nd
from primir.ops._joining import concat, stack, unstack
from primir.ops._reshaping import broadcast_to, expand_dims, moveaxis, require_broadcast, reshape
from primir.ops._slicing import BEYOND_ANY_AXIS, strided_slice

_WHOLE = slice(None)


class Index(NamedTuple):
    """An index that has been checked against a rank."""

    entries: list[Any]
    """None, slices, integers, and tensors of integers or bools. There is no `...`, and no whole slice at the end."""
    is_adjacent: bool
    """Whether nothing was written between the tensors and integers, so that the axes they give stay in place."""

    @property
    def is_basic(self) -> bool:
        return not any(isinstance(entry, Tensor) for entry in self.entries)


def _bound(value: object) -> Any:
    bound = None if value is None else as_integer(value)
    return max(-BEYOND_ANY_AXIS, min(bound, BEYOND_ANY_AXIS)) if type(bound) is int else bound


def _entry(item: Any) -> Any:
    if item is None or item is ...:
        return item
    if isinstance(item, slice):
        start, stop, step = map(_bound, (item.start, item.stop, item.step))
        step = None if proves(step == 1) else step
        start = None if step is None and type(start) is int and start == 0 else start
        return _WHOLE if start is None and stop is None and step is None else slice(start, stop, step)
    if isinstance(item, bool | np.bool_ | Tensor | np.ndarray | list | tuple | range):
        item = list(item) if isinstance(item, range) else item
        tensor = as_tensor(item)
        if isinstance(item, list | tuple) and proves(tensor.size == 0):
            return as_tensor(tensor, dtypes.int64)
        return tensor if tensor.dtype is dtypes.bool_ else as_indices(tensor)
    if isinstance(item, int | np.integer):
        return _bound(item)
    raise DTypeError(
        f"an index must be an integer, a slice, None, ..., or a tensor or list of integers or bools, but is {item!r}"
    )


def _is_mask(entry: object) -> bool:
    return isinstance(entry, Tensor) and entry.dtype is dtypes.bool_


def _axes_taken(entries: Sequence[Any]) -> int:
    return sum(entry.ndim if _is_mask(entry) else entry is not None and entry is not ... for entry in entries)


def parse(x: Tensor, written: object) -> Index:
    entries = [_entry(item) for item in (written if isinstance(written, tuple) else (written,))]
    taken = _axes_taken(entries)
    if taken > x.ndim:
        raise ShapeError(f"{taken} axes are indexed, but {x._type_text()} has only {x.ndim}")
    picks = [i for i, entry in enumerate(entries) if isinstance(entry, Tensor | int)]
    gaps = [i for i, entry in enumerate(entries) if entry is ...]
    if len(gaps) > 1:
        raise ShapeError(f"an index may have one ..., but has {len(gaps)}")
    if gaps:
        entries[gaps[0] : gaps[0] + 1] = [_WHOLE] * (x.ndim - taken)
    while entries and entries[-1] is _WHOLE:
        entries.pop()
    return Index(entries, not picks or picks[-1] - picks[0] < len(picks))


def _onnx_bounds(part: slice) -> tuple[int, int, int] | None:
    """None if it may run backwards from before the axis, where ONNX and Python disagree."""
    start, stop, step = part.start, part.stop, 1 if part.step is None else part.step
    if proves(step > 0):
        return 0 if start is None else start, BEYOND_ANY_AXIS if stop is None else stop, step
    if proves(step < 0) and (start is None or proves(start >= -1)):
        return -1 if start is None else start, -BEYOND_ANY_AXIS if stop is None else stop, step
    return None


def _read_basic(x: Tensor, entries: Sequence[Any]) -> Tensor:
    """One node. The ops that are tried first are those that keep track of the values in small tensors."""
    used = {i: entry for i, entry in enumerate(entries) if entry is not _WHOLE}
    if not used:
        return x
    if all(entry is None for entry in used.values()):
        return expand_dims(x, list(used))
    if len(used) == 1 and isinstance(entries[axis := next(iter(used))], int):
        return apply("Gather", x, entries[axis], axis)
    bounds = [_onnx_bounds(entry) if isinstance(entry, slice) else None for entry in used.values()]
    if all(bounds):
        starts, stops, steps = zip(*filter(None, bounds), strict=True)
        return apply("onnx.Slice", x, starts, stops, list(used), steps)

    slices = [e if isinstance(e, slice) else slice(0 if e is None else e, 0) for e in entries]
    return strided_slice(
        x,
        [0 if s.start is None else s.start for s in slices],
        [0 if s.stop is None else s.stop for s in slices],
        [1 if s.step is None else s.step for s in slices],
        begin_mask=sum((s.start is None) << i for i, s in enumerate(slices)),
        end_mask=sum((s.stop is None) << i for i, s in enumerate(slices)),
        new_axis_mask=sum((entry is None) << i for i, entry in enumerate(entries)),
        shrink_axis_mask=sum(isinstance(entry, int) << i for i, entry in enumerate(entries)),
    )


def _require_fit(mask: Tensor, sizes: Sequence[int]) -> None:
    message = f"a mask must have the sizes [{', '.join(map(str, sizes))}] of its axes, but is {mask._type_text()}"
    for own, size in zip(mask.shape, sizes, strict=True):
        require(own == size, message)


def _coordinates(mask: Tensor) -> Sequence[Tensor]:
    """A vector for each axis. Their length is a number if the mask is a constant."""
    if not mask._is_traced():
        return [Tensor(vector) for vector in np.nonzero(np.atleast_1d(mask._values()))]
    return unstack(apply("onnx.NonZero", mask if mask.ndim else expand_dims(mask, 0)))


def _rows(indices: Sequence[Tensor]) -> Tensor:
    """The indices broadcast together, and side by side along a new last axis."""
    indices = [as_tensor(x, dtypes.int64) for x in indices]
    widest = indices[0]
    for other in indices[1:]:
        if not _has_shape(other, widest.shape):
            widest = apply("onnx.Expand", widest, other.shape)
    shape = widest.shape
    return stack([x if _has_shape(x, shape) else apply("onnx.Expand", x, shape) for x in indices], -1)


def _has_shape(x: Tensor, shape: Sequence[int]) -> bool:
    return x.ndim == len(shape) and all(proves(a == b) for a, b in zip(x.shape, shape, strict=True))


def read(x: Tensor, index: Index) -> Tensor:
    """`x[index]`."""
    if index.is_basic:
        return _read_basic(x, index.entries) if index.entries else identity(x)

    # The basic entries are applied first. `picked` holds the tensors by the axes that they then index.
    basic: list[Any] = []
    picked: dict[int, Tensor] = {}
    place = None
    for entry in index.entries:
        axis = sum(not isinstance(earlier, int) for earlier in basic)
        if place is None and isinstance(entry, Tensor | int):
            place = axis if index.is_adjacent else 0
        if _is_mask(entry):
            _require_fit(entry, x.shape[_axes_taken(basic) :][: entry.ndim])
            picked.update(enumerate(_coordinates(entry), axis))
            basic += [_WHOLE] * entry.ndim or [None]
        elif isinstance(entry, Tensor):
            picked[axis] = entry
            basic.append(_WHOLE)
        else:
            basic.append(entry)
    assert place is not None
    x = _read_basic(x, basic)
    if len(picked) == 1:
        [(start, indices)] = picked.items()
        y, rank = apply("Gather", x, indices, start), indices.ndim
    else:
        rows = _rows(list(picked.values()))
        y, start, rank = gather_nd(_moved(x, list(picked), 0), rows), 0, rows.ndim - 1
    return _moved(y, range(start, start + rank), place)


def _moved(x: Tensor, axes: Sequence[int], place: int) -> Tensor:
    places = range(place, place + len(axes))
    return x if list(axes) == list(places) else moveaxis(x, axes, places)


def _fitted(value: Tensor, shape: Sequence[int]) -> Tensor:
    """`value` broadcast to `shape`, after dropping the leading axes of size 1 that it has too many."""
    extra = value.ndim - len(shape)
    if extra > 0 and not any(proves(size != 1) for size in value.shape[:extra]):
        value = apply("onnx.Squeeze", value, list(range(extra)))
    return value if _has_shape(value, shape) else broadcast_to(value, shape)


def _write_under_mask(x: Tensor, axis: int, mask: Tensor, value: Tensor) -> Tensor:
    """For a value that is the same at every position of the mask. No size depends on the data."""
    end = axis + mask.ndim
    _require_fit(mask, x.shape[axis:end])
    require_broadcast(value, x.shape[end:])
    return apply("Where", expand_dims(mask, range(mask.ndim, x.ndim - axis)), value, x)


def _write_run(x: Tensor, axis: int, run: range, values: Tensor) -> Tensor:
    """Replaces consecutive slices along an axis of static size."""
    before = [apply("onnx.Slice", x, (0,), (run.start,), (axis,))] if run.start else []
    after = [apply("onnx.Slice", x, (run.stop,), (BEYOND_ANY_AXIS,), (axis,))] if run.stop < x.shape[axis] else []
    return concat([*before, values, *after], axis)


def written(x: Tensor, index: Index, value: object) -> Tensor:
    """What `x` becomes by `x[index] = value`."""
    x = x if type(x) is Tensor else identity(x)  # `Cell.to_float` would convert a parameter.
    values, shape = as_tensor(value, x.dtype), x.shape
    if not index.entries:
        return _fitted(values, shape)

    *leading, last = index.entries
    axis = len(leading)
    if all(entry is _WHOLE for entry in leading) and last is not None:
        if _is_mask(last) and values.ndim <= x.ndim - axis - last.ndim:
            return _write_under_mask(x, axis, last, values)
        parts = (last.start, last.stop, last.step) if isinstance(last, slice) else (last,)
        if all(part is None or type(part) is int for part in parts) and not isinstance(shape[axis], Size):
            size, before, after = shape[axis], shape[:axis], shape[axis + 1 :]
            if isinstance(last, int) and -size <= last < size:
                layer = expand_dims(_fitted(values, before + after), axis)
                return _write_run(x, axis, range(last % size, last % size + 1), layer)
            if isinstance(last, slice) and last.step is None and (run := range(size)[last]):
                return _write_run(x, axis, run, _fitted(values, (*before, len(run), *after)))

    # Indexing the numbers of the slices tells where each value goes.
    taken = _axes_taken(index.entries)
    count, rest = math.prod(shape[:taken]), shape[taken:]
    positions = read(reshape(arange(count), shape[:taken]), index)
    updates = _fitted(values, positions.shape + rest)
    return reshape(apply("onnx.ScatterND", reshape(x, (count, *rest)), expand_dims(positions, -1), updates), shape)
