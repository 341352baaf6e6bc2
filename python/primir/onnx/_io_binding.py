"""ONNX Runtime's values and bindings, which it has for keeping tensors on a device. Here they hold NumPy arrays."""

import ctypes
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from primir._base.arrays import dtype_named
from primir._base.errors import DTypeError, ShapeError, UnsupportedError, UsageError
from primir.onnx._metadata import element_name

__all__ = ["IOBinding", "OrtValue"]

# The position of a dtype is ONNX's number for it, less 1.
_ONNX_DTYPES = (
    *("float32", "uint8", "int8", "uint16", "int16", "int32", "int64", "object", "bool", "float16", "float64"),
    *("uint32", "uint64", "complex64", "complex128", "bfloat16"),
)


def _require_cpu(device_type: str) -> None:
    if device_type.lower() != "cpu":
        raise UnsupportedError(f"primir keeps tensors on the CPU, not on {device_type!r}")


def _dtype_of(element_type: Any) -> np.dtype[Any]:
    if element_type is None or (isinstance(element_type, int) and not 1 <= element_type <= len(_ONNX_DTYPES)):
        raise UsageError(f"the element type must be NumPy's or ONNX's for a common dtype, not {element_type!r}")
    return dtype_named(_ONNX_DTYPES[element_type - 1]) if isinstance(element_type, int) else np.dtype(element_type)


def _array_at(address: int, element_type: Any, shape: Sequence[int] | None) -> NDArray[Any]:
    dtype = _dtype_of(element_type)
    if shape is None or min(shape, default=0) < 0 or dtype.hasobject or (not address and 0 not in shape):
        raise UsageError("a buffer needs an address, a shape and a dtype of numbers")
    memory: Any = (
        (ctypes.c_char * (math.prod(shape) * dtype.itemsize)).from_address(address) if address else bytearray()
    )
    return np.ndarray(shape, dtype, memory)


class OrtValue:
    """An input or a result."""

    def __init__(self, held: Any) -> None:
        self._held = held

    @staticmethod
    def ortvalue_from_numpy(numpy_obj: NDArray[Any], /, device_type: str = "cpu", device_id: int = 0) -> "OrtValue":
        """Shares the array's memory."""
        _require_cpu(device_type)
        return OrtValue(np.asarray(numpy_obj, order="C"))

    @staticmethod
    def ortvalue_from_shape_and_type(
        shape: Sequence[int], element_type: Any, device_type: str = "cpu", device_id: int = 0
    ) -> "OrtValue":
        _require_cpu(device_type)
        return OrtValue(np.zeros(shape, _dtype_of(element_type)))

    @staticmethod
    def from_dlpack(data: Any, /) -> "OrtValue":
        return OrtValue(np.from_dlpack(data))

    def numpy(self) -> NDArray[Any]:
        if not isinstance(self._held, np.ndarray):
            raise UsageError("the value is no tensor")
        return self._held

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.numpy(), dtype) if copy else np.asarray(self.numpy(), dtype)

    def update_inplace(self, data: "NDArray[Any] | OrtValue") -> None:
        array, given = self.numpy(), np.asarray(data)
        if given.dtype != array.dtype:
            raise DTypeError(f"a value of {array.dtype} cannot take elements of {given.dtype}")
        if given.shape != array.shape:
            raise ShapeError(f"a value of the shape {[*array.shape]} cannot take one of {[*given.shape]}")
        array[...] = given

    def shape(self) -> list[int]:
        return [*self.numpy().shape]

    def data_type(self) -> str:
        dtype = self.numpy().dtype
        return f"tensor({'string' if dtype.kind in 'OSU' else element_name(dtype.name)})"

    def element_type(self) -> int:
        dtype = self.numpy().dtype
        return 1 + _ONNX_DTYPES.index("object" if dtype.kind in "SU" else dtype.name)

    def data_ptr(self) -> int:
        return self.numpy().ctypes.data

    def tensor_size_in_bytes(self) -> int:
        return self.numpy().nbytes

    def device_name(self) -> str:
        return "cpu"

    def has_value(self) -> bool:
        return self._held is not None

    def is_tensor(self) -> bool:
        return isinstance(self._held, np.ndarray)

    def is_tensor_sequence(self) -> bool:
        return isinstance(self._held, list) and all(isinstance(item, np.ndarray) for item in self._held)

    def is_sparse_tensor(self) -> bool:
        return False


class IOBinding:
    """Inputs and outputs that stay from one run to the next. A result is copied into the memory that is bound to it."""

    def __init__(self, session: object = None) -> None:
        self._inputs: dict[str, Any] = {}
        self._outputs: dict[str, OrtValue | None] = {}
        self._results: list[OrtValue] = []

    def bind_cpu_input(self, name: str, arr_on_cpu: NDArray[Any]) -> None:
        self._inputs[name] = arr_on_cpu

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        self._inputs[name] = ortvalue

    def bind_input(
        self, name: str, device_type: str, device_id: int, element_type: Any, shape: Sequence[int], buffer_ptr: int
    ) -> None:
        _require_cpu(device_type)
        self._inputs[name] = _array_at(buffer_ptr, element_type, shape)

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: Any = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        _require_cpu(device_type)
        self._outputs[name] = None if buffer_ptr is None else OrtValue(_array_at(buffer_ptr, element_type, shape))

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        self._outputs[name] = ortvalue

    def get_outputs(self) -> list[OrtValue]:
        """Those of the last run, in the order in which they were bound."""
        return [*self._results]

    def copy_outputs_to_cpu(self) -> list[Any]:
        return [value.numpy().copy() if value.is_tensor() else value._held for value in self._results]

    def clear_binding_inputs(self) -> None:
        self._inputs.clear()

    def clear_binding_outputs(self) -> None:
        self._outputs.clear()
        self._results = []

    def synchronize_inputs(self) -> None:
        """Nothing is ever under way."""

    def synchronize_outputs(self) -> None:
        """Nothing is ever under way."""

    def _store(self, results: list[Any]) -> None:
        stored = []
        for bound, result in zip(self._outputs.values(), results, strict=True):
            if bound is not None:
                bound.update_inplace(result)
            stored.append(OrtValue(result) if bound is None else bound)
        self._results = stored
