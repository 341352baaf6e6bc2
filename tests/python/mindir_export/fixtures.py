"""Files that earlier versions wrote, which every later one must open. None of them is ever written again.

`python -m tests.python.mindir_export.fixtures VERSION` adds those of a new version of the record. Beside each file are
its inputs, and the results that NumPy gives for them.
"""

import sys
from pathlib import Path

import numpy as np

from tests.python.mindir_export.exporting import export
from tests.python.mindir_export.programs import PROGRAMS, VOCABULARY

FOLDER = Path(__file__).parents[2] / "data/mindir_records"
# For each version, models that no older one can hold.
MODELS = {1: PROGRAMS, 2: {"vocabulary": VOCABULARY}}


def write(version):
    folder = FOLDER / f"v{version}"
    folder.mkdir(parents=True)
    for name, program in MODELS[version].items():
        export(program.build(), folder / f"{name}.mindir", *program.specs, external_weights=name == "head")
        arrays = {}
        for run, feed in enumerate(program.feeds):
            arrays |= {f"input {run} {i}": x for i, x in enumerate(feed)}
            arrays |= {f"output {run} {i}": y for i, y in enumerate(program.expected(*feed))}
        np.savez_compressed(folder / f"{name}.npz", **arrays)


if __name__ == "__main__":
    write(int(sys.argv[1]))
