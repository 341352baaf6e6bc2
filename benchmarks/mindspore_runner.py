"""Runs MindIR files in real MindSpore, which has a Python of its own.

`MindSpore` starts this file as a script there, and hands it one folder after another.
"""

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Arrays = list[NDArray[Any]]


class MindSporeError(Exception):
    """MindSpore refused a file, or crashed on it."""


def read_arrays(path: Path) -> Arrays:
    with np.load(path) as arrays:
        return [arrays[name] for name in arrays.files]


class MindSpore:
    def __init__(self, python: Path) -> None:
        self._python = python
        self._process: subprocess.Popen[str] | None = None

    def run(self, model: Path, inputs: Sequence[NDArray[Any]]) -> Arrays:
        """The model's results. The arrays pass through files in the model's folder."""
        if self._process is None:
            pipe, quiet = subprocess.PIPE, subprocess.DEVNULL
            self._process = subprocess.Popen(
                [self._python, "-P", __file__], stdin=pipe, stdout=pipe, stderr=quiet, text=True, cwd=model.parent
            )
        assert self._process.stdin and self._process.stdout
        np.savez(model.with_name("inputs.npz"), *inputs)
        print(model.resolve(), file=self._process.stdin, flush=True)
        answer = self._process.stdout.readline().strip()
        if answer != "ok":
            self.close()  # An error can leave MindSpore unable to go on.
            raise MindSporeError(answer or "MindSpore crashed")
        return read_arrays(model.with_name("outputs.npz"))

    def close(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.communicate()
        self._process = None


def flat(result: Any) -> Arrays:
    if isinstance(result, tuple | list):
        return [array for item in result for array in flat(item)]
    return [] if result is None else [result.asnumpy()]


def serve() -> None:
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    import mindspore as ms

    for line in sys.stdin:
        model = Path(line.rstrip("\n"))
        try:
            # A graph with control flow can be compiled for only one set of sizes, so each run loads it again.
            cell = ms.nn.GraphCell(ms.load(str(model)))
            results = flat(cell(*map(ms.Tensor, read_arrays(model.with_name("inputs.npz")))))
            np.savez(model.with_name("outputs.npz"), *results)
            answer = "ok"
        except Exception as error:
            answer = " ".join(f"{type(error).__name__}: {error}".split())
        print(answer, file=answers, flush=True)


if __name__ == "__main__":
    serve()
