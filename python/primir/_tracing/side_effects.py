"""Notices changes to Python objects in a sub-graph, which would happen once while tracing whatever the data."""

from collections import OrderedDict
from types import FunctionType
from typing import Any, NoReturn

from primir._base.errors import TraceError
from primir._tracing.snapshot import Entry, kept_by, reached
from primir._tracing.trace import Trace

Contents = list[Any] | dict[Any, Any]


def contents_of(entry: Entry) -> Contents:
    """As they were when the entry was last refreshed."""
    return [part for _, part in entry.parts] if type(entry.value) is list else dict(entry.parts)


def fill(entry: Entry, contents: Any) -> None:
    if type(entry.value) is list:
        entry.value[:] = contents
        return
    members: dict[Any, Any] = entry.value if isinstance(entry.value, dict) else vars(entry.value)
    for label, _ in entry.parts:
        if label not in contents:
            del members[label]
    members.update(contents)


def _can_fill(entry: Entry) -> bool:
    value: Any = entry.value
    if type(value) in (list, dict, OrderedDict):
        return len(entry.parts) == len(value)
    is_object = hasattr(value, "__dict__") and not isinstance(value, type | list | dict | set)
    return is_object and all(label in vars(value) for label, _ in entry.parts)


class Watch:
    """The containers, objects and variables that some functions can reach, as they are now."""

    def __init__(self, trace: Trace, *roots: object) -> None:
        self._frontend, self._words = trace.frontend, trace.frontend.words
        self._seen: dict[int, object] = {}
        named = [("an argument", root) for root in roots]
        self._entries = reached(trace.frontend, named, self._seen, enters_classes=trace.watches is None)
        self.ids = {id(entry.value) for entry in self._entries}
        if trace.watches is not None:
            trace.watches.add(self)

    def include(self, function: FunctionType) -> None:
        """For a function that is about to run."""
        if id(function.__code__) not in self._seen:
            self._seen[id(function.__code__)] = function.__code__
            self._entries += reached(self._frontend, kept_by(function), self._seen, enters_classes=False)

    def check(self, place: str) -> None:
        for entry in self._entries:
            if entry.has_changed():
                self.refuse(entry, place)

    def undo(self, place: str) -> dict[Entry, Contents]:
        """Takes the changes back, and gives what the lists, dicts and objects had become."""
        changed = {}
        for entry in filter(Entry.has_changed, self._entries):
            before, parts = contents_of(entry), entry.parts
            entry.refresh()
            if not _can_fill(entry):
                self.refuse(entry, place)
            changed[entry] = contents_of(entry)
            fill(entry, before)
            entry.parts = parts
        return changed

    def refuse(self, entry: Entry, place: str) -> NoReturn:
        raise TraceError(
            f"{entry.name} is changed in {place} that is decided only when the model runs\n"
            f"assign the new value to a variable there and store it afterwards, or keep it in {self._words.state}"
        ) from None
