"""`primir export`."""

import argparse
import sys

from primir._base.report import Diagnostic
from primir._cli.models import add_model, load_model
from primir._cli.status import status_of
from primir._cli.terminal import print_findings
from primir._driver.export import is_onnx, write

HELP = "write the model as MindIR or ONNX"
EXAMPLES = """\
example:
  primir export net.py:Net --input 'x=f32[batch,3,H,W]' --checkpoint net.ckpt -o net.onnx"""


def add_to(parser: argparse.ArgumentParser) -> None:
    add_model(parser, with_weights=True)
    parser.add_argument("-o", "--output", required=True, metavar="OUT", help="OUT.mindir or OUT.onnx")
    parser.add_argument("--opset", type=int, metavar="N", help="of an ONNX file, from 17 on")
    parser.add_argument("--external-weights", action="store_true", help="put the weights in a file of their own")


def run(arguments: argparse.Namespace) -> int:
    model, report = load_model(arguments.model, arguments, for_inference=is_onnx(arguments.output), to_export=True)
    notes = list(report.diagnostics)
    if report.ok:
        warnings = write(model, arguments.output, arguments.opset, arguments.external_weights)
        if model.program and model.program.trace.weights and not arguments.checkpoint:
            warnings.append("without --checkpoint, the weights are those that the model starts with")
        notes += [Diagnostic("warning", warning, "") for warning in warnings]
    print_findings(*notes, report.summary, file=sys.stderr)
    return status_of(report)
