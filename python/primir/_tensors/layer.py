"""The part of a cell that the tracer sees: what a graph may have relied on."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

from primir._base.dtype import Type
from primir._base.errors import TraceError
from primir._tracing.frames import Site

_versions = itertools.count(1)


class Layer:
    """`nn.Cell` is its one concrete subclass."""

    training: bool
    construct: Callable[..., Any]
    cells_and_names: Callable[..., Iterator[tuple[str, Any]]]
    _check_names: Callable[..., None]
    _run: Callable[..., Any]
    _site: Site | None = None
    _version = 0
    """Changes with anything that a compiled graph may have relied on, other than `training`."""
    _float_type: Type | None = None

    def _state(self, name: str) -> Any:
        try:
            return self.__dict__[name]
        except KeyError:
            raise TraceError(f"{type(self).__name__}.__init__ must first call super().__init__()") from None

    def _touch(self) -> None:
        self.__dict__["_version"] = next(_versions)
