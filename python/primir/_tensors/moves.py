"""The ops whose results can be views: on an array as NumPy's views, and under a trace as the tracer's."""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from primir._base.errors import TraceError
from primir._native import Node
from primir._tracing.size import proves
from primir._tracing.trace import Trace
from primir._tracing.value import Value
from primir._tracing.views import Strides, View, reshaped_like

_RESHAPES = {"Reshape", "onnx.Flatten", "onnx.Squeeze", "onnx.Unsqueeze"}
MOVES = {*_RESHAPES, "StopGradient", "Transpose", "onnx.Expand", "onnx.Slice", "onnx.Split", "Gather"}
_WHOLE = slice(None)


def _numbers(operand: Any) -> Any:
    return tuple(operand.tolist()) if isinstance(operand, np.ndarray) else operand


def _permutation(rank: int, given: Sequence[Any]) -> list[int]:
    return [axis % rank for axis in given[0]] if given else list(reversed(range(rank)))


def _along(rank: int, axis: int, entry: object) -> list[Any]:
    return [*[_WHOLE] * range(rank)[axis], entry]


def _indices(op: str, shape: Sequence[int], given: Sequence[Any], attrs: Mapping[str, Any]) -> list[list[Any]]:
    """For each result of an op that cuts, the basic index that gives it."""
    if op == "Gather":
        return [_along(len(shape), given[1], given[0])]
    if op == "onnx.Split":
        axis, count = attrs.get("axis") or 0, attrs["result_count"]
        ends = list(accumulate(given[0] if given else [shape[axis] // count] * count))
        if type(ends[-1]) is int and (ends[-1] != shape[axis] or (given and min(given[0]) < 0)):
            raise ValueError
        return [_along(len(shape), axis, slice(*bounds)) for bounds in zip([0, *ends], ends, strict=False)]
    entries = [_WHOLE] * len(shape)
    starts, stops, axes, steps = (*given, None, None)[:4]
    for i, axis in enumerate(range(len(starts)) if axes is None else axes):
        entries[axis] = slice(starts[i], stops[i], None if steps is None else steps[i])
    return [entries]


def array_views(op: str, array: NDArray[Any], operands: Sequence[Any], attrs: Mapping[str, Any]) -> list[Any] | None:
    """None where the op must run, if only to word its error."""
    try:
        if op == "Gather" and type(operands[0]) is not int:
            return None
        given = [_numbers(operand) for operand in operands if operand is not None]
        if op == "StopGradient":
            return [array[...]]
        if op == "Reshape":
            return [array.reshape(given[0])] if min(given[0], default=0) >= -1 else None
        if op == "onnx.Flatten":
            return None if attrs or not array.ndim else [array.reshape(len(array), math.prod(array.shape[1:]))]
        if op in _RESHAPES:
            return [(np.squeeze if op == "onnx.Squeeze" else np.expand_dims)(array, *given)]
        if op == "Transpose":
            return [array.transpose(*given)]
        if op == "onnx.Expand":
            spread = np.broadcast_to(array, given[0])
            spread.flags.writeable = array.flags.writeable
            return [spread]
        if op == "onnx.Slice" and (len(given) < len(operands) or min(given[3] if given[3:] else (1,), default=1) < 1):
            return None
        return [array[*entries, ...] for entries in _indices(op, array.shape, given, attrs)]
    except (ValueError, IndexError, TypeError, OverflowError):
        return None


def indexed_strides(strides: Strides, entries: Sequence[Any]) -> Strides:
    remaining, result = iter(strides), []
    for entry in entries:
        stride = 1 if entry is None else next(remaining)
        if entry is None or isinstance(entry, slice):
            result.append(stride if entry is None or entry.step is None else stride * entry.step)
    return [*result, *remaining]


def _refuse_broadcast(whole: Node, part: Node) -> Node:
    raise TraceError("this assigns to a broadcast view, whose elements share their places\nassign to a copy of it")


def node_view(
    trace: Trace, op: str, parent: Value, result: Value, read: Callable[[Node], Node], details: tuple[Any, ...]
) -> View | None:
    """`details` are the op's other operands, its attributes, and the number of the result."""
    given, attrs, position = details
    if op in _RESHAPES:
        return View(trace, parent, read, lambda _, part: reshaped_like(trace, parent, part))
    if op == "StopGradient":
        return View(trace, parent, read, lambda _, part: part, list)
    if op == "Transpose":
        if given and not all(type(axis) is int for axis in given[0]):
            return None
        order = _permutation(parent.ndim, given)

        def back(whole: Node, part: Node) -> Node:
            return trace.apply("Transpose", [part, tuple(map(order.index, range(len(order))))])

        return View(trace, parent, read, back, lambda strides: [strides[axis] for axis in order])
    if op == "onnx.Expand":

        def spread(strides: Strides) -> Strides:
            pairs = zip(parent.shape[::-1], result.shape[::-1], strides[::-1], strict=False)
            own = [stride if proves(size == new) else 0 for size, new, stride in pairs]
            return [*[0] * (result.ndim - len(own)), *reversed(own)]

        def write(whole: Node, part: Node) -> Node:
            return (
                reshaped_like(trace, parent, part)
                if proves(parent.size == result.size)
                else _refuse_broadcast(whole, part)
            )

        return View(trace, parent, read, write, spread)
    if op == "Gather" and not isinstance(given[0], int):
        return None
    return View(
        trace, parent, read, None, lambda x: indexed_strides(x, _indices(op, parent.shape, given, attrs)[position])
    )
