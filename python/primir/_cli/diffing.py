"""What `primir diff` finds and prints."""

import argparse
import dataclasses
import itertools
import json
import sys

from primir._base.report import LABEL_WIDTH, Diagnostic, Report, counted, printable
from primir._checking.branches import flags_of, note_on_branches
from primir._checking.comparison import Difference, differences
from primir._checking.files import typed_inputs
from primir._cli.imports import own_imports
from primir._cli.models import load_model
from primir._cli.status import FINE, MODEL_AT_FAULT
from primir._cli.terminal import print_findings
from primir._driver.loading import Loaded
from primir._native import OnnxModel

_MAX_FLAGS = 3


def _loaded(arguments: argparse.Namespace) -> list[tuple[Loaded, Report]]:
    models = []
    for name in (arguments.old, arguments.new):
        with own_imports():
            models.append(load_model(name, arguments))
    return models


def _compared(
    arguments: argparse.Namespace, models: list[tuple[Loaded, Report]]
) -> tuple[list[Difference], str | None]:
    """The differences, and a note on what is left out. Inputs that may choose a branch get each of their values."""
    (old_model, old), (new_model, new) = models
    found = list(differences(old, new))
    if unchecked := new.coverage.unknown:
        note = f"the new model has {counted(unchecked, 'unchecked value')}, whose requirements are unknown"
        found.append(Difference("unproved" if unchecked > old.coverage.unknown else "changed", note))
    if not isinstance(new_model.checked, OnnxModel):
        return found, None
    left_out = note_on_branches(new_model.checked)
    flags = [value.name for value in flags_of(new) if value in old.inputs]
    # A type that is given by position or to a flag would no longer find its input.
    takes_values = isinstance(old_model.checked, OnnxModel) and all(
        name not in ("", *flags) for name, _ in typed_inputs(arguments.input)
    )
    if not left_out or not takes_values or not 0 < len(flags) <= _MAX_FLAGS:
        return found, left_out
    known, left_out = set(found), None
    for truths in itertools.product((True, False), repeat=len(flags)):
        values = list(zip(flags, truths, strict=True))
        (_, old), (new_model, new) = _loaded(
            argparse.Namespace(**vars(arguments) | {"values": arguments.values + values})
        )
        if not old.ok:
            continue
        refusals = differences(old, new) if new.ok else [Difference("refuses", new.errors[0].message.split("\n")[0])]
        case = ", ".join(f"{name}={json.dumps(truth)}" for name, truth in values)
        found += [
            Difference(each.kind, f"with {case}, {each.message}")
            for each in refusals
            if each.kind != "changed" and each not in known
        ]
        left_out = left_out or note_on_branches(new_model.checked)
    return found, left_out


def diff(arguments: argparse.Namespace) -> int:
    models = _loaded(arguments)
    for name, (_, report) in zip((arguments.old, arguments.new), models, strict=True):
        if not report.ok:
            print_findings(f"{'model':{LABEL_WIDTH}}{printable(name)}", *report.errors, report.summary, file=sys.stderr)
            return MODEL_AT_FAULT
    found, left_out = _compared(arguments, models)
    if left_out:
        print_findings(Diagnostic("warning", left_out, ""), file=sys.stderr)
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
