"""`primir show`."""

import argparse

from primir._cli.models import add_model, load_model
from primir._cli.status import status_of

HELP = "print the graph and its costs, or write them as a page"
EXAMPLES = """\
examples:
  primir show model.onnx --dim batch=8 --dim seq=512
  primir show model.onnx --dim seq=512 --fit batch --memory 8GB
  primir show net.py:Net --input 'x=f32[batch,3,H,W]' --source
  primir show model.onnx --html -o report.html"""


def _byte_count(text: str) -> int:
    from primir._show.units import parse_bytes

    if (count := parse_bytes(text)) is None:
        raise argparse.ArgumentTypeError(f"{text!r} is not like 8GB or 512MiB")
    return count


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number from 1 on")
    return int(text)


def add_to(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("--nodes", action="store_true", help="print every node with its costs")
    parser.add_argument("--levels", type=_positive, metavar="N", help="print the costs of layers down to this depth")
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print the report and the costs as JSON")
    form.add_argument("--html", action="store_true", help="write a page that works offline")
    form.add_argument("--source", action="store_true", help="print a Python model's code with its shapes")
    form.add_argument("--fit", metavar="NAME", help="print the largest size that this symbol can have")
    parser.add_argument("--memory", type=_byte_count, metavar="BYTES", help="for --fit: a budget such as 8GB or 512MiB")
    parser.add_argument("-o", "--output", metavar="OUT.html", help="for --html: a file instead of standard output")


def run(arguments: argparse.Namespace) -> int:
    from primir._cli.showing import show  # The other commands start faster without it.

    model, report = load_model(arguments.model, arguments)
    show(arguments, model, report)
    return status_of(report)
