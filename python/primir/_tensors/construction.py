"""How a tensor is made from data, from an initializer, or as a placeholder."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from primir._base import dtype as dtypes
from primir._base.arrays import readable
from primir._base.dtype import Type, pytype_to_dtype
from primir._base.errors import DTypeError, ShapeError, TraceError, UsageError
from primir._native import Node
from primir._tracing.size import Real, Symbolic
from primir._tracing.symbol import Symbol
from primir._tracing.trace import Trace, current
from primir._tracing.value import Fill, Value

_NARROWED: dict[object, Type] = {np.dtype("float64"): dtypes.float32, np.dtype("complex128"): dtypes.complex64}


class Fills(Protocol):
    """An initializer."""

    def _deferred(self) -> Fill: ...


def _holds_traced(data: object) -> bool:
    if isinstance(data, list | tuple):
        return any(map(_holds_traced, data))
    return isinstance(data, Symbolic) or (isinstance(data, Value) and data._is_traced())


class Constructed(Value):
    def __init__(
        self,
        input_data: object = None,
        dtype: Type | None = None,
        shape: Sequence[int | Symbol | None] | int | None = None,
        init: Fills | None = None,
    ) -> None:
        """A tensor of `input_data`, which is copied; or one of `dtype` and `shape` that `init` fills on first use.

        An array keeps its dtype, Python floats give float32 and ints int64. With None or a `Symbol` in `shape`, or with
        a dtype alone, it is a placeholder that declares an input.
        """
        self._note_trace()
        if input_data is None:
            self._declare(dtype, shape, init)
        elif init is not None:
            raise UsageError("a Tensor takes either data or an initializer, not both")
        elif current.trace is not None and _holds_traced(input_data):
            node = self._node_of_data(current.trace, input_data, dtype and pytype_to_dtype(dtype))
            self._set_node(current.trace.scope, node)
        elif isinstance(input_data, Value) and (fill := input_data._fill) and dtype in (None, input_data._dtype):
            self._dtype, self._shape, self._fill = input_data._dtype, input_data._shape, fill
        else:
            self._set_array(self._array_of_data(input_data, dtype))

    def _declare(self, dtype: Type | None, shape: Any, init: Fills | None) -> None:
        if dtype is None:
            raise UsageError("a Tensor needs data, or else a dtype and a shape")
        self._dtype = pytype_to_dtype(dtype)
        sizes = None if shape is None else tuple(shape) if isinstance(shape, Sequence) else (shape,)
        if sizes is None or any(size is None or isinstance(size, Symbol) for size in sizes):
            if init is not None:
                raise UsageError(f"an initializer needs a shape of numbers, not {shape}")
            self._declared = sizes
            return
        if not all(hasattr(size, "__index__") and size >= 0 for size in sizes):
            raise ShapeError(f"the sizes of a tensor must be integers from 0 on, but are {sizes}")
        self._shape = tuple(map(int, sizes))
        self._fill = init._deferred() if init is not None else _leave_zero

    @staticmethod
    def _array_of_data(data: Any, dtype: Type | None) -> NDArray[Any]:
        try:
            array = np.array(data, order="C")
        except ValueError as error:
            if isinstance(error, TraceError):
                raise
            raise ShapeError(f"the data of a Tensor must be rectangular: {error}") from None
        if array.dtype.kind in "OUS":
            raise DTypeError(f"the data of a Tensor must be numbers, not {type(data).__name__} of {array.dtype.name}")
        if dtype is None and not isinstance(data, np.ndarray | np.generic | Value):
            dtype = _NARROWED.get(array.dtype)
        with np.errstate(all="ignore"):
            return readable("data", array if dtype is None else array.astype(pytype_to_dtype(dtype).numpy_dtype))

    @classmethod
    def _node_of_data(cls, trace: Trace, data: Any, dtype: Type | None) -> Node:
        if isinstance(data, list | tuple) and _holds_traced(data):
            items = [cls._node_of_data(trace, item, dtype) for item in data]
            common = dtypes.common_type([pytype_to_dtype(item.dtype) for item in items]).name
            rows = [trace.apply("onnx.Unsqueeze", [trace.apply("Cast", [item, common]), (0,)]) for item in items]
            return trace.apply("Concat", rows)
        if isinstance(data, Symbolic):
            node, dtype = data._as_scalar(), dtype or (dtypes.float32 if isinstance(data, Real) else None)
        elif isinstance(data, Value):
            node = data._node_in(trace)
        else:
            return Node.constant(cls._array_of_data(data, dtype))
        return node if dtype is None or dtype.name == node.dtype else trace.apply("Cast", [node, dtype.name])


def _leave_zero(array: NDArray[Any]) -> None:
    pass
