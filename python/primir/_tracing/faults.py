"""Rewrites an exception as a compiler would report it: the user's line, the cell, the operands and their sources."""

import linecache
import re
import sys
import traceback
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from types import FrameType, TracebackType

from primir._errors import Error
from primir._native import Formula, Node
from primir._tracing.frames import Site, owner_of, stack, written_op
from primir._tracing.trace import CellPaths, Trace, current

_MAX_CALLERS = 3
_MAX_NOTES = 4
_MAX_OPERANDS = 16


@dataclass(frozen=True)
class Fault:
    message: str
    where: str


def _sizes(node: Node) -> tuple[Formula | int, ...]:
    return node.shape or ()


def _source_of(node: Node, size: Formula | int) -> Node:
    """Follows a size back for as long as the nodes pass it on."""
    while True:
        holders = [operand for operand in node.operands() if size in _sizes(operand)]
        # A layer's weight fixes its width, even where the input happens to be as wide.
        if not holders or any(x.kind == "weight" and len(_sizes(x)) > 1 and x is not holders[0] for x in holders):
            return node
        if holders[0].kind in ("weight", "constant") and len(node.operands()) > 1 and len(_sizes(holders[0])) > 1:
            return node if holders[0].kind == "constant" or node.name else holders[0]
        node = holders[0]


def _title(op: str, path: str, is_layer: bool) -> str:
    return " ".join(filter(None, [op, path and f"{'' if is_layer else 'in '}'{path}'"]))


def _described(node: Node, trace: Trace) -> str:
    if node.kind == "weight":
        return f"the parameter '{node.name}'" + (node.where and f", declared at {node.where}")
    if node.kind == "constant":
        return f"a constant {node}"
    if node.kind == "input":
        return (
            f"the value made at {node.where}" if node.where else f"the input '{node.name}'" if node.name else "a loop"
        )
    is_layer = any(call.path == node.name and type(call.cell).__name__ == node.op for call in trace.calls)
    return f"{_title(node.op, node.name, is_layer)} at {node.where}"


def _size_notes(operands: list[tuple[str, Node]], sizes: list[Formula | int], trace: Trace) -> Iterator[str]:
    explained = []
    for size in dict.fromkeys(sizes):
        holders = [(name, node) for name, node in operands if size in _sizes(node)]
        # Where several operands have the size, it most likely means the one that has not been spoken of.
        for name, node in sorted(holders, key=lambda holder: holder[0] in explained)[:1]:
            explained.append(name)
            yield f"note: the {size} in {name} comes from {_described(_source_of(node, size), trace)}"
    for name, node in operands:
        if len(explained) < 2 and name not in explained and node.kind != "constant" and not _is_size_list(node):
            yield f"note: {name} comes from {_described(node, trace)}"


def _is_size_list(node: Node) -> bool:
    return node.dtype == "int64" and "{" in str(node)


def _details(error: BaseException, trace: Trace | None) -> Iterator[str]:
    operands, sizes = vars(error).pop("_conflict", ([], []))
    if trace is None or not operands:
        return
    listed = ", ".join(f"{name}: {node}" for name, node in operands[:_MAX_OPERANDS])
    yield f"operands {listed}" + (f", and {len(operands) - _MAX_OPERANDS} more" if operands[_MAX_OPERANDS:] else "")
    yield from list(_size_notes(operands, sizes, trace))[:_MAX_NOTES]
    # A size may clash only because of what earlier lines need.
    symbols = {word for _, node in operands for size in _sizes(node) for word in _symbols(str(size))}
    related = [row for row in trace.root.draft.requirements() if row[1] and symbols & _symbols(row[0])]
    for condition, op, where in related[:_MAX_NOTES] if sizes and any(isinstance(x, Formula) for x in sizes) else ():
        yield f"given {condition}, which {op} at {where} requires"


def _symbols(formula: str) -> set[str]:
    return set(re.findall(r"\b[^\W\d]\w*\b(?!\()", formula)) - {"or"}


def _path_and_cell(frames: Iterable[FrameType], trace: Trace | None) -> tuple[str, object]:
    paths = trace.paths if trace else CellPaths()
    path, cell = None, None
    for frame in frames:
        if frame.f_code.co_qualname == "Cell._run" and owner_of(frame.f_code.co_filename) == "machinery":
            cell = frame.f_locals["self"]
            path = paths.path_of(cell, path)
    return path or "", cell


def describe(error: BaseException, trace: Trace | None = None) -> Fault:
    """Call it in the handler. Frames outside a trace are no part of the model."""
    if (known := vars(error).get("_fault")) is not None:
        return known  # type: ignore[no-any-return]
    lines = dict(reversed(list(traceback.walk_tb(error.__traceback__))))
    outermost = next(reversed(lines), sys._getframe())
    lines |= {frame: frame.f_lineno for frame in stack(outermost.f_back) if trace is None}
    op, _ = written_op(lines)
    path, cell = _path_and_cell(reversed(lines), trace)
    sites = [Site(f.f_code.co_filename, line) for f, line in lines.items() if owner_of(f.f_code.co_filename) == "user"]
    sites = _without_branch_frames(sites, [f for f in lines if owner_of(f.f_code.co_filename) == "user"])
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        sites.insert(0, Site(error.filename, error.lineno))
    if not sites and (declared := getattr(cell, "_site", None)):
        sites = [declared]

    text = error.msg if isinstance(error, SyntaxError) else str(error)
    if lost := lost_variable(error, trace):
        text, op = str(lost[0]), ""
        sites = [lost[1], *sites] if lost[1] else sites
    elif not isinstance(error, Error):
        op, text = type(error).__name__, text or ("the assertion is false" if isinstance(error, AssertionError) else "")
    rule, *hints = text.split("\n")
    head = ": ".join(filter(None, [sites and str(sites[0]), _title(op, path, op == type(cell).__name__), rule]))
    source = linecache.getline(*sites[0]).strip() if sites else ""
    callers = [f"{'used at' if lost and i == 0 else 'called from'} {site}" for i, site in enumerate(sites[1:])]
    parts = [head, source and f"    {source}", *hints, *_details(error, trace), *callers[: _MAX_CALLERS * bool(trace)]]
    return Fault("\n".join(filter(None, parts)), str(sites[0]) if sites else path)


def _without_branch_frames(sites: list[Site], frames: list[FrameType]) -> list[Site]:
    """The bodies of an `if` or a `while` run as functions of their own, which are no calls to the user."""
    names = [frame.f_code.co_qualname for frame in frames]
    return [site for i, site in enumerate(sites) if i == 0 or not names[i - 1].endswith(("<block>", "<lambda>"))]


def lost_variable(error: BaseException, trace: Trace | None) -> tuple[Error, Site | None] | None:
    name = re.search(r"variable '(\w+)'", str(error)) if isinstance(error, NameError) else None
    return trace.lost_variables.get(name[1]) if trace and name else None


def locate(error: Error, trace: Trace | None = None) -> None:
    """Puts the user's line into the message of one of our errors, and takes our frames out of its traceback."""
    if trace is not None or current.trace is None:
        hide_our_frames(with_fault(error, describe(error, trace)))


def with_fault(error: Error, fault: Fault) -> Error:
    vars(error)["_fault"] = fault
    error.args = (fault.message,)
    return error


def hide_our_frames(error: BaseException) -> None:
    entries = []
    entry = error.__traceback__
    while entry is not None:
        if owner_of(entry.tb_frame.f_code.co_filename) not in ("api", "machinery"):
            entries.append(entry)
        entry = entry.tb_next
    kept = None
    for entry in reversed(entries):
        kept = TracebackType(kept, entry.tb_frame, entry.tb_lasti, entry.tb_lineno)
    error.__traceback__ = kept
