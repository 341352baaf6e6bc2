"""`primir check`."""

import argparse
import contextlib
import json
from dataclasses import replace

from primir._base.errors import Error, UsageError
from primir._base.report import LABEL_WIDTH, Report, counted, printable
from primir._cli.imports import own_imports
from primir._cli.models import add_model, load_model
from primir._cli.status import FINE, complain, status_of
from primir._cli.terminal import print_findings

HELP = "print the inputs, outputs, requirements and faults"
EXAMPLES = """\
examples:
  primir check model.onnx --dim seq=512
  primir check 'net.py:Net(depth=50)' --input 'x=f32[batch,3,H,W]'
  primir check model.onnx --emit trtexec --range batch=1:8:32
  primir check models/*.onnx --warnings-as-errors --sarif > primir.sarif"""


def _range(text: str) -> tuple[str, tuple[int, ...]]:
    name, _, ends = text.rpartition("=")
    parts = ends.split(":")
    sizes = tuple(int(part) for part in parts if part.strip().isdecimal())
    if not name or len(parts) not in (2, 3) or len(sizes) != len(parts) or list(sizes) != sorted(sizes):
        raise argparse.ArgumentTypeError(f"{text!r} is not like batch=1:32 or batch=1:8:32")
    return name.strip(), sizes


def add_to(parser: argparse.ArgumentParser) -> None:
    add_model(parser, several=True)
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print each report as one line of JSON")
    form.add_argument("--sarif", action="store_true", help="print the errors and warnings as SARIF 2.1.0")
    form.add_argument("--emit", choices=["trtexec", "triton"], help="print shape flags or a config.pbtxt")
    parser.add_argument(
        "--range",
        action="append",
        default=[],
        type=_range,
        metavar="NAME=MIN[:OPT]:MAX",
        help="for --emit: the sizes to serve, like batch=1:32",
    )
    parser.add_argument("--warnings-as-errors", action="store_true", help="let a warning fail the check")


def run(arguments: argparse.Namespace) -> int:
    """A model that cannot be read does not keep the others from being checked. The worst status counts."""
    if arguments.emit:
        from primir._cli.emit import emit

        return emit(arguments)
    if arguments.range:
        raise UsageError("--range is for --emit; to check one size, use --dim")
    several = len(arguments.models) > 1
    outcomes: list[tuple[str, Report | Error]] = []
    statuses = []
    for name in arguments.models:
        try:
            with own_imports() if several else contextlib.nullcontext():
                report = load_model(name, arguments)[1]
        except Error as error:
            statuses.append(complain(error, f"{printable(name)}: " * several))
            outcomes.append((name, error))
            continue
        if arguments.warnings_as_errors:
            report = replace(report, diagnostics=tuple(replace(d, severity="error") for d in report.diagnostics))
        statuses.append(status_of(report))
        if arguments.sarif:
            outcomes.append((name, report))
        elif arguments.json:
            print(json.dumps(({"model": name} if several else {}) | report.to_dict()))
        else:
            print_findings(*([f"{'model':{LABEL_WIDTH}}{printable(name)}", report, ""] if several else [report]))
    if arguments.sarif:
        from primir._cli.sarif import sarif_of

        print(json.dumps(sarif_of(outcomes), indent=2))
    elif several and not arguments.json:
        failed, models = len(statuses) - statuses.count(FINE), counted(len(statuses), "model")
        print_findings(f"failed: {failed:,} of {models}" if failed else f"ok: {models}")
    return max(statuses)
