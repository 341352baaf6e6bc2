"""Stand-ins for the parts of MindSpore that primir lacks. They can be named and set up, but compute nothing."""

import ast
import functools
import linecache
import re
import sys
from collections.abc import Callable, Mapping
from types import FunctionType
from typing import Any, NoReturn, TypeVar

from primir._base.errors import UnsupportedError
from primir._tracing.frames import calling_site, declare
from primir.nn.cell import Cell

declare(__file__, "machinery")

_Class = TypeVar("_Class", bound=type)

_OPERATORS = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul", "and", "or", "xor")
_USES = (
    *(f"__{side}{operator}__" for operator in _OPERATORS for side in ("", "r")),
    *(f"__{name}__" for name in ("lt", "le", "gt", "ge", "neg", "invert", "abs", "int", "float", "index")),
    *(f"__{name}__" for name in ("iter", "next", "len", "contains", "getitem", "setitem", "enter", "exit")),
)

_HINTS = {
    r"\.(communication|parallel|distributed|comm_ops)\b|AllReduce|AllGather|AlltoAll|ReduceScatter|Distributed[GR]": (
        "primir runs on one device: take the path that the program has for that"
    ),
    r"\.(dataset|mindrecord)\b": "prepare the data with NumPy or Python, and pass it through GeneratorDataset or map",
    r"\.callback\b|\.train\.\w*(Collector|Monitor|Checkpoint)": "leave it out, or derive your own from Callback",
    r"\.metrics\b": "derive your own from Metric",
    r"\.optim\b": "use another optimizer or schedule, or derive your own from its base class",
    r"\.initializer\b": "make the values with NumPy, or derive your own from Initializer",
    r"\.nn\.(?!functional\b)": "write it as a class of your own",
    r"\.(ops|mint|numpy|scipy|Tensor)\b": "write it with other ops, or declare it with primir.ops.custom_op",
}
"""By a pattern of the name. The first that fits counts."""
_OTHER_HINT = "leave it out, or run this part of the program in MindSpore"


def _refuse(stand_in: Any, *args: object, **kwargs: object) -> NoReturn:
    name = stand_in._missing_name
    hint = next((hint for pattern, hint in _HINTS.items() if re.search(pattern, name)), _OTHER_HINT)
    raise UnsupportedError(f"primir has no {name}\n{hint}")


def _refusing(cls: _Class) -> _Class:
    for name in _USES:
        if name not in vars(cls):
            setattr(cls, name, _refuse)
    return cls


@functools.lru_cache(maxsize=1)
def _decorator_lines(source: str) -> set[int]:
    decorators = (x for node in ast.walk(ast.parse(source)) for x in getattr(node, "decorator_list", ()))
    return {line for x in decorators for line in range(x.lineno, x.end_lineno + 1)}


def _is_in_decorator() -> bool:
    site = calling_site()
    return site is not None and site.line in _decorator_lines("".join(linecache.getlines(site.file)))


def _decorated(stand_in: Any, target: Any) -> Any:
    """What the decorator would make of its target is not known. MindSpore's for `__init__` only keep the arguments."""
    if isinstance(target, type):
        return missing_class(stand_in._missing_name, issubclass(target, Cell), None, {})
    if not isinstance(target, FunctionType):
        return Value(stand_in._missing_name)
    if target.__name__ == "__init__":
        return target
    return functools.wraps(target)(lambda *args, **kwargs: _refuse(stand_in))


def _attribute(stand_in: Any, name: str) -> "Value":
    if name.startswith("_"):
        raise AttributeError(f"{stand_in._missing_name}, which primir lacks, has no attribute '{name}'")
    return Value(f"{stand_in._missing_name}.{name}")


@_refusing
class _Object:
    """An instance of a missing class, and the base of the other stand-ins that are no classes."""

    _missing_name = ""

    def __init__(self, *args: object, **kwargs: object) -> None:
        pass

    def __getattr__(self, name: str) -> Any:
        return vars(self).setdefault(name, _attribute(self, name))

    def __call__(self, *args: object, **kwargs: object) -> Any:
        if len(args) == 1 and isinstance(args[0], FunctionType):
            return _decorated(self, args[0])
        if not _is_in_decorator():
            _refuse(self)  # Passing over a call such as load_checkpoint would give wrong results.
        is_target = len(args) == 1 and isinstance(args[0], type | property | staticmethod | classmethod)
        return _decorated(self, args[0]) if is_target else Value(self._missing_name)

    def __bool__(self) -> bool:
        _refuse(self)

    def __eq__(self, other: object) -> bool:
        # `typing` compares whatever stands in an annotation with its own forms.
        if other is self or sys._getframe(1).f_globals.get("__name__") == "typing":
            return other is self
        _refuse(self)

    def __hash__(self) -> int:
        return id(self)

    def __instancecheck__(self, instance: object) -> bool:
        _refuse(self)

    def __subclasscheck__(self, subclass: type) -> bool:
        _refuse(self)


class Value(_Object):
    """A constant, or an object of which nothing is known."""

    def __init__(self, name: str) -> None:
        self._missing_name = name

    def __repr__(self) -> str:
        return f"<{self._missing_name}, which primir lacks>"

    def __mro_entries__(self, bases: tuple[object, ...]) -> tuple[type]:
        return (missing_class(self._missing_name, False, None, {}),)


class Function(Value):
    """Whatever it does, a function is true, and equals only itself."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.__name__ = name.rpartition(".")[2]

    def __bool__(self) -> bool:
        return True

    def __eq__(self, other: object) -> bool:
        return other is self

    __hash__ = Value.__hash__


class _MissingCell(Cell):
    def __init__(self, *args: object, **kwargs: object) -> None:
        super().__init__()

    construct: Callable[..., Any] = _refuse


@_refusing
class _MissingType(type):
    """The class of a missing class, and so also of those that a program derives from it."""

    _missing_name: str
    _subclasses: Callable[[], tuple[type, ...]] | None

    __or__, __ror__ = type.__or__, type.__ror__

    def __getattr__(cls, name: str) -> Any:
        if "_missing_name" not in vars(cls):
            raise AttributeError(f"type object '{cls.__name__}' has no attribute '{name}'")
        setattr(cls, name, value := _attribute(cls, name))
        return value

    def __getitem__(cls, item: object) -> "_MissingType":
        return cls

    def __bool__(cls) -> bool:
        return True

    def __instancecheck__(cls, instance: object) -> bool:
        if type(instance) is Value:
            _refuse(instance)
        return issubclass(type(instance), cls)

    def __subclasscheck__(cls, subclass: type) -> bool:
        """MindSpore's recorded hierarchy gives the answer, where there is one."""
        if (is_derived := super().__subclasscheck__(subclass)) or "_missing_name" not in vars(cls):
            return is_derived
        if cls._subclasses is None:
            _refuse(cls)
        return not set(cls._subclasses()).isdisjoint(subclass.__mro__)

    def __repr__(cls) -> str:
        return f"<{cls._missing_name}, which primir lacks>" if "_missing_name" in vars(cls) else super().__repr__()


def missing_class(
    name: str, is_cell: bool, subclasses: Callable[[], tuple[type, ...]] | None, constants: Mapping[str, object]
) -> type:
    """`subclasses` gives the classes that MindSpore derives from it, and is None if those do not tell its instances."""
    module, _, last = name.rpartition(".")
    members = {**constants, "_missing_name": name, "_subclasses": subclasses and staticmethod(subclasses)}
    return _MissingType(last, (_MissingCell if is_cell else _Object,), members | {"__module__": module})
