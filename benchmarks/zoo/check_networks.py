"""Check each network of mindyolo, mindocr and mindaudio with a symbolic batch, and compare with real MindSpore's runs.

Run `python -m benchmarks.zoo.check_networks SOURCES FILE` with a Python that has primir and the zoos. FILE is from
`record_networks`. The exit status is 1 if too few networks check, or if one differs from MindSpore.
"""

import argparse
import contextlib
import json
import re
import sys
from pathlib import Path
from typing import Any

import primir
from benchmarks.corpus import evaluate
from benchmarks.zoo import records
from benchmarks.zoo.networks import Network, networks
from primir import compat

GOAL = 95
"""The percentage of networks that must check."""


def checked(network: Network) -> primir.Report:
    with contextlib.redirect_stdout(sys.stderr):
        return primir.check(network.function(), *network.inputs)


def difference(report: primir.Report, observed: dict[str, Any]) -> str | None:
    binding = {"batch": observed["batch"]}
    if broken := [needed.condition for needed in report.requires if not evaluate(needed.condition, binding)]:
        return f"{broken[0]} rejects {binding}"
    inferred = [
        [output.dtype, [size and evaluate(size, binding) for size in output.shape or ()]] for output in report.outputs
    ]
    expected = observed["outputs"]
    return None if inferred == expected else f"the outputs are {inferred}, but MindSpore gives {expected}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", type=Path)
    parser.add_argument("file", type=Path)
    parser.add_argument("--only", metavar="REGEX", default=".*", help="names of networks, such as 'mindocr/.*'")
    arguments = parser.parse_args()
    recorded = json.loads(arguments.file.read_bytes())

    compat.install()
    outcomes, agreements = [], []
    for network in networks(arguments.sources):
        if not re.fullmatch(arguments.only, network.name):
            continue
        observed = recorded.get(network.name, {})
        if observed.get("built") is False:
            print(f"note   {network.name}  MindSpore cannot build it: {observed['error']}")
            continue
        try:
            report = checked(network)
        except Exception as error:
            outcomes.append(False)
            print(f"FAIL   {network.name}  {records.describe_error(error)}", flush=True)
            if "error" in observed:
                print(f"       MindSpore fails too: {observed['error']}")
            continue
        outcomes.append(True)
        print(f"ok     {network.name}", *(f" requires {needed.condition}" for needed in report.requires), flush=True)
        if any(output.shape is None or None in output.shape for output in report.outputs):
            print("       the shape of an output is not known")
        elif "outputs" in observed:
            agreements.append((fault := difference(report, observed)) is None)
            if fault:
                print(f"WRONG  {network.name}  {fault}")
        elif "error" in observed:
            print(f"       MindSpore cannot run it: {observed['error'][:150]}")
    print(f"{sum(outcomes)} of {len(outcomes)} check; the goal is {GOAL}%")
    print(f"{sum(agreements)} of {len(agreements)} that MindSpore ran have its dtypes and shapes")
    return 0 if outcomes and 100 * sum(outcomes) >= GOAL * len(outcomes) and all(agreements) else 1


if __name__ == "__main__":
    sys.exit(main())
