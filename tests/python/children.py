"""Runs code in a process of its own, for what may hang, crash or change the process."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

PRELUDE = """
import os, signal, sys, threading, time
import numpy as np
import primir
from primir import Tensor, nn, ops
from tests.python.ops.models import make_model
"""


def in_child(folder, code, **settings):
    """What it prints. It runs from a file, since tracing reads a function's source."""
    script = folder / "child.py"
    script.write_text(PRELUDE + textwrap.dedent(code))
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2]), "OMP_WAIT_POLICY": "passive"} | settings
    done = subprocess.run(
        [sys.executable, script], cwd=folder, env=environment, capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, (done.returncode, done.stderr[-2000:])
    return done.stdout
