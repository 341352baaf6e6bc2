"""Notices changes to Python objects in a sub-graph, which would happen once while tracing whatever the data."""

import contextlib
from collections.abc import Iterator
from types import FunctionType, MethodType, ModuleType

from primir._errors import TraceError
from primir._tracing.frames import owner_of
from primir._tracing.size import Symbolic
from primir._tracing.tensor_base import TensorBase
from primir._tracing.trees import Variables

_MAX_DEPTH = 3


def _parts(value: object) -> list[tuple[object, object]] | None:
    if isinstance(value, list | tuple | set):
        return list(enumerate(value))
    if isinstance(value, dict):
        return list(value.items())
    if isinstance(value, TensorBase | Symbolic | type | ModuleType) or not hasattr(value, "__dict__"):
        return None
    return [(name, part) for name, part in vars(value).items() if name not in ("_names_checked", "_version")]


def _reachable(value: object, name: str, depth: int, seen: set[int]) -> Iterator[tuple[str, object]]:
    if id(value) in seen:
        return
    seen.add(id(value))
    if isinstance(value, MethodType):
        yield from _reachable(value.__self__, "self", depth, seen)
        value = value.__func__
    if isinstance(value, FunctionType):
        named = {key: value.__globals__.get(key) for key in value.__code__.co_names}
        named = {key: x for key, x in named.items() if isinstance(x, list | dict | set)}
        for key, cell in zip(value.__code__.co_freevars, value.__closure__ or (), strict=True):
            with contextlib.suppress(ValueError):  # The variable is not assigned yet.
                named[key] = cell.cell_contents
        is_ours = owner_of(value.__code__.co_filename) != "user"
        for key, part in named.items():
            if not is_ours or isinstance(part, FunctionType):
                yield from _reachable(part, key, depth, seen)
    elif (parts := _parts(value)) is not None:
        if not isinstance(value, tuple | Variables):
            yield name, value
        for label, part in parts if depth < _MAX_DEPTH else ():
            inner = f"{name}[{label!r}]" if isinstance(value, list | tuple | dict) else f"{name}.{label}"
            yield from _reachable(part, str(label) if isinstance(value, Variables) else inner, depth + 1, seen)


class Watch:
    """The containers and objects that some functions can reach in a few steps, as they are now."""

    def __init__(self, *roots: object) -> None:
        seen: set[int] = set()
        found = [entry for root in roots for entry in _reachable(root, "an argument", 0, seen)]
        self._snapshots = [(name, value, _parts(value) or []) for name, value in found]

    def check(self, place: str) -> None:
        for name, value, before in self._snapshots:
            after = _parts(value) or []
            if len(before) != len(after) or any(a[1] is not b[1] for a, b in zip(before, after, strict=True)):
                raise TraceError(
                    f"{name} is changed in {place} that is decided only when the model runs\n"
                    "assign the new value to a variable there and store it afterwards, or keep it in a Parameter"
                )
