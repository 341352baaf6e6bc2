"""Puts back the attributes, containers and variables that a model changes while it is traced."""

import inspect
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Iterable
from functools import _lru_cache_wrapper
from types import CellType, FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any

import numpy as np
import torch

from primir._torch.stand_in import StandIn
from primir._tracing.counted import Counted
from primir._tracing.size import Symbolic
from primir._tracing.snapshot import contents, names_in

_PLAIN = {int, float, bool, str, bytes, type(None), FunctionType, MethodType, ModuleType}
_MAPPINGS = {dict, OrderedDict, defaultdict, Counter}
_CONTAINERS = {*_MAPPINGS, list, set, deque}
_SHARED = {"logging", "threading", "queue", "asyncio", "concurrent", "multiprocessing", "primir"}
"""The objects of these packages serve the whole process."""
_MAX_ITEMS = 10_000
"""A larger container is a table, such as a vocabulary, whose items are not looked into."""
_MAX_SHARED_DEPTH = 4
_ABSENT = object()


def _slots(value: object) -> dict[str, Any]:
    names = (x for base in type(value).__mro__ for x, slot in vars(base).items() if type(slot) is MemberDescriptorType)
    return {name: getattr(value, name, _ABSENT) for name in names}


def _is_opaque(kind: type) -> bool:
    return issubclass(kind, type) or kind.__module__.partition(".")[0] in _SHARED


def _items(container: Any) -> list[Any]:
    return [] if len(container) > _MAX_ITEMS else list(container.values() if isinstance(container, dict) else container)


def _is_same(now: Any, before: Any) -> bool:
    if len(now) != len(before):
        return False
    if isinstance(now, dict):
        return all(key in now and now[key] is value for key, value in before.items())
    return bool(now == before) if isinstance(now, set) else all(a is b for a, b in zip(now, before, strict=True))


def _refill(container: Any, copy: Any) -> None:
    if isinstance(container, list):
        container[:] = copy
    elif isinstance(container, deque):
        container.clear()
        container.extend(copy)
    elif isinstance(container, set):
        container |= set(copy)
        container &= set(copy)
    else:  # Another thread may be reading it, so it is never emptied.
        for key in copy:
            container[key] = copy[key]
        for key in [key for key in container if key not in copy]:
            del container[key]


def _set(owner: object, name: str, value: object) -> None:
    delattr(owner, name) if value is _ABSENT else setattr(owner, name, value)


class Saved:
    """Everything that belongs to the model or its arguments."""

    def __init__(self) -> None:
        self._seen: dict[int, object] = {}
        self._copies: list[tuple[Any, Any]] = []
        self._empty: list[Any] = []
        self._arrays: list[tuple[Any, Any]] = []
        self._slots: list[tuple[object, dict[str, Any]]] = []

    def keep(self, root: object) -> None:
        """Remembers everything that can be reached from `root`."""
        pending: list[Any] = [root]
        seen = self._seen
        while pending:
            value = pending.pop()
            kind = type(value)
            if kind in _PLAIN:
                continue
            if kind in _CONTAINERS and not value:  # A module has a dozen of these.
                self._empty.append(value)
            elif id(value) not in seen:
                seen[id(value)] = value
                pending += self._kept(value, kind)

    def _kept(self, value: Any, kind: type) -> list[Any]:
        if kind in _CONTAINERS:
            self._copies.append((value, value.copy()))
        if issubclass(kind, dict | list | tuple | set | deque):
            return _items(value)
        if kind is np.ndarray and value.size <= _MAX_ITEMS and value.flags.writeable:
            self._arrays.append((value, value.copy()))
        if kind is StandIn or _is_opaque(kind):
            return []
        if getattr(kind, "__slots__", None):
            self._slots.append((value, slots := _slots(value)))
            return [*slots.values(), getattr(value, "__dict__", None)]
        return [getattr(value, "__dict__", None)]

    def changed(self) -> list[tuple[Any, Any]]:
        """The containers, each with its earlier contents."""
        filled = [(container, ()) for container in filter(None, self._empty)]
        return filled + [(container, copy) for container, copy in self._copies if not _is_same(container, copy)]

    def restore(self) -> None:
        for container, copy in self.changed():
            _refill(container, copy)
        for array, copy in self._arrays:
            if array.tobytes() != copy.tobytes():
                array[...] = copy
        for owner, slots in self._slots:
            for name, value in slots.items():
                if getattr(owner, name, _ABSENT) is not value:
                    _set(owner, name, value)


def _is_of_trace(value: Any, depth: int = _MAX_SHARED_DEPTH) -> bool:
    kind = type(value)
    if kind is StandIn or issubclass(kind, Symbolic | Counted):
        return True
    if not depth or kind in _PLAIN or _is_opaque(kind):
        return False
    parts = _items(value) if issubclass(kind, dict | list | tuple | set | deque) else [getattr(value, "__dict__", None)]
    return any(_is_of_trace(part, depth - 1) for part in parts)


def _purge(now: dict[Any, Any], before: dict[Any, Any], keys: list[Any]) -> None:
    for key in keys:
        if (value := now.get(key)) is not before.get(key) and _is_of_trace(value):
            if key in before:
                now[key] = before[key]
            else:
                del now[key]


class Shared:
    """The globals, closures, defaults and classes of the model's functions.

    The rest of the process uses these too, so a change is taken back only if it has stored a value of the trace.
    """

    def __init__(self) -> None:
        self._seen: dict[int, object] = {}
        self._copies: list[tuple[Any, Any]] = []
        self._globals: list[tuple[dict[str, Any], str, object]] = []
        self._cells: list[tuple[CellType, list[object]]] = []
        self._caches: list[tuple[Any, int]] = []

    def keep_for(self, function: FunctionType) -> None:
        """Is called before the function runs."""
        code, names = function.__code__, function.__globals__
        if id(function) in self._seen or code.co_qualname.endswith("<block>"):
            return
        self._seen[id(function)] = function
        self._globals += [(names, name, names.get(name, _ABSENT)) for name in names_in(code, "STORE_GLOBAL")]
        used = [names.get(name) for name in names_in(code, "LOAD_GLOBAL")]
        for cell in function.__closure__ or ():
            self._cells.append((cell, held := contents(cell)))
            used += held
        if inspect.isgeneratorfunction(function):  # It is not rewritten, and so fills caches.
            self._caches += [(x, x.cache_info().misses) for x in used if type(x) is _lru_cache_wrapper]
        self.keep([*used, function.__defaults__, function.__kwdefaults__])

    def keep(self, values: Iterable[Any], depth: int = _MAX_SHARED_DEPTH) -> None:
        for value in values:
            kind = type(value)
            if kind in _PLAIN or id(value) in self._seen or issubclass(kind, torch.Tensor | torch.nn.Module | Counted):
                continue
            self._seen[id(value)] = value
            if issubclass(kind, type):
                if value.__module__.partition(".")[0] in ("builtins", "torch"):
                    continue
                self._copies.append((value, members := dict(vars(value))))
                parts = [*value.__bases__, *(x for x in members.values() if type(x) in _CONTAINERS)]
            elif issubclass(kind, dict | list | tuple | set | deque):
                self._copies += [(value, value.copy())] if kind in _CONTAINERS and len(value) <= _MAX_ITEMS else []
                parts = _items(value)
            else:
                parts = [] if _is_opaque(kind) else [getattr(value, "__dict__", None)]
            if depth:
                self.keep(parts, depth - 1)

    def restore(self) -> None:
        for container, copy in self._copies:
            if isinstance(container, type):
                for name, value in list(vars(container).items()):
                    if value is not copy.get(name) and _is_of_trace(value):
                        _set(container, name, copy.get(name, _ABSENT))
            elif isinstance(container, dict):
                _purge(container, copy, list(container))
            elif not _is_same(container, copy) and _is_of_trace(container):
                _refill(container, copy)
        for names, name, value in self._globals:
            _purge(names, {} if value is _ABSENT else {name: value}, [name])
        for cache, misses in self._caches:
            if cache.cache_info().misses != misses:
                cache.cache_clear()

    def restore_variables(self) -> None:
        """Only when the trace is over, since functions that are still running may own some."""
        for cell, before in reversed(self._cells):
            if before and (now := contents(cell)) and now[0] is not before[0] and _is_of_trace(now[0]):
                cell.cell_contents = before[0]
