"""Runs each training script in MindSpore and in primir, and compares the losses that it prints:

python -m tests.python.training.losses PYTHON_WITH_MINDSPORE
"""

import contextlib
import io
import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np

SCRIPTS = sorted(Path(__file__).with_name("scripts").glob("*.py"))
STEPS = 20
TOLERANCE = 1e-3


def losses_in(text):
    """A row for each step."""
    rows = ([float(x) for x in re.findall(r"loss(?: is|:) (\S+)", line)] for line in text.splitlines())
    return [row for row in rows if row]


def printed_by(script):
    with contextlib.redirect_stdout(io.StringIO()) as text:
        runpy.run_path(str(script), run_name="__main__")
    return losses_in(text.getvalue())


def in_primir(script):
    from primir import compat

    compat.install()
    try:
        return printed_by(script)
    finally:
        compat.uninstall()


def difference(found, expected):
    assert len(found) == len(expected) == STEPS
    return np.abs(np.subtract(found, expected)).max()


def main(python):
    differences = []
    for script in SCRIPTS:
        expected = losses_in(subprocess.check_output([python, script], text=True))
        differences.append(difference(in_primir(script), expected))
        print(f"{script.name}: the losses of {STEPS} steps differ by at most {differences[-1]:.1e}")
    return all(x <= TOLERANCE for x in differences)


if __name__ == "__main__":
    sys.exit(not main(sys.argv[1]))
