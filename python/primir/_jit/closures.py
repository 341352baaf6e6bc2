"""Lets one graph serve a function that is defined anew on each step, around that step's tensors."""

from collections.abc import Mapping
from types import CellType, FunctionType
from typing import Any, TypeGuard

from primir._jit.compiled import is_input, key_of
from primir._tracing.frames import owner_of
from primir._tracing.snapshot import contents, names_in


def _is_users(function: object) -> TypeGuard[FunctionType]:
    return type(function) is FunctionType and owner_of(function.__code__.co_filename) == "user"


def _variables(function: FunctionType) -> dict[str, CellType]:
    return dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))


def captured_tensors(function: object) -> dict[str, Any]:
    """The tensors, other than parameters, in the variables that it reads from the functions around it."""
    if not _is_users(function):
        return {}
    written = names_in(function.__code__, "STORE_DEREF")
    values = ((name, x) for name, cell in _variables(function).items() for x in contents(cell))
    return {name: x for name, x in values if is_input(x) and name not in written}


def with_variables(function: Any, values: Mapping[str, object]) -> Any:
    """A copy that sees other values in some of those variables."""
    if not values:
        return function
    cells = _variables(function) | {name: CellType(value) for name, value in values.items()}
    copy = FunctionType(function.__code__, function.__globals__, None, function.__defaults__, tuple(cells.values()))
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy


def function_key(function: object) -> object:
    """Equal for functions of one definition that see the same objects."""
    if not _is_users(function):
        return key_of(function)
    seen = [x for cell in _variables(function).values() for x in contents(cell) or [cell]]
    defaults = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
    return key_of(function.__code__), id(function.__globals__), [key_of(x) for x in (*seen, *defaults)]
