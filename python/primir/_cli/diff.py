"""`primir diff`."""

import argparse
import dataclasses
import json
import sys

from primir._base.report import LABEL_WIDTH, counted, printable
from primir._cli.imports import own_imports
from primir._cli.models import add_model_options, load_model
from primir._cli.status import FINE, MODEL_AT_FAULT
from primir._cli.terminal import print_findings

HELP = "compare two models, and fail if the new one refuses more"
EXAMPLES = """\
example:
  primir diff released.onnx candidate.onnx"""


def add_to(parser: argparse.ArgumentParser) -> None:
    add_model_options(parser)
    parser.add_argument("old", metavar="OLD", help="a model of any kind that check takes")
    parser.add_argument("new", metavar="NEW", help="the one that is to replace it")
    parser.add_argument("--json", action="store_true", help="print the differences as JSON")


def run(arguments: argparse.Namespace) -> int:
    from primir._checking.comparison import Difference, differences

    reports = []
    for name in (arguments.old, arguments.new):
        with own_imports():
            report = load_model(name, arguments)[1]
        if not report.ok:
            print_findings(f"{'model':{LABEL_WIDTH}}{printable(name)}", *report.errors, report.summary, file=sys.stderr)
            return MODEL_AT_FAULT
        reports.append(report)
    found = list(differences(*reports))
    if unchecked := reports[1].coverage.unknown:
        note = f"the new model has {counted(unchecked, 'unchecked value')}, whose requirements are unknown"
        found.append(Difference("unproved" if unchecked > reports[0].coverage.unknown else "changed", note))
    breaks = sum(difference.kind != "changed" for difference in found)
    if arguments.json:
        print(json.dumps({"ok": not breaks, "differences": [*map(dataclasses.asdict, found)]}))
    else:
        failure = f"failed: {counted(breaks, 'difference')} that can break a caller"
        print_findings(
            *(f"{difference.kind:{LABEL_WIDTH}}{printable(difference.message)}" for difference in found),
            failure if breaks else "ok: the new model takes all that the old one took",
        )
    return MODEL_AT_FAULT if breaks else FINE
