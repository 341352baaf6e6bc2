"""The check of an argument that names one of a few options."""

from collections.abc import Sequence
from typing import TypeVar

from primir._base.errors import UsageError

T = TypeVar("T")


def choice(name: str, value: T, allowed: Sequence[T]) -> T:
    """`value`, which must be one of `allowed`."""
    if value not in allowed:
        raise UsageError(f"{name} must be one of {', '.join(map(repr, allowed))}, but is {value!r}")
    return value
