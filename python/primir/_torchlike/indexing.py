"""Reading and writing the elements that indices or masks choose."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from primir._base import dtype as dtypes
from primir._base.errors import DTypeError, ShapeError, UnsupportedError
from primir._tensors.apply import apply, as_tensor
from primir._tensors.tensor import Tensor
from primir._torchlike.arithmetic import mul
from primir._torchlike.operands import Operand, copy_of, needs_one_dtype, needs_rank, needs_shape, position, promoted
from primir._torchlike.shapes import atleast_1d, broadcast_shapes, broadcast_tensors
from primir._tracing.size import Size, Test, any_of, minimum, proves, require
from primir._tracing.value import as_integer
from primir.ops import _names as ops

__all__ = [
    "argwhere", "gather", "index_add", "index_copy", "index_fill", "index_put", "index_select", "masked_fill",
    "masked_scatter", "masked_select", "nonzero", "repeat_interleave", "scatter", "scatter_add", "scatter_reduce",
    "take", "take_along_dim", "where",
]  # fmt: skip

_WHOLE = slice(None)
_REDUCTIONS = {"sum": "add", "add": "add", "prod": "mul", "multiply": "mul", "amax": "max", "amin": "min"}


def _entry(item: Any) -> Any:
    if isinstance(item, slice) and item.step is not None:
        require(as_integer(item.step) > 0, f"the step of a slice must be positive, but is {item.step}")
    if isinstance(item, Tensor) and item.dtype is dtypes.uint8:
        return as_tensor(item, dtypes.bool_)
    if isinstance(item, Tensor) and item.dtype.is_integer and item._sizes() == ():
        return item.item()
    return item


def _is_integer(entry: object) -> bool:
    return isinstance(entry, int | np.integer) and not isinstance(entry, bool)


def _is_basic(entry: object) -> bool:
    return entry is None or entry is ... or isinstance(entry, slice) or _is_integer(entry)


def _narrowed(x: Tensor, index: Any) -> tuple[Tensor, tuple[Any, ...]]:
    """Unlike NumPy, PyTorch applies the integers first, so they do not decide where the tensors' axes go."""
    if isinstance(index, list) and len(index) < 32 and not all(isinstance(e, int | np.integer) for e in index):
        index = tuple(index)
    entries = tuple(map(_entry, index if isinstance(index, tuple) else (index,)))
    if all(map(_is_basic, entries)) or not any(map(_is_integer, entries)):
        return x, entries
    first: list[Any] = []
    for entry in entries:
        if _is_integer(entry) or entry is ...:
            first.append(entry)
        elif entry is not None:
            chooser = None if isinstance(entry, slice) else as_tensor(entry)
            first += [_WHOLE] * (chooser.ndim if chooser is not None and chooser.dtype is dtypes.bool_ else 1)
    return x._shared_part(tuple(first)), tuple(entry for entry in entries if not _is_integer(entry))


def _note_lengths(x: Tensor, entries: tuple[Any, ...], part: Tensor) -> None:
    """The rule of a slice does not follow the counter of a loop, but the trace does."""
    spread = x.ndim - sum(entry is not None and entry is not ... for entry in entries)
    lengths, sizes = iter(x.shape), iter(part.shape)
    for entry in (each for given in entries for each in ([_WHOLE] * spread if given is ... else [given])):
        length = 1 if entry is None else next(lengths)
        size = 1 if _is_integer(entry) else next(sizes)
        if isinstance(entry, slice) and entry.step is None and entry.start is not None and entry.stop is not None:
            start, stop = as_integer(entry.start), as_integer(entry.stop)
            if all(map(proves, (start >= 0, start <= length, start <= stop))):
                fact = size == minimum(stop - start, length - start)
                if isinstance(fact, Test):
                    fact.assume_in(fact._trace().scope)


def getitem(input: Tensor, index: Any) -> Tensor:
    x, entries = _narrowed(input, index)
    if not all(map(_is_basic, entries)):
        return x[entries]
    part = x._shared_part(entries)
    if any(isinstance(e, slice) and isinstance(e.start, Size) and e.start._formula.depends_on_data for e in entries):
        _note_lengths(x, entries, part)
    return part


def setitem(input: Tensor, index: Any, value: Operand) -> None:
    x, entries = _narrowed(input, index)
    if isinstance(value, Tensor) and value.ndim and not all(map(_is_basic, entries)):
        needs_one_dtype(input, value)
    x[entries] = value


def _mask(mask: Tensor) -> Tensor:
    if mask.dtype is not dtypes.bool_:
        raise DTypeError(f"the mask must hold bools, but is {mask._type_text()}")
    return mask


def as_index(index: Tensor) -> Tensor:
    if index.dtype not in (dtypes.int64, dtypes.int32):
        raise DTypeError(f"indices must be int64 or int32, but are {index._type_text()}")
    return index


def where(condition: Tensor, input: Operand | None = None, other: Operand | None = None) -> Any:
    if input is None and other is None:
        return nonzero(condition, as_tuple=True)
    chooser = as_tensor(condition, dtypes.bool_) if condition.dtype is dtypes.uint8 else _mask(condition)
    return apply("Where", chooser, *promoted(input, other))


def masked_fill(input: Tensor, mask: Tensor, value: Operand) -> Tensor:
    filler = as_tensor(value, input.dtype)
    needs_rank(filler, 0, name="the value")
    return apply("Where", _mask(mask), filler, input)


def masked_select(input: Tensor, mask: Tensor) -> Tensor:
    x, chosen = broadcast_tensors(input, _mask(mask))
    return apply("onnx.Compress", ops.ravel(x), ops.ravel(chosen), axis=0)


def masked_scatter(input: Tensor, mask: Tensor, source: Tensor) -> Tensor:
    needs_one_dtype(input, source)
    x, chosen = broadcast_tensors(input, _mask(mask))
    counts = as_tensor(ops.ravel(chosen), dtypes.int64)
    # Place 0 serves the elements that stay, so that a source which is too short is an index out of range.
    padded = apply("Concat", ops.zeros((1,), x.dtype), ops.ravel(source))
    taken = apply("Gather", padded, mul(apply("CumSum", counts, 0), counts), 0)
    return apply("Where", chosen, apply("Reshape", taken, x.shape), x)


def nonzero(input: Tensor, *, as_tuple: bool = False) -> Any:
    places = apply("onnx.NonZero", atleast_1d(input))
    if as_tuple:
        return tuple(places[axis] for axis in range(input.ndim or 1))
    return apply("Transpose", places if input.ndim else places[:0], (1, 0))


def argwhere(input: Tensor) -> Tensor:
    return nonzero(input)  # type: ignore[no-any-return]


def index_select(input: Tensor, dim: int, index: Tensor) -> Tensor:
    needs_rank(as_index(index), 0, 1, name="the index")
    taken = apply("Gather", atleast_1d(input), atleast_1d(index), position(dim, input.ndim))
    return taken if input.ndim else apply("Reshape", taken, ())


def take(input: Tensor, index: Tensor) -> Tensor:
    return apply("Gather", ops.ravel(input), as_index(index), 0)


def _cut_to(x: Tensor, shape: Sequence[int], axis: int | None, name: str) -> Tensor:
    """An index may be smaller than the tensors that it goes with."""
    message = f"the index must be no larger than {name}, {x._type_text()}, but has the shape {list(shape)}"
    require(x.ndim == len(shape), message)
    cuts = {i: size for i, size in enumerate(shape) if i != axis and not proves(size == x.shape[i])}
    for i, size in cuts.items():
        require(any_of([size <= x.shape[i], *(other == 0 for other in shape)]), message)
    return apply("onnx.Slice", x, [0] * len(cuts), list(cuts.values()), list(cuts)) if cuts else x


def gather(input: Tensor, dim: int, index: Tensor, *, sparse_grad: bool = False) -> Tensor:
    axis, places = position(dim, input.ndim), atleast_1d(as_index(index))
    taken = apply("onnx.GatherElements", _cut_to(atleast_1d(input), places.shape, axis, "the input"), places, axis=axis)
    return taken if index.ndim else apply("Reshape", taken, ())


def take_along_dim(input: Tensor, indices: Tensor, dim: int | None = None) -> Tensor:
    if dim is None:
        return take(input, ops.ravel(indices))
    needs_rank(indices, input.ndim, name="the indices")
    axis = position(dim, input.ndim)
    shape = broadcast_shapes(*((*x.shape[:axis], 1, *x.shape[axis + 1 :]) for x in (input, indices)))
    return gather(apply("onnx.Expand", input, shape), axis, apply("onnx.Expand", indices, shape))


def _scattered(input: Tensor, dim: int, index: Tensor, source: Operand, reduction: str) -> Tensor:
    axis, places = position(dim, input.ndim), atleast_1d(as_index(index))
    if isinstance(source, Tensor):
        needs_one_dtype(input, source)
        updates = _cut_to(atleast_1d(source), places.shape, None, "the source")
    else:
        updates = ops.fill(input.dtype, places.shape, source)
    result = apply("onnx.ScatterElements", atleast_1d(input), places, updates, axis=axis, reduction=reduction)
    return result if input.ndim else apply("Reshape", result, ())


def _reduction(name: str) -> str:
    if name not in _REDUCTIONS:
        raise UnsupportedError(f"the reduction {name!r} is not supported")
    return _REDUCTIONS[name]


def scatter(
    input: Tensor, dim: int, index: Tensor, src: Any = None, *, value: Any = None, reduce: str | None = None
) -> Tensor:
    return _scattered(input, dim, index, value if src is None else src, _reduction(reduce) if reduce else "none")


def scatter_add(input: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    return _scattered(input, dim, index, src, "add")


def scatter_reduce(
    input: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str, *, include_self: bool = True
) -> Tensor:
    reduction = _reduction(reduce)
    if not include_self:
        input = scatter(input, dim, index, {"add": 0, "mul": 1}.get(reduction, src))
    return _scattered(input, dim, index, src, reduction)


def _along(input: Tensor, dim: int, index: Tensor, source: Operand, reduction: str) -> Tensor:
    """Scatters whole slices."""
    needs_rank(as_index(index), 0, 1, name="the index")
    axis, shape = position(dim, input.ndim), list(atleast_1d(input).shape)
    shape[axis] = index.size
    if isinstance(source, Tensor):
        needs_shape(atleast_1d(source), shape, "the source")
    line = apply("Reshape", index, [size if i == axis else 1 for i, size in enumerate(shape)])
    return _scattered(input, axis, apply("onnx.Expand", line, shape), source, reduction)


def index_add(input: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: float = 1) -> Tensor:
    return _along(input, dim, index, source if proves(alpha == 1) else mul(source, Tensor(alpha, source.dtype)), "add")


def index_copy(input: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
    return _along(input, dim, index, source, "none")


def index_fill(input: Tensor, dim: int, index: Tensor, value: Operand) -> Tensor:
    return _along(input, dim, index, value.item() if isinstance(value, Tensor) else value, "none")


def index_put(input: Tensor, indices: Sequence[Tensor], values: Tensor, accumulate: bool = False) -> Tensor:
    if not accumulate:
        setitem(result := copy_of(input), tuple(indices), values)
        return result
    places = getitem(apply("Reshape", ops.arange(input.size), input.shape), tuple(indices))
    flat = scatter_add(ops.ravel(input), 0, ops.ravel(places), ops.ravel(ops.broadcast_to(values, places.shape)))
    return apply("Reshape", flat, input.shape)


def repeat_interleave(
    input: Tensor, repeats: int | Tensor | None = None, dim: int | None = None, *, output_size: int | None = None
) -> Tensor:
    if repeats is None:
        input, repeats = ops.arange(input.size, dtype=input.dtype), input
    x, axis = (ops.ravel(input), 0) if dim is None else (input, position(dim, input.ndim))
    if not x.ndim:
        raise ShapeError("a tensor of rank 0 has no dim to repeat")
    if not isinstance(repeats, Tensor) or repeats._sizes() in ((), (1,)):
        return ops.repeat_elements(x, as_integer(repeats), axis)
    needs_shape(as_index(repeats), (x.shape[axis],), "repeats")
    total = ops.sum(repeats).item() if output_size is None else output_size
    passed = ops.greater_equal(ops.expand_dims(ops.arange(total), 1), apply("CumSum", repeats, 0))
    return apply("Gather", x, ops.sum(as_tensor(passed, dtypes.int64), 1), axis)
