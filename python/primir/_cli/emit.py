"""`primir check --emit`: what a check has found, in the words of a tool that deploys the model."""

import argparse
import sys

from primir._base.errors import UsageError
from primir._base.report import Diagnostic
from primir._cli.models import load_model
from primir._cli.status import FINE, MODEL_AT_FAULT
from primir._cli.terminal import print_findings
from primir._cli.triton import triton_config
from primir._cli.trtexec import shape_flags
from primir._native import OnnxModel


def emit(arguments: argparse.Namespace) -> int:
    """Only the answer goes to standard output."""
    if len(arguments.models) > 1:
        raise UsageError("--emit takes one model")
    if arguments.values:
        raise UsageError("the file would still have the inputs that --value names: export it with them first")
    model, report = load_model(arguments.models[0], arguments)
    if not isinstance(model.checked, OnnxModel):
        raise UsageError(f"{arguments.emit} reads ONNX files: export the model first")
    if report.diagnostics:
        print_findings(*report.diagnostics, file=sys.stderr)
    if not report.ok or (report.diagnostics and arguments.warnings_as_errors):
        return MODEL_AT_FAULT
    ranges = dict(arguments.range)
    names = [symbol.name for symbol in report.symbols]
    for name in ranges.keys() - names:
        raise UsageError(f"the inputs have no size called '{name}'; they have: {', '.join(names) or 'none'}")
    if arguments.emit == "triton":
        text, notes = triton_config(report, ranges)
    else:
        text, notes = shape_flags(report, ranges, file_is_dynamic=bool(names or arguments.dim or arguments.input))
    for note in notes:
        print_findings(Diagnostic("warning", note, ""), file=sys.stderr)
    print(text)
    return FINE
