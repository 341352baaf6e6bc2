"""Turns a condition of the checker's into a test that a graph can compute from its inputs."""

import keyword
import re
from typing import Any

from primir._base.errors import TraceError
from primir._native import Formula
from primir._tracing.size import Size, Test, any_of, maximum, minimum
from primir._tracing.trace import Trace

_FUNCTIONS = {"min": minimum, "max": maximum, "broadcast": lambda a, b: a + (a == 1) * (b - 1)}


def relations_in(test: Test) -> list[str]:
    """As `test_for` reads them."""
    if test._sign in ("and", "or"):
        return [text for part in test._parts for text in relations_in(part)]
    return [Formula.relation_text(test._sign, test._parts[0]._formula)]


def test_for(condition: str, trace: Trace) -> Any:
    """The text is a Python expression, and all its names are symbols."""
    sizes = {
        str(size): Size(trace.scope, size, ("onnx.Shape", [node], {"start": axis, "end": axis + 1}))
        for node in trace.inputs
        for axis, size in enumerate(node.shape or ())
        if isinstance(size, Formula)
    }
    for name in re.findall(r"\b[^\W\d]\w*", condition):
        if name not in sizes and name not in _FUNCTIONS and not keyword.iskeyword(name):
            raise TraceError(
                f"a graph cannot test {condition}, since {name} is no size of an input\ntest the sizes with an if"
            )
    return any_of([eval(relation, {"__builtins__": _FUNCTIONS}, sizes) for relation in condition.split(" or ")])
