"""Marks the functions whose results share memory with their argument."""

import functools
import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

from primir._tensors.modes import modes
from primir._tracing.frames import owner_of
from primir._tracing.trace import current

F = TypeVar("F", bound=Callable[..., Any])


def is_called_by_user() -> bool:
    """Asked by a function of the API. Among themselves those treat tensors as values, which nothing else can change."""
    return owner_of(sys._getframe(2).f_code.co_filename) in ("user", "library")


def with_views(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Calls a function that only reshapes, transposes, broadcasts or cuts, so that it gives views."""
    before, modes.makes_views = modes.makes_views, True
    try:
        return function(*args, **kwargs)
    finally:
        modes.makes_views = before


def gives_views(function: F) -> F:
    """In graph mode it gives copies, as in MindSpore."""

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if current.rebinds or not is_called_by_user():
            return function(*args, **kwargs)
        return with_views(function, *args, **kwargs)

    return cast(F, call)
