"""What `primir show` prints or writes."""

import argparse
import contextlib
import json
import os
import sys

from primir import _native
from primir._base.errors import Error, UsageError
from primir._base.report import Report
from primir._checking.files import names_python_model
from primir._checking.reports import report_of
from primir._cli.models import load_model
from primir._cli.terminal import print_findings
from primir._driver.loading import Loaded, load
from primir._show.costs import Costs
from primir._show.fit import fit
from primir._show.flow import flow_of
from primir._show.tables import cost_table, costs_as_json, totals


def _with_symbols(arguments: argparse.Namespace) -> Loaded | None:
    """The model without `--dim`, if it is sound that way too."""
    with contextlib.suppress(Error), contextlib.redirect_stdout(sys.stderr):
        model = load(arguments.model, arguments.input, values=dict(arguments.values), file_arguments=arguments.args)
        # The page has fields only for the sizes of the inputs.
        names = {symbol.name for symbol in report_of(model.checked).symbols}
        binds_data = isinstance(model.checked, _native.OnnxModel) and not names.issuperset(dict(arguments.dim))
        return model if model.checked.ok and not binds_data else None
    return None


def _write_page(arguments: argparse.Namespace, model: Loaded, report: Report) -> None:
    from primir._show.page import page_of

    if arguments.output is None and sys.stdout.isatty():
        raise UsageError("say where to write the page, as in -o report.html")
    shown = report
    if report.ok and arguments.dim and (general := _with_symbols(arguments)):
        model, shown = general, report_of(general.checked)
    source, separator, call = arguments.model.partition(".py:")
    page = page_of(
        os.path.basename(source) + separator + call, Costs(flow_of(model.checked)), shown, dict(arguments.dim)
    )
    if arguments.output is None:
        sys.stdout.buffer.write(page.encode())
    else:
        _native.write_atomically(arguments.output, page.encode())
    print_findings(*report.diagnostics, report.summary, file=sys.stderr)


def _print_text(arguments: argparse.Namespace, model: Loaded, report: Report) -> None:
    program = model.program if model.program and model.program.trace.calls and not arguments.nodes else None
    if program:
        from primir._cli.layer_table import layer_table

        print(layer_table(program), end="\n\n")
    elif hasattr(model.checked, "dump"):
        print(model.checked.dump())
    if report.ok:
        costs = Costs(flow_of(model.checked))
        print(*cost_table(costs, arguments.levels, arguments.nodes), "", *totals(costs), "", sep="\n")
    print_findings(*([report] if program else [*report.diagnostics, report.summary]))


def _print_source(arguments: argparse.Namespace) -> None:
    from primir._cli.source import annotated_source
    from primir._tracing.lines import Lines

    if not names_python_model(arguments.model):
        raise UsageError("--source needs a Python model: a file of another kind holds no code")
    # The first run has made the imports, which would be slow to watch.
    with (lines := Lines()).watching():
        report = load_model(arguments.model, arguments)[1]
    print(*annotated_source(lines), sep="\n")
    print_findings(report)


def show(arguments: argparse.Namespace, model: Loaded, report: Report) -> None:
    if arguments.memory is not None and arguments.fit is None:
        raise UsageError("--memory needs the size to fit in it, as in --fit batch")
    if arguments.output is not None and not arguments.html:
        raise UsageError("-o is where --html writes its page")
    if arguments.html:
        _write_page(arguments, model, report)
    elif arguments.source:
        _print_source(arguments)
    elif arguments.json:
        print(
            json.dumps(
                report.to_dict() | {"costs": costs_as_json(Costs(flow_of(model.checked))) if report.ok else None}
            )
        )
    elif arguments.fit is None:
        _print_text(arguments, model, report)
    elif not report.ok:
        print_findings(*report.diagnostics, report.summary, file=sys.stderr)
    elif arguments.fit in dict(arguments.dim):
        raise UsageError(f"--dim fixes {arguments.fit}, so there is nothing to fit")
    else:
        print(fit(arguments.fit, arguments.memory, Costs(flow_of(model.checked)), report.requires))
