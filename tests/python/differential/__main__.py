"""Compares primir with ONNX Runtime on random graphs. The exit status is 1 if primir is wrong about any."""

import argparse
import sys
import time
from pathlib import Path

import numpy as np
import onnx

from tests.python.differential.cases import case_of
from tests.python.differential.workers import judge_seeds

KINDS = ("wrong dtype", "wrong rank", "wrong dim", "false error", "excluded binding", "missed fault", "crash")
SHARES = {
    "dims exact": "dims",
    "failing bindings predicted": "failing bindings",
    "planted faults found": "planted faults",
}
MAX_SAVED = 50


def save(seed, faults, folder):
    """Writes what `primir check`, `primir run` and any other runtime need to repeat a case."""
    case, folder = case_of(seed), folder / str(seed)
    folder.mkdir(parents=True, exist_ok=True)
    onnx.save(case.model, folder / "model.onnx")
    (folder / "model.txt").write_text(onnx.printer.to_text(case.model))
    (folder / "faults.txt").write_text("\n".join(faults) + "\n")
    for binding, feed in zip(case.bindings, case.feeds, strict=True):
        if feed is None:
            continue
        arrays = {name: array.astype(str) if array.dtype == object else array for name, array in feed.items()}
        np.savez(folder / ("_".join(f"{name}{size}" for name, size in binding.items()) + ".npz"), **arrays)


def print_counts(tally):
    counts = tally.counts
    operators = [name for name in counts if name.startswith("operator: ")]
    for name in sorted(counts.keys() - operators, key=lambda name: (name.startswith("departure"), name)):
        share = f" ({counts[name] / max(counts[SHARES[name]], 1):.1%})" if name in SHARES else ""
        print(f"{counts[name]:12,}  {name}{share}")
    print(f"{len(operators):12,}  operators in graphs that ran")
    for kind in KINDS:
        found = sum(any(fault.startswith(kind) for fault in faults) for faults in tally.faults.values())
        print(f"{found:12,}  graphs with: {kind}")


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.python.differential", description=__doc__)
    parser.add_argument("--graphs", type=int, default=1000, help="how many graphs")
    parser.add_argument("--seed", type=int, default=0, help="the seed of the first graph; the others count up from it")
    parser.add_argument("--jobs", type=int, default=1, help="how many processes")
    parser.add_argument("--out", type=Path, default=Path("build/differential"), help="where failing graphs go")
    options = parser.parse_args()
    if min(options.graphs, options.jobs) < 1:
        parser.error("--graphs and --jobs must be 1 or more")
    start = time.monotonic()
    tally = judge_seeds(range(options.seed, options.seed + options.graphs), options.jobs)
    for seed, faults in sorted(tally.faults.items()):
        print(f"seed {seed}: {faults[0]}")
    print_counts(tally)
    print(f"{time.monotonic() - start:12,.0f}  seconds")
    for seed, faults in sorted(tally.faults.items())[:MAX_SAVED]:
        save(seed, faults, options.out)
    if tally.faults:
        print(f"The failing graphs, up to {MAX_SAVED}, are in {options.out}. --graphs 1 --seed SEED repeats one.")
    return bool(tally.faults)


if __name__ == "__main__":
    sys.exit(main())
