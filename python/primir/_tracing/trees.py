"""Arguments and results that are nested in tuples, lists and dicts."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

Path = tuple[object, ...]


class Variables(dict[str, Any]):
    """Local variables by name. One that the paths of control flow disagree on is a fault only if it is used."""

    def copy(self) -> "Variables":
        return Variables(self)


def children(value: Any) -> dict[Any, Any] | None:
    """The parts of a container by position or key. None for a leaf."""
    if issubclass(type(value), tuple | list):  # One of symbolic length only passes for a list.
        return dict(enumerate(value))
    return value if isinstance(value, dict) else None


def rebuilt(like: Any, parts: Sequence[Any]) -> Any:
    """A container of the class, and with the keys, of `like`."""
    if isinstance(like, dict):
        copy = like.copy()
        for key, part in zip(like, parts, strict=True):  # Some subclasses forbid `update`.
            copy[key] = part
        return copy
    return like._make(parts) if hasattr(like, "_make") else type(like)(parts)


def named_leaves(value: object, name: str) -> Iterator[tuple[str, Any]]:
    """With names like `past.0.key`."""
    parts = children(value)
    if parts is None:
        yield name, value
    for key, part in (parts or {}).items():
        yield from named_leaves(part, f"{name}.{key}")


def paths(value: object, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """The leaves, with the keys that lead to them."""
    parts = children(value)
    if parts is None:
        yield path, value
    for key, part in (parts or {}).items():
        yield from paths(part, (*path, key))


def at(value: Any, path: Path) -> Any:
    for key in path:
        value = value[key]
    return value


def replaced(value: Any, new_leaves: dict[Path, Any], path: Path = ()) -> Any:
    """A container without any of the new leaves stays the same object, which others may refer to."""
    parts = children(value)
    if parts is None or path in new_leaves:
        return new_leaves.get(path, value)
    new = [replaced(part, new_leaves, (*path, key)) for key, part in parts.items()]
    return value if all(a is b for a, b in zip(new, parts.values(), strict=True)) else rebuilt(value, new)


def leaves(value: object) -> list[Any]:
    parts = children(value)
    return [value] if parts is None else [leaf for part in parts.values() for leaf in leaves(part)]


def mapped(function: Callable[[Any], Any], value: object) -> Any:
    parts = children(value)
    return function(value) if parts is None else rebuilt(value, [mapped(function, part) for part in parts.values()])


def with_leaves(value: object, replacements: Iterable[Any]) -> Any:
    remaining = iter(replacements)
    return mapped(lambda _: next(remaining), value)


def structure(value: object) -> object:
    """Equal for values that differ only in their leaves."""
    parts = children(value)
    return parts if parts is None else (type(value), tuple((key, structure(part)) for key, part in parts.items()))
