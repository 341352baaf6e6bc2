"""What `primir show --source` prints: a Python model's own code, with each line's shapes beside it."""

import inspect
import linecache
import textwrap
from collections.abc import Iterator

from primir._base.report import printable
from primir._native import Node
from primir._tracing.frames import Site
from primir._tracing.lines import Found, Lines

_MAX_VALUES = 4
_MAX_CASES = 3
_MAX_CODE_WIDTH = 80


def _text(found: Found) -> str:
    parts = [
        f"{name}: {str(value).partition('{')[0]}" if isinstance(value, Node) or "[" in value else f"{name} = {value}"
        for name, value in found
    ]
    return ", ".join([*parts[:_MAX_VALUES], f"and {len(parts) - _MAX_VALUES} more"] if parts[_MAX_VALUES:] else parts)


def _notes(runs: list[Found]) -> list[str]:
    """A line that runs several times gets one for each different outcome."""
    cases = list(dict.fromkeys(map(_text, runs)))
    return [*cases[:_MAX_CASES], f"and {len(cases) - _MAX_CASES} more"] if cases[_MAX_CASES:] else cases


def _function(start: Site, title: str, lines: Lines) -> Iterator[str]:
    block = inspect.getblock(linecache.getlines(start.file)[start.line - 1 :])
    code = textwrap.dedent("".join(block).expandtabs(4)).removesuffix("\n").split("\n")
    notes = [_notes(lines.found.get(Site(start.file, start.line + i), [])) for i in range(len(code))]
    if not any(notes):
        return
    width = min(max(len(text) for text, own in zip(code, notes, strict=True) if own), _MAX_CODE_WIDTH)
    yield f"{start}  {title}"
    for number, (text, own) in enumerate(zip(code, notes, strict=True), start.line):
        yield f"{number:5}  {text:{width}}  # {own[0]}" if own else f"{number:5}  {text}".rstrip()
        yield from (f"{'':{width + 7}}  # {note}" for note in own[1:])
    yield ""


def annotated_source(lines: Lines) -> list[str]:
    return [
        printable(row) for start, code in lines.functions.items() for row in _function(start, code.co_qualname, lines)
    ]
