"""The element types of tensors."""

import builtins
import functools
from typing import Any, Literal

import numpy as np

from primir._base.arrays import dtype_named
from primir._base.errors import DTypeError

__all__ = [
    "Type",
    "bfloat16",
    "bool_",
    "byte",
    "cdouble",
    "cfloat",
    "complex64",
    "complex128",
    "complex_type",
    "double",
    "dtype_to_nptype",
    "float16",
    "float32",
    "float64",
    "float_",
    "float_type",
    "half",
    "int8",
    "int16",
    "int32",
    "int64",
    "int_",
    "int_type",
    "intc",
    "intp",
    "long",
    "number_type",
    "pytype_to_dtype",
    "short",
    "single",
    "ubyte",
    "uint",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "uint_type",
    "uintc",
    "uintp",
    "ushort",
]


class Type:
    """A dtype, such as `primir.float32`. There is one object for each."""

    def __init__(self, name: str, title: str, kind: Literal["bool", "int", "uint", "float", "complex"]) -> None:
        self.name = name
        self.kind = kind
        self.is_floating_point = kind == "float"
        self.is_integer = kind in ("int", "uint")
        self._title = title
        _KNOWN[name] = self

    @functools.cached_property
    def numpy_dtype(self) -> np.dtype[Any]:
        return dtype_named(self.name)

    @property
    def itemsize(self) -> int:
        return self.numpy_dtype.itemsize

    def __str__(self) -> str:
        return self._title

    def __repr__(self) -> str:
        return f"primir.{self.name}"

    def __reduce__(self) -> str:
        return self.name


_KNOWN: dict[object, Type] = {}

bool_ = Type("bool", "Bool", "bool")
int8 = byte = Type("int8", "Int8", "int")
int16 = short = Type("int16", "Int16", "int")
int32 = intc = Type("int32", "Int32", "int")
int64 = intp = long = Type("int64", "Int64", "int")
uint8 = ubyte = Type("uint8", "UInt8", "uint")
uint16 = ushort = Type("uint16", "UInt16", "uint")
uint32 = uintc = Type("uint32", "UInt32", "uint")
uint64 = uintp = Type("uint64", "UInt64", "uint")
float16 = half = Type("float16", "Float16", "float")
bfloat16 = Type("bfloat16", "BFloat16", "float")
float32 = single = Type("float32", "Float32", "float")
float64 = double = Type("float64", "Float64", "float")
complex64 = cfloat = Type("complex64", "Complex64", "complex")
complex128 = cdouble = Type("complex128", "Complex128", "complex")


class Family:
    """The name of a kind of dtypes. As in MindSpore it equals none of them, and no tensor has it."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __repr__(self) -> str:
        return f"primir.{self._name}"

    def __reduce__(self) -> str:
        return self._name


int_, uint, float_ = Family("int_"), Family("uint"), Family("float_")

complex_type = (complex64, complex128)
int_type = (int8, int16, int32, int64)
uint_type = (uint8, uint16, uint32, uint64)
float_type = (float16, float32, float64, bfloat16)
number_type = (*int_type, *uint_type, *float_type, complex64, complex128)


def pytype_to_dtype(obj: object) -> Type:
    """The dtype for a Python or NumPy type, a name such as `"float32"`, or a dtype itself."""
    if isinstance(obj, Type):
        return obj
    try:
        if obj not in _KNOWN:
            _KNOWN[obj] = _KNOWN[np.dtype(obj.lower() if isinstance(obj, str) else obj or "void").name]  # type: ignore[call-overload]
        return _KNOWN[obj]
    except (KeyError, TypeError):
        raise DTypeError(f"{obj!r} is not a dtype that tensors can have, such as primir.float32") from None


def common_type(dtypes: "list[Type]") -> Type:
    """What MindSpore converts tensors of these dtypes to: any float beats any integer, and otherwise none loses."""
    inexact = [dtype for dtype in dtypes if dtype.kind in ("float", "complex")]
    distinct = set(inexact or dtypes)
    if len(distinct) == 1:
        return distinct.pop()
    return pytype_to_dtype(np.result_type(*((float32 if x is bfloat16 else x).numpy_dtype for x in distinct)))


def dtype_to_nptype(type_: Type) -> builtins.type[Any]:
    """NumPy's scalar type for a dtype."""
    scalar_type: builtins.type[Any] = pytype_to_dtype(type_).numpy_dtype.type
    return scalar_type


bool = bool_
