"""The table that `primir show` prints for a Python model: each call of a cell, with what it gives."""

import math

from primir._base.report import printable
from primir._native import Node
from primir._tracing.program import Program
from primir._tracing.trace import LayerCall

_MAX_RESULTS = 3


def _type_text(result: object) -> str:
    # The node's type is the final one, simplified under all of the model's requirements.
    return str(result).partition("{")[0] if isinstance(result, Node) else result._type_text()  # type: ignore[attr-defined]


def _row(call: LayerCall) -> tuple[str, str, str, str]:
    types = [_type_text(result) for result in call.results]
    shown = [*types[:_MAX_RESULTS], f"and {len(types) - _MAX_RESULTS} more"] if types[_MAX_RESULTS:] else types
    parameters = getattr(call.layer, "get_parameters", None) or call.layer.parameters
    count = sum(math.prod(parameter.shape) for parameter in parameters())
    name = "  " * call.depth + printable(call.path or "(model)")
    return name, type(call.layer).__name__, ", ".join(shown), f"{count:,}" if count else ""


def layer_table(program: Program) -> str:
    """A cell's parameters include those of the cells inside it."""
    rows = [("layer", "class", "output", "parameters"), *map(_row, program.trace.calls)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [f"{a:{widths[0]}}  {b:{widths[1]}}  {c:{widths[2]}}  {d:>{widths[3]}}".rstrip() for a, b, c, d in rows]
    return "\n".join(lines)
