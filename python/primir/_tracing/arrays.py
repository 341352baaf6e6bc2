"""Tensors that stand in for NumPy's arrays where their sizes are symbolic."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from primir._base.dtype import Type, float64, int64, pytype_to_dtype
from primir._native import Node
from primir._tracing.size import Symbolic, list_of, require
from primir._tracing.trace import Trace, current
from primir._tracing.value import as_integer, value_of


def _converted(trace: Trace, node: Node, dtype: Type) -> Node:
    return node if node.dtype == dtype.name else trace.apply("Cast", [node, dtype.name])


def scalar(trace: Trace, number: Any, dtype: Type) -> Node:
    """A node of rank 0 for a plain or a symbolic number."""
    if isinstance(number, Symbolic):
        return _converted(trace, number._as_scalar(), dtype)
    with np.errstate(all="ignore"):
        return Node.constant(np.array(number).astype(dtype.numpy_dtype))


def filled(shape: Iterable[object], number: int, dtype: object) -> Any:
    trace, sizes = current.trace, tuple(map(as_integer, shape))
    assert trace is not None
    for size in sizes:
        require(size >= 0, f"the sizes of a tensor must not be negative, but are {sizes}")
    element = np.full(1, number, pytype_to_dtype(dtype or float64).numpy_dtype)
    node = trace.apply("onnx.Expand", [Node.constant(element.reshape(())), list_of(trace, sizes)])
    return trace.frontend.wrap(trace.scope, node)


def arange(*given: Any, dtype: object = None) -> Any:
    trace = current.trace
    assert trace is not None
    numbers = [x if (value := value_of(x)) is None else value.item() for x in given]
    bounds = (0, *numbers, 1) if len(numbers) == 1 else (*numbers, 1)[:3]
    require(bounds[2] != 0, "the step must not be 0")
    natural = int64 if all(isinstance(bound, int | np.integer) for bound in bounds) else float64
    node = trace.apply("onnx.Range", [scalar(trace, bound, natural) for bound in bounds])
    return trace.frontend.wrap(trace.scope, _converted(trace, node, pytype_to_dtype(dtype or natural)))
