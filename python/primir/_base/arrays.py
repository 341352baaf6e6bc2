"""Arrays on their way in and out of an executable."""

import operator
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from primir._base.errors import AllocationError, DTypeError, UsageError
from primir._base.report import Container


def dtype_named(name: str) -> np.dtype[Any]:
    if name == "bool" or hasattr(np, name):
        return np.dtype(name)
    import ml_dtypes  # It takes longer to load than a large model takes to check.

    return np.dtype(getattr(ml_dtypes, name, name))


def readable(name: str, value: object) -> NDArray[Any]:
    """`value` as an array that kernels can read, which shares its memory where possible."""
    array: NDArray[Any]
    if isinstance(value, np.ndarray):
        array = value
    else:
        try:
            array = np.from_dlpack(value) if hasattr(value, "__dlpack__") else np.asarray(value)
        except (BufferError, RuntimeError, TypeError, ValueError) as error:
            raise UsageError(f"the input {name!r} cannot be read as an array: {error}") from error
    flags = array.flags
    # The runtime would copy a strided array as well, and could not express every stride that NumPy can.
    if flags.c_contiguous and flags.aligned and array.dtype.isnative:
        return array
    try:
        return array.astype(array.dtype if array.dtype.isnative else array.dtype.newbyteorder("="), order="C")
    except MemoryError as error:
        raise AllocationError(f"cannot allocate a contiguous copy of the input {name!r}: {error}") from error


def _readable_map(name: str, value: object, declared: Container) -> tuple[NDArray[Any], NDArray[Any]]:
    def column(items: list[Any], dtype: str | None) -> NDArray[Any]:
        if dtype == "string" and not all(isinstance(item, str | bytes) for item in items):
            raise TypeError("it holds something other than a string")
        if dtype != "string" and any(item is None or isinstance(item, str | bytes) for item in items):
            raise TypeError("it holds something other than a number")
        items = [*map(operator.index, items)] if dtype == "int64" else items
        return np.array(items, object if dtype == "string" else dtype_named(str(dtype))).reshape(len(items))

    if not isinstance(value, Mapping):
        raise UsageError(f"the input {name!r} is a map, so it must be a dict, not {type(value).__name__}")
    try:
        return column([*value], declared.key), column([*value.values()], declared.element.dtype)
    except (OverflowError, TypeError, ValueError) as error:
        raise DTypeError(f"the input {name!r} must be {declared.type}, but {error}") from error


def readable_container(name: str, value: object, declared: Container | None) -> Any:
    """A sequence as a list of readable arrays, a map as its keys and values, an empty optional as None, or an array."""
    if declared is None:
        return readable(name, value)
    if declared.kind == "optional":
        return None if value is None else readable_container(name, value, declared.element.container)
    if declared.kind == "map":
        return _readable_map(name, value, declared)
    if not isinstance(value, list | tuple):
        raise UsageError(
            f"the input {name!r} is a sequence, so it must be a list of arrays, not {type(value).__name__}"
        )
    return [readable(name, item) for item in value]
