"""Check architectures of mindone's transformers and diffusers with symbolic sizes, and compare with PyTorch's runs.

Run `python -m benchmarks.zoo.check_mindone FILE` with a Python that has primir and mindone. FILE is from
`record_mindone`. The exit status is 1 if too few architectures agree with PyTorch, or if one differs.
"""

import argparse
import json
import re
import sys
from collections import Counter
from pathlib import Path
from typing import Any

import primir
from benchmarks.corpus import evaluate
from benchmarks.zoo import records
from benchmarks.zoo.mindone_models import Architecture, architectures
from primir import compat

GOAL = 30
"""The number of architectures that must check, and have exactly PyTorch's dtypes and shapes."""


def checked(architecture: Architecture) -> primir.Report:
    model = architecture.build("mindone.").set_train(False)
    return primir.check(lambda *inputs: architecture.call(model, *inputs), *architecture.inputs.values())


def value_of(formula: str | int | None, binding: dict[str, int]) -> object:
    """None if the sizes of the inputs do not decide it."""
    try:
        return None if formula is None else evaluate(formula, binding)
    except KeyError:
        return None


def compared(report: primir.Report, run: dict[str, Any]) -> tuple[str, str]:
    binding, expected, verdict = run["binding"], run["outputs"], "exact"
    if broken := [needed.condition for needed in report.requires if value_of(needed.condition, binding) is False]:
        return "WRONG", f"{broken[0]} rejects {binding}"
    if len(report.outputs) != len(expected):
        return "WRONG", f"there are {len(report.outputs)} outputs, but PyTorch gives {len(expected)}"
    for output, (dtype, shape) in zip(report.outputs, expected, strict=True):
        sizes = [value_of(size, binding) for size in ([None] * len(shape) if output.shape is None else output.shape)]
        fits = len(sizes) == len(shape) and all(own in (None, real) for own, real in zip(sizes, shape, strict=True))
        if output.dtype != dtype or not fits:
            return "WRONG", f"an output is {output.dtype}{sizes}, but PyTorch gives {dtype}{shape}"
        verdict = "open" if None in sizes else verdict
    return verdict, "; ".join(f"requires {needed.condition}" for needed in report.requires)


def judged(architecture: Architecture, runs: list[dict[str, Any]]) -> tuple[str, str]:
    """The worst verdict of all the runs, and a remark. "open" says that a size of an output is not known."""
    try:
        report = checked(architecture)
    except Exception as error:
        return "FAIL", records.describe_error(error)
    verdicts = [compared(report, run) for run in runs] or [("alone", "PyTorch has not run it")]
    return min(verdicts, key=lambda verdict: ("WRONG", "alone", "open", "exact").index(verdict[0]))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--only", metavar="REGEX", default=".*", help="names of classes, such as 'Bert.*'")
    arguments = parser.parse_args()
    recorded = json.loads(arguments.file.read_bytes())

    compat.install()
    counts = Counter[str]()
    for architecture in architectures():
        if re.fullmatch(arguments.only, architecture.name):
            verdict, remark = judged(architecture, recorded.get(architecture.name, []))
            counts[verdict] += 1
            print(f"{verdict:6} {architecture.name}  {remark}", flush=True)
    print(f"{counts.total() - counts['FAIL']} of {counts.total()} check")
    print(f"{counts['exact']} have PyTorch's dtypes and shapes, and {counts['WRONG']} differ; the goal is {GOAL}")
    return 0 if counts["exact"] >= GOAL and not counts["WRONG"] else 1


if __name__ == "__main__":
    sys.exit(main())
