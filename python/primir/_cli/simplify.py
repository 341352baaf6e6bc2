"""`primir simplify`."""

import argparse
import sys

from primir._base.errors import UsageError
from primir._base.report import LABEL_WIDTH, Diagnostic, printable
from primir._checking.files import names_python_model
from primir._cli.models import add_model
from primir._cli.status import FINE
from primir._cli.terminal import print_findings
from primir._native import Simplified

HELP = "write an ONNX file with fewer nodes, for all sizes"
EXAMPLES = """\
examples:
  primir simplify model.onnx -o small.onnx
  primir simplify model.onnx -o fixed.onnx --dim batch=1 --dim seq=128
  primir simplify merged.onnx -o step.onnx --value use_cache_branch=true
  primir simplify model.onnx -o encoder.onnx --outputs hidden"""


def add_to(parser: argparse.ArgumentParser) -> None:
    add_model(parser, only_onnx=True)
    parser.add_argument("-o", "--output", required=True, metavar="OUT.onnx", help="where to write it")
    passes = ", ".join(Simplified.pass_names())
    parser.add_argument("--skip", action="append", default=[], metavar="PASS", help=f"leave out one of: {passes}")
    parser.add_argument("--keep", action="append", default=[], metavar="NAME", help="a value that must stay")
    for side in ("inputs", "outputs"):
        parser.add_argument(
            f"--{side}", action="extend", nargs="+", default=[], metavar="NAME", help=f"cut the model: its new {side}"
        )
    parser.add_argument("--trust-labels", action="store_true", help="take axes with one name to be equal")
    parser.add_argument("--no-compare", action="store_true", help="do not run the two models")


def _table(result: Simplified) -> str:
    """The operators whose number has changed, and the totals."""
    (before, bytes_before), (after, bytes_after) = result.before(), result.after()
    counts = [
        (printable(op.decode(errors="backslashreplace")), before.get(op, 0), after.get(op, 0))
        for op in sorted(before | after)
        if before.get(op) != after.get(op)
    ]
    counts += [("all nodes", sum(before.values()), sum(after.values())), ("bytes", bytes_before, bytes_after)]
    rows = [("", "before", "after"), *((name, f"{old:,}", f"{new:,}") for name, old, new in counts)]
    left, middle, right = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(f"{name:{left}}  {old:>{middle}}  {new:>{right}}" for name, old, new in rows)


def run(arguments: argparse.Namespace) -> int:
    from primir._driver.simplify import Comparison, Request, compare_draft, simplified

    if names_python_model(arguments.model) or arguments.model.lower().endswith(".mindir"):
        raise UsageError("simplify rewrites ONNX files: export another model first")
    request = Request(
        arguments.input,
        dict(arguments.dim),
        dict(arguments.values),
        skip=arguments.skip,
        keep=arguments.keep,
        inputs=arguments.inputs,
        outputs=arguments.outputs,
        trust_labels=arguments.trust_labels,
    )
    result = simplified(arguments.model, request)
    comparison = Comparison() if arguments.no_compare else compare_draft(arguments.model, result, request)
    warnings = [f"the results were not compared: {comparison.obstacle}"] if comparison.obstacle else []
    if not result.save(arguments.output):
        warnings.append("the model's external data files must be copied beside the output")
    print(_table(result))
    for shapes in comparison.samples:
        print("same for".ljust(LABEL_WIDTH) + printable(shapes))
    sys.stdout.flush()
    if warnings:
        print_findings(*(Diagnostic("warning", text, "") for text in warnings), file=sys.stderr)
    return FINE
