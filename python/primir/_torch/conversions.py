"""The methods and properties of a tensor that deal in PyTorch's own objects: devices, dtypes and shapes."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from primir._base import dtype as dtypes
from primir._base.dtype import Type
from primir._base.errors import TraceError, UnsupportedError
from primir._tensors.apply import as_tensor
from primir._tensors.tensor import Tensor
from primir._torch.sizes import Shape
from primir._torch.tensors import our_dtype
from primir._torchlike import creation, layout, methods, shapes
from primir._torchlike.operands import converted, position
from primir._tracing.trace import Trace

LEGACY_CLASSES = {
    "Float": dtypes.float32,
    "Double": dtypes.float64,
    "Half": dtypes.float16,
    "BFloat16": dtypes.bfloat16,
    "Long": dtypes.int64,
    "Int": dtypes.int32,
    "Short": dtypes.int16,
    "Char": dtypes.int8,
    "Byte": dtypes.uint8,
    "Bool": dtypes.bool_,
}
_LEGACY_NAMES = {f"torch.{name}Tensor": dtype for name, dtype in LEGACY_CLASSES.items()}


def _to(x: Tensor, *targets: Any, dtype: Type | None = None, copy: bool = False, **others: Any) -> Tensor:
    """Every device counts as the same one."""
    for target in (*targets, *others.values()):
        if isinstance(target, Tensor | Type):
            dtype = target.dtype if isinstance(target, Tensor) else target
        elif isinstance(target, type):
            dtype = our_dtype(target)
    flags = [target for target in targets if isinstance(target, bool)]
    return converted(x, dtype) if copy or any(flags[1:]) else as_tensor(x, dtype)


def _type(x: Tensor, dtype: Any = None) -> Any:
    if dtype is None:
        return next(name for name, own in _LEGACY_NAMES.items() if own is x.dtype)
    if isinstance(dtype, str):
        return as_tensor(x, _LEGACY_NAMES[dtype.replace(".cuda.", ".")])
    return as_tensor(x, dtype if isinstance(dtype, Type) else our_dtype(dtype.dtype))


def _size(x: Tensor, dim: int | None = None) -> Any:
    if dim is not None and not x.ndim:
        raise IndexError("a tensor of rank 0 has no dims")
    return Shape(x.shape) if dim is None else x.shape[position(dim, x.ndim)]


def legacy_tensor(dtype: Type, *given: Any) -> Tensor:
    """`torch.Tensor(2, 3)` takes sizes, and `torch.Tensor([2, 3])` elements."""
    if len(given) == 1 and not isinstance(given[0], int | torch.Size):
        return given[0] if isinstance(given[0], Tensor) else creation.tensor(given[0], dtype=dtype)
    return creation.empty(*given or (0,), dtype=dtype)


def from_numpy(array: Any) -> Tensor:
    """It follows assignments to the array, and cannot be assigned to."""
    if not isinstance(array, np.ndarray):  # A tensor stands for an array of symbolic sizes.
        return creation.tensor(array)
    shared = Tensor.__new__(_OfArray)
    shared._set_array(array)
    shared._is_exposed = True
    return shared


class _OfArray(Tensor):
    def _values(self) -> Any:
        return np.array(self._array, order="C")

    def _check_assignable(self, trace: Trace, directly: bool) -> None:
        raise TraceError("this would also change the NumPy array that the tensor is made from\nassign to a clone of it")


def ravel(x: Tensor) -> Tensor:
    """Unlike `reshape`, it copies whatever is not contiguous."""
    return shapes.ravel(methods.contiguous(x))


def _cast(dtype: Type) -> Callable[[Tensor], Tensor]:
    return lambda x: as_tensor(x, dtype)


def _unchanged(x: Tensor, *settings: object, **named: object) -> Tensor:
    return x


def _numpy(x: Tensor, *settings: object, **named: object) -> Any:
    array = x._values().copy()
    array.flags.writeable = False  # The graph would not see an assignment.
    return array


def with_memory_format(result: Any, source: object, memory_format: object) -> Any:
    """The order of the elements in memory changes no value, but decides what later calls copy."""
    if memory_format in (torch.contiguous_format, torch.preserve_format):
        return result
    if isinstance(result, bool):
        return False
    if not isinstance(source, Tensor):
        layout.note_unknown(result)
        return result
    if memory_format not in (torch.channels_last, torch.channels_last_3d):
        raise UnsupportedError(f"the memory format {memory_format} is not supported")
    result = layout.perhaps_sharing(result, source, is_dense=False)
    layout.note_unknown(result)
    return result


METHODS: dict[str, Callable[..., Any]] = {
    "to": _to,
    "type": _type,
    "size": _size,
    "ravel": ravel,
    "adjoint": lambda x: shapes.transpose(x, -2, -1),
    "new": lambda x, *given: legacy_tensor(x.dtype, *given),
    "numpy": _numpy,
    "__array__": _numpy,
    "element_size": lambda x: x.dtype.itemsize,
    "is_complex": lambda x: False,
    "get_device": lambda x: -1,
    "__bool__": bool,
    "__int__": int,
    "__float__": float,
    "__index__": Tensor.__index__,
    "__len__": len,
    "__contains__": lambda x, item: (x == item).any()._truth(),
    **dict.fromkeys(("cpu", "cuda", "requires_grad_", "detach_", "pin_memory", "conj", "resolve_conj"), _unchanged),
    **{name.lower(): _cast(dtype) for name, dtype in LEGACY_CLASSES.items()},
}

PROPERTIES: dict[str, Callable[[Tensor], Any]] = {
    "T": lambda x: methods.permute(x, list(reversed(range(x.ndim)))),
    "mT": lambda x: shapes.transpose(x, -2, -1),
    "mH": lambda x: shapes.transpose(x, -2, -1),
    "H": shapes.t,
    "data": shapes.detach,
    "real": _unchanged,
    "nbytes": lambda x: x.size * x.dtype.itemsize,
}
