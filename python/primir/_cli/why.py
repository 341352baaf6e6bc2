"""`primir why`."""

import argparse

from primir import _native
from primir._base.errors import UsageError
from primir._base.report import MAX_COLUMN_WIDTH, encodable, printable
from primir._cli.models import add_model, load_model
from primir._cli.status import status_of
from primir._cli.terminal import print_findings
from primir._native import MindirModel, OnnxModel, TracedModel

HELP = "trace each size of a value back to where it is made"
EXAMPLES = """\
example:
  primir why model.onnx logits"""


def add_to(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument(
        "value", metavar="VALUE", help="a value or a node; or a Python model's output, layer or file:line"
    )


def _explanation(model: OnnxModel | MindirModel | TracedModel, name: str) -> str:
    found = _native.explain(model if isinstance(model, OnnxModel) else model.as_graph(), encodable(name))
    if found is None:
        kinds = "value or node" if isinstance(model, OnnxModel) else "input, output, layer or line"
        raise UsageError(f"the model has no {kinds} called '{name}'\n`primir show` lists them")
    type_text, has_rank, axes = found
    sources = _native.source_lines(model) if isinstance(model, OnnxModel) else {}
    subjects = (subject for reasons in axes for subject, _, _ in reasons)
    width = max((len(subject) for subject in subjects if len(subject) <= MAX_COLUMN_WIDTH), default=0)
    lines = [f"{name}  {type_text}"]
    for axis, reasons in enumerate(axes):
        for step, (subject, text, where) in enumerate(reasons):
            label = "" if step else f"axis {axis}" if has_rank else "unknown"
            source = f"  # {sources[where]}" if where in sources else ""
            lines.append(f"{label:8}{subject:{width}}  {text}{source}")
    return "\n".join(map(printable, lines))


def run(arguments: argparse.Namespace) -> int:
    model, report = load_model(arguments.model, arguments)
    if isinstance(model.checked, OnnxModel | MindirModel | TracedModel):
        print(_explanation(model.checked, arguments.value))
    if not report.ok:
        print_findings(*report.diagnostics, report.summary)
    return status_of(report)
