"""The Python state that some functions can reach, to notice when it changes."""

import contextlib
import dis
import functools
import gc
import operator
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from types import CellType, CodeType, FunctionType, GeneratorType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from primir._tracing.frames import owner_of
from primir._tracing.frontend import Frontend, Parts
from primir._tracing.trees import Variables

_MAX_OBJECTS = 2000
_MAX_ITEMS = 4096
"""Of a longer container only the length is compared, and of a larger array a sample."""
_PLAIN = (int, float, str, bytes, bool, type(None))


class _Globals(NamedTuple):
    values: dict[str, object]
    names: tuple[str, ...]


@functools.lru_cache(maxsize=4096)
def names_in(code: CodeType, *operations: str) -> frozenset[str]:
    """For LOAD_GLOBAL, STORE_GLOBAL and STORE_DEREF. `dis.get_instructions` would take ten times as long."""
    inner = (names_in(x, *operations) for x in code.co_consts if isinstance(x, CodeType))
    variables = tuple(dict.fromkeys((*code.co_varnames, *code.co_cellvars))) + code.co_freevars
    raw, names = code.co_code, set()
    opcodes = raw[::2]
    for operation in operations:
        at = -1
        while (at := opcodes.find(dis.opmap[operation], at + 1)) >= 0:
            first = at
            while first and opcodes[first - 1] == dis.EXTENDED_ARG:
                first -= 1
            argument = int.from_bytes(raw[2 * first + 1 : 2 * at + 2 : 2])
            table = variables if operation == "STORE_DEREF" else code.co_names
            names.add(table[argument >> (operation == "LOAD_GLOBAL")])
    return frozenset(names).union(*inner)


def _is_users(module: object) -> bool:
    file = getattr(module, "__dict__", {}).get("__file__")
    return owner_of(file) == "user" if isinstance(file, str) else getattr(module, "__name__", "__main__") == "__main__"


def _is_users_class(kind: type) -> bool:
    # Ours may name a public module that nobody has imported.
    return not kind.__module__.startswith("primir.") and _is_users(sys.modules.get(kind.__module__))


def _attributes(value: Any, frontend: Frontend) -> Parts | None:
    kind = type(value)
    if frontend.is_layer(value):
        return frontend.state_of(value, _is_users_class(kind))
    if not (_is_users_class(kind) or kind.__name__.endswith("Namespace")):
        return None
    # Another thread may add to a dict while it is walked, but not while it is copied.
    own = dict(getattr(value, "__dict__", {}))
    return [*own.items(), *((name, getattr(value, name, None)) for name in getattr(kind, "__slots__", ()))]


def contents(cell: CellType) -> list[object]:
    """Empty for a variable that is not assigned yet."""
    with contextlib.suppress(ValueError):
        return [cell.cell_contents]
    return []


def _parts(value: Any, frontend: Frontend) -> Parts | None:
    """None for what cannot change, or is not looked into."""
    kind = type(value)
    if kind is _Globals:
        return [(name, value.values.get(name)) for name in value.names]
    if issubclass(kind, list | tuple | set | deque | dict):
        if len(value) > _MAX_ITEMS:
            return [("length", len(value))]
        return list(value.items() if isinstance(value, dict) else enumerate(value))
    if kind is CellType:
        return [("", x) for x in contents(value)]
    if kind is np.ndarray:
        return [(value.shape, value.flat[:: value.size // _MAX_ITEMS + 1].tobytes())]
    if kind is GeneratorType:
        return [("", value.gi_frame.f_lasti), *value.gi_frame.f_locals.items()] if value.gi_frame else []
    if kind.__module__ in ("builtins", "itertools") and hasattr(kind, "__next__"):
        # An iterator shows its position in one of these ways, or by the iterators that it draws on.
        return [("", operator.length_hint(value)), ("", repr(value)), *(("", x) for x in gc.get_referents(value))]
    if issubclass(kind, type):
        return [x for x in vars(value).copy().items() if not x[0].startswith("__")] if _is_users_class(value) else None
    return None if issubclass(kind, ModuleType) else _attributes(value, frontend)


def _used_by(function: FunctionType, all_variables: bool) -> Iterator[tuple[str, object]]:
    code = function.__code__
    is_users = owner_of(code.co_filename) == "user"
    # What a block of an `if` or a loop assigns is carried through the graph.
    is_block = code.co_qualname.endswith("<block>")
    written = names_in(code, "STORE_DEREF") if is_users and not is_block else ()
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        if is_users and (all_variables or name in written):
            yield name, cell
        else:
            yield from ((name, x) for x in contents(cell) if is_users or type(x) in (FunctionType, MethodType))
    if is_users:
        yield from kept_by(function)


def kept_by(function: FunctionType) -> Iterator[tuple[str, object]]:
    """Its globals and defaults."""
    code = function.__code__
    for name in names_in(code, "LOAD_GLOBAL", "STORE_GLOBAL"):
        yield name, _Globals(function.__globals__, (name,))
        if type(module := function.__globals__.get(name)) is ModuleType and _is_users(module):
            yield name, _Globals(vars(module), tuple(x for x in code.co_names if x in vars(module)))
    yield from (("a default", x) for x in (function.__defaults__, function.__kwdefaults__))


def _part_name(name: str, value: object, label: object) -> str:
    if isinstance(value, _Globals | Variables):
        return str(label)
    return f"{name}[{label!r}]" if isinstance(value, list | tuple | dict) else f"{name}.{label}".removesuffix(".")


def _equal(a: object, b: object) -> bool:
    return a is b or (type(a) is type(b) and type(a) in _PLAIN and a == b)


class Entry:
    def __init__(self, name: str, value: object, frontend: Frontend, parts: Parts | None = None) -> None:
        self.name, self.value, self._frontend = name, value, frontend
        self.parts = parts or _parts(value, frontend) or []

    def has_changed(self) -> bool:
        now, before = _parts(self.value, self._frontend) or [], self.parts
        return len(now) != len(before) or not all(
            (a is b or _equal(a, b)) and (i is j or i == j) for (i, a), (j, b) in zip(now, before, strict=True)
        )

    def refresh(self) -> None:
        self.parts = _parts(self.value, self._frontend) or []


def snapshot(frontend: Frontend, *roots: object, all_variables: bool = False) -> list[Entry]:
    """The nearest objects first. Without `all_variables`, only the variables that a `nonlocal` assigns are included."""
    return reached(frontend, [("an argument", root) for root in roots], {}, all_variables=all_variables)


def reached(
    frontend: Frontend,
    roots: Iterable[tuple[str, object]],
    seen: dict[int, object],
    *,
    all_variables: bool = False,
    enters_classes: bool = True,
) -> list[Entry]:
    """Without `enters_classes`, it follows no object to its class, and no class or global to a function."""
    pending: deque[tuple[str, Any]] = deque(roots)
    entries: list[Entry] = []
    while pending and len(entries) < _MAX_OBJECTS:
        name, value = pending.popleft()
        kind = type(value)
        if kind in _PLAIN or id(value) in seen:
            continue
        seen[id(value)] = value
        if kind is MethodType:
            pending += [("self", value.__self__), (name, value.__func__)]
        elif kind is functools.partial:
            pending += [(name, part) for part in (value.func, value.args, value.keywords)]
        elif kind in (staticmethod, classmethod):
            pending.append((name, value.__func__))
        elif hasattr(kind, "_graph_key"):  # The gradient of a function.
            pending.append((name, value.function))
        elif kind is FunctionType:
            pending += _used_by(value, all_variables)
        elif (parts := _parts(value, frontend)) is not None:
            if kind is _Globals or not isinstance(value, tuple | Variables):
                entries.append(Entry(name, value, frontend, parts))
            if not enters_classes and issubclass(kind, _Globals | type):
                parts = [
                    (label, x) for label, x in parts if not isinstance(x, FunctionType | classmethod | staticmethod)
                ]
            pending += [(_part_name(name, value, label), x) for label, x in parts if type(x) not in _PLAIN]
            if enters_classes:
                pending += [(x.__name__, x) for x in (value.__bases__ if issubclass(kind, type) else (kind,))]
    return entries
