"""`primir run`."""

import argparse
import json
import sys

from primir._cli.models import add_model, load_model
from primir._cli.status import FINE, status_of
from primir._cli.terminal import print_findings
from primir._driver.compile import Executable
from primir._native import write_atomically

HELP = "compile the model and run it"
EXAMPLES = """\
example:
  primir run model.onnx inputs.npz -o outputs.npz"""


def add_to(parser: argparse.ArgumentParser) -> None:
    add_model(parser, with_weights=True)
    parser.add_argument("inputs", metavar="INPUTS.npz", help="an array for each input, as numpy.savez writes them")
    parser.add_argument("-o", "--output", required=True, metavar="OUTPUTS.npz", help="where to write the outputs")
    parser.add_argument("--device", default="cpu", help=argparse.SUPPRESS)
    parser.add_argument("--threads", type=int, metavar="N", help="by default, one for each core")
    parser.add_argument("--debug", action="store_true", help="compare each node's real shape with the inferred one")
    parser.add_argument("--profile", action="store_true", help="run again, and print the time of each op and step")
    parser.add_argument("--trace", metavar="OUT.json", help="run again, and write the steps in Chrome's trace format")
    parser.add_argument("--skip", action="append", default=[], metavar="PASS", help="leave out an optimisation, or all")


def run(arguments: argparse.Namespace) -> int:
    model, report = load_model(arguments.model, arguments, to_run=True)
    if not report.ok:
        print_findings(*report.diagnostics, report.summary, file=sys.stderr)
        return status_of(report)
    from primir._cli import npz  # It imports NumPy, which the other commands do without.

    npz.require_tensors(report.inputs, report.outputs)
    inputs = npz.read(arguments.inputs, report.inputs)
    executable = Executable(
        model, threads=arguments.threads, debug=arguments.debug, skip=arguments.skip, device=arguments.device
    )
    named = zip(report.outputs, executable.run(inputs), strict=True)
    npz.write(arguments.output, {output.name: result for output, result in named if result is not None})
    if arguments.profile or arguments.trace:
        profile = executable.profile(inputs)
        if arguments.trace:
            write_atomically(arguments.trace, json.dumps(profile.chrome_trace()).encode())
        if arguments.profile:
            print(profile)
    return FINE
