"""Turns what the checker has found into a report or an exception."""

import functools
import sys
from collections.abc import Sequence
from dataclasses import replace

from primir._base.checked import Checked
from primir._base.errors import DTypeError, Error, ModelError, ShapeError
from primir._base.report import Coverage, Diagnostic, Report, Requirement, value_of
from primir._checking.limits import limits_of


def report_of(model: Checked, advice: Sequence[str] = ()) -> Report:
    diagnostics = [Diagnostic(severity, message, where) for severity, message, where, _ in model.diagnostics()]
    if advice:
        i, first = next((i, found) for i, found in enumerate(diagnostics) if found.severity == "error")
        diagnostics[i] = replace(first, message="\n".join([first.message, *advice]))
    report = Report(
        inputs=tuple(value_of(*row) for row in model.inputs()),
        outputs=tuple(value_of(*row) for row in model.outputs()),
        requires=tuple(Requirement(*row) for row in model.requirements()),
        diagnostics=tuple(diagnostics),
        coverage=Coverage(*model.coverage()),
        assumes=tuple(Requirement(*row) for row in model.assumptions()),
    )
    if model.ok:
        report = replace(report, symbols=limits_of(report, model.symbols()))  # type: ignore[attr-defined]
    if "IPython" in sys.modules:  # Elsewhere nothing would display the graph.
        from primir._show.flow import flow_of
        from primir._show.page import notebook_html

        vars(report)["_draw"] = functools.partial(notebook_html, flow=flow_of(model))
    return report


def raise_if_faulty(model: Checked, advice: Sequence[str] = ()) -> None:
    if model.ok:
        return
    report = report_of(model, advice)
    about_dtype = next(about_dtype for severity, _, _, about_dtype in model.diagnostics() if severity == "error")
    cause = getattr(model, "error", None)
    kind = type(cause) if isinstance(cause, ModelError) else DTypeError if about_dtype else ShapeError
    error = kind("\n".join(error.message for error in report.errors))
    error.report = report
    raise error from (None if isinstance(cause, Error) else cause)
