"""Export every small model of the tests, run the file on hard values, and compare with what primir gives for the model.

`python -m tests.python.mindir_export.sweep --mindspore PYTHON` runs MindIR files in the MindSpore of that Python.
Without the option, ONNX files run in ONNX Runtime. The exit status is 1 if an export changes a result.
"""

import argparse
import contextlib
import re
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import onnx

import primir
from benchmarks.mindspore_runner import MindSpore, MindSporeError
from tests.python.mindir_export.exporting import export
from tests.python.mindir_export.hard_values import difference, moves_by_rounding, trials
from tests.python.onnx_export import exporting as to_onnx
from tests.python.ops.oracles import runtime_session

# What no specification settles, as patterns over a trial's id and its kind of values.
UNSETTLED = [
    # Whether weights that are not finite meet the zeros around the image.
    r"[cC]onv.* (nan|infinite|masked) in all inputs$",
    # The order of a sum, where its terms overflow, or are integers that round in float64.
    r"Reduce(L2|LogSum)-.* int64 (large|huge) ",
    r"WhileLoop.* infinite ",
]


def runner(model):
    # An export rounds to float16 after each op.
    executable = primir.compile(model, threads=1, skip=["halves"])
    names = [value.name for value in executable.report.inputs]
    return lambda inputs: executable.run(dict(zip(names, inputs, strict=True)))


def valid_feeds(trial, run):
    """primir refuses the others, such as an index that is out of range."""
    for kind, inputs in trial.feeds():
        with contextlib.suppress(primir.Error):
            run(inputs)
            if not re.search("|".join(UNSETTLED), f"{trial.id} {kind}"):
                yield kind, inputs


def first_difference(trial, feeds, results, run):
    def moves_of(inputs):
        if not trial.widened:
            return moves_by_rounding(run, inputs)
        widened = [x.astype(like.dtype) for x, like in zip(inputs, trial.widened.ordinary, strict=True)]
        return moves_by_rounding(runner(trial.widened.build()), widened)

    found = ((kind, difference(ys, run, xs, moves_of)) for (kind, xs), ys in zip(feeds, results, strict=True))
    return next((f"{kind}: {how}" for kind, how in found if how), None)


def in_mindspore(trial, mindspore, path, feeds, run):
    try:
        found = first_difference(trial, feeds, mindspore.run_each(path, [inputs for _, inputs in feeds]), run)
    except MindSporeError as error:
        return "refused by MindSpore", str(error)[:200]
    return "FAILED" if found else "matched", found


def in_onnx_runtime(trial, path, feeds, run):
    """What ONNX Runtime alone makes of a file that means the right thing is no fault of the export."""
    try:
        to_onnx.export(trial.build(), path, *trial.specs)
    except primir.ShapeError:
        return "too new for the opset", None
    written = runner(path)
    if found := first_difference(trial, feeds, [written(inputs) for _, inputs in feeds], run):
        return "FAILED", found
    try:
        session = runtime_session(onnx.load(path))
        names = [value.name for value in session.get_inputs()]
        results = [session.run(None, dict(zip(names, inputs, strict=True))) for _, inputs in feeds]
    except Exception as error:
        return "refused by ONNX Runtime", str(error)[:200]
    found = first_difference(trial, feeds, results, run)
    return "another result in ONNX Runtime" if found else "matched", found


def outcome(trial, mindspore, folder):
    warnings = export(trial.build(), path := folder / "model.mindir", *trial.specs)
    if warnings and mindspore:
        return "warned", None
    run = runner(path)
    feeds = list(valid_feeds(trial, run))
    if not feeds:
        return "without valid inputs", None
    if mindspore:
        return in_mindspore(trial, mindspore, path, feeds, run)
    return in_onnx_runtime(trial, folder / "model.onnx", feeds, run)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mindspore", type=Path, metavar="PYTHON")
    parser.add_argument("--only", metavar="REGEX", default="", help="such as '^onnx: Conv.* float16'")
    arguments = parser.parse_args()

    counts = Counter()
    with contextlib.ExitStack() as stack, np.errstate(all="ignore"):
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        python = arguments.mindspore
        mindspore = python and stack.enter_context(contextlib.closing(MindSpore(python)))
        for trial in trials(arguments.only):
            kind, detail = outcome(trial, mindspore, folder)
            counts[kind] += 1
            if detail:
                print(f"{kind}  {trial.id}\n    {detail}", flush=True)
    print(", ".join(f"{count} {kind}" for kind, count in counts.items()))
    return 1 if counts["FAILED"] else 0


if __name__ == "__main__":
    sys.exit(main())
