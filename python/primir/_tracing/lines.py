"""Notes the tensors and sizes that each line of the user's gives while a model is traced."""

import linecache
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import CodeType, FrameType
from typing import Any

from primir._native import Node
from primir._tracing import trees
from primir._tracing.frames import Site, owner_of
from primir._tracing.size import Size
from primir._tracing.trace import current
from primir._tracing.value import value_of

Found = tuple[tuple[str, Node | str], ...]
"""The names that one run of a line has assigned. A node's type is final only when the trace is over."""


def _described(name: str, variable: object) -> Iterator[tuple[str, Node | str]]:
    for path, leaf in trees.named_leaves(variable, name):
        if isinstance(leaf, Size):
            yield path, str(leaf)
        elif (value := value_of(leaf)) is not None:
            yield path, value._node or value._type_text()


class Lines:
    def __init__(self) -> None:
        self.found: dict[Site, list[Found]] = {}
        self.functions: dict[Site, CodeType] = {}
        """By their first lines, in the order of their first calls."""

    def _on_call(self, frame: FrameType, event: str, argument: object) -> Any:
        code = frame.f_code
        if current.trace is None or owner_of(code.co_filename) != "user" or code.co_name.startswith("<"):
            return None
        if not linecache.getline(code.co_filename, code.co_firstlineno):  # As for the methods of a dataclass.
            return None
        is_block, line, known = code.co_qualname.endswith("<block>"), code.co_firstlineno, dict(frame.f_locals)
        if not is_block:
            self.functions.setdefault(Site(code.co_filename, line), code)
            self._note(code, line, {name: known[name] for name in code.co_varnames if name in known})

        def on_line(frame: FrameType, event: str, argument: object) -> Any:
            nonlocal line, known
            now = dict(frame.f_locals)
            new = {name: x for name, x in now.items() if x is not known.get(name) and not name.startswith("_primir")}
            self._note(code, line, new | ({"return": argument} if event == "return" else {}))
            line, known = frame.f_lineno, now
            return on_line

        return on_line

    def _note(self, code: CodeType, line: int, variables: dict[str, object]) -> None:
        if found := tuple(pair for name, variable in variables.items() for pair in _described(name, variable)):
            self.found.setdefault(Site(code.co_filename, line), []).append(found)

    @contextmanager
    def watching(self) -> Iterator[None]:
        before = sys.gettrace()
        sys.settrace(self._on_call)
        try:
            yield
        finally:
            sys.settrace(before)
