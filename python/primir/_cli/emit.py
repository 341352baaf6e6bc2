"""`primir check --emit`: what a check has found, in the words of a tool that deploys the model."""

import argparse
import json
import sys
from dataclasses import replace

from primir._base.errors import UsageError
from primir._base.report import Diagnostic, Report
from primir._checking.branches import note_on_branches
from primir._checking.files import load_onnx
from primir._checking.reports import report_of
from primir._checking.values import flattened_values
from primir._cli.models import load_model
from primir._cli.status import FINE, MODEL_AT_FAULT
from primir._cli.terminal import print_findings
from primir._cli.triton import triton_config
from primir._cli.trtexec import shape_flags
from primir._native import OnnxModel


def _with_valued_inputs(report: Report, arguments: argparse.Namespace) -> Report:
    """The file still has the inputs that --value names, so the tool must hear of them."""
    inputs = {value.name: value for value in report.inputs}
    shapes = {name: shape for name, shape, _ in flattened_values(dict(arguments.values))}
    for declared in report_of(load_onnx(arguments.models[0], arguments.input)).inputs:
        if declared.name in shapes:
            shape = shapes[declared.name] or [1] * len(declared.shape or ())
            inputs[declared.name] = replace(declared, shape=tuple(shape))
    return replace(report, inputs=tuple(inputs.values()))


def emit(arguments: argparse.Namespace) -> int:
    """Only the answer goes to standard output."""
    if len(arguments.models) > 1:
        raise UsageError("--emit takes one model")
    model, report = load_model(arguments.models[0], arguments)
    if not isinstance(model.checked, OnnxModel):
        raise UsageError(f"{arguments.emit} reads ONNX files: export the model first")
    if report.diagnostics:
        print_findings(*report.diagnostics, file=sys.stderr)
    if not report.ok or (report.diagnostics and arguments.warnings_as_errors):
        return MODEL_AT_FAULT
    if arguments.values:
        report = _with_valued_inputs(report, arguments)
        given = ", ".join(f"{name}={json.dumps(value)}" for name, value in arguments.values)
        caveat = f"this holds only for requests with {given}; `primir simplify` writes a file without such inputs"
        print_findings(Diagnostic("warning", caveat, ""), file=sys.stderr)
    ranges = dict(arguments.range)
    names = [symbol.name for symbol in report.symbols]
    for name in ranges.keys() - names:
        raise UsageError(f"the inputs have no size called '{name}'; they have: {', '.join(names) or 'none'}")
    if arguments.emit == "triton":
        text, notes = triton_config(report, ranges)
    else:
        text, notes = shape_flags(report, ranges, file_is_dynamic=bool(names or arguments.dim or arguments.input))
    for note in filter(None, [*notes, note_on_branches(model.checked)]):
        print_findings(Diagnostic("warning", note, ""), file=sys.stderr)
    print(text)
    return FINE
