"""Export every small model of the tests to MindIR, and have real MindSpore run each file that gave no warning.

Run `python -m tests.python.mindir_export.in_mindspore PYTHON`, where PYTHON has MindSpore. The exit status is 1 if a
file fails there.
"""

import argparse
import contextlib
import itertools
import re
import sys
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.mindspore_runner import MindSpore
from benchmarks.zoo.records import describe_error
from tests.python.mindir_export.exporting import export
from tests.python.mindir_export.uses import USES


def outcome(use, mindspore, path, run_count):
    try:
        for warning in export(use.build(), path, *use.specs):
            return "warned", warning.splitlines()[0]
        for inputs, assert_right in itertools.islice(use.runs(), run_count):
            assert_right(mindspore.run(path, inputs))
    except Exception as error:
        return "FAILED", describe_error(error)
    return "matched", None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", type=Path)
    parser.add_argument("--only", metavar="REGEX", default="", help="such as '^onnx: Conv'")
    parser.add_argument("--runs", type=int, help="the most sets of inputs to try for a model")
    arguments = parser.parse_args()

    counts = Counter()
    with tempfile.TemporaryDirectory() as folder, contextlib.closing(MindSpore(arguments.python)) as mindspore:
        for use in USES:
            if re.search(arguments.only, use.id):
                kind, detail = outcome(use, mindspore, Path(folder, "model.mindir"), arguments.runs)
                counts[kind] += 1
                if detail:
                    print(f"{kind}  {use.id}\n    {detail}", flush=True)
    print(", ".join(f"{count} {kind}" for kind, count in counts.items()))
    return 1 if counts["FAILED"] else 0


if __name__ == "__main__":
    sys.exit(main())
