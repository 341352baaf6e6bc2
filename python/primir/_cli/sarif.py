"""What checks find in SARIF 2.1.0, which code-scanning services read."""

import hashlib
import linecache
import os
import re
from collections import Counter
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path
from typing import Any
from urllib.parse import quote

from primir._base.errors import Error
from primir._base.report import Diagnostic, Report, printable

_RULES = {
    "model-error": (
        "The model cannot run: a size or a dtype does not fit.",
        "An operator gets operands that its specification rules out, for every size of the inputs that was checked.",
        "The message names the operands' types. `primir why MODEL VALUE` traces each size back to where it is made.",
    ),
    "model-warning": (
        "Part of the model is unchecked or doubtful.",
        "The model may run, but an operator has no rule, a branch is faulty, or a declared type is contradicted.",
        "`primir show MODEL` lists the type of every value, and `--plugin` gives an operator a rule.",
    ),
    "unchecked-model": (
        "The model could not be read with the options given.",
        "The file is missing or is no model, or an option names an input or a size that the model lacks.",
        "Correct the path or the option. `primir check MODEL` without options lists the inputs and their sizes.",
    ),
}


def _uri(path: str) -> str:
    """Relative inside the working folder, since services resolve it against the checkout. They follow no links."""
    for whole in (Path(os.path.realpath(path)), Path(os.path.abspath(path))):
        if whole.is_relative_to(Path.cwd()):
            return quote(os.fsencode(whole.relative_to(Path.cwd())))
    return whole.as_uri()


def _location(model: str, where: str) -> tuple[dict[str, Any], str]:
    """The line of a Python model, or else the model's file and the node's name. Also what identifies that place."""
    source, is_python, _ = model.partition(".py:")
    site = re.fullmatch(r"(.+\.py):([1-9]\d{0,8})", where) if is_python or not os.path.exists(model) else None
    path, line = (site[1], int(site[2])) if site else (source + ".py" * bool(is_python), 1)
    code = linecache.getline(path, line).rstrip() if site else ""
    region = {
        "startLine": line,
        "startColumn": len(code) - len(code.lstrip()) + 1,
        "endLine": line,
        "endColumn": len(code) + 1,
    }
    location: dict[str, Any] = {"physicalLocation": {"artifactLocation": {"uri": _uri(path)}, "region": region}}
    if where and not site:
        location["logicalLocations"] = [{"fullyQualifiedName": printable(where)}]
    return location, f"{_uri(path)}\n{code.lstrip() if site else where}"


def _result(model: str, rule: str, found: Diagnostic, seen: Counter[str]) -> dict[str, Any]:
    # A name must not turn into a link, nor braces into a placeholder.
    text = "\n".join(map(printable, found.message.split("\n"))).replace("](", "]\\(")
    location, place = _location(model, found.where)
    # It has no line number, so a finding stays the same one when the code above it changes.
    digest = hashlib.sha256(printable(f"{rule}\n{place}").encode()).hexdigest()[:16]
    seen[digest] += 1
    return {
        "ruleId": rule,
        "level": found.severity,
        "message": {"text": text.replace("{", "{{").replace("}", "}}")},
        "locations": [location],
        "partialFingerprints": {"primaryLocationLineHash": f"{digest}:{seen[digest]}"},
        "properties": {"model": printable(model)},
    }


def sarif_of(outcomes: Sequence[tuple[str, Report | Error]]) -> dict[str, Any]:
    """One run, for each model's name and its report or what kept it from being checked."""
    results = []
    seen: Counter[str] = Counter()
    for model, outcome in outcomes:
        if isinstance(outcome, Report):
            results += [_result(model, f"model-{found.severity}", found, seen) for found in outcome.diagnostics]
        else:
            results.append(_result(model, "unchecked-model", Diagnostic("error", str(outcome), ""), seen))
    rules = [
        {"id": rule, "shortDescription": {"text": short}, "fullDescription": {"text": full}, "help": {"text": advice}}
        for rule, (short, full, advice) in _RULES.items()
    ]
    run = {
        "tool": {"driver": {"name": "primir", "version": metadata.version("primir"), "rules": rules}},
        "invocations": [{"executionSuccessful": all(isinstance(outcome, Report) for _, outcome in outcomes)}],
        "columnKind": "unicodeCodePoints",
        "results": results,
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}
