"""Runs primir on hard values, against a float64 reference. The exit status is 1 if it is wrong about any."""

import argparse
import collections
import os
import subprocess
import sys
import time
from pathlib import Path

from tests.python.hard_values.cases import SOURCES, seeds_of
from tests.python.hard_values.judge import judge

PROGRAM = "python -m tests.python.hard_values"
ROOT = Path(__file__).parents[3]
LIMITS = ({"OMP_THREAD_LIMIT": "1"}, {"OMP_THREAD_LIMIT": "2"}, {"OMP_DYNAMIC": "true"})
SECONDS_A_ROUND = 300


def under_limit(limit, arguments, seconds):
    """OpenMP reads its limits when it starts, so they take a new process. A kernel that waits for threads hangs."""
    command = [sys.executable, *PROGRAM.split()[1:], "--no-limits", *map(str, arguments)]
    try:
        child = subprocess.run(
            command, env=os.environ | limit, cwd=ROOT, capture_output=True, text=True, timeout=seconds
        )
    except subprocess.TimeoutExpired:
        return f"no end after {seconds} seconds"
    return f"status {child.returncode}\n{child.stdout}{child.stderr}" if child.returncode else None


def print_counts(counts):
    operators = [name for name in counts if name.startswith("operator: ")]
    for name in sorted(counts.keys() - operators):
        print(f"{counts[name]:14,}  {name}")
    print(f"{len(operators):14,}  operators")


def named_case(text):
    source, _, number = text.partition(":")
    if source not in SOURCES or not number.isdigit():
        raise argparse.ArgumentTypeError(f"it must be like layers:7, with one of {', '.join(SOURCES)}")
    return source, int(number)


def parse():
    parser = argparse.ArgumentParser(prog=PROGRAM, description=__doc__)
    parser.add_argument("--rounds", type=int, default=5, help="how often each sample and layer gets new values")
    parser.add_argument("--seed", type=int, default=0, help="the number of the first round")
    parser.add_argument("--source", choices=SOURCES, action="append", help="only the cases of this source")
    parser.add_argument("--case", type=named_case, metavar="SOURCE:NUMBER", action="append", help="only this case")
    parser.add_argument("--no-limits", action="store_true", help="do not run the layers again with fewer threads")
    options = parser.parse_args()
    if options.rounds < 1 or options.seed < 0:
        parser.error("--rounds must be 1 or more, and --seed 0 or more")
    rounds = range(options.seed, options.seed + options.rounds)
    every = ((name, seed) for name in options.source or SOURCES for i in rounds for seed in seeds_of(name, i))
    return options, options.case or every


def main():
    options, cases = parse()
    start, counts = time.monotonic(), collections.Counter({"faults": 0})
    for source, seed in cases:
        verdict = judge(source, seed)
        counts.update(verdict.counts, faults=bool(verdict.faults), **{f"cases of {source}": 1})
        for fault in verdict.faults[: None if options.case else 1]:
            print(f"{source}:{seed}  {fault}", flush=True)
    if not (options.no_limits or options.case):
        for limit in LIMITS:
            arguments = ["--source", "layers", "--seed", options.seed, "--rounds", 1]
            if fault := under_limit(limit, arguments, SECONDS_A_ROUND):
                print(f"with {limit}: {fault}")
            counts.update({"thread limits": 1, "faults": bool(fault)})
    print_counts(counts)
    print(f"{time.monotonic() - start:14,.0f}  seconds")
    if counts["faults"]:
        print(f"{PROGRAM} --case SOURCE:NUMBER repeats one.")
    return bool(counts["faults"])


if __name__ == "__main__":
    sys.exit(main())
