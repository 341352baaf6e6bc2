"""What checks find in SARIF 2.1.0, which code-scanning services read."""

import os
import re
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path
from typing import Any
from urllib.parse import quote

from primir._base.errors import Error
from primir._base.report import Diagnostic, Report, printable

_RULES = {
    "model-error": "The model cannot run: a size or a dtype does not fit.",
    "model-warning": "Part of the model is unchecked or doubtful.",
    "unchecked-model": "The model could not be read with the options given.",
}


def _uri(path: str) -> str:
    """Relative inside the working folder, since services resolve it against the checkout."""
    whole, here = Path(os.path.abspath(path)), Path.cwd()
    return quote(os.fsencode(whole.relative_to(here))) if whole.is_relative_to(here) else whole.as_uri()


def _location(model: str, where: str) -> dict[str, Any]:
    """The line of a Python model, or else the model's file and the node's name."""
    source, is_python, _ = model.partition(".py:")
    site = re.fullmatch(r"(.+\.py):([1-9]\d{0,8})", where) if is_python or not os.path.exists(model) else None
    path, line = (site[1], int(site[2])) if site else (source + ".py" * bool(is_python), 1)
    physical = {"physicalLocation": {"artifactLocation": {"uri": _uri(path)}, "region": {"startLine": line}}}
    return physical | ({"logicalLocations": [{"fullyQualifiedName": printable(where)}]} if where and not site else {})


def _result(model: str, rule: str, found: Diagnostic) -> dict[str, Any]:
    # A name must not turn into a link.
    text = "\n".join(map(printable, found.message.split("\n"))).replace("](", "]\\(")
    return {
        "ruleId": rule,
        "level": found.severity,
        "message": {"text": text},
        "locations": [_location(model, found.where)],
        "properties": {"model": printable(model)},
    }


def sarif_of(outcomes: Sequence[tuple[str, Report | Error]]) -> dict[str, Any]:
    """One run, for each model's name and its report or what kept it from being checked."""
    results = []
    for model, outcome in outcomes:
        if isinstance(outcome, Report):
            results += [_result(model, f"model-{found.severity}", found) for found in outcome.diagnostics]
        else:
            results.append(_result(model, "unchecked-model", Diagnostic("error", str(outcome), "")))
    rules = [{"id": rule, "shortDescription": {"text": text}} for rule, text in _RULES.items()]
    run = {
        "tool": {"driver": {"name": "primir", "version": metadata.version("primir"), "rules": rules}},
        "invocations": [{"executionSuccessful": all(isinstance(outcome, Report) for _, outcome in outcomes)}],
        "results": results,
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}
