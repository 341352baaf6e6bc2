"""Rewrites an exception as a compiler would report it: the user's line, the layer, the operands and their sources."""

import linecache
import re
import sys
import traceback
from collections.abc import Iterable
from dataclasses import dataclass
from types import FrameType, TracebackType

from primir._base.errors import Error
from primir._tracing.frames import Site, owner_of, stack, written_op
from primir._tracing.frontend import Frontend
from primir._tracing.notes import details, title
from primir._tracing.trace import LayerPaths, Trace, current

_MAX_CALLERS = 3


@dataclass(frozen=True)
class Fault:
    message: str
    where: str
    op: str = ""
    path: str = ""


def _path_and_layer(frames: Iterable[FrameType], frontend: Frontend, trace: Trace | None) -> tuple[str, object]:
    paths = trace.paths if trace else LayerPaths(frontend)
    path, layer = None, None
    for frame in frames:
        if (running := frontend.running_layer(frame)) is not None:
            path, layer = paths.path_of(running, path), running
    return path or "", layer


def describe(error: BaseException, frontend: Frontend, trace: Trace | None = None, with_callers: bool = False) -> Fault:
    """Call it in the handler. `with_callers` says that the frames outside it may be part of the model."""
    if (known := vars(error).get("_fault")) is not None:
        return known  # type: ignore[no-any-return]
    lines = dict(reversed(list(traceback.walk_tb(error.__traceback__))))
    outermost = next(reversed(lines), sys._getframe())
    lines |= {frame: frame.f_lineno for frame in stack(outermost.f_back) if with_callers}
    op, _ = written_op(lines, frontend.entry_name)
    path, layer = _path_and_layer(reversed(lines), frontend, trace)
    sites = [Site(f.f_code.co_filename, line) for f, line in lines.items() if owner_of(f.f_code.co_filename) == "user"]
    sites = _without_branch_frames(sites, [f for f in lines if owner_of(f.f_code.co_filename) == "user"])
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        sites.insert(0, Site(error.filename, error.lineno))
    if (named := vars(error).get("_site")) is not None:
        sites.insert(0, named)
    if not sites and layer is not None and (declared := frontend.site_of(layer)):
        sites = [declared]

    text = error.msg if isinstance(error, SyntaxError) else str(error)
    if lost := lost_variable(error, trace):
        text, op = str(lost[0]), ""
        sites = [lost[1], *sites] if lost[1] else sites
    elif not isinstance(error, Error):
        op, text = type(error).__name__, text or ("the assertion is false" if isinstance(error, AssertionError) else "")
    rule, *hints = text.split("\n")
    head = ": ".join(filter(None, [str(sites[0]) if sites else "", title(op, path, op == type(layer).__name__), rule]))
    source = linecache.getline(*sites[0]).strip() if sites else ""
    callers = [f"{'used at' if lost and i == 0 else 'called from'} {site}" for i, site in enumerate(sites[1:])]
    parts = [head, source and f"    {source}", *hints, *details(error, trace), *callers[: _MAX_CALLERS * bool(trace)]]
    return Fault("\n".join(filter(None, parts)), str(sites[0]) if sites else path, op, path)


def _without_branch_frames(sites: list[Site], frames: list[FrameType]) -> list[Site]:
    """The bodies of an `if` or a `while` run as functions of their own, which are no calls to the user."""
    names = [frame.f_code.co_qualname for frame in frames]
    return [site for i, site in enumerate(sites) if i == 0 or not names[i - 1].endswith(("<block>", "<lambda>"))]


def lost_variable(error: BaseException, trace: Trace | None) -> tuple[Error, Site | None] | None:
    name = re.search(r"variable '(\w+)'", str(error)) if isinstance(error, NameError) else None
    return trace.lost_variables.get(name[1]) if trace and name else None


def locate(error: Error, frontend: Frontend, trace: Trace | None = None) -> None:
    """Puts the user's line into the message of one of our errors, and takes our frames out of its traceback."""
    if trace is not None or current.trace is None:
        hide_our_frames(with_fault(error, describe(error, frontend, trace, with_callers=trace is None)))


def with_fault(error: Error, fault: Fault) -> Error:
    vars(error)["_fault"] = fault
    error.args = (fault.message,)
    return error


def hide_our_frames(error: BaseException) -> None:
    entries, is_ours = [], True
    entry = error.__traceback__
    while entry is not None:
        owner = owner_of(entry.tb_frame.f_code.co_filename)
        is_ours = is_ours if owner == "library" else owner != "user"
        if not is_ours:
            entries.append(entry)
        entry = entry.tb_next
    kept = None
    for entry in reversed(entries):
        kept = TracebackType(kept, entry.tb_frame, entry.tb_lasti, entry.tb_lineno)
    error.__traceback__ = kept
