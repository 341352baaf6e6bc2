"""The lines under a broken rule: the operands, where their sizes come from, and the requirements that bear on them."""

import re
from collections.abc import Iterator

from primir._native import Formula, Node
from primir._tracing.trace import Trace

_MAX_NOTES = 4
_MAX_OPERANDS = 16

Operands = list[tuple[str, Node]]


def title(op: str, path: str, is_layer: bool) -> str:
    """`Conv2d 'block.conv'`, or `reshape in 'block'`."""
    return " ".join(filter(None, [op, path and f"{'' if is_layer else 'in '}'{path}'"]))


def _sizes(node: Node) -> tuple[Formula | int, ...]:
    return node.shape or ()


def _axes_with(size: Formula | int, node: Node) -> list[int]:
    """Counted from the end, as broadcasting aligns them."""
    return [axis for axis in range(-1, -len(_sizes(node)) - 1, -1) if _sizes(node)[axis] == size]


def _described(node: Node, trace: Trace) -> str:
    if node.kind == "weight":
        return f"the parameter '{node.name}'" + (node.where and f", declared at {node.where}")
    if node.kind == "constant":
        return "a constant"
    if node.kind == "input":
        return (
            f"the value made at {node.where}" if node.where else f"the input '{node.name}'" if node.name else "a loop"
        )
    is_layer = any(call.path == node.name and type(call.layer).__name__ == node.op for call in trace.calls)
    return f"{title(node.op, node.name, is_layer)} at {node.where}"


def _holder(size: Formula | int, operands: Operands) -> tuple[str, Node, int] | None:
    """The operand and the axis that a message most likely means by `size`: one on which the operands differ."""
    places = [(name, node, axis) for name, node in operands for axis in _axes_with(size, node)]
    return min(places, key=lambda place: sum(place[2] in _axes_with(size, x) for _, x in operands), default=None)


def _size_notes(operands: Operands, sizes: list[Formula | int], trace: Trace) -> Iterator[str]:
    unexplained = [(name, x) for name, x in operands if not (x.dtype == "int64" and "{" in str(x))]
    explained = 0
    for size in dict.fromkeys(sizes):
        if (holder := _holder(size, unexplained)) is None:
            continue
        name, node, axis = holder
        unexplained.remove((name, node))
        explained += 1
        source, last = _described(node.origin_of(axis + len(_sizes(node))), trace), _described(node, trace)
        yield f"note: {size} comes from {source}" + (f", by way of {last}" if last != source else "")
    for name, node in unexplained if explained < 2 else ():
        if node.kind != "constant":
            yield f"note: the operand {name} comes from {_described(node, trace)}"


def _symbols(formula: str) -> set[str]:
    return set(re.findall(r"\b[^\W\d]\w*\b(?!\()", formula)) - {"or"}


def details(error: BaseException, trace: Trace | None) -> Iterator[str]:
    operands, sizes = vars(error).pop("_conflict", ([], []))
    if trace is None:
        return
    trace.refused_operands = [node for _, node in operands]
    if not operands:
        return
    listed = ", ".join(f"{name}: {node}" for name, node in operands[:_MAX_OPERANDS])
    yield f"operands {listed}" + (f", and {len(operands) - _MAX_OPERANDS} more" if operands[_MAX_OPERANDS:] else "")
    yield from list(_size_notes(operands, sizes, trace))[:_MAX_NOTES]
    # A size may clash only because of what earlier lines need.
    symbols = {symbol for size in sizes for symbol in _symbols(str(size))}
    related = [row for row in trace.root.draft.requirements() if row[1] and symbols & _symbols(row[0])]
    for condition, op, where in related[:_MAX_NOTES]:
        yield f"given {condition}, which {op} at {where} requires"
