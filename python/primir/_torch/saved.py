"""Puts back the attributes, lists and dicts that a model changes while it is traced."""

from collections import OrderedDict
from types import FunctionType, MethodType, ModuleType
from typing import Any

import torch

_PLAIN = {int, float, bool, str, bytes, type(None), FunctionType, MethodType, ModuleType}
_MAX_ITEMS = 10_000
"""A larger container is a table, such as a vocabulary, whose items are not looked into."""


class Saved:
    def __init__(self) -> None:
        self._seen: dict[int, object] = {}
        self._copies: list[tuple[Any, Any]] = []

    def keep(self, root: object) -> None:
        """Remembers everything that can be reached from `root`."""
        pending: list[Any] = [root]
        while pending:
            value = pending.pop()
            kind = type(value)
            if kind in _PLAIN or id(value) in self._seen:
                continue
            self._seen[id(value)] = value
            if kind in (dict, OrderedDict, list, set):
                self._copies.append((value, kind(value) if value else ()))
            if isinstance(value, dict | list | tuple | set):
                if 0 < len(value) <= _MAX_ITEMS:
                    pending += list(value.values() if isinstance(value, dict) else value)
            elif not isinstance(value, torch.Tensor | type) and kind.__module__.partition(".")[0] not in _SHARED:
                pending.append(getattr(value, "__dict__", None))

    def restore(self) -> None:
        for container, copy in self._copies:
            if not (container or copy) or _is_same(container, copy):
                continue
            if isinstance(container, list):
                container[:] = copy
                continue
            # Another thread may be reading it, so it is never emptied.
            container.update(copy)
            for key in [key for key in container if key not in copy]:
                container.pop(key) if isinstance(container, dict) else container.remove(key)


_SHARED = {"logging", "threading", "queue", "asyncio", "concurrent", "multiprocessing", "primir"}
"""The objects of these packages serve the whole process."""


def _is_same(now: Any, before: Any) -> bool:
    if len(now) != len(before):
        return False
    if isinstance(now, dict):
        return all(key in now and now[key] is value for key, value in before.items())
    return bool(now == before) if isinstance(now, set) else all(a is b for a, b in zip(now, before, strict=True))
