"""Turns a condition of the checker's into a test that a graph can compute from its inputs."""

import keyword
import re
from collections.abc import Container
from typing import Any

from primir._base.errors import TraceError
from primir._native import Formula
from primir._tracing.size import Size, any_of, maximum, minimum
from primir._tracing.trace import Trace

_FUNCTIONS = {"min": minimum, "max": maximum, "broadcast": lambda a, b: a + (a == 1) * (b - 1)}


def _input_sizes(trace: Trace) -> dict[str, Size]:
    return {
        str(size): Size(trace.scope, size, ("onnx.Shape", [node], {"start": axis, "end": axis + 1}))
        for node in trace.inputs
        for axis, size in enumerate(node.shape or ())
        if isinstance(size, Formula)
    }


def _unknown_name(text: str, sizes: Container[str]) -> str | None:
    names = re.findall(r"\b[^\W\d]\w*", text)
    return next((x for x in names if x not in sizes and x not in _FUNCTIONS and not keyword.iskeyword(x)), None)


def size_for(formula: int | str, trace: Trace) -> Any:
    """For a formula that `is_of_inputs`."""
    return eval(str(formula), {"__builtins__": _FUNCTIONS}, _input_sizes(trace))


def is_of_inputs(text: str, trace: Trace) -> bool:
    """Whether all the names in a formula or a condition are sizes of the inputs."""
    return _unknown_name(text, {str(size) for node in trace.inputs for size in node.shape or ()}) is None


def test_for(condition: str, trace: Trace) -> Any:
    """The text is a Python expression, and all its names are symbols."""
    sizes = _input_sizes(trace)
    if (name := _unknown_name(condition, sizes)) is not None:
        raise TraceError(
            f"a graph cannot test {condition}, since {name} is no size of an input\ntest the sizes with an if"
        )
    return any_of([eval(relation, {"__builtins__": _FUNCTIONS}, sizes) for relation in condition.split(" or ")])
