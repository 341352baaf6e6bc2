"""Tells the user's stack frames from ours, to find the line and the op that the user wrote."""

import functools
import os
import sys
from collections.abc import Iterable, Iterator
from types import FrameType
from typing import Literal, NamedTuple

import numpy as np

Owner = Literal["user", "api", "machinery", "library"]
"""An error is reported at the user's line, under the name of the API's function that this called."""

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
_OWNERS: dict[str, Owner] = {
    _PACKAGE: "api",
    _PACKAGE + "_": "machinery",
    os.path.dirname(np.__file__) + os.sep: "library",
}
_STANDARD_LIBRARY = os.path.dirname(functools.__file__) + os.sep

_OPERATORS = {
    "add": "+",
    "sub": "-",
    "mul": "*",
    "truediv": "/",
    "floordiv": "//",
    "mod": "%",
    "pow": "**",
    "matmul": "@",
    "and": "&",
    "or": "|",
    "xor": "^",
    "neg": "-",
    "invert": "~",
    "eq": "==",
    "ne": "!=",
    "lt": "<",
    "le": "<=",
    "gt": ">",
    "ge": ">=",
}
_SPECIAL_METHODS = {
    **{f"__{side}{name}__": f"operator {sign}" for name, sign in _OPERATORS.items() for side in ("", "r", "i")},
    "__getitem__": "indexing",
    "__setitem__": "item assignment",
}


class Site(NamedTuple):
    """A line of the user's program."""

    file: str
    line: int

    def __str__(self) -> str:
        return f"{shown_path(self.file)}:{self.line}"


def definition_prefix(function: object) -> str:
    """`net.py:12: ` for a message about a function as a whole. Empty for one that is not written in Python."""
    code = getattr(function, "__code__", None)
    return f"{Site(code.co_filename, code.co_firstlineno)}: " if code else ""


def shown_path(file: str) -> str:
    return file.removeprefix(os.getcwd() + os.sep).encode(errors="backslashreplace").decode()


def declare(path: str, owner: Owner) -> None:
    """Says whose the files are whose paths start so. The longest such start counts."""
    _OWNERS[path] = owner
    owner_of.cache_clear()


@functools.cache
def owner_of(file: str) -> Owner:
    if starts := [start for start in tuple(_OWNERS) if file.startswith(start)]:
        return _OWNERS[max(starts, key=len)]
    return "library" if file.startswith((_STANDARD_LIBRARY, "<frozen ")) and "-packages" not in file else "user"


def stack(frame: FrameType | None, end: FrameType | None = None) -> Iterator[FrameType]:
    """From `frame` outwards."""
    while frame is not end and frame is not None:
        yield frame
        frame = frame.f_back


def written_name(name: str) -> str:
    """`operator +` for `__add__`."""
    return _SPECIAL_METHODS.get(name, name)


def written_op(frames: Iterable[FrameType], entry_name: str) -> tuple[str, FrameType | None]:
    """The part of the API that the innermost frame of the user's has called, and that frame.

    Where layers of ours call each other, it is the innermost layer.
    """
    op, in_layer = "", False
    for frame in frames:
        code = frame.f_code
        owner = owner_of(code.co_filename)
        if owner == "user":
            return op, frame
        if owner != "api" or in_layer:
            continue
        name = code.co_name
        if name in (entry_name, "__call__", "__init__") and "self" in code.co_varnames:
            callee = frame.f_locals["self"]
            op, in_layer = vars(callee).get("_written_name") or type(callee).__name__, name == entry_name
        elif name[0] not in "_<" or name in _SPECIAL_METHODS:
            op = _SPECIAL_METHODS.get(name, name)
    return op, None


def calling_site() -> Site | None:
    """The innermost line of the user's that is running."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and owner_of(frame.f_code.co_filename) != "user":
        frame = frame.f_back
    return frame and Site(frame.f_code.co_filename, frame.f_lineno)
