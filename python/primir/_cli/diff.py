"""`primir diff`."""

import argparse

from primir._cli.models import add_model_options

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
    from primir._cli.diffing import diff  # The other commands start faster without it.

    return diff(arguments)
