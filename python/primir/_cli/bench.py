"""`primir bench`."""

import argparse
import importlib.util
import json
import math
import os
import sys
from typing import TYPE_CHECKING, Any

from primir._base.report import LABEL_WIDTH, Diagnostic, Report, printable
from primir._checking.files import names_python_model
from primir._cli.models import add_model, load_model
from primir._cli.status import FINE, status_of
from primir._cli.terminal import print_findings
from primir._driver.compile import Executable
from primir._driver.loading import Loaded
from primir._driver.samples import Feed, accepted_feed, agree

if TYPE_CHECKING:
    from primir._cli.timing import Timing

HELP = "time the model on valid inputs, beside ONNX Runtime"
EXAMPLES = """\
examples:
  primir bench model.onnx
  primir bench model.onnx --dim batch=8 --dim seq=512 --threads 2 --json
  primir bench model.onnx --feed inputs.npz"""

_SLACK = 1e-6
"""On noise a model may give only tails of a sigmoid, which ONNX Runtime rounds to multiples of 2**-25."""
_RUNTIMES = {"primir": "primir", "onnxruntime": "ONNX Runtime"}
_PERCENTILES = {"min_ms": 0, "p50_ms": 50, "p90_ms": 90, "p99_ms": 99, "max_ms": 100}
_ROWS = {
    "p50_ms": "median ms",
    "p90_ms": "90% ms",
    "p99_ms": "99% ms",
    "min_ms": "fastest ms",
    "first_ms": "first run ms",
    "load_ms": "loading ms",
    "peak_mb": "peak MB",
    "runs": "runs",
}


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is no positive whole number")
    return int(text)


def _duration(text: str) -> float:
    if not 0 <= float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is no number of seconds")
    return float(text)


def add_to(parser: argparse.ArgumentParser) -> None:
    add_model(parser, with_weights=True)
    parser.add_argument("--feed", metavar="INPUTS.npz", help="inputs of your own, as numpy.savez writes them")
    parser.add_argument("--device", default="cpu", help=argparse.SUPPRESS)
    parser.add_argument("--threads", type=int, metavar="N", help="by default, one for each core")
    length = parser.add_mutually_exclusive_group()
    length.add_argument("--seconds", type=_duration, default=2, metavar="S", help="for each runtime; by default 2")
    length.add_argument("--runs", type=_count, metavar="N", help="time this many runs instead")
    parser.add_argument("--no-compare", action="store_true", help="leave out ONNX Runtime")
    parser.add_argument("--json", action="store_true", help="print JSON")


def _feed(model: Loaded, report: Report, arguments: argparse.Namespace) -> Feed:
    from primir._cli import npz

    executable = Executable(model, threads=arguments.threads, debug=False, device=arguments.device)
    if arguments.feed is None:
        return accepted_feed(model.checked, report, executable.run)
    feed = npz.read(arguments.feed, report.inputs)
    executable.run(feed)
    return feed


def _described(name: str, array: Any) -> dict[str, Any]:
    if isinstance(array, dict):
        return {"name": name, "dtype": "map", "shape": [0], "min": None, "max": None}
    is_text = array.dtype.kind in "OSU"
    has_range = array.size and not is_text and array.dtype.kind != "c"
    numbers = array.astype(float) if has_range and "float" in array.dtype.name else array
    ends = [end.item() for end in (numbers.min(), numbers.max())] if has_range else [math.nan] * 2
    low, high = (end if math.isfinite(end) else None for end in ends)
    dtype = "string" if is_text else array.dtype.name
    return {"name": name, "dtype": dtype, "shape": [*array.shape], "min": low, "max": high}


def _figures(timing: "Timing") -> dict[str, float]:
    import numpy as np

    return {
        **{key: 1e3 * float(np.percentile(timing.seconds, share)) for key, share in _PERCENTILES.items()},
        "first_ms": 1e3 * timing.first_seconds,
        "load_ms": 1e3 * timing.load_seconds,
        "peak_mb": 1e-6 * timing.peak_bytes,
        "runs": len(timing.seconds),
    }


def _number(value: float) -> str:
    """With three digits at least."""
    decimals = 0 if isinstance(value, int) or value <= 0 else max(2 - math.floor(math.log10(value)), 0)
    return f"{value:,.{decimals}f}"


def _input_lines(inputs: list[dict[str, Any]]) -> list[str]:
    rows = []
    for entry in inputs:
        low, high = (f"{end:.2g}" if isinstance(end, float) else end for end in (entry["min"], entry["max"]))
        elements = "" if None in (low, high) else f"all {low}" if low == high else f"from {low} to {high}"
        rows.append((printable(entry["name"]), f"{entry['dtype']}{entry['shape']}", elements))
    names, types = (max((len(row[i]) for row in rows), default=0) for i in (0, 1))
    return [f"{'input':{LABEL_WIDTH}}{name:{names}}  {kind:{types}}  {rest}".rstrip() for name, kind, rest in rows]


def _text(result: dict[str, Any]) -> str:
    columns = {title: result[key] for key, title in _RUNTIMES.items() if result[key]}
    rows = [["", *columns, *(["ratio"] if len(columns) > 1 else [])]]
    for key, label in _ROWS.items():
        ours, *theirs = (column[key] for column in columns.values())
        ratios = [f"{ours / other:.2f}" if other and key != "runs" else "" for other in theirs]
        rows.append([label, *map(_number, [ours, *theirs]), *ratios])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    table = ["  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip() for row in rows]
    return "\n".join([*_input_lines(result["inputs"]), f"{'threads':{LABEL_WIDTH}}{result['threads']}", "", *table])


def _has_peer(arguments: argparse.Namespace) -> bool:
    is_onnx = not names_python_model(arguments.model) and not arguments.model.lower().endswith(".mindir")
    compares = is_onnx and arguments.device == "cpu" and not arguments.no_compare
    return compares and importlib.util.find_spec("onnxruntime") is not None


def run(arguments: argparse.Namespace) -> int:
    model, report = load_model(arguments.model, arguments, to_run=True)
    if not report.ok:
        print_findings(*report.diagnostics, report.summary, file=sys.stderr)
        return status_of(report)
    from primir._cli import timing  # It imports NumPy, which most commands do without.

    if arguments.threads is None:
        arguments.threads = len(os.sched_getaffinity(0))
    feed = _feed(model, report, arguments)
    del model
    ours = timing.measure(timing.in_primir, arguments, feed)
    theirs, warnings = None, []
    try:
        theirs = timing.measure(timing.in_onnx_runtime, arguments, feed) if _has_peer(arguments) else None
    except timing.UnmeasuredError as error:
        warnings.append(f"ONNX Runtime cannot run this: {error}")
    same = agree(theirs.results, ours.results, _SLACK) if theirs else None
    if same is False:
        warnings.append("the results of the two runtimes differ by more than rounding")
    result = {
        "inputs": [_described(name, array) for name, array in feed.items()],
        "threads": arguments.threads,
        "primir": _figures(ours),
        "onnxruntime": _figures(theirs) if theirs else None,
        "same_results": same,
    }
    print(json.dumps(result) if arguments.json else _text(result), flush=True)
    if warnings:
        print_findings(*(Diagnostic("warning", text, "") for text in warnings), file=sys.stderr)
    return FINE
