"""`primir ops`."""

import argparse
import sys

from primir._cli.models import add_model, load_model
from primir._cli.status import status_of
from primir._cli.terminal import print_findings

HELP = "list the ops whose kernels it needs, for -DPRIMIR_OPS"
EXAMPLES = """\
example:
  primir ops model.mindir"""


def add_to(parser: argparse.ArgumentParser) -> None:
    add_model(parser)


def run(arguments: argparse.Namespace) -> int:
    model, report = load_model(arguments.model, arguments)
    if report.ok:
        print(",".join(sorted(model.checked.as_graph().needed_ops())))  # type: ignore[attr-defined]
    else:
        print_findings(*report.diagnostics, report.summary, file=sys.stderr)
    return status_of(report)
