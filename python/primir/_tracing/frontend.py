"""What the tracer asks of a framework. It knows no tensor class and no class of layers itself."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from types import FrameType
from typing import Any, NamedTuple, Protocol

from primir._native import Node
from primir._tracing.frames import Site

Parts = list[tuple[object, object]]
"""What an object holds, each part with a label."""


class Words(NamedTuple):
    """The framework's terms, for the hints in errors."""

    state: str
    """What keeps a value from one run to the next."""
    assignment: str
    """What gives that a new value."""
    copy: str
    functions: str = "ops"
    conversion: str = "astype"


class Frontend(Protocol):
    entry_name: str
    """The method that computes a layer."""
    words: Words

    def wrap(self, scope: Any, node: Node) -> Any:
        """The user's tensor for a node of a `Scope`."""

    def unwrap(self, tensor: object) -> Any:
        """The `Value` behind a tensor that is not one itself. None for anything else."""

    def tracing(self) -> AbstractContextManager[object]:
        """Is entered for the length of a trace."""

    def is_layer(self, value: object) -> bool: ...

    def layers_in(self, layer: Any, prefix: str) -> Iterable[tuple[str, Any]]:
        """The layer and all inside it, with their dotted paths."""

    def site_of(self, layer: Any) -> Site | None:
        """The line that built it."""

    def state_of(self, layer: Any, is_users: bool) -> Parts:
        """Whatever in it a graph may depend on. `is_users` says that the user has written its class."""

    def running_layer(self, frame: FrameType) -> Any:
        """The layer whose call begins with this frame, or None."""
