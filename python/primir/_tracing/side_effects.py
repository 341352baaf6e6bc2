"""Notices changes to Python objects in a sub-graph, which would happen once while tracing whatever the data."""

from primir._base.errors import TraceError
from primir._tracing.frontend import Frontend
from primir._tracing.snapshot import snapshot


class Watch:
    """The containers, objects and variables that some functions can reach, as they are now."""

    def __init__(self, frontend: Frontend, *roots: object) -> None:
        self._words = frontend.words
        self._entries = snapshot(frontend, *roots)
        self.ids = {id(entry.value) for entry in self._entries}

    def check(self, place: str) -> None:
        for entry in self._entries:
            if entry.has_changed():
                raise TraceError(
                    f"{entry.name} is changed in {place} that is decided only when the model runs\n"
                    "assign the new value to a variable there and store it afterwards, "
                    f"or keep it in {self._words.state}"
                )
