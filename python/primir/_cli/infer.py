"""`primir infer`."""

import argparse
import sys

from primir._base.errors import UsageError
from primir._base.report import Diagnostic
from primir._cli.models import add_model, load_model
from primir._cli.status import status_of
from primir._cli.terminal import print_findings
from primir._native import OnnxModel

HELP = "write the model with the type of every value"
EXAMPLES = """\
example:
  primir infer model.onnx -o typed.onnx"""


def add_to(parser: argparse.ArgumentParser) -> None:
    add_model(parser, only_onnx=True)
    parser.add_argument("-o", "--output", required=True, metavar="OUT.onnx", help="where to write it")


def run(arguments: argparse.Namespace) -> int:
    model, report = load_model(arguments.model, arguments)
    if not isinstance(model.checked, OnnxModel):
        raise UsageError("infer annotates ONNX files: for another model, use show")
    notes = list(report.diagnostics)
    if report.ok and not model.checked.save_annotated(arguments.output):
        notes.append(Diagnostic("warning", "the model's external data files must be copied beside the output", ""))
    print_findings(*notes, report.summary, file=sys.stderr)
    return status_of(report)
