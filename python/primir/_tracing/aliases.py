"""Notices an assignment in place whose reach depends on the path that control flow takes.

After `y = a if test else b`, the graph has three values where Python has two objects. `y[0] = 1` then cannot reach `a`,
so it is an error to read `a` afterwards.
"""

from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

from primir._base.errors import TraceError
from primir._tracing import trees
from primir._tracing.frames import Site, calling_site
from primir._tracing.frontend import Frontend
from primir._tracing.snapshot import Entry

T = TypeVar("T")


class _Write(NamedTuple):
    tensor: object
    time: int
    site: Site | None


class _Join(NamedTuple):
    tensor: object
    time: int
    origins: dict[int, Any]


class Aliases:
    def __init__(self, frontend: Frontend) -> None:
        self._frontend = frontend
        self._joins: dict[int, _Join] = {}
        self._writes: dict[int, _Write] = {}
        self._frozen: list[tuple[Entry, Site | None]] = []
        self._time = 0
        self.chosen: set[int] = set()
        """The ids of the joined tensors that are simply one of their origins, as a branch has chosen."""

    def origins(self, tensor: object) -> dict[int, Any]:
        """The tensors that it may be, by id."""
        join = self._joins.get(id(tensor))
        return join.origins if join else {id(tensor): tensor}

    def is_joined(self, tensor: object) -> bool:
        return id(tensor) in self._joins

    def join(self, tensor: object, sources: Iterable[Any]) -> None:
        origins = {id(tensor): tensor}
        for source in sources:
            while source is not None:
                origins |= self.origins(source)
                source = source._view and source._view.parent
        self._joins[id(tensor)] = _Join(tensor, self._time, origins)

    def write(self, tensor: object) -> None:
        self._time += 1
        self._writes |= dict.fromkeys(self.origins(tensor), _Write(tensor, self._time, calling_site()))

    def check_read(self, tensor: object) -> None:
        if not (self._writes and self._joins):
            return
        join = self._joins.get(id(tensor))
        for key in self.origins(tensor):
            write = self._writes.get(key)
            if write and write.tensor is not tensor and write.time > (join.time if join else 0):
                raise TraceError(
                    f"whether the assignment at {write.site} has changed this tensor depends on a branch or a loop, "
                    "or on the sizes\n"
                    f"assign to a copy, made with {self._frontend.words.copy}, or assign inside the branches"
                )

    def side_by_side(self, paths: Iterable[T]) -> Iterator[T]:
        """Each path sees only its own assignments, and what follows sees all."""
        before, after = self._writes, dict(self._writes)
        for path in paths:
            self._writes = dict(before)
            yield path
            after |= {key: write for key, write in self._writes.items() if write is not before.get(key)}
        self._writes = after

    def join_containers(self, joined: object, sources: Sequence[object], older: Container[int]) -> None:
        """A list or a dict that may be one of several, some `older` than the branch, must stay as it is."""
        parts = trees.children(joined)
        if not isinstance(joined, tuple | list | dict) or all(source is joined for source in sources):
            return
        if not isinstance(joined, tuple) and any(id(source) in older for source in sources):
            site = calling_site()
            self._frozen += [(Entry("", x, self._frontend), site) for x in (joined, *sources)]
        for key, part in (parts or {}).items():
            self.join_containers(part, [(trees.children(x) or {}).get(key) for x in sources], older)

    def check_containers(self) -> None:
        for entry, site in self._frozen:
            if entry.has_changed():
                raise TraceError(
                    f"a {type(entry.value).__name__} is changed after {site}, which decides only when the model runs "
                    "what else refers to it\nchange a copy of it"
                )

    @contextmanager
    def unchecked(self) -> Iterator[None]:
        writes, self._writes = self._writes, {}
        try:
            yield
        finally:
            self._writes = writes
