"""Stand-ins for the parts of MindSpore that primir lacks. They can be named and set up, but compute nothing."""

import difflib
import functools
import linecache
from collections.abc import Callable, Sequence
from types import FunctionType, ModuleType
from typing import Any, NoReturn

from primir._base.errors import UnsupportedError
from primir._tensors.tensor import Tensor
from primir._tracing import trees
from primir._tracing.frames import calling_site, declare
from primir._tracing.trace import current
from primir.nn.cell import Cell

declare(__file__, "machinery")

_OPERATORS = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul")
_COMPUTATIONS = (
    *(f"__{side}{operator}__" for operator in _OPERATORS for side in ("", "r")),
    *(f"__{name}__" for name in ("lt", "le", "gt", "ge", "neg", "iter", "int", "float", "index", "enter", "exit")),
)


def _refuse(stand_in: Any, *args: object, **kwargs: object) -> NoReturn:
    name = stand_in._missing_name
    known = [x for source in stand_in._sources for x in dir(source) if not x.startswith("_")]
    close = difflib.get_close_matches(name.rpartition(".")[2], known, 1, 0.8)
    hint = f"did you mean {close[0]}?" if close else "write it with other ops, or declare it with primir.ops.custom_op"
    raise UnsupportedError(f"primir has no {name}\n{hint}")


def _is_decorator_line() -> bool:
    site = calling_site()
    return site is not None and linecache.getline(*site).lstrip().startswith("@")


def _decorated(stand_in: Any, target: Any) -> Any:
    """What the decorator would do to a computation is not known, so one with tensors is refused."""
    if not isinstance(target, FunctionType) or target.__name__ == "__init__":
        return target

    @functools.wraps(target)
    def guarded(*args: object, **kwargs: object) -> object:
        if current.trace is not None or any(isinstance(leaf, Tensor) for leaf in trees.leaves((args, kwargs))):
            _refuse(stand_in)
        return target(*args, **kwargs)

    return guarded


def _call(stand_in: Any, args: tuple[object, ...]) -> Any:
    if len(args) == 1 and isinstance(args[0], FunctionType | type | property) and not isinstance(args[0], _MissingType):
        return _decorated(stand_in, args[0])
    if _is_decorator_line():
        return functools.partial(_decorated, stand_in)
    # Passing over a call such as load_checkpoint would give wrong results.
    _refuse(stand_in)


def _refusing(cls: Any) -> Any:
    for name in _COMPUTATIONS:
        setattr(cls, name, _refuse)
    return cls


@_refusing
class _MissingType(type):
    """A missing name may be a class, a function, a constant or a module, and a class can pass for them all."""

    _missing_name: str
    _sources: Sequence[ModuleType]

    def __getattr__(cls, name: str) -> Any:
        if name.startswith("_") or "_missing_name" not in vars(cls):
            raise AttributeError(f"type object '{cls.__name__}' has no attribute '{name}'")
        # Under a package, a name in lower case may be one of MindSpore's many modules.
        in_module = cls.__name__.islower() and len(cls._missing_name.split(".")) > 2
        source = next((source for source in cls._sources if in_module and hasattr(source, name)), None)
        value = getattr(source, name) if source else missing(f"{cls._missing_name}.{name}", ())
        setattr(cls, name, staticmethod(value))
        return value

    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        if "_missing_name" in vars(cls) and not cls.__name__.lstrip("_")[:1].isupper():
            return _call(cls, args)
        return super().__call__(*args, **kwargs)

    def __getitem__(cls, item: object) -> "_MissingType":
        return cls

    def __repr__(cls) -> str:
        return f"<{cls._missing_name}, which primir lacks>" if "_missing_name" in vars(cls) else super().__repr__()


@_refusing
class _MissingObject:
    def __init__(self, *args: object, **kwargs: object) -> None:
        pass

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return missing(f"{self._missing_name}.{name}", ())

    def __call__(self, *args: object, **kwargs: object) -> Any:
        return _call(self, args)


class _MissingCell(Cell):
    def __init__(self, *args: object, **kwargs: object) -> None:
        super().__init__()

    construct: Callable[..., Any] = _refuse


def missing(name: str, sources: Sequence[ModuleType]) -> type:
    """`sources` are the modules that it was looked for in."""
    module, _, last = name.rpartition(".")
    base = _MissingCell if "nn" in module.split(".") else _MissingObject
    return _MissingType(last, (base,), {"_missing_name": name, "_sources": sources, "__module__": module})
