"""Functions of functions: maps, overloads, partial application and control flow."""

import functools
import math
import numbers
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from primir._base.dtype import Type
from primir._base.errors import DTypeError, UsageError
from primir._tensors.tensor import Tensor
from primir._tracing.calls import prepared
from primir._tracing.control import cond, while_loop
from primir.ops._operands import choice
from primir.ops.primitive import Primitive

__all__ = [
    "HyperMap",
    "Map",
    "MultitypeFuncGraph",
    "Partial",
    "WhileLoop",
    "cond",
    "make_range",
    "make_tuple",
    "partial",
    "shape_mul",
    "tuple_len",
    "while_loop",
]

_T = TypeVar("_T")
_F = TypeVar("_F", bound=Callable[..., Any])
_TYPES: dict[str, Any] = {
    "Tensor": Tensor,
    "Number": numbers.Number,
    "Bool": bool,
    "Int": int,
    "Float": float,
    "String": str,
    "Tuple": tuple,
    "List": list,
    "Dictionary": dict,
    "None": type(None),
    "Function": Callable,
    "TypeType": Type,
    "RowTensor": (),
}


def partial(func: Callable[..., _T], *args: Any) -> Callable[..., _T]:
    """`func` with its first arguments given."""
    return functools.partial(func, *args)


def make_range(*bounds: int) -> tuple[int, ...]:
    """What `range` gives, as a tuple."""
    return tuple(range(*bounds))


def make_tuple(*items: _T) -> tuple[_T, ...]:
    """The arguments as a tuple."""
    return items


def shape_mul(input_data: Sequence[int]) -> int:
    """The product of the sizes."""
    return math.prod(input_data)


def tuple_len(t: Sequence[object]) -> int:
    """`len(t)`."""
    return len(t)


class Partial(Primitive):
    """`partial` as a primitive."""

    def __call__(self, func: Callable[..., _T], *args: Any) -> Callable[..., _T]:
        return partial(func, *args)


class MultitypeFuncGraph:
    """A function that picks the first of its overloads whose types the arguments have."""

    def __init__(self, name: str, read_value: bool = False) -> None:
        self.name = name
        self.entries: list[tuple[tuple[str, ...], Callable[..., Any]]] = []

    def register(self, *type_names: str) -> Callable[[_F], _F]:
        """A decorator that adds an overload for types such as 'Tensor', 'Number', 'Bool' or 'Tuple'."""
        for name in type_names:
            choice("the name of a type", name, list(_TYPES))

        def add(function: _F) -> _F:
            self.entries.append((type_names, function))
            return function

        return add

    def __call__(self, *args: Any) -> Any:
        for names, function in self.entries:
            fits = len(names) == len(args) and all(map(isinstance, args, (_TYPES[name] for name in names)))
            if fits or len(self.entries) == 1:  # MindSpore does not check a lone overload.
                return prepared(function)(*args)
        known = "; ".join(", ".join(names) for names, _ in self.entries)
        found = ", ".join(type(arg).__name__ for arg in args)
        raise DTypeError(f"'{self.name}' has overloads for ({known}), but is given ({found})")


class Map:
    """Calls a function on the items of sequences, position by position. Without `ops`, it is the first argument."""

    _recurses = False

    def __init__(self, ops: Callable[..., Any] | None = None, reverse: bool = False) -> None:
        self.ops, self.reverse = ops, reverse

    def __call__(self, *args: Any) -> Any:
        function, *sequences = args if self.ops is None else (self.ops, *args)
        return self._map(prepared(function), sequences, True)

    def _map(self, function: Callable[..., Any], values: Sequence[Any], outermost: bool) -> Any:
        nested = [isinstance(value, tuple | list) for value in values]
        if not any(nested) or not (outermost or self._recurses):
            return function(*values)
        if not all(nested) or len(set(map(len, values))) > 1:
            found = [len(x) if isinstance(x, tuple | list) else type(x).__name__ for x in values]
            raise UsageError(f"the arguments must be sequences of one length, but are {found}")
        step = -1 if self.reverse else 1
        return tuple(self._map(function, items, False) for items in list(zip(*values, strict=True))[::step])[::step]


class HyperMap(Map):
    """`Map` that also descends into nested sequences."""

    _recurses = True


class WhileLoop(Primitive):
    """`while_loop` as a primitive."""

    def __call__(self, cond_func: Callable[[_T], object], loop_func: Callable[[_T], _T], init_val: _T) -> _T:
        return while_loop(cond_func, loop_func, init_val)
